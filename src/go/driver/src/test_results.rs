//! The output of tests that have passed. A test binary logs the variables and files that it reads, and its result
//! holds for as long as those stay the same.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::Duration;

use blake3::Hash;
use ingot_load::{Error, Package};
use serde::{Deserialize, Serialize};

use crate::keys::KeyHasher;
use crate::{Builder, ProgramKey};

/// A file that is younger might change again without its time showing it.
const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Passed {
    log: String,
    inputs: [u8; blake3::OUT_LEN],
    output: Vec<u8>,
}

/// One way to run a package's test binary.
pub struct TestRun<'a> {
    builder: &'a Builder<'a>,
    package: &'a Package,
    key: Hash,
}

impl<'a> TestRun<'a> {
    pub fn new(builder: &'a Builder, package: &'a Package, binary: ProgramKey, arguments: &[String]) -> TestRun<'a> {
        let key = KeyHasher::new("test").value((binary, arguments, &package.dir, builder.cache.test_epoch())).finish();
        TestRun { builder, package, key }
    }

    pub fn earlier_output(&self) -> Option<Vec<u8>> {
        let Passed { log, inputs, output } = postcard::from_bytes(&self.builder.cache.record(self.key)?).ok()?;
        (self.inputs(&log)? == inputs).then_some(output)
    }

    /// `log` is the file that `-test.testlogfile` named. A `TestMain` that runs no tests writes none.
    pub fn remember(&self, log: &Path, output: &[u8]) -> Result<(), Error> {
        let Ok(log) = fs::read_to_string(log) else { return Ok(()) };
        let Some(inputs) = self.inputs(&log) else { return Ok(()) };
        let passed = Passed { log, inputs: inputs.into(), output: output.to_vec() };
        self.builder.cache.put_record(self.key, &postcard::to_stdvec(&passed).map_err(Error::new)?)
    }

    /// The module's folder, or else the top of the tree in which the import path finds the package.
    fn root(&self) -> Option<&Path> {
        let package = self.package;
        let of_tree = || package.dir.ancestors().nth(package.path.split('/').count() + 1);
        package.module.as_ref().and_then(|module| module.dir.as_deref()).or_else(of_tree)
    }

    /// As under the go command, files outside the root do not count, and a test of named files, which has none, always
    /// runs.
    fn inputs(&self, log: &str) -> Option<Hash> {
        let package = self.package;
        let root = self.root().filter(|_| !package.is_named_files())?;
        let real_root = root.canonicalize().ok()?;
        // Either path may lead through a link, and the file need not exist.
        let is_inside = |path: &Path| {
            let real = || path.ancestors().find_map(|above| above.canonicalize().ok());
            path.starts_with(root) || real().is_some_and(|real| real.starts_with(&real_root))
        };
        // The runtime reads these without logging.
        let mut hasher = KeyHasher::new("inputs").value(["GODEBUG", "GOGC", "GOMAXPROCS"].map(std::env::var_os));
        let mut folder = package.dir.clone();
        for line in log.strip_prefix("# test log\n")?.lines() {
            let (action, subject) = line.split_once(' ')?;
            let path = folder.join(subject);
            match action {
                "getenv" => hasher = hasher.value(std::env::var_os(subject)),
                "chdir" => folder = path,
                "open" | "stat" if !is_inside(&path) => {}
                "open" | "stat" => {
                    let mut entries: Vec<PathBuf> =
                        fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()).collect();
                    entries.sort();
                    for path in entries.iter().chain([&path]) {
                        hasher = with_file(hasher.value((path, path.read_link().ok())), path.metadata().ok())?;
                    }
                }
                _ => return None,
            }
        }
        Some(hasher.finish())
    }
}

fn with_file(hasher: KeyHasher, file: Option<Metadata>) -> Option<KeyHasher> {
    let Some(file) = file else { return Some(hasher) };
    let modified = file.modified().ok()?;
    (modified.elapsed().ok()? > SETTLING_TIME).then(|| hasher.value((file.len(), modified, file.permissions())))
}
