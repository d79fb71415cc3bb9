//! What is counted under its own label, and what under `other`.
#![allow(clippy::unwrap_used, reason = "tests")]

use toprope_store::{Concealer, Kind, NewRun, Store};
use toprope_types::{Event, Report, Status, ToolCall};

/// The metrics after one run of this `kind` has called `tool`.
fn metrics_after(kind: Kind, tool: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder.path().join("state.db")).unwrap();
    let run = NewRun::new("run-1", kind, folder.path(), "Work");
    let journal = store.start(&run, Concealer::new(str::to_owned)).unwrap();
    journal.record(&Event::ToolCall(ToolCall::new("1", tool, "{}")));
    journal.record(&Event::ToolResult { id: "1".into(), ok: true, text: String::new() });
    journal.finish(&Report::new(Status::Ok, "done")).unwrap();
    store.metrics().unwrap().to_string()
}

#[test]
fn each_kind_of_run_has_its_label() {
    for kind in [Kind::Run, Kind::Exec, Kind::Undo, Kind::Mcp] {
        let wanted = format!("toprope_runs_total{{kind=\"{kind}\",status=\"ok\"}} 1\n");
        assert!(metrics_after(kind, "bash").contains(&wanted), "{kind}");
    }
}

#[test]
fn only_a_built_in_tool_has_its_label() {
    for (tool, label) in
        [("delegate", "delegate"), ("mcp_output", "mcp_output"), ("made_up", "other")]
    {
        let wanted = format!("tool_call_duration_seconds_count{{operation=\"{label}\"}} 1\n");
        assert!(metrics_after(Kind::Run, tool).contains(&wanted), "{tool}");
    }
}
