//! What earlier builds have learnt from files, which holds while their stamps stay the same. There is one record for
//! the Go installation and one for each project. Folders are listed anew: not every file system dates their changes.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use ingot_syntax::Constraint;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Memory, Seen, Stamp};

/// A folder is forgotten once the record has been rewritten for this long without a visit to it.
const LIFETIME: Duration = Duration::from_hours(5 * 24);

/// One version of a file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Known {
    pub seen: Seen,
    pub learnt: std::sync::Mutex<Learnt>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Learnt {
    pub constraints: Option<Vec<Constraint>>,
    pub header: Option<Vec<u8>>,
    #[serde(skip)]
    pub is_unsaved: bool,
}

impl Known {
    pub fn read(path: &Path) -> io::Result<(Arc<Known>, Option<Vec<u8>>)> {
        let (seen, bytes) = Seen::with_contents(path)?;
        let learnt = Learnt { is_unsaved: true, ..Learnt::default() }.into();
        Ok((Arc::new(Known { seen, learnt }), Some(bytes)))
    }

    pub fn learnt(&self) -> std::sync::MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// By name.
type Files = BTreeMap<String, Arc<Known>>;

#[derive(Serialize, Deserialize)]
struct StoredFolder<'a> {
    path: &'a str,
    last_visit: SystemTime,
    files: &'a [u8],
}

#[derive(Default)]
struct Tree {
    unvisited: FxHashMap<String, (SystemTime, Vec<u8>)>,
    visited: FxHashMap<String, Files>,
}

/// It is saved when it is dropped.
pub struct Index {
    memory: Arc<dyn Memory>,
    goroot: String,
    /// For the installation and for all else: the record's key and, once it is needed, the record.
    trees: [(Vec<u8>, Mutex<Option<Tree>>); 2],
}

impl Index {
    pub fn new(memory: Arc<dyn Memory>, goroot: &Path, project: &Path) -> Option<Index> {
        // Another ingot might read a file otherwise.
        let reader = Stamp::of(&std::env::current_exe().ok()?).ok()?;
        let trees = [("Go", goroot), ("project", project)]
            .map(|root| (format!("files {reader:?} {root:?}").into_bytes(), Mutex::default()));
        Some(Index { memory, goroot: goroot.to_str()?.to_owned(), trees })
    }

    fn in_folder<R>(&self, folder: &str, action: impl FnOnce(&mut Files) -> R) -> R {
        let (key, tree) = &self.trees[usize::from(!folder.starts_with(&self.goroot))];
        let lock = || {
            let read = || Tree::decode(&self.memory.recall(key).unwrap_or_default());
            MutexGuard::map(tree.lock(), |tree| tree.get_or_insert_with(read))
        };
        let stored = {
            let mut tree = lock();
            if let Some(files) = tree.visited.get_mut(folder) {
                return action(files);
            }
            tree.unvisited.remove(folder)
        };
        // Other threads go on meanwhile. One that wants the same folder will only read its files again.
        let files = stored.and_then(|(_, bytes)| postcard::from_bytes(&bytes).ok());
        action(lock().visited.entry(folder.to_owned()).or_insert(files.unwrap_or_default()))
    }

    /// With the contents, if the file had to be read.
    pub fn examine(&self, path: &Path) -> io::Result<(Arc<Known>, Option<Vec<u8>>)> {
        let Some((folder, name)) = path.to_str().and_then(|path| path.rsplit_once(MAIN_SEPARATOR)) else {
            return Known::read(path);
        };
        let earlier = self.in_folder(folder, |files| files.get(name).cloned());
        if let Some(known) = earlier.filter(|known| known.seen.is_current(path)) {
            return Ok((known, None));
        }
        let (known, bytes) = Known::read(path)?;
        if known.seen.stamp().is_some() {
            self.in_folder(folder, |files| files.insert(name.to_owned(), known.clone()));
        }
        Ok((known, bytes))
    }

    /// The name of a Go file that the folder once had.
    pub fn some_go_file(&self, folder: &Path) -> Option<String> {
        self.in_folder(folder.to_str()?, |files| files.keys().find(|name| name.ends_with(".go")).cloned())
    }
}

impl Tree {
    fn decode(bytes: &[u8]) -> Tree {
        let folders: Vec<StoredFolder> = postcard::from_bytes(bytes).unwrap_or_default();
        let unvisited = folders.into_iter().map(|it| (it.path.to_owned(), (it.last_visit, it.files.to_vec())));
        Tree { unvisited: unvisited.collect(), ..Tree::default() }
    }

    /// `None` if nothing has been learnt.
    fn encode(mut self) -> Option<Vec<u8>> {
        let has_news = |files: &Files| files.values().any(|known| known.learnt().is_unsaved);
        if !self.visited.values().any(has_news) {
            return None;
        }
        let now = SystemTime::now();
        self.unvisited.retain(|_, &mut (last_visit, _)| last_visit + LIFETIME > now);
        for (folder, mut files) in self.visited.into_iter().filter(|(_, files)| !files.is_empty()) {
            if has_news(&files) {
                files.retain(|name, known| known.learnt().is_unsaved || Path::new(&folder).join(name).exists());
            }
            self.unvisited.insert(folder, (now, postcard::to_stdvec(&files).ok()?));
        }
        let stored = self.unvisited.iter().map(|(path, (last_visit, files))| StoredFolder {
            path,
            last_visit: *last_visit,
            files,
        });
        postcard::to_stdvec(&Vec::from_iter(stored)).ok()
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        for (key, tree) in &mut self.trees {
            if let Some(bytes) = tree.get_mut().take().and_then(Tree::encode) {
                self.memory.keep(key, &bytes);
            }
        }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").finish_non_exhaustive()
    }
}
