//! Checks one rule and writes the function that applies it.

use std::collections::HashMap;

use super::graph::{AUX, MatcherHost, TYPE, VALUE};
use super::rust::{RustWriter, decode, encode};
use crate::meaning::{self, Binary, Elaborator, Item, Problem, Scope, Sort, Term, Terms};
use crate::syntax::{Expr, Node, Pattern, Rest, Rule};
use crate::table::{Operand, Row};

/// The body of a function, in order. Terms are written last, once it is known which are shared.
enum Step {
    /// Rust with `#0`, `#1` for the terms.
    Code(String, Vec<Term>),
    Check(Term),
    /// Runs the remaining steps on both orders of two arguments.
    Loop(String),
}

pub struct Matcher<'a> {
    host: MatcherHost<'a>,
    terms: Terms,
    scope: Scope,
    /// The Rust variable behind each name of a value.
    values: HashMap<String, String>,
    steps: Vec<Step>,
    /// Comparisons with expressions, which may name variables that are bound later.
    deferred: Vec<(Term, &'a Expr)>,
    variables: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(host: MatcherHost<'a>) -> Self {
        let (terms, scope, values) = Default::default();
        Matcher { host, terms, scope, values, steps: Vec::new(), deferred: Vec::new(), variables: 0 }
    }

    /// The body of `fn(cx, v, a0, a1) -> bool`. The caller has compared the ops of `v` and of its arguments.
    pub fn value_rule(mut self, rule: &'a Rule) -> Result<String, Problem> {
        let row = self.row(&rule.left)?;
        self.match_node(&rule.left, row, "v", true)?;
        if !self.values.contains_key("v") {
            self.bind_value("v", "v");
        }
        self.guard(rule)?;
        match &rule.right {
            Pattern::Node(node) if node.rest == Rest::Kept => self.rename(&rule.left, row, node)?,
            Pattern::Node(node) => {
                let target = self.row(node)?;
                check_fit(row.result, target, row.is_generic())?;
                let ty = match &node.ty {
                    Some(ty) => self.expr(ty, TYPE)?,
                    None => self.rust("cx.ty(v)", TYPE),
                };
                self.build(node, target, "cx.rewrite(v, ", ty)?;
            }
            other => {
                let value = self.operand(other)?;
                self.code(format!("cx.replace(v, {value});"));
            }
        }
        Ok(self.finish())
    }

    /// The body of `fn(cx, b) -> bool`.
    pub fn block_rule(mut self, rule: &'a Rule, row: &'a Row) -> Result<String, Problem> {
        let (controls, succs) = split_block(&rule.left, row)?;
        self.match_aux_int(&rule.left, row, "cx.block_aux_int(b)")?;
        for (index, control) in controls.iter().enumerate() {
            let variable = self.variable();
            self.code(format!("let {variable} = cx.control(b, {index});"));
            self.match_pattern(control, row, index, &variable, false)?;
        }
        self.guard(rule)?;
        let Pattern::Node(node) = &rule.right else { return Err("a block can only become a block".into()) };
        let target = self.host.language.block(&node.op).ok_or_else(|| format!("{} is not a kind of block", node.op))?;
        let (controls, new_succs) = split_block(node, target)?;
        let swapped = succs != new_succs;
        if swapped && !(succs.len() == 2 && succs.iter().rev().eq(&new_succs)) {
            return Err("a block keeps its successors, or swaps the two".into());
        }
        let controls = controls.iter().map(|control| self.operand(control)).collect::<Result<Vec<_>, _>>()?.join(", ");
        let aux_int = self.aux_int(node, target)?;
        let code = format!("cx.rewrite_block(b, BlockKind::{}, #0, &[{controls}], {swapped});", target.variant());
        self.steps.push(Step::Code(code, vec![aux_int]));
        Ok(self.finish())
    }

    fn row(&self, node: &Node) -> Result<&'a Row, Problem> {
        let row = self.host.language.op(&node.op).ok_or_else(|| format!("there is no op {}", node.op))?;
        if node.aux.is_some() && row.aux.is_none() {
            return Err(format!("{} has no aux", row.name).into());
        }
        Ok(row)
    }

    fn code(&mut self, code: String) {
        self.steps.push(Step::Code(code, Vec::new()));
    }

    fn rust(&mut self, code: &str, sort: Sort) -> Term {
        self.terms.add(meaning::Node::Extern(code.into(), Vec::new()), sort)
    }

    fn check(&mut self, code: String) {
        let condition = self.rust(&format!("({code})"), Sort::Bool);
        self.steps.push(Step::Check(condition));
    }

    fn variable(&mut self) -> String {
        self.variables += 1;
        format!("n{}", self.variables)
    }

    fn expr(&mut self, expr: &Expr, sort: Sort) -> Result<Term, Problem> {
        Elaborator::new(self.host.language, &mut self.terms, &mut self.host).expr_of(expr, &mut self.scope, sort)
    }

    fn bind_value(&mut self, name: &str, variable: &str) {
        if let Some(earlier) = self.values.get(name) {
            self.check(format!("{variable} == {earlier}"));
        } else if name != "_" {
            let term = self.rust(variable, VALUE);
            self.scope.push((name.into(), Item::Term(term)));
            self.values.insert(name.into(), variable.into());
        }
    }

    /// A new name is bound to what `code` reads. Anything else is compared with it.
    fn bind_or_compare(&mut self, expr: &'a Expr, code: &str, sort: Sort) {
        let is_constant = |name: &str| ["true", "false", "nil"].contains(&name);
        match expr {
            Expr::Name(name) if name == "_" => {}
            Expr::Name(name) if !is_constant(name) && self.scope.iter().all(|(bound, _)| bound != name) => {
                let variable = self.variable();
                self.code(format!("let {variable} = {code};"));
                let term = self.rust(&variable, sort);
                self.scope.push((name.clone(), Item::Term(term)));
            }
            _ => {
                let found = self.rust(code, sort);
                self.deferred.push((found, expr));
            }
        }
    }

    fn match_aux_int(&mut self, node: &'a Node, row: &Row, raw: &str) -> Result<(), Problem> {
        if let Some(expr) = &node.aux_int {
            let sort = aux_int_sort(row)?;
            self.bind_or_compare(expr, &decode(raw, sort), sort);
        }
        Ok(())
    }

    fn match_pattern(
        &mut self,
        pattern: &'a Pattern,
        parent: &Row,
        index: usize,
        value: &str,
        op_is_known: bool,
    ) -> Result<(), Problem> {
        match pattern {
            Pattern::Name(name) => self.bind_value(name, value),
            Pattern::Node(node) => {
                let row = self.row(node)?;
                check_argument(parent, index, row)?;
                if !op_is_known {
                    self.check(format!("cx.op({value}) == Op::{}", row.variant()));
                }
                self.match_node(node, row, value, false)?;
            }
            Pattern::Computed(_) => return Err("a pattern cannot call a helper".into()),
        }
        Ok(())
    }

    fn match_node(&mut self, node: &'a Node, row: &Row, value: &str, is_root: bool) -> Result<(), Problem> {
        let count = node.args.len();
        if row.variadic.is_some() && node.rest != Rest::Kept {
            self.check(format!(
                "cx.arg_count({value}) {} {count}",
                if node.rest == Rest::Ignored { ">=" } else { "==" }
            ));
        } else if count > row.args.len() || (count > 0 && count < row.args.len() && node.rest == Rest::None) {
            return Err(format!("{} takes {} arguments, not {count}", row.name, row.args.len()).into());
        }
        if let Some(name) = &node.name {
            self.bind_value(name, value);
        }
        if let Some(ty) = &node.ty {
            self.bind_or_compare(ty, &format!("cx.ty({value})"), TYPE);
        }
        self.match_aux_int(node, row, &format!("cx.aux_int({value})"))?;
        if let Some(aux) = &node.aux {
            self.bind_or_compare(aux, &format!("cx.aux({value})"), AUX);
        }
        let mut variables: Vec<String> = (0..count).map(|_| self.variable()).collect();
        let mut loaded = 0;
        if is_root {
            loaded = count.min(2);
            variables.splice(..loaded, (0..loaded).map(|index| format!("a{index}")));
        } else if row.has("commutative") && count >= 2 {
            loaded = 2;
            self.steps.push(Step::Loop(format!("for [{}, {}] in cx.both_orders({value})", variables[0], variables[1])));
        }
        for (index, (arg, variable)) in node.args.iter().zip(&variables).enumerate() {
            if index >= loaded && !matches!(arg, Pattern::Name(name) if name == "_") {
                self.code(format!("let {variable} = cx.arg({value}, {index});"));
            }
            self.match_pattern(arg, row, index, variable, is_root && row.variadic.is_none())?;
        }
        Ok(())
    }

    fn guard(&mut self, rule: &Rule) -> Result<(), Problem> {
        if rule.block.is_some() {
            return Err("`@block` is not supported: a new value goes just before the one that it replaces".into());
        }
        for (found, expr) in std::mem::take(&mut self.deferred) {
            let sort = self.terms.sort(found);
            let mut sides = [found, self.expr(expr, sort)?];
            // A pattern tells 0 from -0.
            if sort.is_float() {
                sides = sides.map(|side| self.terms.bits_of(side));
            }
            let equal = self.terms.binary(Binary::Eq, sides[0], sides[1]);
            self.steps.push(Step::Check(equal));
        }
        let mut conjuncts: Vec<Term> =
            rule.guard.iter().map(|guard| self.expr(guard, Sort::Bool)).collect::<Result<_, _>>()?;
        while let Some(conjunct) = conjuncts.pop() {
            match self.terms[conjunct] {
                meaning::Node::Binary(Binary::And, first, second) => conjuncts.extend([second, first]),
                _ => self.steps.push(Step::Check(conjunct)),
            }
        }
        Ok(())
    }

    fn rename(&mut self, left: &Node, from: &Row, right: &Node) -> Result<(), Problem> {
        let to = self.row(right)?;
        let aux_int = |row: &Row| row.aux_int.as_ref().map(|(_, kind)| Sort::of_aux_int(*kind));
        let same_args = to.variadic.is_some() || (from.variadic.is_none() && from.args.len() == to.args.len());
        let widens = aux_int(from).zip(aux_int(to)).is_none_or(|(from, to)| {
            from == to
                || (from.is_signed() && to.is_signed() && from.bits() < to.bits())
                || (from == Sort::Bool && to.is_int())
        });
        if left.rest != Rest::Kept || !same_args || !widens {
            return Err(format!("`...` needs {} and {} to have the same operands", from.name, to.name).into());
        }
        check_fit(from.result, to, from.is_generic())?;
        self.code(format!("cx.rename(v, Op::{});", to.variant()));
        Ok(())
    }

    /// The Rust variable that holds a value of the right side.
    fn operand(&mut self, pattern: &Pattern) -> Result<String, Problem> {
        let node = match pattern {
            Pattern::Name(name) => {
                return self
                    .values
                    .get(name)
                    .cloned()
                    .ok_or_else(|| format!("`{name}` is not a value of the left side").into());
            }
            Pattern::Computed(_) => return Err("a result is a value or an op".into()),
            Pattern::Node(node) => node,
        };
        let row = self.row(node)?;
        let ty = match &node.ty {
            Some(ty) => self.expr(ty, TYPE)?,
            None => self.default_type(node, row).map(|ty| self.rust(&format!("Ty::{ty}"), TYPE))?,
        };
        let variable = self.variable();
        self.build(node, row, &format!("let {variable} = cx.make("), ty)?;
        if let Some(name) = &node.name {
            self.values.insert(name.clone(), variable.clone());
        }
        Ok(variable)
    }

    fn default_type(&self, node: &Node, row: &Row) -> Result<String, Problem> {
        let mut result = row.result;
        if let (Some(part @ ("0" | "1")), [Pattern::Node(pair)]) = (row.name.strip_prefix("Select"), &node.args[..]) {
            result = self.row(pair)?.pair.map_or(result, |pair| pair[usize::from(part == "1")]);
        }
        match result {
            Operand::Reg => Ok("I64".into()),
            Operand::Vec => Ok("F64".into()),
            // The rewriter gives it the width of the root.
            Operand::Vector => Ok("V128".into()),
            Operand::Ptr if ["SP", "SB"].contains(&row.name.as_str()) => Ok("RawPtr".into()),
            // Whether the collector sees a pointer is never left to a default.
            Operand::Any | Operand::Ptr => Err(format!("this {} needs a <type>", row.name).into()),
            _ => Ok(format!("{result:?}")),
        }
    }

    fn build(&mut self, node: &Node, row: &Row, call: &str, ty: Term) -> Result<(), Problem> {
        if node.rest != Rest::None || (row.variadic.is_none() && node.args.len() != row.args.len()) {
            return Err(format!("{} takes {} arguments, not {}", row.name, row.args.len(), node.args.len()).into());
        }
        for (index, arg) in node.args.iter().enumerate() {
            if let Pattern::Node(arg) = arg {
                check_argument(row, index, self.row(arg)?)?;
            }
        }
        let args = node.args.iter().map(|arg| self.operand(arg)).collect::<Result<Vec<_>, _>>()?.join(", ");
        let aux = match &node.aux {
            Some(aux) => self.expr(aux, AUX)?,
            None => self.rust("Aux::None", AUX),
        };
        let operands = vec![ty, self.aux_int(node, row)?, aux];
        self.steps.push(Step::Code(format!("{call}Op::{}, #0, #1, #2, &[{args}]);", row.variant()), operands));
        Ok(())
    }

    fn aux_int(&mut self, node: &Node, row: &Row) -> Result<Term, Problem> {
        let Some(expr) = &node.aux_int else { return Ok(self.terms.constant(0, Sort::I64)) };
        let sort = aux_int_sort(row)?;
        let value = self.expr(expr, sort).map_err(|problem| format!("the aux_int of {}: {problem}", row.name))?;
        Ok(self.terms.add(meaning::Node::Extern(encode("#0", sort), vec![value]), Sort::I64))
    }

    fn finish(self) -> String {
        let roots = self.steps.iter().flat_map(|step| match step {
            Step::Code(_, terms) => terms.clone(),
            Step::Check(term) => vec![*term],
            Step::Loop(_) => Vec::new(),
        });
        let (mut writer, mut out, mut loops) = (RustWriter::default(), String::new(), 0);
        writer.plan(&self.terms, &roots.collect::<Vec<_>>());
        for step in &self.steps {
            match step {
                Step::Code(code, terms) => {
                    let mut code = code.clone();
                    for (index, &term) in terms.iter().enumerate() {
                        let operand = writer.write(&self.terms, term, &mut out);
                        code = code.replace(&format!("#{index}"), &operand);
                    }
                    emit!(out, "{code}");
                }
                Step::Check(term) => {
                    let condition = writer.write(&self.terms, *term, &mut out);
                    emit!(out, "if !{condition} {{ {} }}", if loops > 0 { "continue" } else { "return false" });
                }
                Step::Loop(header) => {
                    loops += 1;
                    emit!(out, "{header} {{");
                }
            }
        }
        emit!(out, "return true;{}{}", "}".repeat(loops), if loops > 0 { " false" } else { "" });
        out
    }
}

fn aux_int_sort(row: &Row) -> Result<Sort, Problem> {
    let kind = row.aux_int.as_ref().ok_or_else(|| format!("{} has no aux_int", row.name))?.1;
    Ok(Sort::of_aux_int(kind))
}

/// A block's controls, and the names of its successors.
fn split_block<'n>(node: &'n Node, row: &Row) -> Result<(&'n [Pattern], Vec<&'n str>), Problem> {
    let wrong = || Problem::from(format!("{} takes {} controls, then its successors", row.name, row.args.len()));
    let (controls, succs) = node.args.split_at_checked(row.args.len()).ok_or_else(wrong)?;
    let names = succs.iter().map(|succ| if let Pattern::Name(name) = succ { Ok(name.as_str()) } else { Err(wrong()) });
    Ok((controls, names.collect::<Result<_, _>>()?))
}

fn check_argument(parent: &Row, index: usize, arg: &Row) -> Result<(), Problem> {
    match parent.args.get(index) {
        Some((_, wanted)) if parent.variadic.is_none_or(|list| index < list) => {
            check_fit(*wanted, arg, parent.is_generic())
        }
        _ => Ok(()),
    }
}

/// Generic ops agree on widths. A machine op need only have the right kind of register.
fn check_fit(wanted: Operand, found: &Row, wanted_by_generic: bool) -> Result<(), Problem> {
    let class = |operand| match operand {
        Operand::Bool | Operand::I8 | Operand::I16 | Operand::I32 | Operand::I64 | Operand::Ptr => Operand::Reg,
        Operand::F32 | Operand::F64 => Operand::Vec,
        other => other,
    };
    let exact = wanted_by_generic && found.is_generic();
    let fits = if exact { wanted == found.result } else { class(wanted) == class(found.result) };
    if fits || wanted == Operand::Any || found.result == Operand::Any {
        return Ok(());
    }
    Err(format!("{} gives {:?} where {wanted:?} is needed", found.name, found.result).into())
}
