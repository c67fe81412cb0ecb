//! A rebuild does only what an edit needs, and gives what a cold build would.

use std::fs::{self, File};

use proptest::prelude::RngExt;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::{GO_MOD, Project};

crate::tests![
    random_edits_give_the_program_of_a_cold_build,
    only_the_users_of_a_change_are_compiled,
    an_edit_that_breaks_an_importer_is_reported,
    an_output_that_was_altered_is_made_again,
];

const SEED: u64 = 16;
const STEPS: usize = 30;

/// A file's text, as pieces of which each has one or more alternatives.
struct Template {
    name: &'static str,
    pieces: Vec<Vec<&'static str>>,
    choices: Vec<usize>,
}

impl Template {
    fn all() -> Vec<Template> {
        let files = include_str!("fixtures/edits.txt").split("\n-- ").skip(1);
        let parse = |(name, text): (_, &'static str)| {
            let pieces = Vec::from_iter(text.split(['«', '»']).map(|piece| Vec::from_iter(piece.split('¦'))));
            Template { name, choices: vec![0; pieces.len()], pieces }
        };
        files.map(|file| parse(file.split_once(" --\n").unwrap())).collect()
    }

    /// In place and, if the size stays, with the time that it had.
    fn write(&self, project: &Project) {
        let text = String::from_iter(self.pieces.iter().zip(&self.choices).map(|(piece, &choice)| piece[choice]));
        let path = project.path(self.name);
        let before = path.metadata().ok();
        project.write(self.name, &text);
        if text.trim().is_empty() {
            fs::remove_file(path).unwrap();
        } else if let Some(before) = before.filter(|before| before.len() == text.len() as u64) {
            File::options().write(true).open(path).unwrap().set_modified(before.modified().unwrap()).unwrap();
        }
    }
}

/// The cache has none of its packages: each has a header of its own, which is in its key but not in its code.
fn unseen_module(files: &[Template]) -> Project {
    let project = Project::new(&[]);
    for file in files {
        file.write(&project);
        fs::write(project.path(file.name).with_file_name("salt.h"), format!("// {:?}\n", project.path(""))).unwrap();
    }
    project
}

/// The module's packages that were compiled, and the program.
fn build(project: &Project) -> (Vec<String>, Vec<u8>) {
    let log = project.ingot(&["build", "-v", "-trimpath", "-o", "program"]).succeeds().stderr;
    let mut compiled =
        Vec::from_iter(log.lines().filter_map(|line| Some(line.strip_prefix("example.com/")?.to_owned())));
    compiled.sort();
    (compiled, fs::read(project.path("program")).unwrap())
}

fn random_edits_give_the_program_of_a_cold_build() {
    let mut random = TestRunner::new(Config { rng_seed: RngSeed::Fixed(SEED), ..Config::default() }).new_rng();
    let mut files = Template::all();
    let holes =
        files.iter().enumerate().flat_map(|(file, it)| (1..it.pieces.len()).step_by(2).map(move |at| (file, at)));
    let holes = Vec::from_iter(holes);
    let project = unseen_module(&files);
    let (packages, mut history) = (build(&project).0, Vec::new());
    for _ in 0..STEPS {
        for _ in 0..random.random_range(1..=3) {
            let (file, at) = holes[random.random_range(0..holes.len())];
            let file = &mut files[file];
            let count = file.pieces[at].len();
            file.choices[at] = (file.choices[at] + random.random_range(1..count)) % count;
            file.write(&project);
            history.push((file.name, file.pieces[at][file.choices[at]]));
        }
        let (rebuilt, cold) = (build(&project), build(&unseen_module(&files)));
        assert_eq!(cold.0, packages);
        assert!(rebuilt.1 == cold.1, "the program is stale after {history:#?}; compiled: {:?}", rebuilt.0);
    }
}

const LOW: &str = "package low
const Used, Unused = 1, 2
type Reached struct{ N int }
type Apart struct{ N int }
func Inlined(x int) int { return x + 1 }
func Generic[T any](x T) T { return x }
//go:noinline
func Called(p *int) int { return *p + 1 }
var kept *int
";

fn three_levels() -> Project {
    let middle = "package middle
import \"example.com/m/low\"
type Holder struct{ low.Reached }
//go:noinline
func Run(x int) int { return low.Inlined(x) + low.Called(&x) + low.Generic(low.Used) }
";
    let main =
        "package main\nimport \"example.com/m/middle\"\nfunc main() { println(middle.Run(middle.Holder{}.N)) }\n";
    let project = Project::new(&[GO_MOD, ("low/low.go", LOW), ("middle/middle.go", middle), ("main.go", main)]);
    for folder in ["low", "middle", "."] {
        project.write(&format!("{folder}/salt.h"), &format!("// {:?}\n", project.path("")));
    }
    project
}

fn only_the_users_of_a_change_are_compiled() {
    let edits: [(&str, &str, &[&str]); 10] = [
        ("const Used", "func New[T any](x T) {}; func Newer() {}; const Used", &["m/low"]),
        ("*p + 1", "*p + 2", &["m/low"]),
        ("1, 2", "1, 3", &["m/low"]),
        ("Apart struct{ N", "Apart struct{ M", &["m/low"]),
        ("//go:noinline", "\n\n//go:noinline", &["m/low"]),
        ("1, 3", "4, 3", &["m/low", "m/middle"]),
        ("x + 1", "x + 2", &["m/low", "m/middle"]),
        ("{ return x }", "{ println(); return x }", &["m/low", "m/middle"]),
        ("{ return *p", "{ kept = p; return *p", &["m/low", "m/middle"]),
        ("Reached struct{ N", "Reached struct{ M, N", &["m", "m/low", "m/middle"]),
    ];
    let (project, mut low) = (three_levels(), LOW.to_owned());
    build(&project);
    for (old, new, compiled) in edits {
        low = low.replacen(old, new, 1);
        project.write("low/low.go", &low);
        assert_eq!(build(&project).0, compiled, "after {old:?} became {new:?}");
    }
    assert_eq!(project.execute("program").succeeds().stderr, "\n8\n");
}

fn an_edit_that_breaks_an_importer_is_reported() {
    let project = three_levels();
    project.write("middle/dot.go", "package middle\nimport . \"example.com/m/low\"\nvar _, Clash = Used, 0\n");
    build(&project);
    let edits = [
        ("func Inlined", "func Renamed", "undefined: low.Inlined"),
        ("Apart", "Clash", "Clash"),
        ("Reached struct{ N", "Reached struct{ M", "main.go:3:"),
        ("package low", "package high", "undefined: low"),
    ];
    for (old, new, message) in edits {
        project.write("low/low.go", &LOW.replacen(old, new, 1));
        project.ingot(&["build", "-trimpath"]).fails(1, &[message]);
    }
}

fn an_output_that_was_altered_is_made_again() {
    let project = three_levels();
    let (_, program) = build(&project);
    let time = || project.path("program").metadata().unwrap().modified().unwrap();
    let first = time();
    build(&project);
    assert_eq!(time(), first);
    let mut altered = program.clone();
    altered[program.len() / 2] ^= 1;
    fs::write(project.path("program"), altered).unwrap();
    File::options().write(true).open(project.path("program")).unwrap().set_modified(first).unwrap();
    assert!(build(&project) == (Vec::new(), program));
}
