use ingot_base::{Interned, Name, internable, name};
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

/// A function or a piece of data. Its parts say what it is; [`Display`](std::fmt::Display) spells them for a writer or a
/// person, and nothing is decided by reading that spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Symbol {
    pub kind: SymbolKind,
    /// The import path of the package that declares it. C's symbols have none, nor has what any package may make.
    pub package: Option<Name>,
    /// Within its package or its kind: `Println`, `(*File).Close`, `main.func1`. An instance goes on in `arguments`.
    pub name: Name,
    pub arguments: Option<Arguments>,
    pub abi: Abi,
}

/// Go's linker chooses a symbol's section by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SymbolKind {
    /// What a source declares, or a part of that, such as a function literal.
    Declared,
    /// The list of a package's initialisers.
    InitTask,
    /// A type's descriptor. That of a type which a package declares, and which is not generic, has its package and name.
    Descriptor,
    /// The descriptor of a pointer to such a declared type.
    PointerDescriptor,
    /// What descriptors refer to: names, masks, and the functions that compare and hash.
    TypeData,
    /// Anything else that the compiler makes: strings, itabs, constants, methods of unnamed types.
    Generated,
}

/// What tells an instance of a generic function from the others. `(*List[int]).Push` has the name `(*List`, the list
/// `int`, and the rest `).Push`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Arguments {
    pub list: Name,
    pub rest: Name,
}

internable!(Symbol);

pub type Sym = Interned<Symbol>;

impl Symbol {
    /// Data of no package.
    pub fn data(name: impl Into<Name>) -> Sym {
        Symbol::with_abi(name, Abi::Stack)
    }

    /// A function of no package.
    pub fn func(name: impl Into<Name>) -> Sym {
        Symbol::with_abi(name, Abi::Registers)
    }

    pub fn with_abi(name: impl Into<Name>, abi: Abi) -> Sym {
        Symbol::new(SymbolKind::Declared, None, name, abi).intern()
    }

    pub fn new(kind: SymbolKind, package: Option<Name>, name: impl Into<Name>, abi: Abi) -> Symbol {
        Symbol { kind, package, name: name.into(), arguments: None, abi }
    }

    pub fn declared(package: Name, name: impl Into<Name>, abi: Abi) -> Symbol {
        Symbol::new(SymbolKind::Declared, Some(package), name, abi)
    }

    pub fn intern(self) -> Sym {
        Sym::new(self)
    }

    /// The same function under another convention, or the data of that name.
    pub fn under(self, abi: Abi) -> Symbol {
        Symbol { abi, ..self }
    }

    /// Something that belongs to this symbol, as `F.func1` and `F·f` do to `F`.
    pub fn followed_by(self, suffix: &str) -> Symbol {
        let longer = |name: Name| Name::from([&name, suffix].concat());
        match self.arguments {
            Some(Arguments { list, rest }) => {
                Symbol { arguments: Some(Arguments { list, rest: longer(rest) }), ..self }
            }
            None => Symbol { name: longer(self.name), ..self },
        }
    }

    /// An instance of it. The arguments that it has already become part of its name.
    pub fn applied_to(self, list: impl Into<Name>) -> Symbol {
        let name = match self.arguments {
            Some(Arguments { list, rest }) => format!("{}[{list}]{rest}", self.name).into(),
            None => self.name,
        };
        Symbol { name, arguments: Some(Arguments { list: list.into(), rest: name!("") }), ..self }
    }

    /// Whether it is an instance of generic code, a specialised copy, or a part of either.
    pub fn is_instance(&self) -> bool {
        self.arguments.is_some()
    }

    pub fn is_in(&self, package: &str) -> bool {
        self.package.is_some_and(|own| own.as_str() == package)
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
