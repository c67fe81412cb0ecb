//! Imports lead from one folder to the next, so loading them is serial. But a command mostly needs the folders that it
//! needed last time, and those can be examined on several threads beforehand.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use ingot_base::Session;
use rustc_hash::FxHashMap;

use crate::directory::Files;
use crate::{Context, Error, Graph};

/// With fewer, a thread would cost more than it saves.
const FOLDERS_PER_THREAD: usize = 50;
/// The kernel's locks keep more from being quicker.
const MAX_THREADS: usize = 8;

#[derive(Default)]
pub struct Ahead {
    /// The folders of last time, one on each line.
    list: String,
    examined: FxHashMap<OsString, Files>,
}

fn key(context: &Context) -> Vec<u8> {
    format!("folders {:?} {:?} {:?}", context.cwd, context.settings.patterns, context.toolchain.root).into_bytes()
}

impl Ahead {
    /// For the packages on the command line. A fault is left to be found again if its folder is still needed.
    pub fn examine(context: &Context) -> Ahead {
        let list = context.settings.memory.as_ref().and_then(|memory| memory.recall(&key(context)));
        let list = String::from_utf8(list.unwrap_or_default()).unwrap_or_default();
        let folders = Vec::from_iter(list.lines());
        let most =
            context.settings.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let threads = (folders.len() / FOLDERS_PER_THREAD).min(most).min(MAX_THREADS);
        let mut examined = FxHashMap::default();
        if threads > 1 {
            let (next, session) = (AtomicUsize::new(0), Session::current());
            let work = || {
                let mut found = Vec::new();
                while let Some(&folder) = folders.get(next.fetch_add(1, Ordering::Relaxed)) {
                    found.extend(Files::in_folder(folder.as_ref(), context).map(|files| (folder.into(), files)));
                }
                found
            };
            thread::scope(|scope| {
                let others = Vec::from_iter((1..threads).map(|_| scope.spawn(|| session.enter(work))));
                examined.extend(work());
                examined.extend(others.into_iter().flat_map(|other| other.join().unwrap_or_default()));
            });
        }
        Ahead { list, examined }
    }

    pub fn files_in(&mut self, folder: &Path, context: &Context) -> Result<Files, Vec<Error>> {
        self.examined.remove(folder.as_os_str()).map_or_else(|| Files::in_folder(folder, context), Ok)
    }

    pub fn note_for_next_time(&self, graph: &Graph, context: &Context) {
        let list = Vec::from_iter(graph.packages.values().filter_map(|package| package.dir.to_str())).join("\n");
        let is_worthwhile = graph.packages.len() >= 2 * FOLDERS_PER_THREAD && list != self.list;
        if let Some(memory) = context.settings.memory.as_ref().filter(|_| is_worthwhile) {
            memory.keep(&key(context), list.as_bytes());
        }
    }
}
