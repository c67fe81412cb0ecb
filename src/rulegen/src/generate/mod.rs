//! Writes the Rust that build scripts put in `OUT_DIR`.

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}

mod ops;

pub use ops::op_enums;
