//! A proposal that outlives its process: `proposal.json`, beside the files that it leaves.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use toprope_types::{Change, ChangeSet, Digest, Entry, EntryKind, GitFacts, PathClass};

use crate::disk::{self, Detail};
use crate::error::Doing;
use crate::journal::{self, StoredChange};
use crate::landing::prepare::{self, new_name};
use crate::proposal::Contents;
use crate::state::HELD;
use crate::{Error, Proposal, View, folder_key, landing, prune};

const FILE: &str = "proposal.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    id: String,
    /// Whether file tools wrote it, so that new files have yet to meet the umask.
    is_written: bool,
    workspace_files: Option<usize>,
    /// Change number `n` has its new file in `new-n`.
    changes: Vec<HeldChange>,
    in_git: Option<Vec<HeldChange>>,
}

/// A change, with all that the policy needs to judge it again.
#[derive(Serialize, Deserialize)]
struct HeldChange {
    #[serde(flatten)]
    change: StoredChange,
    class: PathClass,
    leads_out: bool,
    moved_in: bool,
    git: GitFacts,
    is_stale: bool,
    /// For each side that was judged as text: that text, or an empty string if a file has it.
    texts: [Option<String>; 2],
}

impl HeldChange {
    fn new(change: &Change, is_stale: bool, is_on_disk: bool) -> Self {
        let text = |side: &Option<Entry>| {
            let text = side.as_ref()?.text.as_ref()?;
            Some(if is_on_disk { String::new() } else { text.clone() })
        };
        let Change { class, leads_out, moved_in, git, .. } = *change;
        let texts = [&change.before, &change.after].map(text);
        Self { change: change.into(), class, leads_out, moved_in, git, is_stale, texts }
    }

    fn into_change(self) -> io::Result<Change> {
        let mut change = Change::try_from(self.change)?;
        (change.class, change.git) = (self.class, self.git);
        (change.leads_out, change.moved_in) = (self.leads_out, self.moved_in);
        for (side, text) in [&mut change.before, &mut change.after].into_iter().zip(self.texts) {
            side.iter_mut().zip(text).for_each(|(entry, text)| entry.text = Some(text));
        }
        Ok(change)
    }
}

fn place(run_id: &str) -> String {
    format!("{HELD}/{}", folder_key(Path::new(run_id)))
}

/// It is gathered in a stage, so it appears whole or not at all.
pub(crate) fn hold(view: &View, proposal: &Proposal, run_id: &str) -> Result<(), Error> {
    let (lease, set) = (view.0.state.lease()?, &proposal.changes);
    let held =
        |change: &Change| HeldChange::new(change, proposal.stale.contains(&change.path), true);
    let in_git = |change| HeldChange::new(change, false, false);
    let record = Record {
        version: VERSION,
        id: proposal.id().to_owned(),
        is_written: matches!(proposal.contents, Contents::Memory(_)),
        workspace_files: set.workspace_files(),
        changes: set.changes().iter().map(held).collect(),
        in_git: set.in_git().map(|changes| changes.iter().map(in_git).collect()),
    };
    let keep = || {
        let (dir, state) = (disk::ensure_folder(&lease.dir, HELD)?, view.0.state.open()?);
        for (index, change) in set.changes().iter().enumerate() {
            if disk::has_file(&change.after) {
                keep_file(change, &proposal.contents, (&dir, &new_name(index)))?;
            }
        }
        disk::replace(&dir, FILE, &serde_json::to_vec(&record)?, 0o600)?.sync_all()?;
        disk::sync(&dir)?;
        release(view, run_id)?;
        let all = disk::ensure_folder(&state, HELD)?;
        lease.dir.rename(HELD, &state, place(run_id))?;
        disk::sync(&all)
    };
    keep().doing("keep the change in", view.0.state.path().display())
}

/// The proposal keeps its own, as it may yet land in this process.
fn keep_file(change: &Change, contents: &Contents, (dir, name): (&Dir, &OsStr)) -> io::Result<()> {
    let path = &change.path;
    let file = match contents {
        Contents::Memory(files) => {
            let mut file = disk::create(dir, name, 0o600)?;
            file.write_all(files.get(path).ok_or(ErrorKind::NotFound)?).map(|()| file)
        }
        Contents::Upper { tree, .. } => {
            let from = (&tree.parent(path)?, path.file_name());
            match from.0.hard_link(from.1, dir, name) {
                Ok(()) => disk::open_file(dir, name),
                Err(_) => disk::duplicate(from, (dir, name)),
            }
        }
        Contents::Saved { .. } => Err(io::Error::other("it is stored already")),
    };
    prepare::sync(&file?, change)
}

pub(crate) fn release(view: &View, run_id: &str) -> io::Result<()> {
    let state = disk::optional(view.0.state.open())?.filter(|state| state.exists(place(run_id)));
    state.map_or(Ok(()), |state| prune::discard(&state, &place(run_id)))
}

pub(crate) fn load(view: &View, run_id: &str) -> io::Result<Option<Proposal>> {
    let dir = disk::optional(view.0.state.open().and_then(|state| state.open_dir(place(run_id))))?;
    let Some(dir) = dir else { return Ok(None) };
    let Some(record) = journal::read_versioned::<Record>(&dir, FILE, VERSION)? else {
        return Ok(None);
    };
    let (mut changes, mut stale, mut names) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    let mut written = BTreeMap::new();
    for (index, held) in record.changes.into_iter().enumerate() {
        let (was_stale, mut change) = (held.is_stale, held.into_change()?);
        if let Some(new) = change.after.as_mut().filter(|new| new.kind == EntryKind::File) {
            let name = PathBuf::from(new_name(index));
            if new.text.is_some() || record.is_written {
                let bytes = read(&dir, &name, new)?;
                new.text = new.text.take().and_then(|_| Entry::file(&bytes, new.mode).text);
                written.extend(record.is_written.then(|| (change.path.clone(), bytes)));
            }
            names.insert(change.path.clone(), name);
        }
        if !compare(view, &mut change)? || was_stale {
            stale.insert(change.path.clone());
        }
        changes.push(change);
    }
    let in_git = record.in_git.map(|all| all.into_iter().map(HeldChange::into_change).collect());
    let changes = ChangeSet::new(changes).with_in_git(in_git.transpose()?);
    let contents =
        if record.is_written { Contents::Memory(written) } else { Contents::Saved { dir, names } };
    let mut proposal =
        Proposal::new(changes.with_workspace_files(record.workspace_files), contents);
    (proposal.id, proposal.stale) = (record.id, stale);
    Ok(Some(proposal))
}

fn read(dir: &Dir, name: &Path, entry: &Entry) -> io::Result<Vec<u8>> {
    let bytes = disk::read(dir, name, entry.size)?;
    match entry.digest == Some(Digest::of(&bytes)) {
        true => Ok(bytes),
        false => Err(io::Error::other(prepare::DAMAGED)),
    }
}

/// Brings a change up to date with the workspace. False if it is no longer based on what is there.
fn compare(view: &View, change: &mut Change) -> io::Result<bool> {
    if view.0.tree.top(&change.path).is_err() {
        return Ok(false);
    } else if change.class == PathClass::Scratch {
        return Ok(true);
    } else if let Err(Error::Hidden(_)) = view.check_readable(&change.path, change.is_folder()) {
        change.class = PathClass::Hidden;
    }
    let had_text = change.before.as_ref().is_some_and(|old| old.text.is_some());
    let present =
        view.0.tree.entry(&change.path, if had_text { Detail::Text } else { Detail::Hash })?;
    let is_current = landing::is_base(present.as_ref(), change);
    if is_current && had_text {
        change.before = present;
    }
    Ok(is_current)
}
