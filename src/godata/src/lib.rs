//! Link names, layouts and descriptors of Go types.
//!
//! Internal to ingot: this interface may change in any release.
