//! Follows flows backwards from each place that outlives the frame.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use ingot_ssa::{Func, ValueId};

use super::flows::{ADDRESS, Source};
use super::graph::{Graph, Input, Node};
use super::loops::Lifetimes;
use super::{Fields, Homes, Leaks, Reach, Reason, Sink, Summary};

pub(super) fn solve(func: &Func, graph: &Graph) -> (Homes, Summary) {
    let mut solver = Solver {
        graph,
        value_count: func.values.len(),
        homes: Homes::default(),
        mixed: EntitySet::new(),
        to_heap: SecondaryMap::with_default(Reach::NOTHING),
        to_root: SecondaryMap::with_default(Reach::NOTHING),
        visited: Vec::new(),
    };
    let mut leaks = vec![Leaks::default(); graph.inputs.len()];
    if !graph.mixes_all {
        solver.find_mixed();
        for (leaks, &(_, node)) in leaks.iter_mut().zip(&graph.inputs) {
            leaks.add(Sink::Mixed, solver.to_root[node]);
        }
    }
    graph.objects.iter().for_each(|&object| _ = solver.homes.in_frame.insert(object));
    graph.to_heap.iter().for_each(|&(source, op)| solver.spread(source, Reason::Leaked(op)));
    graph.too_large.iter().for_each(|&object| solver.spread(Source::new(object, ADDRESS), Reason::TooLarge));

    for &(sink, root) in &graph.sinks {
        let reason = if matches!(sink, Sink::Result(_)) { Reason::Returned } else { Reason::HandedToCaller };
        solver.walk(root, reason, |_| true);
        for (leaks, &(input, node)) in leaks.iter_mut().zip(&graph.inputs) {
            let reach = solver.to_root[node];
            match own_fields(input, sink).filter(|_| reach.loads > 0 && reach != Reach::NOTHING) {
                // What an object already leads to lives no longer for being stored in it, but may change fields.
                Some(fields) if graph.mixes_all || fields.is_one_word() && fields == reach.fields => {}
                Some(_) => _ = leaks.add(Sink::Mixed, Reach::after(0)),
                None => _ = leaks.add(sink, reach),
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

/// The fields that the sink stands for, if they are those of the object that the input points into.
fn own_fields(input: Input, sink: Sink) -> Option<Fields> {
    match (input, sink) {
        (Input::Param(index), Sink::Param(holder, fields)) | (Input::Capture(index), Sink::Capture(holder, fields)) => {
            (index == holder).then_some(fields)
        }
        _ => None,
    }
}

struct Solver<'a> {
    graph: &'a Graph,
    value_count: usize,
    homes: Homes,
    /// The contents in which a pointer may be in another field than the one that it was stored in.
    mixed: EntitySet<Node>,
    /// How much of each node goes to the heap.
    to_heap: SecondaryMap<Node, Reach>,
    /// The same for the root of the latest walk, which reached the nodes in `visited`.
    to_root: SecondaryMap<Node, Reach>,
    visited: Vec<Node>,
}

impl Solver<'_> {
    /// Finds every object that a mixing pointer may point into. It tells no fields apart, as it finds out where to.
    fn find_mixed(&mut self) {
        let mut pending = self.graph.mixing.clone();
        while let Some(source @ Source { from, loads, .. }) = pending.pop() {
            if loads == ADDRESS {
                self.mixed.insert(from);
            }
            let reach = Reach::after(source.reach().loads);
            if !self.to_root[from].covers(reach) {
                self.to_root[from] = reach;
                self.visited.push(from);
                pending.extend(self.graph.sources(from, reach));
            }
        }
    }

    fn reach(&self, source: Source) -> Reach {
        let is_one = self.graph.mixes_all || self.mixed.contains(source.from);
        if is_one { Reach::after(source.reach().loads) } else { source.reach() }
    }

    /// Records that `source` reaches the heap.
    fn spread(&mut self, source: Source, reason: Reason) {
        let mut pending = Vec::new();
        let mut next = Some((source, reason));
        while let Some((source @ Source { from, loads, .. }, mut reason)) = next {
            if loads == ADDRESS {
                let object = self.object(from).expect("a slot's address never escapes");
                if self.homes.in_frame.remove(object) {
                    self.homes.escaped.push((object, reason));
                }
                reason = Reason::HeldBy(object);
            }
            let reach = self.to_heap[from].join(self.reach(source));
            if reach != self.to_heap[from] {
                self.to_heap[from] = reach;
                pending.extend(self.graph.sources(from, reach).map(|source| (source, reason)));
            }
            next = pending.pop();
        }
    }

    /// Finds all that `root` may hold, and moves to the heap each object among it that `root` outlives.
    fn walk(&mut self, root: Node, reason: Reason, outlives: impl Fn(ValueId) -> bool) {
        self.visited.drain(..).for_each(|node| self.to_root[node] = Reach::NOTHING);
        let mut pending = vec![Source::new(root, 0)];
        while let Some(source @ Source { from, loads, .. }) = pending.pop() {
            if loads == ADDRESS && self.object(from).is_some_and(&outlives) {
                self.spread(source, reason);
            }
            // The heap outlives every root, so what reaches it has been dealt with.
            let wanted = self.reach(source);
            if !self.to_heap[from].covers(wanted) && !self.to_root[from].covers(wanted) {
                let reach = self.to_root[from].join(wanted);
                self.to_root[from] = reach;
                self.visited.push(from);
                pending.extend(self.graph.sources(from, reach));
            }
        }
    }

    fn object(&self, contents: Node) -> Option<ValueId> {
        (contents.index() < self.value_count).then(|| ValueId::new(contents.index()))
    }

    fn summarise(&self, leaks: Vec<Leaks>) -> Summary {
        let mut summary = Summary { mixes_all: self.graph.mixes_all, ..Summary::default() };
        for (mut leaks, &(input, node)) in leaks.into_iter().zip(&self.graph.inputs) {
            leaks.add(Sink::Heap, self.to_heap[node]);
            let (list, index) = match input {
                Input::Param(index) => (&mut summary.params, index as usize),
                Input::Capture(index) => (&mut summary.captures, index as usize),
            };
            for (sink, reach) in leaks.0 {
                list.resize(list.len().max(index + 1), Leaks::default());
                list[index].add(sink, reach);
            }
        }
        summary
    }
}
