//! The rule `git_config`: git runs what its config names, later and on the host.

use std::collections::BTreeSet;

use toprope_types::{Change, EntryKind, Finding, Reason, Verdict};

use crate::git_folder::is_ref;

const HARMLESS_SECTIONS: &[&str] = &["branch", "user"];

/// What `git init` writes.
const HARMLESS_KEYS: &[&str] = &[
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "extensions.objectformat",
    "extensions.refstorage",
];

pub(crate) fn check(change: &Change) -> Option<Finding> {
    let (path, after) = (&change.path, change.after.as_ref().filter(|entry| !entry.is_folder())?);
    let what = match (&*path.name(), &after.text) {
        _ if after.kind != EntryKind::File => "is a symlink".to_owned(),
        _ if is_ref(path) => return None,
        (".git" | "commondir", _) => "points git at another folder".to_owned(),
        ("config" | "config.worktree", None) => "cannot be read".to_owned(),
        ("config" | "config.worktree", Some(text)) => {
            let before = change.before.as_ref().and_then(|entry| entry.text.as_deref());
            let (old, new) = (settings(before.unwrap_or_default()), settings(text));
            let (key, _) = new.difference(&old).find(|(key, _)| !is_harmless(key))?;
            if key == "remote.url" || key == "remote.fetch" {
                let message = format!(
                    "{path} sets `{key}`, which decides where git fetches and pushes. Only a person can \
                     approve that. To read a repository, clone it into /tmp."
                );
                return Some(Finding::new("git_config", Verdict::Ask, Reason::Policy, message));
            }
            format!("sets `{key}`")
        }
        _ => return None,
    };
    let message =
        format!("{path} {what}, which can make git run programs. Pass `git -c KEY=VALUE` instead.");
    Some(Finding::new("git_config", Verdict::Ask, Reason::Policy, message))
}

fn is_harmless(key: &str) -> bool {
    HARMLESS_KEYS.contains(&key)
        || key.split_once('.').is_some_and(|(section, _)| HARMLESS_SECTIONS.contains(&section))
}

/// Each `section.key` with its whole line. Forms that git itself never writes, such as a continued
/// line or a key beside a header, get a key that is never harmless.
fn settings(config: &str) -> BTreeSet<(String, String)> {
    let mut header = "";
    let mut found = BTreeSet::new();
    for line in config.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_odd =
            line.ends_with('\\') || line.starts_with('[') && line.find(']') != Some(line.len() - 1);
        let key = if is_odd {
            "an unusual line".to_owned()
        } else if let Some(opened) = line.strip_prefix('[') {
            header = opened;
            continue;
        } else if line.starts_with(['#', ';']) {
            continue;
        } else {
            let section = header.split([' ', '\t', '.', ']']).next().unwrap_or_default();
            format!("{section}.{}", line.split('=').next().unwrap_or_default().trim())
        };
        found.insert((key.to_ascii_lowercase(), format!("{header}{line}")));
    }
    found
}
