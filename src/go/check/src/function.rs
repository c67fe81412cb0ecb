//! Functions: their declarations, bodies and variables.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use ingot_base::{Pos, name};
use ingot_syntax as syntax;
use ingot_syntax::ast::{self, ExprId, Ident};
use ingot_types::tree::{Body, Expr, ExprKind, Function, Label, Local, LocalFlags, LocalInfo, Place, Target};
use ingot_types::{Func, FuncFacts, Kind, Object, Pragmas, Signature, Type};
use rustc_hash::FxHashSet;

use crate::checker::{Checked, Checker, Entry, Functions, Reported, Source, invalid};
use crate::jump::Jumps;
use crate::operand::{Mode, Operand};
use crate::receiver::ReceiverSyntax;
use crate::scope::{Meaning, is_blank};
use crate::type_set;

/// What is numbered through a declared function and all the literals in it.
#[derive(Default)]
pub struct Variables {
    /// Those whose blocks have not ended, and the last line that the statements so far are known to reach.
    pub in_scope: Vec<Local>,
    pub last_line: u32,
    pub locals: PrimaryMap<Local, LocalInfo>,
    /// How many closures enclose each variable's declaration.
    depth: SecondaryMap<Local, u32>,
    unused: SecondaryMap<Local, bool>,
    pub labels: PrimaryMap<Label, ()>,
    pub targets: PrimaryMap<Target, ()>,
    results: SecondaryMap<Local, bool>,
    /// How many variables had been declared at the start of the innermost loop or case, and at the latest label.
    pub before_loop: usize,
    pub before_label: usize,
}

/// The function or literal whose statements are being checked.
#[derive(Default)]
pub struct Frame {
    pub results: Vec<Local>,
    /// The names of the results, if they have any.
    pub result_names: Vec<Ident>,
    pub has_defer: bool,
    pub jumps: Jumps,
}

/// A function literal, or the body of a range over a function.
#[derive(Default)]
pub struct Closure {
    captures: Vec<Local>,
    seen: FxHashSet<Local>,
    /// The variables numbered below this outlive a loop or label, which can make the closure again after an earlier
    /// statement has assigned to them.
    repeated_below: usize,
}

pub const ASSIGNED: LocalFlags = LocalFlags::REASSIGNED.union(LocalFlags::ASSIGNED_AFTER_CAPTURE);

impl Variables {
    pub fn mark_used(&mut self, local: Local) {
        self.unused[local] = false;
    }

    /// Clears the duty to use a variable, and tells whether it had been used.
    pub fn take_used(&mut self, local: Local) -> bool {
        !std::mem::take(&mut self.unused[local])
    }

    /// Flags the variable that holds an addressable expression, if it is a local one.
    pub fn flag_root(&mut self, mut expr: &Expr, flag: LocalFlags) {
        loop {
            expr = match &expr.kind {
                ExprKind::Local(local) => return self.locals[*local].flags.insert(flag),
                ExprKind::Field { base, .. } => base,
                ExprKind::Index { base, .. } if type_set::any(base.ty, |ty| matches!(ty.shape(), Kind::Array(..))) => {
                    base
                }
                _ => return,
            };
        }
    }
}

const PRAGMAS: [(syntax::Pragmas, Pragmas); 12] = [
    (syntax::Pragmas::NOESCAPE, Pragmas::NOESCAPE),
    (syntax::Pragmas::NORACE, Pragmas::NORACE),
    (syntax::Pragmas::NOSPLIT, Pragmas::NOSPLIT),
    (syntax::Pragmas::NOINLINE, Pragmas::NOINLINE),
    (syntax::Pragmas::NOCHECKPTR, Pragmas::NOCHECKPTR),
    (syntax::Pragmas::CGO_UNSAFE_ARGS, Pragmas::CGO_UNSAFE_ARGS),
    (syntax::Pragmas::UINTPTR_KEEPALIVE, Pragmas::UINTPTRKEEPALIVE),
    (syntax::Pragmas::UINTPTR_ESCAPES, Pragmas::UINTPTRESCAPES),
    (syntax::Pragmas::SYSTEMSTACK, Pragmas::SYSTEMSTACK),
    (syntax::Pragmas::NOWRITEBARRIER, Pragmas::NOWRITEBARRIER),
    (syntax::Pragmas::NOWRITEBARRIERREC, Pragmas::NOWRITEBARRIERREC),
    (syntax::Pragmas::YESWRITEBARRIERREC, Pragmas::YESWRITEBARRIERREC),
];

/// Variables.
impl Checker<'_> {
    fn new_local(&mut self, Ident { name, pos }: Ident, ty: Type) -> Local {
        let local =
            self.variables.locals.push(LocalInfo { name, ty, pos, last_line: None, flags: LocalFlags::empty() });
        self.variables.in_scope.push(local);
        self.variables.depth[local] = self.cx.closures.len() as u32;
        local
    }

    pub fn temporary(&mut self, ty: Type, pos: Pos) -> Local {
        self.new_local(Ident { name: name!("_"), pos }, ty)
    }

    pub fn temporary_operand(&self, local: Local, source: ExprId) -> Operand {
        self.make(Mode::Value, ExprKind::Local(local), self.variables.locals[local].ty, source)
    }

    /// Declares a variable that must be used.
    pub fn declare_local(&mut self, ident: Ident, ty: Type) -> Local {
        let local = self.new_local(ident, ty);
        self.variables.unused[local] = self.bind(ident, Meaning::Local(local)) && ty != invalid();
        local
    }

    pub fn define_place(&mut self, ident: Ident, ty: Type) -> Place {
        if is_blank(ident.name) { Place::Blank } else { Place::Define(self.declare_local(ident, ty)) }
    }

    pub fn local_operand(&mut self, local: Local, source: ExprId) -> Operand {
        self.capture(local);
        Operand { mode: Mode::Variable, ..self.temporary_operand(local, source) }
    }

    /// Notes a use of a variable in each closure between here and its declaration.
    pub fn capture(&mut self, local: Local) {
        let closures = &mut self.cx.closures[self.variables.depth[local] as usize..];
        let Some(outermost) = closures.first() else { return };
        let flags = &mut self.variables.locals[local].flags;
        if !flags.contains(LocalFlags::CAPTURED)
            && local.index() >= outermost.repeated_below
            && !self.variables.results[local]
        {
            flags.remove(LocalFlags::ASSIGNED_AFTER_CAPTURE);
        }
        flags.insert(LocalFlags::CAPTURED);
        for closure in closures.iter_mut().rev() {
            if !closure.seen.insert(local) {
                break;
            }
            closure.captures.push(local);
        }
    }

    /// Runs `check` inside a new closure, and returns what that captures.
    pub fn in_closure<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Vec<Local>) {
        let repeated_below = self.variables.before_loop.max(self.variables.before_label);
        self.cx.closures.push(Closure { repeated_below, ..Closure::default() });
        let result = check(self);
        (result, self.cx.closures.pop().unwrap_or_default().captures)
    }

    /// Runs `check` on code that may run after code that follows it in the source, or before code that precedes it: the
    /// parts of a loop that repeat, and the cases of a switch or a select.
    pub fn out_of_order<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.variables.before_loop, self.variables.locals.len());
        let result = check(self);
        self.variables.before_loop = outer;
        result
    }

    /// Ends the numbering of variables, and reports those that were never used.
    pub fn take_locals(&mut self) -> PrimaryMap<Local, LocalInfo> {
        let Variables { locals, unused, .. } = std::mem::take(&mut self.variables);
        for (_, info) in locals.iter().filter(|&(local, _)| unused[local]) {
            self.error(info.pos, format!("declared and not used: {}", info.name));
        }
        locals
    }
}

/// Declarations.
impl Checker<'_> {
    pub fn define_func(&mut self, func: Func, decl: &ast::FuncDecl) {
        let file = self.file;
        let (receiver, mut type_params) = match decl.receiver {
            Some(receiver) => self
                .receiver(receiver.ty)
                .map(|(ty, params)| (Some(ty), params))
                .unwrap_or((Some(invalid()), Vec::new())),
            None => (None, Vec::new()),
        };
        let own_params = self.new_type_params(decl.type_params);
        if let Some(first) = file[decl.type_params].first().and_then(|field| field.name)
            && receiver.is_some()
        {
            self.require(27, first.pos, "a generic method");
        }
        type_params.extend(&own_params);
        self.bind_declared_type_params(decl, &type_params);
        self.define_constraints(decl.type_params, &own_params);
        func.define(FuncFacts {
            ty: self.signature(decl.signature, decl.receiver),
            receiver,
            type_params: type_params.into(),
            pragmas: PRAGMAS.iter().filter(|row| decl.pragmas.contains(row.0)).map(|row| row.1).collect(),
            linkname: self.linkname_of.get(&Object::Func(func)).copied(),
            has_body: decl.body.is_some(),
        });
        self.check_special_func(func, decl);
    }

    /// Brings into scope the type parameters that a method's receiver names, and those that the declaration lists.
    pub fn bind_declared_type_params(&mut self, decl: &ast::FuncDecl, params: &[Type]) {
        let (params, own_params) = params.split_at(params.len() - decl.type_params.len());
        let names = decl.receiver.map_or(&[][..], |receiver| ReceiverSyntax::new(self.file, receiver.ty).type_params);
        for (index, &source) in names.iter().enumerate() {
            if let ast::Expr { kind: ast::ExprKind::Name(name), pos } = self.file[source] {
                self.bind(
                    Ident { name, pos },
                    params.get(index).map_or(Meaning::Broken, |&param| Meaning::Type(param)),
                );
            } else {
                self.error(source, format!("receiver type parameter {} must be a name", self.text(source)));
            }
        }
        self.bind_type_params(decl.type_params, own_params);
    }

    fn check_special_func(&mut self, func: Func, decl: &ast::FuncDecl) {
        let (name, pos) = (func.name(), func.pos());
        let is_main = name == name!("main") && self.package.name() == name;
        let is_init = name == name!("init") && decl.receiver.is_none();
        if (is_init || is_main && decl.receiver.is_none())
            && (func.is_generic() || func.ty() != Type::func(&[], &[], false))
        {
            self.error(pos, format!("func {name} must have no type parameters, parameters or results"));
        }
        // The runtime supplies some of the standard library's functions without their packages saying so.
        let may_be_elsewhere = !self.options.complete || self.options.is_std || func.linkname().is_some();
        if !func.has_body() && (is_init || !decl.type_params.is_empty()) {
            self.error(pos, "missing function body");
        } else if !func.has_body() && !is_blank(name) && (func.is_generic() || !may_be_elsewhere) {
            self.obstacle(pos, "missing function body");
        }
        if func.has_body() && decl.pragmas.contains(syntax::Pragmas::NOESCAPE) {
            self.obstacle(pos, "can only use //go:noescape with external func implementations");
        }
        if decl.pragmas.contains(syntax::Pragmas::UINTPTR_KEEPALIVE)
            && !decl.pragmas.contains(syntax::Pragmas::UINTPTR_ESCAPES)
            && !self.options.is_std
        {
            self.error(pos, "//go:uintptrkeepalive is only allowed in the standard library");
        }
    }
}

/// Bodies.
impl Checker<'_> {
    pub fn check_bodies(&mut self) -> Functions {
        let mut functions = Functions::default();
        for id in self.entries.keys() {
            let Entry { object: Object::Func(func), source: Source::Func(decl), file, .. } = self.entries[id] else {
                continue;
            };
            let body =
                decl.body.map(|block| self.in_file(file, Some(id), |this| this.declared_body(func, decl, block)));
            match body {
                _ if is_blank(func.name()) => {}
                Some(body) if func.is_generic() => func.share_body(body),
                Some(body) if func.name() == name!("init") && decl.receiver.is_none() => {
                    functions.inits.push((func, body))
                }
                body => functions.funcs.push((func, body)),
            }
        }
        functions
    }

    fn declared_body(&mut self, func: Func, decl: &ast::FuncDecl, block: ast::Block) -> Body {
        self.limit_arguments(func);
        self.cx.type_params = func.type_params();
        self.bind_declared_type_params(decl, func.type_params());
        let receiver = decl.receiver.zip(func.receiver());
        let function = self.function(receiver, decl.signature, func.signature(), block, decl.pos);
        Body { locals: self.take_locals(), function }
    }

    pub fn func_literal(&mut self, syntax: ast::Signature, block: ast::Block, source: ExprId) -> Checked<Operand> {
        let ty = self.signature(syntax, None);
        let signature = ty.signature().ok_or(Reported)?;
        if self.types_pending {
            self.check_again_later(source);
            return Ok(self.make(Mode::Value, ExprKind::Zero, ty, source));
        }
        let (effects, pos) = (self.cx.effects, self.file[source].pos);
        let (function, captures) =
            self.in_closure(|this| this.scoped(|this| this.function(None, syntax, signature, block, pos)));
        self.cx.effects = effects;
        Ok(self.make(Mode::Value, ExprKind::FuncLit(Box::new(Function { captures, ..function })), ty, source))
    }

    fn function(
        &mut self,
        receiver: Option<(ast::Field, Type)>,
        syntax: ast::Signature,
        signature: &Signature,
        block: ast::Block,
        pos: Pos,
    ) -> Function {
        let file = self.file;
        let typed = |fields: ast::List<ast::Field>, types: &'_ [Type]| file[fields].iter().copied().zip(types.to_vec());
        let params = receiver.into_iter().chain(typed(syntax.params, &signature.params));
        let params = params.map(|(field, ty)| self.parameter(field, ty)).collect();
        let results: Vec<_> =
            typed(syntax.results, &signature.results).map(|(field, ty)| self.parameter(field, ty)).collect();
        for &result in &results {
            self.variables.locals[result].flags.insert(ASSIGNED);
            self.variables.results[result] = true;
        }
        let result_names = file[syntax.results].iter().filter_map(|field| field.name).collect();

        let outer = std::mem::replace(&mut self.cx.frame, Frame { results, result_names, ..Frame::default() });
        let mut stmts = Vec::with_capacity(block.stmts.len());
        let terminates = self.stmt_list(&file[block.stmts], &mut stmts);
        let Frame { results, has_defer, .. } = std::mem::replace(&mut self.cx.frame, outer);
        if !terminates && !results.is_empty() {
            self.error(block.end, "missing return");
        }
        Function { params, results, captures: Vec::new(), block: stmts, has_defer, pos, end: block.end }
    }

    fn parameter(&mut self, field: ast::Field, ty: Type) -> Local {
        let Some(ident) = field.name else { return self.temporary(ty, self.file[field.ty].pos) };
        let local = self.new_local(ident, ty);
        self.bind(ident, Meaning::Local(local));
        local
    }
}
