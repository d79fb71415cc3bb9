//! `toprope check`.

use std::path::Path;
use std::process::ExitCode;

use toprope_agent_core::{Checked, Checker, Options, Report, Status};
use toprope_config::Config;
use toprope_types::Environment;

use crate::flags::CheckInputs;
use crate::output::Output;

pub(crate) fn check(
    root: &Path,
    inputs: &CheckInputs,
    config: &Config,
    environment: &Environment,
    output: &Output,
) -> ExitCode {
    let checker = match Checker::new(root, &Options::from(config), environment) {
        Ok(checker) => checker,
        Err(report) => return output.finish(*report),
    };
    let checked = match inputs.commands.as_deref() {
        Some(list) if list == "-" => checker.commands("/dev/stdin".as_ref()),
        Some(list) => checker.commands(list),
        None => {
            let commands = inputs.command.iter().map(|text| Ok(checker.command(text)));
            inputs.files.iter().map(|path| checker.file(path)).chain(commands).collect()
        }
    };
    let checked = match checked {
        Ok(checked) => checked,
        Err(error) => return output.finish(Report::new(Status::Usage, error)),
    };
    let fails = inputs.commands.is_none() && checked.iter().any(Checked::fails);
    let status = if fails { Status::PolicyViolation } else { Status::Ok };
    output.print_lines(&checked, &toprope_ui::findings(&checked), status)
}
