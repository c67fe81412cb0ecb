//! `ingot check` on each `errors/NAME.go` must name the lines that end in `// ERROR text`, with that text, and no other.

use std::fs;
use std::path::Path;

use libtest_mimic::{Failed, Trial};

use crate::harness::{Ran, file_trials, ingot};

pub fn trials() -> Vec<Trial> {
    file_trials("errors", check)
}

fn check(source: &Path) -> Result<(), Failed> {
    let name = source.file_name().unwrap().to_str().unwrap();
    let ran = Ran::of(ingot(source.parent().unwrap()).args(["check", name]));
    let mut unexplained: Vec<_> = ran.stderr.lines().collect();
    let mut faults = Vec::new();
    for (number, line) in (1..).zip(fs::read_to_string(source)?.lines()) {
        let Some((_, wanted)) = line.split_once("// ERROR ") else { continue };
        let place = format!("./{name}:{number}:");
        let on_line: Vec<_> = unexplained.extract_if(.., |message| message.starts_with(&place)).collect();
        if !on_line.iter().any(|message| message.contains(wanted)) {
            faults.push(format!("line {number}: wanted {wanted:?}, got {on_line:?}"));
        }
    }
    faults.extend(unexplained.iter().map(|message| format!("unexpected: {message}")));
    if ran.status != Some(i32::from(!ran.stderr.is_empty())) {
        faults.push(format!("exit status {:?}", ran.status));
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}
