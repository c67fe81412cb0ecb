//! Writes a set of rules, and the decisions that pick the few worth trying on a value.
//!
//! The first decision is on the value's op. Then the op of each argument picks, in one `match`, the set of rules that
//! allow it there, as a bit mask. The rules in all those sets are tried in the order in which they were written. So
//! the code grows with the rules, where a tree that tested one argument after another would repeat them.

use std::collections::BTreeMap;

use super::graph::{GraphHelpers, MatcherHost};
use super::matcher::Matcher;
use crate::check::{Checked, Subject};
use crate::meaning::Language;
use crate::source::Error;
use crate::syntax::{Pattern, Rule};
use crate::table::Row;

const MASK_BITS: usize = 64;

/// A rule, with its first two arguments in one order.
struct Candidate {
    rule: usize,
    swapped: bool,
    /// The op that each argument must have.
    ops: Vec<Option<String>>,
}

/// Writes `pub static RULES: RuleSet` and all that it refers to.
pub fn rule_set(language: &Language, helpers: &GraphHelpers, rules: &[Rule]) -> Result<String, Vec<Error>> {
    let (mut out, mut errors) = (String::new(), Vec::new());
    let mut by_op: BTreeMap<String, Vec<Candidate>> = BTreeMap::new();
    let mut by_block: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, rule) in rules.iter().enumerate() {
        let written = Checked::strict(language, rule).and_then(|checked| {
            let (matcher, op) = (Matcher::new(MatcherHost { language, helpers }), &checked.left.op);
            Ok(match checked.subject {
                Subject::Value => {
                    let row = language.op(op).expect("a checked op exists");
                    by_op.entry(row.variant()).or_default().extend(candidates(language, row, rule, index));
                    ("v: ValueId, a0: ValueId, a1: ValueId", matcher.value_rule(&checked)?)
                }
                Subject::Branch { swaps } => {
                    let row = language.block(op).expect("a checked block exists");
                    by_block.entry(row.variant()).or_default().push(index);
                    ("b: BlockId", matcher.block_rule(&checked, row, swaps)?)
                }
            })
        });
        match written {
            Ok((params, body)) => {
                emit!(out, "// {}\nfn rule{index}(cx: &mut Rewriter, {params}) -> bool {{\n{body}}}", rule.place)
            }
            Err(problem) => errors.push(rule.place.error(format!("{problem}\n    {}", rule.text))),
        }
    }
    if !errors.is_empty() {
        errors.dedup_by(|a, b| a.place == b.place);
        return Err(errors);
    }
    write_values(&mut out, &by_op);
    write_blocks(&mut out, &by_block);
    emit!(out, "pub static RULES: RuleSet = RuleSet {{ value, block, origins: &[");
    for rule in rules {
        emit!(out, "Origin {{ file: {:?}, line: {} }},", rule.place.file, rule.place.line);
    }
    emit!(out, "] }};");
    Ok(out)
}

fn candidates(language: &Language, row: &Row, rule: &Rule, index: usize) -> Vec<Candidate> {
    let op_of = |arg: &Pattern| match arg {
        Pattern::Node(node) if row.variadic.is_none() => language.op(&node.op).map(Row::variant),
        _ => None,
    };
    let ops: Vec<Option<String>> = rule.left.args.iter().map(op_of).collect();
    let mut candidates = vec![Candidate { rule: index, swapped: false, ops: ops.clone() }];
    let is_symmetric = ops.iter().all(Option::is_none) && rule.guard.is_none() && !repeats_a_name(&rule.left.args);
    if row.has("commutative") && ops.len() >= 2 && !is_symmetric {
        let mut ops = ops;
        ops.swap(0, 1);
        candidates.push(Candidate { rule: index, swapped: true, ops });
    }
    candidates
}

fn repeats_a_name(args: &[Pattern]) -> bool {
    let names: Vec<&String> =
        args.iter().filter_map(|arg| if let Pattern::Name(name) = arg { Some(name) } else { None }).collect();
    names.iter().enumerate().any(|(index, name)| names[..index].contains(name))
}

fn write_values(out: &mut String, by_op: &BTreeMap<String, Vec<Candidate>>) {
    emit!(out, "fn value(cx: &mut Rewriter, v: ValueId) -> Option<u32> {{ match cx.op(v) {{");
    for op in by_op.keys() {
        emit!(out, "Op::{op} => value_{op}(cx, v),");
    }
    emit!(out, "_ => None }} }}");
    for (op, candidates) in by_op {
        emit!(out, "#[inline(never)]\nfn value_{op}(cx: &mut Rewriter, v: ValueId) -> Option<u32> {{");
        for chunk in candidates.chunks(MASK_BITS) {
            emit!(out, "let mask = {:#x}u64", u64::MAX >> (MASK_BITS - chunk.len()));
            for position in 0..chunk.iter().map(|candidate| candidate.ops.len()).max().unwrap_or(0) {
                write_mask(out, chunk, position);
            }
            let entry =
                |&Candidate { rule, swapped, .. }: &Candidate| format!("Candidate(rule{rule}, {rule}, {swapped})");
            let entries: Vec<String> = chunk.iter().map(entry).collect();
            emit!(
                out,
                ";\nif let Some(rule) = cx.try_rules(v, mask, &[{}]) {{ return Some(rule); }}",
                entries.join(", ")
            );
        }
        emit!(out, "None }}");
    }
}

fn write_mask(out: &mut String, candidates: &[Candidate], position: usize) {
    let (mut any, mut by_op) = (0u64, BTreeMap::<&str, u64>::new());
    for (bit, candidate) in candidates.iter().enumerate() {
        match candidate.ops.get(position).and_then(Option::as_deref) {
            Some(op) => *by_op.entry(op).or_default() |= 1 << bit,
            None => any |= 1 << bit,
        }
    }
    if !by_op.is_empty() {
        let arms: Vec<String> = by_op.iter().map(|(op, mask)| format!("Op::{op} => {:#x}", mask | any)).collect();
        emit!(out, "& match cx.op(cx.arg(v, {position})) {{ {}, _ => {any:#x} }}", arms.join(", "));
    }
}

fn write_blocks(out: &mut String, by_block: &BTreeMap<String, Vec<usize>>) {
    emit!(out, "fn block(cx: &mut Rewriter, b: BlockId) -> Option<u32> {{ match cx.kind(b) {{");
    for (kind, rules) in by_block {
        emit!(out, "BlockKind::{kind} => {{");
        for rule in rules {
            emit!(out, "if rule{rule}(cx, b) {{ return Some({rule}); }}");
        }
        emit!(out, "}}");
    }
    emit!(out, "_ => {{}} }} None }}");
}
