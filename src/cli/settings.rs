//! `version` and `env`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use ingot_driver::Cache;
use ingot_load::{Context, Env, Error, Target};

use super::args::{EnvArgs, LoadFlags};
use super::{Outcome, go_command, setup};

pub fn version() -> Outcome {
    let (os, arch) = Target::host();
    Ok(writeln!(io::stdout(), "ingot version {} {os}/{arch}", env!("CARGO_PKG_VERSION"))?)
}

pub fn env(env: Env, EnvArgs { json, names }: &EnvArgs) -> Outcome {
    let context = setup::context(env, &LoadFlags::default())?;
    let mut values = settings(&context)?;
    if !names.is_empty() {
        let mut value = |name: &String| match values.remove(name) {
            Some(value) => Ok(value),
            None => go_command::ask(context.toolchain.go_command().args(["env", name])).map(|it| it.trim_end().into()),
        };
        values = names.iter().map(|name| Ok((name.clone(), value(name)?))).collect::<Result<_, Error>>()?;
    }
    let mut out = io::stdout().lock();
    match &names[..] {
        _ if *json => super::list::write_json(&mut out, &values)?,
        [] => values.iter().try_for_each(|(name, value)| writeln!(out, "{name}='{}'", value.replace('\'', r"'\''")))?,
        _ => names.iter().try_for_each(|name| writeln!(out, "{}", values[name]))?,
    }
    Ok(())
}

/// Those that ingot decides itself.
fn settings(context: &Context) -> Result<BTreeMap<String, String>, Error> {
    let Context { env, target, toolchain, .. } = context;
    let (host_os, host_arch) = Target::host();
    let words = [
        ("CGO_ENABLED", if target.cgo { "1" } else { "0" }),
        ("GOARCH", target.arch),
        ("GOEXE", target.executable_suffix()),
        ("GOHOSTARCH", host_arch),
        ("GOHOSTOS", host_os),
        ("GOOS", target.os),
        ("GOVERSION", &toolchain.version),
        (target.level_variable(), target.level),
    ];
    let passed_on = ["GO111MODULE", "GOBIN", "GOFLAGS"].map(|name| (name, env.get(name).unwrap_or_default()));
    let paths = [
        ("GOMOD", context.go_mod()),
        ("GOMODCACHE", env.module_cache()),
        ("GOPATH", std::env::join_paths(env.gopath()).ok().map(PathBuf::from)),
        ("GOROOT", Some(toolchain.root.clone())),
        ("GOTOOLDIR", Some(toolchain.tool_dir())),
        ("GOWORK", context.go_work().map(PathBuf::from)),
        ("INGOT_CACHE", Some(Cache::locate(env)?.root().to_owned())),
    ];
    let words = words.into_iter().chain(passed_on).map(|(name, word)| (name, word.to_owned()));
    let paths = paths.map(|(name, path)| (name, path.unwrap_or_default().display().to_string()));
    Ok(words.chain(paths).map(|(name, value)| (name.to_owned(), value)).collect())
}
