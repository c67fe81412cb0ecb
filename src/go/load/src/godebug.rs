//! The `GODEBUG` settings that a program starts with.

use std::collections::BTreeMap;
use std::fs;

use ingot_syntax::GoVersion;

use crate::error::{Error, Result};
use crate::locate::Location;
use crate::{Context, GoFile};

impl Context {
    /// The value of `runtime.godebugDefault` for a program whose `//go:debug` lines are in `files`.
    pub(crate) fn default_godebug(&self, program: &Location, files: &[GoFile]) -> Result<String> {
        let release = self.toolchain.release;
        let (mut version, from_module) = match self.modules() {
            _ if program.standard && program.path.starts_with("cmd/") => (release.version, &[][..]),
            // The main module is only there to fetch this one.
            _ if let Some(module) = program.module.as_ref().filter(|_| self.settings.module.is_some()) => {
                (module.language(), &[][..])
            }
            Some(modules) => modules.main.godebug().unwrap_or((release.version, &[])),
            None => (release.gopath_godebug, &[][..]),
        };
        let from_files = files.iter().flat_map(|file| &file.header.debug_settings);
        let mut places = BTreeMap::new();
        for (pos, setting) in from_files.clone() {
            let key = setting.split('=').next().unwrap_or_default();
            if let Some(first) = places.insert(key, pos) {
                return Err(Error::at(*pos, format_args!("repeated //go:debug for {key}; the first is at {first}")));
            }
        }
        let table = self.godebug_table()?;
        let mut settings = BTreeMap::from_iter(self.fips.is_some().then_some(("fips140", "on")));
        for (pos, setting) in from_module.iter().chain(from_files) {
            let fault = |cause| Error::at(*pos, format_args!("invalid godebug setting {setting}: {cause}"));
            match setting.split_once('=').ok_or_else(|| fault("want key=value"))? {
                _ if setting.contains([' ', '\t', ',']) => return Err(fault("want one key=value")),
                ("default", value) => {
                    version = GoVersion::parse(value).ok_or_else(|| fault("want a Go version"))?;
                    if version > release.version {
                        return Err(fault("newer than this Go"));
                    }
                }
                (key, value) if let Some((_, old)) = release.retired_godebug.iter().find(|it| it.0 == key) => {
                    if old.contains(&value) {
                        return Err(fault("Go has removed that behaviour"));
                    }
                    settings.insert(key, value);
                }
                (key, value) if table.iter().any(|known| known.name == key) => _ = settings.insert(key, value),
                _ => return Err(fault("unknown key")),
            }
        }
        for known in &table {
            if let Some((_, old)) = known.change.as_ref().filter(|(since, _)| *since > version) {
                settings.entry(&known.name).or_insert(old);
            }
        }
        Ok(settings.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","))
    }

    /// Patch releases add settings, so they are read from the installed Go, whose table has one on each line.
    fn godebug_table(&self) -> Result<Vec<KnownSetting>> {
        let path = self.toolchain.sources().join("internal/godebugs/table.go");
        let text = fs::read_to_string(&path).map_err(Error::io(&path))?;
        Ok(text.lines().filter(|line| !line.contains(", Removed: ")).filter_map(KnownSetting::parse).collect())
    }
}

struct KnownSetting {
    name: String,
    /// The version in which the default changed, and the value before.
    change: Option<(GoVersion, String)>,
}

impl KnownSetting {
    fn parse(line: &str) -> Option<KnownSetting> {
        let (fields, _) = line.trim_start().strip_prefix('{')?.split_once('}')?;
        let field = |key| fields.split(", ").find_map(|field| Some(field.strip_prefix(key)?.trim_matches('"')));
        let since = field("Changed: ").and_then(|minor| minor.parse().ok()).map(GoVersion);
        Some(KnownSetting { name: field("Name: ")?.to_owned(), change: since.zip(field("Old: ").map(str::to_owned)) })
    }
}
