//! The layout of Go's export data: sections of elements, each a run of numbers after a table of the elements that it
//! refers to. `internal/pkgbits` in Go's tree reads it.

use rustc_hash::FxHashMap;

/// In the order of the format. An object has the same index in `Name`, `Object` and `Dictionary`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Section {
    Text = 0,
    Root = 1,
    File = 2,
    Package = 3,
    Name = 4,
    Type = 5,
    Object = 6,
    Dictionary = 8,
}

const SECTIONS: usize = 10;
const FINGERPRINT: [u8; 8] = [0; 8];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ElementId {
    pub section: Section,
    pub index: usize,
}

#[derive(Default)]
pub struct Element {
    references: Vec<ElementId>,
    bytes: Vec<u8>,
}

impl Element {
    /// Postcard writes an unsigned number in groups of seven bits, as Go does.
    pub fn number(&mut self, number: u64) -> &mut Element {
        self.bytes = postcard::to_extend(&number, std::mem::take(&mut self.bytes)).expect("a vector takes any value");
        self
    }

    pub fn count(&mut self, count: usize) -> &mut Element {
        self.number(count as u64)
    }

    pub fn flag(&mut self, flag: bool) -> &mut Element {
        self.number(flag.into())
    }

    pub fn refer(&mut self, target: ElementId) -> &mut Element {
        self.references.push(target);
        self.count(self.references.len() - 1)
    }

    fn finish(self) -> Vec<u8> {
        let mut table = Element::default();
        table.count(self.references.len());
        for ElementId { section, index } in self.references {
            table.number(section as u64).count(index);
        }
        [table.bytes, self.bytes].concat()
    }
}

#[derive(Default)]
pub struct Container {
    sections: [Vec<Vec<u8>>; SECTIONS],
    known: FxHashMap<(Section, Vec<u8>), usize>,
}

impl Container {
    pub fn text(&mut self, bytes: impl AsRef<[u8]>) -> ElementId {
        self.share(Section::Text, bytes.as_ref().to_vec())
    }

    /// Equal elements are one.
    pub fn add(&mut self, section: Section, element: Element) -> ElementId {
        self.share(section, element.finish())
    }

    fn share(&mut self, section: Section, bytes: Vec<u8>) -> ElementId {
        let elements = &mut self.sections[section as usize];
        let index = *self.known.entry((section, bytes)).or_insert_with_key(|(_, bytes)| {
            elements.push(bytes.clone());
            elements.len() - 1
        });
        ElementId { section, index }
    }

    /// For a section whose indices are chosen before its elements are made.
    pub fn set(&mut self, section: Section, index: usize, element: Element) {
        let elements = &mut self.sections[section as usize];
        elements.resize(elements.len().max(index + 1), Vec::new());
        elements[index] = element.finish();
    }

    pub fn finish(self, version: u32) -> Vec<u8> {
        fn ends(sizes: impl Iterator<Item = usize>) -> impl Iterator<Item = u32> {
            sizes.scan(0, |end, size| {
                *end += size as u32;
                Some(*end)
            })
        }
        let (flags, elements) = (0, || self.sections.iter().flatten());
        let words = [version, flags].into_iter().chain(ends(self.sections.iter().map(Vec::len)));
        let header = words.chain(ends(elements().map(Vec::len))).flat_map(u32::to_le_bytes);
        header.chain(elements().flatten().copied()).chain(FINGERPRINT).collect()
    }
}
