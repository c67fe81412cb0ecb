//! The meanings that rules are judged by.

use ingot_rulegen::Error;
use ingot_rulegen::meaning::Language;
use ingot_rulegen::syntax::RuleFile;
use ingot_rulegen::table::{GENERIC, Table};

/// Whose ops a rule names. The two compilers share most, but not all, of their names and meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Ingot,
    Go,
}

impl Dialect {
    pub fn of_text(text: &str) -> Dialect {
        if RuleFile::is_extended(text) { Dialect::Ingot } else { Dialect::Go }
    }
}

/// An op table or a rule file.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub arch: &'a str,
    pub file: &'a str,
    pub text: &'a str,
}

macro_rules! built_in {
    ($arch:expr, $file:literal) => {
        Source {
            arch: $arch,
            file: concat!("src/prove/model/", $file),
            text: include_str!(concat!("../model/", $file)),
        }
    };
}

const GRAPH: &[Source] =
    &[built_in!(GENERIC, "graph.ops"), built_in!("amd64", "amd64.ops"), built_in!("arm64", "arm64.ops")];

const GO: &[Source] = &[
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
    /// `tables` are ingot's op tables, and `rules` its rule files, whose definitions every rule may use.
    pub fn new(tables: &[Source], rules: &[Source], arch: &str, dialect: Dialect) -> Result<Model, Error> {
        let mut model = Model { language: Language::default(), dialect, has_registers: arch != GENERIC };
        // Go's ARM64 ops have a table of their own, since its flags are typed and its conditions are operands.
        let shared = if (dialect, arch) == (Dialect::Go, "arm64") { GENERIC } else { arch };
        of_arch(tables, shared).try_for_each(|table| model.add_ops(table))?;
        of_arch(rules, shared)
            .try_for_each(|rules| model.add_definitions(&RuleFile::parse(rules.file, rules.text)?))?;
        of_arch(GRAPH, arch).try_for_each(|table| model.add_ops(table))?;
        if dialect == Dialect::Go {
            of_arch(GO, arch).try_for_each(|table| model.add_ops(table))?;
        }
        Ok(model)
    }

    /// Adds rows and definitions, which hide earlier ones of the same names.
    pub fn add_ops(&mut self, Source { arch, file, text }: &Source) -> Result<(), Error> {
        self.language.add_table(&Table::parse(arch, file, text)?)
    }

    pub fn add_definitions(&mut self, rules: &RuleFile) -> Result<(), Error> {
        self.language.add_definitions(&rules.definitions)
    }

    pub fn language(&self) -> &Language {
        &self.language
    }
}

/// The generic ones first.
fn of_arch<'a>(sources: &'a [Source<'a>], arch: &'a str) -> impl Iterator<Item = &'a Source<'a>> {
    let own = sources.iter().filter(move |source| source.arch == arch && arch != GENERIC);
    sources.iter().filter(|source| source.arch == GENERIC).chain(own)
}
