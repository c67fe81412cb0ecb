//! The language of op tables and rewrite rules, and its generators.
//!
//! Internal to ingot: this interface may change in any release.
