//! Go's types, constants and declarations, and the typed tree that the checker hands to lowering.
//!
//! Types, packages and declared objects are `Copy` handles to data that lives as long as the session, so their
//! methods need no context. Handles hash by address: never let the order of a map keyed by them reach the output.
//!
//! Internal to ingot: this interface may change in any release.

/// Declares a handle that points to data that the session keeps, and is compared by address.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($data:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(pub(crate) &'static $data);

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.0, other.0)
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            #[inline]
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self.0, state);
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

mod basic;
mod constant;
mod display;
mod layout;
mod lookup;
mod object;
mod package;
mod scaled;
mod store;
mod stored;
mod subst;
pub mod tree;
mod ty;
pub mod written;

pub use basic::Basic;
pub use constant::Value;
pub use lookup::{FieldSelection, Lookup, MethodSelection};
pub use object::{Const, Func, FuncFacts, FuncRef, Global, Object, Pragmas, TypeDecl, TypeRole};
pub use package::{CheckedPackage, Consulted, Embed, Linkname, Package};
pub use store::key_in_scope;
pub use subst::Subst;
pub use ty::{ChanDir, Field, Interface, Kind, Member, Method, Signature, Term, Type, is_exported};
