//! Runs an op on vectors of 256 bits, by the meaning that its row gives for 128.

use super::meaning::Meaning;
use super::{Frame, Interpreter, Register, Stop};
use crate::{Ty, Value};

impl Interpreter<'_> {
    pub(super) fn by_halves(&mut self, frame: &Frame, value: &Value, address: u64) -> Result<Register, Stop> {
        let info = value.op.info();
        let number = |attribute| info.attribute(attribute).and_then(|text| text.parse::<usize>().ok());
        let half_of = |arg, half: usize| {
            let arg = frame.func.resolve(arg);
            frame.values[arg][if frame.func[arg].ty == Ty::V256 { half } else { 0 }]
        };
        if let Some(half) = number("gathers") {
            return Ok([half_of(value.args[0], half), half_of(value.args[1], half)]);
        }
        let meaning = Meaning::of(info, false, &frame.types(&value.args), value.ty)?;
        let mut halves = [0; 2];
        for (half, result) in halves.iter_mut().enumerate() {
            let args = value.args.iter().map(|&arg| half_of(arg, half));
            let displacement = half as u64 * Ty::V128.vector_size();
            *result =
                meaning.run_displaced(displacement, value.aux_int, address, args, &mut self.memory, self.junk)?[0];
        }
        Ok(number("joined").map_or(halves, |shift| [halves[0] | halves[1] << shift, 0]))
    }

    /// What the end of a wide stretch does to the registers.
    pub(super) fn forget_upper_halves(&self, frame: &mut Frame) {
        for value in frame.func.live_values().filter(|&value| frame.func[value].ty == Ty::V256) {
            frame.values[value][1] = self.junk.into();
        }
    }
}
