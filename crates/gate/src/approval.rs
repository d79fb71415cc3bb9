//! Who says yes. Nothing but reading is ever approved without a flag or a person.

use std::sync::Arc;

use async_trait::async_trait;
use toprope_tools::Error;
use toprope_types::{Capability, Consent, Pending, Reason};

/// What the user approved in advance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// These capabilities. Anything else goes to the [`Approver`] or, with none, pauses the run.
    Only(Vec<Capability>),
    /// Every capability. What needs a person is refused, so that automation carries on.
    Auto,
    /// Reading. Anything else is refused.
    ReadOnly,
}

/// Nothing but reading is approved.
impl Default for Approval {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

/// A person who can be asked.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Whether the action may go ahead; `None` if nobody answers, which pauses the run.
    async fn decide(&self, pending: &Pending) -> Option<Consent>;
}

#[async_trait]
impl<A: Approver + ?Sized> Approver for Arc<A> {
    async fn decide(&self, pending: &Pending) -> Option<Consent> {
        (**self).decide(pending).await
    }
}

impl Approval {
    /// Whether a person is asked about the rest.
    pub fn asks(&self) -> bool {
        matches!(self, Self::Only(_))
    }

    pub(crate) fn covers(&self, capability: Capability) -> bool {
        capability == Capability::FsRead
            || match self {
                Self::Only(given) => given.contains(&capability),
                given => *given == Self::Auto,
            }
    }

    /// Refuses at once what no answer could allow.
    pub(crate) fn check_possible(&self, needed: &[Capability]) -> Result<(), Error> {
        match needed.iter().find(|capability| !self.covers(**capability)) {
            Some(capability) if *self == Self::ReadOnly => Err(read_only(capability)),
            _ => Ok(()),
        }
    }
}

pub(crate) fn read_only(needed: impl std::fmt::Display) -> Error {
    let message =
        format!("This run is read-only, and the call needs {needed}. Describe the change instead.");
    Error::refused(Reason::PermissionDenied, "read_only", message)
}
