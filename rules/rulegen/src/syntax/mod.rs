//! Expressions and rules, in the notation of Go's `.rules` files.

mod expr;
mod rule;
mod token;

pub use expr::{Definition, Expr};
pub use rule::{Node, Pattern, Rest, Rule, RuleFile};
