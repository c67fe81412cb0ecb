//! The expressions that find a variable, and lists of them.

use std::ops::Range;

use gimli::{
    DW_LLE_base_addressx, DW_LLE_end_of_list, DW_LLE_offset_pair, DW_OP_breg0, DW_OP_constu, DW_OP_deref, DW_OP_fbreg,
    DW_OP_piece, DW_OP_reg0, DW_OP_regx, DW_OP_stack_value,
};
use ingot_codegen::{Location, Whereabouts};
use ingot_ssa::Sym;

use super::{Dialect, Link, Piece};

/// So many registers have an opcode of their own, and all that can hold an address are among them.
const SHORT_REGISTERS: u8 = 32;

impl Piece {
    /// `size` is that of the variable.
    pub(super) fn expression(&mut self, location: &Location, size: u64) {
        let parts = match location {
            Location::At(address) => return self.push_value(*address),
            Location::Parts(parts) if parts[0].0.ty.size() == size => return self.scalar(parts[0].1),
            Location::Parts(parts) => parts,
        };
        // A piece with no location stands for padding, or for what is no longer there.
        let mut end = 0;
        for &(part, place) in parts {
            self.piece(part.offset - end);
            self.scalar(place);
            self.piece(part.ty.size() as u32);
            end = part.offset + part.ty.size() as u32;
        }
        self.piece(size as u32 - end);
    }

    fn piece(&mut self, size: u32) {
        if size > 0 {
            self.put(&[DW_OP_piece.0]).unsigned(size);
        }
    }

    fn scalar(&mut self, place: Whereabouts) {
        match place {
            Whereabouts::Register(number @ ..SHORT_REGISTERS) => self.put(&[DW_OP_reg0.0 + number]),
            Whereabouts::Register(number) => self.put(&[DW_OP_regx.0]).unsigned(number.into()),
            Whereabouts::Frame(offset) => self.put(&[DW_OP_fbreg.0]).signed(offset.into()),
            Whereabouts::Constant(_) | Whereabouts::FrameAddress(_) => {
                self.push_value(place);
                self.put(&[DW_OP_stack_value.0])
            }
        };
    }

    fn push_value(&mut self, place: Whereabouts) {
        match place {
            Whereabouts::Register(number) => self.put(&[DW_OP_breg0.0 + number, 0]),
            Whereabouts::Frame(offset) => self.put(&[DW_OP_fbreg.0]).signed(offset.into()).put(&[DW_OP_deref.0]),
            Whereabouts::FrameAddress(offset) => self.put(&[DW_OP_fbreg.0]).signed(offset.into()),
            Whereabouts::Constant(bits) => self.put(&[DW_OP_constu.0]).long(bits),
        };
    }

    /// `expression` is room to work in.
    pub(super) fn location_list(
        &mut self,
        sym: Sym,
        list: &[(Range<u32>, Location)],
        size: u64,
        dialect: Dialect,
        expression: &mut Piece,
    ) {
        if dialect.is_version_5 {
            self.put(&[DW_LLE_base_addressx.0]).link(Link::AddressIndex(sym));
        }
        for (range, location) in list {
            expression.bytes.clear();
            expression.expression(location, size);
            let length = expression.bytes.len();
            if dialect.is_version_5 {
                self.put(&[DW_LLE_offset_pair.0]).unsigned(range.start).unsigned(range.end).unsigned(length as u32);
            } else {
                self.link(Link::UnitOffset(sym, range.start)).link(Link::UnitOffset(sym, range.end));
                self.put(&(length as u16).to_le_bytes());
            }
            self.put(&expression.bytes);
        }
        if dialect.is_version_5 {
            self.put(&[DW_LLE_end_of_list.0])
        } else {
            self.end_list()
        };
    }
}
