//! Builds an upper layer from the differences between two listings.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io;

use cap_std::fs::Dir;
use toprope_types::RelPath;

use super::listing::{Difference, Listing};
use crate::stamp::Kind;
use crate::tree::Tree;

/// What an overlay would have marked in its upper layer.
#[derive(Debug, Default)]
pub(crate) struct Harvest {
    /// By folder, the names that were deleted from it.
    pub(crate) gone: BTreeMap<RelPath, Vec<OsString>>,
    /// The changed paths that were there when the command began.
    pub(crate) existed: BTreeSet<RelPath>,
}

pub(super) type Place<'a> = (&'a Dir, &'a OsStr);

/// Puts what is new in `side` into `upper`, each file by `take`.
pub(super) fn gather(
    side: &Tree,
    changed: &[Difference<'_>],
    after: &Listing,
    upper: &Tree,
    mut take: impl FnMut(&Difference<'_>, Place<'_>, Place<'_>) -> io::Result<()>,
) -> io::Result<Harvest> {
    let (mut harvest, mut folders) = (Harvest::default(), BTreeSet::new());
    for one in changed {
        let is_folder = |path: &RelPath| after.get(path).is_some_and(|stamp| stamp.is_folder());
        let Some(parent) = one.path.parent().filter(is_folder) else { continue };
        let (to, name) = (upper.make_parent(one.path)?, one.path.file_name());
        folders.extend(one.path.prefixes().filter(|path| !path.is_root() && is_folder(path)));
        match one.after.map(|stamp| stamp.kind) {
            Some(Kind::Folder) => to.create_dir(name)?,
            Some(Kind::Symlink) => {
                to.symlink_contents(side.parent(one.path)?.read_link_contents(name)?, name)?
            }
            Some(Kind::File) => take(one, (&side.parent(one.path)?, name), (&to, name))?,
            Some(Kind::Special) | None => {
                harvest.gone.entry(parent).or_default().push(name.to_owned())
            }
        }
    }
    for (folder, stamp) in folders.iter().rev().filter_map(|folder| after.get_key_value(folder)) {
        upper.set_mode(folder, stamp.mode)?;
    }
    Ok(harvest)
}
