use std::fmt;
use std::sync::Arc;

use ingot_base::pool::Parcel;
use ingot_base::{Name, Session};
use ingot_module::{Image, Options, Platform};
use ingot_ssa::{CType, Declaration, Declared, Func, Prototype, RecordData, Sym};
use rustc_hash::FxHashMap;

use super::registry::Claim;
use super::{nowhere, record, symbol};
use crate::{Builder, Data, Error, Record, Rewriter, Signature, Symbol, Type};

/// Functions and data that refer to each other by name: what one object file holds.
///
/// It displays as the text form, from which [`Module::parse`] gives the same module back.
pub struct Module {
    session: Session,
    inner: ingot_ssa::Module,
    symbols: FxHashMap<Sym, Arc<Claim<symbol::Description>>>,
    /// The index of each function's body.
    bodies: FxHashMap<Symbol, usize>,
    records: FxHashMap<Name, (ingot_ssa::Record, Arc<Claim<record::Description>>)>,
}

/// Who can see a symbol, and who defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// Only this module, like C's `static`.
    Local,
    /// This module defines it for others.
    Export,
    /// Another module, or a library, defines it.
    Import,
}

/// A processor, an object format and a calling convention.
#[derive(Clone, Debug)]
pub struct Target(Options);

impl Target {
    /// The target of a triple such as `x86_64-unknown-linux-gnu`. `docs/library.md` lists them.
    pub fn new(triple: &str) -> Result<Target, Error> {
        Ok(Target(Options::new(Platform::from_triple(triple).map_err(Error::wrap)?)))
    }

    /// The target that this program runs on.
    pub fn host() -> Result<Target, Error> {
        Ok(Target(Options::new(Platform::host().map_err(Error::wrap)?)))
    }

    /// Runs only the passes that correct code needs, for a debugger's sake.
    #[must_use]
    pub fn unoptimised(self) -> Target {
        Target(Options { optimise: false, ..self.0 })
    }
}

/// A module in this process's memory. Its addresses are valid until it is dropped.
#[derive(Debug)]
pub struct Executable(Image);

impl Executable {
    /// The address of an exported function or piece of data.
    pub fn address(&self, name: &str) -> Option<*const u8> {
        self.0.export(name).map(|address| address as *const u8)
    }
}

impl Module {
    /// An empty module.
    pub fn new() -> Module {
        Session::new().enter(|| Module::wrap(ingot_ssa::Module::default()))
    }

    /// Takes over the current session, which must be a new one, and a module that was made in it.
    fn wrap(inner: ingot_ssa::Module) -> Module {
        let claim = |declared: &Declaration| (declared.sym, Symbol::claim(declared.sym, inner.signature(declared.sym)));
        let symbols: FxHashMap<_, _> = inner.declarations().iter().map(claim).collect();
        let bodies =
            inner.funcs.iter().enumerate().map(|(index, func)| (Symbol::of(&symbols[&func.sym]), index)).collect();
        let records = inner.records.iter().map(|&record| (record.name, (record, Record::claim(record).1))).collect();
        Module { session: Session::current(), inner, symbols, bodies, records }
    }

    fn in_session<T>(&mut self, work: impl FnOnce(&mut Module) -> T) -> T {
        self.session.clone().enter(|| work(self))
    }

    /// Reads and verifies the text form. `file` is the name that errors and line tables give it.
    ///
    /// ```
    /// let error = ingot::Module::parse("a.ssa", "func f(x: i32) -> i64 {\n    Ret (Add64 x 1)\n}").unwrap_err();
    /// assert_eq!(error.position(), Some(("a.ssa", 2, 10)));
    /// ```
    pub fn parse(file: &str, text: &str) -> Result<Module, Error> {
        Session::new().enter(|| ingot_module::parse(file, text).map(Module::wrap).map_err(Error::wrap))
    }

    /// Lays out a struct. Each field is a type and a count, which is above 1 for an array.
    pub fn define_struct(&mut self, name: &str, fields: &[(Type, u64)]) -> Result<Record, Error> {
        self.in_session(|module| module.define_record(name, false, fields))
    }

    /// Lays out a union, as [`Module::define_struct`] does a struct.
    pub fn define_union(&mut self, name: &str, fields: &[(Type, u64)]) -> Result<Record, Error> {
        self.in_session(|module| module.define_record(name, true, fields))
    }

    fn define_record(&mut self, name: &str, is_union: bool, fields: &[(Type, u64)]) -> Result<Record, Error> {
        if !ingot_ssa::is_record_name(name) || self.records.contains_key(&name.into()) {
            return Err(Error::new(format_args!("{name:?} is not a word, or already has a meaning as a type")));
        }
        let members = fields.iter().map(|&(ty, count)| Ok((ty.c_type()?, count)));
        let members = members.collect::<Result<Vec<_>, String>>().map_err(Error::new)?;
        self.check_records(members.iter().map(|(ty, _)| ty))?;
        let record = RecordData::lay_out(name.into(), is_union, &members).map_err(Error::new)?;
        self.inner.records.push(record);
        let (public, claim) = Record::claim(record);
        self.records.insert(record.name, (record, claim));
        Ok(public)
    }

    /// The text form can name only the module's own records.
    fn check_records<'a>(&self, mut types: impl Iterator<Item = &'a CType>) -> Result<(), Error> {
        types.try_for_each(|ty| match ty {
            CType::Record(record) if self.records.get(&record.name).is_none_or(|(own, _)| own != record) => {
                Err(Error::new(format_args!("the record `{}` is another module's", record.name)))
            }
            _ => Ok(()),
        })
    }

    /// Declares a function. Unless it is imported, [`Module::define`] must give it a body.
    pub fn declare_function(&mut self, name: &str, signature: &Signature, linkage: Linkage) -> Result<Symbol, Error> {
        self.in_session(|module| {
            let prototype = signature.prototype().map_err(Error::new)?;
            module.check_records(prototype.params.iter().chain(&prototype.results))?;
            module.declare(name, Declared::Function(prototype.signature()), linkage)
        })
    }

    /// Declares data. Of an import, only the kind matters.
    pub fn declare_data(&mut self, name: &str, data: Data, linkage: Linkage) -> Result<Symbol, Error> {
        self.in_session(|module| {
            let mut data = data.intern();
            if linkage == Linkage::Import {
                data.items.clear();
            }
            module.declare(name, Declared::Data(data), linkage)
        })
    }

    fn declare(&mut self, name: &str, kind: Declared, linkage: Linkage) -> Result<Symbol, Error> {
        let linkage = match linkage {
            Linkage::Local => ingot_ssa::Linkage::Local,
            Linkage::Export => ingot_ssa::Linkage::Export,
            Linkage::Import => ingot_ssa::Linkage::Import,
        };
        let sym = ingot_ssa::Symbol::func(name);
        self.inner.declare(Declaration { sym, pos: nowhere(), linkage, kind }).map_err(Error::wrap)?;
        self.symbols.insert(sym, Symbol::claim(sym, self.inner.signature(sym)));
        Ok(Symbol::of(&self.symbols[&sym]))
    }

    /// What has been declared under a name.
    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        let sym = self.session.enter(|| ingot_ssa::Symbol::func(name));
        self.symbols.get(&sym).map(|claim| Symbol::of(claim))
    }

    /// The functions that have bodies.
    pub fn functions(&self) -> Vec<Symbol> {
        self.inner.funcs.iter().map(|func| Symbol::of(&self.symbols[&func.sym])).collect()
    }

    /// Verifies what was built and makes it the body of its function. This reports the builder's first mistake.
    pub fn define(&mut self, builder: Builder) -> Result<(), Error> {
        let func = builder.finish()?;
        self.in_session(|module| module.add_body(func.unpack()))
    }

    fn add_body(&mut self, func: Func) -> Result<(), Error> {
        let is_ours = self.inner.find(func.sym).is_some_and(|it| it.linkage != ingot_ssa::Linkage::Import);
        let symbol = || Symbol::of(&self.symbols[&func.sym]);
        if !is_ours || self.inner.signature(func.sym) != Some(func.sig) || self.bodies.contains_key(&symbol()) {
            return Err(Error::new(format_args!("`{}` is imported, already defined, or another module's", func.sym)));
        }
        for callee in func.live_values().filter_map(|value| Prototype::of(func[value].aux.sig()?)) {
            self.check_records(callee.params.iter().chain(&callee.results))?;
        }
        self.bodies.insert(symbol(), self.inner.funcs.len());
        self.inner.funcs.push(func);
        Ok(())
    }

    /// Runs a pass of your own on a function, and verifies the result. After an error the function is as it was.
    pub fn rewrite(&mut self, function: Symbol, pass: impl FnOnce(&mut Rewriter)) -> Result<(), Error> {
        let lacks_body = || Error::new(format_args!("`{}` has no body", function.label()));
        let func: &mut Func = &mut self.inner.funcs[*self.bodies.get(&function).ok_or_else(lacks_body)?];
        let mut rewriter = self.session.enter(|| Rewriter::new(func.clone()));
        pass(&mut rewriter);
        *func = self.session.enter(|| rewriter.finish())?;
        Ok(())
    }

    /// Runs ingot's passes of these names, which `ingot passes` lists. Compiling runs them all anyway.
    pub fn run_passes(&mut self, names: &[&str]) -> Result<(), Error> {
        self.session.enter(|| ingot_module::run_passes(&mut self.inner, names).map_err(Error::wrap))
    }

    /// Runs a function in the interpreter, for up to 100 million steps, on fresh copies of the module's data.
    /// Each argument and result is the bits of a scalar, and a result's upper bits are zero.
    pub fn interpret(&self, function: &str, args: &[u64]) -> Result<Vec<u64>, Error> {
        let fuel = ingot_module::DEFAULT_FUEL;
        self.session.enter(|| {
            ingot_module::interpret(&self.inner, function, args, fuel, &mut std::io::stdout()).map_err(Error::wrap)
        })
    }

    /// The bytes of a relocatable, position-independent object file, with unwind tables and line tables.
    pub fn compile(&self, target: &Target) -> Result<Vec<u8>, Error> {
        self.session.enter(|| ingot_module::compile_object(&self.inner, target.0).map_err(Error::wrap))
    }

    /// Compiles into this process's memory. `import` gives the address of each import that is used.
    /// Thread-local data needs a linker, so a module that has any is refused.
    ///
    /// ```
    /// # #![allow(unsafe_code)]
    /// extern "C" fn half(x: f64) -> f64 {
    ///     x / 2.0
    /// }
    ///
    /// let text = "
    ///     import func half(f64) -> f64
    ///     export func mean(x: f64, y: f64) -> f64 {
    ///         Ret (StaticCall {half} (Add64F x y))
    ///     }";
    /// let executable = ingot::Module::parse("mean.ssa", text)?.load(|name| (name == "half").then_some(half as *const u8))?;
    /// // SAFETY: this is the function's signature, and `executable` outlives the call.
    /// let mean: extern "C" fn(f64, f64) -> f64 = unsafe { std::mem::transmute(executable.address("mean").unwrap()) };
    /// assert_eq!(mean(3.0, 4.0), 3.5);
    /// # Ok::<(), ingot::Error>(())
    /// ```
    pub fn load(&self, mut import: impl FnMut(&str) -> Option<*const u8>) -> Result<Executable, Error> {
        let import = &mut |name: &str| import(name).map(|address| address as usize);
        self.session.enter(|| {
            ingot_module::compile_to_memory(&self.inner, Target::host()?.0, import).map(Executable).map_err(Error::wrap)
        })
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.session.enter(|| write!(f, "{}", self.inner))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.session.enter(|| f.debug_tuple("Module").field(&self.inner).finish())
    }
}

impl Default for Module {
    fn default() -> Module {
        Module::new()
    }
}

impl Clone for Module {
    /// The clone has a session of its own, or the original would keep all that is ever added to its clones.
    fn clone(&self) -> Module {
        let contents = self.session.enter(|| Parcel::pack(&self.inner));
        Session::new().enter(|| Module::wrap(contents.unpack()))
    }
}
