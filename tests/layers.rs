//! The crates depend on each other only as `docs/architecture.md` says.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use self::Layer::*;
use crate::harness::Ran;

crate::tests![each_crate_keeps_to_its_layer, the_back_end_and_the_front_end_stand_apart];

/// From the bottom up.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Layer {
    Base,
    OpTables,
    /// What each processor can do, as data that needs no code generator.
    Processors,
    Ssa,
    Rules,
    Passes,
    Formats,
    Targets,
    Library,
    Release,
    Linker,
    FrontEnd,
    Loader,
    Lowering,
    Compiler,
    Verification,
    Commands,
}

/// Each layer, the folders of its crates, and the layers that they may use besides their own and the base.
const LAYERS: &[(Layer, &[&str], &[Layer])] = &[
    (Base, &["src/base"], &[]),
    (OpTables, &["rules/rulegen", "src/backend/ops"], &[]),
    (Processors, &["arch/processor", "arch/linking"], &[OpTables]),
    (Ssa, &["src/backend/ssa"], &[OpTables]),
    (Rules, &["rules"], &[OpTables, Ssa]),
    (Passes, &["src/backend/opt", "src/backend/codegen"], &[OpTables, Ssa, Rules]),
    (Formats, &["src/backend/native"], &[]),
    (
        Targets,
        &["arch", "arch/x86", "arch/amd64", "arch/i386", "arch/arm", "arch/arm64", "arch/riscv64", "arch/cranelift"],
        &[OpTables, Ssa, Rules, Passes, Formats],
    ),
    (Library, &["src/backend/c", "src/backend/module"], &[OpTables, Processors, Ssa, Rules, Passes, Formats, Targets]),
    (Release, &["src/go/release", "src/go/profile"], &[]),
    (Linker, &["src/go/link"], &[Processors, Release]),
    (FrontEnd, &["src/go/syntax", "src/go/types", "src/go/check"], &[Release]),
    (Loader, &["src/go/load"], &[Processors, Release, FrontEnd]),
    (
        Lowering,
        &["src/go/lower", "src/go/runtime", "src/go/data", "src/go/export", "src/go/object"],
        &[Processors, Ssa, Passes, Release, FrontEnd],
    ),
    (
        Compiler,
        &["src/go/compile", "src/go/driver"],
        &[Processors, Ssa, Passes, Targets, Release, Linker, FrontEnd, Loader, Lowering],
    ),
    (
        Verification,
        &["src/verify/prove", "src/verify/validate", "src/verify/fuzz"],
        &[OpTables, Processors, Ssa, Rules, Passes, Targets, Release],
    ),
    (
        Commands,
        &["", "fuzz"],
        &[OpTables, Ssa, Rules, Passes, Library, Release, FrontEnd, Loader, Compiler, Verification],
    ),
];

fn each_crate_keeps_to_its_layer() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let place = |folder: &Path| {
        let holds = |folders: &[&str]| folders.iter().any(|known| root.join(known) == folder);
        let places = Vec::from_iter(LAYERS.iter().filter(|(_, folders, _)| holds(folders)));
        assert_eq!(places.len(), 1, "{} must be in exactly one layer", folder.display());
        (places[0].0, places[0].2)
    };
    // The fuzz targets have a workspace of their own.
    let crates = Vec::from_iter([root, &root.join("fuzz")].into_iter().flat_map(crates_of));
    for (folder, dependencies) in &crates {
        let (layer, usable) = place(folder);
        for dependency in dependencies {
            let (used, _) = place(dependency);
            let is_allowed = used == layer || used == Base || usable.contains(&used);
            assert!(is_allowed, "{layer:?} may not use {used:?}: {} uses {}", folder.display(), dependency.display());
        }
    }
    assert_eq!(
        crates.len(),
        LAYERS.iter().map(|(_, folders, _)| folders.len()).sum::<usize>(),
        "a listed crate is gone"
    );
}

/// What the design promises holds of the table, also by way of other layers.
fn the_back_end_and_the_front_end_stand_apart() {
    for &(layer, _, usable) in LAYERS {
        // So nothing up to the library reaches a crate of Go's, and nothing below the targets reaches a code generator.
        assert!(usable.iter().all(|&used| used < layer), "{layer:?} uses a layer above it");
        if matches!(layer, Release | FrontEnd) {
            assert!(usable.iter().all(|&used| used == Release), "{layer:?} must know nothing of SSA");
        }
        assert!(!usable.contains(&Targets) || !matches!(layer, Loader | Lowering), "{layer:?} knows a processor");
    }
}

/// The folder of each crate of a workspace, with those of the crates here that it is built from. Tests may use any.
fn crates_of(workspace: &Path) -> Vec<(PathBuf, Vec<PathBuf>)> {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(workspace).args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Value = serde_json::from_str(&Ran::of(&mut command).succeeds().stdout).unwrap();
    let describe = |package: &Value| {
        let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
        let needed = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"] != "dev");
        (folder.into(), needed.filter_map(|dependency| dependency["path"].as_str()).map(PathBuf::from).collect())
    };
    metadata["packages"].as_array().unwrap().iter().map(describe).collect()
}
