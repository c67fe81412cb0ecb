//! Runs escape analysis over the call graph, and gives each object its home.

use std::collections::VecDeque;

use ingot_base::Diagnostic;
use ingot_lower::Lowerer;
use ingot_opt::Step;
use ingot_runtime::escape::{self, Callees, Homes, Summary};
use ingot_runtime::{Allocators, Group};
use ingot_ssa::{Attrs, Func, Op, Sym, ValueId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::maps::MapCopy;
use crate::program::{Draft, Knowledge, call_graph};
use crate::{Options, explain, instances, maps, references};

/// Gives the copies of the runtime's functions for maps that calls have been pointed at.
pub(crate) fn place_all(
    drafts: &mut [Draft],
    knowledge: &mut Knowledge,
    lowerer: &Lowerer,
    options: &Options,
) -> Vec<MapCopy> {
    let graph = call_graph(drafts);
    let mut homes = vec![Homes::default(); drafts.len()];
    for level in ingot_opt::component_levels(&graph) {
        let solve = |members: &Vec<usize>| solve(members, drafts, &graph, knowledge);
        let verdicts: Vec<_> = level.par_iter().map(solve).collect();
        for (&position, (placed, summary)) in level.iter().flatten().zip(verdicts.into_iter().flatten()) {
            homes[position] = placed;
            knowledge.own.entry(drafts[position].func.sym).and_modify(|facts| facts.escapes = summary);
        }
    }
    let groups = groups_to_merge(drafts, &homes);
    let place = |((Draft { func, notes, survey, .. }, homes), groups): ((&mut Draft, Homes), Vec<Group>)| {
        notes.errors.extend(forbidden_moves(func, &homes));
        if options.explain {
            explain::escapes(func, &homes, &mut notes.remarks);
        }
        if !groups.is_empty() {
            ingot_opt::run_optional_pass(func, Step::Merge, |func| {
                ingot_runtime::merge_objects(func, &groups, lowerer)
            });
        }
        let copies = maps::redirect(func, knowledge, lowerer, options);
        let is_plain = options.race || !options.sized_allocators || func.attrs.contains(Attrs::RUNTIME);
        let heap = if is_plain { Allocators::General } else { Allocators::Specialised(options.release) };
        if !options.race {
            ingot_opt::run_optional_pass(func, Step::Appends, |func| ingot_runtime::spare_growths(func, &homes));
        }
        ingot_opt::run_pass(func, Step::Expand, |func| ingot_runtime::expand(func, &homes, lowerer, heap));
        *survey = references::survey_for_object(func);
        copies
    };
    drafts.par_iter_mut().zip(homes).zip(groups).flat_map_iter(place).collect()
}

fn groups_to_merge(drafts: &[Draft], homes: &[Homes]) -> Vec<Vec<Group>> {
    let closures = drafts.iter().map(|draft| &draft.func).filter(|func| !func.captures.is_empty());
    let closures: FxHashMap<Sym, &Func> = closures.map(|func| (func.sym, func)).collect();
    let find = |(Draft { func, .. }, homes): (&Draft, &Homes)| {
        let code = |sym| closures.get(&sym).copied();
        ingot_opt::run_step(func.sym, Step::Merge, || ingot_runtime::groups_to_merge(func, homes, &code))
    };
    drafts.par_iter().zip(homes).map(find).collect()
}

fn analyse(func: &Func, callees: &Callees) -> (Homes, Summary) {
    let (homes, summary) = escape::analyse(func, callees);
    (homes, instances::common_to_copies(func, summary))
}

/// Starts from summaries that leak nothing, and analyses a member again whenever one of its callees' has grown.
fn solve(members: &[usize], drafts: &[Draft], graph: &[Vec<usize>], knowledge: &Knowledge) -> Vec<(Homes, Summary)> {
    if let &[only] = members
        && !graph[only].contains(&only)
    {
        return vec![analyse(&drafts[only].func, &|callee| knowledge.summary(callee))];
    }
    let sym = |position: usize| drafts[position].func.sym;
    let indices: FxHashMap<Sym, usize> = members.iter().enumerate().map(|(index, &at)| (sym(at), index)).collect();
    let mut callers = vec![Vec::new(); members.len()];
    for (caller, &position) in members.iter().enumerate() {
        graph[position].iter().filter_map(|&at| indices.get(&sym(at))).for_each(|&callee| callers[callee].push(caller));
    }
    let mut verdicts = vec![(Homes::default(), Summary::default()); members.len()];
    let (mut queue, mut is_queued) = (VecDeque::from_iter(0..members.len()), vec![true; members.len()]);
    while let Some(index) = queue.pop_front() {
        is_queued[index] = false;
        let callees = |callee| indices.get(&callee).map(|&at| &verdicts[at].1).or_else(|| knowledge.summary(callee));
        let (homes, summary) = analyse(&drafts[members[index]].func, &callees);
        verdicts[index].0 = homes;
        if verdicts[index].1.absorb(&summary) {
            queue.extend(callers[index].iter().filter(|&&caller| !std::mem::replace(&mut is_queued[caller], true)));
        }
    }
    verdicts
}

/// Much of the runtime runs where it cannot allocate, so it may do so only where its source says `new` or the like.
fn forbidden_moves<'a>(func: &'a Func, homes: &'a Homes) -> impl Iterator<Item = Diagnostic> + 'a {
    let is_runtime = func.attrs.contains(Attrs::RUNTIME) && !func.attrs.contains(Attrs::DUPLICABLE);
    let is_variable = move |object: ValueId| func[object].op == Op::Alloc && func[object].aux_int != 0;
    homes.escaped().iter().filter(move |&&(object, _)| is_runtime && is_variable(object)).map(|&(object, reason)| {
        let message = format!("variable escapes to heap, not allowed in runtime: {}", explain::reason(func, reason));
        Diagnostic::new(func.pos(func[object].loc), message)
    })
}
