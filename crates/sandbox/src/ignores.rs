//! What git's ignore files say about a path.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toprope_types::{RelPath, Text};
use twox_hash::XxHash3_64;

use crate::{disk, git};

pub(crate) const FILE: &str = ".gitignore";

/// The most that is read of a file of patterns.
pub(crate) const MAX_IGNORE_BYTES: u64 = 1 << 20;

const EXCLUDE: &str = ".git/info/exclude";

/// Patterns that name everything in a folder.
const CATCH_ALL: [&str; 2] = ["*", "/*"];

/// The ignore files of a folder and of those above it. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Option<Arc<Layer>>);

struct Layer {
    above: Ignores,
    folder: RelPath,
    /// For a file above the root, the way from its folder down to `folder`.
    way_down: PathBuf,
    text: String,
    fingerprint: u64,
    patterns: OnceLock<Gitignore>,
}

impl Ignores {
    /// Those that hold in the top folder of a base, whose absolute path is `place`.
    ///
    /// Some source archives come with a `.gitignore` that names all of them. Where there is no
    /// repository and no file would be left, its catch-all pattern is passed over.
    pub(crate) fn of_top(top: &RelPath, place: &Path, dir: &Dir) -> Self {
        let excluded = Self::above(top, place).with(top, read(dir, EXCLUDE));
        let text = read(dir, FILE);
        let all = excluded.with(top, text.clone());
        let is_catch_all = |line: &str| CATCH_ALL.contains(&line.trim_end());
        let leaves_nothing = || {
            disk::list(dir).unwrap_or_default().into_iter().all(|(name, kind)| {
                name == FILE || top.join(name).is_ok_and(|path| all.cover(&path, kind.is_dir()))
            })
        };
        if !text.lines().any(is_catch_all) || dir.exists(".git") || !leaves_nothing() {
            return all;
        }
        let rest: Vec<_> = text.lines().filter(|line| !is_catch_all(line)).collect();
        excluded.with(top, rest.join("\n"))
    }

    /// Those of a repository that `place` lies in, unless they ignore `place` itself.
    #[expect(clippy::disallowed_methods, reason = "files: the repository may lie above the root")]
    fn above(top: &RelPath, place: &Path) -> Self {
        let work_tree = git::enclosing_work_tree(place).unwrap_or(place);
        let folders: Vec<_> =
            place.ancestors().skip(1).take_while(|folder| folder.starts_with(work_tree)).collect();
        let mut all = Self::default();
        for folder in folders.into_iter().rev() {
            let (Ok(dir), Ok(way_down)) = (
                Dir::open_ambient_dir(folder, cap_std::ambient_authority()),
                place.strip_prefix(folder),
            ) else {
                continue;
            };
            let text = [EXCLUDE, FILE].map(|name| read(&dir, name)).join("\n");
            if compile(&text).matched_path_or_any_parents(way_down, true).is_ignore() {
                return Self::default();
            }
            all = all.layered(top, way_down, text);
        }
        all
    }

    /// Those that hold in `folder`, whose handle is `dir`, given that these hold in its parent.
    pub(crate) fn enter(&self, folder: &RelPath, dir: &Dir) -> Self {
        self.with(folder, read(dir, FILE))
    }

    fn with(&self, folder: &RelPath, text: String) -> Self {
        self.layered(folder, Path::new(""), text)
    }

    fn layered(&self, folder: &RelPath, way_down: &Path, text: String) -> Self {
        if text.trim().is_empty() {
            return self.clone();
        }
        let place = way_down.join(folder.as_path()).into_os_string().into_encoded_bytes();
        let seed = XxHash3_64::oneshot_with_seed(self.fingerprint(), &place);
        Self(Some(Arc::new(Layer {
            above: self.clone(),
            folder: folder.clone(),
            way_down: way_down.to_owned(),
            fingerprint: XxHash3_64::oneshot_with_seed(seed, text.as_bytes()),
            text,
            patterns: OnceLock::new(),
        })))
    }

    /// Differs between two sets unless they have the same patterns in the same places.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.0.as_ref().map_or(0, |layer| layer.fingerprint)
    }

    /// Whether `path` is ignored. The innermost file that has an opinion decides.
    pub(crate) fn cover(&self, path: &RelPath, is_folder: bool) -> bool {
        let layers = std::iter::successors(self.0.as_deref(), |layer| layer.above.0.as_deref());
        let mut opinions = layers.filter_map(|layer| {
            let inside = path.as_path().strip_prefix(layer.folder.as_path()).ok()?;
            let patterns = layer.patterns.get_or_init(|| compile(&layer.text));
            let found = patterns.matched(layer.way_down.join(inside), is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        });
        opinions.next().unwrap_or(false)
    }
}

fn read(dir: &Dir, name: &str) -> String {
    let text = disk::read(dir, name, MAX_IGNORE_BYTES).ok().and_then(|bytes| Text::decode(&bytes));
    text.map(Text::into_string).unwrap_or_default()
}

/// Patterns that git cannot use either are passed over.
fn compile(text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    text.lines().for_each(|line| _ = builder.add_line(None, line));
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
