//! Links a program from the archives in the cache.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use blake3::Hash;
use ingot_load::{Error, PackageId};
use ingot_syntax::literal::quote;

use crate::cache::hash_file;
use crate::cgo::is_cxx;
use crate::keys::KeyHasher;
use crate::package::Plan;
use crate::{BuildMode, archive, cgo, output};

impl Plan<'_> {
    /// The key under which the cache knows the hash of the package's executable or archive.
    pub fn output_key(&self, id: PackageId) -> Hash {
        let hasher = KeyHasher::new("output").hash(self.key(id));
        if !self.graph[id].is_program {
            return hasher.finish();
        }
        let runtime = self.graph.runtime.iter().map(|&id| self.key(id));
        self.link_settings(runtime.fold(hasher, KeyHasher::hash), id).finish()
    }

    fn link_settings(&self, hasher: KeyHasher, main: PackageId) -> KeyHasher {
        hasher.value(self.linker_flags(main)).value(self.recorded_goroot()).bytes(self.build_info(main))
    }

    fn recorded_goroot(&self) -> &Path {
        if self.builder.flags.trim_paths { Path::new("") } else { &self.builder.context.toolchain.root }
    }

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

    /// Puts the package's executable, or if it is no program its archive, at `path`.
    pub fn write_output(&self, id: PackageId, path: &Path) -> Result<(), Error> {
        let cache = &self.builder.cache;
        let scratch = self.builder.scratch()?;
        // A shared library may record its own name.
        let made = scratch.path().join(path.file_name().unwrap_or("output".as_ref()));
        let archive = cache.blob_path(self.archive(id).expect("a package is built before it is written"));
        if self.graph[id].is_program {
            self.link(id, &archive, &made)?;
        } else {
            fs::read(&archive).and_then(|bytes| fs::write(&made, bytes)).map_err(Error::io(&archive))?;
        }
        cache.put_record(self.output_key(id), hash_file(&made).map_err(Error::io(&made))?.as_bytes())?;
        if path.starts_with(cache.root()) {
            cache.count_added(made.metadata().map_or(0, |file| file.len()));
        }
        output::install(&made, path)?;
        if self.builder.flags.mode.is_library() && path.is_file() {
            install_header(&archive, &scratch.path().join(cgo::HEADER), &path.with_extension("h"))?;
        }
        Ok(())
    }

    fn link(&self, main: PackageId, main_archive: &Path, executable: &Path) -> Result<(), Error> {
        let mut config = String::new();
        // Unlike the cache's keys, the build ID does not depend on which build of ingot is running.
        let mut build_id = self.link_settings(KeyHasher::new("build id"), main);
        for id in self.graph.link_closure(&[main]) {
            if let Some(hash) = self.archive(id) {
                config +=
                    &format!("packagefile {}={}\n", self.graph[id].path, self.builder.cache.blob_path(hash).display());
                build_id = build_id.hash(hash);
            }
        }
        config += &format!("modinfo {}\n", quote(&self.build_info(main)));
        let config_path = executable.with_added_extension("importcfg");
        fs::write(&config_path, config).map_err(Error::io(&config_path))?;

        let mut command = self.builder.tool("link");
        command.env("GOROOT", self.recorded_goroot()).current_dir(&self.builder.context.cwd);
        command.arg("-o").arg(executable).arg("-importcfg").arg(config_path);
        command.arg(format!("-buildid={}", build_id.finish())).args(self.linker_flags(main)).arg(main_archive);
        self.builder.run_tool(&mut command)
    }
}

/// A library that exports nothing has no header.
fn install_header(archive: &Path, made: &Path, path: &Path) -> Result<(), Error> {
    let extract = || {
        let mut file = BufReader::new(File::open(archive)?);
        let Some(size) = archive::seek(&mut file, cgo::HEADER)? else { return Ok(false) };
        fs::write(made, archive::take(&mut file, size)?).map(|()| true)
    };
    if extract().map_err(Error::io(archive))? { output::install(made, path) } else { Ok(()) }
}
