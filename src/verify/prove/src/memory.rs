//! Removes stores from a claim, leaving only loads of single bytes from the memories that it starts with.

use ingot_rulegen::meaning::{Binary, Node, Sort, Term, Terms};

use crate::claim::Claim;

pub fn flatten(claim: &Claim) -> Claim {
    let mut claim = claim.clone();
    // An equation of memories is left among the assumptions only if it defines neither, and dropping it is safe.
    let terms = &claim.terms;
    claim.assumptions.retain(|&term| terms[term].operands().iter().all(|&operand| terms.sort(operand) != Sort::Mem));
    let probe = claim.probe.take();
    if let Some(probe) = probe {
        claim.names.push(("at address".into(), probe));
        let terms = &mut claim.terms;
        for (_, goal) in &mut claim.goals {
            if let Node::Binary(Binary::Eq, left, right) = terms[*goal]
                && terms.sort(left) == Sort::Mem
            {
                let [left, right] = [left, right].map(|mem| terms.add(Node::Load(mem, probe), Sort::U8));
                *goal = terms.binary(Binary::Eq, left, right);
            }
        }
        for side in claim.left.iter_mut().chain(&mut claim.right) {
            if terms.sort(*side) == Sort::Mem {
                *side = terms.add(Node::Load(*side, probe), Sort::U8);
            }
        }
    }
    claim.transform(|terms, old, node| match node {
        Node::Load(mem, address) => load(terms, mem, address, terms.sort(old)),
        _ => terms.add(node, terms.sort(old)),
    });
    claim.simplify();
    claim
}

fn load(terms: &mut Terms, mem: Term, address: Term, sort: Sort) -> Term {
    let zero = terms.constant(0, sort);
    (0..u128::from(sort.bits() / 8)).fold(zero, |low, index| {
        let address = terms.with_constant(Binary::Add, address, index);
        let byte = byte(terms, mem, address);
        let wide = terms.convert(byte, sort);
        let placed = terms.with_constant(Binary::Shl, wide, 8 * index);
        terms.binary(Binary::Or, low, placed)
    })
}

fn byte(terms: &mut Terms, mem: Term, address: Term) -> Term {
    let (before, start, size) = match terms[mem] {
        Node::Store { mem, address, value } => {
            (mem, address, terms.constant((terms.sort(value).bits() / 8).into(), Sort::U64))
        }
        Node::Copy { mem, to: address, size, .. } | Node::Clear { mem, address, size } => (mem, address, size),
        Node::Ite(condition, x, y) => {
            let (x, y) = (byte(terms, x, address), byte(terms, y, address));
            return terms.ite(condition, x, y);
        }
        _ => return terms.add(Node::Load(mem, address), Sort::U8),
    };
    let offset = terms.binary(Binary::Sub, address, start);
    let written = match terms[mem] {
        Node::Store { value, .. } => {
            let index = terms.convert(offset, Sort::U8);
            let place = terms.with_constant(Binary::Shl, index, 3);
            let shifted = terms.shift(Binary::Shr, value, place);
            terms.convert(shifted, Sort::U8)
        }
        Node::Copy { from, .. } => {
            let source = terms.binary(Binary::Add, from, offset);
            byte(terms, before, source)
        }
        _ => terms.constant(0, Sort::U8),
    };
    let (inside, kept) = (terms.binary(Binary::Less, offset, size), byte(terms, before, address));
    terms.ite(inside, written, kept)
}
