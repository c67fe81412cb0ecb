//! What is encoded by hand.

use ingot_amd64::{Amd64, System};
use ingot_codegen::{BoundsOperand, BoundsStub, Fact, Frame, Reg, RegisterArg, RelocKind, Target};
use ingot_ops::Arch;
use ingot_ssa::{Abi, Aux, BoundsKind, Op, Symbol, Ty};

use crate::{LINUX, assemble, disassemble, encode, function};

const AX: Reg = Reg::int(0);
const BX: Reg = Reg::int(3);
const SI: Reg = Reg::int(6);
const R9: Reg = Reg::int(9);
const X2: Reg = Reg::float(2);

type Row = (Op, i64, &'static [Reg], Reg, &'static [Reg], &'static str);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    (Op::Amd64MOVLconst, -1, &[], R9, &[], "mov r9d,-1"),
    (Op::Amd64MOVQconst, 0, &[], R9, &[], "xor r9d,r9d"),
    (Op::Amd64MOVQconst, -1, &[], BX, &[], "mov rbx,-1"),
    (Op::Amd64MOVQconst, 1 << 32, &[], R9, &[], "mov r9,4294967296"),
    (Op::Amd64MOVSSconst, 0, &[], X2, &[], "xorps xmm2,xmm2"),
    (Op::Amd64MOVSDconst, i64::MIN, &[], X2, &[], "movsd xmm2,qword[rip]"),
    (Op::Amd64ADDQ, 0, &[SI, R9], R9, &[], "add r9,rsi"),
    (Op::Amd64ADDL, 0, &[SI, R9], BX, &[], "lea ebx,[rsi+r9]"),
    (Op::Amd64ADDQconst, -1, &[SI], SI, &[], "dec rsi"),
    (Op::Amd64ADDQconst, 1, &[SI], BX, &[], "lea rbx,[rsi+1]"),
    (Op::Amd64ADDLconst, 300, &[SI], SI, &[], "add esi,300"),
    (Op::Amd64DIVQ, 0, &[AX, SI], AX, &[], "cmp rsi,-1; jne 13; neg rax; xor edx,edx; jmp 18; cqo; idiv rsi"),
    (Op::Amd64DIVL, 1, &[AX, SI], AX, &[], "cdq; idiv esi"),
    (Op::Amd64DIVQU, 0, &[AX, R9], AX, &[], "xor edx,edx; div r9"),
    (Op::Amd64DIVLU, 0, &[AX, R9], AX, &[], "xor edx,edx; div r9d"),
    (Op::Amd64AVGQU, 0, &[SI, R9], SI, &[], "add rsi,r9; rcr rsi,1"),
    (Op::Amd64CVTUQ2SD, 0, &[SI], X2, &[BX],
        "xorps xmm2,xmm2; cvtsi2sd xmm2,rsi; test rsi,rsi; jns 34; \
        mov rbx,rsi; shr rbx,1; jae 25; or rbx,1; cvtsi2sd xmm2,rbx; addsd xmm2,xmm2"),
    (Op::Amd64CVTUQ2SS, 0, &[SI], X2, &[BX],
        "xorps xmm2,xmm2; cvtsi2ss xmm2,rsi; test rsi,rsi; jns 34; \
        mov rbx,rsi; shr rbx,1; jae 25; or rbx,1; cvtsi2ss xmm2,rbx; addss xmm2,xmm2"),
    (Op::Amd64CVTTSD2UQ, 0, &[X2], SI, &[BX, Reg::float(3)],
        "cvttsd2si rsi,xmm2; test rsi,rsi; jns 37; \
        mov rbx,-4332462841530417152; movq xmm3,rbx; addsd xmm3,xmm2; cvttsd2si rbx,xmm3; or rsi,rbx"),
    (Op::Amd64CVTTSS2UQ, 0, &[X2], SI, &[BX, Reg::float(3)],
        "cvttss2si rsi,xmm2; test rsi,rsi; jns 32; \
        mov ebx,-553648128; movq xmm3,rbx; addss xmm3,xmm2; cvttss2si rbx,xmm3; or rsi,rbx"),
    (Op::Amd64SETEQF, 0, &[], SI, &[BX], "sete sil; setnp bl; and sil,bl"),
    (Op::Amd64SETNEF, 0, &[], BX, &[SI], "setne bl; setp sil; or bl,sil"),
    (Op::Amd64AddFetchQlock, 8, &[SI, R9], BX, &[], "mov rbx,rsi; lock xadd qword[r9+8],rbx; add rbx,rsi"),
    (Op::Amd64AddFetchLlock, 0, &[SI, R9], BX, &[], "mov rbx,rsi; lock xadd dword[r9],ebx; add ebx,esi"),
    (Op::Amd64CMPXCHGQlock, 0, &[SI, AX, R9], AX, &[], "lock cmpxchg qword[rsi],r9; sete al"),
    (Op::Amd64CMPXCHGLlock, 4, &[SI, AX, R9], AX, &[], "lock cmpxchg dword[rsi+4],r9d; sete al"),
    (Op::Amd64LoweredZero, 24 << 32 | 8, &[SI], AX, &[], "movups xmmword[rsi+8],xmm15; movups xmmword[rsi+16],xmm15"),
    (Op::Amd64LoweredZeroLoop, 136, &[SI], AX, &[BX],
        "xor ebx,ebx; movups xmmword[rsi+rbx],xmm15; movups xmmword[rsi+rbx+16],xmm15; \
        movups xmmword[rsi+rbx+32],xmm15; movups xmmword[rsi+rbx+48],xmm15; add ebx,64; cmp ebx,128; jb 2; \
        movups xmmword[rsi+120],xmm15"),
    (Op::Amd64LoweredZeroRep, 83, &[], AX, &[], "xor eax,eax; mov ecx,10; rep stosq qword[rdi]; mov qword[rdi-5],rax"),
    (Op::Amd64LoweredMove, 17, &[SI, R9], AX, &[X2],
        "movups xmm2,xmmword[r9]; movups xmmword[rsi],xmm2; movups xmm2,xmmword[r9+1]; movups xmmword[rsi+1],xmm2"),
    (Op::Amd64LoweredMoveLoop, 64, &[SI, R9], AX, &[X2, BX],
        "xor ebx,ebx; movups xmm2,xmmword[r9+rbx]; movups xmmword[rsi+rbx],xmm2; \
        movups xmm2,xmmword[r9+rbx+16]; movups xmmword[rsi+rbx+16],xmm2; \
        movups xmm2,xmmword[r9+rbx+32]; movups xmmword[rsi+rbx+32],xmm2; \
        movups xmm2,xmmword[r9+rbx+48]; movups xmmword[rsi+rbx+48],xmm2; add ebx,64; cmp ebx,64; jb 2"),
    (Op::Amd64LoweredMoveRep, 80, &[], AX, &[], "mov ecx,10; rep movsq qword[rdi],qword[rsi]"),
    (Op::Amd64MOVQloadidx1, 8, &[R9, Reg::int(4)], BX, &[], "mov rbx,qword[rsp+r9+8]"),
    (Op::NilCheck, 0, &[R9], AX, &[], "test byte[r9],al"),
    (Op::ClosureCall, 0, &[Reg::int(2)], AX, &[], "call qword[rdx]"),
    (Op::IndirectCall, 0, &[R9], AX, &[], "call r9"),
    (Op::GetCallerSP, 0, &[], R9, &[], "lea r9,[rsp+8]"),
];

#[test]
fn ops_of_several_instructions() {
    for &(op, aux_int, ins, out, temps, expected) in ROWS {
        assert_eq!(disassemble(&encode(op, aux_int, Aux::None, ins, &[out], temps)), expected, "{op}");
    }
    let by_hand = |op: &&Op| op.info().arch == Arch::Amd64 && !op.info().has("code") && !op.info().pseudo;
    for op in Op::ALL.iter().filter(by_hand).filter(|op| !op.info().on_vectors) {
        assert!(ROWS.iter().any(|row| row.0 == *op), "{op} has no row");
    }
}

#[test]
fn a_relocation_allows_for_the_immediate_after_it() {
    let code = encode(Op::Amd64MOVLstoreconst, 7 << 32 | 16, Aux::Sym(Symbol::data("x")), &[Reg::NONE], &[], &[]);
    assert_eq!(disassemble(&code), "mov dword[rip],7");
    assert_eq!((code.relocs[0].offset, code.relocs[0].kind, code.relocs[0].addend), (2, RelocKind::Relative32, 12));
}

#[test]
fn the_stack_check_suits_the_frame() {
    let func = function(Abi::Registers);
    for (size, check) in [
        (128, "cmp rsp,qword[r14+16]; jbe 0"),
        (136, "lea r12,[rsp-8]; cmp r12,qword[r14+16]; jbe 0"),
        (5000, "mov r12,rsp; sub r12,4872; jb 0; cmp r12,qword[r14+16]; jbe 0"),
    ] {
        let code = assemble(&func, &Frame { size, ..Frame::default() }, |emitter| {
            let grow = emitter.new_label();
            emitter.bind(grow);
            LINUX.prologue(emitter, Some(grow));
            LINUX.epilogue(emitter);
        });
        let locals = size - 8;
        let expected = format!("{check}; push rbp; mov rbp,rsp; sub rsp,{locals}; add rsp,{locals}; pop rbp; ret");
        assert_eq!(disassemble(&code), expected);
        let deltas: Vec<i32> = code.changes(Fact::SpDelta).iter().map(|&(_, delta)| delta).collect();
        assert_eq!(deltas, [8, size as i32, 8, 0]);
    }
}

#[test]
fn windows_is_told_where_the_frame_pointer_is_set() {
    let windows = Amd64 { system: System::Windows, level: 1 };
    let frame = Frame { size: 24, ..Frame::default() };
    let code = assemble(&function(Abi::Registers), &frame, |emitter| windows.prologue(emitter, None));
    assert_eq!(disassemble(&code), "push rbp; mov rbp,rsp; sub rsp,16");
    assert_eq!(windows.unwind_info(&code).unwrap(), [1, 4, 2, 5, 4, 0x03, 1, 0x50]);
    assert_eq!(LINUX.unwind_info(&code), None);
}

#[test]
fn growing_the_stack_saves_each_argument_at_its_own_size() {
    let register_args = [(SI, Ty::Bool, 8), (X2, Ty::F32, 12)].map(|(reg, ty, offset)| RegisterArg { reg, ty, offset });
    let frame = Frame { register_args: register_args.to_vec(), ..Frame::default() };
    let code = assemble(&function(Abi::Registers), &frame, |emitter| {
        let entry = emitter.new_label();
        emitter.bind(entry);
        LINUX.grow_stack(emitter, entry);
    });
    let expected = "mov byte[rsp+8],sil; movss dword[rsp+12],xmm2; call 16; \
        movzx esi,byte[rsp+8]; movss xmm2,dword[rsp+12]; jmp 0";
    assert_eq!(disassemble(&code), expected);
}

#[test]
fn each_system_finds_its_goroutine() {
    for (system, load) in [
        (System::Linux, "mov r14,qwordfs:[0]"),
        (System::Darwin, "mov r14,qwordgs:[0]"),
        (System::Windows, "mov r14,qword[rip]; mov r14,qwordgs:[r14]; mov r14,qword[r14]"),
    ] {
        let target = Amd64 { system, level: 1 };
        let code = assemble(&function(Abi::Stack), &Frame::default(), |emitter| target.prologue(emitter, None));
        assert_eq!(disassemble(&code), format!("xorps xmm15,xmm15; {load}"));
    }
}

#[test]
fn a_bounds_stub_puts_a_large_constant_in_a_free_register() {
    let stub =
        BoundsStub { kind: BoundsKind::Index, signed: true, x: BoundsOperand::Reg(AX), y: BoundsOperand::Const(32) };
    let code = assemble(&function(Abi::Registers), &Frame::default(), |emitter| LINUX.bounds_stub(emitter, &stub));
    assert_eq!(disassemble(&code), "mov ecx,32; call 10");
    assert_eq!(code.changes(Fact::Bounds)[0].1, BoundsStub { y: BoundsOperand::Reg(Reg::int(1)), ..stub }.code());
}
