//! Translates the go command's way of writing flags into the parser's.
//!
//! There a flag has one dash or two, a switch may be given `=true` or `=false`, `GOFLAGS` supplies defaults, and
//! the first word that is no flag ends the flags, except for `test`.

use std::path::Path;

use clap::error::ErrorKind;
use clap::{Arg, Command};
use ingot_driver::split_quoted;
use ingot_load::is_this_program;

use super::args::FOR_TEST_BINARY;

/// The flags of the `testing` package, which it knows with `test.` in front.
const TEST_SWITCHES: &str = "artifacts benchmem failfast fullpath short";
const TEST_OPTIONS: &str = "bench benchtime blockprofile blockprofilerate count cpu cpuprofile fuzz fuzzminimizetime \
    fuzztime list memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel run shuffle skip \
    timeout trace";

/// The go command's flags that ingot lacks. They must not pass for a test's own, or be dropped from `GOFLAGS`.
const UNSUPPORTED: &str = "asan gccgoflags linkshared msan pkgdir toolexec";

struct Translator<'a> {
    command: &'a Command,
    flags: Vec<String>,
    operands: Vec<String>,
}

/// The arguments for the parser, the program's name included.
pub fn translate(mut cli: Command, words: &[String], defaults: &str) -> Result<Vec<String>, clap::Error> {
    cli.build();
    let program = vec![cli.get_name().to_owned()];
    let Some(command) = words.first().and_then(|name| cli.find_subcommand(name)).filter(|c| c.get_name() != "help")
    else {
        return Ok([&program, words].concat());
    };
    let mut translator = Translator { command, flags: Vec::new(), operands: Vec::new() };
    for word in split_quoted(defaults).map_err(|fault| translator.error(format!("GOFLAGS: {fault}")))? {
        translator.default_flag(&word)?;
    }
    let rest = words[1..].to_vec();
    if translator.is_test() { translator.test_arguments(rest) } else { translator.arguments(rest) }?;
    Ok([program, vec![words[0].clone()], translator.flags, vec!["--".to_owned()], translator.operands].concat())
}

pub fn split_flag(word: &str) -> Option<(&str, Option<&str>)> {
    let flag = word.strip_prefix("--").or(word.strip_prefix('-')).filter(|flag| !flag.is_empty())?;
    Some(flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))))
}

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

impl<'a> Translator<'a> {
    fn is_test(&self) -> bool {
        self.command.get_name() == "test"
    }

    fn find(&self, name: &str) -> Option<&'a Arg> {
        let is_named =
            |arg: &&Arg| arg.get_long() == Some(name) || arg.get_short().is_some_and(|c| name.chars().eq([c]));
        self.command.get_arguments().find(is_named)
    }

    fn error(&self, message: String) -> clap::Error {
        self.command.clone().error(ErrorKind::UnknownArgument, message)
    }

    /// A flag in `GOFLAGS` applies to the commands that know it.
    fn default_flag(&mut self, word: &str) -> Result<(), clap::Error> {
        let (name, value) =
            split_flag(word).ok_or_else(|| self.error(format!("GOFLAGS holds {word}, which is not a flag")))?;
        if !self.known_flag(name, value, &mut std::iter::empty())?
            && is_among(UNSUPPORTED, name)
            && self.find("gcflags").is_some()
        {
            return Err(self.error(format!("flag -{name} in GOFLAGS is not supported")));
        }
        Ok(())
    }

    fn arguments(&mut self, words: Vec<String>) -> Result<(), clap::Error> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match split_flag(&word) {
                Some((name, value)) if self.known_flag(name, value, &mut words)? => {}
                Some((name, _)) => return Err(self.error(format!("flag -{name} is not supported"))),
                None => self.operands.extend((word != "--").then_some(word).into_iter().chain(words.by_ref())),
            }
        }
        Ok(())
    }

    /// The packages are one run of words, before any unknown flag. A later word may be such a flag's value; otherwise
    /// it and all that follows are the test's.
    fn test_arguments(&mut self, words: Vec<String>) -> Result<(), clap::Error> {
        let mut words = words.into_iter();
        let (mut takes_operands, mut may_be_value, mut unknown) = (true, false, None);
        while let Some(word) = words.next() {
            let (flag, is_value) = (split_flag(&word), std::mem::take(&mut may_be_value));
            takes_operands &= flag.is_none() || self.operands.is_empty();
            match flag {
                Some(("args", None)) => break,
                Some((name, value)) if self.known_flag(name, value, &mut words)? => {}
                Some((name, _)) if is_among(UNSUPPORTED, name) => {
                    return Err(self.error(format!("flag -{name} is not supported")));
                }
                Some((_, value)) => {
                    (takes_operands, may_be_value) = (false, value.is_none());
                    self.for_test_binary(&word);
                    unknown.get_or_insert(word);
                }
                None if takes_operands && word != "--" => self.operands.push(word),
                None if is_value && word != "--" => self.for_test_binary(&word),
                None => {
                    self.for_test_binary(&word);
                    break;
                }
            }
        }
        words.for_each(|word| self.for_test_binary(&word));
        match unknown.filter(|_| self.flags.iter().any(|flag| flag == "-c")) {
            Some(flag) => Err(self.error(format!("unknown flag {flag} cannot be used with -c"))),
            None => Ok(()),
        }
    }

    /// Translates the flag if it is known, taking its value from `rest` if need be.
    fn known_flag(
        &mut self,
        name: &str,
        value: Option<&str>,
        rest: &mut dyn Iterator<Item = String>,
    ) -> Result<bool, clap::Error> {
        let name = if name == "test.v" && self.is_test() { "v" } else { name };
        if name == "toolexec" {
            // Naming no program, or ingot, asks for what happens anyway.
            let value = value.map(str::to_owned).or_else(|| rest.next()).unwrap_or_default();
            return Ok(value.is_empty()
                || Path::new(&value).file_stem() == Some("ingot".as_ref())
                || is_this_program(value.as_ref()));
        }
        let arg = self.find(name);
        let test_name = name.strip_prefix("test.").unwrap_or(name);
        let takes_value = match arg {
            Some(arg) => arg.get_action().takes_values(),
            None if self.is_test() && is_among(TEST_OPTIONS, test_name) => true,
            None if self.is_test() && is_among(TEST_SWITCHES, test_name) => false,
            None => return Ok(false),
        };
        let value = value.map(str::to_owned).or_else(|| {
            if takes_value && !arg.is_some_and(Arg::is_require_equals_set) {
                rest.next()
            } else {
                Some("true".to_owned())
            }
        });
        let value = value.ok_or_else(|| self.error(format!("flag -{name} needs a value")))?;
        let value = if takes_value { value } else { self.truth(name, &value)?.to_string() };
        let flag = format!("{}{name}", if name.len() == 1 { "-" } else { "--" });
        match value.as_str() {
            _ if arg.is_none() => self.for_test_binary(&format!("-test.{test_name}={value}")),
            _ if takes_value => self.flags.push(format!("{flag}={value}")),
            "true" => self.flags.push(flag),
            _ => self.flags.retain(|earlier| *earlier != flag),
        }
        Ok(true)
    }

    fn truth(&self, name: &str, value: &str) -> Result<bool, clap::Error> {
        match &*value.to_lowercase() {
            "true" | "t" | "1" => Ok(true),
            "false" | "f" | "0" => Ok(false),
            _ => Err(self.error(format!("flag -{name} takes true or false, not {value}"))),
        }
    }

    fn for_test_binary(&mut self, word: &str) {
        self.flags.push(format!("--{FOR_TEST_BINARY}={word}"));
    }
}
