//! An optimising Go compiler.
