//! The prover, on ingot's own rules and on rules whose verdicts are known. It needs z3.

mod duties;
mod lemmas;
mod mutants;
mod verdicts;

use std::convert::Infallible;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use ingot_prove::{Dialect, Report, Solver, Status, Suite, Waivers};
use ingot_rulegen::table::{Row, Table};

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

/// A matcher tries both orders of such an op's arguments, and the prover only the one that is written.
#[test]
fn commutative_ops_commute() {
    let mut suite = Suite::default();
    for (arch, text) in ingot_ops::TABLES {
        let swap = |row: &Row| {
            let aux =
                [row.aux_int.as_ref().map(|_| "[n]"), row.aux.as_ref().map(|_| "{s}")].map(Option::unwrap_or_default);
            let (op, rest) = (format!("{} {}", row.name, aux.concat()), ["", " c", " c d"][row.args.len() - 2]);
            format!("({op} a b{rest}) => ({op} b a{rest})\n")
        };
        let rows = Table::parse(arch, arch, text).unwrap().ops;
        let rules: String = rows.iter().filter(|row| row.has("commutative")).map(swap).collect();
        suite.add(arch, Dialect::Ingot, arch, &rules).unwrap();
    }
    let Ok(findings) = suite.judge(0, |model, rule| Ok::<_, Infallible>(ingot_prove::test(model, rule, 0, 200)));
    let open: Vec<_> = findings.iter().filter(|finding| finding.verdict.status != Status::Tested).collect();
    assert!(open.is_empty() && findings.len() > 100, "{open:#?}");
}
