//! Go types, constants and the typed tree.
//!
//! Internal to ingot: this interface may change in any release.
