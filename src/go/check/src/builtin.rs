//! The built-in functions of the universe.

use ingot_syntax::ast::ExprId;
use ingot_types::tree::{Builtin, Expr, ExprKind, Spread, Values};
use ingot_types::{Basic, ChanDir, Kind, Type, Value};

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::convert::{default_type, is_bytes};
use crate::index::{array_len, constant_index, map_parts};
use crate::operand::{Mode, Operand, Operands};
use crate::type_set;

/// The function that a predeclared name denotes. `append` and `Offsetof` are refined once their arguments are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltinName(Builtin);

macro_rules! builtins {
    ($($name:literal => $builtin:expr),* $(,)?) => {{
        use Builtin::*;
        &[$(($name, BuiltinName($builtin))),*]
    }};
}

impl BuiltinName {
    pub const UNIVERSE: &[(&str, BuiltinName)] = builtins![
        "append" => Append, "cap" => Cap, "clear" => Clear, "close" => Close, "complex" => Complex, "copy" => Copy,
        "delete" => Delete, "imag" => Imag, "len" => Len, "make" => Make, "max" => Max, "min" => Min, "new" => New,
        "panic" => Panic, "print" => Print, "println" => Println, "real" => Real, "recover" => Recover,
    ];

    pub const UNSAFE: &[(&str, BuiltinName)] = builtins![
        "Add" => UnsafeAdd, "Alignof" => Alignof, "Offsetof" => Offsetof { depth: 0 }, "Sizeof" => Sizeof,
        "Slice" => UnsafeSlice, "SliceData" => UnsafeSliceData, "String" => UnsafeString,
        "StringData" => UnsafeStringData,
    ];

    fn name(self) -> &'static str {
        Self::UNIVERSE.iter().chain(Self::UNSAFE).find(|row| row.1 == self).map_or("", |row| row.0)
    }

    /// The fewest and the most arguments that it takes, and the language version that brought it.
    fn limits(self) -> (usize, usize, u16) {
        use Builtin::*;
        match self.0 {
            Recover => (0, 0, 0),
            Print | Println => (0, usize::MAX, 0),
            Append => (1, usize::MAX, 0),
            Max | Min => (1, usize::MAX, 21),
            Make => (1, 3, 0),
            Complex | Copy | Delete => (2, 2, 0),
            Clear => (1, 1, 21),
            UnsafeAdd | UnsafeSlice => (2, 2, 17),
            UnsafeString => (2, 2, 20),
            UnsafeSliceData | UnsafeStringData => (1, 1, 20),
            _ => (1, 1, 0),
        }
    }
}

/// What a call of a built-in function comes to.
pub enum Outcome {
    Constant(Value, Type),
    Call(Builtin, Vec<Expr>, Type),
}

pub fn take<const N: usize>(args: Vec<Operand>) -> [Operand; N] {
    args.try_into().unwrap_or_else(|_| unreachable!("the number of arguments has been checked"))
}

fn slice_elem(ty: Type) -> Option<Type> {
    if let Kind::Slice(elem) = ty.shape() { Some(*elem) } else { None }
}

fn is_text(ty: Type) -> bool {
    type_set::all(ty, |ty| is_bytes(ty) || ty.basic().is_some_and(Basic::is_string))
}

impl Checker<'_> {
    pub fn builtin(&mut self, name: BuiltinName, args: &[ExprId], dots: bool, source: ExprId) -> Checked<Operand> {
        if dots && name.0 != Builtin::Append {
            self.check_anyway(args);
            return self.fail(source, format!("invalid use of ... with built-in {}", name.name()));
        }
        let effects = self.cx.effects;
        let mut spread: Option<Box<Spread>> = None;
        let outcome = if matches!(name.0, Builtin::Make | Builtin::New) {
            self.check_builtin_arity(name, args.len(), source).map_err(|_| self.check_anyway(args))?;
            if name.0 == Builtin::Make { self.make_call(args, source) } else { self.new_call(args[0]) }
        } else {
            let Operands { spread: temps, items } = self.operands(args, false)?;
            spread = temps;
            let items = items.into_iter().map(|item| self.single(item)).collect::<Checked<Vec<_>>>()?;
            self.check_builtin_arity(name, items.len(), source)?;
            self.builtin_of_values(name.0, items, dots, self.cx.effects != effects)
        };
        Ok(match outcome? {
            Outcome::Constant(value, ty) => {
                self.cx.effects = effects;
                self.folded(value, ty, source)?
            }
            Outcome::Call(builtin, exprs, ty) => {
                self.cx.effects += 1;
                self.make(Mode::Value, ExprKind::Builtin(builtin, Box::new(Values { spread, exprs })), ty, source)
            }
        })
    }

    fn check_builtin_arity(&mut self, name: BuiltinName, count: usize, source: ExprId) -> Checked<()> {
        let (fewest, most, since) = name.limits();
        if !self.allows(since) {
            self.require(since, source, format!("built-in {}", name.name()));
        }
        if (fewest..=most).contains(&count) {
            return Ok(());
        }
        let amount = if count < fewest { "not enough" } else { "too many" };
        self.fail(source, format!("{amount} arguments for {}", self.text(source)))
    }

    pub fn bad_argument<T>(&mut self, arg: &Operand, wanted: &str) -> Checked<T> {
        self.fail(arg.source, format!("invalid argument: {} is not {wanted}", self.describe(arg)))
    }

    fn builtin_of_values(
        &mut self,
        builtin: Builtin,
        args: Vec<Operand>,
        dots: bool,
        has_effects: bool,
    ) -> Checked<Outcome> {
        let statement = |exprs| Ok(Outcome::Call(builtin, exprs, Type::tuple(&[])));
        match builtin {
            Builtin::Append => self.append(args, dots),
            Builtin::Len | Builtin::Cap => self.length(builtin, take(args), has_effects),
            Builtin::Copy => self.copy(take(args)),
            Builtin::Complex => self.complex(take(args)),
            Builtin::Real | Builtin::Imag => self.complex_part(builtin, take(args)),
            Builtin::Min | Builtin::Max => self.extremum(builtin, args),
            Builtin::Recover => Ok(Outcome::Call(builtin, Vec::new(), Type::any())),
            Builtin::Clear => {
                let [arg] = take(args);
                let is_clearable = type_set::all(arg.ty(), |ty| matches!(ty.shape(), Kind::Map(..) | Kind::Slice(_)));
                if is_clearable { statement(vec![arg.expr]) } else { self.bad_argument(&arg, "a map or a slice") }
            }
            Builtin::Close => {
                let [arg] = take(args);
                let can_send =
                    type_set::all(arg.ty(), |ty| matches!(ty.shape(), Kind::Chan(ChanDir::Both | ChanDir::Send, _)));
                if can_send {
                    statement(vec![arg.expr])
                } else {
                    self.bad_argument(&arg, "a channel that can be sent to")
                }
            }
            Builtin::Delete => {
                let [map, key] = take(args);
                let Some(ty) = type_set::common(map.ty(), |ty| Some(map_parts(ty)?.0)) else {
                    return self.bad_argument(&map, "a map");
                };
                statement(vec![map.expr, self.assign(key, ty, "argument to delete")?])
            }
            Builtin::Panic => {
                let [arg] = take(args);
                statement(vec![self.assign(arg, Type::any(), "argument to panic")?])
            }
            Builtin::Print | Builtin::Println => {
                statement(args.into_iter().map(|arg| self.printed(arg)).collect::<Checked<_>>()?)
            }
            _ => self.unsafe_builtin(builtin, args),
        }
    }

    fn printed(&mut self, arg: Operand) -> Checked<Expr> {
        if matches!(arg.ty().shape(), Kind::Struct(_) | Kind::Array(..)) {
            return self.bad_argument(&arg, "of a type that print supports");
        }
        self.assign_default(arg, "argument to print")
    }

    fn make_call(&mut self, args: &[ExprId], source: ExprId) -> Checked<Outcome> {
        let ty = self.value_type(args[0]);
        let sizes: Vec<_> =
            args[1..].iter().map(|&arg| self.value(arg).and_then(|it| self.size_operand(it, "size"))).collect();
        self.make_outline_known(ty, source)?;
        let counts = match type_set::core(ty).kind() {
            Kind::Slice(_) => 1..=2,
            Kind::Map(..) | Kind::Chan(..) => 0..=1,
            _ => {
                return self.fail(args[0], format!("cannot make {}: it is not a slice, map or channel", self.show(ty)));
            }
        };
        if !counts.contains(&sizes.len()) {
            let (fewest, most) = (counts.start() + 1, counts.end() + 1);
            return self.fail(source, format!("{} needs {fewest} or {most} arguments", self.text(source)));
        }
        let sizes = sizes.into_iter().collect::<Checked<Vec<_>>>()?;
        if let [len, cap] = &sizes[..]
            && constant_index(len).zip(constant_index(cap)).is_some_and(|(len, cap)| len > cap)
        {
            return self.fail(args[1], "length is larger than capacity");
        }
        Ok(Outcome::Call(Builtin::Make, sizes, ty))
    }

    fn new_call(&mut self, arg: ExprId) -> Checked<Outcome> {
        let operand = self.operand(arg)?;
        if operand.mode == Mode::Type {
            self.reject_constraint(operand.ty(), arg);
            return Ok(Outcome::Call(Builtin::New, Vec::new(), operand.ty().pointer_to()));
        }
        let operand = self.single(operand)?;
        let value = self.assign_default(operand, "argument to new")?;
        self.require(26, arg, "new of an expression");
        let ty = value.ty.pointer_to();
        Ok(Outcome::Call(Builtin::New, vec![value], ty))
    }

    fn append(&mut self, mut args: Vec<Operand>, dots: bool) -> Checked<Outcome> {
        let slice = args.remove(0);
        let ty = slice.ty();
        let Some(elem) = type_set::common(ty, slice_elem) else { return self.bad_argument(&slice, "a slice") };
        if !dots {
            let rest = self.assign_all(Operands { spread: None, items: args }, |_| Some(elem), "argument to append")?;
            return Ok(Outcome::Call(Builtin::Append, [slice.expr].into_iter().chain(rest.exprs).collect(), ty));
        }
        let Ok([rest]) = <[Operand; 1]>::try_from(args) else {
            return self.fail(slice.source, "append with ... needs exactly two arguments");
        };
        let has_string = type_set::any(rest.ty(), |ty| ty.basic().is_some_and(Basic::is_string));
        let rest = if elem == Basic::Uint8.ty() && has_string && is_text(rest.ty()) {
            self.assign_default(rest, "argument to append")?
        } else {
            self.assign(rest, elem.slice_of(), "argument to append")?
        };
        Ok(Outcome::Call(Builtin::AppendSlice, vec![slice.expr, rest], ty))
    }

    fn length(&mut self, builtin: Builtin, [arg]: [Operand; 1], has_effects: bool) -> Checked<Outcome> {
        let (int, is_len) = (Basic::Int.ty(), builtin == Builtin::Len);
        self.make_pointee_known(&arg)?;
        let has_length = type_set::all(arg.ty(), |ty| match ty.shape() {
            Kind::Slice(_) | Kind::Chan(..) => true,
            Kind::Map(..) => is_len,
            Kind::Basic(basic) => is_len && basic.is_string(),
            _ => array_len(ty).is_some(),
        });
        if !has_length {
            return self
                .bad_argument(&arg, if is_len { "of a type with a length" } else { "of a type with a capacity" });
        }
        let text_len = arg.constant().map(|text| text.as_bytes().len() as u64);
        Ok(match text_len.or(array_len(arg.ty()).filter(|_| !has_effects)) {
            Some(len) => Outcome::Constant(len.into(), int),
            None => Outcome::Call(builtin, vec![arg.expr], int),
        })
    }

    fn copy(&mut self, [to, from]: [Operand; 2]) -> Checked<Outcome> {
        let Some(elem) = type_set::common(to.ty(), slice_elem) else { return self.bad_argument(&to, "a slice") };
        let elem_of =
            |ty: Type| if ty.basic().is_some_and(Basic::is_string) { Some(Basic::Uint8.ty()) } else { slice_elem(ty) };
        if type_set::common(from.ty(), elem_of) != Some(elem) {
            return self.bad_argument(&from, &format!("a slice of {}", self.show(elem)));
        }
        Ok(Outcome::Call(Builtin::Copy, vec![to.expr, self.assign_default(from, "argument to copy")?], Basic::Int.ty()))
    }

    fn complex(&mut self, [mut real, mut imag]: [Operand; 2]) -> Checked<Outcome> {
        if real.is_untyped() && imag.is_untyped() {
            let both_constant = real.mode == Mode::Constant && imag.mode == Mode::Constant;
            let part = if both_constant { Basic::UntypedFloat } else { Basic::Float64 }.ty();
            for arg in [&mut real, &mut imag] {
                self.give_type(&mut arg.expr, part).or_else(|_| self.bad_argument(arg, "a floating-point number"))?;
            }
        }
        self.match_types(&mut real, &mut imag)?;
        if real.ty() != imag.ty() {
            return Err(self.mismatched(&real, &imag, real.source));
        }
        let ty = match real.ty().basic() {
            Some(Basic::Float32) => Basic::Complex64,
            Some(Basic::Float64) => Basic::Complex128,
            Some(Basic::UntypedFloat) => Basic::UntypedComplex,
            _ => return self.bad_argument(&real, "a floating-point number"),
        };
        Ok(match real.constant().zip(imag.constant()) {
            Some((real, imag)) => Outcome::Constant(Value::complex(real.clone(), imag.clone()), ty.ty()),
            None => Outcome::Call(Builtin::Complex, vec![real.expr, imag.expr], ty.ty()),
        })
    }

    fn complex_part(&mut self, builtin: Builtin, [arg]: [Operand; 1]) -> Checked<Outcome> {
        let ty = match arg.ty().basic() {
            Some(Basic::Complex64) => Basic::Float32,
            Some(Basic::Complex128) => Basic::Float64,
            _ if arg.is_untyped() && arg.constant().is_some_and(Value::is_number) => Basic::UntypedFloat,
            _ => return self.bad_argument(&arg, "a complex number"),
        };
        Ok(match arg.constant() {
            Some(value) => {
                Outcome::Constant(if builtin == Builtin::Real { value.real() } else { value.imag() }, ty.ty())
            }
            None => Outcome::Call(builtin, vec![arg.expr], ty.ty()),
        })
    }

    fn extremum(&mut self, builtin: Builtin, mut args: Vec<Operand>) -> Checked<Outcome> {
        if let Some(arg) = args.iter().find(|arg| !type_set::all_basic(arg.ty(), Basic::is_ordered)) {
            return self.bad_argument(arg, "ordered");
        }
        // The first typed argument decides the type; among untyped ones, the widest kind does.
        let widest = || (0..args.len()).max_by_key(|&index| args[index].ty().basic());
        let leader = args.iter().position(|arg| !arg.is_untyped()).or_else(widest).ok_or(Reported)?;
        let mut ty = invalid();
        for index in 0..args.len() {
            if let Ok([leader, arg]) = args.get_disjoint_mut([leader, index]) {
                self.match_types(leader, arg)?;
                if leader.ty() != arg.ty() {
                    return Err(self.mismatched(leader, arg, arg.source));
                }
            }
            ty = args[index].ty();
        }
        if let Some(values) = args.iter().map(Operand::constant).collect::<Option<Vec<_>>>() {
            let (values, order) = (values.into_iter(), |a: &&Value, b: &&Value| a.compare(b));
            let best = if builtin == Builtin::Min { values.min_by(order) } else { values.max_by(order) };
            return Ok(Outcome::Constant(best.ok_or(Reported)?.clone(), ty));
        }
        let ty = default_type(ty);
        let values = self.assign_all(Operands { spread: None, items: args }, |_| Some(ty), "argument")?;
        Ok(Outcome::Call(builtin, values.exprs, ty))
    }
}
