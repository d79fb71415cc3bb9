//! The index, the ranking and the budget, on real files.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests set up real files")]

mod budget;
mod index;
mod ranking;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use toprope_context::{Effort, Index, Ranking, WorkingSet};
use toprope_sandbox::{View, Workspace};
use toprope_types::RelPath;

/// `top/ws` is the workspace and `top/cache` the cache.
struct Repo {
    top: TempDir,
    root: PathBuf,
}

impl Repo {
    fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let repo = Self { root: top.path().join("ws"), top };
        fs::create_dir(&repo.root).unwrap();
        files.iter().for_each(|(name, text)| repo.write(name, text));
        repo
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), bytes).unwrap();
    }

    fn view(&self) -> View {
        Workspace::open(&self.root, &self.top.path().join("state")).unwrap().view().clone()
    }

    fn index(&self) -> Index {
        Index::open(&self.view(), Some(&self.top.path().join("cache"))).unwrap()
    }

    /// With an index that is opened anew, as by another run.
    fn search(&self, task: &str) -> Ranking {
        self.index().search(task, 30, &Effort::default())
    }

    /// The files that match, best first.
    fn found(&self, task: &str) -> Vec<String> {
        matches(&self.search(task))
    }

    fn set(&self, budget: u64) -> WorkingSet {
        WorkingSet::new(&self.view(), budget)
    }
}

fn matches(ranking: &Ranking) -> Vec<String> {
    ranking.files.iter().filter(|file| file.score > 0.0).map(|file| file.path.to_string()).collect()
}

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

/// A seeded source of numbers.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}
