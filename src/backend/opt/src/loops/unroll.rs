//! Writes out a loop that runs a small, constant number of times.

use ingot_ssa::{BlockKind, Func, Op, ValueId, sign_extend};

use super::{Loop, Loops};
use crate::duplicate::Duplicator;
use crate::relation::Comparison;
use crate::{Pass, Step, deadcode, fuse};

pub(crate) const PASS: Pass = Pass {
    step: Step::Unroll,
    summary: "unrolls short loops completely",
    description: "A loop whose counter goes from one constant to another in a few steps becomes that many copies of \
        its body. More is spent on one that indexes a local array, since the array may then become scalars.",
    run,
};

const MAX_TRIPS: usize = 8;
/// How many levels of a nest are unrolled.
const MAX_DEPTH: usize = 3;
/// The size of all the copies together.
const MAX_SIZE: usize = 40;
const MAX_SIZE_OVER_LOCAL: usize = 120;

/// How a loop's header decides.
struct Course {
    trips: usize,
    /// The index of the successor that stays in the loop.
    stay: usize,
}

fn run(func: &mut Func) -> bool {
    let mut depth = 0;
    while depth < MAX_DEPTH && unroll_innermost(func) {
        // The loop around it is judged by what is left of the copies.
        ingot_rules::generic(func);
        deadcode::run(func);
        if fuse::run(func) {
            deadcode::run(func);
        }
        depth += 1;
    }
    depth > 0
}

fn unroll_innermost(func: &mut Func) -> bool {
    if !func
        .order
        .iter()
        .any(|&block| func[block].kind == BlockKind::If && counter(func, func[block].controls[0]).is_some())
    {
        return false;
    }
    let Some(loops) = Loops::find(func) else { return false };
    let plan = |body| Some((body, course(func, &loops, body).filter(|course| pays(func, body, course.trips))?));
    let plans: Vec<(&Loop, Course)> = loops.innermost.iter().filter_map(plan).collect();
    if plans.is_empty() {
        return false;
    }
    let mut duplicator = Duplicator::default();
    for (body, course) in plans {
        unroll(func, &mut duplicator, body, course);
    }
    duplicator.hide_from_debugger(func);
    duplicator.repair(func);
    deadcode::run(func);
    true
}

/// The phi of two inputs, one of them constant, that `test` compares with a constant in its own block.
fn counter(func: &Func, test: ValueId) -> Option<ValueId> {
    let is_constant = |value: ValueId| func[value].as_const().is_some();
    let counts = |phi: ValueId| {
        let starts_constant = matches!(func[phi].args[..], [x, y] if is_constant(x) != is_constant(y));
        func[phi].op == Op::Phi && func[phi].block == func[test].block && starts_constant
    };
    match func[test].args[..] {
        [phi, limit] | [limit, phi] if is_constant(limit) && counts(phi) => Some(phi),
        _ => None,
    }
}

fn course(func: &Func, loops: &Loops, body: &Loop) -> Option<Course> {
    let header = &func[body.header()];
    let test = *header.controls.first().filter(|_| header.kind == BlockKind::If)?;
    let phi = counter(func, test).filter(|&phi| func[phi].block == body.header())?;
    let stay = usize::from(!loops.is_inside(body, header.succ(0)));
    let next = &func[func[phi].args[1 - body.entry]];
    let step = match (next.op, &next.args[..]) {
        _ if loops.is_inside(body, header.succ(1 - stay)) => return None,
        (Op::Add8 | Op::Add16 | Op::Add32 | Op::Add64, &[x, step] | &[step, x]) if x == phi => func[step].as_const()?,
        _ => return None,
    };
    let (comparison, start) = (Comparison::of(func[test].op)?, func[func[phi].args[body.entry]].as_const()?);
    let trips = (0..=MAX_TRIPS).find(|&trip| {
        let count = sign_extend(start.wrapping_add(step.wrapping_mul(trip as i64)), func[phi].ty);
        let [x, y] = [0, 1].map(|index| func[func[test].args[index]].as_const().unwrap_or(count));
        comparison.holds(x, y) != (stay == 0)
    })?;
    Some(Course { trips, stay })
}

fn pays(func: &Func, body: &Loop, trips: usize) -> bool {
    let is_local = |mut pointer: ValueId| {
        while matches!(func[pointer].op, Op::OffPtr | Op::AddPtr) {
            pointer = func[pointer].args[0];
        }
        func[pointer].op == Op::SelectN && func[func[pointer].args[0]].op == Op::Alloc
    };
    let indexes_local = body.values(func).any(|value| func[value].op == Op::AddPtr && is_local(func[value].args[0]));
    let limit = if indexes_local { MAX_SIZE_OVER_LOCAL } else { MAX_SIZE };
    // The counter's step and its test go.
    body.size_of_copy(func).is_some_and(|size| trips <= 1 || trips * size.saturating_sub(3) <= limit)
}

fn unroll(func: &mut Func, duplicator: &mut Duplicator, body: &Loop, Course { trips, stay }: Course) {
    let (header, mut entry) = (body.header(), body.entry);
    let latch = func[header].pred(1 - entry);
    for _ in 0..trips {
        let copies = duplicator.copy(func, &body.blocks, entry);
        func.keep_only_succ(copies[0], stay);
        entry = usize::from(func[header].pred(0) == latch);
    }
    let last_test = duplicator.copy(func, &[header], entry)[0];
    func.keep_only_succ(last_test, 1 - stay);
}
