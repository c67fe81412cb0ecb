//! The command line.

mod args;
mod back_end;
mod build;
mod build_events;
mod fetch;
mod generate;
mod go_command;
mod go_flags;
mod interrupt;
mod list;
mod prove;
mod settings;
mod setup;
mod test;
mod tool;
mod toolexec;
mod validate;

use std::io;
use std::mem::ManuallyDrop;
use std::path::MAIN_SEPARATOR;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use ingot_base::{DataLayout, Session};
use ingot_driver::Cache;
use ingot_load::Target;
use ingot_load::{Env, Error};

use args::{Cli, Command};

/// Why a command did not succeed.
enum Failure {
    Errors(Vec<Error>),
    /// The cause has been shown.
    Status(u8),
}

type Outcome<T = ()> = Result<T, Failure>;

impl From<Vec<Error>> for Failure {
    fn from(errors: Vec<Error>) -> Failure {
        Failure::Errors(errors)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Errors(vec![error])
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        if error.kind() == io::ErrorKind::BrokenPipe { Failure::Status(1) } else { Error::new(error).into() }
    }
}

impl Failure {
    /// Prints the errors, and returns the exit status.
    fn show(self) -> u8 {
        match self {
            Failure::Errors(errors) => eprint!("{}", describe_errors(&errors).concat()),
            Failure::Status(status) => return status,
        }
        1
    }
}

/// The lines of each error.
fn describe_errors(errors: &[Error]) -> Vec<String> {
    let describe = |error: &Error| match error.pos {
        Some(_) => with_short_paths(&format!("{error}\n")),
        None => format!("ingot: {error}\n"),
    };
    errors.iter().map(describe).collect()
}

/// Leaves out the current folder where it begins a word, but writes `./` before a file in it, as the go command does.
fn with_short_paths(text: &str) -> String {
    let Some(here) = setup::current_folder().ok().filter(|dir| dir.parent().is_some()) else { return text.into() };
    let here = format!("{}{MAIN_SEPARATOR}", here.display());
    let mut pieces = text.split(&here);
    let mut short = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let begins_word = short.chars().next_back().is_none_or(char::is_whitespace);
        let is_below = piece.split([':', ' ', '\n']).next().is_some_and(|path| path.contains(MAIN_SEPARATOR));
        short += &match (begins_word, is_below) {
            (true, true) => piece.to_owned(),
            (true, false) => format!(".{MAIN_SEPARATOR}{piece}"),
            (false, _) => format!("{here}{piece}"),
        };
    }
    short
}

pub fn main() -> ExitCode {
    run().map_or_else(|failure| ExitCode::from(failure.show()), |()| ExitCode::SUCCESS)
}

/// Obeys and removes a `-C dir` that stands before the command or right after it.
fn change_folder(words: &mut Vec<String>) -> Result<(), Error> {
    for at in 0..2 {
        let (folder, count) = match words.get(at).and_then(|word| go_flags::split_flag(word)) {
            Some(("C", Some(folder))) => (folder, 1),
            Some(("C", None)) if let Some(folder) = words.get(at + 1) => (folder.as_str(), 2),
            _ => continue,
        };
        std::env::set_current_dir(folder).map_err(Error::io(folder.as_ref()))?;
        words.drain(at..at + count);
    }
    Ok(())
}

fn run() -> Outcome {
    let env = Env::from_process();
    let words: Result<Vec<_>, _> = std::env::args_os().skip(1).map(|word| word.into_string()).collect();
    let mut words = words.map_err(|word| Error::new(format_args!("argument {} is not UTF-8", word.display())))?;
    if let Some(name) = ingot_opt::unknown_skipped_step() {
        return Err(Error::new(format_args!(
            "INGOT_SKIP: there is no step {name:?}: `ingot passes` lists the chief ones"
        ))
        .into());
    }
    let is_command = |word: &String| Cli::command().find_subcommand(word).is_some();
    if !words.first().is_some_and(is_command) && toolexec::is_tool_call(&words) {
        return toolexec::run(&env, &words);
    }
    change_folder(&mut words)?;
    if go_command::takes(&env, &words) {
        return go_command::run(&env, &words);
    }
    let words = if words.first().is_some_and(|word| back_end::has_command(word)) {
        [vec!["ingot".to_owned()], words].concat()
    } else {
        go_flags::translate(Cli::command(), &words, env.get("GOFLAGS").unwrap_or_default())
            .unwrap_or_else(|error| error.exit())
    };
    let command = Cli::parse_from(words).command;
    match Target::from_env(&env).map(|target| target.processor.layout) {
        // A position holds a name of the session, so errors are shown inside it. Freeing it would only take time.
        Ok(layout) if compiles_for_target(&command) && layout != DataLayout::current() => {
            let session = ManuallyDrop::new(Session::with_layout(layout));
            session.enter(|| obey(env, command).map_err(|failure| Failure::Status(failure.show())))
        }
        _ => obey(env, command),
    }
}

/// The others read no Go, or build a tool for this machine.
fn compiles_for_target(command: &Command) -> bool {
    let names_go = |packages: &[String]| !packages.iter().any(|word| word.ends_with(".ssa"));
    match command {
        Command::BackEnd(back_end::Command::View(args)) => names_go(&args.what.packages),
        Command::Validate(args) => names_go(&args.what.packages),
        Command::BackEnd(_) | Command::Tool(_) | Command::Prove(_) | Command::Fuzz(_) => false,
        _ => true,
    }
}

fn obey(env: Env, command: Command) -> Outcome {
    match command {
        Command::Build(args) => build_events::report(args.what.flags.json, build::build(env, &args)),
        Command::Install(args) => build_events::report(args.flags.json, build::install(env, &args)),
        Command::Run(args) => build_events::report(args.flags.json, build::run(env, &args)),
        Command::Check(args) => build_events::report(args.flags.json, build::check(env, &args)),
        Command::Tool(args) => tool::run(env, args),
        Command::Test(args) => test::test(env, &args),
        Command::List(args) => list::list(env, &args),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "ingot", &mut io::stdout());
            Ok(())
        }
        Command::BackEnd(command) => back_end::run(env, command),
        Command::Prove(args) => prove::prove(&env, &args),
        Command::Validate(args) => validate::validate(env, args),
        Command::Fuzz(args) => prove::fuzz(&args),
        Command::Version => settings::version(),
        Command::Env(args) => settings::env(&env, &args),
        Command::Clean { cache: false, testcache: true } => Ok(Cache::locate(&env)?.forget_test_results()?),
        Command::Clean { .. } => Ok(Cache::locate(&env)?.clear()?),
    }
}
