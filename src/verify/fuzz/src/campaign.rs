//! Rounds of random cases, and what they have shown of ingot's own rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use ingot_base::{DataLayout, Session, word_size};
use ingot_ops::Arch;
use ingot_opt::{PIPELINE, Stage};
use ingot_prove::{Group, Model, Random, Suite};
use ingot_rulegen::syntax::Rule;
use ingot_rules::{Origin, Phase, RuleText};
use rayon::prelude::*;

use crate::program::{self, OBJECT, WORDS};
use crate::{Case, Failure, Step, instance, loops};

const INSTANCES: usize = 6;
const PROGRAMS: usize = 200;
const LOOPS: usize = 50;
const MAX_CHOICES: usize = 500;
const NUMBERS: [i64; 12] = [0, 1, 2, 3, 4, 7, -1, 255, 1 << 31, i64::MAX, i64::MIN, 0x0123_4567_89ab_cdef];

/// The session of the cases whose words have 32 bits. It is never freed, since failures keep its handles.
pub static NARROW: LazyLock<Session> = LazyLock::new(|| Session::with_layout(DataLayout::BITS_32));

/// Why a rule was never applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    /// Each function that was built for it was rewritten by another rule, and most often by this one.
    Shadowed(Origin),
    Unmatched,
}

#[derive(Default)]
pub struct Campaign {
    pub functions: usize,
    pub failures: Vec<Failure>,
    fired: BTreeSet<Origin>,
    /// For each rule, how often each was the first to apply to one of its instances, and how often none was.
    rivals: BTreeMap<Origin, BTreeMap<Option<Origin>, usize>>,
}

impl Campaign {
    /// Some instances of each rule in `own`, some programs and some loops. The cases follow from the seed alone.
    pub fn round(&mut self, own: &Suite, seed: u64) {
        let rules: Vec<_> = own.rules().collect();
        let mut random = Random(seed);
        let seeds: Vec<u64> = (0..rules.len() + PROGRAMS + LOOPS).map(|_| random.word()).collect();
        let work = |(index, &seed): (usize, &u64)| {
            let (mut part, random) = (Campaign::default(), &mut Random(seed));
            match rules.get(index) {
                Some((group, rule)) => part.instances(group, rule, random),
                None if index >= rules.len() + PROGRAMS => {
                    part.functions = 1;
                    let checked = check_loop(random, &mut |origin| part.fired.extend([origin]));
                    part.failures.extend(checked.err().map(|failure| *failure));
                }
                None => {
                    let choices: Vec<u8> = (0..random.below(MAX_CHOICES)).map(|_| random.word() as u8).collect();
                    part.functions = 1;
                    let session = if random.one_in(4) { NARROW.clone() } else { Session::current() };
                    let checked = session.enter(|| check_program(&choices, random, &mut |it| part.fired.extend([it])));
                    part.failures.extend(checked.err().map(|failure| *failure));
                }
            }
            part
        };
        for part in seeds.par_iter().enumerate().map(work).collect::<Vec<_>>() {
            self.absorb(part);
        }
    }

    fn absorb(&mut self, part: Campaign) {
        self.functions += part.functions;
        self.failures.extend(part.failures);
        self.fired.extend(part.fired);
        for (origin, rivals) in part.rivals {
            let known = self.rivals.entry(origin).or_default();
            rivals.into_iter().for_each(|(rival, count)| *known.entry(rival).or_default() += count);
        }
    }

    /// Takes a few instances of one of ingot's own rules through its phase, and those that follow.
    pub fn instances(&mut self, group: &Group, rule: &Rule, random: &mut Random) {
        let Some(file) = ingot_rules::FILES.iter().find(|file| file.file == &*rule.place.file) else { return };
        let models = group.models_for(rule);
        // Where both would do, the narrow model is the last.
        let model = if file.set == "halves" || random.one_in(4) { models[models.len() - 1] } else { models[0] };
        let session = if model.is_narrow() { NARROW.clone() } else { Session::current() };
        session.enter(|| self.instances_in(model, file, rule, random));
    }

    fn instances_in(&mut self, model: &Model, file: &RuleText, rule: &Rule, random: &mut Random) {
        let rivals = self.rivals.entry(Origin { file: file.file, line: rule.place.line }).or_default();
        for values in ingot_prove::instances(model, rule, random.word(), INSTANCES) {
            let (arch, mut phases) = match (file.arch, file.set) {
                ("amd64", _) => (Arch::Amd64, vec![amd64(random)]),
                ("arm64", _) => (Arch::Arm64, vec![Phase::Arm64]),
                ("riscv64", _) => (Arch::Riscv64, vec![riscv64(random)]),
                ("i386", _) => (Arch::I386, vec![Phase::I386]),
                ("arm", _) => (Arch::Arm, vec![arm(random)]),
                (_, "halves") => (Arch::Generic, vec![Phase::Halves, Phase::TidyHalves]),
                (_, "divisible") => (Arch::Generic, vec![Phase::Divisible, Phase::Divmod]),
                (_, "divmod") => (Arch::Generic, vec![Phase::Divmod]),
                _ => (Arch::Generic, vec![Phase::Generic]),
            };
            let case = instance::case(arch, rule, &values, random);
            let Some(case) = case.filter(|case| ingot_ssa::verify(&case.func).is_ok()) else { continue };
            // Only the convention can split a parameter or a result of two words.
            let mut types = case.func.sig.param_values().chain(case.func.sig.result_values());
            if arch == Arch::Generic && types.all(|(ty, _)| ty.is_float() || ty.size() <= word_size()) {
                phases.extend((word_size() < 8).then_some(Phase::Halves).into_iter().chain([any_target(random)]));
            }
            let mut first = None;
            let checked = case.check(&phases.into_iter().map(Step::Rules).collect::<Vec<_>>(), &mut |origin| {
                first = first.or(Some(origin));
                self.fired.insert(origin);
            });
            *rivals.entry(first).or_default() += 1;
            self.functions += 1;
            if let Err(failure) = checked {
                return self.failures.push(*failure);
            }
        }
    }

    /// The number of written rules that were tried.
    pub fn rule_count(&self) -> usize {
        self.rivals.len()
    }

    pub fn silent_rules(&self) -> impl Iterator<Item = (Origin, Silence)> {
        self.rivals.iter().filter(|(origin, _)| !self.fired.contains(origin)).map(|(&origin, rivals)| {
            let commonest = rivals.iter().max_by_key(|(_, count)| **count).and_then(|(rival, _)| *rival);
            (origin, commonest.filter(|_| !rivals.contains_key(&None)).map_or(Silence::Unmatched, Silence::Shadowed))
        })
    }
}

fn amd64(random: &mut Random) -> Phase {
    Phase::Amd64(random.pick(&[1, 3]))
}

fn riscv64(random: &mut Random) -> Phase {
    Phase::Riscv64(random.pick(&[1, 2]))
}

fn arm(random: &mut Random) -> Phase {
    Phase::Arm(random.pick(&[1, 2]))
}

fn any_target(random: &mut Random) -> Phase {
    if word_size() < 8 {
        return if random.one_in(2) { Phase::I386 } else { arm(random) };
    }
    let choices = [amd64(random), Phase::Arm64, riscv64(random)];
    random.pick(&choices)
}

/// Takes the program that `choices` describe through each pass, then through the compiler for each target.
pub fn check_program(choices: &[u8], random: &mut Random, fired: &mut dyn FnMut(Origin)) -> Result<(), Box<Failure>> {
    let (func, callees) = program::module(choices);
    let arguments = |random: &mut Random| {
        let second = if random.one_in(10) { 0 } else { Case::buffer() + random.pick(&[0, OBJECT]) };
        let length = random.below(2 * WORDS as usize + 1) as u64;
        vec![Case::buffer(), second, length, random.pick(&NUMBERS) as u64, random.pick(&NUMBERS) as u64]
    };
    let mut case = Case {
        func,
        callees,
        inputs: (0..4).map(|_| arguments(random)).collect(),
        is_boundless: false,
        buffer_size: Case::USUAL_BUFFER,
    };
    let passes =
        |stage| PIPELINE.iter().filter(move |row| row.stage == stage).filter_map(|row| row.pass).map(Step::Pass);
    let steps = passes(Stage::Early).chain([Step::Inline]).chain(passes(Stage::Early)).chain(passes(Stage::Late));
    case.check(&steps.collect::<Vec<_>>(), fired)?;
    case.func = case.check(&[Step::Pipeline], fired)?;
    if word_size() < 8 {
        let level = random.pick(&[1, 2]);
        case.func = case.check(&[Step::Compile("386", 1), Step::Compile("arm", level), Step::Halves], fired)?;
        return [Phase::I386, Phase::Arm(level)]
            .into_iter()
            .try_for_each(|it| case.check(&[Step::Rules(it)], fired).map(drop));
    }
    let level = random.pick(&[1, 3]);
    case.check(&[Step::Compile("amd64", level), Step::Rules(Phase::Amd64(level))], fired)?;
    case.check(&[Step::Compile("riscv64", level), Step::Rules(Phase::Riscv64(level))], fired)?;
    case.check(&[Step::Compile("arm64", 1), Step::Rules(Phase::Arm64)], fired).map(drop)
}

/// Takes a random loop through the late passes and the compiler for one target. Says whether it was vectorised.
pub fn check_loop(random: &mut Random, fired: &mut dyn FnMut(Origin)) -> Result<bool, Box<Failure>> {
    let (arch, level) = random.pick(&[("amd64", 1), ("amd64", 3), ("arm64", 1)]);
    let selection = if arch == "amd64" { Phase::Amd64(level) } else { Phase::Arm64 };
    let is_wide = !random.one_in(3);
    let steps = [Step::Vectorise { arch, level, is_wide }, Step::Compile(arch, level), Step::Rules(selection)];
    let func = loops::case(random).check(&steps, fired)?;
    Ok(func.live_values().any(|value| func[value].ty.is_vector()))
}
