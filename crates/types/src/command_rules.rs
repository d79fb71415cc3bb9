//! The user's rules for programs that are started with no shell.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which programs may be started directly, and with what arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandRules {
    /// The programs, exactly as the first word has to spell them.
    pub allowed: BTreeSet<String>,
    /// Rules by program. Where one has several, all must hold.
    pub rules: Vec<(String, CommandRule)>,
}

/// What the arguments of one program may be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CommandRule {
    /// If set, the arguments must start with one of these: a word, or several such as `stash list`.
    pub subcommands: Option<Vec<String>>,
    /// If set, the most words after the program's name.
    pub max_args: Option<usize>,
    /// Text that the arguments, joined by spaces, may not hold.
    pub deny_substrings: Vec<String>,
}
