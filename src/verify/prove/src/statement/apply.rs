//! Applies the meaning of an op to values.

use ingot_rulegen::meaning::{self, Binary, Item, Problem, Sort, Term};
use ingot_rulegen::table::{AuxKind, Operand, Row};

use super::accesses::{Access, Direction};
use super::graph::Role;
use super::types::Given;
use super::value::{Value, ValueId, padded};
use super::{Operands, Side, Stater, Step};
use crate::claim::implies;

/// In bytes.
pub const SIZES: [u32; 4] = [1, 2, 4, 8];

pub fn selected_part(row: &Row) -> Option<usize> {
    ["Select0", "Select1"].iter().position(|name| *name == row.name)
}

pub fn is_opaque(row: &Row) -> bool {
    row.meaning.is_none() && selected_part(row).is_none()
}

/// What reading a meaning gives.
struct Outcome {
    result: Item,
    preconditions: Vec<Term>,
    accesses: Vec<Access>,
}

impl<'a> Stater<'a> {
    pub(super) fn apply(&mut self, row: &'a Row, operands: &Operands, given: Given) -> Result<Value, Problem> {
        if let Some(index) = selected_part(row) {
            let parts = operands.args[0].parts.as_ref().ok_or_else(|| format!("{} needs a pair", row.name))?;
            let part = Value { id: ValueId::new(&mut self.claim.terms), ..parts[index].clone() };
            return self.record(row, operands, part, given, Vec::new());
        }
        if is_opaque(row) {
            let anything = self.variable(row.result, row.is_generic())?;
            return self.record(row, operands, anything, given, Vec::new());
        }
        let first_new = self.claim.terms.count();
        let is_open = row.result == Operand::Any || row.args.iter().any(|(_, kind)| *kind == Operand::Any);
        let (value, accesses) = if is_open && row.pair.is_none() {
            self.apply_at_any_width(row, operands, given.term())?
        } else {
            let ty = self.type_of(row.result, row.is_generic())?;
            self.graph.result_type = Some(ty);
            let Outcome { result, preconditions, accesses } = self.meaning(row, operands, Sort::U64)?;
            let value = self.value_of(row, result, ty)?;
            (self.provided(row, value, &preconditions), accesses)
        };
        if self.graph.side == Side::Left {
            self.made_by_meanings.push(first_new..self.claim.terms.count());
        }
        self.record(row, operands, value, given, accesses)
    }

    /// Checks what SSA asks of every op, and adds the op to its side.
    fn record(
        &mut self,
        row: &'a Row,
        operands: &Operands,
        value: Value,
        given: Given,
        accesses: Vec<Access>,
    ) -> Result<Value, Problem> {
        self.check_arguments(row, operands)?;
        self.check_aux(row, operands)?;
        self.check_feature(row)?;
        self.check_encoding(row, operands)?;
        let value = self.typed(row, operands, value, given)?;
        let value = Value { op: Some(row.name.as_str().into()), aux_int: operands.aux_int, aux: operands.aux, ..value };
        self.steps.push(Step {
            side: self.graph.side,
            row,
            operands: operands.clone(),
            value: value.clone(),
            accesses,
        });
        Ok(value)
    }

    /// The value of an op, given what becomes of its preconditions.
    ///
    /// A speculative op may have run though its promise fails, and then gives anything. A reader that is rewritten
    /// may take that to be what the meaning computes; a value that stays is beyond the rule's choosing. A promise about
    /// constants is another matter, since the rules fold an op that breaks one before they look at its users.
    fn provided(&mut self, row: &Row, value: Value, preconditions: &[Term]) -> Value {
        let promise = self.claim.terms.all(preconditions);
        let is_about_constants =
            || self.claim.inputs_of(promise).iter().all(|input| self.claim.constants.contains(input));
        if !row.has("speculative") || is_about_constants() {
            self.require(&row.name, preconditions);
            return value;
        }
        match (self.graph.side, self.graph.role) {
            (Side::Left, Role::Root) => self.promises.push(promise),
            // Go's rules take the root to be as worthless as any value that it is computed from.
            (Side::Left, _) if self.is_go() && !self.graph.is_in_arm => self.promises.push(promise),
            (Side::Left, Role::Absorbed) => {}
            (Side::Left, Role::Reused) | (Side::Right, _) => {
                let terms = &mut self.claim.terms;
                let anything = terms.input(terms.sort(value.term));
                return Value { term: terms.ite(promise, value.term, anything), ..value };
            }
        }
        value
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
            (Item::Pair(memory, result), None) if let Some(kind) = row.yields => {
                let (result_type, terms) = (self.type_of(kind, is_generic)?, &mut self.claim.terms);
                let yielded = Some(Value::new(terms, result, result_type, kind, is_generic).into());
                Ok(Value { yielded, ..Value::new(terms, memory, ty, row.result, is_generic) })
            }
            _ => Err(format!("the meaning of {} does not fit its result", row.name).into()),
        }
    }

    /// The operands and the result that the row leaves open share one width. If no operand fixes it, the meaning is
    /// read at each width, and the type chooses.
    fn apply_at_any_width(
        &mut self,
        row: &Row,
        operands: &Operands,
        ty: Option<Term>,
    ) -> Result<(Value, Vec<Access>), Problem> {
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
            let Outcome { result, preconditions, accesses } = self.meaning(row, operands, sort)?;
            let value = self.value_of(row, result, ty)?;
            let value = self.provided(row, value, &preconditions);
            return Ok((if row.result == Operand::Any { Value { kind: arg.kind, ..value } } else { value }, accesses));
        }
        let (junk, mut chosen, mut touched) = (self.claim.terms.input(Sort::U64), None, Vec::<Access>::new());
        for bytes in SIZES {
            let Outcome { result, preconditions, mut accesses } =
                self.meaning(row, operands, Sort::unsigned(8 * bytes))?;
            let Item::Term(mut result) = result else { return Err(format!("{} is not a pair", row.name).into()) };
            let terms = &mut self.claim.terms;
            if row.result == Operand::Any {
                result = padded(terms, result, junk);
            }
            let (is_this, defined) = (terms.with_constant(Binary::Eq, size, bytes.into()), terms.all(&preconditions));
            for (access, otherwise) in accesses.iter_mut().zip(&touched) {
                access.size = terms.ite(is_this, access.size, otherwise.size);
            }
            touched = accesses;
            chosen = Some(chosen.map_or(result, |otherwise| terms.ite(is_this, result, otherwise)));
            let requirement = implies(terms, is_this, defined);
            self.require(&row.name, &[requirement]);
        }
        Ok((self.value_of(row, Item::Term(chosen.expect("there are sizes")), ty)?, touched))
    }

    /// `open` is the sort of what neither the row nor its own type decides.
    fn meaning(&mut self, row: &Row, operands: &Operands, open: Sort) -> Result<Outcome, Problem> {
        let mut args = Vec::new();
        for ((_, kind), arg) in row.args.iter().zip(&operands.args) {
            let sort = self.model.language.sort_of(*kind).or(arg.exact_sort(&self.claim.terms)).unwrap_or(open);
            args.push(self.argument(row, *kind, arg, sort)?);
        }
        let aux = match (operands.aux, &row.aux) {
            (Some(symbol), Some((_, AuxKind::Sym | AuxKind::Slot))) => Some(self.call("offset_of", &[symbol])?),
            (aux, _) => aux,
        };
        let operands = meaning::Operands { aux_int: operands.aux_int, aux, args };
        let ((result, touched), mut preconditions) = self.elaborate(|elaborator, _| {
            Ok((elaborator.apply(row, &operands, Some(open))?, std::mem::take(&mut elaborator.accesses)))
        })?;
        let accesses: Vec<Access> = match operands.args[..] {
            // A meaning cannot say how many bytes it reads, if that is an operand.
            [p, q, size, _] if row.has("compares_blocks") => {
                [p, q].map(|address| Access { direction: Direction::Read, address, size, is_block: true }).into()
            }
            _ => touched.into_iter().flat_map(|access| Access::all_of(&mut self.claim.terms, access)).collect(),
        };
        if self.model.language.is_narrow {
            preconditions.extend(accesses.iter().map(|access| access.is_within_32_bits(&mut self.claim.terms)));
        }
        Ok(Outcome { result, preconditions, accesses })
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
}
