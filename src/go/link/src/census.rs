//! Sorts the live data by where it is to go.

use ingot_release::object::{Kind, flag, reloc};
use rayon::prelude::*;

use crate::Settings;
use crate::key::{DESCRIPTOR_PREFIX, Key};
use crate::layout::Item;
use crate::live::Live;
use crate::object::{Object, Stored};
use crate::symbols::{ELF_RELOC, Role, SymId, Symbol, Symbols};

/// What a symbol gets if it states no alignment and is large enough.
const MAX_NATURAL_ALIGN: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// Code from C, and jumps to shared libraries.
    ForeignText,
    ReadOnly,
    FipsReadOnly,
    /// Read-only once the loader has put addresses in it.
    Relocated,
    /// The descriptors that reflection searches.
    LinkedTypes,
    TypeData,
    Itabs,
    NoPointerData,
    FipsNoPointerData,
    Data,
    FipsData,
    Bss,
    NoPointerBss,
    CoverageCounters,
    FuzzCounters,
    ThreadLocal,
}

const GROUPS: usize = Group::ThreadLocal as usize + 1;

#[derive(Default)]
pub struct Census {
    groups: [Vec<Item>; GROUPS],
    /// Those that are merged by their contents.
    hashed: Vec<(Key, Item)>,
    /// The tables that belong to a function of a supplement, with that function.
    private: Vec<(Option<SymId>, Item)>,
    /// Each symbol that shares the address of another.
    pub copies: Vec<(SymId, SymId)>,
}

impl Census {
    pub fn take(symbols: &Symbols, live: &Live, settings: &Settings) -> Census {
        let of_object = |(position, object): (usize, &Object)| {
            let mut part = Census::default();
            for definition in (0..object.reference_range().start).map(|index| object.symbol(index)) {
                let id = definition.resolved();
                if live.has(id) && !definition.kind().is_text() && symbols.winner(id) == definition.id() {
                    part.add_stored(symbols, definition, position >= symbols.base_count, settings);
                }
            }
            part
        };
        let parts: Vec<_> = symbols.objects.par_iter().enumerate().map(of_object).collect();
        let mut all = Census::default();
        for (index, group) in all.groups.iter_mut().enumerate() {
            *group = parts.iter().map(|part| &part.groups[index][..]).collect::<Vec<_>>().concat();
        }
        for part in parts {
            all.hashed.extend(part.hashed);
            all.private.extend(part.private);
        }
        for made in &symbols.made {
            let id = made.id.filter(|&id| live.has(id) && matches!(made.role, Role::Ordinary | Role::Import(_)));
            if let Some((id, group)) = id.zip(group(Symbol::Made(made), settings)) {
                all.groups[group as usize].push(Item::new(id, made.size(), made.align));
            }
        }
        all.order(symbols, settings);
        all
    }

    fn add_stored(&mut self, symbols: &Symbols, stored: Stored, is_in_supplement: bool, settings: &Settings) {
        let Some(group) = group(Symbol::Stored(stored), settings) else { return };
        let (id, size) = (stored.resolved(), symbols.room(stored.resolved(), stored.size()));
        let natural = 1 << size.clamp(1, MAX_NATURAL_ALIGN).ilog2();
        let item = Item::new(id, size, if stored.align() == 0 { natural } else { stored.align() });
        let item = Item { is_listed: is_worth_listing(stored), ..item };
        if stored.is_hashed() {
            self.hashed.push((stored.content_key(), item));
        } else if is_in_supplement {
            self.private.push((stored.relocs().find_map(|reloc| reloc.target), item));
        } else {
            self.groups[group as usize].push(item);
        }
    }

    /// No order depends on the numbers of a supplement's symbols, except among those of one function.
    fn order(&mut self, symbols: &Symbols, settings: &Settings) {
        self.private.sort_unstable_by_key(|&(function, item)| (function, item.id));
        for &(_, item) in &self.private {
            self.groups[group(symbols.get(item.id), settings).unwrap_or(Group::ReadOnly) as usize].push(item);
        }
        self.hashed.sort_unstable_by_key(|&(key, item)| (key, std::cmp::Reverse(item.log_align)));
        for same in self.hashed.chunk_by(|a, b| a.0 == b.0) {
            self.groups[Group::ReadOnly as usize].push(same[0].1);
            self.copies.extend(same[1..].iter().map(|(_, copy)| (copy.id, same[0].1.id)));
        }

        let zero_base = symbols.find_data("runtime.zerobase");
        self.groups.par_iter_mut().enumerate().for_each(|(index, items)| {
            if index == Group::LinkedTypes as usize {
                let string = |item: &Item| symbols.descriptor(Some(item.id)).map(|descriptor| descriptor.string());
                items.sort_by_cached_key(string);
            } else if (Group::NoPointerData as usize..=Group::NoPointerBss as usize).contains(&index) {
                // Small variables share pages, and the empty ones the address that empty allocations have.
                items.sort_by_key(|item| (item.size > 0, Some(item.id) != zero_base, item.size));
            } else if [Group::ReadOnly, Group::TypeData].iter().any(|&group| group as usize == index) {
                items.sort_by_key(|item| std::cmp::Reverse(item.log_align));
            }
        });
    }

    pub fn remove(&mut self, group: Group) -> Vec<Item> {
        std::mem::take(&mut self.groups[group as usize])
    }
}

/// Constants, descriptors and the like are many, and their names tell nobody anything.
fn is_worth_listing(data: Stored) -> bool {
    let is_private = data.abi().is_none() && !data.object.is_assembly();
    let is_constant = data.kind() == Kind::ReadOnly && data.flags() & flag::LOCAL != 0;
    !is_private && !is_constant && data.flags() & flag::DUPLICABLE == 0
}

/// `None` for what takes no room in memory.
fn group(symbol: Symbol, settings: &Settings) -> Option<Group> {
    let flags = symbol.stored().map_or(0, Stored::flags);
    let address = [reloc::ADDR, ELF_RELOC + settings.machine.address as u16];
    let has_addresses = || symbol.relocs().any(|reloc| address.contains(&reloc.kind));
    // One that the linker makes may hold the address of something in a shared library.
    let may_move = settings.is_pie || symbol.stored().is_none();
    Some(match symbol.kind() {
        Kind::Text | Kind::FipsText => Group::ForeignText,
        Kind::ReadOnly if flags & flag::TYPE_LINK != 0 => Group::LinkedTypes,
        Kind::ReadOnly if flags & flag::ITAB != 0 => Group::Itabs,
        Kind::ReadOnly if flags & flag::GO_TYPE != 0 || symbol.name().starts_with(DESCRIPTOR_PREFIX) => Group::TypeData,
        Kind::ReadOnly | Kind::FipsReadOnly if may_move && has_addresses() => Group::Relocated,
        Kind::ReadOnly => Group::ReadOnly,
        Kind::FipsReadOnly => Group::FipsReadOnly,
        Kind::NoPointerData => Group::NoPointerData,
        Kind::FipsNoPointerData => Group::FipsNoPointerData,
        Kind::Data => Group::Data,
        Kind::FipsData => Group::FipsData,
        Kind::Bss => Group::Bss,
        Kind::NoPointerBss => Group::NoPointerBss,
        Kind::CoverageCounter => Group::CoverageCounters,
        Kind::FuzzCounter => Group::FuzzCounters,
        Kind::ThreadLocal => Group::ThreadLocal,
        _ => return None,
    })
}
