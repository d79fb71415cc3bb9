//! The tool `bash`.

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_jail::Command;
use toprope_sandbox::View;
use toprope_types::Level;

use crate::{Commands, Context, Error, Intent, Output, Tool};

/// Runs a shell command.
#[derive(Clone, Debug)]
pub struct Bash(pub Commands);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    command: String,
    /// Seconds
    #[schemars(range(min = 0))]
    timeout: Option<f64>,
    /// Names of host variables to pass
    #[serde(default)]
    env: Vec<String>,
    #[serde(default)]
    allow_broken_syntax: bool,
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
        self.0.level()
    }

    fn intent(&self, args: &Args, _: &View) -> Result<Intent, Error> {
        Ok(Intent::command(&args.command)
            .variables(&args.env)?
            .allow_broken_syntax(args.allow_broken_syntax))
    }

    async fn run(&self, args: Args, context: Context<'_>) -> Result<Output, Error> {
        let mut command = Command::shell(&args.command);
        command.variables = args.env;
        self.0.execute(command, args.timeout, context).await
    }
}
