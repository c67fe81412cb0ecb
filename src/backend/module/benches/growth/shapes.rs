//! Functions of any size, each of which strains another part of a compiler.

use ingot_fuzz::{Choices, portable};
use ingot_ssa::Module;

/// Its name, and what makes a function of about so many statements.
pub type Shape = (&'static str, fn(usize) -> Module);

pub const SHAPES: &[Shape] = &[
    ("random 1", |size| random(1, size)),
    ("random 2", |size| random(2, size)),
    ("random 3", |size| random(3, size)),
    ("random 4", |size| random(4, size)),
    ("one block", one_block),
    ("calls", calls),
    ("branches", branches),
    ("loops", loops),
    ("one loop", one_loop),
    ("jump table", jump_table),
    ("exits", exits),
    ("pressure", pressure),
    ("local slots", local_slots),
    ("lasting slots", lasting_slots),
    ("lasting values", lasting_values),
    ("state machine", state_machine),
    ("near jumps", |size| labels(size, |i| (i + i * 7919 % 41).saturating_sub(20))),
    ("far jumps", |size| labels(size, |i| i * 7919 % size)),
];

fn random(seed: u64, size: usize) -> Module {
    let mut module = Module::default();
    portable::add_function(&mut module, "f", size, &mut Choices::seeded(seed));
    module
}

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn function(body: String) -> Module {
    let text = format!("import func g(i64) -> i64\nexport func f(p: ptr, x0: i64) -> i64 {{\n{body}\n}}");
    ingot_module::parse("shape.ssa", &text).unwrap()
}

/// Step `i` makes `x{i + 1}` of `x{i}`, and gets both numbers.
fn steps(count: usize, step: impl Fn(usize, usize) -> String) -> String {
    each(count, |i| step(i, i + 1))
}

fn load(index: usize) -> String {
    format!("(Load <i64> (OffPtr [{}] p))", 8 * index)
}

fn one_block(size: usize) -> Module {
    let step = |i, j| format!("x{j} = Xor64 (Mul64 x{i} x{i}) {}\nStore (OffPtr [{}] p) x{j}", load(i), 8 * (i / 2));
    function(format!("{}Ret x{size}", steps(size, step)))
}

fn calls(size: usize) -> Module {
    function(format!(
        "{}Ret x{size}",
        steps(size, |i, j| format!("x{j} = Add64 (StaticCall {{g}} x{i}) x{}", i / 8 * 8))
    ))
}

fn branch(i: usize, j: usize) -> String {
    let test = format!("If (Less64 x{i} {}) -> then{i} after{i}", load(i));
    format!("{test}\nthen{i}:\ny{i} = StaticCall {{g}} x{i}\nafter{i}:\nx{j} = Phi x{i} y{i}")
}

fn branches(size: usize) -> Module {
    function(format!("{}Ret x{size}", steps(size, branch)))
}

fn loops(size: usize) -> Module {
    let step = |i, j| {
        let body = format!("x{j} = Add64 sum{i} (Load <i64> (AddPtr p n{i}))\nnext{i} = Add64 n{i} 8");
        let phis = format!("n{i} = Phi <i64> 0 next{i}\nsum{i} = Phi x{i} x{j}");
        format!("loop{i}:\n{phis}\n{body}\nIf (Less64 next{i} x{i}) -> loop{i} after{i}\nafter{i}:")
    };
    function(format!("Store p x0\n{}Ret x{size}", steps(size, step)))
}

fn one_loop(size: usize) -> Module {
    let body = steps(size, |i, j| branch(i + 1, j + 1));
    let last = size + 1;
    function(format!(
        "Store p x0\nloop:\nx1 = Phi x0 x{last}\n{body}If (Less64 x{last} 9) -> loop done\ndone:\nRet x{last}"
    ))
}

fn jump_table(size: usize) -> Module {
    let list = |prefix: &str| (0..size).map(|i| format!(" {prefix}{i}")).collect::<String>();
    let cases = each(size, |i| format!("case{i}:\ny{i} = Add64 x0 {}\nPlain -> done", load(i)));
    function(format!("JumpTable x0 ->{}\n{cases}done:\nz = Phi{}\nRet z", list("case"), list("y")))
}

fn exits(size: usize) -> Module {
    let step = |i, j| format!("x{j} = Add64 x{i} {}\nIf (Less64 x{j} {i}) -> done after{i}\nafter{i}:", load(i));
    let inputs: String = (1..=size).map(|i| format!(" x{i}")).collect();
    function(format!("{}Ret 0\ndone:\nz = Phi{inputs}\nRet (StaticCall {{g}} z)", steps(size, step)))
}

/// All the values are live at once.
fn pressure(size: usize) -> Module {
    let loads = each(size, |i| format!("y{i} = Mul64 x0 {}", load(i)));
    let stores = each(size, |i| format!("Store (OffPtr [{}] p) y{i}", 8 * (size - i)));
    function(format!("{loads}StaticCall {{g}} x0\n{stores}Ret x0"))
}

/// Many values are live through all the blocks.
fn lasting_values(size: usize) -> Module {
    let loads = each(size / 10, |i| format!("z{i} = Mul64 x0 {}", load(i)));
    let stores = each(size / 10, |i| format!("Store (OffPtr [{}] p) z{i}", 8 * i + 8));
    function(format!("{loads}{}{stores}Ret x{size}", steps(size, branch)))
}

/// A front end that makes no phis gives each variable a slot. Here each is used in a few blocks.
fn local_slots(size: usize) -> Module {
    let step = |i, j| {
        let test = format!("Store s{i} x{i}\nIf (Less64 x{i} {}) -> then{i} after{i}", load(i));
        format!("{test}\nthen{i}:\nStore s{i} (StaticCall {{g}} x{i})\nafter{i}:\nx{j} = Load <i64> s{i}")
    };
    function(format!("{}{}Ret x{size}", each(size, |i| format!("slot s{i} i64")), steps(size, step)))
}

/// Here each is used all through the function.
fn lasting_slots(size: usize) -> Module {
    let slots = size / 10;
    let step = |i, _| {
        let (read, written) = (i * 7 % slots, i * 13 % slots);
        let test = format!("If (Less64 (Load <i64> s{read}) x0) -> then{i} after{i}");
        format!("{test}\nthen{i}:\nStore s{written} (StaticCall {{g}} (Load <i64> s{written}))\nafter{i}:")
    };
    let (declared, set) =
        (each(slots, |i| format!("slot s{i} i64")), each(slots, |i| format!("Store s{i} {}", load(i))));
    function(format!("{declared}{set}{}Ret (Load <i64> s0)", steps(size, step)))
}

/// A switch in a loop, with a variable for each case.
fn state_machine(size: usize) -> Module {
    let case = |i| {
        let sum = format!("Add64 (Load <i64> s{i}) (Load <i64> s{})", i * 7 % size);
        format!("case{i}:\ny{i} = {sum}\nStore s{i} y{i}\nStore state (StaticCall {{g}} y{i})\nPlain -> top")
    };
    let (declared, set) = (each(size, |i| format!("slot s{i} i64")), each(size, |i| format!("Store s{i} x0")));
    let targets: String = (0..size).map(|i| format!(" case{i}")).collect();
    let top = format!("top:\nJumpTable (Load <i64> state) ->{targets} done");
    function(format!("slot state i64\n{declared}{set}Store state x0\n{top}\n{}done:\nRet x0", each(size, case)))
}

/// As translated C has: many variables, and a jump from each label to the one that `target` chooses.
fn labels(size: usize, target: impl Fn(usize) -> usize) -> Module {
    let slots = size / 4;
    let step = |i, j| {
        let call = format!("y{i} = StaticCall {{g}} (Load <i64> s{})\nStore s{} y{i}", i * 7 % slots, i / 4);
        format!("label{i}:\n{call}\nIf (Less64 y{i} x0) -> label{} label{j}", target(i).min(size))
    };
    let (declared, set) = (each(slots, |i| format!("slot s{i} i64")), each(slots, |i| format!("Store s{i} x0")));
    function(format!("{declared}{set}{}label{size}:\nRet x0", steps(size, step)))
}
