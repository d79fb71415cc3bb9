//! Which changes to a `.git` can go back without breaking what the user has done there since.

use std::io;
use std::path::PathBuf;

use toprope_types::{Change, Entry, PathClass, RelPath};

use super::Planner;
use crate::{disk, git, landing};

fn is_object(change: &Change) -> bool {
    change.class == PathClass::Git
        && change
            .path
            .names()
            .take_while(|name| name != "refs" && name != "logs")
            .any(|name| name == "objects")
}

impl Planner<'_> {
    /// Whether the refs that are to come back still lead to objects, and nobody has given a
    /// repository that is to go hooks of their own.
    fn is_safe_to_revert(
        &self,
        git: &RelPath,
        group: &[(&Change, PathBuf)],
        was_started: bool,
    ) -> bool {
        let is_ref = |change: &Change| {
            let is_named =
                change.path.names().any(|name| matches!(&*name, "refs" | "packed-refs" | "HEAD"));
            is_named
                && change.before.is_some()
                && change.path.names().all(|name| name != "logs" && name != "modules")
        };
        let refs = group.iter().filter(|(change, _)| is_ref(change));
        let texts: Vec<_> =
            refs.filter_map(|(_, saved)| disk::read(self.records, saved, 64 << 20).ok()).collect();
        let brings_objects =
            group.iter().any(|(change, _)| is_object(change) && change.after.is_none());
        let hooks =
            git.join("hooks").ok().and_then(|hooks| self.children(&hooks).ok()).unwrap_or_default();
        let has_own_hooks = was_started && hooks.iter().any(|hook| !self.paths.contains_key(hook));
        !has_own_hooks && (brings_objects || git::has_targets(&self.tree, git, &texts))
    }

    /// The changes to a `.git` that may go back, and whether any is not back yet.
    ///
    /// Refs, `HEAD` and the index go together or not at all. No object is removed, unless with a
    /// repository that the run started and nobody has used since.
    pub(super) fn part_of_repository<'c>(
        &mut self,
        git: &RelPath,
        mut group: Vec<(&'c Change, PathBuf)>,
        states: Option<&(String, String)>,
    ) -> io::Result<(Vec<(&'c Change, PathBuf)>, bool)> {
        let now = match self.repositories.remove(git) {
            Some(planned) => planned,
            None => git::fingerprint(&self.tree, git)?.to_string(),
        };
        let (mut can_go, mut is_back) = (states.is_none_or(|(_, after)| *after == now), true);
        // The fingerprint vouches for the index, whose bytes change whenever git looks at the files.
        let is_vouched = |change: &Change| {
            states.is_some() && change.path.name() == "index" && !change.is_folder()
        };
        for (change, _) in
            group.iter().filter(|(change, _)| !is_object(change) && !is_vouched(change))
        {
            let wanted = self.plan(&change.path)?.wanted.as_ref();
            can_go &= landing::is_as_left(wanted, change);
            is_back &= disk::is_same(wanted, change.before.as_ref());
        }
        let was_started =
            group.iter().any(|(change, _)| change.path == *git && change.before.is_none());
        can_go = can_go && self.is_safe_to_revert(git, &group, was_started);
        is_back &= states.is_none_or(|(before, _)| *before == now);
        _ = if can_go || is_back {
            self.conflicts.remove(git)
        } else {
            self.conflicts.insert(git.clone())
        };
        self.repositories.insert(
            git.clone(),
            states.filter(|_| can_go).map_or(now, |(before, _)| before.clone()),
        );

        if can_go && was_started {
            self.remove_all(git, 0)?;
            return Ok((Vec::new(), true));
        }
        group.retain(|(change, _)| if is_object(change) { change.after.is_none() } else { can_go });
        for (change, _) in group.iter().filter(|(change, _)| is_vouched(change)) {
            self.plan(&change.path)?.wanted.clone_from(&change.after);
        }
        Ok((group, !is_back))
    }

    fn remove_all(&mut self, path: &RelPath, depth: usize) -> io::Result<()> {
        let plan = self.plan(path)?;
        plan.wanted = None;
        if plan.present.as_ref().is_some_and(Entry::is_folder) && depth < disk::MAX_DEPTH {
            for inner in self.children(path)? {
                self.remove_all(&inner, depth + 1)?;
            }
        }
        let below =
            self.paths.range_mut(path.clone()..).take_while(|(inner, _)| inner.is_within(path));
        below.filter(|_| depth == 0).for_each(|(_, plan)| plan.wanted = None);
        Ok(())
    }
}
