//! What comes out of the gate.

use toprope_tools::{Ending, Error, Output, Ran};
use toprope_types::{
    ChangeSet, ChangedPath, Digest, Finding, Image, Pending, Refusal, Verdict, excerpt,
};

use crate::Delegation;

/// The most of a diff that a model is shown.
pub(crate) const DIFF_BYTES: usize = 16 << 10;

/// The most changed paths that a model is told by name.
const NAMED_PATHS: usize = 20;

/// The result of one call.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What the model is told.
    pub text: String,
    /// What it is shown with that.
    pub images: Vec<Image>,
    /// Whether the tool did what was asked.
    pub ok: bool,
    /// What landed.
    pub changes: Vec<ChangedPath>,
    /// The hash of what landed, if anything but scratch did.
    pub digest: Option<Digest>,
    /// The policy's warnings about the call, and about what landed.
    pub warnings: Vec<Finding>,
    /// What looks like planted instructions or a mix-up, in the call or in its result.
    pub alerts: Vec<Finding>,
    /// Why the call was refused, if it was.
    pub refusal: Option<Refusal>,
    /// Why it came to nothing, if no rule refused it.
    pub failure: Option<String>,
    /// The decision that nobody could be asked for, if the call stopped at one.
    pub pending: Option<Pending>,
    /// The task for a sub-agent, if the call waits for [its end](crate::Gate::end_delegation).
    pub delegation: Option<Delegation>,
    /// The command that ran, if one did, whatever became of its changes.
    pub ran: Option<Ran>,
    /// In a dry run, what would have landed.
    pub dropped_diff: Option<String>,
    /// What plugins have to tell the user.
    pub notices: Vec<String>,
    /// Why the run has to end, if a plugin says so.
    pub stop: Option<String>,
}

/// Why a call did not get through.
pub(crate) enum Halt {
    Error(Error),
    Paused(Box<Pending>),
    /// A hook gave it these arguments, with which it starts again.
    Rewritten(String),
}

impl Halt {
    pub(crate) fn cancelled() -> Self {
        Self::Error(cancelled())
    }
}

pub(crate) fn cancelled() -> Error {
    Error::failed("the call was cancelled, and changed nothing.")
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

impl Outcome {
    pub(crate) fn halted(tool: &str, halt: Halt) -> Self {
        match halt {
            Halt::Error(error) => {
                let refusal = error.refusal().map(|finding| Refusal::new(tool, finding.clone()));
                let failure = refusal.is_none().then(|| error.cause().to_owned());
                Self { text: error.to_string(), refusal, failure, ..Self::default() }
            }
            Halt::Paused(pending) => Self {
                text: "Waiting for approval.".into(),
                pending: Some(*pending),
                ..Self::default()
            },
            Halt::Rewritten(_) => Self::halted(tool, Halt::cancelled()),
        }
    }

    /// A success that is all in its words.
    pub(crate) fn said(text: String) -> Self {
        Self { text, ok: true, ..Self::default() }
    }

    /// A dry run's result. Nobody is asked, so what needs a person is a warning.
    pub(crate) fn dropped(tool: &str, changes: &ChangeSet, findings: &[Finding]) -> Self {
        let (blocks, warnings): (Vec<_>, _) =
            findings.iter().cloned().partition(|finding| finding.verdict == Verdict::Block);
        let refusal = blocks.into_iter().next().map(|finding| Refusal::new(tool, finding));
        let text = "This is a dry run, so nothing was changed.".to_owned();
        Self {
            text,
            ok: refusal.is_none(),
            warnings,
            refusal,
            dropped_diff: Some(changes.diff()),
            ..Self::default()
        }
    }

    /// A limit that stopped the command counts as its refusal.
    pub(crate) fn of_command(self, tool: &str, ran: Option<Ran>) -> Self {
        let limit = ran
            .as_ref()
            .and_then(|ran| ran.limit.clone())
            .map(|finding| Refusal::new(tool, finding));
        Self { refusal: limit.or(self.refusal), ran, ..self }
    }

    pub(crate) fn concealed(mut self, conceal: impl Fn(&str) -> String) -> Self {
        let message = self.refusal.as_mut().map(|refusal| &mut refusal.message);
        let texts = [
            Some(&mut self.text),
            message,
            self.failure.as_mut(),
            self.dropped_diff.as_mut(),
            self.stop.as_mut(),
        ];
        let findings = self.warnings.iter_mut().chain(&mut self.alerts);
        for text in texts
            .into_iter()
            .flatten()
            .chain(&mut self.notices)
            .chain(findings.map(|finding| &mut finding.message))
        {
            *text = conceal(text);
        }
        self
    }

    /// The tool's output, with what became of its changes.
    pub(crate) fn landed(
        output: &Output,
        landed: &ChangeSet,
        diff: &str,
        findings: &[Finding],
    ) -> Self {
        let (mut observation, ending, shows_diff) =
            (output.observation.clone(), output.ending, output.shows_diff);
        let changes = landed.summary();
        if !changes.is_empty() {
            let named: Vec<_> = changes
                .iter()
                .take(NAMED_PATHS)
                .map(|one| format!("{} {}", one.kind, one.path))
                .collect();
            let more = match changes.len() - named.len() {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            observation.add_note(&format!("Applied: {}{more}.", named.join(", ")));
        } else if observation.note.is_empty() {
            observation.add_note("Nothing changed: the result is what was there already.");
        }
        let warnings: Vec<_> =
            findings.iter().filter(|finding| finding.verdict == Verdict::Warn).cloned().collect();
        for warning in &warnings {
            observation.add_note(&warning.warning());
        }
        if shows_diff {
            if diff.len() > DIFF_BYTES {
                observation.add_note("The change is whole; only the start of its diff is shown.");
            }
            observation.data = excerpt(diff, DIFF_BYTES).into_owned();
        }
        let digest = (!landed.is_only_scratch()).then(|| landed.digest());
        Self {
            text: observation.to_string(),
            images: output.images.clone(),
            ok: ending == Ending::Succeeded,
            changes,
            digest,
            warnings,
            ..Self::default()
        }
    }
}
