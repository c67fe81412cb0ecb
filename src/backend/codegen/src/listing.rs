//! The text that `-S` prints: each op with its registers, its offset, its line and its bytes.

use std::fmt::{self, Write};

use cranelift_entity::EntityRef;
use ingot_ops::AuxIntKind;
use ingot_ssa::{Aux, BlockId, Func, Loc, ValueId};

use crate::{Code, Frame, Label, Place, Reg, Target};

pub(crate) enum Item {
    Text(&'static str),
    Block(BlockId),
    Op { value: ValueId, ins: Vec<Reg>, outs: Vec<Reg> },
    Copy { from: Place, to: Place },
    Exit { block: BlockId, ins: Vec<Reg>, to: Vec<BlockId> },
}

#[derive(Default)]
pub(crate) struct Listing(Vec<(Label, Loc, Item)>);

impl Listing {
    pub fn push(&mut self, label: Label, loc: Loc, item: Item) {
        self.0.push((label, loc, item));
    }

    pub fn render(&self, func: &Func, frame: &Frame, code: &Code, target: &dyn Target) -> String {
        let printer = Printer { func, frame, target };
        fmt::from_fn(|out| {
            writeln!(out, "{} size={} frame={} // {}", func.sym, code.bytes.len(), frame.size, func.pos(func.loc))?;
            let starts = self.0.iter().map(|(label, ..)| code.labels[label.index()] as usize);
            let ends = starts.clone().skip(1).chain([code.bytes.len()]);
            for ((_, loc, item), (start, end)) in self.0.iter().zip(starts.zip(ends)) {
                if let Item::Block(block) = item {
                    writeln!(out, "{block}:")?;
                    continue;
                }
                let mut text = String::new();
                printer.item(&mut text, item)?;
                let file = func.sites[loc.site].file.as_str();
                let place = format!("{}:{}", file.rsplit('/').next().unwrap_or(file), loc.line);
                write!(out, "  {start:#06x} {place:<20} {text:<56} ")?;
                code.bytes[start..end].iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
                writeln!(out)?;
            }
            Ok(())
        })
        .to_string()
    }
}

struct Printer<'a> {
    func: &'a Func,
    frame: &'a Frame,
    target: &'a dyn Target,
}

impl Printer<'_> {
    fn item(&self, out: &mut String, item: &Item) -> fmt::Result {
        match item {
            Item::Text(text) => out.write_str(text),
            Item::Block(_) => Ok(()),
            Item::Copy { from, to } => write!(out, "copy {} -> {}", self.place(*from), self.place(*to)),
            Item::Exit { block, ins, to } => {
                write!(out, "{}", self.func[*block].kind)?;
                self.registers(out, " ", ins)?;
                to.iter().try_for_each(|block| write!(out, " {block}"))
            }
            Item::Op { value, ins, outs } => {
                if ingot_opt::is_watched(self.func.sym) {
                    write!(out, "{value} = ")?;
                }
                let value = &self.func[*value];
                write!(out, "{}", value.op)?;
                match value.op.info().aux_int {
                    AuxIntKind::None => {}
                    AuxIntKind::Float32 | AuxIntKind::Float64 => {
                        write!(out, " [{:?}]", f64::from_bits(value.aux_int as u64))?;
                    }
                    AuxIntKind::ValAndOff => write!(out, " [{} at {}]", value.aux_int >> 32, value.aux_int as i32)?,
                    _ => write!(out, " [{}]", value.aux_int)?,
                }
                match (value.aux, value.aux.sym()) {
                    (Aux::Slot(slot), _) => write!(out, " {{{slot} at {}}}", self.frame.slots[slot])?,
                    (_, Some(sym)) => write!(out, " {{{sym}}}")?,
                    _ => {}
                }
                self.registers(out, " ", ins)?;
                self.registers(out, " -> ", outs)
            }
        }
    }

    fn registers(&self, out: &mut String, mut separator: &str, regs: &[Reg]) -> fmt::Result {
        for &reg in regs.iter().filter(|&&reg| reg != Reg::NONE) {
            write!(out, "{}{}", std::mem::replace(&mut separator, ", "), self.target.register_name(reg))?;
        }
        Ok(())
    }

    fn place(&self, place: Place) -> String {
        match place {
            Place::Reg(reg) => self.target.register_name(reg).into(),
            Place::Stack(offset) => {
                format!("[{}+{offset}]", self.target.register_name(self.target.machine().stack_pointer))
            }
        }
    }
}
