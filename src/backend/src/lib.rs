//! Modules of SSA, compiled with C's conventions.
