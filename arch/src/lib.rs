//! Chooses the code generator for a system and a processor.
//!
//! Internal to ingot: this interface may change in any release.

use ingot_amd64::{Amd64, System};
use ingot_arm::Arm;
use ingot_arm64::Arm64;
use ingot_codegen::Target;
use ingot_i386::I386;
use ingot_riscv64::Riscv64;

/// `level` counts from 1, through the levels that `ingot_processor` lists.
pub fn target(goos: &str, goarch: &str, level: u8) -> Option<Box<dyn Target>> {
    let system = System::from_goos(goos)?;
    match goarch {
        "amd64" => Some(Box::new(Amd64 { system, level })),
        "arm64" => Some(Box::new(Arm64 { has_lse: level > 1 })),
        "riscv64" => Some(Box::new(Riscv64 { level })),
        "386" => Some(Box::new(I386 { is_windows: system == System::Windows })),
        "arm" => Some(Box::new(Arm { level })),
        _ => None,
    }
}

/// As [`target`], for code that may become part of a shared library.
pub fn library_target(goos: &str, goarch: &str, level: u8) -> Option<Box<dyn Target>> {
    match (goos, goarch) {
        ("linux" | "freebsd", "amd64") => Some(Box::new(Amd64 { system: System::LinuxLibrary, level })),
        // Their code holds absolute addresses.
        (_, "386" | "arm") if goos != "windows" => None,
        _ => target(goos, goarch, level),
    }
}
