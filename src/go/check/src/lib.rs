//! The Go type checker: from the syntax trees of a package to its typed tree, or to all of its errors.
//!
//! Package-level declarations are resolved first, each when it is first needed. Naming a defined type does not need
//! its definition, so types may refer to each other in any order; checks that look inside types wait until all are
//! known. Then each function body is checked and turned into a typed tree in one pass.
//!
//! A function that finds a mistake records it and returns `Err(Reported)`, and callers add no error of their own.
//!
//! Internal to ingot: this interface may change in any release.

mod assign;
mod builtin;
mod call;
mod checker;
mod collect;
mod composite;
mod convert;
mod decl;
mod early;
mod expr;
mod function;
mod hints;
mod index;
mod infer;
mod init_order;
mod instantiate;
mod interface;
mod jump;
mod limits;
mod loops;
mod operand;
mod operator;
mod receiver;
mod recursion;
mod relation;
mod scope;
mod selector;
mod stmt;
mod struct_literal;
mod switch;
mod type_expr;
mod type_set;
mod unify;
mod unsafe_builtin;
mod written;

use ingot_base::{Diagnostic, Name};
use ingot_release::Release;
use ingot_syntax::GoVersion;
use ingot_syntax::ast::File;
use ingot_types::{CheckedPackage, Package};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The installed Go.
    pub release: &'static Release,
    /// The language version of the package's module. A file's `//go:build` line may override it.
    pub go_version: GoVersion,
    /// Whether it belongs to the standard library, which may use more directives.
    pub is_std: bool,
    /// Whether it has only Go files, so that every function needs a body or a `//go:linkname`.
    pub complete: bool,
    /// Whether to fill in [`CheckedPackage::written`].
    pub describe: bool,
}

/// Checks the files of one package, of which there is at least one. `import` is given each import path as it is
/// written, except `unsafe`. The errors are sorted by position.
///
/// The depth of recursion follows that of the syntax tree, so the caller provides a stack to match the parser's limits.
pub fn check_package(
    path: Name,
    files: &[File],
    import: &dyn Fn(&str) -> Option<Package>,
    options: &Options,
) -> Result<CheckedPackage, Vec<Diagnostic>> {
    let mut checker = checker::Checker::new(Package::new(path, files[0].package.name), files, *options);
    checker.collect(import);
    checker.resolve_declarations();
    let initializer = checker.initializer_locals();
    let functions = checker.check_bodies();
    checker.finish(initializer, functions)
}
