//! Writes a module. Reading the text and writing it again gives the same text.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::print::{c_type, float, joined, signature, symbol};
use super::{STORAGE_NAMES, type_name};
use crate::{Data, Declared, Field, Func, Item, Linkage, Module, Sym, Ty, word_align};

/// The alternate form, `{:#}`, shows functions as [`Func::brief`] does.
impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for record in &self.records {
            let keyword = if record.is_union { "union" } else { "struct" };
            writeln!(f, "{keyword} {} {{ {} }}", record.name, joined(record.fields.iter().map(member)))?;
        }
        let bodies: FxHashMap<Sym, &Func> = self.funcs.iter().map(|func| (func.sym, func)).collect();
        let mut follows_body = false;
        for (index, declaration) in self.declarations().iter().enumerate() {
            let body = bodies.get(&declaration.sym);
            let is_first = index == 0 && self.records.is_empty();
            if (std::mem::replace(&mut follows_body, body.is_some()) || body.is_some()) && !is_first {
                writeln!(f)?;
            }
            f.write_str(match (declaration.linkage, &declaration.kind, body) {
                (Linkage::Import, ..) | (_, Declared::Function(_), None) => "import ",
                (Linkage::Export, ..) => "export ",
                (Linkage::Local, ..) => "",
            })?;
            match (&declaration.kind, body) {
                (_, Some(&func)) => write_function(f, func.clone())?,
                (Declared::Function(sig), _) => writeln!(f, "func {}{}", symbol(declaration.sym), signature(*sig))?,
                (Declared::Data(data), _) => write_data(f, declaration.sym, data, declaration.linkage)?,
            }
        }
        Ok(())
    }
}

fn write_function(f: &mut Formatter<'_>, mut func: Func) -> fmt::Result {
    func.compact();
    if f.alternate() { write!(f, "{}", func.brief()) } else { write!(f, "{func}") }
}

fn member(field: &Field) -> String {
    if field.count == 1 { c_type(field.ty).into() } else { format!("{}[{}]", c_type(field.ty), field.count) }
}

fn write_data(f: &mut Formatter<'_>, sym: Sym, data: &Data, linkage: Linkage) -> fmt::Result {
    let storage = STORAGE_NAMES.iter().find(|(storage, _)| *storage == data.storage).map_or("?", |(_, name)| name);
    write!(f, "{storage} {}", symbol(sym))?;
    match linkage {
        Linkage::Import => return writeln!(f),
        _ if data.align != word_align() => write!(f, " align {}", data.align)?,
        _ => {}
    }
    if data.items.is_empty() {
        writeln!(f, " = zero 0")
    } else {
        writeln!(f, " = {}", joined(data.items.iter().map(item)))
    }
}

fn item(item: &Item) -> String {
    match *item {
        Item::Bytes(ref bytes) => format!("\"{}\"", bytes.escape_ascii()),
        Item::Number(ty @ (Ty::F32 | Ty::F64), bits) => format!("{} {}", type_name(ty), float(bits)),
        Item::Number(ty, number) => format!("{} {number}", type_name(ty)),
        Item::Address(target, 0) => format!("ptr {}", symbol(target)),
        Item::Address(target, offset) => format!("ptr {} + {offset}", symbol(target)),
        Item::Zeros(size) => format!("zero {size}"),
    }
}
