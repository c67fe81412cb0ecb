//! Seeded random numbers, biased to where arithmetic goes wrong.

const EDGE_FLOATS: [f64; 14] = [
    0.0,
    0.5,
    1.0,
    1.5,
    2.0,
    2.5,
    0.1,
    2147483648.0,
    9223372036854775808.0,
    18446744073709549568.0,
    f64::MAX,
    f64::MIN_POSITIVE,
    f64::INFINITY,
    f64::NAN,
];

/// SplitMix64. A seed means the same in every release.
#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.word() % limit as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// `value`, or a neighbour of it.
    pub fn near(&mut self, value: u64) -> u64 {
        value.wrapping_add_signed(self.pick(&[0, 0, 1, -1]))
    }

    /// An integer, of which the low `bits` count.
    pub fn integer(&mut self, bits: u32) -> u64 {
        let place = self.below(bits as usize);
        let magnitude = match self.below(12) {
            0 | 1 => self.below(3) as u64,
            2 | 3 => self.below(66) as u64,
            4 | 5 => self.near(1 << place),
            6 => {
                let top = self.pick(&[7, 8, 15, 16, 31, 32, 63, 63]).min(bits - 1);
                self.near(1 << top)
            }
            7 => (1 + self.below(10) as u64) << place,
            8 => u64::MAX >> self.below(64) << place,
            9 => self.word() >> (63 - place),
            _ => self.word(),
        };
        if self.one_in(4) { magnitude.wrapping_neg() } else { magnitude }
    }

    /// Lanes of some width, all integers or all floats.
    pub fn vector(&mut self) -> u128 {
        let (bits, has_floats) =
            self.pick(&[(8, false), (16, false), (32, false), (64, false), (32, true), (64, true)]);
        (0..128 / bits).fold(0, |vector, _| {
            let lane = if has_floats { self.float(bits) } else { self.integer(bits) };
            vector << bits | u128::from(lane & u64::MAX >> (64 - bits))
        })
    }

    /// The bits of a float of 32 or 64 bits.
    pub fn float(&mut self, bits: u32) -> u64 {
        let value = match self.below(6) {
            0 => return self.integer(bits) & u64::MAX >> (64 - bits),
            1 => self.integer(64) as f64,
            2 => self.below(4000) as f64 / 8.0,
            _ => self.pick(&EDGE_FLOATS),
        };
        let value = if self.one_in(3) { -value } else { value };
        if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }
}
