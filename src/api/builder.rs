use std::collections::hash_map::Entry;
use std::fmt;

use cranelift_entity::EntitySet;
use ingot_base::pool::Parcel;
use ingot_base::{Pos, Session};
use ingot_ops::Op as Row;
use ingot_ssa::{
    Aux, BlockId, BlockKind, CType, Func, LayoutData, Likely, MAX_OBJECT_SIZE, Prototype, Sig, Slot, Sym, Ty, ValueId,
    Var, type_name, verify,
};
use rustc_hash::FxHashMap;

use super::nowhere;
use crate::{Block, Conversion, Error, Op, Signature, Symbol, Type, Value, VectorOp};

/// A scalar that may be assigned many times. The builder turns it into SSA values. Where no assignment reaches, it is 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(Var, Ty);

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Builds the body of one function, op by op, folding constants as it goes.
///
/// It starts in the entry block. Code that follows the end of a block, before the next [`Builder::switch_to`], is
/// unreachable and is dropped. No method fails: [`Module::define`](crate::Module::define) reports the first mistake.
///
/// ```
/// use ingot::{Builder, Linkage, Module, Op, Signature, Type};
///
/// let mut module = Module::new();
/// let answer = module.declare_function("answer", &Signature::new(&[], &[Type::I32]), Linkage::Export)?;
/// let mut b = Builder::new(answer);
/// let (six, seven) = (b.int(Type::I32, 6), b.int(Type::I32, 7));
/// let product = b.op(Op::Mul, &[six, seven]);
/// assert_eq!(b.as_int(product), Some(42));
/// b.ret(&[product]);
/// module.define(b)?;
/// # Ok::<(), ingot::Error>(())
/// ```
pub struct Builder {
    /// Its own, since nothing ties a builder to a module until it is finished.
    session: Session,
    inner: ingot_ssa::Builder,
    symbols: FxHashMap<Symbol, (Sym, Option<Sig>)>,
    started: EntitySet<BlockId>,
    variables: Vec<Variable>,
    has_position: bool,
    mistake: Option<Error>,
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.session.enter(|| write!(f, "Builder({})", self.inner.func.sym))
    }
}

type Attempt<T> = Result<T, String>;

impl Builder {
    /// Starts the body of a declared function.
    pub fn new(function: Symbol) -> Builder {
        Session::new().enter(|| {
            let (sym, sig, mistake) = match function.intern() {
                Ok((sym, Some(sig))) => (sym, Some(sig), None),
                Ok((sym, None)) => (sym, None, Some(Error::new(format_args!("`{sym}` is not a function")))),
                Err(problem) => (ingot_ssa::Symbol::func(function.label()), None, Some(Error::new(problem))),
            };
            let sig = sig.unwrap_or_else(|| Prototype::default().signature());
            let inner = ingot_ssa::Builder::new(sym, sig, nowhere()).untraced();
            let mut started = EntitySet::new();
            started.insert(inner.func.entry());
            let (session, symbols) = (Session::current(), FxHashMap::default());
            Builder { session, inner, symbols, started, variables: Vec::new(), has_position: false, mistake }
        })
    }

    pub(crate) fn finish(self) -> Result<Parcel<Func>, Error> {
        self.session.clone().enter(|| self.into_func().map(|func| Parcel::pack(&func)))
    }

    fn into_func(self) -> Result<Func, Error> {
        let Builder { inner, mistake, .. } = self;
        mistake.map_or(Ok(()), Err)?;
        let func = &inner.func;
        let is_open = |block: &BlockId| func[*block].kind == BlockKind::Plain && func[*block].succs.is_empty();
        if let Some(block) = func.postorder().into_iter().find(is_open) {
            let message = format!("`{}` reaches {block}, which does not end in a branch or a return", func.sym);
            return Err(Error::wrap(ingot_module::Error::at(func.pos(func[block].loc), message)));
        }
        let finished = ingot_module::guarded(|| {
            let func = inner.finish();
            Ok(verify(&func).map(|()| func)?)
        });
        finished.map_err(Error::wrap)
    }

    /// Whatever changes `inner` goes through here.
    fn in_session<T>(&mut self, work: impl FnOnce(&mut Builder) -> T) -> T {
        self.session.clone().enter(|| work(self))
    }

    /// Keeps the first mistake.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Builder) -> Attempt<T>) -> Option<T> {
        self.in_session(|b| {
            let outcome = work(b);
            if let (Err(problem), None) = (&outcome, &b.mistake) {
                let (func, pos) = (b.inner.func.sym, b.inner.func.pos(b.inner.loc));
                b.mistake = Some(Error::wrap(ingot_module::Error::at(pos, format_args!("in `{func}`: {problem}"))));
            }
            outcome.ok()
        })
    }

    fn make(&mut self, work: impl FnOnce(&mut Builder) -> Attempt<ValueId>) -> Value {
        self.attempt(work).map_or_else(|| self.placeholder(), Value)
    }

    /// After a mistake, any value will do.
    fn placeholder(&mut self) -> Value {
        Value(self.in_session(|b| b.inner.zero(Ty::I64)))
    }

    fn symbol(&mut self, symbol: Symbol) -> Attempt<(Sym, Option<Sig>)> {
        match self.symbols.entry(symbol) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(new) => Ok(*new.insert(symbol.intern()?)),
        }
    }

    fn id(&self, value: Value) -> Attempt<ValueId> {
        let is_ours =
            self.inner.func.values.get(value.0).is_some_and(|value| value.ty.size() != 0 || value.ty.is_vector());
        is_ours.then_some(value.0).ok_or_else(|| "a value is another function's".into())
    }

    fn ids(&self, values: &[Value]) -> Attempt<Vec<ValueId>> {
        values.iter().map(|&value| self.id(value)).collect()
    }

    fn typed(&self, role: &str, value: Value, ty: Ty) -> Attempt<ValueId> {
        let found = self.inner.ty(self.id(value)?);
        (found == ty)
            .then_some(value.0)
            .ok_or_else(|| format!("{role}: expected {}, found {}", type_name(ty), type_name(found)))
    }

    fn target(&self, block: Block) -> Attempt<BlockId> {
        let is_ours = self.inner.func.blocks.is_valid(block.0) && block.0 != self.inner.func.entry();
        is_ours.then_some(block.0).ok_or_else(|| "a block is another function's".into())
    }

    /// Sets the source position of what is built next, for line tables and errors. The first is the function's own too.
    pub fn set_position(&mut self, file: &str, line: u32, column: u32) {
        self.in_session(|b| {
            let inner = &mut b.inner;
            let is_first = !std::mem::replace(&mut b.has_position, true);
            if is_first {
                inner.func.sites[inner.loc.site].file = file.into();
            }
            inner.set_pos(Pos { file: file.into(), line, col: column });
            if is_first {
                inner.func.loc = inner.loc;
                inner.func.values.values_mut().for_each(|value| value.loc = inner.loc);
                inner.func.blocks.values_mut().for_each(|block| block.loc = inner.loc);
            }
        });
    }

    /// The parameter of this index.
    pub fn param(&mut self, index: usize) -> Value {
        self.make(|b| b.inner.args().get(index).copied().ok_or_else(|| format!("there is no parameter {index}")))
    }

    /// The type of a value of this function.
    pub fn type_of(&self, value: Value) -> Option<Type> {
        Type::from_value(self.inner.func.values.get(value.0)?.ty)
    }

    /// The number, with its sign extended, if the value is known to be a constant integer or truth value.
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.inner.func.values.get(value.0)?.as_const()
    }

    /// An integer, cut to the width of its type; a truth value, which is true unless 0; or the null pointer.
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.make(|b| match ty.of_value() {
            Ty::Bool => Ok(b.inner.int(Ty::Bool, (number != 0).into())),
            ty if ty.is_int() || ty == Ty::Ptr && number == 0 => Ok(b.inner.int(ty, number)),
            ty => Err(format!("{number} is not a constant of type {}", type_name(ty))),
        })
    }

    /// A float, rounded to its type.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let ty = ty.of_value();
        self.make(|b| {
            ty.is_float().then(|| b.inner.float(ty, number)).ok_or_else(|| format!("{} is no float", type_name(ty)))
        })
    }

    /// The result of an op. It may be a constant, or an operand that the op would not change.
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.make(|b| {
            let operands = b.ids(operands)?;
            let (row, ty) = op.row(&b.inner.func, &operands)?;
            Ok(b.unchanged_operand(op, &operands).unwrap_or_else(|| b.folded(row, ty, &operands)))
        })
    }

    /// The result of an op on vectors whose lanes have the type `lane`.
    pub fn vector_op(&mut self, op: VectorOp, lane: Type, operands: &[Value]) -> Value {
        self.make(|b| {
            let operands = b.ids(operands)?;
            op.row(lane, &b.inner.func, &operands).map(|(row, ty)| b.inner.op(row, ty, &operands))
        })
    }

    fn unchanged_operand(&self, op: Op, operands: &[ValueId]) -> Option<ValueId> {
        use Op::*;
        let constant = |value: ValueId| self.inner.func[value].as_const();
        let (neutral, commutes) = match (op, operands) {
            (Select, &[yes, no, condition]) if self.inner.ty(yes) == self.inner.ty(no) => {
                return constant(condition).map(|holds| if holds != 0 { yes } else { no });
            }
            (Add | Or | Xor, _) => (0, true),
            (Sub | ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateLeft, _) => (0, false),
            (Mul, _) => (1, true),
            (Div | DivUnsigned, _) => (1, false),
            (And, _) => (-1, true),
            _ => return None,
        };
        let kept = |kept: usize| (constant(operands[1 - kept]) == Some(neutral)).then_some(operands[kept]);
        kept(0).or_else(|| kept(1).filter(|_| commutes))
    }

    fn folded(&mut self, row: Row, ty: Ty, operands: &[ValueId]) -> ValueId {
        // Which NaN an op gives is left to the processor.
        let is_number = |ty: Ty, bits: i64| !(ty.is_float() && f64::from_bits(bits as u64).is_nan());
        let mut constants = [0; 3];
        let all_constant = constants.iter_mut().zip(operands).all(|(constant, &operand)| {
            let operand = &self.inner.func[operand];
            *constant = operand.aux_int;
            operand.op == ingot_ssa::Builder::constant_op(operand.ty) && is_number(operand.ty, operand.aux_int)
        });
        match all_constant.then(|| ingot_rules::fold(row, 0, constants)).flatten().filter(|&bits| is_number(ty, bits)) {
            Some(bits) if !ty.is_address() => {
                self.inner.op_aux(ingot_ssa::Builder::constant_op(ty), ty, bits, Aux::None, &[])
            }
            _ => self.inner.op(row, ty, operands),
        }
    }

    /// A value as another type.
    pub fn convert(&mut self, how: Conversion, value: Value, to: Type) -> Value {
        self.make(|b| {
            let (mut value, to) = (b.id(value)?, to.of_value());
            while b.inner.ty(value) != to {
                let from = b.inner.ty(value);
                let refusal = || format!("no {how:?} conversion takes {} to {}", type_name(from), type_name(to));
                value = match how.step(from, to).ok_or_else(refusal)? {
                    (Row::Convert, ty) => b.inner.memory_op(Row::Convert, ty, 0, Aux::None, &[value]),
                    (row, ty) => b.folded(row, ty, &[value]),
                };
            }
            Ok(value)
        })
    }

    /// The address of a function, of data, or of the running thread's copy of a thread-local variable.
    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.make(|b| b.symbol(symbol).map(|(sym, _)| b.inner.address(Ty::Ptr, sym)))
    }

    /// The address of room in the frame for `count` of a type, which lasts until the function returns.
    /// Its contents start out undefined.
    pub fn slot(&mut self, ty: Type, count: u64) -> Value {
        self.make(|b| {
            let layout = ty.c_type()?.layout(count).ok_or("a slot is empty or above 1 GiB")?;
            let slot = b.inner.func.slots.push(Slot { layout, pinned: false });
            Ok(b.inner.slot_address(slot))
        })
    }

    /// The scalar or vector at an offset from an address, at any alignment.
    pub fn load(&mut self, ty: Type, address: Value, offset: i64) -> Value {
        self.make(|b| match (ty, b.typed("load", address, Ty::Ptr)?) {
            (Type::Record(_), _) => Err("load: expected a scalar type, found a record".into()),
            (_, address) => Ok(b.inner.load(ty.of_value(), address, offset)),
        })
    }

    /// Puts a scalar or a vector at an offset from an address, at any alignment.
    pub fn store(&mut self, address: Value, offset: i64, value: Value) {
        self.attempt(|b| {
            b.typed("store", address, Ty::Ptr).and_then(|at| b.id(value).map(|it| b.inner.store(at, offset, it)))
        });
    }

    /// Copies bytes. The two places are the same or do not overlap.
    pub fn copy(&mut self, to: Value, from: Value, size: u64) {
        self.attempt(|b| {
            let (to, from) = (b.typed("copy", to, Ty::Ptr)?, b.typed("copy", from, Ty::Ptr)?);
            block_of(size).map(|layout| b.inner.copy(layout, to, from))
        });
    }

    /// Sets bytes to zero.
    pub fn clear(&mut self, address: Value, size: u64) {
        self.attempt(|b| {
            b.typed("clear", address, Ty::Ptr).and_then(|at| block_of(size).map(|it| b.inner.clear(it, at)))
        });
    }

    /// Calls a function, and gives its results.
    pub fn call(&mut self, function: Symbol, args: &[Value]) -> Vec<Value> {
        let callee = self.attempt(|b| {
            let (sym, sig) = b.symbol(function)?;
            Ok((sym, sig.and_then(Prototype::of).ok_or("call: expected a function, found data")?))
        });
        let Some((sym, prototype)) = callee else { return vec![self.placeholder()] };
        self.call_with(prototype, args, |_, sig| Ok((Row::StaticCall, Aux::Call(sym, sig), None)))
    }

    /// Calls the function at an address, and gives its results.
    pub fn call_indirect(&mut self, function: Value, signature: &Signature, args: &[Value]) -> Vec<Value> {
        let callee =
            |b: &Builder, sig| Ok((Row::IndirectCall, Aux::Sig(sig), Some(b.typed("call", function, Ty::Ptr)?)));
        match self.attempt(|_| signature.prototype()) {
            Some(prototype) => self.call_with(prototype, args, callee),
            None => vec![self.placeholder(); signature.results.len()],
        }
    }

    fn call_with(
        &mut self,
        mut prototype: Prototype,
        args: &[Value],
        callee: impl FnOnce(&Builder, Sig) -> Attempt<(Row, Aux, Option<ValueId>)>,
    ) -> Vec<Value> {
        let count = prototype.results.len();
        let results = self.attempt(|b| {
            let args = b.ids(args)?;
            let extra = args.iter().skip(prototype.fixed.unwrap_or(usize::MAX));
            prototype.params.extend(extra.map(|&arg| CType::Scalar(b.inner.ty(arg))));
            let (row, aux, address) = callee(b, prototype.signature())?;
            Ok(b.inner.call_op(row, 0, aux, &Vec::from_iter(address.into_iter().chain(args))))
        });
        match results {
            Some(results) => results.into_iter().map(Value).collect(),
            None => vec![self.placeholder(); count],
        }
    }

    /// A new variable.
    pub fn variable(&mut self, ty: Type) -> Variable {
        let variable = Variable(self.in_session(|b| b.inner.declare(ty.of_value())), ty.of_value());
        self.variables.push(variable);
        variable
    }

    fn var(&self, variable: Variable) -> Attempt<Var> {
        let found = self.variables.binary_search_by_key(&variable.0.as_u32(), |known| known.0.as_u32());
        let is_ours = found.is_ok_and(|index| self.variables[index] == variable);
        is_ours.then_some(variable.0).ok_or_else(|| "a variable is another function's".into())
    }

    /// Gives a variable a new value.
    pub fn assign(&mut self, variable: Variable, value: Value) {
        self.attempt(|b| {
            b.var(variable).and_then(|var| b.typed("assign", value, variable.1).map(|it| b.inner.assign(var, it)))
        });
    }

    /// The value that a variable has here.
    pub fn read(&mut self, variable: Variable) -> Value {
        self.make(|b| b.var(variable).map(|var| b.inner.read(var)))
    }

    /// A new block. Blocks may be filled in any order, and jumped to before or after that.
    pub fn block(&mut self) -> Block {
        Block(self.in_session(|b| b.inner.open_block()))
    }

    /// Starts to fill a block, which happens once. If the current block has not ended, it jumps there.
    pub fn switch_to(&mut self, block: Block) {
        self.attempt(|b| {
            let is_new = b.target(block).map(|id| b.started.insert(id) && b.inner.func[id].values.is_empty())?;
            is_new.then(|| b.inner.switch_to(block.0)).ok_or_else(|| format!("{} is started twice", block.0))
        });
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, to: Block) {
        self.attempt(|b| b.target(to).map(|to| b.inner.jump(to)));
    }

    /// Ends the block with a choice by a `Bool`. If that is a constant, it is a jump.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.attempt(|b| {
            let (yes, no) = (b.target(if_true)?, b.target(if_false)?);
            match b.typed("branch", condition, Ty::Bool).map(|_| b.as_int(condition))? {
                Some(holds) => b.inner.jump(if holds != 0 { yes } else { no }),
                None => b.inner.branch(condition.0, yes, no, Likely::Unknown),
            }
            Ok(())
        });
    }

    /// Ends the block with a jump through a table, by an unsigned `I64`, or to `default` if that is beyond the table.
    pub fn switch(&mut self, index: Value, table: &[Block], default: Block) {
        let (count, in_range) = (self.int(Type::I64, table.len() as i64), self.block());
        let is_in_range = self.op(Op::LessUnsigned, &[index, count]);
        if table.is_empty() {
            return self.jump(default);
        }
        self.branch(is_in_range, in_range, default);
        self.switch_to(in_range);
        self.attempt(|b| {
            let table: Vec<BlockId> = table.iter().map(|&block| b.target(block)).collect::<Attempt<_>>()?;
            b.id(index).map(|index| b.inner.end(BlockKind::JumpTable, &[index], &table))
        });
    }

    /// Ends the block with a return.
    pub fn ret(&mut self, results: &[Value]) {
        self.attempt(|b| b.ids(results).map(|results| b.inner.ret(&results)));
    }

    /// Ends the block with a call that takes the place of this function, and so needs no more stack. The callee has the
    /// same results, and its arguments and results all go in registers. This function's slots end before it starts.
    pub fn tail_call(&mut self, function: Symbol, args: &[Value]) {
        let results = self.call(function, args);
        self.return_from_tail(&results);
    }

    /// As [`Builder::tail_call`], for the function at an address.
    pub fn tail_call_indirect(&mut self, function: Value, signature: &Signature, args: &[Value]) {
        let results = self.call_indirect(function, signature, args);
        self.return_from_tail(&results);
    }

    fn return_from_tail(&mut self, results: &[Value]) {
        self.attempt(|b| {
            let (results, func) = (b.ids(results)?, &mut b.inner.func);
            let call = func.values.values_mut().rfind(|value| value.op.info().is_call);
            call.ok_or("tail call: the call was not made")?.aux_int = 1;
            b.inner.ret(&results);
            Ok(())
        });
    }

    /// Ends the block with an instruction that stops the program, as after a call that does not return.
    pub fn trap(&mut self) {
        self.in_session(|b| b.inner.exit());
    }
}

fn block_of(size: u64) -> Attempt<ingot_ssa::Layout> {
    (size <= MAX_OBJECT_SIZE)
        .then(|| LayoutData::plain(size, 1))
        .ok_or_else(|| format!("{size} bytes are more than 1 GiB"))
}
