//! The frames of C code, under System V and on Windows.
//!
//! RBP is pushed first and then points at its copy. The other general registers are pushed below it, and Windows's
//! vector registers go at the top of what is then subtracted from RSP.

use std::sync::LazyLock;

use ingot_codegen::{
    Buffer, CConvention, Constraints, Emitter, Inst, Machine, Out, Reg, RegClass, RegSet, RelocKind, RelocTarget,
    Target,
};
use ingot_ssa::{Op, Value};

use crate::regs::{FLOATS, G, MACHINE, RAX, RBP, RBX, RDI, RSI, RSP, ZERO};
use crate::{Amd64, System};
use ingot_x86::asm::{Alu, Asm, Condition};
use ingot_x86::encode::{Address, Base, Bytes, Opcode};
use ingot_x86::form::Form;

const WORD: u32 = 8;
const VECTOR: u32 = 16;
/// A stack's guard is at least this large, and Windows commits a stack only page by page.
const PAGE: u32 = 4096;
/// Neither holds an argument, and neither is preserved.
const PROBE: u8 = 11;
const PROBE_END: u8 = 10;

const ZERO_SET: RegSet = RegSet::of(&[Reg::float(ZERO)]);

fn machine(preserved_ints: &[u8], preserved_floats: std::ops::Range<u8>) -> Machine {
    let preserved: Vec<Reg> =
        preserved_ints.iter().copied().map(Reg::int).chain(preserved_floats.map(Reg::float)).collect();
    let allocatable = MACHINE.allocatable.union(FLOATS).union(ZERO_SET).union(RegSet::of(&[Reg::int(G)]));
    Machine { allocatable, avoided: RegSet::of(&preserved), stack_align: 16, function_align: 16, ..MACHINE.clone() }
}

static SYSTEM_V: LazyLock<Machine> = LazyLock::new(|| machine(&[RBX, 12, 13, 14, 15], 0..0));
static WINDOWS: LazyLock<Machine> = LazyLock::new(|| machine(&[RBX, RSI, RDI, 12, 13, 14, 15], 6..16));

/// The ops that count on a zero in X15, which only Go's convention keeps there.
static NEED_ZERO: LazyLock<[(Op, Constraints); 2]> = LazyLock::new(|| {
    [Op::Amd64LoweredZero, Op::Amd64LoweredZeroLoop]
        .map(|op| (op, Constraints { clobbers: ZERO_SET, ..Form::of(op).constraints }))
});

fn of_class(saved: RegSet, class: RegClass) -> Vec<Reg> {
    saved.iter().filter(|reg| reg.class() == class).collect()
}

/// RBP, then the rest.
fn pushed(saved: RegSet) -> Vec<Reg> {
    [vec![Reg::int(RBP)], of_class(saved, RegClass::Int)].concat()
}

/// With their depths, which align them.
fn stored(saved: RegSet) -> impl Iterator<Item = (Reg, u32)> {
    let top = (WORD + pushed(saved).len() as u32 * WORD).next_multiple_of(VECTOR) - WORD;
    of_class(saved, RegClass::Float).into_iter().zip((top + VECTOR..).step_by(VECTOR as usize))
}

impl CConvention for Amd64 {
    fn processor(&self) -> &dyn Target {
        self
    }

    fn machine(&self) -> &Machine {
        if self.system == System::Windows { &WINDOWS } else { &SYSTEM_V }
    }

    fn return_address_size(&self) -> u32 {
        WORD
    }

    fn saved_size(&self, saved: RegSet) -> u32 {
        stored(saved).last().map_or(pushed(saved).len() as u32 * WORD, |(_, depth)| depth)
    }

    fn prologue(&self, emitter: &mut Emitter) {
        let (size, saved) = (emitter.frame.size, emitter.frame.saved);
        if size == 0 {
            return;
        }
        let mut depth = 0;
        for reg in pushed(saved) {
            Asm(emitter).push(reg.number());
            depth += WORD;
            emitter.set_sp_delta(depth);
            emitter.saved(reg, depth);
            if reg.number() == RBP {
                Asm(emitter).mov(RBP, RSP);
            }
        }
        if size - depth >= PAGE {
            probe(emitter, size - depth);
        }
        if size > depth {
            Asm(emitter).alu_const(Alu::Sub, 8, RSP, (size - depth) as i32);
            emitter.set_sp_delta(size);
        }
        for (reg, depth) in stored(saved) {
            Asm(emitter).store_vector(Address::at(RSP, (size - depth) as i32), reg.number());
            emitter.saved(reg, depth);
        }
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        let (size, saved) = (emitter.frame.size, emitter.frame.saved);
        for (reg, depth) in stored(saved) {
            Asm(emitter).load_vector(reg.number(), Address::at(RSP, (size - depth) as i32));
        }
        let mut pushed = if size == 0 { Vec::new() } else { pushed(saved) };
        let rest = size - pushed.len() as u32 * WORD;
        if rest > 0 {
            Asm(emitter).alu_const(Alu::Add, 8, RSP, rest as i32);
            emitter.set_sp_delta(size - rest);
        }
        while let Some(reg) = pushed.pop() {
            Asm(emitter).pop(reg.number());
            emitter.set_sp_delta(pushed.len() as u32 * WORD);
        }
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        CConvention::leave_frame(self, emitter);
        emitter.put(&[0xc3]);
    }

    fn constraints(&self, value: &Value) -> Option<&'static Constraints> {
        const THREAD_ADDRESS: Constraints =
            Constraints { outs: &[Out::Reg], clobbers_flags: true, ..Constraints::NONE };
        match value.op {
            Op::ThreadAddr if self.system == System::Windows => {
                Some(&Constraints { temps: &[RegClass::Int], ..THREAD_ADDRESS })
            }
            Op::ThreadAddr => Some(&THREAD_ADDRESS),
            op => NEED_ZERO.iter().find(|(known, _)| *known == op).map(|(_, constraints)| constraints),
        }
    }

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        if inst.value.op == Op::ThreadAddr {
            return thread_address(emitter, self.system, inst);
        }
        if NEED_ZERO.iter().any(|(op, _)| *op == inst.value.op) {
            Asm(emitter).clear_float(ZERO);
        }
        Target::instruction(self, emitter, inst);
    }
}

/// Touches each page of the `size` bytes below RSP in turn.
fn probe(buffer: &mut Buffer, size: u32) {
    let asm = &mut Asm(buffer);
    asm.mov(PROBE, RSP);
    asm.lea(8, PROBE_END, Address::at(RSP, -((size - size % PAGE) as i32)));
    let top = asm.label();
    asm.alu_const(Alu::Sub, 8, PROBE, PAGE as i32);
    asm.alu(Alu::Cmp, 4, RAX, Address::at(PROBE, 0));
    asm.alu(Alu::Cmp, 8, PROBE, PROBE_END);
    asm.jump_if(Condition::ABOVE, top);
}

/// On Darwin it gives the variable's descriptor, whose first word is the function that finds the variable.
fn thread_address(buffer: &mut Buffer, system: System, inst: &Inst) {
    const FS: u8 = 0x64;
    const GS: u8 = 0x65;
    /// Where a thread's environment block points to its copies of each image's thread-local section.
    const SECTIONS: i32 = 0x58;
    let (out, variable) = (inst.outs[0].number(), inst.value.aux.sym().expect("the op names its variable"));
    let in_segment = |buffer: &mut Buffer, segment, offset| {
        let load = Opcode { outer: segment, ..Opcode::new(0x8b).wide() };
        Asm(buffer).modrm(load, out, Address { base: Base::None, index: None, offset });
    };
    // The last four bytes of the instruction are for the linker to fill.
    let linked = |buffer: &mut Buffer, opcode, address, kind| {
        let instruction = Bytes::modrm(Opcode::new(opcode).wide(), out, address);
        buffer.put(&instruction.as_slice()[..instruction.as_slice().len() - 4]);
        buffer.reloc(kind, RelocTarget::Sym(variable), 0);
        buffer.put(&[0; 4]);
    };
    let word = Address::symbol(RelocTarget::None, 0);
    match system {
        System::Darwin => linked(buffer, 0x8b, word, RelocKind::TlsInitialExec),
        System::Windows => {
            let index = inst.temps[0].number();
            let image = RelocTarget::Sym(ingot_ssa::Symbol::func("_tls_index"));
            Asm(buffer).load(ingot_ssa::Ty::I32, index, Address::symbol(image, 0));
            in_segment(buffer, GS, SECTIONS);
            Asm(buffer).mov(out, Address::indexed(out, index, 8, 0));
            linked(buffer, 0x8d, Address::at(out, i32::MAX), RelocKind::TlsLocalExec);
        }
        System::Linux | System::LinuxLibrary => {
            in_segment(buffer, FS, 0);
            linked(buffer, 0x03, word, RelocKind::TlsInitialExec);
        }
    }
}
