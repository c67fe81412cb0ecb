//! Keeps in a register the number in memory that each iteration of a loop reads and updates, such as a reader's
//! position. The stores stay, but no iteration waits for the last one's to come back from memory.

use ingot_ssa::{Attrs, Editor, Func, Op, Ty, Value, ValueId, Var, Variables};

use super::{Loop, Loops};
use crate::alias::{Aliases, Object, Region};
use crate::edit::phis;
use crate::{Pass, Step, deadcode};

pub(crate) const PASS: Pass = Pass {
    step: Step::Carry,
    summary: "carries a number in memory round a loop in a register",
    description: "Where an innermost loop loads and stores one place, and nothing else that runs on every iteration \
        can change it, each load takes what was last stored. A path that may change it otherwise loads it again.",
    run,
};

/// Each holds a register for the whole loop.
const MAX_CARRIED: usize = 2;
/// How many values a loop may have, and how many blocks before it are searched.
const MAX_VALUES: usize = 300;
const MAX_LOOKBACK: usize = 16;

fn run(func: &mut Func) -> bool {
    // A loop in the runtime may wait for another thread with plain loads.
    let Some(loops) = Loops::find(func).filter(|_| !func.attrs.contains(Attrs::RUNTIME)) else { return false };
    let mut aliases = None;
    let mut plans = Vec::new();
    for body in loops.innermost.iter().filter(|body| body.values(func).nth(MAX_VALUES).is_none()) {
        let updated = updated_places(func, &loops, body).into_iter();
        let suits = |&place: &Region| {
            may_load_before(func, &loops, body, place)
                && is_seldom_lost(func, &loops, body, place, aliases.get_or_insert_with(|| Aliases::new(func)))
        };
        plans.extend(updated.filter(suits).take(MAX_CARRIED).map(|place| (body, place)));
    }
    let Some(aliases) = aliases.filter(|_| !plans.is_empty()) else { return false };
    let mut variables = Variables::default();
    for (body, place) in plans {
        let ty = place.ty.expect("a store has a type");
        Carrier { aliases: &aliases, place, ty, variable: variables.declare(ty), variables: &mut variables }
            .carry(func, body);
    }
    variables.finish(func);
    deadcode::run(func);
    true
}

/// The place that a load or a store is to.
fn accessed(func: &Func, value: &Value) -> Option<Region> {
    match value.op {
        Op::Load => Some(Region::read_by_load(func, value)),
        Op::Store => Some(Region::written_by(func, value)),
        _ => None,
    }
}

/// The places of numbers that the loop stores to and each iteration loads, at an address that it does not change.
fn updated_places(func: &Func, loops: &Loops, body: &Loop) -> Vec<Region> {
    let is_loaded = |place: Region| {
        let mut values = loops.spine(func, body).flat_map(|block| &func[block].values).map(|&value| &func[value]);
        values.any(|value| value.op == Op::Load && Region::read_by_load(func, value) == place)
    };
    let mut updated = Vec::new();
    for store in body.values(func).map(|value| &func[value]).filter(|value| value.op == Op::Store) {
        let place = Region::written_by(func, store);
        let is_number = place.ty.is_some_and(|ty| !ty.is_address());
        if is_number && !loops.is_inside(body, func[place.base].block) && !updated.contains(&place) && is_loaded(place)
        {
            updated.push(place);
        }
    }
    updated
}

/// Unless the place is in a variable, it must have been accessed on the way, with no call since that could unmap it.
fn may_load_before(func: &Func, loops: &Loops, body: &Loop, place: Region) -> bool {
    let earlier = loops.dom.reverse_postorder()[..loops.dom.rank(body.header()) as usize].iter().rev();
    // Without a loop among them, these blocks have every path from one of them to the header.
    let blocks = earlier.take(MAX_LOOKBACK).take_while(|&&block| !loops.nest.is_header(block));
    let values = blocks.flat_map(|&block| func[block].values.iter().rev()).map(|&value| &func[value]);
    let is_access =
        |value: &Value| accessed(func, value) == Some(place) && loops.dom.dominates(value.block, body.header());
    is_in_variable(func, place)
        || !body.has_call(func) && values.take(MAX_VALUES).take_while(|value| !value.op.info().is_call).any(is_access)
}

fn is_in_variable(func: &Func, place: Region) -> bool {
    let Object::Slot(slot) = place.object else { return false };
    func[place.base].op == Op::LocalAddr && place.offset >= 0 && place.end() as u64 <= func.slots[slot].layout.size
}

fn loses(func: &Func, aliases: &Aliases, effect: &Value, place: Region) -> bool {
    effect.ty == Ty::Mem
        && effect.op != Op::Phi
        && accessed(func, effect) != Some(place)
        && aliases.may_change(func, effect, place)
}

fn is_seldom_lost(func: &Func, loops: &Loops, body: &Loop, place: Region, aliases: &Aliases) -> bool {
    let is_lost = |value: ValueId| loses(func, aliases, &func[value], place);
    !loops.spine(func, body).flat_map(|block| &func[block].values).any(|&value| is_lost(value))
        && !body.values(func).any(|value| func[value].op == Op::VarDef && is_lost(value))
}

struct Carrier<'a> {
    aliases: &'a Aliases,
    place: Region,
    ty: Ty,
    variable: Var,
    variables: &'a mut Variables,
}

impl Carrier<'_> {
    fn carry(&mut self, func: &mut Func, body: &Loop) {
        let memory = phis(func, body.header()).find(|&phi| func[phi].ty == Ty::Mem).expect("the loop stores");
        let (block, loc, memory) = (body.preheader(func), func[memory].loc, func[memory].args[body.entry]);
        self.load(&mut Editor::new(func, block, loc), memory);
        for &block in &body.blocks {
            // The block's latest memory, while the variable is out of date.
            let mut stale = None;
            for position in 0..func[block].values.len() {
                let id = func[block].values[position];
                let is_access = accessed(func, &func[id]) == Some(self.place);
                if is_access && func[id].op == Op::Load && stale.is_none() {
                    let known = self.variables.read(func, block, self.variable);
                    func.replace(id, known);
                } else if is_access {
                    let known = if func[id].op == Op::Load { id } else { func[id].args[1] };
                    self.variables.assign(block, self.variable, known);
                    stale = None;
                } else if loses(func, self.aliases, &func[id], self.place) || stale.is_some() && func[id].ty == Ty::Mem
                {
                    stale = Some(id);
                }
            }
            stale.inspect(|&memory| self.load(&mut Editor::for_value(func, memory), memory));
        }
    }

    fn load(&mut self, at: &mut Editor, memory: ValueId) {
        let address = at.signed_offset(self.place.base, self.place.offset);
        let loaded = at.op(Op::Load, self.ty, &[address, memory]);
        self.variables.assign(at.block, self.variable, loaded);
    }
}
