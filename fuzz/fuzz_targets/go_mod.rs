//! A go.mod is read, or refused by its name.

#![no_main]

use std::{env, fs, process};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let folder = env::temp_dir().join(format!("ingot-fuzz-{}", process::id()));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("go.mod"), text).unwrap();
    match ingot_load::MainModules::of_module(&folder, None, &ingot_load::Disk::default()) {
        Ok(main) => _ = (main.godebug(), main.ignore(&folder.join("a"))),
        Err(error) => assert!(error.to_string().contains("go.mod"), "{error}"),
    }
});
