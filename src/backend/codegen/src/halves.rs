//! Takes 64-bit integers apart, where a register holds 32 bits. `rules/halves.rules` does all but the phis and `KeepAlive`.

use ingot_rules::Phase;
use ingot_ssa::{Args, Attrs, BlockId, Func, Op, Ty, ValueId};

pub fn split(func: &mut Func) {
    // Nothing else can divide 64 bits by a constant, so this cannot be left to the optional pass.
    let is_wide_division = |op| matches!(op, Op::Div64 | Op::Div64u | Op::Mod64 | Op::Mod64u);
    if func.live_values().any(|value| is_wide_division(func[value].op)) {
        ingot_rules::divmod(func);
    }
    for position in 0..func.order.len() {
        split_phis(func, func.order[position]);
        keep_halves_alive(func, func.order[position]);
    }
    ingot_rules::run(func, Phase::Halves, &mut |_| {});
    if !func.attrs.contains(Attrs::UNOPTIMISED) {
        // Many halves are zero or unused, and only now can that be seen.
        ingot_opt::remove_dead_code(func);
        ingot_rules::run(func, Phase::TidyHalves, &mut |_| {});
        ingot_opt::share_values(func);
    }
}

/// Each wide phi becomes the join of two narrow ones.
fn split_phis(func: &mut Func, block: BlockId) {
    let count = func[block].values.iter().take_while(|&&value| func[value].op == Op::Phi).count();
    let (wide, mut phis): (Vec<ValueId>, Vec<ValueId>) =
        func[block].values[..count].iter().partition(|&&phi| func[phi].ty == Ty::I64);
    if wide.is_empty() {
        return;
    }
    for &phi in &wide {
        let halves = [Op::High64, Op::Trunc64to32].map(|half| half_phi(func, phi, half));
        phis.extend(halves);
        func[phi].reset(Op::Join64, &halves);
    }
    func[block].values.splice(..count, phis.into_iter().chain(wide));
}

/// A phi, not yet listed, of what `half` takes from each input at the end of its predecessor.
fn half_phi(func: &mut Func, phi: ValueId, half: Op) -> ValueId {
    let (block, loc) = (func[phi].block, func[phi].loc);
    let mut inputs = Args::new();
    for index in 0..func[phi].args.len() {
        let (pred, whole) = (func[block].pred(index), func[phi].args[index]);
        inputs.push(func.append(pred, loc, half, Ty::I32, &[whole]));
    }
    func.new_value(block, loc, Op::Phi, Ty::I32, &inputs)
}

/// What keeps a wide value alive takes a word that depends on both its halves.
fn keep_halves_alive(func: &mut Func, block: BlockId) {
    let is_wide_keeper =
        |func: &Func, id: ValueId| func[id].op == Op::KeepAlive && func[func[id].args[0]].ty == Ty::I64;
    if !func[block].values.iter().any(|&id| is_wide_keeper(func, id)) {
        return;
    }
    for id in std::mem::take(&mut func[block].values) {
        if is_wide_keeper(func, id) {
            let (whole, loc) = (func[id].args[0], func[id].loc);
            let halves = [Op::High64, Op::Trunc64to32].map(|half| func.append(block, loc, half, Ty::I32, &[whole]));
            func[id].args[0] = func.append(block, loc, Op::Xor32, Ty::I32, &halves);
        }
        func[block].values.push(id);
    }
}
