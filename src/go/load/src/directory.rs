//! Sorts the files of a folder by kind, and keeps those that the build constraints admit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_base::Name;
use ingot_syntax::Header;
use rustc_hash::FxHashSet;

use crate::disk::Entry;
use crate::error::{Error, Result};
use crate::names::{Collisions, is_plain_argument};
use crate::{Context, SourceFile};

#[derive(Clone, Debug)]
pub struct GoFile {
    pub source: SourceFile,
    pub header: Arc<Header>,
}

impl GoFile {
    pub(crate) fn new(source: SourceFile) -> Result<GoFile, Vec<Error>> {
        Ok(GoFile { header: Arc::new(source.header()?), source })
    }

    pub fn is_test(&self) -> bool {
        is_test(&self.source.path)
    }

    pub fn uses_cgo(&self) -> bool {
        !self.header.cgo_imports.is_empty()
    }
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}

fn is_test(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"_test.go")
}

#[derive(Clone, Debug, Default)]
pub struct TestFiles {
    /// Those of the package itself.
    pub internal: Vec<GoFile>,
    /// Those of the package `NAME_test`.
    pub external: Vec<GoFile>,
}

impl TestFiles {
    pub fn is_empty(&self) -> bool {
        self.internal.is_empty() && self.external.is_empty()
    }
}

/// The files of one package, each kind sorted by name unless they were named.
#[derive(Clone, Debug, Default)]
pub struct Files {
    pub go: Vec<GoFile>,
    pub assembly: Vec<SourceFile>,
    /// What the C compiler takes: C, C++, Objective-C, and the assembly of a package that uses cgo.
    pub foreign: Vec<SourceFile>,
    pub headers: Vec<SourceFile>,
    pub objects: Vec<SourceFile>,
    /// The Go files that build constraints leave out, whose constraints vet checks all the same.
    pub ignored: Vec<PathBuf>,
    /// Unread, since most builds do not need them.
    tests: Vec<PathBuf>,
    /// Named on the command line, which overrides build constraints.
    named: bool,
    /// Why some Go file was left out.
    pub(crate) exclusion: Option<&'static str>,
}

impl Files {
    pub(crate) fn in_folder(dir: &Path, context: &Context) -> Result<Files, Vec<Error>> {
        let (Context { tags, disk, .. }, mut names) = (context, Vec::new());
        for (name, entry) in disk.entries(dir).map_err(Error::io(dir))? {
            let is_file = entry == Entry::File || entry == Entry::Link && !disk.is_dir(&dir.join(&name));
            names.extend(name.into_string().ok().filter(|name| is_file && !is_hidden(name)));
        }
        check_names(dir, &names)?;
        let (mut files, mut errors) = (Files::default(), Vec::new());
        for name in names {
            if tags.admit_file_name(&name) {
                errors.extend(files.add(dir.join(name), context).err().unwrap_or_default());
            } else if name.ends_with(".go") {
                files.exclusion.get_or_insert(BY_CONSTRAINTS);
                files.ignored.push(dir.join(name));
            }
        }
        if errors.is_empty() { Ok(files) } else { Err(errors) }
    }

    /// They keep their order, which is that of their initialisation.
    pub(crate) fn named(mut paths: Vec<PathBuf>, context: &Context) -> Result<Files, Vec<Error>> {
        let mut seen = FxHashSet::default();
        paths.retain(|path| {
            seen.insert(path.clone()) && !path.file_name().is_some_and(|it| is_hidden(&it.to_string_lossy()))
        });
        for path in &paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            check_names(path.parent().unwrap_or(path), &[name])?;
        }
        let mut files = Files { named: true, ..Files::default() };
        let errors: Vec<_> = paths.into_iter().filter_map(|path| files.add(path, context).err()).flatten().collect();
        if errors.is_empty() { Ok(files) } else { Err(errors) }
    }

    pub fn sources(&self) -> impl Iterator<Item = &SourceFile> {
        let others = [&self.assembly, &self.foreign, &self.headers, &self.objects];
        self.go.iter().map(|file| &file.source).chain(others.into_iter().flatten())
    }

    pub fn sources_mut(&mut self) -> impl Iterator<Item = &mut SourceFile> {
        let others = [&mut self.assembly, &mut self.foreign, &mut self.headers, &mut self.objects];
        self.go.iter_mut().map(|file| &mut file.source).chain(others.into_iter().flatten())
    }

    pub fn uses_cgo(&self) -> bool {
        self.go.iter().any(GoFile::uses_cgo)
    }

    /// Decides which assembler takes the `.s` files. `runtime/cgo` alone has some for each.
    pub(crate) fn assign_to_c_compiler(&mut self, is_cgo_runtime: bool) -> Result<()> {
        if !self.uses_cgo() {
            let is_c = |file: &&SourceFile| file.path.extension().is_some_and(|it| it != "S" && it != "sx");
            let Some(file) = self.foreign.iter().find(is_c) else {
                self.foreign.clear();
                return Ok(());
            };
            return Err(Error::on_line(
                &file.path,
                1,
                "C and C++ files are not allowed unless a Go file imports \"C\"",
            ));
        }
        if !is_cgo_runtime {
            self.foreign.append(&mut self.assembly);
        }
        Ok(())
    }

    pub(crate) fn only_go(go: Vec<GoFile>) -> Files {
        Files { go, ..Files::default() }
    }

    fn add(&mut self, path: PathBuf, context: &Context) -> Result<(), Vec<Error>> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("go") if is_test(&path) => self.tests.push(path),
            Some("go") => match self.read_if_admitted(path.clone(), context)?.map(GoFile::new).transpose()? {
                Some(file) if file.uses_cgo() && !context.tags.has("cgo") => self.exclusion = Some(BY_CGO),
                Some(file) if file.header.package.name.as_str() == "documentation" => {}
                Some(file) => self.go.push(file),
                None => {
                    self.exclusion.get_or_insert(BY_CONSTRAINTS);
                    self.ignored.push(path);
                }
            },
            Some("s") => self.assembly.extend(read_if_admitted(path, context)?),
            Some("c" | "cc" | "cpp" | "cxx" | "m" | "S" | "sx") if context.tags.has("cgo") => {
                self.foreign.extend(read_if_admitted(path, context)?);
            }
            Some("h" | "hh" | "hpp" | "hxx") => self.headers.push(SourceFile::open(path, &context.disk)?),
            Some("syso") => self.objects.push(SourceFile::open(path, &context.disk)?),
            _ => {}
        }
        Ok(())
    }

    fn read_if_admitted(&self, path: PathBuf, context: &Context) -> Result<Option<SourceFile>> {
        if self.named { SourceFile::open(path, &context.disk).map(Some) } else { read_if_admitted(path, context) }
    }

    /// Reads the test files. `package` is the name in the other files, if there are any.
    pub(crate) fn read_tests(&self, package: Option<Name>, context: &Context) -> Result<TestFiles, Vec<Error>> {
        let mut tests = TestFiles::default();
        for path in &self.tests {
            let Some(source) = self.read_if_admitted(path.clone(), context)? else { continue };
            let file = GoFile::new(source)?;
            let name = file.header.package.name;
            if file.uses_cgo() {
                return Err(Error::at(file.header.package.pos, "use of cgo in a test is not supported").into());
            }
            let is_external = name.ends_with("_test") && Some(name) != package;
            if is_external { &mut tests.external } else { &mut tests.internal }.push(file);
        }
        Ok(tests)
    }
}

/// Judges the sources among the names, whatever their build constraints say.
fn check_names(dir: &Path, names: &[String]) -> Result<()> {
    const KINDS: [&str; 14] = ["go", "s", "S", "sx", "c", "cc", "cpp", "cxx", "m", "h", "hh", "hpp", "hxx", "syso"];
    let is_source = |name: &&String| name.rsplit_once('.').is_some_and(|it| KINDS.contains(&it.1));
    let mut collisions = Collisions::default();
    for name in names.iter().filter(is_source) {
        let fault = |cause| Error::on_line(&dir.join(name), 1, cause);
        collisions.add("file name", name).map_err(fault)?;
        if !is_plain_argument(name) {
            return Err(fault(format!("invalid input file name {name:?}")));
        }
    }
    Ok(())
}

const BY_CONSTRAINTS: &str = "build constraints exclude all Go files";
const BY_CGO: &str = "build constraints exclude all Go files, since cgo is off,";

fn read_if_admitted(path: PathBuf, context: &Context) -> Result<Option<SourceFile>> {
    let file = SourceFile::open(path, &context.disk)?;
    let admitted = file.constraints()?.iter().all(|constraint| constraint.holds(&|tag| context.tags.has(tag)));
    Ok(admitted.then_some(file))
}
