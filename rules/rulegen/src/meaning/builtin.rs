//! The functions that definitions are built from. `src/backend/ops/README.md` lists them.

use super::lanes::lane_sort;
use super::untyped::Untyped;
use super::{Binary, Elaborator, Item, Node, Problem, Sort, Term, Unary};

const ON_INTEGERS: &[(&str, Unary)] =
    &[("ctz", Unary::Ctz), ("clz", Unary::Clz), ("popcount", Unary::Popcount), ("bswap", Unary::Bswap)];

const ON_FLOATS: &[(&str, Unary)] = &[
    ("sqrt", Unary::Sqrt),
    ("floor", Unary::Floor),
    ("ceil", Unary::Ceil),
    ("trunc", Unary::Trunc),
    ("round_even", Unary::RoundEven),
    ("is_nan", Unary::IsNan),
    ("to_bits", Unary::Reinterpret),
];

impl Elaborator<'_> {
    /// `None` if no built-in function has this name and this many arguments.
    pub(super) fn builtin(&mut self, name: &str, args: &[Item]) -> Result<Option<Item>, Problem> {
        let untyped = match (name, args) {
            ("width", [x]) => self.term(x).map(|x| Untyped::Int(self.terms.sort(x).bits().into()))?,
            ("load", [mem, address]) => Untyped::Load(self.term_of(mem, Sort::Mem)?, self.address(address)?),
            ("ite", [condition, Item::Untyped(x), Item::Untyped(y)]) => {
                Untyped::Ite(self.term_of(condition, Sort::Bool)?, x.clone().into(), y.clone().into())
            }
            ("first", [Item::Pair(x, _)]) | ("second", [Item::Pair(_, x)]) => return Ok(Some(Item::Term(*x))),
            _ => {
                let term = match args {
                    [] => ["false", "true"].contains(&name).then(|| self.terms.truth(name == "true")),
                    [x] => self.of_one(name, x)?,
                    _ => self.of_several(name, args)?,
                };
                return Ok(term.map(Item::Term));
            }
        };
        Ok(Some(Item::Untyped(untyped)))
    }

    fn of_one(&mut self, name: &str, x: &Item) -> Result<Option<Term>, Problem> {
        let find = |table: &[(&str, Unary)]| table.iter().find(|(known, _)| *known == name).map(|(_, op)| *op);
        let term = if let Some(sort) = Sort::named(name) {
            self.conversion(x, sort)?
        } else if let Some(op) = find(ON_INTEGERS) {
            self.integer(x).map(|x| self.terms.unary(op, x))?
        } else if let Some(op) = find(ON_FLOATS) {
            self.float(x).map(|x| self.terms.unary(op, x))?
        } else if let "signed" | "unsigned" | "widen" | "from_bits" = name {
            let x = self.integer(x)?;
            let (bits, signed) = (self.terms.sort(x).bits(), self.terms.sort(x).is_signed());
            match name {
                "from_bits" if bits == 32 || bits == 64 => self.terms.scalar_in(x, Sort::Float { bits }),
                "widen" if bits < 128 => self.terms.convert(x, Sort::Int { bits: bits * 2, signed }),
                "signed" | "unsigned" => self.terms.convert(x, Sort::Int { bits, signed: name == "signed" }),
                _ => return Err(format!("{name} does not apply to {bits} bits").into()),
            }
        } else if name == "unspecified" {
            self.scalar(x).map(|x| self.terms.unspecified(self.terms.sort(x)))?
        } else if name == "require" {
            let condition = self.term_of(x, Sort::Bool)?;
            self.requirements.push(condition);
            condition
        } else {
            return Ok(None);
        };
        Ok(Some(term))
    }

    fn of_several(&mut self, name: &str, args: &[Item]) -> Result<Option<Term>, Problem> {
        Ok(Some(match (name, args) {
            ("like", [model, x]) => {
                let model = self.term(model)?;
                self.conversion(x, self.terms.sort(model))?
            }
            ("rotl" | "rotr", [x, count]) => {
                let (x, count) = (self.integer(x)?, self.integer(count)?);
                self.rotation(x, count, name == "rotl")
            }
            ("ite", [condition, x, y]) => {
                let (condition, (x, y)) = (self.term_of(condition, Sort::Bool)?, self.unify(x, y)?);
                self.terms.ite(condition, x, y)
            }
            ("fma", [x, y, z]) => {
                let x = self.float(x)?;
                let sort = self.terms.sort(x);
                let node = Node::Fma(x, self.term_of(y, sort)?, self.term_of(z, sort)?);
                self.terms.add(node, sort)
            }
            (_, [vector, index]) if let Some(sort) = lane_sort(name, "lane") => self.lane(sort, vector, index)?,
            _ => return self.on_memory(name, args),
        }))
    }

    fn on_memory(&mut self, name: &str, args: &[Item]) -> Result<Option<Term>, Problem> {
        let verb = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = Sort::named(&format!("uint{}", &name[verb.len()..])).filter(|_| verb != name);
        if !["load", "store", "copy", "clear"].contains(&verb) {
            return Ok(None);
        }
        let (mem, address) = (self.term_of(&args[0], Sort::Mem)?, self.address(&args[1])?);
        let node = match (verb, width, &args[2..]) {
            ("load", Some(sort), []) => return Ok(Some(self.access(Node::Load(mem, address), sort))),
            ("store", None, [x]) => Node::Store { mem, address, value: self.scalar(x).map(|x| self.terms.bits_of(x))? },
            // A wider value is cut down, as a store from a register is.
            ("store", Some(sort), [x]) => {
                let x = Item::Term(self.term_like(x, sort)?);
                let bits = self.scalar(&x).map(|x| self.terms.bits_of(x))?;
                Node::Store { mem, address, value: self.terms.convert(bits, sort) }
            }
            ("copy", None, [from, size]) => {
                Node::Copy { mem, to: address, from: self.address(from)?, size: self.conversion(size, Sort::U64)? }
            }
            ("clear", None, [size]) => Node::Clear { mem, address, size: self.conversion(size, Sort::U64)? },
            _ => return Ok(None),
        };
        Ok(Some(self.access(node, Sort::Mem)))
    }

    /// Memory has 64-bit addresses, of which a narrower word reaches the first.
    fn address(&mut self, item: &Item) -> Result<Term, Problem> {
        let word = self.term_of(item, self.language.word())?;
        Ok(self.terms.convert(word, Sort::U64))
    }

    pub(super) fn access(&mut self, node: Node, sort: Sort) -> Term {
        let access = self.terms.add(node, sort);
        if !self.accesses.contains(&access) {
            self.accesses.push(access);
        }
        access
    }

    fn scalar(&mut self, item: &Item) -> Result<Term, Problem> {
        let term = self.term(item)?;
        let sort = self.terms.sort(term);
        if sort.bits() > 0 { Ok(term) } else { Err(format!("expected a scalar, found {sort}").into()) }
    }

    fn float(&mut self, item: &Item) -> Result<Term, Problem> {
        let term = self.term_like(item, Sort::Float { bits: 64 })?;
        let sort = self.terms.sort(term);
        if sort.is_float() { Ok(term) } else { Err(format!("expected a float, found {sort}").into()) }
    }

    fn conversion(&mut self, x: &Item, to: Sort) -> Result<Term, Problem> {
        let x = self.term_like(x, to)?;
        match (self.terms.sort(x), to) {
            (Sort::Float { .. }, Sort::Int { bits: ..=64, .. }) => Ok(self.float_to_integer(x, to)),
            (Sort::Bool | Sort::Int { .. }, Sort::Int { .. })
            | (Sort::Int { bits: ..=64, .. } | Sort::Float { .. }, Sort::Float { .. })
            | (Sort::Bool, Sort::Bool) => Ok(self.terms.convert(x, to)),
            (from, _) => Err(format!("cannot convert {from} to {to}").into()),
        }
    }

    fn float_to_integer(&mut self, x: Term, to: Sort) -> Term {
        let (terms, sign_bits) = (&mut *self.terms, u32::from(to.is_signed()));
        let (from, limit) = (terms.sort(x), (1u128 << (to.bits() - sign_bits)) as f64);
        let whole = terms.unary(Unary::Trunc, x);
        let least = terms.constant(from.float_bits(-limit * f64::from(sign_bits)), from);
        let bounds =
            [terms.binary(Binary::Leq, least, whole), terms.with_constant(Binary::Less, whole, from.float_bits(limit))];
        let (fits, exact, any) = (terms.all(&bounds), terms.convert(x, to), terms.unspecified(to));
        terms.ite(fits, exact, any)
    }

    fn rotation(&mut self, x: Term, count: Term, left: bool) -> Term {
        let (sort, terms) = (self.terms.sort(x), &mut *self.terms);
        let bits = terms.bits_of(x);
        let count = terms.convert(count, terms.sort(bits));
        let back = terms.unary(Unary::Neg, count);
        let counts = if left {
            [(Binary::Shl, count), (Binary::Shr, back)]
        } else {
            [(Binary::Shr, count), (Binary::Shl, back)]
        };
        let [near, far] = counts.map(|(op, count)| {
            let count = terms.with_constant(Binary::And, count, (sort.bits() - 1).into());
            terms.binary(op, bits, count)
        });
        let rotated = terms.binary(Binary::Or, near, far);
        terms.convert(rotated, sort)
    }
}
