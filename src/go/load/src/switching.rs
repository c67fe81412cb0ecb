//! Which toolchain `GOTOOLCHAIN` and the main module ask for, by the rules of <https://go.dev/doc/toolchain>.

use crate::error::{Error, Result};
use crate::modules::FullVersion;

/// The lines of the `go.work` or else the `go.mod`.
#[derive(Clone, Copy, Debug, Default)]
pub struct VersionLines<'a> {
    pub go: Option<&'a str>,
    pub toolchain: Option<&'a str>,
}

/// A toolchain other than the local one.
#[derive(Debug)]
pub struct Switch {
    pub name: String,
    /// What asks for it, for messages.
    pub cause: String,
    pub may_download: bool,
}

/// `setting` is the value of `GOTOOLCHAIN`, and `local` the version of the local toolchain.
pub fn switch(setting: &str, local: &str, lines: VersionLines) -> Result<Option<Switch>> {
    let (default, mode) = match setting.split_once('+') {
        None if matches!(setting, "auto" | "path") => ("local", Some(setting)),
        None => (setting, None),
        Some((default, mode)) => (default, Some(mode)),
    };
    let is_name = default.starts_with("go1") && FullVersion::parse(default).is_some() && !default.contains(['/', '\\']);
    if !(is_name || default == "local") || !matches!(mode, None | Some("auto" | "path")) {
        return Err(Error::new(format_args!(
            "invalid GOTOOLCHAIN={setting}: want auto, path, or local or a name such as go1.27.0 with or without +auto or +path"
        )));
    }
    let mut name = if is_name { default } else { local }.to_owned();
    let mut cause = format!("GOTOOLCHAIN asks for {name}");
    if mode.is_some() && lines.toolchain != Some("default") {
        let is_newer = |version: &str, name: &str| FullVersion::parse(version) > FullVersion::parse(name);
        if let Some(line) = lines.toolchain.filter(|line| is_newer(line, &name)) {
            (name, cause) = (line.to_owned(), format!("the toolchain line asks for {line}"));
        }
        if let Some(line) = lines.go.filter(|line| is_newer(line, &name)) {
            // `1.27` is a language, whose first release is `1.27.0`.
            let is_language = line.split('.').count() == 2 && !line.contains(char::is_alphabetic);
            name = format!("go{line}{}", if is_language { ".0" } else { "" });
            cause = format!("go.mod requires go >= {line}");
        }
    }
    Ok((name != local).then(|| Switch { name, cause, may_download: mode != Some("path") }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_wish_that_the_setting_admits_wins() {
        for (setting, go, toolchain, expected) in [
            ("local", "1.27", Some("go1.27.3"), None),
            ("auto", "1.26", None, None),
            ("auto", "1.26.2", Some("go1.26.3"), None),
            ("auto", "1.27", None, Some("go1.27.0")),
            ("path", "1.27rc1", None, Some("go1.27rc1")),
            ("local+auto", "1.27", Some("go1.27.3"), Some("go1.27.3")),
            ("auto", "1.27.4", Some("go1.27.3"), Some("go1.27.4")),
            ("auto", "1.27", Some("default"), None),
            ("go1.26.1", "1.27", None, Some("go1.26.1")),
            ("go1.26.5", "1.26", Some("go1.27.3"), None),
            ("go1.27.1+auto", "1.26", None, Some("go1.27.1")),
            ("go1.26.1+auto", "1.26.2", None, Some("go1.26.2")),
        ] {
            let switch = switch(setting, "go1.26.5", VersionLines { go: Some(go), toolchain }).unwrap();
            assert_eq!(switch.map(|switch| switch.name).as_deref(), expected, "{setting} {go} {toolchain:?}");
        }
    }

    #[test]
    fn a_malformed_setting_is_refused() {
        for setting in ["1.27.3", "newest", "go1.27.3+local", "auto+auto", "go1.27.3/../x"] {
            assert!(switch(setting, "go1.26.5", VersionLines::default()).is_err(), "{setting}");
        }
    }
}
