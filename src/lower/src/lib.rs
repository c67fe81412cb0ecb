//! The lowering of typed Go to SSA.
//!
//! Internal to ingot: this interface may change in any release.
