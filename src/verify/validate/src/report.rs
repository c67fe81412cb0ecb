//! Findings as text and as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use ingot_prove::{Status, Verdict};
use serde_json::{Map, Value, json};

/// How many reasons the summary lists.
const MAX_REASONS: usize = 20;

pub struct Finding {
    pub function: String,
    /// The step, if a compilation is being followed and one has changed the function.
    pub pass: Option<&'static str>,
    pub verdict: Verdict,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Verdict { status, detail, counterexample } = &self.verdict;
        write!(f, "{}: ", self.function)?;
        self.pass.iter().try_for_each(|pass| write!(f, "{pass}: "))?;
        write!(f, "{status}{}{detail}", if detail.is_empty() { "" } else { ": " })?;
        let Some(example) = counterexample else { return Ok(()) };
        example.inputs.iter().try_for_each(|(name, value)| write!(f, "\n    {name} = {value}"))?;
        write!(f, "\n    before: {}\n    after:  {}", example.left, example.right)
    }
}

pub struct Report<'a>(pub &'a [Finding]);

fn tally(noun: &str, statuses: &[Status]) -> String {
    let counts = Status::ALL.into_iter().map(|status| (statuses.iter().filter(|&&it| it == status).count(), status));
    let counts =
        Vec::from_iter(counts.filter(|&(count, _)| count > 0).map(|(count, status)| format!("{count} {status}")));
    format!("{} {noun}{}: {}", statuses.len(), if statuses.len() == 1 { "" } else { "s" }, counts.join(", "))
}

impl Report<'_> {
    /// Whether something is wrong, or nothing at all has been shown to be right.
    pub fn has_failure(&self) -> bool {
        let statuses = || self.0.iter().map(|finding| finding.verdict.status);
        statuses().any(|status| status >= Status::Invalid) || statuses().all(|status| status > Status::Bounded)
    }

    pub fn write_text(&self, out: &mut dyn Write, least: Status) -> io::Result<()> {
        self.0
            .iter()
            .filter(|finding| finding.verdict.status >= least)
            .try_for_each(|finding| writeln!(out, "{finding}"))
    }

    /// An object a line. Only those of a compilation have a `pass`.
    pub fn write_json(&self, out: &mut dyn Write, has_passes: bool) -> io::Result<()> {
        for Finding { function, pass, verdict } in self.0 {
            let mut object = json!({ "function": function, "status": verdict.status.name(), "detail": verdict.detail });
            if has_passes {
                object["pass"] = json!(pass);
            }
            if let Some(example) = &verdict.counterexample {
                let inputs: Map<String, Value> =
                    example.inputs.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
                object["counterexample"] = json!({ "inputs": inputs, "left": example.left, "right": example.right });
            }
            writeln!(out, "{object}")?;
        }
        Ok(())
    }

    /// Why steps were not decided, the commonest reason first, and then the counts. A function has its worst verdict.
    pub fn summary(&self) -> String {
        let (mut functions, mut reasons, mut steps) = (BTreeMap::new(), BTreeMap::<_, usize>::new(), Vec::new());
        for Finding { function, pass, verdict } in self.0 {
            let worst = functions.entry(function).or_insert(verdict.status);
            *worst = verdict.status.max(*worst);
            let Some(pass) = pass else { continue };
            steps.push(verdict.status);
            if matches!(verdict.status, Status::Tested | Status::Unsupported) {
                // What follows one of these marks is particular to the function.
                let reason = verdict.detail.split([':', ';', '(']).next().unwrap_or_default().trim_end();
                *reasons.entry((pass, verdict.status, reason)).or_default() += 1;
            }
        }
        let mut reasons = Vec::from_iter(reasons);
        reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let mut lines = Vec::from_iter((!reasons.is_empty()).then(|| "not decided:".to_owned()));
        let (common, rare) = reasons.split_at(reasons.len().min(MAX_REASONS));
        lines.extend(
            common.iter().map(|((pass, status, reason), count)| format!("{count:6} {pass}: {status}: {reason}")),
        );
        lines.extend(
            rare.iter()
                .map(|&(_, count)| count)
                .reduce(|x, y| x + y)
                .map(|count| format!("{count:6} for other reasons")),
        );
        lines.extend((!steps.is_empty()).then(|| tally("step", &steps)));
        lines.push(tally("function", &Vec::from_iter(functions.into_values())));
        lines.join("\n")
    }
}
