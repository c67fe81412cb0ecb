//! The pass manager and the machine-independent passes.
//!
//! Internal to ingot: this interface may change in any release.
