//! The `toprope` command: flags in, exit code out.

#![forbid(unsafe_code)]

mod doctor;
mod exec;
mod flags;
mod output;
mod process;
mod run;
mod undo;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use toprope_agent_core::{CancellationToken, Options, Project, Report, Status};
use toprope_config::Config;
use toprope_types::Environment;
use toprope_ui::Prompt;

use crate::flags::{Cli, Command};
use crate::output::Output;

fn main() -> ExitCode {
    let (arguments, environment) = (process::arguments(), toprope_config::environment());
    let cancel = CancellationToken::new();
    let Cli { root, command } = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            if !error.use_stderr() {
                return ExitCode::SUCCESS;
            }
            let message = error.to_string();
            let first_paragraph =
                message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            let output = Output::new(flags::guess_format(&arguments), &environment, cancel);
            return output.print_result(&Report::new(Status::Usage, first_paragraph));
        }
    };
    process::start_logging(&environment);
    let flags = command.settings();
    // No mistake in a file may stand in the way of taking a run back.
    let config = match command {
        Command::Undo(_) => Ok(Config::of_flags(&flags)),
        _ => Config::load(&environment, &root, &flags),
    };
    let format = config.as_ref().map_or(&flags, |config| &config.settings).output.format();
    let output = Output::new(format, &environment, cancel.clone());
    let prepared = config
        .map_err(|error| error.to_string())
        .and_then(|config| Ok((project(&root, &config, &environment, &output)?, config)));
    let (project, config) = match prepared {
        Ok((project, config)) => (project.cancel_on(cancel.clone()), config),
        Err(reason) => return output.finish(Report::new(Status::Usage, reason)),
    };
    let work = async {
        match &command {
            Command::Run(flags) => {
                output.finish(run::run(project, flags, &config, &environment, &cancel).await)
            }
            Command::Exec(flags) => exec::exec(project, flags, &output, &cancel).await,
            Command::Undo(flags) => undo::undo(&project, flags, &output),
            Command::Doctor(_) => doctor::doctor(&project, &output).await,
        }
    };
    process::block_on(&cancel, work).unwrap_or_else(|error| {
        output.finish(Report::new(Status::Error, format!("cannot start: {error}")))
    })
}

fn project(
    root: &Path,
    config: &Config,
    environment: &Environment,
    output: &Output,
) -> Result<Project, String> {
    let project = Project::new(root).map_err(|error| error.to_string())?;
    config.warnings.iter().for_each(|warning| output.warn(warning.clone()));
    let project = project
        .options(Options::from(config))
        .environment(environment.clone())
        .events(output.events());
    Ok(match process::keyboard() {
        Some(keyboard) => project.approver(Prompt::new(output.screen.clone(), keyboard)),
        None => project,
    })
}
