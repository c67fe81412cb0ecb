//! Statements.

use ingot_base::Pos;

use super::{Items, Parser};
use crate::BinaryOp;
use crate::ast::{Block, Case, CommCase, ExprId, ExprKind, Ident, List, Stmt, StmtId, StmtKind};
use crate::token::Token;

/// What stands between `if` or `switch` and the brace.
#[derive(Default)]
struct Clauses {
    init: Option<StmtId>,
    subject: Option<Stmt>,
}

impl Parser<'_> {
    pub(super) fn function_body(&mut self) -> Block {
        let outer = std::mem::replace(&mut self.in_function, true);
        let errors = self.scanner.errors.len();
        let body = self.with_header(false, |parser| parser.block("function"));
        if self.scanner.errors.len() == errors {
            self.mistakes.extend(super::jumps::check(&self.nodes, body));
        }
        self.in_function = outer;
        body
    }

    fn block(&mut self, after: &str) -> Block {
        if !self.eat(Token::LBrace) {
            self.unexpected(format_args!(", expected {{ after {after}"));
            while !self.at_name() && !self.at(Token::RBrace) && !self.at(Token::Eof) && !self.token().starts_statement()
            {
                self.bump();
            }
        }
        let stmts = self.stmt_list();
        let end = self.pos();
        self.expect(Token::RBrace);
        Block { stmts, end }
    }

    fn stmt_list(&mut self) -> List<StmtId> {
        let mut stmts = Items::new();
        while !matches!(self.token(), Token::Eof | Token::RBrace | Token::Case | Token::Default) {
            if self.eat(Token::Semi) {
                continue;
            }
            let Some(stmt) = self.stmt() else {
                self.skip_stray();
                continue;
            };
            stmts.push(stmt);
            if !self.eat(Token::Semi) && !self.at(Token::RBrace) {
                self.unexpected(" at end of statement");
                self.recover(&[Token::Semi, Token::RBrace, Token::Case, Token::Default]);
            }
        }
        self.add_list(&stmts)
    }

    /// Passes over a token that begins no statement. What follows a stray `else` is still parsed.
    fn skip_stray(&mut self) {
        if matches!(self.token(), Token::Case | Token::Default) {
            return;
        }
        self.expected("statement");
        if !self.eat(Token::Else) {
            self.recover(&[Token::Semi, Token::RBrace]);
        }
    }

    /// `None` if the token begins no statement.
    fn stmt(&mut self) -> Option<StmtId> {
        let Stmt { pos, kind } = self.nested(Self::unnested_stmt)?;
        Some(self.add_stmt(pos, kind))
    }

    fn unnested_stmt(&mut self) -> Option<Stmt> {
        use Token::*;
        let pos = self.pos();
        let kind = match self.token() {
            Name(_) => return self.labeled_or_simple(),
            Literal(_) | Operator(_) | Not | Arrow | LParen | LBracket | Func | Struct | Map | Chan | Interface => {
                return Some(self.simple_stmt());
            }
            LBrace => StmtKind::Block(self.block("statement")),
            Const | Type | Var => {
                let decls = self.declaration();
                StmtKind::Decl(self.add_list(&decls))
            }
            If => self.chained(Self::if_stmt),
            For => self.for_stmt(),
            Switch => self.switch_stmt(),
            Select => self.select_stmt(),
            Break | Continue | Goto | Fallthrough | Go | Defer | Return => self.jump_or_call(),
            _ => return None,
        };
        Some(Stmt { pos, kind })
    }

    fn jump_or_call(&mut self) -> StmtKind {
        let keyword = self.token();
        self.bump();
        match keyword {
            Token::Break => StmtKind::Break(self.at_name().then(|| self.ident())),
            Token::Continue => StmtKind::Continue(self.at_name().then(|| self.ident())),
            Token::Goto => StmtKind::Goto(self.ident()),
            Token::Fallthrough => StmtKind::Fallthrough,
            Token::Go => StmtKind::Go(self.deferred_call("go")),
            Token::Defer => StmtKind::Defer(self.deferred_call("defer")),
            _ if matches!(self.token(), Token::Semi | Token::RBrace) => StmtKind::Return(List::EMPTY),
            _ => {
                let results = self.expr_list();
                StmtKind::Return(self.add_list(&results))
            }
        }
    }

    fn deferred_call(&mut self, keyword: &str) -> ExprId {
        let call = self.expr();
        if self.unparen(call) != call {
            self.mistake(self.expr_pos(call), format_args!("expression in {keyword} must not be parenthesized"));
        }
        call
    }

    fn labeled_or_simple(&mut self) -> Option<Stmt> {
        let start = self.pos();
        let lhs = self.expr_list();
        let Some(label) = self.as_ident(lhs[0]).filter(|_| lhs.len() == 1 && self.at(Token::Colon)) else {
            return Some(self.simple_stmt_from(start, &lhs));
        };
        let pos = self.bump();
        let stmt = match self.token() {
            Token::Semi | Token::RBrace => Some(self.add_stmt(pos, StmtKind::Empty)),
            _ => self.stmt(),
        };
        if stmt.is_none() {
            self.error(label.pos, "missing statement after label");
        }
        Some(Stmt { pos, kind: StmtKind::Labeled { label, stmt: stmt? } })
    }

    fn simple_stmt(&mut self) -> Stmt {
        let start = self.pos();
        let lhs = self.expr_list();
        self.simple_stmt_from(start, &lhs)
    }

    fn simple_stmt_from(&mut self, start: Pos, lhs: &[ExprId]) -> Stmt {
        let (pos, token, first) = (self.pos(), self.token(), lhs[0]);
        let kind = match token {
            Token::Assign | Token::Define => {
                self.bump();
                self.assignment(lhs, token == Token::Define)
            }
            _ if lhs.len() > 1 => {
                self.expected(":= or = or comma");
                self.recover(&[Token::Semi, Token::RBrace]);
                StmtKind::Expr(first)
            }
            Token::OpAssign(op) => {
                self.bump();
                StmtKind::OpAssign { op, lhs: first, rhs: self.expr() }
            }
            Token::Inc | Token::Dec => {
                self.bump();
                StmtKind::IncDec { op: if token == Token::Inc { BinaryOp::Add } else { BinaryOp::Sub }, operand: first }
            }
            Token::Arrow => {
                self.bump();
                StmtKind::Send { chan: first, value: self.expr() }
            }
            _ => return Stmt { pos: start, kind: StmtKind::Expr(first) },
        };
        Stmt { pos, kind }
    }

    fn assignment(&mut self, lhs: &[ExprId], define: bool) -> StmtKind {
        let rhs = self.expr_list();
        StmtKind::Assign { lhs: self.add_list(lhs), rhs: self.add_list(&rhs), define }
    }

    fn header_stmt(&mut self) -> Stmt {
        if self.at(Token::Var) {
            self.error(self.pos(), "var declaration not allowed in the header of a statement");
            self.bump();
        }
        self.with_header(true, Self::simple_stmt)
    }

    /// Takes the semicolon after a header's first statement, and says whether anything should follow it.
    fn header_semicolon(&mut self) -> bool {
        if !self.at(Token::LBrace) && !self.at(Token::Semi) {
            self.expected("{");
            self.recover(&[Token::LBrace, Token::RBrace]);
        }
        self.eat(Token::Semi)
    }

    fn clauses(&mut self, needs_subject: bool) -> Clauses {
        self.bump();
        let first = (!matches!(self.token(), Token::Semi | Token::LBrace)).then(|| self.header_stmt());
        let (semicolon, is_newline) = (self.pos(), self.at(Token::Semi) && self.scanner.text() != ";");
        let mut clauses = Clauses { init: None, subject: first };
        if self.header_semicolon() {
            clauses.init = first.map(|Stmt { pos, kind }| self.add_stmt(pos, kind));
            clauses.subject = (!self.at(Token::LBrace)).then(|| self.header_stmt());
        }
        if needs_subject && clauses.subject.is_none() {
            let message = if is_newline {
                "unexpected newline, expected { after if clause"
            } else {
                "missing condition in if statement"
            };
            self.error(semicolon, message);
        }
        clauses
    }

    fn as_value(&mut self, stmt: Stmt) -> ExprId {
        let what = match stmt.kind {
            StmtKind::Expr(expr) => return expr,
            StmtKind::Assign { define: false, .. } => "assignment",
            StmtKind::Assign { .. } => "short variable declaration",
            StmtKind::Send { .. } => "send statement",
            _ => "statement",
        };
        // After an error inside the statement, it may only seem to be the last of the header.
        if self.scanner.errors.last().is_none_or(|last| last.pos < stmt.pos) {
            self.error(stmt.pos, format_args!("cannot use {what} as value"));
        }
        self.add_bad()
    }

    /// Reads `else if` in a loop, since generated code has long runs of them.
    fn if_stmt(&mut self) -> StmtKind {
        let mut arms = Items::new();
        let mut otherwise = None;
        loop {
            let pos = self.pos();
            let Clauses { init, subject } = self.clauses(true);
            let cond = match subject {
                Some(subject) => self.as_value(subject),
                None => self.add_bad(),
            };
            arms.push((pos, init, cond, self.block("if clause")));
            if !self.eat(Token::Else) {
                break;
            }
            if !self.at(Token::If) {
                otherwise = self.else_block();
                break;
            }
            self.link();
        }
        for &(pos, init, cond, then) in arms[1..].iter().rev() {
            otherwise = Some(self.add_stmt(pos, StmtKind::If { init, cond, then, otherwise }));
        }
        let (_, init, cond, then) = arms[0];
        StmtKind::If { init, cond, then, otherwise }
    }

    fn else_block(&mut self) -> Option<StmtId> {
        if !self.at(Token::LBrace) {
            self.error(self.pos(), "else must be followed by if or statement block");
            self.recover(&[Token::Semi, Token::RBrace]);
            return None;
        }
        self.stmt()
    }

    fn for_stmt(&mut self) -> StmtKind {
        self.bump();
        if self.at(Token::Var) {
            self.error(self.pos(), "var declaration not allowed in for initializer");
            self.bump();
        }
        let first = match self.token() {
            Token::Range => return self.range_stmt(&[], false),
            Token::Semi | Token::LBrace => None,
            _ => {
                let start = self.pos();
                let lhs = self.with_header(true, Self::expr_list);
                let (pos, define) = (self.pos(), self.at(Token::Define));
                if !self.eat(Token::Assign) && !self.eat(Token::Define) {
                    Some(self.with_header(true, |parser| parser.simple_stmt_from(start, &lhs)))
                } else if self.at(Token::Range) {
                    return self.range_stmt(&lhs, define);
                } else {
                    Some(Stmt { pos, kind: self.with_header(true, |parser| parser.assignment(&lhs, define)) })
                }
            }
        };
        if self.header_semicolon() {
            return self.three_clause_loop(first);
        }
        let cond = first.map(|stmt| self.as_value(stmt));
        StmtKind::For { init: None, cond, post: None, body: self.block("for clause") }
    }

    fn three_clause_loop(&mut self, init: Option<Stmt>) -> StmtKind {
        let (mut cond, mut post) = (None, None);
        if self.at(Token::LBrace) {
            self.expected("for loop condition");
        } else {
            cond = (!self.at(Token::Semi)).then(|| self.header_stmt());
            self.expect(Token::Semi);
            post = (!self.at(Token::LBrace)).then(|| self.header_stmt());
        }
        if let Some(Stmt { pos, kind: StmtKind::Assign { define: true, .. } }) = post {
            self.error(pos, "cannot declare in post statement of for loop");
        }
        let cond = cond.map(|stmt| self.as_value(stmt));
        let [init, post] = [init, post].map(|stmt| stmt.map(|Stmt { pos, kind }| self.add_stmt(pos, kind)));
        StmtKind::For { init, cond, post, body: self.block("for clause") }
    }

    fn range_stmt(&mut self, vars: &[ExprId], define: bool) -> StmtKind {
        self.bump();
        let operand = self.with_header(true, Self::expr);
        StmtKind::Range { vars: self.add_list(vars), define, operand, body: self.block("for clause") }
    }

    fn switch_stmt(&mut self) -> StmtKind {
        let Clauses { init, subject } = self.clauses(false);
        let guard = subject.and_then(|stmt| self.type_switch_guard(stmt));
        let tag = subject.filter(|_| guard.is_none()).map(|stmt| self.as_value(stmt));
        let (cases, end) = self.cases("switch clause", Self::expr_list, |parser, pos, values, body| Case {
            pos,
            values: parser.add_list(&values.unwrap_or_default()),
            body,
        });
        let cases = self.add_list(&cases);
        match guard {
            Some((binding, operand)) => StmtKind::TypeSwitch { init, binding, operand, cases, end },
            None => StmtKind::Switch { init, tag, cases, end },
        }
    }

    /// The binding and the operand of `x.(type)` or `v := x.(type)`.
    fn type_switch_guard(&self, stmt: Stmt) -> Option<(Option<Ident>, ExprId)> {
        let (binding, guard) = match stmt.kind {
            StmtKind::Expr(guard) => (None, guard),
            StmtKind::Assign { lhs, rhs, define: true } if lhs.len() == 1 && rhs.len() == 1 => {
                (Some(self.as_ident(self.nodes[lhs][0])?), self.nodes[rhs][0])
            }
            _ => return None,
        };
        match self.kind(guard) {
            ExprKind::Assert { base, ty: None } => Some((binding, base)),
            _ => None,
        }
    }

    fn select_stmt(&mut self) -> StmtKind {
        self.bump();
        let (cases, end) = self.cases("select", Self::simple_stmt, |parser, pos, comm, body| CommCase {
            pos,
            comm: comm.map(|Stmt { pos, kind }| parser.add_stmt(pos, kind)),
            body,
        });
        StmtKind::Select { cases: self.add_list(&cases), end }
    }

    /// The braced clauses of a `switch` or `select`; `label` parses what follows `case`.
    fn cases<Label, Clause>(
        &mut self,
        after: &str,
        label: fn(&mut Self) -> Label,
        build: fn(&mut Self, Pos, Option<Label>, List<StmtId>) -> Clause,
    ) -> (Vec<Clause>, Pos) {
        if !self.eat(Token::LBrace) {
            self.unexpected(format_args!(", expected {{ after {after}"));
            self.recover(&[Token::Case, Token::Default, Token::RBrace]);
        }
        let mut clauses = Vec::new();
        while !matches!(self.token(), Token::Eof | Token::RBrace) {
            let pos = self.pos();
            let label = self.eat(Token::Case).then(|| label(self));
            if label.is_none() && !self.eat(Token::Default) {
                self.expected("case or default or }");
                self.recover(&[Token::Colon, Token::Case, Token::Default, Token::RBrace]);
            }
            self.expect(Token::Colon);
            let body = self.stmt_list();
            clauses.push(build(self, pos, label, body));
        }
        let end = self.pos();
        self.expect(Token::RBrace);
        (clauses, end)
    }
}
