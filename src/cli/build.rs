//! `build`, `install`, `run` and `check`.

use std::path::{Path, PathBuf};

use ingot_driver::{BuildMode, Output};
use ingot_load::{Context, Env, Error, Graph, PackageId, Target};

use super::args::{BuildArgs, CompileFlags, PackageArgs, RunArgs};
use super::fetch::fetch;
use super::interrupt::Interrupt;
use super::setup::{Extras, Purpose, context_to_compile, launcher, load, with_builder};
use super::{Failure, Outcome};

/// The value of `-o` that asks for no file.
pub const NOWHERE: &str = "/dev/null";

pub fn check(env: Env, PackageArgs { flags, packages }: &PackageArgs) -> Outcome {
    let context = context_to_compile(env, flags, packages, Extras::default())?;
    let (graph, named) = load(&context, packages)?;
    with_builder(&context, flags, Purpose::Programs, |builder| Ok(builder.check(&graph, &named)?))
}

pub fn build(env: Env, BuildArgs { output, what: PackageArgs { flags, packages } }: &BuildArgs) -> Outcome {
    let context = context_to_compile(env, flags, packages, Extras::default())?;
    let (graph, named) = load(&context, packages)?;
    if flags.mode().is_library() && !matches!(named[..], [package] if graph[package].is_program) {
        return Err(
            Error::new(format_args!("-buildmode={} takes exactly one main package", flags.mode().name())).into()
        );
    }
    let suffix = match flags.mode() {
        BuildMode::StaticLibrary => ".a",
        BuildMode::SharedLibrary => "",
        _ => context.target.executable_suffix(),
    };
    let discard = || with_builder(&context, flags, Purpose::Programs, |it| Ok(it.build_and_discard(&graph, &named)?));
    let outputs = match (output, &named[..]) {
        (None, [_]) => programs_in(&context.cwd, suffix, &graph, &named),
        (None, _) => return discard(),
        (Some(path), _) if path == Path::new(NOWHERE) => return discard(),
        (Some(path), _) if names_folder(path) => match programs_in(&context.cwd.join(path), suffix, &graph, &named) {
            programs if programs.is_empty() => return Err(Error::new("no main packages to build").into()),
            programs => programs,
        },
        (Some(path), &[package]) => vec![Output { package, path: context.cwd.join(path) }],
        (Some(path), _) => {
            return Err(
                Error::new(format_args!("-o {}: a file takes one package; name a directory", path.display())).into()
            );
        }
    };
    with_builder(&context, flags, Purpose::Programs, |builder| Ok(builder.build(&graph, &named, &outputs)?))
}

pub fn install(env: Env, PackageArgs { flags, packages }: &PackageArgs) -> Outcome {
    let (context, graph, named) = load_or_fetch(env, "install", flags, packages)?;
    let outputs = programs_in(&install_folder(&context)?, context.target.executable_suffix(), &graph, &named);
    with_builder(&context, flags, Purpose::Programs, |builder| Ok(builder.build(&graph, &named, &outputs)?))
}

/// Also takes `path@version`, which is built apart from the current module.
fn load_or_fetch(
    env: Env,
    verb: &str,
    flags: &CompileFlags,
    packages: &[String],
) -> Outcome<(Context, Graph, Vec<PackageId>)> {
    flags.refuse_library()?;
    let (module, paths) = fetch(&env, verb, &flags.load, packages)?.unzip();
    let packages = paths.as_deref().unwrap_or(packages);
    let extras = Extras { module: module.as_ref().map(|folder| folder.path().to_owned()), ..Extras::default() };
    let context = context_to_compile(env, flags, packages, extras)?;
    let (graph, named) = load(&context, packages)?;
    Ok((context, graph, named))
}

fn install_folder(Context { env, target, cwd, .. }: &Context) -> Result<PathBuf, Error> {
    let is_foreign = (target.os, target.arch) != Target::host();
    match (env.path("GOBIN"), env.gopath().first()) {
        (Some(_), _) if is_foreign => Err(Error::new("cannot install cross-compiled binaries when GOBIN is set")),
        (Some(folder), _) => Ok(cwd.join(folder)),
        (None, Some(gopath)) if is_foreign => Ok(gopath.join(format!("bin/{}_{}", target.os, target.arch))),
        (None, Some(gopath)) => Ok(gopath.join("bin")),
        (None, None) => Err(Error::new("no folder to install into: set GOBIN")),
    }
}

pub fn names_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

fn programs_in(folder: &Path, suffix: &str, graph: &Graph, named: &[PackageId]) -> Vec<Output> {
    let programs = named.iter().filter(|&&package| graph[package].is_program && !graph[package].files.go.is_empty());
    let path = |package| folder.join(graph[package].executable_name() + suffix);
    programs.map(|&package| Output { package, path: path(package) }).collect()
}

pub fn run(env: Env, RunArgs { flags, exec, words }: &RunArgs) -> Outcome {
    let (packages, arguments) = words.split_at(words.iter().take_while(|word| word.ends_with(".go")).count().max(1));
    if let Some(file) = packages.iter().find(|word| word.ends_with("_test.go")) {
        return Err(Error::new(format_args!("cannot run *_test.go files ({file}); use ingot test")).into());
    }
    let (context, graph, named) = load_or_fetch(env, "run", flags, packages)?;
    let package = match named[..] {
        [package] if graph[package].is_program => package,
        [package] => {
            return Err(Error::new(format_args!("package {} is not a main package", graph[package].path)).into());
        }
        _ => return Err(Error::new(format_args!("{} must match exactly one package", packages[0])).into()),
    };
    let program = with_builder(&context, flags, Purpose::Programs, |builder| {
        builder.program(&graph, package)?.build_and_keep().map_err(Failure::from)
    })?;
    let mut command = launcher(&context, exec.as_deref(), &program)?;
    if flags.dry_run {
        return Ok(eprintln!("{}", [&[program.display().to_string()], arguments].concat().join(" ")));
    }
    Interrupt::default().leave_to_children()?;
    let status = command.args(arguments).status().map_err(Error::io(Path::new(command.get_program())))?;
    if status.success() {
        return Ok(());
    }
    eprintln!("{}", describe(status));
    Err(Failure::Status(1))
}

/// In the go command's words, which scripts look for.
pub fn describe(status: std::process::ExitStatus) -> String {
    status.code().map_or_else(|| status.to_string(), |code| format!("exit status {code}"))
}
