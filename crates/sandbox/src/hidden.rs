//! The hidden paths as a command meets them: which are masked, and what they hold.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Instant;

use toprope_types::{Environment, PathClass, RelPath, Secrets, Text};

use crate::census::Census;
use crate::stamp::{Kind, Stamp};
use crate::{View, disk, git};

/// What is read of the hidden files: the shortest first, as those are where keys are kept.
const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 4 << 20;

/// What a view has learnt about them so far.
#[derive(Debug, Default)]
pub(crate) struct Hidden {
    pub(crate) census: Census,
    pub(crate) untracked: git::Untracked,
    /// The files whose values have been taken, as they were then.
    read: BTreeMap<RelPath, Stamp>,
    /// Only ever added to.
    values: Arc<Secrets>,
    /// The same, with whole lines.
    lines: Arc<Secrets>,
    /// Whether commands can read every hidden file.
    is_unmasked: bool,
}

/// The hidden paths at the start of a command.
pub(crate) struct Masks {
    /// All of them, with symlinks followed.
    pub(crate) hidden: Vec<RelPath>,
    /// Those that are not exposed.
    pub(crate) masked: Vec<RelPath>,
    /// What to remove from its output.
    pub(crate) secrets: Arc<Secrets>,
}

impl View {
    /// The values in the hidden files as they are and as they were, and the host's keys.
    pub fn secrets(&self) -> Arc<Secrets> {
        Arc::clone(&self.hidden_now().values)
    }

    /// The same, or `None` if not every folder could be searched for hidden files by `deadline`.
    pub fn secrets_by(&self, deadline: Instant) -> Option<Arc<Secrets>> {
        let state = self.hidden_by(Some(deadline));
        (!state.census.is_partial()).then(|| Arc::clone(&state.values))
    }

    /// The same as of the last look, which each command takes too.
    pub fn known_secrets(&self) -> Arc<Secrets> {
        Arc::clone(&self.known().values)
    }

    /// The names of the hidden files, as far as they are read for [`Self::secrets`].
    pub fn hidden_files(&self) -> Vec<RelPath> {
        let files = self.secret_files(&self.hidden_now().census).into_iter().map(|(path, ..)| path);
        files.filter(|path| self.class(path) == PathClass::Hidden).collect()
    }

    pub(crate) fn add_keys(&self, environment: &Environment) {
        let Hidden { values, lines, .. } = &mut *self.known();
        [values, lines]
            .map(Arc::make_mut)
            .into_iter()
            .for_each(|secrets| secrets.add_environment(environment));
    }

    pub(crate) fn masks(&self, is_unmasked: bool) -> Masks {
        if is_unmasked && !std::mem::replace(&mut self.known().is_unmasked, true) {
            self.known().read.clear();
        }
        let state = self.hidden_now();
        let found =
            state.census.hidden().filter_map(|path| self.real_path(&path.absolute(self.root())));
        let mut hidden: Vec<_> = found.filter(|path| !path.is_root()).collect();
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.is_within(outer));
        let masked = hidden.iter().flat_map(|path| self.unexposed(path.clone())).collect();
        Masks { hidden, masked, secrets: Arc::clone(&state.lines) }
    }

    /// `path`, or the parts of it that hold nothing exposed.
    fn unexposed(&self, path: RelPath) -> Vec<RelPath> {
        if self.is_exposed(&path) {
            Vec::new()
        } else if self.0.exposed.iter().any(|exposed| exposed.is_within(&path)) {
            self.children(&path).flat_map(|child| self.unexposed(child)).collect()
        } else {
            vec![path]
        }
    }

    fn is_exposed(&self, path: &RelPath) -> bool {
        self.0.exposed.iter().any(|exposed| path.is_within(exposed))
    }

    fn children<'p>(&self, folder: &'p RelPath) -> impl Iterator<Item = RelPath> + use<'p> {
        let names = self.0.tree.folder(folder).and_then(|dir| disk::list(&dir)).unwrap_or_default();
        names.into_iter().filter_map(|(name, _)| folder.join(name).ok())
    }

    /// What is known of them, with no new look.
    pub(crate) fn known(&self) -> MutexGuard<'_, Hidden> {
        self.0.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hidden_now(&self) -> MutexGuard<'_, Hidden> {
        self.hidden_by(None)
    }

    fn hidden_by(&self, deadline: Option<Instant>) -> MutexGuard<'_, Hidden> {
        let mut state = self.known();
        state.census.refresh(self, deadline, || self.0.state.open().ok());
        let files = self.secret_files(&state.census);
        let mut budget = MAX_BYTES;
        for (path, size, stamp) in files {
            let Some(left) = budget.checked_sub(size) else { break };
            budget = left;
            if state.read.get(&path) == Some(&stamp) {
                continue;
            }
            let Some(text) =
                self.0.tree.read(&path, size).ok().and_then(|bytes| Text::decode(&bytes))
            else {
                continue;
            };
            let text = match PathClass::by_name(&path) {
                PathClass::Git => git::credentials(text.as_str()),
                _ => text.into_string(),
            };
            let is_readable = state.is_unmasked || self.is_exposed(&path);
            let Hidden { values, lines, .. } = &mut *state;
            Arc::make_mut(values).add_values(&text);
            let add = if is_readable { Secrets::add_all_values } else { Secrets::add_values };
            add(Arc::make_mut(lines), &text);
            // Lines of hidden source code also occur in the code that is not.
            if is_readable || PathClass::by_name(&path) == PathClass::Hidden {
                Arc::make_mut(lines).add_lines(&text);
            }
            if stamp.settles_in().is_zero() {
                state.read.insert(path, stamp);
            }
        }
        state
    }

    /// The files that may hold secrets, with their sizes, shortest first.
    fn secret_files(&self, census: &Census) -> Vec<(RelPath, u64, Stamp)> {
        let is_state = |path: &RelPath| self.0.state.path().starts_with(path.absolute(self.root()));
        let mut pending: Vec<_> = census.hidden().filter(|path| !is_state(path)).cloned().collect();
        pending.extend(self.0.tree.tops().filter_map(|(top, _)| git::config_in(&top)));
        let (mut files, mut next) = (Vec::new(), 0);
        while let Some(path) = pending.get(next).filter(|_| next < MAX_FILES).cloned() {
            next += 1;
            // To close a database's file would drop this process's locks on it.
            if self.0.private.contains(&path.absolute(self.root())) {
                continue;
            }
            let Ok(Some(metadata)) = self.0.tree.metadata(&path) else { continue };
            let stamp = Stamp::of(&metadata);
            match stamp.kind {
                Kind::File => files.push((path, metadata.len(), stamp)),
                Kind::Symlink => pending.extend(self.real_path(&path.absolute(self.root()))),
                // A virtual environment that happens to be named `.env` holds none.
                Kind::Folder if !self.children(&path).any(|child| child.name() == "pyvenv.cfg") => {
                    pending.extend(self.children(&path).take(MAX_FILES));
                }
                _ => {}
            }
        }
        files.sort_by_key(|(_, size, _)| *size);
        files
    }
}
