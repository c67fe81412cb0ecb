//! Walks the two sides of a rule.

use ingot_rulegen::check::IMPLIED;
use ingot_rulegen::meaning::{Binary, Item, Problem, Sort, Term};
use ingot_rulegen::syntax::{Expr, Node, Pattern, Rest};
use ingot_rulegen::table::{AuxKind, Operand, Row};

use super::apply::is_opaque;
use super::graph::Role;
use super::types::Given;
use super::value::Value;
use super::{Operands, Side, Stater};

/// The ops that take the place of a branch.
const CHOOSERS: [&str; 4] = ["CondSelect", "AndB", "OrB", "Phi"];

/// No target has more than five flags.
const FLAG_BITS: u128 = 31;

impl<'a> Stater<'a> {
    /// An effect of ingot's that has no meaning may do anything. So it can be matched, but not made.
    fn row(&self, node: &Node) -> Result<&'a Row, Problem> {
        let row = self.model.language.op(&node.op).expect("a checked op exists");
        let is_effect = !self.is_go() && matches!(row.result, Operand::Mem | Operand::Void);
        match self.graph.side {
            _ if row.variadic.is_none() && !is_opaque(row) => Ok(row),
            Side::Left if is_effect && row.variadic.is_none() => Ok(row),
            Side::Right if is_effect => {
                Err(format!("{} has no meaning, so only its twin can become it", row.name).into())
            }
            _ => Err(Problem::Unknown(node.op.clone())),
        }
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Term> {
        self.scope.iter().rev().find_map(|(bound, item)| match item {
            Item::Term(term) if bound == name => Some(*term),
            _ => None,
        })
    }

    pub(super) fn named_value(&self, name: &str) -> Result<Option<Value>, Problem> {
        let value = |handle| self.graph.value(handle).cloned().ok_or_else(|| format!("`{name}` is not a value").into());
        self.lookup(name).map(value).transpose()
    }

    pub(super) fn bind(&mut self, name: &str, value: &Value) -> Result<(), Problem> {
        if let Some(earlier) = self.named_value(name)? {
            let same = earlier.equals(&mut self.claim.terms, value)?;
            self.require(name, &[same]);
        }
        self.graph.name(value);
        self.scope.push((name.into(), Item::Term(value.id.0)));
        Ok(())
    }

    pub(super) fn match_root(&mut self, node: &'a Node) -> Result<(Value, Operands), Problem> {
        let row = self.row(node)?;
        let operands = self.match_operands(node, row)?;
        self.graph.role = Role::Root;
        self.graph.root_memory = operands.args.iter().find(|arg| arg.kind == Operand::Mem).map(|memory| memory.term);
        let value = self.apply(row, &operands, Given::Default)?;
        self.bind_operand(node.ty.as_ref(), value.seen_ty);
        self.bind_root(node, &value)?;
        Ok((value, operands))
    }

    fn match_node(&mut self, node: &'a Node) -> Result<Value, Problem> {
        let (row, outer) = (self.row(node)?, self.graph.role);
        if node.name.as_deref().is_some_and(|name| self.reused.contains(name)) {
            self.graph.role = Role::Reused;
        }
        let operands = self.match_operands(node, row)?;
        let mut value = self.apply(row, &operands, Given::Default)?;
        if row.has("atomic") && value.kind == Operand::Mem {
            // It may take or release a lock, so what other threads have written comes into view.
            value.term = self.claim.terms.input(Sort::Mem);
        }
        let value = self.as_argument(value)?;
        self.graph.role = outer;
        self.bind_operand(node.ty.as_ref(), value.seen_ty);
        if let Some(name) = &node.name {
            self.bind(name, &value)?;
        }
        Ok(value)
    }

    pub(super) fn match_operands(&mut self, node: &'a Node, row: &Row) -> Result<Operands, Problem> {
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
            let name = match node.args.get(index) {
                Some(Pattern::Node(inner)) => {
                    let was_in_arm = self.graph.is_in_arm;
                    self.graph.is_in_arm |= CHOOSERS.contains(&row.name.as_str());
                    operands.args.push(self.match_node(inner)?);
                    self.graph.is_in_arm = was_in_arm;
                    continue;
                }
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
        let value = self.as_argument(value)?;
        self.claim.names.push((name.map_or_else(|name| format!("_{name}"), String::clone), value.term));
        if let Ok(name) = name {
            self.bind(name, &value)?;
        }
        Ok(value)
    }

    pub(super) fn variable(&mut self, kind: Operand, is_generic: bool) -> Result<Value, Problem> {
        let is_exact = is_generic || matches!(kind, Operand::Mem | Operand::Flags | Operand::Vector);
        let mut term =
            self.claim.terms.input(self.model.language.sort_of(kind).filter(|_| is_exact).unwrap_or(Sort::U64));
        if kind == Operand::Flags {
            term = self.claim.terms.with_constant(Binary::And, term, FLAG_BITS);
        }
        let ty = self.type_of(kind, is_generic)?;
        let mut value = Value::new(&mut self.claim.terms, term, ty, kind, is_generic);
        if kind == Operand::Tuple {
            let mut part = || {
                let (part, ty) = (self.variable(Operand::Any, false)?, self.call("any_type_or_flags", &[])?);
                Ok::<_, Problem>(Value { ty, seen_ty: ty, ..part })
            };
            value.parts = Some([part()?, part()?].into());
        }
        Ok(value)
    }

    fn match_aux(&mut self, name: Option<&Expr>, name_in_row: &str, sort: Sort) -> Term {
        let input = self.claim.terms.input(sort);
        let name = self.bind_operand(name, input).unwrap_or_else(|| format!("_{name_in_row}"));
        if !name.starts_with(IMPLIED) {
            self.claim.names.push((name, input));
        }
        input
    }

    /// Binds the name of a type or an aux, and gives it.
    fn bind_operand(&mut self, name: Option<&Expr>, found: Term) -> Option<String> {
        let Expr::Name(name) = name? else { unreachable!("a checked pattern has only names") };
        self.scope.push((name.clone(), Item::Term(found)));
        Some(name.clone())
    }

    /// The right side of a rule that has matched `root`, applied to `matched`.
    pub(super) fn result(&mut self, right: &Pattern, root: &Value, matched: &Operands) -> Result<Value, Problem> {
        match right {
            Pattern::Node(node) if node.rest == Rest::Kept => {
                let row = self.row(node)?;
                let operands = self.kept_operands(row, matched);
                self.apply(row, &operands, Given::Inherited(root.ty))
            }
            _ => self.build(right, Given::Inherited(root.ty)),
        }
    }

    pub(super) fn kept_operands(&mut self, row: &Row, matched: &Operands) -> Operands {
        let terms = &mut self.claim.terms;
        let aux_int = row.aux_int.as_ref().map(|&(_, kind)| match (matched.aux_int, Sort::of_aux_int(kind)) {
            (Some(old), sort) if terms.sort(old).is_float() == sort.is_float() => terms.convert(old, sort),
            (_, sort) => terms.constant(0, sort),
        });
        let aux = row.aux.as_ref().map(|_| matched.aux.unwrap_or_else(|| terms.constant(0, Sort::U64)));
        Operands { aux_int, aux, args: matched.args.clone() }
    }

    fn build(&mut self, pattern: &Pattern, unless_written: Given) -> Result<Value, Problem> {
        let node = match pattern {
            Pattern::Node(node) => node,
            Pattern::Name(name) => {
                return self.named_value(name)?.ok_or_else(|| format!("`{name}` is not made yet").into());
            }
            Pattern::Computed(_) => unreachable!("a checked result calls no helper"),
        };
        let row = self.row(node)?;
        let operands = self.build_operands(node, row)?;
        let given = match &node.ty {
            // The model has no types for Go's pairs.
            Some(ty) if !self.is_go() || row.pair.is_none() => Given::Written(self.expr(ty, Sort::U64)?),
            _ => unless_written,
        };
        let value = self.apply(row, &operands, given)?;
        if let Some(name) = &node.name {
            self.bind(name, &value)?;
        }
        Ok(value)
    }

    /// In Go's rules a name may come before its node, so nodes are built first.
    pub(super) fn build_operands(&mut self, node: &Node, row: &Row) -> Result<Operands, Problem> {
        let mut operand = |expr: &Option<Expr>, sort| match expr {
            Some(expr) => self.expr(expr, sort),
            None => Ok(self.claim.terms.constant(0, sort)),
        };
        let aux_int =
            row.aux_int.as_ref().map(|&(_, kind)| operand(&node.aux_int, Sort::of_aux_int(kind))).transpose()?;
        let aux = row.aux.as_ref().map(|_| operand(&node.aux, Sort::U64)).transpose()?;
        let mut order: Vec<usize> = (0..node.args.len()).collect();
        order.sort_by_key(|&index| matches!(node.args[index], Pattern::Name(_)));
        let mut built = vec![None; node.args.len()];
        for index in order {
            built[index] = Some(self.build(&node.args[index], Given::Default)?);
        }
        Ok(Operands { aux_int, aux, args: built.into_iter().flatten().collect() })
    }
}
