//! What has been worked out about each type. It depends on the type alone, so all packages share it.

use std::sync::OnceLock;

use ingot_base::{PerSession, keep};
use ingot_ssa::{Layout, Sym};
use ingot_types::Type;

use crate::cache::Cache;
use crate::comparison::Traits;
use crate::shape::Scalars;

#[derive(Default)]
pub(crate) struct Facts {
    pub link_string: OnceLock<Box<str>>,
    pub reflect_string: OnceLock<Box<str>>,
    pub descriptor: OnceLock<Sym>,
    pub layout: OnceLock<Layout>,
    pub scalars: OnceLock<Option<Scalars>>,
    pub traits: OnceLock<Traits>,
}

pub(crate) fn facts(ty: Type) -> &'static Facts {
    static FACTS: PerSession<Cache<Type, &Facts>> = PerSession::new(Cache::new);
    FACTS.get_or_make(ty, || keep(Facts::default()))
}
