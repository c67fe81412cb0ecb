//! The op table's attributes, read once. The head of `src/backend/ops/amd64.ops` describes them.

use std::sync::LazyLock;

use ingot_codegen::{Constraints, In, Inst, Out, Reg, RegClass, RegSet};
use ingot_ops::{Arch, AuxIntKind, OpInfo, Operand};
use ingot_ssa::{Op, Value};

use crate::encode::{Map, Opcode};

/// How an op is constrained and encoded.
pub struct Form {
    pub constraints: Constraints,
    /// For vectors of 256 bits.
    pub wide_constraints: Constraints,
    /// `None` for an op that is encoded by hand.
    pub code: Option<Code>,
    /// By argument.
    pub ins: Vec<Field>,
    pub out: Field,
    pub scale: u8,
    pub merges: bool,
    /// The load and the comparison that it is made of.
    pub splits: Option<(Op, Op)>,
    /// For a conditional move, the one of the opposite condition.
    pub commuted: Option<Op>,
    packed_aux: bool,
}

#[derive(Clone, Copy)]
pub struct Code {
    pub opcode: Opcode,
    /// What ModRM's reg field holds if no operand does.
    pub extension: u8,
    /// Of an operand, in bytes.
    pub size: usize,
    pub immediate: Immediate,
}

/// The part of an instruction that names a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Implicit,
    Reg,
    Rm,
    Base,
    Index,
    Vex,
    Opcode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Immediate {
    None,
    Byte,
    Full,
    Shortest,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| Op::ALL.iter().map(|op| Form::read(op.info())).collect());

impl Form {
    pub fn of(op: Op) -> &'static Form {
        &FORMS[op as usize]
    }

    /// Which argument goes in `field`.
    pub fn arg_in(&self, field: Field) -> Option<usize> {
        self.ins.iter().position(|&other| other == field)
    }

    /// The number of the register that goes in `field`.
    pub fn register_in(&self, field: Field, inst: &Inst) -> Option<u8> {
        match self.arg_in(field) {
            Some(index) => Some(inst.ins[index].number()),
            None => (self.out == field).then(|| inst.outs[0].number()),
        }
    }

    /// The displacement of an op that has an address.
    pub fn offset(&self, value: &Value) -> i32 {
        value.aux_int as i32
    }

    pub fn immediate(&self, value: &Value) -> i64 {
        if self.packed_aux { value.aux_int >> 32 } else { value.aux_int }
    }

    fn read(info: &'static OpInfo) -> Form {
        let is_x86 = matches!(info.arch, Arch::Amd64 | Arch::I386);
        let attribute = |name| info.attribute(name).filter(|_| is_x86);
        let op = |name| Op::by_name(info.arch, name).unwrap_or_else(|| panic!("{} splits into {name}", info.name));
        let constraints = if is_x86 { constraints(info) } else { Constraints::NONE };
        Form {
            constraints,
            wide_constraints: if info.result == Operand::Vector {
                Constraints { outs: &[Out::Reg], ..constraints }
            } else {
                constraints
            },
            code: attribute("code").map(|text| code(text, attribute("imm"))),
            ins: attribute("in").unwrap_or("").chars().map(field).collect(),
            out: attribute("out").and_then(|text| text.chars().next()).map_or(Field::Implicit, field),
            scale: attribute("scale").and_then(|text| text.parse().ok()).unwrap_or(1),
            merges: attribute("merges").is_some(),
            splits: attribute("splits").and_then(|text| text.split_once(',')).map(|(load, test)| (op(load), op(test))),
            commuted: opposite_move(info).filter(|_| is_x86),
            packed_aux: info.aux_int == AuxIntKind::ValAndOff,
        }
    }
}

fn opposite_move(info: &OpInfo) -> Option<Op> {
    const OPPOSITES: [(&str, &str); 5] = [("EQ", "NE"), ("LT", "GE"), ("LE", "GT"), ("CS", "CC"), ("LS", "HI")];
    let (size, condition) = info.name.strip_prefix("CMOV")?.split_at_checked(1)?;
    let mut pairs = OPPOSITES.into_iter().flat_map(|(first, second)| [(first, second), (second, first)]);
    let (_, opposite) = pairs.find(|pair| pair.0 == condition)?;
    Op::by_name(info.arch, &format!("CMOV{size}{opposite}"))
}

fn constraints(info: &OpInfo) -> Constraints {
    let list = |name| info.attribute(name).into_iter().flat_map(|text| text.split(','));
    let ins = list("takes").map(|word| match word {
        "any" => In::Reg,
        "late" => In::Late,
        name => In::Fixed(register(name)),
    });
    let named_outs = list("gives").map(|word| match word {
        "any" => Out::Reg,
        "early" => Out::Early,
        "flags" => Out::Flags,
        name => Out::Fixed(register(name)),
    });
    let first = if info.has("in_place") { Out::Reuse(0) } else { Out::Reg };
    let outs = match (info.result, info.pair) {
        _ if info.has("gives") => named_outs.collect(),
        (_, Some([_, Operand::Flags])) => vec![first, Out::Flags],
        (Operand::Mem, _) if info.has("in_place") => vec![first],
        (Operand::Mem | Operand::Flags | Operand::Void, _) => Vec::new(),
        _ => vec![first],
    };
    let temps = list("temps").map(|word| if word == "f" { RegClass::Float } else { RegClass::Int });
    Constraints {
        ins: ins.collect::<Vec<_>>().leak(),
        outs: outs.leak(),
        temps: temps.collect::<Vec<_>>().leak(),
        clobbers: RegSet::of(&list("clobbers").map(register).collect::<Vec<_>>()),
        clobbers_flags: info.has("clobbers_flags"),
    }
}

fn register(name: &str) -> Reg {
    let number = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].iter().position(|known| name.ends_with(known));
    Reg::int(number.unwrap_or_else(|| panic!("the op table names the register {name}")) as u8)
}

fn field(letter: char) -> Field {
    match letter {
        '-' => Field::Implicit,
        'r' => Field::Reg,
        'm' => Field::Rm,
        'b' => Field::Base,
        'x' => Field::Index,
        'v' => Field::Vex,
        'o' => Field::Opcode,
        _ => panic!("the op table names the field {letter}"),
    }
}

fn code(text: &str, immediate: Option<&str>) -> Code {
    let hex = |word| u8::from_str_radix(word, 16).unwrap_or_else(|_| panic!("the op table has the code {text}"));
    let (words, extension) = text.split_once('/').map_or((text, None), |(words, digit)| (words, Some(hex(digit))));
    let mut words = words.rsplit('.');
    let mut opcode = Opcode::new(hex(words.next().unwrap_or("")));
    let mut size = 4;
    for word in words {
        match word {
            "lock" => opcode = opcode.locked(),
            "vex" => opcode.vex = true,
            "rm8" => opcode.byte_rm = true,
            "0f" => opcode.map = Map::X0F,
            "0f38" => opcode.map = Map::X0F38,
            "0f3a" => opcode.map = Map::X0F3A,
            "B" => size = 1,
            "W" => size = 2,
            "L" => size = 4,
            "Q" => size = 8,
            prefix => opcode.prefix = hex(prefix),
        }
    }
    opcode = opcode.sized(size);
    opcode.byte_reg &= extension.is_none();
    let immediate = match immediate {
        None => Immediate::None,
        Some("b") => Immediate::Byte,
        Some("s") if size > 1 => Immediate::Shortest,
        Some(_) => Immediate::Full,
    };
    Code { opcode, extension: extension.unwrap_or(0), size: size as usize, immediate }
}
