//! Applies rules to trees, with no generated matcher.
//!
//! A tree has ops and constants but no types, symbols or uses. Where a rule asks for those, whether it applies is
//! unknown, and the tree is left as it is.

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use ingot_rulegen::Place;
use ingot_rulegen::check::binder;
use ingot_rulegen::meaning::{Elaborator, Item, Language, NoHost, Sort, Terms};
use ingot_rulegen::syntax::{Expr, Node, Pattern, Rest, Rule};
use ingot_rulegen::table::Row;

use crate::Group;

/// Rules that rewrite one small tree this often are taken to loop.
const MAX_STEPS: usize = 200;

/// An op with its arguments or, if `is_variable`, a value of which nothing is known.
#[derive(Default)]
pub struct Tree<'a> {
    name: &'a str,
    is_variable: bool,
    /// `None` if it has none, or one that cannot be computed.
    aux_int: Option<(u128, Sort)>,
    args: Vec<Rc<Tree<'a>>>,
}

impl fmt::Display for Tree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_variable {
            return f.write_str(self.name);
        }
        write!(f, "({}", self.name)?;
        match self.aux_int {
            Some((bits, sort @ Sort::Float { .. })) => write!(f, " [{}]", sort.float(bits))?,
            Some((bits, sort)) => write!(f, " [{}]", sort.extend(bits))?,
            None => {}
        }
        self.args.iter().try_for_each(|arg| write!(f, " {arg}"))?;
        f.write_str(")")
    }
}

type Values<'a> = Vec<(&'a str, Rc<Tree<'a>>)>;

fn lookup<'a>(values: &Values<'a>, name: &str) -> Option<Rc<Tree<'a>>> {
    values.iter().find(|(bound, _)| *bound == name && name != "_").map(|(_, tree)| tree.clone())
}

/// One way in which the ops of a pattern match a tree.
#[derive(Clone, Default)]
struct Match<'a> {
    values: Values<'a>,
    /// What the pattern has in each pair of brackets, with what the tree has there.
    operands: Vec<(&'a Expr, Option<(u128, Sort)>)>,
}

/// The constants that a match has named.
type Constants<'a> = Vec<(&'a str, Option<(u128, Sort)>)>;

enum Application<'a> {
    Sure(&'a Rule, Values<'a>, Constants<'a>),
    Possible,
}

pub struct Rewriter<'a> {
    language: &'a Language,
    by_op: HashMap<&'a str, Vec<&'a Rule>>,
}

impl<'a> Rewriter<'a> {
    pub fn new(group: &'a Group) -> Self {
        let mut by_op: HashMap<&str, Vec<&Rule>> = HashMap::new();
        group.rules.iter().flatten().for_each(|rule| by_op.entry(&rule.left.op).or_default().push(rule));
        Rewriter { language: &group.model.language, by_op }
    }

    /// The left side of a rule, with these constants in the order in which its ops are written.
    pub fn left_side(&self, rule: &'a Rule, constants: Vec<u64>) -> Rc<Tree<'a>> {
        self.instance(&rule.left, &mut constants.into_iter(), &mut Vec::new())
    }

    fn row(&self, op: &str) -> Option<&'a Row> {
        self.language.op(op).or_else(|| self.language.block(op))
    }

    fn aux_sort(&self, op: &str) -> Option<Sort> {
        self.row(op)?.aux_int.as_ref().map(|&(_, kind)| Sort::of_aux_int(kind))
    }

    fn instance(
        &self,
        node: &'a Node,
        constants: &mut dyn Iterator<Item = u64>,
        named: &mut Values<'a>,
    ) -> Rc<Tree<'a>> {
        let aux_int =
            self.aux_sort(&node.op).and_then(|sort| Some((u128::from(constants.next()?) & sort.mask(), sort)));
        let count = self.row(&node.op).map_or(0, |row| row.args.len()).max(node.args.len());
        let arg = |index| {
            let name = match node.args.get(index) {
                Some(Pattern::Node(inner)) => return self.instance(inner, constants, named),
                Some(Pattern::Name(name)) => name,
                _ => "_",
            };
            let tree =
                lookup(named, name).unwrap_or_else(|| Tree { name, is_variable: true, ..Tree::default() }.into());
            named.push((name, tree.clone()));
            tree
        };
        let tree = Rc::new(Tree { name: &node.op, is_variable: false, aux_int, args: (0..count).map(arg).collect() });
        named.extend(node.name.as_deref().map(|name| (name, tree.clone())));
        tree
    }

    /// The first of the earlier rules that between them take all the instances of this one.
    pub fn shadow(&self, rule: &Rule, trees: &[Rc<Tree<'a>>]) -> Option<Place> {
        let earlier = || self.by_op[rule.left.op.as_str()].iter().take_while(|other| !std::ptr::eq(**other, rule));
        let rival = |tree| earlier().find(|other| matches!(self.attempt(other, tree), Some(Application::Sure(..))));
        let rivals: Vec<_> = trees.iter().map(rival).collect::<Option<_>>()?;
        rivals.first().map(|rival| rival.place.clone())
    }

    /// The rules that are still being applied when the steps run out.
    pub fn cycle(&self, tree: &Rc<Tree<'a>>) -> Option<Vec<Place>> {
        let mut applied = Vec::new();
        self.normal_form(tree, &mut applied);
        let mut rules: Vec<Place> = (applied.len() >= MAX_STEPS).then(|| applied.split_off(MAX_STEPS / 2))?;
        rules.sort_by_key(|place| place.line);
        rules.dedup();
        Some(rules)
    }

    fn normal_form(&self, tree: &Rc<Tree<'a>>, applied: &mut Vec<Place>) -> Rc<Tree<'a>> {
        if tree.is_variable {
            return tree.clone();
        }
        let args = tree.args.iter().map(|arg| self.normal_form(arg, applied)).collect();
        self.rewrite(Tree { args, ..**tree }.into(), applied)
    }

    /// The arguments are finished already.
    fn rewrite(&self, tree: Rc<Tree<'a>>, applied: &mut Vec<Place>) -> Rc<Tree<'a>> {
        let mut rules = self.by_op.get(tree.name).into_iter().flatten().filter(|_| applied.len() < MAX_STEPS);
        let Some(Application::Sure(rule, values, constants)) = rules.find_map(|rule| self.attempt(rule, &tree)) else {
            return tree;
        };
        applied.push(rule.place.clone());
        match &rule.right {
            Pattern::Node(node) if node.rest == Rest::Kept => {
                self.rewrite(Tree { name: &node.op, args: tree.args.clone(), ..*tree }.into(), applied)
            }
            right => self.build(right, &values, &constants, applied),
        }
    }

    fn build(
        &self,
        pattern: &'a Pattern,
        values: &Values<'a>,
        constants: &Constants,
        applied: &mut Vec<Place>,
    ) -> Rc<Tree<'a>> {
        let unknown = || Tree { name: "_", is_variable: true, ..Tree::default() }.into();
        let node = match pattern {
            Pattern::Node(node) => node,
            Pattern::Name(name) => return lookup(values, name).unwrap_or_else(unknown),
            Pattern::Computed(_) => return unknown(),
        };
        let aux_int = self.aux_sort(&node.op).and_then(|sort| {
            Some((node.aux_int.as_ref().map_or(Some(0), |expr| self.evaluate(expr, sort, constants))?, sort))
        });
        let args = node.args.iter().map(|arg| self.build(arg, values, constants, applied)).collect();
        self.rewrite(Tree { name: &node.op, is_variable: false, aux_int, args }.into(), applied)
    }

    /// `None` if the rule surely does not apply.
    fn attempt(&self, rule: &'a Rule, tree: &Rc<Tree<'a>>) -> Option<Application<'a>> {
        let mut outcome = None;
        for Match { values, operands } in self.matches(&rule.left, tree, Match::default()) {
            let (mut constants, mut compared) = (Constants::new(), Vec::new());
            for (expr, found) in operands {
                match binder(expr).filter(|name| *name == "_" || constants.iter().all(|(bound, _)| bound != name)) {
                    Some(name) => constants.push((name, found)),
                    None => compared.push((expr, found)),
                }
            }
            compared.extend(rule.guard.iter().map(|guard| (guard, Some((1, Sort::Bool)))));
            let holds = |(expr, found): (&Expr, Option<(u128, Sort)>)| {
                found.and_then(|(bits, sort)| Some(self.evaluate(expr, sort, &constants)? == bits))
            };
            let answers: Vec<Option<bool>> = compared.into_iter().map(holds).collect();
            if answers.iter().all(|&answer| answer == Some(true)) {
                return Some(Application::Sure(rule, values, constants));
            } else if !answers.contains(&Some(false)) {
                outcome = Some(Application::Possible);
            }
        }
        outcome
    }

    fn matches(&self, node: &'a Node, tree: &Rc<Tree<'a>>, mut so_far: Match<'a>) -> Vec<Match<'a>> {
        if tree.is_variable || tree.name != node.op || node.args.len() > tree.args.len() {
            return Vec::new();
        }
        so_far.values.extend(node.name.as_deref().map(|name| (name, tree.clone())));
        so_far.operands.extend(node.aux_int.iter().map(|expr| (expr, tree.aux_int)));
        so_far.operands.extend(node.ty.iter().chain(&node.aux).map(|expr| (expr, None)));
        let commutes = node.args.len() > 1 && self.row(&node.op).is_some_and(|row| row.has("commutative"));
        let in_order = |swap: usize| {
            node.args.iter().enumerate().fold(vec![so_far.clone()], |ways, (index, pattern)| {
                let arg = &tree.args[if index < 2 { index ^ swap } else { index }];
                ways.into_iter().flat_map(|way| self.argument_matches(pattern, arg, way)).take(MAX_STEPS).collect()
            })
        };
        (0..=usize::from(commutes)).flat_map(in_order).collect()
    }

    fn argument_matches(&self, pattern: &'a Pattern, arg: &Rc<Tree<'a>>, mut way: Match<'a>) -> Vec<Match<'a>> {
        match pattern {
            Pattern::Node(inner) => self.matches(inner, arg, way),
            Pattern::Name(name) if lookup(&way.values, name).is_none_or(|bound| Rc::ptr_eq(&bound, arg)) => {
                way.values.push((name, arg.clone()));
                vec![way]
            }
            _ => Vec::new(),
        }
    }

    fn evaluate(&self, expr: &Expr, sort: Sort, constants: &Constants) -> Option<u128> {
        let (mut terms, mut host) = (Terms::default(), NoHost);
        let item = |&(name, known): &(&str, Option<(u128, Sort)>)| {
            let term = match known {
                Some((bits, sort)) => terms.constant(bits, sort),
                None => terms.input(Sort::U64),
            };
            (name.to_string(), Item::Term(term))
        };
        let mut scope = constants.iter().map(item).collect();
        let term = Elaborator::new(self.language, &mut terms, &mut host).expr_of(expr, &mut scope, sort).ok()?;
        terms.as_const(term)
    }
}
