//! Every cycle of the final code has an instruction at which it can be preempted.

use super::Verdict;
use crate::{Code, Fact};

/// Every branch is taken to be conditional, which can only add cycles.
pub(crate) fn check_cycles(code: &Code) -> Verdict {
    let changes = code.changes(Fact::Unsafe);
    // Numbers the run of unsafe bytes that holds an offset.
    let unsafe_run = |offset: u32| {
        let run = changes.partition_point(|&(start, _)| start <= offset).checked_sub(1)?;
        (changes[run].1 == Fact::UNSAFE).then_some(run)
    };
    let mut branches = code.branches.clone();
    branches.retain(|&(from, _)| unsafe_run(from).is_some());
    branches.sort_unstable();
    // The branch at `index`, if the code from `offset` up to it is all unsafe.
    let reached = |offset: u32, index: usize| {
        branches.get(index).filter(|&&(from, _)| unsafe_run(from) == unsafe_run(offset)).map(|_| index)
    };
    let successors = |index: usize| {
        let (from, to) = branches[index];
        [reached(from, index + 1), reached(to, branches.partition_point(|branch| branch.0 < to))].into_iter().flatten()
    };

    // Branches that nothing leads to are taken away until only cycles, and what follows them, are left.
    let mut ways_in = vec![0; branches.len()];
    (0..branches.len()).flat_map(successors).for_each(|next| ways_in[next] += 1);
    let mut free: Vec<usize> = (0..branches.len()).filter(|&index| ways_in[index] == 0).collect();
    while let Some(index) = free.pop() {
        for next in successors(index) {
            ways_in[next] -= 1;
            free.extend((ways_in[next] == 0).then_some(next));
        }
    }
    match ways_in.iter().position(|&count| count > 0) {
        Some(index) => Err(format!("a cycle that leads to offset {:#x} cannot be preempted", branches[index].0)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::{Code, Fact, check_cycles};

    fn passes(unsafe_runs: &[(u32, u32)], branches: &[(u32, u32)]) -> bool {
        let mut code = Code { branches: branches.to_vec(), ..Code::default() };
        let changes = unsafe_runs.iter().flat_map(|&(start, end)| [(start, Fact::UNSAFE), (end, Fact::UNSET)]);
        code.facts[Fact::Unsafe as usize] = changes.collect();
        check_cycles(&code).is_ok()
    }

    #[test]
    fn a_loop_needs_one_safe_instruction() {
        assert!(!passes(&[(8, 32)], &[(28, 8)]));
        assert!(!passes(&[(8, 12)], &[(8, 8)]));
        assert!(passes(&[(12, 32)], &[(28, 8)]));
        assert!(passes(&[(8, 28)], &[(28, 8)]));
        assert!(passes(&[(8, 16), (20, 32)], &[(28, 8)]));
    }

    #[test]
    fn a_detour_must_not_avoid_it() {
        assert!(!passes(&[(8, 16), (20, 32), (40, 48)], &[(12, 40), (44, 24), (28, 8)]));
        assert!(passes(&[(8, 16), (20, 32), (40, 48)], &[(12, 40), (44, 16), (28, 8)]));
    }
}
