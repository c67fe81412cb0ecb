//! What guards may ask about the graph, as the matcher computes it.

use crate::meaning::{Host, Language, Node, Problem, Sort, Term, Terms};
use crate::source::{self, Error};
use crate::table;

pub const VALUE: Sort = Sort::Opaque("Value");
pub const TYPE: Sort = Sort::Opaque("Type");
pub const AUX: Sort = Sort::Opaque("Aux");
const OP: Sort = Sort::Opaque("Op");

/// A table whose rows read `name(sorts) sort = Rust`, with `#0`, `#1` for the arguments.
pub struct GraphHelpers(Vec<Helper>);

struct Helper {
    name: String,
    params: Vec<Sort>,
    result: Sort,
    code: String,
}

impl GraphHelpers {
    pub fn parse(file: &str, text: &str) -> Result<GraphHelpers, Error> {
        let lines = source::logical_lines(file, text, table::continues)?;
        let helpers = lines.iter().map(|line| {
            Helper::parse(&line.text).ok_or_else(|| line.place.error("a helper reads `name(sorts) sort = code`"))
        });
        helpers.collect::<Result<_, _>>().map(GraphHelpers)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|helper| helper.name == name)
    }
}

impl Helper {
    fn parse(text: &str) -> Option<Helper> {
        let sort = |name: &str| {
            let name = name.trim();
            Sort::named(name).or_else(|| [VALUE, TYPE, AUX, OP].into_iter().find(|sort| sort.to_string() == name))
        };
        let (head, code) = text.split_once(" = ")?;
        let (name, rest) = head.split_once('(')?;
        let (params, result) = rest.split_once(')')?;
        let params = params.split_terminator(',').map(sort).collect::<Option<_>>()?;
        Some(Helper { name: name.into(), params, result: sort(result)?, code: code.into() })
    }
}

pub struct MatcherHost<'a> {
    pub language: &'a Language,
    pub helpers: &'a GraphHelpers,
}

impl Host for MatcherHost<'_> {
    fn call(&mut self, terms: &mut Terms, name: &str, args: &[Term]) -> Result<Term, Problem> {
        let sorts: Vec<Sort> = args.iter().map(|&arg| terms.sort(arg)).collect();
        let mut candidates = self.helpers.0.iter().filter(|helper| helper.name == name).peekable();
        let (code, sort) = if name == "==" {
            ("(#0 == #1)".to_string(), Sort::Bool)
        } else if name == "clobber" {
            // The driver removes what a rewrite leaves unused, so nothing need be said.
            return Ok(terms.truth(true));
        } else if let Some(first) = candidates.peek().copied() {
            let list = |sorts: &[Sort]| sorts.iter().map(Sort::to_string).collect::<Vec<_>>().join(", ");
            let helper = candidates.find(|helper| helper.params == sorts);
            let helper =
                helper.ok_or_else(|| format!("{name} takes ({}), not ({})", list(&first.params), list(&sorts)))?;
            (helper.code.clone(), helper.result)
        } else {
            let row = name.strip_prefix("Op").and_then(|op| {
                let unprefixed = op.trim_start_matches("AMD64").trim_start_matches("ARM64");
                self.language.op(op).or_else(|| self.language.op(unprefixed))
            });
            (format!("Op::{}", row.ok_or_else(|| Problem::Unknown(name.into()))?.variant()), OP)
        };
        Ok(terms.add(Node::Extern(code, args.to_vec()), sort))
    }
}
