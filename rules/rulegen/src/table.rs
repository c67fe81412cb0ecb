//! Op tables, as `src/backend/ops/README.md` describes them.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use crate::source::{self, Error, Line, Place};

/// Declares an enum whose variants are spelled in tables.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* }

        impl $name {
            fn parse(text: &str) -> Result<$name, String> {
                match text {
                    $($text => Ok($name::$variant),)*
                    _ => Err(format!("`{text}` is not one of {}", [$($text),*].join(", "))),
                }
            }
        }
    };
}

spelled! {
    /// What an argument or a result may be.
    Operand {
        Void "Void", Bool "Bool", I8 "I8", I16 "I16", I32 "I32", I64 "I64", F32 "F32", F64 "F64", Ptr "Ptr",
        Word "Word", Mem "Mem", Flags "Flags", Tuple "Tuple", Any "Any", Reg "Reg", Vec "Vec", Vector "Vector",
    }
}

spelled! {
    AuxIntKind {
        Bool "bool", Int8 "int8", Int16 "int16", Int32 "int32", Int64 "int64", Uint8 "uint8", Uint64 "uint64",
        Float32 "float32", Float64 "float64", ValAndOff "ValAndOff",
    }
}

spelled! {
    AuxKind { Sym "Sym", Slot "Slot", Layout "Layout", Call "Call", Sig "Sig", Closure "Closure", Itab "Itab", }
}

/// An op or a block kind.
#[derive(Clone, Debug)]
pub struct Row {
    pub place: Place,
    /// The table's name: `generic`, `amd64`.
    pub arch: String,
    pub name: String,
    pub aux_int: Option<(String, AuxIntKind)>,
    pub aux: Option<(String, AuxKind)>,
    pub args: Vec<(String, Operand)>,
    /// The argument that stands for any number of them.
    pub variadic: Option<usize>,
    pub result: Operand,
    /// The parts of a `Tuple` result.
    pub pair: Option<[Operand; 2]>,
    /// What `SelectN` reads of an op of type `Mem` that has a meaning.
    pub yields: Option<Operand>,
    /// A bare word has an empty value.
    pub attributes: Vec<(String, String)>,
    pub meaning: Option<String>,
}

impl Row {
    pub fn is_generic(&self) -> bool {
        self.arch == GENERIC
    }

    pub fn has(&self, attribute: &str) -> bool {
        self.attribute(attribute).is_some()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn takes_memory(&self) -> bool {
        self.args.last().is_some_and(|(_, operand)| *operand == Operand::Mem) && self.name != "SelectN"
    }

    /// Its name in the generated enum.
    pub fn variant(&self) -> String {
        if self.is_generic() { self.name.clone() } else { format!("{}{}", capitalised(&self.arch), self.name) }
    }
}

pub const GENERIC: &str = "generic";

pub fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// One `.ops` file, or all those of one architecture.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub arch: String,
    /// The names of its files, if it was read from a folder.
    pub files: Vec<String>,
    /// Its processor's words have 32 bits.
    pub is_narrow: bool,
    pub ops: Vec<Row>,
    pub blocks: Vec<Row>,
    /// The text after each `def`.
    pub definitions: Vec<Line>,
}

impl Table {
    pub fn parse(arch: &str, file: &str, text: &str) -> Result<Table, Error> {
        let mut table = Table { arch: arch.to_string(), ..Table::default() };
        let mut seen = HashSet::new();
        for line in source::logical_lines(file, text, continues)? {
            if line.text == "word 32" {
                table.is_narrow = true;
                continue;
            }
            if let Some(text) = line.text.strip_prefix("def ") {
                table.definitions.push(Line { text: text.to_string(), place: line.place });
                continue;
            }
            let (is_block, text) = line.text.strip_prefix("block ").map_or((false, &*line.text), |text| (true, text));
            let row = parse_row(arch, &line.place, text, is_block).map_err(|message| line.place.error(message))?;
            if !seen.insert((is_block, row.name.clone())) {
                return Err(line.place.error(format!("{} is declared twice", row.name)));
            }
            if is_block { table.blocks.push(row) } else { table.ops.push(row) }
        }
        Ok(table)
    }
}

pub(crate) fn continues(so_far: &str, next: &str) -> bool {
    source::has_open_bracket(so_far)
        || next.starts_with('=')
        || ["=", ";", ",", "&&", "||"].iter().any(|end| so_far.ends_with(end))
}

fn parse_row(arch: &str, place: &Place, text: &str, is_block: bool) -> Result<Row, String> {
    let (head, meaning) = text.split_once(" = ").map_or((text, None), |(head, meaning)| (head, Some(meaning)));
    let name_end = head.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(head.len());
    let (name, mut rest) = head.split_at(name_end);
    if !name.starts_with(|c: char| c.is_ascii_uppercase()) {
        return Err("a row starts with a capitalised name, `block`, `def` or `for`".to_string());
    }
    let aux_int = bracketed(&mut rest, '[', ']')?.map(|text| typed(text, AuxIntKind::parse)).transpose()?;
    let aux = bracketed(&mut rest, '{', '}')?.map(|text| typed(text, AuxKind::parse)).transpose()?;
    let list: Vec<&str> =
        bracketed(&mut rest, '(', ')')?.into_iter().flat_map(|list| list.split_terminator(',')).collect();
    let variadic = list.iter().position(|arg| arg.ends_with("..."));
    let args = list.iter().map(|arg| typed(arg.trim_end_matches("..."), Operand::parse)).collect::<Result<_, _>>()?;
    let (result, pair) = if is_block { (Operand::Void, None) } else { parse_result(&mut rest)? };
    let attributes: Vec<(String, String)> =
        (rest.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, ""))))
            .map(|(key, value)| (key.to_string(), value.to_string()))
            .collect();
    let yields =
        attributes.iter().find(|(key, _)| key == "yields").map(|(_, kind)| Operand::parse(kind)).transpose()?;
    let (place, arch, name) = (place.clone(), arch.to_string(), name.to_string());
    let meaning = meaning.map(|meaning| meaning.trim().to_string());
    Ok(Row { place, arch, name, aux_int, aux, args, variadic, result, pair, yields, attributes, meaning })
}

fn parse_result(rest: &mut &str) -> Result<(Operand, Option<[Operand; 2]>), String> {
    *rest = rest.trim_start().strip_prefix("->").ok_or("expected `->` and the result")?.trim_start();
    if let Some(pair) = bracketed(rest, '(', ')')? {
        let (first, second) = pair.split_once(',').ok_or("a result in brackets is a pair")?;
        return Ok((Operand::Tuple, Some([Operand::parse(first.trim())?, Operand::parse(second.trim())?])));
    }
    let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
    *rest = after;
    Ok((Operand::parse(word)?, None))
}

/// Takes a bracketed part, if there is one, off the front of `rest`.
fn bracketed<'a>(rest: &mut &'a str, open: char, close: char) -> Result<Option<&'a str>, String> {
    let Some(opened) = rest.trim_start().strip_prefix(open) else { return Ok(None) };
    let (inside, after) = opened.split_once(close).ok_or_else(|| format!("{open} is not closed"))?;
    *rest = after;
    Ok(Some(inside))
}

fn typed<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<(String, T), String> {
    let (name, kind) = text.split_once(':').ok_or_else(|| format!("expected `name: type`, found `{}`", text.trim()))?;
    Ok((name.trim().to_string(), parse(kind.trim())?))
}

/// Reads every `.ops` file of a folder, the generic table first. `amd64_vectors.ops` continues `amd64.ops`.
pub fn read_tables(folder: &Path) -> Result<Vec<Table>, Box<dyn std::error::Error>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files.extend(entry?.file_name().into_string().ok().filter(|name| name.ends_with(".ops")));
    }
    files.sort_by_key(|file| (!file.starts_with(GENERIC), file.clone()));
    let mut tables: Vec<Table> = Vec::new();
    for file in files {
        let arch = file.split(['_', '.']).next().unwrap_or_default();
        let part = Table::parse(arch, &format!("src/backend/ops/{file}"), &fs::read_to_string(folder.join(&file))?)?;
        match tables.last_mut().filter(|table| table.arch == arch) {
            Some(table) => {
                table.ops.extend(part.ops);
                table.blocks.extend(part.blocks);
                table.definitions.extend(part.definitions);
                table.files.push(file);
            }
            None => tables.push(Table { files: vec![file], ..part }),
        }
    }
    Ok(tables)
}
