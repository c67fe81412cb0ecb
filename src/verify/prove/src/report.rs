//! Findings as text and as JSON.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use crate::{Finding, Status, Waivers};

pub struct Report<'a> {
    pub findings: &'a [Finding],
    pub waivers: &'a Waivers,
}

impl Report<'_> {
    fn is_waived(&self, finding: &Finding) -> bool {
        self.waivers.cover(finding.verdict.status, &finding.rule)
    }

    /// The findings of this status or worse that are not waived.
    pub fn at_least(&self, status: Status) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.verdict.status >= status && !self.is_waived(finding))
    }

    pub fn has_failure(&self) -> bool {
        self.at_least(Status::Invalid).next().is_some()
    }

    /// Whether some rule of this file holds, fails or is waived.
    pub fn decides(&self, file: &str) -> bool {
        let is_open = |status| matches!(status, Status::Tested | Status::Dead | Status::Unsupported);
        let mut findings = self.findings.iter().filter(|finding| &*finding.place.file == file);
        findings.any(|finding| !is_open(finding.verdict.status) || self.is_waived(finding))
    }

    pub fn write_text(&self, out: &mut dyn Write, least: Status) -> io::Result<()> {
        for Finding { place, rule, verdict, .. } in self.at_least(least) {
            writeln!(out, "{place}: {}: {}", verdict.status, verdict.detail)?;
            let example = verdict.counterexample.as_ref().map(ToString::to_string);
            for line in Some(rule).filter(|rule| !rule.is_empty()).into_iter().chain(&example) {
                writeln!(out, "    {line}")?;
            }
        }
        Ok(())
    }

    /// An object a line.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        for finding @ Finding { place, rule, verdict, time } in self.findings {
            let mut object = json!({
                "file": &*place.file,
                "line": place.line,
                "status": verdict.status.name(),
                "rule": rule,
                "detail": verdict.detail,
                "milliseconds": time.as_millis() as u64,
                "waived": self.is_waived(finding),
            });
            if let Some(example) = &verdict.counterexample {
                let inputs: Map<String, Value> =
                    example.inputs.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
                object["counterexample"] = json!({ "inputs": inputs, "left": example.left, "right": example.right });
            }
            writeln!(out, "{object}")?;
        }
        Ok(())
    }

    pub fn summary(&self) -> String {
        let counts = Status::ALL.into_iter().filter_map(|status| {
            let found: Vec<_> = self.findings.iter().filter(|finding| finding.verdict.status == status).collect();
            let waived = found.iter().filter(|finding| self.is_waived(finding)).count();
            let note = if waived > 0 { format!(" ({waived} waived)") } else { String::new() };
            (!found.is_empty()).then(|| format!(", {} {status}{note}", found.len()))
        });
        let total = self.findings.len();
        format!("{total} rule{}{}", if total == 1 { "" } else { "s" }, counts.collect::<String>()).replacen(',', ":", 1)
    }
}
