//! The ops and definitions that the rules of one architecture may name.

use std::collections::HashMap;

use super::{Elaborator, Item, NoHost, Problem, Scope, Sort, Term, Terms};
use crate::source::{Error, Line};
use crate::syntax::{Definition, Expr};
use crate::table::{Operand, Row, Table};

/// What is added later hides what was there under the same name.
#[derive(Clone, Debug, Default)]
pub struct Language {
    ops: HashMap<String, Row>,
    blocks: HashMap<String, Row>,
    definitions: HashMap<String, Definition>,
    /// A word has 32 bits.
    pub is_narrow: bool,
}

impl Language {
    /// The generic table with that of `arch` on top.
    pub fn new(tables: &[Table], arch: &str) -> Result<Language, Error> {
        let mut language = Language::default();
        for name in [crate::table::GENERIC, arch] {
            tables.iter().filter(|table| table.arch == name).try_for_each(|table| language.add_table(table))?;
        }
        Ok(language)
    }

    pub fn add_table(&mut self, table: &Table) -> Result<(), Error> {
        self.is_narrow |= table.is_narrow;
        self.ops.extend(table.ops.iter().map(|row| (row.name.clone(), row.clone())));
        self.blocks.extend(table.blocks.iter().map(|row| (row.name.clone(), row.clone())));
        self.add_definitions(&table.definitions)
    }

    pub fn add_definitions(&mut self, lines: &[Line]) -> Result<(), Error> {
        for line in lines {
            let definition = Definition::parse(&line.text).map_err(|message| line.place.error(message))?;
            self.definitions.insert(definition.name.clone(), definition);
        }
        Ok(())
    }

    /// Adds the definitions of a rule file. None may hide a built-in function, which meanings are written in, nor one that
    /// `is_taken`.
    pub fn add_helpers(&mut self, lines: &[Line], is_taken: impl Fn(&Language, &str) -> bool) -> Result<(), Error> {
        for line in lines {
            let definition = Definition::parse(&line.text).map_err(|message| line.place.error(message))?;
            if is_built_in(&definition.name) || is_taken(self, &definition.name) {
                return Err(line.place.error(format!("`{}` is defined already", definition.name)));
            }
            self.definitions.insert(definition.name.clone(), definition);
        }
        Ok(())
    }

    /// The same ops, on a processor whose words have 32 bits.
    pub fn narrowed(self) -> Language {
        Language { is_narrow: true, ..self }
    }

    /// The sort of an address.
    pub fn word(&self) -> Sort {
        Sort::unsigned(if self.is_narrow { 32 } else { 64 })
    }

    /// How a meaning sees an operand, unless that depends on the value's type.
    pub fn sort_of(&self, operand: Operand) -> Option<Sort> {
        Some(match operand {
            Operand::Bool | Operand::Void => Sort::Bool,
            Operand::I8 | Operand::Flags => Sort::U8,
            Operand::I16 => Sort::unsigned(16),
            Operand::I32 => Sort::unsigned(32),
            Operand::I64 | Operand::Vec => Sort::U64,
            Operand::Ptr | Operand::Word | Operand::Reg => self.word(),
            Operand::F32 => Sort::Float { bits: 32 },
            Operand::F64 => Sort::Float { bits: 64 },
            Operand::Vector => Sort::VECTOR,
            Operand::Mem => Sort::Mem,
            Operand::Any | Operand::Tuple => return None,
        })
    }

    pub fn op(&self, name: &str) -> Option<&Row> {
        self.ops.get(name)
    }

    pub fn block(&self, name: &str) -> Option<&Row> {
        self.blocks.get(name)
    }

    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions.get(name)
    }
}

/// Whether some number of arguments makes a call of it anything but unknown, with no definitions.
fn is_built_in(name: &str) -> bool {
    (0..=4).any(|count| {
        let (language, mut terms, mut host) = (Language::default(), Terms::default(), NoHost);
        let sorts = [Sort::Mem, Sort::U64, Sort::U64, Sort::U64];
        let args = sorts[..count].iter().map(|&sort| Item::Term(terms.input(sort))).collect();
        !matches!(Elaborator::new(&language, &mut terms, &mut host).call(name, args), Err(Problem::Unknown(_)))
    }) || ["first", "second"].contains(&name)
}

/// What an op is applied to, each of the sort that its row gives it.
#[derive(Clone, Debug, Default)]
pub struct Operands {
    pub aux_int: Option<Term>,
    /// The address of a symbol or a slot.
    pub aux: Option<Term>,
    pub args: Vec<Term>,
}

impl Elaborator<'_> {
    /// The result of an op: a term, or a pair, which for an op that `yields` is its memory and that. `ty` is the sort of the
    /// value, which an op of result `Any` needs.
    pub fn apply(&mut self, row: &Row, operands: &Operands, ty: Option<Sort>) -> Result<Item, Problem> {
        let meaning = row.meaning.as_ref().ok_or_else(|| Problem::Unknown(row.name.clone()))?;
        let mut scope = Scope::new();
        let aux_int = row.aux_int.as_ref().map(|(name, _)| name).zip(operands.aux_int);
        let aux = row.aux.as_ref().map(|(name, _)| name).zip(operands.aux);
        let args = row.args.iter().map(|(name, _)| name).zip(operands.args.iter().copied());
        scope.extend(aux_int.into_iter().chain(aux).chain(args).map(|(name, term)| (name.clone(), Item::Term(term))));
        let item = self.expr(&Expr::parse(meaning)?, &mut scope)?;
        let Some([first, second]) = row.pair.or(row.yields.map(|yielded| [row.result, yielded])) else {
            return self.result(row, &item, row.result, ty).map(Item::Term);
        };
        let [x, y] = match item {
            Item::Pair(x, y) => [Item::Term(x), Item::Term(y)],
            Item::UntypedPair(parts) => *parts,
            _ => return Err(format!("the meaning of {} is not a pair", row.name).into()),
        };
        Ok(Item::Pair(self.result(row, &x, first, None)?, self.result(row, &y, second, None)?))
    }

    /// A machine op may define more or less of a register than its default type has.
    fn result(&mut self, row: &Row, item: &Item, operand: Operand, ty: Option<Sort>) -> Result<Term, Problem> {
        match self.language.sort_of(operand).or(ty) {
            Some(sort)
                if row.is_generic()
                    || matches!(operand, Operand::Mem | Operand::Void | Operand::Flags | Operand::Vector) =>
            {
                self.term_of(item, sort)
            }
            Some(sort) => {
                let term = self.term_like(item, if sort == Sort::Bool { Sort::U8 } else { sort })?;
                let found = self.terms.sort(term);
                if (1..=64).contains(&found.bits()) {
                    Ok(term)
                } else {
                    Err(format!("no register holds {found}").into())
                }
            }
            None => self.term(item),
        }
    }

    /// A new input for each operand of `row`: its `aux_int`, its `aux`, then its arguments. `any` gives the sort of an
    /// argument that the row leaves open.
    pub fn inputs(&mut self, row: &Row, any: impl Fn(usize) -> Sort) -> Operands {
        let aux_int = row.aux_int.as_ref().map(|(_, kind)| self.terms.input(Sort::of_aux_int(*kind)));
        let aux = row.aux.as_ref().map(|_| self.terms.input(self.language.word()));
        let sorts = row
            .args
            .iter()
            .enumerate()
            .map(|(index, (_, arg))| self.language.sort_of(*arg).unwrap_or_else(|| any(index)));
        Operands { aux_int, aux, args: sorts.map(|sort| self.terms.input(sort)).collect() }
    }
}
