//! The variables whose values the linker sets, and the build information.

use ingot_release::object::Kind;

use crate::bytes::{Put, WORD, pad};
use crate::key::{Abi, DESCRIPTOR_PREFIX};
use crate::live::Live;
use crate::symbols::{Made, Symbols};
use crate::{Error, Settings};

pub const BUILD_INFO: &str = "go:buildinfo";
const BUILD_INFO_MAGIC: &[u8] = b"\xff Go buildinf:";
/// Little-endian, with the strings in place of pointers to them.
const BUILD_INFO_FLAGS: u8 = 2;
const BUILD_INFO_ALIGN: u32 = 16;

/// A name that no variable has is passed over, since scripts set the same ones for many programs.
pub fn set_strings(symbols: &mut Symbols, settings: &Settings) -> Result<(), Error> {
    for (name, value) in &settings.strings {
        let Some(id) = symbols.find_data(name) else { continue };
        let Some(ty) = symbols.go_type(id) else { continue };
        let ty = symbols.get(ty).name();
        if ty.strip_prefix(DESCRIPTOR_PREFIX) != Some(b"string") {
            let ty = String::from_utf8_lossy(&ty[DESCRIPTOR_PREFIX.len()..]);
            return Err(Error(format!("{name}: cannot set with -X: not a var of type string ({ty})")));
        }
        let mut text = Made { name: format!("{name}.str").into(), align: 1, ..Made::new(Kind::ReadOnly) };
        text.text(value);
        let mut string = Made::new(Kind::Data);
        string.address(symbols.add(text)).u64(value.len() as u64);
        symbols.provide(name, string);
    }
    Ok(())
}

/// What `go version -m` reads.
pub fn build_info(settings: &Settings) -> Made {
    let mut data = BUILD_INFO_MAGIC.to_vec();
    data.put(&[WORD as u8, BUILD_INFO_FLAGS]).put(&[0; 16]);
    for name in ["runtime.buildVersion", "runtime.modinfo"] {
        let value = settings.strings.get(name).map_or(&[][..], Vec::as_slice);
        data.unsigned(value.len() as u64).put(value);
    }
    pad(&mut data, BUILD_INFO_ALIGN);
    Made::pinned(data, BUILD_INFO_ALIGN)
}

/// A program that cannot read the memory profile need not pay for keeping one.
pub fn spare_memory_profile(symbols: &mut Symbols, live: &Live) {
    let is_read = symbols.find("runtime.memProfileInternal", Abi::Registers).is_none_or(|reader| live.has(reader));
    if !is_read {
        let switch = Made { align: 1, data: vec![1], ..Made::new(Kind::NoPointerData) };
        symbols.provide("runtime.disableMemoryProfiling", switch);
    }
}
