//! The crates depend on each other only as `docs/architecture.md` says.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::harness::Ran;

crate::tests![the_back_end_and_the_front_end_stand_apart];

const FRONT_END: [&str; 3] = ["ingot-syntax", "ingot-types", "ingot-check"];
const BACK_END: [&str; 6] = ["ingot-rulegen", "ingot-ops", "ingot-ssa", "ingot-opt", "ingot-codegen", "ingot-arch"];

fn the_back_end_and_the_front_end_stand_apart() {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Value = serde_json::from_str(&Ran::of(&mut command).succeeds().stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let (front, back) = (reached_from(packages, &FRONT_END), reached_from(packages, &BACK_END));
    assert!(back.contains("ingot-amd64"));
    assert_eq!(Vec::from_iter(front.intersection(&back)), [&"ingot-base"]);
}

fn reached_from<'a>(packages: &'a [Value], roots: &[&'a str]) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), roots.to_vec());
    while let Some(name) = pending.pop() {
        let Some(package) = packages.iter().find(|package| package["name"] == name) else { continue };
        if reached.insert(name) {
            let needed = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"] != "dev");
            pending.extend(needed.map(|dependency| dependency["name"].as_str().unwrap()));
        }
    }
    reached
}
