//! Stored runs and their requests, as text.

use toprope_agent_core::PastRun;
use toprope_agent_core::store::{Kind, Record, Request, Run, Standing};
use toprope_types::{Event, excerpt};

use crate::Hints;
use crate::approval::describe;
use crate::audit::entry;
use crate::screen::{Style, plain, quoted};
use crate::usage::spent;

/// Text from elsewhere, as part of one line.
pub(crate) fn brief(text: &str, bytes: usize) -> String {
    excerpt(&text.split_whitespace().collect::<Vec<_>>().join(" "), bytes).into_owned()
}

/// A line for each run. `is_cut` says that there may be more.
pub fn runs(runs: &[Run], is_cut: bool) -> String {
    let line = |run: &Run| {
        let (state, kind) = (run.state.to_string(), run.kind.to_string());
        let Run { run_id, started_at, changed_files, task, .. } = run;
        format!(
            "\n{run_id}  {started_at}  {state:16}  {kind:4}  {changed_files:5}  {}",
            brief(task, 60)
        )
    };
    let head = format!("{:36}  {:20}  {:16}  kind  files  task", "run", "started", "status");
    let more = if is_cut { "\nFor older ones, raise --limit." } else { "" };
    match runs {
        [] => "There are no such runs.".to_owned(),
        _ => format!("{head}{}{more}", runs.iter().map(line).collect::<String>()),
    }
}

/// A line for each run that can be undone, with its age.
pub fn history(runs: &[PastRun]) -> String {
    let line = |run: &PastRun| {
        let seconds = run.time.elapsed().unwrap_or_default().as_secs();
        let units = [(86400, "d"), (3600, "h"), (60, "min")];
        let (scale, unit) =
            units.into_iter().find(|(scale, _)| seconds >= *scale).unwrap_or((1, "s"));
        format!(
            "{}  {:>3} {unit:3} ago  change sets: {}",
            run.run_id,
            seconds / scale,
            run.change_sets.len()
        )
    };
    runs.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// All that each decision is about.
pub fn requests(requests: &[Request], hints: &Hints) -> String {
    match requests {
        [] => "Nothing waits for a decision.".to_owned(),
        _ => requests.iter().map(|one| request(one, hints)).collect::<Vec<_>>().join("\n\n"),
    }
}

fn request(request: &Request, hints: &Hints) -> String {
    let mut lines = vec![
        fate(request),
        format!(
            "{} {} in {}",
            request.kind,
            request.run_id,
            brief(&request.root.to_string_lossy(), 1000)
        ),
    ];
    if request.kind == Kind::Run {
        lines.extend(["Task:".to_owned(), plain(quoted(&request.task, 20, |_| Style::Plain))]);
    }
    lines.push(plain(describe(&request.pending)));
    if request.status == Standing::Waiting {
        lines.push(hints.decide(&request.pending.approval_id));
    }
    lines.join("\n")
}

/// Which approval it is, and what has become of it.
fn fate(request: &Request) -> String {
    format!("Approval {} {}", request.pending.approval_id, brief(&request.fate(), 1000))
}

/// A decision that was just recorded. With `hints`, also how its run goes on.
pub fn decided(request: &Request, hints: Option<&Hints>) -> String {
    let resume = hints.map(|hints| format!("\n{}", hints.resume(&request.run_id)));
    fate(request) + &resume.unwrap_or_default()
}

/// A run from start to end, with its diffs and its answers, and then what waits.
pub fn story(run: &Run, records: &[Record], waiting: &[Request], hints: &Hints) -> String {
    let Run { run_id, kind, state, steps, changed_files, usage, .. } = run;
    let mut lines = vec![
        format!("{kind} {run_id} in {}: {state}", brief(&run.root.to_string_lossy(), 1000)),
        plain(quoted(&run.task, 20, |_| Style::Plain)),
        format!("steps: {steps}, files changed: {changed_files}, {}\n", spent(usage)),
    ];
    for record in records {
        let below = match record.event() {
            Some(Event::Request { .. } | Event::Landing { .. }) => continue,
            Some(Event::Landed { diff, .. }) => diff,
            Some(Event::Reply { text, calls: 0, .. })
                if text.trim().contains('\n') || text.len() > 200 =>
            {
                text
            }
            _ => String::new(),
        };
        lines.push(format!("{}  {}", record.time, entry(record)));
        lines.extend(
            (!below.is_empty()).then(|| plain(quoted(&below, usize::MAX, |_| Style::Plain))),
        );
    }
    lines.extend(waiting.iter().map(|one| format!("\n{}", request(one, hints))));
    lines.join("\n")
}

/// The diff that has landed, and below it any that waits.
pub fn with_waiting(diff: &str, waiting: &[Request]) -> String {
    let pending = waiting.iter().map(|request| &request.pending).filter(|one| !one.diff.is_empty());
    pending.fold(diff.to_owned(), |text, one| {
        format!("{text}Not landed, and waiting for approval {}:\n{}", one.approval_id, one.diff)
    })
}
