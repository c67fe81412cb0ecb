//! The operations of the meaning language that Rust's operators would panic on.

pub trait Total: Sized {
    /// Zero if `by` is.
    fn quotient(self, by: Self) -> Self;
    fn remainder(self, by: Self) -> Self;
    /// The count is unsigned, and may exceed the width.
    fn shifted_left(self, count: Self) -> Self;
    fn shifted_right(self, count: Self) -> Self;
}

macro_rules! total {
    ($($int:ty)*) => {$(
        impl Total for $int {
            fn quotient(self, by: Self) -> Self {
                if by == 0 { 0 } else { self.wrapping_div(by) }
            }

            fn remainder(self, by: Self) -> Self {
                if by == 0 { 0 } else { self.wrapping_rem(by) }
            }

            fn shifted_left(self, count: Self) -> Self {
                self.unbounded_shl(count.try_into().unwrap_or(u32::MAX))
            }

            fn shifted_right(self, count: Self) -> Self {
                self.unbounded_shr(count.try_into().unwrap_or(u32::MAX))
            }
        }
    )*};
}

total!(i8 i16 i32 i64 i128 u8 u16 u32 u64 u128);
