//! Divides the initialisers of a package's variables into data and code that must run.

use ingot_base::{Diagnostic, Pos, keep};
use ingot_data::{Symbols, package_func};
use ingot_object::go::{Data, DataKind, Flags, Reloc, RelocKind};
use ingot_release::packages::is_in_fips_module;
use ingot_ssa::{Sym, word_size};
use ingot_types::tree::{Builtin, Expr, ExprKind, Function, Place, Stmt, StmtKind, Values};
use ingot_types::{Basic, CheckedPackage, Global, Kind, Subst, Type, Value};
use rustc_hash::FxHashMap;

use super::constant::{Constants, leaves_long_gap};
use super::constructors::constructed;
use super::embed::{self, EmbedPattern};
use super::maps;

/// Code reaches data by 32-bit offsets.
const MAX_VARIABLE_BYTES: u64 = 2_000_000_000;

pub(crate) struct Plan<'a> {
    /// The declared variables, then the objects that their initialisers make.
    pub variables: Vec<(Data, Global)>,
    /// The function literals that the data refers to.
    pub literals: Vec<(Sym, &'a Function, Type)>,
    /// The assignments that are left to run, in order.
    pub remainder: Function,
    /// The functions that it calls to fill large maps.
    pub map_fillers: Vec<(Sym, Function)>,
}

pub(crate) fn plan<'a>(
    symbols: &Symbols,
    package: &'a CheckedPackage,
    embeds: &[EmbedPattern],
) -> Result<Plan<'a>, Diagnostic> {
    let mut planner = Planner {
        constants: Constants { symbols, subst: Subst::default() },
        package,
        variables: Vec::new(),
        indices: FxHashMap::default(),
        literals: Vec::new(),
        remainder: Vec::new(),
        map_fillers: Vec::new(),
        may_have_changed: false,
    };
    package.globals.iter().for_each(|&global| _ = planner.declare(global));
    for directive in &package.embeds {
        let Some(&variable) = planner.indices.get(&symbols.global(directive.global)) else { continue };
        let files = embed::matching_files(directive, embeds)?;
        match directive.global.ty().shape() {
            Kind::Struct(_) => embed::write_file_system(symbols, &mut planner.variables[variable].data, &files),
            Kind::Slice(_) => {
                planner.byte_slice(Spot { variable, offset: 0 }, embed::only_file(directive, &files)?, directive.pos);
            }
            _ => {
                let contents = embed::only_file(directive, &files)?;
                super::write_string(symbols, &mut planner.variables[variable].data, 0, contents);
            }
        }
    }
    let Function { pos, end, ref block, .. } = package.initializer.function;
    block.iter().for_each(|stmt| planner.statement(stmt));

    if let Some(Variable { global, .. }) = planner.variables.iter().find(|it| it.data.size > MAX_VARIABLE_BYTES) {
        let message = format!("static data of type {} is too large (more than 2 GB)", global.ty());
        return Err(Diagnostic::new(global.pos(), message));
    }
    let variables = planner.variables.into_iter().map(|variable| (variable.data, variable.global)).collect();
    let function = |block| {
        let (params, results, captures) = Default::default();
        Function { params, results, captures, block, has_defer: false, pos, end }
    };
    let map_fillers = planner.map_fillers.into_iter().map(|(sym, stmt)| (sym, function(vec![stmt]))).collect();
    Ok(Plan { variables, literals: planner.literals, remainder: function(planner.remainder), map_fillers })
}

struct Variable {
    global: Global,
    data: Data,
    /// Whether it has an initialiser, and `data` holds all of that. The linker or assembly may set one that has none.
    is_complete: bool,
}

/// A place in one of the planner's variables.
#[derive(Clone, Copy)]
struct Spot {
    variable: usize,
    offset: u64,
}

impl Spot {
    fn plus(self, offset: u64) -> Spot {
        Spot { offset: self.offset + offset, ..self }
    }
}

struct Planner<'a, 's> {
    constants: Constants<'s>,
    package: &'a CheckedPackage,
    variables: Vec<Variable>,
    indices: FxHashMap<Sym, usize>,
    literals: Vec<(Sym, &'a Function, Type)>,
    remainder: Vec<Stmt>,
    map_fillers: Vec<(Sym, Stmt)>,
    /// Whether `remainder` may assign to variables that are already initialised.
    may_have_changed: bool,
}

impl<'a> Planner<'a, '_> {
    fn declare(&mut self, global: Global) -> Spot {
        let (symbols, ty) = (self.constants.symbols, global.ty());
        let sym = symbols.global(global);
        // Linknames can give two variables one symbol.
        let variable = *self.indices.entry(sym).or_insert(self.variables.len());
        if variable == self.variables.len() {
            let kind = if ty.has_pointers() { DataKind::Pointers } else { DataKind::NoPointers };
            let flags = if global.linkname().is_some() { Flags::LINKNAMED } else { Flags::empty() };
            // Assembly counts on the linker's alignment, which goes by size.
            let mut data = Data::new(sym, kind, flags, 0);
            (data.size, data.go_type) = (ty.size(), Some(symbols.descriptor(ty)));
            self.variables.push(Variable { global, data, is_complete: false });
        }
        Spot { variable, offset: 0 }
    }

    /// A variable without a name, whose address goes in `pointer`.
    fn new_object(&mut self, pointer: Spot, ty: Type, pos: Pos) -> Spot {
        let global = Global::new(self.package.package, format!(".stmp_{}", self.variables.len()).into(), pos);
        global.define(ty, None);
        let object = self.declare(global);
        self.data(object).flags |= Flags::LOCAL;
        let sym = self.data(object).sym;
        self.data(pointer).set_reloc(pointer.offset, RelocKind::Address, sym, 0);
        object
    }

    fn data(&mut self, spot: Spot) -> &mut Data {
        &mut self.variables[spot.variable].data
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        if let StmtKind::Assign { places, values: Values { spread: None, exprs } } = &stmt.kind {
            match (&places[..], &exprs[..]) {
                ([Place::Blank], [value]) => return self.discard(value),
                ([Place::Expr(Expr { kind: ExprKind::Global(global), .. })], [value]) => {
                    let spot = self.declare(*global);
                    if maps::is_separable(value) {
                        return self.fill_if_used(spot, stmt);
                    }
                    self.variables[spot.variable].is_complete = true;
                    return self.assign(spot, value);
                }
                _ => {}
            }
        }
        self.may_have_changed = true;
        self.remainder.push(stmt.clone());
    }

    fn fill_if_used(&mut self, map: Spot, assignment: &Stmt) {
        let (filler, call) = maps::declare(self.package.package, self.map_fillers.len(), assignment);
        let sym = self.constants.symbols.func(&filler.into());
        self.data(map).mark(RelocKind::Keep, sym, 0);
        self.map_fillers.push((sym, assignment.clone()));
        self.remainder.push(call);
    }

    fn assign(&mut self, spot: Spot, value: &'a Expr) {
        if self.try_assign(spot, value).is_none() {
            let place = self.place(spot, value.ty, value.pos);
            self.variables[spot.variable].is_complete = false;
            self.run_later(Place::Expr(place), value);
        }
    }

    /// Fails only before it has written anything.
    fn try_assign(&mut self, spot: Spot, value: &'a Expr) -> Option<()> {
        let constants = self.constants;
        let value = constants.without_renaming(value);
        match &value.kind {
            _ if leaves_long_gap(&self.variables[spot.variable].data, spot.offset) => return None,
            ExprKind::StructLit(fields) => {
                for (key, field) in fields {
                    match key.offset_in(value.ty) {
                        Some(offset) => self.assign(spot.plus(offset), field),
                        None => self.discard(field),
                    }
                }
            }
            ExprKind::ArrayLit(elements) => self.elements(spot, elements),
            _ if value.ty.has_pointers() && is_in_fips_module(&self.package.package.path()) => return None,
            ExprKind::SliceLit { len, elements } => {
                let array = self.new_slice(spot, value.ty.elem()?, *len, value.pos);
                self.elements(array, elements);
            }
            ExprKind::AddrOf(operand) if is_composite_literal(operand) => {
                let object = self.new_object(spot, operand.ty, value.pos);
                self.assign(object, operand);
            }
            ExprKind::FuncLit(function) => {
                let name = format!("init.func{}", self.literals.len() + 1);
                let code = package_func(self.package.package, name);
                self.literals.push((code, function, value.ty));
                self.data(spot).set_reloc(spot.offset, RelocKind::Address, constants.symbols.func_value(code), 0);
            }
            ExprKind::Convert(operand) if !value.ty.is_interface() => match (&operand.kind, value.ty.shape()) {
                (ExprKind::Const(text), Kind::Slice(elem)) if elem.size() == 1 => {
                    self.byte_slice(spot, text.as_bytes(), value.pos);
                }
                _ => return None,
            },
            ExprKind::Convert(_) => self.interface(spot, value.ty, constants.concrete_operand(value)?)?,
            ExprKind::Global(global) => self.copy(spot, *global)?,
            ExprKind::Call(call) if let Some(result) = constructed(call) => self.try_assign(spot, keep(result))?,
            _ => constants.write(self.data(spot), spot.offset, value)?,
        }
        Some(())
    }

    fn elements(&mut self, array: Spot, elements: &'a [(u64, Expr)]) {
        for (index, element) in elements {
            self.assign(array.plus(index.saturating_mul(element.ty.size())), element);
        }
    }

    /// Gives the array behind the slice.
    fn new_slice(&mut self, header: Spot, elem: Type, len: u64, pos: Pos) -> Spot {
        self.data(header).set_int(header.offset + word_size(), word_size(), len).set_int(
            header.offset + 2 * word_size(),
            word_size(),
            len,
        );
        self.new_object(header, elem.array_of(len), pos)
    }

    fn byte_slice(&mut self, header: Spot, bytes: &[u8], pos: Pos) {
        let array = self.new_slice(header, Basic::Uint8.ty(), bytes.len() as u64, pos);
        self.data(array).set_bytes(0, bytes);
    }

    fn interface(&mut self, spot: Spot, interface: Type, value: &'a Expr) -> Option<()> {
        let (constants, word, pending) = (self.constants, spot.plus(word_size()), self.remainder.len());
        if value.ty.is_direct_interface() {
            self.try_assign(word, value)?;
        } else {
            let object = self.new_object(word, value.ty, value.pos);
            self.assign(object, value);
        }
        // What an interface points to is part of its value, and is copied with it.
        self.variables[spot.variable].is_complete &= self.remainder.len() == pending;
        constants.type_word(self.data(spot), spot.offset, interface, value.ty);
        Some(())
    }

    fn copy(&mut self, spot: Spot, source: Global) -> Option<()> {
        let source = &self.variables[*self.indices.get(&self.constants.symbols.global(source))?];
        // The linker's `-X` may replace a string.
        if self.may_have_changed || !source.is_complete || source.global.ty().basic() == Some(Basic::String) {
            return None;
        }
        let Data { bytes, relocs, .. } = source.data.clone();
        let data = self.data(spot);
        data.set_bytes(spot.offset, &bytes);
        data.relocs
            .extend(relocs.into_iter().map(|reloc| Reloc { offset: reloc.offset + spot.offset as u32, ..reloc }));
        Some(())
    }

    fn discard(&mut self, value: &Expr) {
        if !has_no_effect(value) {
            self.run_later(Place::Blank, value);
        }
    }

    fn run_later(&mut self, place: Place, value: &Expr) {
        self.may_have_changed |= !assigns_nothing(value);
        let kind =
            StmtKind::Assign { places: vec![place], values: Values { spread: None, exprs: vec![value.clone()] } };
        self.remainder.push(Stmt { kind, pos: value.pos });
    }

    /// The variable itself, or `*(*T)(unsafe.Add(unsafe.Pointer(&variable), offset))`.
    fn place(&self, spot: Spot, ty: Type, pos: Pos) -> Expr {
        let expr = |ty, kind| Expr { kind, ty, pos };
        let (global, raw) = (self.variables[spot.variable].global, Basic::UnsafePointer.ty());
        let whole = expr(global.ty(), ExprKind::Global(global));
        if whole.ty == ty {
            return whole;
        }
        let address = expr(whole.ty.pointer_to(), ExprKind::AddrOf(Box::new(whole)));
        let offset = expr(Basic::Int.ty(), ExprKind::Const(Value::Int(spot.offset as i64)));
        let exprs = vec![expr(raw, ExprKind::Convert(Box::new(address))), offset];
        let sum = expr(raw, ExprKind::Builtin(Builtin::UnsafeAdd, Box::new(Values { spread: None, exprs })));
        expr(ty, ExprKind::Deref(Box::new(expr(ty.pointer_to(), ExprKind::Convert(Box::new(sum))))))
    }
}

pub(super) fn is_composite_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::StructLit(_) | ExprKind::ArrayLit(_) | ExprKind::SliceLit { .. })
}

/// Recognises declarations such as `var _ I = &T{}`, which are there only to be type-checked.
pub(super) fn has_no_effect(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Const(_) | ExprKind::Zero | ExprKind::Global(_) | ExprKind::Func(_) => true,
        ExprKind::FuncLit(_) | ExprKind::MethodExpr { .. } => true,
        ExprKind::StructLit(fields) => fields.iter().all(|(_, field)| has_no_effect(field)),
        ExprKind::AddrOf(operand) => has_no_effect(operand),
        // A slice may be too short for an array.
        ExprKind::Convert(operand) if expr.ty.is_interface() || !matches!(operand.ty.shape(), Kind::Slice(_)) => {
            has_no_effect(operand)
        }
        ExprKind::Builtin(Builtin::New, args) => args.exprs.is_empty(),
        _ => false,
    }
}

/// Whether it surely leaves every variable as it is.
fn assigns_nothing(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::StructLit(fields) => fields.iter().all(|(_, field)| assigns_nothing(field)),
        ExprKind::ArrayLit(elements) | ExprKind::SliceLit { elements, .. } => {
            elements.iter().all(|(_, element)| assigns_nothing(element))
        }
        ExprKind::MapLit(entries) => entries.iter().all(|(key, value)| assigns_nothing(key) && assigns_nothing(value)),
        ExprKind::Field { base: operand, .. }
        | ExprKind::Deref(operand)
        | ExprKind::AddrOf(operand)
        | ExprKind::Unary(_, operand)
        | ExprKind::Convert(operand)
        | ExprKind::Assert(operand) => assigns_nothing(operand),
        ExprKind::Index { base: x, index: y } | ExprKind::Binary(_, x, y) => assigns_nothing(x) && assigns_nothing(y),
        ExprKind::Builtin(Builtin::Make | Builtin::New | Builtin::Len | Builtin::Cap, args) => {
            args.spread.is_none() && args.exprs.iter().all(assigns_nothing)
        }
        _ => has_no_effect(expr),
    }
}
