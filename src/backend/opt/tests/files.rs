//! A case names its passes after `// passes:`, and ends with what they make of its last function, after `// expect:`.
//! `INGOT_BLESS=1` rewrites the expectations, so that the difference can be reviewed.

use std::fs;
use std::path::{Path, PathBuf};

use ingot_ops::Arch;
use ingot_ssa::{Func, parse, verify};
use libtest_mimic::{Failed, Trial};

const PASSES: &str = "// passes:";
const EXPECT: &str = "// expect:\n";

pub fn trials() -> Vec<Trial> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let name = |path: &Path| path.file_stem().unwrap().to_string_lossy().into_owned();
    let trials = paths.clone().into_iter().map(|path| Trial::test(name(&path), move || check(&path)));
    trials.chain([Trial::test("every_pass_has_a_case", move || check_coverage(&paths))]).collect()
}

fn named_passes(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix(PASSES)).flat_map(str::split_whitespace)
}

fn check_coverage(paths: &[PathBuf]) -> Result<(), Failed> {
    let texts = paths.iter().map(fs::read_to_string).collect::<Result<String, _>>()?;
    match ingot_opt::passes().iter().find(|pass| named_passes(&texts).all(|name| name != pass.step.name())) {
        Some(pass) => Err(format!("no case names {}", pass.step).into()),
        None => Ok(()),
    }
}

fn check(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?;
    let (source, expected) = text.split_once(EXPECT).unwrap_or((&text, ""));
    let mut funcs = parse(path.to_string_lossy().as_ref().into(), source, Arch::Generic).map_err(|e| e.to_string())?;
    let mut func = funcs.pop().ok_or("no function")?;
    for name in named_passes(source) {
        run(name, &mut func, &funcs)?;
        verify(&func).map_err(|fault| format!("after {name}: {fault}"))?;
    }
    ingot_opt::remove_dead_code(&mut func);
    func.compact();
    let listing = func.brief().to_string();
    let body = listing.lines().skip(1).take_while(|&line| line != "}");
    let found: String = body.map(|line| format!("// {line}\n")).collect();
    if std::env::var_os("INGOT_BLESS").is_some() {
        fs::write(path, format!("{source}{EXPECT}{found}"))?;
    } else if found != expected {
        return Err(format!("expected\n{expected}found\n{found}").into());
    }
    Ok(())
}

fn run(name: &str, func: &mut Func, callees: &[Func]) -> Result<(), Failed> {
    let bodies = |sym| crate::bodies(callees, sym);
    match name {
        "early" => ingot_opt::early(func),
        "late" => ingot_opt::late(func),
        "inline" => _ = ingot_opt::inline(func, &bodies),
        "recursion" => _ = ingot_opt::inline_recursion(func),
        // The case goes on with the copy.
        "specialise" => *func = ingot_opt::specialise(func, "p".into(), &bodies).first().ok_or("no copy")?.build(),
        _ => _ = (ingot_opt::passes().iter().find(|pass| pass.step.name() == name).ok_or("no such pass")?.run)(func),
    }
    Ok(())
}
