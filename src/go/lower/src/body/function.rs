//! The entry and the exits of a function.

use ingot_base::name;
use ingot_ssa::{Args, Attrs};
use ingot_types::tree::{ExprKind, Function, Values};
use ingot_types::{Basic, Field, Kind, Member, Type};

use super::Lowering;
use super::expr::Operands;
use super::operand::{Access, Operand};
use super::range_func::Leave;

impl<'a> Lowering<'a> {
    pub(super) fn function(&mut self, function: &'a Function) {
        self.receive_captures(&function.captures);
        let first_shown = self.ssa.func.debug.variables.len();
        let args = self.ssa.args().to_vec();
        let mut args = &args[..];
        let pins_args = self.ssa.func.attrs.contains(Attrs::PINNED_ARGS);
        if pins_args {
            self.pin_arguments(function);
        }
        for &param in &function.params {
            let (passed, value) = (args, self.receive(self.local_ty(param), &mut args));
            if pins_args {
                self.write(&self.variables[&param].clone(), &value);
            } else {
                self.define(param, value);
                self.show_argument(param, &passed[..passed.len() - args.len()]);
            }
        }
        self.show_as_parameters(first_shown);
        self.results = &function.results;
        if function.has_defer {
            self.start_deferring(function);
        } else if !pins_args {
            let are_seen = self.are_results_seen();
            for &result in self.results {
                if are_seen || self.source.locals[result].name != name!("_") {
                    self.define_zero(result);
                }
            }
        }
        self.block(&function.block);
        self.ssa.set_pos(function.end);
        if !self.ssa.is_ended() {
            self.return_results();
        }
        self.finish_deferring();
    }

    /// Puts the parameters and results in one block, laid out as on the stack, where C code finds them all from the
    /// address of the first.
    fn pin_arguments(&mut self, function: &Function) {
        if function.has_defer && !function.results.is_empty() {
            self.reject("a function with results and //go:cgo_unsafe_args cannot defer");
        }
        let field =
            |ty| Field { member: Member::new(name!("_"), self.source.package), ty, embedded: false, tag: [].into() };
        let locals = || (function.params.iter().map(Some)).chain([None]).chain(function.results.iter().map(Some));
        let word_boundary = Basic::Uintptr.ty().array_of(0);
        let fields = locals().map(|local| field(local.map_or(word_boundary, |&local| self.local_ty(local))));
        let frame = Type::new(Kind::Struct(fields.collect()));
        let slot = self.ssa.pinned_slot(self.symbols.layout(frame));
        let start = self.ssa.slot_address(slot);
        for (local, &offset) in locals().zip(frame.field_offsets()) {
            let Some(&local) = local else { continue };
            let address = self.ssa.offset(start, offset as i64);
            self.variables.insert(local, Operand::at(self.local_ty(local), address, Access::Shared));
        }
    }

    pub(super) fn return_values(&mut self, values: &'a Values) {
        let here = self.ssa.loc;
        self.hoist_all(values);
        let exprs = &values.exprs;
        let mut values: Operands = exprs.iter().map(|expr| self.value(expr)).collect();
        self.ssa.loc = here;
        if !values.is_empty() && !self.are_results_seen() {
            return self.leave_with(&values);
        }
        if values.len() > 1 {
            values = values.into_iter().map(|value| self.snapshot(value)).collect();
        }
        for ((&result, value), expr) in self.results.iter().zip(values).zip(exprs) {
            // Another goroutine may be reading a result that is returned as it is.
            if !matches!(expr.kind, ExprKind::Local(local) if local == result) || self.is_ready(expr) {
                self.write(&self.variables[&result].clone(), &value);
            }
        }
        self.return_results();
    }

    /// Whether other code, or a debugger, can tell that a `return` assigns to the result variables.
    fn are_results_seen(&self) -> bool {
        self.defers.is_some() || self.results.iter().any(|&result| self.is_aliased(result) || self.is_shown(result))
    }

    /// Returns what the result variables hold.
    pub(super) fn return_results(&mut self) {
        if self.range_body.is_some() {
            return self.leave_range_body(Leave::Return);
        }
        if self.defers.is_some() {
            return self.return_through_defers();
        }
        let values: Operands = (self.results.iter())
            .map(|&result| match self.variables.contains_key(&result) {
                true => self.read_local(result),
                false => self.zero(self.local_ty(result)),
            })
            .collect();
        self.leave_with(&values);
    }

    pub(super) fn leave_with(&mut self, values: &[Operand]) {
        let mut results = Args::new();
        values.iter().for_each(|value| self.pass(value, &mut results));
        self.ssa.ret(&results);
    }
}
