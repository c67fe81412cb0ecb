//! The order in which packages are initialised: always the first by name whose imports are done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ingot_release::Release;
use ingot_release::object::Kind;
use rustc_hash::FxHashMap;

use crate::bytes::WORD;
use crate::symbols::{Made, SymId, Symbols};

/// The size of a task with no function to run.
const EMPTY_TASK: u32 = 8;

#[derive(Default)]
struct Node {
    unfinished_imports: usize,
    importers: Vec<SymId>,
}

/// Gives the list of the whole program's tasks. The runtime gets one of its own, to run sooner.
pub fn provide(symbols: &mut Symbols, release: &Release) -> SymId {
    let early = list(symbols, release, "runtime..inittask", "go:runtime.inittasks");
    let mut slice = Made::new(Kind::NoPointerData);
    slice.slice(early, (symbols.get(early).size() / WORD) as usize);
    symbols.provide("runtime.runtime_inittasks", slice);
    list(symbols, release, "main..inittask", "go:main.inittasks")
}

fn list(symbols: &mut Symbols, release: &Release, root: &str, name: &str) -> SymId {
    let mut list = Made::new(Kind::NoPointerData);
    for task in symbols.find_data(root).map_or(Vec::new(), |root| order(symbols, release, root)) {
        if symbols.get(task).size() > EMPTY_TASK {
            list.address(task);
        }
    }
    symbols.provide(name, list)
}

fn order(symbols: &Symbols, release: &Release, root: SymId) -> Vec<SymId> {
    let mut nodes = FxHashMap::from_iter([(root, Node::default())]);
    let (mut unread, mut ready) = (vec![root], BinaryHeap::new());
    let by_name = |task| Reverse((symbols.get(task).name(), task));
    while let Some(task) = unread.pop() {
        let edges = symbols.get(task).relocs().filter(|reloc| reloc.kind == release.linker.init_order);
        let mut count = 0;
        for import in edges.filter_map(|reloc| reloc.target) {
            if !nodes.contains_key(&import) {
                unread.push(import);
            }
            nodes.entry(import).or_default().importers.push(task);
            count += 1;
        }
        nodes.entry(task).or_default().unfinished_imports = count;
        if count == 0 {
            ready.push(by_name(task));
        }
    }

    let mut order = Vec::with_capacity(nodes.len());
    while let Some(Reverse((_, task))) = ready.pop() {
        order.push(task);
        for importer in std::mem::take(&mut nodes.entry(task).or_default().importers) {
            let node = nodes.entry(importer).or_default();
            node.unfinished_imports -= 1;
            if node.unfinished_imports == 0 {
                ready.push(by_name(importer));
            }
        }
    }
    assert_eq!(order.len(), nodes.len(), "the loader refuses a cycle of imports");
    order
}
