//! The `//go:cgo_*` directives, which objects carry as JSON before their binary parts.

use std::collections::BTreeMap;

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

/// A symbol of Go's that C may use.
#[derive(Clone, Copy)]
pub struct Export {
    pub id: SymId,
    /// Shared libraries may use it too.
    pub is_dynamic: bool,
}

#[derive(Default)]
pub struct Directives {
    /// By the names that the program uses.
    pub imports: BTreeMap<String, Import>,
    pub static_imports: Vec<String>,
    /// By the names that C uses.
    pub exports: BTreeMap<String, Export>,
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
                // cgo also says this of the functions that it writes in C, which then need nothing from here.
                let Some(id) = symbols.find(local, abi) else { return Ok(()) };
                let name = word(2).unwrap_or(local).to_owned();
                let export = self.exports.entry(name).or_insert(Export { id, is_dynamic: false });
                export.is_dynamic |= verb == "cgo_export_dynamic";
                if export.id != id {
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

    /// Without a directive, any library may have it.
    pub fn import_or_any(&self, name: &str) -> Import {
        self.imports.get(name).cloned().unwrap_or_else(|| Import { name: name.to_owned(), ..Import::default() })
    }
}
