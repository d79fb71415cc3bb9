//! Why a run ends without an accepted answer.

use toprope_types::Status;

#[derive(Debug)]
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
}
