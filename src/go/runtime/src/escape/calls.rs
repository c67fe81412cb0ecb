//! The flows that calls and closures add, from their callees' summaries.

use ingot_ssa::{Op, ValueId};
use rustc_hash::FxHashSet;

use super::flows::Source;
use super::graph::Builder;
use super::{Leaks, Sink, Summary};
use crate::Runtime;

/// The values that a callee's sinks stand for.
#[derive(Clone, Copy)]
struct Site<'a> {
    op: ValueId,
    params: &'a [ValueId],
    captures: &'a [ValueId],
}

impl<'a, 'c> Builder<'a, 'c> {
    pub fn call(&mut self, op: ValueId) {
        let call = &self.func[op];
        let is_direct = matches!(call.op, Op::StaticCall | Op::RuntimeCall);
        let closure = if call.op == Op::ClosureCall { self.closure_maker(call.args[0]) } else { None };
        let summary = match call.op {
            Op::RuntimeCall => call.aux.sym().and_then(Runtime::summary),
            _ => self.summary(closure.unwrap_or(op)),
        };
        let params = &call.args[usize::from(!is_direct)..call.args.len() - 1];
        let site = Site { op, params, captures: closure.map_or(&[], |maker| self.captures(maker)) };
        let sig = call.aux.sig().expect("a call has a signature");
        for (index, (&arg, (_, layout))) in params.iter().zip(sig.param_values()).enumerate() {
            if !self.is_pointer(arg) || layout.is_some_and(|layout| !layout.has_pointers()) {
                continue;
            }
            if layout.is_none() && call.op != Op::RuntimeCall {
                self.lend(op, arg);
            }
            let source = Source::passed(arg, layout);
            if summary.is_some_and(|summary| summary.mixes_all) {
                self.graph.mixing.push(source);
            }
            match summary.map(|summary| summary.params.get(index)) {
                None => self.leak_to_heap(op, source),
                Some(leaks) => self.leak(site, source, leaks, |_| true),
            }
        }
        for (leaks, &capture) in summary.iter().flat_map(|summary| &summary.captures).zip(site.captures) {
            self.leak(site, Source::new(capture, 0), Some(leaks), is_of_one_call);
        }
    }

    /// What a closure does with its captures is accounted for where it is made, since its callers may not know it.
    pub fn closure(&mut self, op: ValueId) {
        let site = Site { op, params: &[], captures: self.captures(op) };
        let Some(summary) = self.summary(op) else {
            return site.captures.iter().for_each(|&capture| self.leak_to_heap(op, Source::new(capture, 0)));
        };
        if summary.mixes_all {
            self.graph.mixing.extend(site.captures.iter().map(|&capture| Source::new(capture, 0)));
        }
        for (leaks, &capture) in summary.captures.iter().zip(site.captures) {
            self.leak(site, Source::new(capture, 0), Some(leaks), |sink| !is_of_one_call(sink));
        }
        if summary.captures.iter().flat_map(|leaks| &leaks.0).any(|&(sink, _)| is_of_one_call(sink)) {
            self.returning_closures.push(op);
        }
    }

    /// What a closure hands to a caller that does not know it may go anywhere.
    pub fn leak_results_of_shared_closures(&mut self) {
        if self.returning_closures.is_empty() {
            return;
        }
        let func = self.func;
        let mut pending: FxHashSet<ValueId> = self.returning_closures.drain(..).collect();
        for user in func.live_values() {
            let harmless = usize::from(matches!(func[user].op, Op::ClosureCall | Op::NilCheck | Op::Copy));
            for &arg in &func[user].args[harmless..] {
                let Some(op) = self.closure_maker(arg).filter(|maker| pending.remove(maker)) else { continue };
                let site = Site { op, params: &[], captures: self.captures(op) };
                for (leaks, &capture) in self.summary(op).iter().flat_map(|it| &it.captures).zip(site.captures) {
                    for &(_, reach) in leaks.0.iter().filter(|leak| is_of_one_call(leak.0)) {
                        self.leak_to_heap(op, Source::new(capture, 0).then(reach));
                    }
                }
            }
        }
    }

    fn leak(&mut self, site: Site, source: Source, leaks: Option<&Leaks>, applies: impl Fn(Sink) -> bool) {
        for &(sink, reach) in leaks.iter().flat_map(|leaks| &leaks.0).filter(|leak| applies(leak.0)) {
            let source = source.then(reach);
            match sink {
                Sink::Result(index) => self.leak_to_result(site.op, index, source),
                Sink::Mixed => self.graph.mixing.push(source),
                Sink::Param(index, fields) if let Some(&address) = site.params.get(index as usize) => {
                    self.store(site.op, address, fields, source);
                }
                Sink::Capture(index, fields) if let Some(&address) = site.captures.get(index as usize) => {
                    self.store(site.op, address, fields, source);
                }
                _ => self.leak_to_heap(site.op, source),
            }
        }
    }

    pub fn leak_to_result(&mut self, call: ValueId, index: u32, source: Source) {
        for result in self.results.get(&call).cloned().unwrap_or_default() {
            if self.func[result].aux_int == i64::from(index) {
                let holder = self.object_at(result).unwrap_or(result.into());
                self.graph.flow(holder, source);
            }
        }
    }

    fn summary(&self, op: ValueId) -> Option<&'c Summary> {
        self.func[op].aux.sym().and_then(self.callees).filter(|summary| !summary.opaque)
    }

    fn captures(&self, maker: ValueId) -> &'a [ValueId] {
        let args = &self.func[maker].args;
        &args[..args.len() - 1]
    }

    fn closure_maker(&self, value: ValueId) -> Option<ValueId> {
        let value = &self.func[self.func.resolve(value)];
        (value.op == Op::SelectN).then(|| value.args[0]).filter(|&source| self.func[source].op == Op::MakeClosure)
    }
}

fn is_of_one_call(sink: Sink) -> bool {
    matches!(sink, Sink::Result(_) | Sink::Param(..))
}
