//! Measures how the time and the memory of compiling one function grow with its size.
//!
//! `cargo bench -p ingot-module --bench growth [-- SHAPE...]`. Each shape that is named also gets the time of its passes.

#![allow(unsafe_code, reason = "it counts allocations")]

mod shapes;

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ingot_module::{Options, Platform, compile_for_memory};
use ingot_ssa::Module;

const SIZES: [usize; 3] = [100, 1000, 10_000];
const ROUNDS: usize = 10;

struct Counting;

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it hands every request to the system's allocator. One thread runs at a time, so plain updates will do.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        IN_USE.store(IN_USE.load(Relaxed) + layout.size(), Relaxed);
        PEAK.store(PEAK.load(Relaxed).max(IN_USE.load(Relaxed)), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        IN_USE.store(IN_USE.load(Relaxed) - layout.size() + size, Relaxed);
        PEAK.store(PEAK.load(Relaxed).max(IN_USE.load(Relaxed)), Relaxed);
        unsafe { System.realloc(address, layout, size) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        IN_USE.store(IN_USE.load(Relaxed) - layout.size(), Relaxed);
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The time and the peak memory of compiling, on a thread that has no buffers from earlier work.
fn cost(module: &Module) -> (Duration, usize) {
    let compile = || {
        let (before, start) = (IN_USE.load(Relaxed), Instant::now());
        PEAK.store(before, Relaxed);
        compile_for_memory(module, Options::new(Platform::host().unwrap())).unwrap();
        (start.elapsed(), PEAK.load(Relaxed) - before)
    };
    std::thread::scope(|scope| scope.spawn(compile).join().unwrap())
}

/// The mean over as many statements in all as the largest size has. One short job could fit into a moment when the
/// machine is fast, and a long one could not.
fn mean_cost(module: &Module, size: usize) -> (Duration, usize) {
    let costs: Vec<_> = (0..SIZES[2] / size).map(|_| cost(module)).collect();
    (costs.iter().map(|cost| cost.0).sum::<Duration>() / costs.len() as u32, costs[0].1)
}

/// The sizes take turns, so that a change in the machine's load meets them all.
fn least_costs(modules: &[Module; 3]) -> [(Duration, usize); 3] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| [0, 1, 2].map(|size| mean_cost(&modules[size], SIZES[size]))).collect();
    [0, 1, 2].map(|size| rounds.iter().map(|round| round[size]).min().unwrap())
}

fn pass_times(module: &Module) -> BTreeMap<&'static str, Duration> {
    let before = BTreeMap::from_iter(ingot_opt::timings());
    cost(module);
    let since = |(pass, time)| (pass, time - before.get(pass).copied().unwrap_or_default());
    ingot_opt::timings().into_iter().map(since).collect()
}

fn report_passes([_, medium, large]: &[Module; 3]) {
    let (medium, mut large) = (pass_times(medium), Vec::from_iter(pass_times(large)));
    large.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    for (pass, time) in large.into_iter().take(10) {
        println!("    {pass:<12} {time:>10.1?} {:>14.1}", time.div_duration_f64(medium[pass]));
    }
}

fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if !names.is_empty() {
        ingot_opt::start_timing();
    }
    println!("From {SIZES:?} statements, each to the next:\n");
    println!("{:<16} {:>10} {:>14} {:>14}", "shape", "largest", "time", "memory");
    for (name, make) in shapes::SHAPES {
        let is_named = names.iter().any(|part| name.contains(part));
        if !is_named && !names.is_empty() {
            continue;
        }
        let modules = SIZES.map(make);
        let costs = least_costs(&modules);
        let times = [0, 1].map(|size| costs[size + 1].0.div_duration_f64(costs[size].0));
        let memories = [0, 1].map(|size| costs[size + 1].1 as f64 / costs[size].1 as f64);
        let [times, memories] = [times, memories].map(|[first, second]| format!("{first:>8.1}{second:>6.1}"));
        println!("{name:<16} {:>10.1?} {times} {memories}", costs[2].0);
        if is_named {
            report_passes(&modules);
        }
    }
}
