//! `go build -toolexec=ingot`: the go command runs each of its tools through ingot, which replaces only the compiler.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use ingot_load::{Env, Error};

use super::{Outcome, go_command};

/// The go command names its own tools by absolute paths, and asks the C compiler for its version with `-###`.
pub fn is_tool_call(words: &[String]) -> bool {
    words.first().is_some_and(|tool| Path::new(tool).is_absolute() && Path::new(tool).is_file())
        || words.iter().skip(1).take(2).any(|word| word == "-###")
}

pub fn run(env: &Env, tool: &Path, arguments: &[String]) -> Outcome {
    let is_question = matches!(arguments, [only] if only == "-V=full" || only == "-flags");
    match tool.file_stem().and_then(|name| name.to_str()) {
        Some("compile") if is_question => Ok(writeln!(io::stdout(), "{}", ingot_driver::compiler_version(env)?)?),
        Some("compile") => Ok(io::stderr().write_all(ingot_driver::compile_for_go(env, arguments)?.as_bytes())?),
        Some("vet") if !is_question => {
            Err(Error::new("vet reads only the stock compiler's export data: give go test the flag -vet=off").into())
        }
        _ => go_command::pass_on(Command::new(tool).args(arguments)),
    }
}
