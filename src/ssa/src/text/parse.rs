//! Reads functions. Their bodies become trees that still hold names, which `assemble` resolves.

use ingot_base::{Diagnostic, Name, Pos};
use ingot_ops::Arch;

use super::assemble::assemble;
use super::lexer::{Parsed, Token, Tokens};
use crate::{Attrs, Aux, BlockKind, Func, Inline, Likely, Loc, Mark, Op, Site, SiteId, Slot, Ty};

/// A name, and where it is written.
pub(super) type Mention<'a> = (&'a str, Pos);

pub(super) enum Operand<'a> {
    Name(Mention<'a>),
    Nested(Box<Operation<'a>>),
}

pub(super) struct Operation<'a> {
    pub op: Op,
    pub ty: Option<Ty>,
    pub aux_int: Option<i64>,
    pub aux: Aux,
    pub operands: Vec<Operand<'a>>,
    pub pos: Pos,
}

pub(super) struct Statement<'a> {
    pub names: Vec<Mention<'a>>,
    pub operation: Operation<'a>,
    pub loc: Loc,
}

pub(super) struct Branch<'a> {
    pub kind: BlockKind,
    pub aux_int: i64,
    pub controls: Vec<Operand<'a>>,
    pub succs: Vec<Mention<'a>>,
    pub likely: Likely,
    pub loc: Loc,
}

pub(super) struct BlockText<'a> {
    pub label: Mention<'a>,
    /// Each with the index of its edge, if the label says which it is.
    pub preds: Vec<(Mention<'a>, Option<u32>)>,
    pub statements: Vec<Statement<'a>>,
    pub branch: Option<Branch<'a>>,
}

/// Reads and verifies the functions of a file, whose ops are generic or those of `arch`.
pub fn parse(file: Name, text: &str, arch: Arch) -> Result<Vec<Func>, Diagnostic> {
    let mut tokens = Tokens::new(file, text)?;
    let mut funcs = Vec::new();
    loop {
        while tokens.eat("\n") {}
        if tokens.peek() == Token::End {
            return Ok(funcs);
        }
        funcs.push(function(&mut tokens, arch)?);
    }
}

fn function(tokens: &mut Tokens, arch: Arch) -> Parsed<Func> {
    let pos = tokens.pos();
    tokens.expect("func")?;
    let mut params = Vec::new();
    let mut func = Func::new(tokens.symbol()?, tokens.signature(&mut params)?, pos);
    while let Token::Word(word) = tokens.peek() {
        func.attrs |= tokens.take("an attribute", |_| Attrs::from_name(&word.to_ascii_uppercase()))?;
    }
    func.loc = tokens.location(pos)?;
    tokens.expect("{")?;
    let mut blocks: Vec<BlockText> = Vec::new();
    loop {
        tokens.expect("\n")?;
        while tokens.eat("\n") {}
        if tokens.eat("}") {
            return assemble(func, &params, &blocks, tokens.pos());
        }
        if tokens.peek_at(1) == Token::Mark(":") {
            blocks.push(tokens.label()?);
        } else if !blocks.is_empty() || !tokens.declaration(&mut func)? {
            if blocks.is_empty() {
                blocks.push(BlockText { label: ("entry", pos), preds: vec![], statements: vec![], branch: None });
            }
            tokens.line(blocks.last_mut().expect("there is an entry"), arch)?;
        }
    }
}

impl<'a> Tokens<'a> {
    fn mention(&mut self, expected: &str) -> Parsed<Mention<'a>> {
        let pos = self.pos();
        Ok((self.word(expected)?, pos))
    }

    /// A stated position, or else the place in this file.
    fn location(&mut self, here: Pos) -> Parsed<Loc> {
        let first = SiteId::from_u32(0);
        if !self.eat("@") {
            return Ok(Loc { site: first, line: here.line, col: here.col.try_into().unwrap_or(u16::MAX) });
        }
        let has_site = matches!(self.peek(), Token::Word(_));
        let site = if has_site { self.id("site").and_then(|site| self.expect(":").map(|()| site))? } else { first };
        let line = self.integer()?;
        self.expect(":")?;
        Ok(Loc { site, line, col: self.integer()? })
    }

    /// Reads a line that comes before the first block, if it is one.
    fn declaration(&mut self, func: &mut Func) -> Parsed<bool> {
        let pos = self.pos();
        let in_order =
            |holds: bool| if holds { Ok(true) } else { Err(Diagnostic::new(pos, "numbers must rise from 0")) };
        if matches!(self.peek_at(1), Token::Mark("=" | ",")) {
            Ok(false)
        } else if self.eat("captures") {
            func.captures = self.list(Self::scalar)?;
            Ok(true)
        } else if self.eat("uses") {
            func.marks.push(self.mark()?);
            Ok(true)
        } else if self.eat("slot") {
            let id = self.id("s")?;
            in_order(func.slots.push(Slot { layout: self.layout()?, pinned: self.eat("pinned") }) == id)
        } else if self.eat("site") {
            let (id, file) = (self.id::<SiteId>("site")?, self.quoted()?.into());
            let inline = if matches!(self.peek(), Token::Word(_)) { Some(self.id("inline")?) } else { None };
            if id.as_u32() == 0 {
                func.sites.clear();
            }
            in_order(func.sites.push(Site { file, inline }) == id)
        } else if self.eat("inline") {
            let (id, callee, start_line, wrapper) =
                (self.id("inline")?, self.symbol()?, self.integer()?, self.eat("wrapper"));
            in_order(func.inlines.push(Inline { callee, start_line, wrapper, call: self.location(pos)? }) == id)
        } else {
            Ok(false)
        }
    }

    fn mark(&mut self) -> Parsed<Mark> {
        if self.eat("in_interface") {
            Ok(Mark::UsesInInterface(self.symbol()?))
        } else if self.eat("interface_method") {
            Ok(Mark::UsesInterfaceMethod(self.symbol()?, self.integer()?))
        } else if self.eat("named_method") {
            Ok(Mark::UsesNamedMethod(self.symbol()?))
        } else {
            self.expect("any_method").map(|()| Mark::UsesAnyMethod)
        }
    }

    fn label(&mut self) -> Parsed<BlockText<'a>> {
        let mut block = BlockText { label: self.mention("a label")?, preds: vec![], statements: vec![], branch: None };
        self.expect(":")?;
        if self.eat("<-") {
            while matches!(self.peek(), Token::Word(_)) {
                block.preds.push((self.mention("a label")?, self.bracketed(Self::integer)?));
            }
        }
        Ok(block)
    }

    fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        if self.eat("[") { inside(self).and_then(|found| self.expect("]").map(|()| Some(found))) } else { Ok(None) }
    }

    fn line(&mut self, block: &mut BlockText<'a>, arch: Arch) -> Parsed<()> {
        if block.branch.is_some() {
            return self.unexpected("a label after the end of a block");
        }
        let (pos, mut names) = (self.pos(), Vec::new());
        if matches!(self.peek_at(1), Token::Mark("=" | ",")) {
            names = self.list(|this| this.mention("a name"))?;
            self.expect("=")?;
        } else if let Token::Word(word) = self.peek()
            && let Some(kind) = BlockKind::by_name(arch, word)
        {
            self.eat(word);
            block.branch = Some(self.branch(kind, arch, pos)?);
            return Ok(());
        }
        block.statements.push(Statement { names, operation: self.operation(arch)?, loc: self.location(pos)? });
        Ok(())
    }

    fn branch(&mut self, kind: BlockKind, arch: Arch, pos: Pos) -> Parsed<Branch<'a>> {
        let (aux_int, controls) = (self.bracketed(Self::integer)?.unwrap_or(0), self.operands(arch)?);
        let (mut succs, mut likely) = (Vec::new(), Likely::Unknown);
        let has_succs = self.eat("->");
        while has_succs && matches!(self.peek(), Token::Word(_)) {
            if self.eat("likely") {
                likely = if succs.is_empty() { Likely::First } else { Likely::Second };
            }
            succs.push(self.mention("a label")?);
        }
        Ok(Branch { kind, aux_int, controls, succs, likely, loc: self.location(pos)? })
    }

    fn operation(&mut self, arch: Arch) -> Parsed<Operation<'a>> {
        let pos = self.pos();
        let op =
            self.take("an op", |token| if let Token::Word(name) = token { Op::by_name(arch, name) } else { None })?;
        let ty = if self.eat("<") { self.ty().and_then(|ty| self.expect(">").map(|()| Some(ty)))? } else { None };
        let aux_int = self.bracketed(|this| this.aux_int(op))?;
        let aux = if self.eat("{") { self.aux().and_then(|aux| self.expect("}").map(|()| aux))? } else { Aux::None };
        Ok(Operation { op, ty, aux_int, aux, operands: self.operands(arch)?, pos })
    }

    /// An integer constant may be written signed or unsigned, and a float as a number or as the bits of an `f64`.
    fn aux_int(&mut self, op: Op) -> Parsed<i64> {
        if let (Op::Const32F | Op::Const64F, Token::Number(text)) = (op, self.peek())
            && !text.starts_with("0x")
        {
            let rounded = |number: f64| if op == Op::Const32F { f64::from(number as f32) } else { number };
            return self.take("a number", |_| text.parse().ok().map(|number| rounded(number).to_bits() as i64));
        }
        let bits = match op {
            Op::Const8 => 8,
            Op::Const16 => 16,
            Op::Const32 => 32,
            _ => 64,
        };
        let (pos, number) = (self.pos(), self.integer::<i128>()?);
        if !(-1 << (bits - 1)..1 << bits).contains(&number) {
            return Err(Diagnostic::new(pos, format!("{number} does not fit in {bits} bits")));
        }
        Ok((number as i64) << (64 - bits) >> (64 - bits))
    }

    fn operands(&mut self, arch: Arch) -> Parsed<Vec<Operand<'a>>> {
        let mut operands = Vec::new();
        loop {
            operands.push(match self.peek() {
                Token::Word(_) => Operand::Name(self.mention("a name")?),
                Token::Mark("(") => Operand::Nested(Box::new(self.parenthesised(|this| this.operation(arch))?)),
                _ => return Ok(operands),
            });
        }
    }
}
