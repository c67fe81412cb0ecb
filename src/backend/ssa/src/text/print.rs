//! Writes the text form. It must cope with a malformed function, since that is when a dump is wanted.

use std::fmt::{self, Display, Formatter};

use super::{AUX_KEYWORDS, LITERAL_WORDS, UNSIGNED_NAMES, is_word, type_name};
use crate::{
    Abi, Aux, BlockId, CType, Func, Layout, Likely, Loc, Mark, Op, Param, Passing, Pointers, Prototype, Sig, Sym, Ty,
    ValueId, word_align,
};

/// A function as text.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    func: &'a Func,
    /// Positions are left out and constants are written where they are used.
    brief: bool,
}

impl Func {
    /// The text without positions, and with constants in place: easier to read than `Display`, but not exact.
    pub fn brief(&self) -> Listing<'_> {
        Listing { func: self, brief: true }
    }

    /// One value, as a line of `Display`.
    pub fn show(&self, value: ValueId) -> impl Display + '_ {
        fmt::from_fn(move |f| Listing { func: self, brief: false }.definition(f, value))
    }
}

impl Display for Func {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Listing { func: self, brief: false }.fmt(f)
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let func = self.func;
        write!(f, "func {}{}", symbol(func.sym), signature(func.sig))?;
        for (name, _) in func.attrs.iter_names() {
            write!(f, " {}", name.to_ascii_lowercase())?;
        }
        writeln!(f, "{} {{", self.position(func.loc))?;
        self.declarations(f)?;
        for &block in &func.order {
            self.block(f, block)?;
        }
        writeln!(f, "}}")
    }
}

impl Listing<'_> {
    fn declarations(self, f: &mut Formatter<'_>) -> fmt::Result {
        let func = self.func;
        if !func.captures.is_empty() {
            writeln!(f, "    captures {}", joined(func.captures.iter().map(|&ty| type_name(ty))))?;
        }
        for (id, slot) in func.slots.iter() {
            writeln!(f, "    slot {id} {}{}", layout(slot.layout), if slot.pinned { " pinned" } else { "" })?;
        }
        for mark in &func.marks {
            match *mark {
                Mark::UsesInInterface(sym) => writeln!(f, "    uses in_interface {}", symbol(sym))?,
                Mark::UsesInterfaceMethod(sym, at) => writeln!(f, "    uses interface_method {} {at}", symbol(sym))?,
                Mark::UsesNamedMethod(sym) => writeln!(f, "    uses named_method {}", symbol(sym))?,
                Mark::UsesAnyMethod => writeln!(f, "    uses any_method")?,
            }
        }
        if self.brief {
            return Ok(());
        }
        for (id, site) in func.sites.iter() {
            write!(f, "    site {id} {}", quoted(&site.file))?;
            site.inline.iter().try_for_each(|inline| write!(f, " {inline}"))?;
            writeln!(f)?;
        }
        for (id, inline) in func.inlines.iter() {
            let (callee, wrapper) = (symbol(inline.callee), if inline.wrapper { " wrapper" } else { "" });
            writeln!(f, "    inline {id} {callee} {}{wrapper}{}", inline.start_line, self.position(inline.call))?;
        }
        Ok(())
    }

    fn block(self, f: &mut Formatter<'_>, id: BlockId) -> fmt::Result {
        let block = &self.func[id];
        write!(f, "{id}:{}", if block.preds.is_empty() { "" } else { " <-" })?;
        for edge in &block.preds {
            write!(f, " {}", edge.block)?;
            if block.preds.len() > 1 && self.func[edge.block].succs.iter().filter(|out| out.block == id).count() > 1 {
                write!(f, "[{}]", edge.index)?;
            }
        }
        writeln!(f)?;
        for &value in block.values.iter().filter(|&&value| !self.is_written_in_place(value)) {
            write!(f, "    ")?;
            self.definition(f, value)?;
            writeln!(f)?;
        }
        write!(f, "    {:?}", block.kind)?;
        if block.aux_int != 0 {
            write!(f, " [{}]", block.aux_int)?;
        }
        self.operands(f, &block.controls)?;
        if !block.succs.is_empty() {
            write!(f, " ->")?;
        }
        for (index, edge) in block.succs.iter().enumerate() {
            let likely = matches!((block.likely, index), (Likely::First, 0) | (Likely::Second, 1));
            write!(f, " {}{}", if likely { "likely " } else { "" }, edge.block)?;
            if let Likely::Weights(weights) = block.likely {
                write!(f, " [{}]", weights[index])?;
            }
        }
        writeln!(f, "{}", self.position(block.loc))
    }

    fn is_written_in_place(self, value: ValueId) -> bool {
        let value = &self.func[value];
        self.brief && (value.as_const().is_some() || matches!(value.op, Op::ConstNil | Op::Const32F | Op::Const64F))
    }

    fn definition(self, f: &mut Formatter<'_>, value: ValueId) -> fmt::Result {
        write!(f, "{value} = ")?;
        self.operation(f, value, true)?;
        self.position(self.func[value].loc).fmt(f)
    }

    fn operation(self, f: &mut Formatter<'_>, id: ValueId, with_type: bool) -> fmt::Result {
        let value = &self.func[id];
        write!(f, "{:?}", value.op)?;
        if with_type {
            write!(f, " <{}>", type_name(value.ty))?;
        }
        if matches!(value.op, Op::Const32F | Op::Const64F) {
            write!(f, " [{}]", float(value.aux_int))?;
        } else if value.aux_int != 0 || value.as_const().is_some() || matches!(value.op, Op::Arg | Op::SelectN) {
            write!(f, " [{}]", value.aux_int)?;
        }
        match value.aux {
            Aux::None => {}
            Aux::Sym(sym) => write!(f, " {{{}}}", symbol(sym))?,
            Aux::Slot(slot) => write!(f, " {{slot {slot}}}")?,
            Aux::Layout(object) => write!(f, " {{{}}}", layout(object))?,
            Aux::Call(sym, sig) => write!(f, " {{call {}{}}}", symbol(sym), signature(sig))?,
            Aux::Sig(sig) => write!(f, " {{sig {}}}", signature(sig))?,
            Aux::Closure(sym, record) => write!(f, " {{closure {} {}}}", symbol(sym), layout(record))?,
            Aux::Itab(itab) => {
                let methods = joined(itab.methods.iter().map(|&method| symbol(method)));
                write!(f, " {{itab {} {} ({methods})}}", symbol(itab.sym), symbol(itab.concrete))?;
            }
        }
        self.operands(f, &value.args)
    }

    fn operands(self, f: &mut Formatter<'_>, operands: &[ValueId]) -> fmt::Result {
        for &operand in operands {
            if self.is_written_in_place(operand) {
                write!(f, " (")?;
                self.operation(f, operand, self.func[operand].ty == Ty::RawPtr)?;
                write!(f, ")")?;
            } else {
                write!(f, " {operand}")?;
            }
        }
        Ok(())
    }

    fn position(self, loc: Loc) -> impl Display {
        let brief = self.brief;
        fmt::from_fn(move |f| match loc.site.as_u32() {
            _ if brief => Ok(()),
            0 => write!(f, " @{}:{}", loc.line, loc.col),
            _ => write!(f, " @{}:{}:{}", loc.site, loc.line, loc.col),
        })
    }
}

/// An infinity or a NaN is written as the bits of an `f64`.
pub(super) fn float(bits: i64) -> String {
    let number = f64::from_bits(bits as u64);
    if number.is_finite() { format!("{number:?}") } else { format!("{bits:#x}") }
}

pub(super) fn joined<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}

/// Only the quote, the backslash and the line break are escaped.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

pub(super) fn symbol(sym: Sym) -> impl Display {
    fmt::from_fn(move |f| {
        let name = &*sym.to_string();
        if sym.abi == Abi::Stack {
            write!(f, "$")?;
        }
        let is_bare = is_word(name) && !AUX_KEYWORDS.contains(&name) && !LITERAL_WORDS.contains(&name);
        if is_bare { name.fmt(f) } else { quoted(name).fmt(f) }
    })
}

pub(super) fn c_type(ty: CType) -> &'static str {
    match ty {
        CType::Scalar(ty) => type_name(ty),
        CType::Unsigned(ty) => UNSIGNED_NAMES.iter().find(|(known, _)| *known == ty).map_or("?", |(_, name)| name),
        CType::Record(record) => record.name.as_str(),
    }
}

fn write_prototype(f: &mut Formatter<'_>, prototype: &Prototype) -> fmt::Result {
    let [mut params, results] =
        [&prototype.params, &prototype.results].map(|types| types.iter().map(|&ty| c_type(ty)).collect::<Vec<_>>());
    prototype.fixed.iter().for_each(|&fixed| params.insert(fixed, "..."));
    write!(f, "({})", params.join(", "))?;
    match results[..] {
        [] => Ok(()),
        [only] => write!(f, " -> {only}"),
        _ => write!(f, " -> ({})", results.join(", ")),
    }
}

pub(super) fn signature(sig: Sig) -> impl Display {
    fmt::from_fn(move |f| {
        if let Abi::C(prototype) = sig.abi {
            return write_prototype(f, &prototype);
        }
        write!(f, "({})", joined(sig.params.iter().map(parameter)))?;
        match &sig.results[..] {
            [] => {}
            [only] => write!(f, " -> {}", parameter(only))?,
            several => write!(f, " -> ({})", joined(several.iter().map(parameter)))?,
        }
        if sig.abi == Abi::Stack { write!(f, " on_stack") } else { Ok(()) }
    })
}

fn parameter(param: &Param) -> impl Display {
    fmt::from_fn(move |f| {
        let (parts, stack_only) = match &param.passing {
            Passing::Memory(object) => return layout(*object).fmt(f),
            Passing::Parts { parts, stack_only } => (parts, *stack_only),
        };
        if stack_only {
            write!(f, "stack ")?;
        }
        let natural = Param::record(&parts.iter().map(|part| part.ty).collect::<Vec<_>>());
        if natural != (Param { passing: Passing::Parts { parts: parts.clone(), stack_only: false }, ..*param }) {
            let parts = joined(parts.iter().map(|part| format!("{} at {}", type_name(part.ty), part.offset)));
            write!(f, "{{{parts}; size {}, align {}}}", param.size, param.align)
        } else if let [only] = parts[..] {
            type_name(only.ty).fmt(f)
        } else {
            write!(f, "{{{}}}", joined(parts.iter().map(|part| type_name(part.ty))))
        }
    })
}

fn layout(object: Layout) -> impl Display {
    fmt::from_fn(move |f| write_layout(f, object))
}

fn write_layout(f: &mut Formatter<'_>, object: Layout) -> fmt::Result {
    write!(f, "layout({}", object.size)?;
    if object.align != word_align() {
        write!(f, ", align {}", object.align)?;
    }
    for pointers in &object.pointers {
        match *pointers {
            Pointers::Word { offset } => write!(f, ", ptr {offset}")?,
            Pointers::Repeat { offset, count, element } => {
                write!(f, ", repeat {offset} {count} ")?;
                write_layout(f, element)?;
            }
        }
    }
    object.descriptor.iter().try_for_each(|&descriptor| write!(f, ", type {}", symbol(descriptor)))?;
    write!(f, ")")
}
