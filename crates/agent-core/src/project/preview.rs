//! `toprope context`: what a run would show its model first.

use serde::Serialize;
use toprope_context::{Coverage, Effort, Form, Index, RankedFile, WorkingSet};
use toprope_types::{Report, Status};

use super::Project;
use crate::guides::is_guide;
use crate::stop::Stop;

/// A preview lists so many files, whether they fit or not.
const LISTED: usize = 20;

/// The ranked files for a task, and what of them fits the budget.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The best first.
    pub files: Vec<PreviewedFile>,
    /// The estimate for those that are included.
    pub tokens: u64,
    /// The tokens that they may take.
    pub budget: u64,
    /// Whether a relevant file is summarized or left out.
    pub truncated: bool,
    /// How much of the workspace was searched.
    pub index: Coverage,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// A file in a [`Preview`].
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PreviewedFile {
    /// Its path, its score and the reasons for that.
    #[serde(flatten)]
    pub ranked: RankedFile,
    /// Whether any of it is in the prompt.
    pub included: bool,
    /// How much of it is.
    pub form: Option<Form>,
    /// The estimate for that, or 0.
    pub tokens: u64,
}

impl Project {
    /// Ranks the files for `task`, and fits them in the budget of a model with this context window.
    /// Unlike a run, it waits for the whole index.
    pub fn context(&self, task: &str, window: Option<u64>) -> Result<Preview, Box<Report>> {
        Ok(self.preview(task, window)?)
    }

    fn preview(&self, task: &str, window: Option<u64>) -> Result<Preview, Stop> {
        if task.trim().is_empty() {
            return Err(Stop::usage("the task is empty. Say what is to be found."));
        }
        let (workspace, cancel) = (self.open()?, self.cancel.clone());
        let (view, budget) = (workspace.view(), self.options.limits.context_budget(window));
        let mut set = WorkingSet::new(view, budget);
        let effort =
            Effort::default().events(self.events.clone()).until(move || cancel.is_cancelled());
        let mut index = Index::open(view, toprope_config::cache_dir(&self.environment).as_deref())
            .map_err(Stop::error)?;
        let mut ranking = index.search(task, LISTED.max(set.files_wanted() + 1), &effort);
        // Freeing a large one takes as long as fitting the files.
        _ = std::thread::Builder::new().spawn(move || drop(index));
        if self.cancel.is_cancelled() {
            return Err(Stop::new(Status::Cancelled, "cancelled. What was indexed is kept."));
        }
        // A run has the project's instructions in its prompt in any case.
        let mut all = ranking.files.clone();
        ranking.files.retain(|file| !is_guide(&file.path));
        let delivery = set.fill(&ranking);
        let is_shown =
            |file: &RankedFile| delivery.pieces.iter().any(|piece| piece.path == file.path);
        all.truncate(LISTED.max(all.iter().rposition(is_shown).map_or(0, |last| last + 1)));
        let preview = |ranked: RankedFile| {
            let piece = delivery.pieces.iter().find(|piece| piece.path == ranked.path);
            let (form, tokens) = piece.map(|piece| (piece.form, piece.tokens)).unzip();
            PreviewedFile { ranked, included: form.is_some(), form, tokens: tokens.unwrap_or(0) }
        };
        Ok(Preview {
            files: all.into_iter().map(preview).collect(),
            tokens: delivery.tokens(),
            budget,
            truncated: delivery.is_truncated(),
            index: ranking.coverage,
            warnings: [workspace.take_notices(), delivery.warnings].concat(),
        })
    }
}
