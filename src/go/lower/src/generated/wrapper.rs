//! Functions that find a method's receiver and pass everything else on.

use ingot_base::name;
use ingot_data::{Symbols, package_prefix, pointer_ty, ssa_parts};
use ingot_runtime::Runtime;
use ingot_ssa::{
    Abi, Args, Attrs, Aux, Builder, Func, Likely, Mark, Op, Part, Passing, Sig, Sym, Symbol, SymbolKind, Ty, ValueId,
    word_align, word_size,
};
use ingot_types::{Kind, Member, MethodSelection, Type};

/// A value in memory.
#[derive(Clone, Copy)]
struct Place {
    ty: Type,
    address: ValueId,
    may_be_nil: bool,
}

struct Wrapper<'a> {
    symbols: &'a Symbols,
    builder: Builder,
    method: MethodSelection,
    /// The SSA values of the parameters after the receiver.
    rest: Args,
}

pub(super) fn method(symbols: &Symbols, sym: Sym, receiver: Type, member: Member, type_args: &[Type]) -> Func {
    let mut wrapper = Wrapper::new(symbols, sym, receiver, member, type_args, |ty| symbols.method_sig(receiver, ty));
    let values = Args::from_slice(&wrapper.builder.args()[..symbols.param(receiver).values().count()]);
    let place = match symbols.param(receiver).passing {
        Passing::Parts { parts, .. } => wrapper.place_of_parts(receiver, &parts, &values),
        Passing::Memory(_) => Place { ty: receiver, address: values[0], may_be_nil: false },
    };
    wrapper.mark_reflection().forward(place)
}

pub(super) fn boxed_method(symbols: &Symbols, sym: Sym, receiver: Type, member: Member) -> Func {
    let mut wrapper = Wrapper::new(symbols, sym, receiver, member, &[], |ty| symbols.interface_sig(ty));
    let place = wrapper.follow(Place { ty: receiver, address: wrapper.builder.args()[0], may_be_nil: false });
    wrapper.forward(place)
}

pub(super) fn method_value(symbols: &Symbols, sym: Sym, receiver: Type, member: Member, type_args: &[Type]) -> Func {
    let mut wrapper = Wrapper::new(symbols, sym, receiver, member, type_args, |ty| symbols.sig(ty));
    let place = match ssa_parts(receiver) {
        Some(parts) => {
            let values: Args = parts.iter().map(|part| wrapper.builder.capture(part.ty)).collect();
            wrapper.place_of_parts(receiver, parts, &values)
        }
        None => Place { ty: receiver, address: wrapper.builder.capture(Ty::Ptr), may_be_nil: false },
    };
    wrapper.mark_reflection().forward(place)
}

impl<'a> Wrapper<'a> {
    fn new(
        symbols: &'a Symbols,
        sym: Sym,
        receiver: Type,
        member: Member,
        type_args: &[Type],
        sig: impl Fn(Type) -> Sig,
    ) -> Wrapper<'a> {
        let method = receiver.method_instance(member, type_args).expect("a wrapper's receiver has the method");
        let builder = super::start(sym, sig(method.signature), Attrs::WRAPPER);
        let rest_count = symbols.sig(method.signature).param_values().count();
        let rest = Args::from_slice(&builder.args()[builder.args().len() - rest_count..]);
        Wrapper { symbols, builder, method, rest }
    }

    /// What a pointer points to, or any other value in a temporary that later passes dissolve.
    fn place_of_parts(&mut self, ty: Type, parts: &[Part], values: &[ValueId]) -> Place {
        if let Kind::Pointer(elem) = ty.kind() {
            return Place { ty: *elem, address: values[0], may_be_nil: true };
        }
        let address = self.builder.alloc(self.symbols.layout(ty));
        for (part, &value) in parts.iter().zip(values) {
            self.builder.store(address, part.offset.into(), value);
        }
        Place { ty, address, may_be_nil: false }
    }

    /// Goes through the pointer that `place` holds, if it holds one.
    fn follow(&mut self, place: Place) -> Place {
        let Kind::Pointer(elem) = place.ty.kind() else { return place };
        Place { ty: *elem, address: self.builder.load(pointer_ty(*elem), place.address, 0), may_be_nil: true }
    }

    fn checked(&mut self, place: Place) -> ValueId {
        if place.may_be_nil {
            self.builder.nil_check(place.address);
        }
        place.address
    }

    /// Whether this is `(*T).M` for a method that `T` declares, and that is not generic.
    fn dereferences_only(&self, start: Place) -> bool {
        let takes_value = self.method.func.as_ref().is_some_and(|func| !func.func.has_pointer_receiver());
        start.may_be_nil && self.method.path.is_empty() && takes_value && !self.method.is_generic()
    }

    /// Tells the linker if the method is one by which reflection finds other methods.
    fn mark_reflection(mut self) -> Self {
        let results = self.method.signature.signature().map_or(&[][..], |signature| &signature.results);
        let gives_method = results.first().and_then(|result| result.named()).is_some_and(|(decl, _)| {
            decl.package().path() == name!("reflect") && matches!(decl.name().as_str(), "Method" | "Value")
        });
        if gives_method && matches!(self.method.member.name.as_str(), "Method" | "MethodByName") {
            self.builder.func.marks.push(Mark::UsesAnyMethod);
        }
        self
    }

    fn forward(mut self, mut place: Place) -> Func {
        if self.dereferences_only(place) {
            self.panic_if_nil(place);
            place.may_be_nil = false;
        }
        for index in self.method.path.clone() {
            let (base, index) = (self.checked(place), index as usize);
            let address = self.builder.offset(base, place.ty.field_offsets()[index] as i64);
            place = self.follow(Place { ty: place.ty.fields()[index].ty, address, may_be_nil: false });
        }
        let results = match self.method.func.clone() {
            Some(func) => {
                let by_address = func.func.has_pointer_receiver();
                let mut args = if by_address { Args::from_slice(&[place.address]) } else { self.argument(place) };
                args.extend_from_slice(&self.rest);
                let (callee, sig) = self.symbols.callee(&func);
                self.builder.call(callee, sig, &args)
            }
            None => self.call_interface(place),
        };
        self.builder.ret(&results);
        self.builder.finish()
    }

    /// The value in `place`, as a call takes it.
    fn argument(&mut self, place: Place) -> Args {
        let address = self.checked(place);
        match self.symbols.param(place.ty).passing {
            Passing::Parts { parts, .. } => {
                parts.iter().map(|part| self.builder.load(part.ty, address, part.offset.into())).collect()
            }
            Passing::Memory(_) => Args::from_slice(&[address]),
        }
    }

    fn call_interface(&mut self, place: Place) -> Args {
        let index = place.ty.member_index(self.method.member).expect("the path ends at the method's interface");
        let mut args = self.argument(place);
        self.builder.nil_check(args[0]);
        args.extend_from_slice(&self.rest);
        self.builder.func.marks.push(self.symbols.interface_method_mark(place.ty, index));
        let sig = self.symbols.interface_sig(self.method.signature);
        self.builder.call_op(Op::InterCall, index as i64, Aux::Sig(sig), &args)
    }

    /// The runtime's `panicwrap` would work this message out from its caller's name, and so forbid inlining.
    fn panic_if_nil(&mut self, place: Place) {
        let (decl, args) = place.ty.named().expect("only a defined type declares methods");
        let name = format!("{}{}", decl.name(), if args.is_empty() { "" } else { "[...]" });
        let (prefix, method) = (package_prefix(decl.package()), self.method.member.name);
        let message = format!("value method {prefix}.{name}.{method} called using nil *{name} pointer");
        let header = self.symbols.constant(2 * word_size(), word_align(), |data| {
            crate::statics::write_string(self.symbols, data, 0, message.as_bytes());
            Some(())
        });

        let builder = &mut self.builder;
        let (fine, nil) = (builder.block(), builder.block());
        let is_non_nil = builder.op(Op::IsNonNil, Ty::Bool, &[place.address]);
        builder.branch(is_non_nil, fine, nil, Likely::First);
        builder.switch_to(nil);
        let error_type = Symbol::new(SymbolKind::Descriptor, Some(name!("runtime")), "plainError", Abi::Stack);
        let error_type = builder.address(Ty::RawPtr, error_type.intern());
        let error = builder.address(Ty::Ptr, header.expect("a string is constant"));
        Runtime::Panic.call(builder, &[error_type, error]);
        builder.exit();
        builder.switch_to(fine);
    }
}
