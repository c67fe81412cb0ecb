//! Where a program has spent its time, by function and line.
//!
//! A line is counted from the start of its function, and a name has no type arguments. So a profile still serves after
//! the source has changed, and whichever compiler built the program that it was taken from.
//!
//! Internal to ingot: this interface may change in any release.

mod calls;
mod names;
mod pprof;

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

pub use names::{Declared, plain_name};

/// The calls that weigh most, and together this share of all, are hot.
const HOT_SHARE: f64 = 0.96;

/// A number of samples.
pub type Weight = u64;

/// How far a line is below the one that declares its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineOffset(pub i32);

pub struct Profile {
    digest: blake3::Hash,
    functions: FxHashMap<String, FunctionProfile>,
    least_hot: Weight,
    hot_callees: FxHashSet<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct FunctionProfile {
    pub lines: BTreeMap<LineOffset, LineSamples>,
    /// By line and callee. Only the samples in the callee, or just below it, count: a call that takes long is seldom made.
    pub calls: BTreeMap<(LineOffset, String), Weight>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LineSamples {
    /// In the line's own code, with what was inlined there.
    pub own: Weight,
    pub in_callees: Weight,
}

/// Why some bytes are no CPU profile.
#[derive(Debug, PartialEq)]
pub struct Damage(String);

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Default)]
struct Tally(FxHashMap<String, FunctionProfile>);

impl Tally {
    fn function(&mut self, name: &str) -> &mut FunctionProfile {
        if !self.0.contains_key(name) {
            self.0.insert(name.to_owned(), FunctionProfile::default());
        }
        self.0.get_mut(name).expect("it has just been added")
    }

    fn add_line(&mut self, function: &str, line: LineOffset, is_own: bool, weight: Weight) {
        let samples = self.function(function).lines.entry(line).or_default();
        let count = if is_own { &mut samples.own } else { &mut samples.in_callees };
        *count = count.saturating_add(weight);
    }

    fn add_call(&mut self, caller: &str, line: LineOffset, callee: &str, weight: Weight) {
        let count = self.function(caller).calls.entry((line, callee.to_owned())).or_default();
        *count = count.saturating_add(weight);
    }
}

impl Profile {
    /// Takes what pprof reads, or the list of calls that the go command makes of that for its compiler.
    pub fn parse(bytes: &[u8]) -> Result<Profile, Damage> {
        let Tally(functions) = match bytes.strip_prefix(calls::HEADING.as_bytes()) {
            Some(list) => calls::read(list)?,
            None => pprof::read(bytes)?,
        };
        let calls = || functions.values().flat_map(|function| &function.calls);
        let least_hot = least_hot(calls().map(|(_, &weight)| weight).collect());
        let hot_callees = calls().filter(|&(_, &weight)| weight >= least_hot).map(|((_, callee), _)| callee.clone());
        Ok(Profile { digest: blake3::hash(bytes), least_hot, hot_callees: hot_callees.collect(), functions })
    }

    /// Here and below, a name is a [`plain_name`].
    pub fn function(&self, name: &str) -> Option<&FunctionProfile> {
        self.functions.get(name)
    }

    pub fn has_seen(&self, function: &str) -> bool {
        self.functions.contains_key(function)
    }

    pub fn is_hot(&self, call: Weight) -> bool {
        call >= self.least_hot
    }

    /// How many times the weight of the lightest hot call a call has, if it is hot.
    pub fn heat(&self, call: Weight) -> Option<f32> {
        self.is_hot(call).then(|| call as f32 / self.least_hot as f32)
    }

    pub fn has_hot_call_of(&self, callee: &str) -> bool {
        self.hot_callees.contains(callee)
    }
}

fn least_hot(mut weights: Vec<Weight>) -> Weight {
    weights.sort_unstable_by(|a, b| b.cmp(a));
    let mut wanted = HOT_SHARE * weights.iter().map(|&weight| weight as f64).sum::<f64>();
    let completes = |&weight: &Weight| {
        wanted -= weight as f64;
        wanted <= 0.0
    };
    weights.into_iter().find(completes).unwrap_or(0).max(1)
}

impl PartialEq for Profile {
    fn eq(&self, other: &Profile) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Profile {}

/// It stands for all the contents, as a cache's key needs.
impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Profile({})", self.digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lightest_calls_are_not_hot() {
        assert_eq!(least_hot(vec![1, 60, 2, 37]), 37);
        assert_eq!(least_hot(vec![1; 50]), 1);
        assert_eq!(least_hot(Vec::new()), 1);
    }
}
