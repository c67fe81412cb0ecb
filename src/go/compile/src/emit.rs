//! The second half: optimises each function that is needed, generates its code, and writes the object.

use std::fmt::Write;

use ingot_base::{Diagnostic, Pos};
use ingot_codegen::Target;
use ingot_object::go::{DataKind, Function, Object};
use ingot_opt::{Step, run_pass, run_step};
use ingot_runtime::{Barriers, check_barriers, insert_barriers};
use ingot_ssa::{Attrs, Func, Symbol};
use ingot_types::CheckedPackage;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::program::{Draft, Program};
use crate::request::sorted;
use crate::{Failure, Options, Request};

struct Finished {
    function: Function,
    barriers: Barriers,
    listing: Option<String>,
}

/// The object's bytes, and what `-m` and `-S` print.
pub(crate) fn emit(
    request: &Request,
    package: &CheckedPackage,
    mut program: Program,
) -> Result<(Vec<u8>, String), Failure> {
    let Options { goos, goarch, level, listing, .. } = program.options;
    let target = ingot_arch::target(goos, goarch, *level).ok_or_else(|| program.options.unsupported())?;

    let (mut functions, mut barriers, mut listings) = (Vec::new(), Vec::new(), String::new());
    let (mut errors, mut remarks) = (Vec::new(), Vec::new());
    let enumerators = program.lowerer.enumerators();
    program.require(enumerators.iter().map(|enumerator| enumerator.descriptor).collect())?;
    let linknamed = program.lowerer.linknamed_references();
    let offered: FxHashSet<_> = linknamed.iter().copied().collect();
    while !program.funcs.is_empty() {
        // A declaration without a body offers whatever has its name, such as a method.
        for draft in program.funcs.iter_mut().filter(|draft| offered.contains(&draft.func.sym)) {
            draft.func.attrs |= Attrs::LINKNAMED;
        }
        let watched = program.funcs.iter_mut().filter(|draft| program.lowerer.is_watched(&draft.func));
        watched.for_each(|draft| run_pass(&mut draft.func, Step::Race, ingot_runtime::race::report_accesses));
        let drafts = std::mem::take(&mut program.funcs).into_par_iter();
        let results: Vec<_> =
            drafts.map(|Draft { func, notes, .. }| (finish(func, &*target, *listing), notes)).collect();
        let mut named = Vec::new();
        for (result, notes) in results {
            errors.extend(notes.errors);
            remarks.extend(notes.remarks);
            let Ok(finished) = result.map_err(|error| errors.push(error)) else { continue };
            named.extend(finished.function.references());
            functions.push(finished.function);
            barriers.push(finished.barriers);
            listings.extend(finished.listing);
        }
        program.require(named)?;
    }
    errors.extend(check_barriers(&barriers));
    sorted(errors)?;

    if let Some(prefix) = &request.counter_prefix {
        let prefix = ingot_data::declared_name(package.package, prefix);
        let counters = program.data.iter_mut().filter(|data| data.sym.name.starts_with(&*prefix));
        counters.for_each(|data| data.kind = DataKind::Counters);
    }
    let object = Object {
        release: program.options.release,
        header: program.options.object_header.clone(),
        path: request.path,
        name: package.package.name(),
        is_optimised: !program.options.no_optimise,
        is_std: request.standard,
        imports: package.imports.iter().map(|import| import.path()).collect(),
        cgo_directives: program.lowerer.cgo_directives(),
        linknamed,
        link_names: program.link_names(),
        enumerators,
        functions,
        data: program.data,
        build_id: None,
    };
    let bytes = run_step(Symbol::data(request.path), Step::Object, || object.write());
    Ok((bytes, report(remarks) + &listings))
}

fn finish(mut func: Func, target: &dyn Target, wants_listing: bool) -> Result<Finished, Diagnostic> {
    ingot_opt::late(&mut func);
    let barriers = run_pass(&mut func, Step::Barriers, insert_barriers);
    let compiled = ingot_codegen::compile(func, target, &ingot_object::go::RUNTIME, wants_listing)?;
    let function = run_step(compiled.sym, Step::Metadata, || Function::new(&compiled));
    Ok(Finished { function, barriers, listing: compiled.listing })
}

fn report(mut remarks: Vec<Diagnostic>) -> String {
    remarks.retain(|remark| remark.pos != Pos::generated());
    remarks.sort();
    remarks.dedup();
    remarks.iter().fold(String::new(), |mut text, remark| {
        _ = writeln!(text, "{remark}");
        text
    })
}
