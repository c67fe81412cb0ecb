//! Generates code through Cranelift, as a second opinion on AMD64 and RISC-V.
//!
//! Internal to ingot: this interface may change in any release.
//!
//! A function arrives with the C convention applied. Cranelift gives out registers in the same order, so it needs only
//! the list of scalars. That holds for all of RISC-V's convention, and for System V short of variadic calls and
//! records on the stack.

#![cfg(feature = "enabled")]

mod arithmetic;
mod memory;
mod translate;

use std::cell::RefCell;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context, FinalizedRelocTarget, RegClass};
use ingot_base::{Diagnostic, Name};
use ingot_native as native;
use ingot_native::{Format, Linkage, Platform, Processor, Program, Register, RelocKind, SymbolId, SymbolKind};
use ingot_opt::Step;
use ingot_ssa::{Func, Sym, Symbol};

use crate::translate::{Translated, translate};

/// Takes the finished code.
pub trait Sink {
    fn symbol(&mut self, sym: Sym) -> SymbolId;
    fn file(&mut self, name: Name) -> usize;
    fn program(&mut self) -> &mut Program;
}

pub struct Generator {
    isa: OwnedTargetIsa,
    context: RefCell<Context>,
}

impl Generator {
    pub fn new(platform: Platform) -> Result<Generator, String> {
        // The extensions are those of RV64GC, and of x86-64-v2.
        let (triple, extensions): (_, &[&str]) = match (platform.processor, platform.format) {
            (Processor::Riscv64, _) => ("riscv64-unknown-linux-gnu", &["has_zca", "has_zcd"]),
            (Processor::Amd64, Format::Elf) => {
                ("x86_64-unknown-linux-gnu", &["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"])
            }
            _ => return Err("Cranelift serves only riscv64, and x86_64 with ELF".into()),
        };
        let (mut shared, mut own) = (settings::builder(), isa::lookup_by_name(triple).map_err(|it| it.to_string())?);
        for (name, value) in [
            ("opt_level", "speed"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("tls_model", "elf_gd"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            shared.set(name, value).expect("Cranelift has this setting");
        }
        extensions.iter().for_each(|name| own.enable(name).expect("Cranelift has this extension"));
        let isa = own.finish(settings::Flags::new(shared)).map_err(|error| error.to_string())?;
        Ok(Generator { isa, context: RefCell::new(Context::new()) })
    }

    pub fn compile(&self, func: &Func, sink: &mut dyn Sink) -> Result<(), Diagnostic> {
        let context = &mut *self.context.borrow_mut();
        context.clear();
        let translated = translate(func, &mut context.func)?;
        let refusal = |problem: String| Diagnostic::new(func.pos(func.loc), format_args!("Cranelift: {problem}"));
        let code = ingot_opt::run_step(func.sym, Step::Cranelift, || {
            context.compile(&*self.isa, &mut ControlPlane::default())
        });
        let code = code.map_err(|it| refusal(format!("{:?}", it.inner)))?;
        let mut function = native::Function {
            symbol: sink.symbol(func.sym),
            code: code.code_buffer().to_vec(),
            align: code.buffer.alignment.max(self.isa.function_alignment().preferred).into(),
            relocs: Vec::new(),
            labels: Vec::new(),
            frame: frame(code, self.isa.name() == "riscv64"),
            lines: lines(func, code, &translated, sink),
        };
        add_relocs(&mut function, code, &translated, sink).map_err(refusal)?;
        sink.program().functions.push(function);
        Ok(())
    }
}

fn add_relocs(
    function: &mut native::Function,
    code: &CompiledCode,
    translated: &Translated,
    sink: &mut dyn Sink,
) -> Result<(), String> {
    for reloc in code.buffer.relocs() {
        let kind = match reloc.kind {
            Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 => RelocKind::Amd64Call,
            Reloc::X86PCRel4 => RelocKind::Amd64Relative,
            Reloc::RiscvCallPlt => RelocKind::RiscvCall,
            Reloc::RiscvPCRelHi20 => RelocKind::RiscvHigh,
            Reloc::RiscvTlsGdHi20 => RelocKind::RiscvThreadHigh,
            Reloc::RiscvPCRelLo12I => RelocKind::RiscvLow,
            kind => return Err(format!("the relocation {kind} is not supported")),
        };
        let target = match &reloc.target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                sink.symbol(translated.symbols[name.as_u32() as usize])
            }
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(
                cranelift_codegen::ir::LibCall::ElfTlsGetAddr,
            )) => sink.symbol(Symbol::func("__tls_get_addr")),
            FinalizedRelocTarget::ExternalName(name) => return Err(format!("a call to {name:?} is not supported")),
            &FinalizedRelocTarget::Func(offset) => {
                let name = format!(".Lhigh{}", sink.program().symbols.len());
                let label = sink.program().declare(name, SymbolKind::Label, Linkage::Local);
                function.labels.push((label, offset));
                label
            }
        };
        function.relocs.push(native::Reloc { offset: reloc.offset, kind, target, addend: reloc.addend });
    }
    Ok(())
}

fn lines(func: &Func, code: &CompiledCode, translated: &Translated, sink: &mut dyn Sink) -> Vec<native::Line> {
    let known = code.buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
    let locs = known.map(|range| (range.start, translated.locs[range.loc.bits() as usize]));
    let line = |(offset, loc)| native::Line { offset, file: sink.file(func.pos(loc).file), line: func.pos(loc).line };
    let mut lines: Vec<native::Line> = [(0, func.loc)].into_iter().chain(locs).map(line).collect();
    lines.dedup_by_key(|line| (line.file, line.line));
    lines
}

/// Cranelift describes only the prologue.
fn frame(code: &CompiledCode, is_riscv: bool) -> native::Frame {
    // What is stored first: the return address, unless the call has done that, and the frame pointer.
    let links: &[u8] = if is_riscv { &[1, 8] } else { &[5] };
    let (mut frame, links_depth, mut saves_depth) = (native::Frame::default(), 8 * links.len() as u32, 0);
    for &(offset, ref step) in &code.buffer.unwind_info {
        match *step {
            UnwindInst::PushFrameRegs { .. } => {
                frame.depths.push((offset, links_depth));
                let save = |(&number, depth)| native::Save { offset, register: Register::Int(number), depth };
                frame.saves.extend(links.iter().zip([8, 16]).map(save));
            }
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => {
                frame.frame_pointer = Some((offset, links_depth));
                saves_depth = links_depth + offset_downward_to_clobbers;
            }
            UnwindInst::SaveReg { clobber_offset, reg } => {
                let register = if reg.class() == RegClass::Int { Register::Int } else { Register::Float }(reg.hw_enc());
                frame.saves.push(native::Save { offset, register, depth: saves_depth - clobber_offset });
            }
            _ => {}
        }
    }
    frame
}
