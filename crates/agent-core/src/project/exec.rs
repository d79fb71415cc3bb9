//! One command as a transaction, with no model.

use std::fs::File;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toprope_gate::Outcome;
use toprope_jail::{Command, Jail};
use toprope_sandbox::Workspace;
use toprope_store::Kind;
use toprope_tools::{Commands, Registry, Seen, Typed};
use toprope_types::{Backend, Event, Level, Report, Secrets, Status, ToolCall};
use tracing::Instrument;

use super::{Opened, Project, Remembered};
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

/// An [`Exec`] as a run keeps it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredExec {
    /// The program and its arguments; if none, `script` is for Bash.
    words: Option<Vec<String>>,
    script: String,
    variables: Vec<String>,
    had_input: bool,
    /// Whether it holds a mark that stands for no secret.
    had_mark: bool,
    dry_run: bool,
    allow_broken_syntax: bool,
}

impl StoredExec {
    fn new(Exec { command, dry_run, allow_broken_syntax }: &Exec) -> Self {
        Self {
            words: command.words().map(<[_]>::to_vec),
            script: command.text(),
            variables: command.variables.clone(),
            had_input: command.input.is_some(),
            had_mark: command.text().contains(Secrets::MARK),
            dry_run: *dry_run,
            allow_broken_syntax: *allow_broken_syntax,
        }
    }

    fn exec(&self, input: Option<Arc<File>>) -> Exec {
        let mut command =
            self.words.as_deref().map_or_else(|| Command::shell(&self.script), Command::direct);
        (command.variables, command.input) =
            (self.variables.clone(), input.filter(|_| self.had_input));
        Exec { command, dry_run: self.dry_run, allow_broken_syntax: self.allow_broken_syntax }
    }

    /// Why `exec`, which is made of this, would not do what the user had typed.
    fn obstacle(&self, exec: &Exec) -> Option<&'static str> {
        if self.script.contains(Secrets::MARK) && !self.had_mark {
            Some("the command held a secret, which was not stored. Type it again.")
        } else if self.had_input && exec.command.input.is_none() {
            Some("the command's piped input was not stored. Type it again.")
        } else {
            None
        }
    }
}

/// What is known of an `exec` that goes on.
struct Resumed {
    remembered: Remembered,
    obstacle: Option<&'static str>,
    /// Whether its call succeeded, if that has ended.
    result: Option<bool>,
}

impl Project {
    /// Runs one command. If it fails by itself the status is [`Status::Error`], with its exit code.
    pub async fn exec(&self, exec: Exec) -> Report {
        let mut ledger = Ledger::new(self.events.clone());
        let outcome = async {
            let (workspace, commands, text) =
                (self.open()?, self.commands(&mut ledger)?, exec.command.text());
            self.store_run(
                &workspace,
                (Kind::Exec, &text),
                Some(StoredExec::new(&exec)),
                &mut ledger,
            )?;
            self.pass(exec, None, workspace, commands, &mut ledger).await
        };
        let outcome = outcome.await;
        self.report(outcome, ledger)
    }

    /// Goes on with an `exec` that was paused or killed. A command that has run does not run again;
    /// one that has not, and had input, needs that again. For one that has ended, this gives the same
    /// report.
    pub async fn resume_exec(&self, id: &str, input: Option<Arc<File>>) -> Report {
        let (mut ledger, mut result) = (Ledger::new(self.events.clone()), None);
        let claimed = self.claim(id, Kind::Exec, &mut ledger).and_then(|opened| {
            opened.replay(&mut ledger, |event| {
                if let Event::ToolResult { ok, .. } = event {
                    result = Some(*ok);
                }
            })?;
            Ok((
                opened.last_report(|last| result.is_some() || last.status.ends_the_task())?,
                opened,
            ))
        });
        let outcome = match claimed {
            Ok((Some(last), _)) => return last,
            Ok((None, Opened { workspace, remembered, .. })) => {
                let outcome = async {
                    let stored = remembered
                        .exec
                        .as_ref()
                        .ok_or_else(|| Stop::error("the run has lost its command."))?;
                    let (exec, commands) = (stored.exec(input), self.commands(&mut ledger)?);
                    let resumed = Resumed { obstacle: stored.obstacle(&exec), remembered, result };
                    self.pass(exec, Some(resumed), workspace, commands, &mut ledger).await
                };
                outcome.await
            }
            Err(stop) => return *Box::<Report>::from(stop),
        };
        self.report(outcome, ledger)
    }

    fn report(&self, outcome: Result<Outcome, Stop>, ledger: Ledger) -> Report {
        let stop = outcome.as_ref().map_or_else(Stop::clone, |outcome| self.ending(outcome));
        ledger.close(stop, |report| {
            if let Ok(Outcome { ran, dropped_diff, .. }) = outcome {
                (report.exit_code, report.diff) =
                    (ran.as_ref().and_then(|ran| ran.exit_code), dropped_diff);
                report.output = ran.map(|ran| ran.output).unwrap_or_default();
            }
        })
    }

    async fn pass(
        &self,
        exec: Exec,
        resumed: Option<Resumed>,
        workspace: Workspace,
        (jail, commands): (Jail, Commands),
        ledger: &mut Ledger,
    ) -> Result<Outcome, Stop> {
        if jail.may_use(Backend::None) && self.options.level.is_some() {
            self.settle(&jail, &workspace, &self.cancel).await?;
        }
        let call = ToolCall::new("1", Typed::NAME, json!({"command": exec.command.text()}));
        let tool = Typed::new(commands, exec.command, exec.allow_broken_syntax);
        let tools = Registry::new(self.options.level.unwrap_or(Level::System)).with(tool);
        let mut gate = self.gate(workspace, tools, ledger)?.dry_run(exec.dry_run);
        let obstacle = resumed.as_ref().and_then(|resumed| resumed.obstacle);
        if let Some(Resumed { remembered, result, .. }) = resumed {
            let has_landed =
                ledger.resume((remembered, &self.options), None, &mut gate, Seen::default())?;
            if let Some(ok) = result.or(has_landed.then_some(true)) {
                let status = if ok { Status::Ok } else { Status::Error };
                return Err(Stop::new(status, "the command had ended. See `toprope show`."));
            }
        }
        gate.authorize();
        let span = tracing::info_span!("run", id = ledger.run_id);
        let outcome = gate.resume(&call, obstacle, &self.cancel).instrument(span).await;
        ledger.record(&outcome);
        ledger.warn_all(outcome.ran.iter().flat_map(|ran| ran.hints.clone()));
        self.close(gate, ledger);
        Ok(outcome)
    }

    fn ending(&self, outcome: &Outcome) -> Stop {
        let code = outcome.ran.as_ref().and_then(|ran| ran.exit_code);
        if let Some(reason) = &outcome.stop {
            return Stop::new(Status::PolicyViolation, reason);
        }
        match (&outcome.pending, &outcome.refusal, &outcome.failure) {
            (Some(_), ..) if self.cancel.is_cancelled() => {
                Stop::new(Status::Cancelled, "cancelled while it waited for approval")
            }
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
