//! z3, over a pipe.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt};

use ingot_rulegen::meaning::Term;
use parking_lot::Mutex;

use super::cache::{Cache, digest};

/// z3 counts its steps, so a limit on those gives the same verdicts on a busy machine as on an idle one.
const STEPS_PER_SECOND: f64 = 3e6;
/// It does not count all its work, so the clock stops it too, this many times later.
const CLOCK_SLACK: u32 = 20;
const END: &str = "end-of-reply";

#[derive(Debug)]
pub struct SolverError(String);

impl fmt::Display for SolverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SolverError {}

impl From<io::Error> for SolverError {
    fn from(error: io::Error) -> SolverError {
        SolverError(format!("z3 failed: {error}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Unsat,
    /// With the values that were asked for.
    Sat(Vec<u128>),
    Unknown,
}

/// How much of the time limit a query may take.
#[derive(Clone, Copy, Debug)]
pub enum Effort {
    Brief,
    Full,
}

/// Runs one process for each thread that asks.
pub struct Solver {
    program: OsString,
    version: String,
    limit: Duration,
    idle: Mutex<Vec<Process>>,
    cache: Mutex<Cache>,
}

impl Solver {
    /// The program is `INGOT_Z3`, or the `z3` on the path. `limit` is for each query, and `cache` is a file.
    pub fn start(limit: Duration, cache: Option<&Path>) -> Result<Solver, SolverError> {
        let program = env::var_os("INGOT_Z3").filter(|program| !program.is_empty()).unwrap_or_else(|| "z3".into());
        let started =
            Process::start(&program).and_then(|mut process| Ok((process.ask("(get-info :version)")?, process)));
        let (version, process) = started.map_err(|error| {
            SolverError(format!(
                "cannot run the solver {}: {error}\nInstall z3 with `pip install z3-solver`, `apt install z3` or \
                 `brew install z3`, or set INGOT_Z3 to the program. `ingot fuzz` needs no solver.",
                program.display()
            ))
        })?;
        let open = |path: &Path| Cache::open(path).map_err(|error| SolverError(format!("{}: {error}", path.display())));
        let cache = Mutex::new(cache.map(open).transpose()?.unwrap_or_default());
        Ok(Solver { program, version: version.concat(), limit, idle: Mutex::new(vec![process]), cache })
    }

    /// Caches the answer of a method other than z3, if it finds that nothing satisfies the query.
    pub(crate) fn remember(&self, query: &str, is_unsat: impl FnOnce() -> bool) -> Result<bool, SolverError> {
        let key = digest(&["evaluated", query]);
        if self.cache.lock().get(&key).is_some() {
            return Ok(true);
        }
        let is_unsat = is_unsat();
        if is_unsat {
            self.cache.lock().insert(key, "unsat".into())?;
        }
        Ok(is_unsat)
    }

    pub(crate) fn check(&self, query: &str, wanted: &[Term], effort: Effort) -> Result<Answer, SolverError> {
        let limit = self.limit / if matches!(effort, Effort::Brief) { 10 } else { 1 };
        self.ask(["(reset)", ""], query, wanted, limit)
    }

    /// For a stream of small queries, which may not set a logic: z3 takes longer to reset than to answer one of them.
    /// This one gets a `share` of the limit. A solver must be asked only in this way, or never.
    pub fn check_in_scope(&self, query: &str, wanted: &[Term], share: f64) -> Result<Answer, SolverError> {
        self.ask(["(push)", "(pop)"], query, wanted, self.limit.mul_f64(share))
    }

    /// For a few hard queries: z3 has stronger methods for one that is in no scope.
    pub fn check_afresh(&self, query: &str, wanted: &[Term], share: f64) -> Result<Answer, SolverError> {
        self.ask(["(reset)", ""], query, wanted, self.limit.mul_f64(share))
    }

    fn ask(
        &self,
        [open, close]: [&str; 2],
        query: &str,
        wanted: &[Term],
        limit: Duration,
    ) -> Result<Answer, SolverError> {
        let evaluations: String = wanted.iter().map(|term| format!("(eval t{} :completion true)\n", term.0)).collect();
        let key = digest(&[&self.version, query, &evaluations]);
        if let Some(answer) = self.cache.lock().get(&key).and_then(|entry| recall(entry, limit)) {
            return Ok(answer);
        }
        let idle = self.idle.lock().pop();
        let mut process = idle.map_or_else(|| Process::start(&self.program), Ok)?;
        let (start, clock_limit) = (Instant::now(), limit.saturating_mul(CLOCK_SLACK).max(Duration::from_secs(1)));
        let steps = ((limit.as_secs_f64() * STEPS_PER_SECOND) as u32).max(1);
        let milliseconds = u32::try_from(clock_limit.as_millis()).unwrap_or(u32::MAX);
        let options = format!("(set-option :rlimit {steps})(set-option :timeout {milliseconds})");
        let reply = process.ask(&format!("{open}\n{query}{options}(check-sat)(set-option :rlimit 0)"))?;
        let entry = match reply.concat().as_str() {
            "unsat" => "unsat".to_string(),
            "sat" => {
                let values = process.ask(&evaluations)?;
                values.iter().fold("sat".into(), |entry, value| format!("{entry} {}", number(value).unwrap_or(0)))
            }
            other if other == "unknown" || other.contains("canceled") || other.contains("limit") => {
                format!("unknown {}", limit.as_millis())
            }
            other => return Err(SolverError(format!("z3 did not understand a query: {other}"))),
        };
        process.input.write_all(close.as_bytes())?;
        self.idle.lock().push(process);
        let answer = recall(&entry, limit).unwrap_or(Answer::Unknown);
        if answer != Answer::Unknown || start.elapsed() < clock_limit {
            self.cache.lock().insert(key, entry)?;
        }
        Ok(answer)
    }
}

/// `None` if the query is worth asking again, with more time than it had.
fn recall(entry: &str, limit: Duration) -> Option<Answer> {
    let mut words = entry.split(' ');
    let answer = words.next()?;
    let numbers: Vec<u128> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
    match answer {
        "unsat" => Some(Answer::Unsat),
        "sat" => Some(Answer::Sat(numbers)),
        _ => (*numbers.first()? >= limit.as_millis()).then_some(Answer::Unknown),
    }
}

fn number(text: &str) -> Option<u128> {
    if let Some(magnitude) = text.strip_prefix("(- ") {
        return number(magnitude.strip_suffix(')')?).map(u128::wrapping_neg);
    }
    match text.split_at_checked(2) {
        Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
        Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
        _ => text.parse().ok().or(text.parse::<bool>().ok().map(u128::from)),
    }
}

struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn start(program: &OsString) -> io::Result<Process> {
        let mut child = Command::new(program).arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Process { child, input, output: BufReader::new(output) })
    }

    fn ask(&mut self, commands: &str) -> io::Result<Vec<String>> {
        let commands = format!("{commands}\n(echo \"{END}\")\n");
        let (input, output) = (&mut self.input, &mut self.output);
        // Either pipe may fill while the other is waited on.
        std::thread::scope(|scope| {
            scope.spawn(|| input.write_all(commands.as_bytes()));
            let mut reply = Vec::new();
            for line in output.lines() {
                match line? {
                    line if line.contains(END) => return Ok(reply),
                    line => reply.push(line),
                }
            }
            Err(io::Error::other("it ended without an answer"))
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It has ended already if either fails.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
