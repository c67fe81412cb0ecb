//! The `//go:cgo_*` directives, which objects carry as JSON before their binary parts.

use std::collections::{BTreeMap, BTreeSet};

use crate::key::Abi;
use crate::symbols::{SymId, Symbols};
use crate::{Error, Package};

const START: &str = "\n$$  // cgo\n";
const END: &str = "\n$$\n";

/// A symbol of a shared library.
#[derive(Clone, Debug, Default)]
pub struct Import {
    pub name: String,
    /// Either may be empty.
    pub version: String,
    pub library: String,
    /// It is null if no library has it.
    pub is_weak: bool,
}

#[derive(Default)]
pub struct Directives {
    /// By the names that the program uses.
    pub imports: BTreeMap<String, Import>,
    pub static_imports: Vec<String>,
    /// The symbols of Go's that C may use, by its names for them.
    pub exports: BTreeMap<String, SymId>,
    /// The names that shared libraries may use too, some of which C defines.
    pub dynamic_exports: BTreeSet<String>,
    /// Those that are loaded whether or not a symbol of theirs is used.
    pub libraries: Vec<String>,
    pub interpreter: Option<String>,
    /// For the system's linker.
    pub flags: Vec<String>,
    /// Whether the program asks for anything of a shared library.
    pub is_dynamic: bool,
}

impl Directives {
    pub fn read(symbols: &Symbols, packages: &[Package]) -> Result<Directives, Error> {
        let mut all = Directives::default();
        for object in symbols.base_objects() {
            let (text, path) = (String::from_utf8_lossy(object.text), packages[object.package.0].path);
            let Some((json, _)) = text.split_once(START).and_then(|(_, rest)| rest.split_once(END)) else { continue };
            let list: Vec<Vec<String>> =
                serde_json::from_str(json).map_err(|error| Error(format!("{path}: {error}")))?;
            for directive in list {
                let words: Vec<&str> = directive.iter().map(String::as_str).collect();
                all.add(symbols, &words)
                    .map_err(|problem| Error(format!("{path}: //go:{}: {problem}", words.join(" "))))?;
            }
        }
        Ok(all)
    }

    /// The dynamic exports that the program has, with their names.
    pub fn for_libraries(&self, symbols: &Symbols) -> impl Iterator<Item = (SymId, &String)> {
        let defined = |name: &String| self.exports.get(name).copied().or_else(|| symbols.find_data(name));
        self.dynamic_exports.iter().filter_map(move |name| Some((defined(name)?, name)))
    }

    fn add(&mut self, symbols: &Symbols, words: &[&str]) -> Result<(), &'static str> {
        let word = |index: usize| words.get(index).copied();
        match *words {
            ["cgo_import_dynamic", "_", "_", library] => self.libraries.push(library.to_owned()),
            ["cgo_import_dynamic", local, ..] => {
                let remote = word(2).unwrap_or(local);
                let (name, version) = remote.split_once('#').unwrap_or((remote, ""));
                let [name, version, library] = [name, version, word(3).unwrap_or("")].map(str::to_owned);
                self.imports.entry(local.to_owned()).or_insert(Import { name, version, library, is_weak: false });
            }
            ["cgo_import_static", name] => self.static_imports.push(name.to_owned()),
            [verb @ ("cgo_export_static" | "cgo_export_dynamic"), local, ..] => {
                let abi = if word(3) == Some("ABIInternal") { Abi::Registers } else { Abi::Stack };
                let name = word(2).unwrap_or(local).to_owned();
                self.dynamic_exports.extend((verb == "cgo_export_dynamic").then(|| name.clone()));
                if let Some(id) = symbols.find(local, abi)
                    && self.exports.insert(name, id).is_some_and(|other| other != id)
                {
                    return Err("another symbol is exported under that name");
                }
            }
            ["cgo_dynamic_linker", path] => {
                if self.interpreter.replace(path.to_owned()).is_some_and(|other| other != path) {
                    return Err("another package names another");
                }
            }
            ["cgo_ldflag", flag] => self.flags.push(flag.to_owned()),
            _ => return Err("malformed directive"),
        }
        self.is_dynamic |= words[0] == "cgo_import_dynamic";
        Ok(())
    }
}
