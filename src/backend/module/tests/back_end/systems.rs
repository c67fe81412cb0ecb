//! Runs objects for every target, those of macOS and Windows included, on Linux. See `loader.c`.

use ingot_module::{Generator, Options};
use ingot_ssa::Module;

use crate::tools::{PROCESSORS, Workshop, options};

#[derive(Clone, Copy, Debug)]
pub enum System {
    Linux(&'static str),
    MacOs(&'static str),
    Windows,
}

pub fn systems() -> impl Iterator<Item = System> {
    let foreign = [System::MacOs("aarch64"), System::MacOs("x86_64"), System::Windows];
    PROCESSORS.iter().copied().map(System::Linux).chain(foreign)
}

impl System {
    fn processor(self) -> &'static str {
        match self {
            System::Linux(processor) | System::MacOs(processor) => processor,
            System::Windows => "x86_64",
        }
    }

    fn triple(self) -> String {
        match self {
            System::Linux(processor) => format!("{processor}-unknown-linux-gnu"),
            System::MacOs(processor) => format!("{processor}-apple-macosx11.0.0"),
            System::Windows => "x86_64-pc-windows-msvc".into(),
        }
    }

    /// What the C function `test` reports, when it is linked with the module's optimised code and with its plain code.
    /// GCC compiles the C for Linux, and Clang for the others.
    pub fn reports(self, c: &str, c_flags: &str, module: &Module) -> [Vec<u64>; 2] {
        self.reports_from(Generator::Usual, c, c_flags, module)
    }

    pub fn reports_from(self, generator: Generator, c: &str, c_flags: &str, module: &Module) -> [Vec<u64>; 2] {
        let (shop, processor, triple) = (Workshop::new(), self.processor(), self.triple());
        shop.write("test.c", format!("{}{c}", include_str!("driver.h")));
        shop.write("loader.c", include_str!("loader.c"));
        let gcc = format!("{processor}-linux-gnu-gcc");
        let clang = format!("clang --target={triple} -ffreestanding -fno-stack-protector -mno-stack-arg-probe");
        let (compiler, loader, link) = match self {
            System::Linux(_) => (&gcc, "-c", format!("{gcc} -static loader.o")),
            System::MacOs(_) => {
                (&clang, "-static -DMACH_O", format!("{} -e _test -o program", darwin_linker(processor)))
            }
            System::Windows => {
                (&clang, "-static -DPE", "lld -flavor link /entry:test /subsystem:console /out:program".into())
            }
        };
        shop.run(&format!("{compiler} -c {c_flags} test.c -o test.o && {gcc} {loader} loader.c"));
        [true, false].map(|optimise| {
            shop.compile("m.o", module, Options { optimise, generator, ..options(&triple) });
            shop.run(&format!("{link} test.o m.o"));
            shop.execute(processor).lines().map(|line| line.parse().unwrap()).collect()
        })
    }
}

pub fn darwin_linker(processor: &str) -> String {
    let arch = processor.replace("aarch64", "arm64");
    format!("lld -flavor darwin -fatal_warnings -arch {arch} -platform_version macos 11.0 11.0")
}
