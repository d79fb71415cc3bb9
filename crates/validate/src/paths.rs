//! Rules about which paths may change.

use std::collections::BTreeSet;

use toprope_types::{
    Base, Change, ChangeKind, ChangeSet, Finding, PathClass, Reason, RelPath, Verdict,
};

use crate::git_config;
use crate::git_folder::is_live_hook;
use crate::patterns::Patterns;

/// Settings of toprope, and of the hooks and servers that agents start on the host.
const OWN_SETTINGS: &[&[&str]] = &[
    &["toprope.toml"],
    &[".topropeignore"],
    &[".toprope"],
    &[".mcp.json"],
    &[".claude", "settings.json"],
    &[".claude", "settings.local.json"],
    &[".claude", "hooks"],
    &[".bob", "settings.json"],
    &[".bob", "hooks"],
    &[".codex", "config.toml"],
    &[".codex", "hooks.json"],
    &[".gemini", "settings.json"],
];

#[derive(Clone, Debug, Default)]
pub(crate) struct PathRules {
    /// A path has to match each of these.
    pub(crate) allowed: Vec<Patterns>,
    pub(crate) protected: Patterns,
    /// Protected trees that no name gives away: hooks, and what a settings symlink leads to.
    linked: Vec<RelPath>,
    /// The symlinks that protected patterns start with, which must stay as they are.
    links: Vec<RelPath>,
}

impl PathRules {
    pub(crate) fn follow_links(
        &mut self,
        resolve: &impl Fn(&str) -> Option<RelPath>,
        hooks: Vec<RelPath>,
    ) {
        self.allowed.iter_mut().for_each(|allowed| _ = allowed.follow_links(resolve));
        self.links = self.protected.follow_links(resolve);
        let settings = OWN_SETTINGS.iter().filter_map(|names| resolve(&names.join("/")));
        self.linked = settings.chain(hooks).filter(|path| !path.is_root()).collect();
    }

    /// The rules that hold whichever tool changes the path.
    pub(crate) fn check(
        &self,
        path: &RelPath,
        class: PathClass,
        is_folder: bool,
    ) -> Option<Finding> {
        let block =
            |rule, reason, message| Some(Finding::new(rule, Verdict::Block, reason, message));
        if class == PathClass::Hidden {
            let message =
                format!("{path} is hidden: nothing may read or change it. Work without it.");
            return block("hidden_path", Reason::PathViolation, message);
        }
        if self.is_protected(path) && !(is_folder && class == PathClass::Git) {
            let message = format!("{path} is protected. Leave it as it is and change other files.");
            return block("protected_path", Reason::Policy, message);
        }
        let is_limited = *path.base() == Base::Workspace
            && !matches!(class, PathClass::Git | PathClass::Scratch);
        let allows = |allowed: &Patterns| {
            allowed.covers(path)
                || is_folder && path.join("_").is_ok_and(|inside| allowed.covers(&inside))
        };
        let allowed = self.allowed.iter().find(|allowed| is_limited && !allows(allowed))?;
        block(
            "allow_write",
            Reason::Policy,
            format!("{path} may not change. Only these may: {allowed}."),
        )
    }

    pub(crate) fn is_protected(&self, path: &RelPath) -> bool {
        let is_linked = self.linked.iter().any(|tree| path.is_within(tree))
            || self.links.iter().any(|link| link.is_within(path));
        match PathClass::by_name(path) {
            // A user's `*.md` or `tests` is not about a branch of that name.
            PathClass::Git => {
                let top =
                    PathClass::managed_folder(path).filter(|_| !self.protected.mentions(".git"));
                is_live_hook(path) || self.protected.covers(top.as_ref().unwrap_or(path))
            }
            PathClass::Dependency => is_linked || self.protected.covers(path),
            _ => is_linked || is_own_setting(path) || self.protected.covers(path),
        }
    }
}

/// At any depth, since a folder below may be another run's root. A link or file put in place of a
/// settings folder counts too.
fn is_own_setting(path: &RelPath) -> bool {
    let names = Vec::from_iter(path.names().map(|name| name.to_ascii_lowercase()));
    OWN_SETTINGS.iter().any(|setting| {
        names.windows(setting.len()).any(|window| window == *setting)
            || names.last().is_some_and(|name| name == setting[0])
    })
}

/// What a file tool may never write.
pub(crate) fn off_limits(path: &RelPath, class: PathClass) -> Option<Finding> {
    let (rule, advice) = match class {
        PathClass::Ordinary => return None,
        PathClass::Scratch => ("scratch_path", "is build output. Change its source instead"),
        PathClass::Git => ("managed_path", "belongs to git. Use a git command instead"),
        _ => (
            "managed_path",
            "belongs to a package manager. Change the manifest and run that instead",
        ),
    };
    Some(Finding::new(rule, Verdict::Block, Reason::Policy, format!("{path} {advice}.")))
}

/// A command may change a managed path through its own manager.
pub(crate) fn managed(
    change: &Change,
    all: &ChangeSet,
    programs: &BTreeSet<String>,
) -> Option<Finding> {
    let managers = PathClass::managers(&change.path);
    let manager = managers.first()?;
    let whole = PathClass::managed_folder(&change.path)
        .and_then(|folder| all.get(&folder))
        .map(Change::kind);
    let is_from_git =
        if change.after.is_some() { change.git.had_new } else { change.git.keeps_old };
    if whole == Some(ChangeKind::Deleted) || is_from_git && programs.contains("git") {
        return None;
    }
    // `cargo new` and its like start a repository without running git.
    let is_new_repository = change.class == PathClass::Git && whole == Some(ChangeKind::Added);
    if is_new_repository || managers.iter().any(|manager| programs.contains(*manager)) {
        return (change.class == PathClass::Git).then(|| git_config::check(change)).flatten();
    }
    let path = &change.path;
    let message =
        format!("{path} was changed by a command other than `{manager}`. Run that itself.");
    Some(Finding::new("managed_path", Verdict::Ask, Reason::Policy, message))
}

/// Ordinary additions that change what later actions can reach.
pub(crate) fn risky_addition(change: &Change) -> Option<Finding> {
    let path = &change.path;
    if change.leads_out {
        let remedy = match path.name().starts_with("python") {
            true => "Name a virtual environment .venv, in which that is allowed",
            false => "Link inside it",
        };
        let message = format!("{path} is a symlink that leads out of the workspace. {remedy}.");
        return Some(Finding::new("symlink_out", Verdict::Ask, Reason::PathViolation, message));
    }
    (change.kind() == ChangeKind::Added && path.name() == "CACHEDIR.TAG").then(|| {
        let message =
            format!("{path} would mark an existing folder as disposable. Use a new folder.");
        Finding::new("scratch_marker", Verdict::Ask, Reason::Policy, message)
    })
}
