//! Checks that no chain of functions which skip the stack check can overrun the room that the runtime keeps for them.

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
    match unchecked.map(|function| (checker.depth(function.id), function.id)).max() {
        Some((depth, id)) if depth > limit => Err(checker.report(id, limit)),
        _ => Ok(()),
    }
}

impl Checker<'_> {
    /// The bytes that a function can use below its return address before the stack is checked.
    fn depth(&mut self, id: SymId) -> u32 {
        let machine = self.settings.machine;
        let code = self.symbols.stored(id).filter(|code| code.kind().is_text() && Some(id) != self.morestack);
        let Some(code) = code else { return 0 };
        if code.flags() & flag::NO_SPLIT == 0 {
            return machine.call_pushes;
        }
        if let Some(chain) = self.chains.get(&id) {
            return chain.depth;
        }
        // To meet it again before this is replaced is to have gone round a cycle.
        self.chains.insert(id, Chain { depth: ENDLESS, callee: None, own: 0 });
        let runs: Vec<(u32, i32)> = Function::new(self.symbols, id).stack_depths(machine.pc_unit).collect();
        let own = runs.iter().map(|run| run.1.max(0) as u32).max().unwrap_or(0);
        let mut deepest = Chain { depth: own, callee: None, own };
        for call in code.relocs().filter(|reloc| is_direct_call(reloc) || reloc.kind == reloc::CALLIND) {
            let Some(run) = runs.get(runs.partition_point(|run| run.0 <= call.offset)) else { continue };
            let own = run.1.max(0) as u32 + machine.call_pushes;
            // An unknown callee is taken to check the stack.
            let callee = call.target.filter(|_| is_direct_call(&call));
            let depth = own.saturating_add(callee.map_or(machine.call_pushes, |callee| self.depth(callee)));
            if depth > deepest.depth {
                deepest = Chain { depth, callee, own };
            }
        }
        self.chains.insert(id, deepest);
        deepest.depth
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
