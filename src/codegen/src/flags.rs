//! Prepares for flags to be computed wherever they are read, which a comparison with memory cannot always be.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Func, Ty, ValueId};

use crate::Target;

/// Takes the load out of each comparison whose reader is in another block or sees other memory.
pub(crate) fn split_distant_loads(func: &mut Func, target: &dyn Target) {
    let mut distant = distant_loads(func);
    if distant.is_empty() {
        return;
    }
    for position in 0..func.order.len() {
        let block = func.order[position];
        let old = std::mem::take(&mut func[block].values);
        let mut values = Vec::with_capacity(old.len());
        for value in old {
            if distant.remove(value) {
                values.push(target.split_load(func, value));
            }
            values.push(value);
        }
        func[block].values = values;
    }
}

fn distant_loads(func: &Func) -> EntitySet<ValueId> {
    // A span is a run of values in one block with no change to memory. Values that are not such loads have span 0.
    let mut spans: SecondaryMap<ValueId, u32> = SecondaryMap::new();
    let mut distant = EntitySet::new();
    let mut span = 0;
    let reads_memory = |id: ValueId| func[id].ty == Ty::Flags && func[id].op.info().takes_memory;
    for &block in &func.order {
        span += 1;
        for &id in &func[block].values {
            let value = &func[id];
            // A reader that yields flags may itself be repeated anywhere.
            let may_repeat = matches!(value.ty, Ty::Flags | Ty::Tuple);
            distant.extend(
                value.args.iter().copied().filter(|&arg| reads_memory(arg) && (may_repeat || spans[arg] != span)),
            );
            if value.ty == Ty::Mem {
                span += 1;
            } else if reads_memory(id) {
                spans[id] = span;
            }
        }
        distant.extend(func[block].controls.iter().copied().filter(|&arg| reads_memory(arg) && spans[arg] != span));
    }
    distant
}
