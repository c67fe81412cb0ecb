//! The lemmas of division are proved before they are used, and that proof can fail.

use ingot_prove::{Lemma, are_theorems_proved};
use ingot_rulegen::meaning::{Language, Sort};
use ingot_rulegen::table::Table;

use crate::SOLVER;

const LEMMAS: &str = include_str!("../../model/division.ops");

fn is_proved(text: &str, name: &'static str, operands: &[Sort], numbers: &[u32]) -> bool {
    let language = Language::new(&[Table::parse("generic", "division.ops", text).unwrap()], "generic").unwrap();
    Lemma { name, operands: operands.to_vec(), numbers: numbers.to_vec() }.is_proved_as(&language, &SOLVER).unwrap()
}

#[test]
fn a_lemma_is_proved_only_with_its_hypotheses() {
    assert!(are_theorems_proved(&SOLVER).unwrap());
    let (i64, u32, u64) = (Sort::I64, Sort::unsigned(32), Sort::U64);
    let cases: [(_, &[Sort], &[u32], _, _); 7] = [
        ("quotient", &[i64, i64, u32, u32], &[63, 63], "room < 0 ||", ""),
        ("quotient", &[u32, u32, u64, u64], &[35, 32], "m >> room != 0 ||", ""),
        ("quotient", &[u32, u32, u64, u64], &[35, 32], "power >> bits", "power >> (bits - 1)"),
        ("if_multiple", &[i64, i64, u64, u64], &[3], "(d > 1 || !is_signed(x))", "true"),
        ("reciprocal", &[u64], &[70, 6], "divisor == bit ||", ""),
        ("halves", &[u64, u64], &[], "c&1 != 0 ||", ""),
        ("remainder", &[i64, i64], &[], "c == 0 ||", ""),
    ];
    for (name, operands, numbers, right, wrong) in cases {
        assert!(is_proved(LEMMAS, name, operands, numbers), "{name}");
        assert!(!is_proved(&LEMMAS.replace(right, wrong), name, operands, numbers), "{name} without {right}");
    }
}
