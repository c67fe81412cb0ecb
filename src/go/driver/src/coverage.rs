//! `-cover`: Go's cover tool adds counters to the sources, and a little generated Go tells the runtime about them.

use std::fs;
use std::path::{Path, PathBuf};

use ingot_base::Pos;
use ingot_compile::Source;
use ingot_load::{Error, Package};
use ingot_syntax::literal::quote;
use serde::Deserialize;
use serde_json::json;

use crate::Builder;
use crate::rewrites::Rewrites;

/// What the cover tool leaves for the compiler.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Counters {
    meta_var: String,
    meta_len: u32,
    meta_hash: String,
    pkg_id_var: String,
    counter_mode: String,
    counter_granularity: String,
    counter_prefix: String,
}

impl Counters {
    pub fn read(path: &Path) -> Result<Counters, Error> {
        let text = fs::read(path).map_err(Error::io(path))?;
        serde_json::from_slice(&text).map_err(|error| Error::new(format_args!("{}: {error}", path.display())))
    }

    /// Of the variables that the linker must gather in one section. The tool's other variables lack the `_`.
    pub fn prefix(&self) -> String {
        format!("{}_", self.counter_prefix)
    }

    /// A test's main package has no counters, and leaves the writing of reports to `testing`.
    pub fn is_for_test_main(&self) -> bool {
        self.counter_mode == "testmain"
    }

    /// The package's first file, so that it is registered before any of its own initialisers runs.
    pub fn registration(&self, name: &str, path: &str) -> Source {
        let Counters { meta_var, meta_len, pkg_id_var, .. } = self;
        let hash: String =
            self.meta_hash.as_bytes().chunks(2).map(|pair| format!("0x{}, ", pair.escape_ascii())).collect();
        let number = |word: &str, words: &[&str]| words.iter().position(|known| *known == word).map_or(0, |at| at + 1);
        let mode = number(&self.counter_mode, &["set", "count", "atomic", "regonly"]);
        let granularity = number(&self.counter_granularity, &["perblock", "perfunc"]);
        let path = quote(path.as_bytes());
        let text = format!(
            "package {name}\nimport _ \"unsafe\"\n//go:linkname _ingot_register runtime.addCovMeta\n\
             func _ingot_register(*byte, uint32, [16]byte, string, int, uint8, uint8) uint32\n\
             var _ = func() uint32 {{\n\
             {pkg_id_var} = _ingot_register(&{meta_var}[0], {meta_len}, [16]byte{{{hash}}}, {path}, -1, {mode}, {granularity})\n\
             return 0\n}}()\n"
        );
        Source { name: Pos::generated().file, text: text.into() }
    }
}

/// A program's last file, which arranges for the counters to be written out when it exits.
/// Unless it `imports_hook`, another of its files must lead the linker to that package.
pub fn exit_hook(is_test: bool, imports_hook: bool) -> Source {
    let import = if imports_hook { "import _ \"runtime/coverage\"\n" } else { "" };
    let text = format!(
        "package main\n{import}import _ \"unsafe\"\n//go:linkname _ingot_cover runtime/coverage.initHook\n\
         func _ingot_cover(bool)\nfunc init() {{ _ingot_cover({is_test}) }}\n"
    );
    Source { name: Pos::generated().file, text: text.into() }
}

impl Builder<'_> {
    /// Writes the file from which Go's tools learn what the package's statements are, and says if it has any.
    pub fn list_statements(&self, package: &Package, mode: &str, path: &Path) -> Result<bool, Error> {
        let source = self.on_disk(package, Rewrites::default())?;
        let package = &*source.package;
        let files: Vec<_> = package.files.go.iter().map(|file| &*file.source.path).collect();
        if !files.is_empty() {
            self.instrument(package, mode, &files, self.scratch()?.path(), Some(path))?;
        }
        Ok(path.metadata().is_ok_and(|file| file.len() > 0))
    }

    /// Writes the instrumented files into `folder`. They come back in order, after one that declares the counters.
    pub(crate) fn instrument(
        &self,
        package: &Package,
        mode: &str,
        files: &[&Path],
        folder: &Path,
        statements: Option<&Path>,
    ) -> Result<(Vec<PathBuf>, Counters), Error> {
        let names = files.iter().map(|file| file.with_extension("cover.go").file_name().unwrap_or_default().to_owned());
        let outputs: Vec<_> = ["covervars.go".into()].into_iter().chain(names).map(|name| folder.join(name)).collect();
        let [settings, list, counters] = ["settings", "outputs", "counters"].map(|name| folder.join(name));
        let description = json!({
            "OutConfig": counters,
            "EmitMetaFile": statements,
            "PkgPath": package.path,
            "PkgName": package.name,
            "Granularity": "perblock",
            "ModulePath": package.module.as_ref().map(|module| &module.id.path),
            "Local": package.is_named_files(),
        });
        let lines: String = outputs.iter().map(|path| format!("{}\n", path.display())).collect();
        fs::write(&settings, description.to_string()).and(fs::write(&list, lines)).map_err(Error::io(folder))?;
        let mut command = self.tool("cover");
        command.arg("-pkgcfg").arg(settings).args(["-mode", mode, "-var", "_ingot_counter", "-outfilelist"]).arg(list);
        self.run_tool(command.args(files))?;
        Ok((outputs, Counters::read(&counters)?))
    }
}
