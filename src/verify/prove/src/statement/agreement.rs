//! What it takes for the right side of a rule to stand for the left.

use ingot_rulegen::meaning::{self, Binary, Problem, Sort, Term, Unary};
use ingot_rulegen::syntax::Node;
use ingot_rulegen::table::{Operand, Row};

use super::apply::{SIZES, selected_part};
use super::value::Value;
use super::{Operands, Stater};
use crate::claim::{identical, implies};

const DIFFER: &str = "the two sides differ";

impl Stater<'_> {
    pub(super) fn agree(
        &mut self,
        root: &Node,
        left: &Value,
        operands: &Operands,
        right: &Value,
    ) -> Result<(), Problem> {
        let row = self.model.language.op(&root.op).ok_or_else(|| Problem::Unknown(root.op.clone()))?;
        match (&left.parts, &right.parts) {
            (Some(left), Some(right)) => (0..2).try_for_each(|at| self.agree_on(&left[at], &right[at], 64))?,
            (None, None) => self.agree_on(left, right, self.meaningful_bits(row, operands))?,
            _ => return Err("only one side is a pair".into()),
        }
        match (&left.yielded, &right.yielded) {
            (Some(left), Some(right)) => self.agree_on(left, right, 64)?,
            (Some(_), None) => return Err(format!("the right side lacks the result of {}", row.name).into()),
            (None, _) => {}
        }
        if left.kind == Operand::Void {
            self.agree_on_panic(left, operands, right)?;
        }
        self.resolve_choices();
        Ok(())
    }

    /// Go applies a wide op to narrow values, as `XORL` to a truth value. Then the result is no wider than they are.
    fn meaningful_bits(&self, row: &Row, operands: &Operands) -> u32 {
        let width = |kind| self.model.language.sort_of(kind).map_or(64, Sort::bits);
        let full = row.args.iter().zip(&operands.args).filter(|((_, kind), _)| width(*kind) >= width(row.result));
        let defined = full.map(|(_, arg)| self.claim.terms.sort(arg.term).bits());
        defined.filter(|&bits| bits > 0 && self.is_go() && selected_part(row).is_none()).min().unwrap_or(64)
    }

    fn agree_on(&mut self, left: &Value, right: &Value, most_bits: u32) -> Result<(), Problem> {
        let mut sort = self.claim.terms.sort(left.term);
        if (left.kind == Operand::Flags) != (right.kind == Operand::Flags)
            && ![left.kind, right.kind].contains(&Operand::Any)
        {
            return Err("only one side is flags".into());
        } else if left.exact_sort(&self.claim.terms).is_some() && right.op.as_deref() != Some("Copy") {
            self.check_width(right, left.kind, sort, left.op.as_deref().unwrap_or("the pair"))?;
        }
        let keeps_only_its_type = !left.is_generic && self.is_go() && sort.is_int() && left.kind != Operand::Flags;
        if keeps_only_its_type {
            let declared = self.model.language.sort_of(left.kind).map_or(64, Sort::bits);
            sort = Sort::unsigned(sort.bits().min(declared).min(most_bits));
        } else if sort == Sort::Bool && self.claim.terms.sort(right.term) != sort {
            sort = Sort::U8;
        }
        let [x, y] = [left, right].map(|value| value.read(&mut self.claim.terms, sort));
        let (mut x, mut y) = (x?, y?);
        let goal = if left.kind == Operand::Flags && (self.is_pseudo(left) || self.is_pseudo(right)) {
            let (x, y) = (self.call("orderings", &[x])?, self.call("orderings", &[y])?);
            identical(&mut self.claim.terms, x, y)
        } else if (left.kind == Operand::Any && sort.is_int()) || (keeps_only_its_type && self.speaks_of(left.ty, y)) {
            let goal = self.same_within_type(left.ty, x, y)?;
            let mask = self.call("sizeMask", &[left.ty])?;
            let mask = self.claim.terms.convert(mask, sort);
            [x, y] = [x, y].map(|side| self.claim.terms.binary(Binary::And, side, mask));
            goal
        } else {
            self.same(x, y)
        };
        self.conclude(DIFFER, x, y, goal);
        Ok(())
    }

    /// Flags that never reach the processor are read only for equality and the orderings.
    fn is_pseudo(&self, value: &Value) -> bool {
        value.op.as_ref().and_then(|op| self.model.language.op(op)).is_some_and(|row| row.has("pseudo"))
    }

    fn speaks_of(&self, ty: Term, result: Term) -> bool {
        self.claim.terms.reachable(&[&self.claim.assumptions[..], &[result]].concat()).contains(&ty)
    }

    /// Which NaN arithmetic gives is left open, but one that is only moved keeps its bits.
    pub(super) fn same(&mut self, x: Term, y: Term) -> Term {
        let terms = &mut self.claim.terms;
        let (sort, equal) = (terms.sort(x), identical(terms, x, y));
        if sort == Sort::Mem {
            // Random offsets from a written address are the likeliest to find a difference.
            let written = [x, y].into_iter().find_map(|mem| written_address(terms, mem));
            let offset = terms.input(Sort::U64);
            self.claim.probe = Some(written.map_or(offset, |address| terms.binary(Binary::Add, address, offset)));
        } else if sort.is_float() && has_float_arithmetic(terms, x) {
            let are_nan = [x, y].map(|side| terms.unary(Unary::IsNan, side));
            let both = terms.all(&are_nan);
            return terms.binary(Binary::Or, equal, both);
        }
        equal
    }

    fn same_within_type(&mut self, ty: Term, x: Term, y: Term) -> Result<Term, Problem> {
        let size = self.call("Size", &[ty])?;
        let terms = &mut self.claim.terms;
        let (mut conditions, most) = (Vec::new(), terms.sort(x).bits());
        for bytes in SIZES.into_iter().filter(|bytes| 8 * bytes <= most) {
            let least = terms.constant(bytes.into(), Sort::I64);
            let [x, y] = [x, y].map(|side| {
                let bits = terms.bits_of(side);
                terms.convert(bits, Sort::unsigned(8 * bytes))
            });
            let (counts, equal) = (terms.binary(Binary::Leq, least, size), identical(terms, x, y));
            conditions.push(implies(terms, counts, equal));
        }
        Ok(terms.all(&conditions))
    }

    /// Where the root leaves bits unspecified, the right side may choose them. What other ops on the left leave
    /// unspecified may have other readers, so it stays arbitrary.
    fn resolve_choices(&mut self) {
        let Some(by_root) = self.made_by_meanings.pop() else { return };
        for index in 0..self.claim.left.len() {
            let mut fixed = self.claim.right.clone();
            fixed.extend(&self.claim.assumptions);
            let fixed = self.claim.terms.reachable(&fixed);
            let is_choice = |term: &Term| {
                matches!(self.claim.terms[*term], meaning::Node::Unspecified(made) if by_root.contains(&(made as usize)))
                    && self.claim.terms.sort(*term).is_int()
                    && !fixed.contains(term)
            };
            let choices: Vec<Term> =
                self.claim.inputs_of(self.claim.left[index]).into_iter().filter(is_choice).collect();
            for choice in choices {
                let (terms, right) = (&mut self.claim.terms, self.claim.right[index]);
                if terms.sort(right).is_int() {
                    let chosen = terms.convert(right, terms.sort(choice));
                    self.claim.substitute(choice, chosen);
                }
            }
        }
    }

    /// A check that fails panics with its operands, so then the right side must be the same check of the same ones.
    fn agree_on_panic(&mut self, left: &Value, old: &Operands, right: &Value) -> Result<(), Problem> {
        let new = self.steps.last().expect("the root is a step").operands.clone();
        let terms = &mut self.claim.terms;
        let mut conditions = vec![terms.truth(left.op == right.op)];
        if left.op == right.op {
            let auxes = [old.aux_int.zip(new.aux_int), old.aux.zip(new.aux)];
            conditions.extend(auxes.into_iter().flatten().map(|(x, y)| identical(terms, x, y)));
            for (x, y) in old.args.iter().zip(&new.args).filter(|(arg, _)| arg.kind != Operand::Mem) {
                conditions.push(x.equals(terms, y)?);
            }
        }
        let is_same = terms.all(&conditions);
        let goal = terms.binary(Binary::Or, left.term, is_same);
        self.owe("the two checks panic with different operands", goal);
        Ok(())
    }
}

fn has_float_arithmetic(terms: &meaning::Terms, root: Term) -> bool {
    terms.reachable(&[root]).into_iter().any(|term| match terms[term] {
        meaning::Node::Unary(Unary::Neg | Unary::Reinterpret, _) => false,
        meaning::Node::Unary(..) | meaning::Node::Binary(..) | meaning::Node::Fma(..) => terms.sort(term).is_float(),
        _ => false,
    })
}

fn written_address(terms: &meaning::Terms, mem: Term) -> Option<Term> {
    match terms[mem] {
        meaning::Node::Store { mem, address, .. }
        | meaning::Node::Clear { mem, address, .. }
        | meaning::Node::Copy { mem, to: address, .. } => written_address(terms, mem).or(Some(address)),
        meaning::Node::Ite(_, mem, _) => written_address(terms, mem),
        _ => None,
    }
}
