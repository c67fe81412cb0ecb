//! Orders a program's blocks, finds its loops, and drops what nothing needs.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Action, Exit, Instruction, Label, Program, Register};

impl Program {
    /// With `keeps_traps`, an unused op stays if it may fault or has a precondition.
    pub(super) fn finish(&mut self, keeps_traps: bool) {
        let order = self.reverse_postorder();
        let mut sources = SecondaryMap::<Label, Vec<Label>>::new();
        for (rank, &label) in order.iter().enumerate() {
            self.blocks[label].rank = rank as u32;
            self.blocks[label].exit.edges().iter().for_each(|edge| sources[edge.to].push(label));
        }
        for (label, block) in &mut self.blocks {
            block.predecessors = sources[label].len() as u32;
            if label != Program::ENTRY && block.predecessors == 0 {
                (block.instructions, block.exit) = (Vec::new(), Exit::End);
            }
        }
        for &header in &order {
            self.find_loop(header, &sources);
        }
        self.drop_unneeded(keeps_traps);
        for (label, block) in &self.blocks {
            block.phis.iter().for_each(|&phi| self.homes[phi] = Some((label, None)));
            for (index, instruction) in (0..).zip(&block.instructions) {
                instruction.results.iter().for_each(|&result| self.homes[result] = Some((label, Some(index))));
            }
        }
        self.size = order.iter().map(|&label| 1 + self.blocks[label].instructions.len()).sum();
    }

    fn reverse_postorder(&self) -> Vec<Label> {
        let (mut order, mut seen, mut stack) = (Vec::new(), EntitySet::new(), vec![(Program::ENTRY, 0)]);
        while let Some((label, next)) = stack.pop() {
            let Some(edge) = self.blocks[label].exit.edges().get(next) else {
                order.push(label);
                continue;
            };
            stack.push((label, next + 1));
            if seen.insert(edge.to) {
                stack.push((edge.to, 0));
            }
        }
        order.reverse();
        order
    }

    /// A loop is all that reaches one of the edges back to its header without passing that.
    fn find_loop(&mut self, header: Label, sources: &SecondaryMap<Label, Vec<Label>>) {
        let rank = self.blocks[header].rank;
        let mut pending =
            Vec::from_iter(sources[header].iter().copied().filter(|&from| self.blocks[from].rank >= rank));
        if !pending.is_empty() {
            self.blocks[header].loops.push(header);
        }
        while let Some(label) = pending.pop() {
            let block = &mut self.blocks[label];
            if block.rank < rank {
                self.is_irreducible = true;
                return;
            }
            if block.loops.last() != Some(&header) {
                block.loops.push(header);
                pending.extend(&sources[label]);
            }
        }
    }

    fn drop_unneeded(&mut self, keeps_traps: bool) {
        let has_effect = |instruction: &Instruction| match instruction.action {
            Action::Compute(meaning, _) => {
                let may_trap = meaning.touches_memory || meaning.requirement.is_some() && meaning.may_trap();
                meaning.writes() || keeps_traps && may_trap
            }
            Action::Assume | Action::Expect | Action::Check(..) | Action::Event(_) | Action::Undefine(_) => true,
            _ => false,
        };
        let mut inputs = SecondaryMap::<Register, super::Registers>::new();
        let mut pending = Vec::new();
        for block in self.blocks.values() {
            for instruction in &block.instructions {
                if has_effect(instruction) {
                    pending.extend(&instruction.args);
                } else {
                    instruction.results.iter().for_each(|&result| inputs[result].clone_from(&instruction.args));
                }
            }
            if let Exit::Branch(condition, _) = block.exit {
                pending.push(condition);
            }
            block.exit.edges().iter().flat_map(|edge| &edge.moves).for_each(|&(phi, input)| inputs[phi].push(input));
        }
        let mut needed = EntitySet::with_capacity(self.types.len());
        while let Some(register) = pending.pop() {
            if needed.insert(register) {
                pending.extend(&inputs[register]);
            }
        }
        for block in self.blocks.values_mut() {
            block.instructions.retain(|it| has_effect(it) || it.results.iter().any(|&result| needed.contains(result)));
            block.phis.retain(|&mut phi| needed.contains(phi));
            let edges = match &mut block.exit {
                Exit::End => &mut [][..],
                Exit::Jump(edge) => std::slice::from_mut(edge),
                Exit::Branch(_, edges) => edges,
            };
            edges.iter_mut().for_each(|edge| edge.moves.retain(|&(phi, _)| needed.contains(phi)));
        }
    }
}
