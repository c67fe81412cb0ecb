//! A fixed number of byte strings in one, which is taken apart without reading or copying them.

pub fn join(sections: &[&[u8]]) -> Vec<u8> {
    let length = |section: &&[u8]| u32::try_from(section.len()).expect("a section is below 4 GiB").to_le_bytes();
    let lengths = Vec::from_iter(sections.iter().map(length));
    [&[lengths.as_flattened()], sections].concat().concat()
}

pub fn split<const N: usize>(bytes: &[u8]) -> Option<[&[u8]; N]> {
    let (lengths, mut rest) = bytes.split_at_checked(N * size_of::<u32>())?;
    let mut sections = [&[][..]; N];
    for (section, &length) in sections.iter_mut().zip(lengths.as_chunks().0) {
        *section = rest.split_off(..u32::from_le_bytes(length) as usize)?;
    }
    rest.is_empty().then_some(sections)
}
