//! `toprope policy test`.

use std::process::ExitCode;

use crate::invocation::{Failure, Invocation};

pub(crate) async fn test(invocation: &Invocation) -> Result<ExitCode, Failure> {
    let (output, mut proof) = (&invocation.output, invocation.project()?.policy_test().await?);
    proof.warnings.splice(..0, output.take_warnings());
    Ok(output.print_data(&proof, || toprope_ui::proof(&proof), proof.status))
}
