//! `build`, `install`, `run` and `check`.

use std::path::{Path, PathBuf};

use ingot_driver::{BuildMode, Output, check_replaceable};
use ingot_load::{Context, Env, Error, Graph, Package, PackageId, Target};

use super::args::{BuildArgs, CompileFlags, PackageArgs, RunArgs};
use super::fetch::fetch;
use super::interrupt::Interrupt;
use super::setup::{Extras, Purpose, context_to_compile, launcher, load, load_to_build, with_builder};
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
    let (graph, named) = load_to_build(&context, packages)?;
    let writes_executable = flags.buildmode.as_deref() == Some("exe") && output.is_some();
    if (flags.mode().is_library() || writes_executable && !output.as_deref().is_some_and(names_folder))
        && !matches!(named[..], [package] if graph[package].is_program)
    {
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
    let mut outputs = programs_in(Path::new(""), context.target.executable_suffix(), &graph, &named);
    let built_here = outputs.first().filter(|_| packages.is_empty()).map(|output| context.cwd.join(&output.path));
    for output in &mut outputs {
        output.path = install_folder(&context, &graph[output.package])?.join(&output.path);
    }
    with_builder(&context, flags, Purpose::Programs, |builder| Ok(builder.build(&graph, &named, &outputs)?))?;
    // As for the go command, a bare `install` amounts to moving what a bare `build` would have made.
    let is_stale_copy = |path: &PathBuf| {
        path.is_file()
            && check_replaceable(path).is_ok()
            && path.canonicalize().ok() != outputs[0].path.canonicalize().ok()
    };
    match built_here.filter(|path| !flags.dry_run && is_stale_copy(path)) {
        Some(path) => Ok(std::fs::remove_file(&path).map_err(Error::io(&path))?),
        None => Ok(()),
    }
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
    let (graph, named) =
        if packages.is_empty() && module.is_some() { Default::default() } else { load_to_build(&context, packages)? };
    Ok((context, graph, named))
}

fn install_folder(context @ Context { env, target, .. }: &Context, package: &Package) -> Result<PathBuf, Error> {
    let (is_foreign, entries) = ((target.os, target.arch) != Target::host(), env.gopath());
    match (env.path("GOBIN"), context.gopath_of(package).unwrap_or(entries.first().map(PathBuf::as_path))) {
        (Some(_), _) if is_foreign => Err(Error::new("cannot install cross-compiled binaries when GOBIN is set")),
        (Some(folder), _) if folder.is_relative() => Err(Error::new("cannot install: GOBIN must be an absolute path")),
        (Some(folder), _) => Ok(folder),
        (None, Some(gopath)) if is_foreign => Ok(gopath.join(format!("bin/{}_{}", target.os, target.arch))),
        (None, Some(gopath)) => Ok(gopath.join("bin")),
        (None, None) => Err(Error::new(format_args!("no folder to install {} into: set GOBIN", package.dir.display()))),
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
        eprintln!("{}", [&[program.display().to_string()], arguments].concat().join(" "));
        return Ok(());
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
