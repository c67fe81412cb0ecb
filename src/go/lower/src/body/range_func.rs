//! A range over a function, whose body becomes the function that the iterator calls.
//!
//! The body and the loop share two words: the state by which a misbehaving iterator is caught, and the number of the
//! jump out of the loop that the body has asked for.

use ingot_base::Pos;
use ingot_runtime::Runtime;
use ingot_ssa::{Aux, Likely, Op, Ty, ValueId, word_size};
use ingot_types::Basic;
use ingot_types::tree::{Label, Range, StmtKind, Target};

use super::Lowering;
use super::operand::Operand;
use super::stmt::Exits;
use super::walk::each_stmt;

/// A jump, which may have to leave the body first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leave {
    Break(Target),
    Continue(Target),
    Goto(Label),
    Return,
}

/// The numbers are those that the runtime's `panicrangestate` takes.
#[derive(Clone, Copy)]
enum State {
    Done,
    Ready,
    Running,
    Exhausted,
    PanicSwallowed,
}

const JUMP_WORD: u64 = 1;

pub(super) struct RangeBody {
    shared: ValueId,
    /// The jumps that the loop must make for the body, numbered from 1.
    jumps: Vec<Leave>,
    defer_token: Option<[ValueId; 2]>,
}

impl<'a> Lowering<'a> {
    pub(super) fn range_over_func(&mut self, range: &'a Range, iterator: &Operand, pos: Pos) {
        let yield_ty = iterator.ty.signature().expect("an iterator is a function").params[0];
        let sym = self.names.range_body();
        let mut body = self.start_nested(sym, yield_ty, pos);
        (body.names, body.results) = (self.names, self.results);
        self.share_constants(&mut body, &range.captures);
        body.lower_range_body(range, &yield_ty.signature().expect("it takes a function").params);
        self.names = body.names;
        let RangeBody { jumps, defer_token, .. } = body.range_body.take().expect("it is a range body");

        let shared = self.temporary(Basic::Int.ty().array_of(2));
        self.set_state(shared, State::Ready);
        let mut captures = self.capture_all(&range.captures);
        captures.push(shared);
        if defer_token.is_some() {
            captures.extend(self.defer_token());
        }
        let (body, sig) = (self.close_over(body, &captures), self.symbols.sig(iterator.ty.underlying()));
        self.ssa.call_op(Op::ClosureCall, 0, Aux::Sig(sig), &[iterator.scalar(), body]);

        self.ssa.set_pos(range.end);
        let (state, running) = (self.ssa.load(Ty::word(), shared, 0), self.word(State::Running as u64));
        let is_swallowed = self.scalars_equal(state, running);
        self.when(is_swallowed, Likely::Second, |this| {
            let state = this.word(State::PanicSwallowed as u64);
            this.fail(Runtime::PanicRangeState, &[state]);
        });
        self.set_state(shared, State::Exhausted);
        for (number, jump) in (1..).zip(jumps) {
            let (asked, number) =
                (self.ssa.load(Ty::word(), shared, (JUMP_WORD * word_size()) as i64), self.word(number));
            let is_asked = self.scalars_equal(asked, number);
            self.when(is_asked, Likely::Unknown, |this| this.leave(jump));
        }
    }

    fn lower_range_body(&mut self, range: &'a Range, params: &[ingot_types::Type]) {
        self.receive_captures(&range.captures);
        let shared = self.ssa.capture(Ty::Ptr);
        self.range_body = Some(RangeBody { shared, jumps: Vec::new(), defer_token: None });
        each_stmt(&range.body, &mut |stmt| {
            if let StmtKind::Label(label) = stmt.kind {
                self.label_block(label);
            }
        });
        let (state, ready) = (self.ssa.load(Ty::word(), shared, 0), self.word(State::Ready as u64));
        self.set_state(shared, State::Running);
        let is_misused = self.test(Op::Neq64.for_words(), state, ready);
        self.when(is_misused, Likely::Second, |this| this.fail(Runtime::PanicRangeState, &[state]));

        let args = self.ssa.args().to_vec();
        let mut args = &args[..];
        for (&ty, local) in params.iter().zip([range.key, range.value]) {
            let value = self.receive(ty, &mut args);
            local.inspect(|&local| self.define(local, value));
        }
        let (done, next) = (self.ssa.block(), self.ssa.block());
        self.targets.insert(range.target, Exits { done, next: Some(next) });
        self.block(&range.body);
        self.ssa.set_pos(range.end);
        for (block, state) in [(next, State::Ready), (done, State::Done)] {
            if self.enter(block) {
                self.return_to_iterator(shared, state);
            }
        }
    }

    /// Stops the iterator, and has the loop make a jump whose destination is outside this body.
    pub(super) fn leave_range_body(&mut self, jump: Leave) {
        let body = self.range_body.as_mut().expect("only from a range body is a destination out of reach");
        let index = body.jumps.iter().position(|&known| known == jump).unwrap_or_else(|| {
            body.jumps.push(jump);
            body.jumps.len() - 1
        });
        let (shared, number) = (body.shared, self.word(index as u64 + 1));
        self.ssa.store(shared, (JUMP_WORD * word_size()) as i64, number);
        self.return_to_iterator(shared, State::Done);
    }

    fn return_to_iterator(&mut self, shared: ValueId, state: State) {
        self.set_state(shared, state);
        let goes_on = self.truth(matches!(state, State::Ready));
        self.ssa.ret(&[goes_on]);
    }

    fn set_state(&mut self, shared: ValueId, state: State) {
        let state = self.word(state as u64);
        self.ssa.store(shared, 0, state);
    }

    /// What lets a range body defer a call in the frame of the function that the source has it in.
    pub(super) fn defer_token(&mut self) -> [ValueId; 2] {
        match &mut self.range_body {
            Some(body) => *body.defer_token.get_or_insert_with(|| [Ty::RawPtr, Ty::Ptr].map(|ty| self.ssa.capture(ty))),
            None => {
                let token = self.runtime(Runtime::DeferRangeFunc, &[]);
                [token[0], token[1]]
            }
        }
    }
}
