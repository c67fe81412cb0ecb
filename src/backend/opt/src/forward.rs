//! Finds what last wrote the memory that a value reads.

use ingot_ssa::{DomTree, Editor, Func, Op, Ty, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::alias::{Aliases, Region, passed_size};
use crate::edit::{extract, make_constant, may_misalign_floats, reinterpret, reinterpretation, skip_effect};

/// How many memories are examined for one read.
const BUDGET: usize = 40;
/// How many copies a read is followed through.
const MAX_COPIES: usize = 4;

pub(crate) struct Forwarder<'a> {
    pub dom: &'a DomTree,
    pub aliases: Aliases,
}

impl Forwarder<'_> {
    /// The earliest memory that is known to hold in `region` what `memory` does. It dominates `memory`.
    pub fn last_change(&self, func: &Func, region: Region, mut memory: ValueId) -> ValueId {
        for spent in 0..BUDGET {
            memory = func.resolve(memory);
            if func[memory].op == Op::Phi {
                return self.change_before_phi(func, region, memory, BUDGET - spent).unwrap_or(memory);
            }
            if self.aliases.may_change(func, &func[memory], region) {
                break;
            }
            memory = func[memory].last_arg();
        }
        func.resolve(memory)
    }

    /// The last change on all the paths into a phi, or the phi at which they meet, if there is just one.
    fn change_before_phi(&self, func: &Func, region: Region, phi: ValueId, budget: usize) -> Option<ValueId> {
        let mut seen: SmallVec<[ValueId; BUDGET]> = smallvec![phi];
        let (mut next, mut sole) = (0, None);
        let home = func[region.base].block;
        while let Some(&memory) = seen.get(next) {
            next += 1;
            let value = &func[memory];
            let inputs = match value.op {
                // Above the definition of the pointer, the same value would stand for another address.
                Op::Phi if home != value.block && self.dom.dominates(home, value.block) => &value.args[..],
                op if op == Op::Phi || self.aliases.may_change(func, value, region) => {
                    sole.replace(memory).is_none().then_some(&[])?
                }
                _ => &value.args[value.args.len() - 1..],
            };
            for input in inputs.iter().map(|&input| func.resolve(input)) {
                if !seen.contains(&input) {
                    (seen.len() < budget).then(|| seen.push(input))?;
                }
            }
        }
        sole
    }

    /// Replaces a load by what is known to be there. Otherwise gives the last change to what it reads.
    pub fn forward_load(&self, func: &mut Func, load: ValueId) -> Option<ValueId> {
        let (ty, memory) = (func[load].ty, func[load].last_arg());
        for _ in 0..MAX_COPIES {
            let region = Region::read_by_load(func, &func[load]);
            let change = self.last_change(func, region, memory);
            match func[change].op {
                Op::Store | Op::Zero if !Region::written_by(func, &func[change]).contains(func, region) => {}
                Op::Zero => {
                    make_constant(&mut func[load], 0);
                    return None;
                }
                Op::Store
                    if let stored = func.arg(change, 1)
                        && reinterpretation(func[stored].ty, ty).is_some() =>
                {
                    let from = func[stored].ty;
                    let loaded = reinterpret(&mut Editor::for_value(func, load), stored, from, ty, memory);
                    func.replace(load, loaded);
                    return None;
                }
                Op::Store if ty.is_int() && func[func.arg(change, 1)].ty.is_int() => {
                    let skipped = region.offset - Region::written_by(func, &func[change]).offset;
                    let stored = func.arg(change, 1);
                    let loaded = extract(&mut Editor::for_value(func, load), stored, 8 * skipped, ty);
                    func.replace(load, loaded);
                    return None;
                }
                Op::Move if let Some(source) = self.original(func, region, change, load) => {
                    redirect(func, load, 0, change, source);
                    continue;
                }
                _ => {}
            }
            return Some(change);
        }
        Some(memory)
    }

    /// Where `region` was copied from by `copy` into a temporary, if `reader` may read it there instead.
    fn original(&self, func: &Func, region: Region, copy: ValueId, reader: ValueId) -> Option<Region> {
        let (written, memory) = (Region::written_by(func, &func[copy]), func[reader].last_arg());
        if !self.aliases.is_private(region.object) || !written.contains(func, region) {
            return None;
        }
        let is_integer_load = func[reader].op == Op::Load && !func[reader].ty.is_float();
        if may_misalign_floats(&func[copy]) && !is_integer_load && !may_misalign_floats(&func[reader]) {
            return None;
        }
        let source = Region::at(func, func[copy].args[1], region.size, region.ty);
        // Another goroutine may change the original. It is still read just once if this reader takes the copy's place.
        let replaces_copy =
            func[reader].block == func[copy].block && self.aliases.is_read_only_by(region.object, reader);
        if !source.object.is_in_frame() && !replaces_copy {
            return None;
        }
        let source = Region { offset: source.offset + region.offset - written.offset, ..source };
        let mut chain = std::iter::successors(Some(func.resolve(memory)), |&later| {
            let is_passable = func[later].op != Op::Phi && !self.aliases.may_change(func, &func[later], source);
            is_passable.then(|| func.resolve(func[later].last_arg()))
        });
        let is_apart = !self.aliases.may_overlap(func, written, source);
        (is_apart && chain.by_ref().take(BUDGET).any(|earlier| earlier == copy)).then_some(source)
    }

    /// Makes a copy, a call or a return read the original of a temporary, which may then be unread.
    pub fn forward_copies(&self, func: &mut Func, user: ValueId) {
        let memory = func[user].last_arg();
        for index in 0..func[user].args.len() - 1 {
            let address = func[user].args[index];
            if func[address].ty != Ty::Ptr || !matches!(func[address].op, Op::LocalAddr | Op::OffPtr) {
                continue;
            }
            let is_move = func[user].op == Op::Move;
            let size = if is_move {
                (index == 1).then_some(func[user].aux_int)
            } else {
                passed_size(func, &func[user], index)
            };
            let Some(region) = size.map(|size| Region::at(func, address, size, None)) else { continue };
            let change = self.last_change(func, region, memory);
            if is_move && func[change].op == Op::Zero && Region::written_by(func, &func[change]).contains(func, region)
            {
                func[user].op = Op::Zero;
                func[user].args.remove(1);
                return;
            }
            let source = (func[change].op == Op::Move).then(|| self.original(func, region, change, user)).flatten();
            let Some(source) = source else { continue };
            if !is_move || !self.aliases.may_overlap(func, Region::written_by(func, &func[user]), source) {
                redirect(func, user, index, change, source);
            }
        }
    }
}

/// Points an operand of `reader` at the `source` of `copy`.
fn redirect(func: &mut Func, reader: ValueId, operand: usize, copy: ValueId, source: Region) {
    func[reader].args[operand] = Editor::for_value(func, reader).signed_offset(source.base, source.offset);
    if !source.object.is_in_frame() {
        skip_effect(func, copy);
    }
}
