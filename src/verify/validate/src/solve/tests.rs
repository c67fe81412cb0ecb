//! No way of proving proves what a sample refutes.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::Duration;

use ingot_prove::{Answer, Solver};
use proptest::prelude::*;

use super::cone::Cone;
use super::{bits, integers, orderings};
use crate::term::tests::{Choice, Expressions, choices, config};
use crate::term::{Term, Terms};

static SOLVER: LazyLock<Solver> = LazyLock::new(|| Solver::start(Duration::from_secs(1), None).unwrap());

/// Facts that hold in a sample, among them one about the value of each term, and a goal that does not.
fn false_claim(seed: u64, choices: Vec<Choice>, pins_values: bool) -> Option<(Terms, Vec<Term>, Term)> {
    let mut all = Expressions::new(seed);
    let made = Vec::from_iter(choices.into_iter().filter_map(|choice| all.add(choice)));
    let (mut terms, mut facts) = (all.terms, Vec::new());
    for (index, (term, value)) in all.made.into_iter().enumerate().filter(|_| !made.is_empty()) {
        let same = terms.constant(value, terms.width(term));
        facts.push(match (seed >> (2 * index % 64)) % 4 {
            _ if pins_values || terms.width(term) == 1 => terms.equal(term, same),
            0 => terms.equal(term, same),
            1 => terms.at_most(term, same, index % 2 == 0),
            2 => terms.at_most(same, term, index % 2 == 0),
            _ => continue,
        });
    }
    let last = facts.pop()?;
    let goal = terms.not(last);
    Some((terms, facts, goal))
}

proptest! {
    #![proptest_config(config(6000))]

    #[test]
    fn the_search_proves_nothing_false(seed: u64, choices in choices(16)) {
        if let Some((terms, facts, goal)) = false_claim(seed, choices, false) {
            let cone = Cone::around(&terms, goal, &facts, 200);
            prop_assert!(!orderings::proves(&terms, &cone, &facts, goal, &Cell::new(30_000)));
        }
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn no_query_rules_out_what_happens(seed: u64, choices in choices(20)) {
        if let Some((terms, facts, goal)) = false_claim(seed, choices, true) {
            let cone = Cone::around(&terms, goal, &facts, 200);
            for query in [bits::query(&terms, &cone, &facts, goal), integers::query(&terms, &cone, &facts, goal).0] {
                prop_assert_ne!(SOLVER.check_in_scope(&query, &[], 0.02).unwrap(), Answer::Unsat, "{}", query);
            }
        }
    }
}
