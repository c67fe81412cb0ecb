//! The text that `debug.ReadBuildInfo` and `go version -m` read from a program.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::Path;

use ingot_load::{Error, Graph, Module, ModuleVersion, Package, PackageId, Revision};
use ingot_syntax::literal::quote;

use crate::Builder;
use crate::package::Plan;

/// The markers by which tools find the text in an executable.
const START: [u8; 16] = 0x3077_af0c_9274_0802_41e1_c107_e6d6_18e6_u128.to_be_bytes();
const END: [u8; 16] = 0xf932_4331_8618_2072_0082_4210_4116_d8f2_u128.to_be_bytes();

impl Plan<'_> {
    pub(crate) fn build_info(&self, main: PackageId) -> Vec<u8> {
        let (graph, package) = (self.graph, &self.graph[main]);
        let revision = self.revisions.get(&main);
        let mut text = format!("path\t{}\n", package.path);
        text.extend(package.module.as_ref().map(|module| module_lines("mod", module, revision)));
        let modules = graph.closure([main]).into_iter().filter_map(|id| graph[id].module.as_ref());
        let others = modules.filter(|module| package.module.as_ref().is_none_or(|own| own.id != module.id));
        let dependencies: BTreeMap<_, _> = others.map(|module| (&module.id, module)).collect();
        text.extend(dependencies.values().map(|module| module_lines("dep", module, None)));
        let mut settings = self.builder.build_settings(package, self.profile.as_ref().map(|profile| &*profile.path));
        if let Some(Revision { commit, is_modified }) = revision.cloned() {
            settings.push(("vcs", "git".to_owned()));
            settings
                .extend(commit.into_iter().flat_map(|commit| [("vcs.revision", commit.id), ("vcs.time", commit.time)]));
            settings.push(("vcs.modified", is_modified.to_string()));
        }
        for (key, value) in settings.iter().filter(|(key, value)| !value.is_empty() || key.starts_with("CGO_")) {
            let needs_quotes = value.contains([' ', '\t', '\r', '\n', '"', '`']);
            text += &format!("build\t{key}={}\n", if needs_quotes { quote(value.as_bytes()) } else { value.clone() });
        }
        [&START, text.as_bytes(), &END].concat()
    }
}

impl Builder<'_> {
    /// Of the programs among the packages. A test has one only on request.
    pub(crate) fn revisions(
        &self,
        graph: &Graph,
        packages: &[PackageId],
    ) -> Result<BTreeMap<PackageId, Revision>, Error> {
        let wanted = self.flags.record_revision;
        let (mut revisions, mut of_modules) = (BTreeMap::new(), BTreeMap::new());
        for &id in packages.iter().filter(|&&id| graph[id].is_program && wanted.unwrap_or(!graph[id].is_test_main)) {
            // Asking Git is slow, and only a repository within the module could make its answer differ.
            let (package, module) = (&graph[id], graph[id].module.as_ref().and_then(|module| module.dir.as_deref()));
            let nested = package.dir.ancestors().find(|&dir| Some(dir) == module || dir.join(".git").exists());
            if let Entry::Vacant(entry) = of_modules.entry((module, nested)) {
                entry.insert(self.context.revision(package, wanted.is_some())?);
            }
            revisions.extend(of_modules[&(module, nested)].clone().map(|revision| (id, revision)));
        }
        Ok(revisions)
    }

    fn build_settings(&self, program: &Package, profile: Option<&Path>) -> Vec<(&'static str, String)> {
        let (flags, target) = (&self.flags, &self.context.target);
        let (settings, switch) = (&self.context.settings, |is_on| if is_on { "true" } else { "" }.to_owned());
        let linker = flags.linker.last();
        let for_cgo = ["CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS"].into_iter();
        let for_cgo = for_cgo.filter(|_| target.cgo && !flags.trim_paths);
        let profile = profile.and_then(|path| if flags.trim_paths { path.file_name() } else { Some(path.as_os_str()) });
        let mut list = vec![
            ("-asmflags", flags.assembler.last().map(|flags| flags.text.clone()).unwrap_or_default()),
            ("-buildmode", flags.mode.name().to_owned()),
            // The name of the toolchain whose runtime the program has, as in `runtime.Compiler`.
            ("-compiler", "gc".to_owned()),
            ("-cover", switch(settings.coverage.is_some())),
            ("-gcflags", flags.compiler.last().map(|flags| flags.text.clone()).unwrap_or_default()),
            // They may hold the paths that -trimpath is to hide.
            ("-ldflags", linker.filter(|_| !flags.trim_paths).map(|flags| flags.text.clone()).unwrap_or_default()),
            ("-pgo", profile.map(|path| path.to_string_lossy().into_owned()).unwrap_or_default()),
            ("-race", switch(settings.race)),
            ("-tags", settings.tags.join(",")),
            ("-trimpath", switch(flags.trim_paths)),
            ("DefaultGODEBUG", program.default_godebug.clone()),
            ("CGO_ENABLED", u8::from(target.cgo).to_string()),
        ];
        list.extend(for_cgo.map(|key| (key, self.context.env.get(key).unwrap_or_default().to_owned())));
        list.extend([
            ("GOARCH", target.arch.to_owned()),
            ("GOEXPERIMENT", self.context.experiments.text.clone()),
            ("GOFIPS140", self.context.fips.as_ref().map(|fips| fips.version.clone()).unwrap_or_default()),
            ("GOOS", target.os.to_owned()),
            (
                target.level_variable(),
                self.context.env.get(target.level_variable()).unwrap_or(target.processor.default_level).to_owned(),
            ),
        ]);
        list
    }
}

fn module_lines(word: &str, module: &Module, revision: Option<&Revision>) -> String {
    let unversioned = revision.and_then(|revision| revision.commit.as_ref()?.version.as_deref()).unwrap_or("(devel)");
    let columns =
        |id: &ModuleVersion| format!("{}\t{}", id.path, if id.version.is_empty() { unversioned } else { &id.version });
    let sum = module.sum.as_deref().unwrap_or_default();
    match &module.replacement {
        Some(replacement) => format!("{word}\t{}\n=>\t{}\t{sum}\n\n", columns(&module.id), columns(replacement)),
        None => format!("{word}\t{}\t{sum}\n", columns(&module.id)),
    }
}
