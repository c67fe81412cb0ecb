//! What a debugger is told of the variables of an unoptimised function, all of which live in memory.

use ingot_base::name;
use ingot_ssa::{Attrs, Aux, Op, Ty, Variable, VariableRole};
use ingot_types::tree::Local;

use super::Lowering;
use super::operand::Home;

impl Lowering<'_> {
    pub(super) fn is_shown(&self, local: Local) -> bool {
        self.ssa.func.attrs.contains(Attrs::UNOPTIMISED)
            && (self.source.locals[local].name != name!("_") || self.results.contains(&local))
    }

    /// Names a variable that has just been given its memory.
    pub(super) fn show(&mut self, local: Local) {
        if !self.is_shown(local) {
            return;
        }
        let Home::Memory(address, _) = self.variables[&local].home else { return };
        let info = &self.source.locals[local];
        let (name, role) = match self.results.iter().position(|&result| result == local) {
            // Debuggers know an unnamed result by this name.
            Some(index) if info.name == name!("_") => (format!("~r{index}").into(), VariableRole::Result),
            Some(_) => (info.name, VariableRole::Result),
            None => (info.name, VariableRole::Local),
        };
        let last_line = info.last_line.filter(|_| role == VariableRole::Local);
        let descriptor = self.symbols.descriptor(self.local_ty(local));
        let index = self.ssa.func.variables.len() as i64;
        self.ssa.func.variables.push(Variable { name, descriptor, role, line: info.pos.line, last_line });
        self.ssa.memory_op(Op::NameVariable, Ty::Mem, index, Aux::None, &[address]);
    }

    /// Says that the variables from this index on are parameters. They last throughout, as do the captured ones before.
    pub(super) fn show_as_parameters(&mut self, first: usize) {
        self.ssa.func.variables.iter_mut().for_each(|variable| variable.last_line = None);
        self.ssa.func.variables[first..].iter_mut().for_each(|variable| variable.role = VariableRole::Parameter);
    }
}
