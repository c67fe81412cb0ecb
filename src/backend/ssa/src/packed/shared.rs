//! What functions share. Each is written once, and then referred to by its number.

use std::hash::Hash;

use ingot_base::Name;
use rustc_hash::FxHashMap;

use super::bytes::{Input, Output, Records};
use super::{Packer, Unpacker};
use crate::{
    Abi, Arguments, Layout, LayoutData, Param, Part, Passing, Pointers, Sig, Signature, Sym, Symbol, SymbolKind, Ty,
};

pub(super) struct Numbered<T> {
    pub numbers: FxHashMap<T, u32>,
    pub records: Records,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered { numbers: FxHashMap::default(), records: Records::default() }
    }
}

impl Packer {
    #[inline]
    fn refer<T: Copy + Eq + Hash>(
        &mut self,
        handle: T,
        table: fn(&mut Packer) -> &mut Numbered<T>,
        write: impl FnOnce(&mut Packer, &mut Output),
    ) -> u32 {
        if let Some(&known) = table(self).numbers.get(&handle) {
            return known;
        }
        // Writing it may add entries to the same table.
        let mut contents = Output(Vec::with_capacity(64));
        write(self, &mut contents);
        let Numbered { numbers, records } = table(self);
        let number = records.len() as u32;
        records.start().0.extend_from_slice(&contents.0);
        numbers.insert(handle, number);
        number
    }

    pub(super) fn name(&mut self, out: &mut Output, name: Name) {
        out.number(self.refer(name, |packer| &mut packer.names, |_, out| out.0.extend_from_slice(name.as_bytes())));
    }

    pub(super) fn sym(&mut self, out: &mut Output, sym: Sym) {
        let write = |packer: &mut Packer, out: &mut Output| {
            let Symbol { kind, package, name, arguments, abi } = *sym;
            out.byte(kind as u8);
            out.option(package, |out, package| packer.name(out, package));
            packer.name(out, name);
            out.option(arguments, |out, Arguments { list, rest }| {
                packer.name(out, list);
                packer.name(out, rest);
            });
            out.abi(abi);
        };
        out.number(self.refer(sym, |packer| &mut packer.syms, write));
    }

    pub(super) fn sig(&mut self, out: &mut Output, sig: Sig) {
        let write = |packer: &mut Packer, out: &mut Output| {
            let Signature { abi, params, results } = &*sig;
            out.abi(*abi);
            out.list(params, |out, param| packer.param(out, param));
            out.list(results, |out, result| packer.param(out, result));
        };
        out.number(self.refer(sig, |packer| &mut packer.sigs, write));
    }

    fn param(&mut self, out: &mut Output, Param { size, align, passing }: &Param) {
        out.number(*size);
        out.number(*align);
        out.byte(matches!(passing, Passing::Memory(_)).into());
        match passing {
            Passing::Memory(layout) => self.layout(out, *layout),
            Passing::Parts { parts, stack_only } => {
                out.list(parts.iter().copied(), Output::part);
                out.byte((*stack_only).into());
            }
        }
    }

    pub(super) fn layout(&mut self, out: &mut Output, layout: Layout) {
        let write = |packer: &mut Packer, out: &mut Output| {
            let LayoutData { size, align, pointers, descriptor } = &*layout;
            out.number(*size);
            out.number(*align);
            out.list(pointers, |out, &pointers| match pointers {
                Pointers::Word { offset } => [offset, 0].into_iter().for_each(|number| out.number(number)),
                Pointers::Repeat { offset, count, element } => {
                    [offset, count].into_iter().for_each(|number| out.number(number));
                    packer.layout(out, element);
                }
            });
            out.option(*descriptor, |out, descriptor| packer.sym(out, descriptor));
        };
        out.number(self.refer(layout, |packer| &mut packer.layouts, write));
    }
}

impl Unpacker<'_> {
    pub(super) fn name(&self, input: &mut Input) -> Name {
        self.names.look_up(input, |input| str::from_utf8(input.0).expect("a name is text").into())
    }

    pub(super) fn sym(&self, input: &mut Input) -> Sym {
        self.syms.look_up(input, |input| {
            use SymbolKind::*;
            let kinds = [Declared, InitTask, Descriptor, PointerDescriptor, TypeData, Generated];
            Sym::new(Symbol {
                kind: kinds[input.size()],
                package: input.option(|input| self.name(input)),
                name: self.name(input),
                arguments: input.option(|input| Arguments { list: self.name(input), rest: self.name(input) }),
                abi: input.abi(),
            })
        })
    }

    pub(super) fn sig(&self, input: &mut Input) -> Sig {
        self.sigs.look_up(input, |input| {
            let param = |input: &mut Input| self.param(input);
            Sig::new(Signature { abi: input.abi(), params: input.list(param), results: input.list(param) })
        })
    }

    fn param(&self, input: &mut Input) -> Param {
        let (size, align) = (input.number(), input.number());
        let passing = match input.flag() {
            true => Passing::Memory(self.layout(input)),
            false => Passing::Parts { parts: input.list(Input::part), stack_only: input.flag() },
        };
        Param { size, align, passing }
    }

    pub(super) fn layout(&self, input: &mut Input) -> Layout {
        self.layouts.look_up(input, |input| {
            Layout::new(LayoutData {
                size: input.number(),
                align: input.number(),
                pointers: input.list(|input| match (input.number(), input.number()) {
                    (offset, 0) => Pointers::Word { offset },
                    (offset, count) => Pointers::Repeat { offset, count, element: self.layout(input) },
                }),
                descriptor: input.option(|input| self.sym(input)),
            })
        })
    }
}

impl Output {
    fn abi(&mut self, abi: Abi) {
        assert!(matches!(abi, Abi::Stack | Abi::Registers), "only Go's functions are packed");
        self.byte((abi == Abi::Registers).into());
    }

    pub fn part(&mut self, Part { offset, ty }: Part) {
        self.number(offset);
        self.byte(ty as u8);
    }
}

impl Input<'_> {
    fn abi(&mut self) -> Abi {
        if self.flag() { Abi::Registers } else { Abi::Stack }
    }

    pub fn part(&mut self) -> Part {
        Part { offset: self.word(), ty: self.ty() }
    }

    #[inline]
    pub fn ty(&mut self) -> Ty {
        Ty::ALL[usize::from(self.byte())]
    }
}
