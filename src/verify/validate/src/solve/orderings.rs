//! Proves most goals about order, such as those of bounds checks, with no solver.
//!
//! Each term stands for an integer: with a sign if it has 32 or 64 bits, as Go's `int` and `rune` have, and otherwise
//! without. A sum is the sum of those integers only once it is known not to wrap, and a comparison that reads them the
//! other way counts only once their top bits are known to be clear. So the facts are read in rounds, each of which may
//! unlock more. The goal is proved if its negation leads to a contradiction, if need be in each case of a few choices.

use std::cell::Cell;

use ingot_rulegen::meaning::Unary;
use rustc_hash::FxHashMap;

use super::cone::Cone;
use super::inequalities::{Form, System};
use crate::term::{Linear, Node, Operator, Term, Terms, mask, signed};

const MAX_ROUNDS: usize = 5;
const MAX_CASES: u32 = 10;

/// It gives up when `work` has run out.
pub fn proves(terms: &Terms, cone: &Cone, facts: &[Term], goal: Term, work: &Cell<usize>) -> bool {
    let order = Vec::from_iter(cone.terms());
    let whole = |&term: &Term| if (1..=64).contains(&terms.width(term)) { limits(terms, term) } else { [0, 0] };
    let system = System::new(order.iter().map(whole).collect(), work);
    let (truths, forms) = (vec![None; order.len()], vec![Form::default(); order.len()]);
    let mut case =
        Case { terms, cone, order: &order, truths, forms, system, doubted: vec![goal], extras: FxHashMap::default() };
    facts.iter().for_each(|&fact| case.assign(fact, true));
    case.assign(goal, false);
    case.refute(&mut { MAX_CASES })
}

fn has_sign(width: u32) -> bool {
    width == 32 || width == 64
}

fn type_limits(width: u32) -> [i128; 2] {
    if has_sign(width) { [-(1 << (width - 1)), (1 << (width - 1)) - 1] } else { [0, mask(width) as i128] }
}

fn limits(terms: &Terms, term: Term) -> [i128; 2] {
    let (all, greatest) = (type_limits(terms.width(term)), terms.greatest(term) as i128);
    match terms.applied(term) {
        Some((Operator::Address(_) | Operator::Boxed, _)) => [1 << 16, 1 << 47],
        _ if greatest <= all[1] => [0, greatest],
        _ => all,
    }
}

#[expect(clippy::large_enum_variant, reason = "only one is ever kept")]
enum Choice {
    Condition(Term),
    /// Whether a sum is below the point at which it wraps.
    Wrap(Form, Form),
}

#[derive(Clone)]
struct Case<'a> {
    terms: &'a Terms,
    cone: &'a Cone,
    order: &'a [Term],
    /// By the numbers of the cone, which are also those of the unknowns.
    truths: Vec<Option<bool>>,
    forms: Vec<Form>,
    system: System<'a>,
    /// The goal and the choices, among whose parts a contradiction is sought.
    doubted: Vec<Term>,
    /// For the low bits of a number, an unknown for the rest.
    extras: FxHashMap<Term, usize>,
}

impl Case<'_> {
    fn index(&self, term: Term) -> usize {
        self.cone.number(term) as usize
    }

    fn definition(&self, term: Term) -> Option<(Operator, &[Term])> {
        self.terms.applied(term).filter(|_| self.cone.spells(term))
    }

    fn truth(&self, term: Term) -> Option<bool> {
        self.terms.as_const(term).map(|bits| bits == 1).or(self.truths[self.index(term)])
    }

    fn assign(&mut self, term: Term, holds: bool) {
        if let Some(known) = self.truth(term) {
            self.system.is_absurd |= known != holds;
            return;
        }
        let index = self.index(term);
        self.truths[index] = Some(holds);
        self.deduce(term);
    }

    /// Passes truth values between a connective and its operands.
    fn deduce(&mut self, term: Term) {
        let (terms, own) = (self.terms, self.truth(term));
        let Some((operator, operands)) = terms.applied(term).filter(|_| self.cone.spells(term)) else { return };
        let mut open = operands.iter().copied().filter(|&operand| self.truth(operand).is_none());
        let (first, second) = (open.next(), open.next());
        let count = |value| operands.iter().filter(|&&operand| self.truth(operand) == Some(value)).count();
        match (operator, own, first, second) {
            (Operator::And, _, _, _) if count(false) > 0 => self.assign(term, false),
            (Operator::And, _, None, _) => self.assign(term, true),
            (Operator::And, Some(true), ..) => operands.iter().for_each(|&operand| self.assign(operand, true)),
            (Operator::And, Some(false), Some(last), None) => self.assign(last, false),
            (Operator::Xor, _, None, _) => self.assign(term, count(true) % 2 == 1),
            (Operator::Xor, Some(holds), Some(last), None) => self.assign(last, holds != (count(true) % 2 == 1)),
            (Operator::Ite, ..) if let Some(holds) = self.truth(operands[0]) => {
                let chosen = operands[if holds { 1 } else { 2 }];
                own.inspect(|&holds| self.assign(chosen, holds));
                self.truth(chosen).inspect(|&holds| self.assign(term, holds));
            }
            _ => {}
        }
    }

    fn refute(mut self, cases: &mut u32) -> bool {
        let mut last = None;
        for _ in 0..MAX_ROUNDS {
            if !self.system.spend(self.order.len()) {
                return false;
            }
            self.read_facts();
            if self.system.is_absurd || self.contradicts_itself() {
                return true;
            }
            let now = Some((self.system.ranges.clone(), self.truths.clone()));
            if std::mem::replace(&mut last, now) == last {
                break;
            }
        }
        let Some(choice) = self.choice().filter(|_| *cases >= 2) else { return false };
        *cases -= 2;
        [true, false].into_iter().all(|holds| {
            let mut case = self.clone();
            match &choice {
                &Choice::Condition(condition) => {
                    case.doubted.push(condition);
                    case.assign(condition, holds);
                }
                Choice::Wrap(sum, edge) if holds => case.system.add(sum.below(edge, 1)),
                Choice::Wrap(sum, edge) => case.system.add(edge.below(sum, 0)),
            }
            case.refute(cases)
        })
    }

    /// The undecided condition that is nearest to the goal, or else the nearest sum that may wrap.
    fn choice(&self) -> Option<Choice> {
        let (mut found, mut next) = (self.doubted.clone(), 0);
        while let Some(&term) = found.get(next) {
            next += 1;
            let mut operands = if self.cone.spells(term) { self.terms[term].operands() } else { Default::default() };
            match (self.definition(term), self.truths[self.index(term)]) {
                (Some((Operator::Ite, &[condition, yes, no])), _) => match self.truth(condition) {
                    Some(holds) => operands = [if holds { yes } else { no }].into_iter().collect(),
                    None => return Some(Choice::Condition(condition)),
                },
                (Some((Operator::And | Operator::Xor, parts)), Some(_))
                    if let Some(&open) = parts.iter().find(|&&it| self.truth(it).is_none()) =>
                {
                    return Some(Choice::Condition(open));
                }
                _ => {}
            }
            operands.retain(|operand| !found.contains(operand));
            found.extend(operands);
        }
        found.into_iter().find_map(|term| {
            let Node::Sum(sum) = &self.terms[term] else { return None };
            let width = Some(self.terms.width(term)).filter(|&width| width <= 64 && self.cone.spells(term))?;
            let form = self.unwrapped(sum, width).filter(|_| *self.form(term) == Form::unknown(self.index(term)))?;
            let [least, most] = self.wraps(&form, width)?;
            (most - least == 1).then(|| {
                Some(Choice::Wrap(form, Form::constant(most.checked_mul(1 << width)? + type_limits(width)[0])))
            })?
        })
    }

    fn unwrapped(&self, sum: &Linear, width: u32) -> Option<Form> {
        let parts =
            Vec::from_iter(sum.addends.iter().map(|&(addend, factor)| (self.form(addend), signed(factor, width))));
        Form::sum(&parts, signed(sum.constant, width))
    }

    /// How often a form wraps at the least and at the most.
    fn wraps(&self, form: &Form, width: u32) -> Option<[i128; 2]> {
        Some(self.system.range(form)?.map(|end| end.saturating_sub(type_limits(width)[0]) >> width))
    }

    fn form(&self, term: Term) -> &Form {
        &self.forms[self.index(term)]
    }

    fn is_within(&self, form: &Form, [least, most]: [i128; 2]) -> bool {
        self.system.implies(Form::constant(least).below(form, 0))
            && self.system.implies(form.below(&Form::constant(most), 0))
    }

    /// Whether its top bit is clear, so that it reads the same with a sign and without.
    fn is_natural(&self, term: Term) -> bool {
        let width = self.terms.width(term);
        width <= 64 && self.is_within(self.form(term), [0, mask(width - 1) as i128])
    }

    fn reads_as(&self, term: Term, signed: bool) -> bool {
        self.terms.width(term) <= 64 && has_sign(self.terms.width(term)) == signed || self.is_natural(term)
    }

    fn bound(&mut self, form: &Form, least: &Form, most: &Form) {
        self.system.add(least.below(form, 0));
        self.system.add(form.below(most, 0));
    }

    /// One round. Operands come first, and what the last round knew serves to show what is exact.
    fn read_facts(&mut self) {
        for &term in self.order.iter().rev().chain(self.order).filter(|&&term| self.terms.width(term) == 1) {
            self.deduce(term);
        }
        for (index, &term) in self.order.iter().enumerate() {
            let (own, width) = (Form::unknown(index), self.terms.width(term));
            self.forms[index] = match self.exact_form(term).filter(|_| width <= 64) {
                Some(form) => {
                    let [least, most] = self.system.ranges[index].map(Form::constant);
                    if self.system.range(&form).is_none_or(|[low, high]| {
                        low < self.system.ranges[index][0] || high > self.system.ranges[index][1]
                    }) {
                        self.bound(&form, &least, &most);
                    }
                    form
                }
                None => own,
            };
            if width == 1 {
                self.read_comparison(term);
            } else if width <= 64 && self.forms[index] == Form::unknown(index) {
                self.read_bounds(term);
            }
        }
        self.system.propagate();
    }

    fn exact_form(&self, term: Term) -> Option<Form> {
        let (terms, width) = (self.terms, self.terms.width(term));
        if let Some(holds) = self.truths[self.index(term)] {
            return Some(Form::constant(holds.into()));
        }
        let form = match terms[term] {
            _ if width > 64 || !self.cone.spells(term) => return None,
            Node::Const(bits) => {
                return Some(Form::constant(if has_sign(width) { signed(bits, width) } else { bits as i128 }));
            }
            Node::Sum(ref sum) => self.unwrapped(sum, width)?,
            Node::Apply(Operator::Ite, ref operands) => {
                return Some(self.form(operands[if self.truth(operands[0])? { 1 } else { 2 }]).clone());
            }
            Node::Apply(Operator::SignExtend, ref narrow) if terms.width(narrow[0]) == 1 => {
                Form::sum(&[(self.form(narrow[0]), -1)], 0)?
            }
            Node::Apply(Operator::SignExtend, ref narrow) if self.reads_as(narrow[0], true) => {
                self.form(narrow[0]).clone()
            }
            Node::Apply(Operator::Extract { low: 0 }, ref whole) if terms.width(whole[0]) <= 64 => {
                self.form(whole[0]).clone()
            }
            Node::Apply(Operator::Concat, ref parts) if parts.iter().all(|&part| self.reads_as(part, false)) => {
                let places = parts.iter().scan(0, |low, &part| {
                    Some((self.form(part), 1 << std::mem::replace(low, *low + terms.width(part))))
                });
                Form::sum(&Vec::from_iter(places), 0)?
            }
            Node::Apply(operator @ (Operator::Div { signed: true } | Operator::Rem { signed: true }), ref operands) => {
                let twin = if matches!(operator, Operator::Div { .. }) {
                    Operator::Div { signed: false }
                } else {
                    Operator::Rem { signed: false }
                };
                let twin = self.order.iter().position(|&other| terms.applied(other) == Some((twin, operands)))?;
                return operands.iter().all(|&operand| self.is_natural(operand)).then(|| Form::unknown(twin));
            }
            _ => return None,
        };
        // It is right modulo the size of the type, and so exact if it is in that, or always wraps as often.
        let [least, most] = self.wraps(&form, width)?;
        if least == most {
            return Form::sum(&[(&form, 1)], least.checked_mul(-(1 << width))?);
        }
        self.is_within(&form, type_limits(width)).then_some(form)
    }

    /// What is known of a term that has no exact form.
    fn read_bounds(&mut self, term: Term) {
        let (terms, own, zero) = (self.terms, self.form(term).clone(), Form::constant(0));
        let Some((operator, operands @ &[x, ..])) = terms.applied(term).filter(|_| self.cone.spells(term)) else {
            return;
        };
        let (y, width, from) = (operands[operands.len() - 1], terms.width(term), terms.width(x));
        if from > 64 {
            return;
        }
        let (first, last) = (self.form(x).clone(), self.form(y).clone());
        let quotient = |case: &mut Self, dividend: &Form, divisor: i128| {
            if let Some(rest) = Form::sum(&[(dividend, 1), (&own, -divisor)], 0) {
                case.bound(&rest, &zero, &Form::constant(divisor - 1));
            }
        };
        match operator {
            Operator::Ite => {
                if let (Some(yes), Some(no)) = (self.system.range(self.form(operands[1])), self.system.range(&last)) {
                    self.bound(&own, &Form::constant(yes[0].min(no[0])), &Form::constant(yes[1].max(no[1])));
                }
            }
            Operator::Extract { low } if low + width == from && self.reads_as(x, has_sign(width)) => {
                quotient(self, &first, 1 << low)
            }
            Operator::Extract { low: 0 } => {
                let rest = *self.extras.entry(term).or_insert_with(|| {
                    self.system.ranges.push([-(1 << (from - width)), 1 << (from - width)]);
                    self.system.ranges.len() - 1
                });
                if let Some(whole) = Form::sum(&[(&own, 1), (&Form::unknown(rest), 1 << width)], 0) {
                    self.bound(&whole, &first, &first);
                }
            }
            Operator::SignExtend if has_sign(width) => {
                self.bound(&own, &Form::constant(-(1 << (from - 1))), &Form::constant((1 << (from - 1)) - 1));
                if let Some((Operator::Extract { low }, &[whole])) = self.definition(x)
                    && low + from == terms.width(whole)
                    && self.reads_as(whole, true)
                {
                    quotient(self, &self.form(whole).clone(), 1 << low);
                }
            }
            Operator::Concat
                if let (&[_, zeros], 32) = (operands, from)
                    && terms.as_const(zeros) == Some(0)
                    && self.is_within(&own, [0, i32::MAX.into()]) =>
            {
                // With its top bit clear, the low half is the whole.
                self.bound(&own, &first, &first);
            }
            Operator::And => {
                for &operand in operands.iter().filter(|&&operand| self.is_natural(operand)).collect::<Vec<_>>() {
                    self.bound(&own, &zero, &self.form(operand).clone());
                }
            }
            Operator::Or | Operator::Xor if operands.iter().all(|&operand| self.is_natural(operand)) => {
                let most = operands
                    .iter()
                    .map(|&operand| self.system.range(self.form(operand)).map_or(i128::MAX, |range| range[1]))
                    .max();
                let most = most.unwrap_or(0).clamp(0, mask(width - 1) as i128);
                self.bound(&own, &zero, &Form::constant(mask(128 - most.leading_zeros()) as i128));
                if operator == Operator::Or {
                    operands.iter().for_each(|&operand| self.system.add(self.form(operand).below(&own, 0)));
                }
            }
            Operator::Shr { .. } if self.is_natural(x) => self.bound(&own, &zero, &first),
            Operator::Div { .. } if self.is_natural(x) && self.is_natural(y) => match terms.as_const(y) {
                Some(divisor @ 1..) => quotient(self, &first, divisor as i128),
                _ => self.bound(&own, &zero, &first),
            },
            Operator::Rem { signed }
                if self.is_within(&last, [1, mask(width - 1) as i128]) && (!signed || self.is_natural(x)) =>
            {
                self.system.add(zero.below(&own, 0));
                self.system.add(own.below(&last, 1));
            }
            Operator::Mul | Operator::Shl => {
                let (Some([low @ (0..), high]), Some(mut factors @ [(0..), _])) =
                    (self.system.range(&first), self.system.range(&last))
                else {
                    return;
                };
                if operator == Operator::Shl {
                    factors = factors.map(|count| 1 << count.min(64));
                }
                if let Some(most) = high.checked_mul(factors[1]).filter(|&most| most <= type_limits(width)[1]) {
                    self.bound(&own, &Form::constant(low.saturating_mul(factors[0])), &Form::constant(most));
                }
            }
            Operator::Count(Unary::Ctz | Unary::Clz) if self.is_nonzero(x) => {
                self.system.add(own.below(&Form::constant(width.into()), 1))
            }
            _ => {}
        }
    }

    fn is_nonzero(&self, term: Term) -> bool {
        let says_so = |&test: &Term| match self.definition(test) {
            Some((Operator::Eq, &[x, y])) => x == term && self.terms.as_const(y) == Some(0),
            _ => false,
        };
        self.system.implies(Form::constant(1).below(self.form(term), 0))
            || self.order.iter().any(|test| says_so(test) && self.truth(*test) == Some(false))
    }

    fn read_comparison(&mut self, term: Term) {
        let Some((operator @ (Operator::Eq | Operator::Less { .. }), &[x, y])) = self.definition(term) else { return };
        let (first, second, width) = (self.form(x).clone(), self.form(y).clone(), self.terms.width(x));
        match (operator, self.truth(term)) {
            _ if width > 64 => {}
            (Operator::Eq, Some(true)) => self.bound(&first, &second, &second),
            (Operator::Eq, Some(false)) => {
                for (lesser, greater) in [(&first, &second), (&second, &first)] {
                    if self.system.implies(lesser.below(greater, 0)) {
                        self.system.add(lesser.below(greater, 1));
                        self.system.is_absurd |= self.system.implies(greater.below(lesser, 0));
                    }
                }
            }
            (Operator::Less { signed }, Some(holds)) => {
                let (lesser, greater) = if holds { (x, y) } else { (y, x) };
                // Read the other way, what lies beyond a natural number on the side of zero is natural too.
                let (known, other) = if signed { (lesser, greater) } else { (greater, lesser) };
                if has_sign(width) != signed {
                    if !self.is_natural(known) {
                        return;
                    }
                    self.bound(&self.form(other).clone(), &Form::constant(0), &Form::constant(mask(width - 1) as i128));
                }
                self.system.add(self.form(lesser).below(self.form(greater), holds.into()));
            }
            (_, None) if let Some(holds) = [true, false].into_iter().find(|&holds| self.shows(term, holds)) => {
                self.assign(term, holds)
            }
            _ => {}
        }
    }

    /// Whether the facts show that a comparison has this outcome.
    fn shows(&self, term: Term, holds: bool) -> bool {
        let Some((operator, &[x, y])) = self.definition(term) else { return false };
        let (first, second) = (self.form(x), self.form(y));
        let is_below = |lesser: &Form, greater, gap| self.system.implies(lesser.below(greater, gap));
        match operator {
            Operator::Eq if self.terms.width(x) <= 64 && !holds => {
                is_below(first, second, 1) || is_below(second, first, 1)
            }
            Operator::Less { signed } if self.reads_as(x, signed) && self.reads_as(y, signed) => {
                if holds {
                    is_below(first, second, 1)
                } else {
                    is_below(second, first, 0)
                }
            }
            _ => false,
        }
    }

    /// Ranges alone miss a cycle of inequalities. One through the goal or a choice is found by deciding that afresh.
    fn contradicts_itself(&self) -> bool {
        let mut pending = self.doubted.clone();
        while let Some(term) = pending.pop() {
            match (self.definition(term), self.truth(term)) {
                (Some((Operator::And | Operator::Xor, operands)), _) => pending.extend(operands),
                (_, Some(holds)) if self.shows(term, !holds) => return true,
                _ => {}
            }
        }
        false
    }
}
