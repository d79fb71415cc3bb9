//! `toprope undo`.

use std::process::ExitCode;
use std::time::SystemTime;

use serde_json::json;
use toprope_agent_core::{PastRun, Status, Undo};
use toprope_config::Format;

use crate::flags::UndoFlags;
use crate::invocation::{Failure, Invocation};
use crate::output::Output;

pub(crate) fn undo(invocation: &Invocation, flags: &UndoFlags) -> Result<ExitCode, Failure> {
    let stored = |id: &String| Some(invocation.store().ok()?.run(id).ok()?.root);
    let root = invocation.root.clone().or_else(|| flags.run.as_ref().and_then(stored));
    let (project, output) =
        (Invocation { root, ..invocation.clone() }.project()?, &invocation.output);
    if flags.list {
        return Ok(list(&project.history()?, output));
    }
    let mut undo = Undo::default();
    (undo.run, undo.last, undo.dry_run) =
        (flags.run.clone(), flags.last.map(Into::into), flags.dry_run);
    let mut report = project.undo(&undo);
    if output.format == Format::Text {
        let done = (report.status == Status::Ok).then_some(&*report.reason);
        report.output =
            format!("{}{}", report.diff.as_deref().unwrap_or_default(), done.unwrap_or_default());
    }
    Ok(output.finish(report))
}

fn list(runs: &[PastRun], output: &Output) -> ExitCode {
    let object = |run: &PastRun| {
        let time = run.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        json!({"run_id": run.run_id, "unix_time": time, "change_sets": run.change_sets})
    };
    output.print_data(
        &runs.iter().map(object).collect::<Vec<_>>(),
        || toprope_ui::history(runs),
        Status::Ok,
    )
}
