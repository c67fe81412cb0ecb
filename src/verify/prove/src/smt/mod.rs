//! Claims in SMT-LIB, and the solver that reads them.

mod bits;
mod cache;
mod integers;
mod ranges;
mod solver;

use ingot_rulegen::meaning::{Node, Sort, Term};

pub use self::cache::Cache;
use self::integers::Products;
pub(crate) use self::integers::power;
pub use self::solver::{Answer, Effort, Solver, SolverError};
use crate::claim::Claim;
use crate::sample::Sample;

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}
use emit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theory {
    /// Exact.
    Bits,
    /// Good at division, but it knows little of bits and nothing of floats, so its models may be spurious.
    Integers,
}

/// Asks for a counterexample to a claim that has no stores. Term `n` is called `tn`.
pub fn query(claim: &Claim, theory: Theory) -> String {
    let definitions = match theory {
        Theory::Bits => bits::logic(claim) + &bits::definitions(claim),
        Theory::Integers => integers::definitions(claim, Products::Exact),
    };
    with_assertions(definitions, claim)
}

/// As over the integers, but the caller declares the functions `mul` and `quot`, and says what is known of them.
pub(crate) fn query_without_products(claim: &Claim) -> String {
    with_assertions(integers::definitions(claim, Products::Named), claim)
}

fn with_assertions(mut out: String, claim: &Claim) -> String {
    for assumption in &claim.assumptions {
        emit!(out, "(assert t{})", assumption.0);
    }
    let goals: String = claim.goals.iter().map(|(_, goal)| format!(" t{}", goal.0)).collect();
    emit!(out, "(assert (not (and true{goals})))");
    out
}

/// The terms whose values make up a sample: each input, and each load with its address.
pub fn observed(claim: &Claim) -> Vec<Term> {
    let parts = |term: Term| match claim.terms[term] {
        Node::Input(_) if claim.terms.sort(term) != Sort::Mem => vec![term],
        Node::Load(_, address) => vec![term, address],
        _ => Vec::new(),
    };
    claim.relevant().into_iter().flat_map(parts).collect()
}

/// `values` are those of the `observed` terms.
pub fn sample(claim: &Claim, values: &[u128]) -> Sample {
    let mut sample = Sample::default();
    let mut observations = observed(claim).into_iter().zip(values.iter().copied());
    while let Some((term, value)) = observations.next() {
        match claim.terms[term] {
            Node::Input(index) => drop(sample.inputs.insert(index, value)),
            Node::Load(mem, _) => {
                if let (&Node::Input(mem), Some((_, address))) = (&claim.terms[mem], observations.next()) {
                    sample.bytes.insert((mem, address as u64), value as u8);
                }
            }
            _ => {}
        }
    }
    sample
}
