//! `toprope policy test`.

use std::process::ExitCode;

use toprope_agent_core::Project;

use crate::output::Output;

pub(crate) async fn test(project: &Project, output: &Output) -> ExitCode {
    match project.policy_test().await {
        Ok(mut proof) => {
            proof.warnings.splice(..0, output.take_warnings());
            output.print_data(&proof, &toprope_ui::proof(&proof), proof.status)
        }
        Err(report) => output.finish(*report),
    }
}
