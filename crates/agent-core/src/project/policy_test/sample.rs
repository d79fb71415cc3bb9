//! Picks a file to stand for a glob or a folder.

use std::path::Path;

use toprope_sandbox::{Presence, View};
use toprope_types::{Globs, InvalidGlob, PathClass, RelPath, Text};

use crate::listing::files_below;

pub(super) const NEW_FILE: &str = "toprope-probe.txt";

const MAX_LISTED: usize = 50_000;
const MAX_BYTES: u64 = 64 << 10;

pub(super) type Reading = fn(&[String]) -> Result<Globs, InvalidGlob>;

pub(super) struct Samples<'v> {
    pub(super) view: &'v View,
    visible: Vec<RelPath>,
    /// Those with content.
    pub(super) hidden: Vec<RelPath>,
}

impl<'v> Samples<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        let visible = files_below(view, &RelPath::root(), MAX_LISTED, |_| true);
        let mut hidden = view.hidden_files();
        hidden.retain(|path| matches!(view.presence(path), Presence::File(1..)));
        Self { view, visible, hidden }
    }

    /// `patterns` as the policy reads them, in which the root's own path may stand first.
    pub(super) fn globs(&self, patterns: &[String], reading: Reading) -> Globs {
        let patterns: Vec<_> = patterns.iter().map(|pattern| self.relative(pattern)).collect();
        reading(&patterns).unwrap_or_default()
    }

    fn relative(&self, pattern: &str) -> String {
        let inside = Path::new(pattern).strip_prefix(self.view.root());
        inside.map_or_else(|_| pattern.to_owned(), |inside| format!("./{}", inside.display()))
    }

    /// The first small text file that `fits`, since every tool can work on one.
    pub(super) fn existing(&self, fits: impl Fn(&RelPath) -> bool) -> Option<RelPath> {
        let is_usable = |path: &&RelPath| {
            matches!(self.view.presence(path), Presence::File(1..=MAX_BYTES))
                && self.view.class(path) == PathClass::Ordinary
                && self.view.resolve(&path.to_string()).is_ok_and(|same| same == **path)
                && self.view.read(path).is_ok_and(|bytes| Text::decode(&bytes).is_some())
        };
        self.visible.iter().filter(|path| fits(path)).find(is_usable).cloned()
    }

    /// A file that matches `pattern` and `fits`: one that exists, else a name that is made up.
    pub(super) fn of(
        &self,
        pattern: &str,
        reading: Reading,
        fits: impl Fn(&RelPath) -> bool,
    ) -> Option<RelPath> {
        let globs = self.globs(&[pattern.to_owned()], reading);
        let fits = |path: &RelPath| globs.covers(path) && fits(path);
        let hidden = || self.hidden.iter().find(|path| fits(path)).cloned();
        self.existing(fits).or_else(hidden).or_else(|| self.invent(pattern).filter(fits))
    }

    fn invent(&self, pattern: &str) -> Option<RelPath> {
        let (pattern, mut name) = (self.relative(pattern), String::new());
        let plain = pattern.replace("**/", "");
        let mut rest = plain.trim_start_matches('/').trim_end_matches("**");
        while let Some(at) = rest.find(['*', '?', '[', '{']) {
            let (before, wild) = rest.split_at(at);
            let (choice, after) = match wild.split_at(1) {
                ("*", after) => ("toprope-probe", after.trim_start_matches('*')),
                ("?", after) => ("x", after),
                ("[", after) => {
                    after.split_once(']').and_then(|(set, after)| Some((set.get(..1)?, after)))?
                }
                (_, after) => after
                    .split_once('}')
                    .and_then(|(all, after)| Some((all.split(',').next()?, after)))?,
            };
            name.extend([before, &choice.replace('*', "toprope-probe")]);
            rest = after;
        }
        name += rest;
        let path = RelPath::new(&name).ok()?;
        let is_folder = name.ends_with('/')
            || path.is_root()
            || self.view.is_folder(&self.view.resolve(&name).unwrap_or_else(|_| path.clone()));
        if is_folder { path.join(NEW_FILE).ok() } else { Some(path) }
    }
}
