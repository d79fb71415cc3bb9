//! Values by path, in a form that is quick to store and to load.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toprope_types::{Base, RelPath};

/// A map whose paths are bytes, grouped by their base.
#[derive(Serialize, Deserialize)]
pub(crate) struct Packed<T>(Vec<PackedBase<T>>);

#[derive(Serialize, Deserialize)]
struct PackedBase<T> {
    is_git: bool,
    outside: Option<Vec<u8>>,
    paths: Vec<(Vec<u8>, T)>,
}

impl<T: Clone> Packed<T> {
    pub(crate) fn new(map: &BTreeMap<RelPath, T>) -> Self {
        let bytes = |path: &Path| path.as_os_str().as_bytes().to_vec();
        let all: Vec<_> = map.iter().collect();
        let groups = all.chunk_by(|(a, _), (b, _)| a.base() == b.base()).map(|group| PackedBase {
            is_git: matches!(group[0].0.base(), Base::Git(_)),
            outside: group[0].0.base().outside().map(bytes),
            paths: group
                .iter()
                .map(|(path, value)| (bytes(path.as_path()), (*value).clone()))
                .collect(),
        });
        Self(groups.collect())
    }

    pub(crate) fn unpack(self) -> BTreeMap<RelPath, T> {
        let paths = self.0.into_iter().flat_map(|PackedBase { is_git, outside, paths }| {
            let top = RelPath::top(
                match outside.map(|bytes| Path::new(OsStr::from_bytes(&bytes)).into()) {
                    None => Base::Workspace,
                    Some(folder) if is_git => Base::Git(folder),
                    Some(folder) => Base::Added(folder),
                },
            );
            paths.into_iter().filter_map(move |(path, value)| {
                Some((top.join(OsStr::from_bytes(&path)).ok()?, value))
            })
        });
        paths.collect()
    }
}
