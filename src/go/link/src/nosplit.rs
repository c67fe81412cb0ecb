//! Checks that no chain of functions which skip the stack check can overrun the room that the runtime keeps for them.

use std::cmp::Reverse;
use std::fmt::Write;

use ingot_release::object::{flag, reloc};
use rustc_hash::FxHashMap;

use crate::functions::{Function, Unit, is_direct_call};
use crate::symbols::{SymId, Symbols};
use crate::{Error, Settings};

/// The race detector doubles it.
const ROOM: u32 = 800;
const ENDLESS: u32 = u32::MAX;

/// The deepest way through a function.
#[derive(Clone, Copy)]
struct Chain {
    depth: u32,
    /// The next function on it.
    callee: Option<SymId>,
    /// What this function adds before that.
    own: u32,
}

struct Checker<'s> {
    symbols: &'s Symbols<'s>,
    settings: &'s Settings<'s>,
    /// It leaves the goroutine's stack at once.
    morestack: Option<SymId>,
    chains: FxHashMap<SymId, Chain>,
}

pub fn check(symbols: &Symbols, units: &[Unit], settings: &Settings) -> Result<(), Error> {
    let machine = settings.machine;
    let limit = ROOM * (1 + u32::from(settings.race)) - machine.call_pushes - machine.below_frame;
    let morestack = symbols.find_data("runtime.morestack");
    let mut checker = Checker { symbols, settings, morestack, chains: FxHashMap::default() };
    let functions = units.iter().flat_map(|unit| &unit.functions);
    let unchecked = functions.filter(|function| function.code.flags() & flag::NO_SPLIT != 0);
    // The first of the deepest, since the order of the code is the same whatever the cache holds.
    let chains = unchecked.map(|function| (checker.chain(function), function.id));
    match chains.min_by_key(|(chain, _)| Reverse(chain.depth)) {
        Some((chain, id)) if chain.depth > limit => {
            checker.chains.entry(id).or_insert(chain);
            Err(checker.report(id, limit))
        }
        _ => Ok(()),
    }
}

impl Checker<'_> {
    /// The bytes that a callee can use below its return address before the stack is checked.
    fn depth(&mut self, id: SymId) -> u32 {
        if let Some(chain) = self.chains.get(&id) {
            return chain.depth;
        }
        let code = self.symbols.stored(id).filter(|code| code.kind().is_text() && Some(id) != self.morestack);
        let Some(code) = code else { return 0 };
        if code.flags() & flag::NO_SPLIT == 0 {
            return self.settings.machine.call_pushes;
        }
        // To meet it again before this is replaced is to have gone round a cycle.
        self.chains.insert(id, Chain { depth: ENDLESS, callee: None, own: 0 });
        let chain = self.chain(&Function::new(self.symbols, id));
        self.chains.insert(id, chain);
        chain.depth
    }

    fn chain(&mut self, function: &Function) -> Chain {
        let machine = self.settings.machine;
        let below = |(_, depth): (u32, i32)| depth.max(0) as u32;
        let own = function.stack_depths(machine.pc_unit).map(below).max().unwrap_or(0);
        let mut deepest = Chain { depth: own, callee: None, own };
        for call in function.code.relocs().filter(|reloc| is_direct_call(reloc) || reloc.kind == reloc::CALLIND) {
            let run = function.stack_depths(machine.pc_unit).find(|&(end, _)| end > call.offset);
            let own = run.map_or(0, below) + machine.call_pushes;
            // An unknown callee is taken to check the stack.
            let callee = call.target.filter(|_| is_direct_call(&call));
            let depth = own.saturating_add(callee.map_or(machine.call_pushes, |callee| self.depth(callee)));
            if depth > deepest.depth {
                deepest = Chain { depth, callee, own };
            }
        }
        deepest
    }

    fn report(&self, first: SymId, limit: u32) -> Error {
        let mut text = format!("{}: nosplit stack over {limit} byte limit", self.symbols.name(first));
        let (mut next, mut shown) = (Some(first), Vec::new());
        while let Some((id, chain)) = next.and_then(|id| Some((id, self.chains.get(&id)?))) {
            let name = self.symbols.name(id);
            if shown.contains(&id) {
                _ = write!(text, "\n\t{name} again, without end");
                break;
            }
            _ = write!(text, "\n\t{name} takes {} bytes", chain.own);
            shown.push(id);
            next = chain.callee;
        }
        Error(text)
    }
}
