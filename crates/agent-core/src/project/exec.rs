//! One command as a transaction, with no model.

use serde_json::json;
use toprope_gate::Outcome;
use toprope_jail::Command;
use toprope_tools::{Registry, Typed};
use toprope_types::{Backend, Level, Report, Status, ToolCall};

use super::{Project, new_run_id};
use crate::ledger::Ledger;
use crate::stop::Stop;

/// A command that a person asks for, which approves its start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exec {
    /// The command. Its limits are replaced by those of the [`Options`](crate::Options).
    pub command: Command,
    /// Whether its changes are only to be shown.
    pub dry_run: bool,
    /// Whether it may leave a file that does not parse.
    pub allow_broken_syntax: bool,
}

impl Exec {
    /// Runs `command`, and lands what it changes once that is approved.
    pub fn new(command: Command) -> Self {
        Self { command, dry_run: false, allow_broken_syntax: false }
    }
}

impl Project {
    /// Runs one command. If it fails by itself the status is [`Status::Error`], with its exit code.
    pub async fn exec(&self, exec: Exec) -> Report {
        let (run_id, mut ledger) = (new_run_id(), Ledger::new(self.events.clone()));
        let outcome = self.pass(exec, &run_id, &mut ledger).await;
        let stop = outcome.as_ref().map_or_else(Stop::clone, |outcome| self.ending(outcome));
        let mut report = ledger.close(stop, run_id);
        if let Ok(Outcome { ran, dropped_diff, .. }) = outcome {
            (report.exit_code, report.diff) =
                (ran.as_ref().and_then(|ran| ran.exit_code), dropped_diff);
            report.output = ran.map(|ran| ran.output).unwrap_or_default();
        }
        report
    }

    async fn pass(&self, exec: Exec, run_id: &str, ledger: &mut Ledger) -> Result<Outcome, Stop> {
        let (workspace, (jail, commands)) = (self.open()?, self.commands(ledger)?);
        if jail.may_use(Backend::None) && self.options.level.is_some() {
            self.settle(&jail, &workspace, &self.cancel).await?;
        }
        let call = ToolCall::new("1", Typed::NAME, json!({"command": exec.command.text()}));
        let tool = Typed::new(commands, exec.command, exec.allow_broken_syntax);
        let tools = Registry::new(self.options.level.unwrap_or(Level::System)).with(tool);
        let mut gate = self.gate(run_id, workspace, tools, ledger)?.dry_run(exec.dry_run);
        let outcome = gate.call(&call, &self.cancel).await;
        ledger.record(&outcome);
        ledger.warn_all(outcome.ran.iter().flat_map(|ran| ran.hints.clone()));
        self.close(&gate.into_workspace(), ledger);
        Ok(outcome)
    }

    fn ending(&self, outcome: &Outcome) -> Stop {
        let code = outcome.ran.as_ref().and_then(|ran| ran.exit_code);
        if let Some(reason) = &outcome.stop {
            return Stop::new(Status::PolicyViolation, reason);
        }
        match (&outcome.pending, &outcome.refusal, &outcome.failure) {
            (Some(pending), ..) => Stop::paused(pending),
            (_, Some(refusal), _) if refusal.rule == "command_timeout" => {
                Stop::new(Status::Timeout, &refusal.message)
            }
            (_, Some(refusal), _) => Stop::new(
                Status::PolicyViolation,
                format!("refused by the rule {}, so nothing was changed", refusal.rule),
            ),
            _ if self.cancel.is_cancelled() && (code.is_none() || outcome.failure.is_some()) => {
                Stop::new(Status::Cancelled, "the command was cancelled")
            }
            (.., Some(cause)) => Stop::error(cause),
            _ if code == Some(0) => Stop::new(Status::Ok, "the command succeeded"),
            _ => Stop::error(format!("the command ended with exit code {}", code.unwrap_or(1))),
        }
    }
}
