//! Proves rules that divide, by adding lemmas to a claim and then forgetting what products and quotients do.
//!
//! A lemma is true of any arguments, so the choice of instances here can lose a proof but cannot make a false one.

use std::sync::LazyLock;

use ingot_rulegen::meaning::{Binary, Elaborator, Item, Language, NoHost, Node, Sort, Term};
use ingot_rulegen::table::{GENERIC, Table};

use crate::claim::{Claim, is_division};
use crate::{cases, congruence};

static LEMMAS: LazyLock<Language> = LazyLock::new(|| {
    let table = Table::parse(GENERIC, "division.ops", include_str!("../model/division.ops"));
    table.and_then(|table| Language::new(&[table], GENERIC)).expect("the lemmas are well formed")
});

const WIDE: Sort = Sort::unsigned(128);

/// The queries that justify the lemmas. Each must be unsatisfiable.
pub fn arithmetic() -> impl Iterator<Item = String> {
    let lemmas = include_str!("../model/division.smt2").lines().scan(String::new(), |known, line| {
        if line.is_empty() {
            known.clear();
        }
        let conclusion = line.strip_prefix("(have ").map(|rest| format!("{known}(assert (not {rest})\n"));
        if conclusion.is_none() && line.starts_with('(') {
            *known += line;
        }
        Some(conclusion)
    });
    lemmas.flatten()
}

/// Whether it divides a known number, besides dividing an unknown one.
pub fn divides_a_number(claim: &Claim) -> bool {
    let divisions = claim.relevant().into_iter().filter(|&term| is_division(&claim.terms, term));
    let dividends: Vec<bool> = divisions.map(|term| is_fixed(claim, claim.terms[term].operands()[0])).collect();
    dividends.contains(&true) && dividends.contains(&false)
}

/// Whether a term is known when the rule is applied.
fn is_fixed(claim: &Claim, term: Term) -> bool {
    claim.inputs_of(term).iter().all(|input| claim.constants.contains(input))
}

/// Claims without products or quotients that together imply this one.
pub fn with_lemmas(claim: &Claim) -> Option<Vec<Claim>> {
    let is_fixed = |term| is_fixed(claim, term);
    let (mut divisions, mut powers, mut products) = (Vec::new(), Vec::new(), Vec::new());
    for term in claim.relevant() {
        match claim.terms[term] {
            Node::Binary(_, x, y) if is_division(&claim.terms, term) => {
                if is_fixed(x) { &mut powers } else { &mut divisions }.push([x, y]);
            }
            Node::Binary(Binary::Mul, a, b) if claim.terms.sort(term).is_int() && is_fixed(a) != is_fixed(b) => {
                products.push(if is_fixed(b) { [a, b] } else { [b, a] });
            }
            _ => {}
        }
    }
    let (&[x, c], mut claim) = (divisions.first()?, claim.clone());
    let (constant, is_test) =
        (cases::factors(&claim).first().copied(), claim.terms.sort(*claim.left.first()?) == Sort::Bool);
    assume(&mut claim, "remainder", &[x, c]);
    let mut pattern: Option<fn(u32) -> u128> = None;
    for [a, b] in products {
        if is_test && assume(&mut claim, "multiples", &[x, c, a, b]) {
            pattern = Some(|place| u128::MAX << place << 1);
        }
        for &[power, divisor] in powers.iter().filter(|_| !is_test) {
            let Some(p) = exponent(&mut claim, power) else { continue };
            let whole = claim.terms.bits_of(c);
            let lemma = if divisor == claim.terms.convert(whole, WIDE) { "quotient" } else { "halved_quotient" };
            assume(&mut claim, lemma, &[x, c, p, a, b]);
            pattern = Some(|place| (1 << place) - 1);
        }
    }
    let abstraction = congruence::abstraction(&claim)?;
    let position = constant.and_then(|constant| claim.constants.iter().position(|&other| other == constant));
    Some(match position.zip(pattern) {
        Some((position, pattern)) => by_end_bit(&abstraction, abstraction.constants[position], pattern),
        None => vec![abstraction],
    })
}

/// Says whether the lemma takes arguments of these sorts.
fn assume(claim: &mut Claim, lemma: &str, args: &[Term]) -> bool {
    let mut host = NoHost;
    let mut elaborator = Elaborator::new(&LEMMAS, &mut claim.terms, &mut host);
    let instance = elaborator.call(lemma, args.iter().copied().map(Item::Term).collect());
    let instance = instance.and_then(|item| elaborator.term_of(&item, Sort::Bool)).ok();
    claim.assumptions.extend(instance);
    instance.is_some()
}

/// The p of 2^p.
fn exponent(claim: &mut Claim, power: Term) -> Option<Term> {
    match claim.terms[power] {
        _ if claim.terms.sort(power) != WIDE => None,
        Node::Const(value) => Some(claim.terms.constant(value.trailing_zeros().into(), WIDE)),
        Node::Binary(Binary::Shl, _, count) => Some(count),
        _ => None,
    }
}

/// A case for each place of the constant's lowest or highest set bit, which decides how far the rule shifts, and one
/// for zero. `free` gives the bits that may then be set too.
fn by_end_bit(claim: &Claim, constant: Term, free: fn(u32) -> u128) -> Vec<Claim> {
    let case = |place| {
        let mut case = claim.clone();
        let rest = case.terms.with_constant(Binary::And, constant, free(place));
        let shaped = case.terms.with_constant(Binary::Or, rest, 1 << place);
        case.substitute(constant, shaped);
        case.simplify();
        case
    };
    (0..claim.terms.sort(constant).bits()).map(case).chain([claim.at(constant, 0)]).collect()
}
