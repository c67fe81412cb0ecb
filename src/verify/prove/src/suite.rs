//! The rules of a run, each with the model that judges it.

use std::time::{Duration, Instant};

use ingot_rulegen::syntax::{Rule, RuleFile};
use ingot_rulegen::{Error, Place};
use rayon::prelude::*;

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
    pub rules: Vec<Result<Rule, Error>>,
}

impl Group {
    pub fn parse(arch: &str, mut model: Model, file: &str, text: &str) -> Result<Group, Error> {
        let mut parsed = RuleFile::parse(file, text)?;
        // A bad definition may change what any rule means, so it takes the place of them all.
        if let Err(error) = model.add_definitions(&parsed) {
            parsed.rules = vec![Err(error)];
        }
        Ok(Group { arch: arch.into(), model, rules: parsed.rules })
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
        Ok(suite)
    }

    pub fn add(&mut self, arch: &str, dialect: Dialect, file: &str, text: &str) -> Result<(), Error> {
        self.groups.push(Group::parse(arch, Model::new(arch, dialect)?, file, text)?);
        Ok(())
    }

    /// Gives more ops and helpers a meaning, or others than they have.
    pub fn add_ops(&mut self, file: &str, text: &str) -> Result<(), Error> {
        self.groups.iter_mut().try_for_each(|group| group.model.add_ops(&group.arch, file, text))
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
                Ok(rule) => (&rule.place, rule.text.as_str(), judge(&group.model, rule)?),
                Err(error) => (&error.place, "", Verdict::new(Status::Invalid, &error.message)),
            };
            let rule = rule.split_whitespace().collect::<Vec<_>>().join(" ");
            Ok(Finding { place: place.clone(), rule, verdict, time: start.elapsed() })
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
        pool.expect("threads can be started").install(|| rules.par_iter().with_max_len(1).map(find).collect())
    }
}
