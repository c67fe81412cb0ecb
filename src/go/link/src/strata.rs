//! Divides a program by how often its parts change.
//!
//! What the linker makes for one stratum depends only on that and on those below it. So the lower ones, which have most
//! of the code, can be taken from an earlier link.

use std::ops::Range;

use ingot_release::object::AuxKind;

use crate::bytes::Put;
use crate::functions::Unit;
use crate::islands::Island;
use crate::key::Key;
use crate::symbols::Symbols;
use crate::{Package, Settings};

/// From the bottom up. A package imports none of a higher layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    #[default]
    Standard,
    Dependencies,
    /// The module that the program belongs to.
    Module,
    Main,
}

impl Layer {
    pub const ALL: [Layer; 4] = [Layer::Standard, Layer::Dependencies, Layer::Module, Layer::Main];
}

/// What a program has of one layer.
pub struct Stratum {
    pub layer: Layer,
    pub units: Range<usize>,
    /// The symbols that it or a lower one defines have smaller numbers.
    pub symbols_end: u32,
    /// Of its packages and of which functions are live in them, and the same of the lower ones.
    key: [u8; 12],
}

impl Stratum {
    /// For one kind of result.
    pub fn key(&self, kind: &str) -> Key {
        Key::of_recipe(kind, &self.key)
    }
}

pub fn divide(symbols: &Symbols, units: &[Unit], packages: &[Package], settings: &Settings) -> Vec<Stratum> {
    let (mut strata, mut start, mut facts) = (Vec::new(), 0, Vec::new());
    facts.text(settings.recorded_root).text(settings.go_version);
    for layer in Layer::ALL {
        let end = start + units[start..].iter().take_while(|unit| packages[unit.package().0].layer <= layer).count();
        for package in packages.iter().filter(|package| package.layer == layer) {
            facts.put(&package.identity);
        }
        for unit in &units[start..end] {
            facts.put(&unit.key.to_bytes()).u32(unit.island.as_ref().map_or(0, Island::size));
            // Any package may declare a function that another has in assembly, and so give it its maps.
            let assembled = unit.functions.iter().filter(|_| unit.object.is_assembly());
            for data in assembled.flat_map(|function| function.auxes(AuxKind::FuncData)).flatten() {
                facts.u32(symbols.get(data).size()).put(symbols.get(data).data());
            }
        }
        let mut higher = symbols.base_objects().iter().filter(|object| packages[object.package.0].layer > layer);
        let symbols_end = higher.next().map_or(symbols.end_of_base(), |object| object.first);
        let key = Key::of_bytes(&facts, 0).to_bytes();
        strata.push(Stratum { layer, units: start..end, symbols_end, key });
        (start, facts) = (end, key.to_vec());
    }
    strata
}
