//! Any text, as a rule file and as an op table, gets verdicts or an error.

#![no_main]

use std::sync::LazyLock;

use ingot_prove::{Dialect, Group, Model};

static MODELS: LazyLock<[(&str, Model); 4]> =
    LazyLock::new(|| ["generic", "amd64", "arm64", "riscv64"].map(|arch| (arch, Model::new(arch, Dialect::Ingot).unwrap())));

/// A loop multiplies the rules of a file, and the first few say as much as the rest.
const MAX_RULES: usize = 8;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (arch, model) = &MODELS[text.len() % MODELS.len()];
    let mut model = model.clone();
    _ = model.add_ops(arch, "f.ops", text);
    let Ok(mut group) = Group::parse(arch, model, "f.rules", text) else { return };
    group.rules.truncate(MAX_RULES);
    for rule in group.rules.iter().flatten() {
        ingot_prove::test(&group.model, rule, 0, 2);
    }
    ingot_prove::conflicts(&group, 0);
});
