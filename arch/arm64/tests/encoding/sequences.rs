//! What is encoded by hand, and operands that do not fit their instruction.

use ingot_arm64::Arm64;
use ingot_codegen::{BoundsOperand, BoundsStub, Branch, Fact, Frame, Place, Reg, RegisterArg, RelocKind, Target};
use ingot_ops::Arch;
use ingot_ssa::{Aux, BlockKind, BoundsKind, Op, Symbol, SymbolKind, Ty};

use crate::{BASE, assemble, disassemble, encode, encode_for, function};

const R0: Reg = Reg::int(0);
const R1: Reg = Reg::int(1);
const R2: Reg = Reg::int(2);
const R20: Reg = Reg::int(20);
const SP: Reg = Reg::int(31);
const ZERO: Reg = Reg::NONE;
const F3: Reg = Reg::float(3);
const F4: Reg = Reg::float(4);

type Row = (Op, i64, &'static [Reg], Reg, &'static [Reg], &'static str);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    (Op::Arm64MOVDconst, -2, &[], R0, &[], "mov x0,#0xfffffffffffffffe"),
    (Op::Arm64FMOVSconst, 0, &[], F3, &[], "movi d3,#0x0"),
    (Op::Arm64FMOVSconst, 100f64.to_bits() as i64, &[], F3, &[], "mov x17,#0x42c80000; fmov s3,w17"),
    (Op::Arm64FMOVDconst, i64::MIN, &[], F3, &[], "mov x17,#0x8000000000000000; fmov d3,x17"),
    (Op::Arm64FMOVDconst, 0.1f64.to_bits() as i64, &[], F3, &[], "adrp x17,$+0x0; ldr d3,[x17]"),
    (Op::Arm64MOVDaddr, 0x1008, &[SP], R0, &[], "mov x17,#0x1008; add x0,sp,x17"),
    (Op::Arm64ADDconst, -0x3000, &[R1], R0, &[], "sub x0,x1,#0x3,lsl #12"),
    (Op::Arm64CMPWconst, -5, &[R1], ZERO, &[], "cmn w1,#0x5"),
    (Op::Arm64CMPWconst, 0x1001, &[R1], ZERO, &[], "mov x17,#0x1001; cmp w1,w17"),
    (Op::Arm64ANDconst, 5, &[R1], R0, &[], "mov x17,#0x5; and x0,x1,x17"),
    (Op::Arm64ANDWconst, -0x10, &[R1], R0, &[], "and w0,w1,#0xfffffff0"),
    (Op::Arm64POPCNT, 0, &[R1], R0, &[F3], "fmov d3,x1; cnt v3.8b,v3.8b; addv b3,v3.8b; fmov w0,s3"),
    (Op::Arm64MOVDload, -3, &[R1], R0, &[], "ldur x0,[x1,#-0x3]"),
    (Op::Arm64MOVDload, 0x8010, &[R1], R0, &[], "add x17,x1,#0x8,lsl #12; ldr x0,[x17,#0x10]"),
    (Op::Arm64MOVDload, 0x301, &[SP], R0, &[], "mov x17,#0x301; ldr x0,[sp,x17]"),
    (Op::Arm64MOVBstore, 1 << 24, &[R1, ZERO], R0, &[], "mov x17,#0x1000000; strb wzr,[x1,x17]"),
    (Op::Arm64STP, -16, &[R1, R2, ZERO], R0, &[], "stp x2,xzr,[x1,#-0x10]"),
    (Op::Arm64STP, 0x200, &[SP, R2, R1], R0, &[], "add x17,sp,#0x200; stp x2,x1,[x17]"),
    (Op::Arm64LoweredZero, 20 << 32 | 8, &[R1], R0, &[], "stp xzr,xzr,[x1,#0x8]; stur xzr,[x1,#0x14]"),
    (Op::Arm64LoweredZeroLoop, 131, &[R1], R0, &[R2],
        "add x17,x1,#0x0; mov x2,#0x2; stp xzr,xzr,[x17]; stp xzr,xzr,[x17,#0x10]; stp xzr,xzr,[x17,#0x20]; \
        stp xzr,xzr,[x17,#0x30]; add x17,x17,#0x40; sub x2,x2,#0x1; cbnz x2,$-0x18; stur xzr,[x17,#-0x5]"),
    (Op::Arm64LoweredMove, 40, &[R1, R2], R0, &[F3, F4], "ldp q3,q4,[x2]; stp q3,q4,[x1]; ldur q3,[x2,#0x18]; stur q3,[x1,#0x18]"),
    (Op::Arm64LoweredMoveLoop, 64, &[R0, R1], R0, &[F3, F4, R2, R20],
        "mov x17,x0; mov x2,x1; mov x20,#0x1; ldp q3,q4,[x2]; stp q3,q4,[x17]; ldp q3,q4,[x2,#0x20]; \
        stp q3,q4,[x17,#0x20]; add x17,x17,#0x40; add x2,x2,#0x40; sub x20,x20,#0x1; cbnz x20,$-0x1c"),
    (Op::Arm64LDARB, 0, &[R1], R0, &[], "ldarb w0,[x1]"),
    (Op::Arm64LDARW, 0, &[R1], R0, &[], "ldar w0,[x1]"),
    (Op::Arm64LDAR, 0, &[R1], R0, &[], "ldar x0,[x1]"),
    (Op::Arm64STLRB, 0, &[R1, R2], R0, &[], "stlrb w2,[x1]"),
    (Op::Arm64STLRW, 0, &[R1, ZERO], R0, &[], "stlr wzr,[x1]"),
    (Op::Arm64STLR, 0, &[R1, R2], R0, &[], "stlr x2,[x1]"),
    (Op::Arm64LoweredAtomicExchange8, 0, &[R1, R2], R0, &[], "ldaxrb w0,[x1]; stlxrb w17,w2,[x1]; cbnz x17,$-0x8"),
    (Op::Arm64LoweredAtomicExchange32, 0, &[R1, R2], R0, &[], "ldaxr w0,[x1]; stlxr w17,w2,[x1]; cbnz x17,$-0x8"),
    (Op::Arm64LoweredAtomicExchange64, 0, &[R1, R2], R0, &[], "ldaxr x0,[x1]; stlxr w17,x2,[x1]; cbnz x17,$-0x8"),
    (Op::Arm64LoweredAtomicAdd32, 0, &[R1, R2], R0, &[], "ldaxr w0,[x1]; add w0,w0,w2; stlxr w17,w0,[x1]; cbnz x17,$-0xc"),
    (Op::Arm64LoweredAtomicAdd64, 0, &[R1, R2], R0, &[], "ldaxr x0,[x1]; add x0,x0,x2; stlxr w17,x0,[x1]; cbnz x17,$-0xc"),
    (Op::Arm64LoweredAtomicAnd8, 0, &[R1, R2], R0, &[], "ldaxrb w0,[x1]; and w0,w0,w2; stlxrb w17,w0,[x1]; cbnz x17,$-0xc"),
    (Op::Arm64LoweredAtomicAnd32, 0, &[R1, R2], R0, &[], "ldaxr w0,[x1]; and w0,w0,w2; stlxr w17,w0,[x1]; cbnz x17,$-0xc"),
    (Op::Arm64LoweredAtomicOr8, 0, &[R1, R2], R0, &[], "ldaxrb w0,[x1]; orr w0,w0,w2; stlxrb w17,w0,[x1]; cbnz x17,$-0xc"),
    (Op::Arm64LoweredAtomicOr32, 0, &[R1, R2], R0, &[], "ldaxr w0,[x1]; orr w0,w0,w2; stlxr w17,w0,[x1]; cbnz x17,$-0xc"),
    (Op::Arm64LoweredAtomicCas32, 0, &[R1, ZERO, R2], R0, &[],
        "ldaxr w17,[x1]; cmp w17,wzr; b.ne $+0xc; stlxr w17,w2,[x1]; cbnz x17,$-0x10; cset x0,eq"),
    (Op::Arm64LoweredAtomicCas64, 0, &[R1, R20, R2], R0, &[],
        "ldaxr x17,[x1]; cmp x17,x20; b.ne $+0xc; stlxr w17,x2,[x1]; cbnz x17,$-0x10; cset x0,eq"),
    (Op::NilCheck, 0, &[R1], R0, &[], "ldrb wzr,[x1]"),
    (Op::ClosureCall, 0, &[Reg::int(26)], R0, &[], "ldr x17,[x26]; blr x17"),
    (Op::IndirectCall, 0, &[R2], R0, &[], "blr x2"),
    (Op::GetCallerPC, 0, &[], R2, &[], "mov x2,x30"),
];

#[test]
fn ops_of_several_instructions() {
    let wrong = ROWS.iter().filter_map(|&(op, aux_int, ins, out, temps, expected)| {
        let found = disassemble(&encode(op, aux_int, Aux::None, ins, &[out], temps).bytes);
        (found != expected).then(|| format!("{op}: {found} is not {expected}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
    let by_hand = |op: &&Op| op.info().arch == Arch::Arm64 && !op.info().has("code") && !op.info().pseudo;
    for op in Op::ALL.iter().filter(by_hand).filter(|op| !op.info().on_vectors) {
        assert!(ROWS.iter().any(|row| row.0 == *op), "{op} has no row");
    }
}

#[test]
fn lse_needs_no_loop() {
    for (op, expected) in [
        (Op::Arm64LoweredAtomicExchange8, "swpalb w2,w0,[x1]"),
        (Op::Arm64LoweredAtomicAdd64, "ldaddal x2,x0,[x1]; add x0,x0,x2"),
        (Op::Arm64LoweredAtomicAnd8, "mvn w17,w2; ldclralb w17,w0,[x1]"),
        (Op::Arm64LoweredAtomicOr32, "ldsetal w2,w0,[x1]"),
        (Op::Arm64LoweredAtomicCas32, "mov x17,x2; casal w17,w20,[x1]; cmp w17,w2; cset x0,eq"),
    ] {
        let code = encode_for(Arm64 { has_lse: true }, op, 0, Aux::None, &[R1, R2, R20], &[R0], &[]);
        assert_eq!(disassemble(&code.bytes), expected);
    }
}

#[test]
fn only_an_aligned_access_holds_the_offset_of_its_symbol() {
    for (origin, offset, kind, expected) in [
        (SymbolKind::Declared, 8, RelocKind::PageAccess(3), "adrp x17,$+0x0; ldr x0,[x17]"),
        (SymbolKind::Declared, 4, RelocKind::PageAdd, "adrp x17,$+0x0; add x17,x17,#0x0; ldr x0,[x17]"),
        (SymbolKind::Generated, 0, RelocKind::PageAdd, "adrp x17,$+0x0; add x17,x17,#0x0; ldr x0,[x17]"),
    ] {
        let symbol = Symbol { kind: origin, ..*Symbol::data("x") }.intern();
        let code = encode(Op::Arm64MOVDload, offset, Aux::Sym(symbol), &[Reg::NONE], &[R0], &[]);
        assert_eq!(disassemble(&code.bytes), expected);
        assert_eq!((code.relocs[0].offset, code.relocs[0].kind, code.relocs[0].addend), (0, kind, offset));
    }
}

#[test]
fn neighbouring_accesses_join_unless_something_lies_between() {
    let reload = |first: (i32, Reg), second: (i32, Reg), has_label: bool| {
        let code = assemble(&Frame::default(), |emitter| {
            BASE.copy(emitter, Place::Stack(first.0), Place::Reg(first.1));
            let label = emitter.new_label();
            if has_label {
                emitter.bind(label);
            }
            BASE.copy(emitter, Place::Stack(second.0), Place::Reg(second.1));
        });
        disassemble(&code.bytes)
    };
    assert_eq!(reload((8, R1), (16, R2), false), "ldp x1,x2,[sp,#0x8]");
    assert_eq!(reload((16, F3), (8, F4), false), "ldp d4,d3,[sp,#0x8]");
    assert_eq!(reload((8, R1), (16, R2), true), "ldr x1,[sp,#0x8]; ldr x2,[sp,#0x10]");
    assert_eq!(reload((8, R1), (16, R1), false), "ldr x1,[sp,#0x8]; ldr x1,[sp,#0x10]");
    assert_eq!(reload((512, R1), (520, R2), false), "ldr x1,[sp,#0x200]; ldr x2,[sp,#0x208]");
}

#[test]
fn branches_reach_any_distance() {
    let branch = |kind, aux_int, gap: usize| {
        let mut func = function();
        let entry = func.entry();
        (func[entry].kind, func[entry].aux_int) = (kind, aux_int);
        let code = assemble(&Frame::default(), |emitter| {
            let targets = [emitter.new_label(), emitter.new_label()];
            let branch =
                Branch { block: &func[entry], ins: &[R2], temps: &[], targets: &targets, next: Some(targets[1]) };
            BASE.branch(emitter, &branch);
            BASE.nops(&mut emitter.bytes, gap);
            emitter.bind(targets[0]);
        });
        disassemble(&code.bytes[..code.bytes.len() - gap])
    };
    let kinds = "EQ:b.eq NE:b.ne LT:b.lt LE:b.le GT:b.gt GE:b.ge ULT:b.lo ULE:b.ls UGT:b.hi UGE:b.hs FLT:b.mi FLE:b.ls \
        FGT:b.gt FGE:b.ge Z:cbz NZ:cbnz ZW:cbz NZW:cbnz TBZ:tbz TBNZ:tbnz";
    for &kind in BlockKind::ALL.iter().filter(|kind| kind.info().arch == Arch::Arm64) {
        let mnemonic = kinds.split(' ').find_map(|pair| pair.strip_prefix(&format!("{kind}:"))).unwrap();
        assert!(branch(kind, 0, 0).starts_with(&format!("{mnemonic} ")), "{kind}");
    }
    assert_eq!(branch(BlockKind::Arm64TBZ, 37, 0x7ff8), "tbz x2,#0x25,$+0x7ffc");
    assert_eq!(branch(BlockKind::Arm64TBZ, 3, 0x7ffc), "tbnz w2,#0x3,$+0x8; b $+0x8000");
    assert_eq!(branch(BlockKind::Arm64ZW, 0, 0x8000), "cbz w2,$+0x8004");
    assert_eq!(branch(BlockKind::Arm64NZ, 0, 1 << 20), "cbz x2,$+0x8; b $+0x100004");
    assert_eq!(branch(BlockKind::Arm64LT, 0, 1 << 20), "b.ge $+0x8; b $+0x100004");
    assert_eq!(branch(BlockKind::JumpTable, 0, 0), "adrp x17,$+0x0; add x17,x17,#0x0; ldr x17,[x17,x2,lsl #3]; br x17");
}

#[test]
fn the_stack_check_and_the_frame_suit_its_size() {
    let (link, unlink) = ("stp x29,x30,[x16,#-0x8]; mov sp,x16; sub x29,sp,#0x8", "ldp x29,x30,[sp,#-0x8]");
    for (size, expected) in [
        (
            32,
            format!(
                "cmp sp,x16; b.ls $-0x8; str x30,[sp,#-0x20]!; stur x29,[sp,#-0x8]; sub x29,sp,#0x8; {unlink}; add sp,sp,#0x20"
            ),
        ),
        (
            256,
            format!("sub x17,sp,#0x80; cmp x17,x16; b.ls $-0xc; sub x16,sp,#0x100; {link}; {unlink}; add sp,sp,#0x100"),
        ),
        (
            0x2010,
            format!(
                "mov x17,#0x1f90; subs x17,sp,x17; b.lo $-0xc; cmp x17,x16; b.ls $-0x14; \
            mov x17,#0xffffffffffffdff0; add x16,sp,x17; {link}; {unlink}; mov x17,#0x2010; add sp,sp,x17"
            ),
        ),
    ] {
        let code = assemble(&Frame { size, ..Frame::default() }, |emitter| {
            let grow = emitter.new_label();
            emitter.bind(grow);
            BASE.prologue(emitter, Some(grow));
            BASE.epilogue(emitter);
        });
        assert_eq!(disassemble(&code.bytes), format!("ldr x16,[x28,#0x10]; {expected}; ret"));
        let deltas: Vec<i32> = code.changes(Fact::SpDelta).iter().map(|&(_, delta)| delta).collect();
        assert_eq!(deltas, [size as i32, 0]);
    }
}

#[test]
fn growing_the_stack_saves_each_argument_at_its_own_size() {
    let args = [(R0, Ty::Ptr, 8), (R1, Ty::I64, 16), (R2, Ty::Bool, 24), (F3, Ty::F32, 28)];
    let register_args = args.map(|(reg, ty, offset)| RegisterArg { reg, ty, offset }).to_vec();
    let code = assemble(&Frame { register_args, ..Frame::default() }, |emitter| {
        let entry = emitter.new_label();
        emitter.bind(entry);
        BASE.grow_stack(emitter, entry);
    });
    let expected = "stp x0,x1,[sp,#0x8]; strb w2,[sp,#0x18]; str s3,[sp,#0x1c]; mov x3,x30; bl $+0x0; \
        ldp x0,x1,[sp,#0x8]; ldrb w2,[sp,#0x18]; ldr s3,[sp,#0x1c]; b $-0x20";
    assert_eq!(disassemble(&code.bytes), expected);
}

#[test]
fn a_bounds_stub_moves_what_the_runtime_cannot_read() {
    let stub =
        BoundsStub { kind: BoundsKind::Index, signed: true, x: BoundsOperand::Reg(R20), y: BoundsOperand::Const(32) };
    let code = assemble(&Frame { size: 16, ..Frame::default() }, |emitter| BASE.bounds_stub(emitter, &stub));
    assert_eq!(disassemble(&code.bytes), "mov x0,x20; mov x1,#0x20; bl $+0x0");
    let moved = BoundsStub { x: BoundsOperand::Reg(R0), y: BoundsOperand::Reg(R1), ..stub };
    assert_eq!(code.changes(Fact::Bounds)[0].1, moved.code());
}
