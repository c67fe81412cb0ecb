use ingot_base::DataLayout;
use ingot_ops::Op;

use crate::{Optional, Processor, Support, VectorUnit};

pub static RISCV64: Processor = Processor {
    name: "riscv64",
    triple_name: "riscv64",
    layout: DataLayout::ALIGNED_64,
    has_register_abi: true,
    level_variable: "GORISCV64",
    levels: &["rva20u64", "rva22u64", "rva23u64"],
    default_level: "rva20u64",
    older_versions: &[],
    includes: |_, _| true,
    assembler_macros: |level| vec![format!("GORISCV64_{level}")],
    c_flags: |_| &[],
    systems: &["linux"],
    race_systems: &["linux"],
    is_position_independent: true,
    pie_needs_cgo: true,
    vectors: |_| VectorUnit::NONE,
    optional: &[Optional { ops: &[Op::Div128u, Op::WideBegin, Op::WideEnd], from_level: None, below: Support::Never }],
};
