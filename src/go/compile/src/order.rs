//! Callees before callers, in levels whose members can be worked on at once.

/// The callees of each function, all as indices into this list.
pub(crate) type CallGraph = [Vec<usize>];

const UNVISITED: usize = usize::MAX;

/// Each function is above its callees, except along the one call that closes each cycle.
pub(crate) fn levels(graph: &CallGraph) -> Vec<Vec<usize>> {
    let mut heights = vec![None; graph.len()];
    let mut levels = Vec::new();
    for node in Search::new(graph).postorder {
        let height = graph[node].iter().filter_map(|&callee| heights[callee]).max().map_or(0, |below| below + 1);
        heights[node] = Some(height);
        add_at(&mut levels, height, node);
    }
    levels
}

/// Each group of functions that call each other is above all its other callees.
pub(crate) fn component_levels(graph: &CallGraph) -> Vec<Vec<Vec<usize>>> {
    let mut heights = vec![None; graph.len()];
    let mut levels = Vec::new();
    for component in Search::new(graph).components {
        let callees = component.iter().flat_map(|&node| &graph[node]);
        let height = callees.filter_map(|&callee| heights[callee]).max().map_or(0, |below| below + 1);
        component.iter().for_each(|&node| heights[node] = Some(height));
        add_at(&mut levels, height, component);
    }
    levels
}

/// The functions that may come to call themselves.
pub(crate) fn on_cycles(graph: &CallGraph) -> impl Iterator<Item = usize> {
    let is_cycle = |members: &Vec<usize>| members.len() > 1 || graph[members[0]].contains(&members[0]);
    Search::new(graph).components.into_iter().filter(is_cycle).flatten()
}

fn add_at<T>(levels: &mut Vec<Vec<T>>, height: usize, item: T) {
    levels.resize_with(levels.len().max(height + 1), Vec::new);
    levels[height].push(item);
}

/// Tarjan's search for strongly connected components, without recursion.
struct Search {
    postorder: Vec<usize>,
    /// Callees first.
    components: Vec<Vec<usize>>,
}

impl Search {
    fn new(graph: &CallGraph) -> Search {
        const FINISHED: usize = UNVISITED - 1;
        let mut search = Search { postorder: Vec::new(), components: Vec::new() };
        // The lowest position in `open` that each node reaches.
        let mut lowest = vec![UNVISITED; graph.len()];
        let (mut open, mut path) = (Vec::new(), Vec::new());
        for root in 0..graph.len() {
            let mut next = (lowest[root] == UNVISITED).then_some(root);
            loop {
                if let Some(node) = next.take() {
                    lowest[node] = open.len();
                    path.push((node, open.len(), graph[node].iter()));
                    open.push(node);
                }
                let Some(&mut (node, position, ref mut callees)) = path.last_mut() else { break };
                next = callees.find(|&&callee| lowest[callee] == UNVISITED).copied();
                if next.is_some() {
                    continue;
                }
                path.pop();
                search.postorder.push(node);
                lowest[node] = graph[node].iter().map(|&callee| lowest[callee]).fold(position, usize::min);
                if lowest[node] == position {
                    let component: Vec<usize> = open.drain(position..).rev().collect();
                    component.iter().for_each(|&member| lowest[member] = FINISHED);
                    search.components.push(component);
                }
            }
        }
        search
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph() -> Vec<Vec<usize>> {
        vec![vec![1, 4], vec![2], vec![1, 3], vec![], vec![4]]
    }

    #[test]
    fn a_cycle_is_cut_once() {
        assert_eq!(levels(&graph()), [vec![3, 4], vec![2], vec![1], vec![0]]);
    }

    #[test]
    fn a_cycle_is_one_component() {
        assert_eq!(component_levels(&graph()), [vec![vec![3], vec![4]], vec![vec![2, 1]], vec![vec![0]]]);
    }
}
