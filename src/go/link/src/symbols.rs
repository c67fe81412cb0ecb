//! All the symbols of a program, by number: those of its objects, and those that the linker makes.

use std::borrow::Cow;
use std::num::NonZeroU32;

use ingot_release::object::{AuxKind, Kind, reloc};
use rustc_hash::FxHashMap;

use crate::bytes::{Put, WORD};
use crate::foreign::Import;
use crate::key::{Abi, Key};
use crate::object::{Object, Stored};
use crate::resolve::is_declaration;

/// Each object's numbers start at a multiple of this, so a small table finds the object of a number.
pub const NUMBERS_PER_PAGE: u32 = 256;

/// Added to the type of an ELF relocation, to make a kind that Go's objects do not use.
pub const ELF_RELOC: u16 = 0x1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymId(NonZeroU32);

impl SymId {
    pub fn new(number: u32) -> SymId {
        SymId(NonZeroU32::new(number).expect("no object has the first page of numbers"))
    }

    pub fn number(self) -> u32 {
        self.0.get()
    }

    pub fn index(self) -> usize {
        self.0.get() as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reloc {
    pub offset: u32,
    /// 0 for one that only tells the linker something.
    pub size: u8,
    pub kind: u16,
    /// It does not keep its target in the program.
    pub is_weak: bool,
    pub addend: i64,
    pub target: Option<SymId>,
}

/// How a symbol that the linker makes gets its address.
#[derive(Default)]
pub enum Role {
    /// With the others of its kind.
    #[default]
    Ordinary,
    /// It is put in a place of its own.
    Pinned,
    /// This far into the target of its first relocation.
    Alias(u32),
    /// It is optional and absent, so its address is 0.
    Null,
    /// It stands for a symbol of a shared library, and holds the code that jumps there.
    Import(Box<Import>),
}

pub struct Made {
    /// The number by which the program refers to it.
    pub id: Option<SymId>,
    pub name: Vec<u8>,
    /// Its name means nothing outside its object.
    pub is_local: bool,
    pub kind: Kind,
    pub role: Role,
    /// At least the length of the data.
    pub min_size: u32,
    pub align: u32,
    pub data: Vec<u8>,
    pub relocs: Vec<Reloc>,
}

impl Made {
    pub fn new(kind: Kind) -> Made {
        let (name, data, relocs) = Default::default();
        Made { id: None, name, is_local: false, kind, role: Role::Ordinary, min_size: 0, align: WORD, data, relocs }
    }

    pub fn pinned(data: Vec<u8>, align: u32) -> Made {
        Made { role: Role::Pinned, align, data, ..Made::new(Kind::ReadOnly) }
    }

    pub fn size(&self) -> u32 {
        self.min_size.max(self.data.len() as u32)
    }

    /// Appends a field that refers to the target.
    pub fn refer(&mut self, kind: u16, size: u8, target: SymId, addend: i64) -> &mut Made {
        let offset = self.data.len() as u32;
        self.relocs.push(Reloc { offset, size, kind, is_weak: false, addend, target: Some(target) });
        self.put(&[0; 8][..size.into()])
    }

    pub fn address(&mut self, target: SymId) -> &mut Made {
        self.refer(reloc::ADDR, WORD as u8, target, 0)
    }

    pub fn slice(&mut self, target: SymId, length: usize) -> &mut Made {
        self.address(target).u64(length as u64).u64(length as u64)
    }
}

impl Put for Made {
    fn put(&mut self, bytes: &[u8]) -> &mut Made {
        self.data.put(bytes);
        self
    }
}

/// The definition that counts for a number.
#[derive(Clone, Copy)]
pub enum Symbol<'s> {
    Stored(Stored<'s>),
    Made(&'s Made),
}

impl<'s> Symbol<'s> {
    pub fn name(self) -> &'s [u8] {
        match self {
            Symbol::Stored(stored) => stored.name(),
            Symbol::Made(made) => &made.name,
        }
    }

    /// [`Kind::Unknown`] if nothing defines it.
    pub fn kind(self) -> Kind {
        match self {
            Symbol::Stored(stored) => stored.kind(),
            Symbol::Made(made) => made.kind,
        }
    }

    pub fn size(self) -> u32 {
        match self {
            Symbol::Stored(stored) => stored.size(),
            Symbol::Made(made) => made.size(),
        }
    }

    pub fn data(self) -> &'s [u8] {
        match self {
            Symbol::Stored(stored) => stored.data(),
            Symbol::Made(made) => &made.data,
        }
    }

    pub fn relocs(self) -> impl Iterator<Item = Reloc> + 's {
        let (stored, made) = match self {
            Symbol::Stored(stored) => (Some(stored), &[][..]),
            Symbol::Made(made) => (None, &made.relocs[..]),
        };
        stored.into_iter().flat_map(Stored::relocs).chain(made.iter().copied())
    }

    pub fn stored(self) -> Option<Stored<'s>> {
        if let Symbol::Stored(stored) = self { Some(stored) } else { None }
    }

    /// Whether it is at most a declaration, which C or a shared library may still define.
    pub fn is_open(self) -> bool {
        self.kind() == Kind::Unknown || self.stored().is_some_and(is_declaration)
    }

    pub fn is_null(self) -> bool {
        matches!(self, Symbol::Made(Made { role: Role::Null, .. }))
    }

    pub fn import(self) -> Option<&'s Import> {
        if let Symbol::Made(Made { role: Role::Import(import), .. }) = self { Some(import) } else { None }
    }
}

/// What resolving names gives.
pub struct Resolution {
    pub names: FxHashMap<Key, SymId>,
    /// For a symbol that another definition replaces, that one. For a deferred function, its code.
    pub bodies: Vec<Option<SymId>>,
    /// For a variable of which some declaration is larger than the definition, that size.
    pub grown: FxHashMap<SymId, u32>,
}

pub struct Symbols<'a> {
    /// The packages' objects, and then their supplements.
    pub objects: &'a [Object<'a>],
    /// How many of them are not supplements.
    pub base_count: usize,
    pub made: Vec<Made>,
    resolution: Resolution,
    object_of_page: Vec<u32>,
    first_of_supplements: u32,
    first_made: u32,
}

impl<'a> Symbols<'a> {
    pub fn new(objects: &'a [Object<'a>], base_count: usize, resolution: Resolution) -> Symbols<'a> {
        let mut object_of_page = Vec::new();
        for (position, object) in (0..).zip(objects) {
            object_of_page.resize((object.first + object.symbol_count()).div_ceil(NUMBERS_PER_PAGE) as usize, position);
        }
        let first_made = resolution.bodies.len() as u32;
        let first_of_supplements = objects.get(base_count).map_or(first_made, |object| object.first);
        Symbols { objects, base_count, made: Vec::new(), resolution, object_of_page, first_of_supplements, first_made }
    }

    /// One more than the largest number.
    pub fn limit(&self) -> usize {
        self.first_made as usize + self.made.len()
    }

    /// One more than the largest number of an object that is no supplement.
    pub fn end_of_base(&self) -> u32 {
        self.first_of_supplements
    }

    pub fn base_objects(&self) -> &'a [Object<'a>] {
        &self.objects[..self.base_count]
    }

    pub fn find(&self, name: impl AsRef<[u8]>, abi: Abi) -> Option<SymId> {
        self.find_key(Key::of_name(name.as_ref(), abi))
    }

    pub fn find_key(&self, key: Key) -> Option<SymId> {
        self.resolution.names.get(&key).copied()
    }

    pub fn find_data(&self, name: impl AsRef<[u8]>) -> Option<SymId> {
        self.find(name, Abi::Stack)
    }

    /// The object's symbol with this very number, whatever has replaced it.
    pub fn original(&self, id: SymId) -> Option<Stored<'a>> {
        let position = self.object_of_page.get((id.number() / NUMBERS_PER_PAGE) as usize)?;
        self.objects[*position as usize].local(id)
    }

    fn body(&self, id: SymId) -> Option<SymId> {
        *self.resolution.bodies.get(id.index())?
    }

    /// The definition that won, which for a deferred function is not its code.
    pub fn winner(&self, id: SymId) -> SymId {
        let is_code = |body: &SymId| (self.first_of_supplements..self.first_made).contains(&body.number());
        self.body(id).filter(|body| !is_code(body)).unwrap_or(id)
    }

    fn definition(&self, id: SymId) -> SymId {
        self.body(id).map_or(id, |body| self.body(body).unwrap_or(body))
    }

    /// `None` if the linker makes it.
    pub fn stored(&self, id: SymId) -> Option<Stored<'a>> {
        self.original(self.definition(id))
    }

    #[inline]
    pub fn get(&self, id: SymId) -> Symbol<'_> {
        let id = self.definition(id);
        match self.original(id) {
            Some(stored) => Symbol::Stored(stored),
            None => Symbol::Made(&self.made[id.index() - self.first_made as usize]),
        }
    }

    /// For a symbol that the linker has made.
    pub fn made(&self, id: SymId) -> &Made {
        &self.made[self.definition(id).index() - self.first_made as usize]
    }

    pub fn made_mut(&mut self, id: SymId) -> &mut Made {
        let position = self.definition(id).index() - self.first_made as usize;
        &mut self.made[position]
    }

    /// For a name that the linker has provided.
    pub fn label(&self, name: &str) -> SymId {
        self.find_data(name).unwrap_or_else(|| panic!("{name} is provided before it is used"))
    }

    pub fn name(&self, id: SymId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.get(id).name())
    }

    /// The size that a variable needs, which may be more than its definition has.
    pub fn room(&self, id: SymId, size: u32) -> u32 {
        self.resolution.grown.get(&id).map_or(size, |&grown| grown.max(size))
    }

    /// The descriptor of a variable. Assembly that gives it a value does not repeat it.
    pub fn go_type(&self, id: SymId) -> Option<SymId> {
        [self.stored(id), self.original(id)].into_iter().flatten().find_map(|stored| stored.aux(AuxKind::GoType))
    }

    /// Adds a symbol that no name leads to.
    pub fn add(&mut self, made: Made) -> SymId {
        let id = SymId::new(self.limit() as u32);
        self.made.push(Made { id: made.id.or(Some(id)), ..made });
        id
    }

    /// Makes this the definition of a symbol, in place of any other.
    pub fn replace(&mut self, id: SymId, made: Made) {
        let made = Made { id: Some(id), ..made };
        match self.definition(id).index().checked_sub(self.first_made as usize) {
            Some(position) => self.made[position] = made,
            None => self.resolution.bodies[id.index()] = Some(self.add(made)),
        }
    }

    /// The same by name, for a symbol that need not exist yet.
    pub fn provide(&mut self, name: impl AsRef<[u8]>, made: Made) -> SymId {
        let made = Made { name: name.as_ref().to_vec(), ..made };
        let key = Key::of_name(&made.name, Abi::Stack);
        if let Some(&id) = self.resolution.names.get(&key) {
            self.replace(id, made);
            return id;
        }
        let id = self.add(made);
        self.resolution.names.insert(key, id);
        id
    }
}
