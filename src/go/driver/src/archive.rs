//! Unix `ar` archives, with no time, owner or symbol table.

/// A name and its contents.
pub type Member = (String, Vec<u8>);

const NAME_WIDTH: usize = 16;

/// A longer name is cut, and the linker takes any member whose name fills the field for an object.
pub fn write(members: &[Member]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        let name: String = name.chars().map(|c| if c.is_ascii_graphic() { c } else { '_' }).take(NAME_WIDTH).collect();
        archive.extend(format!("{name:NAME_WIDTH$}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes());
        archive.extend_from_slice(bytes);
        archive.resize(archive.len().next_multiple_of(2), 0);
    }
    archive
}
