//! Type descriptors and itabs, laid out as Go's `internal/abi` declares them.
//!
//! A descriptor is the common part, the part for its kind, the uncommon part if the type is named or has methods, the
//! list of its parameters, fields or interface methods, and last its own methods.

use ingot_base::{Name, name};
use ingot_object::go::{Data, Flags, RelocKind};
use ingot_release::runtime::{MAP_MAX_INLINE_BYTES, MapWord};
use ingot_ssa::{Abi, Sym, Symbol, SymbolKind, word_align, word_size};
use ingot_types::{Basic, ChanDir, Kind, Member, MethodSelection, Package, Type, is_exported};

use crate::comparison::traits;
use crate::names::{content_name, descriptor_sym, shared_sym};
use crate::records::{is_generated, map_group, map_slot};
use crate::routine::Routine;
use crate::spelling::reflect_string;
use crate::{Comparison, Symbols, comparison, link_string, shape, type_hash};

const UNCOMMON_BYTES: u64 = 16;
const FIELD_WORDS: u64 = 3;
const INTERFACE_METHOD_BYTES: u64 = 8;
const VARIADIC: u16 = 1 << 15;

/// Where the uncommon part of a struct or an interface starts.
fn after_member_slice() -> u64 {
    // What every descriptor has is four words and 16 bytes of other fields. A package path and a slice follow.
    (4 + 4) * word_size() + 16
}

/// Sets bit `i` if condition `i` holds.
fn bits<const N: usize>(conditions: [bool; N]) -> u8 {
    conditions.iter().rev().fold(0, |bits, &set| bits << 1 | u8::from(set))
}

fn kind_number(ty: Type) -> u8 {
    match ty.shape() {
        Kind::Basic(Basic::String) => 24,
        Kind::Basic(Basic::UnsafePointer) => 26,
        // `Basic` lists the others in the runtime's order.
        Kind::Basic(basic) => *basic as u8,
        Kind::Array(..) => 17,
        Kind::Chan(..) => 18,
        Kind::Func(_) => 19,
        Kind::Interface(_) => 20,
        Kind::Map(..) => 21,
        Kind::Pointer(_) => 22,
        Kind::Slice(_) => 23,
        Kind::Struct(_) => 25,
        Kind::Named(..) | Kind::Param(_) | Kind::Tuple(_) => unreachable!("{ty} has no descriptor"),
    }
}

fn has_name(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Named(..) | Kind::Basic(_))
}

fn own_methods(ty: Type) -> &'static [MethodSelection] {
    let may_have_methods = matches!(ty.kind(), Kind::Named(..) | Kind::Pointer(_) | Kind::Struct(_));
    if may_have_methods && !ty.is_interface() { ty.method_set() } else { &[] }
}

fn uncommon_bytes(ty: Type) -> u64 {
    if has_name(ty) || !own_methods(ty).is_empty() { UNCOMMON_BYTES } else { 0 }
}

/// The package that the type's unexported methods belong to unless their names say otherwise.
fn home(ty: Type) -> Option<Package> {
    let base = if let Kind::Pointer(elem) = ty.kind() { *elem } else { ty };
    base.named().map(|(decl, _)| decl.package()).filter(|&package| package != Package::universe())
}

pub(crate) fn interface_method_offset(interface: Type, index: usize) -> u32 {
    (after_member_slice() + uncommon_bytes(interface) + index as u64 * INTERFACE_METHOD_BYTES) as u32
}

/// What the runtime's `Name` holds.
#[derive(Default)]
struct NameData<'a> {
    text: &'a str,
    tag: &'a [u8],
    package: Option<Package>,
    exported: bool,
    embedded: bool,
}

impl Symbols {
    pub fn write_descriptor(&self, ty: Type) -> Data {
        let mut data = Data::shared(descriptor_sym(ty), word_align() as u32);
        self.common_part(&mut data, ty);
        let list_bytes = self.kind_part(&mut data, ty);
        if uncommon_bytes(ty) != 0 {
            self.uncommon_part(&mut data, ty, list_bytes);
        }
        self.member_list(&mut data, ty);
        for method in own_methods(ty) {
            data.push_reloc(RelocKind::Offset, self.method_name(ty, method.member), 0);
            data.push_reloc(RelocKind::MethodOffset, self.descriptor(method.signature), 0);
            data.push_reloc(RelocKind::MethodOffset, self.method_for_interface(ty, method.member), 0);
            data.push_reloc(RelocKind::MethodOffset, self.method(ty, method.member), 0);
        }
        data.flags |= Flags::GO_TYPE;
        // Reflection searches the linker's list of these before it builds a type of its own.
        data.flags.set(Flags::TYPE_LINK, !has_name(ty) && !ty.is_interface() && !is_generated(ty));
        data
    }

    pub fn write_itab(&self, concrete: Type, interface: Type) -> Data {
        let itab = self.itab(concrete, interface);
        let mut data = Data::shared(itab.sym, word_align() as u32);
        data.push_address(self.descriptor(interface)).push_address(itab.concrete).push_word(type_hash(concrete).into());
        // The linker decides from the marks which methods stay.
        itab.methods.iter().for_each(|&method| _ = data.push_reloc(RelocKind::WeakAddress, method, 0));
        data.flags |= Flags::ITAB;
        data
    }

    fn common_part(&self, data: &mut Data, ty: Type) {
        let comparison = if is_generated(ty) { Comparison::None } else { comparison(ty) };
        // A type shares its name with the pointer to it.
        let spelling = reflect_string(ty);
        let extra_star = !spelling.starts_with('*');
        let text = if extra_star { ["*", spelling].concat() } else { spelling.into() };
        let mask_on_demand = ty.pointer_bytes() / word_size() > self.release.max_mask_words;
        let flags = bits([
            uncommon_bytes(ty) != 0,
            extra_star,
            has_name(ty),
            comparison == Comparison::Memory,
            mask_on_demand,
            ty.is_direct_interface(),
        ]);
        data.push_word(ty.size()).push_word(ty.pointer_bytes()).push_u32(type_hash(ty));
        data.push_bytes(&[flags, ty.align() as u8, ty.align() as u8, kind_number(ty)]);
        data.push_address((comparison != Comparison::None).then(|| self.routine_value(Routine::Equal, ty)));
        if mask_on_demand {
            data.push_address(
                self.zeroed(shared_sym(SymbolKind::TypeData, format!("gcmask.{}", link_string(ty))), word_size()),
            );
        } else {
            data.push_address(self.pointer_mask(ty));
        }
        let base = if let Kind::Pointer(elem) = ty.kind() { *elem } else { ty };
        let exported = base.named().is_some_and(|(decl, _)| is_exported(decl.name()));
        data.push_reloc(RelocKind::Offset, self.name(NameData { text: &text, exported, ..NameData::default() }), 0);
        // Reflection can find or build any other pointer type, but not one with methods.
        let has_embedded = || ty.fields().iter().any(|field| field.embedded);
        data.push_reloc(
            RelocKind::Offset,
            (has_name(ty) || has_embedded()).then(|| self.descriptor(ty.pointer_to())),
            0,
        );
    }

    /// A bit for each word up to the last pointer.
    fn pointer_mask(&self, ty: Type) -> Sym {
        let mut mask = vec![0u8; (ty.pointer_bytes() / word_size()).div_ceil(8).next_multiple_of(word_size()) as usize];
        shape::layout(ty).each_pointer(0, &mut |offset| {
            mask[(offset / word_size() / 8) as usize] |= 1 << (offset / word_size() % 8)
        });
        let sym = Symbol::declared(name!("runtime"), content_name("gcbits.", &mask), Abi::Stack).intern();
        self.shared(sym, word_align(), |data| _ = data.push_bytes(&mask))
    }

    /// Gives the size of the list that `member_list` will write.
    fn kind_part(&self, data: &mut Data, ty: Type) -> u64 {
        let mut member_slice = |package: Option<Package>, len: usize, entry_bytes: u64| {
            data.push_address(package.map(|package| self.import_path(package.path())));
            data.push_reloc(RelocKind::Address, descriptor_sym(ty), (after_member_slice() + uncommon_bytes(ty)) as i64);
            data.push_word(len as u64).push_word(len as u64);
            len as u64 * entry_bytes
        };
        match ty.shape() {
            Kind::Struct(fields) => {
                let package = fields.iter().find_map(|field| field.member.package);
                return member_slice(package, fields.len(), FIELD_WORDS * word_size());
            }
            Kind::Interface(interface) => {
                return member_slice(home(ty), interface.methods.len(), INTERFACE_METHOD_BYTES);
            }
            Kind::Func(signature) => {
                let (params, results) = (signature.params.len() as u16, signature.results.len() as u16);
                let results_and_flag = results | if signature.variadic { VARIADIC } else { 0 };
                data.push_word(u64::from(params) | u64::from(results_and_flag) << 16);
                return (u64::from(params) + u64::from(results)) * word_size();
            }
            Kind::Pointer(elem) | Kind::Slice(elem) => _ = data.push_address(self.descriptor(*elem)),
            Kind::Array(len, elem) => {
                data.push_address(self.descriptor(*elem))
                    .push_address(self.descriptor(elem.slice_of()))
                    .push_word(*len);
            }
            Kind::Chan(dir, elem) => {
                let direction = bits([*dir != ChanDir::Send, *dir != ChanDir::Receive]);
                data.push_address(self.descriptor(*elem)).push_word(direction.into());
            }
            Kind::Map(key, elem) => self.map_part(data, ty, *key, *elem),
            _ => {}
        }
        0
    }

    fn map_part(&self, data: &mut Data, ty: Type, key: Type, elem: Type) {
        let (group, slot, key_traits) = (map_group(ty), map_slot(ty), traits(key));
        let is_indirect = |ty: Type| ty.size() > MAP_MAX_INLINE_BYTES;
        let flags = bits([key_traits.equals_differ, key_traits.may_panic, is_indirect(key), is_indirect(elem)]);
        [key, elem, group].into_iter().for_each(|part| _ = data.push_address(self.descriptor(part)));
        data.push_address(self.routine_value(Routine::Hash, key));
        for word in self.release.map_words {
            data.push_word(match word {
                MapWord::GroupSize => group.size(),
                MapWord::SlotSize => slot.size(),
                MapWord::ElementInSlot => slot.field_offsets()[1],
                MapWord::FirstKey => group.field_offsets()[1],
                MapWord::FirstElement => group.field_offsets()[1] + slot.field_offsets()[1],
            });
        }
        data.push_word(flags.into());
        if has_name(ty) {
            // Otherwise `reflect.MapOf` could build a twin with another hasher, and convert between the two.
            data.mark(RelocKind::Keep, self.descriptor(ty.underlying()), 0);
        }
    }

    fn uncommon_part(&self, data: &mut Data, ty: Type, list_bytes: u64) {
        let is_unsafe = ty == Basic::UnsafePointer.ty();
        let path = if is_unsafe { Some("unsafe".into()) } else { home(ty).map(Package::path) };
        let methods = own_methods(ty);
        let exported = methods.iter().filter(|method| method.member.is_exported()).count();
        data.push_reloc(RelocKind::Offset, path.map(|path| self.import_path(path)), 0);
        data.push_u16(methods.len() as u16).push_u16(exported as u16);
        data.push_u64(UNCOMMON_BYTES + list_bytes);
    }

    fn member_list(&self, data: &mut Data, ty: Type) {
        match ty.shape() {
            Kind::Func(signature) => {
                signature
                    .params
                    .iter()
                    .chain(&signature.results)
                    .for_each(|&ty| _ = data.push_address(self.descriptor(ty)));
            }
            Kind::Interface(interface) => {
                for method in &interface.methods {
                    data.push_reloc(RelocKind::Offset, self.method_name(ty, method.member), 0).push_reloc(
                        RelocKind::Offset,
                        self.descriptor(method.signature),
                        0,
                    );
                }
            }
            Kind::Struct(fields) => {
                for (field, &offset) in fields.iter().zip(ty.field_offsets()) {
                    let name = self.name(NameData {
                        text: &field.member.name,
                        tag: &field.tag,
                        package: None,
                        exported: field.member.is_exported(),
                        embedded: field.embedded,
                    });
                    data.push_address(name).push_address(self.descriptor(field.ty)).push_word(offset);
                }
            }
            _ => {}
        }
    }

    fn method_name(&self, owner: Type, member: Member) -> Sym {
        let package = member.package.filter(|&package| Some(package) != home(owner));
        self.name(NameData { text: &member.name, package, exported: member.is_exported(), ..NameData::default() })
    }

    fn import_path(&self, path: Name) -> Sym {
        self.name(NameData { text: &path, ..NameData::default() })
    }

    fn name(&self, name: NameData) -> Sym {
        let flags = bits([name.exported, !name.tag.is_empty(), name.package.is_some(), name.embedded]);
        let mut bytes = vec![flags];
        push_counted(&mut bytes, name.text.as_bytes());
        if !name.tag.is_empty() {
            push_counted(&mut bytes, name.tag);
        }
        let path = name.package.map(Package::path);
        let key = [&bytes, path.map_or("", Name::as_str).as_bytes()].concat();
        self.shared(shared_sym(SymbolKind::TypeData, content_name("namedata.", &key)), 1, |data| {
            data.push_bytes(&bytes);
            if let Some(path) = path {
                data.push_reloc(RelocKind::Offset, self.import_path(path), 0);
            }
        })
    }
}

/// Appends the length as a varint, then the contents.
fn push_counted(bytes: &mut Vec<u8>, contents: &[u8]) {
    let mut length = contents.len();
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
    bytes.extend_from_slice(contents);
}
