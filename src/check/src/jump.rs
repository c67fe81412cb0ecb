//! Labels, and the statements that jump.

use cranelift_entity::EntityRef;
use ingot_base::{Name, Pos};
use ingot_syntax::ast::{self, Ident, StmtId};
use ingot_types::tree::{Label, StmtKind, Target};
use rustc_hash::FxHashMap;

use crate::checker::{Checked, Checker};
use crate::scope::is_blank;

/// A place between statements: a block, and how many variables it has declared so far.
#[derive(Clone, Copy)]
struct Point {
    block: usize,
    variables: usize,
}

#[derive(Default)]
struct Block {
    entered_from: Option<Point>,
    variables: Vec<Ident>,
}

struct LabelState {
    label: Label,
    definition: Option<(Point, Pos)>,
    used: bool,
}

/// A statement that `break` may leave.
struct Breakable {
    target: Target,
    label: Option<Name>,
    is_loop: bool,
    is_left: bool,
}

/// The labels and jumps of one function.
pub struct Jumps {
    blocks: Vec<Block>,
    current: usize,
    labels: FxHashMap<Name, LabelState>,
    gotos: Vec<(Ident, Point)>,
    breakables: Vec<Breakable>,
}

impl Default for Jumps {
    fn default() -> Jumps {
        let (labels, gotos, breakables) = Default::default();
        Jumps { blocks: vec![Block::default()], current: 0, labels, gotos, breakables }
    }
}

impl Jumps {
    fn here(&self) -> Point {
        Point { block: self.current, variables: self.blocks[self.current].variables.len() }
    }

    /// Only a `goto` that is already known can jump over a declaration.
    pub fn note_variable(&mut self, ident: Ident) {
        if !self.gotos.is_empty() {
            self.blocks[self.current].variables.push(ident);
        }
    }
}

impl Checker<'_> {
    /// Runs `check` in a new block, which has its own names and which no `goto` may enter.
    pub fn in_block<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let jumps = &mut self.cx.frame.jumps;
        let outer = jumps.here();
        jumps.current = jumps.blocks.len();
        jumps.blocks.push(Block { entered_from: Some(outer), variables: Vec::new() });
        let declared_before = self.variables.in_scope.len();
        let result = self.scoped(check);
        let variables = &mut self.variables;
        for local in variables.in_scope.drain(declared_before..) {
            variables.locals[local].last_line = Some(variables.last_line);
        }
        self.cx.frame.jumps.current = outer.block;
        result
    }

    /// Runs `check` on the inside of a loop, switch or select, and tells whether a `break` leaves it.
    pub fn in_breakable<T>(
        &mut self,
        label: Option<Name>,
        is_loop: bool,
        check: impl FnOnce(&mut Self) -> T,
    ) -> (T, Target, bool) {
        let target = self.variables.targets.push(());
        self.cx.frame.jumps.breakables.push(Breakable { target, label, is_loop, is_left: false });
        let result = check(self);
        (result, target, self.cx.frame.jumps.breakables.pop().is_some_and(|it| it.is_left))
    }

    fn label_state(&mut self, name: Name) -> &mut LabelState {
        let new = || LabelState { label: self.variables.labels.push(()), definition: None, used: false };
        self.cx.frame.jumps.labels.entry(name).or_insert_with(new)
    }

    /// Defines a label here, and gives the statement that marks the place if a `goto` may need it.
    pub fn define_label(&mut self, ident: Ident) -> Option<StmtKind> {
        if is_blank(ident.name) {
            return None;
        }
        self.variables.before_label = self.variables.locals.len();
        let here = self.cx.frame.jumps.here();
        let state = self.label_state(ident.name);
        let label = state.label;
        match state.definition {
            Some((_, first)) => _ = self.error(ident.pos, format!("label {} already defined at {first}", ident.name)),
            None => state.definition = Some((here, ident.pos)),
        }
        let file = self.file;
        let goto_labels = self.file_scopes[self.cx.file].goto_labels.get_or_insert_with(|| {
            let kinds = (0..file.stmt_count()).map(|index| file[StmtId::new(index)].kind);
            kinds
                .filter_map(|kind| if let ast::StmtKind::Goto(label) = kind { Some(label.name) } else { None })
                .collect()
        });
        goto_labels.contains(&ident.name).then_some(StmtKind::Label(label))
    }

    pub fn goto(&mut self, ident: Ident) -> StmtKind {
        let jumps = &mut self.cx.frame.jumps;
        jumps.gotos.push((ident, jumps.here()));
        let state = self.label_state(ident.name);
        state.used = true;
        StmtKind::Goto(state.label)
    }

    pub fn break_or_continue(&mut self, is_break: bool, label: Option<Ident>, pos: Pos) -> Checked<StmtKind> {
        let mut enclosing = self.cx.frame.jumps.breakables.iter_mut().rev().filter(|it| is_break || it.is_loop);
        let found = enclosing
            .find(|it| label.is_none_or(|label| it.label == Some(label.name) && !is_blank(label.name)))
            .map(|breakable| {
                breakable.is_left |= is_break;
                breakable.target
            });
        let (keyword, what) = if is_break { ("break", "a loop, switch or select") } else { ("continue", "a loop") };
        match (found, label) {
            (Some(target), _) => {
                label.into_iter().for_each(|label| self.label_state(label.name).used = true);
                Ok(if is_break { StmtKind::Break(target) } else { StmtKind::Continue(target) })
            }
            (None, Some(Ident { name, pos })) => {
                self.label_state(name).used = true;
                self.fail(pos, format!("invalid {keyword} label {name}: it must be on {what} around here"))
            }
            (None, None) => self.fail(pos, format!("{keyword} is not in {what}")),
        }
    }

    pub fn check_jumps(&mut self, jumps: Jumps) {
        for (name, state) in jumps.labels.iter().filter(|(_, state)| !state.used) {
            state
                .definition
                .into_iter()
                .for_each(|(_, pos)| _ = self.error(pos, format!("label {name} defined and not used")));
        }
        for &(Ident { name, pos }, from) in &jumps.gotos {
            let Some((to, _)) = jumps.labels[&name].definition else {
                self.error(pos, format!("label {name} not defined"));
                continue;
            };
            let mut outwards = std::iter::successors(Some(from), |point| jumps.blocks[point.block].entered_from);
            match outwards.find(|point| point.block == to.block) {
                None => _ = self.error(pos, format!("goto {name} jumps into a block")),
                Some(from) if from.variables < to.variables => {
                    let skipped = jumps.blocks[to.block].variables[from.variables];
                    self.error(
                        pos,
                        format!(
                            "goto {name} jumps over the declaration of {} at line {}",
                            skipped.name, skipped.pos.line
                        ),
                    );
                }
                Some(_) => {}
            }
        }
    }
}
