//! Random functions must do the same after each step of the pipeline as they did before the first.
//! `INGOT_CASES` sets how many are tried, and `INGOT_SEED` which.

mod generate;

use ingot_opt::{PIPELINE, Stage};
use ingot_ssa::{Func, Interpreter, Memory, Op, Stop, verify};
use libtest_mimic::Failed;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use self::generate::{OBJECT, WORDS, global};

const FUEL: u64 = 3000;
const BUFFER: usize = 2 * OBJECT as usize;
const NUMBERS: [i64; 12] = [0, 1, 2, 3, 4, 7, -1, 255, 1 << 31, i64::MAX, i64::MIN, 0x0123_4567_89ab_cdef];

/// Where the second pointer points, the length of the first, and two numbers.
type Input = (Option<u64>, u64, i64, i64);

/// The results, and all the memory that outlives the call.
type Outcome = (Result<Vec<u64>, Stop>, Vec<u8>);

pub fn check() -> Result<(), Failed> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (cases, rng_seed) = (setting("INGOT_CASES", 200), RngSeed::Fixed(setting("INGOT_SEED", 1).into()));
    let config = Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 4000, ..Config::default() };
    let number = || prop::sample::select(&NUMBERS[..]);
    let input =
        (prop::option::weighted(0.9, prop::sample::select(&[0, OBJECT][..])), 0..=2 * WORDS, number(), number());
    let cases = (prop::collection::vec(any::<u8>(), 0..500), prop::collection::vec(input, 4));
    match TestRunner::new(config).run(&cases, |(choices, inputs)| check_module(&choices, &inputs)) {
        Err(TestError::Fail(reason, _) | TestError::Abort(reason)) => Err(reason.into()),
        Ok(()) => Ok(()),
    }
}

fn check_module(choices: &[u8], inputs: &[Input]) -> Result<(), TestCaseError> {
    let (mut func, callees) = generate::module(choices);
    let mut machine = Machine::new(&callees);
    let mut expected: Vec<_> = inputs.iter().map(|&input| (input, machine.run(&func, input, FUEL))).collect();
    expected.retain(|(_, (result, _))| *result != Err(Stop::Exhausted));
    let mut bodies = callees.clone();
    bodies.iter_mut().for_each(ingot_opt::early);
    let mut step = |name: &str, pass: &dyn Fn(&mut Func) -> bool| {
        let before = func.clone();
        pass(&mut func);
        if matches!(name, "select" | "hoist") {
            forget_bounded_shifts(&mut func);
        }
        let problem = verify(&func).err().map(|fault| fault.to_string()).or_else(|| {
            expected.iter().find_map(|(input, expected)| {
                let found = machine.run(&func, *input, 4 * FUEL);
                (found != *expected).then(|| format!("on {input:?}, expected\n{expected:?}, found\n{found:?}"))
            })
        });
        let report = |problem| format!("{name}: {problem}\nbefore:\n{}after:\n{}", before.brief(), func.brief());
        problem.map_or(Ok(()), |problem| Err(TestCaseError::fail(report(problem))))
    };
    let steps = |stage| PIPELINE.iter().filter(move |step| step.stage == stage).map(|step| step.pass);
    steps(Stage::Early).try_for_each(|pass| step(pass.name, &pass.run))?;
    step("inline", &|func| crate::inline_from(func, &bodies))?;
    steps(Stage::Early).chain(steps(Stage::Late)).try_for_each(|pass| step(pass.name, &pass.run))?;
    // Once more as the compiler does it, which skips the steps that seem to have no work.
    step("the whole pipeline", &|func| {
        *func = generate::module(choices).0;
        ingot_opt::early(func);
        crate::inline_from(func, &bodies);
        ingot_opt::early(func);
        ingot_opt::late(func);
        forget_bounded_shifts(func);
        false
    })
}

/// A shift that runs ahead of its guard gives a value that nothing uses, but the interpreter would stop at it.
fn forget_bounded_shifts(func: &mut Func) {
    let is_shift = |op: Op| op.name().starts_with("Lsh") || op.name().starts_with("Rsh");
    func.values.values_mut().filter(|value| is_shift(value.op)).for_each(|shift| shift.aux_int = 0);
}

/// One interpreter serves many runs, since it is slow to learn an op's meaning.
struct Machine<'a> {
    interpreter: Interpreter<'a>,
    initial: Memory,
    buffer: u64,
    variable: u64,
}

impl<'a> Machine<'a> {
    fn new(callees: &'a [Func]) -> Self {
        let mut interpreter = Interpreter::new(callees);
        let (buffer, variable) = (interpreter.memory.allocate(BUFFER), interpreter.address_of(global()));
        for (index, byte) in interpreter.memory.bytes(buffer, BUFFER).unwrap().iter_mut().enumerate() {
            *byte = if index % 16 < 9 { (index * 37 + 1) as u8 } else { 0 };
        }
        Machine { initial: interpreter.memory.clone(), interpreter, buffer, variable }
    }

    fn run(&mut self, func: &Func, (second, length, a, b): Input, fuel: u64) -> Outcome {
        let Machine { interpreter, initial, buffer, variable } = self;
        (interpreter.memory, interpreter.fuel) = (initial.clone(), fuel);
        let result =
            interpreter.call(func, &[*buffer, second.map_or(0, |at| *buffer + at), length, a as u64, b as u64]);
        let mut memory = interpreter.memory.bytes(*buffer, BUFFER).unwrap().to_vec();
        memory.extend_from_slice(interpreter.memory.bytes(*variable, OBJECT as usize).unwrap());
        (result, memory)
    }
}
