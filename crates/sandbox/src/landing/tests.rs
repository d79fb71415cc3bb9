//! Stops a landing after each of its steps, as a crash would.
#![allow(clippy::disallowed_methods, reason = "tests set up real files")]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use super::*;
use crate::{Staging, Workspace};

fn snapshot(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        if metadata.is_dir() {
            found.extend(snapshot(&path));
        }
        let content =
            (fs::read_link(&path).ok(), metadata.is_file().then(|| fs::read(&path).unwrap()));
        found.insert(path, format!("{:o} {content:?}", metadata.permissions().mode()));
    }
    found
}

/// A workspace, and a proposal with every kind of change, written as an overlay would leave it.
fn fixture(root: &Path, state: &Path) -> (Workspace, Proposal) {
    fs::create_dir_all(root.join("was-folder/deep")).unwrap();
    for name in ["edited", "chmod", "was-file", "to-link", "was-folder/deep/gone"] {
        fs::write(root.join(name), name).unwrap();
    }
    symlink("edited", root.join("was-link")).unwrap();
    fs::set_permissions(root.join("was-folder/deep"), fs::Permissions::from_mode(0o555)).unwrap();
    let workspace = Workspace::open(root, state).unwrap();
    let mut stage = workspace.stage();
    let upper = stage.site(Staging::Overlay, Default::default()).unwrap().folders.remove(0).layer;
    fs::create_dir_all(upper.join("was-file/new")).unwrap();
    for name in ["edited", "was-folder", "was-link", "was-file/new/added"] {
        fs::write(upper.join(name), "new").unwrap();
    }
    fs::write(upper.join("chmod"), "chmod").unwrap();
    fs::set_permissions(upper.join("chmod"), fs::Permissions::from_mode(0o700)).unwrap();
    symlink("edited", upper.join("to-link")).unwrap();
    fs::set_permissions(upper.join("was-file/new"), fs::Permissions::from_mode(0o500)).unwrap();
    let proposal = stage.seal().unwrap();
    (workspace, proposal)
}

fn crash_after(workspace: &Workspace, proposal: &Proposal, count: usize) -> usize {
    let (view, tree) = (workspace.view(), &workspace.view().0.tree);
    let state = view.0.state.lock(tree).unwrap();
    let landing = Landing::begin(view, tree, &state, proposal, "run").unwrap();
    let steps = steps::order(&landing.changes);
    steps.iter().take(count).for_each(|step| landing.apply(*step).unwrap());
    steps.len()
}

#[test]
fn a_crash_after_any_step_is_rolled_back() {
    // /dev/shm is usually another file system, where files move by copying.
    let states =
        [std::env::temp_dir(), "/dev/shm".into()].into_iter().filter(|folder| folder.is_dir());
    for states in states {
        for count in 0.. {
            let (root, state) =
                (tempfile::tempdir().unwrap(), tempfile::tempdir_in(&states).unwrap());
            let (workspace, proposal) = fixture(root.path(), state.path());
            let before = snapshot(root.path());
            let total = crash_after(&workspace, &proposal, count);
            assert_eq!(snapshot(root.path()) == before, count == 0);

            Workspace::open(root.path(), state.path()).unwrap();
            assert_eq!(snapshot(root.path()), before, "after {count} steps");
            if count == total {
                break;
            }
        }
    }
}

#[test]
fn a_roll_back_keeps_an_edit_made_since_the_crash() {
    let (root, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (workspace, proposal) = fixture(root.path(), state.path());
    crash_after(&workspace, &proposal, usize::MAX);
    fs::write(root.path().join("edited"), "by the user").unwrap();

    Workspace::open(root.path(), state.path()).unwrap();
    assert_eq!(fs::read_to_string(root.path().join("edited")).unwrap(), "by the user");
    assert_eq!(fs::read_to_string(root.path().join("was-file")).unwrap(), "was-file");
}

#[test]
fn landing_then_undoing_changes_nothing() {
    let (root, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (workspace, proposal) = fixture(root.path(), state.path());
    let before = snapshot(root.path());
    workspace.land(&proposal, "run").unwrap();
    let after = snapshot(root.path());
    assert_eq!(fs::read_to_string(root.path().join("was-file/new/added")).unwrap(), "new");

    workspace.land(&workspace.reversal("run", None).unwrap().proposal, "undo").unwrap();
    assert_eq!(snapshot(root.path()), before);
    workspace.land(&workspace.reversal("undo", None).unwrap().proposal, "redo").unwrap();
    assert_eq!(snapshot(root.path()), after);
}
