//! A package that imports "C": Go's cgo tool splits it into plain Go and plain C, and the system's compiler takes the C.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ingot_compile::Source;
use ingot_load::{CgoFlags, Error, Package, SourceFile, are_ordinary_cgo_flags, shell_words};
use ingot_syntax::literal::quote;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::archive::Member;
use crate::on_disk::OnDisk;
use crate::rewrites::Rewrites;
use crate::{Builder, split_quoted};

/// The variables that change what the C compiler makes.
pub const SETTINGS: [&str; 8] =
    ["CC", "CXX", "CGO_CPPFLAGS", "CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS", "PKG_CONFIG", "PKG_CONFIG_PATH"];

/// The member of a library's archive that declares, for C, what the package exports.
pub const HEADER: &str = "_cgo_install.h";

const MAX_ARGUMENT: usize = 16 << 10;

pub struct Cgo<'a> {
    builder: &'a Builder<'a>,
    package: &'a Package,
    rewrites: &'a Rewrites,
    flags: CgoFlags,
    scratch: TempDir,
}

pub fn is_cxx(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["cc", "cpp", "cxx"].map(OsStr::new).contains(&extension))
}

impl Builder<'_> {
    fn words_of(&self, key: &str, default: &str) -> Result<Vec<String>, Error> {
        let words = split_quoted(self.context.env.get(key).unwrap_or(default));
        words.map_err(|fault| Error::new(format_args!("{key}: {fault}")))
    }

    /// The command line of the C or C++ compiler, as the user wrote it.
    pub(crate) fn c_compiler(&self, for_cxx: bool) -> &str {
        let (c, cxx) = self.context.target.default_c_compilers();
        let (key, default) = if for_cxx { ("CXX", cxx) } else { ("CC", c) };
        self.context.env.get(key).unwrap_or(default)
    }

    /// A relative path is refused, since it would lead into the folder of each package.
    fn c_command(&self, for_cxx: bool) -> Result<Command, Error> {
        let key = if for_cxx { "CXX" } else { "CC" };
        let words = self.words_of(key, self.c_compiler(for_cxx))?;
        let (program, arguments) = words.split_first().ok_or_else(|| Error::new(format_args!("{key} is blank")))?;
        if Path::new(program).is_relative() && program.contains(std::path::is_separator) {
            return Err(Error::new(format_args!("{key} is relative; it must be an absolute path: {program}")));
        }
        let mut command = Command::new(program);
        command.args(arguments).env("TERM", "dumb").stdin(Stdio::null());
        Ok(command)
    }

    /// What the C or C++ compiler says of its version, which is a part of the key of all that it compiles.
    pub(crate) fn c_version(&self, for_cxx: bool) -> Result<&str, Error> {
        let version = self.shared.c_versions[usize::from(for_cxx)].get_or_init(|| {
            let mut command = self.c_command(for_cxx)?;
            command.env("LC_ALL", "C").args(["-###", "-x", if for_cxx { "c++" } else { "c" }, "-c", "-"]);
            // The other lines name temporary files.
            Ok(self.execute(&mut command)?.concat().lines().filter(|line| line.contains("version ")).collect())
        });
        version.as_deref().map_err(Error::clone)
    }
}

impl<'a> Cgo<'a> {
    pub fn new(builder: &'a Builder, source: &'a OnDisk) -> Result<Option<Cgo<'a>>, Error> {
        let (package, rewrites) = (&*source.package, &source.rewrites);
        if !package.files.uses_cgo() {
            return Ok(None);
        }
        let own = &package.cgo;
        let with = |key, default, own: &[String]| Ok::<_, Error>([&builder.words_of(key, default)?, own].concat());
        let flags = CgoFlags {
            preprocessor: with("CGO_CPPFLAGS", "", &own.preprocessor)?,
            c: with("CGO_CFLAGS", "-O2 -g", &own.c)?,
            cxx: with("CGO_CXXFLAGS", "-O2 -g", &own.cxx)?,
            linker: with("CGO_LDFLAGS", "-O2 -g", &own.linker)?,
            packages: Vec::new(),
        };
        let mut cgo = Cgo { builder, package, rewrites, flags, scratch: builder.scratch()? };
        if !own.packages.is_empty() {
            cgo.flags.preprocessor.extend(cgo.ask_pkg_config("--cflags", "CFLAGS")?);
            cgo.flags.linker.extend(cgo.ask_pkg_config("--libs", "LDFLAGS")?);
        }
        if package.files.foreign.iter().any(|file| file.path.extension() == Some(OsStr::new("m"))) {
            cgo.flags.linker.push("-lobjc".to_owned());
        }
        Ok(Some(cgo))
    }

    fn ask_pkg_config(&self, question: &str, verb: &str) -> Result<Vec<String>, Error> {
        let context = self.builder.context;
        let mut command = Command::new(context.env.get("PKG_CONFIG").unwrap_or("pkg-config"));
        let (options, names): (Vec<_>, Vec<_>) = self.package.cgo.packages.iter().partition(|it| it.starts_with("--"));
        command.current_dir(&self.package.dir).arg(question).args(options).arg("--").args(names);
        let answer = self.builder.ask_tool(&mut command)?;
        let words = shell_words(&answer).ok_or_else(|| Error::new("pkg-config wrote an unterminated quote"))?;
        context.vet_cgo_flags(verb, &words).map_err(Error::new)?;
        Ok(words)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn generated(&self, name: &str) -> Result<Source, Error> {
        let path = self.path(name);
        Ok(Source { name: name.into(), text: fs::read(&path).map_err(Error::io(&path))? })
    }

    /// The system limits the length of an argument, so a long one reaches a tool of Go's through a file.
    fn fitting(&self, argument: String) -> Result<String, Error> {
        if argument.len() <= MAX_ARGUMENT {
            return Ok(argument);
        }
        let (path, escaped) = (self.path("argument"), argument.replace('\\', r"\\"));
        let text = match self.builder.context.toolchain.release.quotes_response_files {
            true => format!("\"{}\"", escaped.replace('"', "\\\"")),
            false => escaped,
        };
        fs::write(&path, text).map_err(Error::io(&path))?;
        Ok(format!("@{}", path.display()))
    }

    /// The plain Go that stands for the files that import "C".
    pub fn translate(&self, files: &[PathBuf]) -> Result<Vec<Source>, Error> {
        let (package, flags) = (self.package, &self.flags);
        let mut command = self.builder.tool("cgo");
        command.current_dir(&package.dir).env("PWD", &package.dir).env("CC", self.builder.c_compiler(false));
        command.env("TERM", "dumb").env("CGO_LDFLAGS", "");
        command.arg("-objdir").arg(self.scratch.path()).args(["-importpath", &package.path]);
        for (path, switch) in [("runtime/cgo", "-import_runtime_cgo=false"), ("syscall", "-import_syscall=false")] {
            command.args((!package.imports.contains_key(&path.into())).then_some(switch));
        }
        command.arg(format!("-trimpath={}", self.rewrites));
        if self.builder.flags.mode.is_library() && package.is_program {
            command.arg("-exportheader").arg(self.path(HEADER));
        }
        let linker: Vec<_> = flags.linker.iter().map(|flag| quote(flag.as_bytes())).collect();
        command
            .arg(self.fitting(format!("-ldflags={}", linker.join(" ")))?)
            .args(["--", "-I"])
            .arg(self.scratch.path());
        self.builder.run_tool(command.args(&flags.preprocessor).args(&flags.c).args(files))?;
        let translated = files.iter().map(|file| format!("{}.cgo1.go", stem(file)));
        ["_cgo_gotypes.go".to_owned()].into_iter().chain(translated).map(|name| self.generated(&name)).collect()
    }

    /// The members that the C code adds to the archive, and the Go file that names the shared libraries that it needs.
    /// The C code may refer to the `prebuilt` objects.
    pub fn compile(&self, files: &[PathBuf], prebuilt: &[&Path]) -> Result<(Vec<Member>, Option<Source>), Error> {
        let generated = files.iter().map(|file| format!("{}.cgo2.c", stem(file)));
        let generated = ["_cgo_main.c", "_cgo_export.c"].map(str::to_owned).into_iter().chain(generated);
        let own = self.package.files.foreign.iter().map(|SourceFile { path, .. }| path.clone());
        let sources: Vec<_> = generated.map(|name| self.path(&name)).chain(own).collect();
        let names: Vec<_> = (0..sources.len()).map(|number| format!("_x{number:03}.o")).collect();
        let compile = |(source, name): (&PathBuf, &String)| self.compile_file(source, name);
        self.builder.pool.install(|| sources.par_iter().zip(&names).try_for_each(compile))?;

        let read = |name: &String| Ok((name.clone(), self.generated(name)?.text));
        let mut members = names[1..].iter().map(read).collect::<Result<Vec<_>, Error>>()?;
        let imports = self.dynamic_imports(&names, prebuilt, sources.iter().any(|source| is_cxx(source)))?;
        if imports.is_none() {
            // Go's linker then leaves the whole link to the system's.
            members.push(("dynimportfail".to_owned(), Vec::new()));
        }
        if self.path(HEADER).exists() {
            members.push(read(&HEADER.to_owned())?);
        }
        if self.prefers_external_link() {
            members.push(("preferlinkext".to_owned(), Vec::new()));
        }
        Ok((members, imports))
    }

    /// Go's linker would not obey such flags.
    fn prefers_external_link(&self) -> bool {
        let (context, CgoFlags { c, cxx, linker, .. }) = (self.builder.context, &self.flags);
        let is_static =
            |flag: &String| matches!(flag.strip_prefix("-Wl,").unwrap_or(flag), "-static" | "--static" | "-Bstatic");
        let is_unusual = |flags: &[String]| {
            !are_ordinary_cgo_flags("CFLAGS", flags) || flags.iter().any(|flag| flag.starts_with("-flto"))
        };
        let links_oddly =
            c.iter().chain(cxx).chain(linker).any(is_static) || !are_ordinary_cgo_flags("LDFLAGS", linker);
        is_unusual(c) || is_unusual(cxx) || context.toolchain.release.links_unusual_flags_externally && links_oddly
    }

    fn compiler(&self, for_cxx: bool) -> Result<Command, Error> {
        let target = &self.builder.context.target;
        let mut command = self.builder.c_command(for_cxx)?;
        command.current_dir(&self.package.dir);
        command.args((target.processor.c_flags)(target.os)).args(match target.os {
            "darwin" => vec!["-fPIC", "-fno-common"],
            "windows" => vec![self.builder.context.toolchain.release.windows_threads_flag],
            _ => vec!["-fPIC", "-pthread"],
        });
        Ok(command)
    }

    fn compile_file(&self, source: &Path, object: &str) -> Result<(), Error> {
        let (package, for_cxx) = (self.package, is_cxx(source));
        let mut command = self.compiler(for_cxx)?;
        // Neither the scratch folder's name nor chance may reach the object.
        command.arg(format!("-ffile-prefix-map={}=/tmp/go-build", self.scratch.path().display()));
        command.arg(format!("-frandom-seed={}/{object}", package.path)).arg("-gno-record-gcc-switches");
        // The last that fits applies.
        for (old, new) in self.trimmed_tree().iter().chain(self.rewrites.0.iter().rev()) {
            command.arg(format!("-ffile-prefix-map={}={}", old.display(), Path::new("/_").join(new).display()));
        }
        command.arg("-I").arg(&package.dir).arg("-I").arg(self.scratch.path()).args(&self.flags.preprocessor);
        command.args(if for_cxx { &self.flags.cxx } else { &self.flags.c });
        self.builder.run_tool(command.arg("-o").arg(self.path(object)).arg("-c").arg(source))
    }

    /// Under `-trimpath`, the tree round the package, from which it may include headers, and what stands for that.
    fn trimmed_tree(&self) -> Option<(PathBuf, PathBuf)> {
        let package = Some(self.package).filter(|_| self.builder.flags.trim_paths)?;
        let vendor = package.dir.ancestors().nth(package.path.split('/').count());
        match &package.module {
            Some(module) if let Some(dir) = &module.dir => Some((dir.clone(), module.id.to_string().into())),
            Some(_) => Some((vendor?.to_owned(), "vendor".into())),
            None if package.standard => Some((self.builder.context.toolchain.root.clone(), "GOROOT".into())),
            None => Some((self.builder.context.gopath_of(package)??.to_owned(), "GOPATH".into())),
        }
    }

    /// Links the C code alone, to see what it takes from shared libraries. `None` if it needs more than that.
    fn dynamic_imports(&self, objects: &[String], prebuilt: &[&Path], has_cxx: bool) -> Result<Option<Source>, Error> {
        let (program, imports) = (self.path("_cgo_.o"), "_cgo_import.go");
        let mut link = self.compiler(has_cxx)?;
        link.arg("-o").arg(&program).args(objects.iter().map(|name| self.path(name)));
        link.args(prebuilt).args(&self.flags.linker);
        if self.builder.ask_tool(&mut link).is_err() {
            return Ok(None);
        }
        let mut command = self.builder.tool("cgo");
        command.args(["-dynpackage", &self.package.name]).arg("-dynimport").arg(program);
        command.args((self.package.standard && self.package.path.as_str() == "runtime/cgo").then_some("-dynlinker"));
        self.builder.run_tool(command.arg("-dynout").arg(self.path(imports)))?;
        self.generated(imports).map(Some)
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
