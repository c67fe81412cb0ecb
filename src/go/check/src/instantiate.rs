//! Giving type arguments to generic types and functions.

use ingot_base::{Pos, graph};
use ingot_syntax::ast::ExprId;
use ingot_types::{Kind, Object, Subst, Term, Type, TypeDecl, TypeRole};
use rustc_hash::FxHashMap;

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::operand::{Mode, Operand};
use crate::scope::Meaning;
use crate::type_expr::own_params;
use crate::type_set;

/// An instantiation that passes one type parameter to another.
pub struct Flow {
    from: Type,
    to: Type,
    /// Whether the argument is more than `from` itself.
    grows: bool,
    pos: Pos,
}

impl Checker<'_> {
    fn type_args(&mut self, sources: &[ExprId]) -> Checked<Vec<Type>> {
        let args: Vec<_> = sources.iter().map(|&source| self.value_type(source)).collect();
        if args.contains(&invalid()) { Err(Reported) } else { Ok(args) }
    }

    /// The generic type that an expression names, if it does. Errors in the name are left to the caller's next try.
    pub fn generic_type(&mut self, source: ExprId) -> Option<TypeDecl> {
        match self.named_meaning(self.file.unparen(source))? {
            Ok(Meaning::Object(Object::Type(decl))) if !own_params(decl).is_empty() => Some(decl),
            _ => None,
        }
    }

    pub fn instantiated_type(&mut self, base: ExprId, sources: &[ExprId]) -> Checked<Type> {
        let args = self.type_args(sources);
        let Some(decl) = self.generic_type(base) else {
            let ty = self.type_expr(base);
            return self.fail(base, format!("{} is not a generic type", self.show(ty)));
        };
        let (args, params) = (args?, own_params(decl));
        self.require(18, base, "type instantiation");
        if args.len() != params.len() {
            return Err(self.wrong_type_arg_count(base, args.len(), params.len()));
        }
        if decl.role() == TypeRole::Alias {
            self.force_definition(decl)?;
        }
        self.note_instance(decl, base);
        let inherited = &decl.params()[..decl.params().len() - params.len()];
        let ty = decl.instantiate(&[inherited, &args].concat());
        self.verify_type_args(params, args, 0, sources, base);
        Ok(ty)
    }

    fn wrong_type_arg_count(&mut self, base: ExprId, have: usize, want: usize) -> Reported {
        let amount = if have < want { "not enough" } else { "too many" };
        self.error(base, format!("{amount} type arguments for {}: have {have}, want {want}", self.text(base)))
    }

    /// `f[A, B]`, which may leave some of the arguments to inference.
    pub fn instantiated_func(&mut self, generic: Operand, sources: &[ExprId], source: ExprId) -> Checked<Operand> {
        let args = self.type_args(sources)?;
        let func = generic.generic().ok_or(Reported)?;
        let (had, want) = (func.own_type_args().len(), func.func.own_type_params().len());
        self.require(18, source, "function instantiation");
        if args.len() > want || had > 0 {
            return Err(self.wrong_type_arg_count(generic.source, had + args.len(), want));
        }
        let mut operand = Operand { source, ..generic };
        if args.len() < want {
            operand.set_type_args(&args);
        } else {
            self.complete_func(&mut operand, &args, sources)?;
        }
        Ok(operand)
    }

    /// Turns a generic function or method into its instance, given an argument for each of its own type parameters.
    /// `sources` are those of the arguments that are written out.
    pub fn complete_func(&mut self, operand: &mut Operand, args: &[Type], sources: &[ExprId]) -> Checked<()> {
        let instance = operand.generic().ok_or(Reported)?.with_own_type_args(args);
        operand.set_type_args(args);
        operand.mode = Mode::Value;
        operand.expr.ty = self.limit_weight(operand.type_as(&instance), operand.source)?;
        let (params, of_receiver) = (instance.func.type_params(), instance.func.receiver_type_params());
        self.verify_type_args(params, instance.type_args.into(), of_receiver, sources, operand.source);
        Ok(())
    }

    /// The first `of_receiver` arguments were verified with the receiver's type, but constraints may mention them.
    fn verify_type_args(
        &mut self,
        params: &'static [Type],
        args: Vec<Type>,
        of_receiver: usize,
        sources: &[ExprId],
        whole: ExprId,
    ) {
        let sources = sources.to_vec();
        self.once_types_are_known(move |this| {
            for (index, (&param, &arg)) in params.iter().zip(&args).skip(of_receiver).enumerate() {
                let Kind::Param(decl) = param.kind() else { continue };
                let pos = this.file.start(sources.get(index).copied().unwrap_or(whole));
                let constraint = Subst::new(params, &args).apply(decl.definition());
                if let Err(reason) = this.satisfies(arg, constraint) {
                    this.error(pos, format!("{} does not satisfy {}: {reason}", this.show(arg), this.show(constraint)));
                    return;
                }
                this.reject_incomplete(arg, pos, "as a type argument");
                if decl.package() == this.package {
                    this.record_flows(arg, arg, param, pos);
                }
            }
        });
    }

    fn satisfies(&self, ty: Type, constraint: Type) -> Result<(), String> {
        if ty.underlying() == invalid() || constraint.underlying() == invalid() {
            return Ok(());
        }
        let wanted = type_set::as_interface(constraint);
        let own = type_set::constraint(ty);
        if own.is_some_and(|own| own.terms.as_ref().is_some_and(|terms| terms.is_empty())) {
            return Ok(());
        }
        if let Some(method) = ty.missing_method(wanted) {
            return Err(self.explain_missing(ty, method));
        }
        let is_comparable = if self.allows(20) { type_set::is_comparable } else { type_set::is_strictly_comparable };
        if wanted.comparable && !is_comparable(ty) {
            if type_set::is_comparable(ty) {
                return Err("comparing it may panic, and allowing that requires go1.20 or later".into());
            }
            return Err("it is not comparable".into());
        }
        if wanted.terms.is_none() {
            return Ok(());
        }
        let is_allowed = |term| type_set::terms(wanted).any(|outer| type_set::includes(outer, term));
        match own {
            Some(own) if own.terms.is_some() && type_set::terms(own).all(is_allowed) => Ok(()),
            Some(_) => Err("its constraint allows other types".into()),
            None if is_allowed(Term { tilde: false, ty }) => Ok(()),
            None if is_allowed(Term { tilde: false, ty: ty.underlying() }) => {
                Err(format!("the constraint may be missing ~ before {}", self.show(ty.underlying())))
            }
            None => Err("it is not among the constraint's types".into()),
        }
    }

    fn record_flows(&mut self, part: Type, arg: Type, to: Type, pos: Pos) {
        if type_set::is_param(part) {
            self.flows.push(Flow { from: part, to, grows: part != arg, pos });
        } else if part.has_params() {
            part.kind().for_each_part(|part| self.record_flows(part, arg, to, pos));
        }
    }

    /// Reports a type parameter that flows back into itself as part of a larger type: its instances never end.
    pub fn report_endless_instantiation(&mut self) {
        let mut numbers = FxHashMap::default();
        let mut number = |param: Type| {
            let next = numbers.len();
            *numbers.entry(param).or_insert(next)
        };
        let edges: Vec<_> = self.flows.iter().map(|flow| (number(flow.from), number(flow.to))).collect();
        let mut successors = vec![Vec::new(); numbers.len()];
        edges.iter().for_each(|&(from, to)| successors[from].push(to));
        let component = graph::components(&successors);
        let endless =
            self.flows.iter().zip(edges).find(|(flow, (from, to))| flow.grows && component[*from] == component[*to]);
        if let Some((&Flow { to, pos, .. }, _)) = endless
            && let Kind::Param(param) = to.kind()
        {
            let message = format!("instantiation cycle: each instance needs another with a larger {to}, at {pos}");
            self.error(param.pos(), message);
        }
    }
}
