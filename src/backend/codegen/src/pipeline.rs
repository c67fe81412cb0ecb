//! Runs the steps of code generation. [`ingot_opt::PIPELINE`] gives the reasons for their order.

use ingot_base::{Diagnostic, Pos};
use ingot_opt::{Guesses, Step, run_optional_pass, run_pass, run_step};
use ingot_ssa::{Attrs, Func, Mark, Sym, Ty, word_size};

use crate::debug::{self, Recorder, Tracking};
use crate::emit::Program;
use crate::flow::{Flow, split_critical_edges};
use crate::frame::{MAX_FRAME_SIZE, Planner, exposed_slots};
use crate::listing::Listing;
use crate::verify::{self, Reads};
use crate::{
    Code, CodeSite, InlinedCall, Lines, LocatedVariable, Runtime, ShownArguments, StackMaps, Target, abi, allocate,
    flags, inlines, lir, preemption, returns, schedule, tails,
};

/// A function's code, with all that the runtime and the linker are told about it.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub sym: Sym,
    pub attrs: Attrs,
    pub pos: Pos,
    pub code: Code,
    pub align: u32,
    pub pc_unit: u32,
    pub args_size: u32,
    /// The frame's size without the link register's word.
    pub locals_size: u32,
    pub checks_stack: bool,
    pub stack_maps: StackMaps,
    pub arguments: ShownArguments,
    pub variables: Vec<LocatedVariable>,
    pub lines: Lines,
    /// How far [`Func::open_defers`] is below the saved frame pointer.
    pub open_defers: Option<u32>,
    pub sites: Vec<CodeSite>,
    pub inlined_calls: Vec<InlinedCall>,
    pub marks: Vec<Mark>,
    pub unwind_info: Option<Vec<u8>>,
    pub listing: Option<String>,
}

/// Compiles a function that has only generic ops, none of them Go-level.
pub fn compile(
    mut func: Func,
    target: &dyn Target,
    runtime: &Runtime,
    wants_listing: bool,
) -> Result<Compiled, Diagnostic> {
    let (sym, pos, machine) = (func.sym, func.pos(func.loc), target.machine());
    let too_large = || Diagnostic::new(pos, format_args!("stack frame too large (>{}GB)", MAX_FRAME_SIZE >> 30));

    func.remove_unreachable();
    let (sig, is_unoptimised) = (func.sig, func.attrs.contains(Attrs::UNOPTIMISED));
    let variable_slots =
        if is_unoptimised { run_pass(&mut func, Step::Variables, debug::find_slots) } else { Vec::new() };
    let slot_witnesses = debug::settle(&mut func);
    if target.can_leave_frame() {
        run_optional_pass(&mut func, Step::Tails, |func| tails::jump_from_wrapper(func, machine));
    }
    let convention = run_pass(&mut func, Step::Abi, |func| abi::make_explicit(func, machine));
    if convention.own.size.max(convention.outgoing_size) > MAX_FRAME_SIZE {
        return Err(too_large());
    }
    if word_size() < Ty::I64.size() {
        run_pass(&mut func, Step::Halves, crate::halves::split);
    }
    let exposed = run_step(sym, Step::Exposure, || exposed_slots(&func));
    let given_reads = ingot_opt::verifying().then(|| Reads::of(&func));
    run_optional_pass(&mut func, Step::Returns, returns::separate_returns);
    let guesses = run_step(sym, Step::Guesses, || Guesses::new(&func));
    run_pass(&mut func, Step::Isel, |func| target.select(func));
    run_pass(&mut func, Step::Deadcode, ingot_opt::remove_dead_code);
    let reads = given_reads.map(|given| {
        let selected = Reads::of(&func);
        verify::require(sym, Step::CheckIsel, || given.check_selection(&func, &selected));
        selected
    });
    run_optional_pass(&mut func, Step::Schedule, |func| schedule::schedule(func, &Flow::new(func), target));
    run_pass(&mut func, Step::Flags, |func| flags::make_repeatable(func, target));
    run_pass(&mut func, Step::Edges, split_critical_edges);

    let func = &func;
    let flow = &run_step(sym, Step::Flow, || Flow::new(func));
    let lir = &run_step(sym, Step::Instructions, || lir::build(func, flow, &convention, target));
    let frequencies = &run_step(sym, Step::Frequencies, || flow.frequencies(func, lir, &guesses));
    let mut allocation = run_step(sym, Step::Regalloc, || allocate::allocate(func, flow, lir, frequencies, target));
    let arguments = ShownArguments::new(&sig, &convention.own);
    let (shown, c) = (&arguments.registers, target.c_convention());
    let (convention, exposed) = (&convention, &exposed);
    let may_leave_frame = target.can_leave_frame() && ingot_opt::is_enabled(func, Step::Bare);
    let planner = Planner { func, flow, lir, frequencies, convention, exposed, shown, machine, c, may_leave_frame };
    let plan = run_step(sym, Step::Frame, || planner.plan(&mut allocation)).ok_or_else(too_large)?;
    let program = Program { func, flow, lir, frequencies, allocation: &allocation, plan: &plan, target };
    let track = || run_step(sym, Step::Tracking, || Tracking::new(program, convention, slot_witnesses));
    let tracking = (!func.debug.bindings.is_empty()).then(track);
    let emit = |has_far_calls| {
        let mut listing = (wants_listing || ingot_opt::is_watched(sym)).then(Listing::default);
        let mut recorder = tracking.as_ref().map(|_| Recorder::new(program));
        (program.emit(runtime, has_far_calls, listing.as_mut(), recorder.as_mut()), listing, recorder)
    };
    let (mut code, listing, recorder) = run_step(sym, Step::Emit, || {
        let emitted = emit(c.is_some());
        if target.outgrows_calls(&emitted.0) { emit(true) } else { emitted }
    });
    if let Some(reads) = reads {
        verify::require(sym, Step::CheckReads, || reads.check_allocation(func, lir, &allocation));
        if preemption::is_preemptible(func, target) {
            verify::require(sym, Step::CheckCycles, || verify::check_cycles(&code));
        }
    }
    let (sites, inlined_calls) = run_step(sym, Step::InlineTree, || inlines::describe(func, &mut code, target));
    let (variables, lines) = run_step(sym, Step::Locations, || {
        let places =
            recorder.zip(tracking).map(|(recorder, tracking)| recorder.finish(&tracking, &code)).unwrap_or_default();
        let lines = Lines::new(&code, &sites, &inlined_calls);
        (debug::locate(program, &variable_slots, &places, &lines, &inlined_calls), lines)
    });

    let listing = listing.map(|listing| listing.render(func, &plan.frame, &code, target));
    if ingot_opt::is_watched(sym) {
        ingot_opt::history().listing = listing.clone();
    }

    Ok(Compiled {
        sym,
        attrs: func.attrs,
        pos,
        listing: listing.filter(|_| wants_listing),
        unwind_info: if plan.frame.size > 0 { target.unwind_info(&code) } else { None },
        align: machine.function_align.max(code.align),
        code,
        pc_unit: machine.pc_unit,
        args_size: convention.own.size as u32,
        locals_size: plan.frame.size.saturating_sub(machine.link_bytes),
        checks_stack: plan.checks_stack,
        variables,
        lines,
        open_defers: func
            .open_defers
            .map(|slot| plan.frame.size - machine.frame_pointer_bytes - plan.frame.slots[slot] as u32),
        stack_maps: plan.maps,
        arguments,
        sites,
        inlined_calls,
        marks: func.marks.clone(),
    })
}
