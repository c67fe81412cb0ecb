//! In each `escapes/NAME.go`, a line that makes an object says where it lives: `// frame`, or `// heap: REASON` with
//! the start of the reason that `-m` gives. Several verdicts are joined by `;`. No other line may make one.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use libtest_mimic::{Failed, Trial};

use crate::harness::{Ran, file_trials, ingot, warm_cache};

pub fn trials() -> Vec<Trial> {
    file_trials("escapes", check)
}

fn check(source: &Path) -> Result<(), Failed> {
    warm_cache();
    let Ran { stdout, stderr, .. } =
        Ran::of(ingot(&env::temp_dir()).args(["build", "-gcflags=-m"]).arg(source)).succeeds();
    let mut found = BTreeMap::<usize, Vec<String>>::new();
    let name = format!("{}:", source.file_name().unwrap().display());
    for remark in stdout.lines().chain(stderr.lines()) {
        let verdict = match remark.split_once("escapes to heap") {
            Some((_, reason)) => format!("heap{reason}"),
            None if remark.ends_with("does not escape") => "frame".into(),
            None => continue,
        };
        let Some((_, place)) = remark.split_once(&name) else { continue };
        found.entry(place.split(':').next().unwrap().parse()?).or_default().push(verdict);
    }

    let mut faults = String::new();
    for (number, line) in (1..).zip(fs::read_to_string(source)?.lines()) {
        let marks = line.split_once(" // ").map(|(_, marks)| marks.split("; "));
        let (mut expected, mut verdicts) =
            (Vec::from_iter(marks.into_iter().flatten()), found.remove(&number).unwrap_or_default());
        expected.sort_unstable();
        verdicts.sort_unstable();
        if expected.len() != verdicts.len() || expected.iter().zip(&verdicts).any(|(mark, it)| !it.starts_with(mark)) {
            faults += &format!("line {number}: expected {expected:?}, found {verdicts:?}\n");
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}
