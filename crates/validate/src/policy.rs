//! The policy's settings, and the questions that it answers.

use std::path::{Path, PathBuf};

use toprope_safety::{Place, inspect_command};
use toprope_types::{Change, ChangeSet, Globs, InvalidGlob, PathClass, RelPath};

use crate::moves::Moves;
use crate::paths::PathRules;
use crate::patterns::Patterns;
use crate::{Judgement, content, deletion, paths};

/// The rules of one workspace.
#[derive(Clone, Debug)]
pub struct Policy {
    root: PathBuf,
    place: Place,
    paths: PathRules,
}

/// What made a change set.
#[derive(Clone, Debug)]
pub struct Origin {
    command: Option<String>,
    allow_broken_syntax: bool,
}

impl Origin {
    /// A tool that writes files itself.
    pub fn file_tool() -> Self {
        Self { command: None, allow_broken_syntax: false }
    }

    /// A shell command with this text.
    pub fn command(text: impl Into<String>) -> Self {
        Self { command: Some(text.into()), ..Self::file_tool() }
    }

    /// Whether the call said that it may leave a file that does not parse.
    pub fn allow_broken_syntax(self, allow_broken_syntax: bool) -> Self {
        Self { allow_broken_syntax, ..self }
    }
}

impl Policy {
    /// The default rules for the workspace at `root`, an absolute path.
    pub fn new(root: impl Into<PathBuf>, home: Option<PathBuf>) -> Self {
        let root = root.into();
        Self { place: Place::new(&root, home), root, paths: PathRules::default() }
    }

    /// Lets only ordinary files that match change. With no pattern, all may.
    pub fn allow_write<S: AsRef<str>>(mut self, patterns: &[S]) -> Result<Self, InvalidGlob> {
        self.paths.allowed = Patterns::new(self.relative(patterns), Globs::rooted)?;
        Ok(self)
    }

    /// Lets nothing that matches change.
    pub fn protect<S: AsRef<str>>(mut self, patterns: &[S]) -> Result<Self, InvalidGlob> {
        self.paths.protected = Patterns::new(self.relative(patterns), Globs::anywhere)?;
        Ok(self)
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

    /// Judges a call before it starts: the command that it runs, and the paths that it means to
    /// write itself.
    pub fn inspect<'p>(
        &self,
        command: Option<&str>,
        writes: impl IntoIterator<Item = (&'p RelPath, PathClass)>,
    ) -> Judgement {
        let of_command =
            command.into_iter().flat_map(|text| inspect_command(text, &self.place).findings);
        let of_path = |(path, class)| {
            self.paths.check(path, class, false).or_else(|| paths::off_limits(path, class))
        };
        Judgement::new(of_command.chain(writes.into_iter().filter_map(of_path)))
    }

    /// Whether a change is to be left out rather than judged: a cache that a command wrote in a
    /// protected place, such as `tests/__pycache__`. The place stays as it is and the tests run.
    pub fn discards(&self, change: &Change) -> bool {
        change.is_disposable() && self.paths.is_protected(&change.path)
    }

    /// Judges what an action really changed.
    pub fn judge(&self, changes: &ChangeSet, origin: &Origin) -> Judgement {
        if changes.changes().is_empty() {
            return Judgement::default();
        }
        let programs =
            origin.command.as_ref().map(|text| inspect_command(text, &self.place).programs);
        let moves = Moves::find(changes);
        let mut findings = deletion::check(changes, &moves);
        for change in changes.leaves() {
            let by_path = || self.paths.check(&change.path, change.class, change.is_folder());
            findings.extend(match &programs {
                None => by_path().or_else(|| paths::off_limits(&change.path, change.class)),
                Some(_) if change.is_disposable() => None,
                Some(programs) => by_path().or_else(|| paths::managed(change, changes, programs)),
            });
            if change.class == PathClass::Ordinary {
                findings.extend(paths::risky_addition(change));
                findings.extend(content::check(change, &moves, origin.allow_broken_syntax));
            }
        }
        Judgement::new(findings)
    }
}
