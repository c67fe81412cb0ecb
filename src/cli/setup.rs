//! What the commands that load and compile packages share.

use std::env::consts::EXE_SUFFIX;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ingot_driver::{BuildFlags, BuildMode, Builder, Cache, Event, ToolFlags, split_quoted};
use ingot_load::{Context, Coverage, Env, Error, Graph, Loader, ModFlag, PackageId, Settings, Target, is_this_program};

use super::args::{CompileFlags, LoadFlags};
use super::{Outcome, build_events};

/// `patterns` are those that will be loaded.
pub fn context(env: Env, flags: &LoadFlags, patterns: &[String]) -> Outcome<Context> {
    context_with(env, flags, Settings { patterns: patterns.to_vec(), ..Settings::default() })
}

/// What a command adds to the flags that all share.
#[derive(Default)]
pub struct Extras {
    pub with_tests: bool,
    pub coverage: bool,
    /// A module to build in instead of the current one.
    pub module: Option<PathBuf>,
}

impl CompileFlags {
    pub fn mode(&self) -> BuildMode {
        BuildMode::ALL.into_iter().find(|mode| self.buildmode.as_deref() == Some(mode.name())).unwrap_or_default()
    }

    /// For the commands that run or install what they build.
    pub fn refuse_library(&self) -> Result<(), Error> {
        match self.mode() {
            mode if mode.is_library() => Err(Error::new(format_args!("-buildmode={} is only for build", mode.name()))),
            _ => Ok(()),
        }
    }
}

pub fn context_to_compile(env: Env, flags: &CompileFlags, patterns: &[String], extras: Extras) -> Outcome<Context> {
    let CompileFlags { cover, covermode, coverpkg, ldflags, load, .. } = flags;
    let mode = covermode.as_deref().unwrap_or(if load.race { "atomic" } else { "set" });
    if load.race && mode != "atomic" {
        return Err(Error::new("-covermode must be atomic when -race is on").into());
    }
    let covered = coverpkg.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect();
    let is_on = *cover || covermode.is_some() || coverpkg.is_some() || extras.coverage;
    let needs_cgo = flags.mode().is_library()
        || flags.mode() == BuildMode::PositionIndependent
            && ingot_load::Target::from_env(&env)?.processor.pie_needs_cgo;
    let settings = Settings {
        patterns: patterns.to_vec(),
        with_tests: extras.with_tests,
        threads: flags.jobs,
        coverage: is_on.then(|| Coverage { mode: mode.to_owned(), patterns: covered }),
        external_link: needs_cgo || ldflags.iter().any(ToolFlags::ask_for_external_link),
        module: extras.module,
        ..Settings::default()
    };
    let context = context_with(env, load, settings)?;
    if load.race && flags.mode() == BuildMode::PositionIndependent && context.target.os != "darwin" {
        return Err(
            Error::new(format_args!("-buildmode=pie cannot be used with -race on {}", context.target.os)).into()
        );
    }
    let Target { os, arch, processor, .. } = context.target;
    // Windows relocates any code.
    if flags.mode() != BuildMode::Executable && !processor.is_position_independent && os != "windows" {
        return Err(
            Error::new(format_args!("-buildmode={} is not supported on {os}/{arch}", flags.mode().name())).into()
        );
    }
    if needs_cgo && !context.target.cgo {
        return Err(Error::new(format_args!("-buildmode={} needs cgo: set CGO_ENABLED=1", flags.mode().name())).into());
    }
    Ok(context)
}

fn context_with(env: Env, flags: &LoadFlags, settings: Settings) -> Outcome<Context> {
    if let Some(directory) = &flags.directory {
        std::env::set_current_dir(directory).map_err(Error::io(directory))?;
    }
    let tags = flags.tags.iter().flat_map(|tags| tags.split([',', ' '])).filter(|tag| !tag.is_empty());
    let settings = Settings {
        tags: tags.map(str::to_owned).collect(),
        mod_flag: ModFlag::ALL.into_iter().find(|flag| flags.mod_mode.as_deref() == Some(flag.name())),
        mod_file: flags.modfile.clone().filter(|_| settings.module.is_none()),
        writable_modules: flags.modcacherw,
        overlay: flags.overlay.clone(),
        race: flags.race,
        memory: Cache::locate(&env).ok().map(|cache| Arc::new(cache) as _),
        ..settings
    };
    Ok(Context::new(env, current_folder()?, settings)?)
}

/// As the shell names it, which may be through a link.
pub fn current_folder() -> io::Result<PathBuf> {
    let real = std::env::current_dir()?;
    let is_plain = |path: &PathBuf| path.is_absolute() && !path.iter().any(|element| element == "..");
    let named = std::env::var_os("PWD").map(PathBuf::from).filter(is_plain);
    Ok(named.filter(|path| path.canonicalize().is_ok_and(|it| it == real)).unwrap_or(real))
}

/// The graph of what the arguments name, and those packages.
pub fn load(context: &Context, arguments: &[String]) -> Outcome<(Graph, Vec<PackageId>)> {
    let mut loader = Loader::new(context);
    let named = load_into(&mut loader, arguments);
    Ok((loader.finish()?, named))
}

/// As `load`, but a package that has only tests must not be named by itself.
pub fn load_to_build(context: &Context, arguments: &[String]) -> Outcome<(Graph, Vec<PackageId>)> {
    let mut loader = Loader::new(context);
    let named = load_into(&mut loader, arguments);
    let (singled_out, graph) = (std::mem::take(&mut loader.singled_out), loader.finish()?);
    match singled_out.into_iter().find(|&id| graph[id].files.go.is_empty()) {
        Some(id) => Err(Error::new(format_args!("no non-test Go files in {}", graph[id].dir.display())).into()),
        None => Ok((graph, named)),
    }
}

pub fn load_into(loader: &mut Loader, arguments: &[String]) -> Vec<PackageId> {
    let named = loader.load(arguments);
    for pattern in &loader.unmatched {
        eprintln!("ingot: warning: \"{pattern}\" matched no packages");
    }
    named
}

/// What packages are built for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Programs,
    /// `-v` is then for the tests.
    Tests,
    Fuzzing,
    /// `-v` and the progress are then of the verdicts.
    Validation,
}

/// Calls `work` with a builder that shows its progress.
pub fn with_builder<T>(
    context: &Context,
    flags: &CompileFlags,
    purpose: Purpose,
    work: impl FnOnce(&Builder) -> Outcome<T>,
) -> Outcome<T> {
    let build_flags = BuildFlags {
        jobs: flags.jobs,
        rebuild_all: flags.rebuild_all,
        trim_paths: flags.trimpath,
        mode: flags.mode(),
        profile: flags.load.pgo.clone().unwrap_or_default(),
        dry_run: flags.dry_run,
        work: flags.work.then(|| work_folder(&context.env)).transpose()?,
        guide_fuzzer: purpose == Purpose::Fuzzing,
        assembler: flags.asmflags.clone(),
        record_revision: flags.buildvcs.as_ref().and_then(|when| when.parse().ok()),
        listing: flags.listing,
        compiler: flags.gcflags.clone(),
        linker: flags.ldflags.clone(),
    };
    let verbose = flags.verbose && purpose == Purpose::Programs;
    let progress = Progress {
        bar: ProgressBar::hidden(),
        draws: purpose != Purpose::Validation,
        verbose,
        trace: flags.trace || flags.dry_run,
        json: flags.json,
    };
    if flags.timings {
        ingot_opt::start_timing();
    }
    let outcome = work(&Builder::new(context, &build_flags, &|event| progress.show(event))?);
    if flags.timings {
        print_timings();
    }
    outcome
}

fn work_folder(env: &Env) -> Result<PathBuf, Error> {
    let parent = env.path("GOTMPDIR").unwrap_or_else(std::env::temp_dir);
    let folder = tempfile::Builder::new().prefix("go-build").tempdir_in(&parent).map_err(Error::io(&parent))?.keep();
    eprintln!("WORK={}", folder.display());
    Ok(folder)
}

fn print_timings() {
    let timings = ingot_opt::timings();
    let total: f64 = timings.iter().map(|(_, time)| time.as_secs_f64()).sum();
    for (name, time) in timings {
        eprintln!("{:8.3} s {:5.1}%  {name}", time.as_secs_f64(), 100.0 * time.as_secs_f64() / total);
    }
    eprintln!("{total:8.3} s in all");
}

/// What runs the programs of another system or processor: the go command's convention first, then an emulator.
fn foreign_wrapper(context: &Context) -> Result<Option<PathBuf>, Error> {
    let target = &context.target;
    if (target.os, target.arch) == Target::host() {
        return Ok(None);
    }
    let names = [Some(format!("go_{}_{}_exec", target.os, target.arch)), target.emulator()];
    let find =
        |name: &String| context.env.path_list("PATH").into_iter().map(|dir| dir.join(name)).find(|path| path.is_file());
    match names.iter().flatten().find_map(find) {
        // The kernel may be set up to run them, or be the same.
        None if target.os == Target::host().0 => Ok(None),
        None => Err(Error::new(format_args!(
            "cannot run a {}/{} program here: name a wrapper with -exec",
            target.os, target.arch
        ))),
        found => Ok(found),
    }
}

/// The command that runs a program, through the value of `-exec` if there is one.
pub fn launcher(context: &Context, exec: Option<&str>, program: &Path) -> Result<Command, Error> {
    let wrapper = split_quoted(exec.unwrap_or_default()).map_err(|fault| Error::new(format_args!("-exec: {fault}")))?;
    let foreign = if wrapper.is_empty() { foreign_wrapper(context)? } else { None };
    let mut words = wrapper.iter().map(Path::new).chain(foreign.as_deref()).chain([program]);
    let mut command = Command::new(words.next().unwrap_or(program));
    offer_toolchain(context, command.args(words))?;
    Ok(command)
}

/// As under the go command, a program that runs `go` gets the toolchain that it was built with. If ingot is that `go`,
/// it stays so.
pub fn offer_toolchain(context: &Context, command: &mut Command) -> Result<(), Error> {
    let mut path = context.env.path_list("PATH");
    let first_go = path.iter().map(|folder| folder.join(format!("go{EXE_SUFFIX}"))).position(|go| go.is_file());
    let link = first_go.filter(|&at| is_this_program(&path[at].join(format!("go{EXE_SUFFIX}"))));
    path.insert(link.map_or(0, |at| at + 1), context.toolchain.root.join("bin"));
    command.env("PATH", std::env::join_paths(path).map_err(Error::new)?);
    let has_switched = context.env.path("GOROOT").as_ref() != Some(&context.toolchain.root);
    if link.is_some() || has_switched || std::env::var_os("GOROOT").is_some() {
        command.env("GOROOT", &context.toolchain.root);
    }
    Ok(())
}

struct Progress {
    /// It draws only on a terminal.
    bar: ProgressBar,
    draws: bool,
    verbose: bool,
    trace: bool,
    json: bool,
}

impl Progress {
    fn show(&self, event: Event) {
        let bar = &self.bar;
        match event {
            Event::Planned(count) if count == 0 || !self.draws => {}
            Event::Planned(count) => {
                bar.reset();
                bar.set_length(count as u64);
                let style = ProgressStyle::with_template("Compiling [{bar:24}] {pos}/{len} {wide_msg}");
                bar.set_style(style.expect("the template is valid").progress_chars("=> "));
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            Event::Started(path) => {
                bar.set_message(path.as_str());
                if self.verbose {
                    bar.suspend(|| eprintln!("{path}"));
                }
            }
            Event::Finished => bar.inc(1),
            Event::Done => bar.finish_and_clear(),
            Event::Command(command) if self.trace => bar.suspend(|| eprintln!("{command:?}")),
            Event::Step(step) if self.trace => bar.suspend(|| eprintln!("{step}")),
            Event::Command(_) | Event::Step(_) => {}
            Event::Report { package: Some(package), text } if self.json => {
                _ = build_events::write_output(&mut io::stdout(), &package, &super::with_short_paths(text));
            }
            Event::Report { text, .. } => bar.suspend(|| eprint!("{}", super::with_short_paths(text))),
        }
    }
}
