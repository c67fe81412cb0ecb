//! The back end of ingot, the optimising Go compiler, as a library for compilers of other languages. It needs no Go.
//!
//! A [`Module`] holds functions in SSA form, and data. Read one from text or make it with a [`Builder`], change it with
//! a [`Rewriter`] if you have passes of your own, and then compile it to an object file, load it into memory, or
//! interpret it. Functions follow the platform's C calling convention.
//!
//! ```
//! use ingot::{Builder, Linkage, Module, Op, Signature, Target, Type};
//!
//! // fn factorial(n) { product = 1; while 1 < n { product *= n; n -= 1 }; product }
//! let mut module = Module::new();
//! let signature = Signature::new(&[Type::I64], &[Type::I64]);
//! let factorial = module.declare_function("factorial", &signature, Linkage::Export)?;
//!
//! let mut b = Builder::new(factorial);
//! let (n, product) = (b.variable(Type::I64), b.variable(Type::I64));
//! let (test, body, done) = (b.block(), b.block(), b.block());
//! let (argument, one) = (b.param(0), b.int(Type::I64, 1));
//! b.assign(n, argument);
//! b.assign(product, one);
//!
//! b.switch_to(test);
//! let (count, so_far) = (b.read(n), b.read(product));
//! let goes_on = b.op(Op::Less, &[one, count]);
//! b.branch(goes_on, body, done);
//!
//! b.switch_to(body);
//! let (multiplied, rest) = (b.op(Op::Mul, &[so_far, count]), b.op(Op::Sub, &[count, one]));
//! b.assign(product, multiplied);
//! b.assign(n, rest);
//! b.jump(test);
//!
//! b.switch_to(done);
//! b.ret(&[so_far]);
//! module.define(b)?;
//!
//! assert_eq!(module.interpret("factorial", &[10])?, [3_628_800]);
//! let object = module.compile(&Target::new("aarch64-unknown-linux-gnu")?)?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), ingot::Error>(())
//! ```
//!
//! Nothing here panics on bad input: each mistake comes back as an [`Error`]. `docs/ssa.md` describes the text form and
//! what each op means, and `examples/calc` compiles a small language from end to end.
//!
//! Dropping a module frees all its memory. Its [`Symbol`]s and [`Record`]s say what they are good for after that.
//!
//! Turn the default feature `command` off to leave out the Go compiler.
//!
//! What this crate exports keeps working in every later release. The `ingot-*` crates behind it promise nothing.

#![warn(missing_docs)]

mod api;

pub use api::builder::{Builder, Variable};
pub use api::data::Data;
pub use api::error::Error;
pub use api::module::{Executable, Linkage, Module, Target};
pub use api::ops::{Conversion, Op};
pub use api::record::Record;
pub use api::rewriter::{Kind, Rewriter};
pub use api::symbol::Symbol;
pub use api::types::{Block, Signature, Type, Value};
pub use api::vectors::VectorOp;
