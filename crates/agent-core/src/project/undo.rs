//! Taking a run back.

use toprope_sandbox::{PastRun, Reversal, Workspace};
use toprope_store::Kind;
use toprope_types::{Event, RelPath, Report, Status};

use super::Project;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// What to take back. By default, all of the last run that changed files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Undo {
    /// A run's id, or a start that only one has.
    pub run: Option<String>,
    /// Only the last so many of its change sets that still stand.
    pub last: Option<usize>,
    /// If not empty, only the change sets with these ids.
    pub change_sets: Vec<String>,
    /// Whether the changes are only to be shown.
    pub dry_run: bool,
}

impl Project {
    /// The runs that can be taken back, the latest first.
    pub fn history(&self) -> Result<Vec<PastRun>, Box<Report>> {
        Ok(self.open()?.history().map_err(Stop::from)?)
    }

    /// Takes a run back, as a run of its own that can be taken back in turn. Paths that have changed
    /// since are left alone and listed as conflicts, and the status is then [`Status::Error`].
    pub fn undo(&self, undo: &Undo) -> Report {
        let mut ledger = Ledger::new(self.events.clone());
        let stored = undo.run.as_ref().and_then(|id| self.store().ok()?.run(id).ok());
        let done = self.open_for(stored.as_ref()).and_then(|workspace| {
            ledger.warn_all(workspace.take_notices());
            self.take_back(&workspace, undo, &mut ledger)
        });
        let (stop, conflicts, diff) = done.unwrap_or_else(|stop| (stop, Vec::new(), None));
        ledger.close(stop, |report| (report.conflicts, report.diff) = (Some(conflicts), diff))
    }

    fn take_back(
        &self,
        workspace: &Workspace,
        undo: &Undo,
        ledger: &mut Ledger,
    ) -> Result<(Stop, Vec<RelPath>, Option<String>), Stop> {
        let run = find(workspace.history()?, undo.run.as_deref())?;
        let is_wanted = |id: &String| undo.change_sets.is_empty() || undo.change_sets.contains(id);
        let Reversal { proposal, conflicts, .. } =
            workspace.reversal_of(&run, is_wanted, undo.last)?;
        let changes = proposal.changes();
        let diff = workspace.view().secrets().redact(&changes.diff()).into_owned();
        if !undo.dry_run && !changes.changes().is_empty() {
            let task = format!("undo {run}");
            if let Err(stop) = self.store_run(workspace, (Kind::Undo, &task), None, ledger) {
                ledger.warn(format!("This undo is not on record: {}", stop.reason));
            }
            let (id, changes) = (proposal.id().to_owned(), changes.summary());
            ledger.events.emit(&Event::Landing { id: id.clone(), changes: changes.clone() });
            workspace.land(&proposal, &ledger.run_id)?;
            ledger.landed(&changes);
            ledger.events.emit(&Event::Landed { id, changes, diff: diff.clone() });
            self.update_index(workspace.view(), ledger);
        }
        let names: Vec<_> = conflicts.iter().take(20).map(ToString::to_string).collect();
        let stop = match (conflicts.len(), changes.changes().len()) {
            (0, 0) => Stop::new(Status::Ok, format!("run {run} is taken back already")),
            (0, _) if undo.dry_run => {
                Stop::new(Status::Ok, format!("this would take back run {run}"))
            }
            (0, _) => Stop::new(Status::Ok, format!("run {run} is taken back")),
            (count, _) => Stop::error(format!(
                "run {run} goes back only in part. These are left as they are, for the \
                 sake of later changes ({count}): {}",
                names.join(", ")
            )),
        };
        Ok((stop, conflicts, undo.dry_run.then_some(diff)))
    }
}

fn find(runs: Vec<PastRun>, wanted: Option<&str>) -> Result<String, Stop> {
    let mut ids = runs
        .into_iter()
        .map(|run| run.run_id)
        .filter(|id| id.starts_with(wanted.unwrap_or_default()));
    match (ids.next(), wanted) {
        (Some(_), Some(start)) if ids.next().is_some() || start.is_empty() => Err(Stop::usage(
            format!("{start:?} is not the start of just one run's id. Give more of it."),
        )),
        (Some(id), _) => Ok(id),
        (None, Some(id)) => Err(Stop::usage(format!(
            "{id:?} names no run that changed files here. See `toprope undo --list`."
        ))),
        (None, None) => Err(Stop::error(
            "there is nothing to take back: no run has changed files here, or its records were pruned.",
        )),
    }
}
