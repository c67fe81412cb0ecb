//! The symbols of one package, and the way from each to its definition.

use cranelift_entity::PrimaryMap;
use ingot_base::{Diagnostic, Name, Pos, name};
use ingot_data::{Generated, Recipe, Symbols, package_func};
use ingot_object::go::{Data, DataKind, Enumerator, Flags, RelocKind};
use ingot_processor::Processor;
use ingot_release::Release;
use ingot_release::packages::is_runtime_package;
use ingot_runtime::Asserted;
use ingot_ssa::{self as ssa, Abi, Attrs, Sig, Sym, Symbol, SymbolKind, word_align};
use ingot_types::tree::{Body, Expr, ExprKind, Function, Local, LocalInfo, Stmt, StmtKind};
use ingot_types::{CheckedPackage, Func, FuncRef, Kind, Linkname, Object, Package, Pragmas, Subst, Type};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assembly::{self, Assembly};
use crate::statics::{self, EmbedPattern};
use crate::{Sampled, body, generated};

#[derive(Clone, Debug)]
pub struct Options {
    pub release: &'static Release,
    pub processor: &'static Processor,
    /// Counts from 1 among the processor's levels.
    pub level: u8,
    pub unoptimised: bool,
    pub unoptimised_instances: bool,
    /// The race detector's own code then stands in for the functions of `sync/atomic`.
    pub race: bool,
    /// The runtime is to check the uses of `unsafe.Pointer`.
    pub check_pointers: bool,
    /// What the assembler's `-gensymabis` wrote for the package.
    pub symabis: String,
    /// The files that the package's `//go:embed` patterns match.
    pub embeds: Vec<EmbedPattern>,
    /// How the cover tool begins the names of the variables that hold the package's counters.
    pub counter_prefix: Option<String>,
}

#[derive(Debug)]
pub enum Definition {
    /// The function, then its literals and the wrappers of its `go` and `defer` statements.
    Funcs(Vec<ssa::Func>),
    /// The symbol that was asked for comes first.
    Data(Vec<Data>),
    /// Another package, an assembly file or the linker defines it.
    External,
}

/// A function with source: declared, an instance, a literal in a variable's initialiser, or the initialisers together.
pub(crate) struct Authored<'a> {
    pub sym: Sym,
    pub sig: Sig,
    pub attrs: Attrs,
    /// The package that wrote it.
    pub package: Package,
    /// The name that it is declared with, if it is.
    pub name: Option<Name>,
    pub pragmas: Pragmas,
    pub subst: Subst<'a>,
    pub locals: &'a PrimaryMap<Local, LocalInfo>,
    pub function: &'a Function,
    /// How many of the names `func1`, `func2`... below `sym` are taken.
    pub literals_before: u32,
}

/// A symbol that only this package can define.
enum Own<'a> {
    Declared(Func, &'a Body),
    /// A literal that static data points to, with its type.
    Literal(&'a Function, Type),
    /// What is left of the variables' initialisers, and the number of `Literal`s taken out of them.
    Initializer(Function, u32),
    /// One of them that the linker may drop.
    MapFiller(Function),
    /// Calls the function's definition, which has the other ABI.
    AbiWrapper(Func),
    Data(Data),
}

pub struct Lowerer<'a> {
    pub(crate) package: &'a CheckedPackage,
    pub(crate) options: Options,
    pub(crate) symbols: Symbols,
    /// The functions that `//go:norace` hides from the race detector.
    pub(crate) no_race: FxHashSet<Sym>,
    /// The first few of the package's types that implement each of its interfaces, as far as that has been asked.
    pub(crate) implementations: Mutex<FxHashMap<Type, Vec<Type>>>,
    own: FxHashMap<Sym, Own<'a>>,
    roots: Vec<Sym>,
}

impl<'a> Lowerer<'a> {
    pub fn new(package: &'a CheckedPackage, options: Options) -> Result<Lowerer<'a>, Diagnostic> {
        let assembly = Assembly::read(&options.symabis, options.processor.has_register_abi);
        let symbols = Symbols::new(options.release, assembly.stack_abi_funcs(package)?);
        let (no_race, implementations, own, roots) = Default::default();
        let mut lowerer = Lowerer { package, options, symbols, no_race, implementations, own, roots };
        let hidden = package.funcs.iter().filter(|(func, _)| func.pragmas().contains(Pragmas::NORACE));
        lowerer.no_race = hidden.flat_map(|&(func, _)| lowerer.with_both_abis(func)).collect();
        lowerer.add_funcs(&assembly)?;
        lowerer.add_variables_and_init()?;
        lowerer.roots.extend(lowerer.symbols.required_descriptors(package.package, &package.types));
        lowerer.add_linknamed_wrappers();
        Ok(lowerer)
    }

    /// A promoted method, or a value's method on its pointer, is made only when it is needed, as it is if a
    /// `//go:linkname` names it.
    fn add_linknamed_wrappers(&mut self) {
        let package = self.package.package;
        let is_missing = |sym: &Sym| sym.package == Some(package.path()) && !self.own.contains_key(sym);
        let missing: FxHashSet<Sym> = self.linknamed_references().into_iter().filter(is_missing).collect();
        if missing.is_empty() {
            return;
        }
        for &object in package.scope() {
            let Object::Type(decl) = object else { continue };
            if decl.is_generic() || decl.ty().is_interface() {
                continue;
            }
            for receiver in [decl.ty(), decl.ty().pointer_to()] {
                let methods = receiver.method_set().iter().map(|method| self.symbols.method(receiver, method.member));
                self.roots.extend(methods.filter(|sym| missing.contains(sym)));
            }
        }
    }

    /// All that the package must define, whether or not anything in it refers to them.
    pub fn roots(&self) -> Vec<Sym> {
        self.roots.clone()
    }

    /// Whether `define` would give anything but `External`.
    pub fn can_define(&self, sym: Sym) -> bool {
        self.own.contains_key(&sym) || self.symbols.recipe(sym).is_some()
    }

    /// The declaration of the generic function or type that the symbol is an instance of, if it is one.
    pub fn generic_origin(&self, sym: Sym) -> Option<Object> {
        match self.symbols.recipe(sym)? {
            Recipe::Instance(instance) => Some(Object::Func(instance.func)),
            Recipe::Descriptor(ty) => {
                ty.named().filter(|(_, args)| !args.is_empty()).map(|(decl, _)| Object::Type(decl))
            }
            _ => None,
        }
    }

    pub fn define(&self, sym: Sym, sampled: &dyn Sampled) -> Result<Definition, Diagnostic> {
        let (data, func) = (|data| Ok(Definition::Data(vec![data])), |func| Ok(Definition::Funcs(vec![func])));
        let lower = |authored: Authored| body::lower(self, authored, sampled).map(Definition::Funcs);
        match self.own.get(&sym) {
            Some(Own::Declared(declared, body)) => lower(self.declared(sym, &FuncRef::from(*declared), body)),
            Some(Own::Literal(function, ty)) => lower(self.initializer(sym, *ty, function)),
            Some(Own::Initializer(function, literals_before)) => {
                let authored = self.initializer(sym, Type::func(&[], &[], false), function);
                lower(Authored {
                    attrs: authored.attrs | Attrs::PACKAGE_INIT,
                    literals_before: *literals_before,
                    ..authored
                })
            }
            Some(Own::MapFiller(function)) => {
                let authored = self.initializer(sym, Type::func(&[], &[], false), function);
                lower(Authored { attrs: authored.attrs | Attrs::NO_INLINE, ..authored })
            }
            Some(Own::AbiWrapper(declared)) => func(assembly::abi_wrapper(&self.symbols, sym, *declared)),
            Some(Own::Data(own)) => data(own.clone()),
            None => match self.symbols.recipe(sym) {
                None => Ok(Definition::External),
                Some(Recipe::Ready(ready)) => data(Data::clone(&ready)),
                Some(Recipe::Descriptor(ty)) => data(self.symbols.write_descriptor(ty)),
                Some(Recipe::Itab { concrete, interface }) => data(self.symbols.write_itab(concrete, interface)),
                Some(Recipe::Generated(recipe)) => func(generated::generate(&self.symbols, sym, recipe)),
                Some(Recipe::Instance(instance)) => {
                    let missing = || Diagnostic::new(instance.func.pos(), "generic function is missing function body");
                    lower(self.declared(sym, &instance, instance.func.shared_body().ok_or_else(missing)?))
                }
            },
        }
    }

    /// The functions without a body that `//go:noescape` vouches for, under both ABIs.
    pub fn no_escape_funcs(&self) -> Vec<Sym> {
        let funcs = self.package.funcs.iter();
        let vouched = funcs.filter(|(func, body)| body.is_none() && func.pragmas().contains(Pragmas::NOESCAPE));
        vouched.flat_map(|&(func, _)| self.with_both_abis(func)).collect()
    }

    /// The symbols that the package's own `//go:linkname` directives name. The linker checks references to these,
    /// which code that ingot itself has written is spared.
    pub fn linknamed_references(&self) -> Vec<Sym> {
        let written = self.package.linknames.iter().filter(|linkname| linkname.pos.file != Pos::generated().file);
        written.flat_map(|linkname| self.named_by(linkname)).collect()
    }

    /// Those of them that `//go:linknamestd` names.
    pub fn linknamed_for_std(&self) -> Vec<Sym> {
        let narrow = self.package.linknames.iter().filter(|linkname| linkname.std_only);
        narrow.flat_map(|linkname| self.named_by(linkname)).collect()
    }

    fn named_by(&self, linkname: &Linkname) -> Vec<Sym> {
        match linkname.object {
            Object::Func(func) => self.with_both_abis(func).to_vec(),
            _ => vec![Symbol::read_data(&linkname.symbol)],
        }
    }

    /// What comes of the assertion at `site` for a value of the type with this descriptor, if that can be told.
    pub fn asserted(
        &self,
        site: Sym,
        descriptor: Sym,
        declared: impl Fn(Name, Name) -> Option<Object>,
    ) -> Option<Asserted> {
        let (interfaces, can_fail) = self.symbols.assertion(site)?;
        let concrete = self.symbols.described(descriptor, declared)?;
        match interfaces.iter().position(|&interface| concrete.implements(interface)) {
            Some(case) => Some(Asserted { case, itab: Some(self.symbols.itab(concrete, interfaces[case])) }),
            None => can_fail.then_some(Asserted { case: interfaces.len(), itab: None }),
        }
    }

    /// The contents of a descriptor or a func value that this package can define, or of other data that nothing writes.
    pub fn read_only_data(&self, sym: Sym) -> Option<Data> {
        match self.symbols.recipe(sym)? {
            Recipe::Descriptor(ty) => Some(self.symbols.write_descriptor(ty)),
            Recipe::Ready(data) => (data.kind == DataKind::ReadOnly).then(|| Data::clone(&data)),
            _ => None,
        }
    }

    /// The layout of the type with this descriptor, if this package's own code names it.
    pub fn described_layout(&self, descriptor: Sym) -> Option<ssa::Layout> {
        let Recipe::Descriptor(ty) = self.symbols.recipe(descriptor)? else { return None };
        Some(self.symbols.layout(ty))
    }

    /// The code of a generated function that compares or hashes.
    pub fn routine(&self, sym: Sym) -> Option<ssa::Func> {
        let Recipe::Generated(recipe @ Generated::Routine(..)) = self.symbols.recipe(sym)? else { return None };
        Some(generated::generate(&self.symbols, sym, recipe))
    }

    /// The text of `go_asm.h`.
    pub fn asm_header(&self) -> String {
        assembly::header(self.package.package)
    }

    pub fn cgo_directives(&self) -> Vec<Vec<String>> {
        assembly::cgo_directives(&self.symbols, self.package)
    }

    /// The constants of declared integer types, by which a debugger names values of those types.
    pub fn enumerators(&self) -> Vec<Enumerator> {
        let package = self.package.package;
        let enumerator = |object: &Object| {
            let Object::Const(constant) = object else { return None };
            let ty = constant.ty();
            let is_enumeration = matches!(ty.kind(), Kind::Named(..)) && ty.basic()?.is_integer();
            is_enumeration.then(|| Enumerator {
                name: Symbol::declared(package.path(), object.name(), Abi::Stack).intern(),
                descriptor: self.symbols.descriptor(ty),
                value: constant.value().to_bits() as i64,
            })
        };
        package.scope().iter().filter_map(enumerator).collect()
    }

    fn with_both_abis(&self, func: Func) -> [Sym; 2] {
        [Abi::Registers, Abi::Stack].map(|abi| self.symbols.func_with_abi(&func.into(), abi))
    }

    /// Says whether the symbol was new.
    fn add(&mut self, sym: Sym, own: Own<'a>) -> bool {
        let is_new = !self.own.contains_key(&sym);
        if is_new {
            self.own.insert(sym, own);
            self.roots.push(sym);
        }
        is_new
    }

    fn add_unique(&mut self, sym: Sym, own: Own<'a>, pos: Pos) -> Result<(), Diagnostic> {
        if self.add(sym, own) { Ok(()) } else { Err(Diagnostic::new(pos, format_args!("symbol {sym} redeclared"))) }
    }

    fn add_funcs(&mut self, assembly: &Assembly) -> Result<(), Diagnostic> {
        let package = self.package;
        for (func, body) in &package.funcs {
            if let Some(body) = body {
                self.add_unique(self.symbols.callee(&FuncRef::from(*func)).0, Own::Declared(*func, body), func.pos())?;
            }
        }
        for &(func, _) in &package.funcs {
            let (sym, sig) = self.symbols.callee(&func.into());
            if let Some(wrapper) = assembly.wrapper_needed(package, func, sym) {
                self.add(wrapper, Own::AbiWrapper(func));
            }
            if assembly.needs_metadata(func, sym) {
                assembly::frame_metadata(sym, sig).into_iter().for_each(|data| _ = self.add(data.sym, Own::Data(data)));
            }
        }
        Ok(())
    }

    fn add_variables_and_init(&mut self) -> Result<(), Diagnostic> {
        let package = self.package;
        if !self.options.unoptimised {
            statics::share_constructors(package);
        }
        let plan = statics::plan(&self.symbols, package, &self.options.embeds)?;
        for (mut data, global) in plan.variables {
            if self.options.counter_prefix.as_ref().is_some_and(|prefix| global.name().starts_with(prefix)) {
                data.kind = DataKind::Counters;
            }
            self.add_unique(data.sym, Own::Data(data), global.pos())?;
        }
        let literal_count = plan.literals.len() as u32;
        for (sym, function, ty) in plan.literals {
            self.add(sym, Own::Literal(function, ty));
        }
        for (sym, function) in plan.map_fillers {
            self.add(sym, Own::MapFiller(function));
        }
        let mut steps = Vec::new();
        if !plan.remainder.block.is_empty() {
            steps.push(package_func(package.package, "init"));
            self.add(steps[0], Own::Initializer(plan.remainder, literal_count));
        }
        for (index, (func, body)) in package.inits.iter().enumerate() {
            let sym = package_func(package.package, format!("init.{index}"));
            if !does_nothing(&body.function.block) {
                self.add(sym, Own::Declared(*func, body));
                steps.push(sym);
            }
        }
        let task = init_task(package, &steps);
        self.add(task.sym, Own::Data(task));
        Ok(())
    }

    pub(crate) fn declared_body(&self, sym: Sym) -> Option<&'a Body> {
        if let Own::Declared(_, body) = self.own.get(&sym)? { Some(body) } else { None }
    }

    fn declared<'u>(&self, sym: Sym, func: &'u FuncRef, body: &'u Body) -> Authored<'u> {
        let package = func.func.package();
        let mut attrs = self.package_attrs(package) | pragma_attrs(func.func.pragmas());
        attrs.set(Attrs::DUPLICABLE, !func.type_args.is_empty());
        // The runtime reaches `main.main` by a linkname.
        if !func.type_args.is_empty() && !self.options.unoptimised_instances {
            attrs.remove(Attrs::UNOPTIMISED);
        }
        attrs.set(Attrs::LINKNAMED, func.func.linkname().is_some() || sym.is_in("main") && sym.name == name!("main"));
        let (sig, subst) = (self.symbols.callee(func).1, func.subst());
        let (locals, function) = (&body.locals, &body.function);
        let name = Some(func.func.name());
        Authored {
            sym,
            sig,
            attrs,
            package,
            name,
            pragmas: func.func.pragmas(),
            subst,
            locals,
            function,
            literals_before: 0,
        }
    }

    fn initializer<'u>(&'u self, sym: Sym, ty: Type, function: &'u Function) -> Authored<'u> {
        let (package, locals) = (self.package.package, &self.package.initializer.locals);
        let (sig, attrs) = (self.symbols.sig(ty), self.package_attrs(package));
        Authored {
            sym,
            sig,
            attrs,
            package,
            name: None,
            pragmas: Pragmas::empty(),
            subst: Subst::default(),
            locals,
            function,
            literals_before: 0,
        }
    }

    fn package_attrs(&self, package: Package) -> Attrs {
        let mut attrs = Attrs::empty();
        attrs.set(Attrs::RUNTIME, is_runtime_package(&package.path()));
        // Without optimisation the runtime's frames would not fit in the nosplit limit.
        attrs.set(Attrs::UNOPTIMISED, self.options.unoptimised && !attrs.contains(Attrs::RUNTIME));
        attrs
    }
}

/// Sees through conditions that are constant, as in `if debug { ... }`.
fn does_nothing(block: &[Stmt]) -> bool {
    let known =
        |condition: &Expr| if let ExprKind::Const(value) = &condition.kind { Some(value.as_bool()) } else { None };
    block.iter().all(|stmt| match &stmt.kind {
        StmtKind::If { condition, then, otherwise } => {
            known(condition).is_some_and(|holds| does_nothing(if holds { then } else { otherwise }))
        }
        StmtKind::For(it) => it.condition.as_ref().and_then(known) == Some(false),
        _ => false,
    })
}

fn pragma_attrs(pragmas: Pragmas) -> Attrs {
    let meanings = [
        (Pragmas::NOSPLIT, Attrs::NO_SPLIT),
        (Pragmas::NOINLINE, Attrs::NO_INLINE),
        (Pragmas::SYSTEMSTACK, Attrs::SYSTEM_STACK),
        (Pragmas::NOWRITEBARRIER, Attrs::NO_WRITE_BARRIER),
        (Pragmas::NOWRITEBARRIERREC, Attrs::NO_WRITE_BARRIER | Attrs::NO_WRITE_BARRIER_REC),
        // Each of the rest says something about the call, which inlining would erase.
        (Pragmas::YESWRITEBARRIERREC, Attrs::YES_WRITE_BARRIER_REC | Attrs::NO_INLINE),
        (Pragmas::UINTPTRKEEPALIVE, Attrs::NO_INLINE),
        (Pragmas::UINTPTRESCAPES, Attrs::NO_INLINE),
        (Pragmas::CGO_UNSAFE_ARGS, Attrs::PINNED_ARGS | Attrs::NO_INLINE),
    ];
    meanings.into_iter().filter(|&(pragma, _)| pragmas.contains(pragma)).map(|(_, attrs)| attrs).collect()
}

/// The record that has the runtime call `steps` once the imports' tasks have run. The linker drops an empty one, after
/// following its edges.
fn init_task(package: &CheckedPackage, steps: &[Sym]) -> Data {
    let task_of =
        |package: Package| Symbol::new(SymbolKind::InitTask, Some(package.path()), ".inittask", Abi::Stack).intern();
    let mut task = Data::new(task_of(package.package), DataKind::NoPointers, Flags::empty(), word_align() as u32);
    task.push_u32(0).push_u32(steps.len() as u32);
    steps.iter().for_each(|&step| _ = task.push_address(step));
    package.imports.iter().for_each(|&import| _ = task.mark(RelocKind::InitOrder, task_of(import), 0));
    task
}
