use super::Expr;
use super::token::{Parser, Token};
use crate::source::{self, Error, Line, Place};
use crate::table;

/// One alternative of a written rule.
#[derive(Clone, Debug)]
pub struct Rule {
    pub place: Place,
    /// With loops and alternations expanded.
    pub text: String,
    pub left: Node,
    pub guard: Option<Expr>,
    /// The block of `@block`, which only Go's own rules use.
    pub block: Option<Expr>,
    pub right: Pattern,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    /// A variable, or `_`.
    Name(String),
    Node(Box<Node>),
    /// A value that a helper builds, which only Go's own rules use.
    Computed(Expr),
}

/// `name:(Op <ty> [aux_int] {aux} args)`.
#[derive(Clone, Debug)]
pub struct Node {
    pub name: Option<String>,
    pub op: String,
    pub ty: Option<Expr>,
    pub aux_int: Option<Expr>,
    pub aux: Option<Expr>,
    pub args: Vec<Pattern>,
    pub rest: Rest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    None,
    /// `___`: any further arguments.
    Ignored,
    /// `...`: the right side has the left's arguments and aux.
    Kept,
}

#[derive(Debug, Default)]
pub struct RuleFile {
    /// A malformed rule does not hide the others.
    pub rules: Vec<Result<Rule, Error>>,
    /// The text after each `def`.
    pub definitions: Vec<Line>,
}

impl RuleFile {
    /// Whether the text has a loop or a definition, neither of which Go's own generator reads.
    pub fn is_extended(text: &str) -> bool {
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
        lines.any(|line| line.starts_with("for ") || line.starts_with("def "))
    }

    pub fn parse(file: &str, text: &str) -> Result<RuleFile, Error> {
        let mut parsed = RuleFile::default();
        for Line { place, text } in source::logical_lines(file, text, continues)? {
            if let Some(text) = text.strip_prefix("def ") {
                parsed.definitions.push(Line { place, text: text.to_string() });
                continue;
            }
            match alternatives(&text) {
                Ok(texts) => parsed.rules.extend(texts.into_iter().map(|text| Rule::parse(&place, text))),
                Err(message) => parsed.rules.push(Err(place.error(message))),
            }
        }
        Ok(parsed)
    }
}

fn continues(so_far: &str, next: &str) -> bool {
    if so_far.starts_with("def ") {
        return table::continues(so_far, next);
    }
    match so_far.split_once("=>") {
        // A second arrow means that a bracket was left open by mistake.
        Some((_, right)) => !next.contains("=>") && (right.is_empty() || source::has_open_bracket(so_far)),
        None => true,
    }
}

/// Expands each `(A|B)` in step with the others. Guards and `[...]` hold expressions, where `|` is an operator.
fn alternatives(text: &str) -> Result<Vec<String>, String> {
    let arrow = text.find("=>").ok_or("a rule needs `=>`")?;
    let guard = text[..arrow].find("&&").unwrap_or(arrow)..arrow;
    let mut pieces: Vec<(&str, Vec<&str>)> = Vec::new();
    let (mut copied, mut in_square) = (0, 0);
    for (at, letter) in text.char_indices() {
        in_square += i32::from(letter == '[') - i32::from(letter == ']');
        if letter != '(' || in_square > 0 || guard.contains(&at) {
            continue;
        }
        let rest = &text[at + 1..];
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '|').unwrap_or(rest.len());
        if rest[end..].starts_with(')') && rest[..end].contains('|') {
            pieces.push((&text[copied..at], rest[..end].split('|').collect()));
            copied = at + end + 2;
        }
    }
    let count = pieces.first().map_or(1, |(_, choices)| choices.len());
    if pieces.iter().any(|(_, choices)| choices.len() != count) {
        return Err("the alternations of a rule must have the same length".into());
    }
    let choose = |index: usize| pieces.iter().flat_map(move |(before, choices)| [*before, choices[index]]);
    Ok((0..count).map(|index| choose(index).chain([&text[copied..]]).collect()).collect())
}

impl Rule {
    pub fn parse(place: &Place, text: String) -> Result<Rule, Error> {
        let parts = Parser::whole(&text, |parser| {
            let Pattern::Node(left) = parser.pattern()? else { return Err("a rule starts with `(`".into()) };
            let guard = parser.eat("&&").then(|| parser.expr()).transpose()?;
            parser.expect("=>")?;
            let block = parser.eat("@").then(|| parser.block_name()).transpose()?;
            let is_call = matches!((parser.peek(0), parser.peek(1)), (Token::Word(_), Token::Mark("(" | ".")));
            let is_braced = parser.eat("{");
            let right = if is_call || is_braced { Pattern::Computed(parser.expr()?) } else { parser.pattern()? };
            if is_braced {
                parser.expect("}")?;
            }
            Ok((*left, guard, block, right))
        });
        let (left, guard, block, right) = parts.map_err(|message| place.error(message))?;
        Ok(Rule { place: place.clone(), text, left, guard, block, right })
    }
}

impl Parser<'_> {
    fn pattern(&mut self) -> Result<Pattern, String> {
        let mut name = None;
        if let Token::Word(word) = self.peek(0) {
            if self.peek(1) == Token::Mark(".") {
                return self.unary().map(Pattern::Computed);
            }
            self.advance();
            if !self.eat(":") {
                return Ok(Pattern::Name(word.into()));
            }
            name = Some(word.to_string());
        }
        self.expect("(")?;
        let op = self.word()?;
        let mut node = Node { name, op, ty: None, aux_int: None, aux: None, args: Vec::new(), rest: Rest::None };
        while !self.eat(")") {
            self.nested(|parser| parser.node_part(&mut node))?;
        }
        Ok(Pattern::Node(node.into()))
    }

    fn node_part(&mut self, node: &mut Node) -> Result<(), String> {
        if self.eat("<") {
            node.ty = Some(self.unary()?);
            self.expect(">")?;
        } else if self.eat("[") {
            node.aux_int = Some(self.expr()?);
            self.expect("]")?;
        } else if self.eat("{") {
            node.aux = Some(self.expr()?);
            self.expect("}")?;
        } else if self.eat("...") {
            node.rest = Rest::Kept;
        } else if self.peek(0) == Token::Word("___") {
            self.advance();
            node.rest = Rest::Ignored;
        } else {
            node.args.push(self.pattern()?);
        }
        Ok(())
    }

    /// `x.Block`, or a helper's call. The bracket after a member opens the result, not a list of arguments.
    fn block_name(&mut self) -> Result<Expr, String> {
        if self.peek(1) != Token::Mark(".") {
            return self.unary();
        }
        let mut block = Expr::Name(self.word()?);
        while self.eat(".") {
            self.descend()?;
            block = Expr::Member(block.into(), self.word()?, Vec::new());
        }
        Ok(block)
    }
}
