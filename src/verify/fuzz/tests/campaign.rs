use ingot_base::Name;
use ingot_fuzz::{Campaign, Case, Step, check_loop};
use ingot_ops::Arch;
use ingot_opt::Pass;
use ingot_prove::{Random, Suite};
use ingot_ssa::{Op, parse};

/// `INGOT_SEED` chooses the cases, and `INGOT_ROUNDS` how many.
#[test]
fn rules_and_passes_keep_the_meaning_of_random_functions() {
    let setting = |name| std::env::var(name).map_or(1, |text| text.parse::<u64>().unwrap());
    let (own, mut campaign) = (Suite::own(None).unwrap(), Campaign::default());
    (0..setting("INGOT_ROUNDS")).for_each(|round| campaign.round(&own, setting("INGOT_SEED") + round));
    let shown: String =
        campaign.failures.iter().take(30).map(|failure| format!("{}\n", failure.clone().shrunk())).collect();
    assert!(campaign.failures.is_empty(), "{} failures:\n{shown}", campaign.failures.len());
    let silent: Vec<_> = campaign.silent_rules().collect();
    assert!(
        silent.len() * 10 < campaign.rule_count(),
        "of {} rules, these never fired: {silent:#?}",
        campaign.rule_count()
    );
}

#[test]
fn random_loops_keep_their_meaning_and_many_are_vectorised() {
    let setting = |name| std::env::var(name).map_or(1, |text| text.parse::<u64>().unwrap());
    let (first, count) = (setting("INGOT_SEED") << 32, 100 * setting("INGOT_ROUNDS"));
    let check =
        |seed| check_loop(&mut Random(seed), &mut |_| {}).unwrap_or_else(|failure| panic!("{}", failure.shrunk()));
    let vectorised = (first..first + count).filter(|&seed| check(seed)).count();
    assert!(3 * vectorised as u64 > count, "only {vectorised} of {count}");
    println!("{vectorised} of {count} are vectorised");
}

#[test]
fn a_condition_on_floats_is_not_given_a_comparison_that_may_be_inverted() {
    let (own, mut campaign) = (Suite::own(None).unwrap(), Campaign::default());
    let rules: Vec<_> = own.rules().filter(|(_, rule)| rule.text.contains("(LessThanF f)")).collect();
    assert!(!rules.is_empty());
    for (group, rule) in rules {
        (0..500).for_each(|seed| campaign.instances(group, rule, &mut Random(seed)));
    }
    assert!(campaign.failures.is_empty(), "{}", campaign.failures[0]);
}

static WRONG: Pass = Pass {
    step: ingot_opt::Step::Generic,
    summary: "",
    description: "",
    run: |func| {
        func.values.values_mut().filter(|value| value.op == Op::Xor64).for_each(|value| value.op = Op::Or64);
        false
    },
};

#[test]
fn a_wrong_pass_is_caught_and_its_function_shrunk() {
    let text = "func f(x: i64, y: i64) -> i64 {
        If (Less64 x y) -> low high
    low:
        Ret (Add64 (Mul64 (Xor64 (Sub64 x (Const64 [0])) y) (Const64 [3])) x)
    high:
        Ret (Neg64 y)
    }";
    let func = parse(Name::from("f.ssa"), text, Arch::Generic).unwrap().remove(0);
    let case =
        Case { func, callees: vec![], inputs: vec![vec![1, 3]], is_boundless: false, buffer_size: Case::USUAL_BUFFER };
    let failure = case.check(&[Step::Pass(&WRONG)], &mut |_| {}).unwrap_err().shrunk();
    let read_back = parse(Name::from("f.ssa"), &failure.to_string(), Arch::Generic).unwrap().remove(0);
    let ops: Vec<Op> = read_back.live_values().map(|value| read_back[value].op).collect();
    assert_eq!(ops, [Op::InitMem, Op::Arg, Op::Arg, Op::Xor64, Op::MakeResult], "{failure}");
}
