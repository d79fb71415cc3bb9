//! Why a run ends without an accepted answer.

use toprope_types::{Pending, Status, Verdict};

#[derive(Clone, Debug)]
pub(crate) struct Stop {
    pub(crate) status: Status,
    /// The cause, and the next step.
    pub(crate) reason: String,
}

impl Stop {
    pub(crate) fn new(status: Status, reason: impl ToString) -> Self {
        Self { status, reason: reason.to_string() }
    }

    pub(crate) fn usage(reason: impl ToString) -> Self {
        Self::new(Status::Usage, reason)
    }

    pub(crate) fn error(reason: impl ToString) -> Self {
        Self::new(Status::Error, reason)
    }

    pub(crate) fn paused(pending: &Pending) -> Self {
        let tool = &pending.tool;
        let capabilities: Vec<_> = pending.capabilities.iter().map(ToString::to_string).collect();
        let reason = match pending.findings.iter().find(|finding| finding.verdict == Verdict::Ask) {
            Some(finding) => format!(
                "{tool} needs a person's approval (rule {}). Run it in a terminal.",
                finding.rule
            ),
            None => format!(
                "{tool} needs approval, and nobody can be asked. Run it in a terminal, pass \
             --auto, or add {} to --approve-caps.",
                capabilities.join(",")
            ),
        };
        Self::new(Status::Paused, reason)
    }
}

impl From<toprope_sandbox::Error> for Stop {
    fn from(error: toprope_sandbox::Error) -> Self {
        match error {
            toprope_sandbox::Error::Unusable { .. } => Self::usage(error),
            _ => Self::error(error),
        }
    }
}
