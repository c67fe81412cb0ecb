//! The counters by which Go's fuzzer tells that an input has taken a new way.

use ingot_base::Name;
use ingot_object::go::{Data, DataKind, Flags};
use ingot_opt::{Step, run_pass};
use ingot_ssa::{Attrs, Func, Symbol};

/// Makes the functions count, and gives the package's counters if there are any.
pub(crate) fn add(package: Name, funcs: &mut [Func]) -> Option<Data> {
    let sym = Symbol::data(format!("{package}..edges"));
    let mut counters = Data::new(sym, DataKind::EdgeCounters, Flags::LOCAL, 1);
    for func in funcs.iter_mut().filter(|func| !func.attrs.intersects(Attrs::RUNTIME | Attrs::ABI_WRAPPER)) {
        counters.size += run_pass(func, Step::CountEdges, |func| ingot_runtime::count_edges(func, sym, counters.size));
    }
    (counters.size > 0).then_some(counters)
}
