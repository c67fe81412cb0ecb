//! Maps.

use ingot_base::Pos;
use ingot_data::{Comparison, comparison};
use ingot_release::runtime::{MAP_MAX_INLINE_BYTES, ZERO_VALUE_BYTES};
use ingot_runtime::Runtime;
use ingot_ssa::{Args, Aux, Likely, Op, Ty, ValueId};
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Kind, Type};

use super::Lowering;
use super::emit::element_of;
use super::operand::{Access, Home, Operand};

/// A literal with this many constant entries is filled by a loop over two tables.
const MIN_TABLE_ENTRIES: usize = 12;

/// How a key is handed to the runtime, which has faster functions for the commonest ones.
#[derive(Clone, Copy)]
pub(super) enum KeyForm {
    Address,
    Bits32,
    Bits64,
    String,
}

/// One operation's functions, by [`KeyForm`].
type Family = [Runtime; 4];

const LOOKUP: Family =
    [Runtime::MapAccess1, Runtime::MapAccess1Fast32, Runtime::MapAccess1Fast64, Runtime::MapAccess1FastStr];
const LOOKUP_OK: Family =
    [Runtime::MapAccess2, Runtime::MapAccess2Fast32, Runtime::MapAccess2Fast64, Runtime::MapAccess2FastStr];
const ASSIGN: Family =
    [Runtime::MapAssign, Runtime::MapAssignFast32, Runtime::MapAssignFast64, Runtime::MapAssignFastStr];
const ASSIGN_POINTER: Family = [ASSIGN[0], Runtime::MapAssignFast32Ptr, Runtime::MapAssignFast64Ptr, ASSIGN[3]];
const DELETE: Family =
    [Runtime::MapDelete, Runtime::MapDeleteFast32, Runtime::MapDeleteFast64, Runtime::MapDeleteFastStr];

pub(super) fn key_of(map: Type) -> Type {
    if let Kind::Map(key, _) = map.shape() { *key } else { unreachable!("{map} is not a map") }
}

pub(super) fn key_form(map: Type) -> KeyForm {
    let key = key_of(map);
    match (comparison(key), key.size()) {
        _ if element_of(map).size() > MAP_MAX_INLINE_BYTES => KeyForm::Address,
        (Comparison::Memory, _) if key.has_pointers() && !key.is_direct_interface() => KeyForm::Address,
        (Comparison::Memory, 4) => KeyForm::Bits32,
        (Comparison::Memory, 8) => KeyForm::Bits64,
        (Comparison::String, _) => KeyForm::String,
        _ => KeyForm::Address,
    }
}

impl<'a> Lowering<'a> {
    fn map_call(&mut self, family: Family, map: &Operand, key: &Operand, extra: Option<ValueId>) -> Args {
        let form = key_form(map.ty);
        let function = family[form as usize];
        let mut args = Args::from_slice(&[self.descriptor(map.ty), map.scalar()]);
        match form {
            KeyForm::Address => args.push(self.address_of_value(key)),
            KeyForm::String => args.extend_from_slice(key.parts()),
            KeyForm::Bits32 | KeyForm::Bits64 => {
                let (ty, _) = function.sig().param_values().nth(2).expect("the key is the third parameter");
                args.push(match &key.home {
                    Home::Parts(parts) if parts.len() == 1 => self.retype(parts[0], ty),
                    _ => {
                        let address = self.address_of_value(key);
                        self.ssa.load(ty, address, 0)
                    }
                });
            }
        }
        args.extend(extra);
        self.runtime(function, &args)
    }

    /// A key that the map will not keep.
    fn sought_key(&mut self, key: &'a Expr) -> Operand {
        self.borrow_strings_within(key);
        self.borrowed(key)
    }

    fn borrow_strings_within(&mut self, key: &'a Expr) {
        if matches!(key.kind, ExprKind::StructLit(_) | ExprKind::ArrayLit(_)) && !self.is_ready(key) {
            super::walk::each_operand(key, |member| {
                let value = self.sought_key(member);
                self.ready.insert(member, value);
            });
        }
    }

    /// Gives the element, and the other results of the runtime's function.
    fn look_up(&mut self, family: Family, fat: Runtime, map: &'a Expr, key: &'a Expr, pos: Pos) -> (Operand, Args) {
        let (map, key) = (self.value(map), self.sought_key(key));
        self.ssa.set_pos(pos);
        let elem = element_of(map.ty);
        let results = if elem.size() <= ZERO_VALUE_BYTES {
            self.map_call(family, &map, &key, None)
        } else {
            let zero = self.ssa.address(Ty::Ptr, self.symbols.zero_value(elem.size()));
            self.map_call([fat; 4], &map, &key, Some(zero))
        };
        (Operand::at(elem, results[0], Access::Shared), results)
    }

    pub(super) fn map_lookup(&mut self, map: &'a Expr, key: &'a Expr, pos: Pos) -> Operand {
        self.look_up(LOOKUP, Runtime::MapAccess1Fat, map, key, pos).0
    }

    pub(super) fn map_lookup_ok(&mut self, map: &'a Expr, key: &'a Expr, pos: Pos) -> (Operand, ValueId) {
        let (element, results) = self.look_up(LOOKUP_OK, Runtime::MapAccess2Fat, map, key, pos);
        (self.read(&element), results[1])
    }

    /// The element for a key, which is added if it is missing. It stays where it is until the map next changes.
    pub(super) fn map_entry(&mut self, map: &Operand, key: &Operand) -> Operand {
        let family = if key.ty.has_pointers() { ASSIGN_POINTER } else { ASSIGN };
        Operand::at(element_of(map.ty), self.map_call(family, map, key, None)[0], Access::Shared)
    }

    pub(super) fn map_delete(&mut self, map: &'a Expr, key: &'a Expr, pos: Pos) {
        let (map, key) = (self.value(map), self.sought_key(key));
        self.ssa.set_pos(pos);
        self.map_call(DELETE, &map, &key, None);
    }

    /// The count, or its low half, is the first word of a map's header.
    pub(super) fn map_len(&mut self, map: ValueId) -> ValueId {
        let (exists, zero) = (self.is_non_nil(map), self.word(0));
        self.replace_when(exists, Likely::First, [zero], |this| [this.load_shared(Ty::word(), map, 0)])[0]
    }

    pub(super) fn make_map(&mut self, ty: Type, hint: ValueId) -> Operand {
        let descriptor = self.descriptor(ty);
        Operand::of(ty, &[self.make(Op::MakeMap, Aux::Layout(self.symbols.map_group_layout(ty)), &[descriptor, hint])])
    }

    pub(super) fn map_literal(&mut self, expr: &'a Expr, entries: &'a [(Expr, Expr)]) -> ValueId {
        self.ssa.set_pos(expr.pos);
        let hint = self.word(entries.len() as u64);
        let map = self.make_map(self.ty(expr), hint);
        if entries.len() >= MIN_TABLE_ENTRIES && self.fill_from_tables(&map, entries).is_some() {
            return map.scalar();
        }
        for (key, value) in entries {
            self.hoist(key);
            self.read_copied_key(map.ty, key);
            self.hoist(value);
            let (key_pos, key, value) = (key.pos, self.value(key), self.value(value));
            self.ssa.set_pos(key_pos);
            let entry = self.map_entry(&map, &key);
            self.write(&entry, &value);
        }
        map.scalar()
    }

    /// Fails, having emitted nothing that matters, unless all the keys and values are constant.
    fn fill_from_tables(&mut self, map: &Operand, entries: &'a [(Expr, Expr)]) -> Option<()> {
        let (key, elem, len) = (key_of(map.ty), element_of(map.ty), entries.len() as u64);
        let values = self.array_image(elem, len, (0..).zip(entries.iter().map(|(_, value)| value)))?;
        let keys = self.array_image(key, len, (0..).zip(entries.iter().map(|(key, _)| key)))?;
        let (count, done) = (self.word(len), self.ssa.block());
        self.count_up(count, true, done, |this, index| {
            let [key, value] = [(key, keys), (elem, values)].map(|(ty, table)| {
                let address = this.element_address(table, index, ty.size());
                this.load(ty, address, Access::ReadOnly)
            });
            let entry = this.map_entry(map, &key);
            this.write(&entry, &value);
        });
        self.ssa.switch_to(done);
        Some(())
    }
}
