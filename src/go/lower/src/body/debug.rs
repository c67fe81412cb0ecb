//! What a debugger is told of the variables. Those of an unoptimised function all live in memory.

use ingot_base::name;
use ingot_ssa::{Attrs, Aux, Binding, Op, Passing, Ty, ValueId, Variable, VariableId, VariableRole};
use ingot_types::tree::{Local, LocalFlags};

use super::Lowering;
use super::operand::{Home, register_parts};

/// Of one optimised function. Finding where each is takes a walk over all its code.
const MAX_DESCRIBED: usize = 256;

impl Lowering<'_> {
    fn has_name(&self, local: Local) -> bool {
        self.source.locals[local].name != name!("_")
    }

    /// Whether the variable is kept in memory for a debugger's sake.
    pub(super) fn is_shown(&self, local: Local) -> bool {
        self.ssa.func.attrs.contains(Attrs::UNOPTIMISED) && (self.has_name(local) || self.results.contains(&local))
    }

    /// Describes a variable that has just been given its home.
    pub(super) fn show(&mut self, local: Local) {
        let home = self.variables[&local].home.clone();
        if let (true, Home::Memory(address, _)) = (self.is_shown(local), &home) {
            let index = self.add_variable(local).as_u32().into();
            self.ssa.memory_op(Op::NameVariable, Ty::Mem, index, Aux::None, &[*address]);
            return;
        }
        let Some(variable) = self.optimised_variable(local) else { return };
        let parts = register_parts(self.local_ty(local)).unwrap_or_default().iter().copied();
        match home {
            Home::Parts(values) => {
                parts.zip(values).for_each(|(part, value)| self.ssa.bind(variable, Some(part), Binding::ALWAYS, value));
            }
            Home::Vars(vars) => parts.zip(vars).for_each(|(part, var)| self.ssa.follow(variable, part, var)),
            // Its own line has yet to fill it.
            Home::Memory(address, _) => {
                self.ssa.bind(variable, None, self.source.locals[local].pos.line + 1..u32::MAX, address);
            }
            Home::Zero => {}
        }
    }

    /// A parameter that lives in memory is what the caller has passed, until it is copied or for as long as that lasts.
    pub(super) fn show_argument(&mut self, local: Local, values: &[ValueId]) {
        let is_in_memory = matches!(self.variables[&local].home, Home::Memory(..));
        let Some(variable) = self.optimised_variable(local).filter(|_| is_in_memory) else { return };
        let info = &self.source.locals[local];
        let may_change = info.flags.intersects(LocalFlags::REASSIGNED | LocalFlags::ADDRESS_TAKEN);
        let lines = if may_change { 0..info.pos.line + 1 } else { Binding::ALWAYS };
        match self.symbols.param(self.local_ty(local)).passing {
            Passing::Memory(_) => self.ssa.bind(variable, None, lines, values[0]),
            Passing::Parts { parts, .. } => {
                for (&part, &value) in parts.iter().zip(values) {
                    self.ssa.bind(variable, Some(part), lines.clone(), value);
                }
            }
        }
    }

    /// A loop may give one variable several homes.
    fn optimised_variable(&mut self, local: Local) -> Option<VariableId> {
        let is_wanted = self.has_name(local) && !self.ssa.func.attrs.intersects(Attrs::UNOPTIMISED | Attrs::WRAPPER);
        if is_wanted && self.described.len() < MAX_DESCRIBED && !self.described.contains_key(&local) {
            let variable = self.add_variable(local);
            self.described.insert(local, variable);
        }
        self.described.get(&local).copied()
    }

    fn add_variable(&mut self, local: Local) -> VariableId {
        let (info, ty) = (&self.source.locals[local], self.local_ty(local));
        let (name, role) = match self.results.iter().position(|&result| result == local) {
            // Debuggers know an unnamed result by this name.
            Some(index) if info.name == name!("_") => (format!("~r{index}").into(), VariableRole::Result),
            Some(_) => (info.name, VariableRole::Result),
            None => (info.name, VariableRole::Local),
        };
        let (line, last_line) = (info.pos.line, info.last_line.filter(|_| role == VariableRole::Local));
        let (descriptor, size) = (self.symbols.descriptor(ty), ty.size());
        self.ssa.func.debug.variables.push(Variable { name, descriptor, size, role, line, last_line, inline: None })
    }

    /// Says that the variables from this index on are parameters. They last throughout, as do the captured ones before.
    pub(super) fn show_as_parameters(&mut self, first: usize) {
        let variables = &mut self.ssa.func.debug.variables;
        variables.values_mut().for_each(|variable| variable.last_line = None);
        variables.values_mut().skip(first).for_each(|variable| variable.role = VariableRole::Parameter);
    }
}
