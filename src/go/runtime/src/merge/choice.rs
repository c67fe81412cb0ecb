//! Finds the objects that live and die together.
//!
//! In the heap they do, since the same closures hold them. But the function that makes them, and a closure while it
//! runs, hold each only up to its last use. So wherever one is in use across a call, each that has pointers must be too.

use ingot_ssa::{Attrs, DomTree, Func, LoopNest, Op, Sym, Ty, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::{MAX_OBJECTS, Objects, base, companions, only_accesses};
use super::{Group, layout_of};
use crate::escape::Homes;

/// A larger variable would make the collector's work on the whole outweigh the allocation saved.
const MAX_VARIABLE_BYTES: u64 = 64;
const MAX_VARIABLES: usize = 6;

/// A variable on the heap whose address goes only into closures.
struct Variable {
    op: ValueId,
    /// The `MakeClosure`s, in a fixed order, each with the index of its capture.
    captures: Vec<(ValueId, usize)>,
}

/// `code` gives the function of a closure, if it is at hand.
pub fn groups_to_merge<'a>(func: &Func, homes: &Homes, code: &dyn Fn(Sym) -> Option<&'a Func>) -> Vec<Group> {
    let has_closure = homes.escaped().iter().any(|&(op, _)| func[op].op == Op::MakeClosure);
    if !has_closure || func.attrs.intersects(Attrs::RUNTIME | Attrs::UNOPTIMISED) {
        return Vec::new();
    }
    let mut variables = captured_variables(func, homes);
    let mut uses = FxHashMap::<ValueId, Option<CaptureUses>>::default();
    for &(closure, _) in variables.iter().flat_map(|variable| &variable.captures) {
        uses.entry(closure).or_insert_with(|| CaptureUses::of(code(func[closure].aux.sym()?)?));
    }
    let uses: FxHashMap<_, _> = uses.into_iter().filter_map(|(closure, uses)| Some((closure, uses?))).collect();
    let is_private =
        |&(closure, index): &(ValueId, usize)| uses.get(&closure).is_some_and(|it| it.handed_on >> index & 1 == 0);
    variables.retain(|variable| variable.captures.iter().all(is_private));
    if variables.is_empty() {
        return Vec::new();
    }
    // Each may need a bit for its closure too.
    variables.truncate(MAX_OBJECTS / 2);
    let families = families(func, homes, &variables);
    let judge = Judge { func, variables: &variables, companions: in_maker(func, &variables, &families), uses };
    families.iter().filter_map(|family| judge.group(family)).collect()
}

/// In running order: one comes after those that dominate it.
fn captured_variables(func: &Func, homes: &Homes) -> Vec<Variable> {
    let is_small = |&op: &ValueId| (1..=MAX_VARIABLE_BYTES).contains(&layout_of(func, op).size);
    let on_heap = homes.escaped().iter().map(|&(op, _)| op).filter(|&op| func[op].op == Op::Alloc);
    let mut captures: FxHashMap<ValueId, Vec<(ValueId, usize)>> =
        on_heap.filter(is_small).map(|op| (op, Vec::new())).collect();
    if captures.is_empty() {
        return Vec::new();
    }
    for user in func.live_values() {
        for (operand, &arg) in func[user].args.iter().enumerate().filter(|&(_, &arg)| func[arg].ty == Ty::Ptr) {
            let Some(op) = maker(func, base(func, arg)) else { continue };
            let Some(known) = captures.get_mut(&op) else { continue };
            if func[user].op == Op::MakeClosure && known.last().is_none_or(|&(latest, _)| latest != user) {
                known.push((user, operand));
            } else if !only_accesses(func, user, operand) {
                captures.remove(&op);
            }
        }
    }
    let ops = func.reverse_postorder().into_iter().flat_map(|block| &func[block].values);
    let variables = ops.filter_map(|&op| Some(Variable { op, captures: captures.remove(&op)? }));
    variables.filter(|variable| !variable.captures.is_empty()).collect()
}

fn maker(func: &Func, pointer: ValueId) -> Option<ValueId> {
    (func[pointer].op == Op::SelectN).then(|| func[pointer].args[0])
}

/// What the code of a closure does with its captures, which have a bit each.
struct CaptureUses {
    /// Those that it does more with than load and store through.
    handed_on: Objects,
    companions: [Objects; MAX_OBJECTS],
    /// Whether `runtime.AddCleanup` would take it. That panics if a word of the record's allocation points to the object.
    may_be_cleanup: bool,
}

impl CaptureUses {
    fn of(code: &Func) -> Option<CaptureUses> {
        if code.captures.len() > MAX_OBJECTS {
            return None;
        }
        let held = |value: ValueId| if code[value].op == Op::Capture { 1 << code[value].index() } else { 0 };
        let mut handed_on = 0;
        for user in code.live_values() {
            let operands = code[user].args.iter().enumerate();
            for (_, &arg) in operands.filter(|&(operand, _)| !only_accesses(code, user, operand)) {
                handed_on |= held(base(code, arg));
            }
        }
        let may_be_cleanup = code.sig.params.len() == 1 && code.sig.results.is_empty();
        Some(CaptureUses { handed_on, companions: companions(code, held, |_| 0), may_be_cleanup })
    }
}

/// Variables, by their indices, that the same closures capture and that are made one for one. If they have one closure
/// and that is so of it too, here it is.
struct Family {
    members: Vec<usize>,
    closure: Option<ValueId>,
}

impl Family {
    fn closure_bit(&self) -> usize {
        MAX_OBJECTS / 2 + self.members[0]
    }
}

fn families(func: &Func, homes: &Homes, variables: &[Variable]) -> Vec<Family> {
    let dom = DomTree::new(func);
    let nest = LoopNest::new(func, &dom);
    // To come round to the second op again, a path must pass the header of its loop, and then the first op.
    let follows = |first: ValueId, second: ValueId| {
        let (first, second) = (func[first].block, func[second].block);
        first == second || !nest.irreducible && dom.dominates(first, second) && nest.of(first) == nest.of(second)
    };
    let closures = |index: usize| variables[index].captures.iter().map(|&(closure, _)| closure);
    let mut families = Vec::<Family>::new();
    let mut taken = FxHashSet::default();
    for (index, variable) in variables.iter().enumerate() {
        let admits = |family: &&mut Family| {
            let latest = family.members[family.members.len() - 1];
            closures(latest).eq(closures(index)) && follows(variables[latest].op, variable.op)
        };
        if let Some(family) = families.iter_mut().find(admits) {
            family.members.push(index);
            continue;
        }
        let closure = match variable.captures[..] {
            [(only, _)] if !homes.in_frame(only) && follows(variable.op, only) && taken.insert(only) => Some(only),
            _ => None,
        };
        families.push(Family { members: vec![index], closure });
    }
    families
}

/// The companions of each variable and of each family's closure, in the function that makes them. A member that is yet
/// to be made counts as live, since it holds nothing.
fn in_maker(func: &Func, variables: &[Variable], families: &[Family]) -> [Objects; MAX_OBJECTS] {
    let [mut held, mut born]: [FxHashMap<ValueId, Objects>; 2] = Default::default();
    for (index, variable) in variables.iter().enumerate() {
        for op in variable.captures.iter().map(|&(closure, _)| closure).chain([variable.op]) {
            *held.entry(op).or_default() |= 1 << index;
        }
    }
    for family in families {
        let members: Objects = family.members.iter().map(|index| 1 << index).sum();
        born.insert(variables[family.members[0]].op, members | 1 << family.closure_bit());
        if let Some(closure) = family.closure {
            *held.entry(closure).or_default() |= 1 << family.closure_bit();
        }
    }
    let held = |pointer| maker(func, pointer).and_then(|op| held.get(&op)).copied().unwrap_or(0);
    companions(func, held, |op| born.get(&op).copied().unwrap_or(0))
}

struct Judge<'a> {
    func: &'a Func,
    variables: &'a [Variable],
    companions: [Objects; MAX_OBJECTS],
    /// By `MakeClosure`.
    uses: FxHashMap<ValueId, CaptureUses>,
}

impl Judge<'_> {
    fn group(&self, family: &Family) -> Option<Group> {
        let mut members = Vec::new();
        for &next in &family.members {
            let agrees = |&member: &usize| self.may_hold(member, next) && self.may_hold(next, member);
            if members.len() < MAX_VARIABLES && members.iter().all(agrees) {
                members.push(next);
            }
        }
        let closure = family.closure.filter(|&closure| self.may_hold_record(&members, closure, family.closure_bit()));
        let variables = Vec::from_iter(members.iter().map(|&member| self.variables[member].op));
        (variables.len() > 1 || closure.is_some()).then_some(Group { variables, closure })
    }

    fn has_pointers(&self, variable: usize) -> bool {
        layout_of(self.func, self.variables[variable].op).has_pointers()
    }

    /// Whether nothing would live longer if `holder` kept `other` alive.
    fn may_hold(&self, holder: usize, other: usize) -> bool {
        let mut captures = self.variables[holder].captures.iter().zip(&self.variables[other].captures);
        !self.has_pointers(other)
            || self.companions[holder] >> other & 1 == 1
                && captures.all(|(&(closure, own), &(_, its))| self.uses[&closure].companions[own] >> its & 1 == 1)
    }

    /// The same for all the members, and what the closure captures besides them.
    fn may_hold_record(&self, members: &[usize], closure: ValueId, bit: usize) -> bool {
        if self.uses[&closure].may_be_cleanup && members.iter().any(|&member| self.has_pointers(member)) {
            return false;
        }
        let capture = |&member: &usize| self.variables[member].captures[0].1;
        let args = self.func[closure].args.iter().enumerate();
        let pointers: Objects =
            args.filter(|&(_, &arg)| self.func[arg].ty == Ty::Ptr).map(|(index, _)| 1 << index).sum();
        let others = members.iter().fold(pointers, |others, member| others & !(1 << capture(member)));
        let holds = |member: &usize| {
            self.companions[*member] >> bit & 1 == 1 && others & !self.uses[&closure].companions[capture(member)] == 0
        };
        others == 0 || members.iter().all(holds)
    }
}
