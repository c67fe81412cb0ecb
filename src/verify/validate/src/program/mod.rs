//! A function in the few forms that the proof and the runs both understand.
//!
//! Memory is no value here, since a block's values are in running order. Go-level ops and inlined calls are written out.

mod convention;
mod flow;
mod frames;
mod halves;
mod lower;
mod runtime;

use std::fmt;
use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use ingot_base::Pos;
use ingot_ssa::{Abi, Aux, BlockId, Layout, Op, Sym, Ty};
use smallvec::SmallVec;

pub use self::lower::lower;
use crate::meaning::Meaning;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Before, Side::After];

    pub fn other(self) -> Side {
        if self == Side::Before { Side::After } else { Side::Before }
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}

/// Those of the function's own values keep their numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(u32);
entity_impl!(Register, "r");

/// The entry is the first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);
entity_impl!(Label, "label");

/// Those of the function's own slots keep their numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

pub type Registers = SmallVec<[Register; 4]>;

pub struct Program {
    pub blocks: PrimaryMap<Label, Block>,
    pub types: PrimaryMap<Register, Ty>,
    /// How many registers are values of the function itself.
    pub own_registers: u32,
    pub objects: PrimaryMap<ObjectId, Object>,
    /// Where each register is set. A phi has no index.
    pub homes: SecondaryMap<Register, Option<(Label, Option<u32>)>>,
    /// Words of read-only data, each a number or an address.
    pub constants: Vec<(Sym, i64, Word)>,
    /// The callees, written out on the second side, whose frames last here though an address in them may outlive the call.
    pub outlived: Vec<Sym>,
    /// A deferred call may see the frame after a panic.
    pub has_defer: bool,
    /// Some loop has two entries, so the blocks' lists of loops are wrong, and it can only be run.
    pub is_irreducible: bool,
    /// How many instructions and blocks can run.
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Bits(u64),
    /// The data ends after so many bytes of it.
    Tail(u64, u8),
    Address(Sym),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Object {
    pub size: u64,
    pub kind: ObjectKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ObjectKind {
    Slot {
        pinned: bool,
    },
    /// Made anew, and zeroed, each time that its `Create` runs.
    New {
        descriptor: Option<Sym>,
    },
    /// A parameter, or the result of a call, that is passed in memory.
    Passed,
}

pub struct Block {
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
    pub pos: Pos,
    /// The block of the function itself that it starts.
    pub origin: Option<BlockId>,
    pub phis: Registers,
    pub predecessors: u32,
    /// Its place in reverse postorder.
    pub rank: u32,
    /// The headers of the loops that it is in, from the outermost.
    pub loops: SmallVec<[Label; 2]>,
}

pub enum Exit {
    /// Its last instruction is an event that does not come back.
    End,
    Jump(Edge),
    /// The first edge is taken if the condition holds.
    Branch(Register, [Edge; 2]),
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::End => &[],
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
        }
    }
}

pub struct Edge {
    pub to: Label,
    /// Each phi with its input.
    pub moves: Vec<(Register, Register)>,
}

pub struct Instruction {
    pub action: Action,
    pub args: Registers,
    /// A write gives the register of its memory.
    pub results: Registers,
    pub pos: Pos,
    /// It stands for a Go-level op that this step may carry out in ways that the validator does not know.
    pub is_open: bool,
    /// How many bytes further on than its meaning says it finds memory.
    pub displacement: u8,
}

#[derive(Clone)]
pub enum Action {
    /// With the object that holds it, if it is passed in memory.
    Parameter(u32, Option<ObjectId>),
    Symbol(Sym),
    /// The address of a slot.
    Slot(ObjectId),
    /// A slot's contents become undefined.
    Undefine(ObjectId),
    Create(ObjectId),
    /// The address of an immutable copy of the operands.
    Box,
    Copy,
    Compute(&'static Meaning, i64),
    /// An op with no meaning and no effect.
    Unknown(Op, i64),
    /// Whether the collector is marking, which can change at any time.
    CollectorFlag,
    /// The program may rely on its operand being true.
    Assume,
    /// The validator relies on that, and must show it.
    Expect,
    /// It panics, with the other operands in its message, unless the first is true.
    Check(Op, i64),
    Event(Box<Event>),
}

/// Something that the world outside the function sees. It may then change all of shared memory.
#[derive(Clone)]
pub struct Event {
    pub kind: EventKind,
    pub operands: SmallVec<[Passed; 4]>,
    /// For each result, its number, and the object that holds it if it is passed in memory.
    pub results: SmallVec<[(u32, Option<ObjectId>); 4]>,
}

/// What an event sees of an operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Passed {
    Bits(u32),
    /// So many bytes at that address.
    Behind(u64),
}

impl Passed {
    fn of((ty, layout): (Ty, Option<Layout>)) -> Passed {
        layout.map_or(Passed::Bits(8 * ty.size() as u32), |layout| Passed::Behind(layout.size))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum EventKind {
    Return,
    Exit,
    /// Its result says whether the function resumes here after a panic.
    Recovery,
    /// The first operand is the code, or a closure.
    Call {
        through_closure: bool,
        shape: Shape,
        /// What C's conventions go by besides: signs, fields, and which arguments are variadic.
        prototype: Option<Abi>,
    },
    /// An op with an effect and no meaning.
    Other(Op, i64, Aux),
}

/// The sizes of the parameters and of the results of a call, and which are floats.
pub type Shape = [SmallVec<[(u64, bool); 4]>; 2];

impl EventKind {
    pub fn is_last(&self) -> bool {
        matches!(self, EventKind::Return | EventKind::Exit)
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            EventKind::Return => f.write_str("return"),
            EventKind::Exit => f.write_str("exit"),
            EventKind::Recovery => f.write_str("defer"),
            EventKind::Call { .. } => f.write_str("call"),
            EventKind::Other(op, ..) => op.fmt(f),
        }
    }
}

impl Program {
    pub const ENTRY: Label = Label(0);

    /// How many bits of a register its type says are there.
    pub fn width(&self, register: Register) -> u32 {
        crate::meaning::width_of_type(self.types[register])
    }

    pub fn definition(&self, register: Register) -> Option<&Instruction> {
        let (label, index) = self.homes[register]?;
        self.blocks[label].instructions.get(index? as usize)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.values().flat_map(|block| &block.instructions)
    }

    pub fn is_header(&self, label: Label) -> bool {
        self.blocks[label].loops.last() == Some(&label)
    }

    pub fn has_vectors(&self) -> bool {
        self.instructions().flat_map(|it| &it.results).any(|&result| self.types[result].is_vector())
    }

    pub fn has_loops(&self) -> bool {
        self.blocks.values().any(|block| !block.loops.is_empty())
    }

    /// The function that an event calls by name.
    pub fn callee(&self, instruction: &Instruction) -> Option<Sym> {
        let Action::Event(event) = &instruction.action else { return None };
        let EventKind::Call { through_closure: false, .. } = event.kind else { return None };
        if let Action::Symbol(sym) = self.definition(instruction.args[0])?.action { Some(sym) } else { None }
    }
}
