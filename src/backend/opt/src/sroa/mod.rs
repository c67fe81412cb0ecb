//! Scalar replacement: an object whose address goes nowhere becomes a few SSA variables.

mod fields;
mod rewrite;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use ingot_ssa::{BlockId, Editor, Func, Layout, Op, Ty, Value, ValueId, word_size};

use crate::edit::{reinterpret, reinterpretation};
use crate::{Pass, Step, deadcode};

pub(crate) const PASS: Pass = Pass {
    step: Step::Sroa,
    summary: "turns objects into scalars",
    description: "An object that is only loaded, stored, copied and cleared, always at constant offsets, is split into \
        fields, each of which becomes an SSA variable. A load from a boxed value gives the value itself.",
    run,
};

/// An object that holds the address of another hides it until it is itself split.
const MAX_ROUNDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
struct ObjectId(u32);
entity_impl!(ObjectId, "object");

struct Object {
    layout: Layout,
    /// It stays in memory.
    rejected: bool,
    /// By rising offset, and disjoint.
    fields: Vec<Field>,
    /// The copies to it and from it, and the clearings.
    bulk_ops: Vec<ValueId>,
}

#[derive(Clone, Copy)]
struct Field {
    offset: u64,
    /// The type of all that is stored there.
    ty: Ty,
}

/// The objects of a function, and which of them each address points into.
struct Objects {
    all: PrimaryMap<ObjectId, Object>,
    places: SecondaryMap<ValueId, (PackedOption<ObjectId>, u32)>,
}

impl Objects {
    /// Where `address` points, if that is in an object that may yet be split.
    fn place(&self, address: ValueId) -> Option<(ObjectId, u64)> {
        let (object, offset) = self.places[address];
        object.expand().filter(|&object| !self.all[object].rejected).map(|object| (object, u64::from(offset)))
    }

    fn reject(&mut self, address: ValueId) {
        if let Some(object) = self.places[address].0.expand() {
            self.all[object].rejected = true;
        }
    }

    /// Finds the objects, and rejects those whose address has a use other than a plain access.
    fn find(func: &Func, order: &[BlockId]) -> Objects {
        let mut objects = Objects { all: PrimaryMap::new(), places: func.value_map() };
        let mut phis = Vec::new();
        for &block in order {
            for &id in &func[block].values {
                if func[id].op == Op::Phi { phis.push(id) } else { objects.visit(func, id) }
            }
        }
        for &input in phis.iter().flat_map(|&phi| &func[phi].args) {
            objects.reject(input);
        }
        objects
    }

    fn visit(&mut self, func: &Func, id: ValueId) {
        let value = &func[id];
        match value.op {
            Op::SelectN => {
                if let Value { op: Op::Alloc, aux, .. } = func[value.args[0]] {
                    let layout = aux.layout().expect("an object has a layout");
                    let object = self.all.push(Object { layout, rejected: false, fields: vec![], bulk_ops: vec![] });
                    self.places[id] = (object.into(), 0);
                }
            }
            Op::OffPtr => {
                let Some((object, base)) = self.place(value.args[0]) else { return };
                match base.checked_add_signed(value.aux_int).and_then(|offset| u32::try_from(offset).ok()) {
                    Some(offset) => self.places[id] = (object.into(), offset),
                    None => self.all[object].rejected = true,
                }
            }
            Op::Load | Op::NilCheck => {}
            Op::Store => self.reject(value.args[1]),
            Op::Move | Op::Zero => {
                for &address in &value.args {
                    if let Some((object, _)) = self.place(address) {
                        self.all[object].bulk_ops.push(id);
                    }
                }
            }
            _ => value.args.iter().for_each(|&arg| self.reject(arg)),
        }
    }
}

fn run(func: &mut Func) -> bool {
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        let (mut has_alloc, mut has_box) = (false, false);
        for value in func.live_values() {
            has_alloc |= func[value].op == Op::Alloc;
            has_box |= func[value].op == Op::Box;
        }
        if has_box && unbox(func) {
            changed = true;
            deadcode::run(func);
        }
        if !has_alloc {
            break;
        }
        let order = func.reverse_postorder();
        let mut objects = Objects::find(func, &order);
        fields::choose(func, &order, &mut objects);
        if objects.all.values().all(|object| object.rejected) {
            break;
        }
        rewrite::split(func, &order, &objects);
        deadcode::run(func);
        changed = true;
    }
    changed
}

/// Replaces each load from a box by the part that was put there.
fn unbox(func: &mut Func) -> bool {
    let mut changed = false;
    for position in 0..func.order.len() {
        let block = func.order[position];
        for value in std::mem::take(&mut func[block].values) {
            if let Some(part) = boxed_part(func, value) {
                let (from, to, memory) = (func[part].ty, func[value].ty, func[value].last_arg());
                let loaded = reinterpret(&mut Editor::for_value(func, value), part, from, to, memory);
                func.replace(value, loaded);
                changed = true;
            }
            func[block].values.push(value);
        }
    }
    changed
}

fn boxed_part(func: &Func, load: ValueId) -> Option<ValueId> {
    if func[load].op != Op::Load {
        return None;
    }
    let address = &func[func.arg(load, 0)];
    let (base, offset) =
        if address.op == Op::OffPtr { (&func[address.args[0]], address.aux_int) } else { (address, 0) };
    let boxing = &func[*base.args.first().filter(|_| base.op == Op::SelectN)?];
    let offset = u64::try_from(offset).ok().filter(|offset| boxing.op == Op::Box && offset % word_size() == 0)?;
    let part = *boxing.args.get((offset / word_size()) as usize)?;
    reinterpretation(func[part].ty, func[load].ty).map(|_| part)
}
