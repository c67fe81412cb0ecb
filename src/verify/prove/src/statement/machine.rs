//! What an instruction asks of the processor, and of the ops behind its arguments.

use ingot_rulegen::meaning::{Binary, Problem, Sort, Term};
use ingot_rulegen::table::{AuxKind, Operand, Row};

use super::value::Value;
use super::{Operands, Stater};
use crate::claim::{any, implies};

impl Stater<'_> {
    /// An op on the left has run, so the processor has its feature.
    pub(super) fn check_feature(&mut self, row: &Row) -> Result<(), Problem> {
        let Some(feature) = row.attribute("needs") else { return Ok(()) };
        let (is_found, level_of) = (self.call(&format!("fixed_{feature}"), &[])?, format!("level_of_{feature}"));
        let mut is_there = self.claim.terms.with_constant(Binary::Eq, is_found, 1);
        if self.model.language.definition(&level_of).is_some() {
            let levels = [self.call(&level_of, &[])?, self.call("level", &[])?];
            let is_implied = self.claim.terms.binary(Binary::Leq, levels[0], levels[1]);
            is_there = self.claim.terms.binary(Binary::Or, is_there, is_implied);
        } else if !row.is_generic() {
            return Err(Problem::Unknown(level_of));
        } else if self.model.has_registers {
            // Every processor of this kind can do the op.
            return Ok(());
        }
        self.keep(format!("{} needs {feature}, which the processor may lack", row.name), is_there)
    }

    fn is_op(&mut self, value: &Value, op: &str) -> Result<Term, Problem> {
        self.graph.name(value);
        let ops = [self.call("Op", &[value.id.0])?, self.call(&format!("Op{op}"), &[])?];
        Ok(self.claim.terms.binary(Binary::Eq, ops[0], ops[1]))
    }

    /// What ingot's encoders take for granted. A symbol or a slot comes with the base SB or SP, in the argument `p`, or
    /// in an index `i` that is not scaled. SB
    /// is no register, so it stands nowhere else, and never beside an index.
    pub(super) fn check_encoding(&mut self, row: &Row, operands: &Operands) -> Result<(), Problem> {
        if self.is_go() || !self.model.has_registers {
            return Ok(());
        }
        let symbol = operands.aux.filter(|_| !row.is_generic() && matches!(row.aux, Some((_, AuxKind::Sym))));
        let is_nil = symbol.map(|symbol| self.claim.terms.with_constant(Binary::Eq, symbol, 0));
        let is_indexed = row.args.iter().any(|(name, _)| name == "i");
        let mut bases = Vec::from_iter(is_nil);
        for ((name, kind), arg) in row.args.iter().zip(&operands.args) {
            if *kind == Operand::Flags && row.has("raw_flags") {
                let is_inverted = self.is_op(arg, "InvertFlags")?;
                let is_real = self.claim.terms.negation(is_inverted);
                self.keep(format!("{} cannot read inverted flags", row.name), is_real)?;
            }
            if *kind == Operand::Flags || self.model.language.sort_of(*kind) == Some(Sort::Mem) {
                continue;
            }
            let is_static = self.is_op(arg, "SB")?;
            let may_be_static = match is_nil {
                Some(is_nil) if name == "p" && !is_indexed => self.claim.terms.negation(is_nil),
                _ => self.claim.terms.truth(false),
            };
            let is_allowed = implies(&mut self.claim.terms, is_static, may_be_static);
            self.keep(format!("SB cannot be the argument {name} of this {}", row.name), is_allowed)?;
            if name == "p" || (name == "i" && row.attribute("scale") == Some("1")) {
                bases.extend([is_static, self.is_op(arg, "SP")?]);
            }
        }
        if symbol.is_some() {
            let has_base = any(&mut self.claim.terms, &bases);
            self.keep(format!("{} has a symbol, so its base must be SP or SB", row.name), has_base)?;
        }
        Ok(())
    }

    /// A generic op of ingot's cannot do without its aux. An `aux_int` holds a float in 64 bits, and widening a
    /// signalling NaN changes it.
    pub(super) fn check_aux(&mut self, row: &Row, operands: &Operands) -> Result<(), Problem> {
        if let Some(float) = operands.aux_int.filter(|&it| self.claim.terms.sort(it) == Sort::Float { bits: 32 }) {
            let is_quiet = self.call("survives_widening", &[float])?;
            self.keep(format!("{} cannot hold a signalling NaN", row.name), is_quiet)?;
        }
        let Some(aux) = operands.aux.filter(|_| row.is_generic() && !self.is_go()) else { return Ok(()) };
        let is_nil = self.claim.terms.with_constant(Binary::Eq, aux, 0);
        let is_there = self.claim.terms.negation(is_nil);
        self.keep(format!("{} needs its aux", row.name), is_there)
    }
}
