//! The types of values. Among ingot's generic ops they are exact. Once values are in registers only the class counts,
//! and whether the collector traces them; but Go spills a register at the width of its type.

use ingot_rulegen::meaning::{Binary, Node, Problem, Sort, Term, Terms};
use ingot_rulegen::table::{Operand, Row};

use super::apply::selected_part;
use super::value::Value;
use super::{Operands, Side, Stater};
use crate::claim::implies;

/// The type that a rule gives a value which it makes.
#[derive(Clone, Copy)]
pub enum Given {
    Written(Term),
    /// The root's, which its replacement keeps.
    Inherited(Term),
    Default,
}

impl Given {
    pub fn term(self) -> Option<Term> {
        match self {
            Given::Written(ty) | Given::Inherited(ty) => Some(ty),
            Given::Default => None,
        }
    }
}

/// The size of a type, if every choice gives the same.
fn size_of(terms: &Terms, ty: Term) -> Option<u32> {
    match terms[ty] {
        Node::Const(bits) => Some((bits >> 8) as u32),
        Node::Ite(_, x, y) => size_of(terms, x).filter(|&size| size_of(terms, y) == Some(size)),
        _ => None,
    }
}

/// Whether an operand is in a float register or a general one, if it is in either.
fn is_float_class(kind: Operand) -> Option<bool> {
    match kind {
        Operand::F32 | Operand::F64 | Operand::Vec => Some(true),
        Operand::Bool | Operand::I8 | Operand::I16 | Operand::I32 | Operand::I64 | Operand::Reg | Operand::Ptr => {
            Some(false)
        }
        _ => None,
    }
}

impl Stater<'_> {
    /// The type of a result or an argument. A machine op works on registers, whatever their values' types.
    pub(super) fn type_of(&mut self, kind: Operand, is_generic: bool) -> Result<Term, Problem> {
        let is_default = self.graph.side == Side::Right && !self.is_go();
        let name = match kind {
            Operand::Void => "typ_Void",
            Operand::Mem => "typ_Mem",
            Operand::Tuple => "typ_Tuple",
            Operand::Flags => "typ_Flags",
            Operand::Vector => "typ_Vector",
            Operand::Reg if is_generic => "any_word_type",
            Operand::Reg if is_default && self.model.language.is_narrow => "typ_UInt32",
            Operand::Reg if is_default => "typ_UInt64",
            Operand::Vec if is_default => "typ_Float64",
            Operand::Any | Operand::Reg | Operand::Vec => "any_type",
            _ if !is_generic && !is_default => "any_type",
            Operand::Bool => "typ_Bool",
            Operand::F32 => "typ_Float32",
            Operand::F64 => "typ_Float64",
            Operand::Ptr => "any_pointer_type",
            Operand::I8 | Operand::I16 | Operand::I32 | Operand::I64 | Operand::Word => {
                let bytes = self.model.language.sort_of(kind).map_or(0, |sort| sort.bits() / 8);
                let size = self.claim.terms.constant(bytes.into(), Sort::U64);
                return self
                    .call(if self.graph.side == Side::Left { "any_integer_type" } else { "integer_type" }, &[size]);
            }
        };
        self.call(name, &[])
    }

    /// An argument is selected before its user, and may then be any value that has the right bits in its register. So
    /// what a guard sees of its type is only the class.
    pub(super) fn as_argument(&mut self, value: Value) -> Result<Value, Problem> {
        if self.is_go() || !self.model.has_registers {
            return Ok(value);
        }
        Ok(Value { seen_ty: self.call("any_type_of_class", &[value.ty])?, ..value })
    }

    /// Whether a value of type `ty` may stand where a row has `kind`.
    fn fits(&mut self, kind: Operand, ty: Term) -> Result<Term, Problem> {
        let is_exact = !self.model.has_registers;
        let predicate = match kind {
            Operand::Any => "is_scalar_type",
            Operand::Void | Operand::Mem | Operand::Tuple | Operand::Flags | Operand::Vector => {
                return self.is_type_of(kind, ty);
            }
            Operand::Vec => "IsFloat",
            Operand::Reg if is_exact => "is_word_type",
            Operand::Ptr if is_exact => "IsPtr",
            _ if is_exact => return self.is_type_of(kind, ty),
            Operand::F32 | Operand::F64 => "IsFloat",
            _ => "is_general_type",
        };
        self.call(predicate, &[ty])
    }

    fn is_type_of(&mut self, kind: Operand, ty: Term) -> Result<Term, Problem> {
        let wanted = self.type_of(kind, true)?;
        Ok(self.claim.terms.binary(Binary::Eq, ty, wanted))
    }

    /// Whether a value of one type may take the place of a value of the other.
    fn are_alike(&mut self, ty: Term, other: Term) -> Result<Term, Problem> {
        if self.model.has_registers {
            return self.call("are_of_one_class", &[ty, other]);
        }
        Ok(self.claim.terms.binary(Binary::Eq, ty, other))
    }

    pub(super) fn check_arguments(&mut self, row: &Row, operands: &Operands) -> Result<(), Problem> {
        if self.is_go() {
            return Ok(());
        }
        for ((name, kind), arg) in row.args.iter().zip(&operands.args) {
            let fits = self.fits(*kind, arg.ty)?;
            self.keep(format!("the argument {name} of {} has the wrong type", row.name), fits)?;
        }
        Ok(())
    }

    /// Gives a value the type that the rule does, which must suit its op.
    pub(super) fn typed(
        &mut self,
        row: &Row,
        operands: &Operands,
        value: Value,
        given: Given,
    ) -> Result<Value, Problem> {
        if self.is_go() {
            return if let Given::Written(ty) = given { self.typed_by_go(row, value, ty) } else { Ok(value) };
        }
        let (ty, failure) = (given.term().unwrap_or(value.ty), format!("{} cannot have that type", row.name));
        if selected_part(row).is_none() || value.kind != Operand::Any {
            let fits = self.fits(value.kind, ty)?;
            self.keep(&failure, fits)?;
        }
        for part in value.parts.iter().flat_map(|parts| &**parts).filter(|part| part.kind != Operand::Any) {
            let fits = self.fits(part.kind, part.ty)?;
            self.keep(&failure, fits)?;
        }
        if selected_part(row).is_some() && value.kind == Operand::Any {
            let alike = self.are_alike(ty, value.ty)?;
            self.keep(&failure, alike)?;
        }
        // An op that is open on both sides hands one of its arguments on.
        let is_handed_on = |kind: Operand| kind == Operand::Any && row.result == Operand::Any;
        for (_, arg) in row.args.iter().zip(&operands.args).filter(|((_, kind), _)| is_handed_on(*kind)) {
            let alike = self.are_alike(ty, arg.ty)?;
            self.keep(&failure, alike)?;
        }
        if row.result == Operand::Any && selected_part(row).is_none() {
            let as_wide = self.call("are_of_one_size", &[ty, value.ty])?;
            self.keep(&failure, as_wide)?;
        }
        Ok(Value { ty, seen_ty: ty, ..value })
    }

    /// A constant is made again rather than spilled.
    fn typed_by_go(&mut self, row: &Row, value: Value, ty: Term) -> Result<Value, Problem> {
        let has_float_type = self.call("is_float_type", &[ty])?;
        if let Some((bit, is_float)) = self.claim.terms.as_const(has_float_type).zip(is_float_class(value.kind))
            && (bit == 1) != is_float
        {
            return Err(format!("{} cannot have that type", row.name).into());
        }
        let sort = self.claim.terms.sort(value.term);
        let is_whole = size_of(&self.claim.terms, ty)
            .is_some_and(|size| size >= if value.is_generic { sort.bits() / 8 } else { 8 });
        let is_in_register = value.parts.is_none() && sort.bits() > 0 && value.kind != Operand::Flags;
        if is_whole || !is_in_register || row.args.is_empty() || value.kind == Operand::Any {
            return Ok(value);
        }
        let (register, least) = (value.read(&mut self.claim.terms, Sort::U64)?, self.width_in_use(ty));
        let least = self.claim.terms.constant(least.into(), Sort::I64);
        let spilled = self.call("perhaps_spilled", &[register, ty, least])?;
        let term =
            if value.is_generic || sort.is_float() { self.claim.terms.scalar_in(spilled, sort) } else { spilled };
        Ok(Value { term, ..value })
    }

    /// Go's rules lend a new value the type of an argument, trusting it to be as wide as what an op reads of it.
    fn width_in_use(&self, ty: Term) -> u32 {
        let matched = self.steps.iter().filter(|step| step.side == Side::Left);
        let args = matched.flat_map(|step| step.row.args.iter().zip(&step.operands.args));
        let kinds =
            args.filter(|(_, arg)| arg.ty == ty).filter_map(|((_, kind), _)| self.model.language.sort_of(*kind));
        kinds.map(|sort| sort.bits() / 8).max().unwrap_or(0)
    }

    /// The users of the root were made for its type.
    pub(super) fn check_replacement(&mut self, left: &Value, right: &Value) -> Result<(), Problem> {
        const FAILURE: &str = "the result has another type than the value that it replaces";
        let is_made = self.steps.iter().any(|step| step.side == Side::Right && step.value.id == right.id);
        if self.is_go() {
            let terms = &self.claim.terms;
            let sorts = left.exact_sort(terms).zip(right.exact_sort(terms)).filter(|_| !self.model.has_registers);
            let is_float = |kind| matches!(kind, Operand::F32 | Operand::F64);
            let are_known = [left.kind, right.kind].iter().all(|kind| !matches!(kind, Operand::Any | Operand::Vec));
            let differs = sorts.is_some_and(|(x, y)| x.bits() != y.bits() && left.parts.is_none() && !is_made)
                || (are_known && is_float(left.kind) != is_float(right.kind));
            return if differs { Err(FAILURE.into()) } else { self.check_go_access_class(left, right) };
        }
        let alike = self.are_alike(left.ty, right.ty)?;
        self.keep(FAILURE, alike)?;
        // A machine op that changes no bit may give way to its argument, which lives as long.
        if is_made || left.is_generic {
            let traced = [self.call("IsTraced", &[left.ty])?, self.call("IsTraced", &[right.ty])?];
            let same = self.claim.terms.binary(Binary::Eq, traced[0], traced[1]);
            self.keep(FAILURE, same)?;
        }
        for (left, right) in left.parts.iter().zip(&right.parts).flat_map(|(left, right)| left.iter().zip(&**right)) {
            let alike = self.are_alike(left.ty, right.ty)?;
            self.keep(FAILURE, alike)?;
        }
        if let Some((left, right)) = left.yielded.as_ref().zip(right.yielded.as_ref())
            && !self.model.has_registers
        {
            let alike = self.are_alike(left.ty, right.ty)?;
            self.keep(FAILURE, alike)?;
        }
        Ok(())
    }

    /// The type of Go's load or store says in which class of registers the value is, and the instruction must agree.
    fn check_go_access_class(&mut self, left: &Value, right: &Value) -> Result<(), Problem> {
        let root = self.steps.iter().rfind(|step| step.side == Side::Left).expect("a pattern has a root");
        let made = self.steps.last().filter(|step| step.side == Side::Right && !step.row.is_generic());
        let access = made.and_then(|made| match root.row.name.as_str() {
            "Load" => Some((left.ty, right.kind)),
            "Store" => {
                let stored = made.operands.args.iter().position(|arg| arg.id == root.operands.args[1].id)?;
                Some((left.aux?, made.row.args[stored].1))
            }
            _ => None,
        });
        let Some((ty, is_float)) = access.and_then(|(ty, kind)| Some((ty, is_float_class(kind)?))) else {
            return Ok(());
        };
        let [found, wanted] = [self.call("is_float_type", &[ty])?, self.claim.terms.truth(is_float)];
        let goal = self.claim.terms.binary(Binary::Eq, found, wanted);
        self.owe("the instruction is for another class of registers than the type", goal);
        Ok(())
    }

    /// A traced pointer never leaves its object. One that is computed on the way to the result is known not to if the
    /// left side has it too, or touches memory there.
    pub(super) fn check_new_pointers(&mut self, result: &Value) -> Result<(), Problem> {
        if self.is_go() {
            return Ok(());
        }
        let steps = self.steps.clone();
        let (matched, made): (Vec<_>, Vec<_>) = steps.iter().partition(|step| step.side == Side::Left);
        let is_word = |this: &Self, value: &Value| {
            value.parts.is_none() && this.claim.terms.sort(value.term) == this.model.language.word()
        };
        for step in made.iter().filter(|step| step.value.id != result.id) {
            let is_computed =
                !step.operands.args.is_empty() && step.row.result != Operand::Any && step.accesses.is_empty();
            if !is_computed || !is_word(self, &step.value) {
                continue;
            }
            let (pointer, is_traced) = (step.value.term, self.call("IsTraced", &[step.value.ty])?);
            let mut reasons = Vec::new();
            for value in matched.iter().flat_map(|step| step.operands.args.iter().chain([&step.value])) {
                if is_word(self, value) {
                    let facts =
                        [self.call("IsPtr", &[value.ty])?, self.claim.terms.binary(Binary::Eq, pointer, value.term)];
                    reasons.push(self.claim.terms.all(&facts));
                }
            }
            let terms = &mut self.claim.terms;
            let address = terms.convert(pointer, Sort::U64);
            reasons.extend(matched.iter().flat_map(|step| &step.accesses).map(|access| access.covers(terms, address)));
            let is_inside = crate::claim::any(terms, &reasons);
            let goal = implies(terms, is_traced, is_inside);
            self.owe(format!("the new {} is a pointer that may lie outside its object", step.row.name), goal);
        }
        Ok(())
    }
}
