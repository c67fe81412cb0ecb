//! Checks the types of an expression and builds its term.

use std::fmt;

use super::lanes::lane_sort;
use super::untyped::Untyped;
use super::{Binary, Language, Node, Sort, Term, Terms, Unary};
use crate::syntax::{Definition, Expr};

/// Definitions are expanded where they are called, so these bound recursion and exponential growth.
const MAX_DEPTH: usize = 400;
const MAX_STEPS: usize = 100_000;

/// The value of an expression.
#[derive(Clone, Debug)]
pub enum Item {
    Term(Term),
    Pair(Term, Term),
    Untyped(Untyped),
    UntypedPair(Box<[Item; 2]>),
}

/// Later entries hide earlier ones.
pub type Scope = Vec<(String, Item)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    /// A name, a helper or an op that has no meaning.
    Unknown(String),
    Invalid(String),
}

impl<T: Into<String>> From<T> for Problem {
    fn from(message: T) -> Problem {
        Problem::Invalid(message.into())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Problem::Unknown(name) => write!(f, "`{name}` is not defined"),
            Problem::Invalid(message) => f.write_str(message),
        }
    }
}

/// Gives a meaning to what speaks of the graph. A bare name is a call with no arguments, `x.f` is `f(x)`, and
/// comparing opaque things is a call of `==`.
pub trait Host {
    fn call(&mut self, terms: &mut Terms, name: &str, args: &[Term]) -> Result<Term, Problem>;
}

pub struct NoHost;

impl Host for NoHost {
    fn call(&mut self, _: &mut Terms, name: &str, _: &[Term]) -> Result<Term, Problem> {
        Err(Problem::Unknown(name.into()))
    }
}

pub struct Elaborator<'a> {
    pub language: &'a Language,
    pub terms: &'a mut Terms,
    host: &'a mut dyn Host,
    /// The argument of each `require` met so far.
    pub requirements: Vec<Term>,
    /// Each load, store, copy and clear met so far.
    pub accesses: Vec<Term>,
    depth: usize,
    steps: usize,
}

impl<'a> Elaborator<'a> {
    pub fn new(language: &'a Language, terms: &'a mut Terms, host: &'a mut dyn Host) -> Self {
        Elaborator { language, terms, host, requirements: Vec::new(), accesses: Vec::new(), depth: 0, steps: 0 }
    }

    pub fn expr_of(&mut self, expr: &Expr, scope: &mut Scope, sort: Sort) -> Result<Term, Problem> {
        let item = self.expr(expr, scope)?;
        self.term_of(&item, sort)
    }

    pub fn expr(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Item, Problem> {
        self.spend()?;
        if self.depth == MAX_DEPTH {
            return Err("definitions nest too deeply, or call themselves".into());
        }
        self.depth += 1;
        let item = self.expr_within_limits(expr, scope);
        self.depth -= 1;
        item
    }

    pub(super) fn spend(&mut self) -> Result<(), Problem> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            Err("the expression is too large once definitions are expanded".into())
        } else {
            Ok(())
        }
    }

    fn expr_within_limits(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Item, Problem> {
        let lookup =
            |scope: &Scope, name: &str| scope.iter().rfind(|(bound, _)| bound == name).map(|(_, item)| item.clone());
        match expr {
            Expr::Int(value) => Ok(Item::Untyped(Untyped::Int(*value))),
            Expr::Float(value) => Ok(Item::Untyped(Untyped::Float(*value))),
            Expr::Text(text) => {
                Ok(Item::Term(self.terms.add(Node::Extern(format!("{text:?}"), Vec::new()), Sort::Opaque("string"))))
            }
            Expr::Name(name) => lookup(scope, name).map_or_else(|| self.call(name, Vec::new()), Ok),
            Expr::Unary(mark, x) => {
                let x = self.expr(x, scope)?;
                self.unary(mark, x)
            }
            Expr::Binary(mark, x, y) => {
                let (x, y) = (self.expr(x, scope)?, self.expr(y, scope)?);
                self.binary(mark, x, y)
            }
            Expr::Call(name, args) if let Some(sort) = lane_sort(name, "lanes") => self.lanes(sort, args, scope),
            Expr::Call(name, args) => self.call_with(name, args.iter(), scope),
            Expr::Member(receiver, name, args) => match &**receiver {
                Expr::Name(package) if PACKAGES.contains(&package.as_str()) && lookup(scope, package).is_none() => {
                    self.call_with(&format!("{package}_{name}"), args.iter(), scope)
                }
                receiver => {
                    let method = format!("method_{name}");
                    let name = if self.language.definition(&method).is_some() { &method } else { name };
                    self.call_with(name, [receiver].into_iter().chain(args), scope)
                }
            },
            Expr::Pair(x, y) => Ok(match (self.expr(x, scope)?, self.expr(y, scope)?) {
                (Item::Term(x), Item::Term(y)) => Item::Pair(x, y),
                (x, y) => Item::UntypedPair(Box::new([x, y])),
            }),
            Expr::Let(name, value, rest) => {
                let value = self.expr(value, scope)?;
                scope.push((name.clone(), value));
                let item = self.expr(rest, scope);
                scope.pop();
                item
            }
        }
    }

    fn call_with<'e>(
        &mut self,
        name: &str,
        args: impl Iterator<Item = &'e Expr>,
        scope: &mut Scope,
    ) -> Result<Item, Problem> {
        let args = args.map(|arg| self.expr(arg, scope)).collect::<Result<_, _>>()?;
        self.call(name, args)
    }

    pub fn call(&mut self, name: &str, args: Vec<Item>) -> Result<Item, Problem> {
        if let Some(definition) = self.language.definition(name) {
            return self.expand(definition, args).map_err(|problem| match problem {
                Problem::Invalid(message) if !message.starts_with("in ") => format!("in {name}: {message}").into(),
                other => other,
            });
        }
        if let Some(item) = self.builtin(name, &args)? {
            return Ok(item);
        }
        let args = args.iter().map(|arg| self.term(arg)).collect::<Result<Vec<_>, _>>()?;
        self.host.call(self.terms, name, &args).map(Item::Term)
    }

    fn expand(&mut self, definition: &Definition, args: Vec<Item>) -> Result<Item, Problem> {
        if args.len() != definition.params.len() {
            return Err(format!("expected {} arguments, found {}", definition.params.len(), args.len()).into());
        }
        let mut scope = Scope::new();
        for ((name, ty), mut arg) in definition.params.iter().zip(args) {
            if let Some(ty) = ty {
                arg = Item::Term(self.term_of(&arg, Sort::named(ty).ok_or_else(|| format!("`{ty}` is not a type"))?)?);
            }
            scope.push((name.clone(), arg));
        }
        self.expr(&definition.body, &mut scope)
    }

    /// A scalar of whatever sort it has, or would have by default.
    pub fn term(&mut self, item: &Item) -> Result<Term, Problem> {
        match item {
            Item::Term(term) => Ok(*term),
            Item::Untyped(untyped) => self.settle(untyped, untyped.default_sort()),
            Item::Pair(..) | Item::UntypedPair(_) => Err("a pair cannot be an operand".into()),
        }
    }

    /// A scalar that gets the sort `hint` if it has none.
    pub fn term_like(&mut self, item: &Item, hint: Sort) -> Result<Term, Problem> {
        if let Item::Untyped(untyped) = item { self.settle(untyped, hint) } else { self.term(item) }
    }

    pub fn term_of(&mut self, item: &Item, sort: Sort) -> Result<Term, Problem> {
        let term = self.term_like(item, sort)?;
        let found = self.terms.sort(term);
        if found == sort { Ok(term) } else { Err(format!("expected {sort}, found {found}").into()) }
    }

    /// Two scalars of one sort.
    pub(super) fn unify(&mut self, x: &Item, y: &Item) -> Result<(Term, Term), Problem> {
        let typed = self.term(if matches!(x, Item::Untyped(_)) { y } else { x })?;
        let sort = self.terms.sort(typed);
        Ok((self.term_of(x, sort)?, self.term_of(y, sort)?))
    }

    fn unary(&mut self, mark: &str, x: Item) -> Result<Item, Problem> {
        let op = if mark == "-" { Unary::Neg } else { Unary::Not };
        match x {
            _ if mark == "+" => Ok(x),
            Item::Untyped(x) if mark != "!" => Ok(Item::Untyped(Untyped::unary(op, x))),
            _ => {
                let x = self.term(&x)?;
                match (mark, self.terms.sort(x)) {
                    ("!", Sort::Bool) | ("-" | "^", Sort::Int { .. }) | ("-", Sort::Float { .. }) => {
                        Ok(Item::Term(self.terms.unary(op, x)))
                    }
                    (_, sort) => Err(format!("`{mark}` does not apply to {sort}").into()),
                }
            }
        }
    }

    fn binary(&mut self, mark: &str, x: Item, y: Item) -> Result<Item, Problem> {
        let op = match mark {
            ">" => return self.binary("<", y, x),
            ">=" => return self.binary("<=", y, x),
            "!=" => return self.binary("==", x, y).and_then(|equal| self.unary("!", equal)),
            "&^" => return self.and_not(x, y),
            "<<" => return self.shift(Binary::Shl, x, y),
            ">>" => return self.shift(Binary::Shr, x, y),
            "&&" | "||" => {
                let (x, y) = (self.term_of(&x, Sort::Bool)?, self.term_of(&y, Sort::Bool)?);
                return Ok(Item::Term(self.terms.binary(if mark == "&&" { Binary::And } else { Binary::Or }, x, y)));
            }
            "==" => Binary::Eq,
            "<" => Binary::Less,
            "<=" => Binary::Leq,
            "+" => Binary::Add,
            "-" => Binary::Sub,
            "*" => Binary::Mul,
            "/" => Binary::Div,
            "%" => Binary::Rem,
            "&" => Binary::And,
            "|" => Binary::Or,
            _ => Binary::Xor,
        };
        match (x, y) {
            (Item::Untyped(x), Item::Untyped(y)) if !matches!(op, Binary::Eq | Binary::Less | Binary::Leq) => {
                Untyped::binary(op, x, y).map(Item::Untyped)
            }
            (x, y) => {
                let (x, y) = self.unify(&x, &y)?;
                self.checked_binary(op, x, y).map(Item::Term)
            }
        }
    }

    fn and_not(&mut self, x: Item, y: Item) -> Result<Item, Problem> {
        let y = if let Item::Term(x) = x { Item::Term(self.term_like(&y, self.terms.sort(x))?) } else { y };
        let complement = self.unary("^", y)?;
        self.binary("&", x, complement)
    }

    pub(super) fn checked_binary(&mut self, op: Binary, x: Term, y: Term) -> Result<Term, Problem> {
        use Binary::*;
        match (op, self.terms.sort(x)) {
            (Eq, Sort::Opaque(_)) => self.host.call(self.terms, "==", &[x, y]),
            (_, Sort::Int { .. })
            | (Eq, Sort::Bool)
            | (Add | Sub | Mul | Div | Eq | Less | Leq, Sort::Float { .. }) => Ok(self.terms.binary(op, x, y)),
            (_, sort) => Err(format!("{op:?} does not apply to {sort}").into()),
        }
    }

    fn shift(&mut self, op: Binary, x: Item, count: Item) -> Result<Item, Problem> {
        if let (Item::Untyped(x), Item::Untyped(count @ Untyped::Int(_))) = (&x, &count) {
            return Untyped::binary(op, x.clone(), count.clone()).map(Item::Untyped);
        }
        let count = self.integer(&count)?;
        if let Item::Untyped(x) = x {
            return Ok(Item::Untyped(Untyped::Shift(op, x.into(), count)));
        }
        let x = self.integer(&x)?;
        Ok(Item::Term(self.terms.shift(op, x, count)))
    }

    pub(super) fn integer(&mut self, item: &Item) -> Result<Term, Problem> {
        let term = self.term(item)?;
        let sort = self.terms.sort(term);
        if sort.is_int() { Ok(term) } else { Err(format!("expected an integer, found {sort}").into()) }
    }
}

/// `math.MaxInt64` is looked up as `math_MaxInt64`.
const PACKAGES: &[&str] = &["typ", "types", "math", "bits", "config", "buildcfg"];
