//! Getting a yes: from a flag, a grant, an earlier decision or a person.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use toprope_tools::{CancellationToken, Error, Intent};
use toprope_types::{
    Base, Capability, ChangeSet, Decision, Digest, Event, Finding, PathClass, Pending, Permission,
    Reason, ToolCall, Verdict,
};

use super::Gate;
use crate::decisions::Need;
use crate::outcome::Halt;

/// An action that may need a person.
#[derive(Clone, Copy)]
pub(super) struct Action<'a> {
    pub(super) call: &'a ToolCall,
    pub(super) intent: &'a Intent,
    pub(super) subject: Subject<'a>,
    /// The gravest first.
    pub(super) findings: &'a [Finding],
}

/// What about a call is decided.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// That it starts, with these capabilities.
    Start(&'a [Capability]),
    /// That this lands.
    Changes(&'a ChangeSet),
    /// That it gets what it asks for.
    Grant(Permission),
}

impl Action<'_> {
    fn capabilities(&self) -> Vec<Capability> {
        match self.subject {
            Subject::Start(needed) => needed.to_vec(),
            Subject::Changes(changes) => {
                let kept = changes.changes().iter().filter(|one| one.class != PathClass::Scratch);
                let needed = kept.map(|change| match change.path.base() {
                    Base::Added(_) => Capability::FsWriteOut,
                    _ => Capability::FsWriteInRoot,
                });
                Vec::from_iter(needed.collect::<BTreeSet<_>>())
            }
            Subject::Grant(Permission::Capability(capability)) => vec![capability],
            Subject::Grant(_) => Vec::new(),
        }
    }

    /// The same for the same change or command, whichever tool brings it.
    pub(super) fn digest(&self) -> String {
        let mut what = match (self.subject, &self.intent.command) {
            (Subject::Changes(changes), _) => return changes.digest().to_string(),
            (Subject::Grant(permission), _) => json!(permission),
            (_, Some(command)) => json!({"command": command.trim(), "env": self.intent.variables}),
            (_, None) => json!([self.call.name, self.call.arguments.parse::<Value>().ok()]),
        };
        what.sort_all_objects();
        Digest::of(what.to_string().as_bytes()).to_string()
    }
}

impl Gate {
    /// Lets an action pass if its findings accept it and its capabilities are approved.
    pub(super) async fn clear(
        &mut self,
        action: Action<'_>,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        let (mut missing, findings) = (action.capabilities(), action.findings);
        let verdict = findings.first().map_or(Verdict::Allow, |finding| finding.verdict);
        self.approval.check_possible(&missing)?;
        if verdict == Verdict::Block {
            refuse_if_objected(findings)?;
        } else if verdict < Verdict::Ask && missing.iter().all(|one| *one == Capability::FsRead) {
            return Ok(());
        }
        let digest = action.digest();
        self.check_not_denied(&digest)?;
        missing.retain(|one| {
            !self.approval.covers(*one)
                && !self.use_grant(Permission::Capability(*one), action.call)
        });
        let need = Need { digest: &digest, capabilities: &missing, findings };
        if missing.is_empty() && verdict < Verdict::Ask {
            if self.decisions.waiting.as_ref().is_some_and(|waiting| waiting.digest == digest) {
                self.close_request("the flags of the resumed run approve it");
            }
            Ok(())
        } else if self.decisions.is_approved(&need) {
            Ok(())
        } else if self.approval.asks() {
            self.ask(action, &need, cancel).await
        } else {
            Ok(refuse_if_objected(findings)?)
        }
    }

    /// Puts a request on record, unless it is there from before a pause, and waits for the answer.
    pub(super) async fn ask(
        &mut self,
        action: Action<'_>,
        need: &Need<'_>,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        let pending = match self.decisions.waiting.clone().filter(|old| need.is_within(old)) {
            Some(pending) => pending,
            None => {
                self.close_request("another request takes its place");
                let pending = self.describe(action, need);
                self.announce(&Event::ApprovalNeeded(pending.clone()));
                pending
            }
        };
        self.check_saved()?;
        let answer = match &self.approver {
            Some(approver) => cancel.run_until_cancelled(approver.decide(&pending)).await.flatten(),
            None => None,
        };
        let Some(approved) = answer else { return Err(Halt::Paused(Box::new(pending))) };
        let decision = Decision::new(pending.approval_id, approved, self.person.clone());
        self.announce(&Event::ApprovalDecided(decision));
        Ok(self.check_not_denied(need.digest)?)
    }

    fn describe(&self, action: Action<'_>, need: &Need<'_>) -> Pending {
        let Action { call, intent, subject, findings } = action;
        let (mut pending, number) = (Pending::default(), self.decisions.count);
        let id = Digest::of(format!("{} {number} {}", self.run_id, need.digest).as_bytes());
        (pending.approval_id, pending.digest) = (format!("{id:.16}"), need.digest.to_owned());
        (pending.tool, pending.capabilities) = (call.name.clone(), need.capabilities.to_vec());
        pending.command =
            intent.command.as_ref().map(|command| self.policy.without_keys(command).into());
        (pending.variables, pending.findings) = (intent.variables.clone(), findings.to_vec());
        let justification = intent.permission.as_ref().map_or(&self.remark, |(_, why)| why);
        pending.justification = self.conceal(justification);
        match subject {
            Subject::Start(_) => {}
            Subject::Changes(changes) => pending.diff = self.diff(changes),
            Subject::Grant(permission) => pending.permission = Some(permission),
        }
        pending
    }

    pub(super) fn check_not_denied(&self, digest: &str) -> Result<(), Error> {
        let Some(denial) = self.decisions.denial(digest) else { return Ok(()) };
        let reason = denial.reason.as_ref().map(|reason| format!(" Their reason: {reason}"));
        let message = format!(
            "The user denied this. Do not ask again, or try the same in another way.{}",
            reason.unwrap_or_default()
        );
        Err(Error::refused(Reason::PermissionDenied, "denied", message))
    }

    /// Takes the request that waits, if one does, off the queue.
    pub(super) fn close_request(&mut self, cause: &str) {
        if let Some(Pending { approval_id, .. }) = self.decisions.waiting.take() {
            self.announce(&Event::ApprovalClosed { approval_id, cause: cause.to_owned() });
        }
    }
}

/// The gravest finding is the refusal; the model hears of the others too.
pub(super) fn refuse_if_objected(findings: &[Finding]) -> Result<(), Error> {
    let mut objections = findings.iter().filter(|finding| finding.verdict >= Verdict::Ask);
    let Some(gravest) = objections.next() else { return Ok(()) };
    let also = |error: Error, other: &Finding| {
        error.with_note(&format!("Also (rule {}): {}", other.rule, other.message))
    };
    Err(objections.take(4).fold(gravest.clone().into(), also))
}
