//! What a call to or from C must know, beyond the values that it passes.

use ingot_base::{Interned, Name, internable};
use serde::{Deserialize, Serialize};

use crate::{Abi, Layout, LayoutData, Param, Sig, Signature, Ty};

/// The largest slot, piece of data or record.
pub const MAX_OBJECT_SIZE: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CType {
    /// An integer narrower than 32 bits is signed, since conventions extend it.
    Scalar(Ty),
    Unsigned(Ty),
    /// Passed by value, as [`Passing::Memory`](crate::Passing::Memory) describes.
    Record(Record),
}

impl CType {
    pub fn size(self) -> u64 {
        match self {
            CType::Scalar(ty) | CType::Unsigned(ty) => ty.size(),
            CType::Record(record) => record.size,
        }
    }

    pub fn align(self) -> u64 {
        if let CType::Record(record) = self { record.align } else { self.size() }
    }

    /// For an array of `count`, unless that is empty or too large.
    pub fn layout(self, count: u64) -> Option<Layout> {
        let size = self.size().checked_mul(count).filter(|size| (1..=MAX_OBJECT_SIZE).contains(size))?;
        Some(LayoutData::plain(size, self.align()))
    }

    pub fn param(self) -> Param {
        match self {
            CType::Scalar(ty) | CType::Unsigned(ty) => Param::scalar(ty),
            CType::Record(record) => Param::memory(LayoutData::plain(record.size, record.align)),
        }
    }
}

/// A struct or a union, laid out as C does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordData {
    pub name: Name,
    pub is_union: bool,
    pub fields: Vec<Field>,
    pub size: u64,
    pub align: u64,
    /// How many records lie within each other here.
    depth: u32,
}

internable!(RecordData);

pub type Record = Interned<RecordData>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Field {
    pub offset: u64,
    pub ty: CType,
    /// More than 1 for an array.
    pub count: u64,
}

impl RecordData {
    const MAX_DEPTH: u32 = 200;

    /// Each member is a type and how many there are of it. The error says what is wrong with the record.
    pub fn lay_out(name: Name, is_union: bool, members: &[(CType, u64)]) -> Result<Record, String> {
        let mut record = RecordData { name, is_union, fields: Vec::new(), size: 0, align: 1, depth: 1 };
        for &(ty, count) in members {
            let layout = ty.layout(count).ok_or_else(|| format!("{name} has a field that is empty or above 1 GiB"))?;
            let offset = if is_union { 0 } else { record.size.next_multiple_of(layout.align) };
            record.fields.push(Field { offset, ty, count });
            (record.size, record.align) = (record.size.max(offset + layout.size), record.align.max(layout.align));
            if let CType::Record(inner) = ty {
                record.depth = record.depth.max(inner.depth + 1);
            }
        }
        record.size = record.size.next_multiple_of(record.align);
        match record.size {
            _ if record.depth > Self::MAX_DEPTH => Err(format!("{name} is nested more than {} deep", Self::MAX_DEPTH)),
            1..=MAX_OBJECT_SIZE => Ok(Record::new(record)),
            _ => Err(format!("{name} is empty or above 1 GiB")),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Prototype {
    pub params: Vec<CType>,
    /// Several are returned as a struct of them.
    pub results: Vec<CType>,
    /// For a variadic function, how many parameters come before the ellipsis. A call lists the rest too.
    pub fixed: Option<usize>,
}

internable!(Prototype);

impl Prototype {
    /// The prototype of a signature that has one. A plain list of scalars is its own.
    pub fn of(sig: Sig) -> Option<Prototype> {
        let scalar = |param: &Param| {
            let (ty, _) = param.values().next()?;
            (*param == Param::scalar(ty)).then_some(CType::Scalar(ty))
        };
        let scalars = |params: &[Param]| params.iter().map(scalar).collect::<Option<_>>();
        match sig.abi {
            Abi::C(prototype) => Some(prototype.get().clone()),
            Abi::Registers => {
                Some(Prototype { params: scalars(&sig.params)?, results: scalars(&sig.results)?, fixed: None })
            }
            Abi::Stack | Abi::Placed(_) => None,
        }
    }

    pub fn signature(self) -> Sig {
        let [params, results] = [&self.params, &self.results].map(|types| types.iter().map(|ty| ty.param()).collect());
        let is_plain = self.params.iter().chain(&self.results).all(|ty| matches!(ty, CType::Scalar(_)));
        let abi = if is_plain && self.fixed.is_none() { Abi::Registers } else { Abi::C(Interned::new(self)) };
        Sig::new(Signature { abi, params, results })
    }
}

/// The hardware's number of the register of each value that is not `stack_only`, in order. Its type gives the class.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Placement {
    pub params: Vec<u8>,
    pub results: Vec<u8>,
}

internable!(Placement);
