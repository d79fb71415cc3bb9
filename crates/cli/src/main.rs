//! The `toprope` command: flags in, exit code out.

#![forbid(unsafe_code)]

mod flags;
mod output;
mod process;
mod run;

use std::process::ExitCode;

use clap::Parser;
use toprope_agent_core::{CancellationToken, Report, Status};

use crate::flags::{Cli, Command, Format};
use crate::output::Output;

fn main() -> ExitCode {
    let (arguments, environment) = (process::arguments(), toprope_config::environment());
    let cancel = CancellationToken::new();
    let Cli { root, command: Command::Run(flags) } = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            if !error.use_stderr() {
                return ExitCode::SUCCESS;
            }
            let message = error.to_string();
            let first_paragraph =
                message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            let output = Output::new(Format::guess(&arguments), &environment, cancel);
            return output.print_result(&Report::new(Status::Usage, first_paragraph));
        }
    };
    process::start_logging(&environment);
    let output = Output::new(flags.format(), &environment, cancel.clone());
    let report = process::block_on(&cancel, run::run(&root, &flags, environment, &output, &cancel));
    output.finish(
        report.unwrap_or_else(|error| Report::new(Status::Error, format!("cannot start: {error}"))),
    )
}
