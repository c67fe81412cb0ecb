//! Reads types, symbols, layouts, signatures and aux operands.

use cranelift_entity::EntityRef;

use ingot_base::Diagnostic;

use super::lexer::{Parsed, Token, Tokens};
use super::{TYPE_NAMES, UNSIGNED_NAMES};
use crate::{
    Abi, Aux, CType, Itab, ItabData, Layout, LayoutData, Param, Part, Passing, Pointers, Prototype, Sig, Signature,
    Sym, Symbol, Ty, word_align,
};

/// The name of each parameter value, if it has one.
pub(super) type Names<'a> = Vec<Option<&'a str>>;

/// An entry in a list of parameters or results.
enum Entry {
    C(CType),
    Go(Param),
    Ellipsis,
}

/// The prototype, unless an entry is in a form that only Go has, or an ellipsis is out of place.
fn prototype(params: &[Entry], results: &[Entry]) -> Option<Prototype> {
    let c_type = |entry: &Entry| if let Entry::C(ty) = *entry { Some(ty) } else { None };
    let fixed = params.iter().position(|entry| matches!(entry, Entry::Ellipsis));
    let params = params.iter().enumerate().filter(|&(index, _)| Some(index) != fixed).map(|(_, entry)| c_type(entry));
    Some(Prototype {
        params: params.collect::<Option<_>>()?,
        results: results.iter().map(c_type).collect::<Option<_>>()?,
        fixed,
    })
}

fn go_params(entries: Vec<Entry>) -> Option<Vec<Param>> {
    let param = |entry| match entry {
        Entry::C(CType::Scalar(ty)) => Some(Param::scalar(ty)),
        Entry::Go(param) => Some(param),
        Entry::C(_) | Entry::Ellipsis => None,
    };
    entries.into_iter().map(param).collect()
}

impl<'a> Tokens<'a> {
    pub fn ty(&mut self) -> Parsed<Ty> {
        self.take("a type", |token| TYPE_NAMES.iter().find(|(_, name)| token == Token::Word(name)).map(|&(ty, _)| ty))
    }

    pub fn scalar(&mut self) -> Parsed<Ty> {
        let is_scalar = |&(ty, name): &(Ty, &str)| ty.size() != 0 && self.peek() == Token::Word(name);
        if TYPE_NAMES.iter().any(is_scalar) { self.ty() } else { self.unexpected("a scalar type") }
    }

    fn c_type(&mut self) -> Parsed<CType> {
        let Token::Word(word) = self.peek() else { return self.unexpected("a type") };
        let unsigned = UNSIGNED_NAMES.iter().find(|(_, name)| *name == word).map(|&(ty, _)| CType::Unsigned(ty));
        match unsigned.or(self.records.get(word).copied().map(CType::Record)) {
            Some(ty) => self.word("a type").map(|_| ty),
            None => self
                .scalar()
                .map(CType::Scalar)
                .or_else(|_| self.unexpected("a scalar type, or a record defined above")),
        }
    }

    /// A type, and how many there are of it.
    pub fn member(&mut self) -> Parsed<(CType, u64)> {
        Ok((self.c_type()?, self.bracketed(Self::integer)?.unwrap_or(1)))
    }

    /// An index after its prefix, as in `s3`.
    pub fn id<K: EntityRef>(&mut self, prefix: &str) -> Parsed<K> {
        self.take(&format!("`{prefix}` and a number"), |token| {
            let Token::Word(word) = token else { return None };
            let index = word.strip_prefix(prefix)?.parse::<u32>().ok().filter(|&index| index != u32::MAX)?;
            Some(K::new(index as usize))
        })
    }

    pub fn symbol(&mut self) -> Parsed<Sym> {
        let abi = if self.eat("$") { Abi::Stack } else { Abi::Registers };
        let name = if matches!(self.peek(), Token::Quoted(_)) { self.quoted()? } else { self.word("a symbol")?.into() };
        Ok(Symbol::with_abi(name, abi))
    }

    pub fn layout(&mut self) -> Parsed<Layout> {
        self.expect("layout")?;
        self.parenthesised(|this| {
            let mut data =
                LayoutData { size: this.integer()?, align: word_align(), pointers: Vec::new(), descriptor: None };
            while this.eat(",") {
                if this.eat("align") {
                    data.align = this.integer()?;
                } else if this.eat("ptr") {
                    data.pointers.push(Pointers::Word { offset: this.integer()? });
                } else if this.eat("repeat") {
                    let (offset, count) = (this.integer()?, this.integer()?);
                    data.pointers.push(Pointers::Repeat { offset, count, element: this.layout()? });
                } else if this.eat("type") {
                    data.descriptor = Some(this.symbol()?);
                } else {
                    return this.unexpected("`align`, `ptr`, `repeat` or `type`");
                }
            }
            Ok(Layout::new(data))
        })
    }

    pub fn signature(&mut self, names: &mut Names<'a>) -> Parsed<Sig> {
        let pos = self.pos();
        let params = self.parenthesised(|this| this.list(|this| this.parameter(names)))?;
        let results = if !self.eat("->") {
            Vec::new()
        } else if self.peek() == Token::Mark("(") {
            self.parenthesised(|this| this.list(|this| this.parameter(&mut Vec::new())))?
        } else {
            vec![self.parameter(&mut Vec::new())?]
        };
        let abi = if self.eat("on_stack") { Abi::Stack } else { Abi::Registers };
        if let Some(prototype) = prototype(&params, &results).filter(|_| abi == Abi::Registers) {
            return Ok(prototype.signature());
        }
        let problem =
            || Diagnostic::new(pos, "a C signature has only scalars, records and one `...` among its parameters");
        let (params, results) = go_params(params).zip(go_params(results)).ok_or_else(problem)?;
        Ok(Sig::new(Signature { abi, params, results }))
    }

    fn name(&mut self) -> Parsed<Option<&'a str>> {
        if self.peek_at(1) != Token::Mark(":") {
            return Ok(None);
        }
        let name = self.word("a name")?;
        self.expect(":").map(|()| Some(name))
    }

    fn parameter(&mut self, names: &mut Names<'a>) -> Parsed<Entry> {
        if self.eat("...") {
            return Ok(Entry::Ellipsis);
        }
        let name = self.name()?;
        if self.peek() == Token::Word("layout") {
            names.push(name);
            return self.layout().map(Param::memory).map(Entry::Go);
        } else if !matches!(self.peek(), Token::Word("stack") | Token::Mark("{")) {
            names.push(name);
            return self.c_type().map(Entry::C);
        }
        let on_stack = self.eat("stack");
        let mut param = if name.is_none() && self.eat("{") {
            self.record(names)?
        } else {
            names.push(name);
            Param::scalar(self.scalar()?)
        };
        if let Passing::Parts { stack_only, .. } = &mut param.passing {
            *stack_only = on_stack;
        }
        Ok(Entry::Go(param))
    }

    /// What follows the opening brace.
    fn record(&mut self, names: &mut Names<'a>) -> Parsed<Param> {
        let fields: Vec<(Ty, Option<u32>)> = self.list(|this| {
            names.push(this.name()?);
            Ok((this.scalar()?, if this.eat("at") { Some(this.integer()?) } else { None }))
        })?;
        let mut param = Param::record(&fields.iter().map(|&(ty, _)| ty).collect::<Vec<_>>());
        if let Passing::Parts { parts, .. } = &mut param.passing {
            for (Part { offset, .. }, &(_, stated)) in parts.iter_mut().zip(&fields) {
                *offset = stated.unwrap_or(*offset);
            }
        }
        if self.eat(";") {
            param.size = self.expect("size").and_then(|()| self.integer())?;
            self.expect(",")?;
            param.align = self.expect("align").and_then(|()| self.integer())?;
        }
        self.expect("}").map(|()| param)
    }

    /// What is between the braces.
    pub fn aux(&mut self) -> Parsed<Aux> {
        Ok(if self.peek() == Token::Word("layout") {
            Aux::Layout(self.layout()?)
        } else if self.eat("slot") {
            Aux::Slot(self.id("s")?)
        } else if self.eat("call") {
            Aux::Call(self.symbol()?, self.signature(&mut Vec::new())?)
        } else if self.eat("sig") {
            Aux::Sig(self.signature(&mut Vec::new())?)
        } else if self.eat("closure") {
            Aux::Closure(self.symbol()?, self.layout()?)
        } else if self.eat("itab") {
            let (sym, concrete) = (self.symbol()?, self.symbol()?);
            Aux::Itab(Itab::new(ItabData {
                sym,
                concrete,
                methods: self.parenthesised(|this| this.list(Self::symbol))?,
            }))
        } else {
            Aux::Sym(self.symbol()?)
        })
    }
}
