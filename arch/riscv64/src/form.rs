//! The op table's attributes, read once. The head of `src/backend/ops/riscv64.ops` describes them.

use std::sync::LazyLock;

use ingot_codegen::{Constraints, In, Out, RegClass};
use ingot_ops::{Arch, OpInfo, Operand};
use ingot_ssa::{Func, Op, Value};

use crate::atomic::Atomic;
use crate::bulk::Bulk;

/// How an op is constrained and encoded.
#[derive(Default)]
pub struct Form {
    /// For each subset of `may_be_zero` that is zero.
    constraints: Vec<Constraints>,
    may_be_zero: Vec<usize>,
    /// By argument.
    pub ins: Vec<Field>,
    pub encoding: Encoding,
}

/// The part of an instruction that names a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    First,
    Second,
    Third,
    Base,
}

#[derive(Clone, Copy, Default)]
pub enum Encoding {
    OnRegisters(u32),
    /// The form on two registers, whose second is the aux_int.
    OnImmediate(u32),
    Access(u32),
    Choice,
    Atomic(Atomic),
    Bulk(Bulk),
    #[default]
    ByHand,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let form = |op: &Op| if op.info().arch == Arch::Riscv64 { Form::read(op.info()) } else { Form::default() };
    Op::ALL.iter().map(form).collect()
});

pub fn is_zero(value: &Value) -> bool {
    value.op == Op::Riscv64LI && value.aux_int == 0
}

impl Form {
    pub fn of(op: Op) -> &'static Form {
        &FORMS[op as usize]
    }

    /// Whether its first argument is the base of an address.
    pub fn has_base(&self) -> bool {
        self.ins.first() == Some(&Field::Base)
    }

    /// An argument that is the zero register needs none from the allocator.
    pub fn constraints(&self, func: &Func, value: &Value) -> &Constraints {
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
            ins: info.attribute("in").unwrap_or("stu").chars().map(field).collect(),
            encoding: encoding(info),
            may_be_zero,
        }
    }
}

fn list(info: &OpInfo, name: &str) -> impl Iterator<Item = &'static str> + use<> {
    info.attribute(name).into_iter().flat_map(|text| text.split(','))
}

fn constraints(info: &OpInfo, ins: Vec<In>) -> Constraints {
    let outs: &[Out] = match info.result {
        _ if info.has("early") => &[Out::Early],
        _ if info.has("in_place") => &[Out::Reuse(0)],
        Operand::Mem if info.yields.is_none() => &[],
        _ => &[Out::Reg],
    };
    let temps = list(info, "temps").map(|word| if word == "f" { RegClass::Float } else { RegClass::Int });
    Constraints { ins: ins.leak(), outs, temps: temps.collect::<Vec<_>>().leak(), ..Constraints::NONE }
}

fn encoding(info: &OpInfo) -> Encoding {
    let size = || sum(info.attribute("size").unwrap_or_else(|| panic!("{} has no size", info.name))).into();
    match info.attribute("code").map(sum) {
        Some(code) if info.has("imm") => Encoding::OnImmediate(code),
        Some(code) if info.may_fault => Encoding::Access(code),
        Some(code) => Encoding::OnRegisters(code),
        None if info.has("condition") => Encoding::Choice,
        None if let Some(name) = info.attribute("atomic") => Encoding::Atomic(Atomic::new(name, size())),
        None if let Some(name) = info.attribute("block") => Encoding::Bulk(Bulk::new(name, size())),
        None => Encoding::ByHand,
    }
}

fn sum(text: &str) -> u32 {
    let hex = |word| u32::from_str_radix(word, 16).unwrap_or_else(|_| panic!("the op table has the number {text}"));
    text.split('+').map(hex).sum()
}

fn field(letter: char) -> Field {
    match letter {
        's' => Field::First,
        't' => Field::Second,
        'u' => Field::Third,
        'b' => Field::Base,
        _ => panic!("the op table names the field {letter}"),
    }
}
