//! Applies the meaning of an op to values.

use ingot_rulegen::meaning::{self, Binary, Item, Problem, Sort, Term};
use ingot_rulegen::table::{Operand, Row};

use super::value::{Value, padded};
use super::{Operands, Side, Stater};
use crate::claim::implies;

/// In bytes.
pub const SIZES: [u32; 4] = [1, 2, 4, 8];

pub fn selected_part(row: &Row) -> Option<usize> {
    ["Select0", "Select1"].iter().position(|name| *name == row.name)
}

impl Stater<'_> {
    /// `ty` is the type of the result, if the rule decides it.
    pub(super) fn apply(&mut self, row: &Row, operands: &Operands, ty: Option<Term>) -> Result<Value, Problem> {
        if let Some(index) = selected_part(row) {
            let parts = operands.args[0].parts.as_ref().ok_or_else(|| format!("{} needs a pair", row.name))?;
            return Ok(Value { op: Some(row.name.as_str().into()), ..parts[index].clone() });
        }
        let first_new = self.claim.terms.count();
        let is_open = row.result == Operand::Any || row.args.iter().any(|(_, kind)| *kind == Operand::Any);
        let value = if is_open && row.pair.is_none() {
            self.apply_at_any_width(row, operands, ty)?
        } else {
            let ty = self.type_of(row.result, row.is_generic())?;
            self.graph.result_type = Some(ty);
            let (item, requirements) = self.meaning(row, operands, Sort::U64)?;
            self.require(&row.name, &requirements);
            self.value_of(row, item, ty)?
        };
        if self.graph.side == Side::Left {
            self.made_by_meanings.push(first_new..self.claim.terms.count());
        }
        Ok(Value { op: Some(row.name.as_str().into()), aux_int: operands.aux_int, aux: operands.aux, ..value })
    }

    fn value_of(&mut self, row: &Row, item: Item, ty: Term) -> Result<Value, Problem> {
        let is_generic = row.is_generic();
        match (item, row.pair) {
            (Item::Term(term), _) => Ok(Value::new(&mut self.claim.terms, term, ty, row.result, is_generic)),
            (Item::Pair(first, second), Some(kinds)) => {
                let types = [self.type_of(kinds[0], is_generic)?, self.type_of(kinds[1], is_generic)?];
                let terms = &mut self.claim.terms;
                let parts = [0, 1].map(|at| Value::new(terms, [first, second][at], types[at], kinds[at], is_generic));
                Ok(Value { parts: Some(parts.into()), ..Value::new(terms, first, ty, row.result, is_generic) })
            }
            _ => Err(format!("the meaning of {} does not fit its result", row.name).into()),
        }
    }

    /// The operands and the result that the row leaves open share one width. If no operand fixes it, the meaning is
    /// read at each width, and the type chooses.
    fn apply_at_any_width(&mut self, row: &Row, operands: &Operands, ty: Option<Term>) -> Result<Value, Problem> {
        let open = row.args.iter().zip(&operands.args).filter(|((_, kind), _)| *kind == Operand::Any);
        let open: Vec<&Value> = open.map(|(_, arg)| arg).collect();
        let exact = open.iter().find_map(|arg| Some((*arg, arg.exact_sort(&self.claim.terms)?)));
        let governing = match exact.map(|(arg, _)| arg.ty).or(open.first().map(|arg| arg.ty)).or(ty) {
            Some(governing) => governing,
            None => self.type_of(Operand::Any, true)?,
        };
        let size = self.call("Size", &[governing])?;
        for arg in &open {
            if self.graph.side == Side::Left && arg.exact_sort(&self.claim.terms).is_none() {
                let own = self.call("Size", &[arg.ty])?;
                self.claim.assumptions.push(self.claim.terms.binary(Binary::Eq, own, size));
            }
        }
        let ty = if row.result == Operand::Any { governing } else { self.type_of(row.result, row.is_generic())? };
        self.graph.result_type = Some(ty);
        if let Some((arg, sort)) = exact {
            let (item, requirements) = self.meaning(row, operands, sort)?;
            self.require(&row.name, &requirements);
            let value = self.value_of(row, item, ty)?;
            return Ok(if row.result == Operand::Any { Value { kind: arg.kind, ..value } } else { value });
        }
        let (junk, mut chosen) = (self.claim.terms.input(Sort::U64), None);
        for bytes in SIZES {
            let (item, requirements) = self.meaning(row, operands, Sort::unsigned(8 * bytes))?;
            let Item::Term(mut result) = item else { return Err(format!("{} is not a pair", row.name).into()) };
            let terms = &mut self.claim.terms;
            if row.result == Operand::Any {
                result = padded(terms, result, junk);
            }
            let (is_this, defined) = (terms.with_constant(Binary::Eq, size, bytes.into()), terms.all(&requirements));
            chosen = Some(chosen.map_or(result, |otherwise| terms.ite(is_this, result, otherwise)));
            let requirement = implies(terms, is_this, defined);
            self.require(&row.name, &[requirement]);
        }
        self.value_of(row, Item::Term(chosen.expect("there are sizes")), ty)
    }

    /// The result and the preconditions. `open` is the sort of what neither the row nor its own type decides.
    fn meaning(&mut self, row: &Row, operands: &Operands, open: Sort) -> Result<(Item, Vec<Term>), Problem> {
        let mut args = Vec::new();
        for ((_, kind), arg) in row.args.iter().zip(&operands.args) {
            let sort = Sort::of_operand(*kind).or(arg.exact_sort(&self.claim.terms)).unwrap_or(open);
            args.push(self.argument(row, *kind, arg, sort)?);
        }
        let operands = meaning::Operands { aux_int: operands.aux_int, aux: operands.aux, args };
        self.elaborate(|elaborator, _| elaborator.apply(row, &operands, Some(open)))
    }

    fn argument(&mut self, row: &Row, kind: Operand, arg: &Value, sort: Sort) -> Result<Term, Problem> {
        if row.is_generic() {
            self.check_width(arg, kind, sort, &row.name)?;
        }
        if (kind == Operand::Flags) != (arg.kind == Operand::Flags) && kind != Operand::Any && arg.kind != Operand::Any
        {
            return Err(format!("{} takes {kind:?}, not {:?}", row.name, arg.kind).into());
        }
        if sort == Sort::Bool && self.claim.terms.sort(arg.term) != sort {
            let byte = arg.read(&mut self.claim.terms, Sort::U8)?;
            let is_truth_value = self.claim.terms.with_constant(Binary::Leq, byte, 1);
            self.require(&format!("{}, which takes a truth value", row.name), &[is_truth_value]);
        }
        arg.read(&mut self.claim.terms, sort)
    }

    /// A generic value may be cut short, as Go's rules do, but until it is in a register it has no bits to widen it.
    pub(super) fn check_width(&self, value: &Value, kind: Operand, wanted: Sort, user: &str) -> Result<(), Problem> {
        match value.exact_sort(&self.claim.terms).filter(|_| value.parts.is_none() && !self.model.has_registers) {
            Some(found) if found.bits() < wanted.bits() || found.is_float() != wanted.is_float() => {
                if self.is_go() && kind == Operand::Ptr {
                    return Err(Problem::Unknown("32-bit pointers".into()));
                }
                Err(format!("{user} needs {wanted}, not {found}").into())
            }
            _ => Ok(()),
        }
    }

    /// The type of a result or an argument. A machine op works on registers, whatever their values' types.
    pub(super) fn type_of(&mut self, kind: Operand, is_generic: bool) -> Result<Term, Problem> {
        let name = match kind {
            Operand::Void | Operand::Mem | Operand::Tuple => "typ_Mem",
            Operand::Flags => "typ_Flags",
            Operand::Vector => "typ_Vector",
            Operand::Any | Operand::Reg | Operand::Vec => "any_type",
            _ if !is_generic => "any_type",
            Operand::Bool => "typ_Bool",
            Operand::F32 => "typ_Float32",
            Operand::F64 => "typ_Float64",
            Operand::Ptr => "any_pointer_type",
            Operand::I8 | Operand::I16 | Operand::I32 | Operand::I64 => {
                let bytes = Sort::of_operand(kind).map_or(0, |sort| sort.bits() / 8);
                let size = self.claim.terms.constant(bytes.into(), Sort::U64);
                return self
                    .call(if self.graph.side == Side::Left { "any_integer_type" } else { "integer_type" }, &[size]);
            }
        };
        self.call(name, &[])
    }
}
