//! Compares two modules, function by function.

use ingot_prove::{Status, Verdict};
use ingot_ssa::{Attrs, Data, Declaration, Declared, Func, Item, Linkage, Module, Storage, Sym, Ty, word_size};

use crate::{Finding, Language, Pair};

/// The contents of larger constants count as unknown.
const MAX_CONSTANT: u64 = 4096;

/// `judge` may leave a function out by giving nothing.
pub fn compare_modules<E>(
    modules: [&Module; 2],
    language: Language,
    judge: impl Fn(&Pair) -> Result<Option<Verdict>, E>,
) -> Result<Vec<Finding>, E> {
    let (mut findings, mut constants) = (Vec::new(), Vec::new());
    let mut note = |sym: Sym, verdict| findings.push(Finding { function: sym.to_string(), pass: None, verdict });
    for (own, other, which) in [(modules[0], modules[1], "first"), (modules[1], modules[0], "second")] {
        let is_lost = |sym| other.find(sym).is_none_or(|twin| twin.linkage != Linkage::Export);
        for declaration in own.declarations().iter().filter(|it| it.linkage == Linkage::Export && is_lost(it.sym)) {
            note(declaration.sym, Verdict::new(Status::Invalid, format!("only the {which} module exports it")));
        }
    }
    for declaration in modules[0].declarations() {
        if modules[1].find(declaration.sym).is_some_and(|twin| !are_alike(declaration, twin)) {
            note(declaration.sym, Verdict::new(Status::Invalid, "the modules define it differently"));
        }
    }
    for declaration in modules.iter().flat_map(|module| module.declarations()) {
        if let Declared::Data(data) = &declaration.kind {
            constants.extend(words(data).map(|words| (declaration.sym, words)));
        }
    }
    for before in &modules[0].funcs {
        let Some(after) = modules[1].funcs.iter().find(|func| func.sym == before.sym) else { continue };
        let funcs = [before, after];
        let frame_is_seen = after.attrs.contains(Attrs::SELECTED);
        let pair = Pair {
            funcs,
            language,
            is_step: false,
            frame_is_seen,
            argument_registers: None,
            callees: callees(modules, funcs),
            constants: &constants,
        };
        judge(&pair)?.into_iter().for_each(|verdict| note(before.sym, verdict));
    }
    Ok(findings)
}

/// A function's body gets a verdict of its own, provided that both modules have one.
fn are_alike(before: &Declaration, after: &Declaration) -> bool {
    let contents = |data: &Data| (data.storage, data.size(), data.bytes(), Vec::from_iter(data.addresses()));
    (before.linkage == Linkage::Import) == (after.linkage == Linkage::Import)
        && match (&before.kind, &after.kind) {
            (Declared::Data(old), Declared::Data(new)) => contents(old) == contents(new) && old.align <= new.align,
            (Declared::Function(_), Declared::Function(_)) => true,
            _ => false,
        }
}

fn words(data: &Data) -> Option<Vec<Item>> {
    if data.storage != Storage::Constant || data.size() > MAX_CONSTANT {
        return None;
    }
    let mut bytes = data.bytes();
    bytes.resize(data.size() as usize, 0);
    let (whole, tail) = bytes.as_chunks();
    let mut words = Vec::from_iter(whole.iter().map(|&word| Item::Number(Ty::I64, i64::from_le_bytes(word))));
    words.extend((!tail.is_empty()).then(|| Item::Bytes(tail.into())));
    data.addresses()
        .for_each(|(offset, target, addend)| words[(offset / word_size()) as usize] = Item::Address(target, addend));
    Some(words)
}

/// The functions that may have been inlined or outlined. That is all of them, unless the two name the same ones as often.
/// The calls of one that both modules have then stand for themselves, since it has a verdict of its own.
fn callees<'a>(modules: [&'a Module; 2], funcs: [&Func; 2]) -> [Vec<&'a Func>; 2] {
    let is_defined = |sym: &Sym| modules.iter().any(|module| module.funcs.iter().any(|func| func.sym == *sym));
    let [before, after] = funcs.map(|func| {
        let mut named = Vec::from_iter(func.live_values().filter_map(|value| func[value].aux.sym()).filter(is_defined));
        named.sort_unstable();
        named
    });
    modules.map(|module| module.funcs.iter().filter(|_| before != after).collect())
}
