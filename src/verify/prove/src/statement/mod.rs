//! States a rule as a claim: its pattern and guard are assumed, and its result must refine what it matched.

mod accesses;
mod agreement;
mod apply;
mod duties;
mod graph;
mod liveness;
mod machine;
mod pattern;
mod twins;
mod types;
mod value;

use std::collections::HashSet;

use ingot_rulegen::check::{self, Checked, ROOT, Subject};
use ingot_rulegen::meaning::{Elaborator, Item, Problem, Scope, Sort, Term};
use ingot_rulegen::syntax::{Expr, Node, Pattern, Rule};
use ingot_rulegen::table::Row;

use self::accesses::Access;
use self::duties::Duties;
use self::graph::Graph;
pub use self::graph::is_primitive;
use self::types::Given;
use self::value::Value;
use crate::claim::{Claim, identical};
use crate::{Dialect, Model};

pub struct Statement {
    /// That the two sides give the same.
    pub claim: Claim,
    /// That the right side is well formed where it stands, and does nothing more than the left.
    pub duties: Claim,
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

/// An op or a block of either side.
#[derive(Clone)]
struct Step<'a> {
    side: Side,
    row: &'a Row,
    operands: Operands,
    value: Value,
    accesses: Vec<Access>,
}

struct Stater<'a> {
    model: &'a Model,
    claim: Claim,
    duties: Duties,
    graph: Graph,
    scope: Scope,
    /// Arguments come before their users, and the left side before the right.
    steps: Vec<Step<'a>>,
    /// The names of the values that the right side uses as they are.
    reused: HashSet<&'a str>,
    /// What a speculative root promises. If that fails its value may be any, but the right side must still be safe.
    promises: Vec<Term>,
    /// The ranges of terms that the meanings of the ops on the left have made, the root's last.
    made_by_meanings: Vec<std::ops::Range<usize>>,
}

/// A rule that says nothing of 64-bit targets is stated for 32-bit ones, if the model has those.
pub fn state(model: &Model, rule: &Rule) -> Result<Statement, Problem> {
    let applies = |stated: &Result<Statement, Problem>| stated.as_ref().is_ok_and(|it| !it.claim.is_vacuous());
    let stated = state_in(model, rule);
    let narrow = model.narrow.as_deref().filter(|_| !applies(&stated)).map(|narrow| state_in(narrow, rule));
    narrow.filter(applies).unwrap_or(stated)
}

/// Whether the pattern and the guard may hold of well-typed values, whatever the right side is like.
pub fn may_match(model: &Model, rule: &Rule) -> bool {
    let Ok(rule) = Checked::strict(&model.language, rule) else { return false };
    let mut stater = Stater::new(model, HashSet::new());
    let is_plain = model.language.op(&rule.left.op).is_some_and(|row| !apply::is_opaque(row));
    !is_plain || stater.match_root(&rule.left).and_then(|_| stater.guard(&rule)).unwrap_or(false)
}

fn state_in(model: &Model, rule: &Rule) -> Result<Statement, Problem> {
    let language = &model.language;
    let rule =
        if model.dialect == Dialect::Go { Checked::lenient(language, rule) } else { Checked::strict(language, rule) }?;
    let reused = match &rule.right {
        Pattern::Name(name) => HashSet::from([name.as_str()]),
        Pattern::Node(node) => check::names_in(node),
        Pattern::Computed(_) => HashSet::new(),
    };
    let mut stater = Stater::new(model, reused);
    let opaque = language.op(&rule.left.op).filter(|row| apply::is_opaque(row));
    match (rule.subject, opaque) {
        (Subject::Branch { swaps }, _) => stater.block_rule(&rule, swaps)?,
        (Subject::Value, Some(row)) => stater.twins(&rule, row)?,
        (Subject::Value, None) => stater.value_rule(&rule)?,
    }
    stater.name_fixed_facts();
    let duties = stater.claim_of_duties();
    stater.claim.assumptions.extend(stater.promises);
    stater.claim.simplify();
    Ok(Statement { claim: stater.claim, duties, is_structural: opaque.is_some() })
}

impl<'a> Stater<'a> {
    fn new(model: &'a Model, reused: HashSet<&'a str>) -> Self {
        let (claim, duties, graph, scope, steps, promises, made_by_meanings) = Default::default();
        Stater { model, claim, duties, graph, scope, steps, reused, promises, made_by_meanings }
    }

    fn value_rule(&mut self, rule: &'a Checked) -> Result<(), Problem> {
        let (left, operands) = self.match_root(&rule.left)?;
        if self.guard(rule)? {
            let right = self.result(&rule.right, &left, &operands)?;
            self.agree(&rule.left, &left, &operands, &right)?;
            self.check_replacement(&left, &right)?;
            self.check_new_pointers(&right)?;
            self.check_effects(rule, Some(&right))?;
        }
        Ok(())
    }

    fn block_rule(&mut self, rule: &'a Checked, swaps: bool) -> Result<(), Problem> {
        let model = self.model;
        let block = |node: &Node| model.language.block(&node.op).expect("a checked block exists");
        let Pattern::Node(node) = &rule.right else { unreachable!("a checked block becomes a block") };
        if let Some(row) = [block(&rule.left), block(node)].into_iter().find(|row| row.meaning.is_none()) {
            let may_hold = self.is_go() || rule.left.op == node.op;
            return Err(if may_hold {
                Problem::Unknown(row.name.clone())
            } else {
                format!("{} keeps its kind", row.name).into()
            });
        }
        let operands = self.match_operands(&rule.left, block(&rule.left))?;
        let left = self.apply(block(&rule.left), &operands, Given::Default)?.term;
        if !self.guard(rule)? {
            return Ok(());
        }
        let operands = self.build_operands(node, block(node))?;
        let mut right = self.apply(block(node), &operands, Given::Default)?.term;
        if swaps {
            right = self.claim.terms.negation(right);
        }
        let same = identical(&mut self.claim.terms, left, right);
        self.conclude("the two branches go different ways", left, right, same);
        self.check_effects(rule, None)
    }

    fn bind_root(&mut self, node: &Node, root: &Value) -> Result<(), Problem> {
        if let Some(name) = &node.name {
            self.bind(name, root)?;
        }
        if self.lookup(ROOT).is_none() {
            self.bind(ROOT, root)?;
        }
        self.graph.root = Some(root.id);
        Ok(())
    }

    /// Ends the left side, and says whether the rule may still apply.
    fn guard(&mut self, rule: &Checked) -> Result<bool, Problem> {
        for (name, expr) in &rule.equations {
            let found = self.lookup(name).expect("the pattern binds it");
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

    fn check_effects(&mut self, rule: &Checked, result: Option<&Value>) -> Result<(), Problem> {
        let sides = self.sides(result)?;
        self.check_liveness(&sides, result, rule.block.as_ref())?;
        self.check_accesses(&sides)
    }

    /// Lets a counterexample show `level` or `l.uses`.
    fn name_fixed_facts(&mut self) {
        for (fact, args, term) in self.graph.fixed.iter().filter(|(fact, ..)| fact != "op") {
            let is_subject = |item: &Item| matches!((item, &args[..]), (Item::Term(term), [arg]) if term == arg);
            let subject = self.scope.iter().find(|(_, item)| is_subject(item));
            match subject {
                Some((name, _)) => self.claim.names.push((format!("{name}.{fact}"), *term)),
                None if args.is_empty() => self.claim.names.push((fact.clone(), *term)),
                None => {}
            }
        }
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
                let failure = format!("the right side breaks the precondition of {what}");
                if self.promises.is_empty() {
                    self.claim.goals.push((failure, condition))
                } else {
                    self.owe(failure, condition)
                }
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
