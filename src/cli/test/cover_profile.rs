//! The file that `test -coverprofile` writes: the profiles of all the test binaries under one heading.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ingot_load::Error;

pub struct CoverProfile(Mutex<File>);

impl CoverProfile {
    pub fn create(path: &Path, mode: &str) -> Result<CoverProfile, Error> {
        let mut file = File::create(path).map_err(Error::io(path))?;
        writeln!(file, "mode: {mode}").map_err(Error::io(path))?;
        Ok(CoverProfile(Mutex::new(file)))
    }

    /// Adds what one binary wrote. One that crashed has written nothing.
    pub fn add(&self, part: &Path) -> io::Result<()> {
        let text = fs::read_to_string(part).unwrap_or_default();
        let (_heading, blocks) = text.split_once('\n').unwrap_or_default();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(blocks.as_bytes())
    }
}
