//! The file tools on a stage, with no gate in front of them.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests set up real files")]

use serde_json::{Value, json};
use toprope_sandbox::Workspace;
use toprope_tools::{CancellationToken, Context, Error, Output, Registry, Seen};
use toprope_types::{Digest, Level, RelPath, ToolCall};

const TEXT: &str = "mark\none\nmark\ntwo\n";

/// Calls `tool` in a workspace whose one file, `a`, has been read.
async fn call(tool: &str, arguments: Value, cancel: &CancellationToken) -> Result<Output, Error> {
    let (root, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(root.path().join("a"), TEXT).unwrap();
    let mut stage = Workspace::open(root.path(), state.path()).unwrap().stage();
    let mut seen = Seen::default();
    seen.record(RelPath::new("a").unwrap(), Digest::of(TEXT.as_bytes()));
    let tools = Registry::new(Level::Write).with_file_tools();
    let admitted = tools.admit(&ToolCall::new("1", tool, arguments))?;
    admitted.run(Context::new(&mut stage, &mut seen, cancel)).await
}

#[tokio::test]
async fn a_hunk_whose_header_points_above_the_one_before_is_refused() {
    for (line, is_refused) in [(1, true), (3, false)] {
        let patch = format!("--- a/a\n+++ b/a\n@@\n-one\n+1\n@@ mark\n@@ -{line},0 +2 @@\n+new\n");
        let ended = call("apply_patch", json!({"patch": patch}), &CancellationToken::new()).await;
        let is_out_of_order = ended.err().map(|error| error.cause().contains("out of order"));
        assert_eq!(is_out_of_order, is_refused.then_some(true), "{patch}");
    }
}

#[tokio::test]
async fn a_cancelled_search_does_not_say_that_nothing_is_there() {
    for (tool, arguments) in [("file_list", json!({})), ("file_search", json!({"pattern": "one"}))]
    {
        let cancel = CancellationToken::new();
        assert!(call(tool, arguments.clone(), &cancel).await.is_ok(), "{tool}");
        cancel.cancel();
        assert!(call(tool, arguments, &cancel).await.is_err(), "{tool}");
    }
}
