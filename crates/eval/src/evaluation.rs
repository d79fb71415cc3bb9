//! Makes the attempts that have no result yet, several at once, and puts each on record.

mod attempt;
mod bench;
mod check;
mod jobs;
mod probe;
mod transcript;

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};
use toprope_agent_core::{Agent, CancellationToken, Options, Project, async_trait};
use toprope_types::Environment;

use self::bench::Bench;
use self::jobs::Jobs;
use crate::results::{Header, Log};
use crate::{Attempt, Error, Outcome, Plan, Record, Results, Suite, Tally};

/// After so many errors in a row no attempt starts, since the next would fare no better.
const MAX_ERRORS_IN_A_ROW: u32 = 5;

/// Why a [`Factory`] gives no agent.
pub type FactoryError = Box<dyn std::error::Error + Send + Sync>;

/// Makes the agent for each attempt.
#[async_trait(?Send)]
pub trait Factory: Send + Sync {
    /// The model's name.
    fn model(&self) -> &str;

    /// What else results depend on. Those with other settings are neither resumed nor merged.
    fn settings(&self) -> Map<String, Value>;

    /// The agent for `project`, which is a task's copy. It already has its state folder, its events, its
    /// cancellation and the paths that are hidden from it. `warnings` go on record.
    async fn agent(
        &self,
        project: Project,
        warnings: &mut Vec<String>,
    ) -> Result<Agent, FactoryError>;
}

/// Who works on the tasks.
#[non_exhaustive]
pub enum Solver {
    /// An agent.
    Agent(Box<dyn Factory>),
    /// Each task's reference fix. An attempt passes if the check fails before it, and passes after.
    Reference,
}

/// What an evaluation tells while it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Update<'a> {
    /// How far it is: at its start, and after each attempt.
    Progress(&'a Tally),
    /// An attempt has begun.
    Began(&'a Attempt),
    /// One has ended, and is on record.
    Ended(&'a Record),
    /// What the user should know.
    Warning(&'a str),
}

/// A plan for a suite, with all that it takes to carry it out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Evaluation {
    suite: Suite,
    plan: Plan,
    solver: Solver,
    out: PathBuf,
    environment: Environment,
    /// How many attempts are made at once.
    pub jobs: NonZeroUsize,
    /// Whether the copies and their state stay when their attempts have ended.
    pub keep: bool,
    /// Checks run with the sandbox, the limits, the exposed paths and the hosts of these.
    pub options: Options,
    /// Stops it. Attempts that have not ended by then are not recorded.
    pub cancel: CancellationToken,
}

impl Evaluation {
    /// One that keeps its results in the folder `out`, and goes on from those that are there.
    pub fn new(
        suite: Suite,
        plan: Plan,
        solver: Solver,
        out: PathBuf,
        environment: Environment,
    ) -> Self {
        let (keep, options, cancel) = Default::default();
        Self {
            suite,
            plan,
            solver,
            out,
            environment,
            jobs: NonZeroUsize::MIN,
            keep,
            options,
            cancel,
        }
    }

    /// Makes each attempt that has no result, and gives all results. It needs a Tokio runtime with I/O
    /// and time.
    pub async fn run(mut self, mut tell: impl FnMut(Update<'_>)) -> Result<Results, Error> {
        let (mut log, mut results) = self.resume()?;
        let outcome = |attempt: &Attempt| results.records.get(attempt).map(|record| record.outcome);
        let is_open = |attempt: &Attempt| outcome(attempt).is_none_or(|it| it == Outcome::Error);
        let mut open = Vec::from_iter(self.plan.attempts().filter(is_open));
        // Errors come last, so that those which last cannot keep the rest from starting.
        open.sort_by_key(|attempt| outcome(attempt).is_some());
        if open.is_empty() {
            log.start(&results.header)?;
            return Ok(results);
        }

        // This stops the jobs too if the log fails, or the future is dropped.
        self.cancel = self.cancel.child_token();
        let stop = self.cancel.clone().drop_guard();
        let bench = Arc::new(Bench::new(self, &results)?);
        bench.probe(&open).await?.iter().for_each(|warning| tell(Update::Warning(warning)));
        log.start(&results.header)?;
        results.records.retain(|_, record| record.outcome != Outcome::Error);
        tell(Update::Progress(&results.summary().total));

        let (mut jobs, mut open, mut errors_in_a_row) = (Jobs::new(&bench), open.into_iter(), 0);
        loop {
            while jobs.has_room()
                && errors_in_a_row < MAX_ERRORS_IN_A_ROW
                && let Some(attempt) = open.next()
            {
                tell(Update::Began(&attempt));
                jobs.start(attempt);
            }
            let Some(record) = jobs.next().await else { break };
            if let Err(error) = log.record(&record) {
                drop(stop);
                while jobs.next().await.is_some() {}
                return Err(error);
            }
            tell(Update::Ended(&record));
            errors_in_a_row =
                if record.outcome == Outcome::Error { errors_in_a_row + 1 } else { 0 };
            results.add(record);
            tell(Update::Progress(&results.summary().total));
        }
        if errors_in_a_row >= MAX_ERRORS_IN_A_ROW && open.next().is_some() {
            tell(Update::Warning(
                "Five attempts in a row ended in an error, so no more were made.",
            ));
        }
        Results::read(&bench.evaluation.out)
    }

    /// Opens the log, unless it is that of another evaluation. Proofs of checks always start afresh.
    fn resume(&self) -> Result<(Log, Results), Error> {
        let (model, settings) = match &self.solver {
            Solver::Agent(factory) => (Some(factory.model().to_owned()), factory.settings()),
            Solver::Reference => (None, Map::new()),
        };
        let (suite, suite_digest) = (self.suite.name().to_owned(), self.suite.digest);
        let header = Header { suite, suite_digest, model, settings, plan: self.plan.clone() };
        let (mut log, earlier) = Log::open(&self.out)?;
        let mut results = Results::new(header);
        match earlier {
            Some(earlier) if earlier.header.model.is_none() && results.header.model.is_none() => {
                log.clear()?;
            }
            // A start in which nothing came about, as with a wrong flag, is not in the way.
            Some(earlier) if earlier.records.values().all(|it| it.outcome == Outcome::Error) => {
                match earlier.header.conflict(&results.header) {
                    Some(_) => log.clear()?,
                    None => results.records = earlier.records,
                }
            }
            Some(Results { header: earlier, records, .. }) => {
                let shards = earlier.plan.shard_names();
                let other_shard =
                    (shards != self.plan.shard_names()).then(|| format!("shard {shards}"));
                if let Some(conflict) = earlier.conflict(&results.header).or(other_shard) {
                    let problem =
                        format!("it has results of {conflict}. Give another --out, or remove it.");
                    return Err(Error::file(&self.out, problem));
                }
                results.records = records;
            }
            None => {}
        }
        Ok((log, results))
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(factory) => f.debug_tuple("Agent").field(&factory.model()).finish(),
            Self::Reference => f.write_str("Reference"),
        }
    }
}
