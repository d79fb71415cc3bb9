//! An agent, and its runs.

mod builder;
mod checks;
mod conversation;
mod start;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use toprope_config::Definition;
use toprope_mcp::Servers;
use toprope_models::{Choice, Model};
use toprope_store::Kind;
use toprope_types::{Capability, Consent, Decision, Report, Status};
use tracing::Instrument;
use tracing::field::{Empty, display};

pub use self::builder::Builder;
pub use self::checks::Error;
pub use self::conversation::{Conversation, Host, Meter, Wanted};
use crate::Project;
use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::profile::Profile;
use crate::project::Opened;
use crate::run::Progress;
use crate::stop::Stop;

/// A model with tools and a workspace. Each of its runs is stored, and can be resumed.
#[derive(Clone)]
pub struct Agent {
    project: Project,
    profile: Arc<Profile>,
    /// How it and its sub-agents get a model that they only name.
    choice: Choice,
    /// What its gate is narrowed to.
    gated: Option<Vec<Capability>>,
}

/// What lasts over the stretches of one run that a process works on in turn.
#[derive(Default)]
struct Sitting {
    servers: Option<Servers>,
    /// Whether hooks have been told of the start.
    has_begun: bool,
}

/// What a stretch of a run is for.
#[derive(Clone, Copy)]
enum Job<'a> {
    /// The work that is open, and then any new task.
    Work(Option<&'a str>),
    Compact,
}

/// The coding agent for the workspace at `root`, with the default [`Options`](crate::Options).
pub fn coding_agent(root: impl AsRef<Path>, model: impl Model + 'static) -> Result<Agent, Error> {
    Agent::builder(root)?.model(model).build()
}

impl Agent {
    /// Starts from the coding agent for the workspace at `root`.
    pub fn builder(root: impl AsRef<Path>) -> Result<Builder, Error> {
        Project::new(root).map(Builder::from)
    }

    /// Starts from this agent.
    pub fn rebuild(self) -> Builder {
        Builder(self)
    }

    /// Its workspace, to run a command in, to undo a run or to look back.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// What it is.
    pub fn definition(&self) -> &Definition {
        &self.profile.definition
    }

    /// The model that it was given, if it was given one.
    pub fn model(&self) -> Option<&dyn Model> {
        self.profile.model.as_deref()
    }

    /// Works on `task` until it is done or a bound is reached. Every outcome is a report.
    ///
    /// It needs a Tokio runtime with I/O and time. File work blocks the thread that polls it.
    pub async fn run(&self, task: &str) -> Report {
        self.work_alone(self.ledger(), None, Some(task)).await
    }

    /// The same for an answer of the type `T`, whose schema the model is held to. If the run ends
    /// with none, the error is its report.
    pub async fn run_as<T: DeserializeOwned + JsonSchema>(
        &self,
        task: &str,
    ) -> Result<(T, Report), Box<Report>> {
        typed(self.answering::<T>().run(task).await)
    }

    /// Goes on with the stored run `id` under this agent's options, and then with `task` if there is
    /// one. A run that has ended with a plan carries it out, unless the options still say `plan`. Any
    /// other that has finished and gets no task gives its report again.
    pub async fn resume(&self, id: &str, task: Option<&str>) -> Report {
        let mut ledger = self.ledger();
        let claimed = self.project.claim(id, Kind::Run, &mut ledger).and_then(|opened| {
            let carries_out = opened.has_plan() && !self.project.options.plan;
            let is_idle = task.is_none() && !carries_out && !Progress::has_task(&opened.journal)?;
            let is_over = |report: &Report| is_idle && report.status.ends_the_task();
            Ok((opened.last_report(is_over)?, opened))
        });
        match claimed {
            Ok((None, opened)) => self.work_alone(ledger, Some(opened), task).await,
            Ok((Some(last), _)) => {
                ledger.warn("This run has finished. Give it a new task to go on.".to_owned());
                let Report { warnings, .. } = ledger.close(Stop::new(last.status, ""), |_| ());
                let mut report = last;
                report.warnings = warnings;
                report
            }
            Err(stop) => ledger.close(stop, |report| report.run_id = None),
        }
    }

    /// The same for an answer of the type `T`, as in [`Self::run_as`].
    pub async fn resume_as<T: DeserializeOwned + JsonSchema>(
        &self,
        id: &str,
        task: Option<&str>,
    ) -> Result<(T, Report), Box<Report>> {
        typed(self.answering::<T>().resume(id, task).await)
    }

    /// Approves or denies what a paused run waits for, in the name of whoever runs this process. `said`
    /// may be a `bool`.
    pub fn decide(&self, approval_id: &str, said: impl Into<Consent>) -> Result<(), Box<Report>> {
        let environment = &self.project.environment;
        let decision = Decision::new(approval_id, said, toprope_config::person(environment));
        Ok(crate::decide(&self.project.store()?, decision, environment).map(drop)?)
    }

    fn answering<T: JsonSchema>(&self) -> Self {
        let mut agent = self.clone();
        agent.project.options.output_schema = Some(schemars::schema_for!(T).into());
        agent
    }

    fn ledger(&self) -> Ledger {
        Ledger::with_plugins(self.project.events.clone(), &self.profile.plugins)
    }

    async fn work_alone(
        &self,
        ledger: Ledger,
        stored: Option<Opened>,
        task: Option<&str>,
    ) -> Report {
        self.work(ledger, stored, Job::Work(task), &mut Sitting::default()).await
    }

    async fn work(
        &self,
        mut ledger: Ledger,
        stored: Option<Opened>,
        job: Job<'_>,
        sitting: &mut Sitting,
    ) -> Report {
        let (project, task) = (&self.project, if let Job::Work(task) = job { task } else { None });
        let mut budget = Budget::start(&project.options.limits, &project.cancel);
        let span = tracing::info_span!("run", id = ledger.run_id, model = Empty, status = Empty);
        let work = async {
            let mut run = self.start(stored, task, &mut ledger, &mut budget, sitting).await?;
            span.record("model", run.seat.model.name());
            let ended = match job {
                Job::Work(_) => run.work().await,
                Job::Compact => run.condense().await,
            };
            let is_planning = run.progress.is_planning;
            if let Some(servers) = sitting.servers.take_if(|_| !project.options.is_conversation) {
                servers.close().await;
            }
            project.close(run.gate, run.ledger);
            ended.map(|()| is_planning)
        };
        let (stop, has_plan) = match (work.instrument(span.clone()).await, job) {
            (Ok(_), Job::Compact) => (Stop::new(Status::Ok, "the history is compacted"), false),
            (Ok(true), _) => {
                (Stop::new(Status::Ok, "the plan is ready. Resume the run to carry it out."), true)
            }
            (Ok(false), _) => (Stop::new(Status::Ok, "the task is done"), false),
            (Err(stop), _) => (stop, false),
        };
        let is_incident = stop.status == Status::PolicyViolation && ledger.alarm.is_incident();
        span.record("status", display(stop.status));
        ledger.close(stop, |report| {
            (report.steps, report.usage) = (budget.steps, budget.usage);
            report.resume_id = report.run_id.clone().filter(|_| has_plan);
            if is_incident {
                project.answer_incident(report);
            }
        })
    }
}

fn typed<T: DeserializeOwned>(mut report: Report) -> Result<(T, Report), Box<Report>> {
    match serde_json::from_str(&report.output) {
        _ if report.status != Status::Ok => Err(report.into()),
        Ok(answer) => Ok((answer, report)),
        Err(error) => {
            let reason = format!("the answer fits its schema, and not its type: {error}");
            (report.status, report.reason) = (Status::OutputInvalid, reason);
            Err(report.into())
        }
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("name", &self.definition().name)
            .field("project", &self.project)
            .field("model", &self.model().map(Model::name))
            .finish_non_exhaustive()
    }
}
