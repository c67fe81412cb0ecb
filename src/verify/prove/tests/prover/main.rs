//! The prover, on ingot's own rules and on rules whose verdicts are known. It needs z3.

mod lemmas;
mod mutants;
mod verdicts;

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use ingot_prove::{Report, Solver, Status, Suite, Waivers};

static SOLVER: LazyLock<Solver> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("proofs");
    Solver::start(Duration::from_secs(5), Some(&cache)).unwrap_or_else(|error| panic!("{error}"))
});

#[test]
fn own_rules_are_sound() {
    let findings = Suite::own(None).unwrap().judge(0, |model, rule| ingot_prove::prove(model, rule, &SOLVER)).unwrap();
    let (report, mut open) = (Report { findings: &findings, waivers: &Waivers::default() }, Vec::new());
    report.write_text(&mut open, Status::Bounded).unwrap();
    println!("{}{}", String::from_utf8(open).unwrap(), report.summary());
    assert_eq!(report.at_least(Status::Dead).count(), 0);
    assert!(report.at_least(Status::Bounded).count() * 100 <= findings.len(), "over 1% of the rules are not proved");
}
