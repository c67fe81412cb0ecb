//! Calls that become ops: for speed, or because the function has no code that could do its job.

mod table;

use ingot_base::name;
use ingot_processor::Support;
use ingot_ssa::{Args, Attrs, Aux, Builder, Likely, Op, Symbol, Ty, ValueId, Var};
use ingot_types::{Basic, FuncRef, Kind, Type};
use smallvec::{SmallVec, smallvec};

use crate::Lowerer;
use table::Intrinsic;

/// Gives the values of the results, unless the call must be an ordinary one. `callee` has its final type arguments.
pub(crate) fn lower(lowerer: &Lowerer, builder: &mut Builder, callee: &FuncRef, args: &[ValueId]) -> Option<Args> {
    let (package, name) = match callee.type_args.is_empty() {
        true => {
            let sym = lowerer.symbols.callee(callee).0;
            (sym.package?, sym.name)
        }
        false if callee.func.receiver().is_some() => return None,
        false => (callee.func.package().path(), callee.func.name()),
    };
    let intrinsic = table::find(package, name)?;
    // The runtime calls these too, through `//go:linkname`.
    if lowerer.options.race && package == name!("sync/atomic") {
        return None;
    }
    let sig = lowerer.symbols.sig(callee.ty());
    let mut call = Call { lowerer, builder, callee, args, results: sig.result_values().map(|(ty, _)| ty).collect() };
    let support = |op| lowerer.options.processor.support(lowerer.options.level, op);
    let is_on_words = sig.param_values().chain(sig.result_values()).all(|(ty, _)| ty != Ty::I64);
    Some(match if is_on_words { intrinsic.for_words() } else { intrinsic } {
        Intrinsic::Pure(op) => match support(op) {
            Support::Always => call.pure(op),
            Support::Guarded(flag) => {
                let flag = call.builder.address(Ty::Ptr, Symbol::read_data(flag));
                let is_supported = call.builder.load(Ty::Bool, flag, 0);
                call.pure_if(is_supported, op)
            }
            Support::Never => return None,
        },
        Intrinsic::WideDivide if support(Op::Div128u) != Support::Always => return None,
        Intrinsic::WideDivide => {
            let fits = call.builder.op(Op::Less64U, Ty::Bool, &[args[0], args[2]]);
            call.pure_if(fits, Op::Div128u)
        }
        Intrinsic::Effect(op) if support(op) != Support::Always => return None,
        Intrinsic::Effect(op) => call.effect(op),
        Intrinsic::FetchAndApply(op) => {
            let (load, swap) = match call.results[0] {
                Ty::I32 => (Op::AtomicLoad32, Op::AtomicCompareAndSwap32),
                _ => (Op::AtomicLoad64, Op::AtomicCompareAndSwap64),
            };
            (support(swap) == Support::Always).then(|| smallvec![call.fetch_and_apply(op, load, swap)])?
        }
        Intrinsic::Register(op) => smallvec![call.builder.memory_op(op, call.results[0], 0, Aux::None, &[])],
        Intrinsic::CallerPc => call.pure(Op::GetCallerPC),
        Intrinsic::ClosurePointer => {
            call.builder.func.attrs.remove(Attrs::TYPED_MEMORY);
            let closure = call.builder.op(Op::GetClosurePtr, Ty::Ptr, &[]);
            smallvec![call.builder.memory_op(Op::Convert, Ty::word(), 0, Aux::None, &[closure])]
        }
        Intrinsic::CodeAddress => smallvec![call.builder.load(Ty::word(), args[1], 0)],
        Intrinsic::KeepAlive => {
            call.builder.memory_op(Op::KeepAlive, Ty::Mem, 0, Aux::None, &args[1..]);
            Args::new()
        }
        Intrinsic::EscapeNonString => {
            let values = sig.param_values().zip(args).filter(|&((ty, _), _)| ty == Ty::Ptr);
            for ((_, in_memory), &pointer) in values.filter(|_| has_pointer_besides_strings(callee.type_args[0])) {
                call.builder.memory_op(Op::Escape, Ty::Mem, in_memory.is_some().into(), Aux::None, &[pointer]);
            }
            Args::new()
        }
    })
}

struct Call<'a> {
    lowerer: &'a Lowerer<'a>,
    builder: &'a mut Builder,
    callee: &'a FuncRef,
    args: &'a [ValueId],
    results: SmallVec<[Ty; 2]>,
}

impl Call<'_> {
    fn pure(&mut self, op: Op) -> Args {
        let [first, second] = self.results[..] else { return smallvec![self.single(op)] };
        let pair = self.builder.op(op, Ty::Tuple, self.args);
        smallvec![self.builder.op(Op::Select0, first, &[pair]), self.builder.op(Op::Select1, second, &[pair])]
    }

    /// A count of bits has 64 in an op, and is an `int` in Go.
    fn single(&mut self, op: Op) -> ValueId {
        let mut args = Args::from_slice(self.args);
        for (arg, &operand) in args.iter_mut().zip(op.info().args) {
            if operand.ty() == Some(Ty::I64) && self.builder.ty(*arg) == Ty::I32 {
                *arg = self.builder.op(Op::SignExt32to64, Ty::I64, &[*arg]);
            }
        }
        let (wanted, given) = (self.results[0], op.info().result.ty().unwrap_or(self.results[0]));
        let result = self.builder.op(op, given, &args);
        if given == wanted { result } else { self.builder.op(Op::Trunc64to32, wanted, &[result]) }
    }

    /// The op where `condition` holds, and otherwise a call of the function's Go code.
    fn pure_if(&mut self, condition: ValueId, op: Op) -> Args {
        let results: SmallVec<[Var; 2]> = self.results.iter().map(|&ty| self.builder.declare(ty)).collect();
        let [fast, slow, done] = [(); 3].map(|()| self.builder.block());
        self.builder.branch(condition, fast, slow, Likely::First);
        for block in [fast, slow] {
            self.builder.switch_to(block);
            let (sym, sig) = self.lowerer.symbols.callee(self.callee);
            let values = if block == fast { self.pure(op) } else { self.builder.call(sym, sig, self.args) };
            results.iter().zip(values).for_each(|(&result, value)| self.builder.assign(result, value));
            self.builder.jump(done);
        }
        self.builder.switch_to(done);
        results.iter().map(|&result| self.builder.read(result)).collect()
    }

    fn effect(&mut self, op: Op) -> Args {
        let effect = self.builder.memory_op(op, Ty::Mem, 0, Aux::None, self.args);
        self.results.iter().enumerate().map(|(index, &ty)| self.builder.result(effect, index, ty)).collect()
    }

    fn fetch_and_apply(&mut self, op: Op, load: Op, swap: Op) -> ValueId {
        let (builder, address, ty) = (&mut *self.builder, self.args[0], self.results[0]);
        let (retry, done) = (builder.open_block(), builder.block());
        builder.switch_to(retry);
        let load = builder.memory_op(load, Ty::Mem, 0, Aux::None, &[address]);
        let old = builder.result(load, 0, ty);
        let new = builder.op(op, ty, &[old, self.args[1]]);
        let swap = builder.memory_op(swap, Ty::Mem, 0, Aux::None, &[address, old, new]);
        let swapped = builder.result(swap, 0, Ty::Bool);
        builder.branch(swapped, done, retry, Likely::First);
        builder.switch_to(done);
        old
    }
}

fn has_pointer_besides_strings(ty: Type) -> bool {
    match ty.shape() {
        Kind::Basic(Basic::String) => false,
        Kind::Array(len, elem) => *len > 0 && has_pointer_besides_strings(*elem),
        Kind::Struct(fields) => fields.iter().any(|field| has_pointer_besides_strings(field.ty)),
        _ => ty.has_pointers(),
    }
}
