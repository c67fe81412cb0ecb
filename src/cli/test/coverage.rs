//! `test -cover`: the statements that no test binary holds, and the file that `-coverprofile` writes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use ingot_driver::Builder;
use ingot_load::{Context, Error, Package};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

use super::super::args::TestArgs;
use super::super::go_command::ask;
use super::super::{Outcome, tool};

/// The name, in a test binary's folder of counters, of its part of the profile.
const PROFILE: &str = "profile";
/// The list in that folder from which the binary learns of statements outside itself.
const OTHER_PACKAGES: &str = "metafiles.txt";
/// Go's tools know a file that lists statements by the start of its name.
const STATEMENTS: &str = "covmeta.0";

pub struct Coverage<'a> {
    context: &'a Context,
    /// The profiles of all the test binaries, under one heading.
    profile: Option<Mutex<File>>,
    /// A folder with the statements of each named package that may be in no test binary.
    statements: BTreeMap<String, TempDir>,
    /// `-coverpkg` was given, so each percentage is of all those packages.
    pub is_joint: bool,
    covdata: OnceLock<Result<PathBuf, Vec<Error>>>,
}

impl<'a> Coverage<'a> {
    pub fn new(context: &'a Context, builder: &Builder, args: &TestArgs, named: &[&Package]) -> Outcome<Option<Self>> {
        let Some(settings) = context.settings.coverage.as_ref().filter(|_| !args.compile_only) else { return Ok(None) };
        let is_wanted = |package: &Package| match &settings.patterns[..] {
            [] => context.test_files(package).is_ok_and(|tests| tests.is_empty()),
            patterns => patterns.iter().any(|pattern| context.pattern_selects(pattern, package)),
        };
        let mut statements = BTreeMap::new();
        for package in named.iter().filter(|package| is_wanted(package)) {
            let folder = builder.scratch()?;
            // Whatever stops the tool is reported when the package is built.
            if builder.list_statements(package, &settings.mode, &folder.path().join(STATEMENTS)) == Ok(true) {
                statements.insert(package.path.to_string(), folder);
            }
        }
        let path =
            args.coverprofile.as_ref().map(|path| Path::new(args.test_flag("outputdir").unwrap_or("")).join(path));
        let profile = path.map(|path| start_profile(&path, &settings.mode).map_err(Error::io(&path))).transpose()?;
        let is_joint = !settings.patterns.is_empty();
        Ok(Some(Coverage { context, profile, statements, is_joint, covdata: OnceLock::new() }))
    }

    /// Prepares a test binary to keep its counters in `folder`.
    pub fn direct(&self, binary: &mut Command, folder: &Path) -> io::Result<()> {
        binary.env("GOCOVERDIR", folder).arg(format!("-test.gocoverdir={}", folder.display()));
        binary.args(self.profile.as_ref().map(|_| format!("-test.coverprofile={}", folder.join(PROFILE).display())));
        if self.is_joint {
            let (paths, files): (Vec<_>, Vec<_>) =
                self.statements.iter().map(|(path, folder)| (path, folder.path().join(STATEMENTS))).unzip();
            fs::write(
                folder.join(OTHER_PACKAGES),
                json!({"ImportPaths": paths, "MetaFileFragments": files}).to_string(),
            )?;
        }
        Ok(())
    }

    /// Adds the part in `folder` to the profile. A binary that crashed has written none.
    pub fn collect(&self, folder: &Path) -> io::Result<()> {
        let Some(profile) = &self.profile else { return Ok(()) };
        let text = fs::read_to_string(folder.join(PROFILE)).unwrap_or_default();
        let (_heading, blocks) = text.split_once('\n').unwrap_or_default();
        profile.lock().write_all(blocks.as_bytes())
    }

    pub fn counts(&self, package: &Package) -> bool {
        self.statements.contains_key(package.path.as_str())
    }

    /// The line for a package that [counts](Self::counts) and has no tests. None of its code is run.
    pub fn report_untested(&self, package: &Package) -> Outcome<String> {
        let folder = self.statements[package.path.as_str()].path();
        let covdata = self.covdata.get_or_init(|| tool::from_source(self.context, "covdata")).clone()?;
        ask(Command::new(&covdata).args(["textfmt", "-i=.", "-o", PROFILE]).current_dir(folder))?;
        self.collect(folder)?;
        Ok(ask(Command::new(&covdata).args(["percent", "-i=."]).current_dir(folder))?)
    }
}

fn start_profile(path: &Path, mode: &str) -> io::Result<Mutex<File>> {
    let mut file = File::create(path)?;
    writeln!(file, "mode: {mode}").map(|()| Mutex::new(file))
}
