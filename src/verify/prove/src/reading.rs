//! Tells which processor a rule file is for, and in whose dialect, when the user has not said.

use std::fmt;
use std::path::Path;

use ingot_rulegen::check::Checked;
use ingot_rulegen::meaning::Problem;
use ingot_rulegen::syntax::{Rule, RuleFile};
use ingot_rulegen::table::GENERIC;
use ingot_rulegen::{Error, Place};

use crate::statement::state;
use crate::{Dialect, Model};

/// How many rules of a file are looked at.
const ENOUGH_TO_TELL: usize = 200;
/// In a file of fewer rules, unknown ops say little.
const MANY: usize = 20;

const MACHINES: [&str; 5] = ["amd64", "arm64", "riscv64", "arm", "i386"];
/// How the names of Go's rule files for other processors start.
const FOREIGN: [&str; 5] = ["loong64", "mips", "ppc64", "s390x", "wasm"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    pub arch: String,
    pub dialect: Dialect,
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dialect = if self.dialect == Dialect::Go { "go" } else { "ingot" };
        write!(f, "--arch {} --dialect {dialect}", self.arch.replace("i386", "386"))
    }
}

impl Reading {
    /// Of the readings that agree with what is given and with the file's name, the one that knows the ops of most rules.
    /// A tie goes to the generic ops, and to Go. `tables` are the names and texts of the user's own.
    pub fn of(
        file: &str,
        text: &str,
        arch: Option<&str>,
        dialect: Option<Dialect>,
        tables: &[(String, String)],
    ) -> Result<Reading, Error> {
        let start = Place { file: file.into(), line: 1, col: 1 };
        let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = name.trim_start_matches("simd").replacen("386", "i386", usize::from(name.starts_with("386")));
        if arch.is_none() && FOREIGN.iter().any(|foreign| name.starts_with(foreign)) {
            return Err(
                start.error("by its name this file is for a processor that has no model; --arch overrides that")
            );
        }
        let known_arch = arch.or([GENERIC].into_iter().chain(MACHINES).find(|arch| name.starts_with(arch)));
        let archs = known_arch.map_or([GENERIC].into_iter().chain(MACHINES).collect(), |arch| vec![arch]);
        let dialect = dialect.or(RuleFile::is_extended(text).then_some(Dialect::Ingot));
        let dialects = dialect.map_or(vec![Dialect::Go, Dialect::Ingot], |dialect| vec![dialect]);
        if let ([arch], [dialect]) = (&archs[..], &dialects[..]) {
            return Ok(Reading { arch: arch.to_string(), dialect: *dialect });
        }
        let parsed = RuleFile::parse(file, text)?;
        let rules: Vec<&Rule> = parsed.rules.iter().flatten().take(ENOUGH_TO_TELL).collect();
        let mut scored = Vec::new();
        for (&arch, &dialect) in archs.iter().flat_map(|arch| dialects.iter().map(move |dialect| (arch, dialect))) {
            let mut model = Model::new(arch, dialect)?;
            tables.iter().try_for_each(|(file, text)| model.add_ops(arch, file, text))?;
            // Whether a rule is right must not count, or a wrong one would be read in whichever way lets it pass.
            let is_strange = |rule: &Rule| Checked::lenient(&model.language, rule).is_err();
            let lacks_meaning = |rule: &Rule| matches!(state(&model, rule), Err(Problem::Unknown(_)));
            let strange = rules.iter().filter(|rule| is_strange(rule)).count();
            let unclear = rules.iter().filter(|rule| !is_strange(rule) && lacks_meaning(rule)).count();
            scored.push(((strange, unclear), Reading { arch: arch.into(), dialect }));
        }
        let ((strange, _), best) = scored.into_iter().min_by_key(|(score, _)| *score).expect("there are readings");
        if known_arch.is_none() && rules.len() >= MANY && 3 * strange > rules.len() {
            return Err(start.error("no model has the ops of this file; name its processor with --arch"));
        }
        Ok(best)
    }
}
