//! The passes that know the Go runtime.
//!
//! Internal to ingot: this interface may change in any release.
