//! Where each pointer of a function may be copied.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use ingot_opt::MAX_FRAME_OBJECT;
use ingot_ssa::{Args, Attrs, Aux, BlockId, Func, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::flows::{ADDRESS, Flow, Source};
use super::{Callees, Fields, MAX_DOUBTFUL_OBJECT, MAX_PROBABLE_OBJECT, MAX_UNNAMED_OBJECT, Reach, Sink};

/// Something that holds pointers: a value of type `Ptr`, the contents of the object that an op allocates, a slot, a
/// parameter or result that is passed in memory, or a sink. The first two are numbered as their values are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Node(u32);
entity_impl!(Node, "node");

impl From<ValueId> for Node {
    fn from(value: ValueId) -> Node {
        Node::new(value.index())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FlowId(u32);
entity_impl!(FlowId, "flow");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Input {
    Param(u32),
    Capture(u32),
}

#[derive(Default)]
pub(super) struct Graph {
    pub node_count: usize,
    /// The flows into each node, as a list.
    first_flow: SecondaryMap<Node, PackedOption<FlowId>>,
    flows: PrimaryMap<FlowId, (Flow, PackedOption<FlowId>)>,
    /// What each op may put in the heap.
    pub to_heap: Vec<(Source, ValueId)>,
    /// The pointers through which objects may be mixed.
    pub mixing: Vec<Source>,
    /// Through `unsafe`, the function may move pointers unseen, or load one field in order to let them all escape.
    pub mixes_all: bool,
    pub sinks: Vec<(Sink, Node)>,
    pub inputs: Vec<(Input, Node)>,
    /// The ops that allocate.
    pub objects: Vec<ValueId>,
    pub too_large: Vec<ValueId>,
    /// Memory that is in the frame whatever happens, with the block that fills it anew.
    pub fixed: Vec<(Node, BlockId)>,
    pub phis: Vec<ValueId>,
}

impl Graph {
    pub fn new(func: &Func, callees: &Callees, borrowing: &EntitySet<ValueId>) -> Graph {
        let mixes_all = !func.attrs.contains(Attrs::TYPED_MEMORY);
        let graph = Graph { node_count: func.values.len() + func.slots.len(), mixes_all, ..Graph::default() };
        let mut results = FxHashMap::<ValueId, Args>::default();
        for value in func.live_values().filter(|&value| func[value].op == Op::SelectN && func[value].ty == Ty::Ptr) {
            results.entry(func[value].args[0]).or_default().push(value);
        }
        let (copies, returning_closures) = Default::default();
        let mut builder = Builder { func, callees, graph, results, copies, returning_closures };
        for slot in func.slots.keys() {
            builder.graph.fixed.push((Node::new(func.values.len() + slot.index()), func.entry()));
        }
        func.live_values().for_each(|value| builder.visit(value));
        for conversion in borrowing.iter() {
            builder.leak_to_result(conversion, 0, Source::new(func[conversion].args[1], 0));
        }
        builder.leak_results_of_shared_closures();
        builder.graph
    }

    /// Where `reach` of a node comes from.
    pub fn sources(&self, node: Node, reach: Reach) -> impl Iterator<Item = Source> + '_ {
        let ids = std::iter::successors(self.first_flow[node].expand(), |&id| self.flows[id].1.expand());
        ids.filter_map(move |id| self.flows[id].0.back(reach))
    }

    fn add_node(&mut self) -> Node {
        self.node_count += 1;
        Node::new(self.node_count - 1)
    }

    pub(super) fn flow(&mut self, to: impl Into<Node>, source: Source) {
        self.add_flow(to.into(), Flow::Into(Fields::ALL, source));
    }

    pub fn add_flow(&mut self, to: Node, flow: Flow) {
        let first = &mut self.first_flow[to];
        *first = self.flows.push((flow, *first)).into();
    }

    pub fn sink(&mut self, sink: Sink) -> Node {
        if let Some(&(_, node)) = self.sinks.iter().find(|known| known.0 == sink) {
            return node;
        }
        let node = self.add_node();
        self.sinks.push((sink, node));
        node
    }
}

pub(super) struct Builder<'a, 'c> {
    pub func: &'a Func,
    pub callees: &'a Callees<'c>,
    pub graph: Graph,
    /// The pointers among the results of each op.
    pub results: FxHashMap<ValueId, Args>,
    /// The contents behind each `Arg` and `SelectN` that is passed in memory.
    copies: FxHashMap<ValueId, Node>,
    /// The `MakeClosure`s whose code returns something that they capture.
    pub returning_closures: Vec<ValueId>,
}

pub(super) fn allocates(op: Op) -> bool {
    matches!(op, Op::Alloc | Op::Box | Op::Scratch | Op::MakeSlice | Op::GrowSlice | Op::MakeMap | Op::MakeClosure)
}

impl Builder<'_, '_> {
    fn visit(&mut self, id: ValueId) {
        let func = self.func;
        let value = &func[id];
        let moves_pointers = || value.aux.layout().is_none_or(|layout| layout.has_pointers());
        match value.op {
            Op::Store if self.is_pointer(value.args[1]) => self.store_pointer(id),
            Op::Move if moves_pointers() => self.copy_block(id),
            Op::AtomicStorePtrNoWB => self.leak_to_heap(id, Source::new(value.args[1], 0)),
            Op::Escape => self.leak_to_heap(id, Source::new(value.args[0], value.aux_int as i16)),
            Op::MakeResult => self.results(id),
            Op::StaticCall | Op::RuntimeCall | Op::ClosureCall | Op::IndirectCall | Op::InterCall => self.call(id),
            op if allocates(op) => self.object(id),
            _ if value.ty == Ty::Ptr => self.pointer(id),
            _ => {}
        }
    }

    pub fn is_pointer(&self, value: ValueId) -> bool {
        self.func[value].ty == Ty::Ptr
    }

    fn pointer(&mut self, id: ValueId) {
        let func = self.func;
        let value = &func[id];
        if let Some(contents) = self.object_at(id) {
            self.graph.add_flow(id.into(), Flow::Offset(Source::new(contents, ADDRESS), 0));
        }
        match value.op {
            Op::Arg => {
                let node = self.object_at(id).unwrap_or(id.into());
                self.graph.inputs.push((Input::Param(value.aux_int as u32), node));
            }
            Op::Capture => self.graph.inputs.push((Input::Capture(value.aux_int as u32), id.into())),
            Op::Load => self.graph.flow(id, Source::behind(value.args[0], Fields::FIRST)),
            Op::SelectN if func[value.args[0]].op == Op::AtomicLoadPtr => {
                self.graph.flow(id, Source::new(func[value.args[0]].args[0], 1));
            }
            Op::OffPtr
                if self.is_pointer(value.args[0])
                    && let Ok(offset) = value.aux_int.try_into() =>
            {
                self.graph.add_flow(id.into(), Flow::Offset(Source::new(value.args[0], 0), offset));
            }
            Op::Phi | Op::Copy | Op::CondSelect => {
                self.graph.phis.extend((value.op == Op::Phi).then_some(id));
                for &arg in value.args.iter().filter(|&&arg| func[arg].ty == Ty::Ptr) {
                    self.graph.add_flow(id.into(), Flow::Offset(Source::new(arg, 0), 0));
                }
            }
            _ => self.hold_arguments(id),
        }
    }

    fn hold_arguments(&mut self, id: ValueId) {
        let func = self.func;
        for &arg in func[id].args.iter().filter(|&&arg| func[arg].ty == Ty::Ptr) {
            self.graph.flow(id, Source::new(arg, 0));
        }
    }

    fn object(&mut self, id: ValueId) {
        let value = &self.func[id];
        let layout = value.aux.layout().expect("an object has a layout");
        self.graph.objects.push(id);
        let mut may_be_in_heap = false;
        let limit = if self.is_variable(id) { MAX_FRAME_OBJECT } else { MAX_UNNAMED_OBJECT };
        // A frame is aligned only to a word. The runtime may not allocate, and places its 64-bit atomics by itself.
        let is_overaligned =
            layout.align > ingot_ssa::word_align() && !self.func.attrs.contains(ingot_ssa::Attrs::RUNTIME);
        if self.fixed_size(id) > limit
            || is_overaligned
            || self.is_inlined(id) && self.burdens_recursion(id, MAX_DOUBTFUL_OBJECT)
            // Its capacity may be no constant for the stock compiler.
            || value.op == Op::MakeSlice && self.burdens_recursion(id, MAX_PROBABLE_OBJECT)
        {
            self.graph.too_large.push(id);
        }
        match value.op {
            Op::Box => self.hold_arguments(id),
            Op::MakeClosure => {
                self.hold_arguments(id);
                self.closure(id);
            }
            Op::MakeSlice => may_be_in_heap = self.func[self.func.arg(id, 1)].as_const().is_none(),
            Op::GrowSlice => {
                may_be_in_heap = true;
                if layout.has_pointers() {
                    self.graph.flow(id, Source::new(value.args[0], 1));
                }
            }
            Op::MakeMap => may_be_in_heap = true,
            _ => {}
        }
        if may_be_in_heap {
            self.leak_to_heap(id, Source::new(id, 0));
        }
    }

    fn is_variable(&self, object: ValueId) -> bool {
        self.func[object].op == Op::Alloc && self.func[object].aux_int != 0
    }

    /// A specialised copy is all inlined code, with the objects of its original.
    fn is_inlined(&self, op: ValueId) -> bool {
        self.func.sites[self.func[op].loc.site].inline.is_some() && !self.func.attrs.contains(Attrs::WRAPPER)
    }

    /// The bytes of the object that an op makes, or 0 if they are few or not known.
    fn fixed_size(&self, op: ValueId) -> u64 {
        let count = match self.func[op].op {
            Op::Alloc => 1,
            Op::MakeSlice => self.func[self.func.arg(op, 1)].as_const().unwrap_or(0) as u64,
            _ => 0,
        };
        self.func[op].aux.layout().map_or(0, |layout| layout.size.saturating_mul(count))
    }

    /// The stock compiler inlines less, and moves to the heap most objects whose addresses are stored. A recursion that
    /// fits in the stack there must not overflow here for being better analysed.
    pub fn burdens_recursion(&self, op: ValueId, limit: u64) -> bool {
        let attrs = self.func.attrs;
        attrs.contains(Attrs::RECURSIVE) && !attrs.contains(Attrs::RUNTIME) && self.fixed_size(op) > limit
    }

    /// `call` takes `pointer`. For the stock compiler it may be a call through a func value or an interface, which lets
    /// the object escape. A variable that the function's own code hands to a plain function is safe from that.
    pub fn lend(&mut self, call: ValueId, pointer: ValueId) {
        let func = self.func;
        let lent = &func[self.base(pointer)];
        if lent.op != Op::SelectN || !self.burdens_recursion(lent.args[0], MAX_PROBABLE_OBJECT) {
            return;
        }
        let may_be_specialised = func[call].aux.sym().is_some_and(|callee| callee.is_instance());
        if !self.is_variable(lent.args[0]) || self.is_inlined(call) || may_be_specialised {
            self.graph.too_large.push(lent.args[0]);
        }
    }

    fn results(&mut self, id: ValueId) {
        let func = self.func;
        for (index, (&result, (ty, layout))) in func[id].args.iter().zip(func.sig.result_values()).enumerate() {
            if ty == Ty::Ptr && layout.is_none_or(|layout| layout.has_pointers()) {
                let sink = self.graph.sink(Sink::Result(index as u32));
                self.graph.flow(sink, Source::passed(result, layout));
            }
        }
    }

    pub fn leak_to_heap(&mut self, op: ValueId, source: Source) {
        self.graph.to_heap.push((source, op));
    }

    /// The contents of the object that `pointer` is known to be the start of.
    pub fn object_at(&mut self, pointer: ValueId) -> Option<Node> {
        let func = self.func;
        let value = &func[pointer];
        let index = value.aux_int as usize;
        let in_memory = match (value.op, value.aux) {
            (Op::LocalAddr, Aux::Slot(slot)) => return Some(Node::new(func.values.len() + slot.index())),
            (Op::SelectN, _) if allocates(func[value.args[0]].op) => return Some(value.args[0].into()),
            (Op::SelectN, _) => func[value.args[0]].aux.sig()?.result_values().nth(index)?.1,
            (Op::Arg, _) => func.sig.param_values().nth(index)?.1,
            _ => None,
        };
        let graph = &mut self.graph;
        let add_copy = || {
            let node = graph.add_node();
            graph.fixed.push((node, value.block));
            node
        };
        in_memory.map(|_| *self.copies.entry(pointer).or_insert_with(add_copy))
    }

    pub fn base(&self, mut address: ValueId) -> ValueId {
        while matches!(self.func[address].op, Op::OffPtr | Op::AddPtr | Op::Copy) {
            address = self.func[address].args[0];
        }
        address
    }
}
