//! `list`, whose JSON has the go command's field names.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use ingot_load::{Context, Env, Error, GoFile, Graph, Module, ModuleVersion, PackageId, SourceFile};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::args::ListArgs;
use super::{Outcome, setup};

pub fn list(env: Env, args: &ListArgs) -> Outcome {
    let context = setup::context(env, &args.flags, &args.packages)?;
    let (graph, named) = setup::load(&context, &args.packages)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut seen = BTreeSet::new();
    for &root in &named {
        let lister =
            Lister { context: &context, graph: &graph, root, has_variants: has_variants(&graph, root, &named, args) };
        for id in if args.deps { graph.link_closure(&[root]) } else { vec![root] } {
            if !seen.insert(lister.path(id)) {
                continue;
            }
            match args.json.as_deref() {
                None | Some("false") => writeln!(out, "{}", lister.path(id))?,
                Some(fields) => write_json(&mut out, &only(fields, lister.describe(id, !named.contains(&id))?)?)?,
            }
        }
    }
    Ok(out.flush()?)
}

/// A program with a profile has dependencies of its own in the go command's listings, unless it is listed alone.
fn has_variants(graph: &Graph, root: PackageId, named: &[PackageId], args: &ListArgs) -> bool {
    let has_profile = graph[root].is_program && graph[root].dir.join("default.pgo").exists();
    has_profile
        && named.len() > 1
        && args.flags.pgo.as_ref().is_none_or(|choice| *choice == ingot_driver::ProfileChoice::Automatic)
}

pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let tabs = serde_json::ser::PrettyFormatter::with_indent(b"\t");
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, tabs))?;
    writeln!(out)
}

/// Describes a named package and its dependencies.
struct Lister<'a> {
    context: &'a Context,
    graph: &'a Graph,
    root: PackageId,
    has_variants: bool,
}

impl Lister<'_> {
    fn path(&self, id: PackageId) -> String {
        let path = self.graph[id].path;
        if self.has_variants && id != self.root {
            format!("{path} [{}]", self.graph[self.root].path)
        } else {
            path.to_string()
        }
    }

    fn describe(&self, id: PackageId, is_dependency: bool) -> Result<Value, Vec<Error>> {
        let Lister { context, graph, .. } = *self;
        let package = &graph[id];
        let tests = context.test_files(package)?;
        let go_names = |files: &[GoFile]| files.iter().map(|file| file.source.base_name()).collect::<Vec<_>>();
        let names = |files: &[SourceFile]| files.iter().map(SourceFile::base_name).collect::<Vec<_>>();
        let test_imports = |files: &[GoFile]| {
            let written: BTreeSet<_> =
                files.iter().flat_map(|file| &file.header.imports).map(|import| import.path).collect();
            let resolved =
                written.iter().map(|path| context.resolve_import(path, package).unwrap_or_else(|| path.to_string()));
            resolved.collect::<BTreeSet<_>>()
        };
        let test_patterns = |files: &[GoFile]| {
            files
                .iter()
                .flat_map(|file| &file.header.embeds)
                .flat_map(|embed| embed.patterns.clone())
                .collect::<BTreeSet<_>>()
        };
        let (with_cgo, plain): (Vec<_>, Vec<_>) = package.files.go.iter().cloned().partition(GoFile::uses_cgo);
        let foreign = |extensions: &[&str]| {
            let mut names = names(&package.files.foreign);
            names.retain(|name| name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension)));
            names
        };
        let written: BTreeSet<_> =
            package.files.go.iter().flat_map(|file| &file.header.imports).map(|it| it.path).collect();
        let imports = written.iter().map(|path| {
            (path.as_str(), package.imports.get(path).map_or_else(|| path.to_string(), |&import| self.path(import)))
        });
        let module_dir = package.module.as_ref().and_then(|module| module.dir.as_ref());
        let dependencies = graph.link_closure(&[id]).into_iter().filter(|&other| other != id);
        Ok(json!({
            "Dir": text(&package.dir),
            "ImportPath": self.path(id),
            "Name": package.name,
            "Module": package.module.as_deref().map(describe_module),
            "Root": if package.standard { Some(&context.toolchain.root) } else { module_dir }.map(|dir| text(dir)),
            "Goroot": package.standard,
            "Standard": package.standard,
            "DepOnly": is_dependency,
            "DefaultGODEBUG": package.default_godebug,
            "GoFiles": go_names(&plain),
            "CgoFiles": go_names(&with_cgo),
            "CFiles": foreign(&["c"]),
            "CXXFiles": foreign(&["cc", "cpp", "cxx"]),
            "MFiles": foreign(&["m"]),
            "CgoCPPFLAGS": package.cgo.preprocessor,
            "CgoCFLAGS": package.cgo.c,
            "CgoCXXFLAGS": package.cgo.cxx,
            "CgoLDFLAGS": package.cgo.linker,
            "CgoPkgConfig": package.cgo.packages,
            "HFiles": names(&package.files.headers),
            "SFiles": ([names(&package.files.assembly), foreign(&["s", "S", "sx"])].concat()),
            "SysoFiles": names(&package.files.objects),
            "EmbedPatterns": package.embeds.keys().collect::<Vec<_>>(),
            "EmbedFiles": package.embeds.values().flatten().collect::<BTreeSet<_>>(),
            "Imports": imports.clone().map(|(_, path)| path).collect::<Vec<_>>(),
            "ImportMap": imports.filter(|(written, path)| written != path).collect::<BTreeMap<_, _>>(),
            "Deps": dependencies.map(|other| self.path(other)).collect::<BTreeSet<_>>(),
            "TestGoFiles": go_names(&tests.internal),
            "TestEmbedPatterns": test_patterns(&tests.internal),
            "TestImports": test_imports(&tests.internal),
            "XTestGoFiles": go_names(&tests.external),
            "XTestEmbedPatterns": test_patterns(&tests.external),
            "XTestImports": test_imports(&tests.external),
        }))
    }
}

fn describe_module(module: &Module) -> Value {
    let replacement = |id: &ModuleVersion| without_empty(json!({"Path": id.path, "Version": id.version}));
    without_empty(json!({
        "Path": module.id.path,
        "Version": module.id.version,
        "Replace": module.replacement.as_ref().map(replacement),
        "Main": module.is_main,
        "Dir": module.dir.as_deref().map(text),
        "GoMod": module.dir.as_ref().filter(|_| module.is_main).map(|dir| text(&dir.join("go.mod"))),
        "GoVersion": module.go,
        "Sum": module.sum,
    }))
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

/// `names` is the value of `-json`.
fn only(names: &str, mut object: Value) -> Result<Value, Error> {
    if let Some(fields) = object.as_object_mut().filter(|_| names != "true") {
        if let Some(name) = names.split(',').find(|&name| !fields.contains_key(name)) {
            return Err(Error::new(format_args!("-json: field {name} is not supported")));
        }
        fields.retain(|field, _| names.split(',').any(|name| name == field));
    }
    Ok(without_empty(object))
}

/// The go command leaves out the fields that have their zero value.
fn without_empty(mut object: Value) -> Value {
    let zeros = [Value::Null, Value::Bool(false), json!(""), json!([]), Value::Object(Map::new())];
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !zeros.contains(value));
    }
    object
}
