//! Tells git's own files from refs. A branch may have any name, `hooks` and `config` too.

use toprope_types::RelPath;

/// The folders of `refs` by which it is known in a submodule's or a worktree's git folder.
const KINDS_OF_REF: &[&str] = &["heads", "notes", "remotes", "tags"];

/// Whether `path` lies among the refs of a repository, or among their logs.
pub(crate) fn is_ref(path: &RelPath) -> bool {
    start_of_refs(&names_in_git(path)).is_some()
}

/// Whether `path` is in a folder of hooks, and no sample.
pub(crate) fn is_live_hook(path: &RelPath) -> bool {
    let names = names_in_git(path);
    names[..start_of_refs(&names).unwrap_or(names.len())].iter().any(|name| name == "hooks")
        && !names.last().is_some_and(|name| name.ends_with(".sample"))
}

/// The names after `.git`, in lower case.
fn names_in_git(path: &RelPath) -> Vec<String> {
    let names = path.names().map(|name| name.to_ascii_lowercase());
    names.skip_while(|name| name != ".git").skip(1).collect()
}

/// A submodule or a worktree may be named `refs`, so below the top that name is not enough.
fn start_of_refs(names: &[String]) -> Option<usize> {
    (0..names.len()).filter(|at| names[*at] == "refs").find(|at| {
        let is_at_top = *at == 0 || names[..*at] == ["logs"];
        is_at_top || names.get(at + 1).is_some_and(|kind| KINDS_OF_REF.contains(&kind.as_str()))
    })
}
