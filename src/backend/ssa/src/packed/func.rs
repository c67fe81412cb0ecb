//! One function. A value that nothing leads to keeps its number, but comes back as an `Invalid` one.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};

use super::bytes::{Input, Output};
use super::{Packer, Unpacker};
use crate::{
    Args, Attrs, Aux, Binding, Block, BlockId, BlockKind, DebugInfo, Edge, Func, Inline, Itab, ItabData, Likely, Loc,
    Mark, Op, Site, Slot, Ty, Value, ValueId, Variable, VariableRole, Witness,
};

/// Which fields a value's record has. Without them the block and the place are those of the value before.
mod has {
    pub const AUX_INT: u8 = 1;
    pub const AUX: u8 = 2;
    pub const BLOCK: u8 = 4;
    pub const LOC: u8 = 8;
    /// The higher bits count the arguments. From this many on, a number follows.
    pub const MANY_ARGS: usize = 14;
    pub const ARGS_SHIFT: u8 = 4;
    /// The whole record of a value that is left out.
    pub const NOTHING: u8 = 0xff;
}

impl Packer {
    pub(super) fn func(&mut self, func: &Func, out: &mut Output) {
        let Func {
            sym,
            sig,
            attrs,
            captures,
            loc,
            values,
            blocks,
            order,
            slots,
            sites,
            inlines,
            marks,
            debug,
            open_defers,
        } = func;
        self.sym(out, *sym);
        self.sig(out, *sig);
        out.number(attrs.bits());
        out.list(captures, |out, &ty| out.byte(ty as u8));
        out.loc(*loc);
        self.values(out, values, &needed_values(func), *loc);
        let mut last = ValueId::new(0);
        out.list(blocks.values(), |out, block| out.block(block, &mut last));
        out.list(order.iter().copied(), Output::id);
        out.list(slots.values(), |out, &Slot { layout, pinned }| {
            self.layout(out, layout);
            out.byte(pinned.into());
        });
        out.list(sites.values(), |out, &Site { file, inline }| {
            self.name(out, file);
            out.option(inline, Output::id);
        });
        out.list(inlines.values(), |out, &Inline { callee, call, start_line, wrapper }| {
            self.sym(out, callee);
            out.loc(call);
            out.number(start_line);
            out.byte(wrapper.into());
        });
        out.list(marks, |out, &mark| self.mark(out, mark));
        self.debug(out, debug);
        out.option(*open_defers, Output::id);
    }

    fn values(
        &mut self,
        out: &mut Output,
        values: &PrimaryMap<ValueId, Value>,
        needed: &EntitySet<ValueId>,
        mut last_loc: Loc,
    ) {
        let mut last_block = BlockId::new(0);
        out.size(values.len());
        for id in values.keys() {
            if !needed.contains(id) {
                out.byte(has::NOTHING);
                continue;
            }
            let Value { op, ty, aux_int, aux, ref args, block, loc } = values[id];
            let bit = |is_set: bool, bit: u8| if is_set { bit } else { 0 };
            let fields = bit(aux_int != 0, has::AUX_INT)
                | bit(aux != Aux::None, has::AUX)
                | bit(block != last_block, has::BLOCK)
                | bit(loc != last_loc, has::LOC);
            let [low, high] = (op as u16).to_le_bytes();
            let count = args.len().min(has::MANY_ARGS) as u8;
            out.0.extend_from_slice(&[fields | count << has::ARGS_SHIFT, low, high, ty as u8]);
            if fields & has::AUX_INT != 0 {
                out.signed(aux_int);
            }
            if fields & has::AUX != 0 {
                self.aux(out, aux);
            }
            if fields & has::BLOCK != 0 {
                out.id(block);
            }
            if fields & has::LOC != 0 {
                out.loc(loc);
            }
            if args.len() >= has::MANY_ARGS {
                out.size(args.len());
            }
            args.iter().for_each(|&arg| out.id_near(arg, id));
            (last_block, last_loc) = (block, loc);
        }
    }

    fn aux(&mut self, out: &mut Output, aux: Aux) {
        match aux {
            Aux::None => out.byte(0),
            Aux::Sym(sym) => self.sym(out.tagged(1), sym),
            Aux::Slot(slot) => out.tagged(2).id(slot),
            Aux::Layout(layout) => self.layout(out.tagged(3), layout),
            Aux::Call(sym, sig) => {
                self.sym(out.tagged(4), sym);
                self.sig(out, sig);
            }
            Aux::Sig(sig) => self.sig(out.tagged(5), sig),
            Aux::Closure(sym, layout) => {
                self.sym(out.tagged(6), sym);
                self.layout(out, layout);
            }
            Aux::Itab(itab) => {
                let ItabData { sym, concrete, methods } = &*itab;
                self.sym(out.tagged(7), *sym);
                self.sym(out, *concrete);
                out.list(methods, |out, &method| self.sym(out, method));
            }
        }
    }

    fn mark(&mut self, out: &mut Output, mark: Mark) {
        match mark {
            Mark::UsesInInterface(sym) => self.sym(out.tagged(0), sym),
            Mark::UsesInterfaceMethod(sym, offset) => {
                self.sym(out.tagged(1), sym);
                out.number(offset);
            }
            Mark::UsesNamedMethod(sym) => self.sym(out.tagged(2), sym),
            Mark::UsesAnyMethod => out.byte(3),
        }
    }

    fn debug(&mut self, out: &mut Output, DebugInfo { variables, bindings, witnesses, quantities }: &DebugInfo) {
        out.list(variables.values(), |out, &Variable { name, descriptor, size, role, line, last_line, inline }| {
            self.name(out, name);
            self.sym(out, descriptor);
            out.number(size);
            out.byte(role as u8);
            out.number(line);
            out.option(last_line, Output::number);
            out.option(inline, Output::id);
        });
        out.list(bindings, |out, Binding { variable, part, lines, quantity }| {
            out.id(*variable);
            out.option(*part, Output::part);
            out.number(lines.start);
            // Most have no end, which so takes one byte.
            out.number(lines.end.wrapping_add(1));
            out.id(*quantity);
        });
        out.list(witnesses, |out, &(quantity, witness)| {
            out.id(quantity);
            match witness {
                Witness::Value(value) => out.tagged(0).id(value),
                Witness::Argument(index) => out.tagged(1).number(index),
                Witness::Constant(bits) => out.tagged(2).number(bits),
                Witness::Lost => out.byte(3),
            }
        });
        out.number(*quantities);
    }
}

/// Those that blocks list, and the others that these or a debugger's witnesses lead to, such as copies.
fn needed_values(func: &Func) -> EntitySet<ValueId> {
    let mut needed = EntitySet::with_capacity(func.values.len());
    func.live_values().for_each(|value| _ = needed.insert(value));
    let mut follow = |mut value: ValueId| {
        while needed.insert(value) && func[value].op == Op::Copy {
            value = func[value].args[0];
        }
    };
    for block in func.order.iter().map(|&block| &func[block]) {
        block.controls.iter().for_each(|&control| follow(control));
        block.values.iter().for_each(|&value| func[value].args.iter().for_each(|&arg| follow(arg)));
    }
    for &(_, witness) in &func.debug.witnesses {
        if let Witness::Value(value) = witness {
            follow(value);
        }
    }
    needed
}

impl Output {
    #[inline]
    fn tagged(&mut self, tag: u8) -> &mut Output {
        self.byte(tag);
        self
    }

    #[inline]
    fn loc(&mut self, Loc { site, line, col }: Loc) {
        self.id(site);
        self.number(line);
        self.number(col);
    }

    /// `last` is the value that was listed last.
    fn block(&mut self, block: &Block, last: &mut ValueId) {
        let Block { kind, aux_int, controls, values, preds, succs, likely, loc } = block;
        self.number(*kind as u16);
        self.signed(*aux_int);
        self.list(controls.iter().copied(), Output::id);
        self.list(values, |out, &value| out.id_near(value, std::mem::replace(last, value)));
        for edges in [preds, succs] {
            self.list(edges, |out, &Edge { block, index }| {
                out.id(block);
                out.number(index);
            });
        }
        match *likely {
            Likely::Unknown => self.byte(0),
            Likely::First => self.byte(1),
            Likely::Second => self.byte(2),
            Likely::Weights([first, second]) => {
                self.tagged(3).number(first);
                self.number(second);
            }
        }
        self.loc(*loc);
    }
}

/// The fields of a struct are read in the order in which they are written here.
impl Unpacker<'_> {
    pub(super) fn func(&self, input: &mut Input) -> Func {
        let (sym, sig, attrs) = (self.sym(input), self.sig(input), Attrs::from_bits_retain(input.word()));
        let (captures, loc, mut last) = (input.list(Input::ty), input.loc(), ValueId::new(0));
        Func {
            sym,
            sig,
            attrs,
            captures,
            loc,
            values: self.values(input, loc),
            blocks: input.list(|input| input.block(&mut last)),
            order: input.list(Input::id),
            slots: input.list(|input| Slot { layout: self.layout(input), pinned: input.flag() }),
            sites: input.list(|input| Site { file: self.name(input), inline: input.option(Input::id) }),
            inlines: input.list(|input| Inline {
                callee: self.sym(input),
                call: input.loc(),
                start_line: input.word(),
                wrapper: input.flag(),
            }),
            marks: input.list(|input| self.mark(input)),
            debug: self.debug(input),
            open_defers: input.option(Input::id),
        }
    }

    fn values(&self, input: &mut Input, mut loc: Loc) -> PrimaryMap<ValueId, Value> {
        let (count, mut block) = (input.size(), BlockId::new(0));
        // The passes to come will add some.
        let mut values = PrimaryMap::with_capacity(count + count / 2 + 8);
        for _ in 0..count {
            let fields = input.byte();
            if fields == has::NOTHING {
                let (op, ty, args) = (Op::Invalid, Ty::Void, Args::new());
                values.push(Value { op, ty, aux_int: 0, aux: Aux::None, args, block, loc });
                continue;
            }
            let op = Op::ALL[usize::from(u16::from_le_bytes([input.byte(), input.byte()]))];
            let ty = input.ty();
            let aux_int = if fields & has::AUX_INT != 0 { input.signed() } else { 0 };
            let aux = if fields & has::AUX != 0 { self.aux(input) } else { Aux::None };
            if fields & has::BLOCK != 0 {
                block = input.id();
            }
            if fields & has::LOC != 0 {
                loc = input.loc();
            }
            let few = usize::from(fields >> has::ARGS_SHIFT);
            let count = if few < has::MANY_ARGS { few } else { input.size() };
            let mut args = Args::with_capacity(count);
            (0..count).for_each(|_| args.push(input.id_near(values.next_key())));
            values.push(Value { op, ty, aux_int, aux, args, block, loc });
        }
        values
    }

    fn aux(&self, input: &mut Input) -> Aux {
        match input.byte() {
            0 => Aux::None,
            1 => Aux::Sym(self.sym(input)),
            2 => Aux::Slot(input.id()),
            3 => Aux::Layout(self.layout(input)),
            4 => Aux::Call(self.sym(input), self.sig(input)),
            5 => Aux::Sig(self.sig(input)),
            6 => Aux::Closure(self.sym(input), self.layout(input)),
            _ => Aux::Itab(Itab::new(ItabData {
                sym: self.sym(input),
                concrete: self.sym(input),
                methods: input.list(|input| self.sym(input)),
            })),
        }
    }

    fn mark(&self, input: &mut Input) -> Mark {
        match input.byte() {
            0 => Mark::UsesInInterface(self.sym(input)),
            1 => Mark::UsesInterfaceMethod(self.sym(input), input.word()),
            2 => Mark::UsesNamedMethod(self.sym(input)),
            _ => Mark::UsesAnyMethod,
        }
    }

    fn debug(&self, input: &mut Input) -> DebugInfo {
        DebugInfo {
            variables: input.list(|input| Variable {
                name: self.name(input),
                descriptor: self.sym(input),
                size: input.number(),
                role: [VariableRole::Parameter, VariableRole::Result, VariableRole::Local][input.size()],
                line: input.word(),
                last_line: input.option(Input::word),
                inline: input.option(Input::id),
            }),
            bindings: input.list(|input| Binding {
                variable: input.id(),
                part: input.option(Input::part),
                lines: input.word()..input.word().wrapping_sub(1),
                quantity: input.id(),
            }),
            witnesses: input.list(|input| (input.id(), input.witness())),
            quantities: input.word(),
        }
    }
}

impl Input<'_> {
    #[inline]
    fn loc(&mut self) -> Loc {
        Loc { site: self.id(), line: self.word(), col: self.number() as u16 }
    }

    fn witness(&mut self) -> Witness {
        match self.byte() {
            0 => Witness::Value(self.id()),
            1 => Witness::Argument(self.word()),
            2 => Witness::Constant(self.number()),
            _ => Witness::Lost,
        }
    }

    fn block(&mut self, last: &mut ValueId) -> Block {
        let edge = |input: &mut Input| Edge { block: input.id(), index: input.word() };
        Block {
            kind: BlockKind::ALL[self.size()],
            aux_int: self.signed(),
            controls: self.list(Input::id),
            values: self.list(|input| {
                *last = input.id_near(*last);
                *last
            }),
            preds: self.list(edge),
            succs: self.list(edge),
            likely: match self.byte() {
                0 => Likely::Unknown,
                1 => Likely::First,
                2 => Likely::Second,
                _ => Likely::Weights([self.word(), self.word()]),
            },
            loc: self.loc(),
        }
    }
}
