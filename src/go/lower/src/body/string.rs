//! Strings: constants, concatenation, and conversions to and from them.

use ingot_base::Pos;
use ingot_runtime::{MAX_INLINE_COMPARED_WORDS, Runtime, covering_accesses, widest_access};
use ingot_ssa::{Args, Aux, BlockId, LayoutData, Likely, Op, Ty, ValueId, word_size};
use ingot_types::tree::{BinaryOp, Expr, ExprKind};
use ingot_types::{Basic, Kind, Type};

use super::Lowering;
use super::emit::{element_of, is_string};
use super::operand::Operand;

/// How many bytes or runes the runtime expects in a buffer for a result that stays in the frame.
const BUFFER_LEN: u64 = 32;
const MAX_RUNE_BYTES: u64 = 4;

/// A string's address and length.
type Text = [ValueId; 2];

/// What a load from a string gives. Every target is little-endian.
pub(super) fn chunk_of(text: &[u8], offset: u64, width: Ty) -> i64 {
    text[offset as usize..][..width.size() as usize].iter().rfold(0, |chunk, &byte| chunk << 8 | i64::from(byte))
}

pub(super) fn is_byte_slice(ty: Type) -> bool {
    matches!(ty.shape(), Kind::Slice(elem) if elem.basic() == Some(Basic::Uint8))
}

impl<'a> Lowering<'a> {
    pub(super) fn string_constant(&mut self, text: &[u8]) -> Text {
        let bytes =
            if text.is_empty() { self.ssa.zero(Ty::Ptr) } else { self.ssa.address(Ty::Ptr, self.symbols.string(text)) };
        [bytes, self.word(text.len() as u64)]
    }

    /// Goes on if `bytes` points to `text`, and otherwise jumps to `differ`.
    pub(super) fn require_text(&mut self, bytes: ValueId, text: &[u8], differ: BlockId) {
        if text.len() as u64 > MAX_INLINE_COMPARED_WORDS * widest_access(1) {
            let [expected, len] = self.string_constant(text);
            let equal = self.runtime(Runtime::MemEqual, &[bytes, expected, len]);
            return self.require(equal[0], differ, Likely::Unknown);
        }
        for (offset, width) in covering_accesses(text.len() as u64, 1) {
            let found = self.ssa.load(width, bytes, offset as i64);
            let expected = self.ssa.int(width, chunk_of(text, offset, width));
            self.require_same(found, expected, differ);
        }
    }

    /// The value of an expression that is used at once and not kept, so that `string(bytes)` need not copy.
    pub(super) fn borrowed(&mut self, expr: &'a Expr) -> Operand {
        match &expr.kind {
            ExprKind::Convert(operand) if is_string(self.ty(expr)) && !self.is_ready(expr) => {
                let from = self.ty(operand);
                if !is_byte_slice(from) && !is_string(from) {
                    return self.value(expr);
                }
                let [start, len] = self.borrowed(operand).split();
                if is_byte_slice(from) {
                    self.report_read(start, len);
                }
                Operand::of(self.ty(expr), &[start, len])
            }
            _ => self.value(expr),
        }
    }

    pub(super) fn concatenation(&mut self, expr: &'a Expr) -> Operand {
        let strings = self.concatenated_operands(expr);
        self.ssa.set_pos(expr.pos);
        self.concatenate(self.ty(expr), &strings)
    }

    /// The values of the strings that a tree of `+` joins.
    pub(super) fn concatenated_operands(&mut self, expr: &'a Expr) -> Vec<Text> {
        let (mut operands, mut pending) = (Vec::new(), vec![expr]);
        while let Some(next) = pending.pop() {
            match &next.kind {
                ExprKind::Binary(BinaryOp::Add, x, y) if !self.is_ready(next) => pending.extend([&**y, x]),
                _ => operands.push(next),
            }
        }
        // The runtime may return an operand itself, unless there is another that is not empty.
        let is_copied = operands.iter().any(|it| matches!(&it.kind, ExprKind::Const(text) if !text.is_zero()));
        operands.into_iter().map(|it| if is_copied { self.borrowed(it) } else { self.value(it) }.split()).collect()
    }

    pub(super) fn concatenate(&mut self, ty: Type, strings: &[Text]) -> Operand {
        let function = match strings.len() {
            2 => Runtime::ConcatString2,
            3 => Runtime::ConcatString3,
            4 => Runtime::ConcatString4,
            5 => Runtime::ConcatString5,
            _ => return self.concatenate_list(Runtime::ConcatStrings, ty, strings),
        };
        self.with_buffer(function, BUFFER_LEN, strings.as_flattened(), ty)
    }

    fn concatenate_list(&mut self, function: Runtime, ty: Type, strings: &[Text]) -> Operand {
        let list = self.temporary(Basic::String.ty().array_of(strings.len() as u64));
        for (index, &part) in strings.as_flattened().iter().enumerate() {
            self.ssa.store(list, index as i64 * word_size() as i64, part);
        }
        let count = self.word(strings.len() as u64);
        self.with_buffer(function, BUFFER_LEN, &[list, count, count], ty)
    }

    /// Calls a function whose first parameter is a buffer that it may put its result in.
    fn with_buffer(&mut self, function: Runtime, size: u64, args: &[ValueId], ty: Type) -> Operand {
        let buffer = self.make(Op::Scratch, Aux::Layout(LayoutData::plain(size, MAX_RUNE_BYTES)), &[]);
        let args: Args = [buffer].iter().chain(args).copied().collect();
        Operand::of(ty, &self.runtime(function, &args))
    }

    /// From an integer, or from a slice of bytes or runes.
    pub(super) fn convert_to_string(&mut self, value: &Operand, to: Type) -> Operand {
        match value.ty.elem().map(Type::size) {
            Some(1) => self.with_buffer(Runtime::BytesToString, BUFFER_LEN, &value.parts()[..2], to),
            Some(_) => self.with_buffer(Runtime::RunesToString, BUFFER_LEN, value.parts(), to),
            None => {
                let code = self.resize(value.scalar(), super::emit::is_signed(value.ty), Ty::I64);
                self.with_buffer(Runtime::IntToString, MAX_RUNE_BYTES, &[code], to)
            }
        }
    }

    pub(super) fn string_to_slice(&mut self, operand: &'a Expr, to: Type, pos: Pos) -> Operand {
        let elem = element_of(to);
        match &operand.kind {
            ExprKind::Const(text) if elem.size() == 1 => {
                self.ssa.set_pos(pos);
                let layout = self.symbols.layout(elem.array_of(text.as_bytes().len() as u64));
                let (array, [bytes, len]) = (self.ssa.alloc(layout), self.string_constant(text.as_bytes()));
                if layout.size != 0 {
                    self.ssa.copy(layout, array, bytes);
                }
                Operand::of(to, &[array, len, len])
            }
            ExprKind::Binary(..) if elem.size() == 1 && !self.is_ready(operand) => {
                let strings = self.concatenated_operands(operand);
                self.ssa.set_pos(pos);
                self.concatenate_list(Runtime::ConcatBytes, to, &strings)
            }
            _ => {
                let text = self.parts(operand);
                self.ssa.set_pos(pos);
                let function = if elem.size() == 1 { Runtime::StringToBytes } else { Runtime::StringToRunes };
                self.with_buffer(function, BUFFER_LEN * elem.size(), &text, to)
            }
        }
    }

    /// The string in `[]byte(s)` or `[]rune(s)`.
    pub(super) fn converted_string<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Convert(operand) = &expr.kind else { return None };
        let is_slice = matches!(self.ty(expr).shape(), Kind::Slice(_));
        (is_slice && is_string(self.ty(operand)) && !self.is_ready(expr)).then_some(operand)
    }
}
