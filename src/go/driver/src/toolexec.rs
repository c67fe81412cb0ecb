//! Stands in for Go's compiler, with the command line that the go command gives that under `-toolexec`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ingot_base::{DataLayout, Session};
use ingot_compile::{Options, Request, Source};
use ingot_load::{Env, Error, Target};
use ingot_processor::Processor;
use ingot_release::{GoVersion, Release};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::bundle::Bundle;
use crate::coverage::{Counters, exit_hook};
use crate::flags::options_to_describe;
use crate::rewrites::Rewrites;
use crate::sources::trim_origin;
use crate::{CompilerFlags, archive, keys, profiles};

const WITH_VALUE: [&str; 15] = [
    "D",
    "asmhdr",
    "buildid",
    "c",
    "coveragecfg",
    "embedcfg",
    "goversion",
    "importcfg",
    "installsuffix",
    "lang",
    "o",
    "p",
    "pgoprofile",
    "symabis",
    "trimpath",
];
/// These are about matters that ingot decides alike in either case.
const WITHOUT_EFFECT: [&str; 3] = ["dwarf", "nolocalimports", "pack"];
/// Those that are no targets, but whose types vet may ask about.
const OTHER_NARROW_PROCESSORS: [&str; 2] = ["mips", "mipsle"];

/// How far packages are taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    /// As far as vet and `list -export` need, for any target. The archives have no code.
    Types,
    Code,
}

#[derive(Default)]
struct Arguments<'a> {
    values: FxHashMap<&'a str, &'a str>,
    /// What the user gave with `-gcflags`.
    switches: Vec<&'a str>,
    files: &'a [String],
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Embeds {
    patterns: BTreeMap<String, Vec<String>>,
    files: BTreeMap<String, PathBuf>,
}

/// The answer to `-V=full`, by which the go command keys its cache.
/// That key leaves out an experiment that repeats a default, which may matter to ingot.
pub fn compiler_version(env: &Env, depth: Depth) -> Result<String, Error> {
    let experiments = env.get("GOEXPERIMENT").map(|text| format!(" X:{text}")).unwrap_or_default();
    Ok(format!(
        "compile version ingot-{} {} {depth:?}{experiments}",
        env!("CARGO_PKG_VERSION"),
        keys::uncached_identity()?
    ))
}

/// Compiles one package, and returns what `-S` and `-m` have to say.
pub fn compile_for_go(env: &Env, words: &[String], depth: Depth) -> Result<String, Vec<Error>> {
    let arguments = Arguments::parse(words)?;
    let threads = arguments.get("c").and_then(|count| count.parse().ok()).unwrap_or(1);
    let compile = || crate::builder::thread_pool(threads)?.install(|| arguments.compile(env, depth));
    let layout = match env.get("GOARCH") {
        Some(arch) if OTHER_NARROW_PROCESSORS.contains(&arch) => DataLayout::BITS_32,
        arch => arch.and_then(Processor::named).map_or(DataLayout::BITS_64, |processor| processor.layout),
    };
    if layout == DataLayout::current() {
        return compile();
    }
    // A position holds a name of the session.
    let as_text = |errors: Vec<Error>| Vec::from_iter(errors.iter().map(Error::new));
    Session::with_layout(layout).enter(|| compile().map_err(as_text))
}

fn read_text(path: &str) -> Result<String, Error> {
    fs::read_to_string(path).map_err(Error::io(Path::new(path)))
}

impl<'a> Arguments<'a> {
    fn parse(mut words: &'a [String]) -> Result<Arguments<'a>, Error> {
        let mut arguments = Arguments::default();
        while let Some((word, rest)) = words.split_first().filter(|(word, _)| word.starts_with('-')) {
            words = rest;
            let (name, value) = word[1..].split_once('=').map_or((&word[1..], None), |(name, it)| (name, Some(it)));
            if WITH_VALUE.contains(&name) {
                let value = value.or_else(|| words.split_off_first().map(String::as_str));
                arguments.values.insert(name, value.ok_or_else(|| Error::new(format_args!("{word} needs a value")))?);
            } else if matches!(name, "std" | "complete" | "race" | "shared") {
                arguments.values.insert(name, "");
            } else if !WITHOUT_EFFECT.contains(&name) {
                arguments.switches.push(word);
            }
        }
        Ok(Arguments { files: words, ..arguments })
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.values.get(name).copied()
    }

    fn require(&self, name: &str) -> Result<&'a str, Error> {
        self.get(name).ok_or_else(|| Error::new(format_args!("the compiler needs the flag -{name}")))
    }

    fn compile(&self, env: &Env, depth: Depth) -> Result<String, Vec<Error>> {
        let mut bundle = Bundle::default();
        let request = self.request(self.options(env, depth)?, &mut bundle)?;
        let (export, code, asm_header, report) = if depth == Depth::Types {
            (ingot_compile::check_types(&request).map_err(Error::all)?.into(), None, None, String::new())
        } else {
            let object = ingot_compile::compile(&request, &|_| {}).map_err(Error::all)?;
            (object.export, Some(("_go_.o".to_owned(), object.bytes)), object.asm_header, object.report)
        };
        if let Some(path) = self.get("asmhdr") {
            fs::write(path, asm_header.unwrap_or_default()).map_err(Error::io(Path::new(path)))?;
        }
        let build_id = self.get("buildid").unwrap_or_default();
        let header = format!("{}\nbuild id \"{build_id}\"\n\n", request.options.object_header);
        let definition = (archive::DEFINITION.to_owned(), export.for_go_tools(&header));
        let members = Vec::from_iter([definition].into_iter().chain(code).chain(bundle.into_member(&export)));
        let output = Path::new(self.require("o")?);
        fs::write(output, archive::write(&members)).map_err(Error::io(output))?;
        Ok(report)
    }

    fn options(&self, env: &Env, depth: Depth) -> Result<Options, Error> {
        let version = self.require("goversion")?;
        let release = Release::of(version).map_err(Error::new)?;
        if depth == Depth::Types {
            let (os, arch) = Target::host();
            return Ok(options_to_describe(
                release,
                env.get("GOOS").unwrap_or(os),
                env.get("GOARCH").unwrap_or(arch),
                version,
            ));
        }
        let switches: CompilerFlags = self.switches.join(" ").parse().map_err(Error::new)?;
        let target = Target::from_env(env)?;
        let experiments = target.experiments(release, env)?;
        let options = switches.options(release, &experiments, &target, version, self.get("race").is_some());
        let profile = self.get("pgoprofile").map(|path| profiles::read(Path::new(path))).transpose()?;
        // The go command may hand any archive to vet.
        Ok(Options { describe: true, profile, shared: self.get("shared").is_some(), ..options })
    }

    fn request(&self, options: Options, bundle: &mut Bundle) -> Result<Request, Vec<Error>> {
        let symabis = self.get("symabis").map(read_text).transpose()?;
        let counters = self.get("coveragecfg").map(|path| Counters::read(Path::new(path))).transpose()?;
        Ok(Request {
            path: self.require("p")?.into(),
            sources: self.sources(counters.as_ref())?,
            imports: self.imports(bundle)?,
            language: self.get("lang").and_then(GoVersion::parse).unwrap_or(options.release.version),
            standard: self.get("std").is_some(),
            symabis: symabis.or(self.get("complete").is_none().then(String::new)),
            embeds: self.embeds()?,
            counter_prefix: counters.map(|counters| counters.prefix()),
            options: options.into(),
        })
    }

    fn sources(&self, counters: Option<&Counters>) -> Result<Vec<Source>, Vec<Error>> {
        let mut sources = self.files.iter().map(|file| self.source(Path::new(file))).collect::<Result<Vec<_>, _>>()?;
        let first = sources.first().ok_or_else(|| Error::new("no Go files to compile"))?;
        if let Some(counters) = counters {
            let name = ingot_syntax::parse_header(first.name, &first.text).map_err(Error::all)?.package.name;
            let path = self.require("p")?;
            sources.splice(..0, (!counters.is_for_test_main()).then(|| counters.registration(&name, path)));
            let has_hook = read_text(self.require("importcfg")?)?.contains("packagefile runtime/coverage=");
            sources.extend((path == "main").then(|| exit_hook(counters.is_for_test_main(), has_hook)));
        }
        Ok(sources)
    }

    /// `-trimpath` holds rewrites such as `$WORK/b001=>;$HOME/m=>example.com/m`.
    fn source(&self, file: &Path) -> Result<Source, Error> {
        let path: PathBuf = std::path::absolute(file).map_err(Error::io(file))?;
        let rewrites = Rewrites::parse(self.get("trimpath").unwrap_or_default());
        let mut source = Source { name: rewrites.name(&path), text: fs::read(&path).map_err(Error::io(&path))? };
        trim_origin(&mut source, &rewrites);
        Ok(source)
    }

    fn imports(&self, bundle: &mut Bundle) -> Result<FxHashMap<String, std::sync::Arc<ingot_export::Export>>, Error> {
        let config = read_text(self.require("importcfg")?)?;
        let pairs = |verb| config.lines().filter_map(move |line: &str| line.strip_prefix(verb)?.split_once('='));
        let mut imports = FxHashMap::default();
        // With a package's tests the go command may name the archive of the same package without them.
        for (path, archive) in pairs("packagefile ").filter(|&(path, _)| Some(path) != self.get("p")) {
            let written = pairs("importmap ").find(|&(_, actual)| actual == path).map_or(path, |(written, _)| written);
            imports.insert(written.to_owned(), bundle.read(Path::new(archive))?);
        }
        Ok(imports)
    }

    fn embeds(&self) -> Result<FxHashMap<String, Vec<(String, PathBuf)>>, Error> {
        let parse = |path| serde_json::from_str(&read_text(path)?).map_err(Error::new);
        let Embeds { patterns, files } = self.get("embedcfg").map(parse).transpose()?.unwrap_or_default();
        let located = |name: String| Some((name.clone(), files.get(&name)?.clone()));
        Ok(patterns
            .into_iter()
            .map(|(pattern, names)| (pattern, names.into_iter().filter_map(located).collect()))
            .collect())
    }
}
