//! The Go type checker.
//!
//! Internal to ingot: this interface may change in any release.
