//! `GOEXPERIMENT`.

use crate::Release;

/// Its negation also stops ingot's own calls of those allocators, which it makes on any release.
const SIZED_ALLOCATORS: &str = "sizespecializedmalloc";

/// A name that `GOEXPERIMENT` and the build tags know.
#[derive(Clone, Copy, Debug)]
pub struct Experiment {
    pub name: &'static str,
    pub setting: Setting,
}

/// Users may change only those that select library code or a setting of the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Always,
    /// On for every `GOOS` but this one.
    ExceptOn(&'static str),
    OnByDefault,
    OffByDefault,
}

/// The experiments of one build.
#[derive(Clone, Debug)]
pub struct Experiments {
    /// The value of `GOEXPERIMENT`.
    pub text: String,
    /// In the order of an object's header line.
    pub enabled: Vec<&'static str>,
    /// Whether code may call [`Release::sized_allocator`].
    pub sized_allocators: bool,
    /// Those that are not as they are by default, with `no` before each that is off.
    changes: Vec<String>,
}

impl Experiment {
    fn is_optional(&self) -> bool {
        matches!(self.setting, Setting::OnByDefault | Setting::OffByDefault)
    }

    fn is_on_by_default(&self, goos: &str) -> bool {
        match self.setting {
            Setting::Always | Setting::OnByDefault => true,
            Setting::ExceptOn(system) => system != goos,
            Setting::OffByDefault => false,
        }
    }
}

impl Experiments {
    /// `text` lists names, each with `no` in front to turn it off. The last word about a name counts.
    pub fn new(release: &Release, goos: &str, text: &str) -> Result<Experiments, String> {
        let optional: Vec<_> = release.experiments.iter().filter(|it| it.is_optional()).map(|it| it.name).collect();
        let mut choices = Vec::new();
        for word in text.split(',').filter(|word| !word.is_empty()) {
            let (name, is_on) = word.strip_prefix("no").map_or((word, true), |name| (name, false));
            if !optional.contains(&name) {
                let optional = optional.join(", ");
                return Err(format!("GOEXPERIMENT {word} is not supported; {optional} and their negations are"));
            }
            choices.push((name, is_on));
        }
        let choice = |name| choices.iter().rfind(|choice| choice.0 == name).map(|choice| choice.1);
        let is_on = |it: &&Experiment| choice(it.name).unwrap_or(it.is_on_by_default(goos));
        let changed = release.experiments.iter().filter(|it| is_on(it) != it.is_on_by_default(goos));
        Ok(Experiments {
            changes: changed.map(|it| format!("{}{}", if is_on(&it) { "" } else { "no" }, it.name)).collect(),
            text: text.to_owned(),
            enabled: release.experiments.iter().filter(is_on).map(|it| it.name).collect(),
            sized_allocators: choice(SIZED_ALLOCATORS) != Some(false),
        })
    }

    /// For a processor on which Go passes all arguments on the stack.
    pub fn without_register_abi(mut self) -> Experiments {
        self.enabled.retain(|name| !name.starts_with("regabi"));
        self
    }

    /// What `runtime.Version` gives in a program that is built with them.
    pub fn after_version(&self, version: &str) -> String {
        match (self.changes.is_empty(), version.contains('-')) {
            (true, _) => version.to_owned(),
            (false, has_suffix) => {
                format!("{version}{}X:{}", if has_suffix { ' ' } else { '-' }, self.changes.join(","))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{GO_1_26, GO_1_27};

    #[test]
    fn the_last_word_counts_and_the_order_is_the_headers() {
        let chosen = Experiments::new(&GO_1_26, "darwin", "nojsonv2,nogreenteagc,,jsonv2").unwrap();
        assert_eq!(chosen.enabled, ["regabiwrappers", "regabiargs", "jsonv2", "randomizedheapbase64"]);
    }

    #[test]
    fn the_version_names_those_that_are_not_the_default() {
        let version = |text| Experiments::new(&GO_1_26, "linux", text).unwrap().after_version("go1.26.3");
        assert_eq!(["greenteagc", "nogreenteagc,jsonv2"].map(version), ["go1.26.3", "go1.26.3-X:jsonv2,nogreenteagc"]);
    }

    #[test]
    fn only_the_negation_turns_the_sized_allocators_off() {
        let are_used = |text| Experiments::new(&GO_1_26, "linux", text).unwrap().sized_allocators;
        assert_eq!(["", "sizespecializedmalloc", "nosizespecializedmalloc"].map(are_used), [true, true, false]);
    }

    #[test]
    fn what_the_compiler_would_have_to_know_is_refused_by_name() {
        for word in ["simd", "mapsplitgroup", "nodwarf5", "none"] {
            let refusal = Experiments::new(&GO_1_27, "linux", &format!("jsonv2,{word}")).unwrap_err();
            assert!(refusal.starts_with(&format!("GOEXPERIMENT {word} is not supported")), "{refusal}");
        }
    }
}
