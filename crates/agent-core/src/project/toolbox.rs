//! The file and command tools behind the gate, for a caller that has its own model.

use std::fmt;

use tokio_util::sync::CancellationToken;
use toprope_gate::{Gate, Outcome};
use toprope_sandbox::Workspace;
use toprope_store::Kind;
use toprope_tools::{Registry, RequestPermission};
use toprope_types::{Consent, Decision, Report, Status, ToolCall, Verdict};

use super::Project;
use super::commands::Settled;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// What stands for the run's task, since the caller does not tell its own.
const TASK: &str = "Serve the tools to another agent";

const MOVED_ON: &str = "another call was made while this one waited for approval.";

/// Takes another agent's calls through the gate. From the first of them on it is one stored run.
pub struct Toolbox {
    project: Project,
    tools: Registry,
    ledger: Ledger,
    /// Until the gate has it.
    workspace: Option<Workspace>,
    gate: Option<Gate>,
    calls: u64,
    /// The call that has paused.
    waiting: Option<ToolCall>,
    /// Why no further call is taken.
    halt: Option<String>,
}

impl Toolbox {
    /// The tools that the options of `project` turn on, but for those of the web.
    pub async fn open(mut project: Project) -> Result<Self, Box<Report>> {
        let settled = project.try_commands().await?;
        // No task is known that a call could stray from.
        project.options.rules.verdicts.insert("off_task".to_owned(), Verdict::Allow);
        project.options.policy(&project.root, &project.environment)?;
        let (mut ledger, options) = (Ledger::new(project.events.clone()), &project.options);
        let ((jail, commands), workspace) = match settled {
            Some(Settled { jail, commands, workspace }) => ((jail, commands), workspace),
            None => (project.jail()?, project.open()?),
        };
        ledger.jail = Some(jail);
        let level = options.level(options.has_commands().then(|| commands.level()));
        let tools = options.tools(level, &commands, None, None).without(RequestPermission::NAME);
        let (gate, calls, waiting, halt) = Default::default();
        Ok(Self { project, tools, ledger, workspace: Some(workspace), gate, calls, waiting, halt })
    }

    /// Its tools.
    pub fn tools(&self) -> &Registry {
        &self.tools
    }

    /// Makes a call. One that comes back [pending](Outcome::pending) goes on if it is the next to be
    /// made, once a person has decided; any other call ends it.
    pub async fn call(
        &mut self,
        name: &str,
        arguments: &str,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Box<Report>> {
        if let Some(reason) = &self.halt {
            let reason = format!("{reason} No call is taken until the server is started again.");
            return Err(Stop::new(Status::PolicyViolation, reason).into());
        }
        let gate = self.gate.take().map_or_else(|| self.begin(), Ok)?;
        let gate = self.gate.insert(gate);
        self.calls += 1;
        let mut call = ToolCall::new(self.calls.to_string(), name, arguments);
        match self.waiting.take() {
            Some(paused) if paused.digest() == call.digest() => {
                gate.recall_mark().map_err(|error| Stop::error(error.cause()))?;
                call = paused;
            }
            Some(paused) => _ = gate.dismiss(&paused, MOVED_ON),
            None => {}
        }
        let outcome = gate.call(&call, cancel).await;
        self.ledger.record(&outcome);
        self.ledger.pending.clear();
        self.ledger.warn_all(gate.take_notices());
        gate.release().map_err(Stop::from)?;
        self.waiting = outcome.pending.as_ref().map(|_| call);
        self.halt = outcome.stop.clone().or_else(|| self.ledger.plugins.halt());
        self.ledger.check_saved()?;
        Ok(outcome)
    }

    /// Records what a person has said to the request `approval_id`.
    pub fn decide(&self, approval_id: &str, said: Consent) -> Result<(), Box<Report>> {
        let (store, environment) = (self.project.store()?, &self.project.environment);
        if store.request(approval_id)?.run_id != self.ledger.run_id {
            return Err(Stop::usage("that approval is another run's.").into());
        }
        let decision = Decision::new(approval_id, said, toprope_config::person(environment));
        Ok(super::decide(&store, decision, environment).map(drop)?)
    }

    /// Ends the run.
    pub fn close(mut self) -> Report {
        if let Some(mut gate) = self.gate {
            self.waiting.and_then(|call| gate.dismiss(&call, "the caller has gone."));
            self.project.close(gate, &mut self.ledger);
        }
        let is_incident = self.ledger.alarm.is_incident();
        let stop = match self.halt {
            Some(reason) => Stop::new(Status::PolicyViolation, reason),
            None => Stop::new(Status::Ok, "the caller is done"),
        };
        self.ledger.close(stop, |report| {
            report.usage.tool_calls = self.calls;
            if is_incident {
                self.project.answer_incident(report);
            }
        })
    }

    fn begin(&mut self) -> Result<Gate, Stop> {
        let project = &self.project;
        let workspace = self.workspace.take().map_or_else(|| project.open(), Ok)?;
        project.store_run(&workspace, (Kind::Mcp, TASK), None, &mut self.ledger)?;
        let mut gate = project.gate(workspace, self.tools.clone(), &mut self.ledger)?;
        gate.authorize();
        gate.begin_task(TASK);
        Ok(gate)
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Toolbox").field("tools", &self.tools).finish_non_exhaustive()
    }
}
