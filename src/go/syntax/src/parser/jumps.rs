//! Checks that the labels of a function are used, and that each of its jumps has somewhere to go.

use ingot_base::{Diagnostic, Name, Pos, name};
use rustc_hash::FxHashMap;

use crate::ast::{Block, Decl, ExprKind, Ident, List, Nodes, Stmt, StmtId, StmtKind};

/// The mistakes in one body. Function literals inside it are checked on their own.
pub(super) fn check(nodes: &Nodes, body: Block) -> Vec<Diagnostic> {
    let (labels, gotos, breakables, mistakes) = Default::default();
    let mut walk = Walk { nodes, blocks: vec![Scope::default()], current: 0, labels, gotos, breakables, mistakes };
    walk.list(body.stmts, Ending::Plain);
    walk.finish()
}

/// A place between statements: a block, and how many variables it has declared so far.
#[derive(Clone, Copy)]
struct Point {
    block: usize,
    variables: usize,
}

#[derive(Default)]
struct Scope {
    entered_from: Option<Point>,
    variables: Vec<Ident>,
}

#[derive(Default)]
struct Label {
    definition: Option<(Point, Pos)>,
    is_used: bool,
}

/// A statement that `break` may leave.
struct Breakable {
    label: Option<Name>,
    is_loop: bool,
}

/// What a statement is the last one of, which decides whether it may be `fallthrough`.
#[derive(Clone, Copy)]
enum Ending {
    Plain,
    Case,
    FinalCase,
    TypeCase,
}

struct Walk<'a> {
    nodes: &'a Nodes,
    blocks: Vec<Scope>,
    current: usize,
    labels: FxHashMap<Name, Label>,
    gotos: Vec<(Ident, Point)>,
    breakables: Vec<Breakable>,
    mistakes: Vec<Diagnostic>,
}

impl Walk<'_> {
    fn here(&self) -> Point {
        Point { block: self.current, variables: self.blocks[self.current].variables.len() }
    }

    fn report(&mut self, pos: Pos, message: impl std::fmt::Display) {
        self.mistakes.push(Diagnostic::new(pos, message));
    }

    fn list(&mut self, stmts: List<StmtId>, ending: Ending) {
        let nodes = self.nodes;
        let Some((&last, others)) = nodes[stmts].split_last() else { return };
        let outer = self.here();
        self.current = self.blocks.len();
        self.blocks.push(Scope { entered_from: Some(outer), variables: Vec::new() });
        for &stmt in others {
            self.stmt(stmt, None, Ending::Plain);
        }
        self.stmt(last, None, ending);
        self.current = outer.block;
    }

    /// `label` is the one directly in front of the statement.
    fn stmt(&mut self, id: StmtId, label: Option<Name>, ending: Ending) {
        let nodes = self.nodes;
        let Stmt { kind, pos } = nodes.stmts[id];
        match kind {
            StmtKind::Labeled { label, stmt } if label.name == name!("_") => self.stmt(stmt, None, ending),
            StmtKind::Labeled { label, stmt } => {
                self.define(label);
                self.stmt(stmt, Some(label.name), ending);
            }
            StmtKind::Decl(decls) => {
                for &decl in &nodes[decls] {
                    if let Decl::Var(decl) = &nodes.decls[decl] {
                        self.declare(nodes[decl.names][0]);
                    }
                }
            }
            StmtKind::Assign { lhs, define: true, .. } => {
                let first = nodes.exprs[nodes[lhs][0]];
                if let ExprKind::Name(name) = first.kind {
                    self.declare(Ident { name, pos: first.pos });
                }
            }
            StmtKind::Goto(label) => {
                self.gotos.push((label, self.here()));
                self.labels.entry(label.name).or_default().is_used = true;
            }
            StmtKind::Break(label) => self.break_or_continue(true, label, pos),
            StmtKind::Continue(label) => self.break_or_continue(false, label, pos),
            StmtKind::Fallthrough => match ending {
                Ending::Case => {}
                Ending::FinalCase => self.report(pos, "cannot fall through from the last case"),
                Ending::TypeCase => self.report(pos, "cannot fall through in a type switch"),
                Ending::Plain => self.report(pos, "fallthrough must be the last statement of a case"),
            },
            StmtKind::Block(block) => self.list(block.stmts, Ending::Plain),
            StmtKind::If { .. } => {
                let mut next = Some(id);
                while let Some(StmtKind::If { then, otherwise, .. }) = next.map(|id| nodes.stmts[id].kind) {
                    self.list(then.stmts, Ending::Plain);
                    next = otherwise;
                }
                if let Some(last) = next {
                    self.stmt(last, None, Ending::Plain);
                }
            }
            StmtKind::For { body, .. } | StmtKind::Range { body, .. } => {
                self.breakable(label, true, [(body.stmts, Ending::Plain)]);
            }
            StmtKind::Switch { cases, .. } => {
                let ending = |number| if number == cases.len() { Ending::FinalCase } else { Ending::Case };
                self.breakable(label, false, nodes[cases].iter().map(|case| case.body).zip((1..).map(ending)));
            }
            StmtKind::TypeSwitch { cases, .. } => {
                self.breakable(label, false, nodes[cases].iter().map(|case| (case.body, Ending::TypeCase)));
            }
            StmtKind::Select { cases, .. } => {
                self.breakable(label, false, nodes[cases].iter().map(|case| (case.body, Ending::Plain)));
            }
            _ => {}
        }
    }

    fn breakable(
        &mut self,
        label: Option<Name>,
        is_loop: bool,
        bodies: impl IntoIterator<Item = (List<StmtId>, Ending)>,
    ) {
        self.breakables.push(Breakable { label, is_loop });
        for (body, ending) in bodies {
            self.list(body, ending);
        }
        self.breakables.pop();
    }

    /// Only a `goto` that is already known can jump over a declaration.
    fn declare(&mut self, variable: Ident) {
        if !self.gotos.is_empty() {
            self.blocks[self.current].variables.push(variable);
        }
    }

    fn define(&mut self, Ident { name, pos }: Ident) {
        let here = self.here();
        let label = self.labels.entry(name).or_default();
        match label.definition {
            Some((_, first)) => self.report(pos, format_args!("label {name} already defined at {first}")),
            None => label.definition = Some((here, pos)),
        }
    }

    fn break_or_continue(&mut self, is_break: bool, label: Option<Ident>, pos: Pos) {
        let mut enclosing = self.breakables.iter().rev().filter(|it| is_break || it.is_loop);
        let has_target = enclosing.any(|it| label.is_none_or(|label| it.label == Some(label.name)));
        if let Some(label) = label {
            self.labels.entry(label.name).or_default().is_used = true;
        }
        let (keyword, what) = if is_break { ("break", "a loop, switch or select") } else { ("continue", "a loop") };
        match label {
            _ if has_target => {}
            Some(Ident { name, pos }) => {
                self.report(pos, format_args!("invalid {keyword} label {name}: it must be on {what} around here"));
            }
            None => self.report(pos, format_args!("{keyword} is not in {what}")),
        }
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        let mut mistakes = std::mem::take(&mut self.mistakes);
        for (name, label) in &self.labels {
            if let Label { definition: Some((_, pos)), is_used: false } = *label {
                mistakes.push(Diagnostic::new(pos, format_args!("label {name} defined and not used")));
            }
        }
        for &(label, from) in &self.gotos {
            mistakes.extend(self.fault_of_goto(label.name, from).map(|fault| Diagnostic::new(label.pos, fault)));
        }
        mistakes.sort_by_key(|mistake| mistake.pos);
        mistakes
    }

    fn fault_of_goto(&self, name: Name, from: Point) -> Option<String> {
        let Some((to, _)) = self.labels[&name].definition else { return Some(format!("label {name} not defined")) };
        let mut outwards = std::iter::successors(Some(from), |point| self.blocks[point.block].entered_from);
        let Some(from) = outwards.find(|point| point.block == to.block) else {
            return Some(format!("goto {name} jumps into a block"));
        };
        let skipped = self.blocks[to.block].variables[..to.variables].get(from.variables)?;
        Some(format!("goto {name} jumps over the declaration of {} at line {}", skipped.name, skipped.pos.line))
    }
}
