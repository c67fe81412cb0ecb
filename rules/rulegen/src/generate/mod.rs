//! Writes the Rust that build scripts put in `OUT_DIR`.

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}

mod dispatch;
mod folder;
mod graph;
mod matcher;
mod ops;
mod rust;

pub use dispatch::rule_set;
pub use folder::{check_meanings, constant_folder};
pub use graph::GraphHelpers;
pub use ops::op_enums;
