//! Walks the allocated function and has the target encode it.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_opt::Frequencies;
use ingot_ssa::{BlockId, BlockKind, Func, Loc, Op, Ty, ValueId};
use smallvec::SmallVec;

use crate::allocate::{Allocation, Home, Step};
use crate::debug::Recorder;
use crate::flow::Flow;
use crate::frame::FramePlan;
use crate::layout::BlockLayout;
use crate::lir::{Action, Instruction, Lir, indices};
use crate::listing::{Item, Listing};
use crate::preemption::{SafePoints, is_preemptible};
use crate::shortcuts::is_worth_copying;
use crate::{Branch, Code, Emitter, Fact, Frame, Inst, Label, Place, Reg, Runtime, Target, vectors};

/// Everything that has been decided about a function.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub func: &'a Func,
    pub flow: &'a Flow,
    pub lir: &'a Lir,
    pub frequencies: &'a Frequencies,
    pub allocation: &'a Allocation,
    pub plan: &'a FramePlan,
    pub target: &'a dyn Target,
}

impl Program<'_> {
    pub fn emit(
        self,
        runtime: &Runtime,
        has_far_calls: bool,
        listing: Option<&mut Listing>,
        recorder: Option<&mut Recorder>,
    ) -> Code {
        let safe_points = SafePoints::new(self);
        let layout = &BlockLayout::new(self, &safe_points.endless);
        let no_frame = &self.plan.frame.absent();
        let mut emitter = Emitter::new(self.func, &self.plan.frame);
        emitter.reserve(self.allocation.steps.len());
        emitter.runtime = runtime;
        emitter.has_far_calls = has_far_calls;
        emitter.preemptible = is_preemptible(self.func, self.target);
        let mut labels = self.func.block_map();
        for &block in &layout.order {
            labels[block] = Some(emitter.new_label());
        }
        let wide_entries = vectors::wide_entries(self.func, self.lir);
        wide_entries.iter().filter_map(|block| labels[block]).for_each(|label| emitter.mark_bounded(label));
        let mut walker = Walker {
            program: self,
            layout,
            labels,
            safe_points,
            wide_entries,
            awaits_load: false,
            grow: None,
            no_frame,
            emitter,
            listing,
            recorder,
            regs: Vec::new(),
        };
        walker.function();
        self.target.finish(&mut walker.emitter);
        walker.emitter.into_buffer().finish(|bytes, length| self.target.nops(bytes, length))
    }

    /// Gives `all` the registers of `args`, and then those of the outputs and temporaries.
    fn registers<'r>(&self, inst: &Instruction, args: &[ValueId], all: &'r mut Vec<Reg>) -> (&'r [Reg], &'r [Reg]) {
        let mut regs = self.allocation.homes[indices(&inst.operands)].iter().map(|&home| match home {
            Home::Reg(reg) => reg,
            Home::Spill(_) => panic!("an operand is on the stack"),
        });
        all.clear();
        all.extend(args.iter().enumerate().map(|(index, &arg)| match inst.inputs >> index & 1 != 0 {
            true => regs.next().unwrap_or(Reg::NONE),
            false if self.func[arg].op == Op::SP => self.target.machine().stack_pointer,
            false => Reg::NONE,
        }));
        all.extend(regs);
        all.split_at(args.len())
    }
}

struct Walker<'a> {
    program: Program<'a>,
    layout: &'a BlockLayout,
    labels: SecondaryMap<BlockId, Option<Label>>,
    safe_points: SafePoints,
    wide_entries: EntitySet<BlockId>,
    /// An `UnsafeBegin` has been passed, but nothing has touched memory since.
    awaits_load: bool,
    /// The code that grows the stack.
    grow: Option<Label>,
    no_frame: &'a Frame,
    emitter: Emitter<'a>,
    listing: Option<&'a mut Listing>,
    recorder: Option<&'a mut Recorder>,
    /// Room for the registers of one instruction.
    regs: Vec<Reg>,
}

impl<'a> Walker<'a> {
    fn function(&mut self) {
        let Program { func, plan, target, .. } = self.program;
        let entry = self.emitter.new_label();
        self.grow = plan.checks_stack.then(|| self.emitter.new_label());
        let (grow, on_entry) = (self.grow, self.grow.filter(|_| plan.late_checks.is_none()));
        self.emitter.bind(entry);
        self.set_loc(func.loc);
        self.assume_frame(self.frame_of(func.entry()));
        self.emitter.set_sp_delta(0);
        self.emitter.set_unsafe(on_entry.is_some());
        self.note(|| Item::Text("prologue"));
        target.prologue(&mut self.emitter, on_entry);
        for &(offset, words) in &plan.zeroed {
            target.zero_words(&mut self.emitter, offset, words);
        }
        self.emitter.end_prologue();
        self.blocks();
        self.mark();
        self.emitter.set_unsafe(false);
        self.emitter.set(Fact::ArgumentsInPlace, Fact::UNSET);
        self.bounds_stubs();
        if let Some(grow) = grow {
            self.emitter.bind(grow);
            self.set_loc(func.loc);
            self.emitter.frame = &plan.frame;
            self.emitter.set_sp_delta(0);
            self.emitter.set_unsafe(true);
            self.emitter.set(Fact::StackMap, Fact::UNSET);
            self.note(|| Item::Text("grow the stack"));
            target.grow_stack(&mut self.emitter, entry);
        }
    }

    fn blocks(&mut self) {
        let BlockLayout { order, tight_loops, .. } = self.layout;
        let (mut tight_loops, mut loop_end) = (&tight_loops[..], None);
        for (position, &block) in order.iter().enumerate() {
            if let Some(blocks) = tight_loops.first().filter(|blocks| blocks.start == position) {
                let end = self.emitter.new_label();
                self.emitter.align_loop(self.program.target.machine().fetch_size, end);
                (tight_loops, loop_end) = (&tight_loops[1..], Some((blocks.end - 1, end)));
            }
            let label = self.label(block);
            self.emitter.bind(label);
            self.note(|| Item::Block(block));
            self.block(block, order.get(position + 1).map(|&next| self.label(next)));
            if let Some((_, end)) = loop_end.filter(|&(last, _)| last == position) {
                self.emitter.bind(end);
            }
        }
    }

    fn bounds_stubs(&mut self) {
        let Program { plan, target, .. } = self.program;
        let mut stubs = std::mem::take(&mut self.emitter.stubs);
        stubs.sort_by_key(|(_, _, frame, _)| frame.size);
        for (index, &(label, loc, frame, stub)) in stubs.iter().enumerate() {
            self.emitter.bind(label);
            self.set_loc(loc);
            self.assume_frame(frame);
            self.emitter.set(Fact::StackMap, plan.pinned_map as i32);
            self.note(|| Item::Text("bounds failure"));
            target.bounds_stub(&mut self.emitter, &stub);
            // The call's return address needs this function and this stack pointer, which the next stub may give it.
            let next_delta = stubs.get(index + 1).map(|(_, _, frame, _)| frame.size as i32);
            if next_delta != Some(self.emitter.get(Fact::SpDelta)) {
                target.trap(&mut self.emitter);
            }
        }
    }

    fn frame_of(&self, block: BlockId) -> &'a Frame {
        if self.program.plan.bare.contains(block) { self.no_frame } else { &self.program.plan.frame }
    }

    fn assume_frame(&mut self, frame: &'a Frame) {
        self.emitter.frame = frame;
        self.emitter.set_sp_delta(frame.size);
    }

    fn place(&self, home: Home) -> Place {
        let plan = self.program.plan;
        let missing = (plan.frame.size - self.emitter.frame.size) as i32;
        match home {
            Home::Reg(reg) => Place::Reg(reg),
            Home::Spill(spill) => Place::Stack(plan.spills[spill as usize] - missing),
        }
    }

    fn label(&self, block: BlockId) -> Label {
        self.labels[self.layout.destination(block)].expect("a destination has a label")
    }

    fn set_loc(&mut self, loc: Loc) {
        let func = self.program.func;
        self.emitter.loc = loc;
        // The runtime names a function after its first instruction.
        let loc = if self.emitter.is_empty() && func.sites[loc.site].inline.is_some() { func.loc } else { loc };
        self.emitter.set(Fact::Site, loc.site.as_u32() as i32);
        self.emitter.set(Fact::Line, loc.line as i32);
    }

    fn note(&mut self, item: impl FnOnce() -> Item) {
        if let Some(listing) = &mut self.listing {
            let label = self.emitter.bookmark();
            listing.push(label, self.emitter.loc, item());
        }
    }

    fn mark(&mut self) {
        if let Some(recorder) = &mut self.recorder {
            recorder.mark(&mut self.emitter);
        }
    }

    fn block(&mut self, block: BlockId, next: Option<Label>) {
        let program = self.program;
        if let Some(recorder) = &mut self.recorder {
            recorder.enter(block, &mut self.emitter);
        }
        self.emitter.set_unsafe(self.safe_points.unsafe_entries.contains(block));
        self.emitter.float_bytes = vectors::moved_bytes(program.lir, self.wide_entries.contains(block));
        let steps = program.allocation.steps_of(block);
        // The moves that open a block belong to its first instruction, not to whatever lies before it.
        let first = steps.iter().find_map(|step| if let Step::Inst(index) = *step { Some(index) } else { None });
        self.set_loc(first.map_or(program.func[block].loc, |index| program.lir.insts[index as usize].loc));
        self.assume_frame(self.frame_of(block));
        if program.plan.bare.enters_frame(program.func, block) {
            self.emitter.set_sp_delta(0);
            self.note(|| Item::Text("make the frame"));
            let grow = self.grow.filter(|_| program.plan.late_checks.as_ref().is_some_and(|it| it.contains(block)));
            if grow.is_some() {
                self.emitter.set_unsafe(true);
            }
            program.target.prologue(&mut self.emitter, grow);
        }
        for &step in steps {
            self.mark();
            match step {
                Step::Inst(index) => self.instruction(index, block, next),
                Step::Move { from, to } => {
                    let (from, to) = (self.place(from), self.place(to));
                    self.note(|| Item::Copy { from, to });
                    program.target.copy(&mut self.emitter, from, to);
                }
                Step::Remake { inst, to } => self.remake(&program.lir.insts[inst as usize], to),
                Step::Dropped => {}
            }
        }
    }

    fn instruction(&mut self, index: u32, block: BlockId, next: Option<Label>) {
        let Program { func, lir, plan, target, .. } = self.program;
        let inst = &lir.insts[index as usize];
        let only_reads = matches!(inst.action, Action::Op(value) if func[value].ty != Ty::Mem);
        if !only_reads && inst.action != Action::Nothing {
            self.start_awaited_sequence();
        }
        match inst.action {
            Action::Nothing | Action::Redefine(_) => {}
            Action::SetUnsafe(true) => self.awaits_load = true,
            Action::SetUnsafe(false) => self.emitter.set_unsafe(false),
            Action::EndPrologue => self.emitter.end_prologue(),
            Action::Op(value) => {
                if inst.checks_nil {
                    if self.emitter.is_empty() && func.sites[inst.loc.site].inline.is_some() {
                        target.nops(&mut self.emitter.bytes, target.machine().pc_unit as usize);
                    }
                    self.emitter.set(Fact::ArgumentsInPlace, Fact::UNSET);
                }
                self.op(inst, value);
                if let op @ (Op::WideBegin | Op::WideEnd) = func[value].op {
                    self.emitter.float_bytes = vectors::moved_bytes(lir, op == Op::WideBegin);
                }
                if func[value].op.info().takes_memory {
                    self.start_awaited_sequence();
                }
            }
            Action::Call(value) => {
                let (map, in_place) = plan.call_maps.get(&index).copied().unwrap_or((plan.pinned_map, 0));
                self.emitter.set(Fact::StackMap, map as i32);
                self.emitter.set(Fact::ArgumentsInPlace, if in_place == 0 { Fact::UNSET } else { in_place.into() });
                self.op(inst, value);
            }
            Action::Jump => self.jump(block, next),
            Action::Branch => self.branch(inst, block, next),
            Action::Return => {
                self.set_loc(inst.loc);
                self.note(|| Item::Text("return"));
                target.epilogue(&mut self.emitter);
            }
            Action::TailCall(value) => {
                self.set_loc(inst.loc);
                self.note(|| Item::Text("tail call"));
                target.leave_frame(&mut self.emitter);
                target.tail_jump(&mut self.emitter, func[value].aux.sym());
            }
            Action::Trap => {
                self.note(|| Item::Text("trap"));
                target.trap(&mut self.emitter);
            }
        }
    }

    fn start_awaited_sequence(&mut self) {
        if std::mem::take(&mut self.awaits_load) {
            self.emitter.set_unsafe(true);
        }
    }

    fn op(&mut self, inst: &Instruction, id: ValueId) {
        let value = &self.program.func[id];
        let mut regs = std::mem::take(&mut self.regs);
        let (ins, rest) = self.program.registers(inst, &value.args, &mut regs);
        let (outs, temps) = rest.split_at(inst.outputs.into());
        self.set_loc(inst.loc);
        self.note(|| Item::Op { value: id, ins: ins.to_vec(), outs: outs.to_vec() });
        let inst = Inst { value, ins, outs, temps, flags_live: inst.flags_live };
        self.program.target.instruction(&mut self.emitter, &inst);
        self.regs = regs;
    }

    fn remake(&mut self, inst: &Instruction, to: Reg) {
        let Action::Op(id) = inst.action else { unreachable!("an op makes a constant") };
        let value = &self.program.func[id];
        let mut regs = std::mem::take(&mut self.regs);
        let (ins, _) = self.program.registers(inst, &value.args, &mut regs);
        self.note(|| Item::Op { value: id, ins: ins.to_vec(), outs: vec![to] });
        let inst = Inst { value, ins, outs: &[to], temps: &[], flags_live: true };
        self.program.target.instruction(&mut self.emitter, &inst);
        self.regs = regs;
    }

    fn jump(&mut self, block: BlockId, next: Option<Label>) {
        let Program { func, plan, target, .. } = self.program;
        if plan.bare.leaves_frame(func, block) {
            self.note(|| Item::Text("leave the frame"));
            target.leave_frame(&mut self.emitter);
        }
        let destination = self.layout.destination(func[block].succ(0));
        let to = self.label(destination);
        if self.safe_points.endless.contains(block) {
            return self.pause_and_jump(block, destination);
        }
        if Some(to) == next {
            return;
        }
        let falls_on = || func[destination].succs.iter().any(|edge| Some(self.label(edge.block)) == next);
        let saves_a_branch = || falls_on() || self.layout.usually_branches(self.program, destination);
        if is_worth_copying(self.program, block, destination) && saves_a_branch() {
            return self.block(destination, next);
        }
        self.note(|| Item::Exit { block, ins: Vec::new(), to: vec![destination] });
        target.jump(&mut self.emitter, to);
    }

    /// Closes an endless cycle by way of a jump that is safe, and that another jump lands on.
    fn pause_and_jump(&mut self, block: BlockId, destination: BlockId) {
        let Program { func, target, .. } = self.program;
        let (pause, to) = (self.emitter.new_label(), self.label(destination));
        // The runtime does not stop code that was inlined from itself or from reflect.
        let caller = |loc: &Loc| Some(func.inlines[func.sites[loc.site].inline?].call);
        self.set_loc(std::iter::successors(Some(func[block].loc), caller).last().unwrap_or(func.loc));
        self.note(|| Item::Text("pause"));
        target.jump(&mut self.emitter, pause);
        self.emitter.bind(pause);
        if self.safe_points.pausing.contains(block) {
            target.pause(&mut self.emitter);
        }
        self.note(|| Item::Exit { block, ins: Vec::new(), to: vec![destination] });
        target.jump(&mut self.emitter, to);
    }

    fn branch(&mut self, inst: &Instruction, id: BlockId, next: Option<Label>) {
        let (block, layout) = (&self.program.func[id], self.layout);
        let mut regs = std::mem::take(&mut self.regs);
        let (ins, temps) = self.program.registers(inst, &block.controls, &mut regs);
        let targets: SmallVec<[Label; 2]> = block.succs.iter().map(|edge| self.label(edge.block)).collect();
        self.set_loc(inst.loc);
        let destinations = block.succs.iter().map(|edge| layout.destination(edge.block));
        self.note(|| Item::Exit { block: id, ins: ins.to_vec(), to: destinations.collect() });
        // If neither way falls through, the rarer takes the second jump.
        let frequency = |index| self.program.frequencies.of_edge(self.program.func, id, block.succ(index));
        let jumps_twice = block.kind != BlockKind::JumpTable && next.is_none_or(|next| !targets.contains(&next));
        let rarer = jumps_twice.then(|| targets[usize::from(frequency(1) <= frequency(0))]);
        let branch = Branch { block, ins, temps, targets: &targets, next: rarer.or(next) };
        self.program.target.branch(&mut self.emitter, &branch);
        rarer.into_iter().for_each(|rarer| self.program.target.jump(&mut self.emitter, rarer));
        self.regs = regs;
    }
}
