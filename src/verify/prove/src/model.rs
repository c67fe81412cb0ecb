//! The meanings that rules are judged by.

use ingot_rulegen::Error;
use ingot_rulegen::meaning::Language;
use ingot_rulegen::syntax::RuleFile;
use ingot_rulegen::table::{GENERIC, Table};

use crate::statement::state;

/// How many rules of a file decide its dialect.
const ENOUGH_TO_TELL: usize = 200;

/// Whose ops a rule names. The two compilers share most, but not all, of their names and meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Ingot,
    Go,
}

impl Dialect {
    /// Go's, unless the text uses ingot's additions to the syntax, or more of its rules make sense as ingot's.
    pub fn of_text(arch: &str, file: &str, text: &str) -> Result<Dialect, Error> {
        if RuleFile::is_extended(text) {
            return Ok(Dialect::Ingot);
        }
        let rules = RuleFile::parse(file, text)?.rules;
        let stated = |dialect| {
            let model = Model::new(arch, dialect)?;
            Ok(rules.iter().flatten().take(ENOUGH_TO_TELL).filter(|rule| state(&model, rule).is_ok()).count())
        };
        Ok(if stated(Dialect::Ingot)? > stated(Dialect::Go)? { Dialect::Ingot } else { Dialect::Go })
    }
}

/// The architecture, the name and the text of a table.
type BuiltIn = (&'static str, &'static str, &'static str);

macro_rules! built_in {
    ($arch:expr, $file:literal) => {
        ($arch, concat!("src/verify/prove/model/", $file), include_str!(concat!("../model/", $file)))
    };
}

const GRAPH: &[BuiltIn] =
    &[built_in!(GENERIC, "graph.ops"), built_in!("amd64", "amd64.ops"), built_in!("arm64", "arm64.ops")];

const GO: &[BuiltIn] = &[
    built_in!(GENERIC, "go_generic.ops"),
    built_in!(GENERIC, "go_helpers.ops"),
    built_in!("amd64", "go_amd64.ops"),
    built_in!("arm64", "go_arm64.ops"),
];

#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) language: Language,
    pub(crate) dialect: Dialect,
    pub(crate) has_registers: bool,
}

impl Model {
    /// Every rule may use the definitions in ingot's own.
    pub fn new(arch: &str, dialect: Dialect) -> Result<Model, Error> {
        let mut model = Model { language: Language::default(), dialect, has_registers: arch != GENERIC };
        // Go's ARM64 ops have a table of their own, since its flags are typed and its conditions are operands.
        let shared = if (dialect, arch) == (Dialect::Go, "arm64") { GENERIC } else { arch };
        for &(arch, text) in of_arch(ingot_ops::TABLES, shared, |table| table.0) {
            model.add_ops(arch, arch, text)?;
        }
        for rules in of_arch(ingot_rules::FILES, shared, |rules| rules.arch) {
            model.add_definitions(&RuleFile::parse(rules.file, rules.text)?)?;
        }
        for tables in [GRAPH, if dialect == Dialect::Go { GO } else { &[] }] {
            of_arch(tables, arch, |table| table.0)
                .try_for_each(|(arch, file, text)| model.add_ops(arch, file, text))?;
        }
        Ok(model)
    }

    /// Adds rows and definitions, which hide earlier ones of the same names.
    pub fn add_ops(&mut self, arch: &str, file: &str, text: &str) -> Result<(), Error> {
        self.language.add_table(&Table::parse(arch, file, text)?)
    }

    pub fn add_definitions(&mut self, rules: &RuleFile) -> Result<(), Error> {
        self.language.add_definitions(&rules.definitions)
    }
}

/// The generic ones, and then the architecture's own.
fn of_arch<'a, T>(items: &'a [T], arch: &'a str, arch_of: fn(&T) -> &str) -> impl Iterator<Item = &'a T> {
    let own = items.iter().filter(move |item| arch_of(item) == arch && arch != GENERIC);
    items.iter().filter(move |item| arch_of(item) == GENERIC).chain(own)
}
