use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use ingot_rulegen::generate::{self, GraphHelpers};
use ingot_rulegen::meaning::Language;
use ingot_rulegen::syntax::RuleFile;
use ingot_rulegen::table::{self, GENERIC, Table};

/// Each set of rules, with its architecture. A file belongs to the last set whose name starts its own.
const SETS: &[(&str, &str)] = &[
    ("generic", GENERIC),
    ("divisible", GENERIC),
    ("divmod", GENERIC),
    ("halves", GENERIC),
    ("i386", "i386"),
    ("i386_late", "i386"),
    ("arm", "arm"),
    ("arm_late", "arm"),
    ("amd64", "amd64"),
    ("amd64_late", "amd64"),
    ("arm64", "arm64"),
    ("arm64_late", "arm64"),
    ("riscv64", "riscv64"),
    ("riscv64_late", "riscv64"),
];

/// Definitions that every set may use.
const HELPERS: &str = "helpers.rules";

struct Source {
    name: String,
    set: Option<(&'static str, &'static str)>,
    parsed: RuleFile,
}

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=.");
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let tables = table::read_tables(Path::new(&env::var("DEP_INGOT_OPS_TABLES")?))?;
    let graph = GraphHelpers::parse("rules/graph.helpers", &fs::read_to_string("graph.helpers")?)?;
    let sources = read_sources()?;
    let mut errors = Vec::new();
    for table in &tables {
        errors.extend(generate::check_meanings(&Language::new(&tables, &table.arch)?, table));
    }
    for &(set, arch) in SETS {
        let mut rules = Vec::new();
        for rule in
            sources.iter().filter(|source| source.set == Some((set, arch))).flat_map(|source| &source.parsed.rules)
        {
            rule.clone().map_or_else(|error| errors.push(error), |rule| rules.push(rule));
        }
        match generate::rule_set(&language(&tables, &graph, &sources, arch)?, &graph, &rules) {
            Ok(code) => fs::write(out.join(format!("{set}.rs")), code)?,
            Err(found) => errors.extend(found),
        }
    }
    if !errors.is_empty() {
        errors.dedup_by(|a, b| a.place == b.place);
        return Err(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n").into());
    }
    fs::write(out.join("fold.rs"), generate::constant_folder(&Language::new(&tables, GENERIC)?, &tables[0])?)?;
    fs::write(out.join("files.rs"), file_list(&sources))?;
    Ok(())
}

fn read_sources() -> Result<Vec<Source>, Box<dyn Error>> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(".")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".rules") {
            let set = SETS.iter().copied().rfind(|(set, _)| name.starts_with(set));
            if set.is_none() && name != HELPERS {
                return Err(format!("rules/{name} belongs to no set of rules").into());
            }
            let parsed = RuleFile::parse(&format!("rules/{name}"), &fs::read_to_string(&name)?)?;
            sources.push(Source { name, set, parsed });
        }
    }
    sources.sort_by_key(|source| (source.set.is_some(), source.name.clone()));
    Ok(sources)
}

/// The rules of an architecture see each other's definitions, and the generic ones. No name is defined twice, so the prover,
/// which takes one file at a time, reads the same.
fn language(
    tables: &[Table],
    graph: &GraphHelpers,
    sources: &[Source],
    arch: &str,
) -> Result<Language, Box<dyn Error>> {
    let mut language = Language::new(tables, arch)?;
    for wanted in [GENERIC].into_iter().chain((arch != GENERIC).then_some(arch)) {
        for source in sources.iter().filter(|source| source.set.map_or(GENERIC, |(_, arch)| arch) == wanted) {
            let is_taken = |language: &Language, name: &str| language.definition(name).is_some() || graph.has(name);
            language.add_helpers(&source.parsed.definitions, is_taken)?;
        }
    }
    Ok(language)
}

fn file_list(sources: &[Source]) -> String {
    let entry = |Source { name, set, .. }: &Source| {
        let (set, arch) = set.unwrap_or(("", GENERIC));
        let text = format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{name}"))"#);
        format!(r#"RuleText {{ file: "rules/{name}", set: {set:?}, arch: {arch:?}, text: {text} }}"#)
    };
    format!("&[{}]", sources.iter().map(entry).collect::<Vec<_>>().join(",\n"))
}
