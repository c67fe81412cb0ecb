use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Once;

use libtest_mimic::{Failed, Trial};
use tempfile::TempDir;

pub type Tests = &'static [(&'static str, fn())];

/// Lists functions as a module's `TESTS`.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: $crate::harness::Tests = &[$((stringify!($test), $test)),*];
    };
}

/// One test for each Go file of a folder in `tests/`.
pub fn file_trials(folder: &str, check: fn(&Path) -> Result<(), Failed>) -> Vec<Trial> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let mut sources: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "go"));
    sources.sort();
    let name = |source: &Path| format!("{folder}::{}", source.file_stem().unwrap().display());
    sources.into_iter().map(|source| Trial::test(name(&source), move || check(&source))).collect()
}

pub const GO_MOD: (&str, &str) = ("go.mod", "module example.com/m\n\ngo 1.26\n");

/// `ingot`, with the cache that all tests share, its own checks turned on, and none of the user's settings.
pub fn ingot(folder: &Path) -> Command {
    with_test_settings(env!("CARGO_BIN_EXE_ingot").as_ref(), folder)
}

pub fn with_test_settings(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("INGOT_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command.env("INGOT_VERIFY", "1");
    command.envs([("GOENV", "off"), ("GOFLAGS", ""), ("GOWORK", ""), ("GO111MODULE", ""), ("CGO_ENABLED", "0")]);
    command
}

/// Compiles the runtime and the common packages once, which tests that start together would each do.
pub fn warm_cache() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = Ran::of(ingot(&std::env::temp_dir()).args(["build", "fmt", "testing"])));
}

/// A temporary folder of files.
pub struct Project(TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(TempDir::with_prefix("ingot é ").unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn file_names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = ingot(self.0.path());
        command.args(arguments);
        command
    }

    pub fn ingot(&self, arguments: &[&str]) -> Ran {
        warm_cache();
        Ran::of(&mut self.command(arguments))
    }

    pub fn with_cgo(&self, arguments: &[&str]) -> Ran {
        warm_cache();
        Ran::of(self.command(arguments).env("CGO_ENABLED", "1"))
    }

    pub fn execute(&self, name: &str) -> Ran {
        Ran::of(&mut Command::new(self.path(name)))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { status: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(self) -> Ran {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, status: i32, messages: &[&str]) {
        assert_eq!(self.status, Some(status), "{self:?}");
        for message in messages {
            assert!(self.stderr.contains(message), "no {message:?} in:\n{}", self.stderr);
        }
    }
}
