//! Unix `ar` archives, with no time, owner or symbol table.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

/// A name and its contents.
pub type Member = (String, Vec<u8>);

/// The first member, in which Go's tools look for a build ID and for export data.
pub const DEFINITION: &str = "__.PKGDEF";

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;
const NAME_WIDTH: usize = 16;
const SIZE_FIELD: Range<usize> = 48..58;

/// A longer name is cut, and the linker takes any member whose name fills the field for an object.
pub fn write(members: &[Member]) -> Vec<u8> {
    let mut archive = MAGIC.to_vec();
    for (name, bytes) in members {
        let name: String = name.chars().map(|c| if c.is_ascii_graphic() { c } else { '_' }).take(NAME_WIDTH).collect();
        archive.extend(format!("{name:NAME_WIDTH$}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes());
        archive.extend_from_slice(bytes);
        archive.resize(archive.len().next_multiple_of(2), 0);
    }
    archive
}

/// Reads up to the start of a member, and gives its size.
pub fn seek(archive: &mut BufReader<File>, name: &str) -> io::Result<Option<u64>> {
    archive.seek_relative(MAGIC.len() as i64)?;
    let mut header = [0; HEADER_SIZE];
    while !archive.fill_buf()?.is_empty() {
        archive.read_exact(&mut header)?;
        let size = String::from_utf8_lossy(&header[SIZE_FIELD]).trim().parse::<u64>().map_err(io::Error::other)?;
        if header[..NAME_WIDTH].trim_ascii_end() == name.as_bytes() {
            return Ok(Some(size));
        }
        archive.seek_relative(size.next_multiple_of(2) as i64)?;
    }
    Ok(None)
}

pub fn take(archive: &mut impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
