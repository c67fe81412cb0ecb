//! Those flags of Go's linker that ingot's takes too.

use ingot_link::LinkMode;

use crate::split_quoted;

/// What `-B` asks for.
#[derive(Debug, Default, PartialEq)]
pub enum GnuBuildId {
    #[default]
    FromGoBuildId,
    None,
    Given(Vec<u8>),
}

const MAX_GNU_BUILD_ID: usize = 32;

#[derive(Debug, Default, PartialEq)]
pub struct LinkFlags {
    /// The last `-buildmode`.
    pub mode: Option<String>,
    pub link_mode: LinkMode,
    pub race: bool,
    pub omits_symbols: bool,
    /// By default, as the symbols go.
    pub omits_dwarf: Option<bool>,
    pub leaves_dwarf_uncompressed: bool,
    pub allows_any_linkname: bool,
    pub forbids_loader: bool,
    pub binds_now: bool,
    /// The import path, the variable and its value.
    pub strings: Vec<(String, String, String)>,
    pub build_id: String,
    pub gnu_build_id: GnuBuildId,
    pub interpreter: Option<String>,
    pub library_path: Option<String>,
    /// The command line of the C compiler, and what follows its other arguments.
    pub compiler: Vec<String>,
    pub compiler_flags: Vec<String>,
}

impl LinkFlags {
    /// `None` if any is unknown or malformed. Go's linker then gets them, and has its own word for a mistake.
    pub fn parse(words: &[String]) -> Option<LinkFlags> {
        let (mut flags, mut words) = (LinkFlags::default(), words.iter());
        while let Some(word) = words.next() {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-'))?;
            let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let is_on = || match attached {
                None | Some("1" | "t" | "T" | "true" | "TRUE" | "True") => Some(true),
                Some("0" | "f" | "F" | "false" | "FALSE" | "False") => Some(false),
                Some(_) => None,
            };
            let mut value = || attached.or_else(|| words.next().map(String::as_str));
            let unless_empty = |value: &str| Some(value.to_owned()).filter(|value| !value.is_empty());
            match name {
                "s" => flags.omits_symbols = is_on()?,
                "w" => flags.omits_dwarf = Some(is_on()?),
                "d" => flags.forbids_loader = is_on()?,
                "race" => flags.race = is_on()?,
                "bindnow" => flags.binds_now = is_on()?,
                "compressdwarf" => flags.leaves_dwarf_uncompressed = !is_on()?,
                "checklinkname" => flags.allows_any_linkname = !is_on()?,
                "X" => {
                    let (target, text) = value()?.split_once('=')?;
                    let (path, variable) = target.rsplit_once('.')?;
                    flags.strings.push((path.to_owned(), variable.to_owned(), text.to_owned()));
                }
                "buildmode" => flags.mode = Some(value()?.to_owned()),
                "linkmode" => {
                    flags.link_mode = match value()? {
                        "auto" => LinkMode::Automatic,
                        "internal" => LinkMode::Internal,
                        "external" => LinkMode::External,
                        _ => return None,
                    }
                }
                "buildid" => flags.build_id = value()?.to_owned(),
                "B" => flags.gnu_build_id = gnu_build_id(value()?)?,
                "I" => flags.interpreter = unless_empty(value()?),
                "r" => flags.library_path = unless_empty(value()?),
                "extld" => flags.compiler = split_quoted(value()?).ok().filter(|words| !words.is_empty())?,
                "extldflags" => flags.compiler_flags = split_quoted(value()?).ok()?,
                _ => return None,
            }
        }
        Some(flags)
    }
}

fn gnu_build_id(text: &str) -> Option<GnuBuildId> {
    match text {
        "" | "gobuildid" => Some(GnuBuildId::FromGoBuildId),
        "none" => Some(GnuBuildId::None),
        _ => {
            hex::decode(text.strip_prefix("0x")?).ok().filter(|id| id.len() <= MAX_GNU_BUILD_ID).map(GnuBuildId::Given)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<LinkFlags> {
        LinkFlags::parse(&split_quoted(text).unwrap())
    }

    #[test]
    fn a_value_is_attached_or_the_next_word_but_a_switch_takes_no_next_word() {
        let flags = parse("-s --w=0 -X 'a.b/c.v=x=y z' -extldflags=-static -B 0x01ff -linkmode external").unwrap();
        assert_eq!((flags.omits_symbols, flags.omits_dwarf, flags.link_mode), (true, Some(false), LinkMode::External));
        assert_eq!(flags.strings, [("a.b/c".into(), "v".into(), "x=y z".into())]);
        assert_eq!(
            (flags.compiler_flags, flags.gnu_build_id),
            (vec!["-static".into()], GnuBuildId::Given(vec![1, 255]))
        );
    }

    #[test]
    fn what_is_unknown_or_malformed_is_left_to_the_other_linker() {
        for text in ["-s false", "-dumpdep", "-X main", "-X", "-B 0x1", "-linkmode=both", "-w=maybe"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
