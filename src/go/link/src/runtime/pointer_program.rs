//! Tells the collector which words of a section of variables are pointers.
//!
//! The runtime runs a small program to get a bit for each word. A byte `n` below 128 is followed by `n` bits; 0x80 is
//! followed by a length and a count, and repeats the latest bits; 0 ends it.

use crate::Error;
use crate::bytes::{Put, WORD};
use crate::descriptor::{Descriptor, Shape};
use crate::layout::Section;
use crate::symbols::Symbols;

const MAX_LITERAL: usize = 120;
const REPEAT: u8 = 0x80;
/// A shorter run of zeros is cheaper as it is.
const MIN_RUN: u64 = 32;

#[derive(Default)]
struct Program {
    bytes: Vec<u8>,
    /// Bits that are not yet written.
    literal: Vec<bool>,
    /// How many words it has described, those too.
    words: u64,
}

pub fn of_section(symbols: &Symbols, section: &Section) -> Result<Vec<u8>, Error> {
    let mut program = Program::default();
    for item in section.items.iter().filter(|item| item.size >= WORD) {
        let missing = || Error(format!("missing Go type information for global symbol {}", symbols.name(item.id)));
        let ty = symbols.descriptor(symbols.go_type(item.id)).ok_or_else(missing)?;
        program.value(symbols, ty, (item.offset / WORD).into());
    }
    program.zeros_until(section.size / u64::from(WORD));
    program.flush();
    program.bytes.push(0);
    Ok(program.bytes)
}

impl Program {
    fn value(&mut self, symbols: &Symbols, ty: Descriptor, start: u64) {
        let words = |bytes| bytes / u64::from(WORD);
        if ty.pointer_bytes() == 0 {
            return;
        }
        if let Some(mask) = ty.pointer_mask() {
            self.zeros_until(start);
            let bit = |word: u64| mask.get((word / 8) as usize).is_some_and(|byte| byte >> (word % 8) & 1 != 0);
            (0..words(ty.pointer_bytes())).for_each(|word| self.bit(bit(word)));
        } else if ty.shape() == Shape::Array {
            let element = symbols.descriptor(ty.part(0)).expect("an array's descriptor brings its element's");
            self.value(symbols, element, start);
            self.zeros_until(start + words(element.size()));
            self.repeat(words(element.size()), ty.length() - 1);
        } else {
            for field in ty.fields() {
                let part = symbols.descriptor(field.ty).expect("a struct's descriptor brings its fields'");
                self.value(symbols, part, start + words(field.offset));
            }
        }
    }

    fn bit(&mut self, is_pointer: bool) {
        if self.literal.len() == MAX_LITERAL {
            self.flush();
        }
        self.literal.push(is_pointer);
        self.words += 1;
    }

    fn zeros_until(&mut self, word: u64) {
        let count = word - self.words;
        if count < MIN_RUN {
            (0..count).for_each(|_| self.bit(false));
        } else {
            self.bit(false);
            self.repeat(1, count - 1);
        }
    }

    fn repeat(&mut self, length: u64, times: u64) {
        if times > 0 {
            self.flush();
            self.bytes.u8(REPEAT).unsigned(length).unsigned(times);
            self.words += length * times;
        }
    }

    fn flush(&mut self) {
        if !self.literal.is_empty() {
            self.bytes.push(self.literal.len() as u8);
            let byte = |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
            self.bytes.extend(self.literal.chunks(8).map(byte));
            self.literal.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_gap_is_one_zero_repeated() {
        let mut program = Program::default();
        program.zeros_until(2);
        program.bit(true);
        program.zeros_until(204);
        program.bit(true);
        program.flush();
        assert_eq!(program.bytes, [4, 0b0100, REPEAT, 1, 0xc8, 1, 1, 1]);
    }
}
