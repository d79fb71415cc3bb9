//! Why a run ends. Inside this crate that is also the error type.

use toprope_types::{Pending, Report, Status, Verdict};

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
        let Pending { tool, capabilities, findings, permission, caveat, .. } = pending;
        let capabilities: Vec<_> = capabilities.iter().map(ToString::to_string).collect();
        let ask = findings.iter().find(|finding| finding.verdict == Verdict::Ask);
        let (need, flags) = match (permission, ask) {
            (Some(permission), _) => (format!("the model asks for {permission}"), String::new()),
            (_, Some(ask)) => (format!("{tool} needs a person (rule {})", ask.rule), String::new()),
            _ => {
                let by_capability = (!capabilities.is_empty())
                    .then(|| format!(" --approve-caps {}", capabilities.join(",")));
                let by_name = caveat.as_ref().map(|_| format!(" --approve-tools {tool}"));
                let flags = String::from_iter(by_capability.into_iter().chain(by_name));
                (format!("{tool} needs approval"), format!(", or resume with{flags} or --auto"))
            }
        };
        Self::new(Status::Paused, format!("{need}. Approve or deny it{flags}."))
    }
}

impl From<Stop> for Box<Report> {
    fn from(Stop { status, reason }: Stop) -> Self {
        Report::new(status, reason).into()
    }
}

impl From<toprope_store::Error> for Stop {
    fn from(error: toprope_store::Error) -> Self {
        Self::new(error.status(), error)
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
