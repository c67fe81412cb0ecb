//! Checking each `cases/NAME.go` must fault the lines that end in `// ERROR text`, with that text, and no other.
//!
//! A first line such as `// go 1.20` gives the language version of the file's module, and one such as
//! `// release 1.26` the installed release, which is otherwise the newest. An import of `NAME` means `imports/NAME.go`.

use std::fs;
use std::path::{Path, PathBuf};

use ingot_base::Diagnostic;
use ingot_check::{Options, check_package};
use ingot_release::Release;
use ingot_syntax::GoVersion;
use ingot_types::Package;
use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> std::process::ExitCode {
    let mut sources: Vec<_> = fs::read_dir(folder("cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    sources.sort();
    let trial = |source: PathBuf| Trial::test(source.file_stem().unwrap().display().to_string(), move || run(&source));
    libtest_mimic::run(&Arguments::from_args(), sources.into_iter().map(trial).collect()).exit_code()
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

fn check(path: &str, text: &str) -> Result<Package, Vec<Diagnostic>> {
    let setting = |prefix| text.lines().next().and_then(|line| line.strip_prefix(prefix));
    let release = setting("// release ").map_or(Release::NEWEST, |version| Release::of(version).unwrap());
    let go_version = setting("// go ").map_or(release.version, |version| GoVersion::parse(version).unwrap());
    let file = ingot_syntax::parse(format!("{path}.go").into(), text.as_bytes(), release)?;
    let import = |path: &str| {
        let text = fs::read_to_string(folder("imports").join(path).with_extension("go")).ok()?;
        Some(check(path, &text).unwrap())
    };
    let options = Options { release, go_version, is_std: false, complete: true, describe: false };
    check_package(path.into(), &[file], &import, &options).map(|checked| checked.package)
}

fn run(source: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(source)?;
    let outcome = check("p", &text);
    let mut unexplained = outcome.err().unwrap_or_default();
    let mut faults = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some((_, wanted)) = line.split_once("// ERROR ") else { continue };
        let on_line = unexplained.extract_if(.., |error| error.pos.line == number);
        let messages: Vec<_> = on_line.map(|error| error.message).collect();
        if !messages.iter().any(|message| message.contains(wanted)) {
            faults.push(format!("line {number}: wanted {wanted:?}, got {messages:?}"));
        }
    }
    faults.extend(unexplained.iter().map(|error| format!("unexpected: {error}")));
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}
