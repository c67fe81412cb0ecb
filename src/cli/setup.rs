//! What the commands that load and compile packages share.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ingot_driver::{BuildFlags, Builder, Event, LinkerFlags, split_quoted};
use ingot_load::{Context, Coverage, Env, Error, Graph, Loader, ModFlag, PackageId, Settings, Target};

use super::Outcome;
use super::args::{CompileFlags, LoadFlags};

pub fn context(env: Env, flags: &LoadFlags) -> Outcome<Context> {
    context_with(env, flags, Settings::default())
}

/// What a command adds to the flags that all share.
#[derive(Default)]
pub struct Extras {
    pub coverage: bool,
    /// A module to build in instead of the current one.
    pub module: Option<PathBuf>,
}

pub fn context_to_compile(env: Env, flags: &CompileFlags, extras: Extras) -> Outcome<Context> {
    let CompileFlags { cover, covermode, coverpkg, ldflags, load, .. } = flags;
    let mode = covermode.as_deref().unwrap_or(if load.race { "atomic" } else { "set" });
    if load.race && mode != "atomic" {
        return Err(Error::new("-covermode must be atomic when -race is on").into());
    }
    let patterns = coverpkg.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect();
    let is_on = *cover || covermode.is_some() || coverpkg.is_some() || extras.coverage;
    let coverage = is_on.then(|| Coverage { mode: mode.to_owned(), patterns });
    let external_link = ldflags.iter().any(LinkerFlags::ask_for_external_link);
    context_with(env, load, Settings { coverage, external_link, module: extras.module, ..Settings::default() })
}

fn context_with(env: Env, flags: &LoadFlags, settings: Settings) -> Outcome<Context> {
    if let Some(directory) = &flags.directory {
        std::env::set_current_dir(directory).map_err(Error::io(directory))?;
    }
    let tags = flags.tags.iter().flat_map(|tags| tags.split([',', ' '])).filter(|tag| !tag.is_empty());
    let settings = Settings {
        tags: tags.map(str::to_owned).collect(),
        mod_flag: flags.mod_mode.as_deref().map(|mode| match mode {
            "vendor" => ModFlag::Vendor,
            "mod" => ModFlag::Mod,
            _ => ModFlag::Readonly,
        }),
        mod_file: flags.modfile.clone(),
        race: flags.race,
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

/// Builds one of the tools that Go ships only as source, for this machine whatever the target.
pub fn tool_from_source(context: &Context, name: &str) -> Result<PathBuf, Vec<Error>> {
    let (context, flags) = (context.for_host_tools()?, BuildFlags::default());
    let mut loader = Loader::new(&context);
    let named = loader.load(&[format!("cmd/{name}")]);
    let graph = loader.finish()?;
    Builder::new(&context, &flags, &|_| {})?.build_to_run(&graph, named[0])
}

/// The graph of what the arguments name, and those packages.
pub fn load(context: &Context, arguments: &[String]) -> Outcome<(Graph, Vec<PackageId>)> {
    let mut loader = Loader::new(context);
    let named = load_into(&mut loader, arguments);
    Ok((loader.finish()?, named))
}

pub fn load_into(loader: &mut Loader, arguments: &[String]) -> Vec<PackageId> {
    let named = loader.load(arguments);
    for pattern in &loader.unmatched {
        eprintln!("ingot: warning: \"{pattern}\" matched no packages");
    }
    named
}

/// Calls `work` with a builder that shows its progress. With `verbose`, it names each package too.
pub fn with_builder<T>(
    context: &Context,
    flags: &CompileFlags,
    verbose: bool,
    work: impl FnOnce(&Builder) -> Outcome<T>,
) -> Outcome<T> {
    let build_flags = BuildFlags {
        jobs: flags.jobs,
        rebuild_all: flags.rebuild_all,
        trim_paths: flags.trimpath,
        position_independent: flags.buildmode.as_deref() == Some("pie"),
        record_revision: flags.buildvcs.as_ref().and_then(|when| when.parse().ok()),
        listing: flags.listing,
        compiler: flags.gcflags.clone(),
        linker: flags.ldflags.clone(),
    };
    let progress = Progress { bar: ProgressBar::hidden(), verbose, trace: flags.trace };
    if flags.timings {
        ingot_opt::start_timing();
    }
    let outcome = work(&Builder::new(context, &build_flags, &|event| progress.show(event))?);
    if flags.timings {
        print_timings();
    }
    outcome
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
    // As under the go command, a program that runs `go` gets the one that it was built with.
    let path = [context.toolchain.root.join("bin")].into_iter().chain(context.env.path_list("PATH"));
    command.args(words).env("PATH", std::env::join_paths(path).map_err(Error::new)?);
    if std::env::var_os("GOROOT").is_some() {
        command.env("GOROOT", &context.toolchain.root);
    }
    Ok(command)
}

struct Progress {
    /// It draws only on a terminal.
    bar: ProgressBar,
    verbose: bool,
    trace: bool,
}

impl Progress {
    fn show(&self, event: Event) {
        let bar = &self.bar;
        match event {
            Event::Planned(0) => {}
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
            Event::Command(_) => {}
            Event::Report(text) => bar.suspend(|| eprint!("{}", super::with_short_paths(text))),
        }
    }
}
