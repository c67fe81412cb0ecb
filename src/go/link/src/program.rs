//! The steps of a link, in order.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ingot_release::object::Kind;

use crate::bytes::WORD;
use crate::census::Census;
use crate::dwarf::{self, Compressor};
use crate::foreign::{self, Directives};
use crate::functions::{self, Unit};
use crate::image::STAND_INS;
use crate::input::Input;
use crate::key::Abi;
use crate::layout::{self, Contents};
use crate::live::Live;
use crate::object::Stored;
use crate::runtime::function_tables::FunctionTables;
use crate::runtime::{init_order, variables};
use crate::symbols::{Made, SymId, Symbols};
use crate::{Error, MissingCode, Outcome, Package, Settings, SystemLink, elf, linknames, nosplit, resolve};

/// What the writers of files need besides the symbols and the sections.
pub struct Program<'p> {
    pub settings: &'p Settings<'p>,
    pub packages: &'p [Package<'p>],
    pub directives: &'p Directives,
    pub live: &'p Live,
    pub units: &'p [Unit<'p>],
    /// Each symbol that shares the address of another.
    pub copies: &'p [(SymId, SymId)],
    pub debugging: Option<&'p dwarf::Plan<'p>>,
    pub entry: SymId,
}

/// Writes the program at `path`, or gives what must be done first or after.
///
/// `memory` is what an earlier link of much the same program gave, or empty; with `None`, nothing is given this time.
/// It saves time and never changes the result, even if it is damaged.
pub fn link<'m>(
    packages: &[Package],
    settings: &Settings,
    path: &Path,
    memory: Option<&'m [u8]>,
) -> Result<Outcome<'m>, Error> {
    let mut input = Input::read(packages)?;
    let resolution = resolve::resolve(&mut input.objects, input.base_count, packages)?;
    let symbols = &mut Symbols::new(&input.objects, input.base_count, resolution);
    if settings.checks_linknames {
        linknames::check(symbols, packages, settings)?;
    }
    let directives = &Directives::read(symbols, packages)?;
    let is_external = foreign::needs_system_linker(&input, packages, settings)?;
    foreign::forget_placeholders(symbols, directives);
    if !is_external {
        foreign::load(symbols, &input, directives, packages, settings)?;
    }
    layout::provide_labels(symbols);
    variables::set_strings(symbols, settings)?;
    let init_tasks = init_order::provide(symbols, settings.release);

    let (entry, mut roots) = roots(symbols, directives, is_external, settings)?;
    roots.push(init_tasks);
    let (live, deferred) = &Live::find(symbols, &roots);
    if !deferred.is_empty() {
        return Ok(Outcome::MissingCode(missing_code(symbols, deferred)));
    }
    variables::spare_memory_profile(symbols, live);

    let (units, text_size) = &functions::collect(symbols, live, settings)?;
    let text_size = *text_size;
    let ((debugging, checked), (tables, mut census)) = rayon::join(
        || {
            let debugging = settings.keeps_dwarf.then(|| dwarf::Plan::new(symbols, live, units, packages, settings));
            (debugging, nosplit::check(symbols, units, settings))
        },
        || {
            rayon::join(
                || FunctionTables::new(symbols, units, text_size, settings),
                || Census::take(symbols, live, settings),
            )
        },
    );
    checked?;
    let contents = Contents { units, text_size, census: &mut census, tables, init_tasks };
    let sections = layout::sections(symbols, contents, settings)?;
    let (copies, debugging) = (&census.copies, debugging.as_ref());
    let program = &Program { settings, packages, directives, live, units, copies, debugging, entry };

    if is_external {
        let object = path.with_added_extension("go.o");
        elf::relocatable::write(&create(&object)?, symbols, sections, program)?;
        let objects = [Ok(object)].into_iter().chain(extract(&input, path)).collect::<Result<_, _>>()?;
        return Ok(Outcome::ForSystem(SystemLink { objects, flags: directives.flags.clone() }));
    }
    let compressor = Compressor::new(memory);
    elf::executable::write(&create(path)?, symbols, sections, program, &compressor)?;
    Ok(Outcome::Written { memory: compressor.into_memory() })
}

/// The entry point, and all that is kept whether or not anything refers to it.
fn roots(
    symbols: &mut Symbols,
    directives: &Directives,
    is_external: bool,
    settings: &Settings,
) -> Result<(SymId, Vec<SymId>), Error> {
    let name = if is_external { "main".to_owned() } else { format!("_rt0_{}_linux", settings.machine.name) };
    let entry = symbols.find_data(&name).ok_or_else(|| Error(format!("the entry point {name} is not defined")))?;
    let mut roots = vec![entry];
    roots.extend(STAND_INS.iter().filter_map(|name| symbols.find(name, Abi::Registers)));
    let exports = directives.exports.values().filter(|export| export.is_dynamic || is_external);
    roots.extend(exports.map(|export| export.id));
    // The word that holds the goroutine while C runs. On some processors the runtime defines it.
    let own = symbols.find_data("runtime.tls_g").filter(|&id| symbols.get(id).kind() == Kind::ThreadLocal);
    roots.push(own.unwrap_or_else(|| symbols.add(Made { min_size: WORD, ..Made::new(Kind::ThreadLocal) })));
    Ok((entry, roots))
}

fn missing_code(symbols: &Symbols, deferred: &[SymId]) -> Vec<MissingCode> {
    let mut definitions: Vec<_> = deferred.iter().filter_map(|&id| symbols.stored(id)).collect();
    definitions.sort_unstable_by_key(|definition| definition.id());
    definitions.dedup_by_key(|definition| definition.id());
    let of_object = |wanted: &[Stored]| {
        let object = wanted[0].object;
        let is_wanted = |function: Stored| wanted.binary_search_by_key(&function.index, |it| it.index).is_ok();
        let functions = (0..).zip(object.deferred()).filter(|it| is_wanted(it.1)).map(|(ordinal, _)| ordinal).collect();
        MissingCode { package: object.package.0, functions }
    };
    definitions.chunk_by(|a, b| a.object.first == b.object.first).map(of_object).collect()
}

/// Anyone may run it, so far as the umask lets them.
fn create(path: &Path) -> Result<File, Error> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    Ok(options.read(true).write(true).create(true).truncate(true).open(path)?)
}

/// Puts the objects from C beside the program.
fn extract(input: &Input, path: &Path) -> impl Iterator<Item = Result<PathBuf, Error>> {
    input.foreign.iter().enumerate().map(move |(number, member)| {
        let object = path.with_added_extension(format!("{number:06}.o"));
        fs::write(&object, member.bytes)?;
        Ok(object)
    })
}
