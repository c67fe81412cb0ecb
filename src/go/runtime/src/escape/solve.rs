//! Follows flows backwards from each place that outlives the frame.

use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_ssa::{Func, ValueId};

use super::graph::{ADDRESS, Graph, Input, Node, Source};
use super::loops::Lifetimes;
use super::{Homes, Leaks, Reason, Sink, Summary};

const UNREACHED: u8 = u8::MAX;
/// More loads than this count as this many, which errs on the side of escaping.
const MAX_LOADS: i16 = 16;

pub(super) fn solve(func: &Func, graph: &Graph) -> (Homes, Summary) {
    let mut solver = Solver {
        graph,
        value_count: func.values.len(),
        homes: Homes::default(),
        to_heap: SecondaryMap::with_default(UNREACHED),
        to_root: SecondaryMap::with_default(UNREACHED),
        visited: Vec::new(),
    };
    graph.objects.iter().for_each(|&object| _ = solver.homes.in_frame.insert(object));
    graph.to_heap.iter().for_each(|&(source, op)| solver.spread(source, Reason::Leaked(op)));
    graph.too_large.iter().for_each(|&object| solver.spread(Source::new(object, ADDRESS), Reason::TooLarge));

    let mut leaks = vec![Leaks::default(); graph.inputs.len()];
    for &(sink, root) in &graph.sinks {
        let reason = if matches!(sink, Sink::Result(_)) { Reason::Returned } else { Reason::HandedToCaller };
        solver.walk(root, reason, |_| true);
        for (leaks, &(input, node)) in leaks.iter_mut().zip(&graph.inputs) {
            let loads = solver.to_root[node];
            if loads != UNREACHED && !(loads > 0 && points_into(input, sink)) {
                leaks.add(sink, loads);
            }
        }
    }
    if let Some(lifetimes) = Lifetimes::new(func, solver.homes.framed()) {
        for holder in lifetimes.holders(graph) {
            solver.walk(holder.node, Reason::OutlivesIteration, |object| lifetimes.outlives(holder, object));
        }
    }
    let summary = solver.summarise(leaks);
    (solver.homes, summary)
}

/// What an object already leads to lives no longer for being stored in that object.
fn points_into(input: Input, sink: Sink) -> bool {
    match input {
        Input::Param(index) => sink == Sink::Param(index),
        Input::Capture(index) => sink == Sink::Capture(index),
    }
}

struct Solver<'a> {
    graph: &'a Graph,
    value_count: usize,
    homes: Homes,
    /// The fewest loads between each node and the heap.
    to_heap: SecondaryMap<Node, u8>,
    /// The same for the root of the latest walk, which reached the nodes in `visited`.
    to_root: SecondaryMap<Node, u8>,
    visited: Vec<Node>,
}

impl Solver<'_> {
    /// Records that `source` reaches the heap.
    fn spread(&mut self, source: Source, reason: Reason) {
        let mut pending = Vec::new();
        let mut next = Some((source, reason));
        while let Some((Source { from, loads }, mut reason)) = next {
            if loads == ADDRESS {
                let object = self.object(from).expect("a slot's address never escapes");
                if self.homes.in_frame.remove(object) {
                    self.homes.escaped.push((object, reason));
                }
                reason = Reason::HeldBy(object);
            }
            let loads = loads.clamp(0, MAX_LOADS);
            if loads < self.to_heap[from].into() {
                self.to_heap[from] = loads as u8;
                pending.extend(self.graph.sources(from).map(|it| (Source::new(it.from, loads + it.loads), reason)));
            }
            next = pending.pop();
        }
    }

    /// Finds all that `root` may hold, and moves to the heap each object among it that `root` outlives.
    fn walk(&mut self, root: Node, reason: Reason, outlives: impl Fn(ValueId) -> bool) {
        self.visited.drain(..).for_each(|node| self.to_root[node] = UNREACHED);
        let mut pending = vec![Source::new(root, 0)];
        while let Some(source @ Source { from, loads }) = pending.pop() {
            if loads == ADDRESS && self.object(from).is_some_and(&outlives) {
                self.spread(source, reason);
            }
            let loads = loads.clamp(0, MAX_LOADS);
            // The heap outlives every root, so what reaches it by fewer loads has been dealt with.
            if loads < self.to_root[from].min(self.to_heap[from]).into() {
                self.to_root[from] = loads as u8;
                self.visited.push(from);
                pending.extend(self.graph.sources(from).map(|it| Source::new(it.from, loads + it.loads)));
            }
        }
    }

    fn object(&self, contents: Node) -> Option<ValueId> {
        (contents.index() < self.value_count).then(|| ValueId::new(contents.index()))
    }

    fn summarise(&self, leaks: Vec<Leaks>) -> Summary {
        let mut summary = Summary::default();
        for (mut leaks, &(input, node)) in leaks.into_iter().zip(&self.graph.inputs) {
            if self.to_heap[node] != UNREACHED {
                leaks.add(Sink::Heap, self.to_heap[node]);
            }
            let (list, index) = match input {
                Input::Param(index) => (&mut summary.params, index as usize),
                Input::Capture(index) => (&mut summary.captures, index as usize),
            };
            for (sink, loads) in leaks.0 {
                list.resize(list.len().max(index + 1), Leaks::default());
                list[index].add(sink, loads);
            }
        }
        summary
    }
}
