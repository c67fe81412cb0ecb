//! Type assertions, and the caches that make those to interfaces cheap.

use ingot_runtime::Runtime;
use ingot_ssa::{Args, Likely, Sym, Ty, ValueId};
use ingot_types::Type;
use ingot_types::tree::Expr;

use super::Lowering;
use super::interface::has_methods;
use super::operand::Operand;

impl<'a> Lowering<'a> {
    pub(super) fn assert(&mut self, expr: &'a Expr, operand: &'a Expr) -> Operand {
        let (source, target) = (self.value(operand), self.ty(expr));
        let [word, data] = source.split();
        self.ssa.set_pos(expr.pos);
        let holds = if target.is_interface() { self.is_non_nil(word) } else { self.holds(&source, target) };
        let fails = self.not(holds);
        self.when(fails, Likely::Second, |this| {
            let wanted = this.descriptor(target);
            if target.is_interface() {
                return this.fail(Runtime::PanicNilDotType, &[wanted]);
            }
            let panic = if has_methods(source.ty) { Runtime::PanicDotTypeI } else { Runtime::PanicDotTypeE };
            let interface = this.descriptor(source.ty);
            this.fail(panic, &[word, wanted, interface]);
        });
        match target.is_interface() {
            true => Operand::of(target, &[self.asserted_word(&source, target, false), data]),
            false => self.unbox(target, data),
        }
    }

    pub(super) fn assert_ok(&mut self, operand: &'a Expr, target: Type) -> (Operand, ValueId) {
        let source = self.value(operand);
        let [word, data] = source.split();
        if target.is_interface() {
            let is_non_nil = self.is_non_nil(word);
            let [word] = self
                .replace_when(is_non_nil, Likely::First, [word], |this| [this.asserted_word(&source, target, true)]);
            let (ok, nil) = (self.is_non_nil(word), self.ssa.zero(Ty::Ptr));
            let [data] = self.replace_when(ok, Likely::Unknown, [nil], |_| [data]);
            return (Operand::of(target, &[word, data]), ok);
        }
        let (ok, zero) = (self.holds(&source, target), self.zero(target));
        let result = self.new_variable(&zero);
        self.when(ok, Likely::Unknown, |this| {
            let value = this.unbox(target, data);
            this.write(&result, &value);
        });
        (self.read(&result), ok)
    }

    /// Whether an interface holds a value of a concrete type.
    pub(super) fn holds(&mut self, interface: &Operand, concrete: Type) -> ValueId {
        // Only in an instance can the type lack a method.
        if self.subst.has_arguments() && !concrete.implements(interface.ty) {
            return self.truth(false);
        }
        let expected = self.type_word(concrete, interface.ty);
        self.scalars_equal(interface.scalar(), expected)
    }

    /// The first word that a non-nil interface has as a `target`: nil if it lacks a method and may fail.
    fn asserted_word(&mut self, source: &Operand, target: Type, can_fail: bool) -> ValueId {
        if source.ty == target {
            return source.scalar();
        }
        let descriptor = self.dynamic_type(source.scalar(), source.ty);
        if has_methods(target) { self.find_itab(descriptor, target, can_fail) } else { descriptor }
    }

    pub(super) fn find_itab(&mut self, descriptor: ValueId, interface: Type, can_fail: bool) -> ValueId {
        self.cached(self.symbols.type_assert_cache(interface, can_fail), Runtime::TypeAssert, descriptor)[0]
    }

    /// Calls a function of the runtime that looks a type up in the cache at `site`.
    pub(super) fn cached(&mut self, site: Sym, fill: Runtime, descriptor: ValueId) -> Args {
        let site = self.ssa.address(Ty::Ptr, site);
        self.runtime(fill, &[site, descriptor])
    }
}
