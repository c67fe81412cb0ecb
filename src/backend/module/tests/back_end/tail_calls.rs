//! Tail calls, on every target.

use ingot_module::{DEFAULT_FUEL, compile_object, interpret};

use crate::systems::systems;
use crate::tools::{linux, parse};

/// Two functions count down in turn. One keeps values across a call, and so has registers to restore.
const COUNTDOWN: &str = "
func twice(x: i64) -> i64 no_inline {
    Ret (Add64 x x)
}

export func ping(n: i64, sum: i64) -> i64 {
    If (Eq64 n 0) -> done more
done:
    Ret sum
more:
    step = StaticCall {twice} n
    total = StaticCall [true] {pong} (Sub64 n 1) (Add64 sum step) (Addr {ping})
    Ret total
}

func pong(n: i64, sum: i64, next: ptr) -> i64 no_inline {
    total = IndirectCall [true] {sig (i64, i64) -> i64} next n (Add64 sum 1)
    Ret total
}
";

#[test]
fn a_long_chain_needs_no_stack() {
    const TURNS: u64 = 5_000_000;
    let c = format!(
        "long long ping(long long, long long); void test(report_function *report) {{ report(ping({TURNS}, 0)); }}"
    );
    for system in systems() {
        assert_eq!(system.reports(&c, "", &parse(COUNTDOWN)), [[TURNS * (TURNS + 2)]; 2], "{system:?}");
    }
    let interpreted = interpret(&parse(COUNTDOWN), "ping", &[20_000, 0], DEFAULT_FUEL, &mut Vec::new());
    assert_eq!(interpreted.unwrap(), [20_000 * 20_002]);
}

#[test]
fn what_cannot_be_a_tail_call_is_refused() {
    let many = ["i64"; 9].join(", ");
    let cases = [
        ("g(i64) -> i64", "x", "Ret (Add64 y 1)", "followed by the return of its results"),
        (&*format!("g({many}) -> i64"), "x x x x x x x x x", "Ret y", "must all go in registers"),
    ];
    for (callee, args, rest, problem) in cases {
        let text = format!(
            "import func {callee}\nexport func f(x: i64) -> i64 {{\ny = StaticCall [true] {{g}} {args}\n{rest}\n}}"
        );
        let error = compile_object(&parse(&text), linux("x86_64")).unwrap_err().to_string();
        assert!(error.contains(":3:") && error.contains(problem), "{error}");
    }
}
