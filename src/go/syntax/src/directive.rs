//! What `//go:` comments say.

use bitflags::bitflags;
use ingot_base::{Name, Pos};
use serde::{Deserialize, Serialize};

bitflags! {
    /// The directives on a function. The parser sets the flags that one implies, too.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Pragmas: u16 {
        const NOESCAPE = 1 << 0;
        const NORACE = 1 << 1;
        const NOSPLIT = 1 << 2;
        const NOINLINE = 1 << 3;
        const NOCHECKPTR = 1 << 4;
        const CGO_UNSAFE_ARGS = 1 << 5;
        const UINTPTR_KEEPALIVE = 1 << 6;
        /// Implies `UINTPTR_KEEPALIVE`.
        const UINTPTR_ESCAPES = 1 << 7;
        const SYSTEMSTACK = 1 << 8;
        const NOWRITEBARRIER = 1 << 9;
        /// Implies `NOWRITEBARRIER`.
        const NOWRITEBARRIERREC = 1 << 10;
        const YESWRITEBARRIERREC = 1 << 11;
    }
}

/// The directives that belong to a file and not to a declaration.
#[derive(Clone, Debug, Default)]
pub struct Directives {
    /// The parser has checked that the file imports `unsafe`.
    pub linknames: Vec<Linkname>,
    pub cgo: Vec<CgoDirective>,
    /// Where there are directives about write barriers and the system stack.
    pub for_runtime: Vec<Pos>,
}

/// `//go:linkname local [target]`.
#[derive(Clone, Copy, Debug)]
pub struct Linkname {
    pub pos: Pos,
    pub local: Name,
    pub target: Option<Name>,
    /// It is spelt `//go:linknamestd`.
    pub std_only: bool,
}

/// `//go:cgo_import_dynamic` and its kin, which are passed on to the linker.
#[derive(Clone, Debug)]
pub struct CgoDirective {
    pub pos: Pos,
    /// The verb without `go:`, then its unquoted arguments.
    pub words: Vec<String>,
}

/// One `//go:embed` line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embed {
    pub pos: Pos,
    pub patterns: Vec<String>,
}
