//! What made a change set.

use std::sync::Arc;

use toprope_types::Secrets;

/// What made a change set.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(crate) command: Option<String>,
    pub(crate) git_commands: Vec<String>,
    pub(crate) allow_broken_syntax: bool,
    pub(crate) secrets: Arc<Secrets>,
}

impl Origin {
    /// A tool that writes files itself.
    pub fn file_tool() -> Self {
        Self {
            command: None,
            git_commands: Vec::new(),
            allow_broken_syntax: false,
            secrets: Arc::default(),
        }
    }

    /// A shell command with this text.
    pub fn command(text: impl Into<String>) -> Self {
        Self { command: Some(text.into()), ..Self::file_tool() }
    }

    /// The git commands that it really ran, which its text need not show.
    pub fn git_commands(self, git_commands: Vec<String>) -> Self {
        Self { git_commands, ..self }
    }

    /// What was taken out of the text that its author saw.
    pub fn secrets(self, secrets: Arc<Secrets>) -> Self {
        Self { secrets, ..self }
    }

    /// Whether the call said that it may leave a file that does not parse.
    pub fn allow_broken_syntax(self, allow_broken_syntax: bool) -> Self {
        Self { allow_broken_syntax, ..self }
    }
}
