//! A `.ssa` file is refused, or else its well-formed functions print as text that reads back the same.

#![no_main]

use ingot_ops::Arch;
use ingot_ssa::{parse_module, verify};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(module) = parse_module("f.ssa".into(), text, Arch::Generic) else { return };
    if module.funcs.iter().all(|func| verify(func).is_ok()) {
        let printed = module.to_string();
        let again = parse_module("f.ssa".into(), &printed, Arch::Generic);
        assert_eq!(again.unwrap_or_else(|error| panic!("{error} in\n{printed}")).to_string(), printed);
    }
});
