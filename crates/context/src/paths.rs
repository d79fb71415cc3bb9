//! Finds the files that a written path or a module's name stands for.

use std::os::unix::ffi::OsStrExt;

use rayon::prelude::*;
use toprope_sandbox::SurveyedFile;
use toprope_types::RelPath;
use twox_hash::XxHash3_64;

/// A file of one of these names stands for its folder.
const FOLDER_FILES: [&[u8]; 3] = [b"__init__", b"index", b"mod"];

fn without_suffix(name: &[u8]) -> &[u8] {
    name.iter()
        .rposition(|byte| *byte == b'.')
        .filter(|dot| *dot > 0)
        .map_or(name, |dot| &name[..dot])
}

/// The names in a path, innermost first.
fn names(path: &RelPath) -> impl Iterator<Item = &[u8]> + Clone {
    path.as_path().as_os_str().as_bytes().rsplit(|byte| *byte == b'/')
}

/// The same as an import has them: with no suffix, and a folder's own file left out.
fn as_module<'n>(
    mut names: impl Iterator<Item = &'n [u8]> + Clone,
) -> impl Iterator<Item = &'n [u8]> {
    let stem = names.next().map(without_suffix);
    let is_own = |stem: &&[u8]| !FOLDER_FILES.contains(stem) || names.clone().next().is_none();
    stem.filter(is_own).into_iter().chain(names)
}

/// What an import calls the file.
pub(crate) fn module_name(path: &RelPath) -> &[u8] {
    as_module(names(path)).next().unwrap_or_default()
}

pub(crate) fn stands_for_folder(path: &RelPath) -> bool {
    names(path).next().is_some_and(|name| FOLDER_FILES.contains(&without_suffix(name)))
}

/// A file whose path ends as a written one does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    pub(crate) file: u32,
    /// How many names are alike, from the end.
    pub(crate) alike: usize,
    /// How many of the file's names are left above those.
    pub(crate) above: usize,
}

/// The files, by the hashes of their module names.
pub(crate) struct Paths<'f> {
    pub(crate) files: &'f [SurveyedFile],
    by_name: Vec<(u64, u32)>,
}

impl<'f> Paths<'f> {
    pub(crate) fn new(files: &'f [SurveyedFile]) -> Self {
        let key = |(number, file): (usize, &SurveyedFile)| {
            (XxHash3_64::oneshot(module_name(&file.path)), number as u32)
        };
        let mut by_name: Vec<_> = files.par_iter().enumerate().map(key).collect();
        by_name.par_sort_unstable();
        Self { files, by_name }
    }

    pub(crate) fn path(&self, file: u32) -> &'f RelPath {
        &self.files[file as usize].path
    }

    /// The files whose module name is `name`.
    pub(crate) fn named(&self, name: &[u8]) -> impl Iterator<Item = u32> {
        let key = XxHash3_64::oneshot(name);
        let start = self.by_name.partition_point(|(other, _)| *other < key);
        self.by_name[start..]
            .iter()
            .take_while(move |(other, _)| *other == key)
            .map(|(_, file)| *file)
    }

    /// The files that have the name which `written` ends with.
    pub(crate) fn of_path(&self, written: &[&str]) -> Vec<Match> {
        let inward = written.iter().rev().map(|name| name.as_bytes());
        let Some(name) = as_module(inward.clone()).next() else { return Vec::new() };
        let compare = |file| compare(file, names(self.path(file)), inward.clone());
        match FOLDER_FILES.contains(&name) {
            // `index.js` alone is filed under any folder's name.
            true => (0..self.files.len() as u32).filter_map(compare).collect(),
            false => self.named(name).filter_map(compare).collect(),
        }
    }

    /// The files that are the module which `written` ends with.
    pub(crate) fn of_module(&self, written: &[&str]) -> Vec<Match> {
        let inward = written.iter().rev().map(|name| name.as_bytes());
        let named = written.last().into_iter().flat_map(|name| self.named(name.as_bytes()));
        named
            .filter_map(|file| compare(file, as_module(names(self.path(file))), inward.clone()))
            .collect()
    }
}

fn compare<'a, 'b>(
    file: u32,
    own: impl Iterator<Item = &'a [u8]>,
    written: impl Iterator<Item = &'b [u8]>,
) -> Option<Match> {
    let mut own = own.peekable();
    let alike = written.take_while(|name| own.next_if(|own| own == name).is_some()).count();
    (alike > 0).then(|| Match { file, alike, above: own.count() })
}

/// Those of `matches` that have the greatest `key`.
pub(crate) fn best<K: Ord>(mut matches: Vec<Match>, key: impl Fn(&Match) -> K) -> Vec<Match> {
    let most = matches.iter().map(&key).max();
    matches.retain(|found| Some(key(found)) == most);
    matches
}
