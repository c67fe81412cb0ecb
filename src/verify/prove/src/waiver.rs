//! Known verdicts that are not to fail a run.
//!
//! A waiver is a line `status rule`, with the rule as a verdict shows it; `*` in it stands for any text. It names no
//! line number, so it outlives edits elsewhere in the file. White space does not count, and `//` starts a comment.

use ingot_rulegen::Error;
use ingot_rulegen::source::logical_lines;

use crate::Status;

#[derive(Debug, Default)]
pub struct Waivers(Vec<(Status, String)>);

impl Waivers {
    pub fn parse(file: &str, text: &str) -> Result<Waivers, Error> {
        let lines = logical_lines(file, text, |_, _| false)?;
        let waivers = lines.iter().map(|line| {
            let waiver = line.text.split_once(char::is_whitespace).and_then(|(word, rule)| {
                Some((Status::ALL.into_iter().find(|status| status.name() == word)?, squeezed(rule)))
            });
            waiver.ok_or_else(|| line.place.error("a waiver is a status, such as `refuted`, and then a rule"))
        });
        waivers.collect::<Result<_, _>>().map(Waivers)
    }

    pub fn cover(&self, status: Status, rule: &str) -> bool {
        let rule = squeezed(rule);
        self.0.iter().any(|(waived, pattern)| *waived == status && matches(pattern, &rule).is_some())
    }
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn matches(pattern: &str, text: &str) -> Option<()> {
    let Some((first, rest)) = pattern.split_once('*') else { return (pattern == text).then_some(()) };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let text = text.strip_prefix(first)?.strip_suffix(last)?;
    middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1)).map(|_| ())
}
