//! Expressions that denote types.

use ingot_base::Name;
use ingot_syntax::ast::{self, ExprId, ExprKind, List};
use ingot_syntax::{UnaryOp, literal};
use ingot_types::{Basic, ChanDir, Field, Kind, Member, Object, Signature, Type, TypeDecl, TypeRole};
use rustc_hash::FxHashSet;

use crate::checker::{Checked, Checker, Located, Reported, invalid};
use crate::operand::Mode;
use crate::receiver::ReceiverSyntax;
use crate::scope::Meaning;
use crate::type_set;

/// The most types that it may take to spell one type out. Aliases can double that with each line.
const MAX_WEIGHT: u32 = 1 << 20;

impl Checker<'_> {
    /// The type that an expression denotes: the invalid type after an error.
    pub fn type_expr(&mut self, source: ExprId) -> Type {
        self.deeper(|this| this.try_type(source)).and_then(|ty| self.limit_weight(ty, source)).unwrap_or(invalid())
    }

    pub fn limit_weight(&mut self, ty: Type, source: ExprId) -> Checked<Type> {
        if ty.weight() <= MAX_WEIGHT {
            return Ok(ty);
        }
        self.fail(source, format!("type is too complex: spelled out, it has more than {MAX_WEIGHT} parts"))
    }

    /// A type that values can have, which a constraint is not.
    pub fn value_type(&mut self, source: ExprId) -> Type {
        let ty = self.type_expr(source);
        self.reject_constraint(ty, source);
        ty
    }

    pub fn reject_constraint(&mut self, ty: Type, source: ExprId) {
        if matches!(ty.kind(), Kind::Named(..) | Kind::Interface(_)) {
            self.once_types_are_known(move |this| {
                if type_set::is_only_constraint(ty) {
                    this.error(source, format!("cannot use type {} outside a type constraint", this.show(ty)));
                }
            });
        }
    }

    /// Refuses a type that the heap cannot hold, such as a struct that C declares without its fields.
    pub fn reject_incomplete(&mut self, ty: Type, at: impl Located, place: &str) {
        if ty.is_not_in_heap() {
            self.obstacle(at, format!("cannot use incomplete (or unallocatable) type {} {place}", self.show(ty)));
        }
    }

    fn try_type(&mut self, source: ExprId) -> Checked<Type> {
        if let Some(meaning) = self.named_meaning(source) {
            return match meaning? {
                Meaning::Type(ty) => Ok(ty),
                Meaning::Object(Object::Type(decl)) => self.declared_type(decl, source),
                Meaning::Broken => Err(Reported),
                other => {
                    if let Meaning::Local(local) = other {
                        self.variables.mark_used(local);
                    }
                    self.not_a_type(source)
                }
            };
        }
        let ty = match self.file[source].kind {
            ExprKind::Paren(inner) => self.type_expr(inner),
            ExprKind::Unary { op: UnaryOp::Deref, operand } => self.value_type(operand).pointer_to(),
            ExprKind::SliceType(elem) => self.value_type(elem).slice_of(),
            ExprKind::ArrayType { len: Some(len), elem } => {
                let (len, elem) = (self.array_length(len), self.value_type(elem));
                self.limit_size(elem.array_of(len?), source)
            }
            ExprKind::ArrayType { len: None, elem } => {
                self.value_type(elem);
                return self.fail(source, "invalid use of [...] array outside a composite literal");
            }
            ExprKind::MapType { key, value } => self.map_type(key, value),
            ExprKind::ChanType { dir, elem } => self.chan_type(dir, elem),
            ExprKind::FuncType(signature) => self.signature(signature, None),
            ExprKind::StructType(fields) => {
                let ty = self.struct_type(fields);
                self.limit_size(ty, source)
            }
            ExprKind::InterfaceType(elements) => self.interface_type(elements),
            ExprKind::Index { base, args } => self.instantiated_type(base, &self.file[args])?,
            // The parser has reported dots anywhere but on a final parameter.
            ExprKind::DotsType(elem) => self.value_type(elem),
            ExprKind::Bad => return Err(Reported),
            ExprKind::Selector { base, .. } => {
                let base = self.operand(base)?;
                return self.make_known(base.ty(), source).and_then(|()| self.not_a_type(source));
            }
            _ => return self.operand(source).and_then(|_| self.not_a_type(source)),
        };
        Ok(ty)
    }

    fn not_a_type(&mut self, source: ExprId) -> Checked<Type> {
        self.fail(source, format!("{} is not a type", self.text(source)))
    }

    /// The type that a declared name denotes without type arguments.
    pub fn declared_type(&mut self, decl: TypeDecl, source: ExprId) -> Checked<Type> {
        if !own_params(decl).is_empty() {
            return self.fail(source, format!("cannot use generic type {} without instantiation", self.text(source)));
        }
        if decl.role() == TypeRole::Alias {
            self.force_definition(decl)?;
        }
        Ok(decl.ty())
    }

    pub fn array_length(&mut self, source: ExprId) -> Checked<u64> {
        let operand = self.constant_operand(source)?;
        let Some(value) = operand.constant().filter(|_| operand.mode == Mode::Constant) else {
            return self.fail(source, format!("array length {} must be constant", self.describe(&operand)));
        };
        let integer = value.to_integer().filter(|_| operand.is_untyped() || type_set::is_integer(operand.ty()));
        match integer.and_then(|value| value.to_i64()) {
            Some(len @ 0..) if len >> (8 * ingot_base::word_size() - 1) == 0 => Ok(len as u64),
            _ => self.fail(source, format!("invalid array length {}", self.describe(&operand))),
        }
    }

    pub fn limit_size(&mut self, ty: Type, source: ExprId) -> Type {
        if !ty.has_params() && ty.weight() <= MAX_WEIGHT {
            self.once_types_are_known(move |this| {
                let mut has_huge_part = false;
                ty.kind().for_each_part(|part| has_huge_part |= part.size() >= Type::max_size());
                if ty.size() >= Type::max_size() && !has_huge_part {
                    let fault = match ty.size() >> 32 {
                        0 => "too large",
                        _ => "larger than address space",
                    };
                    this.obstacle(source, format!("type {} {fault}", this.show(ty)));
                }
            });
        }
        ty
    }

    fn map_type(&mut self, key_source: ExprId, value: ExprId) -> Type {
        let key = self.value_type(key_source);
        self.once_types_are_known(move |this| {
            if !type_set::is_comparable(key) {
                this.error(key_source, format!("invalid map key type {}: it is not comparable", this.show(key)));
            }
        });
        Type::new(Kind::Map(key, self.value_type(value)))
    }

    fn chan_type(&mut self, dir: ingot_syntax::ChanDir, source: ExprId) -> Type {
        let elem = self.value_type(source);
        self.once_types_are_known(move |this| {
            if !elem.has_params() && elem.size() >= Type::MAX_CHANNEL_ELEMENT {
                this.error(source, "channel element type too large (64 KiB or more)");
            }
        });
        Type::new(Kind::Chan(direction(dir), elem))
    }

    /// The types of a list of fields. In `a, b T` the type is checked once.
    pub fn field_types(
        &mut self,
        fields: &[ast::Field],
        mut check: impl FnMut(&mut Self, ExprId) -> Type,
    ) -> Vec<Type> {
        let mut types = Vec::with_capacity(fields.len());
        for group in fields.chunk_by(|a, b| a.ty == b.ty) {
            types.extend(std::iter::repeat_n(check(self, group[0].ty), group.len()));
        }
        types
    }

    pub fn signature(&mut self, signature: ast::Signature, receiver: Option<ast::Field>) -> Type {
        let file = self.file;
        let (params, results) = (&file[signature.params], &file[signature.results]);
        let (fixed, variadic) = match params.split_last() {
            Some((last, fixed)) if let ExprKind::DotsType(elem) = file[last.ty].kind => (fixed, Some(elem)),
            _ => (params, None),
        };
        let mut param_types = self.field_types(fixed, Self::value_type);
        param_types.extend(variadic.map(|elem| self.value_type(elem).slice_of()));
        let result_types = self.field_types(results, Self::value_type);
        self.scoped(|this| {
            for ident in receiver.iter().chain(params).chain(results).filter_map(|field| field.name) {
                this.bind(ident, Meaning::Broken);
            }
        });
        let variadic = variadic.is_some();
        Type::new(Kind::Func(Signature { params: param_types.into(), results: result_types.into(), variadic }))
    }

    fn struct_type(&mut self, fields: List<ast::Field>) -> Type {
        let file = self.file;
        let types = self.field_types(&file[fields], Self::value_type);
        let mut names = FxHashSet::default();
        let mut checked = Vec::with_capacity(types.len());
        for (field, ty) in file[fields].iter().zip(types) {
            let Some(ident) = field.name.or_else(|| self.embedded_name(field.ty, ty)) else { continue };
            let member = self.member(ident.name);
            if !member.is_blank() && !names.insert(ident.name) {
                self.error(ident.pos, format!("duplicate field {}", ident.name));
                continue;
            }
            checked.push(Field { member, ty, embedded: field.name.is_none(), tag: self.tag(*field) });
        }
        Type::new(Kind::Struct(checked.into()))
    }

    pub fn tag(&self, field: ast::Field) -> Box<[u8]> {
        match field.tag.map(|tag| self.file[tag].kind) {
            Some(ExprKind::Literal(_, text)) => literal::string_value(&self.file[text]).into(),
            _ => Box::default(),
        }
    }

    pub fn member(&self, name: Name) -> Member {
        Member::new(name, self.package)
    }

    /// The name of an embedded field, whose type is checked to be one that can be embedded.
    fn embedded_name(&mut self, source: ExprId, ty: Type) -> Option<ast::Ident> {
        self.once_types_are_known(move |this| {
            let (base, is_pointer) = if let Kind::Pointer(elem) = ty.kind() { (*elem, true) } else { (ty, false) };
            let problem = match base.shape() {
                Kind::Basic(Basic::UnsafePointer) => "unsafe.Pointer",
                Kind::Pointer(_) => "a pointer",
                Kind::Param(_) => "a type parameter or a pointer to one",
                Kind::Interface(_) if is_pointer => "a pointer to an interface",
                _ => return,
            };
            this.error(source, format!("embedded field type cannot be {problem}"));
        });
        self.embedded_ident(source)
    }

    pub fn embedded_ident(&self, source: ExprId) -> Option<ast::Ident> {
        let base = self.file[ReceiverSyntax::new(self.file, source).base];
        match base.kind {
            ExprKind::Name(name) => Some(ast::Ident { name, pos: base.pos }),
            ExprKind::Selector { field, .. } => Some(field),
            _ => None,
        }
    }
}

/// The type parameters that a declaration lists itself, without those that a local type inherits.
pub fn own_params(decl: TypeDecl) -> &'static [Type] {
    match decl.role() {
        TypeRole::Local { inherited, .. } => &decl.params()[inherited as usize..],
        _ => decl.params(),
    }
}

pub fn direction(dir: ingot_syntax::ChanDir) -> ChanDir {
    match dir {
        ingot_syntax::ChanDir::Both => ChanDir::Both,
        ingot_syntax::ChanDir::Send => ChanDir::Send,
        ingot_syntax::ChanDir::Recv => ChanDir::Receive,
    }
}
