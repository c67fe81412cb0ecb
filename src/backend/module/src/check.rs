//! What a module must be, beyond well-formed SSA, to be compiled for a C platform.

use ingot_base::Pos;
use ingot_ssa::{
    Abi, Attrs, Aux, BlockKind, CType, Declaration, Declared, Func, Linkage, MAX_OBJECT_SIZE, Module, Op, Prototype,
    Sig, Sym, Ty, Value, ValueId,
};
use rustc_hash::FxHashSet;

use crate::{Error, Outcome};

/// The alignment of the stack.
const MAX_SLOT_ALIGN: u64 = 16;

/// Whether an op means something without Go's runtime, and is no target's own.
pub fn portable_op(op: Op) -> bool {
    use Op::*;
    let info = op.info();
    match op {
        Phi | InitMem | Arg | Select0 | Select1 | SelectN | MakeResult | VarDef | StaticCall | IndirectCall => true,
        SP | SB | NilCheck | BoundsCheck => false,
        _ => {
            info.is_generic()
                && info.meaning.is_some()
                && !info.pseudo
                && !info.go_level
                && !info.atomic
                && !info.has("halves")
        }
    }
}

pub fn check(module: &Module) -> Outcome {
    let defined: FxHashSet<Sym> = module.funcs.iter().map(|func| func.sym).collect();
    for declaration in module.declarations() {
        check_declaration(module, declaration, defined.contains(&declaration.sym))?;
    }
    module.funcs.iter().try_for_each(|func| check_function(module, func))
}

fn require(holds: bool, pos: Pos, problem: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(Error::at(pos, problem())) }
}

fn prototype(sig: Sig, pos: Pos) -> Outcome<Prototype> {
    let prototype = Prototype::of(sig).ok_or_else(|| Error::at(pos, "only Go has a signature of this form"))?;
    let size: u64 = prototype.results.iter().map(|ty| ty.size().next_multiple_of(8)).sum();
    require(size <= MAX_OBJECT_SIZE, pos, || "the results are larger than 1 GiB".into()).map(|()| prototype)
}

fn declared(module: &Module, sym: Sym, pos: Pos) -> Outcome<&Declaration> {
    module.find(sym).ok_or_else(|| Error::at(pos, format_args!("`{sym}` is not declared")))
}

fn check_declaration(module: &Module, declaration: &Declaration, has_body: bool) -> Outcome {
    let &Declaration { sym, pos, linkage, .. } = declaration;
    require(sym.abi == Abi::Registers, pos, || format!("only Go has a symbol such as `${sym}`"))?;
    match &declaration.kind {
        Declared::Function(sig) => {
            let Prototype { fixed, params, .. } = prototype(*sig, pos)?;
            let is_import = linkage == Linkage::Import;
            require(has_body || is_import, pos, || format!("`{sym}` is declared, but neither defined nor imported"))?;
            require(fixed.is_none() || is_import, pos, || format!("`{sym}` is variadic, so it can only be imported"))?;
            require(fixed.is_none_or(|fixed| fixed == params.len()), pos, || "`...` must come last here".into())
        }
        Declared::Data(data) => data.addresses().try_for_each(|(_, target, _)| {
            let is_fixed = !declared(module, target, pos)?.is_thread_local();
            require(is_fixed, pos, || format!("`{sym}` holds the address of `{target}`, which differs by thread"))
        }),
    }
}

fn check_function(module: &Module, func: &Func) -> Outcome {
    let pos = func.pos(func.loc);
    let has_go_parts = !(Attrs::NO_INLINE | Attrs::UNOPTIMISED).contains(func.attrs)
        || !func.captures.is_empty()
        || func.slots.values().any(|slot| slot.pinned || slot.layout.has_pointers());
    require(!has_go_parts, pos, || format!("`{}` has an attribute, a capture or a slot that only Go has", func.sym))?;
    for layout in func.slots.values().map(|slot| slot.layout) {
        let fits = layout.align.is_power_of_two() && layout.align <= MAX_SLOT_ALIGN && layout.size <= MAX_OBJECT_SIZE;
        require(fits, pos, || {
            format!("a slot may have up to 1 GiB, aligned to a power of two up to {MAX_SLOT_ALIGN}")
        })?;
    }
    let is_named = |file: &str| !file.is_empty() && !file.contains('\0');
    require(func.sites.values().all(|site| is_named(&site.file)), pos, || {
        "a file's name is empty or holds a zero byte".into()
    })?;
    let starts = func.live_values().filter(|&value| func[value].op == Op::InitMem).count();
    require(starts == 1, pos, || format!("expected one InitMem, found {starts}"))?;
    for block in func.order.iter().map(|&block| &func[block]) {
        use BlockKind::{Exit, If, JumpTable, Plain, Ret};
        let (kind, pos) = (block.kind, func.pos(block.loc));
        require(matches!(kind, Plain | If | Ret | Exit | JumpTable), pos, || lacking(kind, kind.info().pseudo))?;
        block.values.iter().try_for_each(|&value| check_value(module, func, &func[value]))?;
    }
    func.live_values().filter(|&value| func[value].is_tail_call()).try_for_each(|call| check_tail_call(func, call))
}

fn check_tail_call(func: &Func, call: ValueId) -> Outcome {
    let pos = func.pos(func[call].loc);
    let is_returned = func.returned_call(func[call].block) == Some(call);
    require(is_returned, pos, || "a tail call must be followed by the return of its results, and nothing else".into())?;
    let results = |sig: Option<Sig>| sig.and_then(Prototype::of).map(|prototype| prototype.results);
    require(results(func[call].aux.sig()) == results(Some(func.sig)), pos, || {
        "a tail call must have the same types of results as its caller".into()
    })
}

fn lacking(op: impl std::fmt::Display, is_pseudo: bool) -> String {
    let found = if is_pseudo { "a pseudo-op, which only passes may use" } else { "one that needs Go's runtime" };
    format!("{op}: expected an op that has instructions on this target, found {found}")
}

fn check_value(module: &Module, func: &Func, value: &Value) -> Outcome {
    let (op, pos) = (value.op, func.pos(value.loc));
    require(portable_op(op), pos, || lacking(op, op.info().pseudo))?;
    require(value.ty != Ty::V256, pos, || format!("{op}: expected v128, since not every target has wider vectors"))?;
    let is_storable = |ty: Ty| ty.size() != 0;
    match (op, value.aux) {
        (_, Aux::Sym(sym)) => declared(module, sym, pos).map(drop),
        (_, Aux::Call(sym, sig)) => {
            let (call, callee) = (prototype(sig, pos)?, module.signature(sym).and_then(Prototype::of));
            let mut fixed_part = call.clone();
            fixed_part.params.truncate(call.fixed.unwrap_or(usize::MAX));
            require(callee == Some(fixed_part), pos, || {
                format!("`{sym}` is not declared as a function of this signature")
            })?;
            check_variadic(&call, pos)
        }
        (_, Aux::Sig(sig)) => {
            require(func[value.args[0]].ty.is_address(), pos, || format!("{op}: expected a pointer to call"))?;
            check_variadic(&prototype(sig, pos)?, pos)
        }
        (_, Aux::Layout(layout)) => {
            let fits = layout.size == value.aux_int as u64 && layout.size <= MAX_OBJECT_SIZE && !layout.has_pointers();
            require(fits, pos, || format!("{op}: expected a plain size of up to 1 GiB, found {}", value.aux_int))
        }
        (Op::Convert, _) => {
            let is_word = |ty: Ty| ty.is_address() || ty == Ty::I64;
            require(is_word(value.ty) && is_word(func[value.args[0]].ty), pos, || format!("{op}: expected ptr or i64"))
        }
        (Op::SelectN, _) => require(func[value.args[0]].op.info().is_call, pos, || {
            format!("{}: expected no name for a result, since it has none", func[value.args[0]].op)
        }),
        (Op::Select0 | Op::Select1, _) => {
            let half = func[value.args[0]].op.info().pair.and_then(|pair| pair[usize::from(op == Op::Select1)].ty());
            require(half == Some(value.ty), pos, || format!("{op}: expected the type of that half of a pair"))
        }
        (Op::Phi | Op::Copy, _) if value.ty == Ty::Mem || value.ty.is_vector() => Ok(()),
        (Op::Phi | Op::Copy | Op::CondSelect, _) => {
            require(is_storable(value.ty), pos, || format!("{op}: expected scalars"))
        }
        (Op::Store, _) => require(is_storable(func[value.args[1]].ty), pos, || format!("{op}: expected a scalar")),
        _ => Ok(()),
    }
}

fn check_variadic(call: &Prototype, pos: Pos) -> Outcome {
    let extra = &call.params[call.fixed.unwrap_or(call.params.len())..];
    require(!extra.contains(&CType::Scalar(Ty::F32)), pos, || "C passes no f32 after `...`: convert it to f64".into())
}
