//! The user's globs, and the real places that they mean.

use std::fmt;

use toprope_types::{Globs, InvalidGlob, RelPath};

#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    given: Vec<String>,
    globs: Globs,
    /// For a pattern that starts with a symlink: where that leads, and the rest of the pattern.
    behind_links: Vec<(RelPath, Globs)>,
}

impl Patterns {
    pub(crate) fn new(
        given: Vec<String>,
        read: fn(&[String]) -> Result<Globs, InvalidGlob>,
    ) -> Result<Self, InvalidGlob> {
        Ok(Self { globs: read(&given)?, given, behind_links: Vec::new() })
    }

    /// Resolves the start of each pattern, up to its first wildcard. Returns the starts that lead
    /// elsewhere.
    pub(crate) fn follow_links(
        &mut self,
        resolve: &impl Fn(&str) -> Option<RelPath>,
    ) -> Vec<RelPath> {
        let mut links = Vec::new();
        for pattern in &self.given {
            let wildcard = pattern.find(['*', '?', '[', '{', '\\']);
            let (start, rest) = pattern.split_at(
                wildcard.map_or(pattern.len(), |at| pattern[..at].rfind('/').unwrap_or(0)),
            );
            let from_root = start.trim_start_matches('/');
            let (Some(real), Ok(written)) =
                (resolve(start).or_else(|| resolve(from_root)), RelPath::new(from_root))
            else {
                continue;
            };
            if let Some(rest) =
                Globs::rooted(&[format!("./{rest}")]).ok().filter(|_| real != written)
            {
                self.behind_links.push((real, rest));
                links.push(written);
            }
        }
        links
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.given.iter().any(|pattern| pattern.split('/').any(|part| part == name))
    }

    pub(crate) fn covers(&self, path: &RelPath) -> bool {
        let is_behind = |(real, rest): &(RelPath, Globs)| {
            let below = path.as_path().strip_prefix(real.as_path()).ok();
            let below = below.and_then(|below| RelPath::new(below).ok());
            path.base() == real.base()
                && below.is_some_and(|below| below.is_root() || rest.covers(&below))
        };
        self.globs.covers(path) || self.behind_links.iter().any(is_behind)
    }
}

impl fmt::Display for Patterns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.given.join(", "))
    }
}
