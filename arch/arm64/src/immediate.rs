//! Which constants fit in an instruction, and the bits that say so.

/// Twelve bits, perhaps shifted by twelve, in their fields.
pub fn arithmetic(value: u64) -> Option<u32> {
    match value {
        ..0x1000 => Some((value as u32) << 10),
        _ if value & !0xff_f000 == 0 => Some(1 << 22 | (value as u32) >> 2),
        _ => None,
    }
}

/// A rotated run of ones that repeats, in the fields N, immr and imms. Unless `wide`, only 32 bits count.
pub fn logical(value: u64, wide: bool) -> Option<u32> {
    let value = if wide { value } else { value << 32 | value & 0xffff_ffff };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Clearing the lowest bits, which may be the end of a run that wraps round, finds where a run starts.
    let start = (value & (value + 1)).trailing_zeros();
    let aligned = value.rotate_right(start);
    let ones = aligned.trailing_ones();
    let period = ones + aligned.leading_zeros();
    (value.rotate_right(period) == value).then(|| {
        let (immr, imms) = (start.wrapping_neg() & (period - 1), ((2 * period).wrapping_neg() | (ones - 1)) & 63);
        (period / 64) << 22 | immr << 16 | imms << 10
    })
}

/// A sign, three bits of exponent and four of fraction, in their field.
pub fn float(value: f64) -> Option<u32> {
    let bits = value.to_bits();
    let fits = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0x0ff);
    fits.then_some(((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u32) << 13)
}
