//! The `toprope` command: flags in, exit code out.

#![forbid(unsafe_code)]

mod check;
mod context;
mod doctor;
mod exec;
mod flags;
mod init;
mod output;
mod policy;
mod process;
mod run;
mod trust;
mod undo;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use toprope_agent_core::{CancellationToken, Error, Options, Project, Report, Status};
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
        Command::Undo(_) | Command::Init(_) | Command::Trust(_) => Ok(Config::of_flags(&flags)),
        _ => Config::load(&environment, &root, &flags),
    };
    let format = config.as_ref().map_or(&flags, |config| &config.settings).output.format();
    let output = Output::new(format, &environment, cancel.clone());
    let config = match config {
        Ok(config) => config,
        Err(error) => return output.finish(Report::new(Status::Usage, error)),
    };
    config.warnings.iter().for_each(|warning| output.warn(warning.clone()));
    let project = || project(&root, &config, &environment, &output, &cancel);
    let work = async {
        Ok(match &command {
            Command::Run(flags) => {
                output.finish(run::run(project()?, flags, &config, &environment, &cancel).await)
            }
            Command::Exec(flags) => exec::exec(project()?, flags, &output, &cancel).await,
            Command::Undo(flags) => undo::undo(&project()?, flags, &output),
            Command::Check(flags) => {
                check::check(&root, &flags.inputs, &config, &environment, &output)
            }
            Command::Context(flags) => {
                context::context(&project()?, flags, (&config, &environment), &output, &cancel)
                    .await
            }
            Command::Init(flags) => init::init(&root, flags, &output),
            Command::Trust(flags) => {
                project()?;
                trust::trust(&root, flags, &environment, &output)
            }
            Command::Policy(_) => policy::test(&project()?, &output).await,
            Command::Doctor(_) => doctor::doctor(&project()?, &output).await,
        })
    };
    match process::block_on(&cancel, work) {
        Ok(Ok(code)) => code,
        Ok(Err::<_, Error>(error)) => output.finish(Report::new(Status::Usage, error)),
        Err(error) => output.finish(Report::new(Status::Error, format!("cannot start: {error}"))),
    }
}

fn project(
    root: &Path,
    config: &Config,
    environment: &Environment,
    output: &Output,
    cancel: &CancellationToken,
) -> Result<Project, Error> {
    let project = Project::new(root)?
        .options(Options::from(config))
        .environment(environment.clone())
        .events(output.events())
        .cancel_on(cancel.clone());
    Ok(match process::keyboard() {
        Some(keyboard) => project.approver(Prompt::new(output.screen.clone(), keyboard)),
        None => project,
    })
}
