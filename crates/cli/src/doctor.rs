//! `toprope doctor`.

use std::process::ExitCode;

use toprope_agent_core::{Project, Status};

use crate::output::Output;

pub(crate) async fn doctor(project: &Project, output: &Output) -> ExitCode {
    let mut diagnosis = project.doctor().await;
    diagnosis.warnings.iter().for_each(|warning| output.warn(warning.clone()));
    diagnosis.warnings = output.take_warnings();
    let status = if diagnosis.sandbox.is_some() { Status::Ok } else { Status::Error };
    output.print_data(&diagnosis, &toprope_ui::diagnosis(&diagnosis), status)
}
