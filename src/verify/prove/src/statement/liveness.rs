//! Where the right side runs, and which memory is live there.
//!
//! A term for a memory can be read at any time, but the machine has only the latest. New values run where the root
//! did. An earlier memory is the latest there if the stores since then go away, or if a guard has found none.

use ingot_rulegen::meaning::{Binary, Problem, Term};
use ingot_rulegen::syntax::Expr;
use ingot_rulegen::table::Operand;

use super::apply::{is_opaque, selected_part};
use super::value::{Value, ValueId};
use super::{Side, Stater, Step};
use crate::claim::any;

const STALE: &str = "the right side uses a memory that may have been overwritten by then";

impl Step<'_> {
    pub fn memories(&self) -> impl Iterator<Item = &Value> {
        self.operands.args.iter().filter(|arg| arg.kind == Operand::Mem)
    }

    pub fn gives_memory(&self) -> bool {
        let has_memory = |parts: &[Value; 2]| parts.iter().any(|part| part.kind == Operand::Mem);
        self.value.kind == Operand::Mem || self.value.parts.as_deref().is_some_and(has_memory)
    }

    fn uses(&self, value: ValueId) -> usize {
        self.operands.args.iter().filter(|arg| arg.id == value).count()
    }
}

/// The two sides of a rule, each with arguments before their users.
pub struct Sides<'a> {
    pub matched: Vec<Step<'a>>,
    pub made: Vec<Step<'a>>,
    /// For each of `matched`: whether the rewrite removes it.
    pub dies: Vec<Term>,
}

impl Sides<'_> {
    pub fn root(&self) -> &Step<'_> {
        self.matched.last().expect("a pattern has a root")
    }

    /// The op that made a memory, which may be part of its pair.
    fn maker(&self, memory: ValueId) -> ValueId {
        let step = self.matched.iter().chain(&self.made).find(|step| step.value.id == memory);
        step.filter(|step| selected_part(step.row).is_some()).map_or(memory, |select| select.operands.args[0].id)
    }

    fn is_made(&self, value: ValueId) -> bool {
        self.made.iter().any(|step| step.value.id == value)
    }

    fn is_within(&self, value: ValueId, top: ValueId) -> bool {
        let mut args = self.matched.iter().filter(|step| step.value.id == top).flat_map(|step| &step.operands.args);
        value == top || args.any(|arg| self.is_within(value, arg.id))
    }
}

impl<'a> Stater<'a> {
    /// A value goes if the right side has no use for it, and all its uses are by values that go.
    pub(super) fn sides(&mut self, result: Option<&Value>) -> Result<Sides<'a>, Problem> {
        let (matched, made): (Vec<Step>, Vec<Step>) =
            self.steps.iter().cloned().partition(|step| step.side == Side::Left);
        let mut dies = vec![self.claim.terms.truth(false); matched.len() - 1];
        dies.push(self.claim.terms.truth(true));
        let root_gives_memory = matched.last().is_some_and(Step::gives_memory);
        // Only a later store can take the place of a store. Only in Go's rules can one atomic op take another's.
        let replaces_atomic = self.is_go() && made.iter().any(|step| step.row.has("atomic"));
        let is_kept = |id| made.iter().any(|user| user.uses(id) > 0) || result.is_some_and(|result| result.id == id);
        for (index, step) in matched.iter().enumerate().rev().skip(1) {
            let is_irreplaceable = is_opaque(step.row) || (step.row.has("atomic") && !replaces_atomic);
            if is_irreplaceable || (step.gives_memory() && !root_gives_memory) {
                continue;
            }
            self.graph.name(&step.value);
            let (id, uses) = (step.value.id, self.call("Uses", &[step.value.id.0])?);
            let terms = &mut self.claim.terms;
            let aliases = self.graph.aliases.iter().filter(|alias| alias.0 == id);
            let mut ways = vec![(vec![id], terms.truth(true))];
            ways.extend(aliases.map(|&(_, alias, are_one)| (vec![id, alias], are_one)));
            let mut reasons = Vec::new();
            for (names, holds) in ways.into_iter().filter(|(names, _)| !names.iter().copied().any(is_kept)) {
                let uses_by = |user: &Step| names.iter().map(|&name| user.uses(name)).sum::<usize>();
                let known: usize = matched.iter().map(uses_by).sum();
                let mut conditions = vec![holds, terms.with_constant(Binary::Leq, uses, known as u128)];
                conditions
                    .extend(matched.iter().zip(&dies).filter(|(user, _)| uses_by(user) > 0).map(|(_, &dies)| dies));
                reasons.push(terms.all(&conditions));
            }
            dies[index] = any(terms, &reasons);
        }
        Ok(Sides { matched, made, dies })
    }

    /// `block` is that of `@block`.
    pub(super) fn check_liveness(
        &mut self,
        sides: &Sides,
        result: Option<&Value>,
        block: Option<&Expr>,
    ) -> Result<(), Problem> {
        let place = block.map(|block| self.place(sides, block)).transpose()?;
        // The latest of the memories that the right side has made.
        let mut latest: Option<ValueId> = None;
        for step in &sides.made {
            for memory in step.memories().map(|memory| sides.maker(memory.id)) {
                // Go orders the values of a block later, and ingot keeps them as they are made.
                let may_run_earlier = self.is_go() && !step.gives_memory();
                if latest.is_some_and(|latest| latest != memory) && !may_run_earlier {
                    return Err("the right side has two memories live at once".into());
                }
                self.owe_live(sides, memory, place)?;
            }
            if step.gives_memory() && selected_part(step.row).is_none() {
                latest = Some(step.value.id);
            }
        }
        let last = result.filter(|_| sides.root().gives_memory()).map(|result| sides.maker(result.id));
        if latest.is_some() && latest != last {
            return Err("the right side makes a memory that nothing goes on from".into());
        }
        if let Some(last) = last {
            self.owe_live(sides, last, place)?;
        }
        // To ingot's matchers `clobber` means nothing.
        let clobbered = if self.is_go() { self.graph.clobbered.clone() } else { Vec::new() };
        for value in clobbered {
            let index = sides.matched.iter().position(|step| step.value.id == value);
            let dies = index.map_or(self.claim.terms.truth(false), |index| sides.dies[index]);
            self.owe("a value is clobbered that may have other uses", dies);
        }
        Ok(())
    }

    /// The value in whose block the right side is put. Only what that is made of is sure to be there already.
    fn place(&mut self, sides: &Sides, block: &Expr) -> Result<ValueId, Problem> {
        let named = match block {
            Expr::Member(value, member, _)
                if member == "Block"
                    && let Expr::Name(name) = &**value =>
            {
                self.named_value(name)?
            }
            _ => None,
        };
        let place = named.ok_or_else(|| Problem::Unknown("this @block".into()))?.id;
        let mut args = sides.made.iter().flat_map(|step| &step.operands.args);
        let is_ready = args.all(|arg| sides.is_made(arg.id) || sides.is_within(arg.id, place));
        let is_ready = self.claim.terms.truth(is_ready && !sides.root().gives_memory());
        self.owe("the right side is put in a block where its arguments may not exist yet", is_ready);
        Ok(place)
    }

    fn owe_live(&mut self, sides: &Sides, memory: ValueId, place: Option<ValueId>) -> Result<(), Problem> {
        if !sides.is_made(memory) {
            let is_live = self.is_live(sides, memory, place)?;
            self.owe(STALE, is_live);
        }
        Ok(())
    }

    fn is_live(&mut self, sides: &Sides, memory: ValueId, place: Option<ValueId>) -> Result<Term, Problem> {
        let mut reasons = vec![self.claim.terms.truth(place == Some(memory))];
        for (step, &dies) in sides.matched.iter().zip(&sides.dies) {
            if !step.memories().any(|arg| sides.maker(arg.id) == memory) {
                continue;
            }
            let id = step.value.id;
            let reason = if let Some(place) = place {
                self.claim.terms.truth(id == place)
            } else if id == sides.root().value.id || sides.maker(sides.root().value.id) == id {
                dies
            } else if step.gives_memory() {
                let was_live = self.is_live(sides, id, place)?;
                self.claim.terms.all(&[dies, was_live])
            } else {
                self.graph.name(&step.value);
                self.call("is_undisturbed", &[id.0])?
            };
            reasons.push(reason);
        }
        // What a pair's selection stands for is live at that selection.
        let is_selected = sides.maker(sides.root().value.id) == memory;
        reasons.push(self.claim.terms.truth(is_selected));
        Ok(any(&mut self.claim.terms, &reasons))
    }
}
