use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_module::{Options, Platform, compile_object};
use ingot_ssa::Module;
use tempfile::TempDir;

pub const PROCESSORS: &[&str] = &["x86_64", "aarch64", "riscv64"];

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

pub fn parse(text: &str) -> Module {
    ingot_module::parse("test.ssa", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn examples() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../examples");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let modules: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|it| it == "ssa")).collect();
    assert!(modules.len() >= 3);
    modules
}

pub fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

pub fn options(triple: &str) -> Options {
    Options::new(Platform::from_triple(triple).unwrap())
}

pub fn linux(processor: &str) -> Options {
    options(&format!("{processor}-unknown-linux-gnu"))
}

/// A folder in which commands run.
pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Workshop {
        Workshop(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn compile(&self, name: &str, module: &Module, options: Options) {
        self.write(name, compile_object(module, options).unwrap());
    }

    /// Gives what the command prints. It must succeed.
    pub fn run(&self, command: &str) -> String {
        let output = Command::new("sh").args(["-c", command]).current_dir(self.0.path()).output().unwrap();
        let [printed, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(output.status.success(), "{command}: {}\n{printed}{errors}", output.status);
        printed
    }

    pub fn link(&self, processor: &str, arguments: &str) {
        self.run(&format!("{processor}-linux-gnu-gcc -Wl,--fatal-warnings {arguments}"));
    }

    /// Runs `a.out`.
    pub fn execute(&self, processor: &str) -> String {
        let is_native = processor == std::env::consts::ARCH;
        let emulator =
            if is_native { String::new() } else { format!("qemu-{processor} -L /usr/{processor}-linux-gnu") };
        self.run(&format!("LD_LIBRARY_PATH=. {emulator} ./a.out"))
    }
}
