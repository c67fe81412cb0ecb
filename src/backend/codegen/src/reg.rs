//! Registers and sets of them.

use ingot_ssa::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegClass {
    Int,
    Float,
}

impl RegClass {
    /// The class that holds a value of this type, if any does.
    pub const fn of(ty: Ty) -> Option<RegClass> {
        match ty {
            Ty::Void | Ty::Mem | Ty::Flags | Ty::Tuple => None,
            Ty::F32 | Ty::F64 | Ty::V128 | Ty::V256 => Some(RegClass::Float),
            _ => Some(RegClass::Int),
        }
    }
}

/// A class and the hardware's number within it, which is below 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u8);

impl Reg {
    const PER_CLASS: u8 = 32;
    pub(crate) const COUNT: usize = 2 * Self::PER_CLASS as usize;
    /// Stands where an argument or result has no register: memory, flags, `SB`, [`In::Unused`](crate::In::Unused).
    pub const NONE: Reg = Reg(u8::MAX);

    pub const fn int(number: u8) -> Reg {
        Reg(number)
    }

    pub const fn float(number: u8) -> Reg {
        Reg(Self::PER_CLASS + number)
    }

    pub const fn number(self) -> u8 {
        self.0 % Self::PER_CLASS
    }

    /// Below [`Reg::COUNT`], and different for each register of either class.
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn class(self) -> RegClass {
        if self.0 < Self::PER_CLASS { RegClass::Int } else { RegClass::Float }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(mut regs: &[Reg]) -> RegSet {
        let mut bits = 0;
        while let [first, rest @ ..] = regs {
            bits |= 1 << first.0;
            regs = rest;
        }
        RegSet(bits)
    }

    pub const fn union(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    pub const fn without(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    pub const fn intersection(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }

    pub const fn with(self, reg: Reg) -> RegSet {
        RegSet(self.0 | 1 << reg.0)
    }

    pub const fn except(self, reg: Reg) -> RegSet {
        RegSet(self.0 & !(1 << reg.0))
    }

    pub const fn of_class(self, class: RegClass) -> RegSet {
        RegSet(self.0 & (u32::MAX as u64) << (class as u8 * Reg::PER_CLASS))
    }

    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn first(self) -> Option<Reg> {
        self.iter().next()
    }

    /// No set contains [`Reg::NONE`].
    pub const fn contains(self, reg: Reg) -> bool {
        reg.index() < Reg::COUNT && self.0 >> reg.0 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        let rests = std::iter::successors(Some(self.0), |&bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(|bits| Reg(bits.trailing_zeros() as u8))
    }
}
