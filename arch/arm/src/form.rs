//! The op table's attributes, read once. The head of `src/backend/ops/arm.ops` describes them.

use std::sync::LazyLock;

use ingot_codegen::{Constraints, In, Out, Reg, RegClass, RegSet};
use ingot_ops::{Arch, OpInfo, Operand};
use ingot_ssa::Op;

/// How an op is constrained and encoded.
pub struct Form {
    pub constraints: Constraints,
    /// `None` for an op that is encoded by hand.
    pub code: Option<u32>,
    pub then: Option<u32>,
    /// By argument, and by result.
    pub ins: Vec<Field>,
    pub outs: Vec<Field>,
    pub extra: Option<Extra>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// The number of its lowest bit.
    At(u8),
    Base,
    Stored,
}

/// What an instruction takes besides its registers.
#[derive(Clone, Copy)]
pub enum Extra {
    Value,
    Shift,
    MoveIn,
    MoveOut,
}

static FORMS: LazyLock<Vec<Option<Form>>> =
    LazyLock::new(|| Op::ALL.iter().map(|op| (op.info().arch == Arch::Arm).then(|| Form::read(op.info()))).collect());

impl Form {
    /// `None` for a generic op.
    pub fn of(op: Op) -> Option<&'static Form> {
        FORMS[op as usize].as_ref()
    }

    pub fn has_address(&self) -> bool {
        self.ins.first() == Some(&Field::Base)
    }

    fn read(info: &OpInfo) -> Form {
        let extra = info.attribute("imm").or(info.attribute("via")).map(|word| match word {
            "value" => Extra::Value,
            "shift" => Extra::Shift,
            "in" => Extra::MoveIn,
            "out" => Extra::MoveOut,
            _ => panic!("the op table names the operand {word}"),
        });
        let has_result = !matches!(info.result, Operand::Mem | Operand::Flags);
        Form {
            constraints: constraints(info),
            code: info.attribute("code").map(code),
            then: info.attribute("then").map(code),
            ins: info.attribute("in").unwrap_or("").chars().map(field).collect(),
            outs: info.attribute("out").unwrap_or(if has_result { "d" } else { "" }).chars().map(field).collect(),
            extra,
        }
    }
}

fn constraints(info: &OpInfo) -> Constraints {
    let numbers = |name| info.attribute(name).into_iter().flat_map(|text| text.split(',')).flat_map(str::parse);
    let outs = match (info.result, info.pair) {
        _ if info.has("gives") => numbers("gives").map(Reg::int).map(Out::Fixed).collect(),
        _ if info.has("in_place") => vec![Out::Reuse(0)],
        (_, Some([_, Operand::Flags])) => vec![Out::Reg, Out::Flags],
        (_, Some(_)) => vec![Out::Reg, Out::Reg],
        (Operand::Mem | Operand::Flags, _) => Vec::new(),
        _ => vec![Out::Reg],
    };
    Constraints {
        ins: Vec::from_iter(numbers("takes").map(Reg::int).map(In::Fixed)).leak(),
        outs: outs.leak(),
        temps: vec![RegClass::Int; numbers("temps").next().unwrap_or(0).into()].leak(),
        clobbers: RegSet::of(&Vec::from_iter(numbers("clobbers").map(Reg::int))),
        clobbers_flags: info.has("clobbers_flags"),
    }
}

fn code(text: &str) -> u32 {
    let hex = |word| u32::from_str_radix(word, 16).unwrap_or_else(|_| panic!("the op table has the code {text}"));
    text.split('+').map(hex).sum()
}

fn field(letter: char) -> Field {
    match letter {
        'n' => Field::At(16),
        'd' => Field::At(12),
        's' => Field::At(8),
        'm' => Field::At(0),
        'b' => Field::Base,
        't' => Field::Stored,
        _ => panic!("the op table names the field {letter}"),
    }
}
