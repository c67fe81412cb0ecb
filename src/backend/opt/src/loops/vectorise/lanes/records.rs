//! Takes the records of a stream apart into their fields, and puts them together.
//!
//! A record is split in halves until the pieces are as small as is wanted. One of three times a power of two is first
//! split in thirds: zipping the first half of 3n pieces with the second takes place p to 2p modulo 3n-1, so doing it
//! log n times takes 3j+c to n(3j+c), which is j+cn. That sorts the pieces by their place c in the record.

use super::arithmetic::RIGHT;
use super::{Inst, Lanes, Reg, VECTOR};
use crate::loops::vectorise::graph::NodeId;

impl Lanes<'_> {
    /// The widest lanes, up to `size`, into which a stream's records can be split.
    pub(super) fn piece_size(&self, stream: usize, size: u64) -> u64 {
        size.min(1 << self.streams[stream].record_size().trailing_zeros())
    }

    /// A field of `field` bytes, extended with zeros to lanes of `size`.
    pub(super) fn field(&mut self, stream: usize, offset: u64, field: u64, size: u64, index: u64) -> Reg {
        let (piece, below) = (self.piece(stream, offset - offset % size, size, index), offset % size);
        let shifted = self.shift(RIGHT[0], size, piece, 8 * below);
        if below + field == size { shifted } else { self.masked(shifted, field, size) }
    }

    /// Part `index` of the `size` bytes at an offset in each record.
    fn piece(&mut self, stream: usize, offset: u64, size: u64, index: u64) -> Reg {
        let record = self.streams[stream].record_size();
        if size == record {
            return self.add(Inst::Chunk { stream, index });
        } else if 3 * size == record {
            let mut thirds = [0, 1, 2].map(|chunk| self.piece(stream, 0, record, 3 * index + chunk));
            for _ in 0..(VECTOR / size).ilog2() {
                let [first, second, third] = thirds;
                let [first_high, second_high, third_high] = thirds.map(|whole| self.zip([whole; 2], 8, 1));
                thirds =
                    [[first, second_high], [first_high, third], [second, third_high]].map(|it| self.zip(it, size, 0));
            }
            return thirds[(offset / size) as usize];
        }
        let (start, parity) = (offset - offset % (2 * size), offset / size % 2);
        if size == VECTOR {
            return self.piece(stream, start, 2 * size, 2 * index + parity);
        }
        let pairs = [0, 1].map(|half| self.piece(stream, start, 2 * size, 2 * index + half));
        self.unzip(pairs, size, parity)
    }

    /// The batch's records, of these fields.
    pub(super) fn chunks(&mut self, stream: usize, fields: &[NodeId]) -> Vec<Reg> {
        let record = self.streams[stream].record_size();
        (0..record / self.narrowest).map(|index| self.joined(fields, record, index)).collect()
    }

    /// Part `index` of pieces of `size` bytes that are made of these fields.
    fn joined(&mut self, fields: &[NodeId], size: u64, index: u64) -> Reg {
        if let [field] = *fields {
            return self.part(field, size, index);
        } else if fields.len().is_multiple_of(3) {
            let (count, size) = (fields.len() / 3, size / 3);
            let mut thirds = [0, 1, 2].map(|third| self.joined(&fields[third * count..][..count], size, index / 3));
            for _ in 0..(VECTOR / size).ilog2() {
                let [first, second, third] = thirds;
                let middle = [self.unzip([third; 2], size, 0), self.unzip([first; 2], size, 1)];
                thirds = [
                    self.unzip([first, second], size, 0),
                    self.zip(middle, 8, 0),
                    self.unzip([second, third], size, 1),
                ];
            }
            return thirds[(index % 3) as usize];
        }
        let (first, second) = fields.split_at(fields.len() / 2);
        if size == 2 * VECTOR {
            return self.joined(if index.is_multiple_of(2) { first } else { second }, VECTOR, index / 2);
        }
        let halves = [first, second].map(|half| self.joined(half, size / 2, index / 2));
        self.zip(halves, size / 2, index % 2)
    }
}
