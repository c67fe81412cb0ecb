//! What a program has from C: objects, shared libraries, and cgo's directives about them.

mod directives;
mod objects;

use std::collections::BTreeSet;

use ingot_release::object::Kind;
use object::read::archive::ArchiveFile;

pub use directives::{Directives, Import};
use objects::Loader;

use crate::input::Input;
use crate::symbols::{ELF_RELOC, Made, Reloc, Role, SymId, Symbols};
use crate::{Error, LinkMode, Package, Settings};

/// Whether the system's linker must finish the program.
pub fn needs_system_linker(input: &Input, packages: &[Package], settings: &Settings) -> Result<bool, Error> {
    let has_cgo = packages.iter().any(|package| package.is_standard && package.path == "runtime/cgo");
    // The standard library's C asks for nothing unusual. Anyone else's may have constructors or thread-local variables.
    let has_users_c = input.foreign.iter().any(|member| !packages[member.package.0].is_standard);
    match (settings.mode, input.unlinkable) {
        (LinkMode::Internal, Some(package)) => Err(Error(format!(
            "internal linking requested, but the C code of {} needs the system's linker",
            packages[package.0].path
        ))),
        (LinkMode::Internal, None) => Ok(false),
        (LinkMode::External, _) if !has_cgo => Err(Error("external linking needs cgo, which is not enabled".into())),
        (LinkMode::External, _) | (LinkMode::Automatic, Some(_)) => Ok(true),
        (LinkMode::Automatic, None) => Ok(has_cgo && (has_users_c || input.prefers_external)),
    }
}

/// cgo declares each function of C's as a variable, to have something to take the address of.
pub fn forget_placeholders(symbols: &mut Symbols, directives: &Directives) {
    let dynamic = directives.imports.iter().map(|(name, import)| (name, &import.name));
    for (name, outer_name) in directives.static_imports.iter().map(|name| (name, name)).chain(dynamic) {
        if let Some(id) = symbols.find_data(name).filter(|&id| symbols.get(id).is_open()) {
            symbols.replace(id, Made { name: outer_name.clone().into(), ..Made::new(Kind::Unknown) });
        }
    }
}

/// Adds the objects from C to the program, and finds what they and Go's code lack in libraries.
pub fn load(
    symbols: &mut Symbols,
    input: &Input,
    directives: &Directives,
    packages: &[Package],
    settings: &Settings,
) -> Result<(), Error> {
    let mut loader = Loader::new(symbols, directives, settings);
    for member in &input.foreign {
        let name = format!("{}({})", packages[member.package.0].path, String::from_utf8_lossy(member.name));
        loader.load(&name, member.bytes, false)?;
    }
    let is_missing = |symbols: &Symbols, name: &str| {
        symbols.find_data(name).is_some_and(|id| symbols.get(id).kind() == Kind::Unknown)
    };
    let is_unexplained =
        |loader: &Loader, name: &String| is_missing(loader.symbols, name) && !directives.imports.contains_key(name);
    if directives.is_dynamic && loader.wanted.iter().any(|name| is_unexplained(&loader, name)) {
        // The C compiler counts on its own library for such things as counting bits.
        let bytes = (settings.compiler_library)()?;
        let mut taken = BTreeSet::new();
        while let Some((offset, member)) =
            member_for(&bytes, |name| loader.wanted.contains(name) && is_unexplained(&loader, &name.to_owned()))
            && taken.insert(offset)
        {
            loader.load("the C compiler's library", member, true)?;
        }
    }

    let optional: BTreeSet<String> = loader.weakly_wanted.difference(&loader.wanted).cloned().collect();
    for (name, import) in &directives.imports {
        if is_missing(symbols, name) {
            provide_import(symbols, name, Import { is_weak: optional.contains(name), ..import.clone() }, settings);
        }
    }
    for name in optional {
        if is_missing(symbols, &name) {
            symbols.provide(name, Made { role: Role::Null, ..Made::new(Kind::ReadOnly) });
        }
    }
    Ok(())
}

/// The first member of an archive that defines a name which is wanted, with its offset.
fn member_for(archive: &[u8], is_wanted: impl Fn(&str) -> bool) -> Option<(u64, &[u8])> {
    let file = ArchiveFile::parse(archive).ok()?;
    let mut index = file.symbols().ok()??.flatten();
    let offset = index.find(|symbol| str::from_utf8(symbol.name()).is_ok_and(&is_wanted))?.offset();
    Some((offset.0, file.member(offset).ok()?.data(archive).ok()?))
}

/// A word that holds the address of a symbol.
fn slot(symbols: &mut Symbols, target: SymId) -> SymId {
    let mut slot = Made::new(Kind::ReadOnly);
    slot.address(target);
    symbols.add(slot)
}

/// Code that calls it gets a stub, which jumps through a word that the loader sets. Data gets the real address.
fn provide_import(symbols: &mut Symbols, name: &str, import: Import, settings: &Settings) {
    let id = symbols.label(name);
    let (target, (code, fields)) = (Some(slot(symbols, id)), settings.machine.stub);
    let reloc = |&(offset, kind, addend): &(u32, u32, i64)| Reloc {
        offset,
        size: 4,
        kind: ELF_RELOC + kind as u16,
        is_weak: false,
        addend,
        target,
    };
    let stub = Made {
        name: format!("{}@plt", import.name).into(),
        role: Role::Import(Box::new(import)),
        data: code.to_vec(),
        relocs: fields.iter().map(reloc).collect(),
        ..Made::new(Kind::Text)
    };
    symbols.replace(id, stub);
}
