//! The terms that one query has, and which of them it spells out.

use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::term::{Input, Node, Operator, Term, Terms};

pub struct Cone {
    /// Operands come first.
    order: Vec<Term>,
    numbers: FxHashMap<Term, u32>,
    /// The others are variables.
    spelled: FxHashSet<Term>,
}

/// Whether it is made of its operands by arithmetic on integers.
pub fn is_arithmetic(terms: &Terms, term: Term) -> bool {
    use Operator::*;
    terms.width(term) > 0 && !matches!(terms.applied(term), Some((Load | Opaque(_) | Boxed | Float { .. }, _)))
}

/// Bytes of one memory at constant offsets from one base.
type Region = (Term, Vec<(Term, u128)>);

impl Cone {
    fn new(terms: &Terms, roots: impl Iterator<Item = Term>, spelled: FxHashSet<Term>) -> Cone {
        let mut cone = Cone { order: Vec::new(), numbers: FxHashMap::default(), spelled };
        roots.for_each(|root| cone.visit(terms, root));
        cone
    }

    fn visit(&mut self, terms: &Terms, term: Term) {
        if self.numbers.contains_key(&term) {
            return;
        }
        if terms[term].operands().is_empty() {
            self.spelled.insert(term);
        } else if self.spelled.contains(&term) {
            terms[term].operands().into_iter().for_each(|operand| self.visit(terms, operand));
        }
        self.numbers.insert(term, self.order.len() as u32);
        self.order.push(term);
    }

    /// Spells out what only one of two terms has, and some layers of what both have.
    pub fn of_difference(terms: &Terms, roots: [Term; 2], layers: u32, size: usize) -> Cone {
        const BOTH: u8 = 3;
        // Users have higher numbers than their operands, so each term is taken once all its users have been.
        let mut marks = FxHashMap::from_iter([(roots[0], (1, 0)), (roots[1], (2, 0))]);
        let (mut pending, mut spelled) = (BinaryHeap::from(roots), FxHashSet::default());
        while let Some(term) = pending.pop().filter(|_| spelled.len() < size) {
            let (sides, depth): (u8, u32) = marks[&term];
            let depth = depth + u32::from(sides == BOTH);
            if depth > layers || !is_arithmetic(terms, term) {
                continue;
            }
            spelled.insert(term);
            for operand in terms[term].operands() {
                let mark = marks.entry(operand).or_insert_with(|| {
                    pending.push(operand);
                    (0, depth)
                });
                *mark = (mark.0 | sides, mark.1.min(depth));
            }
        }
        Cone::new(terms, roots.into_iter(), spelled)
    }

    /// Spells out the arithmetic that is nearest to the goal and the facts.
    pub fn around(terms: &Terms, goal: Term, facts: &[Term], size: usize) -> Cone {
        let roots = || [goal].into_iter().chain(facts.iter().copied());
        let (mut pending, mut spelled) = (VecDeque::from_iter(roots()), FxHashSet::default());
        while let Some(term) = pending.pop_front().filter(|_| spelled.len() < size) {
            if is_arithmetic(terms, term) && spelled.insert(term) {
                pending.extend(terms[term].operands());
            }
        }
        Cone::new(terms, roots(), spelled)
    }

    /// Spells out all that has a definition, unless that is more than `size`.
    pub fn exact(terms: &Terms, goal: Term, facts: &[Term], asked: &[Term], size: usize) -> Option<Cone> {
        let roots = || [goal].into_iter().chain(facts.iter().chain(asked).copied());
        let (mut pending, mut spelled) = (Vec::from_iter(roots()), FxHashSet::default());
        while let Some(term) = pending.pop() {
            let is_defined =
                !matches!(terms.applied(term), Some((Operator::Opaque(_) | Operator::Boxed | Operator::Turning(_), _)));
            if is_defined && spelled.insert(term) {
                pending.extend(terms[term].operands());
            }
            if spelled.len() > size {
                return None;
            }
        }
        Some(Cone::new(terms, roots(), spelled))
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.order.iter().copied()
    }

    pub fn size(&self) -> usize {
        self.order.len()
    }

    pub fn number(&self, term: Term) -> u32 {
        self.numbers[&term]
    }

    pub fn spells(&self, term: Term) -> bool {
        self.spelled.contains(&term)
    }

    /// Whether it compares memories, which takes an exact query.
    pub fn has_probe(&self, terms: &Terms) -> bool {
        let is_probe = |term: Term| matches!(terms.applied(term), Some((Operator::Input(Input::Probe), _)));
        self.terms()
            .any(|term| matches!(terms.applied(term), Some((Operator::Load, &[_, address])) if is_probe(address)))
    }

    /// Cuts the loads that it does not spell out into pieces that are equal or apart. Gives the width of each piece, and
    /// for each load that has several or shares one, its pieces from the lowest.
    pub fn overlapping_loads(&self, terms: &Terms) -> (Vec<u32>, FxHashMap<Term, Vec<usize>>) {
        /// A load, with where it starts and ends.
        type Extent = (Term, i128, i128);
        let mut regions: Vec<(Region, Vec<Extent>)> = Vec::new();
        for load in self.terms().filter(|&term| !self.spells(term)) {
            let Node::Apply(Operator::Load, operands) = &terms[load] else { continue };
            let address = terms.linear(operands[1]);
            let (region, start) = ((operands[0], address.addends.to_vec()), i128::from(address.constant as i64));
            let range = (load, start, start + i128::from(terms.width(load) / 8));
            match regions.iter_mut().find(|(known, _)| *known == region) {
                Some((_, loads)) => loads.push(range),
                None => regions.push((region, vec![range])),
            }
        }
        let (mut widths, mut pieces) = (Vec::new(), FxHashMap::<Term, Vec<usize>>::default());
        for (_, loads) in regions {
            let overlaps = |a: &&(Term, i128, i128)| loads.iter().any(|b| a.0 != b.0 && a.1 < b.2 && b.1 < a.2);
            let shared = Vec::from_iter(loads.iter().filter(overlaps));
            let cuts = Vec::from_iter(BTreeSet::from_iter(shared.iter().flat_map(|&&(_, start, end)| [start, end])));
            for &[from, to] in cuts.array_windows() {
                let mut holders = shared.iter().filter(|&&&(_, start, end)| start <= from && to <= end).peekable();
                if holders.peek().is_some() {
                    holders.for_each(|&&(load, ..)| pieces.entry(load).or_default().push(widths.len()));
                    widths.push(8 * (to - from) as u32);
                }
            }
        }
        (widths, pieces)
    }
}
