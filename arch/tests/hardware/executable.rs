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

fn amd64_constant(register: u8, value: u32) -> Vec<u8> {
    [&[0xb8 + register][..], &value.to_le_bytes()].concat()
}

impl Cpu {
    /// Where the processor keeps each of the bits that the op table calls flags.
    pub fn flag_places(self) -> &'static [u32] {
        match self {
            Cpu::Amd64 => &[0, 6, 7, 11, 2],
            Cpu::Arm64 => &[31, 30, 29, 28],
            Cpu::Riscv64 => &[],
        }
    }

    /// Points the stack pointer at `address`, and loads the flags from there.
    pub fn enter(self, address: u32) -> Vec<u8> {
        match self {
            // PUSH [RSP]; POPF
            Cpu::Amd64 => [amd64_constant(4, address), vec![0xff, 0x34, 0x24, 0x9d]].concat(),
            // MOV SP, X16; LDR X16, [SP]; MSR NZCV, X16
            Cpu::Arm64 => [arm64_constant(16, address), words(&[0x9100_021f, 0xf940_03f0, 0xd51b_4210])].concat(),
            Cpu::Riscv64 => riscv64_constant(2, address),
        }
    }

    /// Stores the flags where they were loaded from.
    pub fn leave(self) -> Vec<u8> {
        match self {
            // PUSHF; POP [RSP]
            Cpu::Amd64 => vec![0x9c, 0x8f, 0x04, 0x24],
            // MRS X16, NZCV; STR X16, [SP]
            Cpu::Arm64 => words(&[0xd53b_4210, 0xf900_03f0]),
            Cpu::Riscv64 => Vec::new(),
        }
    }

    /// The system calls `write` and `exit`.
    fn print_and_exit(self, size: u32) -> Vec<u8> {
        let call = |number: [u32; 2], args: &[u32]| -> Vec<u8> {
            match self {
                Cpu::Amd64 => {
                    let loads = [7, 6, 2].into_iter().zip(args.iter().copied()).chain([(0, number[0])]);
                    loads.flat_map(|(register, value)| amd64_constant(register, value)).chain([0x0f, 0x05]).collect()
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
        [call([1, 64], &[1, DATA, size]), call([60, 93], &[0])].concat()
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
            let RelocTarget::Constant(index) = reloc.target else { panic!("an op refers to {:?}", reloc.target) };
            text.resize(text.len().next_multiple_of(16), 0);
            let (field, target) = (reloc.offset as usize, text.len() + reloc.addend as usize);
            text.extend(&code.constants[index as usize]);
            let [page, target_page] = [field, target].map(|offset| (HEADERS + offset) as u32 >> 12);
            let patches = match reloc.kind {
                RelocKind::Relative32 => vec![(target - field - 4) as u32],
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
        };
        let (text_size, entry) = (HEADERS + text.len(), TEXT + HEADERS as u32);
        let data_offset = text_size.next_multiple_of(PAGE);
        let segment = |access, offset: usize, address, size: usize| {
            [1, access, offset as u32, 0, address, 0, address, 0, size as u32, 0, size as u32, 0, PAGE as u32, 0]
        };
        let header =
            [0x464c_457f, 0x01_0102, 0, 0, machine << 16 | 2, 1, entry, 0, 64, 0, 0, 0, 0, 56 << 16 | 64, 2, 0];
        let mut file =
            words(&[&header[..], &segment(5, 0, TEXT, text_size), &segment(6, data_offset, DATA, data.len())].concat());
        file.resize(HEADERS, 0);
        file.extend(text);
        file.resize(data_offset, 0);
        file.extend(data);
        file
    }
}
