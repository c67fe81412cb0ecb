//! Reads `//go:` comments, and checks that each stands where it means something. Unknown ones are ignored.

use ingot_base::{Name, Pos};
use ingot_release::Release;

use super::Parser;
use crate::ast::{Decl, Import, LitKind, VarDecl};
use crate::literal::string_value;
use crate::scanner::{DirectiveComment, Scanner};
use crate::token::Token;
use crate::{CgoDirective, Constraint, Directives, Embed, GoVersion, Linkname, Pragmas};

impl<'a> Parser<'a> {
    /// Claims the `//go:build` line above the package clause.
    pub(super) fn build_version(&mut self) -> Option<GoVersion> {
        let mut comments = self.scanner.take_leading_directives();
        let lines: Vec<_> = comments.extract_if(.., |comment| comment.split().0 == "build").collect();
        self.leave_to_file(comments);
        Constraint::parse(lines.first()?.split().1).ok()?.lowest_go_version()
    }

    /// Hands back the comments that a declaration has no use for.
    pub(super) fn leave_to_file(&mut self, comments: Vec<DirectiveComment<'a>>) {
        self.unclaimed.extend(comments);
    }

    pub(super) fn pragmas(&mut self, pos: Pos, comments: &mut Vec<DirectiveComment<'a>>) -> Pragmas {
        let mut pragmas = Pragmas::empty();
        let restricted = Pragmas::SYSTEMSTACK | Pragmas::NOWRITEBARRIER | Pragmas::YESWRITEBARRIERREC;
        let is_restricted = |verb| function_pragmas(verb).is_some_and(|flags| flags.intersects(restricted));
        self.directives_for_runtime.extend(comments.iter().filter(|it| is_restricted(it.split().0)).map(|it| it.pos));
        comments.retain(|comment| function_pragmas(comment.split().0).map(|flags| pragmas |= flags).is_none());
        if pragmas.contains(Pragmas::NOSPLIT | Pragmas::SYSTEMSTACK) {
            self.mistake(pos, "go:nosplit and go:systemstack cannot be combined");
        }
        pragmas
    }

    pub(super) fn embeds(&mut self, decl: &VarDecl, comments: &mut Vec<DirectiveComment<'a>>) -> Vec<Embed> {
        let misuse = if decl.names.len() > 1 {
            Some("go:embed cannot apply to multiple vars")
        } else if !decl.values.is_empty() {
            Some("go:embed cannot apply to var with initializer")
        } else {
            self.in_function.then_some("go:embed cannot apply to var inside func")
        };
        let mut embeds = Vec::new();
        for comment in comments.extract_if(.., |comment| comment.split().0 == "embed") {
            match (misuse, quoted_words(comment.split().1).filter(|patterns| !patterns.is_empty())) {
                (Some(message), _) => self.mistake(comment.pos, message),
                (None, None) => self.mistake(comment.pos, "usage: //go:embed pattern..."),
                (None, Some(patterns)) => embeds.push(Embed { pos: comment.pos, patterns }),
            }
        }
        embeds
    }

    /// Reads the comments that no declaration claimed.
    pub(super) fn file_directives(&mut self, imports: &[Import]) -> Directives {
        let is_imported = |path: &str| imports.iter().any(|import| import.path.as_str() == path);
        let for_runtime = std::mem::take(&mut self.directives_for_runtime);
        let mut directives = Directives { for_runtime, ..Directives::default() };
        let mut comments = std::mem::take(&mut self.unclaimed);
        comments.append(&mut self.scanner.directives);
        for comment in comments {
            let added =
                add_file_directive(comment, is_imported("unsafe"), self.scanner.release.version, &mut directives);
            if let Err(message) = added {
                self.mistake(comment.pos, message);
            }
        }
        if !is_imported("embed") {
            let first_embed = self.nodes.decls.values().find_map(|decl| match decl {
                Decl::Var(var) => var.embeds.first(),
                _ => None,
            });
            if let Some(embed) = first_embed {
                self.mistake(embed.pos, "go:embed requires import \"embed\" (or import _ \"embed\")");
            }
        }
        directives
    }
}

fn add_file_directive(
    comment: DirectiveComment,
    imports_unsafe: bool,
    release: GoVersion,
    directives: &mut Directives,
) -> Result<(), String> {
    let (pos, (verb, rest)) = (comment.pos, comment.split());
    match verb {
        "linknamestd" if release < GoVersion(27) => {}
        "linkname" | "linknamestd" => {
            let (local, target) = match rest.split_whitespace().map(Name::from).collect::<Vec<_>>()[..] {
                [local] => (local, None),
                [local, target] => (local, Some(target)),
                _ => return Err(format!("usage: //go:{verb} localname [linkname]")),
            };
            if !imports_unsafe {
                return Err(format!("a file must import \"unsafe\" to use //go:{verb}"));
            }
            directives.linknames.push(Linkname { pos, local, target, std_only: verb == "linknamestd" });
        }
        "build" | "embed" => return Err("misplaced compiler directive".into()),
        _ if function_pragmas(verb).is_some() => return Err("misplaced compiler directive".into()),
        _ if verb.starts_with("cgo_") => {
            directives.cgo.push(CgoDirective { pos, words: cgo_words(comment.text) });
        }
        _ => {}
    }
    Ok(())
}

/// In these directives quotes group a word, but there are no escapes. A quote that is never closed ends the directive,
/// which the runtime for macOS relies on.
fn cgo_words(text: &str) -> Vec<String> {
    let text = text.rsplit_once('"').filter(|_| text.matches('"').count() % 2 == 1).map_or(text, |(closed, _)| closed);
    let pieces = text.split('"').zip([false, true].into_iter().cycle());
    let words =
        pieces.flat_map(|(piece, quoted)| if quoted { vec![piece] } else { piece.split_whitespace().collect() });
    words.map(str::to_owned).collect()
}

fn function_pragmas(verb: &str) -> Option<Pragmas> {
    Some(match verb {
        "noescape" => Pragmas::NOESCAPE,
        "norace" => Pragmas::NORACE,
        "nosplit" => Pragmas::NOSPLIT | Pragmas::NOCHECKPTR,
        "noinline" => Pragmas::NOINLINE,
        "nocheckptr" => Pragmas::NOCHECKPTR,
        "cgo_unsafe_args" => Pragmas::CGO_UNSAFE_ARGS | Pragmas::NOCHECKPTR,
        "uintptrkeepalive" => Pragmas::UINTPTR_KEEPALIVE,
        "uintptrescapes" => Pragmas::UINTPTR_ESCAPES | Pragmas::UINTPTR_KEEPALIVE,
        "systemstack" => Pragmas::SYSTEMSTACK,
        "nowritebarrier" => Pragmas::NOWRITEBARRIER,
        "nowritebarrierrec" => Pragmas::NOWRITEBARRIERREC | Pragmas::NOWRITEBARRIER,
        "yeswritebarrierrec" => Pragmas::YESWRITEBARRIERREC,
        "registerparams" => Pragmas::empty(),
        _ => return None,
    })
}

/// Splits at blanks; a word may be a Go string literal. `None` if one is malformed.
pub fn quoted_words(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let len = if rest.starts_with(['"', '`']) {
            let scanner = Scanner::new(Pos::generated().file, rest, Release::NEWEST);
            if scanner.token != Token::Literal(LitKind::String) || !scanner.errors.is_empty() {
                return None;
            }
            words.push(String::from_utf8(string_value(scanner.text())).ok()?);
            scanner.text().len()
        } else {
            let word = rest.split(char::is_whitespace).next()?;
            words.push(word.to_owned());
            word.len()
        };
        rest = rest[len..].trim_start();
    }
    Some(words)
}
