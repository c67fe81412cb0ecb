//! The checks can fail: ingot's rules, each broken in one small way, are caught.
//! `INGOT_MUTANTS` sets how many are made, and `INGOT_SEED` which.

use std::collections::HashSet;

use ingot_prove::{Random, Report, Status, Suite, Waivers};
use ingot_rulegen::syntax::{Expr, Node, Pattern, Rest, Rule};
use ingot_rulegen::table::{Operand, Row, Table};

use crate::SOLVER;

fn visit(node: &mut Node, action: &mut impl FnMut(&mut Node)) {
    action(node);
    for arg in &mut node.args {
        if let Pattern::Node(inner) = arg {
            visit(inner, action);
        }
    }
}

/// Applies `change` to one of the nodes that `suits`.
fn change_one(
    root: &mut Node,
    random: &mut Random,
    suits: fn(&Node) -> bool,
    change: impl Fn(&mut Node),
) -> Option<()> {
    let mut count = 0;
    visit(root, &mut |node| count += usize::from(suits(node)));
    let mut chosen = (count > 0).then(|| random.below(count))? as isize;
    visit(root, &mut |node| {
        if suits(node) {
            chosen -= 1;
            if chosen == -1 {
                change(node);
            }
        }
    });
    Some(())
}

fn without_a_conjunct(guard: Expr, random: &mut Random) -> Option<Expr> {
    match guard {
        Expr::Binary("&&", first, _) if random.one_in(2) => Some(*first),
        Expr::Binary("&&", first, last) => {
            Some(without_a_conjunct(*first, random).map_or(*last.clone(), |rest| Expr::Binary("&&", rest.into(), last)))
        }
        _ => None,
    }
}

fn mutant(rule: &Rule, random: &mut Random) -> Option<Rule> {
    let mut rule = rule.clone();
    let (kind, step) = (random.below(4), random.pick(&["+", "-"]));
    let shift = |node: &mut Node| {
        node.aux_int = node.aux_int.take().map(|old| Expr::Binary(step, old.into(), Expr::Int(1).into()))
    };
    let how = match (kind, &mut rule.right) {
        (0, Pattern::Node(right)) => {
            change_one(right, random, |node| node.args.len() > 1, |node| node.args.swap(0, 1))?;
            "two operands swapped"
        }
        (1, Pattern::Node(right)) => {
            change_one(right, random, |node| node.aux_int.is_some(), shift)?;
            "a constant on the right off by one"
        }
        (2, _) => {
            change_one(&mut rule.left, random, |node| matches!(node.aux_int, Some(Expr::Int(_))), shift)?;
            "a constant on the left off by one"
        }
        _ => {
            rule.guard = without_a_conjunct(rule.guard.take()?, random);
            "a guard dropped"
        }
    };
    rule.text = format!("with {how}: {}", rule.text);
    Some(rule)
}

/// About `wanted` different mutants, from each file in proportion to its rules.
fn mutants(wanted: usize, random: &mut Random) -> Suite {
    let (mut suite, mut seen) = (Suite::own(None).unwrap(), HashSet::new());
    let total = suite.count();
    for group in &mut suite.groups {
        let originals: Vec<Rule> = group.rules.drain(..).flatten().collect();
        let drawn = (0..10 * originals.len()).filter_map(|_| mutant(&originals[random.below(originals.len())], random));
        let different = drawn.filter(|rule| seen.insert(format!("{:?}", (&rule.left, &rule.guard, &rule.right))));
        group.rules.extend(different.take((wanted * originals.len()).div_ceil(total)).map(Ok));
    }
    suite
}

#[test]
fn broken_rules_are_caught() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<usize>().unwrap());
    let wanted = setting("INGOT_MUTANTS", 600);
    let suite = mutants(wanted, &mut Random(setting("INGOT_SEED", 1) as u64));
    let fuzzed = suite.judge(0, |model, rule| Ok::<_, ()>(ingot_prove::test(model, rule, 7, 2000))).unwrap();
    let proved = suite.judge(0, |model, rule| ingot_prove::prove(model, rule, &SOLVER)).unwrap();
    let solved = suite.judge(0, |model, rule| ingot_prove::solve(model, rule, &SOLVER)).unwrap();

    let runs = [&fuzzed, &proved, &solved];
    let is_refuted = |run: &Vec<ingot_prove::Finding>, index: usize| run[index].verdict.status == Status::Refuted;
    let broken: Vec<usize> = (0..proved.len()).filter(|&index| runs.iter().any(|run| is_refuted(run, index))).collect();
    let [by_fuzzer, by_prover, by_solver] =
        runs.map(|run| broken.iter().filter(|&&index| is_refuted(run, index)).count());
    println!("{}", Report { findings: &proved, waivers: &Waivers::default() }.summary());
    println!("of {} broken: prove {by_prover}, its solver alone {by_solver}, fuzz {by_fuzzer}", broken.len());
    for (name, run) in ["fuzz", "prove", "the solver"].into_iter().zip(runs) {
        for finding in broken.iter().filter(|&&index| !is_refuted(run, index)).map(|&index| &run[index]) {
            println!("{name} missed {}: {}", finding.place, finding.rule);
            assert_ne!(finding.verdict.status, Status::Proved);
        }
    }
    assert!(broken.len() * 2 >= wanted, "too few mutants change what a rule does");
    assert_eq!(by_prover, broken.len());
    assert!(by_fuzzer * 100 >= broken.len() * 95);
}

/// Each of these mutants is wrong by construction, so a blind spot that all the judges share cannot hide it.
fn assert_all_caught(least: usize, mutate: impl Fn(&Rule, &[Row]) -> Vec<Rule>) {
    let mut suite = Suite::own(None).unwrap();
    for group in &mut suite.groups {
        let tables = ingot_ops::TABLES.iter().filter(|(arch, _)| ["generic", &group.arch].contains(arch));
        let rows: Vec<Row> = tables.flat_map(|(arch, text)| Table::parse(arch, arch, text).unwrap().ops).collect();
        group.rules = group.rules.iter().flatten().flat_map(|rule| mutate(rule, &rows)).map(Ok).collect();
    }
    // The prover would prove a mutant's value before it came to its duties.
    let judge = |model: &_, rule: &_| match ingot_prove::test(model, rule, 0, 100) {
        verdict if verdict.status >= Status::Invalid => Ok(verdict),
        _ => ingot_prove::prove(model, rule, &SOLVER),
    };
    let findings = suite.judge(0, judge).unwrap();
    let missed: Vec<_> = findings.iter().filter(|finding| finding.verdict.status < Status::Invalid).collect();
    println!("{} mutants", findings.len());
    assert!(missed.is_empty() && findings.len() >= least, "of {}: {missed:#?}", findings.len());
}

fn conjuncts(guard: &Expr) -> Vec<&Expr> {
    if let Expr::Binary("&&", x, y) = guard { [conjuncts(x), conjuncts(y)].concat() } else { vec![guard] }
}

#[test]
fn a_dropped_guard_on_the_graph_is_caught() {
    assert_all_caught(100, |rule, rows| {
        let (all, mut touch_memory) = (rule.guard.as_ref().map(conjuncts).unwrap_or_default(), Vec::new());
        visit(&mut rule.left.clone(), &mut |node| {
            if rows.iter().any(|row| row.name == node.op && row.takes_memory()) {
                touch_memory.extend(node.name.clone().map(Expr::Name));
            }
        });
        let decides_truth = |conjunct: &Expr| match conjunct {
            Expr::Call(helper, _) => helper.starts_with("canMergeLoad") || helper == "hasSSE4",
            Expr::Binary(_, x, _) => match &**x {
                Expr::Member(value, member, _) => member == "Uses" && touch_memory.contains(value),
                other => *other == Expr::Name("level".into()),
            },
            _ => false,
        };
        let without = |dropped: &&Expr| {
            let rest = all.iter().filter(|conjunct| *conjunct != dropped).map(|&conjunct| conjunct.clone());
            Rule { guard: rest.reduce(|x, y| Expr::Binary("&&", x.into(), y.into())), ..rule.clone() }
        };
        all.iter().filter(|conjunct| decides_truth(conjunct)).map(without).collect()
    });
}

#[test]
fn a_swapped_twin_is_caught() {
    assert_all_caught(100, |rule, rows| {
        let is_effect = |row: &&Row| !row.is_generic() && (row.has("atomic") || row.has("twin"));
        let Pattern::Node(right) = &rule.right else { return Vec::new() };
        // An exchange is a store too.
        let is_subject = |row: &&Row| row.name == right.op && !rule.left.op.starts_with("AtomicStore");
        let Some(own) = rows.iter().filter(is_effect).find(is_subject) else { return Vec::new() };
        let others = rows
            .iter()
            .filter(is_effect)
            .filter(|row| row.name != own.name && (row.args.len(), row.result) == (own.args.len(), own.result));
        let swapped = others.map(|other| Pattern::Node(Node { op: other.name.clone(), ..(**right).clone() }.into()));
        swapped.map(|right| Rule { right, ..rule.clone() }).collect()
    });
}

#[test]
fn a_changed_type_is_caught() {
    assert_all_caught(100, |rule, rows| {
        let mut rule = rule.clone();
        let Pattern::Node(right) = &mut rule.right else { return Vec::new() };
        let Some(row) = rows.iter().find(|row| row.name == right.op) else { return Vec::new() };
        let wrong = match row.result {
            Operand::F32 | Operand::F64 => "UInt64",
            Operand::I32 if row.is_generic() => "UInt16",
            Operand::I64 => "Ptr",
            _ => return Vec::new(),
        };
        right.ty = Some(Expr::Member(Expr::Name("typ".into()).into(), wrong.into(), Vec::new()));
        if right.rest == Rest::None { vec![rule] } else { Vec::new() }
    });
}
