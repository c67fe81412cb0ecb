//! Callees before callers, in levels whose members can be worked on at once.

use ingot_base::graph::{Graph, Search};
use ingot_ssa::{Attrs, Func, Op};

/// Marks the functions on cycles of calls as [`Attrs::RECURSIVE`], and gives all in levels. Each is above
/// its callees, except along the one call that closes each cycle. `calls` has the callees of each of `items`.
pub fn callees_first<'a, T>(items: &'a mut [T], calls: &Graph, func: fn(&mut T) -> &mut Func) -> Vec<Vec<&'a mut T>> {
    let Search { postorder, components } = Search::new(calls);
    let is_cycle = |members: &Vec<usize>| members.len() > 1 || calls[members[0]].contains(&members[0]);
    for member in components.into_iter().filter(is_cycle).flatten() {
        func(&mut items[member]).attrs |= Attrs::RECURSIVE;
    }
    let mut waiting: Vec<Option<&mut T>> = items.iter_mut().map(Some).collect();
    let mut take = |node: usize| waiting[node].take().expect("a search visits a node once");
    let levels = into_levels(postorder, calls, std::slice::from_ref);
    levels.into_iter().map(|level| level.into_iter().map(&mut take).collect()).collect()
}

/// Whether it calls a func value or an interface's method of its own type, as a closure or a tree's method that
/// recurses does. No graph of calls shows that.
pub fn may_call_itself_indirectly(func: &Func) -> bool {
    func.live_values().any(|call| {
        let receivers = match func[call].op {
            Op::ClosureCall => 0,
            Op::InterCall => 1,
            _ => return false,
        };
        func[call].aux.sig().is_some_and(|sig| {
            sig.results == func.sig.results && sig.params.get(receivers..) == func.sig.params.get(receivers..)
        })
    })
}

/// Each group of functions that call each other is above all its other callees.
pub fn component_levels(calls: &Graph) -> Vec<Vec<Vec<usize>>> {
    into_levels(Search::new(calls).components, calls, Vec::as_slice)
}

/// Puts each group one level above the highest earlier group that it calls.
fn into_levels<G>(groups: Vec<G>, calls: &Graph, members: fn(&G) -> &[usize]) -> Vec<Vec<G>> {
    let (mut heights, mut levels) = (vec![None; calls.len()], Vec::new());
    for group in groups {
        let callees = members(&group).iter().flat_map(|&node| &calls[node]);
        let height = callees.filter_map(|&callee| heights[callee]).max().map_or(0, |below| below + 1);
        for &node in members(&group) {
            heights[node] = Some(height);
        }
        if height == levels.len() {
            levels.push(Vec::new());
        }
        levels[height].push(group);
    }
    levels
}

#[cfg(test)]
mod tests {
    use ingot_ops::Arch;

    use super::*;

    fn calls() -> Vec<Vec<usize>> {
        vec![vec![1, 4], vec![2], vec![1, 3], vec![], vec![4]]
    }

    #[test]
    fn a_cycle_is_marked_and_cut_once() {
        let func = ingot_ssa::parse("f.ssa".into(), "func f() {\nRet\n}", Arch::Generic).unwrap().remove(0);
        let mut items = Vec::from_iter((0..5).map(|node| (node, func.clone())));
        let levels = callees_first(&mut items, &calls(), |item| &mut item.1);
        let nodes = levels.iter().map(|level| Vec::from_iter(level.iter().map(|item| item.0)));
        assert_eq!(Vec::from_iter(nodes), [vec![3, 4], vec![2], vec![1], vec![0]]);
        let marks = items.iter().map(|item| item.1.attrs.contains(Attrs::RECURSIVE));
        assert_eq!(Vec::from_iter(marks), [false, true, true, false, true]);
    }

    #[test]
    fn a_cycle_is_one_component() {
        assert_eq!(component_levels(&calls()), [vec![vec![3], vec![4]], vec![vec![2, 1]], vec![vec![0]]]);
    }
}
