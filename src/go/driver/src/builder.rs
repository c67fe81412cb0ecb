//! The driver's entry points.

use std::path::PathBuf;
use std::process::Command;

use blake3::Hash;
use ingot_base::{Name, Session};
use ingot_load::{Context, Error, Graph, Package, PackageId, SourceFile};
use rayon::prelude::*;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::cache::hash_file;
use crate::keys::compiler_identity;
use crate::package::{Plan, Stage};
use crate::shared::Shared;
use crate::{BuildFlags, Cache, output};

/// The front end recurses over trees as deep as the parser's limits. Only the pages that it touches cost memory.
const STACK_SIZE: usize = 256 << 20;

/// What a build has to tell as it goes.
pub enum Event<'a> {
    /// This many packages are to be compiled.
    Planned(usize),
    Started(Name),
    Finished,
    /// No more packages will be started.
    Done,
    Command(&'a Command),
    /// A listing, or a tool's warnings.
    Report(&'a str),
}

/// A file to produce: a program's executable, or any other package's archive.
pub struct Output {
    pub package: PackageId,
    pub path: PathBuf,
}

pub struct Builder<'a> {
    pub(crate) context: &'a Context,
    pub(crate) flags: &'a BuildFlags,
    pub(crate) observer: &'a (dyn Fn(Event) + Sync),
    pub(crate) cache: Cache,
    pub(crate) identity: Hash,
    pub(crate) pool: ThreadPool,
    pub(crate) shared: Shared,
}

impl<'a> Builder<'a> {
    pub fn new(
        context: &'a Context,
        flags: &'a BuildFlags,
        observer: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Builder<'a>, Error> {
        let cache = Cache::locate(&context.env)?;
        cache.prepare()?;
        cache.trim();
        let pool = thread_pool(flags.jobs.map_or(0, usize::from))?;
        Ok(Builder {
            context,
            flags,
            observer,
            identity: compiler_identity(&cache)?,
            cache,
            pool,
            shared: Shared::default(),
        })
    }

    /// A temporary folder inside the cache.
    pub fn scratch(&self) -> Result<tempfile::TempDir, Error> {
        self.cache.scratch()
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Reports the errors of the packages and of their imports.
    pub fn check(&self, graph: &Graph, named: &[PackageId]) -> Result<(), Vec<Error>> {
        let order = graph.closure(named.iter().copied());
        self.plan(graph, Stage::Check, named, &order)?.build(&order)
    }

    /// Compiles the packages in this process, whatever the cache holds of them.
    pub fn recompile(&self, graph: &Graph, named: &[PackageId]) -> Result<(), Vec<Error>> {
        let order = graph.closure(named.iter().copied());
        let mut plan = self.plan(graph, Stage::Compile, named, &order)?;
        plan.fresh = true;
        plan.build(&order)
    }

    /// Compiles the packages, and writes each output that is not there already.
    pub fn build(&self, graph: &Graph, named: &[PackageId], outputs: &[Output]) -> Result<(), Vec<Error>> {
        outputs.iter().try_for_each(|output| output::check_replaceable(&output.path))?;
        let programs: Vec<_> = outputs.iter().map(|output| output.package).collect();
        let mut order = [graph.link_closure(&programs), graph.closure(named.iter().copied())].concat();
        order.sort();
        order.dedup();
        let mut plan = self.plan(graph, Stage::Compile, named, &order)?;
        plan.revisions = self.revisions(graph, &programs)?;
        self.produce(&plan, &order, outputs, named.iter().all(|id| programs.contains(id)))
    }

    /// Compiles the packages, and links the programs among them only to see that they link.
    pub fn build_and_discard(&self, graph: &Graph, named: &[PackageId]) -> Result<(), Vec<Error>> {
        let order = graph.link_closure(named);
        let mut plan = self.plan(graph, Stage::Compile, named, &order)?;
        plan.strip = true;
        let has_linked = |id| !self.flags.rebuild_all && self.cache.record_of_hash(plan.output_key(id)).is_some();
        let untried = named.iter().copied().filter(|&id| graph[id].is_program && plan.has_code(id) && !has_linked(id));
        let scratch = self.scratch()?;
        let outputs =
            Vec::from_iter(untried.map(|id| Output { package: id, path: scratch.path().join(id.to_string()) }));
        self.produce(&plan, &order, &outputs, false)
    }

    /// Builds a program that is only to be run, without debugging information, and returns where it is.
    pub fn build_to_run(&self, graph: &Graph, package: PackageId) -> Result<PathBuf, Vec<Error>> {
        let (named, order) = ([package], graph.link_closure(&[package]));
        let mut plan = self.plan(graph, Stage::Compile, &named, &order)?;
        plan.strip = true;
        let name = graph[package].executable_name() + self.context.target.executable_suffix();
        let path = self.cache.program_path(plan.output_key(package), &name);
        self.produce(&plan, &order, &[Output { package, path: path.clone() }], true)?;
        Ok(path)
    }

    fn plan<'p>(
        &'p self,
        graph: &'p Graph,
        stage: Stage,
        named: &'p [PackageId],
        order: &[PackageId],
    ) -> Result<Plan<'p>, Error> {
        let mut plan = Plan::new(self, graph, stage, named);
        plan.keys = self.pool.install(|| plan.package_keys(order))?;
        Ok(plan)
    }

    /// With `only_outputs`, nothing is compiled unless an output needs it.
    fn produce(
        &self,
        plan: &Plan,
        order: &[PackageId],
        outputs: &[Output],
        only_outputs: bool,
    ) -> Result<(), Vec<Error>> {
        if let Some(output) = outputs.iter().find(|output| !plan.has_code(output.package)) {
            return Err(Error::new(format_args!(
                "no non-test Go files in {}",
                plan.graph[output.package].dir.display()
            ))
            .into());
        }
        let is_current = |output: &Output| {
            let expected = self.cache.record_of_hash(plan.output_key(output.package));
            !self.flags.rebuild_all
                && output.path.is_file()
                && expected.is_some()
                && expected == hash_file(&output.path).ok()
        };
        let stale: Vec<_> = outputs.iter().filter(|output| !is_current(output)).collect();
        let may_report = self.flags.listing || !self.flags.compiler.is_empty();
        if stale.is_empty() && only_outputs && !may_report {
            return Ok(());
        }
        plan.build(order)?;
        let write = |output: &&Output| plan.write_output(output.package, &output.path).err();
        let errors: Vec<_> = self.pool.install(|| stale.par_iter().filter_map(write).collect());
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The name of a file in messages and tracebacks.
    pub(crate) fn source_name(&self, package: &Package, file: &SourceFile) -> Name {
        if self.flags.trim_paths && file.path.is_absolute() {
            return Name::from(format!("{}/{}", trimmed_dir(package), file.base_name()));
        }
        file.path_name()
    }
}

/// With 0, one thread for each processor. They work in the caller's session.
pub fn thread_pool(threads: usize) -> Result<ThreadPool, Error> {
    let start = |thread: ThreadBuilder| {
        let session = Session::current();
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || session.enter(|| thread.run())).map(drop)
    };
    let pool = ThreadPoolBuilder::new().num_threads(threads).spawn_handler(start).build();
    pool.map_err(|error| Error::new(format_args!("cannot start threads: {error}")))
}

/// What stands for a package's folder under `-trimpath`.
pub fn trimmed_dir(package: &Package) -> String {
    match &package.module {
        Some(module) => package.path.replacen(&module.id.path, &module.id.to_string(), 1),
        None => package.path.to_string(),
    }
}
