//! The characters beyond ASCII that identifiers may have.

use unicode_17::UnicodeGeneralCategory;

use crate::GoVersion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Letter,
    Digit,
    Other,
}

/// What a release's compiler makes of a character, whatever the file's language version.
pub fn class(c: char, release: GoVersion) -> Class {
    if release >= GoVersion(27) { in_unicode_17(c) } else { in_unicode_15(c) }
}

fn in_unicode_15(c: char) -> Class {
    use unicode_15::GeneralCategory::*;
    match unicode_15::get_general_category(c) {
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => Class::Letter,
        DecimalNumber => Class::Digit,
        _ => Class::Other,
    }
}

fn in_unicode_17(c: char) -> Class {
    use unicode_17::GeneralCategory::*;
    match c.general_category() {
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => Class::Letter,
        DecimalNumber => Class::Digit,
        _ => Class::Other,
    }
}
