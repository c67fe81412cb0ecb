//! Expression switches.

use ingot_ssa::BlockId;
use ingot_types::Value;
use ingot_types::tree::{Expr, ExprKind, Switch};

use super::Lowering;
use super::compare::Comparand;
use super::emit::{is_signed, is_string};
use super::operand::Operand;

type Case<'a> = (&'a Expr, BlockId);

fn constant_of(expr: &Expr) -> Option<&Value> {
    if let ExprKind::Const(value) = &expr.kind { Some(value) } else { None }
}

impl<'a> Lowering<'a> {
    pub(super) fn switch(&mut self, switch: &'a Switch) {
        let done = self.breakable(switch.target);
        let bodies: Vec<BlockId> = switch.clauses.iter().map(|_| self.ssa.block()).collect();
        let clauses = || switch.clauses.iter().zip(bodies.iter().copied());
        let default = clauses().find(|(clause, _)| clause.cases.is_empty()).map_or(done, |(_, body)| body);
        let cases: Vec<Case> = clauses().flat_map(|(it, body)| it.cases.iter().map(move |case| (case, body))).collect();
        match &switch.tag {
            Some(tag) => self.match_tag(tag, &cases),
            None => self.each_until_decided(&cases, |this, &(case, body), next| this.branch_on(case, body, next)),
        }
        self.ssa.jump(default);
        for (index, (clause, body)) in clauses().enumerate() {
            self.arm(body, &clause.body, if clause.falls_through { bodies[index + 1] } else { done });
        }
        self.enter(done);
    }

    /// Has `test` end the block for each item in turn, for as long as one may go on to the block that it is given.
    fn each_until_decided<T>(&mut self, items: &[T], mut test: impl FnMut(&mut Self, &T, BlockId)) {
        for item in items {
            let next = self.ssa.block();
            test(self, item, next);
            if !self.enter(next) {
                break;
            }
        }
    }

    /// Jumps to the body of the first case that equals the tag, and goes on if there is none.
    fn match_tag(&mut self, tag: &'a Expr, cases: &[Case<'a>]) {
        let are_constant = cases.iter().all(|(case, _)| constant_of(case).is_some());
        let is_searchable = self.ty(tag).basic().is_some_and(|basic| basic.is_integer() || basic.is_string());
        if let Some(tag) = constant_of(tag).filter(|_| are_constant && is_searchable) {
            let chosen = cases.iter().find(|(case, _)| constant_of(case).is_some_and(|it| it.compare(tag).is_eq()));
            return chosen.into_iter().for_each(|&(_, body)| self.ssa.jump(body));
        }
        self.hoist(tag);
        let value = if are_constant { self.borrowed(tag) } else { self.value(tag) };
        let value = self.snapshot(value);
        let is_listed = |case: &Case| is_searchable && constant_of(case.0).is_some();
        let runs: Vec<&[Case]> = cases.chunk_by(|x, y| is_listed(x) && is_listed(y)).collect();
        self.each_until_decided(&runs, |this, run, next| {
            let (case, body) = run[0];
            if is_listed(&run[0]) {
                return this.match_constants(&value, run, next);
            }
            this.hoist(case);
            let other = this.comparand(case);
            this.ssa.set_pos(case.pos);
            this.branch_on_equal(&Comparand::Value(value.clone()), &other, body, next);
        });
    }

    fn match_constants(&mut self, tag: &Operand, cases: &[Case<'a>], otherwise: BlockId) {
        let constants = cases.iter().filter_map(|&(case, body)| Some((constant_of(case)?, body)));
        if is_string(tag.ty) {
            return self.dispatch_string(
                tag.split(),
                constants.map(|(it, body)| (it.as_bytes(), body)).collect(),
                otherwise,
            );
        }
        let signed = is_signed(tag.ty);
        let number = |value: &Value| if signed { i128::from(value.to_bits() as i64) } else { value.to_bits().into() };
        self.dispatch(tag.scalar(), signed, constants.map(|(it, body)| (number(it), body)).collect(), otherwise);
    }
}
