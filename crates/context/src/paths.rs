//! Finds the files that a written path or a module's name stands for.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rayon::prelude::*;
use toprope_sandbox::SurveyedFile;
use toprope_types::RelPath;

/// A file of one of these names stands for its folder.
const FOLDER_FILES: [&[u8]; 3] = [b"__init__", b"index", b"mod"];

fn without_suffix(name: &[u8]) -> &[u8] {
    if let Some(stem) = name.strip_suffix(b".d.ts") {
        return stem;
    }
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
    root: &'f Path,
    by_name: Vec<(u64, u32)>,
}

impl<'f> Paths<'f> {
    pub(crate) fn new(root: &'f Path, files: &'f [SurveyedFile]) -> Self {
        let key = |(number, file): (usize, &SurveyedFile)| {
            (key_of(module_name(&file.path)), number as u32)
        };
        let mut by_name: Vec<_> = files.par_iter().enumerate().map(key).collect();
        by_name.par_sort_unstable();
        Self { files, root, by_name }
    }

    pub(crate) fn path(&self, file: u32) -> &'f RelPath {
        &self.files[file as usize].path
    }

    /// Whether the workspace's own folder is named like a package, with or without a version.
    pub(crate) fn is_root_named(&self, package: &str) -> bool {
        let name = self.root.file_name().unwrap_or_default().to_string_lossy();
        name.strip_prefix(package).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    }

    /// The files whose module name is `name`.
    pub(crate) fn named(&self, name: &[u8]) -> impl Iterator<Item = u32> {
        let key = key_of(name);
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

/// FNV-1a, without regard to case.
fn key_of(name: &[u8]) -> u64 {
    name.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01b3)
    })
}

fn compare<'a, 'b>(
    file: u32,
    own: impl Iterator<Item = &'a [u8]>,
    written: impl Iterator<Item = &'b [u8]>,
) -> Option<Match> {
    let mut own = own.peekable();
    let alike = written
        .take_while(|name| own.next_if(|own| own.eq_ignore_ascii_case(name)).is_some())
        .count();
    (alike > 0).then(|| Match { file, alike, above: own.count() })
}

/// Those of `matches` that have the greatest `key`.
pub(crate) fn best<K: Ord>(mut matches: Vec<Match>, key: impl Fn(&Match) -> K) -> Vec<Match> {
    let most = matches.iter().map(&key).max();
    matches.retain(|found| Some(key(found)) == most);
    matches
}
