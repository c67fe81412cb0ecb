//! The weights of branches, as a profile would give them, steer the inliner, the passes and the allocator.

use std::sync::Arc;

use ingot_codegen::Runtime;
use ingot_ops::Arch;
use ingot_opt::InlineBody;
use ingot_ssa::{Func, Likely, Op};

fn parse(text: &str) -> Func {
    ingot_ssa::parse("weights.ssa".into(), text, Arch::Generic).unwrap().remove(0)
}

fn count(func: &Func, op: Op) -> usize {
    func.live_values().filter(|&value| func[value].op == op).count()
}

fn inline(func: &mut Func, callee: &Func) {
    let body = InlineBody::new(callee).map(Arc::new);
    ingot_opt::inline_in_rounds(
        func,
        &|sym| body.clone().filter(|_| sym == callee.sym),
        &|_, _, _, _| None,
        |_| false,
        ingot_opt::early,
    );
}

/// A loop that turns as `[on, out]` says, with `work` to make `mixed` of `total` and `i`.
fn counting_loop([on, out]: [u32; 2], work: &str) -> Func {
    parse(&format!(
        "func f(n: i64) -> i64 {{
            Plain -> head
        head:
            i = Phi (Const64 [0]) next
            total = Phi (Const64 [0]) mixed
            If (Less64 i n) -> body [{on}] done [{out}]
        body:
            mixed = {work}
            next = Add64 i (Const64 [1])
            Plain -> head
        done:
            Ret total
        }}"
    ))
}

#[test]
fn a_large_callee_is_inlined_only_in_a_loop_that_turns() {
    let steps: String = (0..30).map(|step| format!("x{} = Mul64 (Xor64 x{step} y) x{step}\n", step + 1)).collect();
    let callee = parse(&format!("func g(x0: i64, y: i64) -> i64 {{\n{steps}Ret x30\n}}"));
    let calls_left = |weights| {
        let mut func = counting_loop(weights, "StaticCall {call g(i64, i64) -> i64} total i");
        inline(&mut func, &callee);
        count(&func, Op::StaticCall)
    };
    assert_eq!([[100, 1], [1, 2], [1, 1000]].map(calls_left), [0, 1, 1]);
}

#[test]
fn only_a_long_loop_is_unrolled() {
    let copies = |weights| {
        let mut func = counting_loop(weights, "Xor64 total i");
        ingot_opt::late(&mut func);
        count(&func, Op::Xor64)
    };
    assert_eq!([[100, 1], [2, 1]].map(copies), [5, 1]);
}

#[test]
fn a_branch_that_can_be_predicted_stays_a_branch() {
    let branches = |[yes, no]: [u32; 2]| {
        let mut func = parse(&format!(
            "func f(x: i64, y: i64) -> i64 {{
                If (Less64 x y) -> other [{yes}] join [{no}]
            other:
                twice = Add64 x x
                Plain -> join
            join:
                r = Phi y twice
                Ret r
            }}"
        ));
        ingot_opt::late(&mut func);
        func.order.iter().filter(|&&block| func[block].succs.len() == 2).count()
    };
    assert_eq!([[40, 60], [1, 999]].map(branches), [0, 1]);
}

/// The weights reach the allocator from a callee, through inlining, a negated condition and every pass.
#[test]
fn a_value_is_stored_where_that_runs_least() {
    let stores = |[calls, passes]: [u32; 2]| {
        let callee = parse(&format!(
            "func maybe(skip: bool) {{
                If (Not skip) -> call [{calls}] done [{passes}]
            call:
                StaticCall {{call g()}}
                Plain -> done
            done:
                Ret
            }}"
        ));
        let mut func = parse(
            "func f(x: i64) -> i64 {
                StaticCall {call maybe(bool)} (Less64 x (Const64 [5]))
                StaticCall {call maybe(bool)} (Less64 x (Const64 [50]))
                Ret (Mul64 x x)
            }",
        );
        inline(&mut func, &callee);
        ingot_opt::late(&mut func);
        let weighed = func.order.iter().filter(|&&block| matches!(func[block].likely, Likely::Weights(_)));
        assert_eq!(weighed.count(), 2, "{func}");
        let target = ingot_arch::target("linux", "amd64", 1).unwrap();
        let listing = ingot_codegen::compile(func, &*target, &Runtime::PLACEHOLDER, true).unwrap().listing.unwrap();
        listing.matches("copy rax -> [rsp").count()
    };
    // Beside each call if those are few, and otherwise once before both.
    assert_eq!([[1, 9], [9, 1]].map(stores), [2, 1]);
}

/// Half of the turns call, and would have to load `rare` again if the loop kept it in a register.
#[test]
fn a_loop_loads_in_advance_only_what_it_is_likely_to_use() {
    let is_loaded_where_used = |[uses, skips]: [u32; 2]| {
        let func = parse(&format!(
            "func f(p: ptr, rare: i64) {{
                Plain -> head
            head:
                x = Load <i64> p
                If (Eq64 x 1) -> use [{uses}] test [{skips}]
            use:
                Store p (Mul64 x rare)
                Plain -> test
            test:
                If (Eq64 x 2) -> call [1] head [1]
            call:
                StaticCall {{call g()}}
                Plain -> head
            }}"
        ));
        let target = ingot_arch::target("linux", "amd64", 1).unwrap();
        let listing = ingot_codegen::compile(func, &*target, &Runtime::PLACEHOLDER, true).unwrap().listing.unwrap();
        let after_call = listing.lines().skip_while(|line| !line.contains("StaticCall")).skip(1);
        after_call.take_while(|line| line.contains("copy [")).count() == 1
    };
    assert_eq!([[1, 9], [9, 1]].map(is_loaded_where_used), [true, false]);
}

#[test]
fn weights_are_printed_and_read_back() {
    let mut func = counting_loop([7, 3], "Xor64 total i");
    func.compact();
    let text = func.to_string();
    assert!(text.contains("-> b2 [7] b3 [3]"), "{text}");
    assert_eq!(parse(&text).to_string(), text);
    let error = ingot_ssa::parse("w.ssa".into(), &text.replace(" [3]", ""), Arch::Generic).unwrap_err();
    assert!(error.to_string().contains("weights go on both ways"), "{error}");
}
