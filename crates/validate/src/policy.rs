//! The policy's settings. It answers questions about calls, about change sets and about text.

mod calls;
mod changes;
mod texts;

use std::path::{Path, PathBuf};

use toprope_safety::Place;
use toprope_types::{CommandRules, Finding, Globs, InvalidGlob, RelPath, Rules};

use crate::inspector::Inspector;
use crate::paths::PathRules;
use crate::patterns::Patterns;
use crate::task::Task;
use crate::{CompiledRule, InvalidRule, Judgement};

/// The rules of one workspace.
#[derive(Clone, Debug)]
pub struct Policy {
    root: PathBuf,
    inspector: Inspector,
    paths: PathRules,
    commands: CommandRules,
    rules: Rules,
    own: Vec<CompiledRule>,
    task: Option<Task>,
    is_unisolated: bool,
}

impl Policy {
    /// The default rules for the workspace at `root`, an absolute path.
    pub fn new(root: impl Into<PathBuf>, home: Option<PathBuf>) -> Self {
        let root = root.into();
        Self {
            inspector: Inspector::new(Place::new(&root, home)),
            root,
            paths: PathRules::default(),
            commands: CommandRules::default(),
            rules: Rules::default(),
            own: Vec::new(),
            task: None,
            is_unisolated: false,
        }
    }

    /// Lets only ordinary files that match change. With no pattern, all may. A second call
    /// narrows the first.
    pub fn allow_write<S: AsRef<str>>(mut self, patterns: &[S]) -> Result<Self, InvalidGlob> {
        let patterns = Patterns::new(self.relative(patterns), Globs::rooted)?;
        self.paths.allowed.extend(Some(patterns).filter(|patterns| !patterns.is_empty()));
        Ok(self)
    }

    /// Lets nothing that matches change. A second call replaces the first.
    pub fn protect<S: AsRef<str>>(mut self, patterns: &[S]) -> Result<Self, InvalidGlob> {
        self.paths.protected = Patterns::new(self.relative(patterns), Globs::anywhere)?;
        Ok(self)
    }

    /// Lets programs be started directly under these rules. With none, none is.
    pub fn commands(self, commands: CommandRules) -> Self {
        Self { commands, ..self }
    }

    /// Gives built-in rules other verdicts, and adds the user's own.
    pub fn rules(self, rules: &Rules) -> Result<Self, InvalidRule> {
        let own = rules.own.iter().map(|(name, rule)| CompiledRule::new(name, rule));
        Ok(Self { own: own.collect::<Result<_, _>>()?, rules: rules.clone(), ..self })
    }

    /// Gives each finding the verdict that config sets for its rule, and takes keys out of its message.
    fn judgement(&self, findings: impl IntoIterator<Item = Finding>) -> Judgement {
        let masked = |finding| {
            let mut finding = self.rules.weigh(finding)?;
            finding.message = toprope_safety::mask_keys(&finding.message).into_owned();
            Some(finding)
        };
        Judgement::new(findings.into_iter().filter_map(masked))
    }

    /// Treats these folders, given as absolute paths, like the workspace. `allow_write` is not about them.
    pub fn added_folders(self, folders: Vec<PathBuf>) -> Self {
        Self { inspector: Inspector::new(self.inspector.place.with_added(folders)), ..self }
    }

    /// Lets commands name the root by this absolute path too, which leads there by way of a symlink.
    pub fn also_at(self, alias: PathBuf) -> Self {
        Self { inspector: Inspector::new(self.inspector.place.with_alias(alias)), ..self }
    }

    fn relative<S: AsRef<str>>(&self, patterns: &[S]) -> Vec<String> {
        let relative = |pattern: &str| match Path::new(pattern).strip_prefix(&self.root) {
            Ok(inside) => format!("./{}", inside.display()),
            Err(_) => pattern.to_owned(),
        };
        patterns.iter().map(|pattern| relative(pattern.as_ref())).collect()
    }

    /// Fits the rules to a workspace as it is on disk. Changes are judged at their real paths, so a
    /// pattern or a settings file that is behind a symlink also holds where `resolve` says that it
    /// leads. `hooks` are protected like those in `.git`.
    pub fn in_workspace(
        mut self,
        resolve: impl Fn(&str) -> Option<RelPath>,
        hooks: Vec<RelPath>,
    ) -> Self {
        self.paths.follow_links(&resolve, hooks);
        self
    }

    /// Lets commands read these absolute paths, whatever they hold.
    pub fn exposed(self, paths: Vec<PathBuf>) -> Self {
        Self { inspector: Inspector::new(self.inspector.place.with_exposed(paths)), ..self }
    }

    /// Sets whether commands run with no isolation. Then one that cannot be read needs a person, and
    /// one that reaches another host needs `net_egress`.
    pub fn unisolated(self, is_unisolated: bool) -> Self {
        Self { is_unisolated, ..self }
    }

    /// Sets the user's task, which calls and edits are then expected to fit.
    pub fn task(self, text: &str) -> Self {
        Self { task: Some(Task::new(text)), ..self }
    }
}
