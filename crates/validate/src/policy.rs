//! The policy's settings, and the questions that it answers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toprope_safety::{Place, inspect_command};
use toprope_types::{
    Change, ChangeSet, CommandRules, Finding, Globs, InvalidGlob, PathClass, Reason, RelPath,
    Rules, Secrets, Verdict,
};

use crate::moves::Moves;
use crate::paths::PathRules;
use crate::patterns::Patterns;
use crate::{CompiledRule, InvalidRule, Judgement, allowlist, content, deletion, paths};

/// The rules of one workspace.
#[derive(Clone, Debug)]
pub struct Policy {
    root: PathBuf,
    place: Place,
    paths: PathRules,
    commands: CommandRules,
    rules: Rules,
    own: Vec<CompiledRule>,
}

/// What made a change set.
#[derive(Clone, Debug)]
pub struct Origin {
    command: Option<String>,
    git_commands: Vec<String>,
    allow_broken_syntax: bool,
    secrets: Arc<Secrets>,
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

impl Policy {
    /// The default rules for the workspace at `root`, an absolute path.
    pub fn new(root: impl Into<PathBuf>, home: Option<PathBuf>) -> Self {
        let root = root.into();
        Self {
            place: Place::new(&root, home),
            root,
            paths: PathRules::default(),
            commands: CommandRules::default(),
            rules: Rules::default(),
            own: Vec::new(),
        }
    }

    /// Lets only ordinary files that match change. With no pattern, all may. A second call
    /// narrows the first.
    pub fn allow_write<S: AsRef<str>>(mut self, patterns: &[S]) -> Result<Self, InvalidGlob> {
        let patterns = Patterns::new(self.relative(patterns), Globs::rooted)?;
        self.paths.allowed.extend(Some(patterns).filter(|patterns| !patterns.is_empty()));
        Ok(self)
    }

    /// Lets nothing that matches change.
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

    /// Judges a whole file, as if it were about to run.
    pub fn check_file(&self, path: &Path, text: &str) -> Judgement {
        let path = RelPath::new(path).unwrap_or_default();
        self.judgement(self.own.iter().filter_map(|rule| rule.check_text(&path, "", text)))
    }

    fn judgement(&self, findings: impl IntoIterator<Item = Finding>) -> Judgement {
        Judgement::new(findings.into_iter().filter_map(|finding| self.rules.weigh(finding)))
    }

    /// Treats these folders, given as absolute paths, like the workspace. `allow_write` is not about them.
    pub fn added_folders(self, folders: Vec<PathBuf>) -> Self {
        Self { place: self.place.with_added(folders), ..self }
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

    /// The objection to starting these words directly, if there is one.
    pub fn check_direct(&self, argv: &[String]) -> Option<Finding> {
        allowlist::check(&self.commands, argv)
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
        let starts = Vec::from_iter(command.map(str::to_owned));
        let own = self.own.iter().filter_map(|rule| rule.check_command(&starts));
        self.judgement(of_command.chain(own).chain(writes.into_iter().filter_map(of_path)))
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
        let mut programs =
            origin.command.as_ref().map(|text| inspect_command(text, &self.place).programs);
        if let Some(programs) = programs.as_mut().filter(|_| !origin.git_commands.is_empty()) {
            programs.insert("git".to_owned());
        }
        let moves = Moves::find(changes);
        let mut findings = deletion::check(changes, &moves, &origin.git_commands);
        findings.extend(self.discarded_by_git(changes, origin));
        findings.extend(self.check_in_git(changes, &moves, origin));
        for change in changes.leaves() {
            let by_path = || self.paths.check(&change.path, change.class, change.is_folder());
            findings.extend(match &programs {
                None => by_path().or_else(|| paths::off_limits(&change.path, change.class)),
                Some(_) if change.is_disposable() => None,
                Some(programs) => by_path().or_else(|| paths::managed(change, changes, programs)),
            });
            if change.class == PathClass::Ordinary {
                findings.extend(paths::risky_addition(change));
                findings.extend(self.own.iter().filter_map(|rule| rule.check_change(change)));
                findings.extend(content::check(
                    change,
                    &moves,
                    origin.allow_broken_syntax || change.git.is_unmerged,
                ));
                findings.extend(content::lost_secret(change, &origin.secrets));
            }
        }
        findings.iter_mut().for_each(|finding| {
            finding.message = origin.secrets.redact(&finding.message).into_owned()
        });
        self.judgement(findings)
    }

    /// A script or an alias can hide such a command from [`Self::inspect`], whose finding a person
    /// has seen if there was one. In a test suite's own repository, or as a step of `git stash`, it loses
    /// nothing.
    fn discarded_by_git(&self, changes: &ChangeSet, origin: &Origin) -> Option<Finding> {
        let discards = |text: &String| {
            inspect_command(text, &self.place)
                .findings
                .into_iter()
                .find(|finding| finding.rule == "git_discard")
        };
        let takes_away = |change: &Change| {
            change.class == PathClass::Ordinary
                && change.before.is_some()
                && !change.is_folder()
                && !change.git.keeps_old
        };
        let is_open = changes.changes().iter().any(takes_away)
            && !origin.git_commands.is_empty()
            && origin.command.as_ref().and_then(discards).is_none();
        origin.git_commands.iter().filter(|_| is_open).find_map(discards)
    }

    /// What went into git alone is judged as a write to its path.
    fn check_in_git(
        &self,
        changes: &ChangeSet,
        moves: &Moves<'_>,
        origin: &Origin,
    ) -> Vec<Finding> {
        let Some(in_git) = changes.in_git() else {
            let message = "What this puts into git's index or its commits cannot be read. Use plain \
                `git add` and `git commit`.";
            return vec![Finding::new("git_content", Verdict::Ask, Reason::Policy, message)];
        };
        let check = |change: &Change| {
            let has_text = change.after.as_ref().is_some_and(|after| after.text.is_some());
            let by_content =
                || content::check(change, moves, origin.allow_broken_syntax).filter(|_| has_text);
            let mut finding =
                self.paths.check(&change.path, change.class, false).or_else(by_content)?;
            finding.message += " (The command changed it in git's index or in a commit.)";
            Some(finding)
        };
        in_git.iter().filter_map(check).collect()
    }
}
