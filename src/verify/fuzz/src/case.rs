//! A function with inputs, which must do the same after each step as it did before.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use ingot_base::Session;
use ingot_prove::Random;
use ingot_rules::Origin;
use ingot_ssa::{Func, Interpreter, Memory, Stop, Ty, verify};

use crate::program::{OBJECT, global};
use crate::{Step, shrink};

/// For each so many bytes of the buffer.
const FUEL: u64 = 3000;
const FUELLED_BYTES: u64 = 512;
/// Unrolling and selection make a run longer.
const MORE_FUEL: u64 = 8 * FUEL;

#[derive(Clone)]
pub struct Case {
    pub func: Func,
    pub callees: Vec<Func>,
    /// The arguments of each run.
    pub inputs: Vec<Vec<u64>>,
    /// Its pointers are random, so no access may fail.
    pub is_boundless: bool,
    pub buffer_size: u64,
}

/// A step that breaks a function.
#[derive(Clone)]
pub struct Failure {
    pub case: Case,
    pub step: Step,
    pub problem: String,
    /// That of the functions.
    pub session: Session,
}

impl Failure {
    /// The same failure, of a function that is as small as could be found.
    pub fn shrunk(self) -> Failure {
        self.session.clone().enter(|| shrink::shrink(self))
    }
}

/// A `.ssa` file.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// Broken by {}:", self.step)?;
        self.problem.lines().try_for_each(|line| writeln!(f, "// {line}"))?;
        let mut funcs = [&self.case.func].into_iter().chain(&self.case.callees);
        self.session.enter(|| funcs.try_for_each(|func| write!(f, "\n{}", func.brief())))
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Outcome {
    results: Result<Vec<u64>, Stop>,
    /// The buffer and the global variable.
    objects: Vec<u8>,
    strays: Vec<(u64, u8)>,
}

impl Case {
    /// Room for two of a program's objects.
    pub const USUAL_BUFFER: u64 = 2 * OBJECT;

    /// The address of an object that outlives each run.
    pub(crate) fn buffer() -> u64 {
        Memory::default().allocate(0)
    }

    /// Takes the steps in turn, and gives the function that they leave.
    pub fn check(&self, steps: &[Step], fired: &mut dyn FnMut(Origin)) -> Result<Func, Box<Failure>> {
        let mut machine = Machine::new(self);
        let expected: Vec<_> =
            self.inputs.iter().filter_map(|args| Some((args, machine.reference(&self.func, args)?))).collect();
        let mut func = self.func.clone();
        for &step in steps {
            let before = func.clone();
            let applied = panic::catch_unwind(AssertUnwindSafe(|| step.apply(&mut func, &self.callees, fired)));
            let problem = applied.err().map(|payload| format!("it panics: {}", message(&*payload)));
            let problem =
                problem.or_else(|| verify(&func).err().map(|fault| format!("it leaves malformed SSA: {fault}")));
            let problem = problem.or_else(|| {
                expected.iter().find_map(|(args, expected)| {
                    let found = machine.run(&func, args, MORE_FUEL);
                    let has_meaning = !matches!(found.results, Err(Stop::Unsupported(op)) if op != "InvertFlags");
                    (has_meaning && found != *expected)
                        .then(|| format!("on {args:x?}, in hexadecimal,\n{}", difference(expected, &found)))
                })
            });
            if let Some(problem) = problem {
                return Err(Failure {
                    case: Case { func: before, ..self.clone() },
                    step,
                    problem,
                    session: Session::current(),
                }
                .into());
            }
        }
        Ok(func)
    }
}

fn message(payload: &(dyn std::any::Any + Send)) -> &str {
    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied()).unwrap_or_default()
}

fn difference(expected: &Outcome, found: &Outcome) -> String {
    if expected.results != found.results {
        format!("it gave {:x?} and now gives {:x?}", expected.results, found.results)
    } else {
        format!(
            "it left the memory {:x?} {:x?}\nand now leaves {:x?} {:x?}",
            expected.objects, expected.strays, found.objects, found.strays
        )
    }
}

/// One interpreter serves many runs, since it is slow to learn an op's meaning.
struct Machine<'a> {
    interpreter: Interpreter<'a>,
    initial: Memory,
    objects: [(u64, usize); 2],
}

impl<'a> Machine<'a> {
    fn new(case: &'a Case) -> Self {
        let mut interpreter = Interpreter::new(&case.callees);
        if case.is_boundless {
            interpreter.memory = Memory::boundless();
        }
        let size = case.buffer_size as usize;
        let buffer = interpreter.memory.allocate(size);
        let objects = [(buffer, size), (interpreter.define(global(), OBJECT as usize), OBJECT as usize)];
        for (index, byte) in interpreter.memory.bytes(buffer, size).into_iter().flatten().enumerate() {
            *byte = match index as u64 {
                Case::USUAL_BUFFER.. => Random(index as u64).integer(8) as u8,
                _ if index % 16 < 9 => (index * 37 + 1) as u8,
                _ => 0,
            };
        }
        Machine { initial: interpreter.memory.clone(), interpreter, objects }
    }

    /// What a function must go on doing. `None` if it promises nothing, as when it depends on unspecified bits.
    fn reference(&mut self, func: &Func, args: &[u64]) -> Option<Outcome> {
        self.interpreter.has_broken_promise = false;
        let [first, second] = [(); 2].map(|()| {
            self.interpreter.junk = !self.interpreter.junk;
            self.run(func, args, FUEL)
        });
        let is_defined = matches!(first.results, Ok(_) | Err(Stop::NilCheck | Stop::BoundsCheck { .. } | Stop::Exit));
        (is_defined && !self.interpreter.has_broken_promise && first == second).then_some(first)
    }

    fn run(&mut self, func: &Func, args: &[u64], fuel: u64) -> Outcome {
        let interpreter = &mut self.interpreter;
        (interpreter.memory, interpreter.fuel) =
            (self.initial.clone(), fuel * (self.objects[0].1 as u64).div_ceil(FUELLED_BYTES));
        let one_nan = |(bits, (ty, _)): (u64, (Ty, _))| match ty {
            Ty::F32 if f32::from_bits(bits as u32).is_nan() => f32::NAN.to_bits().into(),
            Ty::F64 if f64::from_bits(bits).is_nan() => f64::NAN.to_bits(),
            _ => bits,
        };
        let results = interpreter
            .call(func, args)
            .map(|results| results.into_iter().zip(func.sig.result_values()).map(one_nan).collect());
        let memory = &mut interpreter.memory;
        let objects = self
            .objects
            .iter()
            .flat_map(|&(at, size)| memory.bytes(at, size).map_or(Vec::new(), |bytes| bytes.to_vec()))
            .collect();
        Outcome { results, objects, strays: memory.strays().collect() }
    }
}
