//! The typed tree: the checker's output, and all that lowering sees of a function.
//!
//! Everything is resolved and explicit. No untyped type occurs. Wherever a value is assigned, passed, returned, sent,
//! compared or used as a key, it has exactly the type of its destination, through a [`ExprKind::Convert`] if need be.
//!
//! A generic body is lowered once for each instance, by applying a [`Subst`](crate::Subst) to every type in it. What
//! an index, a conversion or a builtin does is therefore left to be decided from the substituted types.

use cranelift_entity::{PrimaryMap, entity_impl};
use ingot_base::{Name, Pos};
use serde::{Deserialize, Serialize};

use crate::{FuncRef, Global, Member, Type, Value};

/// A variable of one [`Body`]. A function literal uses the same number for a variable that it captures.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Local(u32);
entity_impl!(Local, "local");

/// A label that a `goto` names, unique in its [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label(u32);
entity_impl!(Label, "label");

/// A loop, switch or select, as `break` and `continue` name it; unique in its [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target(u32);
entity_impl!(Target, "target");

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct LocalFlags: u8 {
        /// It, or a field or array element of it, is the operand of an [`ExprKind::AddrOf`].
        const ADDRESS_TAKEN = 1;
        /// A function literal, or the body of a range over a function, uses it from outside.
        const CAPTURED = 2;
        /// It, or a part of it, is assigned somewhere other than where it is declared. Always set for results.
        const REASSIGNED = 4;
        /// As `REASSIGNED`, but leaves out assignments that can only run before the variable is first captured.
        const ASSIGNED_AFTER_CAPTURE = 8;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalInfo {
    /// `_` for a blank or unnamed parameter or result, and for a temporary that the checker made.
    pub name: Name,
    pub ty: Type,
    pub pos: Pos,
    /// About where its scope ends, if that is a block.
    pub last_line: Option<u32>,
    pub flags: LocalFlags,
}

/// A declared function with all the literals nested in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    pub locals: PrimaryMap<Local, LocalInfo>,
    pub function: Function,
}

/// The code of a declared function or of a literal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// One for each parameter, named or not; a method's receiver comes first.
    pub params: Vec<Local>,
    /// One for each result, named or not. They start as zero.
    pub results: Vec<Local>,
    /// The variables of enclosing functions that it or a literal within it uses, in order of first use.
    pub captures: Vec<Local>,
    pub block: Vec<Stmt>,
    /// Whether it has a `defer` of its own, one in the body of a range over a function included.
    pub has_defer: bool,
    pub pos: Pos,
    /// The closing brace.
    pub end: Pos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    /// A [`Kind::Tuple`](crate::Kind::Tuple) if there is not exactly one value.
    pub ty: Type,
    pub pos: Pos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    /// Read it with the accessor that suits the (substituted) type, which is always of a basic underlying type.
    Const(Value),
    /// The zero value of the type: `nil`.
    Zero,
    Local(Local),
    Global(Global),
    /// A package-level function as a value.
    Func(FuncRef),
    FuncLit(Box<Function>),
    /// `x.M`, not called.
    MethodValue(Box<BoundMethod>),
    /// `T.M`, as a function that takes the receiver first. The method may be promoted, or declared on what the receiver
    /// points to: [`Type::method_instance`] finds the way to it.
    MethodExpr {
        receiver: Type,
        method: Box<MethodTarget>,
    },
    /// Field values in source order, of which none overlaps another. The rest is zero.
    StructLit(Vec<(FieldKey, Expr)>),
    /// Elements by index, in source order. The others are zero.
    ArrayLit(Vec<(u64, Expr)>),
    /// Also what the trailing arguments of a variadic call are packed into.
    SliceLit {
        len: u64,
        elements: Vec<(u64, Expr)>,
    },
    MapLit(Vec<(Expr, Expr)>),
    /// A field of a struct, never of a pointer: dereferences and embedded fields are spelled out.
    Field {
        base: Box<Expr>,
        index: u32,
    },
    /// The base is an array, a pointer to one, a slice, a string or a map. Except in a map, the index has any
    /// integer type.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    Slice(Box<SliceExpr>),
    Deref(Box<Expr>),
    /// The operand is addressable, or a composite literal, which then makes a new variable.
    AddrOf(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// Both operands have one type, except that a shift count has any integer type. A slice, map or function is
    /// only compared with a [`ExprKind::Zero`], on either side. A comparison may have any boolean type.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Receive(Box<Expr>),
    /// An explicit or implicit conversion to the expression's type. After substitution the types may be equal.
    Convert(Box<Expr>),
    /// `x.(T)`, where `T` is the expression's type.
    Assert(Box<Expr>),
    /// The two-valued form of a map's `Index`, a `Receive` or an `Assert`. Its type is the tuple `(T, bool)`.
    CommaOk(Box<Expr>),
    Call(Box<Call>),
    Builtin(Builtin, Box<Values>),
}

/// The field that an element of a struct literal sets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FieldKey {
    /// For a promoted field, the indices of the embedded structs on the way. None is a pointer.
    pub embedded: Box<[u32]>,
    pub index: u32,
}

impl FieldKey {
    /// Where the field lies in a value of the literal's type. `None` if it is blank, and so holds nothing.
    pub fn offset_in(&self, literal: Type) -> Option<u64> {
        let (mut holder, mut offset) = (literal, 0);
        for &index in &self.embedded {
            offset += holder.field_offsets()[index as usize];
            holder = holder.fields()[index as usize].ty;
        }
        let index = self.index as usize;
        (!holder.fields()[index].member.is_blank()).then(|| offset + holder.field_offsets()[index])
    }
}

/// `base[low:high:max]` of a slice, a string or a pointer to an array; an array has had its address taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SliceExpr {
    pub base: Expr,
    pub low: Option<Expr>,
    pub high: Option<Expr>,
    pub max: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    /// `+x`: the value of `x`, but not a variable.
    Plus,
    Neg,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    AndNot,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    LogicalAnd,
    LogicalOr,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

/// A list of single values: arguments, results, or the right side of an assignment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Values {
    /// Evaluated first, when the source has one expression of several values. `exprs` then reads its temporaries.
    pub spread: Option<Box<Spread>>,
    pub exprs: Vec<Expr>,
}

/// Declares a temporary for each value of a `Call` or a `CommaOk`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spread {
    pub source: Expr,
    pub temps: Vec<Local>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub callee: Callee,
    /// Exactly one for each parameter: variadic arguments are already a `SliceLit`, or `Zero` if there are none.
    pub args: Values,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Callee {
    Func(FuncRef),
    Method(BoundMethod),
    /// Any other expression of a function type.
    Value(Expr),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BoundMethod {
    pub receiver: Expr,
    pub target: MethodTarget,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum MethodTarget {
    /// A declared method. A [`BoundMethod`]'s receiver has exactly the type that it declares.
    Concrete(FuncRef),
    /// The receiver is an interface; [`Type::member_index`] gives the method's place in it.
    Interface(Member),
    /// The receiver's type is a type parameter. After substitution, [`Type::method`] finds the method, which may be
    /// promoted, belong to an interface, or need the receiver dereferenced.
    OfTypeParam(Member),
}

impl MethodTarget {
    pub fn member(&self) -> Member {
        match self {
            MethodTarget::Concrete(func) => func.func.member(),
            MethodTarget::Interface(member) | MethodTarget::OfTypeParam(member) => *member,
        }
    }

    /// Empty unless it is an instance of a generic method.
    pub fn own_type_args(&self) -> &[Type] {
        if let MethodTarget::Concrete(func) = self { func.own_type_args() } else { &[] }
    }
}

/// A call of a built-in function whose result is not constant. Sizes and lengths have any integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builtin {
    /// `append(s, a, b)`: the slice, then each element.
    Append,
    /// `append(s, t...)`, where `t` is a slice or a string.
    AppendSlice,
    Cap,
    Clear,
    Close,
    Complex,
    /// The source is a slice or a string.
    Copy,
    Delete,
    Imag,
    Len,
    /// Makes a value of the expression's type; the arguments are the sizes alone.
    Make,
    Max,
    Min,
    /// The expression's type is the pointer. The argument, if there is one, is the initial value.
    New,
    Panic,
    Print,
    Println,
    Real,
    Recover,
    UnsafeAdd,
    UnsafeSlice,
    UnsafeSliceData,
    UnsafeString,
    UnsafeStringData,
    /// This and the next two remain only where a type parameter decides the result. The argument is not evaluated.
    Sizeof,
    Alignof,
    /// The sum of the offsets of the outermost `depth` nested `Field`s of the argument.
    Offsetof {
        depth: u32,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stmt {
    pub kind: StmtKind,
    pub pos: Pos,
}

/// The init statement of an `if` or a switch precedes it as a statement of its own. Plain blocks are flattened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StmtKind {
    /// A call or a receive, whose values are dropped.
    Expr(Expr),
    /// Makes a new variable that holds zero.
    Declare(Local),
    /// As many places as values.
    Assign {
        places: Vec<Place>,
        values: Values,
    },
    /// `place op= value`, and `++` and `--`.
    Update {
        place: Box<Expr>,
        op: BinaryOp,
        value: Box<Expr>,
    },
    Send {
        channel: Box<Expr>,
        value: Box<Expr>,
    },
    /// The expression is a `Call` or a `Builtin`.
    Go(Expr),
    Defer(Expr),
    /// One value for each result, or none to return the result variables as they are.
    Return(Values),
    If {
        condition: Box<Expr>,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    For(Box<For>),
    Range(Box<Range>),
    Switch(Box<Switch>),
    TypeSwitch(Box<TypeSwitch>),
    Select(Box<Select>),
    Break(Target),
    Continue(Target),
    Goto(Label),
    /// Left out if no `goto` in the file names it.
    Label(Label),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Place {
    Blank,
    /// A new variable, made anew each time that the statement runs.
    Define(Local),
    /// An addressable expression or a map's `Index`.
    Expr(Expr),
}

/// A loop whose init statement has already run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct For {
    pub target: Target,
    /// Variables of the init statement that are copied into new ones before each run of `post`. Only those that are
    /// captured or have their address taken are listed, and none before Go 1.22.
    pub per_iteration: Vec<Local>,
    pub condition: Option<Expr>,
    pub post: Vec<Stmt>,
    pub body: Vec<Stmt>,
}

/// Each iteration defines `key` and `value` anew, with exactly the types that the subject yields. Where the source
/// assigns to existing variables, or shares them between iterations, the body begins with that assignment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Range {
    pub target: Target,
    /// An integer, a string, an array, a pointer to one, a slice, a map, a channel or a function. An array that the
    /// language leaves unevaluated has been replaced by its constant length.
    pub subject: Expr,
    /// The first iteration value: for a channel, the element.
    pub key: Option<Local>,
    pub value: Option<Local>,
    pub body: Vec<Stmt>,
    /// Over a function only: the outer variables that the body uses, as for [`Function::captures`]. If the body has
    /// a `return`, they include all the results of the enclosing function.
    pub captures: Vec<Local>,
    /// The closing brace.
    pub end: Pos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switch {
    pub target: Target,
    /// With a tag, every case has the tag's type, which is comparable. Without one, every case is a condition.
    pub tag: Option<Expr>,
    pub clauses: Vec<SwitchClause>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SwitchClause {
    /// Empty for `default`.
    pub cases: Vec<Expr>,
    pub body: Vec<Stmt>,
    pub falls_through: bool,
    pub pos: Pos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypeSwitch {
    pub target: Target,
    pub subject: Expr,
    pub clauses: Vec<TypeClause>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypeClause {
    /// Empty for `default`; `None` is `nil`. After substitution a type may occur twice, and the first one wins.
    pub cases: Vec<Option<Type>>,
    /// The clause's variable, if it is used. It has the case's type if there is exactly one, else the subject's.
    pub binding: Option<Local>,
    pub body: Vec<Stmt>,
    pub pos: Pos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Select {
    pub target: Target,
    pub clauses: Vec<SelectClause>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SelectClause {
    pub comm: Comm,
    pub body: Vec<Stmt>,
    pub pos: Pos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Comm {
    Default,
    Send {
        channel: Expr,
        value: Expr,
    },
    /// Defines `value`, of the element type, and `ok`, a `bool`. An assignment to other places begins the body.
    Receive {
        channel: Expr,
        value: Option<Local>,
        ok: Option<Local>,
    },
}
