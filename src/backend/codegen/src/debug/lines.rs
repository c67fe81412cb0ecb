//! The line that the function, and each call that is inlined in it, is on at each instruction.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Code, CodeSite, Fact, InlinedCall};

/// Stretches of the code, rising, each with its line.
type Stretches = SmallVec<[(Range<u32>, u32); 3]>;

/// First for the function itself. While an inlined call runs, its caller is on the line of the call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lines(Vec<Stretches>);

impl Lines {
    pub(crate) fn new(code: &Code, sites: &[CodeSite], calls: &[InlinedCall]) -> Lines {
        let mut all = vec![Stretches::new(); calls.len() + 1];
        all[0].reserve(code.changes(Fact::Line).len());
        for (range, site, mut line) in code.positions() {
            let mut inline = sites[site as usize].inline;
            loop {
                let stretches = &mut all[inline.map_or(0, |index| index as usize + 1)];
                match stretches.last_mut() {
                    Some((last, on)) if last.end == range.start && *on == line => last.end = range.end,
                    _ => stretches.push((range.clone(), line)),
                }
                let Some(call) = inline.map(|index| &calls[index as usize]) else { break };
                (inline, line) = (call.parent, call.inline.call.line);
            }
        }
        Lines(all)
    }

    /// `new` must keep the lines apart.
    pub fn replace_lines(&mut self, new: impl Fn(u32) -> u32) {
        self.0.iter_mut().flatten().for_each(|(_, line)| *line = new(*line));
    }

    fn of(&self, inline: Option<u32>) -> &[(Range<u32>, u32)] {
        &self.0[inline.map_or(0, |index| index as usize + 1)]
    }

    /// From the first instruction to the last.
    pub fn extent(&self, inline: Option<u32>) -> Range<u32> {
        let stretches = self.of(inline);
        stretches.first().zip(stretches.last()).map_or(0..0, |(first, last)| first.0.start..last.0.end)
    }

    /// The parts of `code` in which the function, or an inlined call, is on one of these lines.
    pub fn ranges(&self, inline: Option<u32>, lines: Range<u32>, code: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let stretches = self.of(inline);
        let mut rest = &stretches[stretches.partition_point(|(range, _)| range.end <= code.start)..];
        std::iter::from_fn(move || {
            let mut found: Option<Range<u32>> = None;
            while let Some(((range, line), later)) = rest.split_first().filter(|(next, _)| next.0.start < code.end) {
                match &mut found {
                    Some(found) if found.end == range.start && lines.contains(line) => found.end = range.end,
                    Some(_) => break,
                    None => found = lines.contains(line).then(|| range.clone()),
                }
                rest = later;
            }
            found.map(|found| found.start.max(code.start)..found.end.min(code.end))
        })
    }
}
