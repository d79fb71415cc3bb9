//! What follows a run's third violation.

use toprope_types::{Report, Status};

use super::{Project, Undo};
use crate::OnIncident;

impl Project {
    /// What the run changed before is suspect too, so it is taken back, or that is offered.
    pub(crate) fn answer_incident(&self, report: &mut Report) {
        let Some(run_id) = report.run_id.clone().filter(|_| !report.changes.is_empty()) else {
            return;
        };
        if self.options.on_incident != OnIncident::Revert {
            report.reason +=
                &format!(" Its changes are suspect too: `toprope undo {run_id}` takes them back.");
            return;
        }
        let undone = self.undo(&Undo { run: Some(run_id), ..Undo::default() });
        report.reason += &match undone.status {
            Status::Ok => " Its changes were taken back.".to_owned(),
            _ => format!(" Not all of its changes were taken back: {}", undone.reason),
        };
        report.changes.retain(|change| undone.changes.iter().all(|back| back.path != change.path));
        report.warnings.extend(undone.warnings);
        report.conflicts = undone.conflicts;
        report.reverted_by = undone.run_id.filter(|_| !undone.changes.is_empty());
    }
}
