//! Calls to and from compiled C, with random signatures. `INGOT_CASES` sets how many, and `INGOT_SEED` which.
//!
//! Each argument and result starts in its own row of `sent`. Whoever receives it must find the same there.

use std::fmt::Write;

use ingot_fuzz::Choices;

use crate::systems::systems;
use crate::tools::{PROCESSORS, Workshop, linux, parse, setting};

const ROW: usize = 256;
const SCALARS: [(&str, &str); 9] = [
    ("f32", "float"),
    ("f64", "double"),
    ("i64", "long long"),
    ("i32", "int"),
    ("i8", "signed char"),
    ("u8", "unsigned char"),
    ("i16", "short"),
    ("u16", "unsigned short"),
    ("ptr", "void *"),
];

#[derive(Clone)]
struct Type {
    ssa: String,
    c: String,
    /// How C names each scalar in it, after the name of the whole.
    members: Vec<String>,
    is_record: bool,
}

impl Type {
    fn scalar((ssa, c): (&str, &str)) -> Type {
        Type { ssa: ssa.into(), c: c.into(), members: vec![String::new()], is_record: false }
    }

    /// An expression for the value in a row.
    fn read(&self, base: &str, row: usize) -> String {
        let address = format!("(OffPtr [{}] {base})", row * ROW);
        if self.is_record { address } else { format!("(Load <{}> {address})", self.ssa.replace('u', "i")) }
    }

    fn write(&self, base: &str, row: usize, value: &str, sizes: &dyn Fn(&str) -> u64) -> String {
        let op = if self.is_record { format!("Move [{}]", sizes(&self.ssa)) } else { "Store".into() };
        format!("{op} (OffPtr [{}] {base}) {value}\n", row * ROW)
    }

    fn sent(&self, row: usize) -> String {
        format!("(*({} *)sent[{row}])", self.c)
    }

    /// An integer is compared at full width, which shows whether it was extended.
    fn check(&self, value: &str, row: usize) -> String {
        let macro_name = if self.ssa.starts_with(['i', 'u']) && !self.is_record { "EQUAL" } else { "SAME" };
        self.members
            .iter()
            .map(|member| format!("{macro_name}({value}{member}, {}{member});\n", self.sent(row)))
            .collect()
    }
}

#[derive(Default)]
struct Sources {
    ssa: String,
    c: String,
    records: Vec<Type>,
}

impl Sources {
    fn add_record(&mut self, choices: &mut Choices) {
        let (keyword, name) =
            (if choices.below(8) == 0 { "union" } else { "struct" }, format!("r{}", self.records.len()));
        // Few kinds of member make the records that have rules of their own.
        let kinds = &SCALARS[choices.below(2)..][..choices.pick(&[1, 1, 2, 4, 8])];
        let (mut ssa, mut c, mut members) = (Vec::new(), String::new(), Vec::new());
        for index in 0..choices.pick(&[1, 2, 2, 3, 4]) {
            let inner = self.records.get(choices.below(8 * self.records.len() + 1)).filter(|it| it.members.len() <= 3);
            let ty = inner.cloned().unwrap_or_else(|| Type::scalar(choices.pick(kinds)));
            let count = if ty.is_record { 1 } else { choices.pick(&[1, 1, 1, 1, 2, 3]) };
            ssa.push(format!("{}[{count}]", ty.ssa));
            write!(c, "{} m{index}[{count}]; ", ty.c).unwrap();
            members
                .extend((0..count).flat_map(|at| ty.members.iter().map(move |rest| format!(".m{index}[{at}]{rest}"))));
        }
        writeln!(self.ssa, "{keyword} {name} {{ {} }}", ssa.join(", ")).unwrap();
        writeln!(self.c, "typedef {keyword} {{ {c}}} {name};").unwrap();
        self.records.push(Type { ssa: name.clone(), c: name, members, is_record: true });
    }

    fn pick_type(&self, choices: &mut Choices, scalars: &[(&str, &str)]) -> Type {
        if choices.below(3) == 0 {
            self.records[choices.below(self.records.len())].clone()
        } else {
            Type::scalar(choices.pick(scalars))
        }
    }

    /// Gives the statements that run the case.
    fn add_case(&mut self, id: usize, choices: &mut Choices, sizes: &dyn Fn(&str) -> u64) -> String {
        let count = choices.pick(&[1, 3, 7, 12, 24]);
        let fixed = if choices.below(4) == 0 { 1 + choices.below(count) } else { usize::MAX };
        // What comes last before the ellipsis, or after it, must not be a type that C promotes.
        let params: Vec<Type> = (0..count)
            .map(|at| self.pick_type(choices, if at + 1 >= fixed { &SCALARS[1..4] } else { &SCALARS }))
            .collect();
        let result = self.pick_type(choices, &SCALARS);
        let each = |text: &dyn Fn(usize, &Type) -> String| -> Vec<String> {
            params.iter().enumerate().map(|(at, ty)| text(at, ty)).collect()
        };

        let (mut ssa_types, mut c_params) = (each(&|_, ty| ty.ssa.clone()), each(&|at, ty| format!("{} a{at}", ty.c)));
        let all_c_params = c_params.join(", ");
        let mut variadic = String::new();
        if fixed <= count {
            ssa_types.insert(fixed, "...".into());
            c_params.splice(fixed.., ["...".into()]);
            let taken = each(&|at, ty| format!("{} a{at} = va_arg(rest, {0});\n", ty.c))[fixed..].concat();
            variadic = format!("va_list rest; va_start(rest, a{});\n{taken}", fixed - 1);
        }
        let (named, stored) = (
            each(&|at, ty| format!("a{at}: {}", ty.ssa)),
            each(&|at, ty| ty.write("to", at, &format!("a{at}"), sizes)),
        );
        let (loaded, returned) = (each(&|at, ty| ty.read("from", at)).join(" "), result.read("from", count));
        let (result_ssa, result_c, kept) = (&result.ssa, &result.c, result.write("to", count, "result", sizes));
        write!(
            self.ssa,
            "export func take{id}({}, from: ptr, to: ptr) -> {result_ssa} {{\n{}Ret {returned}\n}}
            export func give{id}(callee: ptr, from: ptr, to: ptr) {{
                result = IndirectCall {{sig ({}) -> {result_ssa}}} callee {loaded}\n{kept}Ret\n}}\n",
            named.join(", "),
            stored.concat(),
            ssa_types.join(", "),
        )
        .unwrap();

        let received = |at: usize, ty: &Type| ty.check(&format!("(*({} *)got[{at}])", ty.c), at);
        write!(
            self.c,
            "{result_c} take{id}({all_c_params}, void *, void *); void give{id}(void *, void *, void *);
            static {result_c} callee{id}({}) {{ {variadic}{} calls++; return {}; }}
            static void case{id}(void) {{ {result_c} result = take{id}({}, sent, got);\n{}{} give{id}(callee{id}, sent, got);\n{} }}\n",
            c_params.join(", "),
            each(&|at, ty| ty.check(&format!("a{at}"), at)).concat(),
            result.sent(count),
            each(&|at, ty| ty.sent(at)).join(", "),
            result.check("result", count),
            each(&received).concat(),
            received(count, &result),
        )
        .unwrap();
        format!("shuffle(); case{id}();\n")
    }
}

const PRELUDE: &str = r#"
_Alignas(16) static unsigned char sent[25][256], got[25][256];
static int calls;
static report_function *report;
__attribute__((noinline)) static void same(const char *a, const char *b, int size, int line) {
    while (size--) if (a[size] != b[size]) return report(line);
}
#define SAME(a, b) same((char *)&a, (char *)&b, sizeof a, __LINE__)
#define EQUAL(a, b) if ((long long)a != (long long)b) report(__LINE__)
__attribute__((noinline)) static void shuffle(void) {
    static word state = 1;
    for (int i = 0; i < sizeof sent; i++) sent[i / 256][i % 256] = (state = state * 6364136223846793005 + 1) >> 56;
}
"#;

/// The C reports the line of each difference, and then how many of its functions were called.
#[test]
fn every_convention_agrees_with_a_c_compiler() {
    let (mut choices, count) = (Choices::seeded(setting("INGOT_SEED", 1)), setting("INGOT_CASES", 25) as usize);
    let mut sources = Sources::default();
    (0..count).for_each(|_| sources.add_record(&mut choices));
    let records = parse(&sources.ssa).records;
    let sizes = |name: &str| records.iter().find(|record| record.name.as_str() == name).unwrap().size;
    let cases: String = (0..count).map(|id| sources.add_case(id, &mut choices, &sizes)).collect();
    let checks: String =
        records.iter().map(|it| format!("_Static_assert(sizeof({}) == {}, \"\");\n", it.name, it.size)).collect();
    let test = format!("void test(report_function *to) {{ report = to; {cases} report(calls); }}");
    let (c, module) = ([PRELUDE, &sources.c, &checks, &test].concat(), parse(&sources.ssa));
    for system in systems() {
        let reports = system.reports(&c, "-O1 -fno-strict-aliasing -fno-inline", &module);
        assert_eq!(reports, [[count as u64]; 2], "{system:?}");
    }
}

#[test]
fn several_results_are_a_struct() {
    let module = parse(
        "struct pair { i16, i16 }
        export func small(x: i32) -> (f32, i32, bool) no_inline {\nRet (Cvt32to32F x) x true\n}
        export func large(p: pair) -> (i64, pair, f64) no_inline {\nRet 7 p 0.5\n}
        export func both(p: pair) -> f64 {
            a, b, c = StaticCall {small} 3
            d, e, f = StaticCall {large} p
            n = Add64 (Add64 d (SignExt32to64 b)) (SignExt16to64 (Load <i16> (OffPtr [2] e)))
            Ret (CondSelect (Add64F (Add64F f (Cvt32Fto64F a)) (Cvt64to64F n)) 0.0 c)
        }",
    );
    let main = r#"
        #include <stdio.h>
        struct pair { short a, b; };
        struct s { float f; int i; _Bool b; } small(int);
        struct l { long n; struct pair p; double d; } large(struct pair);
        double both(struct pair);
        int main(void) {
            struct pair p = {1, -20};
            struct s s = small(4);
            struct l l = large(p);
            printf("%g %d %d %ld %d %g %g", s.f, s.i, s.b, l.n, l.p.b, l.d, both(p));
        }"#;
    for &processor in PROCESSORS {
        let shop = Workshop::new();
        shop.write("main.c", main);
        shop.compile("m.o", &module, linux(processor));
        shop.link(processor, "-static main.c m.o");
        assert_eq!(shop.execute(processor), "4 4 1 7 -20 0.5 -6.5", "{processor}");
    }
}
