//! pprof's format: a protocol buffer, usually compressed.

use std::borrow::Cow;
use std::io::Read;

use flate2::read::MultiGzDecoder;
use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Damage, LineOffset, Tally, Weight, plain_name};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_BYTES: u64 = 256 << 20;
/// Go's runtime takes a sample this often, in nanoseconds.
const USUAL_PERIOD: u64 = 10_000_000;
/// How many frames of a sample, from its innermost, tell of the calls that made them.
const NEAR_FRAMES: usize = 2;

#[derive(Message)]
struct Contents {
    #[prost(message, repeated, tag = 1)]
    columns: Vec<Column>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = 4)]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    functions: Vec<Function>,
    #[prost(bytes = "vec", repeated, tag = 6)]
    strings: Vec<Vec<u8>>,
}

#[derive(Message)]
struct Column {
    #[prost(uint64, tag = 1)]
    kind: u64,
    #[prost(uint64, tag = 2)]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// The innermost first.
    #[prost(uint64, repeated, tag = 1)]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = 2)]
    values: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    /// The last is the function in which the others are inlined.
    #[prost(message, repeated, tag = 4)]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = 1)]
    function: u64,
    #[prost(int64, tag = 2)]
    number: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    name: u64,
    #[prost(int64, tag = 5)]
    start_line: i64,
}

fn damage(problem: impl ToString) -> Damage {
    Damage(problem.to_string())
}

fn expand(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Damage> {
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes.into());
    }
    let mut plain = Vec::new();
    MultiGzDecoder::new(bytes).take(MAX_BYTES + 1).read_to_end(&mut plain).map_err(damage)?;
    if plain.len() as u64 > MAX_BYTES { Err(damage("it holds more than 256 MiB")) } else { Ok(plain.into()) }
}

impl Contents {
    fn text(&self, index: u64) -> Result<Cow<'_, str>, Damage> {
        let bytes = self.strings.get(index as usize).ok_or_else(|| damage("it names a string that it lacks"))?;
        Ok(String::from_utf8_lossy(bytes))
    }

    /// The index of the value that tells CPU time, and how much of it makes one sample.
    fn time_column(&self) -> Result<(usize, u64), Damage> {
        for (index, column) in self.columns.iter().enumerate() {
            match (&*self.text(column.kind)?, &*self.text(column.unit)?) {
                ("samples", "count") => return Ok((index, 1)),
                ("cpu", "nanoseconds") => return Ok((index, USUAL_PERIOD)),
                _ => {}
            }
        }
        Err(damage("it does not measure CPU time"))
    }
}

pub(crate) fn read(bytes: &[u8]) -> Result<Tally, Damage> {
    let (contents, mut tally) = (Contents::decode(&*expand(bytes)?).map_err(damage)?, Tally::default());
    if !bytes.is_empty() && contents.strings.is_empty() {
        return Err(damage("it has no table of strings"));
    }
    if contents.samples.is_empty() {
        return Ok(tally);
    }
    let (column, unit) = contents.time_column()?;
    if !contents.functions.is_empty() && contents.functions.iter().all(|function| function.start_line == 0) {
        return Err(damage("it does not say where its functions start, as those of Go 1.20 and later do"));
    }
    let mut functions = FxHashMap::default();
    for function in &contents.functions {
        functions.insert(function.id, (plain_name(&contents.text(function.name)?).into_owned(), function.start_line));
    }
    let mut locations = FxHashMap::default();
    for location in &contents.locations {
        let frame = |line: &Line| {
            let (name, start) =
                functions.get(&line.function).ok_or_else(|| damage("it names a function that it lacks"))?;
            Ok((&**name, LineOffset(line.number.wrapping_sub(*start) as i32)))
        };
        locations.insert(location.id, location.lines.iter().map(frame).collect::<Result<Vec<_>, Damage>>()?);
    }

    // Callers far from the leaf are in very many samples, so their weights are first summed by location.
    let (mut weights, mut seen) = (FxHashMap::<(u64, bool), Weight>::default(), FxHashSet::default());
    for sample in &contents.samples {
        let value = sample.values.get(column).ok_or_else(|| damage("a sample has too few values"))?;
        let weight = u64::try_from(*value).unwrap_or(0).div_ceil(unit);
        let frames = |id| locations.get(id).ok_or_else(|| damage("it names a location that it lacks"));
        let stack = sample.locations.iter().map(frames).collect::<Result<Vec<_>, Damage>>()?;
        seen.clear();
        for (depth, &id) in sample.locations.iter().enumerate().filter(|&(_, &id)| seen.insert(id)) {
            let sum = weights.entry((id, depth == 0)).or_default();
            *sum = sum.saturating_add(weight);
        }
        let callers = stack.get(NEAR_FRAMES).and_then(|frames| frames.first());
        let near = Vec::from_iter(stack.iter().take(NEAR_FRAMES).copied().flatten().chain(callers));
        for pair in near.windows(2).filter(|_| weight > 0) {
            tally.add_call(pair[1].0, pair[1].1, pair[0].0, weight);
        }
    }
    for ((id, is_own), weight) in weights {
        locations[&id].iter().for_each(|&(function, line)| tally.add_line(function, line, is_own, weight));
    }
    Ok(tally)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::{LineSamples, Profile};

    /// `main` calls `outer` at its line 2, in whose line 1 `inner` is inlined.
    fn example() -> Contents {
        let strings = ["", "samples", "count", "p.main", "p.outer", "p.inner[go.shape.int]"];
        let line = |function, number| Line { function, number };
        Contents {
            columns: vec![Column { kind: 1, unit: 2 }],
            samples: vec![Sample { locations: vec![1, 2], values: vec![7] }],
            locations: vec![
                Location { id: 1, lines: vec![line(5, 55), line(4, 41)] },
                Location { id: 2, lines: vec![line(3, 32)] },
            ],
            functions: Vec::from_iter((3..6).map(|id| Function { id, name: id, start_line: 10 * id as i64 })),
            strings: strings.map(Vec::from).into(),
        }
    }

    fn compressed(contents: &Contents) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&contents.encode_to_vec()).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn samples_go_to_lines_and_calls() {
        for bytes in [example().encode_to_vec(), compressed(&example())] {
            let profile = Profile::parse(&bytes).unwrap();
            let [main, outer, inner] = ["p.main", "p.outer", "p.inner"].map(|name| profile.function(name).unwrap());
            assert_eq!(main.lines[&LineOffset(2)], LineSamples { own: 0, in_callees: 7 });
            assert_eq!(inner.lines[&LineOffset(5)], LineSamples { own: 7, in_callees: 0 });
            assert_eq!(main.calls[&(LineOffset(2), "p.outer".into())], 7);
            assert_eq!(outer.calls[&(LineOffset(1), "p.inner".into())], 7);
        }
    }

    #[test]
    fn an_empty_file_is_an_empty_profile() {
        assert!(Profile::parse(b"").unwrap().function("p.main").is_none());
    }

    #[test]
    fn damage_is_found() {
        let whole = compressed(&example());
        assert!((1..whole.len()).all(|length| Profile::parse(&whole[..length]).is_err()));
        let changes: [fn(&mut Contents); 6] = [
            |contents| contents.columns[0].kind = 3,
            |contents| contents.functions[0].name = 9,
            |contents| contents.locations[0].lines[0].function = 9,
            |contents| contents.samples[0].locations[1] = 9,
            |contents| contents.samples[0].values.clear(),
            |contents| contents.functions.iter_mut().for_each(|function| function.start_line = 0),
        ];
        for change in changes {
            let mut contents = example();
            change(&mut contents);
            assert!(Profile::parse(&compressed(&contents)).is_err());
        }
    }
}
