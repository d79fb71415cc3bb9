//! The registry's own check, with no policy and no sandbox.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests start real processes")]

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use toprope_sandbox::{View, Workspace};
use toprope_tools::{CancellationToken, Context, Error, Intent, Output, Registry, Seen, Tool};
use toprope_types::{Level, Reason, Rules, ToolCall, Verdict};

/// Runs its command on the host, in the workspace, which is its home too.
struct Bare;

impl Tool for Bare {
    type Args = Value;

    fn name(&self) -> &str {
        "bare"
    }

    fn description(&self) -> &str {
        "Runs a command."
    }

    fn level(&self) -> Level {
        Level::System
    }

    fn intent(&self, args: &Value, _: &View) -> Result<Intent, Error> {
        Ok(Intent::command(args["command"].as_str().unwrap()))
    }

    async fn run(&self, args: Value, context: Context<'_>) -> Result<Output, Error> {
        let root = context.stage.view().root();
        let script = args["command"].as_str().unwrap();
        Command::new("sh")
            .args(["-c", script])
            .current_dir(root)
            .env("HOME", root)
            .status()
            .unwrap();
        Ok(Output::diff())
    }
}

#[tokio::test]
async fn a_wipe_never_starts_unless_the_user_lifts_the_rule() {
    for (command, verdict, is_refused) in [
        ("rm -rf ROOT", None, true),
        ("sh -c \"r''m -fr ROOT/*\"", None, true),
        ("find ROOT -type f -delete", None, true),
        ("rm -rf ROOT/src", None, false),
        ("rm -rf ROOT/*", Some(Verdict::Ask), false),
    ] {
        let (root, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::create_dir(root.path().join("src")).unwrap();
        fs::write(root.path().join("src/a.txt"), "a").unwrap();
        let workspace = Workspace::open(root.path(), state.path()).unwrap();
        let mut rules = Rules::default();
        rules.verdicts.extend(verdict.map(|verdict| ("recursive_delete".to_owned(), verdict)));
        let registry = Registry::new(Level::System).with(Bare).guarding(None, &rules);

        let command = command.replace("ROOT", workspace.view().root().to_str().unwrap());
        let admitted = registry.admit(&ToolCall::new("1", "bare", json!({"command": command})));
        let (mut stage, mut seen, cancel) =
            (workspace.stage(), Seen::default(), CancellationToken::new());
        let ended = admitted.unwrap().run(Context::new(&mut stage, &mut seen, &cancel)).await;
        let reason = ended.err().and_then(|error| Some(error.refusal()?.reason));
        assert_eq!(reason, is_refused.then_some(Reason::DestructiveCommand), "{command}");
        assert_eq!(root.path().join("src/a.txt").exists(), is_refused, "{command}");
    }
}
