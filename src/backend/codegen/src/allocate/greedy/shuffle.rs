//! Orders moves that are meant to happen at once.

use smallvec::SmallVec;

use crate::allocate::{Home, Step};
use crate::lir::Lir;
use crate::{Reg, RegClass, RegSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    At(Home),
    /// The instruction that makes a constant, which has been put off until now.
    Constant(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub from: Source,
    pub to: Home,
    pub class: RegClass,
}

pub(super) type Transfers = SmallVec<[Transfer; 16]>;

/// How many spill slots a shuffle may need for itself.
pub(super) const SCRATCH_SPILLS: u32 = 3;

pub(super) struct Shuffler<'a> {
    pub lir: &'a Lir,
    pub homes: &'a mut [Home],
    pub steps: &'a mut Vec<Step>,
    /// The first of the [`SCRATCH_SPILLS`].
    pub scratch_spill: u32,
}

impl Shuffler<'_> {
    /// The places written are distinct. Of `allocatable`, the others in `kept` must keep their contents.
    pub fn run(&mut self, transfers: &[Transfer], allocatable: RegSet, kept: RegSet) {
        let mut pending = Transfers::new();
        for class in [RegClass::Int, RegClass::Float] {
            let of_class = || transfers.iter().copied().filter(|transfer| transfer.class == class);
            of_class().filter(|transfer| transfer.from != Source::At(transfer.to)).for_each(|it| pending.push(it));
            if pending.is_empty() {
                continue;
            }
            let places = of_class().flat_map(|transfer| [transfer.from, Source::At(transfer.to)]);
            let busy = places.fold(kept, |busy, place| match place {
                Source::At(Home::Reg(reg)) => busy.with(reg),
                _ => busy,
            });
            let all = allocatable.of_class(class);
            match all.without(busy).first() {
                None if pending.iter().any(|transfer| matches!(transfer.to, Home::Spill(_))) => {
                    self.borrow(&mut pending, all.first().expect("a register"))
                }
                scratch => self.order(&mut pending, scratch),
            }
        }
    }

    /// Lets the stack stand in for a register, which is then free to carry the rest.
    fn borrow(&mut self, pending: &mut Transfers, reg: Reg) {
        let (before, mut after) = (Home::Spill(self.scratch_spill + 1), Home::Spill(self.scratch_spill + 1));
        self.steps.push(Step::Move { from: Home::Reg(reg), to: before });
        for transfer in pending.iter_mut() {
            if transfer.from == Source::At(Home::Reg(reg)) {
                transfer.from = Source::At(before);
            }
            if transfer.to == Home::Reg(reg) {
                after = Home::Spill(self.scratch_spill + 2);
                transfer.to = after;
            }
        }
        self.order(pending, Some(reg));
        self.steps.push(Step::Move { from: after, to: Home::Reg(reg) });
    }

    /// Leaves nothing pending.
    fn order(&mut self, pending: &mut Transfers, scratch: Option<Reg>) {
        while !pending.is_empty() {
            let (before, mut index) = (pending.len(), 0);
            while let Some(&transfer) = pending.get(index) {
                if pending.iter().any(|other| other.from == Source::At(transfer.to)) {
                    index += 1;
                } else {
                    self.emit(pending.remove(index), scratch);
                }
            }
            if pending.len() < before {
                continue;
            }
            // Only cycles are left. Setting one value aside lets all of its cycle go.
            let blocked = pending[0];
            let in_registers = pending.iter().all(|transfer| matches!(transfer.to, Home::Reg(_)));
            let aside = scratch.filter(|_| in_registers).map_or(Home::Spill(self.scratch_spill), Home::Reg);
            self.emit(Transfer { to: aside, ..blocked }, scratch);
            pending[0].from = Source::At(aside);
        }
    }

    fn emit(&mut self, transfer: Transfer, scratch: Option<Reg>) {
        let through = match transfer.to {
            Home::Spill(_) if needs_register(&transfer) => Home::Reg(scratch.expect("a register was set aside")),
            to => to,
        };
        match transfer.from {
            Source::At(from) => self.steps.push(Step::Move { from, to: through }),
            Source::Constant(inst) => {
                self.homes[self.lir.insts[inst as usize].operands.start as usize] = through;
                self.steps.push(Step::Inst(inst));
            }
        }
        if through != transfer.to {
            self.steps.push(Step::Move { from: through, to: transfer.to });
        }
    }
}

fn needs_register(transfer: &Transfer) -> bool {
    matches!(transfer.to, Home::Spill(_)) && !matches!(transfer.from, Source::At(Home::Reg(_)))
}
