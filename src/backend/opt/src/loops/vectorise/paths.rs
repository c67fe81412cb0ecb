//! The ways through a loop's body that the vector loop must follow, and the values that are the same on all its iterations.

use ingot_ssa::{BlockId, BlockKind, Edge, Func, Op, Ty, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::affine::MAX_STEP;
use super::refusal::{Attempt, Refusal, require};
use crate::frequency::rare_succ;
use crate::loops::Loop;

const MAX_BLOCKS: usize = 24;
const MAX_VALUES: usize = 250;

pub(super) struct Paths {
    pub header: BlockId,
    /// Those on the ways, in reverse postorder.
    pub blocks: Vec<BlockId>,
    /// For each of those that branches, the successor that is left to the original loop, if one is.
    exits: FxHashMap<BlockId, usize>,
    /// The phis to which every way brings one value.
    aliases: FxHashMap<ValueId, ValueId>,
    varying: FxHashSet<ValueId>,
}

impl Paths {
    pub fn new(func: &Func, body: &Loop) -> Attempt<Paths> {
        let size: usize = body.blocks.iter().map(|&block| func[block].values.len()).sum();
        require(body.blocks.len() <= MAX_BLOCKS && size <= MAX_VALUES, Refusal::Large)?;
        let (blocks, exits, aliases, varying) = Default::default();
        let mut paths = Paths { header: body.header(), blocks, exits, aliases, varying };
        let has_call = body.has_call(func);
        for &block in &body.blocks {
            if block != paths.header && paths.ways_into(func, block).next().is_none() {
                continue;
            }
            func[block].values.iter().try_for_each(|&value| paths.note(func, value))?;
            paths.blocks.push(block);
            match func[block].kind {
                BlockKind::Plain => {}
                BlockKind::If => {
                    // A rare way is not worth following if a guard can rule it out, or if it may be the one with the call.
                    let is_avoidable = has_call || paths.is_uniform(func[block].controls[0]);
                    let outward = (0..2).find(|&index| !body.blocks.contains(&func[block].succ(index)));
                    let exit = outward.or(rare_succ(func, block).filter(|_| is_avoidable));
                    paths.exits.extend(exit.map(|exit| (block, exit)));
                }
                _ => return Err(Refusal::Switch),
            }
        }
        Ok(paths)
    }

    fn note(&mut self, func: &Func, id: ValueId) -> Attempt<()> {
        let value = &func[id];
        let is_uniform = match value.op {
            Op::Phi if value.block == self.header => false,
            Op::Phi => {
                let inputs = self.inputs(func, id);
                let is_alias = inputs.iter().all(|input| input.1 == inputs[0].1);
                self.aliases.extend(is_alias.then_some((id, inputs[0].1)));
                is_alias && self.is_uniform(inputs[0].1)
            }
            op if op.info().is_call => return Err(Refusal::Call),
            op if !matches!(op, Op::Load | Op::Store | Op::NilCheck | Op::BoundsCheck)
                && (op.info().takes_memory || op.info().on_vectors || op.info().meaning.is_none()) =>
            {
                return Err(Refusal::Unsupported(op));
            }
            _ => value.args.iter().all(|&arg| func[arg].ty == Ty::Mem || self.is_uniform(arg)),
        };
        if !is_uniform {
            self.varying.insert(id);
        }
        Ok(())
    }

    /// Whether it is the same on every iteration, provided that no store of the loop reaches what it loads.
    pub fn is_uniform(&self, value: ValueId) -> bool {
        !self.varying.contains(&value)
    }

    pub fn resolve(&self, value: ValueId) -> ValueId {
        self.aliases.get(&value).copied().unwrap_or(value)
    }

    pub fn exit(&self, block: BlockId) -> Option<usize> {
        self.exits.get(&block).copied()
    }

    /// Each with its place among the block's predecessors.
    pub fn ways_into<'a>(&'a self, func: &'a Func, block: BlockId) -> impl Iterator<Item = (usize, Edge)> + 'a {
        let is_way =
            |edge: &Edge| self.blocks.contains(&edge.block) && self.exit(edge.block) != Some(edge.index as usize);
        func[block].preds.iter().copied().enumerate().filter(move |(_, edge)| is_way(edge))
    }

    /// What each way brings to a phi.
    pub fn inputs(&self, func: &Func, phi: ValueId) -> SmallVec<[(Edge, ValueId); 4]> {
        self.ways_into(func, func[phi].block).map(|(place, edge)| (edge, self.resolve(func[phi].args[place]))).collect()
    }

    /// The constant that every way adds to a phi of the header.
    pub fn step(&self, func: &Func, phi: ValueId) -> Option<i64> {
        let added = |mut value: ValueId| {
            let mut sum = 0i64;
            while value != phi {
                let (rest, part) = match (func[value].op, &func[value].args[..]) {
                    _ if self.is_uniform(value) => return None,
                    (Op::OffPtr, &[rest]) => (rest, func[value].aux_int),
                    // As slicing does it. `body` sees to it that the mask is all ones.
                    (Op::AddPtr, &[rest, masked]) if func[masked].op == Op::And64 => {
                        (rest, func[masked].args.iter().find_map(|&arg| func[arg].as_const())?)
                    }
                    (Op::Add8 | Op::Add16 | Op::Add32 | Op::Add64, &[x, y]) => {
                        func[y].as_const().map(|part| (x, part)).or(func[x].as_const().map(|part| (y, part)))?
                    }
                    _ => return None,
                };
                (value, sum) = (self.resolve(rest), sum.checked_add(part)?);
            }
            Some(sum)
        };
        let inputs = self.inputs(func, phi);
        let step = added(inputs.first()?.1).filter(|step| (-MAX_STEP..MAX_STEP).contains(step))?;
        inputs.iter().all(|input| added(input.1) == Some(step)).then_some(step)
    }
}
