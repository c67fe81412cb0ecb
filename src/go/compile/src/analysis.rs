//! The first stage: from a package's sources to its export data and its unit.

use std::fmt::Write;
use std::sync::Arc;

use ingot_base::{Diagnostic, Pos};
use ingot_export::{Export, Uses};
use ingot_object::go::Preamble;
use ingot_opt::{Step, run_pass, timed};
use ingot_ssa::Attrs;
use ingot_types::CheckedPackage;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::imports::Imports;
use crate::program::Program;
use crate::request::sorted;
use crate::{Failure, Request, Unit, edge_counters, export, front, vectors};

pub struct Analysis {
    pub unit: Unit,
    pub export: Arc<Export>,
    pub uses: Uses,
    /// What `-m` prints.
    pub report: String,
    /// The text of `go_asm.h`, if the package has assembly.
    pub asm_header: Option<String>,
}

/// `publish` is called as soon as importers can start, unless an error has been found by then.
pub fn analyse(request: &Request, publish: &dyn Fn(&Arc<Export>)) -> Result<Analysis, Failure> {
    let mut package = front::check(request)?;
    let types = export::types(request, &mut package);
    let lowerer = front::lowerer(request, &package)?;
    let imports = Imports::new(request, &lowerer);
    let mut program = Program::new(&lowerer, &imports, package.package, request);
    program.require(lowerer.roots())?;
    let contents = export::with_facts(request, types, &mut program)?;
    let export = Arc::new(timed("export data", || Export::new(contents)));
    publish(&export);
    let (unit, remarks) = close(request, &package, program)?;
    let asm_header = request.symabis.is_some().then(|| lowerer.asm_header());
    Ok(Analysis { unit, export, uses: imports.uses(&package.consulted), report: report(remarks), asm_header })
}

/// Adds what only the later stages name, and leaves the front end behind. Gives the remarks on the functions too.
fn close(
    request: &Request,
    package: &CheckedPackage,
    mut program: Program,
) -> Result<(Unit, Vec<Diagnostic>), Failure> {
    let lowerer = program.lowerer;
    let enumerators = lowerer.enumerators();
    program.require(enumerators.iter().map(|enumerator| enumerator.descriptor).collect())?;
    // A descriptor brings its type's methods, which may need descriptors in turn.
    let mut declared = 0;
    while declared < program.funcs.len() {
        let surveys = program.funcs[declared..].iter_mut().map(|draft| &mut draft.survey);
        let named = surveys.flat_map(|survey| std::mem::take(&mut survey.named_later)).collect();
        declared = program.funcs.len();
        program.require(named)?;
        program.require_linknamed_wrappers()?;
    }
    let preamble = Preamble {
        header: request.options.object_header.clone(),
        path: request.path,
        name: package.package.name(),
        is_optimised: !request.options.no_optimise,
        is_std: request.standard,
        imports: package.imports.iter().map(|import| import.path()).collect(),
        cgo_directives: lowerer.cgo_directives(),
        linknamed_for_std: lowerer.linknamed_for_std(),
        linknamed: lowerer.linknamed_references(),
        kept: program.kept_by_instances(),
        enumerators,
    };

    let offered: FxHashSet<_> = preamble.linknamed.iter().copied().collect();
    let (mut funcs, mut errors, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    for mut draft in program.funcs {
        // A declaration without a body offers whatever has its name, such as a method.
        if offered.contains(&draft.func.sym) {
            draft.func.attrs |= Attrs::LINKNAMED;
        }
        errors.extend(draft.notes.errors);
        remarks.extend(draft.notes.remarks);
        funcs.push(draft.func);
    }
    sorted(errors)?;
    if request.options.race {
        let watched = funcs.par_iter_mut().filter(|func| lowerer.is_watched(func));
        watched.for_each(|func| run_pass(func, Step::Race, ingot_runtime::race::report_accesses));
    }
    if request.options.count_edges {
        program.data.extend(edge_counters::add(request.path, &mut funcs));
    }
    if request.options.explain {
        let vectors = vectors::of_target(&request.options)?;
        remarks.par_extend(funcs.par_iter().flat_map_iter(|func| vectors::remarks(func, &vectors)));
    }
    Ok((Unit { preamble, funcs, data: program.data }, remarks))
}

fn report(mut remarks: Vec<Diagnostic>) -> String {
    remarks.retain(|remark| remark.pos != Pos::generated());
    remarks.sort();
    remarks.dedup();
    let mut text = String::new();
    for remark in remarks {
        _ = writeln!(text, "{remark}");
    }
    text
}
