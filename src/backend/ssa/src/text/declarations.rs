//! Reads a module: its records, imports and data, and where its functions are.

use ingot_base::{Diagnostic, Name};
use ingot_ops::Arch;

use super::assemble::assemble;
use super::lexer::{Parsed, Token, Tokens};
use super::{STORAGE_NAMES, TYPE_NAMES, constant_bits};
use crate::{Data, Declaration, Declared, Func, Item, Linkage, Module, RecordData, Storage, Ty, word_align};

/// Reads a module and verifies its functions, whose ops are generic or those of `arch`.
pub fn parse_module(file: Name, text: &str, arch: Arch) -> Result<Module, Diagnostic> {
    let mut tokens = Tokens::new(file, text)?;
    let (mut module, mut bodies) = (Module::default(), Vec::new());
    loop {
        tokens.skip_lines();
        let pos = tokens.pos();
        match tokens.peek() {
            Token::End => break,
            Token::Word("struct" | "union") => tokens.record_definition(&mut module)?,
            _ => {
                let linkage = tokens.linkage();
                let (sym, kind) = if !tokens.eat("func") {
                    let storage = tokens.storage()?;
                    (tokens.symbol()?, Declared::Data(tokens.data(storage, linkage)?))
                } else if linkage == Linkage::Import {
                    (tokens.symbol()?, Declared::Function(tokens.signature(&mut Vec::new())?))
                } else {
                    let body = tokens.function(arch, pos)?;
                    let (sym, sig) = (body.func.sym, body.func.sig);
                    bodies.push(body);
                    (sym, Declared::Function(sig))
                };
                module.declare(Declaration { sym, pos, linkage, kind })?;
            }
        }
        if tokens.peek() != Token::End {
            tokens.expect("\n")?;
        }
    }
    module.funcs = bodies.into_iter().map(|body| assemble(body, &module)).collect::<Parsed<_>>()?;
    Ok(module)
}

/// The functions of a module.
pub fn parse(file: Name, text: &str, arch: Arch) -> Result<Vec<Func>, Diagnostic> {
    parse_module(file, text, arch).map(|module| module.funcs)
}

impl Tokens<'_> {
    fn linkage(&mut self) -> Linkage {
        let words = [("export", Linkage::Export), ("import", Linkage::Import)];
        words.into_iter().find(|(word, _)| self.eat(word)).map_or(Linkage::Local, |(_, linkage)| linkage)
    }

    fn storage(&mut self) -> Parsed<Storage> {
        self.take("`func`, `const`, `var`, `thread_local`, `struct` or `union`", |token| {
            STORAGE_NAMES.iter().find(|(_, name)| token == Token::Word(name)).map(|&(storage, _)| storage)
        })
    }

    fn record_definition(&mut self, module: &mut Module) -> Parsed<()> {
        let is_union = self.word("a keyword")? == "union";
        let (pos, name) = (self.pos(), self.word("a name")?);
        if self.records.contains_key(name) || !super::is_record_name(name) {
            return Err(Diagnostic::new(pos, format!("`{name}` already has a meaning as a type")));
        }
        self.expect("{")?;
        let members = self.list(Self::member)?;
        self.skip_lines();
        self.expect("}")?;
        let record = RecordData::lay_out(name.into(), is_union, &members).map_err(|why| Diagnostic::new(pos, why))?;
        self.records.insert(name, record);
        module.records.push(record);
        Ok(())
    }

    fn data(&mut self, storage: Storage, linkage: Linkage) -> Parsed<Data> {
        let mut data = Data { storage, align: word_align(), items: Vec::new() };
        if linkage == Linkage::Import {
            return Ok(data);
        }
        if self.eat("align") {
            data.align = self.integer()?;
        }
        self.expect("=")?;
        loop {
            self.skip_lines();
            self.items(&mut data.items)?;
            if !self.eat(",") {
                return Ok(data);
            }
        }
    }

    /// A string, a run of zeros, or a type and any number of values.
    fn items(&mut self, items: &mut Vec<Item>) -> Parsed<()> {
        if matches!(self.peek(), Token::Quoted(_)) {
            items.push(Item::Bytes(self.bytes()?));
            return Ok(());
        } else if self.eat("zero") {
            items.push(Item::Zeros(self.integer()?));
            return Ok(());
        }
        let ty = self.take("a string, `zero` or a scalar type", |token| {
            TYPE_NAMES.iter().find(|(ty, name)| ty.size() != 0 && token == Token::Word(name)).map(|&(ty, _)| ty)
        })?;
        loop {
            items.push(self.item(ty)?);
            if matches!(self.peek(), Token::Mark(_) | Token::End) {
                return Ok(());
            }
        }
    }

    fn item(&mut self, ty: Ty) -> Parsed<Item> {
        let pos = self.pos();
        match self.literal() {
            Some(text) => constant_bits((text, pos), ty).map(|bits| Item::Number(ty, bits)),
            None if ty.is_address() => {
                Ok(Item::Address(self.symbol()?, if self.eat("+") { self.integer()? } else { 0 }))
            }
            None => self.unexpected("a number"),
        }
    }
}
