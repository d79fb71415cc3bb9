//! A file as the model is shown it.

use std::fmt;

use serde::Serialize;
use toprope_types::{Digest, Observation, RelPath, estimate_tokens};

/// How much of a file is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// All of it.
    Whole,
    /// Some of its lines, each with its number.
    Excerpts,
    /// Its imports, types and signatures, each with its line number.
    Outline,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Whole => "whole",
            Self::Excerpts => "excerpts",
            Self::Outline => "outline",
        })
    }
}

/// A file in one of its forms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Piece {
    /// Where it is.
    pub path: RelPath,
    /// How much of it is shown.
    pub form: Form,
    /// The text, and a note that says what it is.
    pub observation: Observation,
    /// The hash of the file's bytes.
    pub digest: Digest,
    /// The estimate for the observation as it displays.
    pub tokens: u64,
    /// The same for the whole file.
    pub(crate) whole_tokens: u64,
}

/// What an observation takes in a message, with the blank line after it.
pub(crate) fn cost(observation: &Observation) -> u64 {
    estimate_tokens(&format!("{observation}\n\n"))
}
