//! Limits that keep the compiler's stack, time and memory in bounds. `docs/limits.md` lists them.

use ingot_base::Pos;
use ingot_syntax::{MAX_CHAIN, MAX_NESTING};
use ingot_types::{Func, Kind, Object, Type, TypeDecl};

use crate::checker::{Checked, Checker};

/// Finding what is live takes time that grows with the cube of this depth.
const MAX_LOOP_NESTING: u32 = 100;

/// A function's parameters and results are part of a stack frame, which cannot be this large.
const MAX_ARGUMENT_BYTES: u64 = 1 << 30;

/// The instances that one value is made of may all differ, and double with each line. Each needs a layout.
const MAX_HELD_INSTANCES: u32 = 100_000;

impl Checker<'_> {
    /// Runs `check` one level further down in an expression or a type.
    #[inline]
    pub fn deeper<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = check(self);
        self.depth -= 1;
        result
    }

    /// Fails if too many declarations are `waiting` for this one, each on the stack with what it has got to.
    pub fn limit_dependence(&mut self, object: Object, waiting: usize) -> Checked<()> {
        if waiting < MAX_NESTING as usize && self.depth <= MAX_NESTING + MAX_CHAIN {
            return Ok(());
        }
        self.containment.in_cycle.insert(object);
        self.fail(object.pos(), format!("the declarations that lead to {} are nested too deeply", object.name()))
    }

    /// The types that `decl` holds must have been through this before it.
    pub fn limit_held_instances(&mut self, decl: TypeDecl) -> Checked<()> {
        if decl.params().is_empty() {
            return Ok(());
        }
        let count = self.instances_in(decl.definition()).saturating_add(1);
        if count > MAX_HELD_INSTANCES {
            let message = format!("{} is made of more than {MAX_HELD_INSTANCES} generic instances", decl.name());
            return self.fail(decl.pos(), message);
        }
        self.containment.held_instances.insert(decl, count);
        Ok(())
    }

    fn instances_in(&self, ty: Type) -> u32 {
        match ty.kind() {
            Kind::Array(_, elem) => self.instances_in(*elem),
            Kind::Struct(fields) => fields.iter().map(|field| self.instances_in(field.ty)).fold(0, u32::saturating_add),
            Kind::Named(decl, _) => self.containment.held_instances.get(decl).copied().unwrap_or(0),
            _ => 0,
        }
    }

    /// Runs `check` on the inside of a loop.
    pub fn limit_loops<T>(&mut self, pos: Pos, check: impl FnOnce(&mut Self) -> T) -> T {
        if self.cx.loops == MAX_LOOP_NESTING {
            self.obstacle(pos, format!("loops are nested more than {MAX_LOOP_NESTING} deep"));
        }
        self.cx.loops += 1;
        let result = check(self);
        self.cx.loops -= 1;
        result
    }

    pub fn limit_arguments(&mut self, func: Func) {
        let signature = func.signature();
        let types = func.receiver().into_iter().chain(signature.params.iter().chain(&signature.results).copied());
        if !func.is_generic() && types.map(Type::size).fold(0, u64::saturating_add) >= MAX_ARGUMENT_BYTES {
            self.obstacle(func.pos(), "stack frame too large: parameters and results take 1 GiB or more");
        }
    }
}
