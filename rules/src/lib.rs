//! The rewrite rules and their matchers.
//!
//! Internal to ingot: this interface may change in any release.
