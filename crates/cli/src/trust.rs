//! `toprope trust`.

use std::process::ExitCode;

use toprope_agent_core::Status;
use toprope_config::Trust;

use crate::flags::TrustFlags;
use crate::invocation::{Failure, Invocation, usage};

pub(crate) fn trust(invocation: &Invocation, flags: &TrustFlags) -> Result<ExitCode, Failure> {
    let Invocation { environment, output, .. } = invocation;
    // Refuses a root that is no folder.
    invocation.project()?;
    let trust = Trust::of(environment, &invocation.root()).and_then(|trust| match flags {
        TrustFlags { show: true, .. } => Ok(trust),
        TrustFlags { revoke: true, .. } => trust.revoke(),
        _ => trust.grant(),
    });
    let trust = trust.map_err(usage)?;
    output.warn_all(&trust.warnings);
    Ok(output.print_data(&trust, || toprope_ui::trust(&trust), Status::Ok))
}
