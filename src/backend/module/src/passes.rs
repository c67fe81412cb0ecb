//! Passes by name, for whoever wants to see one at work.

use ingot_opt::{Pass, Step, Vectors};
use ingot_ssa::{Attrs, Func, Module, Ty, verify};

use crate::error::guarded;
use crate::optimise::{retype_pointers, simplify, with_bodies};
use crate::{Error, Outcome, POINTER, check, objects};

#[derive(Clone, Copy)]
pub struct ModulePass {
    pub name: &'static str,
    pub summary: &'static str,
    pub description: &'static str,
    run: Run,
}

#[derive(Clone, Copy)]
enum Run {
    EachFunction(&'static Pass),
    Together(fn(&mut [Func])),
}

const INLINE: ModulePass = ModulePass {
    name: Step::Inline.name(),
    summary: "replaces calls by their callees' bodies",
    description: "Small functions are inlined everywhere, and larger ones in a loop or where an argument is constant. \
        Callees come first, and none that is marked no_inline is taken.",
    run: Run::Together(|funcs| with_bodies(funcs, |func, bodies| _ = ingot_opt::inline(func, bodies))),
};

const ALL: ModulePass = ModulePass {
    name: "all",
    summary: "runs the whole machine-independent pipeline",
    description: "Runs the other passes in the order, and as often, as compiling does.",
    run: Run::Together(|funcs| {
        simplify(funcs);
        for func in funcs {
            objects::allocs_to_slots(func);
            ingot_opt::late_with_vectors(func, &Vectors::PORTABLE, &mut |_, _| {});
        }
    }),
};

pub fn passes() -> Vec<ModulePass> {
    let of_functions = ingot_opt::passes().into_iter().map(|pass| ModulePass {
        name: pass.step.name(),
        summary: pass.summary,
        description: pass.description,
        run: Run::EachFunction(pass),
    });
    of_functions.chain([INLINE, ALL]).collect()
}

/// Runs the passes in turn, with dead code removed before each and at the end, and verifies what each leaves.
pub fn run_passes(module: &mut Module, names: &[&str]) -> Outcome {
    let known = passes();
    let find = |name: &&str| {
        let unknown = || Error::new(format_args!("there is no pass {name:?}: `ingot passes` lists them"));
        known.iter().find(|pass| pass.name == *name).ok_or_else(unknown)
    };
    let chosen: Vec<&ModulePass> = names.iter().map(find).collect::<Outcome<_>>()?;
    if chosen.is_empty() {
        return Ok(());
    }
    // Anything else is a dump of Go functions, whose pointers and objects stay as they are.
    let is_for_c = check(module).is_ok();
    let mut funcs = module.funcs.clone();
    module.funcs = guarded(|| {
        for pass in chosen {
            for func in &mut funcs {
                ingot_opt::remove_dead_code(func);
                if is_for_c {
                    retype_pointers(func, POINTER);
                    func.attrs |= Attrs::ALIASED_SYMBOLS;
                }
                if is_for_c && matches!(pass.run, Run::EachFunction(Pass { step: Step::Sroa, .. })) {
                    objects::slots_to_allocs(func);
                }
            }
            match pass.run {
                Run::EachFunction(pass) => {
                    for func in &mut funcs {
                        ingot_opt::run_pass(func, pass.step, pass.run);
                    }
                }
                Run::Together(run) => run(&mut funcs),
            }
            let blame = |fault| Error::new(format_args!("internal compiler error in pass {}: {fault}", pass.name));
            funcs.iter().try_for_each(verify).map_err(blame)?;
        }
        for func in &mut funcs {
            ingot_opt::remove_dead_code(func);
            if is_for_c {
                objects::allocs_to_slots(func);
                retype_pointers(func, Ty::Ptr);
                func.attrs -= Attrs::ALIASED_SYMBOLS | Attrs::RECURSIVE;
            }
        }
        Ok(funcs)
    })?;
    Ok(())
}
