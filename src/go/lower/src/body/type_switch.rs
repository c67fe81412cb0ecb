//! Type switches.

use ingot_data::type_hash;
use ingot_release::runtime::TYPE_HASH_WORD;
use ingot_runtime::Runtime;
use ingot_ssa::{BlockId, Likely, Ty, ValueId, word_size};
use ingot_types::Type;
use ingot_types::tree::{Expr, ExprKind, TypeClause, TypeSwitch};
use rustc_hash::FxHashSet;

use super::Lowering;
use super::interface::has_methods;
use super::operand::Operand;

/// From this many concrete types on, their hashes index a table.
const MIN_HASHED_CASES: usize = 6;

/// The cases that can match, sorted so that the groups can be tried in this order.
#[derive(Default)]
struct Cases {
    nil: Option<BlockId>,
    concrete: Vec<(Type, BlockId)>,
    interfaces: Vec<(Type, BlockId)>,
    /// The first case that is an interface without methods.
    any: Option<BlockId>,
}

impl<'a> Lowering<'a> {
    pub(super) fn type_switch(&mut self, switch: &'a TypeSwitch) {
        let done = self.breakable(switch.target);
        if let ExprKind::Convert(operand) = &switch.subject.kind
            && !self.ty(operand).is_interface()
        {
            self.switch_on_known_type(switch, operand);
            self.enter(done);
            return;
        }
        let subject = self.evaluate(&switch.subject);
        let bodies: Vec<BlockId> = switch.clauses.iter().map(|_| self.ssa.block()).collect();
        let default = switch.clauses.iter().position(|it| it.cases.is_empty()).map_or(done, |index| bodies[index]);
        let cases = self.sort_cases(switch, subject.ty, &bodies);

        let needs_type =
            cases.concrete.len() >= MIN_HASHED_CASES || !cases.interfaces.is_empty() || cases.any.is_some();
        if needs_type || cases.nil.is_some() {
            let is_non_nil = self.is_non_nil(subject.scalar());
            self.require(is_non_nil, cases.nil.unwrap_or(default), Likely::First);
        }
        self.match_concrete(&subject, &cases.concrete);
        let itab = self.match_interfaces(&subject, &cases.interfaces);
        self.ssa.jump(cases.any.unwrap_or(default));

        for (clause, body) in switch.clauses.iter().zip(bodies) {
            if self.enter(body) {
                self.ssa.set_pos(clause.pos);
                self.bind(clause, &subject, itab);
                self.block(&clause.body);
                self.ssa.jump(done);
            }
        }
        self.enter(done);
    }

    /// `switch any(x).(type)`, by which generic code asks what its type argument is.
    fn switch_on_known_type(&mut self, switch: &'a TypeSwitch, operand: &'a Expr) {
        let value = self.evaluate(operand);
        let matches = |case: Type| case == value.ty || case.is_interface() && value.ty.implements(case);
        let chosen =
            switch.clauses.iter().find(|it| it.cases.iter().flatten().any(|&ty| matches(self.subst.apply(ty))));
        let Some(clause) = chosen.or_else(|| switch.clauses.iter().find(|clause| clause.cases.is_empty())) else {
            return;
        };
        if let Some(local) = clause.binding {
            let ty = self.local_ty(local);
            let value = if ty.is_interface() { self.convert_to_interface(&value, ty) } else { value };
            self.define(local, value);
        }
        self.block(&clause.body);
    }

    fn sort_cases(&self, switch: &TypeSwitch, subject: Type, bodies: &[BlockId]) -> Cases {
        let (mut cases, mut seen) = (Cases::default(), FxHashSet::default());
        for (clause, &body) in switch.clauses.iter().zip(bodies) {
            for case in &clause.cases {
                match case.map(|ty| self.subst.apply(ty)) {
                    None => _ = cases.nil.get_or_insert(body),
                    Some(ty) if cases.any.is_some() || !seen.insert(ty) => {}
                    Some(ty) if has_methods(ty) => cases.interfaces.push((ty, body)),
                    Some(ty) if ty.is_interface() => cases.any = Some(body),
                    Some(ty) if cases.interfaces.iter().any(|&(earlier, _)| ty.implements(earlier)) => {}
                    Some(ty) if self.subst.has_arguments() && !ty.implements(subject) => {}
                    Some(ty) => cases.concrete.push((ty, body)),
                }
            }
        }
        cases
    }

    /// Jumps to the case for the subject's type, and goes on if there is none.
    fn match_concrete(&mut self, subject: &Operand, cases: &[(Type, BlockId)]) {
        let try_case = |this: &mut Self, (ty, body): (Type, BlockId)| {
            let holds = this.holds(subject, ty);
            this.jump_if(holds, body, Likely::Unknown);
        };
        if cases.len() < MIN_HASHED_CASES {
            return cases.iter().for_each(|&case| try_case(self, case));
        }
        let (hash, otherwise) =
            (self.ssa.load(Ty::I32, subject.scalar(), (TYPE_HASH_WORD * word_size()) as i64), self.ssa.block());
        let hashes: Vec<u32> = cases.iter().map(|&(ty, _)| type_hash(ty)).collect();
        for (block, positions) in self.dispatch_hash(hash, &hashes, otherwise) {
            self.ssa.switch_to(block);
            positions.into_iter().for_each(|position| try_case(self, cases[position]));
            self.ssa.jump(otherwise);
        }
        self.ssa.switch_to(otherwise);
    }

    /// As `match_concrete`. Gives the itab for the interface that has matched.
    fn match_interfaces(&mut self, subject: &Operand, cases: &[(Type, BlockId)]) -> Option<ValueId> {
        if cases.is_empty() {
            return None;
        }
        let (interfaces, bodies): (Vec<Type>, Vec<BlockId>) = cases.iter().copied().unzip();
        let descriptor = self.dynamic_type(subject.scalar(), subject.ty);
        let found = self.cached(self.symbols.interface_switch_cache(&interfaces), Runtime::InterfaceSwitch, descriptor);
        let otherwise = self.ssa.block();
        self.dispatch(found[0], true, (0..).zip(bodies).collect(), otherwise);
        self.ssa.switch_to(otherwise);
        Some(found[1])
    }

    fn bind(&mut self, clause: &TypeClause, subject: &Operand, itab: Option<ValueId>) {
        let Some(local) = clause.binding else { return };
        let (ty, [word, data]) = (self.local_ty(local), subject.split());
        let value = match itab {
            _ if ty == subject.ty => subject.clone(),
            _ if !ty.is_interface() => self.unbox(ty, data),
            Some(itab) if has_methods(ty) => Operand::of(ty, &[itab, data]),
            _ => Operand::of(ty, &[self.dynamic_type(word, subject.ty), data]),
        };
        self.define(local, value);
    }
}
