//! Declarations of constants, variables and types, in the package and in functions.

use cranelift_entity::EntityRef;
use ingot_base::name;
use ingot_syntax::ast::{self, Decl, ExprId};
use ingot_types::tree::{Expr, ExprKind, Place, Stmt, StmtKind, Values};
use ingot_types::{Basic, Embed, Global, Kind, Object, Type, TypeDecl, TypeRole, Value};

use crate::checker::{Checked, Checker, EntryId, Reported, Source, State, invalid};
use crate::operand::Mode;
use crate::scope::{Meaning, is_blank};

/// A constant that had an error, with its declared type if that is sound.
struct Faulty(Option<Type>);

impl From<Reported> for Faulty {
    fn from(_: Reported) -> Faulty {
        Faulty(None)
    }
}

impl<'a> Checker<'a> {
    /// Resolves everything at package level but the bodies of functions.
    pub fn resolve_declarations(&mut self) {
        self.resolve_each(|source| matches!(source, Source::Type(_)));
        for id in self.entries.keys() {
            if let Object::Type(decl) = self.entries[id].object {
                self.settle(decl);
            }
        }
        self.resolve_each(|source| matches!(source, Source::Func(_)));
        self.discard_drafts();
        self.run_postponed();
        self.resolve_each(|_| true);
        for id in self.entries.keys() {
            match self.entries[id].source {
                Source::Var(decl, index) => self.in_file(self.entries[id].file, Some(id), |this| {
                    this.finish_global(id, decl, index);
                }),
                Source::Type(_) => self.report_method_and_field(id),
                _ => {}
            }
        }
    }

    pub fn resolve_each(&mut self, wanted: impl Fn(Source) -> bool) {
        for id in self.entries.keys() {
            if self.entries[id].state == State::Waiting && wanted(self.entries[id].source) {
                _ = self.resolve(id);
            }
        }
    }

    /// Makes sure that an entry's type, and a constant's value, is known.
    pub fn resolve(&mut self, id: EntryId) -> Checked<()> {
        let entry = &self.entries[id];
        let (object, source, file) = (entry.object, entry.source, entry.file);
        match entry.state {
            State::Done => return Ok(()),
            State::Open => return Err(self.report_cycle(object)),
            State::Waiting => self.limit_dependence(object, self.open.len())?,
        }
        self.entries[id].state = State::Open;
        self.open.push(object);
        // What a signature or a type mentions has no bearing on the order of initialisation.
        let dependent = matches!(source, Source::Const(..) | Source::Var(..)).then_some(id);
        self.in_file(file, dependent, |this| match (object, source) {
            (Object::Const(constant), Source::Const(decl, index)) => {
                let (ty, value) = this.const_spec(decl, index).unwrap_or_else(|Faulty(declared)| {
                    this.entries[id].type_alone = declared;
                    (invalid(), Value::Int(0))
                });
                constant.define(ty, value);
            }
            (Object::Global(_), Source::Var(decl, index)) => this.resolve_global(id, decl, index),
            (Object::Type(declared), Source::Type(decl)) => this.define_type(declared, decl),
            (Object::Func(func), Source::Func(decl)) => this.define_func(func, decl),
            _ => unreachable!("an entry's object matches its source"),
        });
        self.open.pop();
        self.entries[id].state = State::Done;
        Ok(())
    }

    fn const_spec(&mut self, decl: &ast::ConstDecl, index: usize) -> Result<(Type, Value), Faulty> {
        let (ident, values) = (self.file[decl.names][index], &self.file[decl.values]);
        let outer = (self.cx.iota.replace(decl.iota), self.cx.error_pos);
        if decl.inherited {
            self.cx.error_pos = Some(ident.pos);
        }
        if let Some(&extra) = values.get(decl.names.len()).filter(|_| index == 0) {
            self.error(extra, "extra value in constant declaration");
        }
        let result = match values.get(index) {
            Some(&value) => self.typed_const(decl.ty, value),
            None if index == values.len() => {
                Err(self.error(ident.pos, format!("missing value for constant {}", ident.name)).into())
            }
            None => Err(Faulty(None)),
        };
        (self.cx.iota, self.cx.error_pos) = outer;
        result
    }

    fn typed_const(&mut self, ty: Option<ExprId>, value: ExprId) -> Result<(Type, Value), Faulty> {
        let declared = ty.map(|source| self.const_type(source)).transpose()?;
        self.const_value(declared, value).map_err(|_| Faulty(declared))
    }

    fn const_type(&mut self, source: ExprId) -> Checked<Type> {
        let ty = self.type_expr(source);
        self.make_known(ty, source)?;
        if !ty.basic().is_some_and(crate::convert::has_constants) {
            return self.fail(source, format!("invalid constant type {}", self.show(ty)));
        }
        Ok(ty)
    }

    fn const_value(&mut self, declared: Option<Type>, source: ExprId) -> Checked<(Type, Value)> {
        let operand = self.constant_operand(source)?;
        if operand.mode != Mode::Constant {
            return self.fail(source, format!("{} is not constant", self.describe(&operand)));
        }
        let expr = match declared {
            Some(ty) => self.assign(operand, ty, "constant declaration")?,
            None => operand.expr,
        };
        if let ExprKind::Const(value) = expr.kind { Ok((expr.ty, value)) } else { Err(Reported) }
    }

    /// The entries that take their values from the same expression as this variable does.
    fn initialized_together(&self, id: EntryId, decl: &ast::VarDecl, index: usize) -> (Vec<EntryId>, &'a [ExprId]) {
        let values = &self.file[decl.values];
        if values.len() == decl.names.len() || values.is_empty() {
            return (vec![id], values.get(index..=index).unwrap_or(&[]));
        }
        ((0..decl.names.len()).map(|offset| EntryId::new(id.index() - index + offset)).collect(), values)
    }

    fn global(&self, id: EntryId) -> Global {
        let Object::Global(global) = self.entries[id].object else { unreachable!("a variable's entry has a global") };
        global
    }

    fn define_global(&mut self, id: EntryId, ty: Type) {
        self.global(id).define(ty, self.linkname_of.get(&self.entries[id].object).copied());
        self.entries[id].state = State::Done;
    }

    fn resolve_global(&mut self, id: EntryId, decl: &ast::VarDecl, index: usize) {
        match decl.ty {
            Some(source) => {
                let ty = self.value_type(source);
                let ty = self.make_known(ty, source).map_or(invalid(), |()| ty);
                (0..decl.names.len())
                    .for_each(|offset| self.define_global(EntryId::new(id.index() - index + offset), ty));
            }
            None if self.types_pending => self.draft_globals(id, decl, index),
            None => self.initialize_globals(id, decl, index, None),
        }
    }

    /// Finds the types of variables that are needed early, and leaves the rest of their initialiser for later.
    fn draft_globals(&mut self, id: EntryId, decl: &ast::VarDecl, index: usize) {
        let (group, sources) = self.initialized_together(id, decl, index);
        self.cx.is_draft = true;
        self.cx.entry = None;
        let values = self.initial_values(group.len(), None, sources, self.global(group[0]).pos());
        for (index, &member) in group.iter().enumerate() {
            match &values {
                Ok(values) => self.entries[member].type_alone = Some(values.exprs[index].ty),
                Err(_) => self.define_global(member, invalid()),
            }
            self.entries[member].state = State::Done;
        }
    }

    /// Checks what a variable with a declared type has left: its initialiser does not have to be known to use it.
    fn finish_global(&mut self, id: EntryId, decl: &ast::VarDecl, index: usize) {
        let global = self.global(id);
        if decl.ty.is_some() && !decl.values.is_empty() && (index == 0 || decl.values.len() == decl.names.len()) {
            self.initialize_globals(id, decl, index, Some(global.ty()));
        }
        if let Some(first) = decl.embeds.first() {
            let patterns = decl.embeds.iter().flat_map(|embed| embed.patterns.clone()).collect();
            self.check_embed(Embed { global, patterns, pos: first.pos });
        }
    }

    fn check_embed(&mut self, embed: Embed) {
        let ty = embed.global.ty();
        self.require(16, embed.pos, "go:embed");
        let is_fs =
            ty.named().is_some_and(|(decl, _)| decl.name() == name!("FS") && decl.package().path() == name!("embed"));
        if !is_fs && !crate::convert::is_bytes(ty) && ty.basic() != Some(Basic::String) {
            self.error(embed.global.pos(), format!("go:embed cannot apply to a variable of type {}", self.show(ty)));
        }
        self.embeds.push(embed);
    }

    fn initialize_globals(&mut self, id: EntryId, decl: &ast::VarDecl, index: usize, ty: Option<Type>) {
        let (group, sources) = self.initialized_together(id, decl, index);
        let (leader, pos) = (group[0], self.global(group[0]).pos());
        self.cx.entry = Some(leader);
        let values = self.initial_values(group.len(), ty, sources, pos);
        let mut places = Vec::new();
        for (index, &member) in group.iter().enumerate() {
            let ty = values.as_ref().map_or(invalid(), |values| values.exprs[index].ty);
            self.define_global(member, ty);
            let global = self.global(member);
            let place = Expr { kind: ExprKind::Global(global), ty, pos: global.pos() };
            places.push(if is_blank(global.name()) { Place::Blank } else { Place::Expr(place) });
            if member != leader {
                self.entries[member].mentions.push(leader);
            }
        }
        self.entries[leader].initializer =
            values.ok().map(|values| Stmt { kind: StmtKind::Assign { places, values }, pos });
    }

    /// The values for `count` new variables of a declared type, or of whatever types the values have.
    fn initial_values(
        &mut self,
        count: usize,
        ty: Option<Type>,
        sources: &[ExprId],
        pos: ingot_base::Pos,
    ) -> Checked<Values> {
        let operands = self.right_side(count, sources, pos)?;
        self.assign_all(operands, |_| ty, "variable declaration")
    }

    /// Gives a type its definition and then its constraints, which may need the definition.
    fn define_type(&mut self, declared: TypeDecl, decl: &ast::TypeDecl) {
        let params = &declared.params()[declared.params().len() - decl.type_params.len()..];
        if decl.alias {
            self.require(if params.is_empty() { 9 } else { 23 }, decl.name.pos, "this alias declaration");
        }
        self.scoped(|this| {
            this.bind_type_params(decl.type_params, params);
            let ty = this.type_expr(decl.ty);
            this.require_for_imported_constraint(ty, decl.ty);
            this.check_heap_container(decl.ty, ty);
            if ty.named().is_some() {
                this.containment.defined_as.insert(declared, ty);
            }
            let definition = match ty.kind() {
                Kind::Param(param) if !decl.alias || params.contains(&param.ty()) => {
                    this.fail(decl.ty, "cannot use a type parameter as the right side of a type declaration")
                }
                _ if decl.alias => Ok(ty),
                _ => this.force_underlying(ty),
            };
            declared.define(definition.unwrap_or(invalid()));
            this.define_constraints(decl.type_params, params);
        });
    }

    /// The runtime keeps the contents of a map or a channel on the heap.
    fn check_heap_container(&mut self, source: ExprId, ty: Type) {
        if matches!(ty.kind(), Kind::Map(..) | Kind::Chan(..)) {
            self.once_types_are_known(move |this| {
                ty.kind().for_each_part(|part| this.reject_incomplete(part, source, "in a map or a channel"));
            });
        }
    }

    fn report_method_and_field(&mut self, id: EntryId) {
        let Object::Type(decl) = self.entries[id].object else { return };
        for method in decl.methods() {
            if !decl.definition().is_interface() && decl.definition().member_index(method.member()).is_some() {
                self.error(
                    method.pos(),
                    format!("{} has both a field and a method named {}", decl.name(), method.name()),
                );
            }
        }
    }

    pub fn local_decl(&mut self, decl: &'a Decl, out: &mut Vec<Stmt>) {
        match decl {
            Decl::Const(decl) => {
                let values: Vec<_> = (0..decl.names.len()).map(|index| self.const_spec(decl, index)).collect();
                for (&ident, value) in self.file[decl.names].iter().zip(values) {
                    self.bind(ident, value.map_or(Meaning::Broken, |(ty, value)| Meaning::Const(ty, value)));
                }
            }
            Decl::Var(decl) => self.local_vars(decl, out),
            Decl::Type(decl) => self.local_type(decl),
            Decl::Func(_) => unreachable!("the parser allows functions only at the top level"),
        }
    }

    fn local_vars(&mut self, decl: &ast::VarDecl, out: &mut Vec<Stmt>) {
        let (names, sources) = (&self.file[decl.names], &self.file[decl.values]);
        let ty = decl.ty.map(|ty| self.value_type(ty));
        if sources.is_empty() {
            for &ident in names {
                let local = self.declare_local(ident, ty.unwrap_or(invalid()));
                out.push(Stmt { kind: StmtKind::Declare(local), pos: ident.pos });
            }
            return;
        }
        let pos = names[0].pos;
        let Ok(values) = self.initial_values(names.len(), ty, sources, pos) else {
            for &ident in names {
                let local = self.declare_local(ident, ty.unwrap_or(invalid()));
                self.variables.mark_used(local);
            }
            return;
        };
        let places =
            names.iter().zip(&values.exprs).map(|(&ident, value)| self.define_place(ident, value.ty)).collect();
        out.push(Stmt { kind: StmtKind::Assign { places, values }, pos });
    }

    fn local_type(&mut self, decl: &ast::TypeDecl) {
        let inherited = if decl.alias { &[] } else { self.cx.type_params };
        let role = if decl.alias {
            TypeRole::Alias
        } else {
            self.local_types += 1;
            TypeRole::Local { number: self.local_types, inherited: inherited.len() as u32 }
        };
        let declared = TypeDecl::new(self.package, decl.name.name, decl.name.pos, role);
        declared.set_params([inherited, &self.new_type_params(decl.type_params)].concat().into());
        self.inner_objects.push(Object::Type(declared));
        self.bind(decl.name, Meaning::Object(Object::Type(declared)));

        let was_pending = std::mem::replace(&mut self.types_pending, true);
        self.open.push(Object::Type(declared));
        self.define_type(declared, decl);
        self.open.pop();
        self.settle(declared);
        if !was_pending {
            self.run_postponed();
        }
    }
}
