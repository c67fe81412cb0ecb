//! `-json`: what a build has to say, in the go command's events.

use std::io::{self, Write};

use ingot_base::Name;
use ingot_load::Error;
use serde_json::json;

use super::{Failure, Outcome, describe_errors};

pub fn write_output(out: &mut impl Write, package: &str, text: &str) -> io::Result<()> {
    let lines =
        text.split_inclusive('\n').map(|line| json!({"ImportPath": package, "Action": "build-output", "Output": line}));
    out.write_all(String::from_iter(lines.map(|event| format!("{event}\n"))).as_bytes())
}

/// The errors of each package are together. `package` has those that name none.
pub fn write_failures(out: &mut impl Write, package: Name, errors: &[Error]) -> io::Result<()> {
    for errors in errors.chunk_by(|one, other| one.package == other.package) {
        let package = errors[0].package.unwrap_or(package);
        write_output(out, &package, &format!("# {package}\n{}", describe_errors(errors).concat()))?;
        writeln!(out, "{}", json!({"ImportPath": package.as_str(), "Action": "build-fail"}))?;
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
