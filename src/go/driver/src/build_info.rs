//! The text that `debug.ReadBuildInfo` and `go version -m` read from a program.

use std::collections::BTreeMap;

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
        let revision = package.module.as_ref().and_then(|module| self.revisions.get(&module.id.path));
        let mut text = format!("path\t{}\n", package.path);
        text.extend(package.module.as_ref().map(|module| module_lines("mod", module, revision)));
        let modules = graph.closure([main]).into_iter().filter_map(|id| graph[id].module.as_ref());
        let others = modules.filter(|module| package.module.as_ref().is_none_or(|own| own.id != module.id));
        let dependencies: BTreeMap<_, _> = others.map(|module| (&module.id, module)).collect();
        text.extend(dependencies.values().map(|module| module_lines("dep", module, None)));
        let mut settings = self.builder.build_settings(package);
        if let Some(Revision { commit, time, is_modified, .. }) = revision.cloned() {
            settings.extend([
                ("vcs", "git".to_owned()),
                ("vcs.revision", commit),
                ("vcs.time", time),
                ("vcs.modified", is_modified.to_string()),
            ]);
        }
        for (key, value) in settings.iter().filter(|(key, value)| !value.is_empty() || key.starts_with("CGO_")) {
            let needs_quotes = value.contains([' ', '\t', '\r', '\n', '"', '`']);
            text += &format!("build\t{key}={}\n", if needs_quotes { quote(value.as_bytes()) } else { value.clone() });
        }
        [&START, text.as_bytes(), &END].concat()
    }
}

impl Builder<'_> {
    /// Of the programs' modules, by path.
    pub(crate) fn revisions(&self, graph: &Graph, outputs: &[PackageId]) -> Result<BTreeMap<String, Revision>, Error> {
        let wanted = self.flags.record_revision;
        let programs = outputs.iter().map(|&id| &graph[id]).filter(|it| it.is_program && !it.is_test_main);
        let modules = programs.filter(|_| wanted != Some(false)).filter_map(|package| package.module.as_ref());
        let mut revisions = BTreeMap::new();
        for (path, module) in modules.map(|module| (&module.id.path, module)).collect::<BTreeMap<_, _>>() {
            match module.revision() {
                Err(error) if wanted == Some(true) => return Err(error),
                found => revisions.extend(found.ok().flatten().map(|revision| (path.clone(), revision))),
            }
        }
        Ok(revisions)
    }

    fn build_settings(&self, program: &Package) -> Vec<(&'static str, String)> {
        let (flags, target) = (&self.flags, &self.context.target);
        let (settings, switch) = (&self.context.settings, |is_on| if is_on { "true" } else { "" }.to_owned());
        let linker = flags.for_linker(self.context, program);
        let for_cgo = ["CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS"].into_iter();
        let for_cgo = for_cgo.filter(|_| target.cgo && !flags.trim_paths);
        let mut list = vec![
            ("-asmflags", flags.assembler.last().map(|flags| flags.text.clone()).unwrap_or_default()),
            ("-buildmode", flags.mode.name().to_owned()),
            // The name of the toolchain whose runtime the program has, as in `runtime.Compiler`.
            ("-compiler", "gc".to_owned()),
            ("-cover", switch(settings.coverage.is_some())),
            ("-gcflags", flags.compiler.last().map(|flags| flags.text.clone()).unwrap_or_default()),
            // They may hold the paths that -trimpath is to hide.
            ("-ldflags", linker.filter(|_| !flags.trim_paths).map(|flags| flags.text.clone()).unwrap_or_default()),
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
            (target.level_variable(), target.level.to_owned()),
        ]);
        list
    }
}

fn module_lines(word: &str, module: &Module, revision: Option<&Revision>) -> String {
    let unversioned = revision.map_or("(devel)", |revision| &revision.version);
    let columns =
        |id: &ModuleVersion| format!("{}\t{}", id.path, if id.version.is_empty() { unversioned } else { &id.version });
    let sum = module.sum.as_deref().unwrap_or_default();
    match &module.replacement {
        Some(replacement) => format!("{word}\t{}\n=>\t{}\t{sum}\n\n", columns(&module.id), columns(replacement)),
        None => format!("{word}\t{}\t{sum}\n", columns(&module.id)),
    }
}
