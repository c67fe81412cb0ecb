//! The op table's attributes, read once. The head of `src/backend/ops/arm64.ops` describes them.

use std::sync::LazyLock;

use ingot_codegen::{Constraints, In, Out, RegClass};
use ingot_ops::{Arch, OpInfo, Operand};
use ingot_ssa::{Func, Op, Value};

use crate::atomic::Atomic;

/// How an op is constrained and encoded.
#[derive(Default)]
pub struct Form {
    /// For each subset of `may_be_zero` that is zero.
    constraints: Vec<Constraints>,
    may_be_zero: Vec<usize>,
    /// `None` for an op that is encoded by hand.
    pub code: Option<u32>,
    /// By argument.
    pub ins: Vec<Field>,
    pub scaled: bool,
    pub immediate: Option<Immediate>,
    pub atomic: Option<Atomic>,
}

/// The part of an instruction that names a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    D,
    N,
    M,
    A,
    Data,
    SecondData,
    Base,
    Index,
}

#[derive(Clone, Copy)]
pub enum Immediate {
    /// The shift of the last operand, whether or not that is extended.
    Shift,
    Condition,
    Arithmetic,
    Logical,
    Left,
    Right,
    Rotate,
    Extract,
    Insert,
    LanesLeft,
    LanesRight,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let form = |op: &Op| if op.info().arch == Arch::Arm64 { Form::read(op.info()) } else { Form::default() };
    Op::ALL.iter().map(form).collect()
});

impl Form {
    pub fn of(op: Op) -> &'static Form {
        &FORMS[op as usize]
    }

    /// Which argument goes in `field`.
    pub fn arg_in(&self, field: Field) -> Option<usize> {
        self.ins.iter().position(|&other| other == field)
    }

    /// An argument that is the zero register needs none from the allocator.
    pub fn constraints(&self, func: &Func, value: &Value) -> &Constraints {
        let is_zero = |arg: &Value| arg.op == Op::Arm64MOVDconst && arg.aux_int == 0;
        let bit = |(bit, &index): (usize, &usize)| usize::from(is_zero(&func[value.args[index]])) << bit;
        &self.constraints[self.may_be_zero.iter().enumerate().map(bit).sum::<usize>()]
    }

    fn read(info: &OpInfo) -> Form {
        let may_be_zero: Vec<usize> = list(info, "zero").filter_map(|index| index.parse().ok()).collect();
        let with_zeros = |subset: usize| {
            let mut ins = vec![In::Reg; info.args.len()];
            let zeros = may_be_zero.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 != 0);
            zeros.for_each(|(_, &index)| ins[index] = In::Unused);
            constraints(info, ins)
        };
        Form {
            constraints: (0..1 << may_be_zero.len()).map(with_zeros).collect(),
            code: info.attribute("code").map(code),
            ins: info.attribute("in").unwrap_or("").chars().map(field).collect(),
            scaled: info.has("scaled"),
            immediate: info.attribute("imm").map(immediate),
            atomic: info
                .attribute("atomic")
                .zip(info.attribute("size"))
                .map(|(name, size)| Atomic::new(name, code(size))),
            may_be_zero,
        }
    }
}

fn list(info: &OpInfo, name: &str) -> impl Iterator<Item = &'static str> + use<> {
    info.attribute(name).into_iter().flat_map(|text| text.split(','))
}

fn constraints(info: &OpInfo, ins: Vec<In>) -> Constraints {
    let outs: &[Out] = match (info.result, info.attribute("atomic")) {
        _ if info.has("early") => &[Out::Early],
        _ if info.has("in_place") => &[Out::Reuse(0)],
        (Operand::Tuple, _) => &[Out::Reg, Out::Flags],
        (Operand::Mem | Operand::Flags, None | Some("store")) => &[],
        _ => &[Out::Reg],
    };
    let temps = list(info, "temps").map(|word| if word == "f" { RegClass::Float } else { RegClass::Int });
    let (ins, temps) = (ins.leak(), temps.collect::<Vec<_>>().leak());
    Constraints { ins, outs, temps, clobbers_flags: info.has("clobbers_flags"), ..Constraints::NONE }
}

pub fn code(text: &str) -> u32 {
    let hex = |word| u32::from_str_radix(word, 16).unwrap_or_else(|_| panic!("the op table has the code {text}"));
    text.split('+').map(hex).sum()
}

fn field(letter: char) -> Field {
    match letter {
        'd' => Field::D,
        'n' => Field::N,
        'm' => Field::M,
        'a' => Field::A,
        't' => Field::Data,
        'u' => Field::SecondData,
        'b' => Field::Base,
        'x' => Field::Index,
        _ => panic!("the op table names the field {letter}"),
    }
}

fn immediate(name: &str) -> Immediate {
    match name {
        "shift" | "extend" => Immediate::Shift,
        "cond" => Immediate::Condition,
        "arith" => Immediate::Arithmetic,
        "logical" => Immediate::Logical,
        "left" => Immediate::Left,
        "right" => Immediate::Right,
        "rotate" => Immediate::Rotate,
        "extract" => Immediate::Extract,
        "insert" => Immediate::Insert,
        "lanes_left" => Immediate::LanesLeft,
        "lanes_right" => Immediate::LanesRight,
        _ => panic!("the op table names the immediate {name}"),
    }
}
