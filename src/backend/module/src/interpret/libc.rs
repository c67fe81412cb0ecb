//! The functions of C's library that an interpreted module may import.

use std::io::Write;

use ingot_ssa::{MAX_OBJECT_SIZE, Memory, Stop, Sym};

pub(super) fn call(sym: Sym, args: &[u64], memory: &mut Memory, output: &mut dyn Write) -> Result<Vec<u64>, Stop> {
    let mut print = |text: &[u8]| output.write_all(text).map_or(u64::MAX, |()| text.len() as u64);
    let mut allocate = |size: u64| if size > MAX_OBJECT_SIZE { 0 } else { memory.allocate(size as usize) };
    let result = match (sym.name.as_str(), args) {
        ("malloc", &[size]) => allocate(size),
        ("calloc", &[count, size]) => allocate(count.saturating_mul(size)),
        ("free", &[address]) => {
            memory.free(address);
            0
        }
        ("putchar", &[byte]) => {
            print(&[byte as u8]);
            byte & 0xff
        }
        ("puts", &[text]) => print(&[&string(memory, text)?[..], b"\n"].concat()),
        ("printf", &[format, ref rest @ ..]) => print(&formatted(&string(memory, format)?, rest, memory)?),
        ("strlen", &[text]) => string(memory, text)?.len() as u64,
        ("memset", &[to, byte, size]) => {
            memory.bytes(to, size as usize).ok_or(Stop::Fault)?.fill(byte as u8);
            to
        }
        ("memcpy" | "memmove", &[to, from, size]) => {
            let bytes = memory.bytes(from, size as usize).ok_or(Stop::Fault)?.to_vec();
            memory.bytes(to, bytes.len()).ok_or(Stop::Fault)?.copy_from_slice(&bytes);
            to
        }
        _ => return Err(Stop::UnknownFunction(sym)),
    };
    Ok(vec![result])
}

fn string(memory: &mut Memory, address: u64) -> Result<Vec<u8>, Stop> {
    let bytes =
        (0..).map(|index| memory.load(address.wrapping_add(index), 1).map(|byte| byte as u8).ok_or(Stop::Fault));
    bytes.take_while(|byte| *byte != Ok(0)).collect()
}

/// Knows `d i u x c s f %`, with the flag `-` or `0`, a width, a precision for `f`, and `l`, `ll` or `z`.
fn formatted(format: &[u8], mut args: &[u64], memory: &mut Memory) -> Result<Vec<u8>, Stop> {
    const UNKNOWN: Stop = Stop::Unsupported("this conversion of printf");
    let (mut text, mut rest) = (Vec::new(), format);
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' || rest.starts_with(b"%") && rest.split_off_first().is_some() {
            text.push(byte);
            continue;
        }
        let length = rest.iter().position(|byte| !b"-.0123456789lz".contains(byte)).ok_or(UNKNOWN)?;
        let (options, conversion) = (str::from_utf8(&rest[..length]).or(Err(UNKNOWN))?, rest[length]);
        rest = &rest[length + 1..];
        let numbers = options.trim_end_matches(['l', 'z']);
        let (width, precision) =
            numbers.split_once('.').map_or((numbers, None), |(width, digits)| (width, Some(digits)));
        let number = |digits: &str| {
            if digits.is_empty() { Ok(0) } else { digits.parse::<u16>().map(usize::from).or(Err(UNKNOWN)) }
        };
        let arg = *args.split_off_first().ok_or(Stop::Undefined)?;
        let (signed, unsigned) =
            if numbers == options { (i64::from(arg as i32), u64::from(arg as u32)) } else { (arg as i64, arg) };
        let mut field = match (conversion, precision) {
            (b'd' | b'i', None) => signed.to_string().into_bytes(),
            (b'u', None) => unsigned.to_string().into_bytes(),
            (b'x', None) => format!("{unsigned:x}").into_bytes(),
            (b'c', None) => vec![arg as u8],
            (b's', None) => string(memory, arg)?,
            (b'f', _) => {
                format!("{:.*}", precision.map_or(Ok(6), number)?, f64::from_bits(arg)).to_lowercase().into_bytes()
            }
            _ => return Err(UNKNOWN),
        };
        let (at, filler) = match width.bytes().next() {
            Some(b'-') => (field.len(), b' '),
            Some(b'0') => (usize::from(field.starts_with(b"-")), b'0'),
            _ => (0, b' '),
        };
        let missing = number(width.trim_start_matches('-'))?.saturating_sub(field.len());
        field.splice(at..at, std::iter::repeat_n(filler, missing));
        text.extend(field);
    }
    Ok(text)
}
