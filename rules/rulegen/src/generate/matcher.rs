//! Writes the function that applies one rule.

use std::collections::HashMap;

use super::graph::{AUX, MatcherHost, TYPE, VALUE};
use super::rust::{RustWriter, decode, encode};
use crate::check::{Checked, ROOT};
use crate::meaning::{self, Binary, Elaborator, Item, Problem, Scope, Sort, Term, Terms};
use crate::syntax::{Expr, Node, Pattern, Rest};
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
    variables: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(host: MatcherHost<'a>) -> Self {
        let (terms, scope, values) = Default::default();
        Matcher { host, terms, scope, values, steps: Vec::new(), variables: 0 }
    }

    /// The body of `fn(cx, v, a0, a1) -> bool`. The caller has compared the ops of `v` and of its arguments.
    pub fn value_rule(mut self, rule: &'a Checked) -> Result<String, Problem> {
        let row = self.row(&rule.left)?;
        self.match_node(&rule.left, row, "v", true)?;
        if !self.values.contains_key(ROOT) {
            self.bind_value(ROOT, "v");
        }
        self.guard(rule)?;
        match &rule.right {
            Pattern::Node(node) if node.rest == Rest::Kept => self.rename(row, node)?,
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
    pub fn block_rule(mut self, rule: &'a Checked, row: &'a Row, swaps: bool) -> Result<String, Problem> {
        self.match_aux_int(&rule.left, row, "cx.block_aux_int(b)")?;
        for (index, control) in rule.left.args.iter().enumerate() {
            let variable = self.variable();
            self.code(format!("let {variable} = cx.control(b, {index});"));
            self.match_pattern(control, row, index, &variable, false)?;
        }
        self.guard(rule)?;
        let Pattern::Node(node) = &rule.right else { return Err("a block can only become a block".into()) };
        let target = self.host.language.block(&node.op).ok_or_else(|| format!("{} is not a kind of block", node.op))?;
        let controls = node.args.iter().map(|control| self.operand(control)).collect::<Result<Vec<_>, _>>()?.join(", ");
        let aux_int = self.aux_int(node, target)?;
        let code = format!("cx.rewrite_block(b, BlockKind::{}, #0, &[{controls}], {swaps});", target.variant());
        self.steps.push(Step::Code(code, vec![aux_int]));
        Ok(self.finish())
    }

    fn row(&self, node: &Node) -> Result<&'a Row, Problem> {
        self.host.language.op(&node.op).ok_or_else(|| Problem::Unknown(node.op.clone()))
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

    /// Binds the name of a type or an aux to what `code` reads.
    fn bind_operand(&mut self, name: &Expr, code: &str, sort: Sort) {
        let Expr::Name(name) = name else { unreachable!("a checked pattern has only names") };
        let variable = self.variable();
        self.code(format!("let {variable} = {code};"));
        let term = self.rust(&variable, sort);
        self.scope.push((name.clone(), Item::Term(term)));
    }

    fn match_aux_int(&mut self, node: &'a Node, row: &Row, raw: &str) -> Result<(), Problem> {
        if let Some(expr) = &node.aux_int {
            let sort = aux_int_sort(row)?;
            self.bind_operand(expr, &decode(raw, sort), sort);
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
        }
        if let Some(name) = &node.name {
            self.bind_value(name, value);
        }
        if let Some(ty) = &node.ty {
            self.bind_operand(ty, &format!("cx.ty({value})"), TYPE);
        }
        self.match_aux_int(node, row, &format!("cx.aux_int({value})"))?;
        if let Some(aux) = &node.aux {
            self.bind_operand(aux, &format!("cx.aux({value})"), AUX);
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

    fn guard(&mut self, rule: &Checked) -> Result<(), Problem> {
        for (name, expr) in &rule.equations {
            let Some(&(_, Item::Term(found))) = self.scope.iter().find(|(bound, _)| bound == name) else {
                unreachable!("the pattern binds {name}")
            };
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

    fn rename(&mut self, from: &Row, right: &Node) -> Result<(), Problem> {
        let to = self.row(right)?;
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
            Operand::Reg | Operand::Word => Ok("word()".into()),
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
        Operand::Bool | Operand::I8 | Operand::I16 | Operand::I32 | Operand::I64 => Operand::Reg,
        Operand::Ptr | Operand::Word => Operand::Reg,
        Operand::F32 | Operand::F64 => Operand::Vec,
        other => other,
    };
    let exact = wanted_by_generic && found.is_generic();
    let may_be_word = wanted == Operand::Word && matches!(found.result, Operand::I32 | Operand::I64);
    let fits = if exact { wanted == found.result || may_be_word } else { class(wanted) == class(found.result) };
    if fits || wanted == Operand::Any || found.result == Operand::Any {
        return Ok(());
    }
    Err(format!("{} gives {:?} where {wanted:?} is needed", found.name, found.result).into())
}
