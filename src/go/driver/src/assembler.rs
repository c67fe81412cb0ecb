//! A package's `.s` files. The assembler runs twice: first to tell the compiler which symbols they define and use,
//! and again once the compiler has written the `go_asm.h` that they include.

use std::fs;
use std::process::Command;

use ingot_load::{Error, Package, SourceFile};
use tempfile::TempDir;

use crate::Builder;
use crate::archive::Member;
use crate::linking::Linker;
use crate::on_disk::OnDisk;
use crate::rewrites::Rewrites;

pub struct Assembler<'a> {
    builder: &'a Builder<'a>,
    package: &'a Package,
    rewrites: &'a Rewrites,
    /// From `-asmflags`.
    flags: &'a [String],
    linker: Linker,
    files: Vec<&'a SourceFile>,
    scratch: TempDir,
}

impl<'a> Assembler<'a> {
    /// `None` if there is nothing to assemble. Many files exist only to permit functions without bodies.
    pub fn new(
        builder: &'a Builder,
        source: &'a OnDisk,
        flags: &'a [String],
        linker: Linker,
    ) -> Result<Option<Assembler<'a>>, Error> {
        let (package, rewrites) = (&*source.package, &source.rewrites);
        let mut files = Vec::new();
        for file in &package.files.assembly {
            let is_empty = |line: &[u8]| line.is_empty() || line.starts_with(b"//");
            if !file.bytes()?.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).all(is_empty) {
                files.push(file);
            }
        }
        if files.is_empty() {
            return Ok(None);
        }
        Ok(Some(Assembler { builder, package, rewrites, flags, linker, files, scratch: builder.scratch()? }))
    }

    pub fn symbol_abis(&self) -> Result<String, Error> {
        self.write_header("")?;
        let text = self.run(self.command().arg("-gensymabis"), &self.files)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// The members to add to the package's archive.
    pub fn assemble(&self, header: &str) -> Result<Vec<Member>, Error> {
        self.write_header(header)?;
        let objects = self.batches().into_iter().enumerate();
        objects.map(|(number, files)| Ok((format!("asm{number}.o"), self.run(&mut self.command(), &files)?))).collect()
    }

    /// One process takes several files, but they then share the scope of `name<>`, so only one of them may use it.
    /// A header or a macro can hide such a name, so only the standard library's files, which hide none, are batched.
    fn batches(&self) -> Vec<Vec<&SourceFile>> {
        if !self.package.standard {
            return self.files.iter().map(|&file| vec![file]).collect();
        }
        let has_statics =
            |file: &SourceFile| file.bytes().ok().is_none_or(|it| it.windows(2).any(|pair| pair == b"<>"));
        let headers_have_statics = self.package.files.headers.iter().any(has_statics);
        let (apart, together): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|file| headers_have_statics || has_statics(file));
        let mut batches: Vec<_> = apart.into_iter().map(|file| vec![file]).collect();
        match batches.first_mut() {
            Some(first) => first.extend(together),
            None => batches.push(together),
        }
        batches
    }

    fn write_header(&self, text: &str) -> Result<(), Error> {
        let path = self.scratch.path().join("go_asm.h");
        fs::write(&path, text).map_err(Error::io(&path))
    }

    fn command(&self) -> Command {
        let (context, package) = (self.builder.context, self.package);
        let target = &context.target;
        let rewrites = format!("{}=>;{}", self.scratch.path().display(), self.rewrites);
        let mut command = self.builder.tool("asm");
        command.current_dir(&package.dir).env("PWD", &package.dir);
        command.args(["-p", &package.symbol_path(), "-trimpath"]).arg(rewrites);
        command.arg("-I").arg(self.scratch.path()).arg("-I").arg(context.toolchain.root.join("pkg/include"));
        command.args([format!("-D=GOOS_{}", target.os), format!("-D=GOARCH_{}", target.arch)]);
        command.args((target.processor.assembler_macros)(target.level).iter().map(|name| format!("-D={name}")));
        command.args(context.toolchain.release.assembler_std_flag.filter(|_| package.standard));
        command.args((self.builder.is_pie() && target.os != "windows").then_some("-shared"));
        // It then refers to the runtime by names, and not by places in a table that only Go's linker has.
        command.args((self.linker == Linker::Own).then_some("-linkshared"));
        command.args(self.flags);
        command
    }

    fn run(&self, command: &mut Command, files: &[&SourceFile]) -> Result<Vec<u8>, Error> {
        let output = self.scratch.path().join("output");
        self.builder.run_tool(command.arg("-o").arg(&output).args(files.iter().map(|file| &file.path)))?;
        fs::read(&output).map_err(Error::io(&output))
    }
}
