//! The tool `bash`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_jail::{Command, End, Jail};
use toprope_sandbox::View;
use toprope_types::{Level, Observation};

use crate::{Context, Ending, Error, Intent, Output, Tool};

/// Linux takes at most 128 KiB in one argument.
const MAX_COMMAND_BYTES: usize = 120 << 10;

/// Runs a shell command in the sandbox.
#[derive(Clone, Debug)]
pub struct Bash {
    jail: Jail,
    timeout: Duration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    command: String,
    /// Seconds
    #[schemars(range(min = 0))]
    timeout: Option<f64>,
    #[serde(default)]
    allow_broken_syntax: bool,
}

impl Bash {
    /// Commands run in `jail` for at most `timeout`. A call may ask for less.
    pub fn new(jail: Jail, timeout: Duration) -> Self {
        Self { jail, timeout }
    }

    /// Runs `script` on the context's stage, as a call to the tool does.
    pub async fn execute(&self, script: &str, context: Context<'_>) -> Result<Output, Error> {
        if script.len() > MAX_COMMAND_BYTES || script.contains('\0') {
            return Err(Error::failed(
                "the command is over 120 KiB or holds a NUL byte. Write it to a file.",
            ));
        }
        let command = Command::shell(script, self.timeout);
        let finished = self.jail.run(context.stage, &command, context.cancel).await;
        let finished = finished.map_err(|error| Error::failed(error.to_string()))?;
        let (ending, note) = match finished.end {
            End::Exited(0) => (Ending::Succeeded, "Exit code 0.".to_owned()),
            End::Exited(code) => (Ending::Failed, format!("Exit code {code}.")),
            End::Signalled(signal) => (Ending::Killed, format!("Killed by signal {signal}.")),
            End::TimedOut => {
                let seconds = finished.elapsed.as_secs_f32();
                (
                    Ending::Killed,
                    format!(
                        "Timed out after {seconds:.1} s. Look for an endless loop or a wait for input."
                    ),
                )
            }
            _ => (Ending::Killed, "Cancelled.".to_owned()),
        };
        Ok(Output { ending, ..Output::new(Observation::new(note).with_data(finished.output)) })
    }
}

impl Tool for Bash {
    type Args = Args;

    fn name(&self) -> &str {
        "bash"
    }

    fn description(&self) -> &str {
        "Run a shell command in the workspace root. It has no network and no input, and \
         its processes end with it."
    }

    fn level(&self) -> Level {
        Level::Execute
    }

    fn intent(&self, args: &Args, _: &View) -> Result<Intent, Error> {
        Ok(Intent::command(&args.command).allow_broken_syntax(args.allow_broken_syntax))
    }

    async fn run(&self, args: Args, context: Context<'_>) -> Result<Output, Error> {
        let asked = args.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let timeout = asked
            .filter(|asked| !asked.is_zero())
            .map_or(self.timeout, |asked| asked.min(self.timeout));
        Self::new(self.jail.clone(), timeout).execute(&args.command, context).await
    }
}
