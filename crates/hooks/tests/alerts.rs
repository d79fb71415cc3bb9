//! Alert hooks hear of a finding, and have no say.
#![allow(clippy::unwrap_used, reason = "tests")]

use serde_json::{Value, json};
use toprope_hooks::{Answer, Dialect, Hook, HookEvent, Runner, Settings, Subject};
use toprope_jail::CancellationToken;
use toprope_types::{Environment, Finding, Reason, Secrets, Verdict};

/// What the user is told.
async fn alert(hooks: Vec<Hook>) -> String {
    let finding = Finding::new("injection", Verdict::Warn, Reason::Policy, "It's $(planted).");
    let runner = Runner::new(hooks, "/".into(), &Environment::default(), "run-1");
    let (secrets, cancel) = (Secrets::default(), CancellationToken::new());
    let Answer { objections, stop, for_model, for_user, .. } =
        runner.run(HookEvent::Alert, [Subject::alert(&finding)], &secrets, &cancel).await;
    assert!(objections.is_empty() && stop.is_none() && for_model.is_empty());
    for_user.concat()
}

fn written(group: Value, dialect: Dialect) -> Vec<Hook> {
    let text = json!({"hooks": {"Alert": [group]}}).to_string();
    Settings::parse(&text, "settings.json", dialect).unwrap().hooks
}

#[tokio::test]
async fn the_finding_comes_on_stdin() {
    let told = alert(vec![Hook::alert("cat >&2; exit 1", "a flag")]).await;
    let input: Value = told.split_once("It printed: ").unwrap().1.parse().unwrap();
    let wanted = json!({
        "hook_event_name": "Alert", "session_id": "run-1", "run_id": "run-1", "cwd": "/",
        "type": "alert", "rule": "injection", "verdict": "warn", "reason": "policy",
        "message": "It's $(planted).",
    });
    wanted.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&input[key], value));
}

#[tokio::test]
async fn only_a_failure_is_passed_on() {
    for (command, wanted) in [
        ("true", None),
        (r#"echo '{"continue": false, "decision": "block", "additionalContext": "x"}'"#, None),
        ("exit 2", Some("exit code 2")),
        ("/no/such/pager", Some("is missing")),
    ] {
        let told = alert(vec![Hook::alert(command, "a flag")]).await;
        assert!(wanted.map_or(told.is_empty(), |part| told.contains(part)), "{command}: {told}");
    }
    let hangs = json!({"hooks": [{"command": "kill -STOP $$", "timeout": 0.1}]});
    assert!(alert(written(hangs, Dialect::Own)).await.contains("timed out"));
}

#[tokio::test]
async fn a_matcher_tests_the_rule() {
    for (matcher, dialect, runs) in [
        ("off_task|injection", Dialect::Own, true),
        ("^repeated_", Dialect::Own, false),
        ("injection", Dialect::Claude, false),
    ] {
        let group = json!({"matcher": matcher, "hooks": [{"command": "exit 1"}]});
        assert_eq!(!alert(written(group, dialect)).await.is_empty(), runs, "{matcher}");
    }
}
