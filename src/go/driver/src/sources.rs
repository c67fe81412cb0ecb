//! The Go files that the compiler is given: the package's own, or what the cover tool and cgo have made of them.

use std::fs;
use std::path::{Path, PathBuf};

use ingot_compile::Source;
use ingot_load::{Error, GoFile, Graph, PackageId};

use crate::archive::Member;
use crate::cgo::Cgo;
use crate::on_disk::OnDisk;
use crate::package::Stage;
use crate::rewrites::Rewrites;
use crate::{Builder, coverage};

#[derive(Default)]
pub struct Prepared {
    pub sources: Vec<Source>,
    pub counter_prefix: Option<String>,
    /// The compiled C code.
    pub members: Vec<Member>,
}

impl Builder<'_> {
    pub(crate) fn prepare(
        &self,
        graph: &Graph,
        id: PackageId,
        on_disk: &OnDisk,
        stage: Stage,
    ) -> Result<Prepared, Error> {
        let OnDisk { package, rewrites, .. } = on_disk;
        let mut prepared = Prepared::default();
        let coverage = self.context.settings.coverage.as_ref().filter(|_| stage == Stage::Compile);
        let is_counted = |file: &GoFile| coverage.is_some() && package.is_covered && !file.is_test();
        let counted: Vec<_> = package.files.go.iter().filter(|it| is_counted(it)).map(|it| &*it.source.path).collect();
        let scratch = (!counted.is_empty()).then(|| self.scratch()).transpose()?;
        let mut instrumented = Vec::new().into_iter();
        if let Some((coverage, scratch)) = coverage.zip(scratch.as_ref()) {
            let (files, counters) = self.instrument(package, &coverage.mode, &counted, scratch.path(), None)?;
            instrumented = files.into_iter();
            prepared.sources.push(counters.registration(&package.name, &package.path));
            prepared.sources.extend(instrumented.next().as_deref().map(generated).transpose()?);
            prepared.counter_prefix = Some(counters.prefix());
        }

        let mut for_cgo: Vec<PathBuf> = Vec::new();
        for file @ GoFile { source, .. } in &package.files.go {
            match if is_counted(file) { instrumented.next() } else { None } {
                path if file.uses_cgo() => for_cgo.push(path.unwrap_or_else(|| source.path.clone())),
                Some(path) => prepared.sources.push(generated(&path)?),
                None => {
                    prepared.sources.push(Source { name: rewrites.name(&source.path), text: source.bytes()?.to_vec() })
                }
            }
        }
        if let Some(cgo) = Cgo::new(self, on_disk)? {
            prepared.sources.extend(cgo.translate(&for_cgo)?);
            if stage == Stage::Compile {
                let prebuilt = graph.closure([id]).into_iter().flat_map(|id| &graph[id].files.objects);
                let (members, imports) =
                    cgo.compile(&for_cgo, &prebuilt.map(|file| &*file.path).collect::<Vec<_>>())?;
                prepared.members = members;
                prepared.sources.extend(imports);
            }
        }
        prepared.sources.iter_mut().for_each(|source| trim_origin(source, rewrites));
        if coverage.is_some() && package.is_program {
            prepared.sources.push(coverage::exit_hook(package.is_test_main, true));
        }
        Ok(prepared)
    }
}

/// Its `//line` directives lead back to the user's file.
fn generated(path: &Path) -> Result<Source, Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(Source { name: (*name).into(), text: fs::read(path).map_err(Error::io(path))? })
}

/// Rewrites the `//line` directives with which a generated file opens. Such a file has no folder.
pub fn trim_origin(source: &mut Source, rewrites: &Rewrites) {
    if rewrites.0.is_empty() || source.name.contains(std::path::is_separator) {
        return;
    }
    let lines = source.text.split_inclusive(|&byte| byte == b'\n');
    let opening = lines.take_while(|line| line.starts_with(b"//") || line.trim_ascii().is_empty());
    let (mut text, mut replaced) = (Vec::new(), 0);
    for line in opening {
        let place =
            str::from_utf8(line).ok().and_then(|line| Some(rewrites.apply(line.strip_prefix("//line ")?.as_ref())));
        text.extend(place.map_or(line.to_vec(), |place| format!("//line {}", place.display()).into()));
        replaced += line.len();
    }
    source.text.splice(..replaced, text);
}
