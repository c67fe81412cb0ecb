//! `for` statements.

use cranelift_entity::EntityRef;
use ingot_base::{Name, Pos};
use ingot_syntax::ast::{self, ExprId, StmtId};
use ingot_types::tree::{Expr, For, Local, LocalFlags, Place, Range, Stmt, StmtKind};
use ingot_types::{Basic, ChanDir, Kind, Type};

use crate::assign::Destination;
use crate::checker::{Checked, Checker, invalid};
use crate::index::array_len;
use crate::operand::{Operand, Operands, constant_expr};
use crate::type_set;

/// The language version from which each iteration has variables of its own.
const PER_ITERATION: u16 = 22;

impl Checker<'_> {
    pub fn for_stmt(
        &mut self,
        label: Option<Name>,
        (init, cond, post): (Option<StmtId>, Option<ExprId>, Option<StmtId>),
        body: ast::Block,
        out: &mut Vec<Stmt>,
    ) -> (Checked<StmtKind>, bool) {
        let first_new = self.variables.locals.len();
        self.optional_stmt(init, out);
        let mut per_iteration = Vec::new();
        if let Some(Stmt { kind: StmtKind::Assign { places, .. }, .. }) =
            out.last().filter(|_| self.allows(PER_ITERATION))
        {
            let defined =
                places.iter().filter_map(|place| if let Place::Define(local) = place { Some(*local) } else { None });
            per_iteration.extend(defined.filter(|local| local.index() >= first_new));
        }
        let mut post_stmts = Vec::new();
        let (condition, ((body, _), target, is_left)) = self.out_of_order(|this| {
            let condition = cond.map(|cond| this.condition(cond, "for statement")).transpose();
            this.optional_stmt(post, &mut post_stmts);
            (condition, this.in_breakable(label, true, |this| this.block(body)))
        });
        let shared = LocalFlags::CAPTURED | LocalFlags::ADDRESS_TAKEN;
        per_iteration.retain(|&local| self.variables.locals[local].flags.intersects(shared));
        let checked = condition.map(|condition| For { target, per_iteration, condition, post: post_stmts, body });
        (checked.map(|checked| StmtKind::For(Box::new(checked))), cond.is_none() && !is_left)
    }

    pub fn range_stmt(
        &mut self,
        label: Option<Name>,
        (vars, define, source): (&[ExprId], bool, ExprId),
        block: ast::Block,
        pos: Pos,
        out: &mut Vec<Stmt>,
    ) -> Checked<StmtKind> {
        let effects = self.cx.effects;
        let operand = self.value(source);
        let has_effects = self.cx.effects != effects;
        let over_func = operand.as_ref().is_ok_and(|operand| type_set::core(operand.ty()).signature().is_some());
        let subject = operand.and_then(|operand| self.range_subject(operand, vars, define));
        let types = subject.as_ref().map(|(_, types)| &types[..]).map_err(|&reported| reported);
        // Before Go 1.22, `:=` declares the variables once, outside the loop.
        let per_iteration = define && self.allows(PER_ITERATION);
        if define && !per_iteration {
            let locals = self.declare_iteration_vars(vars, types, pos);
            out.extend(locals.into_iter().flatten().map(|local| Stmt { kind: StmtKind::Declare(local), pos }));
        }

        let inside = |this: &mut Self| {
            let mut body = Vec::new();
            let locals = match per_iteration {
                true => this.declare_iteration_vars(vars, types, pos),
                false => this.assign_iteration_vars(vars, types, pos, &mut body),
            };
            this.in_block(|this| this.stmt_list(&this.file[block.stmts], &mut body));
            (locals, body)
        };
        let ((([key, value], body), captures), target, _) = self.in_breakable(label, true, |this| {
            if over_func { this.in_closure(inside) } else { (this.out_of_order(inside), Vec::new()) }
        });
        let (mut subject, _) = subject?;
        if let Some(len) = array_len(type_set::core(subject.ty)).filter(|_| value.is_none() && !has_effects) {
            subject = constant_expr(len.into(), Basic::Int.ty(), subject.pos);
        }
        Ok(StmtKind::Range(Box::new(Range { target, subject, key, value, body, captures, end: block.end })))
    }

    /// What is ranged over, and the types of the values that it yields.
    fn range_subject(&mut self, operand: Operand, vars: &[ExprId], define: bool) -> Checked<(Expr, Vec<Type>)> {
        let (int, core) = (Basic::Int.ty(), type_set::core(operand.ty()));
        let types = match core.kind() {
            Kind::Basic(basic) if basic.is_string() => vec![int, Basic::Int32.ty()],
            Kind::Basic(basic) if basic.is_integer() => {
                self.require(22, operand.source, "range over an integer");
                vec![self.counter_type(&operand, vars.first().copied().filter(|_| !define))?]
            }
            Kind::Array(_, elem) | Kind::Slice(elem) => vec![int, *elem],
            Kind::Pointer(array) if let Kind::Array(_, elem) = array.shape() => vec![int, *elem],
            Kind::Map(key, elem) => vec![*key, *elem],
            Kind::Chan(ChanDir::Both | ChanDir::Receive, elem) => vec![*elem],
            Kind::Func(_) => {
                self.require(23, operand.source, "range over a function");
                yielded_types(core).map_err(|problem| {
                    self.error(operand.source, format!("cannot range over {}: {problem}", self.describe(&operand)))
                })?
            }
            _ => return self.fail(operand.source, format!("cannot range over {}", self.describe(&operand))),
        };
        if let Some(&extra) = vars.get(types.len()) {
            let allowed =
                ["no iteration variable", "only one iteration variable", "only two iteration variables"][types.len()];
            return self.fail(extra, format!("range over {} permits {allowed}", self.describe(&operand)));
        }
        let subject = match type_set::is_integer(core) {
            true => self.assign(operand, types[0], "range clause"),
            false => self.assign_default(operand, "range clause"),
        };
        Ok((subject?, types))
    }

    /// The type that an integer counts in: an untyped one takes that of the existing variable that it is assigned to.
    fn counter_type(&mut self, limit: &Operand, variable: Option<ExprId>) -> Checked<Type> {
        let Some(variable) = variable.filter(|&variable| limit.is_untyped() && !self.is_blank_expr(variable)) else {
            return Ok(crate::convert::default_type(limit.ty()));
        };
        match self.assigned_operand(variable)?.ty() {
            ty if ty.is_interface() => Ok(crate::convert::default_type(limit.ty())),
            ty if type_set::is_integer(ty) => Ok(ty),
            ty => self.fail(variable, format!("cannot use an iteration variable of type {}", self.show(ty))),
        }
    }

    fn declare_iteration_vars(&mut self, vars: &[ExprId], types: Checked<&[Type]>, pos: Pos) -> [Option<Local>; 2] {
        let mut locals = [None; 2];
        for (index, destination) in self.destinations(vars, !vars.is_empty(), pos).into_iter().enumerate() {
            let Destination::New(ident) = destination else { continue };
            let local = self.declare_local(ident, types.map_or(invalid(), |types| types[index]));
            locals.get_mut(index).into_iter().for_each(|slot| *slot = Some(local));
        }
        locals
    }

    /// Makes a temporary for each value that is not dropped, and assigns those to the existing variables.
    fn assign_iteration_vars(
        &mut self,
        vars: &[ExprId],
        types: Checked<&[Type]>,
        pos: Pos,
        body: &mut Vec<Stmt>,
    ) -> [Option<Local>; 2] {
        let mut locals = [None; 2];
        let Ok(types) = types else {
            self.check_anyway(vars);
            return locals;
        };
        let (mut sources, mut items) = (Vec::new(), Vec::new());
        for ((slot, &source), &ty) in locals.iter_mut().zip(vars).zip(types) {
            if !self.is_blank_expr(source) {
                let temporary = *slot.insert(self.temporary(ty, pos));
                sources.push(source);
                items.push(self.temporary_operand(temporary, source));
            }
        }
        if !sources.is_empty() {
            let destinations = self.destinations(&sources, false, pos);
            body.extend(self.store(destinations, Ok(Operands { spread: None, items })).map(|kind| Stmt { kind, pos }));
        }
        locals
    }
}

/// The parameters of `yield` in `func(yield func(...) bool)`, or why the type is not of that form.
fn yielded_types(iterator: Type) -> Result<Vec<Type>, &'static str> {
    let callback = iterator.signature().and_then(|signature| match *signature.params {
        [callback] if signature.results.is_empty() => type_set::core(callback).signature(),
        _ => None,
    });
    match callback {
        None => Err("it must take only a yield function, and return nothing"),
        Some(callback) if callback.params.len() > 2 => Err("its yield function has more than two parameters"),
        Some(callback) if *callback.results != [Basic::Bool.ty()] => Err("its yield function must return bool"),
        Some(callback) if callback.variadic => Err("its yield function cannot be variadic"),
        Some(callback) => Ok(callback.params.to_vec()),
    }
}
