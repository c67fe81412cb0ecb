//! The constant folder, made from the meanings of the generic ops.

use super::rust::{RustWriter, decode, encode};
use crate::meaning::{Elaborator, Item, Language, NoHost, Sort, Terms};
use crate::source::Error;
use crate::table::{Operand, Row, Table};

/// Finds the rows whose meaning is malformed or ill-typed.
pub fn check_meanings(language: &Language, table: &Table) -> Vec<Error> {
    let check = |row: &Row| {
        let (mut terms, mut host) = (Terms::default(), NoHost);
        let mut elaborator = Elaborator::new(language, &mut terms, &mut host);
        let operands = elaborator.inputs(row, |_| Sort::U64);
        let problem = elaborator.apply(row, &operands, Some(Sort::U64)).err()?;
        Some(row.place.error(format!("{}: {problem}", row.name)))
    };
    table.ops.iter().chain(&table.blocks).filter(|row| row.meaning.is_some()).filter_map(check).collect()
}

/// Writes `fn fold(op, aux_int, args) -> Option<i64>`, whose arguments and result are the `aux_int` of constants.
pub fn constant_folder(language: &Language, table: &Table) -> Result<String, Error> {
    let mut out = String::new();
    emit!(out, "pub fn fold(op: Op, aux_int: i64, args: [i64; 3]) -> Option<i64> {{ match op {{");
    for row in table.ops.iter().filter(|row| is_foldable(row)) {
        let (mut terms, mut host) = (Terms::default(), NoHost);
        let mut elaborator = Elaborator::new(language, &mut terms, &mut host);
        let operands = elaborator.inputs(row, |_| Sort::U64);
        let result = elaborator.apply(row, &operands, None).map_err(|problem| row.place.error(problem.to_string()))?;
        let (Item::Term(result), requirements) = (result, elaborator.requirements) else { continue };
        let defined = terms.all(&requirements);
        emit!(out, "Op::{} => {{", row.variant());
        let args = operands.args.iter().enumerate().map(|(index, &arg)| (format!("args[{index}]"), arg));
        let inputs = operands.aux_int.map(|term| ("aux_int".to_string(), term)).into_iter().chain(args);
        for (index, (raw, term)) in inputs.enumerate() {
            emit!(out, "let x{index} = {};", decode(&raw, terms.sort(term)));
        }
        let sort = terms.sort(result);
        let result = if sort.is_int() { terms.convert(result, Sort::signed(sort.bits())) } else { result };
        let mut writer = RustWriter::default();
        writer.plan(&terms, &[defined, result]);
        let [defined, result] = [defined, result].map(|term| writer.write(&terms, term, &mut out));
        emit!(out, "if {defined} {{ Some({}) }} else {{ None }} }}", encode(&result, sort));
    }
    emit!(out, "_ => None }} }}");
    Ok(out)
}

fn is_foldable(row: &Row) -> bool {
    use Operand::*;
    let mut operands = row.args.iter().map(|(_, operand)| *operand).chain([row.result]);
    row.meaning.is_some()
        && !row.has("pseudo")
        && (1..=3).contains(&row.args.len())
        && operands.all(|operand| matches!(operand, Bool | I8 | I16 | I32 | I64 | F32 | F64))
}
