//! The go command's settings: the environment, then the file that `go env -w` writes, then `$GOROOT/go.env`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::installations;

#[derive(Clone, Debug, Default)]
pub struct Env {
    values: BTreeMap<String, String>,
}

impl Env {
    pub fn from_process() -> Env {
        let mut env: Env = std::env::vars_os()
            .filter_map(|(key, value)| Some((key.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        if let Some(path) = env.settings_file() {
            env.add_defaults(&path);
        }
        if let Some(root) = installations::local(&env) {
            env.add_defaults(&root.join("go.env"));
            // The search may have cost a process, and is not to be repeated.
            env.values.extend(root.to_str().map(|root| ("GOROOT".to_owned(), root.to_owned())));
        }
        env
    }

    /// For building a program that is to run on this machine.
    pub fn for_host(mut self) -> Env {
        self.values.retain(|key, _| key != "GOOS" && key != "GOARCH");
        self
    }

    fn add_defaults(&mut self, file: &Path) {
        let text = fs::read_to_string(file).unwrap_or_default();
        for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
            if self.get(key).is_none() {
                self.values.insert(key.to_owned(), value.to_owned());
            }
        }
    }

    /// An empty value counts as none, as it does for the go command.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// One of those in `GODEBUG`.
    pub fn debug_setting(&self, key: &str) -> Option<&str> {
        self.get("GODEBUG")?.rsplit(',').find_map(|setting| setting.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from)
    }

    pub fn path_list(&self, key: &str) -> Vec<PathBuf> {
        self.get(key)
            .map(|list| std::env::split_paths(list).filter(|path| path.is_absolute()).collect())
            .unwrap_or_default()
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    pub fn gopath(&self) -> Vec<PathBuf> {
        match self.get("GOPATH") {
            Some(_) => self.path_list("GOPATH"),
            None => self.home().map(|home| home.join("go")).into_iter().collect(),
        }
    }

    pub(crate) fn check_gopath(&self) -> Result<()> {
        let mut entries = std::env::split_paths(self.get("GOPATH").unwrap_or_default());
        match entries.find(|entry| entry.is_relative() && entry != Path::new("")) {
            Some(entry) => Err(Error::new(format_args!("GOPATH entry is relative; must be absolute path: {entry:?}"))),
            None => Ok(()),
        }
    }

    pub fn module_cache(&self) -> Option<PathBuf> {
        self.path("GOMODCACHE").or_else(|| Some(self.gopath().first()?.join("pkg/mod")))
    }

    /// Where the system keeps the user's caches.
    pub fn cache_home(&self) -> Option<PathBuf> {
        self.user_folder("LocalAppData", "Library/Caches", "XDG_CACHE_HOME", ".cache")
    }

    fn settings_file(&self) -> Option<PathBuf> {
        match self.get("GOENV") {
            Some("off") => None,
            Some(path) => Some(path.into()),
            None => Some(
                self.user_folder("AppData", "Library/Application Support", "XDG_CONFIG_HOME", ".config")?
                    .join("go/env"),
            ),
        }
    }

    fn user_folder(&self, windows_key: &str, macos: &str, xdg_key: &str, unix: &str) -> Option<PathBuf> {
        match std::env::consts::OS {
            "windows" => self.path(windows_key),
            "macos" => Some(self.home()?.join(macos)),
            _ => self.path(xdg_key).or_else(|| Some(self.home()?.join(unix))),
        }
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Env {
        Env { values: pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect() }
    }
}

/// Keeps `.` and its like on `PATH` from finding a program in the folder of a package.
pub fn search_absolute_folders(command: &mut std::process::Command) -> &mut std::process::Command {
    let Some(path) = std::env::var_os("PATH") else { return command };
    let absolute = std::env::join_paths(std::env::split_paths(&path).filter(|folder| folder.is_absolute()));
    command.env("PATH", absolute.expect("the folders come from a list"))
}
