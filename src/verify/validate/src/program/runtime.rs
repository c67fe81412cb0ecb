//! What the validator takes Go-level ops, and a few functions of Go's runtime, to do. All of it is trusted.

use cranelift_entity::EntitySet;
use ingot_base::low_word;
use ingot_release::runtime::{ITAB_METHODS_WORD, ITAB_TYPE_WORD};
use ingot_ssa::{Abi, Aux, Func, Item, Layout, Op, Param, Sig, Signature, Sym, Symbol, Ty, Value, ValueId, word_size};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lower::{Body, Lowerer};
use super::{Action, Register, Registers, Side, Word};
use crate::Pair;

/// No object is larger.
const MAX_LENGTH: i64 = 1 << 48;
/// A longer copy or comparison by the runtime stays a call.
const MAX_OPENED: i64 = 64;

/// What the contracts need to know of a pair as a whole.
#[derive(Default)]
pub(super) struct Contracts {
    /// The step leaves no Go-level op.
    expands: bool,
    /// The step makes room for the objects of Go-level ops, which may then take other forms.
    makes_room: bool,
    /// The step puts in the write barriers, whose reports the program cannot see.
    adds_barriers: bool,
    /// The size of each type of which an object is made.
    sizes: FxHashMap<Sym, u64>,
    /// The type and the size of each zeroed allocation of the second function that has a constant size.
    allocations: FxHashSet<(Sym, u64)>,
    /// The symbols whose addresses the second function takes.
    named_after: FxHashSet<Sym>,
}

impl Contracts {
    pub fn new(pair: &Pair) -> Contracts {
        let values = |side: Side| pair.funcs[side].live_values().map(move |value| &pair.funcs[side][value]);
        let is_go_level = |side| values(side).any(|value| value.op.info().go_level);
        if !is_go_level(Side::Before) || is_go_level(Side::After) {
            let has_barriers = |side| values(side).any(|value| value.op == Op::UnsafeBegin);
            let is_object = |value: &&Value| matches!(value.op, Op::Alloc | Op::Scratch);
            let objects = |side: Side| values(side).filter(is_object).count() + pair.funcs[side].slots.len();
            return Contracts {
                makes_room: pair.callees[Side::Before].is_empty() && objects(Side::After) > objects(Side::Before),
                adds_barriers: has_barriers(Side::After) && !has_barriers(Side::Before),
                ..Default::default()
            };
        }
        let objects = values(Side::Before).filter(|value| matches!(value.op, Op::Alloc | Op::MakeClosure));
        let sizes = objects.filter_map(|value| value.aux.layout()).filter_map(|it| Some((it.descriptor?, it.size)));
        let named_after = values(Side::After).filter_map(|value| value.aux.sym()).collect();
        let after = pair.funcs[Side::After];
        let allocations = after.live_values().filter_map(|value| allocation(after, value)).collect();
        Contracts {
            expands: true,
            makes_room: true,
            adds_barriers: false,
            sizes: sizes.collect(),
            allocations,
            named_after,
        }
    }
}

fn max_int() -> i64 {
    (low_word(u64::MAX) >> 1) as i64
}

fn runtime_name(sym: Sym) -> Option<&'static str> {
    sym.is_in("runtime").then(|| sym.name.as_str())
}

/// The type and the size, if it is a call of `mallocgc` or its kin that asks for zeroed memory.
fn allocation(func: &Func, call: ValueId) -> Option<(Sym, u64)> {
    let (Aux::Call(callee, _), [_, _, _, _]) = (func[call].aux, &func[call].args[..]) else { return None };
    let [size, descriptor, is_zeroed] = [0, 1, 2].map(|index| &func[func.arg(call, index)]);
    let is_allocation = runtime_name(callee)?.starts_with("mallocgc") && is_zeroed.as_const() == Some(1);
    descriptor.aux.sym().zip(size.as_const().and_then(|size| size.try_into().ok())).filter(|_| is_allocation)
}

fn func_value(code: Sym) -> Sym {
    code.followed_by("·f").under(Abi::Stack).intern()
}

fn signature(params: &[Ty], results: &[Ty]) -> Sig {
    let scalars = |types: &[Ty]| types.iter().copied().map(Param::scalar).collect();
    Sig::new(Signature { abi: Abi::Registers, params: scalars(params), results: scalars(results) })
}

/// Where each capture is in a closure's record.
fn capture_offsets(types: impl Iterator<Item = Ty>) -> impl Iterator<Item = u64> {
    types.scan(word_size(), |end, ty| {
        let offset = end.next_multiple_of(ty.align());
        *end = offset + ty.size();
        Some(offset)
    })
}

/// Whether an address is in the buffer of a write barrier.
fn is_for_collector(func: &Func, mut address: ValueId) -> bool {
    while let (Some(&base), true) =
        (func[address].args.first(), func[address].ty == Ty::RawPtr && func[address].op != Op::Phi)
    {
        address = base;
    }
    func[address].op == Op::WB
}

pub(super) fn tested_pointers(func: &Func) -> EntitySet<ValueId> {
    let is_test = |value: &&Value| matches!(value.op, Op::NilCheck | Op::IsNonNil | Op::EqPtr | Op::NeqPtr);
    let tests = func.live_values().map(|value| &func[value]).filter(is_test);
    let (mut pending, mut tested) = (Vec::from_iter(tests.flat_map(|test| &test.args)), EntitySet::new());
    while let Some(&value) = pending.pop() {
        if func[value].ty.is_address() && tested.insert(value) {
            pending.extend(&func[value].args);
        }
    }
    tested
}

impl Lowerer<'_> {
    pub(super) fn declare_constants(&mut self) {
        let word = word_size() as i64;
        for (sym, items) in self.pair.constants {
            for (index, item) in (0..).zip(items) {
                self.program.constants.extend(word_of(item).map(|value| (*sym, index * word, value)));
            }
        }
        for func in self.pair.funcs {
            for value in func.live_values() {
                let Aux::Itab(itab) = func[value].aux else { continue };
                let methods = (ITAB_METHODS_WORD..).zip(itab.methods.iter().copied());
                let words = methods.chain([(ITAB_TYPE_WORD, itab.concrete)]);
                self.program.constants.extend(words.map(|(at, sym)| (itab.sym, at as i64 * word, Word::Address(sym))));
            }
        }
    }

    pub(super) fn load(&mut self, ty: Ty, base: Register, offset: u64) -> Register {
        let address = self.op(Op::OffPtr, Ty::RawPtr, offset as i64, &[base]);
        self.op(Op::Load, ty, 0, &[address])
    }

    pub(super) fn store(&mut self, base: Register, offset: u64, value: Register) {
        let address = self.op(Op::OffPtr, Ty::RawPtr, offset as i64, &[base]);
        self.op(Op::Store, Ty::Mem, self.program.types[value].size() as i64, &[address, value]);
    }

    fn assume_at_most(&mut self, x: Register, y: Register) {
        let holds = self.op(Op::Leq64U.for_words(), Ty::Bool, 0, &[x, y]);
        self.emit(Action::Assume, &[holds], &[]);
    }

    fn new_object(&mut self, layout: Layout) -> Register {
        match layout.size {
            0 if self.contracts.expands => self.symbol(Symbol::read_data("runtime.zerobase")),
            size => self.create(size, layout.descriptor),
        }
    }

    /// Says whether the value has been dealt with.
    pub(super) fn by_contract(&mut self, body: &mut Body, id: ValueId) -> bool {
        let (func, value) = (body.func, &body.func[id]);
        let args = body.operands(&value.args);
        let result = match (value.op, value.aux) {
            // These speak to the compiler, the scheduler or the collector, and change nothing that the program sees.
            (Op::Escape, _) => return true,
            (Op::UnsafeBegin | Op::UnsafeEnd | Op::WB, _) => return self.contracts.adds_barriers,
            (Op::Store, _) => return self.contracts.adds_barriers && is_for_collector(func, value.args[0]),
            (Op::OffPtr | Op::AddPtr, _) if self.side == Side::Before && body.tested.contains(id) => {
                // Arithmetic keeps a pointer inside its object, and so away from nil.
                let moved = self.op(value.op, value.ty, value.aux_int, &args);
                let [was_set, is_set] = [args[0], moved].map(|pointer| self.op(Op::IsNonNil, Ty::Bool, 0, &[pointer]));
                let was_nil = self.op(Op::Not, Ty::Bool, 0, &[was_set]);
                let holds = self.op(Op::OrB, Ty::Bool, 0, &[was_nil, is_set]);
                self.emit(Action::Assume, &[holds], &[]);
                return false;
            }
            (Op::Load, _) if self.contracts.adds_barriers => match func[func.arg(id, 0)].aux {
                Aux::Sym(sym) if runtime_name(sym) == Some("writeBarrier") => {
                    self.make(Action::CollectorFlag, value.ty, &[])
                }
                _ => return false,
            },
            (Op::AssumeLength, _) => {
                let most = self.number(if value.aux_int == 0 { MAX_LENGTH.min(max_int()) } else { max_int() });
                [[args[0], args[1]], [args[0], most], [args[1], most]]
                    .into_iter()
                    .for_each(|[x, y]| self.assume_at_most(x, y));
                return true;
            }
            (Op::BoundsCheck, _) => {
                // What a check compares with is a length, or has been checked against one.
                if self.side == Side::Before {
                    let most = self.number(max_int());
                    self.assume_at_most(args[1], most);
                }
                return false;
            }
            (Op::Capture, _) => {
                let record = self.make(Action::Unknown(Op::GetClosurePtr, 0), Ty::Ptr, &[]);
                let offset = capture_offsets(func.captures.iter().copied()).nth(value.index());
                self.load(value.ty, record, offset.expect("the verifier has checked the index"))
            }
            (Op::PtrFromInt, _) => args[0],
            (Op::FuncValue, Aux::Sym(code)) => self.symbol(func_value(code)),
            (Op::Itab, Aux::Itab(itab)) => self.symbol(itab.sym),
            (Op::ItabType, _) => {
                let descriptor = self.load(value.ty, args[0], ITAB_TYPE_WORD * word_size());
                if self.side == Side::Before {
                    let is_set = self.op(Op::IsNonNil, Ty::Bool, 0, &[descriptor]);
                    self.emit(Action::Assume, &[is_set], &[]);
                }
                descriptor
            }
            _ if value.ty == Ty::Mem => {
                let results = self.results_by_contract(body, id, &args);
                return results.map(|results| body.give(id, &results)).is_some();
            }
            _ => return false,
        };
        self.emit(Action::Copy, &[result], &[body.register(id)]);
        true
    }

    fn results_by_contract(&mut self, body: &Body, id: ValueId, args: &[Register]) -> Option<Registers> {
        let (func, value) = (body.func, &body.func[id]);
        let pointer = match (value.op, value.aux) {
            (Op::Alloc, Aux::Layout(layout)) => self.new_object(layout),
            (Op::MakeClosure, Aux::Closure(code, _)) if args.is_empty() => self.symbol(func_value(code)),
            (Op::MakeClosure, Aux::Closure(code, layout)) => {
                let (record, code) = (self.new_object(layout), self.symbol(code));
                self.store(record, 0, code);
                let offsets = capture_offsets(value.args[..args.len()].iter().map(|&arg| func[arg].ty));
                offsets.zip(args).for_each(|(offset, &capture)| self.store(record, offset, capture));
                record
            }
            (Op::Box, _) => self.boxed(func, id, args),
            (Op::Scratch, _) => {
                // Nil is always right. Until a step chooses, the buffer is known by its place in the source.
                self.is_open = self.contracts.expands;
                let unknown = Action::Unknown(Op::Scratch, i64::from(self.pos.line) << 32 | i64::from(self.pos.col));
                if self.is_open { self.number(0) } else { self.make(unknown, Ty::Ptr, &[]) }
            }
            (Op::ClosureCall, Aux::Sig(sig)) => {
                let closure = &func[func.arg(id, 0)];
                let code = closure.aux.sym().filter(|_| closure.op == Op::FuncValue && !self.contracts.expands)?;
                return Some(self.call_symbol(code, sig, &args[1..]));
            }
            (Op::InterCall, Aux::Sig(sig)) => {
                let code = self.load(Ty::RawPtr, args[0], (ITAB_METHODS_WORD + value.aux_int as u64) * word_size());
                return Some(self.call(false, sig, &[&[code], &args[1..]].concat()));
            }
            (Op::StaticCall | Op::RuntimeCall, Aux::Call(callee, _)) => {
                return self.runtime_call(body, id, runtime_name(callee)?, args);
            }
            (Op::MakeSlice, Aux::Layout(element)) if let Some(size) = self.array_size(func, id, element) => {
                self.is_open = true;
                self.create(size, element.descriptor)
            }
            (op, aux) if self.contracts.expands && op.info().go_level => {
                self.is_open = true;
                let descriptor = self.symbol(aux.layout()?.descriptor?);
                let (word, address) = (Ty::word(), Ty::Ptr);
                let (callee, sig, args) = match op {
                    Op::MakeSlice => {
                        ("runtime.makeslice", signature(&[word; 3], &[address]), [&[descriptor], args].concat())
                    }
                    Op::GrowSlice => (
                        "runtime.growslice",
                        signature(&[word; 5], &[address, word, word]),
                        [args, &[descriptor]].concat(),
                    ),
                    _ => return None,
                };
                return Some(self.call_symbol(Symbol::read_func(callee), sig, &args));
            }
            (op, _) => {
                self.is_open = self.contracts.makes_room && op.info().go_level;
                return None;
            }
        };
        Some(Registers::from_slice(&[pointer]))
    }

    /// The size of a slice's array, if its lengths are constant and right and the second function allocates as much.
    fn array_size(&self, func: &Func, id: ValueId, element: Layout) -> Option<u64> {
        let [len, cap] = [0, 1].map(|index| func[func.arg(id, index)].as_const().and_then(|it| u64::try_from(it).ok()));
        let size = element.size.checked_mul(cap.filter(|&cap| len.is_some_and(|len| len <= cap))?)?;
        self.contracts.allocations.contains(&(element.descriptor?, size)).then_some(size)
    }

    /// Any read-only place that holds the parts will do.
    fn boxed(&mut self, func: &Func, id: ValueId, parts: &[Register]) -> Register {
        self.is_open = self.contracts.expands;
        let holds = |&part: &ValueId, item: &Item| {
            let part = &func[func.resolve(part)];
            match (part.op, part.aux) {
                _ if part.ty.size() > word_size() => false,
                (Op::Addr, Aux::Sym(sym)) => word_of(item) == Some(Word::Address(sym)),
                (Op::ConstNil | Op::Const64F, _) => word_of(item) == Some(Word::Bits(part.aux_int as u64)),
                _ => part.as_const().is_some_and(|number| word_of(item) == Some(Word::Bits(low_word(number as u64)))),
            }
        };
        let fits = |items: &[Item]| {
            items.len() == parts.len() && func[id].args.iter().zip(items).all(|(part, item)| holds(part, item))
        };
        let bytes = Symbol::read_often("runtime.staticuint64s", Abi::Stack);
        match (self.pair.constants.iter().find(|(_, items)| fits(items)), parts) {
            (Some(&(sym, _)), _) => self.symbol(sym),
            (_, []) if self.is_open => self.symbol(Symbol::read_data("runtime.zerobase")),
            (_, &[byte]) if self.program.types[byte] == Ty::I8 && self.contracts.named_after.contains(&bytes) => {
                let (index, word) =
                    (self.op(Op::ZeroExt8to64.for_words(), Ty::word(), 0, &[byte]), self.number(Ty::I64.size() as i64));
                let operands = [self.symbol(bytes), self.op(Op::Mul64.for_words(), Ty::word(), 0, &[index, word])];
                self.op(Op::AddPtr, Ty::Ptr, 0, &operands)
            }
            _ => self.make(Action::Box, Ty::Ptr, parts),
        }
    }

    fn runtime_call(&mut self, body: &Body, id: ValueId, name: &str, args: &[Register]) -> Option<Registers> {
        let (func, expands) = (body.func, self.contracts.expands);
        let pointer = match name {
            "wbMove" | "wbZero" if self.contracts.adds_barriers => return Some(Registers::new()),
            "convT16" | "convT32" | "convT64" | "convTstring" | "convTslice" if expands => {
                self.make(Action::Box, Ty::Ptr, args)
            }
            "newobject" => {
                let descriptor = func[func.arg(id, 0)].aux.sym()?;
                self.create(*self.contracts.sizes.get(&descriptor)?, Some(descriptor))
            }
            _ if expands && let Some((descriptor, size)) = allocation(func, id) => self.create(size, Some(descriptor)),
            "memmove" | "memequal" | "memclrNoHeapPointers" if self.has_gone(id) => {
                return self.bytewise(func, id, name, args);
            }
            // What these give follows from static data, or from how the result is used.
            "typeAssert" | "interfaceSwitch" | "stringtoslicebyte" => {
                self.is_open = expands || self.has_gone(id);
                return None;
            }
            _ => return None,
        };
        Some(Registers::from_slice(&[pointer]))
    }

    /// A copy, a comparison or a clearing whose size, the last operand, is a constant or has been compared with one.
    fn bytewise(&mut self, func: &Func, id: ValueId, name: &str, args: &[Register]) -> Option<Registers> {
        self.is_open = true;
        let size = func.arg(id, args.len() - 1);
        let size = func[size].as_const().or_else(|| {
            let test = &func[func.resolve(*func[func[func[id].block].preds.first()?.block].controls.first()?)];
            test.args.iter().find_map(|&arg| func[func.resolve(arg)].as_const())
        });
        let size = size.filter(|&size| size >= 0 && (size <= MAX_OPENED || args.len() == 2))?;
        self.is_open = false;
        let expected = self.number(size);
        let is_as_expected = self.op(Op::Eq64.for_words(), Ty::Bool, 0, &[args[args.len() - 1], expected]);
        self.emit(Action::Expect, &[is_as_expected], &[]);
        if args.len() == 2 {
            self.op(Op::Zero, Ty::Mem, size, &args[..1]);
            return Some(Registers::new());
        }
        // The runtime's own accesses overlap, so each byte may be touched twice.
        let offsets = || (0..size as u64).chain(0..size as u64);
        let source = Vec::from_iter(offsets().map(|offset| self.load(Ty::I8, args[1], offset)));
        if name == "memmove" {
            offsets().zip(source).for_each(|(offset, byte)| self.store(args[0], offset, byte));
            return Some(Registers::new());
        }
        let mut all = self.op(Op::ConstBool, Ty::Bool, 1, &[]);
        for (offset, byte) in offsets().zip(source) {
            let other = self.load(Ty::I8, args[0], offset);
            let same = self.op(Op::Eq8, Ty::Bool, 0, &[other, byte]);
            all = self.op(Op::AndB, Ty::Bool, 0, &[all, same]);
        }
        Some(Registers::from_slice(&[all]))
    }
}

fn word_of(item: &Item) -> Option<Word> {
    match *item {
        Item::Number(ty, bits) if ty == Ty::word() => Some(Word::Bits(low_word(bits as u64))),
        Item::Bytes(ref tail) if tail.len() < word_size() as usize => {
            Some(Word::Tail(tail.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)), tail.len() as u8))
        }
        Item::Address(sym, 0) => Some(Word::Address(sym)),
        _ => None,
    }
}
