//! Prepares for flags to be computed wherever they are read, which two kinds of them cannot be.
//!
//! A comparison with memory must run once, and before the memory changes. A carry that comes from another carry would
//! take its whole chain with it.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, Func, Op, Ty, Value, ValueId};

use crate::Target;

/// Takes the load out of such a comparison, and keeps such a carry in a register, unless the flags last to all readers.
pub(crate) fn make_repeatable(func: &mut Func, target: &dyn Target) {
    let mut survey = Survey { func, target, held: None, span: 0, spans: SecondaryMap::new(), lost: Lost::default() };
    func.order.iter().for_each(|&block| survey.block(block));
    let Lost { sources, carry_readers } = survey.lost;
    if sources.is_empty() {
        return;
    }
    let mut restored: SecondaryMap<ValueId, Option<ValueId>> = SecondaryMap::new();
    for position in 0..func.order.len() {
        let block = func.order[position];
        let old = std::mem::take(&mut func[block].values);
        let mut values = Vec::with_capacity(old.len());
        for value in old {
            if !sources.contains(value) {
                values.push(value);
            } else if func[value].ty == Ty::Flags {
                values.extend([target.split_load(func, value), value]);
            } else {
                let flags = func.new_value(block, func[value].loc, Op::Select1, Ty::Flags, &[value]);
                let [kept, again] = target.keep_carry(func, flags);
                values.extend([value, flags, kept, again]);
                restored[value] = Some(again);
            }
        }
        func[block].values = values;
    }
    for (reader, carry) in carry_readers {
        let again = restored[source_of(func, carry)].expect("the carry was kept");
        let inputs = match reader {
            Reader::Value(value) => &mut func[value].args[..],
            Reader::Branch(block) => &mut func[block].controls[..],
        };
        inputs.iter_mut().filter(|input| **input == carry).for_each(|input| *input = again);
    }
}

/// The op that computes a value of type `Flags`.
pub(crate) fn source_of(func: &Func, flags: ValueId) -> ValueId {
    if func[flags].op == Op::Select1 { func[flags].args[0] } else { flags }
}

#[derive(Clone, Copy)]
enum Reader {
    Value(ValueId),
    Branch(BlockId),
}

/// The flags that some reader would find gone.
#[derive(Default)]
struct Lost {
    sources: EntitySet<ValueId>,
    carry_readers: Vec<(Reader, ValueId)>,
}

/// Follows what the processor's flags hold, as `lir::build` is going to.
struct Survey<'a> {
    func: &'a Func,
    target: &'a dyn Target,
    /// Their source, if it cannot be repeated.
    held: Option<ValueId>,
    /// A span is a run of values in one block with no change to memory.
    span: u32,
    /// That of each comparison with memory, until its first reader has it computed.
    spans: SecondaryMap<ValueId, u32>,
    lost: Lost,
}

impl Survey<'_> {
    fn block(&mut self, block: BlockId) {
        let func = self.func;
        (self.span, self.held) = (self.span + 1, None);
        for &id in &func[block].values {
            let value = &func[id];
            self.read(Reader::Value(id), &value.args);
            self.span += u32::from(value.ty == Ty::Mem);
            if compares_memory(value) {
                self.spans[id] = self.span;
            } else if passes_carry(func, value) {
                self.held = Some(id);
            } else if self.held.is_some() && self.overwrites_flags(value) {
                self.held = None;
            }
        }
        self.read(Reader::Branch(block), &func[block].controls);
    }

    fn read(&mut self, reader: Reader, inputs: &[ValueId]) {
        let func = self.func;
        let Some(&flags) = inputs.iter().find(|&&input| func[input].ty == Ty::Flags) else { return };
        let source = source_of(func, flags);
        if compares_memory(&func[source]) {
            // A reader that yields flags may itself be repeated anywhere.
            let may_repeat = matches!(reader, Reader::Value(value) if matches!(func[value].ty, Ty::Flags | Ty::Tuple));
            let is_at_hand = std::mem::take(&mut self.spans[source]) == self.span || self.held == Some(source);
            if may_repeat || !is_at_hand {
                self.lost.sources.insert(source);
            }
            self.held = Some(source);
        } else if self.held != Some(source) {
            if passes_carry(func, &func[source]) {
                self.lost.sources.insert(source);
                self.lost.carry_readers.push((reader, flags));
            }
            self.held = None;
        }
    }

    /// It errs toward yes.
    fn overwrites_flags(&self, value: &Value) -> bool {
        let info = value.op.info();
        match value.op {
            _ if value.ty == Ty::Flags || info.rematerialisable => false,
            Op::Select0 | Op::Select1 | Op::SelectN | Op::VarDef | Op::Convert | Op::KeepAlive => false,
            _ if info.is_generic() || value.ty == Ty::Tuple => true,
            _ => self.target.constraints(self.func, value).clobbers_flags && !self.target.can_keep_flags(value),
        }
    }
}

fn compares_memory(value: &Value) -> bool {
    value.ty == Ty::Flags && value.op.info().takes_memory
}

fn passes_carry(func: &Func, value: &Value) -> bool {
    value.ty == Ty::Tuple && value.args.iter().any(|&arg| func[arg].ty == Ty::Flags)
}
