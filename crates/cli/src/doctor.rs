//! `toprope doctor`.

use std::process::ExitCode;

use serde::Serialize;
use toprope_agent_core::{Diagnosis, Status, Survey};

use crate::invocation::{Failure, Invocation};

#[derive(Serialize)]
struct Findings {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    #[serde(flatten)]
    survey: Survey,
}

/// Having no model is no failure: most commands need none.
pub(crate) async fn doctor(invocation: &Invocation) -> Result<ExitCode, Failure> {
    let Invocation { config, environment, output, .. } = invocation;
    let mut diagnosis = invocation.project()?.doctor().await;
    output.warn_all(&diagnosis.warnings);
    diagnosis.warnings = output.take_warnings();
    let status = if diagnosis.sandbox.is_some() { Status::Ok } else { Status::Error };
    let survey = toprope_agent_core::choice(config).survey(environment).await;
    let all = Findings { diagnosis, survey };
    let text =
        || [toprope_ui::survey(&all.survey), toprope_ui::diagnosis(&all.diagnosis)].join("\n");
    Ok(output.print_data(&all, text, status))
}
