//! The elements of a struct literal.

use ingot_base::{Name, Pos};
use ingot_syntax::ast::{self, ExprId};
use ingot_types::tree::{Expr, FieldKey};
use ingot_types::{Field, FieldSelection, Lookup, Type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::checker::{Checked, Checker, Reported};
use crate::scope::case_hint;
use crate::type_set;

/// The fields that a literal's keys have named so far, by their paths.
#[derive(Default)]
struct Named {
    fields: FxHashMap<SmallVec<[u32; 4]>, Name>,
    /// The embedded structs around those, each with the name of one field within it.
    holders: FxHashMap<SmallVec<[u32; 4]>, Name>,
}

impl Named {
    /// Fails, saying why, if the field overlaps an earlier one.
    fn add(&mut self, name: Name, path: &[u32]) -> Result<(), String> {
        let overlap = |inner, outer| Err(format!("{inner} is part of {outer}, and both are set"));
        if self.fields.insert(path.into(), name).is_some() {
            return Err(format!("duplicate field {name}"));
        }
        if let Some(&inner) = self.holders.get(path) {
            return overlap(inner, name);
        }
        for holder in (1..path.len()).map(|depth| &path[..depth]) {
            if let Some(&outer) = self.fields.get(holder) {
                return overlap(name, outer);
            }
            self.holders.insert(holder.into(), name);
        }
        Ok(())
    }
}

impl Checker<'_> {
    pub fn struct_elements(&mut self, elems: &[ExprId], ty: Type, fields: &[Field], end: Pos) -> Vec<(FieldKey, Expr)> {
        let keyed = elems.first().is_none_or(|&first| self.split_element(first).0.is_some());
        let mut values = Vec::with_capacity(elems.len());
        let mut named = Named::default();
        for (position, &element) in elems.iter().enumerate() {
            let (key, value) = self.split_element(element);
            let field = match key {
                _ if key.is_some() != keyed => {
                    self.fail(element, "mixture of field:value and value elements in struct literal")
                }
                Some(key) => self.field_key(key, ty, &mut named),
                None if position == fields.len() => {
                    self.fail(element, format!("too many values in literal of type {}", self.show(ty)))
                }
                None if position > fields.len() => Err(Reported),
                None if fields[position].member.package.is_some_and(|package| package != self.package) => {
                    let name = fields[position].member.name;
                    self.fail(element, format!("implicit assignment to unexported field {name} of {}", self.show(ty)))
                }
                None => Ok(FieldSelection { path: smallvec![position as u32], ty: fields[position].ty }),
            };
            let Ok(field) = field else {
                self.check_element_anyway(element);
                continue;
            };
            let (&index, embedded) = field.path.split_last().expect("a path ends at its field");
            let value = self.element_value(value).and_then(|value| self.assign(value, field.ty, "struct literal"));
            values.extend(value.map(|value| (FieldKey { embedded: embedded.into(), index }, value)));
        }
        if !keyed && elems.len() < fields.len() {
            self.error(end, format!("too few values in literal of type {}", self.show(ty)));
        }
        values
    }

    /// A key is looked up as a selector is, but in the underlying type, which has no methods of its own.
    fn field_key(&mut self, key: ExprId, ty: Type, named: &mut Named) -> Checked<FieldSelection> {
        let ast::ExprKind::Name(name) = self.file[key].kind else {
            return self.fail(key, format!("invalid field name {} in struct literal", self.text(key)));
        };
        let core = type_set::core(ty);
        let field = match core.lookup(self.member(name)) {
            Lookup::Field(field) => field,
            Lookup::Ambiguous if self.allows(27) => {
                return self.fail(key, format!("ambiguous field {name} in literal of type {}", self.show(ty)));
            }
            _ => {
                let hint = case_hint(name, core.fields().iter().map(|field| field.member.name));
                return self.fail(key, format!("unknown field {name} in literal of type {}{hint}", self.show(ty)));
            }
        };
        let mut holder = core;
        for &index in &field.path[..field.path.len() - 1] {
            let Field { member, ty: embedded, .. } = holder.fields()[index as usize];
            if embedded.pointee().is_some() {
                let message =
                    format!("cannot set {name} in a struct literal: it is behind the pointer {}", member.name);
                return self.fail(key, message);
            }
            holder = embedded;
        }
        if field.path.len() > 1 && !self.allows(27) {
            self.require(27, key, format_args!("promoted field {name} in a struct literal"));
            return Err(Reported);
        }
        if let Err(problem) = named.add(name, &field.path) {
            self.error(key, format!("{problem} in struct literal"));
        }
        Ok(field)
    }
}
