//! Walks the two sides of a rule.

use ingot_rulegen::meaning::{Binary, Item, Problem, Sort, Term};
use ingot_rulegen::syntax::{Expr, Node, Pattern, Rest};
use ingot_rulegen::table::{AuxKind, Operand, Row};

use super::apply::selected_part;
use super::value::Value;
use super::{Operands, Stater};

/// No target has more than five flags.
const FLAG_BITS: u128 = 31;

impl<'a> Stater<'a> {
    fn row_with_meaning(&self, node: &Node) -> Result<&'a Row, Problem> {
        let row = self.model.language.op(&node.op).filter(|row| row.meaning.is_some() || selected_part(row).is_some());
        row.ok_or_else(|| Problem::Unknown(node.op.clone()))
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Term> {
        self.scope.iter().rev().find_map(|(bound, item)| match item {
            Item::Term(term) if bound == name => Some(*term),
            _ => None,
        })
    }

    fn named_value(&self, name: &str) -> Result<Option<Value>, Problem> {
        let value = |handle| self.graph.value(handle).cloned().ok_or_else(|| format!("`{name}` is not a value").into());
        self.lookup(name).map(value).transpose()
    }

    pub(super) fn bind(&mut self, name: &str, value: Value) -> Result<(), Problem> {
        if let Some(earlier) = self.named_value(name)? {
            let same = earlier.equals(&mut self.claim.terms, &value)?;
            self.require(name, &[same]);
        }
        let handle = self.graph.handle(&mut self.claim.terms, value);
        self.scope.push((name.into(), Item::Term(handle)));
        Ok(())
    }

    pub(super) fn match_node(&mut self, node: &'a Node) -> Result<(Value, Operands), Problem> {
        let row = self.row_with_meaning(node)?;
        let operands = self.match_operands(node, &node.args, row)?;
        let value = self.apply(row, &operands, None)?;
        if let Some(ty) = &node.ty {
            self.bind_or_compare(ty, value.ty);
        }
        if let Some(name) = &node.name {
            self.bind(name, value.clone())?;
        }
        Ok((value, operands))
    }

    pub(super) fn match_operands(
        &mut self,
        node: &'a Node,
        args: &'a [Pattern],
        row: &Row,
    ) -> Result<Operands, Problem> {
        let may_be_short = args.is_empty() || node.rest != Rest::None;
        check_shape(node, row, if may_be_short { args.len().max(row.args.len()) } else { args.len() })?;
        let mut operands = Operands::default();
        if let Some((name, kind)) = &row.aux_int {
            let constant = self.match_aux(node.aux_int.as_ref(), name, Sort::of_aux_int(*kind));
            self.claim.constants.push(constant);
            operands.aux_int = Some(constant);
        }
        if let Some((name, kind)) = &row.aux {
            let aux = self.match_aux(node.aux.as_ref(), name, Sort::U64);
            if row.is_generic() && matches!(kind, AuxKind::Sym | AuxKind::Slot) {
                let is_nil = self.claim.terms.with_constant(Binary::Eq, aux, 0);
                self.claim.assumptions.push(self.claim.terms.negation(is_nil));
            }
            operands.aux = Some(aux);
        }
        for (index, (name, kind)) in row.args.iter().enumerate() {
            let name = match args.get(index) {
                Some(Pattern::Node(inner)) => {
                    operands.args.push(self.match_node(inner)?.0);
                    continue;
                }
                Some(Pattern::Computed(_)) => return Err("a pattern cannot call a helper".into()),
                Some(Pattern::Name(name)) if name != "_" => Ok(name),
                _ => Err(name),
            };
            operands.args.push(self.match_variable(name, *kind, row.is_generic())?);
        }
        Ok(operands)
    }

    /// An argument that the rule does not name is shown by the name that its row gives it, which is the `Err`.
    fn match_variable(
        &mut self,
        name: Result<&String, &String>,
        kind: Operand,
        is_generic: bool,
    ) -> Result<Value, Problem> {
        if let Some(known) = name.ok().map(|name| self.named_value(name)).transpose()?.flatten() {
            return Ok(known);
        }
        let value = self.variable(kind, is_generic)?;
        self.claim.names.push((name.map_or_else(|name| format!("_{name}"), String::clone), value.term));
        if let Ok(name) = name {
            self.bind(name, value.clone())?;
        }
        Ok(value)
    }

    fn variable(&mut self, kind: Operand, is_generic: bool) -> Result<Value, Problem> {
        let is_exact = is_generic || matches!(kind, Operand::Mem | Operand::Flags | Operand::Vector);
        let mut term = self.claim.terms.input(Sort::of_operand(kind).filter(|_| is_exact).unwrap_or(Sort::U64));
        if kind == Operand::Flags {
            term = self.claim.terms.with_constant(Binary::And, term, FLAG_BITS);
        }
        let ty = self.type_of(kind, is_generic)?;
        let mut value = Value::new(&mut self.claim.terms, term, ty, kind, is_generic);
        if kind == Operand::Tuple {
            value.parts = Some([self.variable(Operand::Any, false)?, self.variable(Operand::Any, false)?].into());
        }
        Ok(value)
    }

    fn match_aux(&mut self, expr: Option<&'a Expr>, name_in_row: &str, sort: Sort) -> Term {
        let input = self.claim.terms.input(sort);
        let name =
            expr.map_or(Some(format!("_{name_in_row}")), |expr| self.bind_or_compare(expr, input).map(String::from));
        self.claim.names.extend(name.map(|name| (name, input)));
        input
    }

    /// A new name is bound to `found`, and returned. Anything else is compared with it.
    fn bind_or_compare(&mut self, expr: &'a Expr, found: Term) -> Option<&'a str> {
        match binder(expr) {
            Some("_") => {}
            Some(name) if self.lookup(name).is_none() => {
                self.scope.push((name.into(), Item::Term(found)));
                return Some(name);
            }
            _ => self.deferred.push((found, expr)),
        }
        None
    }

    /// The right side of a rule that has matched `root`, applied to `matched`.
    pub(super) fn result(&mut self, right: &Pattern, root: &Value, matched: &Operands) -> Result<Value, Problem> {
        match right {
            Pattern::Node(node) if node.rest == Rest::Kept => {
                let row = self.row_with_meaning(node)?;
                let operands = self.kept_operands(node, row, matched)?;
                self.apply(row, &operands, Some(root.ty))
            }
            _ => self.build(right, Some(root.ty)),
        }
    }

    pub(super) fn kept_operands(&mut self, node: &Node, row: &Row, matched: &Operands) -> Result<Operands, Problem> {
        check_shape(node, row, matched.args.len())?;
        let terms = &mut self.claim.terms;
        let aux_int = row.aux_int.as_ref().map(|&(_, kind)| match (matched.aux_int, Sort::of_aux_int(kind)) {
            (Some(old), sort) if terms.sort(old).is_float() == sort.is_float() => terms.convert(old, sort),
            (_, sort) => terms.constant(0, sort),
        });
        let aux = row.aux.as_ref().map(|_| matched.aux.unwrap_or_else(|| terms.constant(0, Sort::U64)));
        Ok(Operands { aux_int, aux, args: matched.args.clone() })
    }

    fn build(&mut self, pattern: &Pattern, inherited_type: Option<Term>) -> Result<Value, Problem> {
        let node = match pattern {
            Pattern::Node(node) => node,
            Pattern::Name(name) => {
                return self
                    .named_value(name)?
                    .ok_or_else(|| format!("`{name}` is not a value of the left side").into());
            }
            Pattern::Computed(Expr::Call(name, _) | Expr::Member(_, name, _)) => {
                return Err(Problem::Unknown(name.clone()));
            }
            Pattern::Computed(_) => return Err("a result is a value or an op".into()),
        };
        let row = self.row_with_meaning(node)?;
        let operands = self.build_operands(node, &node.args, row)?;
        let ty = match &node.ty {
            Some(ty) if row.result == Operand::Any && selected_part(row).is_none() => Some(self.expr(ty, Sort::U64)?),
            _ => inherited_type,
        };
        let value = self.apply(row, &operands, ty)?;
        if let Some(name) = &node.name {
            self.bind(name, value.clone())?;
        }
        Ok(value)
    }

    /// A name stands for its node throughout the right side, so nodes are built first.
    pub(super) fn build_operands(&mut self, node: &Node, args: &[Pattern], row: &Row) -> Result<Operands, Problem> {
        check_shape(node, row, args.len())?;
        let mut operand = |expr: &Option<Expr>, sort| match expr {
            Some(expr) => self.expr(expr, sort),
            None => Ok(self.claim.terms.constant(0, sort)),
        };
        let aux_int =
            row.aux_int.as_ref().map(|&(_, kind)| operand(&node.aux_int, Sort::of_aux_int(kind))).transpose()?;
        let aux = row.aux.as_ref().map(|_| operand(&node.aux, Sort::U64)).transpose()?;
        let mut order: Vec<usize> = (0..args.len()).collect();
        order.sort_by_key(|&index| matches!(args[index], Pattern::Name(_)));
        let mut built = vec![None; args.len()];
        for index in order {
            built[index] = Some(self.build(&args[index], None)?);
        }
        Ok(Operands { aux_int, aux, args: built.into_iter().flatten().collect() })
    }
}

/// The name that an operand of a pattern binds, unless it is bound already.
pub fn binder(expr: &Expr) -> Option<&str> {
    let Expr::Name(name) = expr else { return None };
    (!["true", "false", "nil"].contains(&name.as_str()) && !name.starts_with("Op")).then_some(name)
}

fn check_shape(node: &Node, row: &Row, count: usize) -> Result<(), Problem> {
    let Row { name, args, .. } = row;
    if count != args.len() {
        Err(format!("{name} takes {} arguments, not {count}", args.len()).into())
    } else if node.aux_int.is_some() && row.aux_int.is_none() {
        Err(format!("{name} has no aux_int").into())
    } else if node.aux.is_some() && row.aux.is_none() {
        Err(format!("{name} has no aux").into())
    } else {
        Ok(())
    }
}
