use ingot_base::{Interned, internable};
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::{Abi, Layout, Ty};

/// What caller and callee agree on. `Arg [i]`, `SelectN [i]` and the arguments of calls and of `MakeResult` count the
/// SSA values of all parameters or results in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub abi: Abi,
    pub params: Vec<Param>,
    pub results: Vec<Param>,
}

internable!(Signature);

pub type Sig = Interned<Signature>;

/// One parameter or result of the source language.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Param {
    pub size: u64,
    pub align: u64,
    pub passing: Passing,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Passing {
    /// One SSA value a part; all in registers if they fit and `stack_only` is off, else all on the stack.
    Parts { parts: SmallVec<[Part; 3]>, stack_only: bool },
    /// On the stack, by value, and one SSA value of type `Ptr`. Whoever hands it over (a call, `MakeResult`) gives the
    /// address to copy from. Whoever receives it (`Arg`, `SelectN`) gets the address of a copy of its own, which
    /// it may read and write, but whose address it must not keep anywhere.
    Memory(Layout),
}

/// A scalar inside an aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part {
    pub offset: u32,
    pub ty: Ty,
}

impl Param {
    pub fn scalar(ty: Ty) -> Param {
        Param::record(&[ty])
    }

    /// A struct of these fields, naturally aligned.
    pub fn record(fields: &[Ty]) -> Param {
        let (mut size, mut align, mut parts) = (0u64, 1, smallvec![]);
        for &ty in fields {
            let offset = size.next_multiple_of(ty.align());
            SmallVec::push(&mut parts, Part { offset: offset as u32, ty });
            size = offset + ty.size();
            align = ty.align().max(align);
        }
        Param { size: size.next_multiple_of(align), align, passing: Passing::Parts { parts, stack_only: false } }
    }

    pub fn memory(layout: Layout) -> Param {
        Param { size: layout.size, align: layout.align, passing: Passing::Memory(layout) }
    }

    /// The type of each of its SSA values, with the layout behind it if it is passed in memory.
    pub fn values(&self) -> impl Iterator<Item = (Ty, Option<Layout>)> + '_ {
        let (parts, layout) = match &self.passing {
            Passing::Parts { parts, .. } => (&parts[..], None),
            Passing::Memory(layout) => (&[][..], Some(*layout)),
        };
        parts.iter().map(|part| (part.ty, None)).chain(layout.map(|layout| (Ty::Ptr, Some(layout))))
    }
}

impl Signature {
    pub fn param_values(&self) -> impl Iterator<Item = (Ty, Option<Layout>)> + '_ {
        self.params.iter().flat_map(Param::values)
    }

    pub fn result_values(&self) -> impl Iterator<Item = (Ty, Option<Layout>)> + '_ {
        self.results.iter().flat_map(Param::values)
    }
}
