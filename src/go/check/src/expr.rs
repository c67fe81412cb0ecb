//! Expressions: the dispatch on their form, names, literals and lists.

use ingot_syntax::ast::{self, ExprId, LitKind};
use ingot_syntax::literal;
use ingot_types::tree::{Expr, ExprKind, Spread};
use ingot_types::{Basic, Kind, Object, Type, Value};

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::operand::{Mode, Operand, Operands, wrap};
use crate::scope::Meaning;
use crate::type_set;

/// Parsing a number takes time that grows faster than its length.
const MAX_NUMBER_LENGTH: usize = 10_000;

impl Checker<'_> {
    /// Checks any expression, including one that denotes a type or has no value.
    pub fn operand(&mut self, source: ExprId) -> Checked<Operand> {
        let operand = self.deeper(|this| this.dispatch(source))?;
        if !matches!(operand.mode, Mode::Builtin(_)) {
            if operand.mode != Mode::Type {
                self.make_outline_known(operand.ty(), source)?;
            }
            if operand.ty() == invalid() {
                return Err(Reported);
            }
        }
        Ok(operand)
    }

    /// Checks an expression that must have one value.
    pub fn value(&mut self, source: ExprId) -> Checked<Operand> {
        let operand = self.operand(source)?;
        self.single(operand)
    }

    /// Checks the operand of a conversion, whose type may instantiate it.
    pub fn converted_value(&mut self, source: ExprId) -> Checked<Operand> {
        let operand = self.operand(source)?;
        if self.infers_from_any_destination() { self.single_or_generic(operand) } else { self.single(operand) }
    }

    /// Checks what goes into a composite literal or a channel, or is a map's key. The destination may instantiate it
    /// unless it has some of its type arguments: the stock compiler completes those without looking there.
    pub fn element_value(&mut self, source: ExprId) -> Checked<Operand> {
        let operand = self.converted_value(source)?;
        if operand.is_partial_instance() { self.single(operand) } else { Ok(operand) }
    }

    /// Checks an expression that has to be constant. If it uses a constant that had an error, nobody can tell whether
    /// it is, and it fails quietly.
    pub fn constant_operand(&mut self, source: ExprId) -> Checked<Operand> {
        let before = self.cx.faulty_constants;
        let operand = self.value(source)?;
        if self.cx.faulty_constants == before { Ok(operand) } else { Err(Reported) }
    }

    pub fn single(&mut self, operand: Operand) -> Checked<Operand> {
        let mut operand = self.single_or_generic(operand)?;
        if operand.mode == Mode::Generic {
            self.instantiate_alone(&mut operand, &[])?;
        }
        Ok(operand)
    }

    #[inline]
    pub fn single_or_generic(&mut self, operand: Operand) -> Checked<Operand> {
        let problem = match (operand.mode, operand.ty().kind()) {
            (Mode::Type, _) => "is not an expression",
            (Mode::Builtin(_), _) => "must be called",
            (_, Kind::Tuple(types)) if types.is_empty() => "is used as a value",
            (_, Kind::Tuple(_)) => "has several values where one is needed",
            _ => return Ok(operand),
        };
        let message = format!("{} {problem}", self.describe(&operand));
        if operand.mode == Mode::Type {
            self.insist();
        }
        self.fail(operand.source, message)
    }

    /// Checks expressions whose context had an error, for their own errors and so that what they use counts as used.
    pub fn check_anyway(&mut self, sources: &[ExprId]) -> Reported {
        for &source in sources {
            match self.file[source].kind {
                ast::ExprKind::Name(name) if crate::scope::is_blank(name) => {}
                _ => _ = self.operand(source),
            }
        }
        Reported
    }

    fn dispatch(&mut self, source: ExprId) -> Checked<Operand> {
        use ast::ExprKind::*;
        if self.unfinished_func(source).is_some() {
            return Ok(self.stand_in_for_func(source));
        }
        if let Some(meaning) = self.named_meaning(source) {
            return self.named(meaning?, source);
        }
        let file = self.file;
        match file[source].kind {
            Literal(kind, text) => self.literal(kind, &file[text], source),
            Paren(inner) => {
                // Type arguments are not inferred from anything outside the parentheses.
                let inner = self.operand(inner)?;
                Ok(Operand { source, ..if inner.mode == Mode::Generic { self.single(inner)? } else { inner } })
            }
            Composite { .. } => self.composite(source, None),
            FuncLit { signature, body } => self.func_literal(signature, body, source),
            Selector { base, field } => self.selector(base, field, source),
            Index { base, args } => self.index(base, &file[args], source),
            Slice { base, low, high, max } => self.slice(base, [low, high, max], source),
            Assert { base, ty } => self.assertion(base, ty, source),
            Call { callee, args, spread } => self.call(callee, &file[args], spread, source),
            Unary { op, operand } => self.unary(op, operand, source),
            Binary { op, left, right } => {
                let (left, right) = match self.final_literals(source) {
                    Some((start, text)) => {
                        (self.value(start), Ok(self.make_constant(text, Basic::UntypedString.ty(), right)))
                    }
                    None => (self.value(left), self.value(right)),
                };
                self.binary(op, left?, right?, source)
            }
            KeyValue { .. } => self.fail(source, "unexpected key in an expression"),
            Bad | Name(_) => Err(Reported),
            ArrayType { .. }
            | SliceType(_)
            | DotsType(_)
            | StructType(_)
            | InterfaceType(_)
            | FuncType(_)
            | MapType { .. }
            | ChanType { .. } => {
                let ty = self.type_expr(source);
                Ok(self.make_type(ty, source))
            }
        }
    }

    /// Splits `x + "a" + "b"` into `x` and `"ab"`. Folding a long chain link by link would copy its start at each.
    fn final_literals(&self, mut sum: ExprId) -> Option<(ExprId, Value)> {
        let mut pieces = Vec::new();
        while let ast::ExprKind::Binary { op: ingot_syntax::BinaryOp::Add, left, right } = self.file[sum].kind
            && let ast::ExprKind::Literal(LitKind::String, text) = self.file[right].kind
        {
            pieces.push(literal::string_value(&self.file[text]));
            sum = left;
        }
        pieces.reverse();
        (!pieces.is_empty()).then(|| (sum, Value::String(pieces.concat().into())))
    }

    pub fn make_type(&self, ty: Type, source: ExprId) -> Operand {
        self.make(Mode::Type, ExprKind::Zero, ty, source)
    }

    fn named(&mut self, meaning: Meaning, source: ExprId) -> Checked<Operand> {
        Ok(match meaning {
            Meaning::Local(local) => {
                self.variables.mark_used(local);
                self.local_operand(local, source)
            }
            Meaning::Const(ty, value) => self.make_constant(value, ty, source),
            Meaning::Type(ty) => self.make_type(ty, source),
            Meaning::Object(object) => return self.object(object, source),
            Meaning::Builtin(builtin) => self.make(Mode::Builtin(builtin), ExprKind::Zero, Type::tuple(&[]), source),
            Meaning::Nil => self.make(Mode::Value, ExprKind::Zero, Basic::UntypedNil.ty(), source),
            Meaning::Iota => match self.cx.iota {
                Some(iota) => self.make_constant(Value::Int(iota.into()), Basic::UntypedInt.ty(), source),
                None => return self.fail(source, "cannot use iota outside a constant declaration"),
            },
            Meaning::Package(_) => {
                return self.fail(source, format!("use of package {} without selector", self.text(source)));
            }
            Meaning::Broken => return Err(Reported),
        })
    }

    fn object(&mut self, object: Object, source: ExprId) -> Checked<Operand> {
        if object.package() == self.package && !matches!(object, Object::Type(_)) {
            let entry = self.entry_of[&object];
            self.resolve(entry)?;
            let is_const = matches!(object, Object::Const(_));
            if !is_const || !self.entries[entry].mentions.is_empty() {
                self.mention(entry);
            }
            if let Some(ty) = self.entries[entry].type_alone {
                self.cx.faulty_constants += u32::from(is_const);
                return Ok(self.make(if is_const { Mode::Value } else { Mode::Variable }, ExprKind::Zero, ty, source));
            }
        }
        Ok(match object {
            Object::Const(constant) => self.make_constant(constant.value().clone(), constant.ty(), source),
            Object::Global(global) => self.make(Mode::Variable, ExprKind::Global(global), global.ty(), source),
            Object::Func(func) => {
                let mode = if func.is_generic() { Mode::Generic } else { Mode::Value };
                self.make(mode, ExprKind::Func(func.into()), func.ty(), source)
            }
            Object::Type(decl) => {
                let ty = self.declared_type(decl, source)?;
                self.make_type(ty, source)
            }
        })
    }

    fn literal(&mut self, kind: LitKind, text: &str, source: ExprId) -> Checked<Operand> {
        if !self.allows(13) && matches!(kind, LitKind::Int | LitKind::Float | LitKind::Imaginary) {
            let prefix = text.get(..2).unwrap_or("").to_ascii_lowercase();
            if text.contains('_') || prefix == "0b" || prefix == "0o" || prefix == "0x" && kind != LitKind::Int {
                self.require(13, source, "this form of number");
            }
        }
        let (value, basic) = match kind {
            LitKind::String => (Some(Value::String(literal::string_value(text).into())), Basic::UntypedString),
            LitKind::Rune => (Some(Value::Int(literal::rune_value(text).into())), Basic::UntypedRune),
            _ if text.len() > MAX_NUMBER_LENGTH => {
                return self.fail(source, format!("number is longer than {MAX_NUMBER_LENGTH} characters"));
            }
            LitKind::Int => (Value::parse_int(text), Basic::UntypedInt),
            LitKind::Float => (Value::parse_float(text), Basic::UntypedFloat),
            LitKind::Imaginary => {
                let imag = Value::parse_float(&text[..text.len() - 1]);
                (imag.map(|imag| Value::complex(Value::Int(0), imag)), Basic::UntypedComplex)
            }
        };
        match value {
            Some(value @ (Value::BigInt(_) | Value::Scaled(_))) => self.folded(value, basic.ty(), source),
            Some(value) => Ok(self.make_constant(value, basic.ty(), source)),
            None => self.fail(source, format!("constant {text} is too large")),
        }
    }

    fn assertion(&mut self, base: ExprId, ty: Option<ExprId>, source: ExprId) -> Checked<Operand> {
        let subject = self.value(base);
        let Some(ty_source) = ty else { return self.fail(source, "use of .(type) outside a type switch") };
        let ty = self.value_type(ty_source);
        let subject = self.dynamic_subject(subject?)?;
        self.check_possible(subject.ty, ty, source)?;
        Ok(self.make(Mode::CommaOk, ExprKind::Assert(Box::new(subject)), ty, source))
    }

    /// The operand of a type assertion or a type switch.
    pub fn dynamic_subject(&mut self, subject: Operand) -> Checked<Expr> {
        if subject.ty().is_interface() {
            return Ok(subject.expr);
        }
        let hint = if type_set::is_param(subject.ty()) { " (convert it to any first)" } else { "" };
        self.fail(subject.source, format!("{} is not an interface{hint}", self.describe(&subject)))
    }

    /// Fails if a value of the interface type can never hold a `ty`.
    pub fn check_possible(&mut self, interface: Type, ty: Type, at: ExprId) -> Checked<()> {
        let concrete = interface.interface().filter(|_| !ty.is_interface() && !type_set::is_param(ty));
        let Some(method) = concrete.and_then(|interface| self.missing_method(ty, interface)) else { return Ok(()) };
        let (shown, interface, reason) = (self.show(ty), self.show(interface), self.explain_missing(ty, method));
        self.fail(at, format!("impossible type assertion: {shown} does not implement {interface}: {reason}"))
    }

    /// The values of a list, or of the one call in it. With `comma_ok`, a lone expression gives two values if it can.
    pub fn operands(&mut self, sources: &[ExprId], comma_ok: bool) -> Checked<Operands> {
        if let [source] = *sources {
            let operand = self.operand(source)?;
            let is_pair = comma_ok && matches!(operand.mode, Mode::CommaOk | Mode::MapElement);
            if is_pair || operand.ty().values().len() > 1 {
                return Ok(self.spread(operand, is_pair));
            }
            return Ok(Operands { spread: None, items: vec![self.single_or_generic(operand)?] });
        }
        let mut items = Vec::with_capacity(sources.len());
        for &source in sources {
            items.extend(self.operand(source).and_then(|operand| self.single_or_generic(operand)));
        }
        if items.len() == sources.len() { Ok(Operands { spread: None, items }) } else { Err(Reported) }
    }

    fn spread(&mut self, Operand { mut expr, source, .. }: Operand, is_pair: bool) -> Operands {
        if is_pair {
            let pair = Type::tuple(&[expr.ty, Basic::Bool.ty()]);
            expr = wrap(expr, pair, ExprKind::CommaOk);
        }
        let temps: Vec<_> = expr.ty.values().iter().map(|&ty| self.temporary(ty, expr.pos)).collect();
        let mut items: Vec<_> = temps.iter().map(|&temp| self.temporary_operand(temp, source)).collect();
        if is_pair {
            items[1].expr.ty = Basic::UntypedBool.ty();
        }
        Operands { spread: Some(Box::new(Spread { source: expr, temps })), items }
    }
}
