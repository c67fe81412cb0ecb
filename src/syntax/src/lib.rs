//! The Go scanner, parser and syntax tree.
//!
//! Internal to ingot: this interface may change in any release.
