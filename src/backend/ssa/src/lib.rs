//! The SSA form, its builder, editor, text form, verifier and interpreter.
//!
//! Internal to ingot: this interface may change in any release.
//!
//! # Invariants
//!
//! - **Every value is a scalar.** A front end splits small aggregates into their parts and keeps large ones in memory.
//! - **A block's values are always in an order in which they can run**, phis first. Checks and loads stay behind
//!   what guards them by that order: no pass moves a load, a check, a division or arithmetic of type `Ptr` above a
//!   check or a branch unless it has shown that to be safe.
//! - **Memory is a value**, and one is live at a time. An op that reads memory takes it as its last argument. An op
//!   that writes memory has type `Mem`; if it has results too (a call, an atomic), `SelectN [i]` reads them, and those
//!   follow it directly.
//! - A value of type `Mem` or `Void` is never dead merely for being unused, unless it is a phi or a copy.
//! - A pass replaces a value by making it a `Copy`; [`Func::resolve`] looks through copies, and dead code removes them.
//! - Integer constants are held sign-extended in `aux_int`; float constants as the bits of an `f64`.

mod builder;
mod cfg;
mod compact;
mod debug;
mod dominators;
mod editor;
mod foreign;
mod func;
mod interpret;
mod layout;
mod loc;
mod loops;
mod module;
mod packed;
mod signature;
mod spelling;
mod symbol;
mod text;
mod value;
mod variables;
mod verify;

pub use builder::Builder;
pub use cfg::{Block, BlockId, Edge, Likely};
pub use debug::{Binding, DebugInfo, Quantity, Variable, VariableId, VariableRole, Witness};
pub use dominators::DomTree;
pub use editor::Editor;
pub use foreign::{CType, Field, MAX_OBJECT_SIZE, Placement, Prototype, Record, RecordData};
pub use func::{Attrs, Func, Mark, Slot, SlotId};
pub use ingot_base::{is_fast_access, word_align, word_size};
pub use ingot_ops::{BlockKind, Op, Ty};
pub use interpret::{Host, Interpreter, Memory, Stop, language_of};
pub use layout::{Layout, LayoutData, Pointers};
pub use loc::{Inline, InlineId, Loc, Site, SiteId};
pub use loops::{Loop, LoopId, LoopNest};
pub use module::{Data, Declaration, Declared, Item, Linkage, Module, Storage};
pub use packed::{Packer, Unpacker};
pub use signature::{Param, Part, Passing, Sig, Signature};
pub use spelling::escape_path;
pub use symbol::{Abi, Arguments, Itab, ItabData, Sym, Symbol, SymbolKind};
pub use text::{Listing, constant_bits, is_record_name, parse, parse_module, type_name};
pub use value::{Args, Aux, BoundsKind, Value, ValueId, sign_extend};
pub use variables::{Var, Variables};
pub use verify::{Fault, verify, verify_lowered};
