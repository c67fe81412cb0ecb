//! The meanings that rules are judged by.

use std::collections::HashSet;

use ingot_rulegen::Error;
use ingot_rulegen::meaning::Language;
use ingot_rulegen::source::Line;
use ingot_rulegen::syntax::{Definition, RuleFile};
use ingot_rulegen::table::{GENERIC, Table};

use crate::statement::is_primitive;

/// Whose ops a rule names. The two compilers share most, but not all, of their names and meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Ingot,
    Go,
}

/// The architecture, the name and the text of a table.
type BuiltIn = (&'static str, &'static str, &'static str);

macro_rules! built_in {
    ($arch:expr, $file:literal) => {
        ($arch, concat!("src/verify/prove/model/", $file), include_str!(concat!("../model/", $file)))
    };
}

const GRAPH: &[BuiltIn] = &[
    built_in!(GENERIC, "graph.ops"),
    built_in!("amd64", "amd64.ops"),
    built_in!("i386", "amd64.ops"),
    built_in!("arm64", "arm64.ops"),
    built_in!("arm", "arm64.ops"),
];
const NARROW: BuiltIn = built_in!(GENERIC, "narrow.ops");
const NARROW_MACHINE: BuiltIn = built_in!(GENERIC, "narrow_machine.ops");

const INGOT: &[BuiltIn] = &[built_in!(GENERIC, "generic.ops")];

const GO: &[BuiltIn] = &[
    built_in!(GENERIC, "go_generic.ops"),
    built_in!(GENERIC, "go_helpers.ops"),
    built_in!("amd64", "go_amd64.ops"),
    built_in!("amd64", "go_amd64_simd.ops"),
    built_in!("arm64", "go_arm64.ops"),
    built_in!("riscv64", "go_riscv64.ops"),
    built_in!("i386", "go_narrow_machine.ops"),
    built_in!("i386", "go_386.ops"),
    built_in!("arm", "go_narrow_machine.ops"),
    built_in!("arm", "go_arm.ops"),
];

const GO_NARROW: BuiltIn = built_in!(GENERIC, "go_32bit.ops");

#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) language: Language,
    pub(crate) dialect: Dialect,
    pub(crate) has_registers: bool,
    /// The same for a target with 32-bit pointers, for which Go has generic rules.
    pub(crate) narrow: Option<Box<Model>>,
    /// The definitions that meanings rest on, which a rule file may not hide.
    reserved: HashSet<String>,
}

impl Model {
    /// Every rule may use the definitions in ingot's own.
    pub fn new(arch: &str, dialect: Dialect) -> Result<Model, Error> {
        let (language, narrow, reserved) = Default::default();
        let mut model = Model { language, dialect, has_registers: arch != GENERIC, narrow, reserved };
        // Go's ARM64 ops have a table of their own, since its flags are typed and its conditions are operands.
        // So have its RISC-V ops, whose names differ.
        let shared = if matches!((dialect, arch), (Dialect::Go, "arm64" | "riscv64")) { GENERIC } else { arch };
        for &(arch, text) in of_arch(ingot_ops::TABLES, shared, |table| table.0) {
            model.add_ops(arch, arch, text)?;
        }
        for rules in of_arch(ingot_rules::FILES, shared, |rules| rules.arch) {
            let definitions = RuleFile::parse(rules.file, rules.text)?.definitions;
            model.language.add_definitions(&definitions)?;
            // The meanings of Go's helpers are written with these.
            if dialect == Dialect::Go && rules.arch == GENERIC {
                model.reserve(&definitions);
            }
        }
        for tables in [GRAPH, if dialect == Dialect::Go { GO } else { INGOT }] {
            of_arch(tables, arch, |table| table.0)
                .try_for_each(|(arch, file, text)| model.add_ops(arch, file, text))?;
        }
        if model.language.is_narrow {
            [NARROW, NARROW_MACHINE].into_iter().try_for_each(|(arch, file, text)| model.add_ops(arch, file, text))?;
        }
        if (dialect, arch) == (Dialect::Go, GENERIC) {
            let (mut narrow, (arch, file, text)) = (model.clone(), GO_NARROW);
            narrow.add_ops(arch, file, text)?;
            model.narrow = Some(narrow.into());
        }
        Ok(model)
    }

    /// Whether its words have 32 bits.
    pub fn is_narrow(&self) -> bool {
        self.language.is_narrow
    }

    /// For ingot's generic ops, the same where a word has 32 bits.
    pub(crate) fn with_narrow_words(&self) -> Option<Model> {
        let mut narrow = Some(self).filter(|it| it.dialect == Dialect::Ingot && !it.has_registers)?.clone();
        let (arch, file, text) = NARROW;
        narrow.add_ops(arch, file, text).expect("the model is well formed");
        Some(narrow)
    }

    /// Adds rows and definitions, which hide earlier ones of the same names.
    pub fn add_ops(&mut self, arch: &str, file: &str, text: &str) -> Result<(), Error> {
        let table = Table::parse(arch, file, text)?;
        self.language.add_table(&table)?;
        self.reserve(&table.definitions);
        self.narrow.iter_mut().try_for_each(|narrow| narrow.add_ops(arch, file, text))
    }

    fn reserve(&mut self, definitions: &[Line]) {
        self.reserved.extend(definitions.iter().flat_map(|line| Definition::parse(&line.text)).map(|it| it.name));
    }

    pub fn add_definitions(&mut self, rules: &RuleFile) -> Result<(), Error> {
        // `x.F` looks for `method_F` before `F`.
        let is_taken = |name: &str| self.reserved.contains(name) || is_primitive(name);
        let hides = |_: &Language, name: &str| is_taken(name) || name.strip_prefix("method_").is_some_and(is_taken);
        self.language.add_helpers(&rules.definitions, hides)?;
        self.narrow.iter_mut().try_for_each(|narrow| narrow.add_definitions(rules))
    }
}

/// The generic ones, and then the architecture's own.
fn of_arch<'a, T>(items: &'a [T], arch: &'a str, arch_of: fn(&T) -> &str) -> impl Iterator<Item = &'a T> {
    let own = items.iter().filter(move |item| arch_of(item) == arch && arch != GENERIC);
    items.iter().filter(move |item| arch_of(item) == GENERIC).chain(own)
}
