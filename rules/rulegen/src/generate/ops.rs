//! The enums of ops and block kinds, with a description of each.

use crate::table::{Operand, Row, Table, capitalised};

pub fn op_enums(tables: &[Table]) -> String {
    let mut out = String::new();
    let archs: Vec<String> = tables.iter().map(|table| capitalised(&table.arch)).collect();
    emit!(out, "/// The table that an op belongs to.\n#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]");
    emit!(out, "pub enum Arch {{ {} }}", archs.join(", "));
    emit!(
        out,
        "/// The name and the text of each table, the generic one first.\npub const TABLES: &[(&str, &str)] = &["
    );
    for Table { arch, files, .. } in tables {
        let text = |file| format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{file}")),"#);
        emit!(out, "({arch:?}, concat!({})),", files.iter().map(text).collect::<String>());
    }
    emit!(out, "];");
    let ops: Vec<&Row> = tables.iter().flat_map(|table| &table.ops).collect();
    let blocks: Vec<&Row> = tables.iter().flat_map(|table| &table.blocks).collect();
    write_enum(&mut out, "Op", &ops);
    write_enum(&mut out, "BlockKind", &blocks);
    out
}

fn write_enum(out: &mut String, name: &str, rows: &[&Row]) {
    let variants: Vec<String> = rows.iter().map(|row| row.variant()).collect();
    emit!(out, "#[allow(non_camel_case_types)]\n#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]");
    emit!(out, "#[repr(u16)]\npub enum {name} {{ {} }}", variants.join(",\n"));
    emit!(out, "impl {name} {{\n/// Every variant, in the order of their numbers.");
    emit!(out, "pub const ALL: &[{name}] = &[{name}::{}];", variants.join(&format!(",\n{name}::")));
    emit!(
        out,
        "#[inline]\npub fn info(self) -> &'static OpInfo {{ &{}_INFO[self as usize] }}\n}}",
        name.to_uppercase()
    );
    emit!(out, "static {}_INFO: [OpInfo; {}] = [", name.to_uppercase(), rows.len());
    for row in rows {
        write_info(out, row);
    }
    emit!(out, "];");
}

fn write_info(out: &mut String, row: &Row) {
    let args: Vec<String> = row.args.iter().map(|(_, operand)| format!("Operand::{operand:?}")).collect();
    let pair = row.pair.map_or("None".into(), |[a, b]| format!("Some([Operand::{a:?}, Operand::{b:?}])"));
    let aux_int = row.aux_int.as_ref().map_or("None".into(), |(_, kind)| format!("{kind:?}"));
    let aux = row.aux.as_ref().map_or("None".into(), |(_, kind)| format!("{kind:?}"));
    emit!(out, "OpInfo {{ name: {:?}, arch: Arch::{}, args: &[{}],", row.name, capitalised(&row.arch), args.join(", "));
    emit!(out, "variadic: {:?}, result: Operand::{:?}, pair: {pair},", row.variadic, row.result);
    emit!(out, "aux_int: AuxIntKind::{aux_int}, aux: AuxKind::{aux}, takes_memory: {},", row.takes_memory());
    for flag in ["commutative", "rematerialisable", "may_fault", "go_level", "pseudo", "atomic"] {
        emit!(out, "{flag}: {},", row.has(flag));
    }
    let on_vectors = row.args.iter().map(|(_, kind)| *kind).chain([row.result]).any(|kind| kind == Operand::Vector);
    emit!(out, "on_vectors: {on_vectors},");
    let may_trap = row.meaning.as_ref().is_some_and(|meaning| meaning.contains("require(")) && !row.has("speculative");
    emit!(out, "may_run_early: {},", !may_trap && !row.has("needs") && !row.takes_memory());
    emit!(out, "yields: {},", row.yields.map_or("None".into(), |operand| format!("Some(Operand::{operand:?})")));
    emit!(out, "is_call: {}, attributes: &{:?}, meaning: {:?} }},", row.has("call"), row.attributes, row.meaning);
}
