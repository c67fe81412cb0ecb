//! The two forms that take a vector apart and put one together. They leave only terms over integers.

use super::untyped::Untyped;
use super::{Binary, Elaborator, Item, Problem, Scope, Sort, Term, Unary};
use crate::syntax::Expr;

/// The `N` of `lanesN` or `laneN`.
pub(super) fn lane_sort(name: &str, form: &str) -> Option<Sort> {
    name.strip_prefix(form)?.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits)).map(Sort::unsigned)
}

impl Elaborator<'_> {
    /// `lanesN(x, y, body)`: the vector of `body` in each lane, where `x` and `y` stand for that lane of themselves.
    pub(super) fn lanes(&mut self, sort: Sort, args: &[Expr], scope: &mut Scope) -> Result<Item, Problem> {
        let (body, names) = args.split_last().ok_or("expected an expression for the lanes")?;
        let mut vectors = Vec::new();
        for expr in names {
            let Expr::Name(name) = expr else { return Err("expected the name of a vector".into()) };
            vectors.push((name, self.expr_of(expr, scope, Sort::VECTOR)?));
        }
        let (mut vector, outer) = (self.terms.constant(0, Sort::VECTOR), scope.len());
        for index in 0..Sort::VECTOR.bits() / sort.bits() {
            scope.push(("lane".into(), Item::Untyped(Untyped::Int(index.into()))));
            for &(name, whole) in &vectors {
                scope.push((name.clone(), Item::Term(self.lane_of(whole, sort, index))));
            }
            let item = self.expr(body, scope);
            scope.truncate(outer);
            let bits = self.lane_bits(&item?, sort)?;
            let wide = self.terms.convert(bits, Sort::VECTOR);
            let placed = self.terms.with_constant(Binary::Shl, wide, (index * sort.bits()).into());
            vector = self.terms.binary(Binary::Or, vector, placed);
        }
        Ok(Item::Term(vector))
    }

    /// `laneN(x, index)`.
    pub(super) fn lane(&mut self, sort: Sort, vector: &Item, index: &Item) -> Result<Term, Problem> {
        let (vector, count) = (self.term_of(vector, Sort::VECTOR)?, Sort::VECTOR.bits() / sort.bits());
        match *index {
            Item::Untyped(Untyped::Int(index)) if (0..count.into()).contains(&index) => {
                Ok(self.lane_of(vector, sort, index as u32))
            }
            _ => Err(format!("expected a constant below {count} for the lane").into()),
        }
    }

    fn lane_of(&mut self, vector: Term, sort: Sort, index: u32) -> Term {
        let shifted = self.terms.with_constant(Binary::Shr, vector, (index * sort.bits()).into());
        self.terms.convert(shifted, sort)
    }

    /// A truth value fills its lane.
    fn lane_bits(&mut self, item: &Item, sort: Sort) -> Result<Term, Problem> {
        let term = self.term_like(item, sort)?;
        match self.terms.sort(term) {
            Sort::Bool => {
                let one = self.terms.convert(term, sort);
                Ok(self.terms.unary(Unary::Neg, one))
            }
            found if found.bits() == sort.bits() => Ok(self.terms.bits_of(term)),
            found => Err(format!("expected a lane of {} bits, found {found}", sort.bits()).into()),
        }
    }
}
