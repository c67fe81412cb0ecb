//! Signatures, and lists of parameters and type parameters.
//!
//! In `(a, b)` the entries are types and in `(a, b T)` names, which only the end of the list reveals.

use ingot_base::Pos;

use super::{Items, Parser};
use crate::ast::{ExprId, ExprKind, Field, Ident, List, Signature};
use crate::token::Token;

/// What was read of a type parameter list before it was known to be one.
pub(super) struct TypeParamsStart {
    pub name: Ident,
    pub constraint: Option<ExprId>,
}

#[derive(Clone, Copy)]
enum Entry {
    /// A name that is either a type or a parameter.
    Bare(Ident),
    Type(ExprId),
    Named(Ident, ExprId),
}

#[derive(Clone, Copy, PartialEq)]
enum ListKind {
    Params,
    TypeParams,
}

impl Parser<'_> {
    pub(super) fn signature(&mut self) -> Signature {
        self.expect(Token::LParen);
        let params = self.param_list(ListKind::Params, None);
        self.reject_dots(
            params.split_last().map_or(&[], |(_, fixed)| fixed),
            "can only use ... with the final parameter",
        );
        let results = if self.eat(Token::LParen) {
            self.params()
        } else {
            self.optional_type().map(|ty| Field { name: None, ty, tag: None }).into_iter().collect()
        };
        Signature { params: self.add_list(&params), results: self.add_list(&results) }
    }

    pub(super) fn reject_type_params(&mut self, what: &str) {
        if self.at(Token::LBracket) {
            self.error(self.pos(), format_args!("{what} must have no type parameters"));
            self.bump();
            self.type_params(None);
        }
    }

    /// The results or the receiver after `(`.
    pub(super) fn params(&mut self) -> Items<Field> {
        let fields = self.param_list(ListKind::Params, None);
        self.reject_dots(&fields, "invalid use of ...");
        fields
    }

    fn reject_dots(&mut self, fields: &[Field], message: &str) {
        if let Some(field) = fields.iter().find(|it| matches!(self.nodes.exprs[it.ty].kind, ExprKind::DotsType(_))) {
            self.mistake(self.expr_pos(field.ty), message);
        }
    }

    /// The type parameters after `[`.
    pub(super) fn type_params(&mut self, start: Option<TypeParamsStart>) -> List<Field> {
        if start.is_none() && self.at(Token::RBracket) {
            self.error(self.pos(), "empty type parameter list");
        }
        let fields = self.param_list(ListKind::TypeParams, start);
        self.reject_dots(&fields, "invalid use of ...");
        self.add_list(&fields)
    }

    fn param_list(&mut self, kind: ListKind, start: Option<TypeParamsStart>) -> Items<Field> {
        let close = if kind == ListKind::Params { Token::RParen } else { Token::RBracket };
        let mut entries = Items::new();
        let end = self.with_header(false, |parser| {
            if let Some(start) = start {
                entries.push(match start.constraint {
                    Some(constraint) => Entry::Named(start.name, constraint),
                    None => parser.entry_after_name(start.name, kind),
                });
                if !parser.eat(Token::Comma) && !parser.at(close) {
                    parser.unexpected(" in type parameter list; possibly missing comma or ]");
                }
            }
            parser.separated("parameter list", Token::Comma, close, |parser| {
                entries.extend(parser.entry(kind, close));
                true
            })
        });
        if kind == ListKind::TypeParams || entries.iter().any(|entry| matches!(entry, Entry::Named(..))) {
            return self.named_fields(&entries, kind, end);
        }
        let fields = entries.iter().map(|entry| match *entry {
            Entry::Bare(name) => self.add_name(name),
            Entry::Type(ty) | Entry::Named(_, ty) => ty,
        });
        fields.map(|ty| Field { name: None, ty, tag: None }).collect()
    }

    /// Gives each bare name the type that follows it.
    fn named_fields(&mut self, entries: &[Entry], kind: ListKind, end: Pos) -> Items<Field> {
        let (missing_name, missing_type) = match kind {
            ListKind::Params => ("missing parameter name", "missing parameter type"),
            ListKind::TypeParams => ("missing type parameter name", "missing type constraint"),
        };
        let mut fields = Items::new();
        let mut waiting = Items::new();
        for &entry in entries {
            match entry {
                Entry::Bare(name) => waiting.push(name),
                Entry::Named(name, ty) => {
                    fields.extend(waiting.drain(..).chain([name]).map(|name| Field {
                        name: Some(name),
                        ty,
                        tag: None,
                    }));
                }
                Entry::Type(ty) => {
                    self.error(self.expr_pos(ty), missing_name);
                    return fields;
                }
            }
        }
        if let Some(last) = waiting.last() {
            self.error(if kind == ListKind::Params { last.pos } else { end }, missing_type);
        }
        fields
    }

    fn entry(&mut self, kind: ListKind, close: Token) -> Option<Entry> {
        if self.at_name() {
            let name = self.ident();
            return Some(self.entry_after_name(name, kind));
        }
        let ty = self.entry_type(kind);
        if ty.is_none() {
            self.expected(close.spelling());
            self.recover(&[Token::Comma, close]);
        }
        ty.map(Entry::Type)
    }

    fn entry_after_name(&mut self, name: Ident, kind: ListKind) -> Entry {
        let (name, ty) = match self.token() {
            Token::LBracket => self.name_and_brackets(name),
            Token::Dot => (None, self.type_name(name)),
            Token::BAR if kind == ListKind::TypeParams => (None, self.add_name(name)),
            _ => return self.entry_type(kind).map_or(Entry::Bare(name), |ty| Entry::Named(name, ty)),
        };
        let ty = if kind == ListKind::TypeParams { self.union_from(ty) } else { ty };
        name.map_or(Entry::Type(ty), |name| Entry::Named(name, ty))
    }

    fn entry_type(&mut self, kind: ListKind) -> Option<ExprId> {
        if self.at(Token::Dots) {
            let pos = self.bump();
            let elem = self.optional_type().unwrap_or_else(|| {
                self.error(self.pos(), "... is missing type");
                self.add_bad()
            });
            return Some(self.add_expr(pos, ExprKind::DotsType(elem)));
        }
        match kind {
            ListKind::Params => self.optional_type(),
            ListKind::TypeParams => (self.token().starts_type() || self.at(Token::Tilde)).then(|| self.union()),
        }
    }
}
