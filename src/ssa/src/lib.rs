//! The SSA form, its builder, text form, verifier and interpreter.
//!
//! Internal to ingot: this interface may change in any release.
