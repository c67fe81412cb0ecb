//! The rules of a run, each with the model that judges it.

use std::time::{Duration, Instant};

use ingot_rulegen::syntax::{Rule, RuleFile};
use ingot_rulegen::{Error, Place};
use rayon::prelude::*;

use crate::statement::may_match;
use crate::{Dialect, Model, Status, Verdict};

/// Terms are walked by recursion, as deep as the limits on an expression allow.
const STACK_SIZE: usize = 64 << 20;

#[derive(Default)]
pub struct Suite {
    pub groups: Vec<Group>,
}

/// The rules of one file.
pub struct Group {
    pub arch: String,
    pub model: Model,
    /// Generic rules may also run where a word has 32 bits.
    narrow: Option<Model>,
    /// Its rules do run there, so each must hold there too. Otherwise only one that matches nowhere else is judged there.
    is_for_every_word: bool,
    pub rules: Vec<Result<Rule, Error>>,
}

impl Group {
    pub fn parse(arch: &str, mut model: Model, file: &str, text: &str) -> Result<Group, Error> {
        let mut parsed = RuleFile::parse(file, text)?;
        // A bad definition may change what any rule means, so it takes the place of them all.
        if let Err(error) = model.add_definitions(&parsed) {
            parsed.rules = vec![Err(error)];
        }
        let narrow = model.with_narrow_words();
        Ok(Group { arch: arch.into(), model, narrow, is_for_every_word: false, rules: parsed.rules })
    }

    /// The models in which a rule must hold: at least one.
    pub fn models_for(&self, rule: &Rule) -> Vec<&Model> {
        match self.narrow.as_ref().filter(|narrow| may_match(narrow, rule)) {
            Some(narrow) if !may_match(&self.model, rule) => vec![narrow],
            Some(narrow) if self.is_for_every_word => vec![&self.model, narrow],
            _ => vec![&self.model],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub place: Place,
    /// With loops and alternations expanded. Empty if it could not be read.
    pub rule: String,
    pub verdict: Verdict,
    pub time: Duration,
}

impl Suite {
    /// ingot's own rules: all, or those of one architecture.
    pub fn own(arch: Option<&str>) -> Result<Suite, Error> {
        let mut suite = Suite::default();
        for rules in ingot_rules::FILES.iter().filter(|rules| arch.is_none_or(|arch| rules.arch == arch)) {
            suite.add(rules.arch, Dialect::Ingot, rules.file, rules.text)?;
        }
        suite.groups.iter_mut().for_each(|group| group.is_for_every_word = true);
        Ok(suite)
    }

    pub fn add(&mut self, arch: &str, dialect: Dialect, file: &str, text: &str) -> Result<(), Error> {
        self.groups.push(Group::parse(arch, Model::new(arch, dialect)?, file, text)?);
        Ok(())
    }

    /// Gives more ops and helpers a meaning, or others than they have.
    pub fn add_ops(&mut self, file: &str, text: &str) -> Result<(), Error> {
        for Group { arch, model, narrow, .. } in &mut self.groups {
            [model].into_iter().chain(narrow).try_for_each(|model| model.add_ops(arch, file, text))?;
        }
        Ok(())
    }

    /// Those that are well formed.
    pub fn rules(&self) -> impl Iterator<Item = (&Group, &Rule)> {
        self.groups.iter().flat_map(|group| group.rules.iter().flatten().map(move |rule| (group, rule)))
    }

    pub fn count(&self) -> usize {
        self.groups.iter().map(|group| group.rules.len()).sum()
    }

    /// A finding for each rule, in their order. With 0 `threads` there is one for each processor.
    pub fn judge<E: Send>(
        &self,
        threads: usize,
        judge: impl Fn(&Model, &Rule) -> Result<Verdict, E> + Sync,
    ) -> Result<Vec<Finding>, E> {
        let rules: Vec<_> =
            self.groups.iter().flat_map(|group| group.rules.iter().map(move |rule| (group, rule))).collect();
        let find = |&(group, rule): &(&Group, &Result<Rule, Error>)| {
            let start = Instant::now();
            let (place, rule, verdict) = match rule {
                Ok(rule) => {
                    let verdicts = group.models_for(rule).into_iter().map(|model| judge(model, rule));
                    let worst = verdicts.collect::<Result<Vec<_>, E>>()?.into_iter().max_by_key(|it| it.status);
                    (&rule.place, rule.text.as_str(), worst.expect("a rule has a model"))
                }
                Err(error) => (&error.place, "", Verdict::new(Status::Invalid, &error.message)),
            };
            let rule = rule.split_whitespace().collect::<Vec<_>>().join(" ");
            Ok(Finding { place: place.clone(), rule, verdict, time: start.elapsed() })
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
        pool.expect("threads can be started").install(|| rules.par_iter().with_max_len(1).map(find).collect())
    }
}
