//! The way from a module to machine code.

use ingot_codegen::Runtime;
use ingot_native::{Image, Platform, Program};
use ingot_opt::{Step, Vectors, run_pass};
use ingot_ssa::{Attrs, Declared, Func, Linkage, Module, Sym, Value};
use rustc_hash::FxHashMap;

use crate::addresses::{self, Destination};
use crate::error::guarded;
use crate::output::Output;
use crate::{Error, Outcome, POINTER, check, convention, objects, optimise};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub platform: Platform,
    /// Whether ingot's optional passes run.
    pub optimise: bool,
    pub generator: Generator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    /// ingot's own.
    Usual,
    /// At `opt_level=speed`.
    Cranelift,
}

impl Options {
    pub fn new(platform: Platform) -> Options {
        Options { platform, optimise: true, generator: Generator::Usual }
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
    Ok(Image::load(&compile_for_memory(module, options)?, import)?)
}

/// The code and data that [`compile_to_memory`] loads.
pub fn compile_for_memory(module: &Module, options: Options) -> Outcome<Program> {
    guarded(|| compile(module, options, Destination::Memory))
}

fn compile(module: &Module, options: Options, destination: Destination) -> Outcome<Program> {
    check(module)?;
    let generate = generator(options)?;
    let mut funcs = module.funcs.clone();
    for func in &mut funcs {
        check_instructions(func, options.platform)?;
        check_tail_calls(func, options)?;
        func.attrs |= Attrs::ALIASED_SYMBOLS;
        if !options.optimise {
            func.attrs |= Attrs::UNOPTIMISED;
        }
        optimise::retype_pointers(func, POINTER);
        func.remove_unreachable();
    }
    optimise::simplify(&mut funcs);
    let mut output = Output::new(module, options.platform);
    for mut func in reached(module, funcs) {
        run_pass(&mut func, Step::Addresses, |func| addresses::resolve(func, module, destination));
        run_pass(&mut func, Step::Convention, |func| convention::lower(func, options.platform));
        if !func.attrs.contains(Attrs::UNOPTIMISED) && objects::has_allocs(&func) {
            ingot_opt::early(&mut func);
        }
        run_pass(&mut func, Step::Slots, objects::allocs_to_slots);
        optimise::retype_pointers(&mut func, POINTER);
        optimise::tidy(&mut func);
        match ingot_c::vectors(options.platform).filter(|_| options.generator == Generator::Usual) {
            Some(unit) => ingot_opt::late_with_vectors(
                &mut func,
                &Vectors { narrow: unit.narrow, ..Vectors::PORTABLE },
                &mut |_, _| {},
            ),
            None => ingot_opt::late(&mut func),
        }
        optimise::tidy(&mut func);
        generate(func, &mut output)?;
    }
    Ok(output.finish())
}

fn check_instructions(func: &Func, platform: Platform) -> Outcome {
    for &Value { op, loc, .. } in func.live_values().map(|id| &func[id]) {
        if let Some(set) = ingot_c::set_that_lacks(platform, op) {
            return Err(Error::at(func.pos(loc), format_args!("{op}: {set} has no instruction for this")));
        }
    }
    Ok(())
}

fn check_tail_calls(func: &Func, Options { platform, generator, .. }: Options) -> Outcome {
    for call in func.live_values().map(|id| &func[id]).filter(|value| value.is_tail_call()) {
        let refuse = |problem| Err(Error::at(func.pos(call.loc), problem));
        if generator == Generator::Cranelift {
            return refuse("Cranelift makes no tail call under C's convention");
        }
        if !call.aux.sig().is_some_and(|sig| convention::stays_in_registers(sig, platform)) {
            return refuse("a tail call's arguments and results must all go in registers on this target");
        }
    }
    Ok(())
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
    if options.generator == Generator::Cranelift {
        return cranelift(options.platform);
    }
    let convention = ingot_c::generator(options.platform);
    Ok(Box::new(move |mut func, output| {
        func.attrs |= Attrs::NO_SPLIT;
        output.add_compiled(ingot_codegen::compile(func, &&*convention, &Runtime::PLACEHOLDER, false)?);
        Ok(())
    }))
}

#[cfg(feature = "cranelift")]
fn cranelift(platform: Platform) -> Outcome<Generate> {
    let generator = ingot_cranelift::Generator::new(platform).map_err(Error::new)?;
    Ok(Box::new(move |func, output| Ok(generator.compile(&func, output)?)))
}

#[cfg(not(feature = "cranelift"))]
fn cranelift(_: Platform) -> Outcome<Generate> {
    Err(Error::new("Cranelift's opinion needs a build of ingot with `--features cranelift`"))
}
