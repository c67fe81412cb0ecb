//! AMD64 registers, conventions and encoder.
//!
//! Internal to ingot: this interface may change in any release.
