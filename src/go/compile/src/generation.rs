//! The later stages: machine code for each function of a unit, and then the object. Neither knows the front end.

use ingot_base::{Diagnostic, Name};
use ingot_codegen::Target;
use ingot_object::go::{Encoder, Function, Object, Preamble, RUNTIME, Text};
use ingot_opt::{Step, Vectors, run_pass, run_step};
use ingot_runtime::{Barriers, check_barriers, insert_barriers};
use ingot_ssa::{Func, Symbol};
use rayon::prelude::*;

use crate::request::sorted;
use crate::{Failure, KeptCode, Options, Unit, vectors};

/// What else generating a function's code gives. There is nothing if the code was kept from before.
#[derive(Default)]
struct Findings {
    barriers: Option<Barriers>,
    listing: Option<String>,
}

pub(crate) struct Generator<'a> {
    options: &'a Options,
    target: Box<dyn Target>,
    vectors: Vectors,
    encoder: Encoder,
}

impl<'a> Generator<'a> {
    pub fn new(options: &'a Options, preamble: &Preamble, files: &[Name]) -> Result<Generator<'a>, Failure> {
        let choose = if options.shared { ingot_arch::library_target } else { ingot_arch::target };
        let target = choose(&options.goos, &options.goarch, options.level).ok_or_else(|| options.unsupported())?;
        Ok(Generator { options, target, vectors: vectors::of_target(options)?, encoder: Encoder::new(preamble, files) })
    }

    /// Depends on nothing but the function and the options.
    fn compile(&self, mut func: Func, findings: &mut Findings) -> Result<Function, Diagnostic> {
        ingot_opt::late_with_vectors(&mut func, &self.vectors, &mut |_, _| {});
        findings.barriers = Some(run_pass(&mut func, Step::Barriers, insert_barriers));
        let mut compiled = ingot_codegen::compile(func, &*self.target, &RUNTIME, self.options.listing)?;
        findings.listing = compiled.listing.take();
        Ok(run_step(compiled.sym, Step::Metadata, || Function::new(compiled)))
    }

    fn text(&self, func: Func, kept: Option<&KeptCode>) -> Result<(Text, Findings), Diagnostic> {
        let (sym, mut findings) = (func.sym, Findings::default());
        let function = match kept {
            Some(kept) => kept.reuse_or(func, self.options, |func| self.compile(func, &mut Findings::default()))?,
            None => self.compile(func, &mut findings)?,
        };
        Ok((Text::Code(run_step(sym, Step::Metadata, || Box::new(self.encoder.encode(function)))), findings))
    }

    /// The code of each function, and what `-S` prints. One that has findings must come with no [`KeptCode`].
    pub fn run<'k>(
        &self,
        funcs: impl ParallelIterator<Item = (Func, Option<&'k KeptCode>)>,
    ) -> Result<(Vec<Text>, String), Failure> {
        let results: Vec<_> = funcs.map(|(func, kept)| self.text(func, kept)).collect();

        let (mut texts, mut barriers, mut listings, mut errors) = (Vec::new(), Vec::new(), String::new(), Vec::new());
        for result in results {
            match result {
                Ok((text, findings)) => {
                    texts.push(text);
                    barriers.extend(findings.barriers);
                    listings.extend(findings.listing);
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
    let (functions, listings) =
        Generator::new(options, &preamble, &files)?.run(funcs.into_par_iter().map(|func| (func, None)))?;
    Ok((write(Object { release: options.release, preamble, is_supplement: false, files, functions, data }), listings))
}
