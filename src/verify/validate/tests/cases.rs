//! Each file of `cases/` has pairs of modules with their verdicts.
//!
//! A line `// before` starts a module. Each line `// STATUS: why` after it starts one that is compared with that, and
//! every function must get that verdict. The files whose names start with `go_` hold Go's functions.

use std::path::Path;
use std::time::Duration;

use ingot_ops::Arch;
use ingot_prove::{Solver, Status};
use ingot_validate::{Language, compare_modules, judge};

#[test]
fn each_case_gets_its_verdict() {
    let (solver, mut wrong, mut count) = (Solver::start(Duration::from_secs(5), None).unwrap(), Vec::new(), 0);
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        let (text, mut before) = (std::fs::read_to_string(&path).unwrap(), None);
        let language = if name.starts_with("go_") { Language::Go } else { Language::C };
        for section in format!("\n{text}").split("\n// ").skip(1) {
            let (heading, body) = section.split_once('\n').unwrap();
            let module = ingot_ssa::parse_module(name.into(), body, Arch::Generic)
                .unwrap_or_else(|it| panic!("{heading}: {it}"));
            if heading == "before" {
                before = Some(module);
                continue;
            }
            let expected = Status::ALL.into_iter().find(|status| heading.starts_with(&format!("{status}:"))).unwrap();
            let findings =
                compare_modules([before.as_ref().unwrap(), &module], language, |pair| judge(pair, &solver).map(Some))
                    .unwrap();
            assert!(!findings.is_empty(), "{name}: {heading}");
            let unexpected = findings.iter().filter(|finding| finding.verdict.status != expected);
            wrong.extend(unexpected.map(|finding| format!("{name}: {heading}\n{finding}")));
            count += 1;
        }
    }
    assert!(wrong.is_empty() && count > 0, "{}", wrong.join("\n"));
}
