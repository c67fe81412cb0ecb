//! Tests of the public interface, which must keep passing unchanged in every later release.

mod building;
mod lifetimes;
mod misuse;
mod rewriting;
mod tail_calls;
mod vectors;

use ingot::{Builder, Error, Linkage, Module, Signature, Type};

/// A module whose only function, `f`, is what `build` makes.
fn built(params: &[Type], results: &[Type], build: impl FnOnce(&mut Module, &mut Builder)) -> Result<Module, Error> {
    let mut module = Module::new();
    let mut builder = Builder::new(module.declare_function("f", &Signature::new(params, results), Linkage::Export)?);
    build(&mut module, &mut builder);
    module.define(builder).map(|()| module)
}

/// What `f`, which takes and gives one `I64`, gives in the interpreter, in memory, and after a trip through the text.
#[allow(unsafe_code, reason = "it calls the code under test")]
fn run(module: &Module, argument: i64) -> i64 {
    let interpreted = module.interpret("f", &[argument as u64]).unwrap()[0] as i64;
    let text = module.to_string();
    let reread = Module::parse("again.ssa", &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(reread.to_string(), text);
    for module in [module, &reread] {
        let executable = module.load(|_| None).unwrap();
        // SAFETY: this is the signature of `f`, and `executable` outlives the call.
        let f: extern "C" fn(i64) -> i64 = unsafe { std::mem::transmute(executable.address("f").unwrap()) };
        assert_eq!(f(argument), interpreted, "{text}");
    }
    interpreted
}
