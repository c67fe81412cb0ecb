//! Gives each name one number and one definition.
//!
//! The number is that of the first definition, or of the first reference if there is none. Supplements change neither,
//! so how a package's code is spread over them does not show in the program.

use std::collections::hash_map::Entry;

use ingot_release::object::{Kind, flag};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::key::Key;
use crate::object::{Object, Stored};
use crate::symbols::{NUMBERS_PER_PAGE, Resolution, SymId};
use crate::{Error, Package};

/// The keys of an object's definitions that others can name, with their indices.
struct Definitions {
    own: Vec<(Key, u32)>,
    named: Vec<(Key, u32)>,
}

impl Definitions {
    fn of(object: &Object) -> Definitions {
        let keyed = |index| Some((object.symbol(index).name_key()?, index));
        Definitions {
            own: object.own_range().filter_map(keyed).collect(),
            named: object.named_range().filter_map(keyed).collect(),
        }
    }
}

pub fn resolve(objects: &mut [Object], base_count: usize, packages: &[Package]) -> Result<Resolution, Error> {
    let definitions: Vec<_> = objects.par_iter().map(Definitions::of).collect();
    let (mut resolution, named) = merge(objects, &definitions[..base_count], packages)?;

    // Now that the table is whole, each object looks up the rest of its names.
    let names = &resolution.names;
    let missing: Vec<Vec<(Key, u32)>> = (objects.par_iter_mut().zip(named).zip(&definitions).enumerate())
        .map(|(position, ((object, named), definitions))| {
            object.named = named;
            if position >= base_count {
                stand_in(object, definitions, names);
            }
            look_up_references(object, names)
        })
        .collect();
    for (object, missing) in objects.iter_mut().zip(missing) {
        for (key, index) in missing {
            let (id, position) = (object.symbol(index).id(), index - object.named_range().start);
            object.named[position as usize] = *resolution.names.entry(key).or_insert(id);
        }
    }
    attach_code(objects, base_count, &definitions, &mut resolution);
    Ok(resolution)
}

fn object_of<'a>(objects: &'a [Object<'a>], id: SymId) -> Stored<'a> {
    let object = &objects[objects.partition_point(|object| object.first <= id.number()) - 1];
    object.symbol(id.number() - object.first)
}

/// Also gives what each object's named definitions stand for.
fn merge(
    objects: &[Object],
    definitions: &[Definitions],
    packages: &[Package],
) -> Result<(Resolution, Vec<Vec<SymId>>), Error> {
    let count = definitions.iter().map(|it| it.own.len() + it.named.len()).sum();
    let limit = objects.last().map_or(0, |last| (last.first + last.symbol_count()).next_multiple_of(NUMBERS_PER_PAGE));
    let mut names = FxHashMap::with_capacity_and_hasher(count, Default::default());
    // An object refers to its own symbols by number, so those must keep theirs.
    for (object, definitions) in objects.iter().zip(definitions) {
        for &(key, index) in &definitions.own {
            names.entry(key).or_insert(object.symbol(index).id());
        }
    }
    let themselves = |object: &Object| object.named_range().map(|index| object.symbol(index).id()).collect();
    let mut named: Vec<Vec<SymId>> = objects.iter().map(themselves).collect();
    let mut repeats = Vec::new();
    for ((object, definitions), named) in objects.iter().zip(definitions).zip(&mut named) {
        for &(key, index) in &definitions.named {
            let new = object.symbol(index);
            match names.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert(new.id()),
                Entry::Occupied(entry) => {
                    named[(index - object.named_range().start) as usize] = *entry.get();
                    repeats.push((*entry.get(), new));
                }
            }
        }
    }

    // Nearly all are mere copies, which can be seen in parallel.
    let contested: Vec<_> =
        repeats.into_par_iter().filter(|&(id, new)| !is_copy(object_of(objects, id), new)).collect();
    let mut resolution = Resolution { names, bodies: vec![None; limit as usize], grown: FxHashMap::default() };
    for (id, new) in contested {
        let old = object_of(objects, resolution.bodies[id.index()].unwrap_or(id));
        let replaces = replaces(old, new).ok_or_else(|| {
            let [first, second] = [old, new].map(|it| packages[it.object.package.0].path);
            Error(format!("{} is defined twice: in {first} and in {second}", String::from_utf8_lossy(new.name())))
        })?;
        if replaces {
            resolution.bodies[id.index()] = Some(new.id());
        }
        let (winner, loser) = if replaces { (new, old) } else { (old, new) };
        if is_declaration(loser) && loser.size() > winner.size() && !winner.kind().is_text() {
            let room = resolution.grown.entry(id).or_default();
            *room = loser.size().max(*room);
        }
    }
    Ok((resolution, named))
}

fn is_duplicable(symbol: Stored) -> bool {
    symbol.flags() & flag::DUPLICABLE != 0
}

/// Any copy of a function will do, and the size of a deferred one is not known.
fn is_copy(old: Stored, new: Stored) -> bool {
    is_duplicable(new) && (new.kind().is_text() || new.size() <= old.size())
}

/// A variable without a value, which another object may define.
pub fn is_declaration(symbol: Stored) -> bool {
    let is_variable = matches!(symbol.kind(), Kind::Bss | Kind::NoPointerBss | Kind::Data | Kind::NoPointerData);
    is_variable && symbol.data().is_empty() && symbol.reloc_records().iter().all(|record| record[4] == 0)
}

/// Whether the new definition wins. `None` if they clash.
fn replaces(old: Stored, new: Stored) -> Option<bool> {
    match (is_duplicable(old), is_duplicable(new)) {
        (true, true) => Some(!is_copy(old, new)),
        (true, false) => Some(true),
        (false, true) => Some(false),
        (false, false) => match (is_declaration(old), is_declaration(new)) {
            (true, true) => Some(new.size() > old.size()),
            (false, false) => None,
            (old_is_empty, _) => Some(old_is_empty),
        },
    }
}

/// A supplement's definitions take the numbers that their names already have.
fn stand_in(object: &mut Object, definitions: &Definitions, names: &FxHashMap<Key, SymId>) {
    let count = definitions.own.last().map_or(0, |&(_, index)| index + 1);
    object.own = (0..count).map(|index| object.symbol(index).id()).collect();
    for &(key, index) in &definitions.own {
        object.own[index as usize] = names[&key];
    }
    let start = object.named_range().start;
    for &(key, index) in &definitions.named {
        object.named[(index - start) as usize] = names[&key];
    }
}

/// Gives those that have no definition.
fn look_up_references(object: &mut Object, names: &FxHashMap<Key, SymId>) -> Vec<(Key, u32)> {
    // With the keys at hand, the lookups' cache misses overlap.
    let keys: Vec<_> = object.reference_range().map(|index| object.symbol(index).name_key()).collect();
    let mut missing = Vec::new();
    object.named.reserve_exact(keys.len());
    for (index, key) in object.reference_range().zip(keys) {
        let found = key.and_then(|key| names.get(&key).copied());
        if let (Some(key), None) = (key, found) {
            missing.push((key, index));
        }
        object.named.push(found.unwrap_or(SymId::new(object.first + index)));
    }
    missing
}

/// A supplement's function is the code of its own package's deferred definition, if that is the one that won.
fn attach_code(objects: &[Object], base_count: usize, definitions: &[Definitions], resolution: &mut Resolution) {
    let bodies = &resolution.bodies;
    let pairs = |(object, definitions): (&Object, &Definitions)| {
        let base = &objects[objects[..base_count].partition_point(|base| base.package < object.package)];
        let pair = |&(_, index): &(Key, u32)| {
            let code = object.symbol(index);
            let winner = base.local(bodies[code.resolved().index()].unwrap_or(code.resolved()))?;
            winner.is_deferred().then(|| (winner.id(), code.id()))
        };
        Vec::from_iter(definitions.own.iter().chain(&definitions.named).filter_map(pair))
    };
    let pairs: Vec<_> = objects[base_count..].par_iter().zip(&definitions[base_count..]).map(pairs).collect();
    for (deferred, code) in pairs.into_iter().flatten() {
        resolution.bodies[deferred.index()] = Some(code);
    }
}
