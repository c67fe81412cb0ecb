//! Which of the packages that have been compiled in this `Session` define each symbol. In a cold build, that spares
//! asking hundreds of imports about every symbol. Cached packages are not entered, which would mean reading them.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use ingot_base::{Digest, PerSession};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Provider(u32);
entity_impl!(Provider);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Link(u32);
entity_impl!(Link);

#[derive(Default)]
struct Providers {
    count: u32,
    /// By a part of the symbol's key, so a list may have more than it should.
    lists: FxHashMap<u32, Link>,
    links: PrimaryMap<Link, (Provider, PackedOption<Link>)>,
}

static PROVIDERS: PerSession<RwLock<Providers>> = PerSession::new(RwLock::default);

fn short(Digest([a, b, c, d, ..]): Digest) -> u32 {
    u32::from_le_bytes([a, b, c, d])
}

pub fn enter(defined: &[Digest]) -> Provider {
    let Providers { count, lists, links } = &mut *PROVIDERS.write();
    let provider = Provider(*count);
    *count += 1;
    for &key in defined {
        let rest = lists.insert(short(key), links.next_key());
        links.push((provider, rest.into()));
    }
    provider
}

/// Visits all that define the symbol, and perhaps others.
pub fn for_each_candidate(key: Digest, mut visit: impl FnMut(Provider)) {
    let providers = PROVIDERS.read();
    let mut next = providers.lists.get(&short(key)).copied();
    while let Some(link) = next {
        let (provider, rest) = providers.links[link];
        visit(provider);
        next = rest.expand();
    }
}
