//! Blocks, and the edits to the graph that keep edges and phis in step.

use cranelift_entity::{EntityRef, entity_impl};
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::{BlockKind, Func, Loc, Op, ValueId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockId(u32);
entity_impl!(BlockId, "b");

/// One end of an edge: the block at the other end, and the edge's place in that block's opposite list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub block: BlockId,
    pub index: u32,
}

/// Which way a two-way branch is expected to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Likely {
    #[default]
    Unknown,
    First,
    Second,
    /// How often it has gone each way, as a profile tells. Only the ratio matters, so a copy of the branch keeps them.
    Weights([u32; 2]),
}

impl Likely {
    /// The share of its runs that take a successor, if it has weights and has run at all.
    pub fn chance(self, succ_index: usize) -> Option<f32> {
        let Likely::Weights(weights) = self else { return None };
        (weights != [0, 0]).then(|| weights[succ_index] as f32 / (weights[0] as f32 + weights[1] as f32))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub kind: BlockKind,
    pub aux_int: i64,
    pub controls: SmallVec<[ValueId; 2]>,
    pub values: Vec<ValueId>,
    /// A phi's arguments are in this order.
    pub preds: SmallVec<[Edge; 2]>,
    pub succs: SmallVec<[Edge; 2]>,
    pub likely: Likely,
    /// The position of the branch that ends it.
    pub loc: Loc,
}

impl Block {
    pub fn succ(&self, index: usize) -> BlockId {
        self.succs[index].block
    }

    pub fn pred(&self, index: usize) -> BlockId {
        self.preds[index].block
    }

    pub fn set_exit(&mut self, kind: BlockKind, controls: &[ValueId]) {
        self.kind = kind;
        self.aux_int = 0;
        self.controls = SmallVec::from_slice(controls);
    }
}

impl Func {
    /// An empty `Plain` block with no edges, at the end of `order`.
    pub fn add_block(&mut self, loc: Loc) -> BlockId {
        let block = self.blocks.push(Block {
            kind: BlockKind::Plain,
            aux_int: 0,
            controls: SmallVec::new(),
            values: Vec::new(),
            preds: SmallVec::new(),
            succs: SmallVec::new(),
            likely: Likely::Unknown,
            loc,
        });
        self.order.push(block);
        block
    }

    /// The caller adds an argument to each phi of `to`.
    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        let (succ_index, pred_index) = (self[from].succs.len() as u32, self[to].preds.len() as u32);
        self[from].succs.push(Edge { block: to, index: pred_index });
        self[to].preds.push(Edge { block: from, index: succ_index });
    }

    /// Removes an edge and its phi arguments. The last edge of each list takes its place.
    pub fn remove_edge(&mut self, from: BlockId, succ_index: usize) {
        let edge = self[from].succs[succ_index];
        self.remove_pred(edge.block, edge.index as usize);
        self[from].succs.swap_remove(succ_index);
        if let Some(&moved) = self[from].succs.get(succ_index) {
            self[moved.block].preds[moved.index as usize].index = succ_index as u32;
        }
    }

    fn remove_pred(&mut self, block: BlockId, index: usize) {
        self[block].preds.swap_remove(index);
        if let Some(&moved) = self[block].preds.get(index) {
            self[moved.block].succs[moved.index as usize].index = index as u32;
        }
        for &value in &self.blocks[block].values {
            match self.values[value].op {
                Op::Phi => drop(self.values[value].args.swap_remove(index)),
                Op::Copy => {}
                _ => break,
            }
        }
    }

    /// Points an edge at `to`, as its last predecessor. The caller adds an argument to each phi of `to`.
    pub fn redirect_edge(&mut self, from: BlockId, succ_index: usize, to: BlockId) {
        let edge = self[from].succs[succ_index];
        self.remove_pred(edge.block, edge.index as usize);
        self[from].succs[succ_index] = Edge { block: to, index: self[to].preds.len() as u32 };
        self[to].preds.push(Edge { block: from, index: succ_index as u32 });
    }

    /// Makes `block` a `Plain` one that keeps only this successor.
    pub fn keep_only_succ(&mut self, block: BlockId, succ_index: usize) {
        for index in (0..self[block].succs.len()).rev().filter(|&index| index != succ_index) {
            self.remove_edge(block, index);
        }
        self[block].set_exit(BlockKind::Plain, &[]);
        self[block].likely = Likely::Unknown;
    }

    pub fn swap_succs(&mut self, block: BlockId) {
        self[block].succs.swap(0, 1);
        for index in 0..2 {
            let edge = self[block].succs[index];
            self[edge.block].preds[edge.index as usize].index = index as u32;
        }
        self[block].likely = match self[block].likely {
            Likely::Unknown => Likely::Unknown,
            Likely::First => Likely::Second,
            Likely::Second => Likely::First,
            Likely::Weights([first, second]) => Likely::Weights([second, first]),
        };
    }

    /// Puts a new empty block on an edge. Phis are unaffected.
    pub fn split_edge(&mut self, from: BlockId, succ_index: usize) -> BlockId {
        let to = self[from].succs[succ_index];
        let middle = self.add_block(self[from].loc);
        self[middle].preds.push(Edge { block: from, index: succ_index as u32 });
        self[middle].succs.push(to);
        self[from].succs[succ_index] = Edge { block: middle, index: 0 };
        self[to.block].preds[to.index as usize] = Edge { block: middle, index: 0 };
        middle
    }

    /// Hands the branch that ends `from`, with its edges, to `to`, which has none. `from` is left with none.
    pub fn move_exit(&mut self, from: BlockId, to: BlockId) {
        let source = &mut self[from];
        let (succs, controls) = (std::mem::take(&mut source.succs), std::mem::take(&mut source.controls));
        let (kind, likely) =
            (std::mem::replace(&mut source.kind, BlockKind::Plain), std::mem::take(&mut source.likely));
        let (aux_int, loc) = (std::mem::take(&mut source.aux_int), source.loc);
        for edge in &succs {
            self[edge.block].preds[edge.index as usize].block = to;
        }
        let target = &mut self[to];
        (target.kind, target.likely, target.aux_int, target.loc) = (kind, likely, aux_int, loc);
        (target.succs, target.controls) = (succs, controls);
    }

    /// The reachable blocks, each after its successors except along back edges.
    pub fn postorder(&self) -> Vec<BlockId> {
        let mut is_seen: SmallVec<[bool; 256]> = smallvec![false; self.blocks.len()];
        let seen = &mut is_seen[..];
        let mut order = Vec::with_capacity(self.order.len());
        let mut stack = SmallVec::<[(BlockId, &[Edge]); 32]>::new();
        let (mut block, mut remaining) = (self.entry(), &self[self.entry()].succs[..]);
        seen[block.index()] = true;
        loop {
            // Later successors are visited first, so that the reverse of this order follows the source.
            while let Some(&Edge { block: next, .. }) = remaining.split_off_last() {
                if !std::mem::replace(&mut seen[next.index()], true) {
                    stack.push((block, remaining));
                    (block, remaining) = (next, &self[next].succs);
                }
            }
            order.push(block);
            let Some(outer) = stack.pop() else { break };
            (block, remaining) = outer;
        }
        order
    }

    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut order = self.postorder();
        order.reverse();
        order
    }

    /// Whether some edge goes backward in this order of the reachable blocks.
    pub fn has_back_edge(&self, order: &[BlockId]) -> bool {
        let mut is_passed: SmallVec<[bool; 256]> = smallvec![false; self.blocks.len()];
        let passed = &mut is_passed[..];
        order.iter().any(|&block| {
            passed[block.index()] = true;
            self[block].succs.iter().any(|edge| passed[edge.block.index()])
        })
    }

    /// Drops the blocks that the entry does not reach, and says whether there were any.
    pub fn remove_unreachable(&mut self) -> bool {
        let mut is_reached: SmallVec<[bool; 256]> = smallvec![false; self.blocks.len()];
        let (mut pending, mut count) = (SmallVec::<[BlockId; 32]>::from_slice(&[self.entry()]), 1);
        is_reached[self.entry().index()] = true;
        let reached = &mut is_reached[..];
        while let Some(block) = pending.pop() {
            for edge in &self[block].succs {
                if !std::mem::replace(&mut reached[edge.block.index()], true) {
                    pending.push(edge.block);
                    count += 1;
                }
            }
        }
        if count == self.order.len() {
            return false;
        }
        let mut order = std::mem::take(&mut self.order);
        for &block in order.iter().filter(|&&block| !reached[block.index()]) {
            self[block].values = Vec::new();
        }
        for &block in order.iter().filter(|&&block| !reached[block.index()]) {
            while let Some(last) = self[block].succs.len().checked_sub(1) {
                self.remove_edge(block, last);
            }
        }
        order.retain(|&block| reached[block.index()]);
        self.order = order;
        true
    }
}
