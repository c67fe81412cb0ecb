//! Links a program from the archives in the cache, with ingot's linker where that can do it and otherwise with Go's.

mod flags;
mod own;
mod supplements;
mod system;

use std::fs;
use std::path::Path;

use blake3::Hash;
use cranelift_entity::SecondaryMap;
use ingot_link::{Layer, Machine};
use ingot_load::{Error, Graph, PackageId};
use ingot_syntax::literal::quote;

use crate::cgo::is_cxx;
use crate::keys::KeyHasher;
use crate::package::Plan;
use crate::{BuildMode, Builder};
use flags::LinkFlags;

const SWITCH: &str = "INGOT_LINKER";
/// A setting that only Go's linker reads.
const DEFAULT_MODE: &str = "GO_EXTLINK_ENABLED";

/// Whose linker a package is compiled for. Go's needs all its code at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linker {
    Own,
    Go,
}

/// A package of a program.
struct Linked {
    id: PackageId,
    layer: Layer,
    archive: Hash,
}

impl Builder<'_> {
    /// For the programs that are made of these packages.
    pub(crate) fn choose_linker(&self, graph: &Graph, packages: &[PackageId]) -> Result<Linker, Error> {
        let target = &self.context.target;
        let mut knows_flags = self.context.env.get(DEFAULT_MODE).is_none();
        for flags in &self.flags.linker {
            knows_flags &= LinkFlags::parse(&flags.words).is_some_and(|flags| flags.mode.is_none());
        }
        // A program that can load plugins must offer them all its symbols.
        let has_plugins =
            target.cgo && packages.iter().any(|&id| graph[id].standard && graph[id].path.as_str() == "plugin");
        let is_known = target.os == "linux" && Machine::named(target.arch).is_some();
        let is_able = is_known && knows_flags && !has_plugins && !self.flags.mode.is_library();
        match self.context.env.get(SWITCH) {
            None if is_able => Ok(Linker::Own),
            None | Some("go") => Ok(Linker::Go),
            Some(other) => Err(Error::new(format_args!("invalid {SWITCH}={other}: want go, or nothing"))),
        }
    }
}

impl Plan<'_> {
    pub fn link_settings(&self, hasher: KeyHasher, main: PackageId) -> KeyHasher {
        let hasher = hasher.value((self.linker, self.linker_flags(main), self.recorded_goroot()));
        hasher.value(self.builder.context.env.get(DEFAULT_MODE)).bytes(self.build_info(main))
    }

    fn recorded_goroot(&self) -> &Path {
        if self.builder.flags.trim_paths { Path::new("") } else { &self.builder.context.toolchain.root }
    }

    /// As Go's linker takes them.
    pub fn linker_flags(&self, main: PackageId) -> Vec<String> {
        let package = &self.graph[main];
        let mode = match self.builder.flags.mode {
            BuildMode::Executable if self.builder.is_pie() => BuildMode::PositionIndependent,
            mode => mode,
        };
        let mut flags = vec![format!("-buildmode={}", mode.name())];
        let foreign = self.graph.closure([main]).into_iter().flat_map(|id| &self.graph[id].files.foreign);
        flags.push(format!("-extld={}", self.builder.c_compiler({ foreign }.any(|file| is_cxx(&file.path)))));
        if self.builder.context.settings.race {
            flags.push("-race".to_owned());
        }
        if !package.default_godebug.is_empty() {
            flags.push(format!("-X=runtime.godebugDefault={}", package.default_godebug));
        }
        if package.is_test_main {
            flags.push("-X=testing.testBinary=1".to_owned());
        }
        if self.strip {
            flags.extend(["-s".to_owned(), "-w".to_owned()]);
        }
        let own = self.builder.flags.for_linker(self.builder.context, package);
        flags.extend(own.iter().flat_map(|own| own.words.clone()));
        flags
    }

    /// Not to be called on a thread of the pool, since it may wait for another link to generate code.
    pub fn link(&self, main: PackageId, main_archive: &Path, executable: &Path) -> Result<(), Error> {
        let packages = self.link_order(main);
        // Unlike the cache's keys, the build ID is the same whichever machine this version of ingot was built for.
        let settings = self.link_settings(KeyHasher::new("build id").bytes(env!("CARGO_PKG_VERSION")), main);
        let contents = packages.iter().flat_map(|package| [Some(package.archive), self.bodies(package.id)]).flatten();
        let build_id = contents.fold(settings, KeyHasher::hash).finish();
        let flags = [vec![format!("-buildid={build_id}")], self.linker_flags(main)].concat();
        if self.linker == Linker::Own {
            return self.link_here(main, &packages, &flags, executable);
        }

        let mut config = String::new();
        for Linked { id, archive, .. } in packages {
            let archive = self.builder.cache.blob_path(archive);
            config += &format!("packagefile {}={}\n", self.graph[id].path, archive.display());
        }
        config += &format!("modinfo {}\n", quote(&self.build_info(main)));
        let config_path = executable.with_added_extension("importcfg");
        fs::write(&config_path, config).map_err(Error::io(&config_path))?;
        let mut command = self.builder.tool("link");
        command.env("GOROOT", self.recorded_goroot()).current_dir(&self.builder.context.cwd);
        command.arg("-o").arg(executable).arg("-importcfg").arg(config_path);
        self.builder.run_tool(command.args(flags).arg(main_archive))
    }

    /// The program's packages by layers, and within those by the length of their longest chain of imports. That puts
    /// those which are edited late, where a change moves little else. It does not depend on how they were loaded.
    fn link_order(&self, main: PackageId) -> Vec<Linked> {
        let mut packages = self.graph.link_closure(&[main]);
        let module = |id: PackageId| self.graph[id].module.as_ref();
        let mut ranks = SecondaryMap::<PackageId, (Layer, u32)>::new();
        for &id in &packages {
            let own = match module(id) {
                _ if id == main => Layer::Main,
                _ if self.graph[id].standard => Layer::Standard,
                Some(own) if !own.is_main && module(main).is_none_or(|its| its.id != own.id) => Layer::Dependencies,
                _ => Layer::Module,
            };
            let imports = self.graph[id].imports.values().map(|&import| ranks[import]);
            ranks[id] = imports.fold((own, 0), |(layer, depth), import| (layer.max(import.0), depth.max(import.1 + 1)));
        }
        packages.sort_by_cached_key(|&id| (ranks[id], self.graph[id].path.as_str()));
        packages
            .into_iter()
            .filter_map(|id| Some(Linked { id, layer: ranks[id].0, archive: self.archive(id)? }))
            .collect()
    }
}
