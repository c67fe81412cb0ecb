//! Links a program from the archives in the cache.

use std::fs;
use std::path::Path;

use ingot_load::{Error, PackageId};
use ingot_syntax::literal::quote;

use crate::BuildMode;
use crate::cgo::is_cxx;
use crate::keys::KeyHasher;
use crate::package::Plan;

impl Plan<'_> {
    pub fn link_settings(&self, hasher: KeyHasher, main: PackageId) -> KeyHasher {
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

    pub fn link(&self, main: PackageId, main_archive: &Path, executable: &Path) -> Result<(), Error> {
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
