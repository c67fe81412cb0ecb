//! Strongly connected components.

/// The number of each node's component. Edges lead only to the same number or a lower one.
pub fn components(successors: &[Vec<usize>]) -> Vec<usize> {
    const NONE: usize = usize::MAX;
    let mut component = vec![NONE; successors.len()];
    // Gabow's method: `pending` holds the visited nodes without a component, and `roots` the places in it at which
    // a component may still begin.
    let mut place = vec![NONE; successors.len()];
    let (mut pending, mut roots, mut walk) = (Vec::new(), Vec::new(), Vec::new());
    let mut count = 0;
    for start in 0..successors.len() {
        let mut entering = (place[start] == NONE).then_some(start);
        loop {
            if let Some(node) = entering.take() {
                place[node] = pending.len();
                roots.push(pending.len());
                pending.push(node);
                walk.push((node, successors[node].iter()));
            }
            let Some((node, rest)) = walk.last_mut() else { break };
            match rest.next() {
                Some(&next) if place[next] == NONE => entering = Some(next),
                Some(&next) if component[next] == NONE => while roots.pop_if(|root| *root > place[next]).is_some() {},
                Some(_) => {}
                None => {
                    if let Some(root) = roots.pop_if(|root| *root == place[*node]) {
                        pending.drain(root..).for_each(|member| component[member] = count);
                        count += 1;
                    }
                    walk.pop();
                }
            }
        }
    }
    component
}
