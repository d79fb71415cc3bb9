//! The proposal that takes a run's change sets back, and leaves every later edit alone.

mod repository;

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::io;
use std::path::PathBuf;

use cap_std::fs::Dir;
use toprope_types::{Change, ChangeSet, Entry, EntryKind, PathClass, RelPath};

use crate::disk::{self, Detail};
use crate::journal::{self, GitStates, Journal};
use crate::proposal::Contents;
use crate::tree::Tree;
use crate::{Proposal, landing};

/// What taking back some change sets comes to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reversal {
    /// What can go back.
    pub proposal: Proposal,
    /// What cannot, because it has changed since. A `.git` stands for its refs, `HEAD` and index.
    pub conflicts: Vec<RelPath>,
}

/// A path as it is, and as it is to be.
struct Plan {
    present: Option<Entry>,
    wanted: Option<Entry>,
    /// Where the content of `wanted` is saved.
    saved: PathBuf,
}

struct Planner<'r> {
    records: &'r Dir,
    tree: Tree,
    paths: BTreeMap<RelPath, Plan>,
    conflicts: BTreeSet<RelPath>,
    /// The fingerprint that each `.git` would have, after what is planned so far.
    repositories: BTreeMap<RelPath, String>,
}

/// Takes back the records `ids` in `records`, which are in the order in which they landed: the
/// last `count` that are not taken back already.
pub(crate) fn reversal(
    tree: &Tree,
    records: Dir,
    ids: &[String],
    count: usize,
) -> io::Result<Reversal> {
    let (paths, conflicts, repositories) = Default::default();
    let (mut planner, mut left) =
        (Planner { records: &records, tree: tree.clone(), paths, conflicts, repositories }, count);
    for id in ids.iter().rev() {
        let dir = records.open_dir(id)?;
        let Some(journal) = Journal::read(&dir)?.filter(|_| left > 0) else { break };
        planner.tree =
            planner.tree.reaching(journal.changes.iter().map(|change| change.path.base()))?;
        left -= usize::from(planner.take_back(
            id,
            &journal.changes,
            &journal::read_git_states(&dir)?,
        )?);
    }
    planner.keep_what_is_in_use()?;

    let Planner { paths, conflicts, .. } = planner;
    let (mut changes, mut names) = (Vec::new(), BTreeMap::new());
    for (path, Plan { present, mut wanted, saved }) in paths {
        let is_closed =
            present.as_ref().is_some_and(|folder| folder.is_folder() && folder.mode & 0o200 == 0);
        if disk::is_same(present.as_ref(), wanted.as_ref()) && !is_closed {
            continue;
        }
        if let Some(file) = wanted
            .as_mut()
            .filter(|entry| entry.kind == EntryKind::File && detail(&path) == Detail::Text)
        {
            file.text =
                disk::entry(&records, saved.as_os_str(), Detail::Text)?.and_then(|old| old.text);
        }
        changes.push(Change::new(path.clone(), present, wanted));
        names.insert(path, saved);
    }
    if changes.iter().all(|change| disk::is_same(change.before.as_ref(), change.after.as_ref())) {
        changes.clear();
    }
    let proposal = Proposal::new(ChangeSet::new(changes), Contents::Saved { dir: records, names });
    Ok(Reversal { proposal, conflicts: conflicts.into_iter().collect() })
}

fn detail(path: &RelPath) -> Detail {
    if PathClass::managed_folder(path).is_some() { Detail::Hash } else { Detail::Text }
}

impl Planner<'_> {
    fn plan(&mut self, path: &RelPath) -> io::Result<&mut Plan> {
        Ok(match self.paths.entry(path.clone()) {
            btree_map::Entry::Occupied(plan) => plan.into_mut(),
            btree_map::Entry::Vacant(place) => {
                let present = self.tree.entry(path, detail(path))?;
                place.insert(Plan { wanted: present.clone(), present, saved: PathBuf::new() })
            }
        })
    }

    /// False if the change set had been taken back already.
    fn take_back(&mut self, id: &str, changes: &[Change], states: &GitStates) -> io::Result<bool> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, change) in changes.iter().enumerate() {
            let git =
                PathClass::managed_folder(&change.path).filter(|_| change.class == PathClass::Git);
            groups
                .entry(git)
                .or_default()
                .push((change, [id.into(), journal::old_name(index)].iter().collect()));
        }
        let (files, mut is_new, mut is_tied) =
            (groups.remove(&None).unwrap_or_default(), false, false);
        for (git, group) in groups.into_iter().filter_map(|(git, group)| Some((git?, group))) {
            // The files of a checkout or a stash make no sense without git's part of it.
            let moves_files = group.iter().any(|(change, _)| {
                let is_in_logs = change.path.names().any(|name| name == "logs");
                change.path.name() == "stash"
                    || change.path.name() == "HEAD" && !is_in_logs && change.before.is_some()
            });
            let (part, was_new) =
                self.part_of_repository(&git, group, states.get(&git.to_string()))?;
            (is_new, is_tied) =
                (is_new || was_new, is_tied || moves_files && self.conflicts.contains(&git));
            part.into_iter()
                .try_for_each(|(change, saved)| self.revert(change, saved).map(drop))?;
        }
        // Where a moved file cannot go back to its old name, it stays at the new one.
        let (removed, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(change, _)| change.after.is_none());
        let mut stranded = Vec::new();
        for (change, saved) in removed.into_iter().chain(others) {
            let digest =
                |entry: &Option<Entry>| entry.as_ref().filter(|entry| entry.size > 0)?.digest;
            if is_tied || digest(&change.after).is_some_and(|moved| stranded.contains(&moved)) {
                self.conflicts.extend((!change.is_folder()).then(|| change.path.clone()));
                continue;
            }
            is_new |= self.revert(change, saved)?;
            stranded.extend(
                digest(&change.before)
                    .filter(|_| change.after.is_none() && self.conflicts.contains(&change.path)),
            );
        }
        Ok(is_new)
    }

    fn children(&self, folder: &RelPath) -> io::Result<Vec<RelPath>> {
        let names = disk::list(&self.tree.folder(folder)?)?;
        Ok(names.into_iter().filter_map(|(name, _)| folder.join(name).ok()).collect())
    }

    /// False if the path is as it was before the change.
    fn revert(&mut self, change: &Change, saved: PathBuf) -> io::Result<bool> {
        let plan = self.plan(&change.path)?;
        if disk::is_same(plan.wanted.as_ref(), change.before.as_ref()) {
            self.conflicts.remove(&change.path);
            return Ok(false);
        } else if !landing::is_as_left(plan.wanted.as_ref(), change) {
            self.conflicts.extend((!change.is_folder()).then(|| change.path.clone()));
            return Ok(true);
        }
        // A mode that the user has set since stays.
        let own_mode = plan
            .wanted
            .as_ref()
            .zip(change.after.as_ref())
            .filter(|(now, left)| now.mode != left.mode)
            .map(|(now, _)| now.clone());
        (plan.wanted, plan.saved) = (change.before.clone(), saved);
        if let Some((wanted, now)) =
            plan.wanted.as_mut().zip(own_mode).filter(|(wanted, now)| wanted.kind == now.kind)
        {
            wanted.mode = now.mode;
        }
        Ok(true)
    }

    /// A folder that holds something else stays, and a file comes back only where a folder can be.
    fn keep_what_is_in_use(&mut self) -> io::Result<()> {
        let is_folder = |entry: &Option<Entry>| entry.as_ref().is_some_and(Entry::is_folder);
        let changed: Vec<_> = self.paths.keys().cloned().collect();
        for path in changed.iter().rev() {
            let plan = self.plan(path)?;
            if is_folder(&plan.present) && !is_folder(&plan.wanted) {
                let stays = |inner: &RelPath| {
                    self.paths.get(inner).is_none_or(|plan| plan.wanted.is_some())
                };
                if self.children(path)?.iter().any(stays) {
                    self.give_up(path)?;
                }
            }
        }
        for path in changed {
            let plan = self.plan(&path)?;
            if plan.wanted.is_none() || disk::is_same(plan.present.as_ref(), plan.wanted.as_ref()) {
                continue;
            }
            let mut has_place = self.tree.top(&path).is_ok();
            for above in path.prefixes().filter(|above| !above.is_root() && *above != path) {
                let wanted = &mut self.plan(&above)?.wanted;
                has_place = has_place
                    && wanted
                        .get_or_insert_with(|| Entry::new(EntryKind::Folder, 0o755))
                        .is_folder();
            }
            if !has_place {
                self.give_up(&path)?;
            }
        }
        Ok(())
    }

    fn give_up(&mut self, path: &RelPath) -> io::Result<()> {
        let plan = self.plan(path)?;
        let lost = std::mem::replace(&mut plan.wanted, plan.present.clone());
        self.conflicts.extend(lost.filter(|lost| !lost.is_folder()).map(|_| path.clone()));
        Ok(())
    }
}
