//! Dropping a module gives its memory back. The test has a process to itself, since it counts every allocation.

#![allow(unsafe_code, reason = "it replaces the allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ingot::{Builder, Data, Error, Linkage, Module, Op, Signature, Target, Type};

struct Counting;

static IN_USE: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it hands every request to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        IN_USE.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Builds on a clone of `template`, parses and compiles, with names, a signature and layouts that no other number has.
fn make_and_drop(template: &Module, number: u64) -> Result<(), Error> {
    let name = |role: &str| format!("{role}_{number}_{}", "long".repeat(number as usize % 50));
    let mut module = template.clone();
    let record = Type::Record(module.define_struct(&name("record"), &[(Type::I8, 1 + number)])?);
    let table = module.declare_data(&name("table"), Data::constant().address(&name("f"), 0), Linkage::Export)?;
    let import = module.declare_function(&name("import"), &Signature::new(&[record], &[]), Linkage::Import)?;
    let function = module.declare_function(&name("f"), &Signature::new(&[Type::I64], &[Type::I64]), Linkage::Export)?;
    let mut b = Builder::new(function);
    b.set_position(&name("file"), 1, 1);
    let (argument, slot, address) = (b.param(0), b.slot(record, 1), b.address(table));
    b.call(import, &[slot]);
    let loaded = b.load(Type::I64, address, 0);
    let sum = b.op(Op::Add, &[argument, loaded]);
    b.ret(&[sum]);
    module.define(b)?;
    module.rewrite(function, |r| assert_eq!(r.blocks().len(), 1))?;
    assert!(Module::parse(&name("bad"), &name("word")).is_err());
    let parsed = Module::parse(&name("text"), &module.to_string())?;
    assert!(!parsed.compile(&Target::new("aarch64-unknown-linux-gnu")?)?.is_empty());
    Ok(())
}

#[test]
fn memory_stays_level_over_ten_thousand_modules() {
    const MODULES: u64 = 10_000;
    /// By then the tables that are made once, and the buffers that are reused, are there.
    const WARM_UP: u64 = 500;
    let template = Module::parse("template.ssa", "import func shared(i64)").unwrap();
    let in_use_after = |numbers: std::ops::Range<u64>| {
        numbers.for_each(|number| make_and_drop(&template, number).unwrap());
        IN_USE.load(Relaxed)
    };
    let (before, after) = (in_use_after(0..WARM_UP), in_use_after(WARM_UP..WARM_UP + MODULES));
    println!("{before} bytes in use before, and {after} after");
    assert!(after < before + MODULES as usize, "a byte or more is left of each module");
}
