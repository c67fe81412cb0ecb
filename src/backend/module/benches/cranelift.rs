//! Compares ingot's back end with Cranelift at `opt_level=speed`.
//!
//! `cargo bench -p ingot-module --features cranelift --bench cranelift`, on x86_64 Linux.
//!
//! ingot's time is all that it does from a module to machine code. Cranelift's is only `Context::compile`, on the same
//! functions with none of ingot's passes run. Neither includes loading. Each figure is the least of several runs.

#![allow(unsafe_code, reason = "it calls the code that it times")]

use std::path::Path;
use std::time::{Duration, Instant};

use ingot_fuzz::{Choices, portable};
use ingot_module::{Generator, Image, Options, Platform, compile_for_memory, compile_to_memory};
use ingot_ssa::Module;

const ROUNDS: usize = 20;
/// All but the first of these find the processor's caches warm.
const TRIES_IN_A_ROW: usize = 5;

fn ingot() -> Options {
    Options::new(Platform::host().unwrap())
}

fn compile(module: &Module, options: Options) -> Image {
    compile_to_memory(module, options, &mut |_| None).unwrap()
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

fn cranelift() -> Options {
    Options { optimise: false, generator: Generator::Cranelift, ..ingot() }
}

fn time_in_ingot(module: &Module) -> Duration {
    let options = ingot();
    timed(|| compile_for_memory(module, options).unwrap()).0
}

fn time_in_cranelift(module: &Module) -> Duration {
    let so_far = || ingot_opt::timings().into_iter().find(|it| it.0 == "cranelift").map_or(Duration::ZERO, |it| it.1);
    let before = so_far();
    // Only here, since the timers slow ingot's passes down.
    ingot_opt::start_timing();
    compile_for_memory(module, cranelift()).unwrap();
    ingot_opt::stop_timing();
    so_far() - before
}

/// The least time of each measure on each case. They take turns, so that a change in the machine's load meets them all.
fn compare<T>(title: &str, cases: &[(String, T)], measures: [fn(&T) -> Duration; 2]) {
    let mut rows: Vec<_> = cases.iter().map(|(name, _)| (name.clone(), [Duration::MAX; 2])).collect();
    for _ in 0..ROUNDS {
        for ((_, case), (_, times)) in cases.iter().zip(&mut rows) {
            for (measure, least) in measures.iter().zip(times) {
                *least = (0..TRIES_IN_A_ROW).map(|_| measure(case)).fold(*least, Duration::min);
            }
        }
    }
    report(title, &rows);
}

fn run(image: &Image) -> (Duration, i64) {
    // SAFETY: every kernel exports this function.
    let run: extern "C" fn() -> i64 = unsafe { std::mem::transmute(image.export("run").unwrap()) };
    timed(|| run())
}

fn random_module(functions: usize, statements: usize) -> Module {
    let (mut module, mut choices) = (Module::default(), Choices::seeded(1));
    (0..functions)
        .for_each(|index| portable::add_function(&mut module, &format!("f{index}"), statements, &mut choices));
    module
}

fn kernels() -> Vec<(String, Module)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/kernels");
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read =
        |path: &Path| ingot_module::parse(&path.to_string_lossy(), &std::fs::read_to_string(path).unwrap()).unwrap();
    paths.iter().map(|path| (path.file_stem().unwrap().to_string_lossy().into(), read(path))).collect()
}

fn report(title: &str, rows: &[(String, [Duration; 2])]) {
    println!("{title:<16} {:>10} {:>10} {:>6}", "ingot", "Cranelift", "ratio");
    let ratio = |[ours, theirs]: [Duration; 2]| ours.div_duration_f64(theirs);
    for (name, times) in rows {
        println!("{name:<16} {:>10.2?} {:>10.2?} {:>6.2}", times[0], times[1], ratio(*times));
    }
    let mean = (rows.iter().map(|(_, times)| ratio(*times).ln()).sum::<f64>() / rows.len() as f64).exp();
    println!("{:<38} {mean:>6.2}\n", "geometric mean");
}

fn compare_run_times(kernels: &[(String, Module)]) {
    let images = |(name, module): &(String, Module)| {
        let images = [ingot(), cranelift()].map(|options| compile(module, options));
        assert_eq!(run(&images[0]).1, run(&images[1]).1, "the results of {name} differ");
        (name.clone(), images)
    };
    let cases: Vec<_> = kernels.iter().map(images).collect();
    compare("run time", &cases, [|[ours, _]| run(ours).0, |[_, theirs]| run(theirs).0]);
}

fn main() {
    let mut modules = kernels();
    compare_run_times(&modules);
    modules.extend([("random, small".into(), random_module(20, 12)), ("random, large".into(), random_module(2, 300))]);
    compare("compile time", &modules, [time_in_ingot, time_in_cranelift]);
}
