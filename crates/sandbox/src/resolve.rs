//! From a path as a model writes it to the place that it really names.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path};

use toprope_types::{RelPath, excerpt};
use unicode_normalization::UnicodeNormalization;

use crate::error::Doing;
use crate::{Error, View, disk};

const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

impl View {
    /// The place that `given` leads to, which need not exist yet.
    ///
    /// `given` is relative to the root, or absolute. Symlinks are followed, and every step must stay
    /// inside the root or an added folder, and off hidden paths and `.git`. A name that is not there is
    /// taken for the one entry that differs from it only in Unicode form or kind of space.
    pub fn resolve(&self, given: &str) -> Result<RelPath, Error> {
        self.follow(given, true)
    }

    /// Like [`Self::resolve`], but a symlink at the end is named itself.
    pub fn resolve_link(&self, given: &str) -> Result<RelPath, Error> {
        self.follow(given, false)
    }

    fn follow(&self, given: &str, through_last: bool) -> Result<RelPath, Error> {
        let outside = || Error::Outside(given.to_owned());
        if given.len() > MAX_PATH_BYTES || given.contains('\0') {
            let shown = format!("{:?}", excerpt(given, 80));
            return Err(Error::unusable(
                shown,
                "is too long or holds a NUL byte. Give a plain path.",
            ));
        } else if given == "~" || given.starts_with("~/") {
            return Err(outside());
        }
        let (mut current, mut links) = (RelPath::root(), 0);
        let mut pending = self.steps(Path::new(given), &mut current).ok_or_else(outside)?;
        while let Some(name) = pending.pop() {
            if name == ".." && current.is_root() {
                // The way may lead on into an added folder.
                let above = current.absolute(self.root());
                let mut onward = above.parent().ok_or_else(outside)?.to_owned();
                while pending.pop_if(|name| name == "..").is_some() {
                    onward.pop();
                }
                onward.extend(pending.iter().rev());
                let from = current.clone();
                pending = self
                    .steps(&onward, &mut current)
                    .filter(|_| current != from)
                    .ok_or_else(outside)?;
                continue;
            } else if name == ".." {
                current = current.parent().ok_or_else(outside)?;
                continue;
            }
            let next = self.spelled(&current, &name)?;
            let metadata = self.metadata(&next)?;
            let is_folder =
                !pending.is_empty() || metadata.as_ref().is_some_and(|found| found.is_dir());
            self.check_readable(&next, is_folder)?;
            if !metadata.is_some_and(|found| found.is_symlink())
                || pending.is_empty() && !through_last
            {
                current = next;
                continue;
            }
            links += 1;
            if links > MAX_LINKS {
                return Err(Error::unusable(next, "is a loop of symlinks. Name a real file."));
            }
            let target =
                self.0.tree.parent(&next).and_then(|dir| dir.read_link_contents(next.file_name()));
            pending.extend(
                self.steps(&target.doing("follow", &next)?, &mut current).ok_or_else(outside)?,
            );
        }
        Ok(current)
    }

    /// A path's names, last first. An absolute one moves `start` to the top folder that it lies in,
    /// and gives `None` if there is none.
    fn steps(&self, path: &Path, start: &mut RelPath) -> Option<Vec<OsString>> {
        let mut relative = path;
        if path.is_absolute() {
            let mut tops = self.0.spellings.iter();
            (relative, *start) = tops
                .find_map(|(spelled, top)| Some((path.strip_prefix(spelled).ok()?, top.clone())))?;
        }
        let names = relative.components().rev().filter(|step| *step != Component::CurDir);
        Some(names.map(|step| step.as_os_str().to_owned()).collect())
    }

    /// Whether a symlink at `link` with this target would leave the workspace.
    pub(crate) fn leads_out(&self, link: &RelPath, target: &Path) -> bool {
        let Some(steps) = self.steps(target, &mut RelPath::root()) else { return true };
        // After a name, which may be another new link, `..` could go anywhere.
        let climbs_later =
            steps.iter().rev().skip_while(|name| *name == "..").any(|name| name == "..");
        let from_root = link.parent().unwrap_or_default().absolute(self.root()).join(target);
        climbs_later || matches!(self.resolve(&from_root.to_string_lossy()), Err(Error::Outside(_)))
    }

    /// `folder/name`, as it is spelled on disk.
    fn spelled(&self, folder: &RelPath, name: &OsStr) -> Result<RelPath, Error> {
        let join = |name: &OsStr| {
            folder.join(name).map_err(|_| Error::unusable(name.display(), "is no file name."))
        };
        let exact = join(name)?;
        let is_plain = name.is_ascii() && !name.as_encoded_bytes().contains(&b' ');
        if is_plain || self.metadata(&exact)?.is_some() {
            return Ok(exact);
        }
        let entries = self.0.tree.folder(folder).and_then(|dir| disk::list(&dir));
        let entries = disk::optional(entries).doing("list", folder)?.unwrap_or_default();
        let wanted = fold(name);
        let alike: Vec<_> =
            entries.iter().map(|(name, _)| name).filter(|name| fold(name) == wanted).collect();
        match alike[..] {
            [] => Ok(exact),
            [only] => join(only),
            _ => {
                let names: Vec<_> = alike
                    .iter()
                    .map(|n| n.to_string_lossy().escape_default().to_string())
                    .collect();
                let problem = format!("could mean any of {}. Use one exactly.", names.join(", "));
                Err(Error::unusable(exact, problem))
            }
        }
    }
}

fn fold(name: &OsStr) -> String {
    name.to_string_lossy()
        .nfc()
        .map(|c| if c.is_whitespace() && !c.is_ascii() { ' ' } else { c })
        .collect()
}
