//! Finds what the program can reach.
//!
//! A reference keeps its target. A method needs more: its type must reach an interface, and then something must call
//! a method of that name and type through one, or ask reflection for it. Every rule only adds, so the result does not
//! depend on the order in which threads apply them.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use ingot_release::object::{flag, reloc};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::functions::{Function, is_direct_call};
use crate::key::Abi;
use crate::object::Stored;
use crate::symbols::{SymId, Symbol, Symbols};

const LIVE: u8 = 1;
/// A value of the type can be in an interface, or reflection can get to the type from one that can.
const IN_INTERFACE: u8 = 2;

/// The function calls the one that runs deferred calls. Nearly none does, and here all relocations are seen anyway.
const DEFERS: u8 = 4;

/// A task visits so many symbols before it lets others share what it has found.
const VISITS_PER_TASK: usize = 2048;
const SEEDS_PER_TASK: usize = 64;

pub struct Live {
    states: Vec<AtomicU8>,
    defer_return: Option<SymId>,
}

/// Two names with one hash only keep a method that was not needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Signature {
    name: u64,
    ty: Option<SymId>,
}

struct Method {
    signature: Signature,
    is_exported: bool,
    /// Its type, and its code for calls through interfaces and for direct ones.
    parts: [Option<SymId>; 3],
}

/// What a task finds.
#[derive(Default)]
struct Findings {
    to_visit: Vec<SymId>,
    methods: Vec<Method>,
    /// An interface's descriptor, and the offset of a method in it.
    calls: Vec<(SymId, u32)>,
    names: Vec<u64>,
    reflects: bool,
    deferred: Vec<SymId>,
}

#[derive(Default)]
struct Calls {
    seen: FxHashSet<(SymId, u32)>,
    signatures: FxHashSet<Signature>,
    names: FxHashSet<u64>,
    reflects: bool,
}

impl Calls {
    fn need(&self, method: &Method) -> bool {
        self.reflects && method.is_exported
            || self.signatures.contains(&method.signature)
            || self.names.contains(&method.signature.name)
    }
}

impl Live {
    /// Also gives the functions that are reached and have no code yet.
    pub fn find(symbols: &Symbols, roots: &[SymId]) -> (Live, Vec<SymId>) {
        let live = Live {
            states: (0..symbols.limit()).map(|_| AtomicU8::new(0)).collect(),
            defer_return: symbols.find("runtime.deferreturn", Abi::Registers),
        };
        let (mut calls, mut waiting, mut deferred) = (Calls::default(), Vec::new(), Vec::new());
        let mut frontier: Vec<SymId> = roots.iter().copied().filter(|&root| live.set(root, LIVE) & LIVE == 0).collect();
        while !frontier.is_empty() {
            frontier.sort_unstable();
            let all: Vec<_> = frontier.par_chunks(SEEDS_PER_TASK).map(|seeds| live.explore(symbols, seeds)).collect();
            frontier.clear();
            for findings in all {
                frontier.extend(findings.to_visit);
                waiting.extend(findings.methods);
                deferred.extend(findings.deferred);
                calls.names.extend(findings.names);
                calls.reflects |= findings.reflects;
                for (interface, offset) in findings.calls {
                    if calls.seen.insert((interface, offset)) {
                        calls.signatures.extend(symbols.stored(interface).map(|it| called(symbols, it, offset)));
                    }
                }
            }
            if frontier.is_empty() {
                for method in waiting.extract_if(.., |method| calls.need(method)) {
                    method.parts.into_iter().flatten().for_each(|part| live.reach(part, LIVE, &mut frontier));
                }
            }
        }
        (live, deferred)
    }

    pub fn has(&self, id: SymId) -> bool {
        self.states.get(id.index()).is_some_and(|state| state.load(Relaxed) & LIVE != 0)
    }

    /// Where the function first calls the one that runs its deferred calls.
    pub fn deferred_calls_at(&self, function: &Function) -> Option<u32> {
        if self.states[function.id.index()].load(Relaxed) & DEFERS == 0 {
            return None;
        }
        let mut calls = function.code.relocs().filter(is_direct_call);
        calls.find(|call| call.target == self.defer_return).map(|call| call.offset)
    }

    /// Gives the bits that it had.
    fn set(&self, id: SymId, bits: u8) -> u8 {
        let state = &self.states[id.index()];
        let old = state.load(Relaxed);
        if old & bits == bits { old } else { state.fetch_or(bits, Relaxed) }
    }

    /// A live symbol is visited again when it turns out to reach an interface.
    fn reach(&self, id: SymId, bits: u8, to_visit: &mut Vec<SymId>) {
        let old = self.set(id, bits);
        if old & bits != bits && (old | bits) & LIVE != 0 {
            to_visit.push(id);
        }
    }

    fn explore(&self, symbols: &Symbols, seeds: &[SymId]) -> Findings {
        let mut findings = Findings { to_visit: seeds.iter().rev().copied().collect(), ..Findings::default() };
        for _ in 0..VISITS_PER_TASK {
            let Some(id) = findings.to_visit.pop() else { break };
            match symbols.get(id) {
                Symbol::Stored(stored) if stored.flags() & flag::GO_TYPE != 0 => {
                    self.visit_type(symbols, id, stored, &mut findings);
                }
                Symbol::Stored(stored) => self.visit(symbols, id, stored, &mut findings),
                Symbol::Made(made) => {
                    let targets = made.relocs.iter().filter_map(|reloc| reloc.target);
                    targets.for_each(|target| self.reach(target, LIVE, &mut findings.to_visit));
                }
            }
        }
        findings
    }

    fn visit(&self, symbols: &Symbols, id: SymId, stored: Stored, findings: &mut Findings) {
        findings.reflects |= stored.flags() & flag::REFLECT_METHOD != 0;
        if stored.is_deferred() {
            findings.deferred.push(id);
        }
        for reloc in stored.relocs() {
            let Some(target) = reloc.target.filter(|_| !reloc.is_weak) else { continue };
            match reloc.kind {
                reloc::USEIFACE => self.reach(target, IN_INTERFACE, &mut findings.to_visit),
                reloc::USEIFACEMETHOD => findings.calls.push((target, reloc.addend as u32)),
                reloc::USENAMEDMETHOD => findings.names.push(xxh3_64(symbols.get(target).data())),
                reloc::USETYPE => {}
                _ if reloc.target == self.defer_return => {
                    self.set(id, DEFERS);
                    self.reach(target, LIVE, &mut findings.to_visit);
                }
                _ => self.reach(target, LIVE, &mut findings.to_visit),
            }
        }
    }

    fn visit_type(&self, symbols: &Symbols, id: SymId, stored: Stored, findings: &mut Findings) {
        let in_interface = self.states[id.index()].load(Relaxed) & IN_INTERFACE;
        let (mut relocs, mut previous) = (stored.relocs(), None);
        while let Some(reloc) = relocs.next() {
            if reloc.kind == reloc::METHODOFF {
                // A method is its name and then three of these.
                let mut next = || relocs.next().and_then(|reloc| reloc.target);
                let parts = [reloc.target, next(), next()];
                if let Some(ty) = reloc.target.filter(|_| in_interface != 0) {
                    // Reflection gets from a method to its parameters and results.
                    self.reach(ty, IN_INTERFACE, &mut findings.to_visit);
                    let name = symbols.name_data(previous);
                    let signature = Signature { name: xxh3_64(name.text), ty: Some(ty) };
                    findings.methods.push(Method { signature, is_exported: name.is_exported, parts });
                }
            } else if let Some(target) = reloc.target.filter(|_| !reloc.is_weak) {
                // On anything but a type the bit has no effect.
                self.reach(target, LIVE | in_interface, &mut findings.to_visit);
            }
            previous = reloc.target;
        }
    }
}

fn called(symbols: &Symbols, interface: Stored, offset: u32) -> Signature {
    let name = symbols.name_data(interface.target_at(offset));
    Signature { name: xxh3_64(name.text), ty: interface.target_at(offset + 4) }
}
