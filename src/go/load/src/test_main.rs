//! Writes the `main` package that hands a package's tests, benchmarks, fuzz targets and examples to `testing`.

use ingot_release::Release;
use ingot_syntax::ast::{Block, Decl, ExprKind, File, FuncDecl};
use ingot_syntax::literal::quote;
use ingot_syntax::{Comment, UnaryOp};

use crate::error::{Error, Result};
use crate::{Coverage, GoFile, Package, TestFiles};

/// The prefix of a function's name, the type in `testing` that it takes, and the element type of its table.
const KINDS: [(&str, &str, &str); 3] =
    [("Test", "T", "InternalTest"), ("Benchmark", "B", "InternalBenchmark"), ("Fuzz", "F", "InternalFuzzTarget")];

/// The functions found so far, as Go source.
#[derive(Default)]
struct Found {
    /// The rows of the table of each of `KINDS`.
    tables: [String; 3],
    examples: String,
    test_main: Option<String>,
    count: usize,
}

pub fn generate(tested: &Package, tests: &TestFiles, coverage: Option<&Coverage>) -> Result<String, Vec<Error>> {
    let mut found = Found::default();
    let mut imports = String::new();
    let has_internal = !tested.files.go.is_empty() || !tests.internal.is_empty();
    for (alias, suffix, files, is_present) in [
        ("tested", "", &tests.internal, has_internal),
        ("external", "_test", &tests.external, !tests.external.is_empty()),
    ] {
        let before = found.count;
        files.iter().try_for_each(|file| found.add_file(alias, file))?;
        if is_present {
            let alias = if found.count == before { "_" } else { alias };
            imports += &format!("import {alias} {}\n", quote(format!("{}{suffix}", tested.path).as_bytes()));
        }
    }
    // `M` keeps to itself the status that a `TestMain` which returns is to exit with.
    let run = match &found.test_main {
        Some(function) => {
            imports += "import \"reflect\"\n";
            format!("{function}(m)\n\tos.Exit(int(reflect.ValueOf(m).Elem().FieldByName(\"exitCode\").Int()))")
        }
        None => "os.Exit(m.Run())".to_owned(),
    };
    let rows =
        KINDS.iter().map(|&(_, _, element)| element).zip(&found.tables).chain([("InternalExample", &found.examples)]);
    let tables: String = rows.map(|(element, rows)| format!(", []testing.{element}{{\n{rows}\t}}")).collect();
    let coverage = coverage.map(coverage_setup).inspect(|_| imports += "import \"internal/coverage/cfile\"\n");
    let coverage = coverage.unwrap_or_default();
    let path = quote(if tested.is_named_files() { &[] } else { tested.path.as_bytes() });
    let module = quote(tested.module.as_ref().map_or(&[], |module| module.id.path.as_bytes()));
    Ok(format!(
        "package main\n\nimport \"os\"\nimport \"testing\"\nimport \"testing/internal/testdeps\"\n{imports}\n\
         func main() {{\n\ttestdeps.ImportPath, testdeps.ModulePath = {path}, {module}\n{coverage}\
         \tm := testing.MainStart(testdeps.TestDeps{{}}{tables})\n\t{run}\n}}\n"
    ))
}

fn coverage_setup(Coverage { mode, patterns }: &Coverage) -> String {
    let scope = if patterns.is_empty() { String::new() } else { format!(" in {}", patterns.join(", ")) };
    format!(
        "\ttestdeps.CoverMode, testdeps.Covered = \"{mode}\", {}\n\ttestdeps.CoverSnapshotFunc = cfile.Snapshot\n\
         \ttestdeps.CoverProcessTestDirFunc = cfile.ProcessCoverTestDir\n\
         \ttestdeps.CoverMarkProfileEmittedFunc = cfile.MarkProfileEmitted\n",
        quote(scope.as_bytes())
    )
}

impl Found {
    fn add_file(&mut self, alias: &str, GoFile { source, .. }: &GoFile) -> Result<(), Vec<Error>> {
        let file = ingot_syntax::parse(source.path_name(), &source.bytes, Release::NEWEST).map_err(Error::all)?;
        let mut comments = None;
        for &decl in &file.decls {
            let Decl::Func(func @ FuncDecl { receiver: None, .. }) = &file[decl] else { continue };
            if !has_prefix(&func.name.name, "Example") {
                self.add_test(alias, &file, func)?;
            } else if let Some(body) = func.body.filter(|_| is_niladic(func)) {
                let comments =
                    comments.get_or_insert_with(|| ingot_syntax::comments(source.path_name(), &source.bytes));
                self.add_example(alias, func, &last_comment(comments, func, body));
            }
        }
        Ok(())
    }

    fn add_test(&mut self, alias: &str, file: &File, func: &FuncDecl) -> Result<()> {
        let name = func.name.name;
        let Some(kind) = KINDS.iter().position(|(prefix, ..)| has_prefix(&name, prefix)) else { return Ok(()) };
        let is_main = name.as_str() == "TestMain" && !takes_only(file, func, "T");
        let ty = if is_main { "M" } else { KINDS[kind].1 };
        if !takes_only(file, func, ty) {
            let message =
                format!("wrong signature for {name}, must be: func {name}({} *testing.{ty})", ty.to_lowercase());
            return Err(Error::at(func.name.pos, message));
        }
        self.count += 1;
        if !is_main {
            self.tables[kind] += &format!("\t\t{{\"{name}\", {alias}.{name}}},\n");
        } else if self.test_main.replace(format!("{alias}.{name}")).is_some() {
            return Err(Error::at(func.name.pos, "multiple definitions of TestMain"));
        }
        Ok(())
    }

    /// An example that does not say what it prints is only compiled.
    fn add_example(&mut self, alias: &str, func: &FuncDecl, comment: &str) {
        let Some((label, output)) = comment.split_once(':') else { return };
        let label = label.trim_start().to_lowercase();
        if matches!(&*label, "output" | "unordered output") {
            let output = output.trim_start_matches(' ');
            let (name, output) = (func.name.name, quote(output.strip_prefix('\n').unwrap_or(output).as_bytes()));
            self.examples += &format!("\t\t{{\"{name}\", {alias}.{name}, {output}, {}}},\n", label != "output");
            self.count += 1;
        }
    }
}

/// `Testify` is not a test, but `Test`, `Test_x` and `TestX` are.
fn has_prefix(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

fn is_niladic(func: &FuncDecl) -> bool {
    func.type_params.is_empty() && func.signature.params.is_empty() && func.signature.results.is_empty()
}

/// Whether the function takes a pointer to a type of this name, from whatever package, and nothing else.
fn takes_only(file: &File, func: &FuncDecl, type_name: &str) -> bool {
    let [param] = file[func.signature.params] else { return false };
    let ExprKind::Unary { op: UnaryOp::Deref, operand } = file[param.ty].kind else { return false };
    let name = match file[operand].kind {
        ExprKind::Name(name) => name,
        ExprKind::Selector { field, .. } => field.name,
        _ => return false,
    };
    name.as_str() == type_name && func.type_params.is_empty() && func.signature.results.is_empty()
}

/// The text of the last run of adjacent comments in a function, with runs of blank lines made one.
fn last_comment(comments: &[Comment], func: &FuncDecl, body: Block) -> String {
    let mut lines = Vec::new();
    let (mut next_line, mut trailed) = (0, false);
    for comment in comments.iter().filter(|comment| (func.pos..body.end).contains(&comment.pos)) {
        // A comment that trails code stands by itself.
        if comment.pos.line > next_line || comment.follows_code || trailed {
            lines.clear();
        }
        trailed = comment.follows_code;
        next_line = comment.pos.line + comment.text.split('\n').count() as u32;
        if !comment.is_directive() {
            let text = comment.text.strip_prefix(' ').filter(|_| !comment.is_block).unwrap_or(&comment.text);
            lines.extend(text.split('\n').map(str::trim_end));
        }
    }
    lines.dedup_by(|next, previous| next.is_empty() && previous.is_empty());
    lines.iter().map(|line| format!("{line}\n")).collect()
}
