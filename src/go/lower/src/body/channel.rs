//! Sending, receiving and `select`.

use ingot_base::Pos;
use ingot_runtime::Runtime;
use ingot_ssa::{Aux, BlockId, Likely, Op, Ty, ValueId, word_size};
use ingot_types::Basic;
use ingot_types::tree::{Comm, Expr, Select};

use super::Lowering;
use super::emit::element_of;
use super::operand::{Access, Operand};

/// A clause of a `select` whose operands have been evaluated.
struct Case {
    channel: ValueId,
    /// Where the value to send is, or where the one received goes: nil if it is dropped.
    buffer: ValueId,
    sends: bool,
    has_pointers: bool,
    body: BlockId,
    pos: Pos,
}

impl<'a> Lowering<'a> {
    pub(super) fn send(&mut self, channel: &'a Expr, value: &'a Expr, pos: Pos) {
        self.hoist(channel);
        self.hoist(value);
        let (channel, value) = (self.scalar(channel), self.value(value));
        // A send that blocks reads the value later.
        let buffer = self.copy_of(&value);
        self.ssa.set_pos(pos);
        self.runtime(Runtime::ChanSend, &[channel, buffer]);
    }

    pub(super) fn receive_from(&mut self, channel: &'a Expr, pos: Pos) -> Operand {
        let channel = self.value(channel);
        self.ssa.set_pos(pos);
        let buffer = self.temporary(element_of(channel.ty));
        self.runtime(Runtime::ChanRecv1, &[channel.scalar(), buffer]);
        self.load(element_of(channel.ty), buffer, Access::Owned)
    }

    pub(super) fn receive_ok(&mut self, channel: &Operand) -> (Operand, ValueId) {
        let buffer = self.temporary(element_of(channel.ty));
        let ok = self.runtime(Runtime::ChanRecv2, &[channel.scalar(), buffer])[0];
        (self.load(element_of(channel.ty), buffer, Access::Owned), ok)
    }

    pub(super) fn select(&mut self, select: &'a Select, pos: Pos) {
        let done = self.breakable(select.target);
        let (mut cases, mut default, mut arms) = (Vec::new(), None, Vec::new());
        for clause in &select.clauses {
            let body = self.ssa.block();
            self.ssa.set_pos(clause.pos);
            let (channel, buffer, sent) = match &clause.comm {
                Comm::Default => {
                    default = Some(body);
                    arms.push((body, None));
                    continue;
                }
                Comm::Send { channel, value } => {
                    // Unlike a send statement, a case has its channel before it starts on its value.
                    let channel = self.evaluate(channel).scalar();
                    let sent = self.evaluate(value);
                    let buffer = self.copy_of(&sent);
                    (channel, buffer, Some(self.ty(value)))
                }
                Comm::Receive { channel, value, .. } => {
                    let channel = self.evaluate(channel);
                    let buffer = value.map(|_| self.temporary(element_of(channel.ty)));
                    (channel.scalar(), buffer.unwrap_or_else(|| self.ssa.zero(Ty::Ptr)), None)
                }
            };
            let has_pointers = sent.is_some_and(|ty| ty.has_pointers());
            cases.push(Case { channel, buffer, sends: sent.is_some(), has_pointers, body, pos: clause.pos });
            arms.push((body, Some(buffer)));
        }

        self.ssa.set_pos(pos);
        let received = self.communicate(cases, default);
        for (clause, (body, buffer)) in select.clauses.iter().zip(arms) {
            self.ssa.switch_to(body);
            self.ssa.set_pos(clause.pos);
            if let (Comm::Receive { value, ok, .. }, Some(buffer), Some(received)) = (&clause.comm, buffer, received) {
                if let Some(local) = *value {
                    let value = self.load(self.local_ty(local), buffer, Access::Owned);
                    self.define(local, value);
                }
                ok.inspect(|&ok| self.define(ok, Operand::of(Basic::Bool.ty(), &[received])));
            }
            self.block(&clause.body);
            self.ssa.jump(done);
        }
        self.enter(done);
    }

    /// Does one of the cases and jumps to its body. Gives whether a receive got a value that was sent.
    fn communicate(&mut self, mut cases: Vec<Case>, default: Option<BlockId>) -> Option<ValueId> {
        if let [only] = &cases[..] {
            self.ssa.set_pos(only.pos);
        }
        match (&cases[..], default) {
            ([], None) => self.fail(Runtime::Block, &[]),
            ([], Some(default)) => self.ssa.jump(default),
            ([only], None) => {
                let function = if only.sends { Runtime::ChanSend } else { Runtime::ChanRecv2 };
                let results = self.runtime(function, &[only.channel, only.buffer]);
                self.ssa.jump(only.body);
                return results.first().copied();
            }
            ([only], Some(default)) => {
                let results = match only.sends {
                    true => self.runtime(Runtime::SelectSend, &[only.channel, only.buffer]),
                    false => self.runtime(Runtime::SelectRecv, &[only.buffer, only.channel]),
                };
                self.ssa.branch(results[0], only.body, default, Likely::Unknown);
                return results.get(1).copied();
            }
            _ => {
                cases.sort_by_key(|case| !case.sends);
                return Some(self.select_among(&cases, default));
            }
        }
        None
    }

    /// The runtime takes a table of channels and buffers, the sends first, and room to put them in two orders.
    fn select_among(&mut self, cases: &[Case], default: Option<BlockId>) -> ValueId {
        let count = cases.len() as u64;
        let table = self.temporary(Basic::UnsafePointer.ty().array_of(2 * count));
        for (case, offset) in cases.iter().zip((0..).step_by(2 * word_size() as usize)) {
            self.ssa.store(table, offset, case.channel);
            self.ssa.store(table, offset + word_size() as i64, case.buffer);
            if case.has_pointers {
                self.ssa.memory_op(Op::Escape, Ty::Mem, 1, Aux::None, &[case.buffer]);
            }
        }
        let (orders, no_pcs) = (self.temporary(Basic::Uint16.ty().array_of(2 * count)), self.ssa.zero(Ty::Ptr));
        let sends = cases.iter().filter(|case| case.sends).count() as u64;
        let (sends, receives, blocks) = (self.word(sends), self.word(count - sends), self.truth(default.is_none()));
        let results = self.runtime(Runtime::SelectGo, &[table, orders, no_pcs, sends, receives, blocks]);

        let mut bodies: Vec<(i128, BlockId)> = (0..).zip(cases.iter().map(|case| case.body)).collect();
        let otherwise = default.unwrap_or_else(|| bodies.pop().expect("there are several cases").1);
        self.dispatch(results[0], true, bodies, otherwise);
        results[1]
    }
}
