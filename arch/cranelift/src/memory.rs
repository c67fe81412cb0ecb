//! Loads, stores, and the copying and clearing of blocks, for which Cranelift has no instruction.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use ingot_ssa::{Op, Value};

use crate::translate::Translator;

const LONGEST_UNROLLED: i64 = 64;

fn plain() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl Translator<'_> {
    pub fn load(&mut self, ty: ir::Type, address: ir::Value, offset: i32) -> ir::Value {
        self.cursor.ins().load(ty, plain(), address, offset)
    }

    /// For a `Store`, a `Move` or a `Zero`.
    pub fn write(&mut self, value: &Value) {
        let (to, size) = (self.get(value.args[0]), value.aux_int);
        let from = (value.op != Op::Zero).then(|| self.get(value.args[1]));
        if let (Op::Store, Some(stored)) = (value.op, from) {
            self.cursor.ins().store(plain(), stored, to, 0);
            return;
        }
        let mut done = 0;
        if size > LONGEST_UNROLLED {
            done = size - size % 8;
            self.transfer_words(to, from, done);
        }
        for ty in [types::I64, types::I32, types::I16, types::I8] {
            while done + i64::from(ty.bytes()) <= size {
                self.transfer(ty, to, from, done as i32);
                done += i64::from(ty.bytes());
            }
        }
    }

    /// A loop over `size` bytes, which is at least one word.
    fn transfer_words(&mut self, to: ir::Value, from: Option<ir::Value>, size: i64) {
        let (start, dfg) = (self.int(types::I64, 0), &mut self.cursor.func.dfg);
        let (head, after) = (dfg.make_block(), dfg.make_block());
        let offset = dfg.append_block_param(head, types::I64);
        self.cursor.ins().jump(head, &[start.into()]);
        self.cursor.insert_block(head);
        let (to, from) = (self.cursor.ins().iadd(to, offset), from.map(|from| self.cursor.ins().iadd(from, offset)));
        self.transfer(types::I64, to, from, 0);
        let next = self.cursor.ins().iadd_imm_s(offset, 8);
        let goes_on = self.cursor.ins().icmp_imm_s(IntCC::UnsignedLessThan, next, size);
        self.cursor.ins().brif(goes_on, head, &[next.into()], after, &[]);
        self.cursor.insert_block(after);
    }

    /// With no source, it stores zero.
    fn transfer(&mut self, ty: ir::Type, to: ir::Value, from: Option<ir::Value>, offset: i32) {
        let part = match from {
            Some(from) => self.load(ty, from, offset),
            None => self.int(ty, 0),
        };
        self.cursor.ins().store(plain(), part, to, offset);
    }
}
