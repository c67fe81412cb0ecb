//! `go build -toolexec=ingot`: the go command runs each of its tools through ingot, which replaces only the compiler.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use ingot_driver::Depth;
use ingot_load::{Env, Error};

use super::{Outcome, go_command};

/// Before the tool, it says that only types are wanted.
const TYPES_ONLY: &str = "--types-only";

/// For the go command's `vet`, `fix` and `list`, which read what the compiler writes but link nothing.
pub fn flag_for_types() -> io::Result<String> {
    let own = std::env::current_exe()?.display().to_string();
    let quote = if own.contains('\'') { '"' } else { '\'' };
    Ok(format!("-toolexec={quote}{own}{quote} {TYPES_ONLY}"))
}

/// The go command names its own tools by absolute paths, and asks the C compiler for its version with `-###`.
pub fn is_tool_call(words: &[String]) -> bool {
    words.first().is_some_and(|tool| tool == TYPES_ONLY || Path::new(tool).is_absolute() && Path::new(tool).is_file())
        || words.iter().skip(1).any(|word| word == "-###")
}

pub fn run(env: &Env, words: &[String]) -> Outcome {
    let (depth, tool, arguments) = match words {
        [first, tool, arguments @ ..] if first == TYPES_ONLY => (Depth::Types, Path::new(tool), arguments),
        _ => (Depth::Code, Path::new(&words[0]), &words[1..]),
    };
    let output = arguments.iter().skip_while(|word| *word != "-o").nth(1);
    match tool.file_stem().and_then(|name| name.to_str()) {
        Some("compile") if arguments == ["-V=full"] => {
            Ok(writeln!(io::stdout(), "{}", ingot_driver::compiler_version(env, depth)?)?)
        }
        Some("compile") => Ok(io::stderr().write_all(ingot_driver::compile_for_go(env, arguments, depth)?.as_bytes())?),
        Some("asm") if let (Depth::Types, Some(output)) = (depth, output) => {
            Ok(_ = File::create(output).map_err(Error::io(output.as_ref()))?)
        }
        _ => go_command::pass_on(Command::new(tool).args(arguments)),
    }
}
