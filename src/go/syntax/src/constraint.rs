//! Build constraints: the expression of a `//go:build` line.

use serde::{Deserialize, Serialize};

use crate::GoVersion;

/// Bounds the recursion over a constraint.
const MAX_TOKENS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Constraint {
    Tag(String),
    Not(Box<Constraint>),
    All(Vec<Constraint>),
    Any(Vec<Constraint>),
}

impl Constraint {
    /// Parses what follows `//go:build`.
    pub fn parse(text: &str) -> Result<Constraint, String> {
        let mut tokens = &tokenize(text)?[..];
        let constraint = disjunction(&mut tokens)?;
        tokens.first().map_or(Ok(constraint), |token| Err(format!("unexpected {token}")))
    }

    /// Parses what follows `// +build`, where a blank means "or" and a comma "and".
    pub fn parse_legacy(text: &str) -> Constraint {
        let term = |term: &str| match term.strip_prefix('!') {
            Some(tag) => Constraint::Not(Box::new(Constraint::Tag(tag.to_owned()))),
            None => Constraint::Tag(term.to_owned()),
        };
        Constraint::Any(
            text.split_whitespace().map(|all| Constraint::All(all.split(',').map(term).collect())).collect(),
        )
    }

    pub fn holds(&self, has_tag: &impl Fn(&str) -> bool) -> bool {
        match self {
            Constraint::Tag(tag) => has_tag(tag),
            Constraint::Not(inner) => !inner.holds(has_tag),
            Constraint::All(terms) => terms.iter().all(|term| term.holds(has_tag)),
            Constraint::Any(terms) => terms.iter().any(|term| term.holds(has_tag)),
        }
    }

    /// The oldest Go that can satisfy the constraint, taking every other tag to be favourable.
    pub fn lowest_go_version(&self) -> Option<GoVersion> {
        self.lowest_to_be(true)
    }

    fn lowest_to_be(&self, wanted: bool) -> Option<GoVersion> {
        match self {
            Constraint::Tag(tag) => GoVersion::parse(tag.strip_prefix("go")?).filter(|_| wanted),
            Constraint::Not(inner) => inner.lowest_to_be(!wanted),
            Constraint::All(terms) | Constraint::Any(terms) => {
                let versions = terms.iter().map(|term| term.lowest_to_be(wanted));
                let needs_every_term = matches!(self, Constraint::All(_)) == wanted;
                if needs_every_term { versions.max()? } else { versions.min()? }
            }
        }
    }
}

fn is_tag_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

fn tokenize(text: &str) -> Result<Vec<&str>, String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim();
    while let Some(first) = rest.chars().next() {
        let len = match first {
            '(' | ')' | '!' => 1,
            _ if rest.starts_with("&&") || rest.starts_with("||") => 2,
            _ if is_tag_char(first) => rest.find(|c| !is_tag_char(c)).unwrap_or(rest.len()),
            _ => return Err(format!("unexpected {first}")),
        };
        if tokens.len() == MAX_TOKENS {
            return Err(format!("more than {MAX_TOKENS} tokens"));
        }
        tokens.push(&rest[..len]);
        rest = rest[len..].trim_start();
    }
    Ok(tokens)
}

fn eat(tokens: &mut &[&str], token: &str) -> bool {
    tokens.first() == Some(&token) && tokens.split_off_first().is_some()
}

type Parsed<T> = Result<T, String>;

fn joined(
    tokens: &mut &[&str],
    operator: &str,
    term: fn(&mut &[&str]) -> Parsed<Constraint>,
) -> Parsed<Vec<Constraint>> {
    let mut terms = vec![term(tokens)?];
    while eat(tokens, operator) {
        terms.push(term(tokens)?);
    }
    Ok(terms)
}

fn disjunction(tokens: &mut &[&str]) -> Parsed<Constraint> {
    joined(tokens, "||", |tokens| joined(tokens, "&&", operand).map(Constraint::All)).map(Constraint::Any)
}

fn operand(tokens: &mut &[&str]) -> Parsed<Constraint> {
    match *tokens.split_off_first().ok_or("unexpected end of expression")? {
        "!" => Ok(Constraint::Not(Box::new(operand(tokens)?))),
        "(" => {
            let inner = disjunction(tokens)?;
            if eat(tokens, ")") { Ok(inner) } else { Err("missing )".to_owned()) }
        }
        tag if tag.starts_with(is_tag_char) => Ok(Constraint::Tag(tag.to_owned())),
        token => Err(format!("unexpected {token}")),
    }
}
