//! Reads the declarations of a sound package once more, to keep them as they are [written](ingot_types::written).

use ingot_base::{Name, name};
use ingot_syntax::ast::{self, ExprId, ExprKind, Ident, List, LitKind};
use ingot_syntax::{BinaryOp, UnaryOp};
use ingot_types::written::{Declaration, Label, TypeParams, Written, WrittenField, WrittenMethod, WrittenSignature};
use ingot_types::{Basic, Func, Object, Type, TypeDecl, is_exported};

use crate::checker::{Checker, Entry, Source};
use crate::receiver::ReceiverSyntax;
use crate::scope::Meaning;

impl Checker<'_> {
    /// A type that is not exported may be part of what is.
    pub fn written_declarations(&mut self) -> Vec<(Name, Declaration)> {
        let mut declarations = Vec::new();
        for id in self.entries.keys() {
            let Entry { object, file, source, .. } = self.entries[id];
            let is_wanted = is_exported(object.name()) || matches!(object, Object::Type(_));
            if is_wanted && self.package_scope.get(&object.name()) == Some(&id) {
                declarations.push((object.name(), self.in_file(file, None, |this| this.declaration(object, source))));
            }
        }
        declarations
    }

    fn declaration(&mut self, object: Object, source: Source) -> Declaration {
        match (object, source) {
            (Object::Const(constant), Source::Const(decl, _)) => {
                Declaration::Const(self.written_or_inferred(decl.ty, constant.ty()), constant.value().clone())
            }
            (_, Source::Var(decl, index)) => {
                let value = self.file[decl.values].get(index).filter(|_| decl.values.len() == decl.names.len());
                let spelled = value.filter(|_| decl.ty.is_none()).and_then(|&value| self.type_spelled_by(value));
                Declaration::Var(spelled.unwrap_or_else(|| self.written_or_inferred(decl.ty, object.ty())))
            }
            (Object::Func(func), Source::Func(decl)) => {
                self.enter_signature(func, decl);
                Declaration::Func(self.written_type_params(decl.type_params), self.written_signature(decl.signature))
            }
            (Object::Type(declared), Source::Type(decl)) => self.type_declaration(declared, decl),
            _ => unreachable!("an entry's object matches its source"),
        }
    }

    /// The type of a value, if the value shows how that is spelled.
    fn type_spelled_by(&mut self, value: ExprId) -> Option<Written> {
        let file = self.file;
        let is_slice_or_map = |ty: ExprId| matches!(file[ty].kind, ExprKind::SliceType(_) | ExprKind::MapType { .. });
        match file[file.unparen(value)].kind {
            ExprKind::FuncLit { signature, .. } => Some(Written::Func(self.written_signature(signature))),
            ExprKind::Literal(LitKind::Rune, _) => Some(Written::Predeclared(name!("rune"))),
            ExprKind::Call { callee, .. } if is_slice_or_map(callee) => Some(self.written(callee)),
            ExprKind::Composite { ty: Some(ty), .. } if !matches!(file[ty].kind, ExprKind::ArrayType { .. }) => {
                Some(self.written(ty))
            }
            ExprKind::Unary { op: UnaryOp::Addr, operand } => {
                Some(Written::Pointer(self.type_spelled_by(operand)?.into()))
            }
            _ => None,
        }
    }

    fn type_declaration(&mut self, declared: TypeDecl, decl: &ast::TypeDecl) -> Declaration {
        self.cx.type_params = declared.params();
        self.bind_type_params(decl.type_params, declared.params());
        let (params, ty) = (self.written_type_params(decl.type_params), self.written(decl.ty));
        if decl.alias {
            return Declaration::Alias(params, ty);
        }
        let method = |&func: &Func| {
            let Entry { file, source: Source::Func(decl), .. } = self.entries[self.entry_of[&Object::Func(func)]]
            else {
                unreachable!("an entry's object matches its source")
            };
            self.in_file(file, None, |this| this.written_method(func, decl))
        };
        Declaration::Type(params, ty, declared.methods().iter().map(method).collect())
    }

    fn enter_signature(&mut self, func: Func, decl: &ast::FuncDecl) {
        self.cx.type_params = func.type_params();
        self.bind_declared_type_params(decl, func.type_params());
    }

    fn written_method(&mut self, func: Func, decl: &ast::FuncDecl) -> WrittenMethod {
        self.enter_signature(func, decl);
        let receiver = decl.receiver.expect("a method has a receiver");
        let syntax = ReceiverSyntax::new(self.file, receiver.ty);
        let names = syntax.type_params.iter().filter_map(|&source| match self.file[source] {
            ast::Expr { kind: ExprKind::Name(name), pos } => Some(self.ident_label(Ident { name, pos })),
            _ => None,
        });
        let receiver_params: Vec<_> = names.collect();
        // Its parameters may be blank, so they cannot be looked up.
        let base = self.written_name(syntax.base, (0..receiver_params.len()).map(Written::Param).collect());
        WrittenMethod {
            label: self.ident_label(decl.name),
            receiver_params,
            receiver: (self.field_label(receiver), if syntax.pointer { Written::Pointer(base.into()) } else { base }),
            own_params: self.written_type_params(decl.type_params),
            signature: self.written_signature(decl.signature),
        }
    }

    fn written_type_params(&mut self, fields: List<ast::Field>) -> TypeParams {
        let file = self.file;
        let constrained = |&field: &ast::Field| {
            let constraint = match self.written(field.ty) {
                constraint if !matches!(constraint, Written::Union(_)) && self.type_expr(field.ty).is_interface() => {
                    constraint
                }
                terms => Written::Interface { methods: Vec::new(), embedded: vec![terms], is_implicit: true },
            };
            (self.field_label(field), constraint)
        };
        file[fields].iter().map(constrained).collect()
    }

    fn ident_label(&self, Ident { name, pos }: Ident) -> Label {
        Label { package: self.package, name, pos: Some(pos) }
    }

    fn field_label(&self, field: ast::Field) -> Label {
        self.ident_label(field.name.unwrap_or(Ident { name: name!(""), pos: self.file.start(field.ty) }))
    }

    fn written_or_inferred(&mut self, source: Option<ExprId>, ty: Type) -> Written {
        let package = self.package;
        source.map_or_else(|| Written::of(ty, package), |source| self.written(source))
    }

    fn written_signature(&mut self, ast::Signature { params, results }: ast::Signature) -> WrittenSignature {
        let file = self.file;
        let variadic = file[params].last().is_some_and(|last| matches!(file[last.ty].kind, ExprKind::DotsType(_)));
        let [params, results] = [params, results]
            .map(|list| file[list].iter().map(|&field| (self.field_label(field), self.written(field.ty))).collect());
        WrittenSignature { params, results, variadic }
    }

    fn written_name(&mut self, source: ExprId, args: Vec<Written>) -> Written {
        let source = self.file.unparen(source);
        match (self.named_meaning(source), self.file[source].kind) {
            (Some(Ok(Meaning::Object(Object::Type(decl)))), _) => Written::Named(decl, args),
            (Some(Ok(Meaning::Type(ty))), kind) => match (self.cx.type_params.iter().position(|&it| it == ty), kind) {
                (Some(index), _) => Written::Param(index),
                (None, ExprKind::Name(name)) if matches!(name.as_str(), "byte" | "rune") => Written::Predeclared(name),
                (None, _) => Written::of(ty, self.package),
            },
            _ => Written::Basic(Basic::Invalid),
        }
    }

    fn written(&mut self, source: ExprId) -> Written {
        let file = self.file;
        match file[source].kind {
            ExprKind::Paren(inner) => self.written(inner),
            ExprKind::Unary { op: UnaryOp::Deref, operand } => Written::Pointer(self.written(operand).into()),
            ExprKind::Unary { op: UnaryOp::Tilde, .. } | ExprKind::Binary { op: BinaryOp::Or, .. } => {
                let terms = self.union_syntax(source).into_iter();
                Written::Union(terms.map(|(tilde, term)| (tilde, self.written(term))).collect())
            }
            ExprKind::SliceType(elem) | ExprKind::DotsType(elem) => Written::Slice(self.written(elem).into()),
            ExprKind::ArrayType { len: Some(len), elem } => {
                Written::Array(self.array_length(len).unwrap_or_default(), self.written(elem).into())
            }
            ExprKind::MapType { key, value } => Written::Map(self.written(key).into(), self.written(value).into()),
            ExprKind::ChanType { dir, elem } => {
                Written::Chan(crate::type_expr::direction(dir), self.written(elem).into())
            }
            ExprKind::FuncType(signature) => Written::Func(self.written_signature(signature)),
            ExprKind::StructType(fields) => {
                Written::Struct(file[fields].iter().map(|&field| self.written_field(field)).collect())
            }
            ExprKind::InterfaceType(elements) => {
                let (mut methods, mut embedded) = (Vec::new(), Vec::new());
                for element in &file[elements] {
                    match (element.name, self.written(element.ty)) {
                        (Some(ident), Written::Func(signature)) => methods.push((self.ident_label(ident), signature)),
                        (_, other) => embedded.push(other),
                    }
                }
                Written::Interface { methods, embedded, is_implicit: false }
            }
            ExprKind::Index { base, args } => {
                let args = file[args].iter().map(|&arg| self.written(arg)).collect();
                self.written_name(base, args)
            }
            _ => self.written_name(source, Vec::new()),
        }
    }

    fn written_field(&mut self, field: ast::Field) -> WrittenField {
        let ident = field.name.or_else(|| self.embedded_ident(field.ty)).expect("the struct has been checked");
        WrittenField {
            label: self.ident_label(ident),
            ty: self.written(field.ty),
            embedded: field.name.is_none(),
            tag: self.tag(field),
        }
    }
}
