//! The steps of a link, in order.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ingot_release::object::Kind;

use crate::bytes::WORD;
use crate::census::Census;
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
use crate::{
    Error, Memory, MissingCode, Outcome, Package, Settings, SystemLink, dwarf, elf, linknames, nosplit, resolve, strata,
};

/// The symbols once the live ones are known.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub symbols: &'c Symbols<'c>,
    pub live: &'c Live,
    pub settings: &'c Settings<'c>,
}

/// What the writers of files need besides the symbols and the sections.
pub struct Program<'p> {
    pub settings: &'p Settings<'p>,
    pub packages: &'p [Package<'p>],
    pub directives: &'p Directives,
    pub live: &'p Live,
    pub units: &'p [Unit<'p>],
    pub tables: &'p FunctionTables<'p>,
    /// Each symbol that shares the address of another.
    pub copies: &'p [(SymId, SymId)],
    pub debugging: Option<&'p dwarf::Plan<'p>>,
    pub entry: SymId,
}

/// Writes the program at `path`, or gives what must be done first or after.
pub fn link(packages: &[Package], settings: &Settings, path: &Path, memory: &Memory) -> Result<Outcome, Error> {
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

    let (units, text_size) = &functions::collect(symbols, live, packages, settings)?;
    let strata = &strata::divide(symbols, units, packages, settings);
    let text_size = *text_size;
    let context = Context { symbols, live, settings };
    let plan = || settings.keeps_dwarf.then(|| dwarf::Plan::new(context, units, strata, packages, memory));
    let checked_census = || (nosplit::check(symbols, units, settings), Census::take(symbols, live, settings));
    let (tables, (debugging, (checked, mut census))) = rayon::join(
        || FunctionTables::new(context, units, strata, text_size, memory),
        || rayon::join(plan, checked_census),
    );
    checked?;
    let tables = &tables;
    let contents = Contents { units, text_size, census: &mut census, tables, init_tasks };
    let sections = layout::sections(symbols, contents, settings)?;
    let (copies, debugging) = (&census.copies, debugging.as_ref());
    let program = &Program { settings, packages, directives, live, units, tables, copies, debugging, entry };

    if is_external {
        // A linker may record the names of its objects, so they do not depend on the program's.
        let folder = path.with_added_extension("objects");
        fs::create_dir_all(&folder)?;
        let object = folder.join("go.o");
        elf::relocatable::write(&create(&object)?, symbols, sections, program)?;
        let objects = [Ok(object)].into_iter().chain(extract(&input, &folder)).collect::<Result<_, _>>()?;
        let (flags, exports) = (directives.flags.clone(), directives.dynamic_exports.iter().cloned().collect());
        return Ok(Outcome::ForSystem(SystemLink { objects, flags, exports }));
    }
    elf::executable::write(&create(path)?, symbols, sections, program, memory).map(|()| Outcome::Written)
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
    roots.extend(directives.for_libraries(symbols).map(|(id, _)| id));
    roots.extend(directives.exports.values().filter(|_| is_external));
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

/// Makes files of the objects from C.
fn extract(input: &Input, folder: &Path) -> impl Iterator<Item = Result<PathBuf, Error>> {
    input.foreign.iter().enumerate().map(move |(number, member)| {
        let object = folder.join(format!("{number:06}.o"));
        fs::write(&object, member.bytes)?;
        Ok(object)
    })
}
