//! Random functions must do in machine code what they do in the interpreter.
//! `INGOT_CASES` sets how many are tried, and `INGOT_SEED` which.

use ingot_fuzz::Choices;
use ingot_fuzz::portable::{REGION, add_function};
use ingot_module::{Generator, Options, Platform, compile_to_memory};
use ingot_ssa::{Interpreter, Module};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use crate::systems::{System, systems};
use crate::tools::{parse, setting};

const INPUTS: [(i64, i64, f64); 2] = [(3, -7, 1.5), (0x0123_4567_89ab_cdef, i64::MIN, -1e15)];

/// A function, and the arguments that follow its buffer.
type Run = (String, (i64, i64, f64));
/// The result, and the buffer afterwards.
type Outcome = (u64, Vec<u8>);

fn buffer() -> Vec<u8> {
    (0..REGION).map(|index| if index % 32 < 20 { (index * 73 + 5) as u8 } else { 0 }).collect()
}

fn runs(count: usize) -> impl Iterator<Item = Run> {
    (0..count).flat_map(|index| INPUTS.map(|input| (format!("f{index}"), input)))
}

fn interpreted(module: &Module, count: usize) -> Vec<Outcome> {
    let mut interpreter = Interpreter::new(&module.funcs);
    interpreter.fuel = u64::MAX;
    let address = interpreter.memory.allocate(REGION as usize);
    let run = |(name, (a, b, c)): Run| {
        interpreter.memory.bytes(address, REGION as usize).unwrap().copy_from_slice(&buffer());
        let results =
            interpreter.call(module.func(&name).unwrap(), &[address, a as u64, b as u64, c.to_bits()]).unwrap();
        (results[0], interpreter.memory.bytes(address, REGION as usize).unwrap().to_vec())
    };
    runs(count).map(run).collect()
}

#[allow(unsafe_code, reason = "it calls the code under test")]
fn executed(module: &Module, count: usize, options: Options) -> Result<Vec<Outcome>, String> {
    let image = compile_to_memory(module, options, &mut |_| None).map_err(|error| error.to_string())?;
    let run = |(name, (a, b, c)): Run| {
        // SAFETY: this is the signature of every export, and none reaches beyond its buffer.
        let function: extern "C" fn(*mut u8, i64, i64, f64) -> u64 =
            unsafe { std::mem::transmute(image.export(&name).unwrap()) };
        let mut buffer = buffer();
        (function(buffer.as_mut_ptr(), a, b, c), buffer)
    };
    Ok(runs(count).map(run).collect())
}

fn check_case((statements, choices): (usize, Vec<u32>)) -> Result<(), TestCaseError> {
    let (mut module, count) = (Module::default(), 1);
    add_function(&mut module, "f0", statements, &mut Choices::new(choices));
    let (expected, ingot) = (interpreted(&module, count), Options::new(Platform::host().unwrap()));
    let unoptimised = Options { optimise: false, ..ingot };
    let has_second_opinion = cfg!(all(feature = "cranelift", target_arch = "x86_64"));
    let cranelift = has_second_opinion.then_some(Options { generator: Generator::Cranelift, ..unoptimised });
    for options in [ingot, unoptimised].into_iter().chain(cranelift) {
        let found =
            executed(&module, count, options).map_err(|error| TestCaseError::fail(format!("{error}\n{module}")))?;
        if let Some(((name, input), _)) =
            runs(count).zip(found.iter().zip(&expected)).find(|(_, (found, expected))| found != expected)
        {
            return Err(TestCaseError::fail(format!("{name}{input:?} differs with {options:?}\n{module}")));
        }
    }
    Ok(())
}

#[test]
fn machine_code_agrees_with_the_interpreter() {
    let cases = setting("INGOT_CASES", 300) as u32;
    let rng_seed = RngSeed::Fixed(setting("INGOT_SEED", 1));
    let config = Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 1500, ..Config::default() };
    let function = (0..24usize, prop::collection::vec(any::<u32>(), 900..1000));
    if let Err(TestError::Fail(reason, _) | TestError::Abort(reason)) =
        TestRunner::new(config).run(&function, check_case)
    {
        panic!("{reason}");
    }
}

fn seeded_module(count: usize) -> Module {
    let (mut module, mut choices) = (Module::default(), Choices::seeded(setting("INGOT_SEED", 1)));
    (0..count).for_each(|index| add_function(&mut module, &format!("f{index}"), choices.below(24), &mut choices));
    module
}

/// Reports the result of a run, and a hash of its buffer.
const RUN: &str = "
typedef word function(unsigned char *, word, word, double);
static void run(report_function *report, function *f, word a, word b, double c) {
    unsigned char buffer[] = {BUFFER};
    report(f(buffer, a, b, c));
    word hash = 0;
    for (int i = 0; i < sizeof buffer; i++) hash = hash * 31 + buffer[i];
    report(hash);
}";

#[test]
fn objects_for_every_target_agree_with_the_interpreter() {
    let count = setting("INGOT_CASES", 60) as usize;
    check_objects(&seeded_module(count), count);
}

/// Its registers are allocated in another way.
#[test]
fn a_function_of_very_many_blocks_agrees_with_the_interpreter() {
    let mut module = Module::default();
    add_function(&mut module, "f0", 1500, &mut Choices::seeded(setting("INGOT_SEED", 1)));
    check_objects(&module, 1);
}

fn check_objects(module: &Module, count: usize) {
    let hash =
        |buffer: Vec<u8>| buffer.iter().fold(0u64, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let expected: Vec<u64> =
        interpreted(module, count).into_iter().flat_map(|(result, buffer)| [result, hash(buffer)]).collect();
    let call = |(name, (a, b, c)): Run| format!("function {name}; run(report, {name}, {a:#x}, {b:#x}, {c:?});\n");
    let run = RUN.replace("BUFFER", &Vec::from_iter(buffer().iter().map(u8::to_string)).join(", "));
    let c = format!("{run}void test(report_function *report) {{ {} }}", runs(count).map(call).collect::<String>());
    let second_opinion = cfg!(feature = "cranelift").then_some((System::Linux("riscv64"), Generator::Cranelift));
    for (system, generator) in systems().map(|system| (system, Generator::Usual)).chain(second_opinion) {
        for found in system.reports_from(generator, &c, "", module) {
            let wrong = runs(count)
                .zip(found.chunks(2).zip(expected.chunks(2)))
                .find(|(_, (found, expected))| found != expected);
            assert_eq!((wrong, found.len()), (None, expected.len()), "{system:?}, {generator:?}");
        }
    }
}

#[test]
fn random_modules_survive_the_text_form_before_and_after_the_passes() {
    let mut module = seeded_module(20);
    let expected = interpreted(&module, 20);
    for passes in [&[][..], &["inline", "sroa", "cse", "generic", "divmod"], &["all"]] {
        ingot_module::run_passes(&mut module, passes).unwrap();
        let text = module.to_string();
        module = parse(&text);
        assert_eq!(module.to_string(), text);
        assert!(
            executed(&module, 20, Options::new(Platform::host().unwrap())).unwrap() == expected,
            "after {passes:?}"
        );
    }
}
