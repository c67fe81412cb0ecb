//! The later stages: machine code for each function of a unit, and then the object. Neither knows the front end.

use ingot_base::Diagnostic;
use ingot_codegen::Target;
use ingot_object::go::{Function, Object, RUNTIME, Text};
use ingot_opt::{Step, run_pass, run_step};
use ingot_runtime::{Barriers, check_barriers, insert_barriers};
use ingot_ssa::{Func, Symbol};
use rayon::prelude::*;

use crate::request::sorted;
use crate::{Failure, KeptCode, Options, Unit};

/// One function's machine code.
struct Code {
    function: Box<Function>,
    /// None if the code was kept from before, as only that which no check concerns is.
    barriers: Option<Barriers>,
    listing: Option<String>,
}

pub(crate) struct Generator<'a> {
    options: &'a Options,
    target: Box<dyn Target>,
}

impl<'a> Generator<'a> {
    pub fn new(options: &'a Options) -> Result<Generator<'a>, Failure> {
        let choose = if options.shared { ingot_arch::library_target } else { ingot_arch::target };
        let target = choose(&options.goos, &options.goarch, options.level).ok_or_else(|| options.unsupported())?;
        Ok(Generator { options, target })
    }

    /// Depends on nothing but the function and the options.
    fn compile(&self, mut func: Func) -> Result<Code, Diagnostic> {
        ingot_opt::late(&mut func);
        let barriers = Some(run_pass(&mut func, Step::Barriers, insert_barriers));
        let mut compiled = ingot_codegen::compile(func, &*self.target, &RUNTIME, self.options.listing)?;
        let listing = compiled.listing.take();
        let function = run_step(compiled.sym, Step::Metadata, || Box::new(Function::new(compiled)));
        Ok(Code { function, barriers, listing })
    }

    /// The code of each function, and what `-S` prints. One that may have a mistake must come with no [`KeptCode`].
    pub fn run<'k>(
        &self,
        funcs: impl ParallelIterator<Item = (Func, Option<&'k KeptCode>)>,
    ) -> Result<(Vec<Text>, String), Failure> {
        let code = |(func, kept): (Func, Option<&KeptCode>)| {
            let Some(kept) = kept.filter(|_| !self.options.listing) else { return self.compile(func) };
            let function = kept.reuse_or(func, self.options, |func| Ok(self.compile(func)?.function))?;
            Ok(Code { function, barriers: None, listing: None })
        };
        let results: Vec<_> = funcs.map(code).collect();

        let (mut texts, mut barriers, mut listings, mut errors) = (Vec::new(), Vec::new(), String::new(), Vec::new());
        for result in results {
            match result {
                Ok(code) => {
                    texts.push(Text::Code(code.function));
                    barriers.extend(code.barriers);
                    listings.extend(code.listing);
                }
                Err(error) => errors.push(error),
            }
        }
        errors.extend(check_barriers(&barriers));
        sorted(errors).map(|()| (texts, listings))
    }
}

pub(crate) fn write(object: Object) -> Vec<u8> {
    run_step(Symbol::data(object.preamble.path), Step::Object, || object.write())
}

/// The bytes of the unit's `_go_.o`, with all its code, and what `-S` prints.
pub fn write_object(unit: Unit, options: &Options) -> Result<(Vec<u8>, String), Failure> {
    let files = unit.files();
    let Unit { preamble, funcs, data } = unit;
    let (functions, listings) = Generator::new(options)?.run(funcs.into_par_iter().map(|func| (func, None)))?;
    Ok((write(Object { release: options.release, preamble, is_supplement: false, files, functions, data }), listings))
}
