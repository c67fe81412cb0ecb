//! Types.

use ingot_base::Pos;

use super::{Items, Parser};
use crate::ast::{ExprId, ExprKind, Field, Ident, LitKind};
use crate::token::Token;
use crate::{BinaryOp, ChanDir, UnaryOp};

const TYPE_ENDS: &[Token] = &[Token::Comma, Token::Colon, Token::Semi, Token::RParen, Token::RBracket, Token::RBrace];
const ELEMENT_ENDS: &[Token] = &[Token::Semi, Token::RBrace];

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> ExprId {
        self.optional_type().unwrap_or_else(|| {
            self.expected("type");
            self.recover(TYPE_ENDS);
            self.add_bad()
        })
    }

    pub(super) fn optional_type(&mut self) -> Option<ExprId> {
        self.nested(|parser| parser.token().starts_type().then(|| parser.present_type()))
    }

    fn present_type(&mut self) -> ExprId {
        let token = self.token();
        let pos = self.bump();
        let kind = match token {
            Token::Name(name) => return self.type_name(Ident { name, pos }),
            Token::LBracket => return self.array_or_slice_type(pos),
            Token::STAR => ExprKind::Unary { op: UnaryOp::Deref, operand: self.ty() },
            Token::Arrow => {
                self.expect(Token::Chan);
                self.chan_type(ChanDir::Recv)
            }
            Token::Chan if self.eat(Token::Arrow) => self.chan_type(ChanDir::Send),
            Token::Chan => self.chan_type(ChanDir::Both),
            Token::Func => {
                self.reject_type_params("function type");
                ExprKind::FuncType(self.signature())
            }
            Token::Map => {
                self.expect(Token::LBracket);
                let key = self.ty();
                self.expect(Token::RBracket);
                ExprKind::MapType { key, value: self.ty() }
            }
            Token::Struct => self.struct_type(),
            Token::Interface => self.interface_type(),
            _ => {
                let inner = self.ty();
                self.expect(Token::RParen);
                ExprKind::Paren(inner)
            }
        };
        self.add_expr(pos, kind)
    }

    fn chan_type(&mut self, dir: ChanDir) -> ExprKind {
        let elem = self.optional_type().unwrap_or_else(|| {
            self.error(self.pos(), "missing channel element type");
            self.add_bad()
        });
        ExprKind::ChanType { dir, elem }
    }

    /// `name`, `name.T`, or either with type arguments.
    pub(super) fn type_name(&mut self, name: Ident) -> ExprId {
        let mut ty = self.add_name(name);
        if self.at(Token::Dot) {
            let pos = self.bump();
            let field = self.ident();
            ty = self.add_expr(pos, ExprKind::Selector { base: ty, field });
        }
        if self.at(Token::LBracket) {
            let pos = self.bump();
            if self.at(Token::RBracket) {
                self.expected("type argument list");
            }
            let mut args = Items::new();
            self.with_header(false, |parser| {
                parser.separated("type argument list", Token::Comma, Token::RBracket, |parser| {
                    args.push(parser.ty());
                    true
                })
            });
            let args = self.add_list(&args);
            ty = self.add_expr(pos, ExprKind::Index { base: ty, args });
        }
        ty
    }

    /// The type whose `[` was at `open`.
    pub(super) fn array_or_slice_type(&mut self, open: Pos) -> ExprId {
        if self.eat(Token::RBracket) {
            let elem = self.ty();
            return self.add_expr(open, ExprKind::SliceType(elem));
        }
        let len = (!self.eat(Token::Dots)).then(|| self.with_header(false, Self::expr));
        self.array_type_after_len(open, len)
    }

    pub(super) fn array_type_after_len(&mut self, open: Pos, len: Option<ExprId>) -> ExprId {
        if self.at(Token::Comma) {
            self.expected("]");
            self.bump();
        }
        self.expect(Token::RBracket);
        let elem = self.ty();
        self.add_expr(open, ExprKind::ArrayType { len, elem })
    }

    /// At the bracket of `name [n]T`, which is a name and its type, or of `name[A, B]`, which is only a type.
    pub(super) fn name_and_brackets(&mut self, name: Ident) -> (Option<Ident>, ExprId) {
        let open = self.bump();
        if matches!(self.token(), Token::RBracket | Token::Dots) {
            return (Some(name), self.array_or_slice_type(open));
        }
        let (args, trailing_comma) = self.with_header(false, Self::bracketed_list);
        self.expect(Token::RBracket);
        if let [len] = args[..]
            && let Some(elem) = self.optional_type()
        {
            if let Some(comma) = trailing_comma {
                self.error(comma, "unexpected comma, expected ]");
            }
            return (Some(name), self.add_expr(open, ExprKind::ArrayType { len: Some(len), elem }));
        }
        let (base, args) = (self.add_name(name), self.add_list(&args));
        (None, self.add_expr(open, ExprKind::Index { base, args }))
    }

    /// An expression and any further type arguments, with the position of a trailing comma.
    pub(super) fn bracketed_list(&mut self) -> (Items<ExprId>, Option<Pos>) {
        let mut args = Items::from_elem(self.expr(), 1);
        while self.at(Token::Comma) {
            let comma = self.bump();
            match self.optional_type() {
                Some(ty) => args.push(ty),
                None => return (args, Some(comma)),
            }
        }
        (args, None)
    }

    fn struct_type(&mut self) -> ExprKind {
        let mut fields = Vec::new();
        self.expect(Token::LBrace);
        self.separated("struct type", Token::Semi, Token::RBrace, |parser| {
            parser.struct_fields(&mut fields);
            true
        });
        ExprKind::StructType(self.add_list(&fields))
    }

    fn struct_fields(&mut self, fields: &mut Vec<Field>) {
        let (names, ty) = match self.token() {
            Token::Name(_) => self.fields_from_name(),
            Token::STAR | Token::LParen => (Items::new(), self.embedded_type()),
            _ => {
                self.expected("field name or embedded type");
                return self.recover(ELEMENT_ENDS);
            }
        };
        let tag = self.tag();
        if names.is_empty() {
            fields.push(Field { name: None, ty, tag });
        }
        fields.extend(names.into_iter().map(|name| Field { name: Some(name), ty, tag }));
    }

    fn fields_from_name(&mut self) -> (Items<Ident>, ExprId) {
        let name = self.ident();
        match self.token() {
            Token::Dot | Token::Literal(_) | Token::Semi | Token::RBrace => (Items::new(), self.type_name(name)),
            Token::LBracket => {
                let (name, ty) = self.name_and_brackets(name);
                (name.into_iter().collect(), ty)
            }
            _ => (self.ident_list(name), self.ty()),
        }
    }

    fn embedded_type(&mut self) -> ExprId {
        let star = self.at(Token::STAR).then(|| self.bump());
        let ty = if self.at(Token::LParen) {
            self.error(self.pos(), "cannot parenthesize embedded type");
            self.ty()
        } else if self.at_name() {
            let name = self.ident();
            self.type_name(name)
        } else {
            self.expected("name");
            self.recover(ELEMENT_ENDS);
            self.add_bad()
        };
        star.map_or(ty, |pos| self.add_expr(pos, ExprKind::Unary { op: UnaryOp::Deref, operand: ty }))
    }

    fn tag(&mut self) -> Option<ExprId> {
        let Token::Literal(kind) = self.token() else { return None };
        if kind != LitKind::String {
            self.error(self.pos(), "struct field tag must be a string");
        }
        Some(self.literal(kind))
    }

    fn interface_type(&mut self) -> ExprKind {
        let mut elements = Items::new();
        self.expect(Token::LBrace);
        self.separated("interface type", Token::Semi, Token::RBrace, |parser| {
            elements.push(parser.interface_element());
            true
        });
        ExprKind::InterfaceType(self.add_list(&elements))
    }

    fn interface_element(&mut self) -> Field {
        if !self.at_name() {
            return Field { name: None, ty: self.union(), tag: None };
        }
        let name = self.ident();
        if self.at(Token::LParen) {
            let pos = self.pos();
            let signature = self.signature();
            return Field { name: Some(name), ty: self.add_expr(pos, ExprKind::FuncType(signature)), tag: None };
        }
        let first = self.type_name(name);
        if self.at(Token::LParen) && matches!(self.kind(first), ExprKind::Index { .. }) {
            self.error(self.expr_pos(first), "interface method must have no type parameters");
            self.signature();
        }
        Field { name: None, ty: self.union_from(first), tag: None }
    }

    pub(super) fn union(&mut self) -> ExprId {
        let first = self.term();
        self.union_from(first)
    }

    pub(super) fn union_from(&mut self, mut left: ExprId) -> ExprId {
        self.chained(|parser| {
            while parser.at(Token::BAR) {
                let pos = parser.bump();
                let right = parser.term();
                parser.link();
                left = parser.add_expr(pos, ExprKind::Binary { op: BinaryOp::Or, left, right });
            }
            left
        })
    }

    fn term(&mut self) -> ExprId {
        if self.at(Token::Tilde) {
            let pos = self.bump();
            let operand = self.ty();
            return self.add_expr(pos, ExprKind::Unary { op: UnaryOp::Tilde, operand });
        }
        self.optional_type().unwrap_or_else(|| {
            self.expected("~ term or type");
            self.recover(&[Token::BAR, Token::Semi, Token::RParen, Token::RBracket, Token::RBrace]);
            self.add_bad()
        })
    }
}
