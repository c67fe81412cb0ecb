//! Division by constants, rewritten and then interpreted, against Rust's own arithmetic.

use ingot_base::Pos;
use ingot_ssa::{Abi, Builder, Func, Interpreter, Op, Param, Sig, Signature, Symbol, Ty, ValueId, verify};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Copy, Debug)]
struct Kind {
    bits: u32,
    signed: bool,
}

impl Kind {
    fn op(self, name: &str) -> Op {
        let suffix = if self.signed || name.ends_with('q') { "" } else { "u" };
        Op::by_name(ingot_ops::Arch::Generic, &format!("{name}{}{suffix}", self.bits)).unwrap()
    }

    fn ty(self) -> Ty {
        Ty::int(u64::from(self.bits / 8)).unwrap()
    }

    fn number(self, bits: u64) -> i128 {
        let high = bits << (64 - self.bits);
        if self.signed { (high as i64 >> (64 - self.bits)).into() } else { (high >> (64 - self.bits)).into() }
    }

    fn bits_of(self, number: i128) -> u64 {
        number as u64 & u64::MAX >> (64 - self.bits)
    }

    /// `body` gets the dividend and the divisor.
    fn rewritten(self, c: u64, results: [Ty; 2], body: impl Fn(&mut Builder, [ValueId; 2]) -> [ValueId; 2]) -> Func {
        let (params, results) = (vec![Param::scalar(self.ty())], results.map(Param::scalar).to_vec());
        let sig = Sig::new(Signature { abi: Abi::Registers, params, results });
        let mut builder = Builder::new(Symbol::func("f"), sig, Pos { file: "f.go".into(), line: 1, col: 1 });
        let operands = [builder.args()[0], builder.int(self.ty(), Kind { signed: true, ..self }.number(c) as i64)];
        let results = body(&mut builder, operands);
        builder.ret(&results);
        let mut func = builder.finish();
        for phase in [ingot_rules::generic, ingot_rules::divisible, ingot_rules::divmod] {
            phase(&mut func);
            verify(&func).unwrap();
        }
        assert_eq!(count(&func, "Div") + count(&func, "Mod"), 0, "{self:?} by {c}");
        func
    }

    fn is_multiple(self, builder: &mut Builder, operands: [ValueId; 2], comparison: &str) -> ValueId {
        let compared = [builder.op(self.op("Mod"), self.ty(), &operands), builder.int(self.ty(), 0)];
        builder.op(self.op(comparison), Ty::Bool, &compared)
    }

    /// One gives the quotient and the remainder, the other whether that is zero and whether it is not.
    fn functions(self, c: u64) -> [Func; 2] {
        let ty = self.ty();
        let divide =
            self.rewritten(c, [ty; 2], |b, operands| ["Div", "Mod"].map(|name| b.op(self.op(name), ty, &operands)));
        let test = self
            .rewritten(c, [Ty::Bool; 2], |b, operands| ["Eq", "Neq"].map(|name| self.is_multiple(b, operands, name)));
        [divide, test]
    }

    fn check(self, c: u64, dividends: impl IntoIterator<Item = u64>) {
        let [divide, test] = self.functions(c);
        let mut interpreter = Interpreter::new(&[]);
        for x in dividends {
            let (quotient, rest) = (self.number(x) / self.number(c), self.number(x) % self.number(c));
            let wanted = [[self.bits_of(quotient), self.bits_of(rest)], [(rest == 0).into(), (rest != 0).into()]];
            assert_eq!(
                [&divide, &test].map(|func| interpreter.call(func, &[x]).unwrap()),
                wanted,
                "{self:?}: {x} by {c}"
            );
        }
    }
}

fn count(func: &Func, prefix: &str) -> usize {
    func.live_values().filter(|&value| func[value].op.name().starts_with(prefix)).count()
}

#[test]
fn every_byte_divides_every_byte() {
    for signed in [false, true] {
        (1..256).for_each(|c| Kind { bits: 8, signed }.check(c, 0..256));
    }
}

/// The results of a function of one block, by the constant folder, which is far quicker than the interpreter.
fn folded(func: &Func, x: i64, known: &mut Vec<i64>) -> [i64; 2] {
    known.resize(func.values.len(), 0);
    for &id in &func[func.entry()].values {
        let value = &func[id];
        let operands = [0, 1, 2].map(|at| value.args.get(at).map_or(0, |arg| known[arg.as_u32() as usize]));
        known[id.as_u32() as usize] = match value.op {
            Op::MakeResult => return [operands[0], operands[1]],
            Op::Arg | Op::InitMem => x,
            op => value.as_const().or_else(|| ingot_rules::fold(op, value.aux_int, operands)).unwrap(),
        };
    }
    unreachable!("it returns")
}

/// A quotient by multiplying never decreases, so it is right everywhere if it is right on both sides of each step.
#[test]
fn every_16_bit_divisor_is_right_around_each_of_its_multiples() {
    let mut known = Vec::new();
    for (signed, range) in [(false, 0..=65535), (true, -32768..=32767i64)] {
        let kind = Kind { bits: 16, signed };
        for c in range.clone().filter(|&c| c != 0) {
            let [divide, test] = kind.functions(c as u64);
            let multiples = (range.start() / c.abs()..=range.end() / c.abs()).map(|quotient| quotient * c.abs());
            for x in multiples
                .flat_map(|at| at - 1..=at + 1)
                .chain([*range.start(), *range.end()])
                .filter(|x| range.contains(x))
            {
                let found = [&divide, &test].map(|func| folded(func, (x as i16).into(), &mut known).map(|n| n as u16));
                let wanted = [[x / c, x % c], [(x % c == 0).into(), (x % c != 0).into()]];
                assert_eq!(found, wanted.map(|pair| pair.map(|n| n as u16)), "{x} by {c}");
            }
        }
    }
}

#[test]
fn divisibility_rotates_unless_the_quotient_is_wanted() {
    let kind = Kind { bits: 64, signed: false };
    let alone =
        kind.rewritten(10, [Ty::I64, Ty::Bool], |b, operands| [operands[0], kind.is_multiple(b, operands, "Eq")]);
    assert_eq!((count(&alone, "Rotate"), count(&alone, "Hmul")), (1, 0));
    let both = kind.rewritten(10, [Ty::I64, Ty::Bool], |b, operands| {
        [b.op(Op::Div64u, Ty::I64, &operands), kind.is_multiple(b, operands, "Eq")]
    });
    assert_eq!(count(&both, "Rotate"), 0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A reciprocal's error is greatest at the last multiples before each end of the range.
    #[test]
    fn wide_quotients_are_right_at_the_ends(
        bits in prop::sample::select(vec![16u32, 32, 64]), signed: bool, x: u64,
        c in (any::<i64>(), 0..64u32, any::<bool>(), -1..=1i64),
    ) {
        let kind = Kind { bits, signed };
        let c = if c.2 { c.0 >> c.1 } else { (1i64 << c.1).wrapping_add(c.3) } as u64;
        prop_assume!(kind.number(c) != 0);
        let ends = [x, 0, u64::MAX, 1 << (bits - 1), (1 << (bits - 1)) - 1].map(|end| kind.number(end));
        let multiples = ends.map(|end| end - end % kind.number(c));
        let near = ends.into_iter().chain(multiples).flat_map(|at| [at - 1, at, at + 1]);
        kind.check(c, near.map(|x| kind.bits_of(x)));
    }
}
