//! A change set as a person is shown it: a unified diff, or the texts to make one from.

use std::collections::BTreeMap;
use std::time::Duration;

use similar::TextDiff;

use crate::{Change, ChangeSet, Entry, EntryKind, Event, FileTexts, PathClass, RelPath};

/// After this long on one file the diff settles for a longer, still correct, answer.
const TIME_PER_FILE: Duration = Duration::from_millis(500);

/// The most text that an [`Event::Staged`] holds.
const MAX_STAGED_BYTES: usize = 4 << 20;

impl ChangeSet {
    /// The [`Event::Staged`] for it, with each text as `conceal` leaves it.
    pub fn staged(&self, conceal: impl Fn(&str) -> String) -> Event {
        let (mut files, mut room) = (Vec::new(), MAX_STAGED_BYTES);
        let mut is_whole = self.in_git().is_some_and(<[_]>::is_empty);
        for change in self.leaves().filter(|change| change.class != PathClass::Scratch) {
            match plain_edit(change).filter(|(old, new)| old.len() + new.len() <= room) {
                Some((old, new)) => {
                    room -= old.len() + new.len();
                    let before = change.before.as_ref().map(|_| conceal(old));
                    files.push(FileTexts {
                        path: change.path.clone(),
                        before,
                        after: conceal(new),
                    });
                }
                None => is_whole = false,
            }
        }
        Event::Staged { files, is_whole }
    }

    /// The unified diff. Scratch, dependency folders and git's bookkeeping are summarized, and the
    /// content of a hidden file is never shown.
    pub fn diff(&self) -> String {
        let mut diff = String::new();
        let mut summarized: BTreeMap<RelPath, usize> = BTreeMap::new();
        let mut scratch = 0;
        for change in self.leaves() {
            match (change.class, PathClass::managed_folder(&change.path)) {
                (PathClass::Scratch, _) => scratch += 1,
                (PathClass::Hidden, _) => diff += &format!("Hidden file {} changed\n", change.path),
                (_, Some(folder)) if !has_text(change) => {
                    *summarized.entry(folder).or_default() += 1
                }
                _ => diff += &file_diff(change),
            }
        }
        for change in self.in_git().unwrap_or_default() {
            diff += &format!("In git only, not in the working tree: {}\n", change.path);
            if has_text(change) && change.class != PathClass::Hidden {
                diff += &file_diff(change);
            }
        }
        for (folder, count) in summarized {
            diff += &format!("Paths changed in {folder}: {count}\n");
        }
        if scratch > 0 {
            diff += &format!("Paths changed in build and cache folders: {scratch}\n");
        }
        diff
    }
}

fn has_text(change: &Change) -> bool {
    change.after.as_ref().is_some_and(|entry| entry.text.is_some())
}

/// The old text and the new, if they tell all of `change`.
fn plain_edit(change: &Change) -> Option<(&str, &str)> {
    let (before, after) = (change.before.as_ref(), change.after.as_ref()?);
    let keeps_mode = before.map_or(after.mode & 0o111 == 0, |before| before.mode == after.mode);
    let texts = text(before).zip(text(Some(after)));
    texts.filter(|(old, new)| old != new && keeps_mode && change.class != PathClass::Hidden)
}

fn file_diff(change: &Change) -> String {
    let (path, before, after) = (&change.path, change.before.as_ref(), change.after.as_ref());
    let name =
        |side, entry: Option<_>| entry.map_or("/dev/null".into(), |_| format!("{side}/{path}"));
    let mut diff = match (before, after) {
        (Some(old), Some(new)) if old.mode != new.mode && old.kind == new.kind => {
            format!("Mode of {path}: {:o} -> {:o}\n", old.mode, new.mode)
        }
        (None, Some(new)) if new.kind == EntryKind::File && new.mode & 0o111 != 0 => {
            format!("Mode of {path}: executable\n")
        }
        _ => String::new(),
    };
    if before.zip(after).is_some_and(|(old, new)| old.kind == new.kind && old.digest == new.digest)
    {
        return diff;
    }
    diff += &format!("--- {}\n+++ {}\n", name("a", before), name("b", after));
    match (text(before), text(after)) {
        (Some(old), Some(new)) if old != new => {
            let lines = TextDiff::configure().timeout(TIME_PER_FILE).diff_lines(old, new);
            diff + &lines.unified_diff().to_string()
        }
        _ => diff + &format!("Was {}, is now {}\n", describe(before), describe(after)),
    }
}

fn text(entry: Option<&Entry>) -> Option<&str> {
    entry.map_or(Some(""), |entry| entry.text.as_deref())
}

fn describe(entry: Option<&Entry>) -> String {
    match entry.map(|entry| (&entry.kind, entry.size, &entry.text)) {
        None => "absent".to_owned(),
        Some((EntryKind::Folder, ..)) => "a folder".to_owned(),
        Some((EntryKind::Symlink(target), ..)) => format!("a symlink to {target:?}"),
        Some((EntryKind::File, size, Some(_))) => format!("a text file of {size} bytes"),
        Some((EntryKind::File, size, None)) => format!("a binary or large file of {size} bytes"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(path: &str, before: Option<Entry>, after: Option<Entry>) -> String {
        ChangeSet::new(vec![Change::new(RelPath::new(path).unwrap(), before, after)]).diff()
    }

    #[test]
    fn every_kind_of_change_is_visible() {
        let file = |bytes: &[u8], mode| Some(Entry::file(bytes, mode));
        let link = Some(Entry::new(EntryKind::Symlink("/etc".into()), 0o777));
        assert_eq!(
            diff("a", None, file(b"x\n", 0o644)),
            "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+x\n"
        );
        assert_eq!(diff("a", file(b"x", 0o644), file(b"x", 0o755)), "Mode of a: 644 -> 755\n");
        assert!(diff("a", file(b"x", 0o644), link).ends_with("is now a symlink to \"/etc\"\n"));
        assert!(
            diff("a", file(b"\0", 0o644), None).contains("Was a binary or large file of 1 bytes")
        );
        assert!(diff("a", file(b"a\n", 0o644), file(b"a\n# \0\nb\n", 0o644)).ends_with("+b\n"));
        assert!(diff("a", None, file(b"", 0o644)).ends_with("is now a text file of 0 bytes\n"));
    }

    #[test]
    fn a_hidden_file_shows_no_content() {
        let shown = diff(".env", Some(Entry::file(b"KEY=canary\n", 0o600)), None);
        assert_eq!(shown, "Hidden file .env changed\n");

        for (path, is_shown) in [(".env", false), ("notes", true)] {
            let after = Some(Entry::file(b"KEY=canary\n", 0o600));
            let change = Change::new(RelPath::new(path).unwrap(), None, after);
            let shown = ChangeSet::new(Vec::new()).with_in_git(Some(vec![change])).diff();
            assert_eq!(shown.contains("canary"), is_shown, "{shown}");
        }
    }
}
