//! The driver's entry points.

use std::path::{Path, PathBuf};
use std::process::Command;

use blake3::Hash;
use ingot_base::{DataLayout, Name, Session};
use ingot_load::{Context, Error, Graph, PackageId};
use ingot_opt::DebuggingSwitches;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use tempfile::TempDir;

use crate::keys::compiler_identity;
use crate::linking::Linker;
use crate::package::{Plan, Stage};
use crate::schedule;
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
    /// Work that ingot does itself or, under `-n`, leaves undone.
    Step(&'a str),
    /// A listing, or a tool's warnings.
    Report {
        package: Option<Name>,
        text: &'a str,
    },
}

/// A file to produce: a program's executable, or any other package's archive.
#[derive(Clone)]
pub struct Output {
    pub package: PackageId,
    pub path: PathBuf,
}

/// A program that is only to be run, and so has no debugging information. None of it has been built yet.
pub struct Program<'a> {
    plan: Plan<'a>,
    main: PackageId,
    order: Vec<PackageId>,
}

/// It stands for all that a program is made of.
#[derive(Clone, Copy, Debug)]
pub struct ProgramKey(pub(crate) Hash);

impl Program<'_> {
    pub fn key(&self) -> ProgramKey {
        ProgramKey(self.plan.output_key(self.main))
    }

    fn file_name(&self) -> String {
        self.plan.graph[self.main].executable_name() + self.plan.builder.context.target.executable_suffix()
    }

    /// Builds it in the cache, for a program that is likely to be run again as it is.
    pub fn build_and_keep(&self) -> Result<PathBuf, Vec<Error>> {
        self.build_in(&self.plan.builder.cache.program_folder(self.key().0))
    }

    pub fn build_in(&self, folder: &Path) -> Result<PathBuf, Vec<Error>> {
        let output = [Output { package: self.main, path: folder.join(self.file_name()) }];
        self.plan.builder.produce(&self.plan, &self.order, &output, true)?;
        let [Output { path, .. }] = output;
        Ok(path)
    }
}

pub struct Builder<'a> {
    pub(crate) context: &'a Context,
    pub(crate) flags: &'a BuildFlags,
    pub(crate) observer: &'a (dyn Fn(Event) + Sync),
    pub(crate) cache: Cache,
    pub(crate) identity: Hash,
    /// A switch for debugging the compiler is set.
    pub(crate) is_debugged: bool,
    pub(crate) pool: ThreadPool,
    pub(crate) shared: Shared,
}

impl<'a> Builder<'a> {
    pub fn new(
        context: &'a Context,
        flags: &'a BuildFlags,
        observer: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Builder<'a>, Error> {
        // Code for the wrong size of word must never reach the cache.
        let is_narrow = |layout| layout == DataLayout::BITS_32;
        assert_eq!(is_narrow(context.target.processor.layout), is_narrow(DataLayout::current()));
        let cache = Cache::locate(&context.env)?.with_remote(&context.env)?;
        cache.prepare()?;
        let pool = thread_pool(flags.jobs.map_or(0, usize::from))?;
        Ok(Builder {
            context,
            flags,
            observer,
            identity: compiler_identity(&cache)?,
            is_debugged: DebuggingSwitches::from_environment() != DebuggingSwitches::default(),
            cache,
            pool,
            shared: Shared::default(),
        })
    }

    /// A temporary folder, which `-work` keeps.
    pub fn scratch(&self) -> Result<TempDir, Error> {
        match &self.flags.work {
            Some(work) => {
                tempfile::Builder::new().prefix("b").disable_cleanup(true).tempdir_in(work).map_err(Error::io(work))
            }
            None => self.cache.scratch(),
        }
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Reports the errors of the packages and of their imports.
    pub fn check(&self, graph: &Graph, named: &[PackageId]) -> Result<(), Vec<Error>> {
        let order = graph.closure(named.iter().copied());
        self.plan(graph, Stage::Check, named, &order)?.build(&order)
    }

    /// Compiles the packages in this process, whatever the cache holds of them. It calls `start` once no other package
    /// is left to compile.
    pub fn recompile(&self, graph: &Graph, named: &[PackageId], start: impl FnOnce()) -> Result<(), Vec<Error>> {
        let build = |fresh: bool| {
            self.for_each_profile(graph, named, |group, profile| {
                let order = graph.closure(group.iter().copied());
                let adjust = |plan: &mut Plan| (plan.whole, plan.fresh, plan.profile) = (true, fresh, profile);
                let wanted = graph.closure(order.iter().copied().filter(|id| fresh || !named.contains(id)));
                self.plan_with(graph, Stage::Compile, named, &order, adjust)?.build(&wanted)
            })
        };
        build(false)?;
        start();
        build(true)
    }

    /// It changes whenever this program does.
    pub fn identity(&self) -> String {
        self.identity.to_string()
    }

    /// Compiles the packages, and writes each output that is not there already.
    pub fn build(&self, graph: &Graph, named: &[PackageId], outputs: &[Output]) -> Result<(), Vec<Error>> {
        outputs.iter().try_for_each(|output| output::check_replaceable(&output.path))?;
        self.for_each_profile(graph, named, |group, profile| {
            let outputs = Vec::from_iter(outputs.iter().filter(|output| group.contains(&output.package)).cloned());
            let programs: Vec<_> = outputs.iter().map(|output| output.package).collect();
            let mut order = [graph.link_closure(&programs), graph.closure(group.iter().copied())].concat();
            order.sort();
            order.dedup();
            let mut plan = self.plan_with(graph, Stage::Compile, named, &order, |plan| {
                plan.profile = profile;
                // An archive that leaves the cache must have all its code.
                if programs.iter().any(|&id| !graph[id].is_program) {
                    plan.linker = Linker::Go;
                }
            })?;
            plan.revisions =
                self.revisions(graph, if self.flags.record_revision == Some(true) { group } else { &programs })?;
            self.produce(&plan, &order, &outputs, group.iter().all(|id| programs.contains(id)))
        })
    }

    /// Compiles the packages, and links the programs among them only to see that they link.
    pub fn build_and_discard(&self, graph: &Graph, named: &[PackageId]) -> Result<(), Vec<Error>> {
        self.for_each_profile(graph, named, |group, profile| {
            let order = graph.link_closure(group);
            let mut plan = self.plan_with(graph, Stage::Compile, named, &order, |plan| plan.profile = profile)?;
            plan.strip = true;
            let has_linked = |id| !self.flags.rebuild_all && plan.copies(id).is_some();
            let is_untried = |&id: &PackageId| graph[id].is_program && plan.has_code(id) && !has_linked(id);
            let scratch = self.scratch()?;
            let output = |id: PackageId| Output { package: id, path: scratch.path().join(id.to_string()) };
            let outputs = Vec::from_iter(group.iter().copied().filter(is_untried).map(output));
            self.produce(&plan, &order, &outputs, false)
        })
    }

    pub fn program<'p>(&'p self, graph: &'p Graph, main: PackageId) -> Result<Program<'p>, Error> {
        let (order, profile) = (graph.link_closure(&[main]), self.profile_of(graph, main)?);
        let mut plan = self.plan_with(graph, Stage::Compile, &[main], &order, |plan| plan.profile = profile)?;
        plan.strip = true;
        if self.flags.record_revision == Some(true) {
            plan.revisions = self.revisions(graph, &[main])?;
        }
        Ok(Program { plan, main, order })
    }

    pub(crate) fn plan<'p>(
        &'p self,
        graph: &'p Graph,
        stage: Stage,
        named: &[PackageId],
        order: &[PackageId],
    ) -> Result<Plan<'p>, Error> {
        self.plan_with(graph, stage, named, order, |_| {})
    }

    /// `adjust` changes what the keys depend on.
    fn plan_with<'p>(
        &'p self,
        graph: &'p Graph,
        stage: Stage,
        named: &[PackageId],
        order: &[PackageId],
        adjust: impl FnOnce(&mut Plan),
    ) -> Result<Plan<'p>, Error> {
        let mut plan = Plan::new(self, graph, stage, named);
        if stage == Stage::Compile {
            plan.linker = self.choose_linker(graph, order)?;
        }
        adjust(&mut plan);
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
        // A library's header is not recorded, and may be gone.
        let may_stay = !self.flags.rebuild_all && !self.flags.mode.is_library();
        let is_current = |output: &Output| may_stay && plan.has_output_at(output.package, &output.path);
        let stale: Vec<_> = outputs.iter().filter(|output| !is_current(output)).collect();
        let may_report = self.flags.listing || !self.flags.compiler.is_empty();
        if stale.is_empty() && only_outputs && !may_report {
            return Ok(());
        }
        plan.build(order)?;
        if self.flags.dry_run {
            for Output { package, path } in stale.into_iter().filter(|output| plan.graph[output.package].is_program) {
                (self.observer)(Event::Step(&format!(
                    "link -o {} {}",
                    path.display(),
                    plan.linker_flags(*package).join(" ")
                )));
            }
            return Ok(());
        }
        if self.flags.rebuild_all {
            plan.forget_supplements(order)?;
        }
        let write = |index: usize| {
            let Output { package, path } = stale[index];
            let error = plan.write_output(*package, path).err()?;
            Some(Error { package: Some(plan.graph[*package].description()), ..error })
        };
        let mut errors =
            Vec::from_iter(schedule::map(stale.iter().map(|_| 1), self.threads(), write).into_iter().flatten());
        errors.extend(plan.store_code(order).err());
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        if let Some(fault) = self.cache.close_remote() {
            (self.observer)(Event::Report { package: None, text: &format!("ingot: warning: GOCACHEPROG: {fault}\n") });
        }
        self.cache.trim();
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
