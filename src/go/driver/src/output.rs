//! Puts a finished file where the user wants it, whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use ingot_load::{Error, Stamp};
use tempfile::NamedTempFile;

/// How ELF, Mach-O, COFF and PE files, archives and WebAssembly modules begin.
const OBJECT_MAGIC: [&[u8]; 6] = [b"\x7fELF", b"\x64\x86", b"\xcf\xfa\xed\xfe", b"MZ", b"!<arch>\n", b"\0asm"];

/// Guards against `-o main.go`.
pub fn check_replaceable(path: &Path) -> Result<(), Error> {
    if path.is_dir() {
        return Err(Error::new(format_args!("build output {} already exists and is a directory", path.display())));
    }
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path).and_then(|file| file.take(8).read_to_end(&mut start)).map_err(Error::io(path))?;
    }
    if start.is_empty() || OBJECT_MAGIC.iter().any(|magic| start.starts_with(magic)) {
        return Ok(());
    }
    Err(Error::new(format_args!("build output {} already exists and is not an object file", path.display())))
}

/// Gives the stamp by which the file can be known again, if it has one.
pub fn install(made: &Path, path: &Path) -> Result<Option<Stamp>, Error> {
    move_file(made, path).map_err(Error::io(path))
}

fn move_file(made: &Path, path: &Path) -> io::Result<Option<Stamp>> {
    // A device such as /dev/null is written to, never replaced.
    if path.exists() && !path.is_file() {
        return io::copy(&mut File::open(made)?, &mut File::create(path)?).map(|_| None);
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // Unix runs no program that is open for writing, and Windows sets no time of a file that is not.
    let open = |path: &Path| File::options().read(true).write(cfg!(windows)).open(path);
    match Stamp::publish(&open(made)?, || fs::rename(made, path)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let beside = NamedTempFile::new_in(folder)?.into_temp_path();
            fs::copy(made, &beside)?;
            Stamp::publish(&open(&beside)?, || Ok(beside.persist(path)?))
        }
        result => result,
    }
}
