//! Links a program into this process's memory.
//!
//! Code and constants share one mapping, which is never writable and executable at once. Variables have another, at
//! any distance, so code must reach them, like imports, through a constant that holds their address.

use std::collections::HashMap;

use memmap2::{Mmap, MmapMut};

use crate::{Error, Linkage, Program, Reloc, RelocKind, SymbolKind};

/// Code that can be called for as long as this lives.
#[derive(Debug)]
pub struct Image {
    exports: HashMap<String, usize>,
    _fixed: Mmap,
    _variables: MmapMut,
}

const FIXED: usize = 0;
const VARIABLES: usize = 1;

impl Image {
    /// `import` gives the address of a symbol that the program does not define.
    pub fn load(program: &Program, import: &mut dyn FnMut(&str) -> Option<usize>) -> Result<Image, Error> {
        // For each defined symbol, its mapping and its offset there.
        let mut places = vec![(FIXED, 0); program.symbols.len()];
        let mut sizes = [1; 2];
        let mut reserve = |mapping: usize, size: usize, align: u64| {
            let start = usize::next_multiple_of(sizes[mapping], align as usize);
            sizes[mapping] = start + size.max(1);
            (mapping, start)
        };
        for function in &program.functions {
            let (_, start) = reserve(FIXED, function.code.len(), function.align);
            for &(symbol, offset) in function.labels.iter().chain(&[(function.symbol, 0)]) {
                places[symbol.0] = (FIXED, start + offset as usize);
            }
        }
        for data in &program.data {
            let mapping = if program[data.symbol].kind == SymbolKind::Constant { FIXED } else { VARIABLES };
            places[data.symbol.0] = reserve(mapping, data.size as usize, data.align);
        }

        let mut mappings = [MmapMut::map_anon(sizes[FIXED])?, MmapMut::map_anon(sizes[VARIABLES])?];
        let (mut addresses, mut exports) = (Vec::new(), HashMap::new());
        for (symbol, &(mapping, offset)) in program.symbols.iter().zip(&places) {
            let refusal = |problem: &str| Error(format!("{} {problem}", symbol.name));
            let address = match symbol.linkage {
                _ if symbol.kind == SymbolKind::ThreadLocal => Err(refusal("is thread-local, which needs a linker")),
                Linkage::Import => import(&symbol.name).ok_or_else(|| refusal("is imported, but has no address")),
                _ => Ok(mappings[mapping].as_mut_ptr() as usize + offset),
            }?;
            exports.extend((symbol.linkage == Linkage::Export).then(|| (symbol.name.clone(), address)));
            addresses.push(address);
        }

        for function in &program.functions {
            let code = &mut mappings[FIXED][places[function.symbol.0].1..][..function.code.len()];
            code.copy_from_slice(&function.code);
            for reloc in &function.relocs {
                let field = code[reloc.offset as usize..].first_chunk_mut().expect("a field is inside its function");
                let place = addresses[function.symbol.0] + reloc.offset as usize;
                patch(field, reloc, place as i64, addresses[reloc.target.0] as i64 + reloc.addend)
                    .ok_or_else(|| Error(format!("the code cannot reach {}", program[reloc.target].name)))?;
            }
        }
        for data in &program.data {
            let (mapping, start) = places[data.symbol.0];
            let bytes = &mut mappings[mapping][start..];
            bytes[..data.bytes.len()].copy_from_slice(&data.bytes);
            for pointer in &data.pointers {
                let address = (addresses[pointer.target.0] as i64).wrapping_add(pointer.addend);
                bytes[pointer.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
            }
        }
        let [fixed, variables] = mappings;
        Ok(Image { exports, _fixed: fixed.make_exec()?, _variables: variables })
    }

    pub fn export(&self, name: &str) -> Option<usize> {
        self.exports.get(name).copied()
    }
}

/// Fills in the field at address `place`, if `target` is within its reach.
fn patch(field: &mut [u8; 4], reloc: &Reloc, place: i64, target: i64) -> Option<()> {
    let signed = |number: i64, bits: u32| {
        (-1 << (bits - 1)..1 << (bits - 1)).contains(&number).then_some(number as u32 & u32::MAX >> (32 - bits))
    };
    let bits = match reloc.kind {
        RelocKind::Amd64Call | RelocKind::Amd64Relative => signed(target - place, 32)?,
        RelocKind::Arm64Call => signed((target - place) / 4, 26)?,
        RelocKind::Arm64Page => {
            signed((target >> 12) - (place >> 12), 21).map(|pages| (pages & 3) << 29 | pages >> 2 << 5)?
        }
        RelocKind::Arm64PageAdd => (target as u32 & 0xfff) << 10,
        RelocKind::Arm64PageOffset(scale) => (target as u32 & 0xfff) >> scale << 10,
        _ => return None,
    };
    *field = (u32::from_le_bytes(*field) | bits).to_le_bytes();
    Some(())
}
