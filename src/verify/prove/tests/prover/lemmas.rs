//! The lemmas of division as they are stated over bits: on all bytes, and on wider numbers at random.

use ingot_prove::Random;
use ingot_rulegen::meaning::{Elaborator, Evaluator, Item, Language, NoHost, Sort, Terms, World};
use ingot_rulegen::syntax::Expr;
use ingot_rulegen::table::Table;

/// Each lemma, with arguments that often satisfy its hypotheses.
const INSTANCES: &str = "
    d := unsigned(c) >> ctz(unsigned(c)); m := d*(2 - d*d); m := m*(2 - d*m); m := m*(2 - d*m); m := m*(2 - d*m);
    p := uint128(width(x) - 3 + places&3) + uint128(width(c) - clz(unsigned(c)));
    r := (uint128(1) << p) / uint128(unsigned(c)) + 1; half := (uint128(1) << p) / uint128(unsigned(c >> 1)) + 1;
    remainder(x, c) && multiples(x, c, unsigned(x), m*(2 - d*m)) &&
    quotient(x, c, p, uint64(x), uint64(r)) && quotient(x, c, p, widen(x), widen(like(x, r))) &&
    quotient(x, c, p, uint128(x), r) && halved_quotient(x, c, p, uint128(x >> 1), half)";

struct Inputs([u64; 3]);

impl World for Inputs {
    fn input(&mut self, index: u32) -> u128 {
        self.0[index as usize].into()
    }

    fn unspecified(&mut self, _: u32) -> u128 {
        unreachable!()
    }

    fn byte(&mut self, _: u32, _: u64) -> Option<u8> {
        None
    }
}

fn check(sort: Sort, samples: impl Iterator<Item = [u64; 3]>) {
    let table = Table::parse("generic", "division.ops", include_str!("../../model/division.ops")).unwrap();
    let (language, mut terms, mut host) = (Language::new(&[table], "generic").unwrap(), Terms::default(), NoHost);
    let inputs = [("x", sort), ("c", sort), ("places", Sort::U8)];
    let mut scope = inputs.map(|(name, sort)| (name.to_string(), Item::Term(terms.input(sort)))).to_vec();
    let mut elaborator = Elaborator::new(&language, &mut terms, &mut host);
    let lemmas = elaborator.expr_of(&Expr::parse(INSTANCES).unwrap(), &mut scope, Sort::Bool).unwrap();
    for sample in samples {
        assert_eq!(Evaluator::new(&terms, &mut Inputs(sample)).bits(lemmas), Some(1), "{sort}: {sample:x?}");
    }
}

#[test]
fn the_lemmas_hold() {
    let mut random = Random(1);
    for signed in [false, true] {
        check(Sort::Int { bits: 8, signed }, (0..1 << 16).map(|both| [both >> 8, both & 255, random.word()]));
        for bits in [16, 32, 64] {
            let near_a_multiple = |_| {
                let (c, end) =
                    (random.integer(bits) & u64::MAX >> (64 - bits), u64::MAX >> (64 - bits + u32::from(signed)));
                let x = random.pick(&[end, end / 3]) / c.max(1) * c;
                [random.near(if signed && c % 3 == 0 { x.wrapping_neg() } else { x }), c, random.word()]
            };
            check(Sort::Int { bits, signed }, (0..10_000).map(near_a_multiple));
        }
    }
}
