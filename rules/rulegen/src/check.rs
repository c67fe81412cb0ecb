//! The one form in which the matcher generator and the prover read a rule.
//!
//! Whatever a rule's text leaves to interpretation is settled here: which names bind and which compare, what `...`
//! keeps, which way a branch goes, and which guard is implied.

use std::collections::HashSet;

use crate::meaning::{Language, Problem, Sort};
use crate::syntax::{Expr, Node, Pattern, Rest, Rule};
use crate::table::{Operand, Row};

/// The name of the root, unless the rule gives that to another value.
pub const ROOT: &str = "v";
/// Starts each name that the text does not have.
pub const IMPLIED: char = '#';

/// Every op exists, and has the operands that it is given. Every value on the right is new or is named on the left, and
/// is not the root.
#[derive(Clone, Debug)]
pub struct Checked {
    /// Each type and aux that it has is a name that is bound nowhere else. A block has only its controls.
    pub left: Node,
    /// Names of `left`, each with what it must equal.
    pub equations: Vec<(String, Expr)>,
    pub guard: Option<Expr>,
    /// The block of `@block`.
    pub block: Option<Expr>,
    pub right: Pattern,
    pub subject: Subject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Value,
    Branch { swaps: bool },
}

impl Checked {
    /// A rule that Go's generator may read.
    pub fn lenient(language: &Language, rule: &Rule) -> Result<Checked, Problem> {
        let Rule { mut left, guard, block, mut right, .. } = rule.clone();
        let mut checker = Checker { language, values: HashSet::new(), operands: HashSet::new(), equations: Vec::new() };
        let branch = language.block(&left.op).filter(|_| language.op(&left.op).is_none());
        let subject = match branch {
            Some(row) => checker.branch(row, &mut left, &mut right)?,
            None => checker.value(&mut left, &mut right)?,
        };
        Ok(Checked { left, equations: checker.equations, guard, block, right, subject })
    }

    /// A rule that a matcher of ingot's can apply.
    pub fn strict(language: &Language, rule: &Rule) -> Result<Checked, Problem> {
        let mut checked = Checked::lenient(language, rule)?;
        if checked.block.is_some() {
            return Err("`@block` is not supported: a new value goes just before the one that it replaces".into());
        }
        let mut exprs: Vec<&Expr> = checked.equations.iter().map(|(_, expr)| expr).chain(&checked.guard).collect();
        let mut named = names_in(&checked.left);
        check_order(&checked.right, &mut named, &mut exprs)?;
        if requires(language, exprs) {
            return Err("`require` belongs in the meaning of an op: a matcher tests only its guard".into());
        }
        if let Pattern::Node(right) = &checked.right
            && right.rest == Rest::Kept
            && let Some((from, to)) = language.op(&checked.left.op).zip(language.op(&right.op))
        {
            check_kept_aux(from, to)?;
        }
        checked.guard_lone_load(language);
        Ok(checked)
    }

    /// `(Extend (Load p mem)) => (OtherLoad p mem)` only changes how one load is done. With no name for that load the
    /// rule cannot ask whether it may move, so this asks.
    fn guard_lone_load(&mut self, language: &Language) {
        let is_load = |node: &Node| {
            let reads = language.op(&node.op).is_some_and(|row| row.takes_memory() && row.result != Operand::Mem);
            reads && node.args.iter().all(|arg| matches!(arg, Pattern::Name(_)))
        };
        if let ([Pattern::Node(load)], Pattern::Node(right)) = (&mut self.left.args[..], &self.right)
            && load.name.is_none()
            && is_load(load)
            && is_load(right)
        {
            let name = load.name.insert(format!("{IMPLIED}load")).clone();
            let may_move = Expr::Call("canMergeLoad".into(), vec![Expr::Name(ROOT.into()), Expr::Name(name)]);
            self.guard = Some(match self.guard.take() {
                Some(guard) => Expr::Binary("&&", guard.into(), may_move.into()),
                None => may_move,
            });
        }
    }
}

/// The name that a type or an aux of a pattern binds, unless it is bound already.
pub fn binder(expr: &Expr) -> Option<&str> {
    let Expr::Name(name) = expr else { return None };
    (!["true", "false", "nil"].contains(&name.as_str())).then_some(name)
}

/// The values that a node and its arguments name.
pub fn names_in(node: &Node) -> HashSet<&str> {
    let mut names: HashSet<&str> = node.name.as_deref().into_iter().collect();
    for arg in &node.args {
        match arg {
            Pattern::Name(name) => _ = names.insert(name),
            Pattern::Node(inner) => names.extend(names_in(inner)),
            Pattern::Computed(_) => {}
        }
    }
    names
}

struct Checker<'a> {
    language: &'a Language,
    values: HashSet<String>,
    /// The names of types and auxes.
    operands: HashSet<String>,
    equations: Vec<(String, Expr)>,
}

impl<'a> Checker<'a> {
    fn op(&self, node: &Node) -> Result<&'a Row, Problem> {
        self.language.op(&node.op).ok_or_else(|| Problem::Unknown(node.op.clone()))
    }

    fn value(&mut self, left: &mut Node, right: &mut Pattern) -> Result<Subject, Problem> {
        let row = self.op(left)?;
        self.pattern(left, row)?;
        let root_is_v = !self.values.contains(ROOT);
        if self.operands.contains(ROOT) {
            return Err(format!("`{ROOT}` can only name a value").into());
        }
        if let Some(name) = &left.name {
            self.values.remove(name);
            if left.args.iter().any(|arg| mentions(arg, name)) {
                return Err(format!("`{name}` cannot be its own argument").into());
            }
        }
        let mut roots = left.name.as_deref().into_iter().chain(root_is_v.then_some(ROOT));
        if let Some(name) = roots.find(|name| mentions(right, name)) {
            return Err(format!("`{name}` is the value that is replaced, so it cannot be part of the result").into());
        }
        match right {
            Pattern::Node(node) if node.rest == Rest::Kept || left.rest == Rest::Kept => self.kept(left, row, node)?,
            _ => self.result(right)?,
        }
        Ok(Subject::Value)
    }

    fn kept(&self, left: &Node, from: &Row, right: &Node) -> Result<(), Problem> {
        let to = self.op(right)?;
        let is_bare = |node: &Node| {
            let has_operand = node.ty.is_some() || node.aux_int.is_some() || node.aux.is_some();
            node.rest == Rest::Kept && node.args.is_empty() && !has_operand
        };
        if !is_bare(left) || !is_bare(right) {
            return Err("`...` stands for all the operands, on both sides".into());
        }
        if to.variadic.is_none() && (from.variadic.is_some() || from.args.len() != to.args.len()) {
            return Err(misfit(to, from.args.len()));
        }
        Ok(())
    }

    fn branch(&mut self, row: &Row, left: &mut Node, right: &mut Pattern) -> Result<Subject, Problem> {
        let successors = take_successors(left, row)?;
        self.pattern(left, row)?;
        let Pattern::Node(node) = right else { return Err("a block can only become a block".into()) };
        let target = self.language.block(&node.op).ok_or_else(|| Problem::Unknown(node.op.clone()))?;
        let new_successors = take_successors(node, target)?;
        let swaps = successors != new_successors;
        let are_swapped = successors.len() == 2 && successors.iter().rev().eq(&new_successors);
        if (swaps && !are_swapped) || row.attribute("succs") != target.attribute("succs") {
            return Err("a block keeps its successors, or swaps the two".into());
        }
        self.declare(node)?;
        self.made(node, target)?;
        Ok(Subject::Branch { swaps })
    }

    fn pattern(&mut self, node: &mut Node, row: &Row) -> Result<(), Problem> {
        let (count, wanted) = (node.args.len(), row.args.len());
        let may_be_short = count == 0 || node.rest != Rest::None;
        if row.variadic.is_none() && (count > wanted || (count < wanted && !may_be_short)) {
            return Err(misfit(row, count));
        }
        check_aux(node, row)?;
        node.name.take_if(|name| name == "_");
        if let Some(name) = &node.name {
            self.name_value(name)?;
        }
        for operand in [&mut node.ty, &mut node.aux_int, &mut node.aux] {
            *operand = operand.take().map(|expr| self.name_operand(expr)).transpose()?.flatten().map(Expr::Name);
        }
        for arg in &mut node.args {
            match arg {
                Pattern::Name(name) if name == "_" => {}
                Pattern::Name(name) => self.name_value(name)?,
                Pattern::Node(inner) => self.pattern(inner, self.op(inner)?)?,
                Pattern::Computed(_) => return Err("a pattern cannot call a helper".into()),
            }
        }
        Ok(())
    }

    fn name_value(&mut self, name: &str) -> Result<(), Problem> {
        if self.operands.contains(name) {
            return Err(format!("`{name}` is not a value").into());
        }
        self.values.insert(name.into());
        Ok(())
    }

    /// A new name stays. Anything else gets one, and an equation.
    fn name_operand(&mut self, expr: Expr) -> Result<Option<String>, Problem> {
        match binder(&expr) {
            Some("_") => return Ok(None),
            Some(name) if self.values.contains(name) => return Err(format!("`{name}` is a value").into()),
            Some(name) if self.operands.insert(name.into()) => return Ok(Some(name.into())),
            _ => {}
        }
        let name = format!("{IMPLIED}{}", self.equations.len());
        self.equations.push((name.clone(), expr));
        Ok(Some(name))
    }

    fn result(&mut self, right: &Pattern) -> Result<(), Problem> {
        if let Pattern::Node(node) = right {
            self.declare(node)?;
            if let Some(name) = node.name.as_ref().filter(|name| node.args.iter().any(|arg| mentions(arg, name))) {
                return Err(format!("`{name}` cannot be its own argument").into());
            }
        }
        self.operand(right)
    }

    /// A name stands for its node throughout the right side.
    fn declare(&mut self, node: &Node) -> Result<(), Problem> {
        if let Some(name) = &node.name
            && (self.operands.contains(name) || !self.values.insert(name.clone()))
        {
            return Err(format!("`{name}` names something else already").into());
        }
        node.args.iter().try_for_each(|arg| if let Pattern::Node(inner) = arg { self.declare(inner) } else { Ok(()) })
    }

    fn operand(&self, pattern: &Pattern) -> Result<(), Problem> {
        match pattern {
            Pattern::Name(name) if self.values.contains(name) => Ok(()),
            Pattern::Name(name) => Err(format!("`{name}` is not a value of the left side").into()),
            Pattern::Node(node) => self.made(node, self.op(node)?),
            Pattern::Computed(Expr::Call(name, _) | Expr::Member(_, name, _)) => Err(Problem::Unknown(name.clone())),
            Pattern::Computed(_) => Err("a result is a value or an op".into()),
        }
    }

    fn made(&self, node: &Node, row: &Row) -> Result<(), Problem> {
        // Among Go's arguments `helper(x)` reads as a name and a node. It is unknown, which the node shows.
        let (nodes, others): (Vec<_>, Vec<_>) = node.args.iter().partition(|arg| matches!(arg, Pattern::Node(_)));
        nodes.into_iter().chain(others).try_for_each(|arg| self.operand(arg))?;
        if node.rest != Rest::None || (row.variadic.is_none() && node.args.len() != row.args.len()) {
            return Err(misfit(row, node.args.len()));
        }
        check_aux(node, row)
    }
}

fn mentions(pattern: &Pattern, name: &str) -> bool {
    match pattern {
        Pattern::Name(other) => other == name,
        Pattern::Node(node) => names_in(node).contains(name),
        Pattern::Computed(_) => false,
    }
}

/// A row that has `one_form` describes its op only at that number of arguments.
fn misfit(row: &Row, count: usize) -> Problem {
    if row.has("one_form") {
        return Problem::Unknown(format!("{} of {count} arguments", row.name));
    }
    format!("{} takes {} arguments, not {count}", row.name, row.args.len()).into()
}

fn check_aux(node: &Node, row: &Row) -> Result<(), Problem> {
    if node.aux_int.is_some() && row.aux_int.is_none() {
        Err(format!("{} has no aux_int", row.name).into())
    } else if node.aux.is_some() && row.aux.is_none() {
        Err(format!("{} has no aux", row.name).into())
    } else {
        Ok(())
    }
}

/// Leaves a block its controls, and gives the names of its successors: all, or none.
fn take_successors(node: &mut Node, row: &Row) -> Result<Vec<String>, Problem> {
    let wrong = || Problem::from(format!("{} takes {} controls, then its successors", row.name, row.args.len()));
    if node.args.len() < row.args.len() || node.ty.is_some() || node.name.is_some() || node.rest != Rest::None {
        return Err(wrong());
    }
    let mut names = Vec::new();
    for successor in node.args.split_off(row.args.len()) {
        match successor {
            Pattern::Name(name) if !names.contains(&name) => names.push(name),
            _ => return Err(wrong()),
        }
    }
    let are_all = row.attribute("succs").is_none_or(|count| count == names.len().to_string());
    if are_all || names.is_empty() { Ok(names) } else { Err(wrong()) }
}

/// A matcher makes values from left to right, so a name comes after its node. Collects the expressions on the way.
fn check_order<'r>(right: &'r Pattern, named: &mut HashSet<&'r str>, exprs: &mut Vec<&'r Expr>) -> Result<(), Problem> {
    match right {
        Pattern::Name(name) if !named.contains(name.as_str()) => Err(format!("`{name}` is not made yet").into()),
        Pattern::Node(node) => {
            exprs.extend([&node.ty, &node.aux_int, &node.aux].into_iter().flatten());
            node.args.iter().try_for_each(|arg| check_order(arg, named, exprs))?;
            named.extend(node.name.as_deref());
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A matcher keeps the bits of an aux, so they must stand for the same number, and a symbol must stay one.
fn check_kept_aux(from: &Row, to: &Row) -> Result<(), Problem> {
    let aux_int = |row: &Row| row.aux_int.as_ref().map(|(_, kind)| Sort::of_aux_int(*kind));
    let widens = aux_int(from).zip(aux_int(to)).is_none_or(|(from, to)| {
        from == to
            || (from.is_signed() && to.is_signed() && from.bits() < to.bits())
            || (from == Sort::Bool && to.is_int())
    });
    let same_aux = from.aux.as_ref().zip(to.aux.as_ref()).is_none_or(|((_, from), (_, to))| from == to);
    if widens && same_aux {
        return Ok(());
    }
    Err(format!("`...` needs {} and {} to have the same operands", from.name, to.name).into())
}

/// Whether one of the expressions, or a definition that it leads to, calls `require`.
fn requires<'e>(language: &'e Language, mut pending: Vec<&'e Expr>) -> bool {
    let mut called: HashSet<String> = HashSet::new();
    while let Some(expr) = pending.pop() {
        let (names, parts): (Vec<String>, Vec<&Expr>) = match expr {
            Expr::Int(_) | Expr::Float(_) | Expr::Text(_) => continue,
            Expr::Name(name) => (vec![name.clone()], Vec::new()),
            Expr::Unary(_, x) => (Vec::new(), vec![x]),
            Expr::Binary(_, x, y) | Expr::Pair(x, y) | Expr::Let(_, x, y) => (Vec::new(), vec![x, y]),
            Expr::Call(name, args) => (vec![name.clone()], args.iter().collect()),
            Expr::Member(receiver, name, args) => {
                let mut names = vec![name.clone(), format!("method_{name}")];
                if let Expr::Name(package) = &**receiver {
                    names.push(format!("{package}_{name}"));
                }
                (names, args.iter().chain([&**receiver]).collect())
            }
        };
        pending.extend(parts);
        for name in names {
            let definition = language.definition(&name);
            if called.insert(name) {
                pending.extend(definition.map(|definition| &definition.body));
            }
        }
    }
    called.contains("require")
}
