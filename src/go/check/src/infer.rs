//! Inferring the type arguments of generic functions and methods.

use ingot_base::{Pos, name};
use ingot_syntax::ast::{self, ExprId};
use ingot_types::tree::ExprKind;
use ingot_types::{Basic, FuncRef, Kind, Subst, Type, TypeDecl, TypeRole};

use crate::checker::{Checked, Checker};
use crate::convert::{default_type, wider_untyped};
use crate::operand::{Mode, Operand};
use crate::type_set;
use crate::unify::{Matching, Unifier};

/// The type parameters of all the generic functions in one call or assignment. Each is replaced by a stand-in, since
/// a function may call itself, or be passed twice.
struct Problem {
    unifier: Unifier,
    params: Vec<Type>,
    constraints: Vec<Type>,
    /// How many of `params` belong to the functions added so far.
    added: usize,
}

impl Problem {
    /// Adds the next function's constraints and given arguments. Returns its instance with stand-ins for the others.
    fn add(&mut self, func: &FuncRef) -> FuncRef {
        let (params, given) = (func.func.own_type_params(), func.own_type_args());
        let mut args = self.unifier.unknowns[self.added..][..params.len()].to_vec();
        // A parameter whose type is given takes whatever can be assigned to it.
        args[..given.len()].copy_from_slice(given);
        let instance = func.with_own_type_args(&args);
        for (offset, &arg) in given.iter().enumerate() {
            self.unifier.solve(self.added + offset, arg);
        }
        let decls =
            params.iter().filter_map(|param| if let Kind::Param(decl) = param.kind() { Some(decl) } else { None });
        self.constraints.extend(decls.map(|decl| instance.subst().apply(decl.definition())));
        self.added += params.len();
        instance
    }

    /// The type with what has been inferred filled in, and the other parameters under their own names.
    fn readable(&self, ty: Type) -> Type {
        let known: Vec<_> =
            (0..self.params.len()).map(|it| self.unifier.solution(it).unwrap_or(self.params[it])).collect();
        let unknowns = &self.unifier.unknowns;
        Subst::new(unknowns, &self.params).apply(Subst::new(unknowns, &known).apply(ty))
    }

    /// Uses one parameter's constraint, and tells whether it agrees with what is known.
    fn apply_constraint(&mut self, index: usize) -> bool {
        let constraint = type_set::as_interface(self.constraints[index]);
        let only = constraint.terms.as_deref().and_then(|terms| if let [only] = terms { Some(*only) } else { None });
        let Some(known) = self.unifier.solution(index) else {
            if let Some(term) = only.filter(|term| !term.tilde) {
                self.unifier.solve(index, term.ty);
            }
            return true;
        };
        let core = only.map(|term| term.ty).or_else(|| type_set::core_of(constraint));
        let core_agrees = core.is_none_or(|core| {
            let exact_term = only.is_some_and(|term| !term.tilde);
            self.unifier.unify(if exact_term { known } else { known.underlying() }, core, Matching::Loose)
        });
        // The methods of a type that is still partly unknown cannot be looked up; verifying the instance covers them.
        core_agrees && (self.unifier.mentions_unknown(known) || self.unifier.unify_methods(known, constraint))
    }

    /// The solution for one parameter with no stand-in left in it. `None` if it is missing or contains itself.
    fn resolve(&self, ty: Type, depth: usize) -> Option<Type> {
        if let Some(index) = self.unifier.index_of(ty) {
            return self.resolve(self.unifier.solution(index).filter(|_| depth <= self.params.len())?, depth + 1);
        }
        if !self.unifier.mentions_unknown(ty) {
            return Some(ty);
        }
        let mut complete = true;
        let resolved = ty.map_parts(|part| {
            let resolved = if complete { self.resolve(part, depth) } else { None };
            complete = resolved.is_some();
            resolved.unwrap_or(part)
        });
        complete.then_some(resolved)
    }
}

impl Checker<'_> {
    /// Instantiates the callee, if it is generic, and each generic function among the arguments, so that the
    /// arguments can be assigned to `params`, which has one type for each.
    pub fn infer(
        &mut self,
        callee: Option<&mut Operand>,
        params: &[Type],
        args: &mut [Operand],
        at: ExprId,
    ) -> Checked<()> {
        let mut problem = self.new_problem(callee.as_deref().into_iter().chain(&*args));
        let mut params = params.to_vec();
        if let Some(callee) = callee.as_deref()
            && let Some(func) = callee.generic()
        {
            self.require(18, at, "implicit function instantiation");
            let instance = problem.add(func);
            // The receiver of a method expression is written in the caller's terms. If it mentions the method's type
            // parameters, it means their arguments in the caller.
            let receivers = usize::from(matches!(callee.expr.kind, ExprKind::MethodExpr { .. }));
            params.iter_mut().skip(receivers).for_each(|param| *param = instance.subst().apply(*param));
        }
        let arg_types: Vec<_> =
            args.iter().map(|arg| arg.generic().map_or(arg.ty(), |func| arg.type_as(&problem.add(func)))).collect();
        for ((arg, &ty), &param) in args.iter().zip(&arg_types).zip(&params) {
            if arg.mode == Mode::Generic {
                self.require(21, arg.source, "inferring the type arguments of a function value");
            }
            let informative = arg.mode == Mode::Generic || !arg.is_untyped() && problem.unifier.mentions_unknown(param);
            if informative && !problem.unifier.unify(param, ty, Matching::Assignable) {
                let (ty, param) = (self.show(problem.readable(ty)), self.show(problem.readable(param)));
                return self.fail(
                    arg.source,
                    format!(
                        "type {ty} of {} does not match {param}, the type inferred for its parameter",
                        self.text(arg.source)
                    ),
                );
            }
        }
        self.apply_constraints(&mut problem, at)?;
        self.apply_untyped(&mut problem, &params, args)?;

        let mut next = 0;
        for operand in callee.into_iter().chain(args) {
            let Some(count) = operand.generic().map(|func| func.func.own_type_params().len()) else { continue };
            let type_args =
                (next..next + count).map(|index| match problem.resolve(problem.unifier.unknowns[index], 0) {
                    Some(ty) => self.limit_weight(ty, at),
                    None => self
                        .fail(at, format!("cannot infer {} for {}", problem.params[index], self.text(operand.source))),
                });
            let type_args = type_args.collect::<Checked<Vec<_>>>()?;
            let written = match self.file[operand.source].kind {
                ast::ExprKind::Index { args, .. } => &self.file[args],
                _ => &[],
            };
            self.complete_func(operand, &type_args, written)?;
            next += count;
        }
        Ok(())
    }

    fn new_problem<'o>(&mut self, operands: impl Iterator<Item = &'o Operand>) -> Problem {
        let params: Vec<_> =
            operands.filter_map(Operand::generic).flat_map(|func| func.func.own_type_params()).copied().collect();
        while self.unknowns.len() < params.len() {
            self.unknowns.push(TypeDecl::new(self.package, name!("?"), Pos::generated(), TypeRole::Parameter).ty());
        }
        let unifier = Unifier::new(self.unknowns[..params.len()].to_vec(), self.allows(21));
        Problem { unifier, params, constraints: Vec::new(), added: 0 }
    }

    fn apply_constraints(&mut self, problem: &mut Problem, at: ExprId) -> Checked<()> {
        loop {
            let unsolved = problem.unifier.unsolved();
            if let Some(index) = (0..problem.params.len()).find(|&index| !problem.apply_constraint(index)) {
                let ty = self.show(problem.readable(problem.unifier.unknowns[index]));
                let constraint = self.show(problem.readable(problem.constraints[index]));
                return self.fail(at, format!("{} (type {ty}) does not satisfy {constraint}", problem.params[index]));
            }
            if problem.unifier.unsolved() == unsolved {
                return Ok(());
            }
        }
    }

    /// Gives each parameter that only untyped constants are passed to the default type of the widest of them.
    fn apply_untyped(&mut self, problem: &mut Problem, params: &[Type], args: &[Operand]) -> Checked<()> {
        let mut widest: Vec<Option<Type>> = vec![None; problem.params.len()];
        for (&param, arg) in params.iter().zip(args).filter(|(_, arg)| arg.is_untyped()) {
            let Some(index) = problem.unifier.index_of(param) else { continue };
            if problem.unifier.solution(index).is_some() || arg.ty() == Basic::UntypedNil.ty() {
                continue;
            }
            let so_far = widest[index].unwrap_or(arg.ty());
            let Some(wider) = wider_untyped(so_far, arg.ty()) else {
                let message =
                    format!("mismatched types {so_far} and {}: cannot infer {}", arg.ty(), problem.params[index]);
                return self.fail(arg.source, message);
            };
            widest[index] = Some(wider);
        }
        for (index, ty) in widest.into_iter().enumerate() {
            ty.into_iter().for_each(|ty| problem.unifier.solve(index, default_type(ty)));
        }
        Ok(())
    }
}
