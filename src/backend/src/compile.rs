//! The way from a module to machine code.

use ingot_amd64::{Amd64, System};
use ingot_arm64::Arm64C;
use ingot_codegen::CConvention;
use ingot_native::{Format, Image, Platform, Processor, Program};
use ingot_opt::run_pass;
use ingot_ssa::{Attrs, Declared, Func, Linkage, Module, Op, Sym};
use rustc_hash::FxHashMap;

use crate::addresses::{self, Destination};
use crate::editor::POINTER;
use crate::error::guarded;
use crate::output::Output;
use crate::{Error, Outcome, check, convention, objects, optimise};

/// x86-64-v2, which has the instructions that count bits and round floats.
const AMD64_LEVEL: u8 = 2;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub platform: Platform,
    /// Whether ingot's optional passes run.
    pub optimise: bool,
    pub generator: Generator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    Ingot,
    /// At `opt_level=speed`.
    Cranelift,
}

impl Options {
    pub fn new(platform: Platform) -> Options {
        let generator = if platform.processor == Processor::Riscv64 { Generator::Cranelift } else { Generator::Ingot };
        Options { platform, optimise: true, generator }
    }
}

pub fn compile_object(module: &Module, options: Options) -> Outcome<Vec<u8>> {
    guarded(|| {
        let program = compile(module, options, Destination::File(options.platform.format))?;
        Ok(ingot_native::write_object(&program, options.platform)?)
    })
}

/// `import` gives the address of each import that the code uses.
pub fn compile_to_memory(
    module: &Module,
    options: Options,
    import: &mut dyn FnMut(&str) -> Option<usize>,
) -> Outcome<Image> {
    Ok(Image::load(&guarded(|| compile(module, options, Destination::Memory))?, import)?)
}

fn compile(module: &Module, options: Options, destination: Destination) -> Outcome<Program> {
    check(module)?;
    let generate = generator(options)?;
    let mut funcs = module.funcs.clone();
    for func in &mut funcs {
        check_instructions(func, options.platform)?;
        if !options.optimise {
            func.attrs |= Attrs::UNOPTIMISED;
        }
        optimise::retype_pointers(func, POINTER);
        func.remove_unreachable();
    }
    optimise::simplify(&mut funcs);
    let mut output = Output::new(module, options.platform);
    for mut func in reached(module, funcs) {
        run_pass(&mut func, "addresses", |func| addresses::resolve(func, module, destination));
        run_pass(&mut func, "convention", |func| convention::lower(func, options.platform));
        if !func.attrs.contains(Attrs::UNOPTIMISED) && objects::has_allocs(&func) {
            ingot_opt::early(&mut func);
        }
        run_pass(&mut func, "slots", objects::allocs_to_slots);
        optimise::retype_pointers(&mut func, POINTER);
        ingot_opt::late(&mut func);
        generate(func, &mut output)?;
    }
    Ok(output.finish())
}

fn check_instructions(func: &Func, platform: Platform) -> Outcome {
    match func.live_values().find(|&value| func[value].op == Op::FMA && platform.processor == Processor::Amd64) {
        Some(value) => {
            Err(Error::at(func.pos(func[value].loc), "FMA: x86-64-v2 has no such instruction; call C's `fma`"))
        }
        None => Ok(()),
    }
}

/// Leaves out the local functions that nothing names any more.
fn reached(module: &Module, funcs: Vec<Func>) -> Vec<Func> {
    let mut unreached: FxHashMap<Sym, &Func> = funcs.iter().map(|func| (func.sym, func)).collect();
    let mut pending: Vec<Sym> = Vec::new();
    for declaration in module.declarations() {
        if let Declared::Data(data) = &declaration.kind {
            pending.extend(data.addresses().map(|(_, target, _)| target));
        } else if declaration.linkage == Linkage::Export || ingot_opt::is_watched(declaration.sym) {
            pending.push(declaration.sym);
        }
    }
    while let Some(sym) = pending.pop() {
        if let Some(func) = unreached.remove(&sym) {
            pending.extend(func.live_values().filter_map(|value| func[value].aux.sym()));
        }
    }
    let is_reached: Vec<bool> = funcs.iter().map(|func| !unreached.contains_key(&func.sym)).collect();
    funcs.into_iter().zip(is_reached).filter_map(|(func, is_reached)| is_reached.then_some(func)).collect()
}

type Generate = Box<dyn Fn(Func, &mut Output) -> Outcome>;

fn generator(options: Options) -> Outcome<Generate> {
    let Platform { processor, format } = options.platform;
    let system = match format {
        Format::Elf => System::Linux,
        Format::MachO => System::Darwin,
        Format::Coff => System::Windows,
    };
    let convention: Box<dyn CConvention> = match (options.generator, processor) {
        (Generator::Ingot, Processor::Amd64) => Box::new(Amd64 { system, level: AMD64_LEVEL }),
        (Generator::Ingot, Processor::Arm64) => Box::new(Arm64C { is_apple: format == Format::MachO }),
        _ => return cranelift(options.platform),
    };
    Ok(Box::new(move |mut func, output| {
        func.attrs |= Attrs::NO_SPLIT;
        output.add_compiled(ingot_codegen::compile(func, &&*convention, false)?);
        Ok(())
    }))
}

fn cranelift(_: Platform) -> Outcome<Generate> {
    Err(Error::new("this target needs Cranelift: build ingot with `--features cranelift`"))
}
