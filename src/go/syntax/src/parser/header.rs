//! The part of a file that the loader needs.

use ingot_base::{Diagnostic, Name, Pos};
use ingot_release::Release;
use serde::{Deserialize, Serialize};

use super::Parser;
use super::directives::quoted_words;
use crate::Embed;
use crate::ast::{Ident, Import};
use crate::scanner::decode;
use crate::token::Token;

#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    pub package: Ident,
    pub imports: Vec<Import>,
    pub cgo_imports: Vec<CgoImport>,
    pub embeds: Vec<Embed>,
    /// The `key=value` of each `//go:debug` line above the package clause.
    pub debug_settings: Vec<(Pos, String)>,
}

/// The places above which the preamble of an import of "C" may stand.
#[derive(Debug, Serialize, Deserialize)]
pub struct CgoImport {
    pub path: Pos,
    /// Of `import`, if that declaration has no other path.
    pub own_keyword: Option<Pos>,
}

/// Parses up to the end of the imports, and reads on for `//go:embed` lines only if `embed` is among them. It takes
/// whatever the newest release does, and leaves it to the full parse to refuse what an older one would.
pub fn parse_header(path: Name, source: &[u8]) -> Result<Header, Vec<Diagnostic>> {
    let (text, _) = decode(path, source);
    let mut parser = Parser::new(path, &text, Release::NEWEST);
    let debug_lines = parser.scanner.directives.iter().filter(|comment| comment.split().0 == "debug");
    let debug_settings = debug_lines.map(|comment| (comment.pos, comment.split().1.trim().to_owned())).collect();
    let Some(package) = parser.package_clause() else { return Err(parser.scanner.errors) };
    let (mut imports, mut cgo_imports) = (Vec::new(), Vec::new());
    while parser.at(Token::Import) {
        let (keyword, before) = (parser.pos(), imports.len());
        parser.import_group(&mut imports);
        let own_keyword = (imports.len() == before + 1).then_some(keyword);
        let of_c = imports[before..].iter().filter(|import| import.path.as_str() == "C");
        cgo_imports.extend(of_c.map(|import| CgoImport { path: import.pos, own_keyword }));
        parser.expect(Token::Semi);
    }
    if !parser.scanner.errors.is_empty() {
        return Err(parser.scanner.errors);
    }
    let embeds =
        if imports.iter().any(|import| import.path.as_str() == "embed") { parser.all_embeds() } else { Vec::new() };
    Ok(Header { package, imports, cgo_imports, embeds, debug_settings })
}

impl Parser<'_> {
    /// Malformed lines are left for the full parse to report.
    fn all_embeds(&mut self) -> Vec<Embed> {
        while !self.at(Token::Eof) {
            self.bump();
        }
        let lines = self.scanner.directives.iter().filter(|comment| comment.split().0 == "embed");
        lines
            .filter_map(|comment| Some(Embed { pos: comment.pos, patterns: quoted_words(comment.split().1)? }))
            .collect()
    }
}
