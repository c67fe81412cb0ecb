//! The pure ops. Cranelift's take their width from their operands, so one serves for each of ingot's widths.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use ingot_ssa::Op::{self, *};
use ingot_ssa::Value;

use crate::translate::{Translator, machine_type};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shift {
    Left,
    Signed,
    Unsigned,
}

impl Translator<'_> {
    pub fn int(&mut self, ty: ir::Type, number: i64) -> ir::Value {
        self.cursor.ins().iconst(ty, number & (u64::MAX >> (64 - ty.bits())) as i64)
    }

    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn widened(&mut self, value: ir::Value) -> ir::Value {
        if self.type_of(value) == types::I64 { value } else { self.cursor.ins().uextend(types::I64, value) }
    }

    pub fn arithmetic(&mut self, value: &Value, args: &[ir::Value]) -> Option<ir::Value> {
        let (ty, number) = (machine_type(value.ty), value.aux_int);
        // A constant divisor or count needs no guard, and hiding it behind one would cost Cranelift its own rules.
        let second = value.args.get(1).and_then(|&arg| self.func[self.func.resolve(arg)].as_const());
        let is_bounded = number != 0 || second.is_some_and(|count| (0..ty.bits().into()).contains(&count));
        let may_wrap = number == 0 && second.is_none_or(|divisor| divisor == -1);
        Some(match (value.op, args) {
            (Const8 | Const16 | Const32 | Const64 | ConstBool | ConstNil, []) => self.int(ty, number),
            (Const32F, []) => self.cursor.ins().f32const(f64::from_bits(number as u64) as f32),
            (Const64F, []) => self.cursor.ins().f64const(f64::from_bits(number as u64)),
            (OffPtr, &[p]) => self.cursor.ins().iadd_imm_s(p, number),
            (op, &[x]) => self.count_bits(op, x).or_else(|| self.unary(op, ty, x))?,
            (Div8 | Div16 | Div32 | Div64, &[x, y]) if may_wrap => self.wrapping_quotient(x, y),
            (Lsh8x64 | Lsh16x64 | Lsh32x64 | Lsh64x64, &[x, n]) => self.shift(Shift::Left, x, n, is_bounded),
            (Rsh8x64 | Rsh16x64 | Rsh32x64 | Rsh64x64, &[x, n]) => self.shift(Shift::Signed, x, n, is_bounded),
            (Rsh8Ux64 | Rsh16Ux64 | Rsh32Ux64 | Rsh64Ux64, &[x, n]) => self.shift(Shift::Unsigned, x, n, is_bounded),
            (Avg32u | Avg64u, &[x, y]) => {
                let (common, different) = (self.cursor.ins().band(x, y), self.cursor.ins().bxor(x, y));
                let half = self.cursor.ins().ushr_imm_u(different, 1);
                self.cursor.ins().iadd(common, half)
            }
            (op, &[x, y]) => self.binary(op, x, y)?,
            (CondSelect, &[x, y, condition]) => self.cursor.ins().select(condition, x, y),
            (FMA, &[x, y, z]) => self.cursor.ins().fma(x, y, z),
            _ => return None,
        })
    }

    fn count_bits(&mut self, op: Op, x: ir::Value) -> Option<ir::Value> {
        let (ty, ins) = (self.type_of(x), self.cursor.ins());
        let count = match op {
            Ctz8 | Ctz16 | Ctz32 | Ctz64 => ins.ctz(x),
            PopCount8 | PopCount16 | PopCount32 | PopCount64 => ins.popcnt(x),
            BitLen8 | BitLen16 | BitLen32 | BitLen64 => {
                let (zeros, width) = (ins.clz(x), self.int(ty, ty.bits().into()));
                self.cursor.ins().isub(width, zeros)
            }
            _ => return None,
        };
        Some(self.widened(count))
    }

    /// `ty` is the result's.
    fn unary(&mut self, op: Op, ty: ir::Type, x: ir::Value) -> Option<ir::Value> {
        let ins = self.cursor.ins();
        Some(match op {
            Convert | CvtBoolToUint8 => x,
            Neg8 | Neg16 | Neg32 | Neg64 => ins.ineg(x),
            Com8 | Com16 | Com32 | Com64 => ins.bnot(x),
            Not => ins.bxor_imm_u(x, 1),
            IsNonNil => ins.icmp_imm_u(IntCC::NotEqual, x, 0),
            Bswap16 | Bswap32 | Bswap64 => ins.bswap(x),
            SignExt8to16 | SignExt8to32 | SignExt8to64 | SignExt16to32 | SignExt16to64 | SignExt32to64 => {
                ins.sextend(ty, x)
            }
            ZeroExt8to16 | ZeroExt8to32 | ZeroExt8to64 | ZeroExt16to32 | ZeroExt16to64 | ZeroExt32to64 => {
                ins.uextend(ty, x)
            }
            Trunc16to8 | Trunc32to8 | Trunc64to8 | Trunc32to16 | Trunc64to16 | Trunc64to32 => ins.ireduce(ty, x),
            I32AsF32 | I64AsF64 | F32AsI32 | F64AsI64 => ins.bitcast(ty, MemFlagsData::new(), x),
            Cvt32to32F | Cvt32to64F | Cvt64to32F | Cvt64to64F => ins.fcvt_from_sint(ty, x),
            Cvt64Uto32F | Cvt64Uto64F => ins.fcvt_from_uint(ty, x),
            Cvt32Fto32 | Cvt32Fto64 | Cvt64Fto32 | Cvt64Fto64 => ins.fcvt_to_sint_sat(ty, x),
            Cvt32Fto64U | Cvt64Fto64U => ins.fcvt_to_uint_sat(ty, x),
            Cvt32Fto64F => ins.fpromote(ty, x),
            Cvt64Fto32F => ins.fdemote(ty, x),
            Neg32F | Neg64F => ins.fneg(x),
            Abs => ins.fabs(x),
            Sqrt | Sqrt32 => ins.sqrt(x),
            Floor => ins.floor(x),
            Ceil => ins.ceil(x),
            Trunc => ins.trunc(x),
            RoundToEven => ins.nearest(x),
            _ => return None,
        })
    }

    fn binary(&mut self, op: Op, x: ir::Value, y: ir::Value) -> Option<ir::Value> {
        let ins = self.cursor.ins();
        Some(match op {
            Add8 | Add16 | Add32 | Add64 | AddPtr => ins.iadd(x, y),
            Sub8 | Sub16 | Sub32 | Sub64 => ins.isub(x, y),
            Mul8 | Mul16 | Mul32 | Mul64 => ins.imul(x, y),
            Hmul32 | Hmul64 => ins.smulhi(x, y),
            Hmul32u | Hmul64u => ins.umulhi(x, y),
            Div8 | Div16 | Div32 | Div64 => ins.sdiv(x, y),
            Mod8 | Mod16 | Mod32 | Mod64 => ins.srem(x, y),
            Div8u | Div16u | Div32u | Div64u => ins.udiv(x, y),
            Mod8u | Mod16u | Mod32u | Mod64u => ins.urem(x, y),
            And8 | And16 | And32 | And64 | AndB => ins.band(x, y),
            Or8 | Or16 | Or32 | Or64 | OrB => ins.bor(x, y),
            Xor8 | Xor16 | Xor32 | Xor64 => ins.bxor(x, y),
            RotateLeft8 | RotateLeft16 | RotateLeft32 | RotateLeft64 => ins.rotl(x, y),
            Eq8 | Eq16 | Eq32 | Eq64 | EqB | EqPtr => ins.icmp(IntCC::Equal, x, y),
            Neq8 | Neq16 | Neq32 | Neq64 | NeqB | NeqPtr => ins.icmp(IntCC::NotEqual, x, y),
            Less8 | Less16 | Less32 | Less64 => ins.icmp(IntCC::SignedLessThan, x, y),
            Leq8 | Leq16 | Leq32 | Leq64 => ins.icmp(IntCC::SignedLessThanOrEqual, x, y),
            Less8U | Less16U | Less32U | Less64U => ins.icmp(IntCC::UnsignedLessThan, x, y),
            Leq8U | Leq16U | Leq32U | Leq64U => ins.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
            Add32F | Add64F => ins.fadd(x, y),
            Sub32F | Sub64F => ins.fsub(x, y),
            Mul32F | Mul64F => ins.fmul(x, y),
            Div32F | Div64F => ins.fdiv(x, y),
            Min32F | Min64F => ins.fmin(x, y),
            Max32F | Max64F => ins.fmax(x, y),
            Copysign => ins.fcopysign(x, y),
            Eq32F | Eq64F => ins.fcmp(FloatCC::Equal, x, y),
            Neq32F | Neq64F => ins.fcmp(FloatCC::NotEqual, x, y),
            Less32F | Less64F => ins.fcmp(FloatCC::LessThan, x, y),
            Leq32F | Leq64F => ins.fcmp(FloatCC::LessThanOrEqual, x, y),
            _ => return None,
        })
    }

    /// Cranelift's traps on the least integer over -1.
    fn wrapping_quotient(&mut self, x: ir::Value, y: ir::Value) -> ir::Value {
        let (one, minus_one) = (self.int(self.type_of(y), 1), self.int(self.type_of(y), -1));
        let negates = self.cursor.ins().icmp(IntCC::Equal, y, minus_one);
        let divisor = self.cursor.ins().select(negates, one, y);
        let (quotient, negated) = (self.cursor.ins().sdiv(x, divisor), self.cursor.ins().ineg(x));
        self.cursor.ins().select(negates, negated, quotient)
    }

    /// Cranelift reduces the count.
    fn shift(&mut self, kind: Shift, x: ir::Value, count: ir::Value, is_bounded: bool) -> ir::Value {
        let (ty, ins) = (self.type_of(x), self.cursor.ins());
        let shifted = match kind {
            Shift::Left => ins.ishl(x, count),
            Shift::Signed => ins.sshr(x, count),
            Shift::Unsigned => ins.ushr(x, count),
        };
        if is_bounded {
            return shifted;
        }
        let width = i64::from(ty.bits());
        let filler = if kind == Shift::Signed { self.cursor.ins().sshr_imm_u(x, width - 1) } else { self.int(ty, 0) };
        let is_small = self.cursor.ins().icmp_imm_u(IntCC::UnsignedLessThan, count, width);
        self.cursor.ins().select(is_small, shifted, filler)
    }

    /// The ops that have two results.
    pub fn pair(&mut self, op: Op, args: &[ir::Value]) -> Option<[ir::Value; 2]> {
        Some(match (op, args) {
            (Mul64uhilo, &[x, y]) => [self.cursor.ins().umulhi(x, y), self.cursor.ins().imul(x, y)],
            (Mul64uover, &[x, y]) => {
                let high = self.cursor.ins().umulhi(x, y);
                [self.cursor.ins().imul(x, y), self.cursor.ins().icmp_imm_u(IntCC::NotEqual, high, 0)]
            }
            (Add64carry | Sub64borrow, &[x, y, carry]) => {
                let (partial, first) = self.with_carry(op, x, y);
                let (result, second) = self.with_carry(op, partial, carry);
                let either = self.cursor.ins().bor(first, second);
                [result, self.widened(either)]
            }
            _ => return None,
        })
    }

    fn with_carry(&mut self, op: Op, x: ir::Value, y: ir::Value) -> (ir::Value, ir::Value) {
        let result = if op == Add64carry { self.cursor.ins().iadd(x, y) } else { self.cursor.ins().isub(x, y) };
        let (low, high) = if op == Add64carry { (result, x) } else { (x, y) };
        (result, self.cursor.ins().icmp(IntCC::UnsignedLessThan, low, high))
    }
}
