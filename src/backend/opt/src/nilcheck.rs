//! Removes the nil checks and nil tests of pointers that are known to be set.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ingot_ssa::{BlockId, BlockKind, DomTree, Func, Op, ValueId};

use crate::edit::make_constant;
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Nilcheck,
    summary: "removes nil checks that cannot fail",
    description: "A pointer is not nil if it is the address of a variable or a new object, if it merges only such \
        pointers, or if a dominating check or branch has tested it. Checks of it go, and tests of it become constants.",
    run,
};

/// The pointer that `condition` compares with nil, and whether the condition says that it is set.
pub(crate) fn nil_test(func: &Func, condition: ValueId) -> Option<(ValueId, bool)> {
    let test = &func[condition];
    match (test.op, &test.args[..]) {
        (Op::IsNonNil, &[pointer]) => Some((pointer, true)),
        (Op::EqPtr | Op::NeqPtr, &[pointer, nil] | &[nil, pointer]) if func[nil].op == Op::ConstNil => {
            Some((pointer, test.op == Op::NeqPtr))
        }
        (Op::Not, &[inner]) => nil_test(func, inner).map(|(pointer, is_set)| (pointer, !is_set)),
        _ => None,
    }
}

/// Whether the op that makes `pointer` shows that it is set.
pub(crate) fn is_never_nil(func: &Func, pointer: ValueId) -> bool {
    let value = &func[pointer];
    let in_memory = |(_, layout): (_, Option<_>)| layout.is_some();
    match value.op {
        Op::Addr | Op::LocalAddr | Op::Itab | Op::FuncValue | Op::ItabType => true,
        Op::AddPtr => value.aux_int != 0,
        Op::Arg => func.sig.param_values().nth(value.aux_int as usize).is_some_and(in_memory),
        Op::SelectN => {
            let source = &func[value.args[0]];
            matches!(source.op, Op::Alloc | Op::Box | Op::MakeClosure)
                || source
                    .aux
                    .sig()
                    .and_then(|sig| sig.get().result_values().nth(value.aux_int as usize))
                    .is_some_and(in_memory)
        }
        _ => false,
    }
}

/// For each pointer, a block in all of whose dominated code it is set. The walk is depth first, so a newer entry
/// replaces one only when that can no longer apply.
struct Known<'a> {
    dom: &'a DomTree,
    set_from: SecondaryMap<ValueId, PackedOption<BlockId>>,
}

impl Known<'_> {
    fn is_set(&self, func: &Func, pointer: ValueId, block: BlockId) -> bool {
        self.set_from[pointer].expand().is_some_and(|from| self.dom.dominates(from, block))
            || is_never_nil(func, pointer)
            // Pointer arithmetic stays inside its object.
            || matches!(func[pointer].op, Op::OffPtr | Op::AddPtr) && {
                let base = func[pointer].args[0];
                self.set_from[base].expand().is_some_and(|from| self.dom.dominates(from, block)) || is_never_nil(func, base)
            }
    }

    fn learn(&mut self, func: &Func, pointer: ValueId, block: BlockId) -> bool {
        let is_new = !self.is_set(func, pointer, block);
        if is_new {
            self.set_from[pointer] = block.into();
        }
        is_new
    }
}

fn run(func: &mut Func) -> bool {
    if !func.live_values().any(|value| matches!(func[value].op, Op::NilCheck | Op::IsNonNil | Op::EqPtr | Op::NeqPtr)) {
        return false;
    }
    let dom = DomTree::new(func);
    let mut known = Known { dom: &dom, set_from: func.value_map() };
    let mut folded = false;
    for &block in dom.preorder() {
        if let [edge] = func[block].preds[..]
            && func[edge.block].kind == BlockKind::If
            && let Some((pointer, true_if_set)) = nil_test(func, func[edge.block].controls[0])
            && true_if_set == (edge.index == 0)
        {
            known.learn(func, pointer, block);
        }
        let mut values = std::mem::take(&mut func[block].values);
        values.retain(|&id| {
            let value = &func[id];
            match value.op {
                Op::NilCheck => return known.learn(func, value.args[0], block),
                Op::Phi if value.ty.is_address() => {
                    let mut inputs = value.args.iter().zip(&func[block].preds);
                    if inputs.all(|(&input, edge)| input == id || known.is_set(func, input, edge.block)) {
                        known.learn(func, id, block);
                    }
                }
                Op::IsNonNil | Op::EqPtr | Op::NeqPtr => {
                    if let Some((_, outcome)) = nil_test(func, id).filter(|&(it, _)| known.is_set(func, it, block)) {
                        make_constant(&mut func[id], i64::from(outcome));
                        folded = true;
                    }
                }
                _ => {}
            }
            true
        });
        func[block].values = values;
    }
    folded
}
