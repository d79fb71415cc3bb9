//! What comes out of the gate.

use toprope_tools::{Ending, Error, Output};
use toprope_types::{ChangeSet, ChangedPath, Digest, Finding, Pending, Refusal, Verdict, excerpt};

/// The most of a diff that a model is shown.
const DIFF_BYTES: usize = 16 << 10;

/// The most changed paths that a model is told by name.
const NAMED_PATHS: usize = 20;

/// The result of one call.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What the model is told.
    pub text: String,
    /// Whether the tool did what was asked.
    pub ok: bool,
    /// What landed.
    pub changes: Vec<ChangedPath>,
    /// The hash of what landed, if anything but scratch did.
    pub digest: Option<Digest>,
    /// The policy's warnings about what landed.
    pub warnings: Vec<Finding>,
    /// Why the call was refused, if it was.
    pub refusal: Option<Refusal>,
    /// The decision that nobody could be asked for, if the call stopped at one.
    pub pending: Option<Pending>,
}

/// Why a call did not get through.
pub(crate) enum Halt {
    Error(Error),
    Paused(Box<Pending>),
}

impl Halt {
    pub(crate) fn cancelled() -> Self {
        Self::Error(Error::failed("the call was cancelled, and changed nothing."))
    }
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
                Self { text: error.to_string(), refusal, ..Self::default() }
            }
            Halt::Paused(pending) => Self {
                text: "Waiting for approval.".into(),
                pending: Some(*pending),
                ..Self::default()
            },
        }
    }

    /// The tool's output, with what became of its changes.
    pub(crate) fn landed(
        output: Output,
        landed: &ChangeSet,
        diff: &str,
        findings: &[Finding],
    ) -> Self {
        let Output { mut observation, ending, shows_diff, .. } = output;
        let changes = landed.summary();
        if !changes.is_empty() {
            let named: Vec<_> = changes
                .iter()
                .take(NAMED_PATHS)
                .map(|one| format!("{} {}", one.kind, one.path))
                .collect();
            let more = changes
                .len()
                .checked_sub(NAMED_PATHS + 1)
                .map(|more| format!(" and {} more", more + 1));
            observation.add_note(&format!(
                "Applied: {}{}.",
                named.join(", "),
                more.unwrap_or_default()
            ));
        } else if observation.note.is_empty() {
            observation.add_note("Nothing changed: the result is what was there already.");
        }
        let warnings: Vec<_> =
            findings.iter().filter(|finding| finding.verdict == Verdict::Warn).cloned().collect();
        for warning in &warnings {
            observation.add_note(&format!("Warning (rule {}): {}", warning.rule, warning.message));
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
            ok: ending == Ending::Succeeded,
            changes,
            digest,
            warnings,
            ..Self::default()
        }
    }
}
