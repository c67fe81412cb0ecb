//! `-json`: what a build has to say, in the go command's events.

use std::io::{self, Write};

use ingot_base::Name;
use ingot_load::Error;
use serde::Serialize;

use super::{Failure, Outcome, describe_errors};

/// Scripts count on the order of the fields.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Event<'a> {
    import_path: &'a str,
    action: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    output: &'a str,
}

impl Event<'_> {
    fn line(&self) -> String {
        serde_json::to_string(self).expect("it has only strings") + "\n"
    }
}

pub fn write_output(out: &mut impl Write, package: &str, text: &str) -> io::Result<()> {
    let lines =
        text.split_inclusive('\n').map(|output| Event { import_path: package, action: "build-output", output }.line());
    out.write_all(String::from_iter(lines).as_bytes())
}

/// The errors of each package are together. `package` has those that name none.
pub fn write_failures(out: &mut impl Write, package: Name, errors: &[Error]) -> io::Result<()> {
    for errors in errors.chunk_by(|one, other| one.package == other.package) {
        let package = errors[0].package.unwrap_or(package);
        write_output(out, &package, &format!("# {package}\n{}", describe_errors(errors).concat()))?;
        out.write_all(Event { import_path: &package, action: "build-fail", output: "" }.line().as_bytes())?;
    }
    Ok(())
}

/// Under `-json`, only the errors that are no package's are left for standard error.
pub fn report(is_json: bool, outcome: Outcome) -> Outcome {
    let errors = match outcome {
        Err(Failure::Errors(errors)) if is_json => errors,
        other => return other,
    };
    let (of_packages, others): (Vec<_>, Vec<_>) = errors.into_iter().partition(|error| error.package.is_some());
    write_failures(&mut io::stdout(), "".into(), &of_packages)?;
    Err(others.into())
}
