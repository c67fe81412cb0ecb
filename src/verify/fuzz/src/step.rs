//! What is done to a function under test.

use std::fmt;
use std::sync::Arc;

use ingot_codegen::Runtime;
use ingot_opt::{InlineBody, Pass, Vectors, WideVectors};
use ingot_processor::Processor;
use ingot_rules::{Origin, Phase};
use ingot_ssa::{Abi, Attrs, Aux, Func, Op, Param, Sig, Signature, Sym, Symbol, Ty};

#[derive(Clone, Copy)]
pub enum Step {
    Rules(Phase),
    Pass(&'static Pass),
    Inline,
    /// Splits 64-bit integers, phis included.
    Halves,
    /// All the passes as the compiler runs them, which skips those that seem to have no work.
    Pipeline,
    /// The late passes, with the vectors of a target, and its wide ones if it has any and they are asked for.
    Vectorise {
        arch: &'static str,
        level: u8,
        is_wide: bool,
    },
    /// Generates code, with every check on, and leaves the function as it was.
    Compile(&'static str, u8),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Rules(phase) => write!(f, "the rules of phase {phase:?}"),
            Step::Pass(pass) => write!(f, "the pass {}", pass.step),
            Step::Halves => f.write_str("the pass halves"),
            Step::Inline => f.write_str("inlining"),
            Step::Pipeline => f.write_str("the whole pipeline"),
            Step::Vectorise { arch, level, is_wide } => {
                write!(
                    f,
                    "the late passes for {arch} at level {level}, with{} wide vectors",
                    if *is_wide { "" } else { "out" }
                )
            }
            Step::Compile(arch, level) => write!(f, "code generation for {arch} at level {level}"),
        }
    }
}

impl Step {
    pub(crate) fn apply(self, func: &mut Func, callees: &[Func], fired: &mut dyn FnMut(Origin)) {
        match self {
            Step::Rules(phase) => {
                func.attrs.set(
                    Attrs::SELECTED,
                    matches!(phase, Phase::Amd64(_) | Phase::Arm64 | Phase::Riscv64(_) | Phase::I386 | Phase::Arm(_)),
                );
                ingot_rules::run(func, phase, fired);
            }
            Step::Pass(pass) => drop((pass.run)(func)),
            Step::Halves => ingot_codegen::split_into_halves(func),
            Step::Inline => inline(func, callees),
            Step::Pipeline => {
                ingot_opt::early(func);
                inline(func, callees);
                ingot_opt::early(func);
                ingot_opt::late(func);
            }
            Step::Vectorise { arch, level, is_wide } => {
                let unit = (Processor::named(arch).expect("steps name real targets").vectors)(level);
                let wide =
                    unit.wide.filter(|_| is_wide).map(|costs| WideVectors { costs, flag: None, stop_request: None });
                ingot_opt::late_with_vectors(
                    func,
                    &Vectors { narrow: unit.narrow, wide, survives_faults: None },
                    &mut |_, _| {},
                );
            }
            Step::Compile(arch, level) => compile(func.clone(), arch, level),
        }
    }
}

fn inline(func: &mut Func, callees: &[Func]) {
    let body = |sym: Sym| {
        let mut callee = callees.iter().find(|callee| callee.sym == sym)?.clone();
        ingot_opt::early(&mut callee);
        InlineBody::new(&callee).map(Arc::new)
    };
    ingot_opt::inline(func, &body);
}

fn compile(mut func: Func, arch: &str, level: u8) {
    let sig = Sig::new(Signature { abi: Abi::Registers, params: Vec::new(), results: vec![Param::scalar(Ty::Ptr)] });
    for alloc in func.values.values_mut().filter(|value| value.op == Op::Alloc) {
        (alloc.op, alloc.aux_int, alloc.aux) = (Op::StaticCall, 0, Aux::Call(Symbol::func("allocate"), sig));
    }
    let target = ingot_arch::target("linux", arch, level).expect("steps name real targets");
    ingot_opt::start_verifying();
    if let Err(diagnostic) = ingot_codegen::compile(func, &*target, &Runtime::PLACEHOLDER, false) {
        panic!("{diagnostic}");
    }
}
