//! The registry's own check of a command's text. It holds with no policy and no sandbox.

use std::path::PathBuf;

use toprope_safety::{Place, inspect_command};
use toprope_sandbox::View;
use toprope_types::{Finding, Reason, Rules, Verdict};

use crate::Error;

#[derive(Debug, Default)]
pub(crate) struct Guard {
    pub(crate) home: Option<PathBuf>,
    pub(crate) rules: Rules,
}

impl Guard {
    /// Refuses what is destructive or cannot be checked. It cannot ask, so what a person may allow passes.
    pub(crate) fn check(&self, command: &str, view: &View) -> Result<(), Error> {
        let added = view.added_folders().map(Into::into).collect();
        let place = Place::new(view.root(), self.home.clone()).with_added(added);
        let is_grave = |finding: &Finding| {
            finding.verdict == Verdict::Block
                && matches!(finding.reason, Reason::DestructiveCommand | Reason::ResourceLimit)
        };
        let findings = inspect_command(command, &place).findings.into_iter();
        findings
            .filter_map(|finding| self.rules.weigh(finding))
            .find(is_grave)
            .map_or(Ok(()), |finding| Err(finding.into()))
    }
}
