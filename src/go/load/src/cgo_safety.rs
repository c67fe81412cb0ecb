//! The flags that a `#cgo` line may give. Building someone else's package must not run their code, as `-fplugin=` or
//! `@file` could make a tool do.

use regex_lite::Regex;

use crate::Context;
use crate::names::is_plain_argument;

const SAFE_FOR_COMPILER: &str = r"(?x)
    -[DU][A-Za-z_]\w*(=[^@]*)? | -[FI][^@-].* | -O\w* | -g[\w=-]* | -W[^@,]* | -Wa,-mbig-obj | -Wp,-[DU]\w+(=[^@,]*)?
  | --?std(lib)?=[\w+:]+ | -m[\w=.+,-]+ | -x[\w+-]+ | --sysroot=[^@-].* | --param=[\w=-]+
  | -f(no-)?(asynchronous-unwind-tables|blocks|builtin[\w-]*|canonical-system-headers|cf-protection[\w=]*|common
      |constant-cfstrings|data-sections|diagnostics-[\w=-]+|eliminate-unused-debug-types|exceptions|fast-math
      |fat-lto-objects|fp-contract=\w+|function-sections|(keep-)?inline[\w-]*|input-charset=\w[\w.:-]*|lto|math-errno
      |(macro-backtrace-limit|message-length)=\d+|modules|ms-extensions|objc-[\w-]+|omit-frame-pointer|openmp[\w-]*
      |permissive|pic|PIC|pie|PIE|plt|rtti|sanitize=[\w,-]+|sanitize-undefined-strip-path-components=-?\d+
      |(un)?signed-char|split-stack|stack-[\w=-]+|strict-\w+|template-depth[=-]\d+|tls-model=[\w-]+|tree-vectorize
      |unroll-loops|use-linker-plugin|visibility[\w=-]+|wrapv|(debug|file|macro)-prefix-map=[^@]+)
  | -(ansi|no-canonical-prefixes|pedantic|pedantic-errors|pipe|pthread|-?static|v|w)";
const SAFE_FOR_LINKER: &str = r"(?x)
    -[FLl][^@-].* | -O\w* | -g[\w=-]* | -m[\w=.+-]+ | -f(no-)?(pic|PIC|pie|PIE|lto|openmp(-simd)?|sanitize=[\w,-]+)
  | -(flat_namespace|headerpad_max_install_names|pic|PIC|pie|PIE|no-pie|pthread|rdynamic|shared|-?static[\w+-]*|v)
  | --?stdlib=[\w+]+ | --sysroot=[^@-].*
  | -Wl(,(-B(dynamic|static|symbolic[\w-]*) | -[Es] | -d[ny] | -O\d+ | -z,[\w=-]+ | -[LR][^,@-][^,]* | -e[=,]\w+
      | --?(rpath|rpath-link|R|framework|just-symbols|subsystem|syslibroot|undefined|wrap)[=,][^,@-][^,]*
      | -sectcreate(,[^,@-][^,]*){3} | -(berok|headerpad_max_install_names|search_paths_first|-?static)
      | --(no-)?(allow-[\w-]+|as-needed|export-dynamic|gc-sections|undefined|warn-[\w-]+|whole-archive)
      | --(start|end)-group | --(push|pop)-state | --(disable|enable)-new-dtags
      | --?(hash-style|unresolved-symbols)=[\w-]+))+
  | [\w/.].*\.(a|o|obj|dll|dylib|so|tbd)(\.[\d.]+)?";
/// They look like a library and a processor's option, but load code.
const LOOKALIKES: [&str; 2] = ["-lto_library", "-mllvm"];
/// Flags whose value is the next word.
const TAKE_VALUE: &str = "-D -F -I -L -U -arch -framework -include -isysroot -isystem -l --sysroot -target -x \
    -Wl,-R -Wl,-framework -Wl,--just-symbols -Wl,-rpath -Wl,-undefined";
/// Those that choose what is printed or where `.pc` files are. None names a program or a file to write.
const SAFE_FOR_PKG_CONFIG: &str = r"(?x)
    --(cflags|libs|print|list|keep-system|no|dont)(-[\w-]+)? | --(atleast(-pkgconfig)?|exact|max)-version=[\d.]+
  | --define-variable=\w+=[^@-]* | --with-path=[^@-].* | --(fragment-filter|maximum-traverse-depth|(prefix-)?variable)=\w+
  | --(define-prefix|env-only|exists|ignore-conflicts|internal-cflags|modversion|msvc-syntax|pure|shared|static|uninstalled)
  | --(errors-to-stdout|(short|silence)-errors)";

fn whole(pattern: &str) -> Result<Regex, regex_lite::Error> {
    Regex::new(&format!("^(?:{pattern})$"))
}

/// The first flag that is refused. `overrule` may decide for a flag, whether or not it is known to be harmless.
fn first_refused<'a>(verb: &str, words: &'a [String], overrule: impl Fn(&str) -> Option<bool>) -> Option<&'a String> {
    let safe = whole(if verb == "LDFLAGS" { SAFE_FOR_LINKER } else { SAFE_FOR_COMPILER });
    let safe = safe.expect("the pattern is valid");
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let is_admitted = match overrule(word) {
            Some(verdict) => verdict,
            None if TAKE_VALUE.split(' ').any(|flag| flag == word) => {
                words.next().is_some_and(|value| is_safe_value(word, value))
            }
            None => safe.is_match(word) && !LOOKALIKES.iter().any(|flag| word.starts_with(flag)),
        };
        if !is_admitted {
            return Some(word);
        }
    }
    None
}

fn is_safe_value(flag: &str, value: &str) -> bool {
    match value.strip_prefix("-Wl,").filter(|_| flag.starts_with("-Wl,")) {
        // A comma would start another flag of the linker's.
        Some(value) => is_plain_argument(value) && !value.contains(','),
        None => is_plain_argument(value),
    }
}

/// Whether all the flags are known to be harmless, whatever the environment permits.
pub fn are_ordinary_cgo_flags(verb: &str, words: &[String]) -> bool {
    first_refused(verb, words, |_| None).is_none()
}

impl Context {
    /// Refuses what is not known to be harmless, unless `CGO_<verb>_ALLOW` matches it.
    pub fn vet_cgo_flags(&self, verb: &str, words: &[String]) -> Result<(), String> {
        let from_env = |suffix| {
            let key = format!("CGO_{verb}_{suffix}");
            self.env.get(&key).map(whole).transpose().map_err(|error| format!("{key}: {error}"))
        };
        let rules = [(from_env("DISALLOW")?, false), (from_env("ALLOW")?, true)];
        let overrule =
            |word: &str| rules.iter().find_map(|(regex, verdict)| regex.as_ref()?.is_match(word).then_some(*verdict));
        match first_refused(verb, words, overrule) {
            Some(word) => Err(format!("invalid flag in #cgo {verb}: {word} (to permit it, set CGO_{verb}_ALLOW)")),
            None => Ok(()),
        }
    }
}

pub(crate) fn check_pkg_config(words: &[String]) -> Result<(), String> {
    let safe = whole(SAFE_FOR_PKG_CONFIG).expect("the pattern is valid");
    match words.iter().find(|word| !is_plain_argument(word) && !safe.is_match(word)) {
        Some(word) => Err(format!("invalid pkg-config argument {word}")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn ordinary_flags_are_admitted() {
        let compiler = "-O2 -target x -fmessage-length=0 -mfpmath=sse,387 -Wno-error=x --sysroot /s";
        let linker = "-lm --static -Wl,-rpath -Wl,/x -Wl,--subsystem,windows -Wl,--push-state,--as-needed";
        assert!(are_ordinary_cgo_flags("CFLAGS", &words(compiler)));
        assert!(are_ordinary_cgo_flags("LDFLAGS", &words(linker)));
        assert_eq!(check_pkg_config(&words("--static --define-variable=a=b zlib")), Ok(()));
    }

    #[test]
    fn flags_that_load_code_are_refused() {
        for line in ["-fplugin=x", "-mllvm=-load=x", "-I @x", "-target -fplugin=x", "-Wa,x", "-D"] {
            assert!(!are_ordinary_cgo_flags("CFLAGS", &words(line)), "{line}");
        }
        for line in ["-lto_library x.dylib", "-Wl,-lto_library x.dylib", "-Wl,-rpath -Wl,x,-plugin,y", "@x.o"] {
            assert!(!are_ordinary_cgo_flags("LDFLAGS", &words(line)), "{line}");
        }
        assert!(check_pkg_config(&words("--log-file=x")).is_err() && check_pkg_config(&words("@x")).is_err());
    }
}
