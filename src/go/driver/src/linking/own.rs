//! Runs ingot's linker, again and again until it has the code of all that the program reaches.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use ingot_link::{Layer, Machine, Memory, Outcome, Package, Settings};
use ingot_load::{Error, PackageId};
use ingot_ssa::escape_path;
use memmap2::Mmap;
use rayon::prelude::*;

use super::Linked;
use super::flags::{GnuBuildId, LinkFlags};
use super::supplements::Supplements;
use crate::Event;
use crate::keys::KeyHasher;
use crate::package::Plan;

const GNU_BUILD_ID_BYTES: usize = 20;

/// A package, as the linker reads it.
struct Input {
    id: PackageId,
    layer: Layer,
    archive: Mmap,
    supplements: Supplements,
}

impl Plan<'_> {
    pub(super) fn link_here(
        &self,
        main: PackageId,
        packages: &[Linked],
        words: &[String],
        executable: &Path,
    ) -> Result<(), Error> {
        let builder = self.builder;
        (builder.observer)(Event::Step(&format!("link -o {} {}", executable.display(), words.join(" "))));
        let flags = LinkFlags::parse(words).ok_or_else(|| Error::new("the C compiler's command line is malformed"))?;
        let compiler_library = || self.compiler_library(&flags).map_err(|error| ingot_link::Error(error.to_string()));
        let settings = self.settings(main, &flags, &compiler_library);
        let open = |&Linked { id, layer, archive }: &Linked| {
            Ok(Input { id, layer, archive: builder.cache.map_blob(archive)?, supplements: self.supplements(id) })
        };
        let mut inputs: Vec<Input> =
            builder.pool.install(|| packages.par_iter().map(open).collect::<Result<_, Error>>())?;

        // The code of an edited package is mostly at hand, and to ask which of it is wanted would take longer.
        let edited = inputs.iter().enumerate().filter(|(_, input)| self.kept_code(input.id).is_some());
        let mut wanted: Vec<_> =
            edited.map(|(index, it)| (index, (0..ingot_link::deferred_count(&it.archive)).collect())).collect();
        let variant = (settings.is_pie, settings.keeps_dwarf);
        let key =
            |layer: Layer| KeyHasher::new("link memory").hash(self.lineage(main)).value((variant, layer)).finish();
        let memos: Vec<_> = Layer::ALL.into_iter().filter_map(|layer| builder.cache.map_memo(key(layer))).collect();
        // Most programs that are only run, as tests are, will not be linked again soon.
        let memory = Memory::new(memos.iter().map(|memo| &memo[..]), !self.strip || !wanted.is_empty());
        loop {
            let requests =
                wanted.iter().map(|(index, functions): &(usize, Vec<u32>)| (inputs[*index].id, &functions[..]));
            for (supplements, (index, _)) in self.generate(&requests.collect::<Vec<_>>())?.into_iter().zip(&wanted) {
                inputs[*index].supplements = supplements;
            }
            let packages: Vec<_> = inputs.iter().map(|input| self.linker_package(input)).collect();
            let link = || ingot_link::link(&packages, &settings, executable, &memory);
            // The panic's own message has been printed.
            let outcome = catch_unwind(AssertUnwindSafe(|| builder.pool.install(|| ingot_opt::timed("link", link))));
            match outcome.map_err(|_| Error::new("internal error while linking"))?.map_err(Error::new)? {
                Outcome::MissingCode(missing) => {
                    let missing = missing.into_iter().map(|it| (it.package, it.functions)).collect();
                    if std::mem::replace(&mut wanted, missing) == wanted {
                        return Err(Error::new("internal error while linking: generated code is still missing"));
                    }
                }
                Outcome::ForSystem(link) => break self.finish_with_system(link, &flags, &settings, executable)?,
                Outcome::Written => break,
            }
        }
        // To unmap so much takes about as long as to put the program in its place.
        builder.pool.spawn(move || drop(inputs));
        for (layer, pieces) in memory.into_updates() {
            builder.cache.put_memo(key(layer), &pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn linker_package<'i>(&self, input: &'i Input) -> Package<'i> {
        let package = &self.graph[input.id];
        Package {
            path: package.symbol_path().as_str(),
            is_standard: package.standard,
            layer: input.layer,
            identity: *self.code_key(input.id).as_bytes(),
            archive: &input.archive,
            supplements: input.supplements.objects().collect(),
        }
    }

    fn settings<'s>(
        &'s self,
        main: PackageId,
        flags: &LinkFlags,
        compiler_library: &'s (dyn Fn() -> Result<Vec<u8>, ingot_link::Error> + Sync),
    ) -> Settings<'s> {
        let context = self.builder.context;
        let (toolchain, recorded_root) = (&context.toolchain, self.recorded_goroot().as_os_str().as_encoded_bytes());
        let mut strings = BTreeMap::from([
            ("runtime.buildVersion".to_owned(), context.experiments.after_version(&toolchain.version).into_bytes()),
            ("runtime.modinfo".to_owned(), self.build_info(main)),
        ]);
        strings
            .extend((!recorded_root.is_empty()).then(|| ("runtime.defaultGOROOT".to_owned(), recorded_root.to_vec())));
        for (path, variable, value) in &flags.strings {
            strings.insert(format!("{}.{variable}", escape_path(path)), value.clone().into_bytes());
        }
        let gnu_build_id = match &flags.gnu_build_id {
            GnuBuildId::Given(bytes) => bytes.clone(),
            GnuBuildId::FromGoBuildId if !flags.build_id.is_empty() => {
                blake3::hash(flags.build_id.as_bytes()).as_bytes()[..GNU_BUILD_ID_BYTES].to_vec()
            }
            GnuBuildId::FromGoBuildId | GnuBuildId::None => Vec::new(),
        };
        Settings {
            release: toolchain.release,
            machine: Machine::named(context.target.arch).expect("the linker was chosen for this processor"),
            go_version: &toolchain.version,
            toolchain_root: &toolchain.root,
            recorded_root,
            mode: flags.link_mode,
            is_pie: self.builder.is_pie(),
            race: flags.race,
            keeps_symbols: !flags.omits_symbols,
            keeps_dwarf: !flags.omits_dwarf.unwrap_or(flags.omits_symbols),
            compresses_dwarf: !flags.leaves_dwarf_uncompressed,
            checks_linknames: !flags.allows_any_linkname,
            binds_now: flags.binds_now,
            forbids_loader: flags.forbids_loader,
            strings,
            build_id: flags.build_id.clone(),
            gnu_build_id,
            interpreter: flags.interpreter.clone(),
            library_path: flags.library_path.clone(),
            is_hot: self
                .profile
                .as_ref()
                .map(|profile| Box::new(|name: &str| profile.contents.has_seen(&ingot_profile::plain_name(name))) as _),
            compiler_library,
        }
    }
}
