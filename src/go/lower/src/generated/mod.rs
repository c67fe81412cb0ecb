//! Functions that have no source, built directly as SSA.

mod routine;
mod wrapper;

use ingot_base::Pos;
use ingot_data::{Generated, Routine, Symbols};
use ingot_ssa::{Attrs, Builder, Func, Sig, Sym};

pub(crate) fn generate(symbols: &Symbols, sym: Sym, recipe: Generated) -> Func {
    match recipe {
        Generated::Method { receiver, member, type_args } => {
            wrapper::method(symbols, sym, receiver, member, &type_args)
        }
        Generated::BoxedMethod { receiver, member } => wrapper::boxed_method(symbols, sym, receiver, member),
        Generated::MethodValue { receiver, member, type_args } => {
            wrapper::method_value(symbols, sym, receiver, member, &type_args)
        }
        Generated::Routine(Routine::Equal, ty) => routine::equal(symbols, sym, ty),
        Generated::Routine(Routine::Hash, ty) => routine::hash(symbols, sym, ty),
    }
}

fn start(sym: Sym, sig: Sig, attrs: Attrs) -> Builder {
    let mut builder = Builder::new(sym, sig, Pos::generated());
    builder.func.attrs = Attrs::TYPED_MEMORY | attrs | Attrs::DUPLICABLE;
    builder
}
