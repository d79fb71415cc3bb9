//! Who says yes. Nothing but reading is ever approved without a flag or a person.

use std::sync::Arc;

use async_trait::async_trait;
use toprope_tools::{CancellationToken, Error};
use toprope_types::{Capability, Event, Events, Finding, Pending, Reason, Verdict};

use crate::outcome::Halt;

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

/// Nothing.
impl Default for Approval {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

/// A person who can be asked.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Whether the action may go ahead; `None` if nobody answers, which pauses the run.
    async fn decide(&self, pending: &Pending) -> Option<bool>;
}

#[derive(Default)]
pub(crate) struct Approvals {
    pub(crate) given: Approval,
    pub(crate) approver: Option<Arc<dyn Approver>>,
}

impl Approvals {
    /// Refuses at once what no answer could allow.
    pub(crate) fn check_possible(&self, needed: &[Capability]) -> Result<(), Error> {
        match needed.iter().find(|capability| **capability != Capability::FsRead) {
            Some(capability) if self.given == Approval::ReadOnly => {
                let message = format!(
                    "This run is read-only, and the call needs {capability}. Describe the change instead."
                );
                Err(Error::refused(Reason::PermissionDenied, "read_only", message))
            }
            _ => Ok(()),
        }
    }

    /// Lets an action pass if `findings`, gravest first, accept it and its capabilities are approved.
    /// `describe` is called only if a person has to see it.
    pub(crate) async fn clear(
        &self,
        findings: &[Finding],
        needed: &[Capability],
        describe: impl FnOnce() -> Pending,
        events: &Events,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        self.check_possible(needed)?;
        let verdict = findings.first().map_or(Verdict::Allow, |finding| finding.verdict);
        let missing: Vec<_> = match &self.given {
            Approval::Only(given) if verdict < Verdict::Block => needed
                .iter()
                .copied()
                .filter(|one| *one != Capability::FsRead && !given.contains(one))
                .collect(),
            _ => return Ok(refuse_if_objected(findings)?),
        };
        if missing.is_empty() && verdict != Verdict::Ask {
            return Ok(());
        }
        let mut pending = describe();
        (pending.capabilities, pending.findings) = (missing, findings.to_vec());
        events.emit(&Event::ApprovalNeeded(pending.clone()));
        let answer = match &self.approver {
            Some(approver) => cancel
                .run_until_cancelled(approver.decide(&pending))
                .await
                .ok_or_else(Halt::cancelled)?,
            None => None,
        };
        let Some(approved) = answer else { return Err(Halt::Paused(Box::new(pending))) };
        events.emit(&Event::ApprovalDecided(toprope_types::Decision::new(
            pending.approval_id,
            approved,
            Default::default(),
        )));
        let denied = || {
            Error::refused(
                Reason::PermissionDenied,
                "denied",
                "The user said no. Do not try the same in another way.",
            )
        };
        if approved { Ok(()) } else { Err(denied().into()) }
    }
}

/// The gravest finding is the refusal; the model hears of the others too.
fn refuse_if_objected(findings: &[Finding]) -> Result<(), Error> {
    let mut objections = findings.iter().filter(|finding| finding.verdict >= Verdict::Ask);
    let Some(gravest) = objections.next() else { return Ok(()) };
    let also = |error: Error, other: &Finding| {
        error.with_note(&format!("Also (rule {}): {}", other.rule, other.message))
    };
    Err(objections.take(4).fold(gravest.clone().into(), also))
}
