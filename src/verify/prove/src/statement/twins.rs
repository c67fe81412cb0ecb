//! Rules whose root has no meaning. It may stay what it is, or become the op whose row says that it is its `twin`.

use ingot_rulegen::check::Checked;
use ingot_rulegen::meaning::{Problem, Sort};
use ingot_rulegen::syntax::{Pattern, Rest};
use ingot_rulegen::table::{Operand, Row};

use super::Stater;
use super::apply::is_opaque;
use super::types::Given;

impl<'a> Stater<'a> {
    pub(super) fn twins(&mut self, rule: &'a Checked, row: &'a Row) -> Result<(), Problem> {
        let unknown = || Problem::Unknown(row.name.clone());
        let is_twin = |twin: &&Row| twin.name == row.name || twin.attribute("twin") == Some(&row.name);
        let node = if let Pattern::Node(node) = &rule.right { Some(node) } else { None };
        let Some((node, twin)) = node.zip(node.and_then(|node| self.model.language.op(&node.op)).filter(is_twin))
        else {
            // The table says all that is known of an effect of ingot's. Anything else may only lack a meaning.
            let new = node.and_then(|node| self.model.language.op(&node.op));
            let is_mistaken = match self.is_go() {
                true => new.is_some_and(|new| new.attribute("twin").is_some()),
                false => new.is_some_and(is_opaque) || matches!(row.result, Operand::Mem | Operand::Void),
            };
            if !is_mistaken {
                return Err(unknown());
            }
            return Err(format!("{} has no meaning, so it can only become its twin", row.name).into());
        };
        if row.variadic.or(twin.variadic).is_some() || node.ty.is_some() || rule.left.ty.is_some() {
            return Err(unknown());
        }
        let old = self.match_operands(&rule.left, row)?;
        let left = self.apply(row, &old, Given::Default)?;
        self.bind_root(&rule.left, &left)?;
        self.guard(rule)?;
        let new =
            if node.rest == Rest::Kept { self.kept_operands(twin, &old) } else { self.build_operands(node, twin)? };
        let right = self.apply(twin, &new, Given::Inherited(left.ty))?;
        let has_same_shape = old.args.len() == new.args.len()
            && old.aux_int.map(|it| self.claim.terms.sort(it)) == new.aux_int.map(|it| self.claim.terms.sort(it))
            && old.aux.is_some() == new.aux.is_some();
        if !has_same_shape {
            return Err(format!("{} and its twin {} have different operands", row.name, twin.name).into());
        }
        let mut pairs = Vec::new();
        pairs.extend(old.aux_int.zip(new.aux_int).map(|pair| ("aux_int", pair)));
        pairs.extend(old.aux.zip(new.aux).map(|pair| ("aux", pair)));
        for ((name, kind), (old, new)) in row.args.iter().zip(old.args.iter().zip(&new.args)) {
            let (sort, terms) = (self.model.language.sort_of(*kind).unwrap_or(Sort::U64), &mut self.claim.terms);
            pairs.push((name, (old.read(terms, sort)?, new.read(terms, sort)?)));
            if *kind == Operand::Any {
                pairs.push(("type", (old.ty, new.ty)));
            }
        }
        for (name, (x, y)) in pairs.into_iter().filter(|(_, (x, y))| x != y) {
            let goal = self.same(x, y);
            self.conclude(&format!("the operand {name} differs"), x, y, goal);
        }
        self.check_effects(rule, Some(&right))
    }
}
