//! Finds rules that loop or that others shadow, by rewriting random instances of each.

use std::fmt;

use ingot_rulegen::Place;

use crate::rewriting::Rewriter;
use crate::{Group, instances};

/// How many instances of each rule are drawn.
const TRIES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// The rules that never stop rewriting `example`.
    Loop { rules: Vec<Place>, example: String },
    /// An earlier rule applies to every instance of `rule` that was tried.
    Shadowed { rule: Place, by: Place },
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Conflict::Loop { rules, example } => {
                write!(f, "{}: loops", rules[0])?;
                rules[1..].iter().try_for_each(|other| write!(f, ", with line {}", other.line))?;
                write!(f, ", on {example}")
            }
            Conflict::Shadowed { rule, by } => write!(f, "{rule}: shadowed: line {} always came first", by.line),
        }
    }
}

/// Each loop is reported once.
pub fn conflicts(group: &Group, seed: u64) -> Vec<Conflict> {
    let rewriter = Rewriter::new(group);
    let (mut found, mut loops) = (Vec::new(), Vec::new());
    for rule in group.rules.iter().flatten() {
        let mut constants: Vec<_> =
            instances(&group.model, rule, seed, TRIES).into_iter().map(|it| it.constants).collect();
        constants.sort_unstable();
        constants.dedup();
        let trees: Vec<_> = constants.into_iter().map(|constants| rewriter.left_side(rule, constants)).collect();
        found.extend(rewriter.shadow(rule, &trees).map(|by| Conflict::Shadowed { rule: rule.place.clone(), by }));
        if let Some((rules, tree)) = trees.iter().find_map(|tree| Some((rewriter.cycle(tree)?, tree)))
            && !loops.contains(&rules)
        {
            loops.push(rules.clone());
            found.push(Conflict::Loop { rules, example: tree.to_string() });
        }
    }
    found.dedup();
    found
}
