//! Checks that code outside the standard library names only those of its symbols that it offers.

use std::cell::LazyCell;
use std::fs;

use ingot_release::object::{Kind, flag};

use crate::key::{Abi, DESCRIPTOR_PREFIX};
use crate::object::Stored;
use crate::resolve::is_declaration;
use crate::symbols::Symbols;
use crate::{Error, Package, Settings};

/// Which names are marked, yet meant for certain packages alone, changes even in a patch release. So it is read here.
const RESERVED_FILE: &str = "src/cmd/link/internal/loader/loader.go";
const RESERVED_TABLE: &str = "var blockedLinknames = ";

/// How the names begin to which the assembler adds references of its own, or which any compiled code may use.
const ALWAYS_OFFERED: [&str; 6] = [
    "runtime.morestack",
    "runtime.retpoline",
    "runtime.tls_g",
    "runtime.writeBarrier",
    "runtime.x86Has",
    "runtime.arm64Has",
];

pub fn check(symbols: &Symbols, packages: &[Package], settings: &Settings) -> Result<(), Error> {
    let reserved = LazyCell::new(|| reserved_table(settings));
    let marks = flag::LINKNAMED | settings.release.linker.linknamed_std_flag.unwrap_or(0);
    let is_standard = |stored: Stored| packages[stored.object.package.0].is_standard;
    // An outline lists the references that its directives make, whichever functions have code.
    for object in symbols.base_objects().iter().filter(|object| !packages[object.package.0].is_standard) {
        let path = packages[object.package.0].path;
        let references = object.reference_range().map(|index| object.symbol(index));
        let references = references.filter(|it| it.flags() & marks != 0 || object.is_assembly());
        let variables = object.named_range().map(|index| object.symbol(index));
        let variables = variables.filter(|&it| it.flags() & marks != 0 && is_declaration(it) && !object.is_assembly());
        for reference in references.chain(variables) {
            let name = String::from_utf8_lossy(reference.name());
            let id = reference.resolved();
            let definitions = [symbols.original(symbols.winner(id)), symbols.original(id)].into_iter().flatten();
            let Some(definition) = { definitions }.find(|&it| it.kind() != Kind::Unknown && is_standard(it)) else {
                continue;
            };
            let is_free = !name.contains('.')
                || reference.name().starts_with(DESCRIPTOR_PREFIX) && object.is_assembly()
                || ALWAYS_OFFERED.iter().any(|prefix| name.starts_with(prefix)) && object.is_assembly();
            if is_free {
                continue;
            }
            let table = reserved.as_ref().map_err(Error::clone)?;
            let owners = table.lines().find_map(|line| line.trim_start().strip_prefix(&format!("{name:?}:")));
            let is_allowed = match owners {
                Some(owners) => owners.contains(&format!("{path:?}")),
                None => is_offered(symbols, definition, settings),
            };
            if !is_allowed {
                let hint = "the standard library does not offer it; -ldflags=-checklinkname=0 allows it all the same";
                return Err(Error(format!("{path}: invalid reference to {name}: {hint}")));
            }
        }
    }
    Ok(())
}

fn is_offered(symbols: &Symbols, definition: Stored, settings: &Settings) -> bool {
    let is_marked = |stored: Stored| stored.flags() & flag::LINKNAMED != 0;
    let numbers = &settings.release.linker;
    if numbers.linknamed_std_flag.is_none() {
        // Such a release marks all of assembly, and takes a wrapper to be meant for others.
        return is_marked(definition) || definition.flags() & numbers.abi_wrapper_flag != 0;
    }
    // The mark of a function in assembly is on the wrapper that its declaration has.
    let other = if definition.abi() == Some(Abi::Stack) { Abi::Registers } else { Abi::Stack };
    let wrapper = symbols.find(definition.name(), other).and_then(|id| symbols.original(symbols.winner(id)));
    is_marked(definition) || definition.object.is_assembly() && wrapper.is_some_and(is_marked)
}

/// A line for each name, such as `"runtime.f": {"sync"},`.
fn reserved_table(settings: &Settings) -> Result<String, Error> {
    let path = settings.toolchain_root.join(RESERVED_FILE);
    let source = fs::read_to_string(&path).map_err(|error| Error(format!("{}: {error}", path.display())))?;
    let table = source.split_once(RESERVED_TABLE).and_then(|(_, rest)| rest.split_once("\n}"));
    table.map(|(table, _)| table.to_owned()).ok_or_else(|| Error(format!("{}: no table of names", path.display())))
}
