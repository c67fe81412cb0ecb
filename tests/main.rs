//! Tests of the `ingot` command, run from outside against the installed Go.

mod as_go;
mod back_end;
mod building;
mod debugging;
mod escapes;
mod false_passes;
mod go_test;
mod harness;
mod layers;
mod limits;
mod linking;
mod maps;
mod modes;
mod modules;
mod profiles;
mod programs;
mod proving;
mod rebuilding;
mod refusals;
mod releases;
mod targets;
mod tools;
mod validating;
mod vectors;
mod vet;

use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    let groups = [
        ("as_go", as_go::TESTS),
        ("back_end", back_end::TESTS),
        ("building", building::TESTS),
        ("debugging", debugging::TESTS),
        ("false_passes", false_passes::TESTS),
        ("go_test", go_test::TESTS),
        ("layers", layers::TESTS),
        ("limits", limits::TESTS),
        ("linking", linking::TESTS),
        ("maps", maps::TESTS),
        ("modes", modes::TESTS),
        ("modules", modules::TESTS),
        ("profiles", profiles::TESTS),
        ("proving", proving::TESTS),
        ("rebuilding", rebuilding::TESTS),
        ("refusals", refusals::TESTS),
        ("releases", releases::TESTS),
        ("targets", targets::TESTS),
        ("tools", tools::TESTS),
        ("validating", validating::TESTS),
        ("vectors", vectors::TESTS),
        ("vet", vet::TESTS),
    ];
    let functions = groups.into_iter().flat_map(|(group, tests)| {
        tests.iter().map(move |&(name, test)| {
            Trial::test(format!("{group}::{name}"), move || {
                test();
                Ok(())
            })
        })
    });
    libtest_mimic::run(&Arguments::from_args(), functions.chain(escapes::trials()).chain(programs::trials()).collect())
        .exit_code()
}
