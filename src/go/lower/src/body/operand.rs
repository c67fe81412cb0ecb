//! Go values and variables, and where they are kept.

use ingot_data::{parts, ssa_parts};
use ingot_ssa::{Args, Aux, Op, Part, Passing, Ty, ValueId, Var};
use ingot_types::{Kind, Type};
use smallvec::SmallVec;

use super::Lowering;

/// A value, or a variable. Once [read](Lowering::read), it is in `Parts` exactly if its type has [`register_parts`].
#[derive(Clone)]
pub(super) struct Operand {
    pub ty: Type,
    pub home: Home,
}

#[derive(Clone)]
pub(super) enum Home {
    Parts(Args),
    /// A variable whose address is never taken.
    Vars(SmallVec<[Var; 4]>),
    Memory(ValueId, Access),
    /// The zero value of a type that is kept in memory.
    Zero,
}

/// Reading an aggregate in memory copies nothing, so whoever keeps the value must know what can happen to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// An assignment or a call may change it.
    Shared,
    ReadOnly,
    /// A temporary that nothing else refers to.
    Owned,
}

/// The scalars of a type that is kept in SSA values: a small one that needs no address to be indexed.
pub(super) fn register_parts(ty: Type) -> Option<&'static [Part]> {
    ssa_parts(ty).filter(|parts| parts.len() < 2 || !has_long_array(ty))
}

fn has_long_array(ty: Type) -> bool {
    match ty.shape() {
        Kind::Array(len, elem) => ty.size() != 0 && (*len > 1 || has_long_array(*elem)),
        Kind::Struct(fields) => fields.iter().any(|field| field.ty.size() != 0 && has_long_array(field.ty)),
        _ => false,
    }
}

impl Operand {
    pub fn of(ty: Type, parts: &[ValueId]) -> Operand {
        Operand { ty, home: Home::Parts(Args::from_slice(parts)) }
    }

    pub fn at(ty: Type, address: ValueId, access: Access) -> Operand {
        Operand { ty, home: Home::Memory(address, access) }
    }

    /// Keeps whoever is given the value, or a part of it, from taking its memory over.
    pub fn read_only(self) -> Operand {
        match self.home {
            Home::Memory(address, Access::Owned) => Operand::at(self.ty, address, Access::ReadOnly),
            _ => self,
        }
    }

    /// The SSA values of a value of a type that has [`register_parts`].
    pub fn parts(&self) -> &[ValueId] {
        match &self.home {
            Home::Parts(parts) => parts,
            _ => unreachable!("a value of type {} is not in registers", self.ty),
        }
    }

    pub fn split<const N: usize>(&self) -> [ValueId; N] {
        *self.parts().first_chunk().expect("the type has that many parts")
    }

    pub fn scalar(&self) -> ValueId {
        self.parts()[0]
    }
}

impl Lowering<'_> {
    pub(super) fn zero(&mut self, ty: Type) -> Operand {
        let parts = register_parts(ty).map(|parts| parts.iter().map(|part| self.ssa.zero(part.ty)).collect());
        Operand { ty, home: parts.map_or(Home::Zero, Home::Parts) }
    }

    /// Zeroed memory for a variable or an intermediate value. It may take more of the frame than what `new` makes.
    pub(super) fn temporary(&mut self, ty: Type) -> ValueId {
        let alloc = self.ssa.memory_op(Op::Alloc, Ty::Mem, 1, Aux::Layout(self.symbols.layout(ty)), &[]);
        self.ssa.result(alloc, 0, Ty::Ptr)
    }

    /// A variable without a name, which holds `value` for a start.
    pub(super) fn new_variable(&mut self, value: &Operand) -> Operand {
        let Some(parts) = register_parts(value.ty) else {
            return Operand::at(value.ty, self.copy_of(value), Access::Shared);
        };
        let variable =
            Operand { ty: value.ty, home: Home::Vars(parts.iter().map(|part| self.ssa.declare(part.ty)).collect()) };
        self.write(&variable, value);
        variable
    }

    pub(super) fn read(&mut self, source: &Operand) -> Operand {
        let parts = match (&source.home, register_parts(source.ty)) {
            (Home::Vars(vars), _) => vars.iter().map(|&var| self.ssa.read(var)).collect(),
            (Home::Memory(..) | Home::Zero, Some(parts)) => self.load_parts(source, parts),
            _ => return source.clone(),
        };
        Operand { ty: source.ty, home: Home::Parts(parts) }
    }

    pub(super) fn load(&mut self, ty: Type, address: ValueId, access: Access) -> Operand {
        self.read(&Operand::at(ty, address, access))
    }

    pub(super) fn write(&mut self, target: &Operand, value: &Operand) {
        match &target.home {
            Home::Vars(vars) => vars.iter().zip(value.parts()).for_each(|(&var, &part)| self.ssa.assign(var, part)),
            Home::Memory(address, _) => self.store(*address, value),
            Home::Parts(_) | Home::Zero => assert!(target.ty.size() == 0, "assignment to a value"),
        }
        self.keep_for_benchmark(if matches!(target.home, Home::Memory(..)) { target } else { value });
    }

    pub(super) fn store(&mut self, address: ValueId, value: &Operand) {
        match &value.home {
            Home::Parts(values) => self.store_parts(address, value.ty, values),
            Home::Memory(source, _) => self.ssa.copy(self.symbols.layout(value.ty), address, *source),
            Home::Zero => self.ssa.clear(self.symbols.layout(value.ty), address),
            Home::Vars(_) => unreachable!("a variable is read before it is stored"),
        }
    }

    /// Stores in memory that is known to be zero.
    pub(super) fn store_fresh(&mut self, address: ValueId, value: &Operand) {
        let is_zero = |&part: &ValueId| {
            let part = &self.ssa.func[part];
            part.op == Op::ConstNil || part.as_const() == Some(0)
        };
        match &value.home {
            Home::Zero => {}
            Home::Parts(parts) if parts.iter().all(is_zero) => {}
            _ => self.store(address, value),
        }
    }

    fn store_parts(&mut self, address: ValueId, ty: Type, values: &[ValueId]) {
        for (part, &value) in parts(ty).expect("the values are its parts").iter().zip(values) {
            self.ssa.store(address, part.offset.into(), value);
        }
    }

    /// The scalars of a value, wherever it is. `parts` are those of its type.
    pub(super) fn load_parts(&mut self, value: &Operand, parts: &[Part]) -> Args {
        match &value.home {
            Home::Parts(values) => values.clone(),
            Home::Memory(address, Access::Shared) => {
                parts.iter().map(|part| self.load_shared(part.ty, *address, part.offset.into())).collect()
            }
            Home::Memory(address, _) => {
                parts.iter().map(|part| self.ssa.load(part.ty, *address, part.offset.into())).collect()
            }
            Home::Zero => parts.iter().map(|part| self.ssa.zero(part.ty)).collect(),
            Home::Vars(vars) => vars.iter().map(|&var| self.ssa.read(var)).collect(),
        }
    }

    /// The inverse of `load_parts`.
    pub(super) fn assemble(&mut self, ty: Type, values: &[ValueId]) -> Operand {
        if register_parts(ty).is_some() {
            return Operand::of(ty, values);
        }
        let address = self.temporary(ty);
        self.store_parts(address, ty, values);
        Operand::at(ty, address, Access::Owned)
    }

    /// The address of a new temporary that holds the value.
    pub(super) fn copy_of(&mut self, value: &Operand) -> ValueId {
        let address = self.temporary(value.ty);
        self.store_fresh(address, value);
        address
    }

    /// An address at which the value can be read now.
    pub(super) fn address_of_value(&mut self, value: &Operand) -> ValueId {
        if let Home::Memory(address, _) = value.home { address } else { self.copy_of(value) }
    }

    /// The value, in a form that later assignments and calls leave alone.
    pub(super) fn snapshot(&mut self, value: Operand) -> Operand {
        match value.home {
            Home::Memory(_, Access::Shared) => Operand::at(value.ty, self.copy_of(&value), Access::Owned),
            _ => value,
        }
    }

    /// The field or element of type `ty` that starts at `offset`.
    pub(super) fn project(&mut self, whole: &Operand, offset: u64, ty: Type) -> Operand {
        let span = || {
            let all = parts(whole.ty).expect("it is in registers");
            let index_of = |offset| all.partition_point(|part| u64::from(part.offset) < offset);
            index_of(offset)..index_of(offset + ty.size())
        };
        let home = match &whole.home {
            Home::Parts(values) => Home::Parts(Args::from_slice(&values[span()])),
            Home::Vars(vars) => Home::Vars(SmallVec::from_slice(&vars[span()])),
            Home::Memory(address, access) => Home::Memory(self.ssa.offset(*address, offset as i64), *access),
            Home::Zero => Home::Zero,
        };
        Operand { ty, home }
    }

    /// Appends the SSA values by which a call or a return hands the value over.
    pub(super) fn pass(&mut self, value: &Operand, out: &mut Args) {
        if let Home::Parts(parts) = &value.home {
            return out.extend_from_slice(parts);
        }
        match self.symbols.param(value.ty).passing {
            Passing::Parts { parts, .. } => out.extend(self.load_parts(value, &parts)),
            Passing::Memory(_) => out.push(self.address_of_value(value)),
        }
    }

    /// Takes one value off the front of a function's parameters or a call's results.
    pub(super) fn receive(&mut self, ty: Type, values: &mut &[ValueId]) -> Operand {
        let count = match register_parts(ty) {
            Some(parts) => Some(parts.len()),
            None => match self.symbols.param(ty).passing {
                Passing::Parts { parts, .. } => Some(parts.len()),
                Passing::Memory(_) => None,
            },
        };
        let (taken, rest) = values.split_at(count.unwrap_or(1));
        *values = rest;
        if count.is_some() { self.assemble(ty, taken) } else { Operand::at(ty, taken[0], Access::Owned) }
    }
}
