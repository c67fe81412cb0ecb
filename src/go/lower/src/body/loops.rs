//! `for` statements, but for a range over a function.

use ingot_base::Pos;
use ingot_runtime::Runtime;
use ingot_ssa::{Aux, BlockId, Likely, Op, Ty, ValueId, word_size};
use ingot_types::tree::{BinaryOp, Expr, ExprKind, For, Local, Place, Range, Stmt, StmtKind, Target};
use ingot_types::{Basic, Kind, Type};

use super::Lowering;
use super::benchmark::is_benchmark_condition;
use super::emit::{element_of, is_signed, is_string};
use super::map::key_of;
use super::operand::{Access, Operand};
use super::stmt::Exits;
use super::string::is_byte_slice;
use super::walk::{contains, is_same};

/// Bytes below this are runes by themselves.
const FIRST_MULTIBYTE: i64 = 0x80;

impl<'a> Lowering<'a> {
    /// A variable that each iteration has anew is made at the top of the loop, from a carrier that nothing else can
    /// see. So it need not outlive its iteration, and stays off the heap unless the body lets it escape.
    pub(super) fn for_stmt(&mut self, it: &'a For, pos: Pos) {
        let mut carriers: Vec<(Local, Operand)> = Vec::new();
        for &local in &it.per_iteration {
            if self.is_aliased(local) {
                let value = self.read_local(local);
                carriers.push((local, self.new_variable(&value)));
            }
        }
        // The post statement belongs to the next iteration, which matters only if it can keep a variable's address.
        let is_repeat = (!carriers.is_empty() && it.post.iter().any(may_take_address)).then(|| {
            let no = self.zero(Basic::Bool.ty());
            self.new_variable(&no)
        });
        let (head, body, done) = (self.ssa.open_block(), self.ssa.block(), self.ssa.block());
        self.ssa.switch_to(head);
        for (local, carrier) in &carriers {
            let value = self.read(carrier);
            self.define(*local, value);
        }
        if let Some(is_repeat) = &is_repeat {
            let (repeats, yes) = (self.read(is_repeat).scalar(), self.truth(true));
            self.write(is_repeat, &Operand::of(is_repeat.ty, &[yes]));
            self.when(repeats, Likely::First, |this| this.block(&it.post));
        }
        match &it.condition {
            Some(condition) => self.branch_on(condition, body, done),
            None => self.ssa.jump(body),
        }
        let was_benchmarked = self.is_benchmarked;
        self.is_benchmarked |= it.condition.as_ref().is_some_and(is_benchmark_condition);
        let goes_on = self.enter(body) && self.loop_body(it.target, &it.body, done, pos);
        self.is_benchmarked = was_benchmarked;
        if goes_on {
            for (local, carrier) in carriers {
                let value = self.read_local(local);
                self.write(&carrier, &value);
                self.variables.insert(local, carrier);
            }
            if is_repeat.is_none() {
                self.block(&it.post);
            }
            self.ssa.jump(head);
        }
        self.enter(done);
    }

    /// Says whether the loop can go on to another iteration.
    fn loop_body(&mut self, target: Target, body: &'a [Stmt], done: BlockId, pos: Pos) -> bool {
        let next = self.ssa.block();
        self.targets.insert(target, Exits { done, next: Some(next) });
        self.loop_depth += 1;
        self.block(body);
        self.loop_depth -= 1;
        let goes_on = self.enter(next);
        self.ssa.set_pos(pos);
        goes_on
    }

    /// Emits `body` for each integer from 0 up to `limit`, then jumps to `done`.
    pub(super) fn count_up(
        &mut self,
        limit: ValueId,
        signed: bool,
        done: BlockId,
        body: impl FnOnce(&mut Self, ValueId),
    ) {
        let ty = self.ssa.ty(limit);
        let (counter, zero, head) = (self.ssa.declare(ty), self.ssa.zero(ty), self.ssa.open_block());
        self.ssa.assign(counter, zero);
        self.ssa.switch_to(head);
        let index = self.ssa.read(counter);
        let is_below = self.less(signed, index, limit);
        self.require(is_below, done, Likely::First);
        body(self, index);
        if !self.ssa.is_ended() {
            let one = self.ssa.int(ty, 1);
            let next = self.integer_arithmetic(BinaryOp::Add, signed, index, one);
            self.ssa.assign(counter, next);
            self.ssa.jump(head);
        }
    }

    pub(super) fn range_stmt(&mut self, range: &'a Range, pos: Pos) {
        // Nothing can write to the bytes of a slice that only the loop has.
        let bytes = self.converted_string(&range.subject).filter(|_| is_byte_slice(self.ty(&range.subject)));
        let subject = self.evaluate(bytes.unwrap_or(&range.subject));
        self.ssa.set_pos(pos);
        let done = self.ssa.block();
        match subject.ty.shape() {
            Kind::Func(_) => return self.range_over_func(range, &subject, pos),
            Kind::Map(..) => self.range_over_map(range, &subject, done, pos),
            Kind::Chan(..) => self.range_over_channel(range, &subject, done, pos),
            Kind::Basic(_) if let Some(array) = self.cleared_array(range, &subject) => {
                let whole = if self.ty(array).pointee().is_some() {
                    let pointer = self.value(array);
                    self.dereference(&pointer)
                } else {
                    self.locate(array)
                };
                let zero = self.zero(whole.ty);
                self.write(&whole, &zero);
                self.ssa.jump(done);
            }
            Kind::Basic(basic) if basic.is_integer() => {
                self.count_up(subject.scalar(), is_signed(subject.ty), done, |this, index| {
                    this.iteration(range, [Some(Operand::of(subject.ty, &[index])), None], done, pos);
                });
            }
            _ if is_string(subject.ty) && bytes.is_none() => self.range_over_string(range, &subject, done, pos),
            _ => self.range_over_elements(range, subject, done, pos),
        }
        self.enter(done);
    }

    /// Defines the variables from what `sources` hold, and runs the body.
    fn iteration(&mut self, range: &'a Range, sources: [Option<Operand>; 2], done: BlockId, pos: Pos) -> bool {
        for (local, source) in [range.key, range.value].into_iter().zip(sources) {
            if let (Some(local), Some(source)) = (local, source) {
                let value = self.read(&source);
                self.define(local, value);
            }
        }
        self.loop_body(range.target, &range.body, done, pos)
    }

    fn range_over_elements(&mut self, range: &'a Range, mut subject: Operand, done: BlockId, pos: Pos) {
        let len = match subject.ty.pointee().unwrap_or(subject.ty).shape() {
            Kind::Array(len, _) => self.word(*len),
            _ => self.extent(&subject).0,
        };
        if range.value.is_some() {
            subject = self.snapshot(subject).read_only();
        } else if matches!(subject.ty.shape(), Kind::Slice(_))
            && self.cleared(range).is_some_and(|it| is_same(it, &range.subject))
        {
            self.clear_elements(element_of(subject.ty), subject.scalar(), len);
            return self.ssa.jump(done);
        }
        self.count_up(len, true, done, |this, index| {
            let element = range.value.map(|_| {
                let whole = if subject.ty.pointee().is_some() { this.dereference(&subject) } else { subject };
                this.element(&whole, index)
            });
            this.iteration(range, [Some(Operand::of(Basic::Int.ty(), &[index])), element], done, pos);
        });
    }

    /// The `s` of a loop whose body is just `s[i] = zero`.
    fn cleared(&self, range: &'a Range) -> Option<&'a Expr> {
        let [Stmt { kind: StmtKind::Assign { places, values }, .. }] = &range.body[..] else { return None };
        let ([Place::Expr(place)], [value]) = (&places[..], &values.exprs[..]) else { return None };
        let ExprKind::Index { base, index } = &place.kind else { return None };
        let is_zero = match &value.kind {
            ExprKind::Const(constant) => constant.is_zero(),
            ExprKind::StructLit(fields) => fields.is_empty(),
            kind => matches!(kind, ExprKind::Zero),
        };
        let is_each = matches!(index.kind, ExprKind::Local(local) if Some(local) == range.key);
        (is_zero && is_each && self.survives_clearing(base, self.ty(place))).then_some(&**base)
    }

    /// The array, or the pointer to one, that a loop up to its length only clears.
    fn cleared_array(&self, range: &'a Range, limit: &Operand) -> Option<&'a Expr> {
        let array = self.cleared(range).filter(|_| !is_string(limit.ty))?;
        let Kind::Array(len, _) = self.ty(array).pointee().unwrap_or(self.ty(array)).shape() else { return None };
        let is_whole = self.as_const(limit.scalar()).is_some_and(|limit| limit > 0 && limit as u64 == *len);
        is_whole.then_some(array)
    }

    /// Whether an expression surely keeps its value when variables of type `cleared` are set to zero.
    fn survives_clearing(&self, expr: &Expr, cleared: Type) -> bool {
        let is_apart = !matches!(cleared.shape(), Kind::Struct(_) | Kind::Array(..))
            && std::mem::discriminant(cleared.shape()) != std::mem::discriminant(self.ty(expr).shape())
            || !cleared.has_pointers();
        match &expr.kind {
            ExprKind::Local(local) => is_apart || !self.is_aliased(*local),
            ExprKind::Global(_) => is_apart,
            ExprKind::Field { base, .. } | ExprKind::Deref(base) => is_apart && self.survives_clearing(base, cleared),
            _ => false,
        }
    }

    fn range_over_string(&mut self, range: &'a Range, text: &Operand, done: BlockId, pos: Pos) {
        let (bytes, len) = (text.scalar(), self.extent(text).0);
        let (cursor, zero, head) = (self.ssa.declare(Ty::word()), self.word(0), self.ssa.open_block());
        self.ssa.assign(cursor, zero);
        self.ssa.switch_to(head);
        let index = self.ssa.read(cursor);
        let has_more = self.less(true, index, len);
        self.require(has_more, done, Likely::First);
        // The optimiser cannot tell that the decoder only moves forward.
        self.ssa.op_aux(Op::AssumeLength, Ty::Void, 0, Aux::None, &[index, len]);
        let address = self.element_address(bytes, index, 1);
        let (byte, limit) = (self.ssa.load(Ty::I8, address, 0), self.ssa.int(Ty::I8, FIRST_MULTIBYTE));
        let single = [self.resize(byte, false, Ty::I32), self.plus(index, 1)];
        let is_multibyte = self.at_most(false, limit, byte);
        let [rune, next] = self.replace_when(is_multibyte, Likely::Second, single, |this| {
            let decoded = this.runtime(Runtime::DecodeRune, &[bytes, len, index]);
            [decoded[0], decoded[1]]
        });
        self.ssa.assign(cursor, next);
        let sources = [(Basic::Int, index), (Basic::Int32, rune)].map(|(ty, it)| Some(Operand::of(ty.ty(), &[it])));
        self.iteration(range, sources, done, pos);
        self.ssa.jump(head);
    }

    /// The runtime's iterator begins with the addresses of the key, which is nil at the end, and of the element.
    fn range_over_map(&mut self, range: &'a Range, map: &Operand, done: BlockId, pos: Pos) {
        let (iterator, descriptor) = (self.ssa.alloc(self.symbols.map_iterator_layout()), self.descriptor(map.ty));
        self.runtime(Runtime::MapIterStart, &[descriptor, map.scalar(), iterator]);
        let head = self.ssa.open_block();
        self.ssa.switch_to(head);
        let key = self.ssa.load(Ty::Ptr, iterator, 0);
        let has_more = self.is_non_nil(key);
        self.require(has_more, done, Likely::First);
        let element = self.ssa.load(Ty::Ptr, iterator, word_size() as i64);
        let sources: [(Type, _); 2] = [(key_of(map.ty), key), (element_of(map.ty), element)];
        if self.iteration(range, sources.map(|(ty, at)| Some(Operand::at(ty, at, Access::Shared))), done, pos) {
            self.runtime(Runtime::MapIterNext, &[iterator]);
            self.ssa.jump(head);
        }
    }

    fn range_over_channel(&mut self, range: &'a Range, channel: &Operand, done: BlockId, pos: Pos) {
        let head = self.ssa.open_block();
        self.ssa.switch_to(head);
        let (value, is_open) = self.receive_ok(channel);
        self.require(is_open, done, Likely::First);
        self.iteration(range, [Some(value), None], done, pos);
        self.ssa.jump(head);
    }
}

fn may_take_address(stmt: &Stmt) -> bool {
    let in_expr = |expr: &Expr| contains(expr, &|it| matches!(it.kind, ExprKind::AddrOf(_) | ExprKind::FuncLit(_)));
    match &stmt.kind {
        StmtKind::Update { place, value, .. } => in_expr(place) || in_expr(value),
        StmtKind::Assign { places, values } => {
            places.iter().any(|place| matches!(place, Place::Expr(place) if in_expr(place)))
                || values.spread.iter().map(|spread| &spread.source).chain(&values.exprs).any(in_expr)
        }
        _ => true,
    }
}
