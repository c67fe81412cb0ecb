//! Builds a function that computes the left side of a rule.

use std::collections::HashMap;

use ingot_base::{Pos, word_size};
use ingot_ops::{Arch, AuxIntKind, AuxKind, OpInfo, Operand};
use ingot_prove::{Instance, Random};
use ingot_rulegen::syntax::{Expr, Node, Pattern, Rule};
use ingot_ssa::{
    Abi, Aux, BlockKind, Builder, Layout, LayoutData, Op, Param, Pointers, Sig, Signature, Symbol, Ty, ValueId,
};

use crate::Case;
use crate::program::global;

const SCALARS: [Ty; 9] = [Ty::Bool, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F32, Ty::F64, Ty::Ptr, Ty::RawPtr];
/// The interpreter copies and clears a byte at a time.
const MAX_BLOCK: i64 = 5000;
const RUNS: usize = 4;

struct Instantiator<'a> {
    b: Builder,
    arch: Arch,
    /// The type of all its vectors.
    vector: Ty,
    random: &'a mut Random,
    instance: &'a Instance,
    constants: std::slice::Iter<'a, u64>,
    named: HashMap<&'a str, ValueId>,
    /// Each parameter, with the argument that satisfies the guard.
    params: Vec<(ValueId, u64)>,
}

/// `None` if these values, or the types drawn for them, make no function worth running.
pub fn case(arch: Arch, rule: &Rule, instance: &Instance, random: &mut Random) -> Option<Case> {
    let b = Builder::new(Symbol::func("subject"), signature(&[], &[]), Pos { file: "random".into(), line: 1, col: 1 });
    let (named, params, constants) = (HashMap::new(), Vec::new(), instance.constants.iter());
    let gathers = Op::by_name(arch, &rule.left.op).is_some_and(|op| op.info().has("gathers"));
    let vector = if gathers || arch == Arch::Amd64 && random.one_in(2) { Ty::V256 } else { Ty::V128 };
    let mut this = Instantiator { b, arch, vector, random, instance, constants, named, params };
    let results = if Op::by_name(arch, &rule.left.op).is_some() {
        this.value_rule(&rule.left)
    } else {
        this.block_rule(&rule.left)
    }?;
    let types: Vec<Ty> = this.params.iter().map(|&(param, _)| this.b.ty(param)).collect();
    this.b.func.sig = signature(&types, &results);
    let mut inputs = vec![this.params.iter().map(|&(_, argument)| argument).collect::<Vec<_>>()];
    inputs.extend((1..RUNS).map(|_| types.iter().map(|&ty| draw(this.random, ty)).collect()));
    Some(Case {
        func: this.b.finish(),
        callees: Vec::new(),
        inputs,
        is_boundless: true,
        buffer_size: Case::USUAL_BUFFER,
    })
}

fn signature(params: &[Ty], results: &[Ty]) -> Sig {
    let [params, results] = [params, results].map(|types| types.iter().copied().map(Param::scalar).collect());
    Sig::new(Signature { abi: Abi::Registers, params, results })
}

fn draw(random: &mut Random, ty: Ty) -> u64 {
    let bits = 8 * ty.size() as u32;
    if ty == Ty::Bool {
        random.word() & 1
    } else if ty.is_float() {
        random.float(bits)
    } else {
        random.integer(bits)
    }
}

/// How the tables of machine ops write a whole register.
fn word() -> Operand {
    if Ty::word() == Ty::I64 { Operand::I64 } else { Operand::I32 }
}

fn type_of(operand: Operand) -> Option<Ty> {
    match operand {
        Operand::Ptr => Some(Ty::Ptr),
        Operand::Reg => Some(Ty::word()),
        Operand::Vec => Some(Ty::F64),
        _ => operand.ty(),
    }
}

impl<'a> Instantiator<'a> {
    /// Each gives the types of the function's results.
    fn value_rule(&mut self, root: &'a Node) -> Option<Vec<Ty>> {
        let value = self.node(root, None)?;
        let parts = match self.b.func[value].op.info().pair {
            Some([first, second]) => vec![
                self.b.op(Op::Select0, type_of(first)?, &[value]),
                self.b.op(Op::Select1, type_of(second)?, &[value]),
            ],
            None => vec![value],
        };
        let mut results = Vec::new();
        for part in parts {
            match self.b.ty(part) {
                Ty::Flags => results.push(self.condition(part)),
                Ty::Mem | Ty::Void => {}
                Ty::V128 | Ty::V256 => {
                    let place = self.b.address(Ty::Ptr, global());
                    self.b.store(place, 0, part);
                }
                _ => results.push(part),
            }
        }
        self.b.ret(&results);
        Some(results.iter().map(|&result| self.b.ty(result)).collect())
    }

    fn block_rule(&mut self, root: &'a Node) -> Option<Vec<Ty>> {
        let kind = BlockKind::by_name(self.arch, &root.op)?;
        let aux_int = self.aux_int(kind.info())?;
        let controls = self.args(root, kind.info(), Ty::word())?;
        let arms = [self.b.block(), self.b.block()];
        let block = self.b.end(kind, &controls, &arms);
        self.b.func[block].aux_int = aux_int;
        for (arm, taken) in arms.into_iter().zip([1, 0]) {
            self.b.switch_to(arm);
            let result = self.b.int(Ty::Bool, taken);
            self.b.ret(&[result]);
        }
        Some(vec![Ty::Bool])
    }

    /// One of the target's ops that reads flags, or makes them.
    fn machine_op(&mut self, args: &[Operand], result: Operand) -> Op {
        let fits = |op: &Op| {
            let info = op.info();
            let is_plain = !info.has("raw_flags") && info.aux_int == AuxIntKind::None;
            let has_flags = result != Operand::Tuple || info.pair == Some([word(), Operand::Flags]);
            info.arch == self.arch && info.args == args && info.result == result && is_plain && has_flags
        };
        self.random.pick(&Op::ALL.iter().copied().filter(fits).collect::<Vec<_>>())
    }

    fn condition(&mut self, flags: ValueId) -> ValueId {
        let op = self.machine_op(&[Operand::Flags], Operand::Bool);
        self.b.op(op, Ty::Bool, &[flags])
    }

    fn node(&mut self, node: &'a Node, wanted: Option<Ty>) -> Option<ValueId> {
        let op = Op::by_name(self.arch, &node.op)?;
        let info = op.info();
        let (mut aux_int, aux) = (self.aux_int(info)?, self.aux(node, info));
        let fixed = |arg: &Pattern| match arg {
            Pattern::Node(arg) => Op::by_name(self.arch, &arg.op)?.info().result.ty(),
            _ => None,
        };
        let open = node
            .args
            .iter()
            .zip(info.args)
            .filter(|(_, operand)| **operand == Operand::Any)
            .find_map(|(arg, _)| fixed(arg));
        let open = open.or(wanted.filter(|_| info.result == Operand::Any)).unwrap_or_else(|| {
            // An integer wider than a word has been split before a processor's rules run.
            let can_occur = |ty: &Ty| self.arch == Arch::Generic || ty.is_float() || ty.size() <= word_size();
            let all = Vec::from_iter(SCALARS.into_iter().filter(can_occur));
            let sized = Vec::from_iter(all.iter().copied().filter(|ty| op != Op::Store || ty.size() as i64 == aux_int));
            self.random.pick(if sized.is_empty() { &all } else { &sized })
        });
        let args = self.args(node, info, open)?;
        let ty = match op {
            Op::Select0 | Op::Select1 => type_of(self.b.func[args[0]].op.info().pair?[usize::from(op == Op::Select1)])?,
            Op::SP | Op::SB => Ty::RawPtr,
            _ if info.result == Operand::Vector => self.vector,
            _ => wanted.or(type_of(info.result)).unwrap_or(open),
        };
        // A truth value is 0 or 1, and a byte of random memory seldom is.
        if ty == Ty::Bool && info.takes_memory && !info.is_generic() {
            return None;
        }
        if op == Op::Store {
            aux_int = self.b.ty(args[1]).size() as i64;
        }
        let value = match args.split_last() {
            Some((_, operands)) if info.takes_memory => self.b.memory_op(op, ty, aux_int, aux, operands),
            _ => self.b.op_aux(op, ty, aux_int, aux, &args),
        };
        self.named.extend(node.name.as_deref().map(|name| (name, value)));
        Some(value)
    }

    fn aux_int(&mut self, info: &OpInfo) -> Option<i64> {
        let bits = if info.aux_int == AuxIntKind::None { 0 } else { *self.constants.next()? };
        let size = if info.aux_int == AuxIntKind::ValAndOff { bits as i64 >> 32 } else { bits as i64 };
        let is_block = info.meaning.is_some_and(|meaning| meaning.contains("move(") || meaning.contains("clear("));
        match info.aux_int {
            AuxIntKind::Float32 => Some(f64::from(f32::from_bits(bits as u32)).to_bits() as i64),
            _ => (!is_block || (0..=MAX_BLOCK).contains(&size)).then_some(bits as i64),
        }
    }

    fn aux(&mut self, node: &Node, info: &OpInfo) -> Aux {
        let sampled =
            if let Some(Expr::Name(name)) = &node.aux { self.instance.names.get(name).copied() } else { None };
        match info.aux {
            AuxKind::Sym if info.is_generic() || sampled.is_some_and(|address| address != 0) => Aux::Sym(global()),
            AuxKind::Slot => Aux::Slot(self.b.pinned_slot(LayoutData::plain(0, 8))),
            AuxKind::Layout if self.random.one_in(2) => Aux::Layout(Layout::new(LayoutData {
                size: word_size(),
                align: word_size(),
                pointers: vec![Pointers::Word { offset: 0 }],
                descriptor: None,
            })),
            AuxKind::Layout => Aux::Layout(LayoutData::plain(8, 1)),
            _ => Aux::None,
        }
    }

    fn args(&mut self, node: &'a Node, info: &OpInfo, open: Ty) -> Option<Vec<ValueId>> {
        let mut args = Vec::new();
        for (index, &operand) in info.args.iter().enumerate() {
            let ty = if operand == Operand::Vector { self.vector } else { type_of(operand).unwrap_or(open) };
            args.push(match node.args.get(index) {
                Some(Pattern::Node(inner)) => self.node(inner, info.is_generic().then_some(ty))?,
                Some(Pattern::Name(name)) if name != "_" => match self.named.get(name.as_str()) {
                    Some(&known) => known,
                    None => {
                        let value = self.variable(ty, self.instance.names.get(name).copied(), info.is_generic());
                        *self.named.entry(name).or_insert(value)
                    }
                },
                _ => self.variable(ty, None, info.is_generic()),
            });
        }
        Some(args)
    }

    /// A guard may ask what a value is made of, so a variable is not always a bare parameter.
    fn variable(&mut self, ty: Ty, sampled: Option<u64>, is_generic: bool) -> ValueId {
        match ty {
            Ty::Mem => return self.b.memory(),
            Ty::Flags | Ty::Tuple => {
                let op = self.machine_op(&[word(); 2], if ty == Ty::Flags { Operand::Flags } else { Operand::Tuple });
                let mut operands = [(); 2].map(|()| self.variable(Ty::word(), None, false));
                // In the other order a comparison would be inverted, and the rule's op may be one that cannot follow.
                operands.sort();
                return self.b.op(op, ty, &operands);
            }
            Ty::V128 | Ty::V256 => {
                let place = self.parameter(Ty::Ptr, sampled.unwrap_or(0));
                return self.b.load(ty, place, 0);
            }
            Ty::Ptr if is_generic && self.random.one_in(6) => return self.b.address(ty, global()),
            _ => {}
        }
        let argument = sampled.filter(|_| ty != Ty::Bool).unwrap_or_else(|| draw(self.random, ty));
        let param = self.parameter(ty, argument);
        let Some(and) = Op::by_name(Arch::Generic, &format!("And{}", 8 * ty.size())) else { return param };
        if ty.is_int() && is_generic && self.random.one_in(2) {
            let mask = self.b.int(ty, argument as i64);
            return self.b.op(and, ty, &[param, mask]);
        }
        param
    }

    /// Two that are to have one argument are mostly one, as `isSamePtr` wants.
    fn parameter(&mut self, ty: Ty, argument: u64) -> ValueId {
        let twin = self.params.iter().find(|&&(param, known)| known == argument && self.b.ty(param) == ty);
        if let Some(&(param, _)) = twin.filter(|_| !self.random.one_in(3)) {
            return param;
        }
        let (func, index) = (&mut self.b.func, self.params.len());
        let entry = func.entry();
        let param = func.new_value(entry, func.loc, Op::Arg, ty, &[]);
        func[param].aux_int = index as i64;
        func[entry].values.insert(1 + index, param);
        self.params.push((param, argument));
        param
    }
}
