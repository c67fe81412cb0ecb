//! Integer comparisons, whatever their width.

use ingot_ssa::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Comparison {
    pub relation: Relation,
    pub signed: bool,
}

impl Comparison {
    pub fn of(op: Op) -> Option<Comparison> {
        use Op::*;
        let (relation, signed) = match op {
            Eq8 | Eq16 | Eq32 | Eq64 => (Relation::Equal, true),
            Neq8 | Neq16 | Neq32 | Neq64 => (Relation::NotEqual, true),
            Less8 | Less16 | Less32 | Less64 => (Relation::Less, true),
            Leq8 | Leq16 | Leq32 | Leq64 => (Relation::LessOrEqual, true),
            Less8U | Less16U | Less32U | Less64U => (Relation::Less, false),
            Leq8U | Leq16U | Leq32U | Leq64U => (Relation::LessOrEqual, false),
            _ => return None,
        };
        Some(Comparison { relation, signed })
    }

    /// For constants. They are sign-extended, which keeps their order as unsigned numbers too.
    pub fn holds(self, x: i64, y: i64) -> bool {
        let order = if self.signed { x.cmp(&y) } else { (x as u64).cmp(&(y as u64)) };
        match self.relation {
            Relation::Equal => order.is_eq(),
            Relation::NotEqual => order.is_ne(),
            Relation::Less => order.is_lt(),
            Relation::LessOrEqual => order.is_le(),
        }
    }

    /// The comparison that holds of `y` and `x`, in that order, when this one fails of `x` and `y`.
    pub fn opposite(self) -> Comparison {
        let relation = match self.relation {
            Relation::Equal => Relation::NotEqual,
            Relation::NotEqual => Relation::Equal,
            Relation::Less => Relation::LessOrEqual,
            Relation::LessOrEqual => Relation::Less,
        };
        Comparison { relation, ..self }
    }
}
