//! An agent, and how each of its runs is put together.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use toprope_gate::{Approver, Gate};
use toprope_jail::Jail;
use toprope_models::Model;
use toprope_sandbox::Workspace;
use toprope_tools::{Bash, Registry};
use toprope_types::{Environment, Event, Events, Report, Status};
use toprope_validate::Policy;
use tracing::Instrument;

use crate::Options;
use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::run::{Progress, Run};
use crate::schema::OutputSchema;
use crate::stop::Stop;
use crate::verify::Verifier;

/// A model with tools and a workspace. Each run starts afresh.
pub struct Agent {
    root: PathBuf,
    model: Box<dyn Model>,
    options: Options,
    environment: Environment,
    events: Events,
    approver: Option<Arc<dyn Approver>>,
    cancel: CancellationToken,
}

/// Why an agent cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The workspace's root is not a folder.
    #[error("{} is not a folder. Give the workspace's folder as the root.", .0.display())]
    Root(PathBuf),
}

/// The coding agent for the workspace at `root`, with the default [`Options`].
pub fn coding_agent(root: impl AsRef<Path>, model: impl Model + 'static) -> Result<Agent, Error> {
    let root = root.as_ref();
    Ok(Agent {
        root: Workspace::find_root(root).ok_or_else(|| Error::Root(root.to_owned()))?,
        model: Box::new(model),
        options: Options::default(),
        environment: toprope_config::environment(),
        events: Events::default(),
        approver: None,
        cancel: CancellationToken::new(),
    })
}

impl Agent {
    /// Sets what its runs may do.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Replaces the process's environment, from which the state folder and the toolchains are found.
    pub fn environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
    }

    /// Sets where events go.
    pub fn events(self, events: Events) -> Self {
        Self { events, ..self }
    }

    /// Sets who is asked about what is not approved in advance. With nobody, the run pauses.
    pub fn approver(self, approver: impl Approver + 'static) -> Self {
        Self { approver: Some(Arc::new(approver)), ..self }
    }

    /// Stops its runs, cleanly, when `cancel` fires.
    pub fn cancel_on(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// Works on `task` until it is done or a bound is reached. Every outcome is a report.
    ///
    /// It needs a Tokio runtime with I/O and time. File work blocks the thread that polls it.
    pub async fn run(&self, task: &str) -> Report {
        let run_id = uuid::Uuid::now_v7().to_string();
        let (mut ledger, mut budget) =
            (Ledger::new(self.events.clone()), Budget::start(&self.options.limits, &self.cancel));
        let work =
            async { self.start(task, &run_id, &mut ledger, &mut budget).await?.work(task).await };
        let ended = work.instrument(tracing::info_span!("run", id = run_id)).await;
        let Stop { status, reason } =
            ended.err().unwrap_or_else(|| Stop::new(Status::Ok, "the task is done"));
        ledger.close(status, reason, run_id, &budget)
    }

    async fn start<'a>(
        &'a self,
        task: &str,
        run_id: &str,
        ledger: &'a mut Ledger,
        budget: &'a mut Budget,
    ) -> Result<Run<'a>, Stop> {
        let options = &self.options;
        if task.trim().is_empty() {
            return Err(Stop::usage("the task is empty. Say what is to be done."));
        }
        let jail = Jail::new(&self.environment);
        let shell = Bash::new(jail.clone(), options.limits.command_time);
        let schema = options.output_schema.as_ref().map(OutputSchema::new).transpose()?;
        let verifier = options
            .verify
            .as_deref()
            .map(|command| Verifier::new(command, shell.clone()))
            .transpose()?;
        let mut gate = self.gate(run_id, &shell)?;
        self.events.emit(&Event::RunStarted {
            run_id: run_id.to_owned(),
            model: self.model.name().to_owned(),
        });
        if options.shell || verifier.is_some() {
            // A sandbox that cannot start is better found now than by the model.
            gate.check(&shell, "true", budget.cancel())
                .await
                .map_err(|error| Stop::error(error.cause()))?;
            ledger.sandbox = Some(jail.backend().to_owned());
        }
        let (model, tools) = (&*self.model, gate.tools().cloned().collect());
        Ok(Run {
            model,
            options,
            gate,
            tools,
            verifier,
            schema,
            ledger,
            budget,
            progress: Progress::default(),
        })
    }

    #[expect(clippy::disallowed_methods, reason = "the workspace: opened here, for the gate alone")]
    fn gate(&self, run_id: &str, shell: &Bash) -> Result<Gate, Stop> {
        let options = &self.options;
        let state = toprope_config::state_dir(&self.environment).map_err(Stop::usage)?;
        let workspace = Workspace::open(&self.root, &state).map_err(|error| match error {
            toprope_sandbox::Error::Io { .. } => Stop::error(error),
            _ => Stop::usage(error),
        })?;
        let policy = Policy::new(workspace.view().root(), self.environment.home())
            .allow_write(&options.allow_write);
        let policy =
            policy.and_then(|policy| policy.protect(&options.protect)).map_err(Stop::usage)?;
        let mut tools = Registry::new(options.level()).with_file_tools();
        if options.shell {
            tools = tools.with(shell.clone());
        }
        let gate = Gate::new(run_id, workspace, tools, policy);
        Ok(gate
            .approval(options.approval.clone())
            .approver(self.approver.clone())
            .events(self.events.clone()))
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("root", &self.root)
            .field("model", &self.model.name())
            .finish_non_exhaustive()
    }
}
