//! The orders of module versions and of Go releases.

use regex_lite::Regex;

/// A semantic version such as `v1.2.3-rc.1+meta`, ordered by precedence.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Semver<'a> {
    pub numbers: [u64; 3],
    pub is_release: bool,
    prerelease: Vec<Identifier<'a>>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier<'a> {
    Number(u64),
    Text(&'a str),
}

impl<'a> Semver<'a> {
    pub fn parse(text: &'a str) -> Option<Semver<'a>> {
        let text = text.strip_prefix('v')?.split('+').next()?;
        let (numbers, prerelease) = text.split_once('-').unwrap_or((text, ""));
        let numbers: Vec<u64> = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Semver {
            numbers: numbers.try_into().ok()?,
            is_release: prerelease.is_empty(),
            prerelease: prerelease
                .split('.')
                .map(|part| part.parse().map_or(Identifier::Text(part), Identifier::Number))
                .collect(),
        })
    }
}

/// A Go version, ordered as `1.21 < 1.21rc1 < 1.21.0 < 1.21.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FullVersion {
    major: u32,
    minor: u32,
    /// The index of a separator in `STAGES`, plus one, and the number after it.
    stage: (usize, u32),
}

const STAGES: [&str; 4] = ["alpha", "beta", "rc", "."];

impl FullVersion {
    /// Whether a `go` line may hold it.
    pub fn is_well_formed(text: &str) -> bool {
        let pattern = Regex::new(r"^[1-9]\d*\.(0|[1-9]\d*)(\.(0|[1-9]\d*))?([a-z]+\d+)?$");
        pattern.expect("the pattern is valid").is_match(text)
    }

    /// Takes an optional `go` in front, and ignores any suffix after the last number.
    pub fn parse(text: &str) -> Option<FullVersion> {
        let (major, rest) = leading_number(text.strip_prefix("go").unwrap_or(text))?;
        let (minor, rest) = leading_number(rest.strip_prefix('.')?)?;
        let stage =
            (1..).zip(STAGES).find_map(|(rank, name)| Some((rank, leading_number(rest.strip_prefix(name)?)?.0)));
        Some(FullVersion { major, minor, stage: stage.unwrap_or_default() })
    }
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered() {
        let modules =
            ["v0.0.0-20200101000000-abc", "v0.9.0", "v0.10.0-rc.2", "v0.10.0-rc.10", "v0.10.0", "v2.0.0+incompatible"];
        assert!(modules.map(|text| Semver::parse(text).unwrap()).is_sorted_by(|a, b| a < b));
        let releases = ["1.9", "1.21", "1.21beta1", "1.21rc2", "go1.21.0", "1.21.10", "1.22"];
        assert!(releases.map(|text| FullVersion::parse(text).unwrap()).is_sorted_by(|a, b| a < b));
    }
}
