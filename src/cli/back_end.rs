//! The commands that work on `.ssa` files: `compile`, `opt`, `interp`, `passes` and `view`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use ingot_base::Pos;
use ingot_load::{Env, Error};
use ingot_module::{DEFAULT_FUEL, Options, Platform};
use ingot_ssa::{Module, Ty};
use ingot_validate::Language;

use super::args::PackageArgs;
use super::setup::{Extras, Purpose};
use super::{Failure, Outcome, setup, validate};

#[derive(Subcommand)]
pub enum Command {
    /// Compile a module of SSA to an object file that follows the platform's C convention
    Compile {
        #[command(flatten)]
        target: TargetArg,
        /// The object file [default: the module's name, with .o, in this folder]
        #[arg(short = 'o', value_name = "FILE")]
        output: Option<PathBuf>,
        /// Run only the passes that correct code needs
        #[arg(short = 'N')]
        unoptimised: bool,
        /// A .ssa file
        module: PathBuf,
    },
    /// Verify a module of SSA, run passes on it and print it
    Opt {
        /// The passes to run, in order, separated by commas; `ingot passes` lists them
        #[arg(long, value_name = "LIST", value_delimiter = ',')]
        passes: Vec<String>,
        /// Leave out positions, and write constants where they are used
        #[arg(long)]
        brief: bool,
        /// A .ssa file
        module: PathBuf,
    },
    /// Interpret a function of a module of SSA, and print its results
    Interp {
        /// How many values and branches may run
        #[arg(long, value_name = "N", default_value_t = DEFAULT_FUEL)]
        fuel: u64,
        /// A .ssa file
        module: PathBuf,
        #[arg(default_value = "main")]
        function: String,
        /// A constant for each parameter
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Describe the passes
    Passes,
    /// Write an HTML page that shows a function after each pass, the rules that fired and its machine code
    View(Box<ViewArgs>),
}

#[derive(Args)]
pub struct TargetArg {
    /// A triple such as aarch64-apple-darwin, for a .ssa file [default: this machine's]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Name one .ssa file in the place of the packages to see a function of that module.")]
pub struct ViewArgs {
    /// The page
    #[arg(short = 'o', value_name = "FILE", default_value = "ssa.html")]
    output: PathBuf,
    #[command(flatten)]
    target: TargetArg,
    /// Its symbol, such as main.parse or 'net/url.(*URL).String'
    function: String,
    #[command(flatten)]
    pub what: PackageArgs,
}

impl From<ingot_module::Error> for Failure {
    fn from(error: ingot_module::Error) -> Failure {
        Error { pos: error.pos, ..Error::new(error.message) }.into()
    }
}

/// Whether the command takes its flags in the usual way, and not the go command's.
pub fn has_command(name: &str) -> bool {
    name != "view" && Command::has_subcommand(name)
}

pub fn run(env: Env, command: Command) -> Outcome {
    let stdout = &mut io::stdout();
    match command {
        Command::Compile { target, output, unoptimised, module: path } => {
            let options = Options { optimise: !unoptimised, ..target.options()? };
            let object = ingot_module::compile_object(&read(&path)?, options)?;
            let output = output.unwrap_or_else(|| Path::new(path.file_name().unwrap_or_default()).with_extension("o"));
            ingot_driver::check_replaceable(&output)?;
            write(&output, &object)
        }
        Command::Opt { passes, brief, module } => {
            let mut module = read(&module)?;
            ingot_module::run_passes(&mut module, &Vec::from_iter(passes.iter().map(String::as_str)))?;
            Ok(stdout.write_all(if brief { format!("{module:#}") } else { module.to_string() }.as_bytes())?)
        }
        Command::Interp { fuel, module, function, arguments } => {
            interpret(&read(&module)?, &function, &arguments, fuel)
        }
        Command::Passes => Ok(ingot_module::passes().iter().try_for_each(|pass| {
            writeln!(stdout, "{}: {}\n{}", pass.name, pass.summary, indented(pass.description))
        })?),
        Command::View(args) => view(env, *args),
    }
}

impl TargetArg {
    fn options(&self) -> Outcome<Options> {
        let platform = self.target.as_deref().map_or_else(Platform::host, Platform::from_triple);
        Ok(Options::new(platform.map_err(Error::new)?))
    }
}

pub fn read(path: &Path) -> Outcome<Module> {
    let (bytes, file) = (std::fs::read(path).map_err(Error::io(path))?, path.to_string_lossy());
    let text = str::from_utf8(&bytes).map_err(|error| {
        let lines = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n');
        let (line, col) = lines.fold((0, 0), |(count, _), line| (count + 1, line.len() as u32 + 1));
        ingot_module::Error::at(Pos { file: (&*file).into(), line, col }, "invalid UTF-8 encoding")
    })?;
    Ok(ingot_module::parse(&file, text)?)
}

fn write(path: &Path, contents: &[u8]) -> Outcome {
    let folder = tempfile::tempdir()?;
    let made = folder.path().join("output");
    std::fs::write(&made, contents)?;
    ingot_driver::install(&made, &std::path::absolute(path).map_err(Error::io(path))?)?;
    Ok(())
}

/// Wraps a paragraph to fit a terminal.
fn indented(text: &str) -> String {
    const WIDTH: usize = 80;
    let mut lines = vec![String::from("   ")];
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("    {word}")),
        }
    }
    lines.join("\n") + "\n"
}

fn interpret(module: &Module, name: &str, arguments: &[String], fuel: u64) -> Outcome {
    let sig = module.func(name).map(|func| func.sig.get());
    let params = sig.iter().flat_map(|sig| sig.param_values()).map(|(ty, _)| ty).chain(std::iter::repeat(Ty::I64));
    let bits = |(text, ty): (&String, Ty)| {
        let constant = ingot_ssa::constant_bits((text, Pos::generated()), ty);
        let bits = constant.map_err(|problem| Error::new(problem.message))? as u64;
        Ok(if ty == Ty::F32 { (f64::from_bits(bits) as f32).to_bits().into() } else { bits })
    };
    let arguments: Vec<u64> = arguments.iter().zip(params).map(bits).collect::<Outcome<_>>()?;
    let stdout = &mut io::stdout();
    let results = ingot_module::interpret(module, name, &arguments, fuel, stdout)?;
    for (bits, (ty, _)) in results.into_iter().zip(sig.iter().flat_map(|sig| sig.result_values())) {
        match ty {
            Ty::Bool => writeln!(stdout, "{}", bits != 0),
            Ty::F32 => writeln!(stdout, "{:?}", f32::from_bits(bits as u32)),
            Ty::F64 => writeln!(stdout, "{:?}", f64::from_bits(bits)),
            Ty::Ptr | Ty::RawPtr => writeln!(stdout, "{bits:#x}"),
            _ => writeln!(stdout, "{}", (bits as i64) << (64 - 8 * ty.size()) >> (64 - 8 * ty.size())),
        }?;
    }
    Ok(())
}

fn view(env: Env, ViewArgs { output, target, function, what }: ViewArgs) -> Outcome {
    if output.extension().is_some_and(|extension| extension == "go" || extension == "ssa") {
        return Err(Error::new(format_args!("-o {}: the page would replace a source file", output.display())).into());
    }
    match &what.packages[..] {
        [path] if path.ends_with(".ssa") => {
            validate::watch(&function, Language::C);
            ingot_module::compile_object(&read(path.as_ref())?, target.options()?)?;
        }
        [path, ..] if path.ends_with(".ssa") => {
            return Err(Error::new("name one .ssa file, after the flags and the function").into());
        }
        _ if target.target.is_some() => return Err(Error::new("GOOS and GOARCH choose the target of Go code").into()),
        packages => {
            let context = setup::context_to_compile(env, &what.flags, packages, Extras::default())?;
            let (graph, named) = setup::load(&context, packages)?;
            let watch = || validate::watch(&function, Language::Go);
            setup::with_builder(&context, &what.flags, Purpose::Programs, |it| {
                Ok(it.recompile(&graph, &named, watch)?)
            })?;
        }
    }
    let history = ingot_opt::history();
    if history.snapshots.is_empty() {
        return Err(Error::new(format_args!("no function `{function}` was compiled")).into());
    }
    write(&output, ingot_module::render_view(&history, &|file| std::fs::read_to_string(file).ok()).as_bytes())
}
