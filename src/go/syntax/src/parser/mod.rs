//! A recursive-descent parser that goes on after an error, so that one run reports them all.

mod decl;
mod directives;
mod expr;
mod header;
mod jumps;
mod params;
mod stmt;
mod types;

use std::fmt;

use ingot_base::{Diagnostic, Name, Pos, name};
use ingot_release::Release;
use smallvec::SmallVec;

use crate::ast::{Expr, ExprId, ExprKind, File, Ident, List, Nodes, Pooled, Stmt, StmtId, StmtKind};
use crate::scanner::{DirectiveComment, Scanner, decode};
use crate::token::Token;
use crate::{MAX_CHAIN, MAX_FILE_SIZE, MAX_NESTING};

pub use directives::quoted_words;
pub use header::{CgoImport, Header, parse_header};

/// The tree of a file, or all its syntax errors, as the compiler of that release would find them.
pub fn parse(path: Name, source: &[u8], release: &'static Release) -> Result<File, Vec<Diagnostic>> {
    if source.len() > MAX_FILE_SIZE {
        let pos = Pos { file: path, line: 1, col: 1 };
        return Err(vec![Diagnostic::new(pos, format_args!("file is larger than {} MiB", MAX_FILE_SIZE >> 20))]);
    }
    let (text, mut errors) = decode(path, source);
    let mut parser = Parser::new(path, &text, release);
    let file = parser.file(path);
    errors.append(&mut parser.scanner.errors);
    match file {
        Some(file) if errors.is_empty() => Ok(file),
        _ => {
            errors.extend(file.map_or(parser.mistakes, |file| file.mistakes));
            errors.sort_by_key(|error| (error.pos.file, error.pos.line));
            errors.dedup_by_key(|error| (error.pos.file, error.pos.line));
            Err(errors)
        }
    }
}

/// A list being collected.
type Items<T> = SmallVec<[T; 4]>;

struct Parser<'a> {
    scanner: Scanner<'a>,
    nodes: Nodes,
    mistakes: Vec<Diagnostic>,
    directives_for_runtime: Vec<Pos>,
    /// Directives that stood above a declaration but are not about it.
    unclaimed: Vec<DirectiveComment<'a>>,
    /// In the header of an `if`, `for` or `switch`, outside any brackets, where `T {` does not begin a literal.
    in_header: bool,
    in_function: bool,
    nesting: u32,
    /// The number of links on the longest path through the chains parsed since the innermost one began.
    chain: u32,
}

impl<'a> Parser<'a> {
    fn new(path: Name, text: &'a str, release: &'static Release) -> Parser<'a> {
        let scanner = Scanner::new(path, text, release);
        Parser {
            scanner,
            nodes: Nodes::default(),
            mistakes: Vec::new(),
            directives_for_runtime: Vec::new(),
            unclaimed: Vec::new(),
            in_header: false,
            in_function: false,
            nesting: 0,
            chain: 0,
        }
    }

    fn token(&self) -> Token {
        self.scanner.token
    }

    fn pos(&self) -> Pos {
        self.scanner.pos
    }

    fn at(&self, token: Token) -> bool {
        self.token() == token
    }

    fn at_name(&self) -> bool {
        matches!(self.token(), Token::Name(_))
    }

    /// Moves past the token, and returns its position.
    fn bump(&mut self) -> Pos {
        let pos = self.pos();
        self.scanner.advance();
        pos
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.at(token);
        if found {
            self.bump();
        }
        found
    }

    /// Moves past the token, or past whatever stands in its place.
    fn expect(&mut self, token: Token) {
        if !self.at(token) {
            self.expected(token.spelling());
        }
        self.bump();
    }

    fn ident(&mut self) -> Ident {
        let name = if let Token::Name(name) = self.token() {
            name
        } else {
            self.expected("name");
            name!("_")
        };
        Ident { name, pos: self.bump() }
    }

    fn error(&mut self, pos: Pos, message: impl fmt::Display) {
        // Whatever is missing at the end of the file was most likely swallowed by an earlier error.
        if !self.at(Token::Eof) || self.scanner.errors.is_empty() {
            self.scanner.error(pos, format_args!("syntax error: {message}"));
        }
    }

    /// Notes an error after which the file can still be checked.
    fn mistake(&mut self, pos: Pos, message: impl fmt::Display) {
        self.mistakes.push(Diagnostic::new(pos, message));
    }

    fn expected(&mut self, what: &str) {
        self.unexpected(format_args!(", expected {what}"));
    }

    /// Reports the current token; `context` continues the sentence.
    fn unexpected(&mut self, context: impl fmt::Display) {
        let text = self.scanner.text();
        let found = match self.token() {
            Token::Name(_) => format!("name {text}"),
            Token::Literal(_) => format!("literal {}", text.lines().next().unwrap_or(text)),
            Token::Semi if text == ";" => "semicolon".to_owned(),
            Token::Semi if self.scanner.at_end() => "EOF".to_owned(),
            Token::Semi => "newline".to_owned(),
            Token::OpAssign(_) => text.to_owned(),
            token if token.is_keyword() => format!("keyword {text}"),
            token => token.spelling().to_owned(),
        };
        self.error(self.pos(), format_args!("unexpected {found}{context}"));
    }

    /// Skips to one of `stops`, or to the start of a statement.
    fn recover(&mut self, stops: &[Token]) {
        while !(self.at(Token::Eof)
            || stops.contains(&self.token())
            || self.in_function && self.token().starts_statement())
        {
            self.bump();
        }
    }

    /// Parses items up to and including `close`, whose position it returns. `item` says whether more may follow.
    fn separated(
        &mut self,
        what: &str,
        separator: Token,
        close: Token,
        mut item: impl FnMut(&mut Self) -> bool,
    ) -> Pos {
        let mut more = true;
        while more && !self.at(close) && !self.at(Token::Eof) {
            more = item(self);
            if !self.eat(separator) && !self.at(close) {
                self.unexpected(format_args!(
                    " in {what}; possibly missing {} or {}",
                    separator.spelling(),
                    close.spelling()
                ));
                self.recover(&[Token::RParen, Token::RBracket, Token::RBrace]);
                if !self.at(close) {
                    return self.pos();
                }
            }
        }
        let end = self.pos();
        self.expect(close);
        end
    }

    /// Runs `parse` one level deeper. Every cycle of the grammar passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            self.give_up(format_args!("nested more than {MAX_NESTING} deep"));
        }
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    /// Runs `parse`, which builds a chain in a loop and calls `link` at each turn.
    fn chained<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.chain);
        let result = parse(self);
        self.chain = self.chain.max(outer);
        result
    }

    fn link(&mut self) {
        self.chain += 1;
        if self.chain > MAX_CHAIN {
            self.give_up(format_args!("chain of more than {MAX_CHAIN} operations"));
        }
    }

    fn give_up(&mut self, message: impl fmt::Display) {
        self.error(self.pos(), message);
        self.scanner.skip_to_end();
    }

    fn with_header<T>(&mut self, in_header: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_header, in_header);
        let result = parse(self);
        self.in_header = outer;
        result
    }

    fn add_expr(&mut self, pos: Pos, kind: ExprKind) -> ExprId {
        self.nodes.exprs.push(Expr { pos, kind })
    }

    fn add_name(&mut self, ident: Ident) -> ExprId {
        self.add_expr(ident.pos, ExprKind::Name(ident.name))
    }

    fn add_bad(&mut self) -> ExprId {
        self.add_expr(self.pos(), ExprKind::Bad)
    }

    fn add_stmt(&mut self, pos: Pos, kind: StmtKind) -> StmtId {
        self.nodes.stmts.push(Stmt { pos, kind })
    }

    fn add_list<T: Pooled>(&mut self, items: &[T]) -> List<T> {
        self.nodes.add_list(items)
    }

    fn kind(&self, expr: ExprId) -> ExprKind {
        self.nodes.exprs[expr].kind
    }

    fn expr_pos(&self, expr: ExprId) -> Pos {
        self.nodes.exprs[expr].pos
    }

    fn as_ident(&self, expr: ExprId) -> Option<Ident> {
        match self.nodes.exprs[expr] {
            Expr { pos, kind: ExprKind::Name(name) } => Some(Ident { name, pos }),
            _ => None,
        }
    }

    fn unparen(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Paren(inner) = self.kind(expr) {
            expr = inner;
        }
        expr
    }
}
