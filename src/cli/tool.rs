//! `tool`. Most of Go's tools come only as source, as do those that go.mod names, and ingot builds them.

use std::path::PathBuf;
use std::process::Command;

use ingot_base::Session;
use ingot_driver::{BuildFlags, Builder};
use ingot_load::{Context, Env, Error, Loader, program_name};

use super::args::{LoadFlags, ToolArgs};
use super::go_command::pass_on;
use super::interrupt::Interrupt;
use super::{Outcome, setup};

pub fn run(env: Env, args: ToolArgs) -> Outcome {
    let ToolArgs { dry_run, modfile, overlay, modcacherw, words } = args;
    let flags = LoadFlags { modfile, overlay, modcacherw, ..LoadFlags::default() };
    let context = setup::context(env.for_host(), &flags, &["tool".to_owned()])?;
    let Some((name, arguments)) = words.split_first() else {
        let modfile = flags.modfile.iter().flat_map(|file| ["-modfile".as_ref(), file.as_os_str()]);
        return pass_on(context.toolchain.go_command().arg("tool").args(modfile));
    };
    let (toolchain, is_word) = (&context.toolchain, name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    let program = match name {
        _ if is_word && toolchain.tool(name).is_file() => toolchain.tool(name),
        _ if is_word && toolchain.sources().join("cmd").join(name).is_dir() => from_source(&context, name)?,
        _ => build(&context, module_tool(&context, name)?)?,
    };
    if dry_run {
        println!("{}", [&[program.display().to_string()], arguments].concat().join(" "));
        return Ok(());
    }
    Interrupt::default().leave_to_children()?;
    let mut command = Command::new(program);
    setup::offer_toolchain(&context, &mut command)?;
    pass_on(command.args(arguments).env("GOROOT", &toolchain.root))
}

/// The import path of the tool that has this path or this name.
fn module_tool<'a>(context: &'a Context, name: &str) -> Result<&'a str, Error> {
    let mut paths: Vec<_> = context.tools().filter(|path| *path == name || program_name(path) == name).collect();
    paths.sort();
    paths.dedup();
    match paths[..] {
        [] => Err(Error::new(format_args!("no such tool {name:?}"))),
        [path] => Ok(path),
        _ if let Some(path) = paths.iter().find(|path| **path == name) => Ok(path),
        _ => Err(Error::new(format_args!("tool {name:?} is ambiguous; choose one of {paths:?}"))),
    }
}

/// Builds one of Go's own, for this machine whatever the target.
pub fn from_source(context: &Context, name: &str) -> Result<PathBuf, Vec<Error>> {
    let build = || build(&context.for_host_tools()?, &format!("cmd/{name}"));
    // The target's words may be narrower than this machine's, and a position holds a name of its session.
    Session::PROCESS.enter(|| build().map_err(|errors| errors.iter().map(Error::new).collect()))
}

fn build(context: &Context, path: &str) -> Result<PathBuf, Vec<Error>> {
    let mut loader = Loader::new(context);
    let named = loader.load(&[path.to_owned()]);
    let graph = loader.finish()?;
    let main = named.first().filter(|&&main| graph[main].is_program);
    let main = main.ok_or_else(|| Error::new(format_args!("package {path} is not a main package")))?;
    Builder::new(context, &BuildFlags::default(), &|_| {})?.program(&graph, *main)?.build_and_keep()
}
