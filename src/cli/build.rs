//! `build`, `install`, `run` and `check`.

use std::path::{Path, PathBuf};

use ingot_driver::Output;
use ingot_load::{Context, Env, Error, Graph, PackageId, Target};

use super::args::{BuildArgs, CompileFlags, PackageArgs, RunArgs};
use super::interrupt::Interrupt;
use super::setup::{Extras, context_to_compile, launcher, load, with_builder};
use super::{Failure, Outcome, go_command};

/// The value of `-o` that asks for no file.
pub const NOWHERE: &str = "/dev/null";

pub fn check(env: Env, PackageArgs { flags, packages }: &PackageArgs) -> Outcome {
    let context = context_to_compile(env, flags, Extras::default())?;
    let (graph, named) = load(&context, packages)?;
    with_builder(&context, flags, flags.verbose, |builder| Ok(builder.check(&graph, &named)?))
}

pub fn build(env: Env, BuildArgs { output, what: PackageArgs { flags, packages } }: &BuildArgs) -> Outcome {
    let context = context_to_compile(env, flags, Extras::default())?;
    let (graph, named) = load(&context, packages)?;
    let discard = || with_builder(&context, flags, flags.verbose, |it| Ok(it.build_and_discard(&graph, &named)?));
    let outputs = match (output, &named[..]) {
        (None, [_]) => programs_in(&context, &context.cwd, &graph, &named),
        (None, _) => return discard(),
        (Some(path), _) if names_folder(path) => programs_in(&context, &context.cwd.join(path), &graph, &named),
        (Some(path), &[package]) => vec![Output { package, path: context.cwd.join(path) }],
        (Some(path), _) if path == Path::new(NOWHERE) => return discard(),
        (Some(path), _) => {
            return Err(
                Error::new(format_args!("-o {}: a file takes one package; name a directory", path.display())).into()
            );
        }
    };
    with_builder(&context, flags, flags.verbose, |builder| Ok(builder.build(&graph, &named, &outputs)?))
}

pub fn install(env: Env, PackageArgs { flags, packages }: &PackageArgs) -> Outcome {
    let (context, graph, named) = load_or_fetch(env, flags, packages)?;
    let outputs = programs_in(&context, &install_folder(&context)?, &graph, &named);
    with_builder(&context, flags, flags.verbose, |builder| Ok(builder.build(&graph, &named, &outputs)?))
}

/// Also takes `path@version`, which is built apart from the current module.
fn load_or_fetch(env: Env, flags: &CompileFlags, packages: &[String]) -> Outcome<(Context, Graph, Vec<PackageId>)> {
    let (module, paths) = go_command::fetch(&env, packages)?.unzip();
    let extras = Extras { module: module.as_ref().map(|folder| folder.path().to_owned()), ..Extras::default() };
    let context = context_to_compile(env, flags, extras)?;
    let (graph, named) = load(&context, paths.as_deref().unwrap_or(packages))?;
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

fn programs_in(context: &Context, folder: &Path, graph: &Graph, named: &[PackageId]) -> Vec<Output> {
    let programs = named.iter().filter(|&&package| graph[package].is_program && !graph[package].files.go.is_empty());
    let path = |package| folder.join(graph[package].executable_name() + context.target.executable_suffix());
    programs.map(|&package| Output { package, path: path(package) }).collect()
}

pub fn run(env: Env, RunArgs { flags, exec, words }: &RunArgs) -> Outcome {
    let (packages, arguments) = words.split_at(words.iter().take_while(|word| word.ends_with(".go")).count().max(1));
    if let Some(file) = packages.iter().find(|word| word.ends_with("_test.go")) {
        return Err(Error::new(format_args!("cannot run *_test.go files ({file}); use ingot test")).into());
    }
    let (context, graph, named) = load_or_fetch(env, flags, packages)?;
    let package = match named[..] {
        [package] if graph[package].is_program => package,
        [package] => {
            return Err(Error::new(format_args!("package {} is not a main package", graph[package].path)).into());
        }
        _ => return Err(Error::new(format_args!("{} must match exactly one package", packages[0])).into()),
    };
    let program = with_builder(&context, flags, flags.verbose, |builder| Ok(builder.build_to_run(&graph, package)?))?;
    let mut command = launcher(&context, exec.as_deref(), &program)?;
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
