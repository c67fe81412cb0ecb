//! The op tables, read once.

use std::sync::LazyLock;

use ingot_base::word_size;
use ingot_ops::{Arch, OpInfo, TABLES};
use ingot_rulegen::meaning::Language;
use ingot_rulegen::table::Table;

/// By the number of the architecture.
static LANGUAGES: LazyLock<Vec<Language>> = LazyLock::new(|| {
    let checked = "the tables were checked when ingot was built";
    let tables: Vec<Table> = TABLES.iter().map(|(arch, text)| Table::parse(arch, arch, text).expect(checked)).collect();
    tables.iter().map(|table| Language::new(&tables, &table.arch).expect(checked)).collect()
});

/// The generic ops where a word has 32 bits.
static NARROW: LazyLock<Language> = LazyLock::new(|| LANGUAGES[Arch::Generic as usize].clone().narrowed());

/// The language that gives an op or a kind of block its meaning, with the words of the current session.
pub fn language_of(info: &OpInfo) -> &'static Language {
    if info.is_generic() && word_size() < 8 { &NARROW } else { &LANGUAGES[info.arch as usize] }
}
