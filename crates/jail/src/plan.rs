//! What toprope and its helper tell each other: one line of JSON each way.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// Set in the environment of a process that is to be the helper.
pub(crate) const HELPER_VARIABLE: &str = "TOPROPE_JAIL_HELPER";

/// Paths are `OsString`s because those serialize whether they are UTF-8 or not.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) argv: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) workspace: OsString,
    pub(crate) upper: OsString,
    pub(crate) work: OsString,
    pub(crate) mount_point: OsString,
    pub(crate) tmp: OsString,
    pub(crate) home: OsString,
    pub(crate) read_only: Vec<OsString>,
    pub(crate) masked: Vec<OsString>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Exited(i32),
    Signalled(i32),
    /// The sandbox could not be built, so the command never ran.
    Failed(String),
}
