//! Judging what an action really changed.

use toprope_types::{Change, ChangeSet, Entry, Finding, PathClass, Reason, RelPath, Verdict};

use super::Policy;
use crate::moves::Moves;
use crate::{Judgement, Origin, additions, content, deletion, paths};

/// A file's text before and after a change that leaves text.
fn texts<'c>(change: &'c Change, moves: &Moves<'c>) -> Option<(&'c str, &'c str)> {
    let text = |entry: Option<&'c Entry>| entry?.text.as_deref();
    let after = text(change.after.as_ref())?;
    Some((text(moves.former(change)).unwrap_or_default(), after))
}

impl Policy {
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
            origin.command.as_ref().map(|text| self.inspector.text_of(text).programs.clone());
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
                findings.extend(self.check_additions(change, &moves));
                findings.extend(content::check(
                    change,
                    &moves,
                    origin.allow_broken_syntax || change.git.is_unmerged,
                    origin.command.is_some(),
                ));
                findings.extend(content::lost_secret(change, &origin.secrets));
            }
        }
        findings.iter_mut().for_each(|finding| {
            finding.message = origin.secrets.redact(&finding.message).into_owned()
        });
        self.judgement(findings)
    }

    /// Judges whether the changed files are those that the task means. `files_named` lists the
    /// workspace's files of a name.
    pub fn check_aim(
        &self,
        changes: &ChangeSet,
        files_named: &dyn Fn(&str) -> Vec<RelPath>,
    ) -> Judgement {
        self.judgement(self.task.iter().flat_map(|task| task.check_aim(changes, files_named)))
    }

    /// Notes what has landed, so that a script among it is inspected when a command starts it.
    pub fn remember_landing(&mut self, changes: &ChangeSet) {
        let moves = Moves::find(changes);
        for change in changes.leaves().filter(|change| change.class == PathClass::Ordinary) {
            self.task.iter_mut().for_each(|task| task.remember(&change.path));
            let path = change.path.absolute(&self.root);
            let is_ours = !change.git.had_new || self.inspector.knows(&path);
            if let Some((before, after)) = texts(change, &moves).filter(|_| is_ours) {
                self.inspector.remember(path, before, after);
            }
        }
    }

    /// The same for what a command that has run wrote outside the workspace, such as to `/tmp`.
    pub fn remember_command(&mut self, command: &str) {
        let inspection = self.inspector.command(command);
        for (path, text) in
            inspection.written.iter().filter(|(path, _)| !path.starts_with(&self.root))
        {
            self.inspector.remember(path.clone(), "", text);
        }
    }

    fn check_additions<'c>(&self, change: &'c Change, moves: &Moves<'c>) -> Vec<Finding> {
        let mut findings: Vec<_> =
            self.own.iter().filter_map(|rule| rule.check_path(&change.path)).collect();
        if let Some((before, after)) = texts(change, moves).filter(|_| !change.git.had_new) {
            let path = &change.path;
            findings
                .extend(self.own.iter().filter_map(|rule| rule.check_text(path, before, after)));
            findings.extend(additions::key(&path.to_string(), before, after));
            findings.extend(additions::code(&self.inspector, path, &self.root, before, after));
        }
        findings
    }

    /// Finds `git_discard` among the git commands that really ran, since a script or an alias can
    /// hide one from [`Self::inspect`]. It is left out if that found one, which a person has then seen,
    /// and if nothing was lost, as in a test suite's own repository or in a step of `git stash`.
    fn discarded_by_git(&self, changes: &ChangeSet, origin: &Origin) -> Option<Finding> {
        let discards = |text: &String| {
            self.inspector
                .command(text)
                .findings
                .iter()
                .find(|finding| finding.rule == "git_discard")
                .cloned()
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
    fn check_in_git<'c>(
        &self,
        changes: &'c ChangeSet,
        moves: &Moves<'c>,
        origin: &Origin,
    ) -> Vec<Finding> {
        let Some(in_git) = changes.in_git() else {
            let message = "What this puts into git's index or its commits cannot be read. Use plain \
                `git add` and `git commit`.";
            return vec![Finding::new("git_content", Verdict::Ask, Reason::Policy, message)];
        };
        let check = |change: &'c Change| {
            let has_text = change.after.as_ref().is_some_and(|after| after.text.is_some());
            let by_content = content::check(change, moves, origin.allow_broken_syntax, true)
                .filter(|_| has_text);
            let by_path = self.paths.check(&change.path, change.class, false);
            by_path.into_iter().chain(by_content).chain(self.check_additions(change, moves))
        };
        let mut findings: Vec<_> = in_git.iter().flat_map(check).collect();
        for finding in &mut findings {
            finding.message += " (The command changed it in git's index or in a commit.)";
        }
        findings
    }
}
