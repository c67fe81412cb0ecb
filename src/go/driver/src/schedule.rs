//! Runs tasks that depend on each other, those on the longest remaining path first.

use std::collections::BinaryHeap;
use std::sync::OnceLock;

use ingot_base::Session;
use parking_lot::{Condvar, Mutex};

pub struct Task {
    /// The indices of earlier tasks.
    pub needs: Vec<usize>,
    pub cost: usize,
}

struct Board {
    /// By the cost of the longest path that starts with the task.
    ready: BinaryHeap<(usize, usize)>,
    unmet_needs: Vec<usize>,
    running: usize,
}

struct Scheduler {
    board: Mutex<Board>,
    changed: Condvar,
    dependents: Vec<Vec<usize>>,
    priorities: Vec<usize>,
}

/// A running task's means to let its dependents start before it ends. If it never does, they are skipped.
pub struct Turn<'a> {
    scheduler: &'a Scheduler,
    pub index: usize,
}

/// Returns when all that can run has run, on at most `threads` threads.
pub fn run(tasks: &[Task], threads: usize, work: impl Fn(&Turn) + Sync) {
    let scheduler = Scheduler::new(tasks);
    let worker = || {
        while let Some(turn) = scheduler.next() {
            work(&turn);
        }
    };
    let session = Session::current();
    std::thread::scope(|scope| {
        (1..threads.min(tasks.len())).for_each(|_| _ = scope.spawn(|| session.enter(worker)));
        worker();
    });
}

/// The results of independent tasks with these costs. Unlike those of a pool, they may wait for one another.
pub fn map<T: Send + Sync>(
    costs: impl Iterator<Item = usize>,
    threads: usize,
    work: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let tasks: Vec<_> = costs.map(|cost| Task { needs: Vec::new(), cost }).collect();
    let results: Vec<_> = tasks.iter().map(|_| OnceLock::new()).collect();
    run(&tasks, threads, |turn| _ = results[turn.index].set(work(turn.index)));
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

impl Scheduler {
    fn new(tasks: &[Task]) -> Scheduler {
        let mut dependents = vec![Vec::new(); tasks.len()];
        let mut priorities = vec![0; tasks.len()];
        for (index, task) in tasks.iter().enumerate().rev() {
            priorities[index] += task.cost;
            for &need in &task.needs {
                dependents[need].push(index);
                priorities[need] = priorities[need].max(priorities[index]);
            }
        }
        let unmet_needs: Vec<_> = tasks.iter().map(|task| task.needs.len()).collect();
        let ready = (0..tasks.len()).filter(|&index| unmet_needs[index] == 0).map(|index| (priorities[index], index));
        let board = Mutex::new(Board { ready: ready.collect(), unmet_needs, running: 0 });
        Scheduler { board, changed: Condvar::new(), dependents, priorities }
    }

    fn next(&self) -> Option<Turn<'_>> {
        let must_wait = |board: &mut Board| board.ready.is_empty() && board.running > 0;
        let mut board = self.board.lock();
        self.changed.wait_while(&mut board, must_wait);
        let (_, index) = board.ready.pop()?;
        board.running += 1;
        Some(Turn { scheduler: self, index })
    }
}

impl Turn<'_> {
    /// To be called at most once.
    pub fn release_dependents(&self) {
        let Scheduler { changed, dependents, priorities, .. } = self.scheduler;
        let mut board = self.scheduler.board.lock();
        for &dependent in &dependents[self.index] {
            board.unmet_needs[dependent] -= 1;
            if board.unmet_needs[dependent] == 0 {
                board.ready.push((priorities[dependent], dependent));
                changed.notify_one();
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut board = self.scheduler.board.lock();
        board.running -= 1;
        if board.running == 0 {
            self.scheduler.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order_of(threads: usize, failing: Option<usize>) -> Vec<usize> {
        let shapes = [(vec![], 5), (vec![], 1), (vec![1], 9), (vec![0, 2], 1)];
        let order = Mutex::new(Vec::new());
        run(&shapes.map(|(needs, cost)| Task { needs, cost }), threads, |turn| {
            order.lock().push(turn.index);
            if Some(turn.index) != failing {
                turn.release_dependents();
            }
        });
        order.into_inner()
    }

    #[test]
    fn the_longest_path_goes_first() {
        assert_eq!(order_of(1, None), [1, 2, 0, 3]);
    }

    #[test]
    fn a_failure_skips_only_its_dependents() {
        let mut ran = order_of(4, Some(1));
        ran.sort();
        assert_eq!(ran, [0, 1]);
    }
}
