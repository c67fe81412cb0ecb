//! The syntax tree of one file: flat arenas that the [`File`] owns, reached by typed indices.
//!
//! `file[id]` gives a node and `file[list]` a slice. Types are expressions, as in the grammar's ambiguous corners.
//! A left-leaning chain (`a + b + c + ...`) may be as deep as [`MAX_CHAIN`](crate::MAX_CHAIN).

use std::fmt;
use std::marker::PhantomData;
use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use ingot_base::{Name, Pos};
use serde::{Deserialize, Serialize};

use crate::{BinaryOp, ChanDir, Directives, Embed, GoVersion, Pragmas, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(u32);
entity_impl!(ExprId, "expr");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StmtId(u32);
entity_impl!(StmtId, "stmt");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeclId(u32);
entity_impl!(DeclId, "decl");

/// A run of nodes in one of the file's pools.
pub struct List<T> {
    start: u32,
    len: u32,
    of: PhantomData<fn() -> T>,
}

impl<T> List<T> {
    pub const EMPTY: List<T> = List { start: 0, len: 0, of: PhantomData };

    pub fn len(self) -> usize {
        self.len as usize
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}", self.start, self.len)
    }
}

#[derive(Debug)]
pub struct File {
    /// The path that the file was parsed under, before any `//line` directive.
    pub path: Name,
    pub package: Ident,
    pub imports: Vec<Import>,
    /// The top-level declarations in source order, one for each spec of a group.
    pub decls: Vec<DeclId>,
    /// The lowest language version that the `//go:build` line admits, if it names one.
    pub go_version: Option<GoVersion>,
    pub directives: Directives,
    /// Errors that leave the tree whole, so that they can be reported together with the checker's.
    pub mistakes: Vec<ingot_base::Diagnostic>,
    pub(crate) nodes: Nodes,
}

impl File {
    /// An upper bound of the file's `StmtId`s.
    pub fn stmt_count(&self) -> usize {
        self.nodes.stmts.len()
    }

    /// The expression inside any parentheses.
    pub fn unparen(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Paren(inner) = self[expr].kind {
            expr = inner;
        }
        expr
    }

    /// The position of the expression's first token, where errors about it are reported.
    pub fn start(&self, mut expr: ExprId) -> Pos {
        loop {
            expr = match self[expr].kind {
                ExprKind::Composite { ty: Some(first), .. }
                | ExprKind::KeyValue { key: first, .. }
                | ExprKind::Selector { base: first, .. }
                | ExprKind::Index { base: first, .. }
                | ExprKind::Slice { base: first, .. }
                | ExprKind::Assert { base: first, .. }
                | ExprKind::Call { callee: first, .. }
                | ExprKind::Binary { left: first, .. } => first,
                _ => return self[expr].pos,
            };
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ident {
    pub name: Name,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Import {
    /// A name, `_` or `.`.
    pub alias: Option<Ident>,
    /// Unquoted, as the user wrote it.
    pub path: Name,
    /// Of the path.
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    /// Of the operator, or of the `.`, `[`, `(`, `{` or `:` that follows the first operand; else of the first token.
    /// Line tables use this position; messages use [`File::start`].
    pub pos: Pos,
    pub kind: ExprKind,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// Stands where a syntax error was reported.
    Bad,
    Name(Name),
    /// The text is as written and valid; [`crate::literal`] decodes strings and runes.
    Literal(LitKind, Text),
    Composite {
        ty: Option<ExprId>,
        elems: List<ExprId>,
        end: Pos,
    },
    /// Only as an element of a composite literal.
    KeyValue {
        key: ExprId,
        value: ExprId,
    },
    FuncLit {
        signature: Signature,
        body: Block,
    },
    Paren(ExprId),
    Selector {
        base: ExprId,
        field: Ident,
    },
    /// An index, or one or more type arguments.
    Index {
        base: ExprId,
        args: List<ExprId>,
    },
    /// With `max`, the three-index form, in which `high` is present too.
    Slice {
        base: ExprId,
        low: Option<ExprId>,
        high: Option<ExprId>,
        max: Option<ExprId>,
    },
    /// Without a type, `x.(type)` outside a type switch's header: the checker rejects it.
    Assert {
        base: ExprId,
        ty: Option<ExprId>,
    },
    Call {
        callee: ExprId,
        args: List<ExprId>,
        spread: bool,
    },
    /// `*T` is `Unary` with [`UnaryOp::Deref`], and `~T` with [`UnaryOp::Tilde`].
    Unary {
        op: UnaryOp,
        operand: ExprId,
    },
    /// A union `A | B` is `Binary` with [`BinaryOp::Or`].
    Binary {
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
    },
    /// Without a length, `[...]T`.
    ArrayType {
        len: Option<ExprId>,
        elem: ExprId,
    },
    SliceType(ExprId),
    /// `...T` in a parameter list.
    DotsType(ExprId),
    StructType(List<Field>),
    /// A method has a name and a `FuncType`; an embedded element has no name.
    InterfaceType(List<Field>),
    FuncType(Signature),
    MapType {
        key: ExprId,
        value: ExprId,
    },
    ChanType {
        dir: ChanDir,
        elem: ExprId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LitKind {
    Int,
    Float,
    Imaginary,
    Rune,
    String,
}

/// The source text of a literal: `&file[text]` is a `&str`.
#[derive(Clone, Copy, Debug)]
pub struct Text {
    start: u32,
    end: u32,
}

/// A parameter, type parameter, struct field or interface element. In `a, b T` both have the same `ty`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Option<Ident>,
    pub ty: ExprId,
    /// A string `Literal`.
    pub tag: Option<ExprId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub params: List<Field>,
    pub results: List<Field>,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub stmts: List<StmtId>,
    /// Of the closing brace.
    pub end: Pos,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    /// Of the operator in an assignment, a send, `++` or `--`; of the colon of a label; else of the first token.
    pub pos: Pos,
    pub kind: StmtKind,
}

/// Whether the left side of `:=` holds only names is left to the checker.
#[derive(Clone, Copy, Debug)]
pub enum StmtKind {
    /// Only after a label; elsewhere empty statements are dropped.
    Empty,
    Labeled {
        label: Ident,
        stmt: StmtId,
    },
    Block(Block),
    Expr(ExprId),
    Send {
        chan: ExprId,
        value: ExprId,
    },
    Decl(List<DeclId>),
    /// `=`, or `:=` when `define`.
    Assign {
        lhs: List<ExprId>,
        rhs: List<ExprId>,
        define: bool,
    },
    /// `lhs op= rhs`.
    OpAssign {
        op: BinaryOp,
        lhs: ExprId,
        rhs: ExprId,
    },
    /// `++` has [`BinaryOp::Add`] and `--` [`BinaryOp::Sub`].
    IncDec {
        op: BinaryOp,
        operand: ExprId,
    },
    Break(Option<Ident>),
    Continue(Option<Ident>),
    Goto(Ident),
    Fallthrough,
    /// The checker requires the expression to be a call.
    Go(ExprId),
    Defer(ExprId),
    Return(List<ExprId>),
    /// `otherwise` is an `If` or a `Block`.
    If {
        init: Option<StmtId>,
        cond: ExprId,
        then: Block,
        otherwise: Option<StmtId>,
    },
    For {
        init: Option<StmtId>,
        cond: Option<ExprId>,
        post: Option<StmtId>,
        body: Block,
    },
    /// `vars` may hold more than two expressions, which the checker rejects.
    Range {
        vars: List<ExprId>,
        define: bool,
        operand: ExprId,
        body: Block,
    },
    Switch {
        init: Option<StmtId>,
        tag: Option<ExprId>,
        cases: List<Case>,
        end: Pos,
    },
    TypeSwitch {
        init: Option<StmtId>,
        binding: Option<Ident>,
        operand: ExprId,
        cases: List<Case>,
        end: Pos,
    },
    Select {
        cases: List<CommCase>,
        end: Pos,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub pos: Pos,
    /// Values or types; empty for `default`.
    pub values: List<ExprId>,
    pub body: List<StmtId>,
}

#[derive(Clone, Copy, Debug)]
pub struct CommCase {
    pub pos: Pos,
    /// Any simple statement, which the checker requires to send or receive; `None` for `default`.
    pub comm: Option<StmtId>,
    pub body: List<StmtId>,
}

#[derive(Debug)]
pub enum Decl {
    Const(ConstDecl),
    Var(VarDecl),
    Type(TypeDecl),
    Func(FuncDecl),
}

#[derive(Clone, Copy, Debug)]
pub struct ConstDecl {
    pub names: List<Ident>,
    pub ty: Option<ExprId>,
    pub values: List<ExprId>,
    /// The spec's place in its group.
    pub iota: u32,
    /// The spec was bare, and `ty` and `values` are those of an earlier one, to be evaluated again.
    pub inherited: bool,
}

#[derive(Debug)]
pub struct VarDecl {
    pub names: List<Ident>,
    pub ty: Option<ExprId>,
    pub values: List<ExprId>,
    /// The parser has checked that the declaration's form and place admit them, and that `embed` is imported.
    pub embeds: Vec<Embed>,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeDecl {
    pub name: Ident,
    pub type_params: List<Field>,
    pub alias: bool,
    pub ty: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub struct FuncDecl {
    /// Of the token after `func`.
    pub pos: Pos,
    pub receiver: Option<Field>,
    pub name: Ident,
    pub type_params: List<Field>,
    pub signature: Signature,
    pub body: Option<Block>,
    pub pragmas: Pragmas,
}

#[derive(Debug, Default)]
pub(crate) struct Nodes {
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub decls: PrimaryMap<DeclId, Decl>,
    text: String,
    expr_lists: Vec<ExprId>,
    stmt_lists: Vec<StmtId>,
    decl_lists: Vec<DeclId>,
    idents: Vec<Ident>,
    fields: Vec<Field>,
    cases: Vec<Case>,
    comm_cases: Vec<CommCase>,
}

impl Nodes {
    pub fn add_text(&mut self, text: &str) -> Text {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        Text { start, end: self.text.len() as u32 }
    }

    pub fn add_list<T: Pooled>(&mut self, items: &[T]) -> List<T> {
        let pool = T::pool(self);
        let start = pool.len() as u32;
        pool.extend_from_slice(items);
        List { start, len: items.len() as u32, of: PhantomData }
    }
}

/// A node that a [`List`] can hold.
pub(crate) trait Pooled: Copy {
    fn pool(nodes: &mut Nodes) -> &mut Vec<Self>;
}

macro_rules! pools {
    ($($item:ty => $pool:ident),*) => {$(
        impl Pooled for $item {
            fn pool(nodes: &mut Nodes) -> &mut Vec<Self> {
                &mut nodes.$pool
            }
        }

        impl Index<List<$item>> for Nodes {
            type Output = [$item];

            #[inline]
            fn index(&self, list: List<$item>) -> &[$item] {
                &self.$pool[list.start as usize..][..list.len()]
            }
        }

        impl Index<List<$item>> for File {
            type Output = [$item];

            #[inline]
            fn index(&self, list: List<$item>) -> &[$item] {
                &self.nodes[list]
            }
        }
    )*};
}

pools!(
    ExprId => expr_lists, StmtId => stmt_lists, DeclId => decl_lists,
    Ident => idents, Field => fields, Case => cases, CommCase => comm_cases
);

macro_rules! arenas {
    ($($id:ty => $arena:ident: $node:ty),*) => {$(
        impl Index<$id> for File {
            type Output = $node;

            #[inline]
            fn index(&self, id: $id) -> &$node {
                &self.nodes.$arena[id]
            }
        }
    )*};
}

arenas!(ExprId => exprs: Expr, StmtId => stmts: Stmt, DeclId => decls: Decl);

impl Index<Text> for File {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        &self.nodes.text[text.start as usize..text.end as usize]
    }
}
