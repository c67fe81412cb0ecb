//! Reads functions. Their bodies become trees that still hold names, which `assemble` resolves.

use ingot_base::{Diagnostic, Pos};
use ingot_ops::Arch;

use super::constant_bits;
use super::lexer::{Parsed, Token, Tokens};
use super::operands::Names;
use crate::{Attrs, Aux, BlockKind, Func, Inline, LayoutData, Likely, Loc, Mark, Op, Site, SiteId, Slot, SlotId, Ty};

/// A name, and where it is written.
pub(super) type Mention<'a> = (&'a str, Pos);

pub(super) enum Operand<'a> {
    Name(Mention<'a>),
    /// A constant, whose type follows from its place.
    Literal(Mention<'a>),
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
    pub pos: Pos,
}

pub(super) struct BlockText<'a> {
    pub label: Mention<'a>,
    /// Each with the index of its edge, if the label says which it is.
    pub preds: Vec<(Mention<'a>, Option<u32>)>,
    pub statements: Vec<Statement<'a>>,
    pub branch: Option<Branch<'a>>,
}

pub(super) struct FuncText<'a> {
    /// With its tables, but no code.
    pub func: Func,
    pub params: Names<'a>,
    /// The names that stand for the addresses of slots.
    pub slots: Vec<(Mention<'a>, SlotId)>,
    pub blocks: Vec<BlockText<'a>>,
    pub pos: Pos,
    /// The position that the text stated last.
    stated: Option<Loc>,
}

impl<'a> Tokens<'a> {
    /// What follows `func`, which is at `pos`.
    pub fn function(&mut self, arch: Arch, pos: Pos) -> Parsed<FuncText<'a>> {
        let mut params = Vec::new();
        let func = Func::new(self.symbol()?, self.signature(&mut params)?, pos);
        let mut text = FuncText { func, params, slots: Vec::new(), blocks: Vec::new(), pos, stated: None };
        while let Token::Word(word) = self.peek() {
            text.func.attrs |= self.take("an attribute", |_| Attrs::from_name(&word.to_ascii_uppercase()))?;
        }
        text.func.loc = self.location(&mut text, pos)?;
        self.expect("{")?;
        loop {
            self.expect("\n")?;
            self.skip_lines();
            if self.peek() == Token::Mark("}") && text.blocks.last().is_none_or(|last| last.branch.is_none()) {
                return Err(Diagnostic::new(self.pos(), "the last block has no end, such as `Ret`"));
            } else if self.eat("}") {
                return Ok(text);
            } else if self.peek_at(1) == Token::Mark(":") {
                text.blocks.push(self.label()?);
            } else if !text.blocks.is_empty() || !self.declaration(&mut text)? {
                let entry = || BlockText { label: ("entry", pos), preds: vec![], statements: vec![], branch: None };
                let mut block = text.blocks.pop().unwrap_or_else(entry);
                self.line(&mut text, &mut block, arch)?;
                text.blocks.push(block);
            }
        }
    }

    fn mention(&mut self, expected: &str) -> Parsed<Mention<'a>> {
        let pos = self.pos();
        Ok((self.word(expected)?, pos))
    }

    /// A stated position, or else the one stated last, or else the place in this file.
    fn location(&mut self, text: &mut FuncText, here: Pos) -> Parsed<Loc> {
        let first = SiteId::from_u32(0);
        if !self.eat("@") {
            let here = Loc { site: first, line: here.line, col: here.col.try_into().unwrap_or(u16::MAX) };
            return Ok(text.stated.unwrap_or(here));
        }
        let site = match self.peek() {
            Token::Word(_) => self.id("site").and_then(|site| self.expect(":").map(|()| site))?,
            Token::Quoted(_) => {
                let (site, sites) = (Site { file: self.quoted()?.into(), inline: None }, &mut text.func.sites);
                self.expect(":")?;
                if here == text.pos {
                    sites.clear();
                }
                sites.keys().find(|&id| sites[id] == site).unwrap_or_else(|| sites.push(site))
            }
            _ => first,
        };
        let loc = Loc { site, line: self.integer()?, col: if self.eat(":") { self.integer()? } else { 0 } };
        Ok(*text.stated.insert(loc))
    }

    /// Reads a line that comes before the first block, if it is one.
    fn declaration(&mut self, text: &mut FuncText<'a>) -> Parsed<bool> {
        let (pos, func) = (self.pos(), &mut text.func);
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
        } else if self.peek_at(2) != Token::Word("layout") && self.eat("slot") {
            let (name, (ty, count)) = (self.mention("a name")?, self.member()?);
            let layout = ty.layout(count).ok_or_else(|| Diagnostic::new(pos, "the slot is empty or above 1 GiB"))?;
            let align = if self.eat("align") { self.integer()? } else { layout.align };
            let layout = LayoutData::plain(layout.size, align);
            text.slots.push((name, func.slots.push(Slot { layout, pinned: false })));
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
            let call = self.location(text, pos)?;
            in_order(text.func.inlines.push(Inline { callee, start_line, wrapper, call }) == id)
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

    pub fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        if self.eat("[") { inside(self).and_then(|found| self.expect("]").map(|()| Some(found))) } else { Ok(None) }
    }

    fn line(&mut self, text: &mut FuncText, block: &mut BlockText<'a>, arch: Arch) -> Parsed<()> {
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
            block.branch = Some(self.branch(text, kind, arch, pos)?);
            return Ok(());
        }
        block.statements.push(Statement { names, operation: self.operation(arch)?, loc: self.location(text, pos)? });
        Ok(())
    }

    fn branch(&mut self, text: &mut FuncText, kind: BlockKind, arch: Arch, pos: Pos) -> Parsed<Branch<'a>> {
        let (aux_int, controls) = (self.bracketed(Self::integer)?.unwrap_or(0), self.operands(arch)?);
        let (mut succs, mut weights, mut likely) = (Vec::new(), Vec::new(), Likely::Unknown);
        let has_succs = self.eat("->");
        while has_succs && matches!(self.peek(), Token::Word(_)) {
            if self.eat("likely") {
                likely = if succs.is_empty() { Likely::First } else { Likely::Second };
            }
            succs.push(self.mention("a label")?);
            weights.extend(self.bracketed(|parser| parser.integer::<u32>())?);
        }
        match (&weights[..], likely) {
            ([], _) => {}
            (&[first, second], Likely::Unknown) if succs.len() == 2 => likely = Likely::Weights([first, second]),
            _ => return Err(Diagnostic::new(pos, "weights go on both ways of a two-way branch, in place of `likely`")),
        }
        Ok(Branch { kind, aux_int, controls, succs, likely, loc: self.location(text, pos)?, pos })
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

    fn aux_int(&mut self, op: Op) -> Parsed<i64> {
        let pos = self.pos();
        let Some(text) = self.literal() else { return self.unexpected("a number") };
        let is_narrow = matches!(op, Op::Const8 | Op::Const16 | Op::Const32 | Op::Const32F | Op::Const64F);
        let ty =
            if matches!(text, "true" | "false") { Some(Ty::Bool) } else { op.info().result.ty().filter(|_| is_narrow) };
        constant_bits((text, pos), ty.unwrap_or(Ty::I64))
    }

    fn operands(&mut self, arch: Arch) -> Parsed<Vec<Operand<'a>>> {
        let mut operands = Vec::new();
        loop {
            let pos = self.pos();
            operands.push(match self.peek() {
                _ if let Some(text) = self.literal() => Operand::Literal((text, pos)),
                Token::Word(_) => Operand::Name(self.mention("a name")?),
                Token::Mark("(") => Operand::Nested(Box::new(self.parenthesised(|this| this.operation(arch))?)),
                _ => return Ok(operands),
            });
        }
    }
}
