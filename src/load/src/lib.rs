//! The loader of Go modules and packages.
//!
//! Internal to ingot: this interface may change in any release.
