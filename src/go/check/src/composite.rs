//! Composite literals, and the elements of those of arrays, slices and maps.

use ingot_syntax::ast::{self, ExprId};
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Kind, Type, Value};
use rustc_hash::FxHashSet;

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::index::constant_index;
use crate::operand::{Mode, Operand, wrap};
use crate::scope::Meaning;
use crate::type_set;

/// A constant with its type, seen through a conversion to an interface: what makes two keys or cases duplicates.
pub fn constant_key(expr: &Expr) -> Option<(Type, Value)> {
    match &expr.kind {
        ExprKind::Const(value) => Some((expr.ty, value.clone())),
        ExprKind::Convert(inner) if expr.ty.is_interface() => constant_key(inner),
        _ => None,
    }
}

impl Checker<'_> {
    /// `implied` is the type that an enclosing literal gives one that leaves its own out.
    pub fn composite(&mut self, source: ExprId, implied: Option<Type>) -> Checked<Operand> {
        let file = self.file;
        let ast::ExprKind::Composite { ty, elems, end } = file[source].kind else { return Err(Reported) };
        let elems = &file[elems];
        let (ty, pointer) = match (ty, implied) {
            (Some(ty), _) if let ast::ExprKind::ArrayType { len: None, elem } = file[ty].kind => {
                let elem = self.value_type(elem);
                let (len, elements) = self.sequence_elements(elems, elem, None);
                let ty = self.limit_size(elem.array_of(len), source);
                return Ok(self.make(Mode::Value, ExprKind::ArrayLit(elements), ty, source));
            }
            (Some(ty), _) => (self.type_expr(ty), None),
            (None, Some(implied)) => {
                type_set::core(implied).pointee().map_or((implied, None), |ty| (ty, Some(implied)))
            }
            (None, None) => {
                self.error(source, "missing type in composite literal");
                (invalid(), None)
            }
        };
        let ty = self.make_outline_known(ty, source).map_or(invalid(), |()| ty);
        let core = type_set::core(ty);
        let kind = match core.kind() {
            Kind::Struct(fields) => ExprKind::StructLit(self.struct_elements(elems, ty, fields, end)),
            Kind::Array(len, elem) => ExprKind::ArrayLit(self.sequence_elements(elems, *elem, Some(*len)).1),
            Kind::Slice(elem) => {
                let (len, elements) = self.sequence_elements(elems, *elem, None);
                if len > elements.len() as u64 {
                    self.limit_size(elem.array_of(len), source);
                }
                ExprKind::SliceLit { len, elements }
            }
            Kind::Map(key, elem) => ExprKind::MapLit(self.map_elements(elems, *key, *elem)),
            _ => {
                elems.iter().for_each(|&element| self.check_element_anyway(element));
                return self.fail(source, format!("invalid composite literal type {}", self.show(ty)));
            }
        };
        let literal = self.make(Mode::Value, kind, ty, source);
        Ok(match pointer {
            Some(pointer) => Operand { expr: wrap(literal.expr, pointer, ExprKind::AddrOf), ..literal },
            None => literal,
        })
    }

    pub fn split_element(&self, element: ExprId) -> (Option<ExprId>, ExprId) {
        if let ast::ExprKind::KeyValue { key, value } = self.file[element].kind {
            (Some(key), value)
        } else {
            (None, element)
        }
    }

    pub fn check_element_anyway(&mut self, element: ExprId) {
        let (key, value) = self.split_element(element);
        // The key may be meant as a field, so an unknown name is no error.
        if let Some(ast::ExprKind::Name(name)) = key.map(|key| self.file[key].kind)
            && let Some(&Meaning::Local(local)) = self.cx.scopes.get(name)
        {
            self.variables.mark_used(local);
        }
        _ = self.element(value, invalid(), "");
    }

    /// An element or key of an array, slice or map, which may be a literal without a type.
    fn element(&mut self, source: ExprId, ty: Type, context: &str) -> Checked<Expr> {
        let operand = match self.file[source].kind {
            ast::ExprKind::Composite { ty: None, .. } => self.composite(source, Some(ty))?,
            _ => self.element_value(source)?,
        };
        self.assign(operand, ty, context)
    }

    /// The length that the elements imply, and each of them with its index.
    fn sequence_elements(&mut self, elems: &[ExprId], elem: Type, limit: Option<u64>) -> (u64, Vec<(u64, Expr)>) {
        let has_keys = elems.iter().any(|&element| self.split_element(element).0.is_some());
        let mut values = Vec::with_capacity(elems.len());
        let mut seen = FxHashSet::default();
        let (mut next, mut len) = (0, 0);
        for &element in elems {
            let (key, value) = self.split_element(element);
            let index = match key {
                Some(key) => self.element_index(key, limit),
                None if Some(next) == limit => self.fail(element, format!("index {next} is out of bounds [0:{next}]")),
                None => Ok(next),
            };
            if index.is_ok_and(|index| has_keys && !seen.insert(index)) {
                self.error(element, "duplicate index in array or slice literal");
            }
            let index = index.unwrap_or(next);
            values.extend(self.element(value, elem, "array or slice literal").map(|value| (index, value)));
            next = index + 1;
            len = len.max(next);
        }
        (len, values)
    }

    fn element_index(&mut self, key: ExprId, limit: Option<u64>) -> Checked<u64> {
        let operand = self.constant_operand(key)?;
        let index = self.index_below(operand, limit)?;
        constant_index(&index).ok_or_else(|| self.error(key, format!("index {} must be constant", self.text(key))))
    }

    fn map_elements(&mut self, elems: &[ExprId], key_type: Type, elem: Type) -> Vec<(Expr, Expr)> {
        let mut entries = Vec::with_capacity(elems.len());
        let mut seen = FxHashSet::default();
        for &element in elems {
            let (Some(key_source), value) = self.split_element(element) else {
                self.error(element, "missing key in map literal");
                self.check_element_anyway(element);
                continue;
            };
            let (key, value) =
                (self.element(key_source, key_type, "map literal"), self.element(value, elem, "map literal"));
            if let Some(constant) = key.as_ref().ok().and_then(constant_key)
                && !seen.insert(constant)
                && !self.is_conversion_to_variable(key_source)
            {
                self.error(key_source, format!("duplicate key {} in map literal", self.text(key_source)));
            }
            entries.extend(key.ok().zip(value.ok()));
        }
        entries
    }

    /// Whether an expression that looks constant in the tree is a conversion, such as `any(1)`, whose result is not.
    pub fn is_conversion_to_variable(&mut self, source: ExprId) -> bool {
        matches!(self.file[self.file.unparen(source)].kind, ast::ExprKind::Call { .. })
            && self.value(source).is_ok_and(|operand| operand.mode != Mode::Constant)
    }
}
