//! What ingot's linker asks of the C compiler.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use ingot_link::{Settings, SystemLink};
use ingot_load::Error;

use super::flags::LinkFlags;
use crate::package::Plan;

const EXPORT: &str = "--export-dynamic-symbol";

impl Plan<'_> {
    fn system_command(&self, flags: &LinkFlags) -> Command {
        let (context, mut command) = (self.builder.context, Command::new(&flags.compiler[0]));
        command.current_dir(&context.cwd).stdin(Stdio::null()).args(&flags.compiler[1..]);
        command.args((context.target.processor.c_flags)(context.target.os));
        command
    }

    /// The archive of the functions that compiled C calls without being told to.
    pub(super) fn compiler_library(&self, flags: &LinkFlags) -> Result<Vec<u8>, Error> {
        let answer = self.builder.ask_tool(self.system_command(flags).arg("--print-libgcc-file-name"))?;
        fs::read(answer.trim()).map_err(Error::io(answer.trim().as_ref()))
    }

    /// Has the C compiler link the one object of Go's code with those from C.
    pub(super) fn finish_with_system(
        &self,
        link: SystemLink,
        flags: &LinkFlags,
        settings: &Settings,
        executable: &Path,
    ) -> Result<(), Error> {
        let run = |exports: &[String]| {
            self.builder.run_tool(&mut self.system_link(&link, flags, settings, exports, executable))
        };
        // Libraries that are loaded later may call what Go exports. They are to see nothing else, if the linker can do that.
        let exports: Vec<_> = link.exports.iter().map(|name| format!("-Wl,{EXPORT}={name}")).collect();
        match run(&exports) {
            Err(error) if error.to_string().contains(EXPORT) => run(&["-rdynamic".to_owned()])?,
            result => result?,
        }
        let file = File::options().read(true).write(true).open(executable);
        file.and_then(|file| ingot_link::seal(&file)).map_err(Error::io(executable))
    }

    fn system_link(
        &self,
        link: &SystemLink,
        flags: &LinkFlags,
        settings: &Settings,
        exports: &[String],
        executable: &Path,
    ) -> Command {
        let is_static =
            link.flags.iter().chain(&flags.compiler_flags).any(|flag| flag.trim_start_matches('-') == "static");
        let build_id = match &settings.gnu_build_id[..] {
            [] => "none".to_owned(),
            bytes => format!("0x{}", hex::encode(bytes)),
        };
        let switches = [
            ("-s", !settings.keeps_symbols && !settings.keeps_dwarf),
            ("-Wl,-S", settings.keeps_symbols && !settings.keeps_dwarf),
            ("-Wl,--compress-debug-sections=zlib", settings.keeps_dwarf && settings.compresses_dwarf),
            ("-Wl,-z,relro", settings.is_pie),
            ("-pie", settings.is_pie),
            ("-Wl,-z,now", settings.binds_now),
            // Packages repeat flags that only compiling needs.
            ("-Wno-unused-command-line-argument", true),
        ];
        let mut command = self.system_command(flags);
        command.args(switches.iter().filter(|(_, is_on)| *is_on).map(|(switch, _)| switch));
        command.arg(format!("-Wl,--build-id={build_id}"));
        command.args(settings.library_path.iter().map(|path| format!("-Wl,-rpath,{path}")));
        if !is_static {
            command.args(exports).args(settings.interpreter.iter().map(|path| format!("-Wl,--dynamic-linker,{path}")));
        }
        command.arg("-o").arg(executable).args(&link.objects).args(&link.flags);
        command.args((!settings.is_pie).then_some("-no-pie")).args(&flags.compiler_flags);
        command
    }
}
