//! One hook, and the moments at which hooks run.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use toprope_types::quote;

use crate::matcher::{Condition, Matcher};
use crate::names::Family;
use crate::{Dialect, scripts};

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum HookEvent {
    /// Before a call starts, and before a changed file lands.
    PreToolUse,
    /// After a call has succeeded, and after a changed file has landed.
    PostToolUse,
    /// Before the task goes to the model.
    UserPromptSubmit,
    /// When a run begins.
    SessionStart,
    /// When the model says that it is done.
    Stop,
    /// When a run raises an alert. Its hooks only listen.
    Alert,
}

impl HookEvent {
    pub(crate) const ALL: [Self; 6] = [
        Self::PreToolUse,
        Self::PostToolUse,
        Self::UserPromptSubmit,
        Self::SessionStart,
        Self::Stop,
        Self::Alert,
    ];

    /// Whether its hooks stand in front of something, which they can keep from happening.
    pub fn is_guard(self) -> bool {
        matches!(self, Self::PreToolUse | Self::UserPromptSubmit)
    }

    pub(crate) fn is_about_tools(self) -> bool {
        matches!(self, Self::PreToolUse | Self::PostToolUse)
    }

    /// The timeout of a hook that names none.
    pub(crate) fn timeout(self, dialect: Dialect) -> Duration {
        Duration::from_secs(match (dialect, self) {
            (Dialect::Bob, _) => 10,
            (_, Self::UserPromptSubmit | Self::Alert) => 30,
            (Dialect::Claude, _) => 600,
            (Dialect::Own, _) => 60,
        })
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A command from a settings file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hook {
    /// When it runs.
    pub event: HookEvent,
    /// A short name: that of its script, or else its file and line.
    pub name: String,
    /// Its settings file and line.
    pub source: String,
    /// How long it may take.
    pub timeout: Duration,
    /// Whether, as a guard, it lets things pass when it crashes, hangs or is missing.
    pub fails_open: bool,
    pub(crate) command: String,
    /// With these, `command` is a program and no shell reads it.
    pub(crate) args: Option<Vec<String>>,
    pub(crate) matcher: Matcher,
    pub(crate) condition: Option<Condition>,
    pub(crate) dialect: Dialect,
}

impl Hook {
    /// A shell command that hears of every alert. `source` says where it was set.
    pub fn alert(command: &str, source: &str) -> Self {
        let hook = Self {
            event: HookEvent::Alert,
            name: "alert_command".to_owned(),
            source: source.to_owned(),
            timeout: HookEvent::Alert.timeout(Dialect::Own),
            fails_open: false,
            command: command.to_owned(),
            args: None,
            matcher: Matcher::default(),
            condition: None,
            dialect: Dialect::Own,
        };
        Self { name: scripts::name(&hook).unwrap_or_else(|| hook.name.clone()), ..hook }
    }

    /// The shell command that it runs.
    pub fn command(&self) -> String {
        match &self.args {
            Some(args) => quote([&self.command].into_iter().chain(args)),
            None => self.command.clone(),
        }
    }

    /// Its matcher, as it was written.
    pub fn matcher(&self) -> &str {
        &self.matcher.text
    }

    /// The rule that its findings name.
    pub fn rule(&self) -> String {
        format!("hook:{}", self.name)
    }

    /// Whether it is told of calls to the tool with this name, or of the files that the tool changes.
    pub fn watches(&self, tool: &str) -> bool {
        self.matcher.pick(Family::of(tool).names(tool, self.dialect)).is_some()
    }
}
