//! The built-in functions.

use ingot_data::pointer_ty;
use ingot_runtime::Runtime;
use ingot_ssa::{Args, Attrs, Op, Ty, ValueId};
use ingot_types::tree::{Builtin, Expr, Values};
use ingot_types::{Kind, Type};

use super::Lowering;
use super::append::{Appendee, made_length};
use super::emit::element_of;
use super::operand::Operand;
use super::string::is_byte_slice;

impl<'a> Lowering<'a> {
    /// The argument whose own operation is not done, because the built-in function has a cheaper way.
    pub(super) fn absorbed_argument(&self, builtin: Builtin, args: &'a Values) -> Option<&'a Expr> {
        let last = args.exprs.last()?;
        match builtin {
            Builtin::AppendSlice => made_length(last).map(|_| last),
            Builtin::Len => self.converted_string(last).map(|_| last),
            _ => None,
        }
    }

    pub(super) fn builtin(&mut self, expr: &'a Expr, builtin: Builtin, args: &'a [Expr]) -> Option<Operand> {
        let (ty, pos) = (self.ty(expr), expr.pos);
        self.ssa.set_pos(pos);
        let scalar = match builtin {
            Builtin::Append => return Some(self.append(Appendee::Value(&args[0]), &args[1..], pos)),
            Builtin::AppendSlice => return Some(self.append_slice(Appendee::Value(&args[0]), &args[1], pos)),
            Builtin::Make => return Some(self.make_builtin(expr, args)),
            Builtin::Min | Builtin::Max => return Some(self.extreme(builtin == Builtin::Max, args)),
            Builtin::Complex => return Some(Operand::of(ty, &[self.scalar(&args[0]), self.scalar(&args[1])])),
            Builtin::Recover => {
                // What it recovers depends on the frame that calls it.
                self.ssa.func.attrs |= Attrs::NO_INLINE;
                return Some(Operand::of(ty, &self.runtime(Runtime::Recover, &[])));
            }
            Builtin::UnsafeSlice | Builtin::UnsafeString => {
                return Some(self.unsafe_sequence(expr, &args[0], &args[1]));
            }
            Builtin::Real => self.parts(&args[0])[0],
            Builtin::Imag => self.parts(&args[0])[1],
            Builtin::Len => self.len(&args[0]),
            Builtin::Cap => self.measure(&args[0], Runtime::ChanCap, |(_, cap)| cap),
            Builtin::Copy => {
                let (target, source) = (self.value(&args[0]), self.borrowed(&args[1]));
                self.ssa.set_pos(pos);
                self.copy(&target, &source)
            }
            Builtin::New => {
                let address = match args {
                    [initial] => self.new_object(initial),
                    _ => self.ssa.alloc(self.symbols.layout(element_of(ty))),
                };
                self.retype(address, pointer_ty(element_of(ty)))
            }
            Builtin::UnsafeAdd => self.unsafe_add(&args[0], &args[1]),
            Builtin::UnsafeSliceData | Builtin::UnsafeStringData => self.unsafe_data(&args[0]),
            Builtin::Sizeof => self.word(self.ty(&args[0]).size()),
            Builtin::Alignof => self.word(self.ty(&args[0]).align()),
            Builtin::Offsetof { depth } => self.word(self.offset_of(&args[0], depth)),
            Builtin::Clear | Builtin::Close | Builtin::Delete | Builtin::Panic | Builtin::Print | Builtin::Println => {
                self.builtin_without_value(expr, builtin, args);
                return None;
            }
        };
        Some(Operand::of(ty, &[scalar]))
    }

    fn builtin_without_value(&mut self, expr: &'a Expr, builtin: Builtin, args: &'a [Expr]) {
        match builtin {
            Builtin::Delete => return self.map_delete(&args[0], &args[1], expr.pos),
            Builtin::Print | Builtin::Println => return self.print(args, builtin == Builtin::Println, expr.pos),
            _ => {}
        }
        let operand = self.value(&args[0]);
        self.ssa.set_pos(expr.pos);
        match (builtin, operand.ty.shape()) {
            (Builtin::Panic, _) => self.fail(Runtime::Panic, operand.parts()),
            (Builtin::Close, _) => drop(self.runtime(Runtime::CloseChan, operand.parts())),
            (_, Kind::Slice(elem)) => self.clear_elements(*elem, operand.scalar(), operand.parts()[1]),
            _ => {
                let descriptor = self.descriptor(operand.ty);
                self.runtime(Runtime::MapClear, &[descriptor, operand.scalar()]);
            }
        }
    }

    fn len(&mut self, operand: &'a Expr) -> ValueId {
        match self.converted_string(operand) {
            Some(text) if is_byte_slice(self.ty(operand)) => self.len(text),
            Some(text) => {
                let text = self.borrowed(text);
                self.runtime(Runtime::CountRunes, text.parts())[0]
            }
            None => self.measure(operand, Runtime::ChanLen, |(len, _)| len),
        }
    }

    fn measure(&mut self, operand: &'a Expr, of_channel: Runtime, pick: fn((ValueId, ValueId)) -> ValueId) -> ValueId {
        let value = self.borrowed(operand);
        match value.ty.pointee().unwrap_or(value.ty).shape() {
            Kind::Array(len, _) => self.word(*len),
            Kind::Map(..) => self.map_len(value.scalar()),
            Kind::Chan(..) => self.runtime(of_channel, value.parts())[0],
            _ => pick(self.extent(&value)),
        }
    }

    fn make_builtin(&mut self, expr: &'a Expr, sizes: &'a [Expr]) -> Operand {
        let (ty, mut sizes): (Type, Args) = (self.ty(expr), sizes.iter().map(|size| self.size(size)).collect());
        self.ssa.set_pos(expr.pos);
        if sizes.is_empty() {
            sizes.push(self.word(0));
        }
        match ty.shape() {
            Kind::Slice(_) => self.make_slice(ty, sizes[0], sizes[sizes.len() - 1]),
            Kind::Map(..) => self.make_map(ty, sizes[0]),
            _ => {
                if element_of(ty).size() >= Type::MAX_CHANNEL_ELEMENT {
                    self.reject(format_args!("channel element type too large (64 KiB or more) in {ty}"));
                }
                let descriptor = self.descriptor(ty);
                Operand::of(ty, &self.runtime(Runtime::MakeChan, &[descriptor, sizes[0]]))
            }
        }
    }

    /// `min` or `max`. Of equal operands, the first wins.
    fn extreme(&mut self, is_max: bool, args: &'a [Expr]) -> Operand {
        let mut best = self.value(&args[0]);
        for arg in &args[1..] {
            let next = self.value(arg);
            let float_op = match (self.ssa.ty(best.scalar()), is_max) {
                (Ty::F32, false) => Op::Min32F,
                (Ty::F32, true) => Op::Max32F,
                (Ty::F64, false) => Op::Min64F,
                (Ty::F64, true) => Op::Max64F,
                _ => {
                    let wins =
                        if is_max { self.ordered(&best, &next, false) } else { self.ordered(&next, &best, false) };
                    let parts = next.parts().iter().zip(best.parts()).map(|(&new, &old)| self.choose(wins, new, old));
                    best = Operand::of(best.ty, &parts.collect::<Args>());
                    continue;
                }
            };
            best = Operand::of(best.ty, &[self.combine(float_op, best.scalar(), next.scalar())]);
        }
        best
    }
}
