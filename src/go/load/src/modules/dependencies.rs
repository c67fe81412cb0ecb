//! The go command's answers on where the packages of other modules are. They are remembered under the files and
//! settings that decide them, so that a build starts no process unless one of those has changed or an import is new.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::go_list::{GoList, Listed};
use super::{MainModules, Module};
use crate::error::{Error, Result};
use crate::{Disk, Env, Settings, Toolchain};

/// Keeps values from one build to the next. It may forget any.
pub trait Memory: Debug + Send + Sync {
    fn recall(&self, key: &[u8]) -> Option<Vec<u8>>;
    fn keep(&self, key: &[u8], value: &[u8]);
}

/// A file's size and time, if it exists.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

/// What is remembered. It has only packages with which the go command found no fault.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Answers {
    /// The path of each package's module.
    providers: BTreeMap<String, String>,
    modules: BTreeMap<String, Arc<Module>>,
    /// It holds while these files stay as they were.
    witnesses: BTreeMap<PathBuf, Stamp>,
}

#[derive(Debug, Default)]
struct State {
    /// None until the go command has accepted go.mod and go.sum as they are.
    answers: Option<Answers>,
    /// What the go command has said in this process, with the module of a package that it found all the same.
    faults: BTreeMap<String, (String, Option<Arc<Module>>)>,
    has_asked_about_command: bool,
    failure: Option<Error>,
}

#[derive(Debug)]
pub struct Dependencies {
    go: GoList,
    settings: Settings,
    disk: Disk,
    deciding_files: Vec<PathBuf>,
    deciding_settings: String,
    state: Mutex<State>,
}

impl Dependencies {
    pub fn new(main: &MainModules, go: GoList, env: &Env, toolchain: &Toolchain, settings: &Settings) -> Dependencies {
        let deciding = (&toolchain.version, env.module_cache(), env.get("GOFLAGS"), settings.mod_flag);
        let mut dependencies = Dependencies {
            go,
            settings: settings.clone(),
            disk: main.disk.clone(),
            deciding_files: main.deciding_files(),
            deciding_settings: format!("{deciding:?}"),
            state: Mutex::default(),
        };
        dependencies.state.get_mut().answers = dependencies.recall();
        dependencies
    }

    fn key(&self) -> Vec<u8> {
        let mut key = self.deciding_settings.clone().into_bytes();
        for path in &self.deciding_files {
            let contents = self.disk.read(path).ok();
            key.extend(format!("\n{path:?} {:?}\n", contents.as_ref().map(Vec::len)).bytes());
            key.extend(contents.unwrap_or_default());
        }
        key
    }

    fn recall(&self) -> Option<Answers> {
        let answers: Answers = serde_json::from_slice(&self.settings.memory.as_ref()?.recall(&self.key())?).ok()?;
        answers.witnesses.iter().all(|(path, then)| stamp(path) == *then).then_some(answers)
    }

    /// Whether the go command accepts the module files.
    pub fn check(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.answers.is_none() { self.ask_about_command(&mut state) } else { Ok(()) }
    }

    /// The module that has a package.
    pub fn provider(&self, path: &str) -> Result<Arc<Module>> {
        let mut state = self.state.lock();
        if state.provider(path).is_none() {
            self.ask_about_command(&mut state)?;
        }
        if state.provider(path).is_none() {
            self.ask(&mut state, &[path.to_owned()], false)?;
        }
        state.provider(path).unwrap_or_else(|| Err(Error::new(format_args!("no module provides package {path}"))))
    }

    /// For a package whose surroundings suggest that an earlier answer may not hold: its fault, by the go command's
    /// word now.
    pub fn fault_of(&self, path: &str) -> Result<Option<String>> {
        let mut state = self.state.lock();
        self.ask_about_command(&mut state)?;
        Ok(state.faults.get(path).map(|(fault, _)| fault.clone()))
    }

    /// The import paths of the packages in other modules that a pattern or a folder names.
    pub fn matching(&self, pattern: &str) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for package in self.ask(&mut self.state.lock(), &[pattern.to_owned()], false)? {
            match package {
                Listed { dep_only: true, .. } | Listed { standard: true, .. } => {}
                Listed { module: None, error: Some(error), .. } => return Err(Error::new(error.err)),
                Listed { import_path, .. } => paths.push(import_path),
            }
        }
        Ok(paths)
    }

    /// One process answers for all that the command line names.
    fn ask_about_command(&self, state: &mut MutexGuard<State>) -> Result<()> {
        if !std::mem::replace(&mut state.has_asked_about_command, true) {
            self.ask(state, &self.settings.patterns, self.settings.with_tests)?;
        }
        state.failure.clone().map_or(Ok(()), Err)
    }

    fn ask(&self, state: &mut MutexGuard<State>, patterns: &[String], with_tests: bool) -> Result<Vec<Listed>> {
        if let Some(failure) = &state.failure {
            return Err(failure.clone());
        }
        let key = self.key();
        let listed = self.go.ask(patterns, with_tests).inspect_err(|error| state.failure = Some(error.clone()))?;
        state.answers.get_or_insert_default();
        listed.iter().filter(|package| !package.standard).for_each(|package| state.learn(package));
        // If the files have changed meanwhile, it is not known which of their states the answer is about.
        if let Some(memory) = self.settings.memory.as_ref().filter(|_| self.key() == key)
            && let Ok(answers) = serde_json::to_vec(&state.answers)
        {
            memory.keep(&key, &answers);
        }
        Ok(listed)
    }
}

impl State {
    fn provider(&self, path: &str) -> Option<Result<Arc<Module>>> {
        if let Some((fault, module)) = self.faults.get(path) {
            // The loader finds the faults of a package's own files too, and says where they are.
            return Some(module.clone().ok_or_else(|| Error::new(fault)));
        }
        let answers = self.answers.as_ref()?;
        Some(Ok(answers.modules[answers.providers.get(path)?].clone()))
    }

    fn learn(&mut self, Listed { import_path, dir, module, error, .. }: &Listed) {
        let answers = self.answers.get_or_insert_default();
        let provider = module.as_ref().filter(|_| dir.is_some()).map(|listed| {
            let known = answers.modules.entry(listed.path.clone()).or_insert_with(|| {
                answers.witnesses.extend(listed.witnesses().into_iter().map(|path| (path.clone(), stamp(&path))));
                listed.to_module().into()
            });
            known.clone()
        });
        match (error, provider) {
            (Some(error), provider) => {
                answers.providers.remove(import_path);
                self.faults.insert(import_path.clone(), (error.err.clone(), provider));
            }
            (None, Some(module)) => _ = answers.providers.insert(import_path.clone(), module.id.path.clone()),
            (None, None) => {}
        }
    }
}
