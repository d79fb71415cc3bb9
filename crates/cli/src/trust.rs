//! `toprope trust`.

use std::path::Path;
use std::process::ExitCode;

use toprope_agent_core::{Report, Status};
use toprope_config::Trust;
use toprope_types::Environment;

use crate::flags::TrustFlags;
use crate::output::Output;

pub(crate) fn trust(
    root: &Path,
    flags: &TrustFlags,
    environment: &Environment,
    output: &Output,
) -> ExitCode {
    let done = Trust::of(environment, root).and_then(|trust| match flags {
        TrustFlags { show: true, .. } => Ok(trust),
        TrustFlags { revoke: true, .. } => trust.revoke(),
        _ => trust.grant(),
    });
    match done {
        Ok(trust) => {
            trust.warnings.iter().for_each(|warning| output.warn(warning.clone()));
            output.print_data(&trust, &toprope_ui::trust(&trust), Status::Ok)
        }
        Err(error) => output.finish(Report::new(Status::Usage, error)),
    }
}
