//! The file and its declarations.

use ingot_base::{Name, Pos, name};

use super::params::TypeParamsStart;
use super::{Items, Parser};
use crate::ast::{
    ConstDecl, Decl, DeclId, ExprId, ExprKind, Field, File, FuncDecl, Ident, Import, List, LitKind, TypeDecl, VarDecl,
};
use crate::literal::string_value;
use crate::scanner::DirectiveComment;
use crate::token::Token;
use crate::{BinaryOp, GoVersion, UnaryOp};

const DECLARATION_STARTS: &[Token] = &[Token::Import, Token::Const, Token::Type, Token::Var, Token::Func];

impl<'a> Parser<'a> {
    pub(super) fn file(&mut self, path: Name) -> Option<File> {
        let go_version = self.build_version();
        let package = self.package_clause()?;
        let (mut imports, mut decls) = (Vec::new(), Vec::new());
        let mut decls_before_import = 0;
        while !self.at(Token::Eof) {
            match self.token() {
                Token::Import => {
                    if decls.len() > decls_before_import {
                        self.error(self.pos(), "imports must appear before other declarations");
                    }
                    decls_before_import = decls.len();
                    self.import_group(&mut imports);
                }
                Token::Const | Token::Type | Token::Var => decls.extend(self.declaration()),
                Token::Func => decls.push(self.func_decl()),
                _ => {
                    self.stray_top_level(decls.last().copied());
                    continue;
                }
            }
            if !self.at(Token::Eof) && !self.eat(Token::Semi) {
                self.unexpected(" after top level declaration");
                self.recover(DECLARATION_STARTS);
            }
        }
        let directives = self.file_directives(&imports);
        let (mistakes, nodes) = (std::mem::take(&mut self.mistakes), std::mem::take(&mut self.nodes));
        Some(File { path, package, imports, decls, go_version, directives, mistakes, nodes })
    }

    /// Without a package clause the file is probably not Go, and its other errors would be noise.
    pub(super) fn package_clause(&mut self) -> Option<Ident> {
        if !self.eat(Token::Package) {
            self.error(self.pos(), "package statement must be first");
            return None;
        }
        let package = self.ident();
        self.expect(Token::Semi);
        self.scanner.errors.is_empty().then_some(package)
    }

    fn stray_top_level(&mut self, previous: Option<DeclId>) {
        let follows_bodyless =
            previous.is_some_and(|decl| matches!(self.nodes.decls[decl], Decl::Func(FuncDecl { body: None, .. })));
        let message = if follows_bodyless && self.at(Token::LBrace) {
            "unexpected semicolon or newline before {"
        } else {
            "non-declaration statement outside function body"
        };
        self.error(self.pos(), message);
        self.recover(DECLARATION_STARTS);
    }

    /// Parses a keyword and its one spec, or its group of them. Each spec is given the directives above it.
    fn specs(&mut self, mut spec: impl FnMut(&mut Self, Vec<DirectiveComment<'a>>)) {
        let comments = self.scanner.take_leading_directives();
        self.bump();
        if !self.eat(Token::LParen) {
            return spec(self, comments);
        }
        self.leave_to_file(comments);
        self.separated("grouped declaration", Token::Semi, Token::RParen, |parser| {
            let comments = parser.scanner.take_leading_directives();
            spec(parser, comments);
            true
        });
    }

    pub(super) fn import_group(&mut self, imports: &mut Vec<Import>) {
        self.specs(|parser, comments| {
            parser.leave_to_file(comments);
            imports.extend(parser.import_spec());
        });
    }

    fn import_spec(&mut self) -> Option<Import> {
        let alias = match self.token() {
            Token::Name(_) => Some(self.ident()),
            Token::Dot => Some(Ident { name: name!("."), pos: self.bump() }),
            _ => None,
        };
        let Token::Literal(kind) = self.token() else {
            self.error(self.pos(), "missing import path; require quoted string");
            self.recover(&[Token::Semi, Token::RParen]);
            return None;
        };
        if kind != LitKind::String {
            self.error(self.pos(), "import path must be a string");
        }
        // Only a well-formed literal can be decoded.
        let path = self.scanner.errors.is_empty().then(|| string_value(self.scanner.text()));
        let pos = self.bump();
        Some(Import { alias, path: Name::from(&*String::from_utf8_lossy(&path?)), pos })
    }

    /// A `const`, `type` or `var` declaration.
    pub(super) fn declaration(&mut self) -> Items<DeclId> {
        let keyword = self.token();
        let mut decls = Items::new();
        let mut previous = None;
        self.specs(|parser, mut comments| {
            let decl = match keyword {
                Token::Const => {
                    let spec = parser.const_spec(previous);
                    Decl::Const(*previous.insert(spec))
                }
                Token::Type => Decl::Type(parser.type_spec()),
                _ => Decl::Var(parser.var_spec(&mut comments)),
            };
            parser.leave_to_file(comments);
            decls.push(parser.nodes.decls.push(decl));
        });
        decls
    }

    pub(super) fn ident_list(&mut self, first: Ident) -> Items<Ident> {
        let mut names = Items::from_elem(first, 1);
        while self.eat(Token::Comma) {
            names.push(self.ident());
        }
        names
    }

    fn declared_names(&mut self) -> List<Ident> {
        let first = self.ident();
        let names = self.ident_list(first);
        self.add_list(&names)
    }

    /// Takes `=`, or a mistaken `:=`.
    fn eat_assign(&mut self) -> bool {
        if self.at(Token::Define) {
            self.expected("=");
        }
        self.eat(Token::Assign) || self.eat(Token::Define)
    }

    fn initializers(&mut self) -> List<ExprId> {
        if !self.eat_assign() {
            return List::EMPTY;
        }
        let values = self.expr_list();
        self.add_list(&values)
    }

    fn const_spec(&mut self, previous: Option<ConstDecl>) -> ConstDecl {
        let names = self.declared_names();
        let ty = self.optional_type();
        let values = self.initializers();
        let iota = previous.map_or(0, |previous| previous.iota + 1);
        match previous {
            Some(previous) if ty.is_none() && values.is_empty() => {
                ConstDecl { names, iota, inherited: true, ..previous }
            }
            _ => ConstDecl { names, ty, values, iota, inherited: false },
        }
    }

    fn var_spec(&mut self, comments: &mut Vec<DirectiveComment<'a>>) -> VarDecl {
        let names = self.declared_names();
        let ty = (!matches!(self.token(), Token::Assign | Token::Define)).then(|| self.ty());
        let values = self.initializers();
        let mut decl = VarDecl { names, ty, values, embeds: Vec::new() };
        decl.embeds = self.embeds(&decl, comments);
        decl
    }

    fn type_spec(&mut self) -> TypeDecl {
        let name = self.ident();
        let mut type_params = List::EMPTY;
        if self.at(Token::LBracket) {
            let open = self.bump();
            match self.array_or_type_params(open) {
                Ok(ty) => return TypeDecl { name, type_params, alias: false, ty },
                Err(start) => type_params = self.type_params(Some(start)),
            }
        }
        let alias = self.eat_assign();
        let ty = self.optional_type().unwrap_or_else(|| {
            self.unexpected(" in type declaration");
            self.recover(&[Token::Semi, Token::RParen]);
            self.add_bad()
        });
        TypeDecl { name, type_params, alias, ty }
    }

    /// After `type T [`: the whole array or slice type, or as much as was read of a type parameter list.
    ///
    /// The spec reads `[P *C]` and `[P (C)]` as lengths, unless a comma follows or `C` cannot be a value.
    fn array_or_type_params(&mut self, open: Pos) -> Result<ExprId, TypeParamsStart> {
        if !self.at_name() {
            return Ok(self.array_or_slice_type(open));
        }
        let name = self.ident();
        if self.at(Token::LBracket) {
            return Err(TypeParamsStart { name, constraint: None });
        }
        let first = self.add_name(name);
        let len = self.with_header(false, |parser| parser.expr_from(first));
        if len == first && !self.at(Token::RBracket) {
            return Err(TypeParamsStart { name, constraint: None });
        }
        if (self.at(Token::Comma) || self.holds_type_literal(len))
            && let Some(constraint) = self.strip_leading_name(len)
        {
            return Err(TypeParamsStart { name, constraint: Some(constraint) });
        }
        Ok(self.array_type_after_len(open, Some(len)))
    }

    /// Whether `P *C`, `P(C)` or a union that begins so has a term that can only be a type.
    fn holds_type_literal(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            match self.kind(expr) {
                ArrayType { .. } | SliceType(_) | StructType(_) | InterfaceType(_) | FuncType(_) | MapType { .. } => {
                    return true;
                }
                ChanType { .. } | Unary { op: UnaryOp::Tilde, .. } => return true,
                Binary { left, right, .. } => pending.extend([left, right]),
                Unary { operand, .. } | Paren(operand) => pending.push(operand),
                Call { callee, args, .. } if self.as_ident(callee).is_some() => {
                    pending.extend_from_slice(&self.nodes[args]);
                }
                _ => {}
            }
        }
        false
    }

    /// Rereads the product `P * C` or the call `P(C)`, perhaps first in a union, as the constraint after `P`.
    fn strip_leading_name(&mut self, expr: ExprId) -> Option<ExprId> {
        let kind = match self.kind(expr) {
            ExprKind::Binary { op: BinaryOp::Mul, left, right } if self.as_ident(left).is_some() => {
                ExprKind::Unary { op: UnaryOp::Deref, operand: right }
            }
            ExprKind::Binary { op: BinaryOp::Or, left, right } => {
                ExprKind::Binary { op: BinaryOp::Or, left: self.strip_leading_name(left)?, right }
            }
            ExprKind::Call { callee, args, spread: false } if args.len() == 1 && self.as_ident(callee).is_some() => {
                ExprKind::Paren(self.nodes[args][0])
            }
            _ => return None,
        };
        Some(self.add_expr(self.expr_pos(expr), kind))
    }

    fn func_decl(&mut self) -> DeclId {
        let mut comments = self.scanner.take_leading_directives();
        self.bump();
        let pos = self.pos();
        let is_method = self.at(Token::LParen);
        let receiver = if is_method { self.receiver() } else { None };
        let name = if self.at_name() {
            self.ident()
        } else {
            self.expected(if is_method { "name" } else { "name or (" });
            self.recover(&[Token::LBrace, Token::Semi]);
            Ident { name: name!("_"), pos }
        };
        if is_method && self.at(Token::LBracket) && self.scanner.release.version < GoVersion(27) {
            self.error(self.pos(), "method must have no type parameters: a generic method requires go1.27 or later");
        }
        let type_params = if self.eat(Token::LBracket) { self.type_params(None) } else { List::EMPTY };
        let signature = self.signature();
        let body = self.at(Token::LBrace).then(|| self.function_body());
        let pragmas = self.pragmas(pos, &mut comments);
        self.leave_to_file(comments);
        self.nodes.decls.push(Decl::Func(FuncDecl { pos, receiver, name, type_params, signature, body, pragmas }))
    }

    fn receiver(&mut self) -> Option<Field> {
        self.bump();
        let fields = self.params();
        match fields.len() {
            0 => self.error(self.pos(), "method has no receiver"),
            1 => {}
            _ => self.error(self.pos(), "method has multiple receivers"),
        }
        fields.first().copied()
    }
}
