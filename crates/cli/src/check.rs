//! `toprope check`.

use std::process::ExitCode;

use toprope_agent_core::{Checked, Checker, Options, Status};

use crate::flags::CheckInputs;
use crate::invocation::{Failure, Invocation, usage};

pub(crate) fn check(invocation: &Invocation, inputs: &CheckInputs) -> Result<ExitCode, Failure> {
    let Invocation { config, environment, output, .. } = invocation;
    let checker = Checker::new(&invocation.root(), &Options::from(config), environment)?;
    let checked = match inputs.commands.as_deref() {
        Some(list) if list == "-" => checker.commands("/dev/stdin".as_ref()),
        Some(list) => checker.commands(list),
        None => {
            let commands = inputs.command.iter().map(|text| Ok(checker.command(text)));
            inputs.files.iter().map(|path| checker.file(path)).chain(commands).collect()
        }
    };
    let checked = checked.map_err(usage)?;
    let fails = inputs.commands.is_none() && checked.iter().any(Checked::fails);
    let status = if fails { Status::PolicyViolation } else { Status::Ok };
    Ok(output.print_lines(&checked, || toprope_ui::findings(&checked), status))
}
