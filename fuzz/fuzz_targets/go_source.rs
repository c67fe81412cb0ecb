//! A Go file is parsed, or refused with errors that lie within it.

#![no_main]

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    if let Err(errors) = ingot_syntax::parse("f.go".into(), source, ingot_release::Release::NEWEST) {
        assert!(!errors.is_empty());
        let lines = source.split(|&byte| byte == b'\n').count();
        let may_be_renumbered = source.windows(5).any(|word| word == b"line ");
        assert!(may_be_renumbered || errors.iter().all(|error| (1..=lines).contains(&(error.pos.line as usize))));
    }
});
