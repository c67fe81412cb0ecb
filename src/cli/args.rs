//! The commands and their flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ingot_driver::{CompilerFlags, ProfileChoice, ToolFlags, VetChecks};

const EXAMPLES: &str = "\
doc, fix, fmt, generate, get, mod, vet and work are run by the go command, with ingot as its compiler.
Every flag may be written with one dash, as for the go command.

Examples:
  ingot run hello.go
  ingot build -o server ./cmd/server
  ingot test -run Parse ./...
  ingot build -S ./fastpath
  go build -toolexec=ingot ./...";

/// An optimising Go compiler.
#[derive(Parser)]
#[command(name = "ingot", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile packages, and link a program
    Build(BuildArgs),
    /// Compile and run a program
    Run(RunArgs),
    /// Compile and run tests
    Test(TestArgs),
    /// Report the errors in packages, without generating code
    Check(PackageArgs),
    /// Compile programs into GOBIN
    Install(PackageArgs),
    /// List packages
    List(ListArgs),
    /// Run a tool of Go's, or one that go.mod names
    Tool(ToolArgs),
    /// Prove rewrite rules sound, or refute them
    Prove(super::prove::ProveArgs),
    /// Prove that each step of a compilation keeps the meaning of its function, or refute it
    Validate(super::validate::ValidateArgs),
    /// Test rewrite rules and passes on random inputs, with no solver
    Fuzz(super::prove::FuzzArgs),
    /// Print the chosen Go installation and settings
    Env(EnvArgs),
    /// Empty the build cache
    Clean {
        /// The same, as the go command spells it
        #[arg(long)]
        cache: bool,
        /// Forget only the results of tests
        #[arg(long)]
        testcache: bool,
    },
    #[command(flatten)]
    BackEnd(super::back_end::Command),
    /// Print a script that completes ingot's commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Print ingot's version
    Version,
}

#[derive(Args, Default)]
pub struct LoadFlags {
    /// Change to this folder first
    #[arg(short = 'C', value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Build tags, separated by commas
    #[arg(long, value_name = "LIST")]
    pub tags: Option<String>,
    /// Take dependencies from vendor/ or from the module cache; with mod, go.mod is updated as needed
    #[arg(long = "mod", value_name = "MODE", value_parser = ["readonly", "vendor", "mod"])]
    pub mod_mode: Option<String>,
    /// Read this file instead of go.mod, and its .sum instead of go.sum
    #[arg(long, value_name = "FILE")]
    pub modfile: Option<PathBuf>,
    /// Detect data races at run time, and misuses of unsafe.Pointer
    #[arg(long)]
    pub race: bool,
    /// A JSON file that names replacements for source files
    #[arg(long, value_name = "FILE")]
    pub overlay: Option<PathBuf>,
    /// There is only the one
    #[arg(long, value_parser = ["gc"], hide = true)]
    pub compiler: Option<String>,
    /// Leave the folders of downloaded modules writable
    #[arg(long)]
    pub modcacherw: bool,
    /// It keeps archives of different settings apart, which the cache always does
    #[arg(long, hide = true)]
    pub installsuffix: Option<String>,
    /// Optimise by this CPU profile; auto takes the default.pgo beside each program [default: auto]
    #[arg(long, value_name = "FILE|auto|off")]
    pub pgo: Option<ProfileChoice>,
}

#[derive(Args)]
pub struct CompileFlags {
    #[command(flatten)]
    pub load: LoadFlags,
    /// Rebuild everything, whatever is in the cache
    #[arg(short = 'a')]
    pub rebuild_all: bool,
    /// The number of threads [default: one for each processor]
    #[arg(short = 'p', value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Name each package as it is compiled; for test, log each test
    #[arg(short = 'v')]
    pub verbose: bool,
    /// Print the commands that are run
    #[arg(short = 'x')]
    pub trace: bool,
    /// Print what there is to do, and do none of it
    #[arg(short = 'n')]
    pub dry_run: bool,
    /// Keep the tools' temporary files, and print where they are
    #[arg(long)]
    pub work: bool,
    /// Report in the go command's JSON events
    #[arg(long)]
    pub json: bool,
    /// Print the time of each phase and pass; with -p 1 no phase includes another's work
    #[arg(long)]
    pub timings: bool,
    /// Print the machine code of the named packages
    #[arg(short = 'S')]
    pub listing: bool,
    /// -N (do not optimise), -l (do not inline), -m (explain inlining, escapes and vectors) or -S
    #[arg(long, value_name = "[PATTERN=]FLAGS")]
    pub gcflags: Vec<CompilerFlags>,
    /// Flags for Go's linker
    #[arg(long, value_name = "[PATTERN=]FLAGS")]
    pub ldflags: Vec<ToolFlags>,
    /// Flags for Go's assembler
    #[arg(long, value_name = "[PATTERN=]FLAGS")]
    pub asmflags: Vec<ToolFlags>,
    /// The kind of executable, or of library for C
    #[arg(long, value_name = "MODE", value_parser = ["default", "exe", "pie", "c-archive", "c-shared"])]
    pub buildmode: Option<String>,
    /// Record which statements run
    #[arg(long)]
    pub cover: bool,
    /// How to record it; implies -cover [default: set, or atomic with -race]
    #[arg(long, value_name = "MODE", value_parser = ["set", "count", "atomic"])]
    pub covermode: Option<String>,
    /// The packages to record it for, separated by commas; implies -cover
    #[arg(long, value_name = "PATTERNS")]
    pub coverpkg: Option<String>,
    /// Keep the paths of this machine out of the output
    #[arg(long)]
    pub trimpath: bool,
    /// Record the Git commit in a program [default: auto]
    #[arg(long, value_name = "WHEN", value_parser = ["true", "false", "auto"])]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub buildvcs: Option<String>,
}

#[derive(Args)]
pub struct PackageArgs {
    #[command(flatten)]
    pub flags: CompileFlags,
    /// Import paths, folders, patterns such as ./... and std, or the Go files of one package [default: .]
    pub packages: Vec<String>,
}

#[derive(Args)]
pub struct BuildArgs {
    /// Write the program or archive to this file, or the programs to this folder
    #[arg(short = 'o', value_name = "PATH")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub what: PackageArgs,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub flags: CompileFlags,
    /// Run the program through this command
    #[arg(long, value_name = "COMMAND")]
    pub exec: Option<String>,
    /// A package or Go files, and then the program's arguments
    #[arg(required = true, value_name = "PACKAGE [ARGUMENTS]")]
    pub words: Vec<String>,
}

#[derive(Args)]
#[command(after_help = "The flags of Go's testing package (-run, -bench, -short, -count, -timeout and so on), \
    unknown flags, and all that follows -args go to the test binary.")]
pub struct TestArgs {
    /// Compile the test binary, and do not run it
    #[arg(short = 'c')]
    pub compile_only: bool,
    /// Keep the test binary in this file or folder
    #[arg(short = 'o', value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Run the test binary through this command
    #[arg(long, value_name = "COMMAND")]
    pub exec: Option<String>,
    /// Write the coverage of all the tests to this file; implies -cover
    #[arg(long, value_name = "FILE")]
    pub coverprofile: Option<PathBuf>,
    /// The checks that vet makes first: off, all, or names separated by commas [default: the go command's]
    #[arg(long, value_name = "CHECKS")]
    pub vet: Option<VetChecks>,
    #[arg(long = FOR_TEST_BINARY, hide = true)]
    pub for_binary: Vec<String>,
    #[command(flatten)]
    pub what: PackageArgs,
}

/// The flag that carries one argument of the test binary through the parser.
pub const FOR_TEST_BINARY: &str = "for-test-binary";

#[derive(Args)]
pub struct ListArgs {
    #[command(flatten)]
    pub flags: LoadFlags,
    /// Describe each package in JSON, with all its fields or with these
    #[arg(long, value_name = "FIELDS", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub json: Option<String>,
    /// List the packages' dependencies too, each before its importers
    #[arg(long)]
    pub deps: bool,
    /// Import paths, folders or patterns [default: .]
    pub packages: Vec<String>,
}

#[derive(Args)]
pub struct ToolArgs {
    /// Print the command, and do not run it
    #[arg(short = 'n')]
    pub dry_run: bool,
    /// Read this file instead of go.mod
    #[arg(long, value_name = "FILE")]
    pub modfile: Option<PathBuf>,
    /// A JSON file that names replacements for source files
    #[arg(long, value_name = "FILE")]
    pub overlay: Option<PathBuf>,
    /// Leave the folders of downloaded modules writable
    #[arg(long)]
    pub modcacherw: bool,
    /// The tool and its arguments [default: list the tools]
    #[arg(value_name = "TOOL [ARGUMENTS]")]
    pub words: Vec<String>,
}

#[derive(Args)]
pub struct EnvArgs {
    /// Print a JSON object
    #[arg(long)]
    pub json: bool,
    /// Print only the values of these settings
    pub names: Vec<String>,
}
