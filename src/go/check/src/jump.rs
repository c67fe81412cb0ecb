//! Labels, and the statements that jump. The parser has reported those that go nowhere.

use cranelift_entity::EntityRef;
use ingot_base::Name;
use ingot_syntax::ast::{self, Ident, StmtId};
use ingot_types::tree::{Label, StmtKind, Target};
use rustc_hash::FxHashMap;

use crate::checker::{Checked, Checker, Reported};
use crate::scope::is_blank;

/// A statement that `break` may leave.
struct Breakable {
    target: Target,
    label: Option<Name>,
    is_loop: bool,
    is_left: bool,
}

/// The labels and jumps of one function.
#[derive(Default)]
pub struct Jumps {
    labels: FxHashMap<Name, Label>,
    breakables: Vec<Breakable>,
}

impl Checker<'_> {
    /// Runs `check` in a new block, which has its own names.
    pub fn in_block<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let declared_before = self.variables.in_scope.len();
        let result = self.scoped(check);
        let variables = &mut self.variables;
        for local in variables.in_scope.drain(declared_before..) {
            variables.locals[local].last_line = Some(variables.last_line);
        }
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

    fn label(&mut self, name: Name) -> Label {
        *self.cx.frame.jumps.labels.entry(name).or_insert_with(|| self.variables.labels.push(()))
    }

    /// Defines a label here, and gives the statement that marks the place if a `goto` may need it.
    pub fn define_label(&mut self, ident: Ident) -> Option<StmtKind> {
        if is_blank(ident.name) {
            return None;
        }
        self.variables.before_label = self.variables.locals.len();
        let label = self.label(ident.name);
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
        StmtKind::Goto(self.label(ident.name))
    }

    pub fn break_or_continue(&mut self, is_break: bool, label: Option<Ident>) -> Checked<StmtKind> {
        let mut enclosing = self.cx.frame.jumps.breakables.iter_mut().rev().filter(|it| is_break || it.is_loop);
        let found = enclosing.find(|it| label.is_none_or(|label| it.label == Some(label.name))).ok_or(Reported)?;
        found.is_left |= is_break;
        Ok(if is_break { StmtKind::Break(found.target) } else { StmtKind::Continue(found.target) })
    }
}
