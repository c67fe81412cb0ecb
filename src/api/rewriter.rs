use std::fmt;

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_base::Session;
use ingot_ops::Op as Row;
use ingot_ssa::{BlockId, BlockKind, Func, Ty, ValueId, verify};

use super::registry::lasting;
use crate::{Block, Error, Op, Type, Value};

/// What makes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind<'a> {
    /// The parameter of this index.
    Param(usize),
    /// An integer, with its sign extended, or a truth value.
    Int(i64),
    /// Its operands follow the block's predecessors.
    Phi,
    /// An op on its operands.
    Op(Op),
    /// From the address that is its operand.
    Load,
    /// Its operands are the address and what is stored.
    Store,
    /// Of the function of this name, one copy of which is kept for the life of the process.
    Call(&'a str),
    /// The result of this index of the call that is its operand.
    Result(usize),
    /// Anything else. A later release may name more.
    Other,
}

/// Reads and changes one function, for a pass of your own. [`Module::rewrite`](crate::Module::rewrite) lends one.
///
/// The order of loads, stores and calls is kept for you. No method fails: the first mistake is reported at the end.
///
/// ```
/// use ingot::{Kind, Module, Op};
///
/// // A pass that turns x * 2 into x + x.
/// let mut module = Module::parse("twice.ssa", "func twice(x: i64) -> i64 {\n Ret (Mul64 x 2)\n}")?;
/// for function in module.functions() {
///     module.rewrite(function, |r| {
///         for value in r.blocks().into_iter().flat_map(|block| r.values(block)).collect::<Vec<_>>() {
///             if let (Kind::Op(Op::Mul), &[x, factor]) = (r.kind(value), &r.operands(value)[..])
///                 && r.kind(factor) == Kind::Int(2)
///             {
///                 let sum = r.insert(value, Op::Add, &[x, x]);
///                 r.replace(value, sum);
///             }
///         }
///     })?;
/// }
/// assert!(module.to_string().contains("Add64") && !module.to_string().contains("Mul64"));
/// assert_eq!(module.interpret("twice", &[21])?, [42]);
/// # Ok::<(), ingot::Error>(())
/// ```
pub struct Rewriter {
    /// The module's. A pass may use other modules, or hand the rewriter to another thread.
    session: Session,
    func: Func,
    /// The new values that go just before each old one, which saves searching its block.
    inserted: SecondaryMap<ValueId, Vec<ValueId>>,
    erased: EntitySet<ValueId>,
    spliced: EntitySet<BlockId>,
    mistake: Option<String>,
}

impl fmt::Debug for Rewriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.session.enter(|| write!(f, "Rewriter({})", self.func.sym))
    }
}

impl Rewriter {
    pub(crate) fn new(mut func: Func) -> Rewriter {
        func.compact();
        Rewriter {
            session: Session::current(),
            func,
            inserted: SecondaryMap::new(),
            erased: EntitySet::new(),
            spliced: EntitySet::new(),
            mistake: None,
        }
    }

    pub(crate) fn finish(mut self) -> Result<Func, Error> {
        if self.session != Session::current() {
            return Err(Error::new("a pass has swapped its rewriter for another module's"));
        }
        if let Some(problem) = &self.mistake {
            return Err(Error::new(format_args!("in a pass on `{}`: {problem}", self.func.sym)));
        }
        let finished = ingot_module::guarded(|| {
            for block in self.func.order.clone() {
                self.func[block].values = self.listed(block);
            }
            self.func.remove_unreachable();
            self.func.remove_copies();
            Ok(verify(&self.func).map(|()| self.func)?)
        });
        finished.map_err(Error::wrap)
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Rewriter) -> Result<T, String>) -> Option<T> {
        self.session.clone().enter(|| work(self)).map_err(|problem| _ = self.mistake.get_or_insert(problem)).ok()
    }

    fn id(&self, value: Value) -> Result<ValueId, String> {
        let id = self.func.values.is_valid(value.0).then(|| self.func.resolve(value.0));
        id.filter(|&id| !self.erased.contains(id)).ok_or_else(|| format!("{} is erased or another function's", value.0))
    }

    fn block(&self, block: Block) -> Result<&ingot_ssa::Block, String> {
        let found = self.func.blocks.get(block.0).filter(|_| !self.spliced.contains(block.0));
        found.ok_or_else(|| format!("{} is spliced or another function's", block.0))
    }

    /// A block's list as it will be. A call's results go with the call.
    fn listed(&self, block: BlockId) -> Vec<ValueId> {
        let (mut list, mut pending) =
            (Vec::new(), Vec::from_iter(self.func[block].values.iter().rev().map(|&id| (id, false))));
        while let Some((id, is_expanded)) = pending.pop() {
            let value = &self.func[id];
            if !is_expanded {
                pending.push((id, true));
                pending.extend(self.inserted[id].iter().rev().map(|&id| (id, false)));
            } else if !(self.erased.contains(id)
                || value.op == Row::SelectN && self.func[value.args[0]].op == Row::Copy)
            {
                list.push(id);
            }
        }
        list
    }

    /// The blocks that can be reached, each before its successors except round a loop.
    pub fn blocks(&self) -> Vec<Block> {
        self.func.reverse_postorder().into_iter().map(Block).collect()
    }

    /// The values of a block in running order, stores and calls included.
    pub fn values(&self, block: Block) -> Vec<Value> {
        let is_shown = |&id: &ValueId| {
            let value = &self.func[id];
            !matches!((value.op, value.ty), (Row::Copy | Row::InitMem | Row::MakeResult, _) | (Row::Phi, Ty::Mem))
        };
        let listed = self.block(block).map(|_| self.listed(block.0)).unwrap_or_default();
        listed.into_iter().filter(is_shown).map(Value).collect()
    }

    /// What makes a value. Here and below, a value that has been replaced stands for its replacement.
    pub fn kind(&self, value: Value) -> Kind<'static> {
        let Ok(value) = self.id(value).map(|id| &self.func[id]) else { return Kind::Other };
        match value.op {
            _ if let Some(number) = value.as_const() => Kind::Int(number),
            Row::Arg => Kind::Param(value.aux_int as usize),
            Row::Phi => Kind::Phi,
            Row::Load => Kind::Load,
            Row::Store => Kind::Store,
            Row::StaticCall if let Some(callee) = value.aux.sym() => {
                Kind::Call(self.session.enter(|| lasting(callee.name.as_str())))
            }
            Row::SelectN => Kind::Result(value.aux_int as usize),
            row => Op::of_row(row).map_or(Kind::Other, Kind::Op),
        }
    }

    /// The values that a value is made from.
    pub fn operands(&self, value: Value) -> Vec<Value> {
        let Ok(value) = self.id(value).map(|id| &self.func[id]) else { return Vec::new() };
        let operands =
            &value.args[..value.args.len() - usize::from(value.op.info().takes_memory && value.op != Row::SelectN)];
        operands.iter().map(|&operand| Value(self.func.resolve(operand))).collect()
    }

    /// A store or a call has no type.
    pub fn type_of(&self, value: Value) -> Option<Type> {
        Type::from_value(self.func[self.id(value).ok()?].ty)
    }

    /// The `Bool` or the index by which a block chooses among its successors.
    pub fn condition(&self, block: Block) -> Option<Value> {
        let block =
            self.block(block).ok().filter(|block| matches!(block.kind, BlockKind::If | BlockKind::JumpTable))?;
        Some(Value(self.func.resolve(block.controls[0])))
    }

    /// Where a block may go. After a `Bool`, the first is for true.
    pub fn successors(&self, block: Block) -> Vec<Block> {
        self.block(block).iter().flat_map(|block| &block.succs).map(|edge| Block(edge.block)).collect()
    }

    /// The blocks that may go to a block, once for each way.
    pub fn predecessors(&self, block: Block) -> Vec<Block> {
        self.block(block).iter().flat_map(|block| &block.preds).map(|edge| Block(edge.block)).collect()
    }

    fn add(
        &mut self,
        before: Value,
        make: impl FnOnce(&Rewriter) -> Result<(Row, Ty, i64, Vec<ValueId>), String>,
    ) -> Value {
        let added = self.attempt(|r| {
            let (row, ty, number, operands) = r.id(before).and_then(|_| make(r))?;
            let (block, loc) = (r.func[before.0].block, r.func[before.0].loc);
            // Nothing may come before a phi, or between a call and its results; a constant can go first of all.
            let (block, before) = if operands.is_empty() {
                (r.func.entry(), r.func[r.func.entry()].values[0])
            } else {
                (block, before.0)
            };
            let id = r.func.new_value(block, loc, row, ty, &operands);
            r.func[id].aux_int = number;
            r.inserted[before].push(id);
            Ok(Value(id))
        });
        added.unwrap_or(before)
    }

    /// Makes a value just before another, which is neither a phi nor a call's result, and at its source position.
    pub fn insert(&mut self, before: Value, op: Op, operands: &[Value]) -> Value {
        self.add(before, |r| {
            let operands: Vec<ValueId> = operands.iter().map(|&operand| r.id(operand)).collect::<Result<_, _>>()?;
            op.row(&r.func, &operands).map(|(row, ty)| (row, ty, 0, operands))
        })
    }

    /// Makes an integer or a truth value that may be used anywhere.
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        let first = Value(self.func[self.func.entry()].values[0]);
        self.add(first, |_| {
            let (ty, number) = match ty.of_value() {
                Ty::Bool => (Ty::Bool, (number != 0).into()),
                ty if ty.is_int() => (ty, number << (64 - 8 * ty.size()) >> (64 - 8 * ty.size())),
                _ => return Err(format!("{number} is not a constant of type {ty:?}")),
            };
            Ok((ingot_ssa::Builder::constant_op(ty), ty, number, Vec::new()))
        })
    }

    /// Makes every use of a value one of another, of the same type, and removes the first.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.attempt(|r| {
            let (expected, found) = (r.type_of(old), r.type_of(new));
            match (r.id(old)?, r.id(new)?) {
                _ if expected.is_none() || expected != found => {
                    return Err(format!("replace: expected two values of one type, found {expected:?} and {found:?}"));
                }
                (old, new) if old != new => r.func.replace(old, new),
                _ => {}
            }
            Ok(())
        });
    }

    /// Removes a value, a store or a call. By the end of the pass, nothing may use it or its results.
    pub fn erase(&mut self, value: Value) {
        self.attempt(|r| {
            let id = r.id(value).map(|_| value.0)?;
            match (r.func[id].op, r.func[id].ty) {
                (Row::Copy, _) => {}
                (row, Ty::Mem) if row.info().takes_memory => r.func.replace(id, r.func[id].last_arg()),
                _ => _ = r.erased.insert(id),
            }
            Ok(())
        });
    }

    /// Makes a block jump to its successor of this index, whatever its condition. What is then unreachable goes.
    pub fn keep_successor(&mut self, block: Block, index: usize) {
        self.attempt(|r| {
            if index >= r.block(block)?.succs.len() {
                return Err(format!("{} has no successor {index}", block.0));
            }
            let targets = r.successors(block);
            r.func.keep_only_succ(block.0, index);
            r.cut_off(targets);
            Ok(())
        });
    }

    /// Takes the edges from those of these blocks, and of the ones behind them, to which nothing leads any more.
    fn cut_off(&mut self, mut pending: Vec<Block>) {
        while let Some(block) = pending.pop() {
            if self.func[block.0].preds.is_empty() {
                pending.extend(self.successors(block));
                (0..self.func[block.0].succs.len()).rev().for_each(|index| self.func.remove_edge(block.0, index));
            }
        }
    }

    /// Moves a block's values and branch to the end of its only predecessor, which must have no other successor.
    pub fn splice(&mut self, block: Block) {
        self.attempt(|r| {
            let into = match r.block(block)?.preds[..] {
                [edge] if r.func[edge.block].succs.len() == 1 && edge.block != block.0 => edge.block,
                _ => return Err(format!("splice: expected one jump to {}, found other ways or none", block.0)),
            };
            let values = r.listed(block.0);
            let func = &mut r.func;
            for &id in &values {
                (func[id].block, r.inserted[id]) = (into, Vec::new());
                if func[id].op == Row::Phi {
                    func.replace(id, func[id].args[0]);
                }
            }
            func[block.0].values.clear();
            func.remove_edge(into, 0);
            func[into].values.extend(values);
            func.move_exit(block.0, into);
            Ok(r.spliced.insert(block.0))
        });
    }
}
