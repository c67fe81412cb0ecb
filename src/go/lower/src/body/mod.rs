//! Function bodies: from the typed tree to SSA with Go-level ops.
//!
//! One [`Lowering`] builds one SSA function, and each file here gives it the methods for one part of the language.
//! `order` explains when operands are evaluated, and `operand` where values are kept.

mod addresses;
mod append;
mod arithmetic;
mod assertion;
mod assign;
mod benchmark;
mod builtin;
mod call;
mod channel;
mod closure;
mod compare;
mod convert;
mod debug;
mod defer;
mod dispatch;
mod early_reads;
mod emit;
mod expr;
mod function;
mod guarded;
mod index;
mod interface;
mod intrinsics;
mod literal;
mod loops;
mod map;
mod operand;
mod order;
mod pointer_checks;
mod print;
mod race;
mod range_func;
mod slice;
mod stmt;
mod string;
mod switch;
mod type_switch;
mod unsafe_ops;
mod variable;
mod walk;

use std::cell::OnceCell;
use std::fmt;

use cranelift_entity::PrimaryMap;
use ingot_base::{Diagnostic, Name, Pos};
use ingot_data::Symbols;
use ingot_ssa::{Attrs, BlockId, Builder, Func, Sig, Sym, VariableId};
use ingot_types::tree::{Expr, Label, Local, LocalInfo, Target};
use ingot_types::{Package, Pragmas, Subst, Type};
use rustc_hash::FxHashMap;

use self::closure::Names;
use self::defer::Defers;
pub use self::guarded::{Guess, Sampled};
use self::operand::Operand;
use self::range_func::RangeBody;
use self::stmt::Exits;
use crate::{Authored, Lowerer};

/// Gives the function, then those that it contains.
pub(crate) fn lower(lowerer: &Lowerer, authored: Authored, sampled: &dyn Sampled) -> Result<Vec<Func>, Diagnostic> {
    let error = OnceCell::new();
    let source = Source {
        lowerer,
        sampled,
        package: authored.package,
        name: authored.name,
        pragmas: authored.pragmas,
        subst: authored.subst,
        locals: authored.locals,
        error: &error,
    };
    let names = Names::of_func(authored.sym, authored.literals_before);
    let mut lowering = Lowering::new(source, authored.sym, authored.sig, authored.attrs, authored.function.pos, names);
    lowering.function(authored.function);
    let funcs = lowering.finish();
    error.into_inner().map_or(Ok(funcs), Err)
}

/// What a function shares with those nested in it.
#[derive(Clone, Copy)]
struct Source<'a> {
    lowerer: &'a Lowerer<'a>,
    sampled: &'a dyn Sampled,
    package: Package,
    name: Option<Name>,
    pragmas: Pragmas,
    subst: Subst<'a>,
    locals: &'a PrimaryMap<Local, LocalInfo>,
    /// The first thing that has turned out not to compile. It can depend on type arguments.
    error: &'a OnceCell<Diagnostic>,
}

struct Lowering<'a> {
    source: Source<'a>,
    symbols: &'a Symbols,
    subst: Subst<'a>,
    ssa: Builder,
    variables: FxHashMap<Local, Operand>,
    /// Those of an optimised function that a debugger is told of.
    described: FxHashMap<Local, VariableId>,
    /// The result variables that a `return` sets.
    results: &'a [Local],
    /// Expressions that have been evaluated ahead of the operation that uses them.
    ready: FxHashMap<*const Expr, Operand>,
    /// Within the body of `for b.Loop()`.
    is_benchmarked: bool,
    targets: FxHashMap<Target, Exits>,
    labels: FxHashMap<Label, BlockId>,
    loop_depth: u32,
    defers: Option<Defers>,
    /// Set if this function is the body of a range over a function.
    range_body: Option<RangeBody>,
    names: Names,
    nested: Vec<Func>,
}

impl<'a> Lowering<'a> {
    fn new(source: Source<'a>, sym: Sym, sig: Sig, attrs: Attrs, pos: Pos, names: Names) -> Lowering<'a> {
        let mut ssa = Builder::new(sym, sig, pos);
        ssa.func.attrs = attrs | Attrs::TYPED_MEMORY;
        Lowering {
            source,
            symbols: &source.lowerer.symbols,
            subst: source.subst,
            ssa,
            variables: FxHashMap::default(),
            described: FxHashMap::default(),
            results: &[],
            ready: FxHashMap::default(),
            is_benchmarked: false,
            targets: FxHashMap::default(),
            labels: FxHashMap::default(),
            loop_depth: 0,
            defers: None,
            range_body: None,
            names,
            nested: Vec::new(),
        }
    }

    fn finish(mut self) -> Vec<Func> {
        if self.subst.has_arguments() {
            self.reject_huge_objects();
        }
        let mut func = self.ssa.finish();
        func.marks.sort_unstable();
        func.marks.dedup();
        self.nested.insert(0, func);
        self.nested
    }

    /// The checker cannot know the size of a type that depends on type arguments.
    fn reject_huge_objects(&mut self) {
        let mut values = self.ssa.func.values.values();
        if let Some(value) = values.find(|value| value.aux.layout().is_some_and(|it| it.size >= Type::max_size())) {
            self.ssa.loc = value.loc;
            self.reject(format_args!("a type in {} is larger than address space", self.ssa.func.sym));
        }
    }

    /// Reports an error at the current position.
    fn reject(&self, message: impl fmt::Display) {
        self.source.error.get_or_init(|| Diagnostic::new(self.ssa.func.pos(self.ssa.loc), message));
    }

    /// The type of an expression in this instance.
    fn ty(&self, expr: &Expr) -> Type {
        self.subst.apply(expr.ty)
    }
}
