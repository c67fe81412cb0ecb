//! The lemmas of `model/division.ops`, and their proofs from the theorems of `model/division.smt2`.

use std::sync::LazyLock;

use ingot_rulegen::meaning::{Elaborator, Item, Language, NoHost, Sort, Term, Terms};
use ingot_rulegen::table::{GENERIC, Table};

use crate::claim::Claim;
use crate::smt::{self, Answer, Effort};
use crate::{Solver, SolverError};

static LEMMAS: LazyLock<Language> = LazyLock::new(|| {
    let table = Table::parse(GENERIC, "division.ops", include_str!("../model/division.ops"));
    table.and_then(|table| Language::new(&[table], GENERIC)).expect("the lemmas are well formed")
});

static ARITHMETIC: LazyLock<Arithmetic> = LazyLock::new(|| Arithmetic::parse(include_str!("../model/division.smt2")));

/// A lemma at certain widths and numbers, which is to hold of all operands.
#[derive(Clone, Debug)]
pub struct Lemma {
    pub name: &'static str,
    pub operands: Vec<Sort>,
    /// Each is below 128.
    pub numbers: Vec<u32>,
}

impl Lemma {
    /// `None` if it does not take operands of these sorts.
    pub(crate) fn applied_to(&self, terms: &mut Terms, operands: &[Term]) -> Option<Term> {
        self.stated_in(&LEMMAS, terms, operands)
    }

    fn stated_in(&self, language: &Language, terms: &mut Terms, operands: &[Term]) -> Option<Term> {
        let numbers: Vec<Term> = self.numbers.iter().map(|&number| terms.constant(number.into(), Sort::I64)).collect();
        let args = operands.iter().chain(&numbers).copied().map(Item::Term).collect();
        let mut host = NoHost;
        let mut elaborator = Elaborator::new(language, terms, &mut host);
        elaborator.call(self.name, args).and_then(|item| elaborator.term_of(&item, Sort::Bool)).ok()
    }

    /// Whether it follows from the theorems, which [`are_theorems_proved`] must vouch for.
    pub(crate) fn is_proved(&self, solver: &Solver) -> Result<bool, SolverError> {
        self.is_proved_as(&LEMMAS, solver)
    }

    /// As it is stated in `language`.
    pub fn is_proved_as(&self, language: &Language, solver: &Solver) -> Result<bool, SolverError> {
        let mut claim = Claim::default();
        let operands: Vec<Term> = self.operands.iter().map(|&sort| claim.terms.input(sort)).collect();
        let Some(lemma) = self.stated_in(language, &mut claim.terms, &operands) else { return Ok(false) };
        claim.goals.push((String::new(), lemma));
        if claim.is_trivial() {
            return Ok(true);
        }
        let relevant = claim.relevant();
        let operand = |term: &Term| if relevant.contains(term) { format!("t{}", term.0) } else { "0".into() };
        let mut args: Vec<String> = operands.iter().map(operand).collect();
        let (first, last) = (self.operands[0], self.operands[self.operands.len() - 1]);
        args.extend([last.bits()].iter().chain(&self.numbers).map(|&exponent| smt::power(exponent)));
        if self.name.contains("multiple") {
            args.push((first.mask() >> u32::from(first.is_signed())).to_string());
        }
        let hint = format!("(assert (hint_{} {}))", self.name, args.join(" "));
        let query = format!("{}{}{hint}\n", ARITHMETIC.uninterpreted, smt::query_without_products(&claim));
        Ok(solver.check(&query, &[], Effort::Full)? == Answer::Unsat)
    }
}

pub fn are_theorems_proved(solver: &Solver) -> Result<bool, SolverError> {
    for query in &ARITHMETIC.proofs {
        if solver.check(query, &[], Effort::Full)? != Answer::Unsat {
            return Ok(false);
        }
    }
    Ok(true)
}

#[derive(Default)]
struct Arithmetic {
    /// Every theorem and hint, as a function over the integers.
    uninterpreted: String,
    /// For each theorem, a query for a counterexample.
    proofs: Vec<String>,
}

impl Arithmetic {
    fn parse(text: &str) -> Arithmetic {
        const UNKNOWN: &str =
            "(define-sort Num () Int)(declare-fun mul (Int Int) Int)(declare-fun quot (Int Int) Int)\n";
        const PRODUCT: &str = "(define-fun mul ((x Num) (y Num)) Num (* x y))";
        const QUOTIENT: &str = "(define-fun quot ((x Int) (y Int)) Int (div x y))";
        let code: Vec<&str> = text.lines().filter(|line| !line.starts_with(';')).collect();
        let (mut arithmetic, mut shared) =
            (Arithmetic { uninterpreted: UNKNOWN.into(), proofs: Vec::new() }, String::new());
        for entry in code.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()).map(|lines| lines.join(" ")) {
            let (head, rest) = entry[1..].split_once(" (").expect("an entry has parameters");
            let (kind, name) = head.split_once(' ').expect("an entry has a name");
            if kind == "define-fun" {
                arithmetic.uninterpreted += &entry;
                // What is written over `Num` serves the theorems too.
                shared.extend(entry.contains("Num").then_some(entry));
                continue;
            }
            let (params, body) = rest.split_once(')').expect("the parameters end");
            let each = |form: fn(&str) -> String| params.split(' ').map(form).collect::<String>();
            let prefix = if kind == "hint" { "hint_" } else { "" };
            arithmetic.uninterpreted +=
                &format!("(define-fun {prefix}{name} ({}) Bool {body}\n", each(|it| format!("({it} Num)")));
            let (sort, quotient) = match kind {
                "hint" => continue,
                "whole" => ("Int", QUOTIENT),
                _ => ("Real", ""),
            };
            let variables = each(|it| format!("(declare-const {it} Num)"));
            arithmetic.proofs.push(format!(
                "(define-sort Num () {sort}){PRODUCT}{quotient}{shared}{variables}(assert (not {body})\n"
            ));
        }
        arithmetic
    }
}
