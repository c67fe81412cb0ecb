use std::fmt;

use ingot_base::{Interned, Name, internable};
use serde::{Deserialize, Serialize};

use crate::{Placement, Prototype};

/// A calling convention. Go's linker tells symbols of one name apart by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Abi {
    /// Go's ABI0: everything on the stack. Data symbols have it too.
    Stack,
    /// Go's ABIInternal.
    Registers,
    /// The platform's C convention, for a signature that says more than its values do. No symbol has it.
    C(Interned<Prototype>),
    /// What C's convention comes to on one platform. No symbol has it.
    Placed(Interned<Placement>),
}

/// A function or a piece of data, known to the linker by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Symbol {
    pub name: Name,
    pub abi: Abi,
}

internable!(Symbol);

pub type Sym = Interned<Symbol>;

impl Symbol {
    pub fn data(name: impl Into<Name>) -> Sym {
        Symbol::with_abi(name, Abi::Stack)
    }

    pub fn func(name: impl Into<Name>) -> Sym {
        Symbol::with_abi(name, Abi::Registers)
    }

    pub fn with_abi(name: impl Into<Name>, abi: Abi) -> Sym {
        Sym::new(Symbol { name: name.into(), abi })
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

/// A method table with its contents, so that a call through it can become direct in any package.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ItabData {
    pub sym: Sym,
    /// The descriptor of the concrete type.
    pub concrete: Sym,
    /// In the interface's order. Each takes the interface's data word as its receiver.
    pub methods: Vec<Sym>,
}

internable!(ItabData);

pub type Itab = Interned<ItabData>;
