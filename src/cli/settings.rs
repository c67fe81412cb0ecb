//! `version` and `env`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ingot_driver::Cache;
use ingot_load::{Env, Error, Target, Toolchain};

use super::args::EnvArgs;
use super::{Outcome, go_command};

const CACHE: &str = "INGOT_CACHE";

pub fn version() -> Outcome {
    let (os, arch) = Target::host();
    Ok(writeln!(io::stdout(), "ingot version {} {os}/{arch}", env!("CARGO_PKG_VERSION"))?)
}

/// The go command's settings, and ingot's own.
pub fn env(env: &Env, EnvArgs { json, names }: &EnvArgs) -> Outcome {
    let answer = go_command::ask(Toolchain::local_go_command(env)?.args(["env", "-json", "--"]).args(names))?;
    let mut values: BTreeMap<String, String> = serde_json::from_str(&answer).map_err(Error::new)?;
    if names.is_empty() || values.contains_key(CACHE) {
        values.insert(CACHE.to_owned(), Cache::locate(env)?.root().display().to_string());
    }
    let mut out = io::stdout().lock();
    match &names[..] {
        _ if *json => super::list::write_json(&mut out, &values)?,
        [] => values.iter().try_for_each(|(name, value)| writeln!(out, "{name}='{}'", value.replace('\'', r"'\''")))?,
        _ => names.iter().try_for_each(|name| writeln!(out, "{}", values.get(name).map_or("", String::as_str)))?,
    }
    Ok(())
}
