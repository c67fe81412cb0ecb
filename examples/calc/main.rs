//! A compiler for a small language, whose only type is the 64-bit integer. `primes.calc` shows all of it.
//!
//! ```text
//! cargo run --example calc examples/calc/primes.calc             # compiles into memory and runs
//! cargo run --example calc examples/calc/primes.calc primes.o    # writes an object, for `cc primes.o`
//! ```

mod compiler;
mod tokens;

use std::error::Error;
use std::ffi::{c_char, c_int};
use std::process::ExitCode;

use ingot::{Module, Target};

fn main() -> ExitCode {
    run(&std::env::args().skip(1).collect::<Vec<_>>()).map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(arguments: &[String]) -> Result<(), Box<dyn Error>> {
    let path = arguments.first().ok_or("usage: calc PROGRAM [OBJECT]")?;
    let module = compiler::compile(path, &std::fs::read_to_string(path)?)?;
    match arguments.get(1) {
        Some(object) => Ok(std::fs::write(object, module.compile(&Target::host()?)?)?),
        None => call_main(&module),
    }
}

#[allow(unsafe_code, reason = "no compiler can vouch for code that is made at run time")]
fn call_main(module: &Module) -> Result<(), Box<dyn Error>> {
    unsafe extern "C" {
        fn printf(format: *const c_char, ...) -> c_int;
    }
    let executable = module.load(|name| (name == "printf").then_some(printf as *const u8))?;
    let main = executable.address("main").ok_or("the program has no main")?;
    // SAFETY: the compiler gives `main` this signature, and `executable` outlives the call.
    let main: extern "C" fn() -> i64 = unsafe { std::mem::transmute(main) };
    main();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::compiler::compile;

    #[test]
    fn the_sample_computes_what_it_says() {
        let module = compile("primes.calc", include_str!("primes.calc")).unwrap();
        assert_eq!(module.interpret("fib", &[12]).unwrap(), [144]);
        assert_eq!([1, 2, 9, 89].map(|n| module.interpret("is_prime", &[n]).unwrap()[0]), [0, 1, 0, 1]);
        super::call_main(&module).unwrap();
    }

    #[test]
    fn a_mistake_is_located() {
        let error = compile("a.calc", "fn main() {\n  return x;\n}").unwrap_err();
        assert_eq!(error.to_string(), "a.calc:2:10: `x` has no value");
    }
}
