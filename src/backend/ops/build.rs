use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use ingot_rulegen::{generate, table};

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=.");
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let tables = table::read_tables(Path::new("."))?;
    let out = env::var("OUT_DIR")?;
    fs::write(Path::new(&out).join("ops.rs"), generate::op_enums(&tables))?;
    // The matchers are generated from the same tables, wherever cargo has put this package.
    println!("cargo::metadata=tables={}", env::var("CARGO_MANIFEST_DIR")?);
    Ok(())
}
