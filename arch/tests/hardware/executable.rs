//! The smallest Linux program that runs some code and prints its data, and the few instructions that no op provides.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Mutex;

use ingot_codegen::{Code, RelocKind, RelocTarget};

const TEXT: u32 = 0x40_0000;
pub const DATA: u32 = 0x1000_0000;
const PAGE: usize = 0x1_0000;
const HEADERS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cpu {
    Amd64,
    Arm64,
    Riscv64,
    I386,
    Arm,
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// MOVZ and MOVK.
fn arm64_constant(register: u32, value: u32) -> Vec<u8> {
    words(&[0xd280_0000 | (value & 0xffff) << 5 | register, 0xf2a0_0000 | (value >> 16) << 5 | register])
}

/// LUI and ADDI, for a value below 2^30.
fn riscv64_constant(register: u32, value: u32) -> Vec<u8> {
    words(&[(value + 0x800) & !0xfff | register << 7 | 0x37, value << 20 | register << 15 | register << 7 | 0x13])
}

/// MOVW and MOVT.
fn arm_constant(register: u32, value: u32) -> Vec<u8> {
    let half = |bits: u32| (bits & 0xf000) << 4 | register << 12 | bits & 0xfff;
    words(&[0xe300_0000 | half(value), 0xe340_0000 | half(value >> 16)])
}

/// In place of the runtime's routine: UDIV R2, R1, R0; MLS R1, R2, R0, R1; MOV R0, R2; BX LR
const ARM_DIVISION: [u32; 4] = [0xe732_f011, 0xe061_1092, 0xe1a0_0002, 0xe12f_ff1e];

fn x86_constant(register: u8, value: u32) -> Vec<u8> {
    [&[0xb8 + register][..], &value.to_le_bytes()].concat()
}

impl Cpu {
    /// Where the processor keeps each of the bits that the op table calls flags.
    pub fn flag_places(self) -> &'static [u32] {
        match self {
            Cpu::Amd64 | Cpu::I386 => &[0, 6, 7, 11, 2],
            Cpu::Arm64 | Cpu::Arm => &[31, 30, 29, 28],
            Cpu::Riscv64 => &[],
        }
    }

    /// Points the stack pointer at `address`, and loads the flags from there.
    pub fn enter(self, address: u32) -> Vec<u8> {
        match self {
            // PUSH [RSP]; POPF
            Cpu::Amd64 | Cpu::I386 => [x86_constant(4, address), vec![0xff, 0x34, 0x24, 0x9d]].concat(),
            // MOV SP, X16; LDR X16, [SP]; MSR NZCV, X16
            Cpu::Arm64 => [arm64_constant(16, address), words(&[0x9100_021f, 0xf940_03f0, 0xd51b_4210])].concat(),
            Cpu::Riscv64 => riscv64_constant(2, address),
            // LDR R11, [SP]; MSR APSR_nzcvq, R11
            Cpu::Arm => [arm_constant(13, address), words(&[0xe59d_b000, 0xe128_f00b])].concat(),
        }
    }

    /// Stores the flags where they were loaded from.
    pub fn leave(self) -> Vec<u8> {
        match self {
            // PUSHF; POP [RSP]
            Cpu::Amd64 | Cpu::I386 => vec![0x9c, 0x8f, 0x04, 0x24],
            // MRS X16, NZCV; STR X16, [SP]
            Cpu::Arm64 => words(&[0xd53b_4210, 0xf900_03f0]),
            Cpu::Riscv64 => Vec::new(),
            // MRS R11, APSR; STR R11, [SP]
            Cpu::Arm => words(&[0xe10f_b000, 0xe58d_b000]),
        }
    }

    /// The system calls `write` and `exit`.
    fn print_and_exit(self, size: u32) -> Vec<u8> {
        let call = |number: [u32; 3], args: &[u32]| -> Vec<u8> {
            match self {
                Cpu::Amd64 => {
                    let loads = [7, 6, 2].into_iter().zip(args.iter().copied()).chain([(0, number[0])]);
                    loads.flat_map(|(register, value)| x86_constant(register, value)).chain([0x0f, 0x05]).collect()
                }
                Cpu::I386 => {
                    let loads = [3, 1, 2].into_iter().zip(args.iter().copied()).chain([(0, number[2])]);
                    loads.flat_map(|(register, value)| x86_constant(register, value)).chain([0xcd, 0x80]).collect()
                }
                Cpu::Arm => {
                    let loads = (0..).zip(args.iter().copied()).chain([(7, number[2])]);
                    loads
                        .flat_map(|(register, value)| arm_constant(register, value))
                        .chain(words(&[0xef00_0000]))
                        .collect()
                }
                Cpu::Arm64 => {
                    let loads = (0..).zip(args.iter().copied()).chain([(8, number[1])]);
                    loads
                        .flat_map(|(register, value)| arm64_constant(register, value))
                        .chain(words(&[0xd400_0001]))
                        .collect()
                }
                Cpu::Riscv64 => {
                    let loads = (10..).zip(args.iter().copied()).chain([(17, number[1])]);
                    loads
                        .flat_map(|(register, value)| riscv64_constant(register, value))
                        .chain(words(&[0x73]))
                        .collect()
                }
            }
        };
        [call([1, 64, 4], &[1, DATA, size]), call([60, 93, 1], &[0])].concat()
    }

    fn emulator(self) -> Option<&'static str> {
        #[cfg(target_arch = "x86_64")]
        if self == Cpu::Amd64
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("avx2")
        {
            return None;
        }
        match self {
            Cpu::Amd64 => Some("qemu-x86_64"),
            Cpu::Arm64 => cfg!(not(target_arch = "aarch64")).then_some("qemu-aarch64"),
            Cpu::Riscv64 => Some("qemu-riscv64"),
            Cpu::I386 => cfg!(not(target_arch = "x86_64")).then_some("qemu-i386"),
            Cpu::Arm => Some("qemu-arm"),
        }
    }

    /// What `code` leaves of `data`.
    pub fn run(self, code: &Code, data: &[u8]) -> Result<Vec<u8>, String> {
        // A file cannot be run while another thread's child has it open for writing.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let path = format!("{}/hardware-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        fs::write(&path, self.elf(&self.link(code, data.len() as u32), data)).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        let program = self.emulator().unwrap_or(&path);
        let output = Command::new(program).arg(&path).output().unwrap_or_else(|error| panic!("{program}: {error}"));
        fs::remove_file(&path).unwrap();
        if output.status.success() { Ok(output.stdout) } else { Err(output.status.to_string()) }
    }

    fn link(self, code: &Code, data_size: u32) -> Vec<u8> {
        let mut text = [&code.bytes[..], &self.print_and_exit(data_size)].concat();
        for reloc in &code.relocs {
            text.resize(text.len().next_multiple_of(16), 0);
            let (field, start) = (reloc.offset as usize, text.len());
            let target = start + reloc.addend as usize;
            match reloc.target {
                RelocTarget::Constant(index) => text.extend(&code.constants[index as usize]),
                RelocTarget::Sym(sym) if sym.to_string().contains("udiv") => text.extend(words(&ARM_DIVISION)),
                other => panic!("an op refers to {other:?}"),
            }
            let [page, target_page] = [field, target].map(|offset| (HEADERS + offset) as u32 >> 12);
            let patches = match reloc.kind {
                RelocKind::Relative32 => vec![(target - field - 4) as u32],
                RelocKind::Absolute32 => vec![TEXT + (HEADERS + target) as u32],
                RelocKind::ArmCall => vec![(start - field - 8) as u32 / 4],
                RelocKind::PageAccess(scale) => {
                    let pages = target_page - page;
                    vec![(pages & 3) << 29 | pages >> 2 << 5, ((HEADERS + target) as u32 & 0xfff) >> scale << 10]
                }
                RelocKind::UpperImmediate => {
                    let distance = (target - field) as u32;
                    vec![(distance + 0x800) & !0xfff, distance << 20]
                }
                kind => panic!("an op has a relocation of kind {kind:?}"),
            };
            text[field..].iter_mut().zip(words(&patches)).for_each(|(byte, patch)| *byte |= patch);
        }
        text
    }

    fn elf(self, text: &[u8], data: &[u8]) -> Vec<u8> {
        let machine = match self {
            Cpu::Amd64 => 62,
            Cpu::Arm64 => 183,
            Cpu::Riscv64 => 243,
            Cpu::I386 => 3,
            Cpu::Arm => 40,
        };
        let (text_size, entry) = (HEADERS + text.len(), TEXT + HEADERS as u32);
        let data_offset = text_size.next_multiple_of(PAGE);
        let is_narrow = matches!(self, Cpu::I386 | Cpu::Arm);
        let segment = |access, offset: usize, address, size: usize| {
            let (offset, size, page) = (offset as u32, size as u32, PAGE as u32);
            match is_narrow {
                true => vec![1, offset, address, address, size, size, access, page],
                false => vec![1, access, offset, 0, address, 0, address, 0, size, 0, size, 0, page, 0],
            }
        };
        // On ARM the flags name the version of the ABI.
        let flags = if self == Cpu::Arm { 5 << 24 } else { 0 };
        let header = match is_narrow {
            true => vec![0x464c_457f, 0x01_0101, 0, 0, machine << 16 | 2, 1, entry, 52, 0, flags, 32 << 16 | 52, 2, 0],
            false => {
                vec![0x464c_457f, 0x01_0102, 0, 0, machine << 16 | 2, 1, entry, 0, 64, 0, 0, 0, 0, 56 << 16 | 64, 2, 0]
            }
        };
        let mut file =
            words(&[header, segment(5, 0, TEXT, text_size), segment(6, data_offset, DATA, data.len())].concat());
        file.resize(HEADERS, 0);
        file.extend(text);
        file.resize(data_offset, 0);
        file.extend(data);
        file
    }
}
