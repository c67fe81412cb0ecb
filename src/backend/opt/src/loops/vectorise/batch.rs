//! Writes the instructions of a turn's batches as SSA, at either width.
//!
//! With 256 bits, the lower half of every vector belongs to the first half of the batch's iterations. So where a stream has
//! n chunks for each half, chunk i is made of the 16 bytes at place i in memory and the 16 at place n+i.

use ingot_ssa::{Aux, Editor, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::graph::Count;
use super::guards::Start;
use super::lanes::{Inst, Reg, VECTOR};
use super::plan::{Plan, Stage};
use super::scalars::{advanced, binary, by_size, resize, with_constant};

const SPLAT: [Op; 4] = [Op::VSplat8, Op::VSplat16, Op::VSplat32, Op::VSplat64];

/// What the vector loops need of the loop's first iteration.
pub(super) struct Origins {
    /// By stream.
    addresses: Vec<ValueId>,
    /// Counters and counts as they are, and by their size and sign the values that fill vectors.
    scalars: FxHashMap<ValueId, ValueId>,
    lanes: FxHashMap<(ValueId, u64, bool), ValueId>,
}

impl Origins {
    pub fn new(at: &mut Editor, plan: &Plan, start: &mut Start) -> Origins {
        let addresses = plan.streams.iter().map(|stream| start.address(at, stream)).collect();
        let mut origins = Origins { addresses, scalars: FxHashMap::default(), lanes: FxHashMap::default() };
        for inst in plan.stages.iter().flat_map(|stage| stage.batch.insts.values()) {
            match *inst {
                Inst::Counter { phi: value, .. } | Inst::Shift(_, _, Count::Uniform(value)) => {
                    origins.scalars.insert(value, start.value(at, value));
                }
                Inst::Splat { value, size, signed } => {
                    let first = start.value(at, value);
                    origins.lanes.entry((value, size, signed)).or_insert_with(|| resize(at, first, size, signed));
                }
                _ => {}
            }
        }
        origins
    }
}

pub(super) struct Emitter<'a> {
    plan: &'a Plan,
    stage: &'a Stage,
    origins: &'a Origins,
    ty: Ty,
    /// The iterations before this turn.
    done: Option<ValueId>,
    /// By batch. The invariants are those of the first.
    values: FxHashMap<(u64, Reg), ValueId>,
    /// By batch, stream and place.
    loads: FxHashMap<(u64, usize, u64), ValueId>,
    /// By stream, the turn's first record.
    records: FxHashMap<usize, ValueId>,
}

impl<'a> Emitter<'a> {
    /// Computes the invariants.
    pub fn new(at: &mut Editor, plan: &'a Plan, stage: &'a Stage, origins: &'a Origins) -> Self {
        let (ty, (values, loads, records)) =
            (if stage.wide.is_some() { Ty::V256 } else { Ty::V128 }, Default::default());
        let mut emitter = Emitter { plan, stage, origins, ty, done: None, values, loads, records };
        for reg in stage.batch.used().into_iter().filter(|&reg| stage.batch.invariants.contains(reg)) {
            emitter.value(at, 0, reg);
        }
        emitter
    }

    pub fn constant(&self, at: &mut Editor, word: i64) -> ValueId {
        at.op_aux(Op::VConst, self.ty, word, Aux::None, &[])
    }

    pub fn start_turn(&mut self, done: ValueId) {
        self.done = Some(done);
    }

    /// A mask of the lanes that leave the loop in any batch, if some may.
    pub fn leaving(&mut self, at: &mut Editor) -> Option<ValueId> {
        let (reg, is_staying) = self.stage.batch.leaves?;
        let mut all = self.value(at, 0, reg);
        for batch in 1..self.stage.batches {
            let mask = self.value(at, batch, reg);
            all = binary(at, if is_staying { Op::VAnd } else { Op::VOr }, all, mask);
        }
        if is_staying {
            let ones = self.constant(at, -1);
            all = binary(at, Op::VXor, all, ones);
        }
        Some(all)
    }

    /// Makes the stores, and gives the turn's share for each reduction.
    pub fn finish_turn(&mut self, at: &mut Editor) -> Vec<ValueId> {
        let (program, mut shares) = (&self.stage.batch, Vec::new());
        for batch in 0..self.stage.batches {
            for (index, share) in program.shares.iter().enumerate() {
                let new = self.value(at, batch, share.reg);
                match shares.get_mut(index) {
                    Some(so_far) => *so_far = binary(at, share.op, *so_far, new),
                    None => shares.push(new),
                }
            }
            let mut stores = Vec::new();
            for (stream, chunks) in &program.stores {
                stores.push((*stream, Vec::from_iter(chunks.iter().map(|&chunk| self.value(at, batch, chunk)))));
            }
            stores.into_iter().for_each(|(stream, chunks)| self.store(at, batch, stream, &chunks));
        }
        shares
    }

    fn value(&mut self, at: &mut Editor, batch: u64, reg: Reg) -> ValueId {
        let (program, ty) = (&self.stage.batch, self.ty);
        let batch = if program.invariants.contains(reg) { 0 } else { batch };
        if let Some(&known) = self.values.get(&(batch, reg)) {
            return known;
        }
        let value = match program.insts[reg] {
            Inst::Op(op, ref args) => {
                let args: Vec<ValueId> = args.iter().map(|&arg| self.value(at, batch, arg)).collect();
                at.op(op, ty, &args)
            }
            Inst::Shift(op, x, count) => match (self.value(at, batch, x), count) {
                (x, Count::Constant(bits)) => with_constant(at, op, x, bits.into()),
                (x, Count::Uniform(count)) => binary(at, op, x, self.origins.scalars[&count]),
            },
            Inst::Const(word) => self.constant(at, word),
            Inst::Splat { value, size, signed } => {
                at.op(by_size(SPLAT, size), ty, &[self.origins.lanes[&(value, size, signed)]])
            }
            Inst::Steps { step, size, first } => self.steps(at, step, size, first),
            Inst::Counter { phi, size } => {
                let step = self.plan.body.counters.iter().find(|it| it.0 == phi).map_or(0, |it| it.1);
                let iteration = with_constant(at, Op::Add64, self.done.expect("a turn"), self.first_lane(batch));
                let counter = advanced(at, self.origins.scalars[&phi], step, iteration);
                let lane = resize(at, counter, size, true);
                at.op(by_size(SPLAT, size), ty, &[lane])
            }
            Inst::Chunk { stream, index } if ty == Ty::V128 => self.load(at, batch, stream, index),
            Inst::Chunk { stream, index } => {
                let count = self.plan.streams[stream].record_size() / program.narrowest;
                let halves = [index, count + index].map(|half| (self.load(at, batch, stream, half / 2), half % 2));
                gathered(at, halves)
            }
        };
        self.values.insert((batch, reg), value);
        value
    }

    fn steps(&self, at: &mut Editor, step: i64, size: u64, first: u64) -> ValueId {
        let half = |at: &mut Editor, first: u64| {
            let lanes = (first..first + VECTOR / size).map(|lane| (lane as i64 * step).to_le_bytes());
            let bytes: Vec<u8> = lanes.flat_map(|word| word.into_iter().take(size as usize)).collect();
            let words =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| self.constant(at, i64::from_le_bytes(word))));
            at.op(Op::VZipLow64, self.ty, &words)
        };
        let lower = half(at, first);
        if self.ty == Ty::V128 {
            return lower;
        }
        let upper = half(at, first + self.stage.batch.lanes());
        binary(at, Op::VLows, lower, upper)
    }

    /// Which of the turn's iterations is in a batch's first lane.
    fn first_lane(&self, batch: u64) -> i64 {
        let lanes = self.stage.lanes();
        (batch * lanes + if self.plan.falls() { lanes - 1 } else { 0 }) as i64
    }

    /// Of the vector at this place among a batch's records.
    fn address(&mut self, at: &mut Editor, batch: u64, stream: usize, place: u64) -> ValueId {
        let (step, done) = (self.plan.streams[stream].step, self.done.expect("a turn"));
        let record =
            *self.records.entry(stream).or_insert_with(|| advanced(at, self.origins.addresses[stream], step, done));
        at.signed_offset(record, step * self.first_lane(batch) + (place * self.ty.vector_size()) as i64)
    }

    fn load(&mut self, at: &mut Editor, batch: u64, stream: usize, place: u64) -> ValueId {
        if let Some(&known) = self.loads.get(&(batch, stream, place)) {
            return known;
        }
        let address = self.address(at, batch, stream, place);
        let load = at.memory_op(Op::VLoad, self.ty, 0, Aux::None, &[address]);
        at.func[load].loc = at.func[self.plan.streams[stream].first()].loc;
        self.loads.insert((batch, stream, place), load);
        load
    }

    fn store(&mut self, at: &mut Editor, batch: u64, stream: usize, chunks: &[ValueId]) {
        for place in 0..chunks.len() {
            let half = |half: usize| (chunks[half % chunks.len()], (half / chunks.len()) as u64);
            let vector =
                if self.ty == Ty::V128 { chunks[place] } else { gathered(at, [2 * place, 2 * place + 1].map(half)) };
            let address = self.address(at, batch, stream, place as u64);
            let store = at.memory_op(Op::VStore, Ty::Mem, 0, Aux::None, &[address, vector]);
            at.func[store].loc = at.func[self.plan.streams[stream].first()].loc;
        }
    }
}

/// A wide vector of two halves, each given by a vector and its place there.
fn gathered(at: &mut Editor, halves: [(ValueId, u64); 2]) -> ValueId {
    match halves {
        [(first, 0), (second, 1)] if first == second => first,
        [(first, 1), (second, 1)] => binary(at, Op::VHighs, first, second),
        _ => {
            let [first, second] =
                halves.map(|(vector, half)| if half == 0 { vector } else { binary(at, Op::VHighs, vector, vector) });
            binary(at, Op::VLows, first, second)
        }
    }
}
