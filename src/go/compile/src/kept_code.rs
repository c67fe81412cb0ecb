//! Keeps the code of a package's functions from one compilation to the next, for those that an edit leaves alone.
//!
//! Code generation only ever compares lines. So each line of a function is replaced by its rank among them before the
//! function is hashed or compiled, and put back in the result: a function that has only moved keeps its code.

use std::collections::BTreeMap;

use ingot_base::Diagnostic;
use ingot_object::go::Function;
use ingot_ssa::{Abi, Func, Packer, Sym};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::Options;

/// The latest code of each function of one package. It makes no difference to any result.
#[derive(Default)]
pub struct KeptCode(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// By the hash of the function's symbol.
    by_symbol: BTreeMap<Digest, Entry>,
    reused: usize,
}

type Digest = [u8; 32];

struct Entry {
    /// Of the function's SSA, all that it names, and the options.
    key: Digest,
    code: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry<'a> {
    symbol: Digest,
    key: Digest,
    #[serde(serialize_with = "as_bytes")]
    code: &'a [u8],
}

/// At once, where serde would go byte by byte.
fn as_bytes<S: serde::Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl KeptCode {
    /// `previous` is empty, or from [`KeptCode::to_bytes`] of this very compiler and checked against a hash.
    pub fn from_bytes(previous: &[u8]) -> KeptCode {
        let stored: Vec<StoredEntry> = postcard::from_bytes(previous).unwrap_or_default();
        let entries = stored.into_iter().map(|it| (it.symbol, Entry { key: it.key, code: it.code.to_vec() }));
        KeptCode(Mutex::new(Entries { by_symbol: entries.collect(), reused: 0 }))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let entries = self.0.lock();
        let stored = entries.by_symbol.iter().map(|(&symbol, it)| StoredEntry { symbol, key: it.key, code: &it.code });
        postcard::to_stdvec(&stored.collect::<Vec<_>>()).expect("a vector takes any value")
    }

    /// How many functions have been spared their compilation.
    pub fn reused(&self) -> usize {
        self.0.lock().reused
    }

    pub(crate) fn forget_all_but(&self, funcs: impl Iterator<Item = Sym>) {
        let existing: FxHashSet<Digest> = funcs.map(symbol_digest).collect();
        self.0.lock().by_symbol.retain(|symbol, _| existing.contains(symbol));
    }

    /// `compile` is given the function with other lines than its own.
    pub(crate) fn reuse_or(
        &self,
        mut func: Func,
        options: &Options,
        compile: impl FnOnce(Func) -> Result<Function, Diagnostic>,
    ) -> Result<Function, Diagnostic> {
        let lines = rank_lines(&mut func);
        let (symbol, key) = (symbol_digest(func.sym), key(&func, options));
        let known = self.0.lock().by_symbol.remove(&symbol).filter(|entry| entry.key == key);
        let known = known.and_then(|entry| Some((postcard::from_bytes(&entry.code).ok()?, entry.code)));
        let is_reused = known.is_some();
        let (mut function, code): (Function, _) = match known {
            Some(known) => known,
            None => {
                let function = compile(func)?;
                let code = postcard::to_stdvec(&function).expect("a vector takes any value");
                (function, code)
            }
        };
        function.replace_lines(|rank| lines[rank as usize]);
        let mut entries = self.0.lock();
        entries.by_symbol.insert(symbol, Entry { key, code });
        entries.reused += usize::from(is_reused);
        Ok(function)
    }
}

fn symbol_digest(sym: Sym) -> Digest {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&[(sym.abi == Abi::Registers).into()]).update(sym.to_string().as_bytes()).finalize().into()
}

fn key(func: &Func, Options { release, goos, goarch, level, shared, .. }: &Options) -> Digest {
    let mut bytes = format!("{} {goos} {goarch} {level} {shared}\n", release.version).into_bytes();
    let mut packer = Packer::default();
    packer.add(func);
    packer.finish(&mut bytes);
    blake3::hash(&bytes).into()
}

/// Gives the line of each rank. The first, which means no line, and the end of a range that has none, stay as they are.
fn rank_lines(func: &mut Func) -> Vec<u32> {
    let mut lines = vec![0];
    func.visit_lines(|&mut line| {
        if lines.last() != Some(&line) {
            lines.push(line);
        }
    });
    lines.sort_unstable();
    lines.dedup();
    func.visit_lines(|line| {
        if *line != u32::MAX {
            *line = lines.partition_point(|lower| lower < line) as u32;
        }
    });
    lines
}
