//! Where the copies are made, and what is hidden from those who work in them.

use std::path::{Path, PathBuf};

use toprope_agent_core::Project;
use toprope_config::real_path;
use toprope_types::Digest;

use super::Evaluation;
use crate::git::Git;
use crate::suite::Task;
use crate::{Attempt, Error, Results, files, results};

/// An evaluation that is under way.
pub(super) struct Bench {
    pub(super) evaluation: Evaluation,
    /// It has a folder for each attempt, and belongs to whoever holds the log.
    pub(super) folder: PathBuf,
    hidden: Vec<PathBuf>,
}

/// A throwaway folder, with a copy of a task's files and all the state of the runs in it.
pub(super) struct Place {
    pub(super) folder: PathBuf,
    pub(super) root: PathBuf,
}

impl Bench {
    /// Removes the copies that a killed evaluation has left, but none that `results` say are kept.
    pub(super) fn new(evaluation: Evaluation, results: &Results) -> Result<Self, Error> {
        let (out, state) =
            (real_path(&evaluation.out), toprope_config::state_dir(&evaluation.environment)?);
        let key = Digest::of(out.as_os_str().as_encoded_bytes());
        let folder = state.join("eval").join(format!("{key:.12}"));
        files::create_private(&folder)?;

        let hidden = [evaluation.suite.hidden(), results_near(&out)].concat();
        let bench = Self { evaluation, folder: real_path(&folder), hidden };
        bench.check_hidden()?;

        let is_kept =
            |path: &PathBuf| results.records.values().any(|it| it.kept.as_ref() == Some(path));
        let left = files::list(&bench.folder)?;
        left.iter().filter(|path| !is_kept(path)).try_for_each(|path| files::remove(path))?;
        Ok(bench)
    }

    fn check_hidden(&self) -> Result<(), Error> {
        if let Some(path) = self.hidden.iter().find(|path| self.folder.starts_with(path)) {
            let problem = "it is hidden from the agent, and holds the folder for the copies. Set \
                XDG_STATE_HOME to a folder outside it.";
            return Err(Error::file(path, problem));
        }
        for exposed in self.evaluation.options.expose.iter().filter(|path| path.is_absolute()) {
            let real = real_path(exposed);
            let overlaps = |path: &&PathBuf| path.starts_with(&real) || real.starts_with(path);
            if let Some(path) = self.hidden.iter().chain([&self.folder]).find(overlaps) {
                let problem = format!("exposing it would show {}. Expose less.", path.display());
                return Err(Error::file(exposed, problem));
            }
        }
        Ok(())
    }

    pub(super) fn task(&self, attempt: &Attempt) -> Result<&Task, Error> {
        let found = self.evaluation.suite.tasks.iter().find(|task| task.name == attempt.task);
        found.ok_or_else(|| Error::Usage(format!("the suite has no task {}.", attempt.task)))
    }

    pub(super) fn git(&self) -> Git<'_> {
        Git { environment: &self.evaluation.environment, cancel: &self.evaluation.cancel }
    }

    /// The workspace of `place`, with its state in the folder `state` there.
    pub(super) fn project(&self, place: &Place, state: &str) -> Result<Project, Error> {
        let Evaluation { environment, cancel, .. } = &self.evaluation;
        let state = place.folder.join(state);
        let environment = environment
            .clone()
            .with("XDG_STATE_HOME", state.to_string_lossy())
            .with("XDG_CACHE_HOME", state.join("cache").to_string_lossy());
        let project =
            Project::new(&place.root).map_err(|error| Error::Machine(error.to_string()))?;
        Ok(project.environment(environment).hide(self.hidden.clone()).cancel_on(cancel.clone()))
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        files::remove_if_empty(&self.folder);
    }
}

impl Place {
    /// One with an empty workspace, instead of whatever is at `folder`.
    pub(super) fn new(folder: &Path) -> Result<Self, Error> {
        let place = Self { folder: folder.to_owned(), root: folder.join("workspace") };
        files::remove(folder)?;
        files::create_folder(&place.root).map(|()| place)
    }
}

/// The results in `out` and beside it, which hold solutions and what the checks printed. The rest of
/// `out` is left alone, since it may be any folder.
fn results_near(out: &Path) -> Vec<PathBuf> {
    let beside = out.parent().and_then(|parent| files::list(parent).ok()).unwrap_or_default();
    let others = beside.iter().filter(|it| results::lie_in(it)).map(|it| real_path(it));
    let own = [results::FILE, super::transcript::FOLDER].map(|name| out.join(name));
    others.filter(|path| path != out).chain(own).collect()
}

#[cfg(test)]
mod tests {
    use toprope_types::Environment;

    use super::*;
    use crate::{Plan, Solver, Suite};

    #[tokio::test]
    async fn the_suite_stays_hidden_when_it_holds_the_results() {
        let top = tempfile::tempdir().unwrap();
        let (path, state) = (real_path(top.path()).join("suite"), top.path().join("state"));
        files::write(&path.join("a/task.toml"), "prompt = 'Go'\ncheck = 'false'").unwrap();
        files::create_folder(&path.join("a/workspace")).unwrap();
        let environment = Environment::default().with("XDG_STATE_HOME", state.to_string_lossy());
        for (out, is_hidden) in [(path.clone(), true), (path.with_file_name("out"), false)] {
            let suite = Suite::load(&path, None, &[], &environment).await.unwrap();
            let plan = Plan::new(&suite, &[]).unwrap();
            let evaluation =
                Evaluation::new(suite, plan, Solver::Reference, out.clone(), environment.clone());
            let (mut log, results) = evaluation.resume().unwrap();
            log.start(&results.header).unwrap();
            let bench = Bench::new(evaluation, &results).unwrap();
            assert!(
                bench.hidden.contains(&path) && bench.hidden.contains(&out.join(results::FILE))
            );
            assert_eq!(bench.hidden.contains(&out), is_hidden);
        }
    }
}
