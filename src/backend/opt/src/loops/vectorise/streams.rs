//! Groups a loop's accesses by the arrays that they step through, and finds which of those must not overlap.
//!
//! A batch of iterations makes all its loads and then all its stores. That is wrong only if a load should have seen one of
//! those stores, or if two stores change places.

use std::ops::RangeInclusive;

use ingot_ssa::{Func, ValueId};

use super::body::Access;
use super::refusal::{Attempt, Refusal, require};
use crate::alias::{Object, Region};

/// The most elements that a record may have, and the most bytes.
const MAX_FIELDS: i64 = 8;
const MAX_RECORD: i64 = 32;
const MAX_TESTS: usize = 12;

/// The loads, or the stores, of one record on each iteration. A load from a fixed place is one with a step of 0.
#[derive(Clone, Debug)]
pub(super) struct Stream {
    /// The one with the lowest address first, and each with its offset from that.
    pub members: Vec<(Access, i64)>,
    pub step: i64,
    pub is_store: bool,
}

/// What to test of two streams, by their indices.
#[derive(Clone, Debug)]
pub(super) enum Apart {
    /// They move together, so it is enough that the first's address less the second's is not among these.
    ByDistance([usize; 2], RangeInclusive<i64>),
    Altogether([usize; 2]),
}

impl Stream {
    pub fn first(&self) -> ValueId {
        self.members[0].0.value
    }

    pub fn record_size(&self) -> u64 {
        self.step.unsigned_abs()
    }

    /// To the end of the last member.
    pub fn span(&self) -> i64 {
        self.members.iter().map(|(access, offset)| offset + access.size).max().unwrap_or(0)
    }

    /// Loading its last record whole would read past the last member.
    pub fn overshoots(&self) -> bool {
        self.span() < self.step.abs()
    }

    fn offset_of(&self, access: &Access) -> Option<i64> {
        let offset = access.address.above(&self.members[0].0.address).filter(|_| access.is_store == self.is_store)?;
        ((0..=self.step.abs() - access.size).contains(&offset) && offset % access.size == 0).then_some(offset)
    }

    fn check(&self) -> Attempt<()> {
        let record = self.step.abs();
        // A record is split in three, and then in halves.
        let part = if record % 3 == 0 && record < MAX_RECORD { record / 3 } else { record };
        let fits = |(access, _): &(Access, i64)| access.size <= part && record <= MAX_FIELDS * access.size;
        let is_regular = part.count_ones() == 1 && record <= MAX_RECORD && self.members.iter().all(fits);
        require(self.step == 0 || is_regular && !(self.step < 0 && self.overshoots()), Refusal::Scattered)?;
        let size = self.members[0].0.size;
        let is_written = |offset| self.members.iter().any(|member| member.1 == offset);
        let is_tiled =
            self.members.iter().all(|it| it.0.size == size) && (0..record).step_by(size as usize).all(is_written);
        require(!self.is_store || is_tiled, Refusal::PartialStore)
    }
}

pub(super) fn group(accesses: &[Access]) -> Attempt<Vec<Stream>> {
    let (mut streams, mut rest): (Vec<Stream>, Vec<&Access>) = (Vec::new(), accesses.iter().collect());
    while let Some(&any) = rest.first() {
        let distance = |index: &usize| rest[*index].address.above(&any.address).unwrap_or(i64::MAX);
        let lowest = rest.remove((0..rest.len()).min_by_key(distance).unwrap_or(0));
        let mut stream =
            Stream { members: vec![(lowest.clone(), 0)], step: lowest.address.step, is_store: lowest.is_store };
        for access in std::mem::take(&mut rest) {
            match stream.offset_of(access) {
                Some(offset) => stream.members.push((access.clone(), offset)),
                None => rest.push(access),
            }
        }
        stream.check()?;
        streams.push(stream);
    }
    let [rises, falls] = [1, -1].map(|sign| streams.iter().any(|stream| stream.step.signum() == sign));
    require(rises || falls, Refusal::NoArray)?;
    require(!(rises && falls), Refusal::Scattered).map(|()| streams)
}

/// The tests that make batches of `lanes` iterations right. `accesses` are in running order.
pub(super) fn overlap_tests(func: &Func, accesses: &[Access], streams: &[Stream], lanes: i64) -> Attempt<Vec<Apart>> {
    let place = |access: &Access| accesses.iter().position(|other| other.value == access.value);
    // By how many iterations the other access may follow a store, if it is wrong for the two to meet.
    let delays = |store: &Access, other: &Access| match other.is_store {
        true => 1 - lanes..=lanes - 1,
        false => i64::from(place(other) < place(store))..=lanes - 1,
    };
    let object = |stream: &Stream| Region::at(func, func[stream.first()].args[0], 0, None).object;
    let mut tests = Vec::new();
    for (first, stores) in streams.iter().enumerate().filter(|(_, stream)| stream.is_store) {
        for (second, others) in streams.iter().enumerate().filter(|&(index, it)| !it.is_store || index > first) {
            let pairs =
                || stores.members.iter().flat_map(|store| others.members.iter().map(move |it| (&store.0, &it.0)));
            let objects = [object(stores), object(others)];
            if objects[0] != objects[1] && !objects.contains(&Object::Unknown) {
                continue;
            } else if stores.step != others.step {
                tests.push(Apart::Altogether([first, second]));
            } else if stores.members[0].0.address.above(&others.members[0].0.address).is_some() {
                for (store, other) in pairs() {
                    let distance = store.address.above(&other.address).unwrap_or(0);
                    let meets =
                        |delay| (1 - store.size..other.size).contains(&distance.wrapping_sub(stores.step * delay));
                    require(!delays(store, other).any(meets), Refusal::Dependence)?;
                }
            } else {
                let least = pairs().map(|(store, other)| *delays(store, other).start()).min().unwrap_or(0);
                let ends = [least, lanes - 1].map(|delay| stores.step * delay);
                let distances = ends[0].min(ends[1]) - stores.span() + 1..=ends[0].max(ends[1]) + others.span() - 1;
                tests.push(Apart::ByDistance([first, second], distances));
            }
        }
    }
    require(tests.len() <= MAX_TESTS, Refusal::ManyArrays).map(|()| tests)
}
