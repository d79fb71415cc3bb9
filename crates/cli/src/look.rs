//! `toprope runs`, `show`, `diff`, `approvals` and `audit`.

use std::ops::ControlFlow;
use std::process::ExitCode;

use serde_json::{Value, json};
use toprope_agent_core::store::{Filter, Record, Request, Run, RunFilter, Slot, Store};
use toprope_agent_core::{Event, Report, Status};
use toprope_config::Format;

use crate::flags::{AuditFlags, LookCommand, ShowFlags};
use crate::invocation::{Failure, Invocation};
use crate::output::Output;
use crate::{files, process};

/// As text, so many runs are listed.
const LISTED: usize = 50;

pub(crate) fn look(invocation: &Invocation, command: &LookCommand) -> Result<ExitCode, Failure> {
    let (store, output) = (invocation.store()?, &invocation.output);
    let root = invocation.root.as_deref().map(toprope_config::real_path);
    let missing =
        (!store.exists()).then(|| format!("there is no database {}.", store.path().display()));
    match (missing, command) {
        // A log that is gone must not pass for a whole one.
        (Some(missing), LookCommand::Audit(flags)) if flags.verify => {
            return Err(Report::new(Status::Error, missing).into());
        }
        (Some(missing), _) if invocation.config.settings.store.state_db.is_some() => {
            output.warn(missing)
        }
        _ => {}
    }
    Ok(match command {
        LookCommand::Runs { status, limit, .. } => {
            let mut filter = RunFilter::default();
            (filter.root, filter.status) = (root, status.clone());
            filter.limit = limit.or((output.format == Format::Text).then_some(LISTED));
            let runs = store.runs(&filter)?;
            let is_cut = limit.is_none() && Some(runs.len()) == filter.limit;
            output.print_data(&runs, || toprope_ui::runs(&runs, is_cut), Status::Ok)
        }
        LookCommand::Approvals { all, .. } => {
            let requests = store.requests(root.as_deref(), *all)?;
            output.print_data(
                &requests,
                || toprope_ui::requests(&requests, &output.hints),
                Status::Ok,
            )
        }
        LookCommand::Show(flags) if flags.html => page(&store, flags, output)?,
        LookCommand::Show(flags) => show(&store, store.run(&flags.run)?, output)?,
        LookCommand::Diff(flags) => diff(&store, &store.run(&flags.run)?, output)?,
        LookCommand::Audit(flags) if flags.verify => {
            let checked = store.verify(flags.head.as_deref().map(str::trim))?;
            let status = if checked.faults.is_empty() { Status::Ok } else { Status::Error };
            let mut data = json!(checked);
            data["ok"] = checked.faults.is_empty().into();
            output.print_data(&data, || toprope_ui::verification(&checked), status)
        }
        LookCommand::Audit(flags) => audit(&store, flags, output)?,
    })
}

fn records(store: &Store, run: &Run, kind: Option<&str>) -> Result<Vec<Record>, Failure> {
    let (mut filter, mut records) = (Filter::default(), Vec::new());
    (filter.run, filter.kind) = (Some(run.run_id.clone()), kind.map(str::to_owned));
    store.records(&filter, |record| {
        records.push(record);
        ControlFlow::Continue(())
    })?;
    Ok(records)
}

fn waiting(store: &Store, run: &Run) -> Result<Vec<Request>, Failure> {
    let mut requests = store.requests(Some(&run.root), false)?;
    requests.retain(|request| request.run_id == run.run_id);
    Ok(requests)
}

fn show(store: &Store, run: Run, output: &Output) -> Result<ExitCode, Failure> {
    let (records, waiting) = (records(store, &run, None)?, waiting(store, &run)?);
    let report: Value = store.slot(&run.run_id, Slot::Report)?.unwrap_or_default();
    let mut data = json!(run);
    for field in ["output", "changes", "refused"] {
        data[field] = report[field].clone();
    }
    (data["pending"], data["events"]) = (json!(waiting), json!(records));
    Ok(output.print_data(
        &data,
        || toprope_ui::story(&run, &records, &waiting, &output.hints),
        Status::Ok,
    ))
}

fn page(store: &Store, flags: &ShowFlags, output: &Output) -> Result<ExitCode, Failure> {
    let run = store.run(&flags.run)?;
    let page = toprope_ui::page(&run, &records(store, &run, None)?);
    let usual =
        || process::prints_to_terminal().then(|| format!("toprope-{}.html", run.run_id).into());
    let Some(file) = flags.out.clone().or_else(usual) else {
        return Ok(output.print_text(&page));
    };
    files::write(&file, page.as_bytes())?;
    Ok(output.print_text(&format!("Wrote {}.", file.display())))
}

fn diff(store: &Store, run: &Run, output: &Output) -> Result<ExitCode, Failure> {
    let (landed, waiting) = (records(store, run, Some("landed"))?, waiting(store, run)?);
    let diff_of = |event| if let Event::Landed { diff, .. } = event { diff } else { String::new() };
    let diff: String = landed.iter().filter_map(Record::event).map(diff_of).collect();
    let text = || toprope_ui::with_waiting(&diff, &waiting).trim_end_matches('\n').to_owned();
    let data =
        json!({"run_id": run.run_id, "diff": diff, "change_sets": landed, "pending": waiting});
    Ok(output.print_data(&data, text, Status::Ok))
}

fn audit(store: &Store, flags: &AuditFlags, output: &Output) -> Result<ExitCode, Failure> {
    let (mut filter, mut printed) = (Filter::default(), Ok(()));
    (filter.run, filter.kind) = (flags.run.clone(), flags.kind.clone());
    (filter.rule, filter.elevated) = (flags.rule.clone(), flags.elevated);
    store.records(&filter, |record| {
        printed = output.print_one(&record, || toprope_ui::record(&record));
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(output.exit(printed, Status::Ok))
}
