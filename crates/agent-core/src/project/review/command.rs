//! Judging a command that another agent runs, by its text and by the paths that it names.

use std::path::Path;

use toprope_gate::Gate;
use toprope_safety::Touch;
use toprope_tools::{Error, View};
use toprope_types::{
    Change, ChangeSet, Entry, EntryKind, Finding, Globs, PathClass, Reason, RelPath, Verdict, quote,
};
use toprope_validate::{Judgement, Origin};

use crate::Project;
use crate::listing::files_below;

/// The most changes of one command that are foreseen. One that would make more needs a person.
const MAX_CHANGES: usize = 20_000;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// What the policy says of `text`, and the refusals of paths that no command may reach. Nothing is
/// known to isolate it, so what cannot be read needs a person.
pub(super) fn judge(
    text: &str,
    folder: &Path,
    gate: &Gate,
    project: &Project,
) -> (Judgement, Vec<Finding>) {
    let (view, policy) = (gate.view(), gate.policy().clone().unisolated(true));
    let folder = toprope_config::real_path(folder);
    let text = match folder == view.root() {
        true => text.to_owned(),
        false => format!("cd {}\n{text}", quote([folder.to_string_lossy()])),
    };
    let is_exposed = |path: &Path| {
        project.options.expose.iter().any(|it| path.starts_with(view.root().join(it)))
    };
    let (mut changes, mut refusals) = (Vec::new(), Vec::new());
    for (path, touch) in policy.touched(&text) {
        if touch == Touch::Read && is_exposed(&path) {
            continue;
        }
        let name = path.to_string_lossy();
        let resolved =
            if touch >= Touch::Move { view.resolve_link(&name) } else { view.resolve(&name) };
        match resolved {
            Ok(_) if changes.len() > MAX_CHANGES => {}
            Ok(path) => changes.extend(foreseen(path, touch, view)),
            // Commands may read what file tools may not: `.git`, and much of the machine.
            Err(toprope_sandbox::Error::Managed(_) | toprope_sandbox::Error::Outside(_))
                if touch == Touch::Read => {}
            Err(error) => refusals.extend(Error::from(error).refusal().cloned()),
        }
    }
    if changes.len() > MAX_CHANGES {
        let message = format!(
            "This would change over {MAX_CHANGES} files, which cannot all be checked. Take smaller \
             steps."
        );
        refusals.push(Finding::new("too_complex", Verdict::Ask, Reason::ResourceLimit, message));
    }
    let of_paths = policy.judge(&ChangeSet::new(changes), &Origin::command(&text));
    (policy.inspect(Some(&text), []).and(of_paths), refusals)
}

/// The changes that `touch` would make, with no content.
fn foreseen(path: RelPath, touch: Touch, view: &View) -> Vec<Change> {
    let change = |path: RelPath| {
        let mut file = Entry::new(EntryKind::File, 0o644);
        file.size = 1;
        let after = (touch != Touch::Delete).then(|| file.clone());
        let mut change = Change::new(path, Some(file), after);
        change.class = view.class(&change.path);
        change
    };
    // With one too many, the caller can tell that there are more.
    let (pattern, most) = (path.to_string(), MAX_CHANGES + 1);
    match (touch, view.is_folder(&path)) {
        (Touch::Read, _) => Vec::new(),
        (_, false) if view.size(&path).is_err() && pattern.contains(WILDCARDS) => {
            let is_plain = |above: &RelPath| !above.to_string().contains(WILDCARDS);
            let top = path.prefixes().take_while(is_plain).last().unwrap_or_default();
            let globs = Globs::rooted(&[pattern]).unwrap_or_default();
            files_below(view, &top, most, |file| globs.covers(file))
                .into_iter()
                .map(change)
                .collect()
        }
        (Touch::Move, false) if view.size(&path).is_err() => Vec::new(),
        (_, false) => vec![change(path)],
        // As `cp FILE FOLDER` does, it writes some file into it.
        (Touch::Write, true) if !path.is_root() => path.join("…").map(change).into_iter().collect(),
        (Touch::Move | Touch::Delete, true) if view.class(&path) == PathClass::Ordinary => {
            files_below(view, &path, most, |_| true).into_iter().map(change).collect()
        }
        _ => Vec::new(),
    }
}
