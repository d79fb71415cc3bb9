//! What a command put into git's index or into a commit, and not into the working tree.
//!
//! Every new commit counts, whether or not a ref leads to it yet.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use toprope_types::{Change, ChangeKind, Entry, EntryKind, PathClass, RelPath};

use super::folders;
use super::index::{self, Entries};
use super::objects::{self, Id, Kind, Objects};
use crate::classify::Classifier;
use crate::tree::Tree;
use crate::{View, disk};

/// The most trees that are read for one command.
const MAX_TREES: usize = 200_000;

/// The most text of new blobs that is held.
const MAX_TEXT_BYTES: u64 = 64 << 20;

const FOLDER: u32 = 0o040000;
const SYMLINK: u32 = 0o120000;
const SUBMODULE: u32 = 0o160000;

/// A mode and an object; `None` for a path that is absent.
type Content = Option<(u32, Id)>;

/// Takes index refreshes out of `changes`, and gives the value for
/// [`toprope_types::ChangeSet::in_git`]: `None` if an index or a commit cannot be read.
pub(crate) fn review(view: &View, upper: &Tree, changes: &mut Vec<Change>) -> Option<Vec<Change>> {
    let lower = &view.0.tree;
    // An index that is not there is empty; one that cannot be read is unknown.
    let entries = |tree: &Tree, path: &RelPath| {
        let bytes = disk::optional(tree.read(path, index::MAX_BYTES)).ok()?;
        bytes.map_or(Some(Entries::new()), |bytes| index::entries(&bytes))
    };
    let refreshed: Vec<_> = changes
        .iter()
        .filter(|change| is_index(change) && change.kind() == ChangeKind::Modified)
        .map(|change| &change.path)
        .filter(|path| entries(lower, path).is_some_and(|old| Some(old) == entries(upper, path)))
        .cloned()
        .collect();
    changes.retain(|change| !refreshed.contains(&change.path));
    changes.sort_by(|a, b| a.path.cmp(&b.path));

    let in_git =
        changes.iter().filter(|change| change.class == PathClass::Git && change.after.is_some());
    let mut repositories: BTreeMap<RelPath, Vec<&Change>> = BTreeMap::new();
    for change in in_git {
        let git = match change.path.parent() {
            Some(folder) if is_index(change) => Some(folders::holder_of_objects(folder)),
            Some(folder) => folder
                .parent()
                .filter(|above| above.name() == "objects")
                .and_then(|above| above.parent()),
            None => None,
        };
        git.into_iter().for_each(|git| repositories.entry(git).or_default().push(change));
    }

    let mut review = Review {
        view,
        upper,
        changes,
        classifier: Classifier::new(view, Some(upper)),
        trees: 0,
        text_bytes: 0,
        found: BTreeMap::new(),
    };

    for (git, written) in &repositories {
        let (objects, top) = (Objects::open(lower, upper, git), folders::work_tree(view, git));
        let own_index = folders::folder_in(view, &top).and_then(|git| git.join("index").ok());
        let staged = own_index.as_ref().and_then(|path| entries(lower, path)).unwrap_or_default();
        let repository = Repository { objects, top, staged };
        for change in written.iter().filter(|change| is_index(change)) {
            review.index(
                &repository,
                &entries(lower, &change.path).unwrap_or_default(),
                &entries(upper, &change.path)?,
            );
        }
        let (objects, is_clone) = (&repository.objects, matches!(lower.metadata(git), Ok(None)));
        let packs = if is_clone { &[] } else { objects.new.packs() };
        let is_new_pack = |it: &&&Change| it.before.is_none() && it.path.name().ends_with(".idx");
        if !is_clone && packs.len() < written.iter().filter(is_new_pack).count() {
            return None;
        }
        let loose = written.iter().filter_map(|change| {
            let hex = format!("{}{}", change.path.parent()?.name(), change.path.name());
            objects::from_hex(hex.as_bytes())
        });
        for id in loose.chain(packs.iter().flat_map(|pack| pack.ids().map(Id::from))) {
            if !objects.old.has(&id) && !objects.new.is_no_commit(&id) {
                review.commit(&repository, &objects.read(&id, Kind::Commit)?)?;
            }
        }
    }
    Some(review.found.into_values().collect())
}

fn is_index(change: &Change) -> bool {
    let is_name_of_a_ref = || change.path.names().any(|name| name == "refs");
    change.class == PathClass::Git
        && change.path.name() == "index"
        && !change.is_folder()
        && !is_name_of_a_ref()
}

struct Repository {
    objects: Objects,
    /// Its working tree.
    top: RelPath,
    /// What the index held before.
    staged: Entries,
}

struct Review<'a> {
    view: &'a View,
    upper: &'a Tree,
    changes: &'a [Change],
    classifier: Classifier<'a>,
    trees: usize,
    text_bytes: u64,
    found: BTreeMap<RelPath, Change>,
}

impl Review<'_> {
    fn index(&mut self, repository: &Repository, old: &Entries, new: &Entries) {
        for (key, staged) in new.iter().filter(|(_, staged)| !staged.is_intent()) {
            if old.get(key).is_none_or(|was| (was.mode, &was.id) != (staged.mode, &staged.id)) {
                self.record(repository, &key.0, Some((staged.mode, staged.id.clone())));
            }
        }
        let is_kept = |path: &Vec<u8>| {
            new.range((path.clone(), 0)..).next().is_some_and(|((next, _), _)| next == path)
        };
        old.keys()
            .filter(|key| !new.contains_key(key) && !is_kept(&key.0))
            .for_each(|(path, _)| self.record(repository, path, None));
    }

    fn commit(&mut self, repository: &Repository, commit: &[u8]) -> Option<()> {
        let field = |commit: &[u8], name: &[u8]| -> Vec<Id> {
            let header = commit.split(|byte| *byte == b'\n').take_while(|line| !line.is_empty());
            header.filter_map(|line| objects::from_hex(line.strip_prefix(name)?)).collect()
        };
        let tree = |commit: &[u8]| Some((FOLDER, field(commit, b"tree ").into_iter().next()?));
        let parents = field(commit, b"parent ")
            .into_iter()
            .map(|id| repository.objects.read(&id, Kind::Commit).map(|parent| tree(&parent)));
        let parents: Vec<_> = parents.collect::<Option<_>>()?;
        self.differ(
            repository,
            &[],
            &tree(commit),
            if parents.is_empty() { &[None] } else { &parents },
        )
    }

    /// Records what is at or below `path` in a commit, and in none of its parents.
    fn differ(
        &mut self,
        repository: &Repository,
        path: &[u8],
        own: &Content,
        parents: &[Content],
    ) -> Option<()> {
        let file = |content: &Content| content.clone().filter(|(mode, _)| *mode != FOLDER);
        if parents.contains(own) {
            return Some(());
        } else if !parents.iter().any(|parent| file(parent) == file(own)) {
            let staged = repository
                .staged
                .get(&(path.to_vec(), 0))
                .map(|staged| (staged.mode, staged.id.clone()));
            // What the user had staged is not the command's doing.
            if staged != file(own) {
                self.record(repository, path, file(own));
            }
        }
        let mut list = |content: &Content| match content {
            Some((FOLDER, id)) if self.trees < MAX_TREES && path.len() < 4096 => {
                self.trees += 1;
                parse_tree(&repository.objects.read(id, Kind::Tree)?, id.len())
            }
            Some((FOLDER, _)) => None,
            _ => Some(BTreeMap::new()),
        };
        let (own, parents) = (list(own)?, parents.iter().map(list).collect::<Option<Vec<_>>>()?);
        if path.iter().filter(|byte| **byte == b'/').count() > disk::MAX_DEPTH {
            return None;
        }
        for name in
            own.keys().chain(parents.iter().flat_map(BTreeMap::keys)).collect::<BTreeSet<_>>()
        {
            let inner = if path.is_empty() { name.clone() } else { [path, name].join(&b'/') };
            let theirs: Vec<_> = parents.iter().map(|parent| parent.get(name).cloned()).collect();
            self.differ(repository, &inner, &own.get(name).cloned(), &theirs)?;
        }
        Some(())
    }

    fn record(&mut self, repository: &Repository, path: &[u8], content: Content) {
        let Ok(path) = repository.top.join(OsStr::from_bytes(path)) else { return };
        let (lower, class) = (&self.view.0.tree, self.classifier.class(&path, false));
        let is_changed = self.changes.binary_search_by(|change| change.path.cmp(&path)).is_ok();
        let after = if is_changed { self.upper } else { lower };
        let is_in_tree =
            || holds(after, &path, &content) || is_changed && holds(lower, &path, &content);
        if path == repository.top || class != PathClass::Hidden && is_in_tree() {
            return;
        }
        // Only a new blob is the command's own text.
        let is_shown = class == PathClass::Ordinary && self.text_bytes < MAX_TEXT_BYTES;
        let new = content.map(|(mode, id)| {
            let text = (is_shown && !repository.objects.old.has(&id))
                .then(|| repository.objects.read(&id, Kind::Blob));
            text.flatten().map_or_else(
                || Entry::new(EntryKind::File, mode & 0o777),
                |bytes| Entry::file(&bytes, mode & 0o777),
            )
        });
        let has_text = new.as_ref().is_some_and(|new| new.text.is_some());
        let old = after
            .entry(&path, if has_text { disk::Detail::Text } else { disk::Detail::Size })
            .ok()
            .flatten();
        self.text_bytes +=
            old.iter().chain(&new).filter(|_| has_text).map(|entry| entry.size).sum::<u64>();
        let mut change = Change::new(path.clone(), old, new);
        change.class = class;
        self.found.insert(path, change);
    }
}

/// Whether the working tree has this content at `path`, its line ends aside.
fn holds(tree: &Tree, path: &RelPath, content: &Content) -> bool {
    let found = tree
        .metadata(path)
        .ok()
        .flatten()
        .filter(|found| found.is_dir() || found.is_file() || found.is_symlink());
    let (Some(found), Some((mode, id))) = (&found, content) else {
        return content.is_none() && found.is_none_or(|found| found.is_dir());
    };
    let is = |bytes: &[u8]| {
        objects::blob_id(id.len(), bytes.len() as u64, bytes).is_ok_and(|own| own == *id)
    };
    let (Ok(dir), name) = (tree.parent(path), path.file_name()) else { return false };
    match *mode {
        SUBMODULE | FOLDER => found.is_dir(),
        SYMLINK => {
            dir.read_link_contents(name).is_ok_and(|target| is(target.as_os_str().as_bytes()))
        }
        _ => {
            let own = disk::open_file(&dir, name)
                .and_then(|file| objects::blob_id(id.len(), found.len(), file));
            let text =
                || String::from_utf8(disk::read(&dir, name, Entry::MAX_TEXT_BYTES).ok()?).ok();
            own.is_ok_and(|own| own == *id)
                || text().is_some_and(|text| is(text.replace("\r\n", "\n").as_bytes()))
        }
    }
}

/// `None` if it is damaged. An empty name counts as that: its folder would lie no deeper than this
/// one, so nothing would bound the descent into it.
fn parse_tree(mut rest: &[u8], id_length: usize) -> Option<BTreeMap<Vec<u8>, (u32, Id)>> {
    let mut entries = BTreeMap::new();
    while !rest.is_empty() {
        let head = rest.split_off(..rest.iter().position(|byte| *byte == 0)?)?;
        let (mode, name) = head.split_at(head.iter().position(|byte| *byte == b' ')?);
        let mode = u32::from_str_radix(std::str::from_utf8(mode).ok()?, 8).ok()?;
        let name = name.get(1..).filter(|name| !name.is_empty())?;
        entries.insert(name.to_vec(), (mode, rest.split_off(..=id_length)?[1..].into()));
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_with_an_empty_name_is_damaged() {
        let parse = |head: &[u8]| parse_tree(&[head, &[7; objects::SHA1]].concat(), objects::SHA1);
        assert!(parse(b"40000 a\0").is_some());
        assert!(parse(b"40000 \0").is_none());
    }
}
