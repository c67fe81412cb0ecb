//! Compares ingot's back end with Cranelift at `opt_level=speed`.
//!
//! `cargo bench -p ingot-backend --features cranelift`, on x86_64 Linux.
//!
//! ingot's time is all that it does from a module to machine code. Cranelift's is only `Context::compile`, on the same
//! functions with none of ingot's passes run. Neither includes loading. Each figure is the least of several runs.

#![allow(unsafe_code, reason = "it calls the code that it times")]

use std::path::Path;
use std::time::{Duration, Instant};

use ingot_backend::{Generator, Image, Options, Platform, compile_for_memory, compile_to_memory};
use ingot_fuzz::{Choices, portable};
use ingot_ssa::Module;

const ROUNDS: usize = 15;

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
    timed(|| compile_for_memory(module, ingot()).unwrap()).0
}

fn time_in_cranelift(module: &Module) -> Duration {
    let so_far = || ingot_opt::timings().into_iter().find(|it| it.0 == "cranelift").map_or(Duration::ZERO, |it| it.1);
    let before = so_far();
    compile_for_memory(module, cranelift()).unwrap();
    so_far() - before
}

fn least(mut measure: impl FnMut() -> Duration) -> Duration {
    (0..ROUNDS).map(|_| measure()).min().unwrap()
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
        |path: &Path| ingot_backend::parse(&path.to_string_lossy(), &std::fs::read_to_string(path).unwrap()).unwrap();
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
    let run_times = |(name, module): &(String, Module)| {
        let images = [ingot(), cranelift()].map(|options| compile(module, options));
        assert_eq!(run(&images[0]).1, run(&images[1]).1, "the results of {name} differ");
        (name.clone(), images.each_ref().map(|image| least(|| run(image).0)))
    };
    report("run time", &kernels.iter().map(run_times).collect::<Vec<_>>());
}

/// This comes last, since the timers that find Cranelift's share slow ingot's passes down.
fn compare_compile_times(modules: &[(String, Module)]) {
    let ours: Vec<Duration> = modules.iter().map(|(_, module)| least(|| time_in_ingot(module))).collect();
    ingot_opt::start_timing();
    let row =
        |((name, module), ours): (&(String, Module), _)| (name.clone(), [ours, least(|| time_in_cranelift(module))]);
    report("compile time", &modules.iter().zip(ours).map(row).collect::<Vec<_>>());
}

fn main() {
    let mut modules = kernels();
    compare_run_times(&modules);
    modules.extend([("random, small".into(), random_module(20, 12)), ("random, large".into(), random_module(2, 300))]);
    compare_compile_times(&modules);
}
