//! Expressions.

use ingot_base::Pos;

use super::{Items, Parser};
use crate::ast::{ExprId, ExprKind, LitKind};
use crate::token::Token;
use crate::{BinaryOp, ChanDir, UnaryOp};

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> ExprId {
        self.binary(0)
    }

    /// The expression that begins with the operand `first`.
    pub(super) fn expr_from(&mut self, first: ExprId) -> ExprId {
        self.chained(|parser| {
            let left = parser.suffixes(first);
            parser.operators(left, 0)
        })
    }

    pub(super) fn expr_list(&mut self) -> Items<ExprId> {
        let mut list = Items::from_elem(self.expr(), 1);
        while self.eat(Token::Comma) {
            list.push(self.expr());
        }
        list
    }

    /// An expression whose operators all bind tighter than `precedence`.
    fn binary(&mut self, precedence: u8) -> ExprId {
        self.chained(|parser| {
            let left = parser.unary();
            parser.operators(left, precedence)
        })
    }

    fn operators(&mut self, mut left: ExprId, precedence: u8) -> ExprId {
        while let Token::Operator(op) = self.token()
            && op.precedence() > precedence
        {
            let pos = self.bump();
            let right = self.binary(op.precedence());
            self.link();
            left = self.add_expr(pos, ExprKind::Binary { op, left, right });
        }
        left
    }

    fn unary(&mut self) -> ExprId {
        self.nested(|parser| {
            let Some(op) = prefix_operator(parser.token()) else {
                let operand = parser.operand();
                return parser.suffixes(operand);
            };
            let pos = parser.bump();
            let operand = parser.unary();
            if op == UnaryOp::Recv && matches!(parser.kind(operand), ExprKind::ChanType { .. }) {
                parser.make_receive_only(pos, operand);
                return operand;
            }
            parser.add_expr(pos, ExprKind::Unary { op, operand })
        })
    }

    /// Applies a leading arrow to a channel type. In `<-chan<- chan T` each arrow then moves to the next `chan`.
    fn make_receive_only(&mut self, arrow: Pos, mut ty: ExprId) {
        self.nodes.exprs[ty].pos = arrow;
        while let ExprKind::ChanType { dir: dir @ (ChanDir::Both | ChanDir::Send), elem } = self.kind(ty) {
            self.nodes.exprs[ty].kind = ExprKind::ChanType { dir: ChanDir::Recv, elem };
            if dir == ChanDir::Both {
                return;
            }
            ty = elem;
        }
        self.error(self.expr_pos(ty), "expected chan after <-");
    }

    fn operand(&mut self) -> ExprId {
        match self.token() {
            Token::Name(name) => {
                let pos = self.bump();
                self.add_expr(pos, ExprKind::Name(name))
            }
            Token::Literal(kind) => self.literal(kind),
            Token::LParen => {
                let pos = self.bump();
                let inner = self.with_header(false, Self::expr);
                self.expect(Token::RParen);
                self.add_expr(pos, ExprKind::Paren(inner))
            }
            Token::Func => self.function_literal_or_type(),
            token if token.starts_type() => self.ty(),
            _ => {
                self.expected("expression");
                self.recover(&[Token::RParen, Token::RBracket, Token::RBrace]);
                self.add_bad()
            }
        }
    }

    pub(super) fn literal(&mut self, kind: LitKind) -> ExprId {
        let text = self.nodes.add_text(self.scanner.text());
        let pos = self.bump();
        self.add_expr(pos, ExprKind::Literal(kind, text))
    }

    fn function_literal_or_type(&mut self) -> ExprId {
        let pos = self.bump();
        self.reject_type_params("function type");
        let signature = self.signature();
        if !self.at(Token::LBrace) {
            return self.add_expr(pos, ExprKind::FuncType(signature));
        }
        let body = self.function_body();
        self.add_expr(pos, ExprKind::FuncLit { signature, body })
    }

    fn suffixes(&mut self, mut base: ExprId) -> ExprId {
        loop {
            let pos = self.pos();
            let kind = match self.token() {
                Token::Dot => self.selector_or_assertion(base),
                Token::LBracket => self.with_header(false, |parser| parser.index_or_slice(base)),
                Token::LParen => self.with_header(false, |parser| parser.call(base)),
                Token::LBrace if self.can_begin_composite(base) => self.composite(Some(base)),
                _ => return base,
            };
            self.link();
            base = self.add_expr(pos, kind);
        }
    }

    fn selector_or_assertion(&mut self, base: ExprId) -> ExprKind {
        self.bump();
        if self.at_name() {
            return ExprKind::Selector { base, field: self.ident() };
        }
        if !self.eat(Token::LParen) {
            self.expected("name or (");
            self.recover(&[Token::Semi, Token::RParen]);
            return ExprKind::Bad;
        }
        let ty = (!self.eat(Token::Type)).then(|| self.ty());
        self.expect(Token::RParen);
        ExprKind::Assert { base, ty }
    }

    fn index_or_slice(&mut self, base: ExprId) -> ExprKind {
        self.bump();
        if self.at(Token::RBracket) {
            self.expected("operand");
            self.bump();
            return ExprKind::Bad;
        }
        let mut low = None;
        if !self.at(Token::Colon) {
            let (args, trailing_comma) = self.bracketed_list();
            if args.len() > 1 || trailing_comma.is_some() || self.at(Token::RBracket) {
                self.expect(Token::RBracket);
                return ExprKind::Index { base, args: self.add_list(&args) };
            }
            low = Some(args[0]);
        }
        if !self.eat(Token::Colon) {
            self.expected("comma, : or ]");
            self.recover(&[Token::Comma, Token::Colon, Token::RBracket]);
        }
        let high = self.slice_bound();
        let mut max = None;
        if self.at(Token::Colon) {
            if high.is_none() {
                self.mistake(self.pos(), "middle index required in 3-index slice");
            }
            self.bump();
            max = self.slice_bound();
            if max.is_none() {
                self.mistake(self.pos(), "final index required in 3-index slice");
            }
        }
        self.expect(Token::RBracket);
        ExprKind::Slice { base, low, high, max }
    }

    fn slice_bound(&mut self) -> Option<ExprId> {
        (!matches!(self.token(), Token::Colon | Token::RBracket)).then(|| self.expr())
    }

    fn call(&mut self, callee: ExprId) -> ExprKind {
        self.bump();
        let (mut args, mut spread) = (Items::new(), false);
        self.separated("argument list", Token::Comma, Token::RParen, |parser| {
            args.push(parser.expr());
            spread = parser.eat(Token::Dots);
            !spread
        });
        ExprKind::Call { callee, args: self.add_list(&args), spread }
    }

    fn can_begin_composite(&self, ty: ExprId) -> bool {
        use ExprKind::*;
        match self.kind(self.unparen(ty)) {
            Name(_) | Selector { .. } | Index { .. } => !self.in_header,
            ArrayType { .. } | SliceType(_) | StructType(_) | MapType { .. } => true,
            _ => false,
        }
    }

    fn composite(&mut self, ty: Option<ExprId>) -> ExprKind {
        if ty.is_some_and(|ty| self.unparen(ty) != ty) {
            self.error(self.pos(), "cannot parenthesize type in composite literal");
        }
        self.bump();
        let mut elems = Items::new();
        let end = self.with_header(false, |parser| {
            parser.separated("composite literal", Token::Comma, Token::RBrace, |parser| {
                elems.push(parser.element());
                true
            })
        });
        ExprKind::Composite { ty, elems: self.add_list(&elems), end }
    }

    fn element(&mut self) -> ExprId {
        let key = self.element_value();
        if !self.at(Token::Colon) {
            return key;
        }
        let pos = self.bump();
        let value = self.element_value();
        self.add_expr(pos, ExprKind::KeyValue { key, value })
    }

    fn element_value(&mut self) -> ExprId {
        if !self.at(Token::LBrace) {
            return self.expr();
        }
        let pos = self.pos();
        let kind = self.nested(|parser| parser.composite(None));
        self.add_expr(pos, kind)
    }
}

fn prefix_operator(token: Token) -> Option<UnaryOp> {
    Some(match token {
        Token::Operator(BinaryOp::Add) => UnaryOp::Plus,
        Token::Operator(BinaryOp::Sub) => UnaryOp::Neg,
        Token::Operator(BinaryOp::Xor) => UnaryOp::Complement,
        Token::Operator(BinaryOp::Mul) => UnaryOp::Deref,
        Token::Operator(BinaryOp::And) => UnaryOp::Addr,
        Token::Not => UnaryOp::Not,
        Token::Arrow => UnaryOp::Recv,
        Token::Tilde => UnaryOp::Tilde,
        _ => return None,
    })
}
