//! Keeps variables in the frame: a block loads those that it reads at its start, and stores those that it assigns at its end.
//!
//! They share one slot, a word each, so that the frame's liveness has one thing to follow however many they are.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Var, Variables, given_count};
use crate::{Aux, BlockId, Func, Layout, LayoutData, Op, Pointers, Slot, Ty, ValueId, word_align, word_size};

impl Variables {
    /// Each of `reads` stands for a variable's value at the start of its block, and no block lists it.
    pub(super) fn move_to_frame(&mut self, func: &mut Func, vars: &EntitySet<Var>, reads: &[(ValueId, Var)]) {
        let (mut offsets, mut pointers, mut size) = (SecondaryMap::new(), Vec::new(), 0);
        for var in vars.iter() {
            offsets[var] = size as i64;
            pointers
                .extend((self.types[var] == Ty::Ptr && !self.is_untraced).then_some(Pointers::Word { offset: size }));
            size += word_size();
        }
        let base =
            add_zeroed_slot(func, Layout::new(LayoutData { size, align: word_align(), pointers, descriptor: None }));
        let (entry, memory) = (func.entry(), initial_memory(func));
        let address = |func: &mut Func, block: BlockId, var: Var| {
            let address = func.new_value(block, func[block].loc, Op::OffPtr, func[base].ty, &[base]);
            func[address].aux_int = offsets[var];
            address
        };

        let mut loads = SecondaryMap::<BlockId, Vec<ValueId>>::new();
        for &(read, var) in reads {
            let (block, from) = (func[read].block, address(func, func[read].block, var));
            func[read].reset(Op::Load, &[from, memory]);
            loads[block].extend([from, read]);
        }
        for position in 0..func.order.len() {
            let block = func.order[position];
            let last_phi = || func[block].values.iter().rposition(|&value| func[value].op == Op::Phi);
            let at = if block == entry { given_count(func) + SLOT_OPENING } else { last_phi().map_or(0, |at| at + 1) };
            func[block].values.splice(at..at, std::mem::take(&mut loads[block]));
        }

        self.assignments.retain(|&(block, var)| vars.contains(var) && !func[block].succs.is_empty());
        self.assignments.sort_unstable_by_key(|&(block, var)| (block, var.as_u32()));
        self.assignments.dedup();
        for &(block, var) in &self.assignments {
            let to = address(func, block, var);
            func[block].values.push(to);
            let store =
                func.append(block, func[block].loc, Op::Store, Ty::Mem, &[to, self.latest[&(block, var)], memory]);
            func[store].aux_int = self.types[var].size() as i64;
        }
        func.remove_copies();
        thread_memory(func);
    }
}

fn initial_memory(func: &Func) -> ValueId {
    let mut values = func[func.entry()].values.iter().copied();
    values.find(|&value| func[value].op == Op::InitMem).expect("an entry block has InitMem")
}

/// How many values `add_zeroed_slot` lists.
const SLOT_OPENING: usize = 3;

/// Returns its address.
fn add_zeroed_slot(func: &mut Func, layout: Layout) -> ValueId {
    let (entry, memory, at) = (func.entry(), initial_memory(func), given_count(func));
    let slot = Aux::Slot(func.slots.push(Slot { layout, pinned: false }));
    let definition = func.new_value(entry, func.loc, Op::VarDef, Ty::Mem, &[memory]);
    let base = func.new_value(entry, func.loc, Op::LocalAddr, Ty::Ptr, &[]);
    let clearing = func.new_value(entry, func.loc, Op::Zero, Ty::Mem, &[base, memory]);
    (func[definition].aux, func[base].aux) = (slot, slot);
    (func[clearing].aux_int, func[clearing].aux) = (layout.size as i64, Aux::Layout(layout));
    let opening: [ValueId; SLOT_OPENING] = [definition, base, clearing];
    func[entry].values.splice(at..at, opening);
    base
}

/// Gives each op that takes memory the one that is live where it stands, with new phis.
fn thread_memory(func: &mut Func) {
    let mut variables = Variables::default();
    let memory = variables.declare(Ty::Mem);
    for block in func.reverse_postorder() {
        let mut values = std::mem::take(&mut func[block].values);
        values.retain(|&value| (func[value].op, func[value].ty) != (Op::Phi, Ty::Mem));
        for &value in &values {
            if func[value].op.info().takes_memory {
                let live = variables.read(func, block, memory);
                *func[value].args.last_mut().expect("it takes memory") = live;
            }
            if func[value].ty == Ty::Mem {
                variables.assign(block, memory, value);
            }
        }
        func[block].values = values;
        if func[block].controls.first().is_some_and(|&control| func[control].ty == Ty::Mem) {
            func[block].controls[0] = variables.read(func, block, memory);
        }
    }
    variables.finish(func);
}
