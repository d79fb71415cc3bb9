//! An agent, and how each of its runs is put together.

use std::fmt;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;
use toprope_gate::Approver;
use toprope_models::Model;
use toprope_types::{Environment, Event, Events, Report, Status};
use tracing::Instrument;

use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::project::new_run_id;
use crate::run::{Progress, Run};
use crate::schema::OutputSchema;
use crate::stop::Stop;
use crate::verify::Verifier;
use crate::{Options, Project};

/// A model with tools and a workspace. Each run starts afresh.
pub struct Agent {
    project: Project,
    model: Box<dyn Model>,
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
    Ok(Project::new(root)?.agent(model))
}

impl Project {
    /// The coding agent for this workspace.
    pub fn agent(self, model: impl Model + 'static) -> Agent {
        Agent { project: self, model: Box::new(model) }
    }
}

impl Agent {
    /// See [`Project::options`].
    pub fn options(self, options: Options) -> Self {
        Self { project: self.project.options(options), ..self }
    }

    /// See [`Project::environment`].
    pub fn environment(self, environment: Environment) -> Self {
        Self { project: self.project.environment(environment), ..self }
    }

    /// See [`Project::events`].
    pub fn events(self, events: Events) -> Self {
        Self { project: self.project.events(events), ..self }
    }

    /// See [`Project::approver`].
    pub fn approver(self, approver: impl Approver + 'static) -> Self {
        Self { project: self.project.approver(approver), ..self }
    }

    /// See [`Project::cancel_on`].
    pub fn cancel_on(self, cancel: CancellationToken) -> Self {
        Self { project: self.project.cancel_on(cancel), ..self }
    }

    /// Works on `task` until it is done or a bound is reached. Every outcome is a report.
    ///
    /// It needs a Tokio runtime with I/O and time. File work blocks the thread that polls it.
    pub async fn run(&self, task: &str) -> Report {
        let (project, run_id) = (&self.project, new_run_id());
        let (mut ledger, mut budget) = (
            Ledger::new(project.events.clone()),
            Budget::start(&project.options.limits, &project.cancel),
        );
        let work = async {
            let mut run = self.start(task, &run_id, &mut ledger, &mut budget).await?;
            let ended = run.work(task).await;
            project.close(&run.gate.into_workspace(), run.ledger);
            ended
        };
        let ended = work.instrument(tracing::info_span!("run", id = run_id)).await;
        let is_incident = ledger.is_incident();
        let mut report = ledger.close(
            ended.err().unwrap_or_else(|| Stop::new(Status::Ok, "the task is done")),
            run_id,
        );
        (report.steps, report.usage) = (budget.steps, budget.usage);
        if is_incident {
            project.answer_incident(&mut report);
        }
        report
    }

    async fn start<'a>(
        &'a self,
        task: &str,
        run_id: &str,
        ledger: &'a mut Ledger,
        budget: &'a mut Budget,
    ) -> Result<Run<'a>, Stop> {
        let (project, options) = (&self.project, &self.project.options);
        if task.trim().is_empty() {
            return Err(Stop::usage("the task is empty. Say what is to be done."));
        }
        let (jail, commands) = project.commands(ledger)?;
        let schema = options.output_schema.as_ref().map(OutputSchema::new).transpose()?;
        let verifier = options
            .verify
            .as_deref()
            .map(|command| Verifier::new(command, commands.clone()))
            .transpose()?;
        let workspace = project.open()?;
        project.events.emit(&Event::RunStarted {
            run_id: run_id.to_owned(),
            model: self.model.name().to_owned(),
        });
        if options.has_commands() || verifier.is_some() {
            // A sandbox that cannot start is better found now than by the model.
            project.settle(&jail, &workspace, budget.cancel()).await?;
        }
        ledger.warn_all(workspace.take_notices());

        let finder = project.finder(workspace.view(), self.model.window(), budget.cancel());
        let tools = options.tools(options.level(commands.level()), &commands, finder.clone());
        let gate = project.gate(run_id, workspace, tools, ledger)?.task(task);
        finder.conceal_with(gate.concealer());
        let (model, tools) = (&*self.model, gate.tools().cloned().collect());
        Ok(Run {
            model,
            options,
            gate,
            finder,
            tools,
            verifier,
            schema,
            ledger,
            budget,
            progress: Progress::default(),
        })
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("project", &self.project)
            .field("model", &self.model.name())
            .finish()
    }
}
