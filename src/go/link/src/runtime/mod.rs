//! What the linker makes for Go's runtime and for the tools that read Go programs.

pub mod fips;
pub mod function_records;
pub mod function_tables;
pub mod init_order;
pub mod module_data;
pub mod pointer_program;
pub mod variables;
