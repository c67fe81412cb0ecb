//! States a rule as a claim: its pattern and guard are assumed, and its result must refine what it matched.

mod agreement;
mod apply;
mod pattern;
mod value;

use ingot_rulegen::meaning::{Elaborator, Item, Problem, Scope, Sort, Term};
use ingot_rulegen::syntax::{Expr, Node, Pattern, Rule};
use ingot_rulegen::table::Row;

pub use self::pattern::binder;
use self::value::{Graph, Value};
use crate::claim::{Claim, identical};
use crate::{Dialect, Model};

pub struct Statement {
    pub claim: Claim,
    /// Its ops have no meaning, so it claims only that their operands agree.
    pub is_structural: bool,
}

/// What is required on the left is assumed, and what is required on the right must be shown.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Side {
    #[default]
    Left,
    Right,
}

/// What an op is applied to.
#[derive(Clone, Default)]
struct Operands {
    aux_int: Option<Term>,
    aux: Option<Term>,
    args: Vec<Value>,
}

struct Stater<'a> {
    model: &'a Model,
    claim: Claim,
    graph: Graph,
    scope: Scope,
    /// Comparisons with expressions, which may name variables that are bound later.
    deferred: Vec<(Term, &'a Expr)>,
    /// The ranges of terms that the meanings of the ops on the left have made, the root's last.
    made_by_meanings: Vec<std::ops::Range<usize>>,
}

pub fn state(model: &Model, rule: &Rule) -> Result<Statement, Problem> {
    let (claim, graph, scope, deferred, made_by_meanings) = Default::default();
    let mut stater = Stater { model, claim, graph, scope, deferred, made_by_meanings };
    let language = &model.language;
    let mut is_structural = false;
    match (language.op(&rule.left.op), language.block(&rule.left.op)) {
        (Some(row), _) if row.meaning.is_none() && apply::selected_part(row).is_none() => {
            is_structural = true;
            stater.twins(rule, row)?;
        }
        (None, Some(row)) => stater.block_rule(rule, row)?,
        _ => stater.value_rule(rule)?,
    }
    stater.claim.simplify();
    Ok(Statement { claim: stater.claim, is_structural })
}

impl<'a> Stater<'a> {
    fn value_rule(&mut self, rule: &'a Rule) -> Result<(), Problem> {
        let (left, operands) = self.match_node(&rule.left)?;
        if self.lookup("v").is_none() {
            self.bind("v", left.clone())?;
        }
        if self.guard(rule)? {
            let right = self.result(&rule.right, &left, &operands)?;
            self.agree(&rule.left, &left, &operands, &right)?;
        }
        Ok(())
    }

    fn block_rule(&mut self, rule: &'a Rule, row: &'a Row) -> Result<(), Problem> {
        let (controls, successors) = split_block(&rule.left, row)?;
        let operands = self.match_operands(&rule.left, controls, row)?;
        let left = self.apply(row, &operands, None)?.term;
        if !self.guard(rule)? {
            return Ok(());
        }
        let Pattern::Node(node) = &rule.right else { return Err("a block can only become a block".into()) };
        let target = self.model.language.block(&node.op).ok_or_else(|| Problem::Unknown(node.op.clone()))?;
        let (controls, new_successors) = split_block(node, target)?;
        let operands = self.build_operands(node, controls, target)?;
        let mut right = self.apply(target, &operands, None)?.term;
        if successors != new_successors {
            if successors.len() != 2 || !successors.iter().rev().eq(&new_successors) {
                return Err("a block keeps its successors, or swaps the two".into());
            }
            right = self.claim.terms.negation(right);
        }
        let same = identical(&mut self.claim.terms, left, right);
        self.conclude("the two branches go different ways", left, right, same);
        Ok(())
    }

    /// Ends the left side, and says whether the rule may still apply.
    fn guard(&mut self, rule: &Rule) -> Result<bool, Problem> {
        for (found, expr) in std::mem::take(&mut self.deferred) {
            let wanted = self.expr(expr, self.claim.terms.sort(found))?;
            self.claim.assumptions.push(identical(&mut self.claim.terms, found, wanted));
        }
        if let Some(guard) = &rule.guard {
            let holds = self.expr(guard, Sort::Bool)?;
            self.claim.assumptions.push(holds);
        }
        self.graph.side = Side::Right;
        Ok(!self.claim.is_vacuous())
    }

    fn conclude(&mut self, failure: &str, left: Term, right: Term, goal: Term) {
        self.claim.goals.push((failure.into(), goal));
        self.claim.left.push(left);
        self.claim.right.push(right);
    }

    fn require(&mut self, what: &str, conditions: &[Term]) {
        let condition = self.claim.terms.all(conditions);
        match self.graph.side {
            Side::Left => self.claim.assumptions.push(condition),
            Side::Right => {
                self.claim.goals.push((format!("the right side breaks the precondition of {what}"), condition))
            }
        }
    }

    /// Gives the result of `work`, and what it has required.
    fn elaborate<T>(
        &mut self,
        work: impl FnOnce(&mut Elaborator, &mut Scope) -> Result<T, Problem>,
    ) -> Result<(T, Vec<Term>), Problem> {
        let mut elaborator = Elaborator::new(&self.model.language, &mut self.claim.terms, &mut self.graph);
        Ok((work(&mut elaborator, &mut self.scope)?, elaborator.requirements))
    }

    fn expr(&mut self, expr: &Expr, sort: Sort) -> Result<Term, Problem> {
        let (term, requirements) = self.elaborate(|elaborator, scope| elaborator.expr_of(expr, scope, sort))?;
        self.require("a helper", &requirements);
        Ok(term)
    }

    /// Calls a definition of the model.
    fn call(&mut self, name: &str, args: &[Term]) -> Result<Term, Problem> {
        let args = args.iter().copied().map(Item::Term).collect();
        let called =
            self.elaborate(|elaborator, _| elaborator.call(name, args).and_then(|item| elaborator.term(&item)));
        Ok(called?.0)
    }

    fn is_go(&self) -> bool {
        self.model.dialect == Dialect::Go
    }
}

/// A block's controls, and the names of its successors.
fn split_block<'n>(node: &'n Node, row: &Row) -> Result<(&'n [Pattern], Vec<&'n str>), Problem> {
    let wrong = || Problem::from(format!("{} takes {} controls, then its successors", row.name, row.args.len()));
    let (controls, successors) = node.args.split_at_checked(row.args.len()).ok_or_else(wrong)?;
    let name =
        |successor: &'n Pattern| if let Pattern::Name(name) = successor { Ok(name.as_str()) } else { Err(wrong()) };
    Ok((controls, successors.iter().map(name).collect::<Result<_, _>>()?))
}
