//! The target interface, scheduling, register allocation, frames and liveness.
//!
//! Internal to ingot: this interface may change in any release.
