//! What a debugger is told of a function's variables.
//!
//! The tables lie beside the code and use none of its values, so they cannot change what is generated. A [`Binding`]
//! says that on certain lines a piece of a variable equals a [`Quantity`], and a [`Witness`] says which value that is.
//! Passes owe them nothing: a value that has been replaced leads to its replacement, and one that is dead has no place.

mod history;

use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use ingot_base::Name;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use crate::{Func, InlineId, Op, Part, Sym, Ty, ValueId};
pub(crate) use history::History;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VariableId(u32);
entity_impl!(VariableId, "variable");

/// A variable of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub name: Name,
    pub descriptor: Sym,
    pub size: u64,
    pub role: VariableRole,
    pub line: u32,
    /// Where its scope ends, unless that is with the function.
    pub last_line: Option<u32>,
    /// The inlined call that it belongs to.
    pub inline: Option<InlineId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VariableRole {
    Parameter,
    Result,
    Local,
}

/// A scalar that the source computes. The code may have several copies of it, of which the latest to run counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Quantity(u32);
entity_impl!(Quantity, "quantity");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Witness {
    Value(ValueId),
    /// What `Arg` of this index reads, which is there on entry even if nothing uses it.
    Argument(u32),
    /// Its bits, as memory would hold them.
    Constant(u64),
    /// A value that has been removed.
    Lost,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub variable: VariableId,
    /// With none, the quantity is the variable's address.
    pub part: Option<Part>,
    /// It holds when the function that declares the variable comes to one of these.
    pub lines: Range<u32>,
    pub quantity: Quantity,
}

impl Binding {
    pub const ALWAYS: Range<u32> = 0..u32::MAX;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DebugInfo {
    /// The function's own come first. Those of each function are in the order of their declarations.
    pub variables: PrimaryMap<VariableId, Variable>,
    pub bindings: Vec<Binding>,
    pub witnesses: Vec<(Quantity, Witness)>,
    pub(crate) quantities: u32,
}

impl DebugInfo {
    pub fn quantity_count(&self) -> usize {
        self.quantities as usize
    }

    fn add_quantity(&mut self, witness: Witness) -> Quantity {
        let quantity = Quantity(self.quantities);
        self.quantities += 1;
        self.witnesses.push((quantity, witness));
        quantity
    }

    /// Takes on the tables of a callee that is inlined.
    pub fn append(
        &mut self,
        callee: &DebugInfo,
        args: &[ValueId],
        value: impl Fn(ValueId) -> ValueId,
        inline: impl Fn(Option<InlineId>) -> InlineId,
    ) {
        let (first_variable, first_quantity) = (self.variables.len(), self.quantities);
        let quantity = |it: Quantity| Quantity(first_quantity + it.0);
        for &variable in callee.variables.values() {
            self.variables.push(Variable { inline: Some(inline(variable.inline)), ..variable });
        }
        self.bindings.extend(callee.bindings.iter().map(|binding| Binding {
            variable: VariableId::new(first_variable + binding.variable.index()),
            quantity: quantity(binding.quantity),
            ..binding.clone()
        }));
        self.witnesses.extend(callee.witnesses.iter().map(|&(of, witness)| match witness {
            Witness::Value(it) => (quantity(of), Witness::Value(value(it))),
            Witness::Argument(index) => (quantity(of), Witness::Value(args[index as usize])),
            _ => (quantity(of), witness),
        }));
        self.quantities += callee.quantities;
    }

    /// Each inlined call has quantities of its own for the values that it is passed. This leaves one for each value,
    /// and none that is lost.
    pub fn merge_equal_quantities(&mut self) {
        let lost = self.lost_quantities();
        self.witnesses.retain(|&(quantity, _)| !lost.contains(quantity));
        self.bindings.retain(|binding| !lost.contains(binding.quantity));
        let mut counts = SecondaryMap::<Quantity, u32>::new();
        counts.resize(self.quantity_count());
        self.witnesses.iter().for_each(|&(quantity, _)| counts[quantity] += 1);
        let mut firsts = FxHashMap::with_capacity_and_hasher(self.witnesses.len(), FxBuildHasher);
        let mut merged = SecondaryMap::new();
        merged.resize(self.quantity_count());
        self.witnesses.retain(|&(quantity, witness)| {
            merged[quantity] = (counts[quantity] == 1).then(|| *firsts.entry(witness).or_insert(quantity));
            merged[quantity].is_none_or(|first| first == quantity)
        });
        self.bindings
            .iter_mut()
            .for_each(|binding| binding.quantity = merged[binding.quantity].unwrap_or(binding.quantity));
    }

    /// Where one copy is gone, another would be shown in its place.
    fn lost_quantities(&self) -> EntitySet<Quantity> {
        let mut lost = EntitySet::with_capacity(self.quantity_count());
        lost.extend(self.witnesses.iter().filter(|(_, witness)| *witness == Witness::Lost).map(|it| it.0));
        lost
    }

    /// Forgets the quantities that are lost, and the variables of inlined calls of which nothing is known.
    /// `inline` gives the new id of a call of which some code is left.
    pub(crate) fn compact(&mut self, inline: impl Fn(InlineId) -> Option<InlineId>) {
        let lost = self.lost_quantities();
        let variables = std::mem::take(&mut self.variables);
        let has_code = |variable: VariableId| variables[variable].inline.is_none_or(|it| inline(it).is_some());
        self.bindings.retain(|binding| !lost.contains(binding.quantity) && has_code(binding.variable));

        let mut bound = EntitySet::new();
        bound.extend(self.bindings.iter().map(|binding| binding.variable));
        let mut variable_ids = SecondaryMap::with_default(VariableId(0));
        for (id, &variable) in variables.iter().filter(|&(id, it)| it.inline.is_none() || bound.contains(id)) {
            variable_ids[id] = self.variables.push(Variable { inline: variable.inline.and_then(&inline), ..variable });
        }
        let (mut quantity_ids, mut count) = (SecondaryMap::<Quantity, Option<Quantity>>::new(), 0);
        for binding in &mut self.bindings {
            binding.variable = variable_ids[binding.variable];
            binding.quantity = *quantity_ids[binding.quantity].get_or_insert_with(|| {
                count += 1;
                Quantity(count - 1)
            });
        }
        self.witnesses.retain_mut(|(of, _)| quantity_ids[*of].map(|id| *of = id).is_some());
        self.quantities = count;
    }
}

impl Func {
    /// Brings each witness up to date. `kept` gives the id of a value that is still in use.
    pub fn settle_witnesses(&mut self, kept: impl Fn(ValueId) -> Option<ValueId>) {
        for index in 0..self.debug.witnesses.len() {
            let Witness::Value(id) = self.debug.witnesses[index].1 else { continue };
            let id = self.resolve_and_shorten(id);
            let value = &self[id];
            self.debug.witnesses[index].1 = match value.op {
                Op::Arg => Witness::Argument(value.index() as u32),
                Op::Const32F => Witness::Constant((f64::from_bits(value.aux_int as u64) as f32).to_bits().into()),
                Op::Const64F | Op::ConstNil => Witness::Constant(value.aux_int as u64),
                _ if let Some(number) = value.as_const() => Witness::Constant(number as u64 & mask(value.ty)),
                _ => kept(id).map_or(Witness::Lost, Witness::Value),
            };
        }
    }

    /// For values whose copies will run one after another. Those are then folded and reordered, so that the latest to
    /// have run need not be the one that the source has.
    pub fn lose_witnesses(&mut self, is_lost: impl Fn(ValueId) -> bool) {
        for index in 0..self.debug.witnesses.len() {
            if let Witness::Value(id) = self.debug.witnesses[index].1
                && is_lost(self.resolve_and_shorten(id))
            {
                self.debug.witnesses[index].1 = Witness::Lost;
            }
        }
    }

    /// Has the copies of values witness what the originals do.
    pub fn copy_witnesses<'a>(&mut self, copies: impl Fn(ValueId) -> &'a [ValueId]) {
        for index in 0..self.debug.witnesses.len() {
            let (quantity, Witness::Value(original)) = self.debug.witnesses[index] else { continue };
            let copies = copies(self.resolve_and_shorten(original));
            self.debug.witnesses.extend(copies.iter().map(|&copy| (quantity, Witness::Value(copy))));
        }
    }
}

fn mask(ty: Ty) -> u64 {
    u64::MAX >> (64 - 8 * ty.size())
}
