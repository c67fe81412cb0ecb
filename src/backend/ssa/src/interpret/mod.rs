//! Runs functions of generic or machine ops, each op by the meaning in its row of the op table.
//!
//! Since one memory is live at a time and a block's values are in running order, a value of type `Mem` needs no
//! contents: each store goes straight to the one [`Memory`].

mod languages;
mod meaning;
mod memory;
mod vectors;

use std::fmt;

use cranelift_entity::SecondaryMap;
use ingot_base::low_word;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::languages::language_of;
use self::meaning::Meaning;
pub use self::memory::Memory;
use crate::{Aux, BlockId, BlockKind, Func, Layout, Op, SlotId, Sym, Ty, ValueId, word_size};

const DEFAULT_FUEL: u64 = 1_000_000;
/// It is not zero, so that code which relies on it goes wrong.
const DEFAULT_JUNK: u64 = 0xa5c3_96e1_7b4d_d2b9;
const DEFAULT_MAX_DEPTH: usize = 200;
const MAX_OBJECT: u64 = 1 << 26;
/// The size of a data symbol, which has no declaration.
const SYMBOL_SIZE: usize = 4096;

/// Why a run gave no results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    NilCheck,
    BoundsCheck {
        kind: i64,
        x: u64,
        y: u64,
    },
    /// It reached an `Exit` block.
    Exit,
    /// It touched memory outside every object.
    Fault,
    /// An op's precondition failed, as in a division by zero.
    Undefined,
    /// An op has no meaning.
    Unsupported(&'static str),
    UnknownFunction(Sym),
    /// It ran out of fuel, stack or memory.
    Exhausted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::NilCheck => f.write_str("a nil check failed"),
            Stop::BoundsCheck { x, y, .. } => write!(f, "a bounds check of {x} against {y} failed"),
            Stop::Exit => f.write_str("an Exit block was reached"),
            Stop::Fault => f.write_str("memory outside every object was touched"),
            Stop::Undefined => f.write_str("an op's precondition failed"),
            Stop::Unsupported(op) => write!(f, "{op} cannot be interpreted"),
            Stop::UnknownFunction(sym) => write!(f, "{} is not defined", **sym),
            Stop::Exhausted => f.write_str("the run is too long, too deep or too large"),
        }
    }
}

/// Takes a function and its arguments, and gives its results.
pub type Host<'a> = &'a mut dyn FnMut(Sym, &[u64], &mut Memory) -> Result<Vec<u64>, Stop>;

pub struct Interpreter<'a> {
    pub memory: Memory,
    /// How many more values and branches may run.
    pub fuel: u64,
    /// What unspecified bits hold.
    pub junk: u64,
    /// How deep calls may nest. Each takes some of the thread's own stack.
    pub max_depth: usize,
    /// Stands in for the functions that the module lacks.
    pub host: Option<Host<'a>>,
    /// The value at which a run first stopped.
    pub stopped_at: Option<ingot_base::Pos>,
    /// Whether a speculative op has given junk because its promise failed.
    pub has_broken_promise: bool,
    module: &'a [Func],
    addresses: FxHashMap<Sym, u64>,
    depth: usize,
}

/// What a value holds. The second part is for a pair, or for the upper half of a vector of 256 bits.
type Register = [u128; 2];

struct Frame<'f> {
    func: &'f Func,
    args: &'f [u64],
    closure: u64,
    values: SecondaryMap<ValueId, Register>,
    slots: SecondaryMap<SlotId, u64>,
    /// The results of the latest op of type `Mem` that has any.
    results: Vec<u64>,
    /// The function that a tail call has named, with its arguments.
    successor: Option<(Sym, Vec<u64>)>,
}

enum Ending {
    Return(Vec<u64>),
    TailCall(Sym, Vec<u64>),
}

impl Frame<'_> {
    fn get(&self, value: ValueId) -> u64 {
        self.values[self.func.resolve(value)][0] as u64
    }

    fn all(&self, values: &[ValueId]) -> Vec<u64> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn types(&self, values: &[ValueId]) -> SmallVec<[Ty; 4]> {
        values.iter().map(|&value| self.func[value].ty).collect()
    }
}

impl<'a> Interpreter<'a> {
    /// `module` holds the functions that may be called.
    pub fn new(module: &'a [Func]) -> Self {
        let (memory, addresses) = Default::default();
        Interpreter {
            memory,
            fuel: DEFAULT_FUEL,
            junk: DEFAULT_JUNK,
            max_depth: DEFAULT_MAX_DEPTH,
            host: None,
            stopped_at: None,
            has_broken_promise: false,
            module,
            addresses,
            depth: 0,
        }
    }

    /// Each argument and result is the bits of one SSA value. Results are zero-extended.
    pub fn call(&mut self, func: &Func, args: &[u64]) -> Result<Vec<u64>, Stop> {
        let results = self.enter(func, args, 0)?;
        let low_bits = |(word, (ty, _)): (u64, (Ty, _))| word & u64::MAX.unbounded_shr(64 - 8 * ty.size() as u32);
        Ok(results.into_iter().zip(func.sig.result_values()).map(low_bits).collect())
    }

    /// A symbol's object starts out zero.
    pub fn address_of(&mut self, sym: Sym) -> u64 {
        *self.addresses.entry(sym).or_insert_with(|| self.memory.allocate(SYMBOL_SIZE))
    }

    /// Gives a symbol an object of this size, and returns its address.
    pub fn define(&mut self, sym: Sym, size: usize) -> u64 {
        *self.addresses.entry(sym).insert_entry(self.memory.allocate(size)).get()
    }

    fn allocate(&mut self, layout: Layout) -> Result<u64, Stop> {
        self.spend(layout.size / 256)?;
        if layout.size > MAX_OBJECT { Err(Stop::Exhausted) } else { Ok(self.memory.allocate(layout.size as usize)) }
    }

    fn spend(&mut self, fuel: u64) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Stop::Exhausted)?;
        Ok(())
    }

    fn enter(&mut self, func: &Func, args: &[u64], closure: u64) -> Result<Vec<u64>, Stop> {
        if self.depth == self.max_depth {
            return Err(Stop::Exhausted);
        }
        self.depth += 1;
        let mut ending = self.run_in_frame(func, args, closure);
        while let Ok(Ending::TailCall(sym, args)) = ending {
            ending = match self.module.iter().find(|func| func.sym == sym) {
                Some(callee) => self.run_in_frame(callee, &args, 0),
                None => self.call_symbol(sym, &args, 0).map(Ending::Return),
            };
        }
        self.depth -= 1;
        ending.map(|(Ending::Return(results) | Ending::TailCall(_, results))| results)
    }

    fn run_in_frame(&mut self, func: &Func, args: &[u64], closure: u64) -> Result<Ending, Stop> {
        let args = self.hand_over(args, func.sig.param_values())?;
        let (values, slots, results, successor) = Default::default();
        let mut frame = Frame { func, args: &args, closure, values, slots, results, successor };
        let results = self.run(&mut frame)?;
        let ending = match frame.successor {
            Some((callee, args)) => Ok(Ending::TailCall(callee, args)),
            None => self.hand_over(&results, func.sig.result_values()).map(Ending::Return),
        };
        frame.slots.values().for_each(|&slot| self.memory.free(slot));
        ending
    }

    /// Copies what is passed in memory.
    fn hand_over(
        &mut self,
        words: &[u64],
        kinds: impl Iterator<Item = (Ty, Option<Layout>)>,
    ) -> Result<Vec<u64>, Stop> {
        let pass = |(&word, (_, layout)): (&u64, (Ty, Option<Layout>))| {
            let Some(layout) = layout else { return Ok(word) };
            let (copy, size) = (self.allocate(layout)?, layout.size as usize);
            let bytes = self.memory.bytes(low_word(word), size).ok_or(Stop::Fault)?.to_vec();
            self.memory.bytes(copy, size).ok_or(Stop::Fault)?.copy_from_slice(&bytes);
            Ok(copy)
        };
        words.iter().zip(kinds).map(pass).collect()
    }

    fn run(&mut self, frame: &mut Frame) -> Result<Vec<u64>, Stop> {
        let func = frame.func;
        let mut block = func.entry();
        loop {
            self.spend(1 + func[block].values.len() as u64)?;
            for &value in func[block].values.iter().filter(|&&value| !matches!(func[value].op, Op::Phi | Op::Copy)) {
                let stop_here = |stopped_at: &mut Option<_>| _ = stopped_at.get_or_insert(func.pos(func[value].loc));
                frame.values[value] = self.value(frame, value).inspect_err(|_| stop_here(&mut self.stopped_at))?;
                if frame.successor.is_some() {
                    return Ok(Vec::new());
                }
            }
            if func[block].kind == BlockKind::Ret {
                return Ok(frame.all(&func[func.resolve(func[block].controls[0])].args));
            }
            let edge = *func[block].succs.get(self.branch(frame, block)?).ok_or(Stop::Undefined)?;
            block = edge.block;
            // Phis take their inputs all at once.
            let phis = func[block].values.iter().filter(|&&value| func[value].op == Op::Phi);
            let inputs: Vec<_> = phis.map(|&phi| (phi, frame.values[func.arg(phi, edge.index as usize)])).collect();
            for (phi, input) in inputs {
                frame.values[phi] = input;
            }
        }
    }

    /// The index of the successor that is taken.
    fn branch(&mut self, frame: &Frame, block: BlockId) -> Result<usize, Stop> {
        let block = &frame.func[block];
        let (info, controls) = (block.kind.info(), frame.all(&block.controls));
        match block.kind {
            BlockKind::Plain | BlockKind::Defer => Ok(0),
            BlockKind::Exit => Err(Stop::Exit),
            BlockKind::JumpTable => Ok(low_word(controls[0]) as usize),
            _ => {
                let meaning = Meaning::of(info, true, &[], Ty::Void)?;
                let [taken, _] =
                    meaning.run(block.aux_int, 0, controls.into_iter().map(u128::from), &mut self.memory, self.junk)?;
                Ok(usize::from(taken & 1 == 0))
            }
        }
    }

    fn value(&mut self, frame: &mut Frame, id: ValueId) -> Result<Register, Stop> {
        let value = &frame.func[id];
        let index = value.aux_int as usize;
        let word = match value.op {
            Op::Arg => *frame.args.get(index).ok_or(Stop::Undefined)?,
            Op::SelectN => *frame.results.get(index).ok_or(Stop::Undefined)?,
            Op::Select0 | Op::Select1 => {
                frame.values[frame.func.arg(id, 0)][usize::from(value.op == Op::Select1)] as u64
            }
            Op::Capture => {
                let (offset, size) = record_fields(&frame.func.captures).nth(index).ok_or(Stop::Undefined)?;
                self.memory.load(frame.closure + offset, size).ok_or(Stop::Fault)?
            }
            Op::GetClosurePtr => frame.closure,
            Op::FuncValue => self.closure(value.aux, &[], &[])?,
            Op::InitMem
            | Op::MakeResult
            | Op::VarDef
            | Op::KeepAlive
            | Op::NameVariable
            | Op::AssumeLength
            | Op::Escape => 0,
            Op::UnsafeBegin | Op::UnsafeEnd | Op::PubBarrier | Op::PrefetchCache | Op::PrefetchCacheStreamed => 0,
            Op::WideBegin | Op::WideEnd => {
                self.forget_upper_halves(frame);
                0
            }
            Op::Alloc | Op::MakeClosure | Op::StaticCall | Op::RuntimeCall | Op::ClosureCall | Op::IndirectCall => {
                frame.results = self.results(frame, id)?;
                0
            }
            Op::Load if value.ty == Ty::Bool && self.memory.byte(low_word(frame.get(value.args[0]))) > Some(1) => {
                return Err(Stop::Undefined);
            }
            _ => return self.by_meaning(frame, id),
        };
        Ok([word.into(), 0])
    }

    fn results(&mut self, frame: &mut Frame, id: ValueId) -> Result<Vec<u64>, Stop> {
        let value = &frame.func[id];
        let operands = &value.args[..value.args.len() - 1];
        let args = frame.all(operands);
        let (callee, args, closure) = match (value.op, value.aux) {
            (Op::Alloc, Aux::Layout(layout)) => return Ok(vec![self.allocate(layout)?]),
            (Op::MakeClosure, aux) => return Ok(vec![self.closure(aux, &frame.types(operands), &args)?]),
            (_, Aux::Call(sym, _)) => (sym, &args[..], 0),
            (op, _) => {
                let first = low_word(args[0]);
                let code =
                    if op == Op::ClosureCall { self.memory.load(first, word_size() as usize) } else { Some(first) };
                let (&sym, _) =
                    self.addresses.iter().find(|(_, address)| Some(**address) == code).ok_or(Stop::Fault)?;
                (sym, &args[1..], first)
            }
        };
        if value.is_tail_call() {
            frame.successor = Some((callee, args.to_vec()));
            return Ok(Vec::new());
        }
        self.call_symbol(callee, args, closure)
    }

    fn call_symbol(&mut self, sym: Sym, args: &[u64], closure: u64) -> Result<Vec<u64>, Stop> {
        match self.module.iter().find(|func| func.sym == sym) {
            Some(callee) => self.enter(callee, args, closure),
            None => self.host.as_mut().ok_or(Stop::UnknownFunction(sym))?(sym, args, &mut self.memory),
        }
    }

    fn closure(&mut self, aux: Aux, types: &[Ty], captures: &[u64]) -> Result<u64, Stop> {
        let code = self.address_of(aux.sym().ok_or(Stop::Undefined)?);
        let record = self.memory.allocate((1 + types.len()) * word_size() as usize);
        let fields = record_fields(types).zip(captures.iter().copied());
        for ((offset, size), word) in fields.chain([((0, word_size() as usize), code)]) {
            self.memory.store(record + offset, size, word).ok_or(Stop::Fault)?;
        }
        Ok(record)
    }

    fn by_meaning(&mut self, frame: &mut Frame, id: ValueId) -> Result<Register, Stop> {
        let value = &frame.func[id];
        let address = match value.aux {
            Aux::Sym(sym) => self.address_of(sym),
            Aux::Slot(slot) => {
                if frame.slots[slot] == 0 {
                    frame.slots[slot] = self.allocate(frame.func.slots[slot].layout)?;
                }
                frame.slots[slot]
            }
            _ => 0,
        };
        if frame.func.is_wide(value) {
            return self.by_halves(frame, value, address);
        }
        let (info, types, args) = (value.op.info(), frame.types(&value.args), frame.all(&value.args));
        let meaning = Meaning::of(info, false, &types, value.ty)?;
        let registers = value.args.iter().map(|&arg| frame.values[frame.func.resolve(arg)][0]);
        let result = match meaning.run(value.aux_int, address, registers, &mut self.memory, self.junk) {
            Err(Stop::Undefined) if info.has("speculative") => {
                self.has_broken_promise = true;
                [self.junk.into(), 0]
            }
            result => result?,
        };
        if info.yields.is_some() {
            frame.results = vec![result[1] as u64];
        }
        match args[..] {
            _ if value.ty != Ty::Void || result[0] & 1 == 1 => Ok(result),
            [x, y, _] => Err(Stop::BoundsCheck { kind: value.aux_int, x: low_word(x), y: low_word(y) }),
            _ => Err(Stop::NilCheck),
        }
    }
}

/// The offset and size of each capture in a closure's record.
fn record_fields(types: &[Ty]) -> impl Iterator<Item = (u64, usize)> {
    types.iter().scan(word_size(), |end, ty| {
        let offset = end.next_multiple_of(ty.align().max(1));
        *end = offset + ty.size();
        Some((offset, ty.size() as usize))
    })
}
