//! What the tools that run commands have in common.

mod bash;
mod live;
mod network;
mod run_code;
mod shell_exec;
mod typed;

use std::time::Duration;

use toprope_jail::{Command, End, Jail};
use toprope_safety::{Place, inspect_command};
use toprope_types::{Backend, Level, Limit, Limits, Observation};

pub use self::bash::Bash;
pub use self::network::Egress;
pub use self::run_code::RunCode;
pub use self::shell_exec::ShellExec;
pub use self::typed::Typed;
use crate::{Context, Ending, Error, Output, Ran};

/// Linux takes at most 128 KiB in one argument.
const MAX_COMMAND_BYTES: usize = 120 << 10;

/// Runs commands in a jail, each under the limits that hold for it.
#[derive(Clone, Debug)]
pub struct Commands {
    jail: Jail,
    limits: Limits,
    egress: Egress,
    /// Whether a command gets what `egress` allows, or no network at all.
    is_online: bool,
    is_live: bool,
}

impl Commands {
    /// Commands in `jail`, under [`Limits::command`] and [`Limits::by_program`].
    pub fn new(jail: Jail, limits: Limits) -> Self {
        Self { jail, limits, egress: Egress::NoHosts, is_online: false, is_live: false }
    }

    /// Sets whether what they print is told as it comes, in [`Event::CommandOutput`](toprope_types::Event::CommandOutput).
    pub fn live(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }

    /// Runs `command` on the context's stage. `seconds` can only shorten its time.
    pub async fn execute(
        &self,
        mut command: Command,
        seconds: Option<f64>,
        context: Context<'_>,
    ) -> Result<Output, Error> {
        let text = command.text();
        if text.len() > MAX_COMMAND_BYTES || text.contains('\0') {
            return Err(Error::failed(
                "the command is over 120 KiB or holds a NUL byte. Write it to a file.",
            ));
        }
        let place = Place::new(context.stage.view().root(), None);
        let programs =
            (!self.limits.by_program.is_empty()).then(|| inspect_command(&text, &place).programs);
        command.limits = self.limits.of_command(programs.iter().flatten().map(String::as_str));
        let asked = seconds
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .filter(|asked| !asked.is_zero());
        command.limits.time =
            asked.map_or(command.limits.time, |asked| asked.min(command.limits.time));

        let limits = command.limits;
        let finished = if self.is_live && command.live.is_none() {
            let (live, relay) = live::relay(context.events.clone());
            command.live = Some(live);
            tokio::join!(self.run(command, context), relay).0
        } else {
            self.run(command, context).await
        };
        let finished = finished.map_err(|error| Error::failed(error.to_string()))?;
        let limit = |limit: Limit| limits.finding(limit);
        let (ending, exit_code, note) = match finished.end {
            End::Exited(0) => (Ending::Succeeded, Some(0), "Exit code 0.".to_owned()),
            End::Exited(code) => (Ending::Failed, Some(code), format!("Exit code {code}.")),
            End::Signalled(signal) => {
                (Ending::Killed, Some(128 + signal), format!("Killed by signal {signal}."))
            }
            End::Stopped(reached) => (Ending::Killed, None, limit(reached).message),
            _ => (Ending::Killed, None, "Cancelled.".to_owned()),
        };
        let mut observation = Observation::new(note).with_data(&finished.output);
        finished.hints.iter().for_each(|hint| observation.add_note(hint));
        let ran = Ran {
            exit_code,
            limit: if let End::Stopped(reached) = finished.end {
                Some(limit(reached))
            } else {
                None
            },
            output: finished.output,
            hints: finished.hints,
            git_commands: finished.git_commands,
        };
        Ok(Output { ending, ran: Some(ran), ..Output::new(observation) })
    }

    /// The level that running them needs. With no isolation they act on the host.
    pub fn level(&self) -> Level {
        if self.jail.may_use(Backend::None) { Level::System } else { Level::Execute }
    }
}
