//! The build graph, cache, assembler and linker.
//!
//! Internal to ingot: this interface may change in any release.
