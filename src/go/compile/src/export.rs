//! Chooses what importers are told.

use ingot_base::Name;
use ingot_export::{Contents, Export, FuncFacts};
use ingot_object::go::Flags;
use ingot_runtime::escape::Summary;
use ingot_ssa::{Attrs, Func, Sym};
use ingot_types::CheckedPackage;
use rustc_hash::FxHashSet;

use crate::program::Program;
use crate::{Failure, Request, references};

pub(crate) fn types_only(request: &Request, package: &mut CheckedPackage) -> Export {
    Export::new(types(request, package))
}

pub(crate) fn types(request: &Request, package: &mut CheckedPackage) -> Contents {
    let (funcs, shared_data) = Default::default();
    let written = package.written.drain(..).map(|(name, declaration)| (name, declaration.into())).collect();
    Contents {
        package: package.package,
        imports: request.imports.values().cloned().collect(),
        funcs,
        shared_data,
        written,
    }
}

/// An importer cannot make the symbols that an inlined body names, so this requires them all.
pub(crate) fn with_facts(request: &Request, mut export: Contents, program: &mut Program) -> Result<Contents, Failure> {
    if request.path.as_str() == "main" {
        return Ok(export);
    }
    let mut with_body = FxHashSet::<Sym>::default();
    let mut pending: Vec<Sym> = Vec::new();
    let mut considered = 0;
    loop {
        let declared = program.funcs[considered..].iter().filter(|draft| !draft.is_literal);
        pending.extend(declared.filter(|draft| !is_pushed(&draft.func, request.path)).map(|draft| draft.func.sym));
        considered = program.funcs.len();
        let mut named = Vec::new();
        for sym in pending.drain(..).filter(|&sym| with_body.insert(sym)) {
            if let Some(body) = &program.knowledge.own[&sym].body {
                references::named(body.func(), &mut named);
                references::descriptors(body.func(), &mut named);
                named.extend(body.func().debug.variables.values().map(|variable| variable.descriptor));
            }
        }
        if named.is_empty() {
            break;
        }
        pending.extend(named.iter().filter(|sym| program.knowledge.own.get(sym).is_some_and(|own| own.is_literal)));
        program.require(named)?;
    }

    let Program { knowledge, funcs, data, map_parts, .. } = program;
    for (key, body) in map_parts.drain(..) {
        export.funcs.insert(key, FuncFacts { escapes: Summary::opaque(), body: Some(body.into()) });
    }
    // Outside the runtime, what the definition's own summary says is true for any caller.
    let concerns_importers = |sym: &Sym, facts: &FuncFacts| !facts.escapes.opaque || sym.is_in("runtime");
    let declared = knowledge.imports.declared.iter();
    let declared = declared.filter(|(sym, facts)| !knowledge.own.contains_key(sym) && concerns_importers(sym, facts));
    export.funcs.extend(declared.map(|(&sym, facts)| (sym, FuncFacts::without_body(facts.escapes.clone()))));
    for sym in funcs.iter().map(|draft| draft.func.sym).filter(|sym| with_body.contains(sym)) {
        let own = &knowledge.own[&sym];
        export.funcs.insert(sym, FuncFacts { escapes: own.escapes.clone(), body: own.body.clone().map(Into::into) });
    }
    export.shared_data.extend(data.iter().filter(|data| data.flags.contains(Flags::DUPLICABLE)).map(|data| data.sym));
    Ok(export)
}

/// Whether `//go:linkname` makes it the body of another package's declaration, which alone says what escapes.
fn is_pushed(func: &Func, own_path: Name) -> bool {
    func.attrs.contains(Attrs::LINKNAMED) && func.sym.package != Some(own_path)
}
