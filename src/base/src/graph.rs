//! Strongly connected components.

/// The successors of each node, all as indices into this list.
pub type Graph = [Vec<usize>];

/// What a depth-first search of a whole graph finds.
pub struct Search {
    /// Each node after its successors, except along the one edge that closes each cycle.
    pub postorder: Vec<usize>,
    /// Each after all the others that it leads to.
    pub components: Vec<Vec<usize>>,
}

impl Search {
    /// Tarjan's method, without recursion.
    pub fn new(graph: &Graph) -> Search {
        const UNVISITED: usize = usize::MAX;
        const FINISHED: usize = UNVISITED - 1;
        let mut search = Search { postorder: Vec::new(), components: Vec::new() };
        // `open` holds the visited nodes that have no component yet, and `lowest` the lowest position in it that each
        // is known to reach. A finished node's is too high to lower any other.
        let mut lowest = vec![UNVISITED; graph.len()];
        let (mut open, mut path) = (Vec::new(), Vec::new());
        for root in 0..graph.len() {
            let mut next = (lowest[root] == UNVISITED).then_some(root);
            loop {
                if let Some(node) = next {
                    lowest[node] = open.len();
                    path.push((node, open.len(), graph[node].iter()));
                    open.push(node);
                }
                let Some(&mut (node, position, ref mut successors)) = path.last_mut() else { break };
                next = successors.find(|&&successor| lowest[successor] == UNVISITED).copied();
                if next.is_some() {
                    continue;
                }
                path.pop();
                search.postorder.push(node);
                lowest[node] = graph[node].iter().map(|&successor| lowest[successor]).fold(position, usize::min);
                // A node that reaches nothing opened before it forms a component with all that is open after it.
                if lowest[node] == position {
                    let component: Vec<usize> = open.drain(position..).rev().collect();
                    for &member in &component {
                        lowest[member] = FINISHED;
                    }
                    search.components.push(component);
                }
            }
        }
        search
    }
}

/// The number of each node's component. Edges lead only to the same number or a lower one.
pub fn components(graph: &Graph) -> Vec<usize> {
    let mut numbers = vec![0; graph.len()];
    for (number, members) in Search::new(graph).components.into_iter().enumerate() {
        for member in members {
            numbers[member] = number;
        }
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::components;

    #[test]
    fn cycles_that_share_a_node_are_one_component() {
        assert_eq!(components(&[vec![1], vec![2, 3], vec![1], vec![2, 4], vec![], vec![3]]), [2, 1, 1, 1, 0, 3]);
    }
}
