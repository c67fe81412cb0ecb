//! The order in which package-level variables are initialised.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use cranelift_entity::EntityRef;
use ingot_base::graph;
use ingot_types::Object;
use ingot_types::tree::Stmt;
use rustc_hash::FxHashMap;

use crate::checker::{Checker, EntryId};

impl Checker<'_> {
    /// Notes that the declaration being checked depends on another of this package.
    pub fn mention(&mut self, entry: EntryId) {
        if let Some(current) = self.cx.entry {
            self.entries[current].mentions.push(entry);
        }
    }

    /// The initialisers, each time that of the earliest variable which depends on no uninitialised one.
    pub fn order_initializers(&mut self) -> Vec<Stmt> {
        let mentions: Vec<Vec<usize>> =
            self.entries.values().map(|entry| entry.mentions.iter().map(|id| id.index()).collect()).collect();
        // Functions that call each other wait for the same variables, so each component is one node.
        let component = graph::components(&mentions);
        let count = component.iter().max().map_or(0, |last| last + 1);
        let mut variable: Vec<Option<EntryId>> = vec![None; count];
        let mut searched = vec![false; count];
        let (mut waits_for, mut waiters) = (vec![0u32; count], vec![Vec::new(); count]);
        for id in self.entries.keys() {
            let own = component[id.index()];
            for other in mentions[id.index()].iter().map(|&other| component[other]).filter(|&other| other != own) {
                waits_for[own] += 1;
                waiters[other].push(own);
            }
            let object = self.entries[id].object;
            if matches!(object, Object::Global(_)) && variable[own].is_none() {
                variable[own] = Some(id);
            }
            let has_value = matches!(object, Object::Global(_) | Object::Const(_));
            if has_value && !mentions[id.index()].is_empty() && !std::mem::replace(&mut searched[own], true) {
                self.report_initialization_cycle(id.index(), &mentions, &component);
            }
        }

        // `None` sorts first, so functions become ready before the next variable is chosen.
        let key = |node: usize| Reverse((variable[node], node));
        let mut ready: BinaryHeap<_> = (0..count).filter(|&node| waits_for[node] == 0).map(key).collect();
        let mut ordered = Vec::new();
        while let Some(Reverse((id, node))) = ready.pop() {
            ordered.extend(id.and_then(|id| self.entries[id].initializer.take()));
            for &waiter in &waiters[node] {
                waits_for[waiter] -= 1;
                if waits_for[waiter] == 0 {
                    ready.push(key(waiter));
                }
            }
        }
        ordered
    }

    /// Reports the shortest way from a variable or a constant back to itself, if there is one.
    fn report_initialization_cycle(&mut self, start: usize, mentions: &[Vec<usize>], component: &[usize]) {
        let mut reached_from = FxHashMap::default();
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            for &next in mentions[node].iter().filter(|&&next| component[next] == component[start]) {
                reached_from.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    node
                });
            }
        }
        let Some(&last) = reached_from.get(&start) else { return };
        let backwards = std::iter::successors(Some(last), |node| (*node != start).then(|| reached_from[node]));
        let mut cycle: Vec<_> = backwards.map(|node| self.entries[EntryId::new(node)].object).collect();
        cycle.reverse();
        self.report_cycle_of(&cycle);
    }
}
