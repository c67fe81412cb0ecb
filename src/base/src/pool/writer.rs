//! Writes a pool, and gives its entries digests.

use std::any::TypeId;
use std::cell::RefCell;
use std::marker::PhantomData;

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::Entry;
use crate::graph::Search;
use crate::{Digest, sections};

thread_local! {
    static STATE: RefCell<Option<State>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct State {
    owner: Option<usize>,
    shared: FxHashMap<(TypeId, usize), Entry>,
    starts: Vec<[u8; 4]>,
    digests: Vec<Digest>,
    /// For each entry: the length of its links, the links, and the rest.
    bytes: Vec<u8>,
    /// Those of the entries that are not finished, the innermost's last.
    links: Vec<Entry>,
    spare_buffers: Vec<Vec<u8>>,
}

fn with_state<R>(action: impl FnOnce(&mut State) -> R) -> R {
    STATE.with_borrow_mut(|state| action(state.as_mut().expect("this is serialised only into a pool")))
}

fn push_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn add_entry(contents: &(impl Serialize + ?Sized)) -> Entry {
    let (buffer, first_link) = with_state(|state| (state.spare_buffers.pop().unwrap_or_default(), state.links.len()));
    let mut buffer = postcard::to_extend(contents, buffer).expect("a vector takes any value");
    with_state(|State { starts, digests, bytes, links, spare_buffers, .. }| {
        let own_links = &links[first_link..];
        starts.push(u32::try_from(bytes.len()).expect("a pool is below 4 GiB").to_le_bytes());
        push_number(bytes, own_links.iter().map(|link| (link.0 | 1).ilog2() / 7 + 1).sum());
        own_links.iter().for_each(|link| push_number(bytes, link.0));
        bytes.extend_from_slice(&buffer);

        own_links.iter().for_each(|link| buffer.extend_from_slice(&digests[link.index()].0));
        buffer.extend_from_slice(&(own_links.len() as u32).to_le_bytes());
        digests.push(Digest::of_bytes(&buffer));

        buffer.clear();
        spare_buffers.push(buffer);
        links.truncate(first_link);
        Entry(starts.len() as u32 - 1)
    })
}

/// The pool that this thread is writing.
pub struct Writer(PhantomData<*const ()>);

impl Writer {
    /// `owner` is the identity of a handle that the reader will be given.
    pub fn start(owner: Option<usize>) -> Writer {
        STATE.set(Some(State { owner, ..State::default() }));
        Writer(PhantomData)
    }

    pub fn add(&self, contents: &impl Serialize) -> Entry {
        add_entry(contents)
    }

    /// Where a handle of type `H` has been written, if it has.
    pub fn entry_of<H: 'static>(&self, identity: usize) -> Option<Entry> {
        with_state(|state| state.shared.get(&(TypeId::of::<H>(), identity)).copied())
    }

    /// It covers the entry, and all that it links to.
    pub fn digest(&self, entry: Entry) -> Digest {
        with_state(|state| state.digests[entry.index()])
    }

    /// Digests that also cover what is reached through `mentions`: each goes from an entry that only names another to
    /// that other, and so they may form cycles.
    pub fn deep_digests(&self, wanted: &[Entry], mentions: &[(Entry, Entry)]) -> Vec<Digest> {
        with_state(|State { starts, digests, bytes, .. }| {
            // A link leads to an earlier entry. One that leads to no mention is covered by the plain digest.
            let mut graph = vec![Vec::new(); starts.len()];
            let mut own = digests.clone();
            for (from, to) in mentions {
                graph[from.index()].push(to.index());
                own[from.index()] = digests[from.index()].and(digests[to.index()]);
            }
            for (entry, &start) in starts.iter().enumerate() {
                let (mut links, _) = super::reader::split_entry(&bytes[u32::from_le_bytes(start) as usize..]);
                while let Some(link) = super::reader::take_number(&mut links) {
                    if !graph[link as usize].is_empty() {
                        graph[entry].push(link as usize);
                    }
                }
            }
            // The members of a component reach the same entries. Their digests are summed, so that their order does not
            // matter; each tells what it is joined to. An edge within the component adds zero.
            let mut reached = vec![Digest::default(); graph.len()];
            for members in Search::new(&graph).components {
                let beyond = members.iter().flat_map(|&member| &graph[member]).map(|&next| reached[next]);
                let sum = members.iter().map(|&member| own[member]).chain(beyond).fold(Digest::default(), Digest::plus);
                let digest = Digest::of_bytes(&sum.0);
                members.into_iter().for_each(|member| reached[member] = digest);
            }
            wanted.iter().map(|entry| digests[entry.index()].and(reached[entry.index()])).collect()
        })
    }

    pub fn finish(self) -> Vec<u8> {
        with_state(|state| sections::join(&[state.starts.as_flattened(), &state.bytes]))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        STATE.set(None);
    }
}

pub fn is_writing() -> bool {
    STATE.with_borrow(Option::is_some)
}

pub fn is_owner(identity: usize) -> bool {
    with_state(|state| state.owner == Some(identity))
}

/// Serialises a handle of type `H`. Equal handles have the same `identity`.
pub fn serialize_shared<H: 'static, S: Serializer>(
    identity: usize,
    contents: &(impl Serialize + ?Sized),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let key = (TypeId::of::<H>(), identity);
    if with_state(|state| state.shared.get(&key).map(|&entry| state.links.push(entry))).is_none() {
        let entry = add_entry(contents);
        with_state(|state| {
            state.shared.insert(key, entry);
            state.links.push(entry);
        });
    }
    serializer.serialize_unit()
}

/// Gives a value an entry of its own, to be read as a [`Stored`](super::Stored).
pub struct Apart<T>(pub T);

impl<T: Serialize> Serialize for Apart<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = add_entry(&self.0);
        with_state(|state| state.links.push(entry));
        serializer.serialize_unit()
    }
}
