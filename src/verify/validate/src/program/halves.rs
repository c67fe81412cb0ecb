//! Ops on vectors of 256 bits, as the same op on each half. A value's own register holds its lower half.

use ingot_ssa::{Op, Ty, ValueId};

use super::lower::{Body, Lowerer};
use super::{Action, Registers};
use crate::meaning::Meaning;

impl Lowerer<'_> {
    /// `lower` has the operands for the lower half, which start with an address if the op's aux is one.
    pub(super) fn by_halves(
        &mut self,
        body: &Body,
        id: ValueId,
        meaning: Option<&'static Meaning>,
        lower: &Registers,
    ) -> Result<(), String> {
        let value = &body.func[id];
        let number = |attribute| value.op.info().attribute(attribute).and_then(|text| text.parse::<usize>().ok());
        let operands = [lower.clone(), lower.iter().map(|&operand| body.upper(operand).unwrap_or(operand)).collect()];
        let result = body.register(id);
        let joined = number("joined");
        let results = match (body.upper(result), joined) {
            (Some(upper), _) => [result, upper],
            (None, None) => [result, self.program.types.push(value.ty)],
            (None, Some(_)) => [(); 2].map(|()| self.program.types.push(Ty::I64)),
        };
        if let Some(half) = number("gathers") {
            results
                .into_iter()
                .zip(&operands[half])
                .for_each(|(result, &source)| self.emit(Action::Copy, &[source], &[result]));
            return Ok(());
        }
        let meaning = meaning.ok_or_else(|| format!("{} has no meaning", value.op))?;
        for (half, (operands, result)) in (0..).zip(operands.iter().zip(results)) {
            self.displacement = half * Ty::V128.vector_size() as u8;
            self.emit(Action::Compute(meaning, value.aux_int), operands, &[result]);
        }
        self.displacement = 0;
        let whole = match joined {
            None => return Ok(()),
            Some(_) if value.ty == Ty::Bool => self.op(Op::OrB, Ty::Bool, 0, &results),
            Some(shift) => {
                let count = self.number(shift as i64);
                let high = self.op(Op::Lsh64x64, Ty::I64, 0, &[results[1], count]);
                self.op(Op::Or64, Ty::I64, 0, &[results[0], high])
            }
        };
        self.emit(Action::Copy, &[whole], &[result]);
        Ok(())
    }
}
