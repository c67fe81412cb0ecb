//! What linkers, debuggers and unwinders make of the objects.

use ingot_module::{Options, interpret};

use crate::systems::darwin_linker;
use crate::tools::{PROCESSORS, Workshop, examples, linux, options, parse, read};

#[test]
fn examples_link_statically_as_pie_and_as_a_shared_library() {
    for (path, &processor) in examples().iter().flat_map(|path| PROCESSORS.iter().map(move |it| (path, it))) {
        let (shop, module) = (Workshop::new(), parse(&read(path)));
        shop.write("main.c", read(&path.with_extension("c")));
        shop.compile("m.o", &module, linux(processor));
        shop.compile("plain.o", &module, Options { optimise: false, ..linux(processor) });
        shop.link(processor, "-c -fPIE main.c");
        shop.link(processor, "-shared -Wl,-z,text -o libm_test.so m.o");
        for how in ["-static m.o", "-pie m.o", "-pie plain.o", "-no-pie -L. -lm_test"] {
            shop.link(processor, &format!("main.o {how}"));
            assert_eq!(shop.execute(processor), read(&path.with_extension("out")), "{path:?} {processor} {how}");
        }
    }
}

const SYMBOLS: &str = r#"
import var theirs
import thread_local their_own
import func twice(i64) -> i64
export var ours align 64 = i64 5, ptr theirs + 8, ptr twice, ptr sum
export thread_local blank = zero 16
thread_local private = i32 1 2, ptr text + 1
var untouched = zero 100000
const text align 1 = "\x01abc"

export func sum() -> i64 {
    Store (OffPtr [99992] untouched) (Const64 [1000])
    Store (OffPtr [8] blank) (StaticCall {twice} (Load <i64> their_own))
    a = IndirectCall {sig (i64) -> i64} (Load <ptr> (OffPtr [16] ours)) (Load <i64> ours)
    b = Load <i64> (Load <ptr> (OffPtr [8] ours))
    c = ZeroExt8to64 (Load <i8> (Load <ptr> (OffPtr [8] private)))
    d = ZeroExt32to64 (Load <i32> (OffPtr [4] private))
    Ret (Add64 (Add64 (Add64 a b) (Add64 c d)) (Add64 (Load <i64> theirs) (Load <i64> (OffPtr [99992] untouched))))
}

export func address_of_sum() -> ptr {
    Ret sum
}
"#;

#[test]
fn symbols_of_every_kind_are_shared_with_c() {
    let main = r#"
        #include <stdio.h>
        long theirs[] = {20000, 300000}, sum(void), (*address_of_sum(void))(void);
        extern long ours[4];
        _Thread_local long their_own = 21;
        extern _Thread_local long blank[2];
        long twice(long x) { return 2 * x; }
        int main(void) {
            ours[0]++;
            long total = sum();
            printf("%ld %ld %d %d", total, blank[1], address_of_sum() == sum, (int)((long)ours % 64));
        }"#;
    for &processor in PROCESSORS {
        let shop = Workshop::new();
        shop.write("main.c", main);
        shop.compile("m.o", &parse(SYMBOLS), linux(processor));
        shop.link(processor, "-shared -Wl,-z,text -o libm_test.so m.o");
        for how in ["-static m.o", "-pie -fPIE m.o", "-no-pie -fno-PIE -L. -lm_test"] {
            shop.link(processor, &format!("main.c {how}"));
            assert_eq!(shop.execute(processor), "321111 42 1 0", "{processor} {how}");
        }
    }
}

/// Keeps many values across a call, in a frame of several pages.
fn deep_frame() -> String {
    let loads: String = (0..12)
        .map(|n| format!("i{n} = Load <i64> (OffPtr [{}] p)\nf{n} = Load <f64> (OffPtr [{}] p)\n", 8 * n, 8 * n + 100))
        .collect();
    let stores: String =
        (0..12).map(|n| format!("Store (OffPtr [{}] p) (Add64 i{n} (Cvt64Fto64 f{n}))\n", 8 * n)).collect();
    format!(
        "import func inner(ptr)
        export func outer(p: ptr) @\"story.txt\":10 {{
            slot room i8[20000] align 16
            {loads}
            StaticCall {{inner}} room @17
            {stores}
            Ret @20
        }}"
    )
}

#[test]
fn an_exception_unwinds_through_a_frame_and_finds_the_saved_registers() {
    // With -fexceptions, pthread_exit unwinds by the tables and runs each cleanup on the way.
    let main = r#"
        #include <pthread.h>
        #include <stdio.h>
        void outer(long *);
        void inner(char *room) { printf("%d ", (int)((long)room % 16)); pthread_exit(0); }
        struct kept { long a, b, c, d; double e; };
        static void show(struct kept *k) { printf("%ld %ld %ld %ld %g", k->a, k->b, k->c, k->d, k->e); }
        volatile long seed = 1;
        int main(void) {
            static long buffer[32];
            struct kept k __attribute__((cleanup(show))) = {seed, seed + 1, seed + 2, seed + 3, seed + 0.5};
            outer(buffer);
            return 1;
        }"#;
    for &processor in PROCESSORS {
        let shop = Workshop::new();
        shop.write("main.c", main);
        shop.compile("m.o", &parse(&deep_frame()), linux(processor));
        shop.link(processor, "-O2 -fexceptions -static main.c m.o");
        assert_eq!(shop.execute(processor), "0 1 2 3 4 1.5", "{processor}");
    }
}

#[test]
fn gdb_finds_lines_and_the_caller_at_every_instruction() {
    let (shop, processor) = (Workshop::new(), std::env::consts::ARCH);
    shop.write(
        "main.c",
        "void outer(long *); void inner(char *room) {} long buffer[32]; int main(void) { outer(buffer); }",
    );
    shop.compile("m.o", &parse(&deep_frame()), linux(processor));
    shop.link(processor, "-g main.c m.o");
    let session = shop.run("gdb -nx -batch -ex 'break inner' -ex run -ex backtrace a.out");
    assert!(session.contains("in outer () at story.txt:17"), "{session}");
    shop.write("steps", "break *outer\nrun\nwhile !$_caller_is(\"main\", 0)\nbacktrace\nnexti\nend\n");
    let session = shop.run("gdb -nx -batch -x steps a.out");
    let callers: Vec<&str> = session.lines().filter(|line| line.starts_with("#1")).collect();
    assert!(callers.len() > 50 && callers.iter().all(|line| line.contains(" in main ")), "{session}");
}

#[test]
fn lld_links_mach_o_and_keeps_its_unwind_entries() {
    for (processor, encoding) in [("aarch64", "0x04000f1f"), ("x86_64", "0x010514e5")] {
        let shop = Workshop::new();
        let link = format!("{} -dylib -undefined dynamic_lookup", darwin_linker(processor));
        let triple = &format!("{processor}-apple-darwin");
        for text in examples().iter().map(|path| read(path)).chain([SYMBOLS.into(), deep_frame()]) {
            // Nothing here defines the system's own symbols, and a thread-local one cannot be left for later.
            let system = "export func dyld_stub_binder() {\nRet\n}\nexport thread_local their_own = i64 0";
            shop.compile("system.o", &parse(system), options(triple));
            shop.compile("m.o", &parse(&text), options(triple));
            shop.run(&format!("{link} -o m.dylib m.o system.o"));
        }
        let entries = shop.run("llvm-objdump --macho --unwind-info m.dylib");
        assert!(entries.contains(encoding), "{entries}");
    }
}

#[test]
fn lld_links_coff_and_keeps_its_unwind_codes() {
    let (shop, windows) = (Workshop::new(), options("x86_64-pc-windows-msvc"));
    let functions = ["calloc", "free", "report", "printf", "twice", "inner"]
        .map(|name| format!("export func {name}() {{\nRet\n}}\n"));
    let data = "export var theirs = zero 16\nexport var _tls_index = i32 0\nexport thread_local their_own = i64 0";
    shop.compile("system.o", &parse(&(functions.concat() + data)), windows);
    for text in examples().iter().map(|path| read(path)).chain([SYMBOLS.into(), deep_frame()]) {
        shop.compile("m.o", &parse(&text), windows);
        shop.run("lld -flavor link /WX /dll /noentry /debug:dwarf /ignore:longsections /out:m.dll m.o system.o");
    }
    let codes = shop.run("llvm-readobj --unwind m.dll");
    for expected in ["PUSH_NONVOL reg=RBP", "PUSH_NONVOL reg=RSI", "ALLOC_LARGE", "SAVE_XMM128_FAR reg=XMM15"] {
        assert!(codes.contains(expected), "{expected} is not in {codes}");
    }
}

#[test]
fn the_interpreter_has_data_and_prints() {
    let module = parse(
        r#"import func printf(ptr, ...) -> i32
        const format = "%5d|%-4s|%03lx|%.2f|%c%%\0"
        const word = "ab\0"
        var table = ptr word + 1
        func main() -> i32 {
            Ret (StaticCall {printf} format (Const32 [-12]) (Load <ptr> table) (Const64 [255]) (Const64F [0.125]) (Const32 [33]))
        }"#,
    );
    let mut printed = Vec::new();
    assert_eq!(interpret(&module, "main", &[], 1000, &mut printed).unwrap(), [22]);
    assert_eq!(String::from_utf8(printed).unwrap(), "  -12|b   |0ff|0.12|!%");
}
