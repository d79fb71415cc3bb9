//! `toprope init`.

use std::process::ExitCode;

use toprope_agent_core::Status;

use crate::flags::InitFlags;
use crate::invocation::{Failure, Invocation, usage};

pub(crate) fn init(invocation: &Invocation, flags: &InitFlags) -> Result<ExitCode, Failure> {
    let output = &invocation.output;
    if flags.schema {
        let schema = toprope_config::schema();
        return Ok(output.print_data(&schema, || format!("{schema:#}"), Status::Ok));
    }
    let started = toprope_config::init(&invocation.root()).map_err(usage)?;
    let next = match &started.verify {
        Some(command) => format!("The test command is `{command}`. Read the file"),
        None => "No test command was found. Set `verify` in the file".to_owned(),
    };
    let text = || format!("Wrote {}. {next}, then run `toprope trust`.", started.path.display());
    Ok(output.print_data(&started, text, Status::Ok))
}
