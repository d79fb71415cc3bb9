//! `toprope init`.

use std::path::Path;
use std::process::ExitCode;

use toprope_agent_core::{Report, Status};

use crate::flags::InitFlags;
use crate::output::Output;

pub(crate) fn init(root: &Path, flags: &InitFlags, output: &Output) -> ExitCode {
    if flags.schema {
        let schema = toprope_config::schema();
        return output.print_data(&schema, &format!("{schema:#}"), Status::Ok);
    }
    let started = match toprope_config::init(root) {
        Ok(started) => started,
        Err(error) => return output.finish(Report::new(Status::Usage, error)),
    };
    let next = match &started.verify {
        Some(command) => format!("The test command is `{command}`. Read the file"),
        None => "No test command was found. Set `verify` in the file".to_owned(),
    };
    let text = format!("Wrote {}. {next}, then run `toprope trust`.", started.path.display());
    output.print_data(&started, &text, Status::Ok)
}
