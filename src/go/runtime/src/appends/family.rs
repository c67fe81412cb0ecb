//! Finds the slices that only one name holds while they are being appended to.
//!
//! A *family* is the pointers that a slice has in turn: results of `GrowSlice`, and the phis among them. Its array may
//! be replaced, or left in place when it should have been, if no older pointer is used again. A use that hands a pointer
//! on, such as a return, a store or a call, is an *exit*. From there the pointer is anyone's.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, DomTree, Func, Op, Ty, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Runtime;

/// Each pointer is followed through the function, so a larger family is left alone.
const MAX_POINTERS: usize = 96;
/// The steps that a function's families may take together, for each of its values.
const STEPS_PER_VALUE: usize = 32;

/// Where something runs: its block, and its place there.
type Point = (BlockId, usize);

/// One operand of a value.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub user: ValueId,
    pub operand: usize,
}

pub(super) struct Exit {
    pub pointer: ValueId,
    /// The use that hands it on comes first, then those that it dominates.
    pub uses: Vec<Use>,
}

pub(super) struct Family {
    pub growths: Vec<ValueId>,
    pub exits: Vec<Exit>,
    pub may_start_nil: bool,
}

pub(super) struct Finder<'a> {
    func: &'a Func,
    dom: &'a DomTree,
    uses: FxHashMap<ValueId, Vec<Use>>,
    places: SecondaryMap<ValueId, usize>,
    taken: EntitySet<ValueId>,
    steps: usize,
}

impl<'a> Finder<'a> {
    /// The function has no copies.
    pub fn new(func: &'a Func, dom: &'a DomTree) -> Finder<'a> {
        let (mut uses, mut places) = (FxHashMap::<_, Vec<_>>::default(), func.value_map());
        for &block in &func.order {
            for (place, &user) in func[block].values.iter().enumerate() {
                places[user] = place;
                for (operand, &arg) in func[user].args.iter().enumerate() {
                    let is_followed = match func[arg].op {
                        Op::GrowSlice => func[user].op == Op::SelectN,
                        Op::SelectN => func[func[arg].args[0]].op == Op::GrowSlice,
                        Op::Phi => func[arg].ty != Ty::Mem,
                        op => matches!(op, Op::AddPtr | Op::OffPtr),
                    };
                    if is_followed {
                        uses.entry(arg).or_default().push(Use { user, operand });
                    }
                }
            }
        }
        Finder { func, dom, uses, places, taken: EntitySet::new(), steps: STEPS_PER_VALUE * func.values.len() }
    }

    pub fn uses(&self, value: ValueId) -> &[Use] {
        self.uses.get(&value).map_or(&[], |uses| uses)
    }

    /// The pointer, the length or the capacity that a growth gives.
    pub fn result(&self, growth: ValueId, index: usize) -> Option<ValueId> {
        self.uses(growth).iter().map(|it| it.user).find(|&select| self.func[select].index() == index)
    }

    fn selects_once(&self, growth: ValueId) -> bool {
        self.uses(growth).iter().all(|it| self.result(growth, self.func[it.user].index()) == Some(it.user))
    }

    /// Such a growth is known to give the runtime's own capacity.
    fn is_forced_to_heap(&self, growth: ValueId) -> bool {
        let uses = self.result(growth, 0).map_or(&[][..], |pointer| self.uses(pointer));
        uses.iter().any(|it| self.func[it.user].op == Op::Escape)
    }

    /// `None` too if the growth is of a family that has been asked for.
    pub fn family(&mut self, growth: ValueId) -> Option<Family> {
        let first = self.result(growth, 0).filter(|_| !self.is_forced_to_heap(growth))?;
        let members = self.members(first)?;
        let func = self.func;
        let growths =
            Vec::from_iter(members.iter().filter(|&&it| func[it].op == Op::SelectN).map(|&it| func[it].args[0]));
        let mut inputs = members.iter().flat_map(|&it| self.inputs(it));
        let may_start_nil = inputs.any(|input| matches!(func[input].op, Op::ConstNil | Op::Addr));

        growths.iter().all(|&growth| self.selects_once(growth)).then_some(())?;

        let (mut exits, mut kept) = (Vec::new(), Vec::new());
        for &pointer in &members {
            let (mut own, leaving) = self.divide_uses(pointer)?;
            own.extend(leaving.iter().map(|exit| exit.uses[0]));
            exits.extend(leaving);
            kept.push((pointer, own));
        }
        // The addresses of elements keep an array in use as much as its own pointer does.
        let mut next = 0;
        while let Some((_, uses)) = kept.get(next).filter(|_| kept.len() <= MAX_POINTERS) {
            next += 1;
            let offsets = uses.iter().map(|it| it.user).filter(|&it| matches!(func[it].op, Op::AddPtr | Op::OffPtr));
            let derived = Vec::from_iter(offsets.map(|element| (element, self.uses(element).to_vec())));
            derived.iter().flat_map(|(_, uses)| uses).all(|&it| self.is_access(it)).then_some(())?;
            kept.extend(derived);
        }
        let mut events = FxHashMap::<BlockId, Vec<usize>>::default();
        for user in growths.iter().copied().chain(exits.iter().map(|exit| exit.uses[0].user)) {
            // Two pointers that leave together may be the same.
            let places = events.entry(func[user].block).or_default();
            (!places.contains(&self.places[user])).then(|| places.push(self.places[user]))?;
        }
        // What hands a pointer on must not use the old array too, as `s[i].next = &s[0]` would.
        for Use { user, operand } in exits.iter().map(|exit| exit.uses[0]) {
            let mut all = kept.iter().flat_map(|(_, uses)| uses);
            // The move may move the stack, which would leave behind an address that has become a number.
            let mut earlier = func[func[user].block].values[..self.places[user]].iter();
            self.steps = self.steps.checked_sub(self.places[user] + kept.len())?;
            let is_clear = all.all(|it| it.user != user || it.operand == operand);
            (is_clear && earlier.all(|&it| func[it].op != Op::Convert)).then_some(())?;
        }
        let is_alone = next == kept.len() && kept.iter().all(|(value, uses)| self.crosses_none(*value, uses, &events));
        is_alone.then_some(Family { growths, exits, may_start_nil })
    }

    fn inputs(&self, member: ValueId) -> impl Iterator<Item = ValueId> + use<'a> {
        let value = &self.func[member];
        (if value.op == Op::Phi { &value.args[..] } else { &self.func[value.args[0]].args[..1] }).iter().copied()
    }

    fn members(&mut self, first: ValueId) -> Option<Vec<ValueId>> {
        self.taken.insert(first).then_some(())?;
        let (func, mut members, mut next) = (self.func, vec![first], 0);
        while let Some(&member) = members.get(next) {
            next += 1;
            let onward = self.uses(member).iter().filter_map(|&Use { user, .. }| match func[user].op {
                Op::GrowSlice => self.result(user, 0),
                Op::Phi => Some(user),
                _ => None,
            });
            let is_member = |&it: &ValueId| match func[it].op {
                Op::SelectN => func[func[it].args[0]].op == Op::GrowSlice && !self.is_forced_to_heap(func[it].args[0]),
                op => op == Op::Phi,
            };
            let related = Vec::from_iter(onward.chain(self.inputs(member)).filter(is_member));
            members.extend(related.into_iter().filter(|&it| self.taken.insert(it)));
        }
        (members.len() <= MAX_POINTERS).then_some(members)
    }

    /// Whether the user only reads or writes through the pointer, or finds another address from it.
    fn is_access(&self, Use { user, operand }: Use) -> bool {
        let user = &self.func[user];
        match user.op {
            Op::Load | Op::Move | Op::Zero | Op::NilCheck | Op::IsNonNil | Op::AddPtr | Op::OffPtr => true,
            Op::Store => operand == 0,
            Op::RuntimeCall => user.aux == Runtime::MemMove.aux() || user.aux == Runtime::TypedSliceCopy.aux(),
            _ => false,
        }
    }

    /// A phi uses its operand at the end of a predecessor.
    fn point(&self, Use { user, operand }: Use) -> Point {
        let block = self.func[user].block;
        if self.func[user].op == Op::Phi {
            (self.func[block].pred(operand), usize::MAX)
        } else {
            (block, self.places[user])
        }
    }

    /// Into those that stay in the family, and the exits. A pointer that comes back after an exit has no family.
    fn divide_uses(&mut self, pointer: ValueId) -> Option<(Vec<Use>, Vec<Exit>)> {
        let mut uses = self.uses(pointer).to_vec();
        uses.retain(|&it| self.dom.is_reachable(self.point(it).0));
        uses.sort_by_key(|&it| (self.dom.rank(self.point(it).0), self.point(it).1));
        let (mut own, mut exits) = (Vec::new(), Vec::<Exit>::new());
        for each in uses {
            self.steps = self.steps.checked_sub(exits.len())?;
            let (block, user) = (self.point(each).0, &self.func[each.user]);
            let goes_on = matches!(user.op, Op::Phi | Op::GrowSlice);
            match exits.iter_mut().find(|exit| self.dom.dominates(self.point(exit.uses[0]).0, block)) {
                Some(_) if goes_on => return None,
                Some(exit) => exit.uses.push(each),
                None if goes_on || self.is_access(each) => own.push(each),
                // Moving the array changes memory, so the user must carry that on.
                None if user.ty == Ty::Mem => exits.push(Exit { pointer, uses: vec![each] }),
                None => return None,
            }
        }
        Some((own, exits))
    }

    /// Whether no event lies between the making of a value and one of these uses of it.
    fn crosses_none(&mut self, value: ValueId, uses: &[Use], events: &FxHashMap<BlockId, Vec<usize>>) -> bool {
        let (home, mut seen) = (self.func[value].block, FxHashSet::default());
        let mut pending = Vec::from_iter(uses.iter().map(|&it| self.point(it)));
        while let Some((block, end)) = pending.pop() {
            let is_made_here = block == home && self.places[value] < end;
            let start = if is_made_here { self.places[value] + 1 } else { 0 };
            self.steps = self.steps.saturating_sub(1);
            if self.steps == 0 || events.get(&block).is_some_and(|at| at.iter().any(|at| (start..end).contains(at))) {
                return false;
            }
            let preds = self.func[block].preds.iter().filter(|edge| !is_made_here && seen.insert(edge.block));
            pending.extend(preds.map(|edge| (edge.block, usize::MAX)));
        }
        true
    }
}
