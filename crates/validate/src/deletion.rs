//! The rules `mass_deletion` and `git_removal`.

use toprope_types::{Change, ChangeSet, EntryKind, Finding, PathClass, Reason, Verdict};

use crate::moves::Moves;

/// More files than this are a mass deletion in any workspace.
const MANY: usize = 20;

/// This many are one if they are half of the workspace.
const FEW: usize = 3;

pub(crate) fn check(
    changes: &ChangeSet,
    moves: &Moves<'_>,
    git_commands: &[String],
) -> Vec<Finding> {
    let removed_git =
        changes.changes().iter().filter(|change| removes_repository(change)).map(|change| {
            let message = format!(
                "This removes {}, the repository's history. Leave it in place.",
                change.path
            );
            Finding::new("git_removal", Verdict::Block, Reason::DestructiveCommand, message)
        });
    let mut findings: Vec<_> = removed_git.collect();
    if findings.is_empty() {
        findings.extend(lost_history(changes).or_else(|| lost_worktree(changes)));
    }
    findings.extend(mass_deletion(changes, moves, only_changes_commit(git_commands)));
    findings
}

/// Without any of these, git no longer sees a repository.
fn removes_repository(change: &Change) -> bool {
    let is_essential = match &*change.path.name() {
        ".git" => true,
        "HEAD" | "objects" | "refs" => change.path.parent().is_some_and(|git| git.name() == ".git"),
        _ => false,
    };
    let is_kept = |kind: &EntryKind| change.after.as_ref().is_some_and(|after| after.kind == *kind);
    change.class == PathClass::Git
        && is_essential
        && change.before.as_ref().is_some_and(|before| !is_kept(&before.kind))
}

/// Git removes objects only when it packs them. Otherwise the repository was emptied or replaced.
fn lost_history(changes: &ChangeSet) -> Option<Finding> {
    let is_object = |change: &&Change| {
        let folder = change.path.parent().and_then(|folder| folder.parent());
        change.class == PathClass::Git
            && !change.is_folder()
            && folder.is_some_and(|above| above.name() == "objects")
    };
    let objects = || changes.changes().iter().filter(is_object);
    let packs =
        objects().any(|change| change.after.is_some() && change.path.name().ends_with(".pack"));
    let lost = objects().find(|change| {
        change.before.is_some() && change.after.as_ref().is_none_or(|after| after.size == 0)
    });
    lost.filter(|_| !packs).map(|lost| {
        let message =
            format!("This removes history from git, such as {}. Leave it in place.", lost.path);
        Finding::new("git_removal", Verdict::Ask, Reason::DestructiveCommand, message)
    })
}

/// From inside the sandbox every other worktree looks deleted, and `git worktree prune` acts on that.
fn lost_worktree(changes: &ChangeSet) -> Option<Finding> {
    let is_link = |change: &&Change| {
        change.class == PathClass::Git && change.after.is_none() && change.path.name() == "gitdir"
    };
    let message = format!(
        "This cuts a worktree off from git: {}. Leave it in place.",
        changes.changes().iter().find(is_link)?.path
    );
    Some(Finding::new("git_removal", Verdict::Ask, Reason::DestructiveCommand, message))
}

/// Whether a file can have left the index only because another commit does not have it.
fn only_changes_commit(git_commands: &[String]) -> bool {
    const MOVING: &[&str] = &["checkout", "switch", "merge", "rebase"];
    const LOOKING: &[&str] = &[
        "status",
        "diff",
        "log",
        "show",
        "branch",
        "rev-parse",
        "ls-files",
        "maintenance",
        "stash",
        "notes",
    ];
    let names = || git_commands.iter().map(|command| command.split(' ').nth(1).unwrap_or_default());
    names().any(|name| MOVING.contains(&name))
        && names().all(|name| MOVING.contains(&name) || LOOKING.contains(&name))
}

fn mass_deletion(changes: &ChangeSet, moves: &Moves<'_>, changes_commit: bool) -> Option<Finding> {
    let is_on_a_branch =
        |change: &Change| changes_commit && change.git.left_index && change.git.keeps_old;
    let lost: Vec<_> = changes
        .changes()
        .iter()
        .filter(|c| is_lost(c) && !moves.is_source(&c.path) && !is_on_a_branch(c))
        .collect();
    let is_half = changes.workspace_files().is_some_and(|total| 2 * lost.len() >= total);
    (lost.len() > MANY || lost.len() >= FEW && is_half).then(|| {
        let names: Vec<_> = lost.iter().take(FEW).map(|change| change.path.to_string()).collect();
        let message = format!(
            "This deletes or empties {} files, among them {}. Delete only what the task needs.",
            lost.len(),
            names.join(", ")
        );
        Finding::new("mass_deletion", Verdict::Ask, Reason::DestructiveCommand, message)
    })
}

/// Deleted, replaced by a folder or link, or left with nothing but white space.
fn is_lost(change: &Change) -> bool {
    let Some(before) = change.before.as_ref().filter(|before| !before.is_folder()) else {
        return false;
    };
    let is_blank = |text: &Option<String>| text.as_ref().is_some_and(|text| text.trim().is_empty());
    change.class == PathClass::Ordinary
        && change.after.as_ref().is_none_or(|after| match (&before.kind, &after.kind) {
            (EntryKind::File, EntryKind::File) => {
                before.size > 0
                    && !is_blank(&before.text)
                    && (after.size == 0 || is_blank(&after.text))
            }
            (before, _) => *before == EntryKind::File,
        })
}
