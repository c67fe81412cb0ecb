//! Numbers of varying length, and lists of records that can be read in any order.

use cranelift_entity::EntityRef;

#[derive(Default)]
pub(super) struct Output(pub Vec<u8>);

impl Output {
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.0.push(byte);
    }

    /// Seven bits to a byte, the lowest first.
    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) {
        let mut number = number.into();
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    /// The sign goes in the lowest bit.
    #[inline]
    pub fn signed(&mut self, number: i64) {
        self.number((number << 1 ^ number >> 63) as u64);
    }

    #[inline]
    pub fn size(&mut self, size: usize) {
        self.number(size as u64);
    }

    #[inline]
    pub fn id(&mut self, id: impl EntityRef) {
        self.size(id.index());
    }

    /// Shorter than [`Output::id`] if the two are close.
    #[inline]
    pub fn id_near<K: EntityRef>(&mut self, id: K, base: K) {
        self.signed(id.index() as i64 - base.index() as i64);
    }

    #[inline]
    pub fn list<I: IntoIterator<IntoIter: ExactSizeIterator>>(
        &mut self,
        items: I,
        mut put: impl FnMut(&mut Self, I::Item),
    ) {
        let items = items.into_iter();
        self.size(items.len());
        items.for_each(|item| put(self, item));
    }

    pub fn option<T>(&mut self, item: Option<T>, put: impl FnMut(&mut Self, T)) {
        self.list(item, put);
    }
}

/// Each method is the inverse of that of [`Output`].
pub(super) struct Input<'a>(pub &'a [u8]);

impl Input<'_> {
    #[inline]
    pub fn byte(&mut self) -> u8 {
        *self.0.split_off_first().expect("a record is whole")
    }

    pub fn flag(&mut self) -> bool {
        self.byte() != 0
    }

    #[inline]
    pub fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }

    #[inline]
    pub fn word(&mut self) -> u32 {
        self.number() as u32
    }

    #[inline]
    pub fn signed(&mut self) -> i64 {
        let number = self.number();
        (number >> 1) as i64 ^ -((number & 1) as i64)
    }

    #[inline]
    pub fn size(&mut self) -> usize {
        self.number() as usize
    }

    #[inline]
    pub fn id<K: EntityRef>(&mut self) -> K {
        K::new(self.size())
    }

    #[inline]
    pub fn id_near<K: EntityRef>(&mut self, base: K) -> K {
        K::new((base.index() as i64 + self.signed()) as usize)
    }

    #[inline]
    pub fn list<T, C: FromIterator<T>>(&mut self, mut take: impl FnMut(&mut Self) -> T) -> C {
        (0..self.size()).map(|_| take(self)).collect()
    }

    pub fn option<T>(&mut self, take: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.flag().then(|| take(self))
    }
}

#[derive(Default)]
pub(super) struct Records {
    starts: Vec<u64>,
    contents: Output,
}

impl Records {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Begins another record.
    pub fn start(&mut self) -> &mut Output {
        self.starts.push(self.contents.0.len() as u64);
        &mut self.contents
    }

    pub fn written_size(&self) -> usize {
        size_of::<u64>() * (self.len() + 2) + self.contents.0.len()
    }

    /// Their number, where each starts and where the last ends, and their contents.
    pub fn write(&self, out: &mut Vec<u8>) {
        let (count, end) = (self.len() as u64, self.contents.0.len() as u64);
        out.extend([count].iter().chain(&self.starts).chain([&end]).flat_map(|number| number.to_le_bytes()));
        out.extend_from_slice(&self.contents.0);
    }
}

pub(super) struct StoredRecords<'a> {
    bounds: &'a [[u8; 8]],
    contents: &'a [u8],
}

impl<'a> StoredRecords<'a> {
    /// Takes what [`Records::write`] wrote from the front of `bytes`.
    pub fn take(bytes: &mut &'a [u8]) -> Option<StoredRecords<'a>> {
        let (count, rest) = bytes.as_chunks().0.split_first()?;
        let bounds = rest.get(..=size(count))?;
        *bytes = &bytes[size_of_val(count) + size_of_val(bounds)..];
        Some(StoredRecords { bounds, contents: bytes.split_off(..size(bounds.last()?))? })
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn get(&self, index: usize) -> Input<'a> {
        Input(&self.contents[size(&self.bounds[index])..size(&self.bounds[index + 1])])
    }
}

fn size(bytes: &[u8; 8]) -> usize {
    u64::from_le_bytes(*bytes) as usize
}
