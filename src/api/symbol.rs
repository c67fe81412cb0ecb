use std::fmt;
use std::sync::Arc;

use ingot_base::pool::Parcel;
use ingot_ssa::{Sig, Sym};

use super::registry::{Claim, Key, Registry, ShortName, lasting};

const GONE: &str = "a symbol is used after its module is dropped";

static SYMBOLS: Registry<Description> = Registry::new();

#[derive(Hash)]
pub(crate) struct Description {
    name: String,
    /// Data has no signature.
    declared: Parcel<(Sym, Option<Sig>)>,
}

/// A declared function or piece of data. It serves in every module that declares the same, while there is one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol {
    key: Key,
    short_name: ShortName<110>,
}

impl Symbol {
    /// Its name, without any prefix that a platform adds.
    ///
    /// # Panics
    ///
    /// If the name is longer than 110 bytes and no module declares the symbol any more. While one does, asking for
    /// such a name keeps a copy of it for the life of the process.
    pub fn name(&self) -> &str {
        self.short_name.get().unwrap_or_else(|| lasting(&SYMBOLS.find(self.key).expect(GONE).contents.name))
    }

    pub(crate) fn claim(sym: Sym, sig: Option<Sig>) -> Arc<Claim<Description>> {
        SYMBOLS.claim(Description { name: sym.name.to_string(), declared: Parcel::pack(&(sym, sig)) })
    }

    pub(crate) fn of(claim: &Claim<Description>) -> Symbol {
        Symbol { key: claim.key, short_name: ShortName::new(&claim.contents.name) }
    }

    /// Its handles in the current session.
    pub(crate) fn intern(self) -> Result<(Sym, Option<Sig>), String> {
        Ok(SYMBOLS.find(self.key).ok_or(GONE)?.contents.declared.unpack())
    }

    /// Its name for a message, which neither panics nor keeps anything.
    pub(crate) fn label(self) -> String {
        let long_name = || SYMBOLS.find(self.key).map_or("…".into(), |claim| claim.contents.name.clone());
        self.short_name.get().map_or_else(long_name, String::from)
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Symbol({})", self.label())
    }
}
