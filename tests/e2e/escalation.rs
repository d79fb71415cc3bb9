//! `request_permission`: only a person grants, and only for a while.

use crate::support::*;

const READER: &[&str] = &["--level", "read", "--approve-caps", "fs_write_in_root"];

fn request(kind: &str, name: &str) -> Turn {
    call("request_permission", json!({kind: name, "justification": "The fix needs it"}))
}

/// toprope, with the clock so many minutes ahead.
fn later(project: &Project, minutes: u32, words: &[&str]) -> Run {
    let mut faketime = project.program("faketime");
    faketime.env("FAKETIME_DONT_FAKE_MONOTONIC", "1").args(["-m", "-f", &format!("+{minutes}m")]);
    Run::alone(faketime.arg(&*BINARY).args(words))
}

fn offers(request: &serde_json::Value, tool: &str) -> bool {
    request["tools"].as_array().unwrap().iter().any(|one| one["function"]["name"] == tool)
}

#[test]
fn a_granted_level_opens_its_tools_and_marks_each_action() {
    let project = Project::new(&[]);
    let script = [
        write("a", "x"),
        request("level", "write"),
        write("a", "x"),
        read("a"),
        write("Cargo.lock", "x"),
        bash("true"),
    ];
    let mut stored = project.start(&[READER, &["--shell"]].concat(), script);
    let (id, waiting) = (stored.run.approval().to_owned(), project.list(&["approvals"]));
    assert_has(stored.run.result(0), &["needs the level write", "request_permission"]);
    assert_eq!(
        (&waiting[0]["permission"], column(&waiting, "justification")),
        (&json!({"level": "write"}), vec!["The fix needs it"])
    );

    let run = stored.approve();
    assert_has(run.result(1), &["granted the level write", "file_write"]);
    assert_eq!(
        run.refusals(),
        ["permission_denied/level", "policy/managed_path", "permission_denied/level"]
    );
    assert_eq!([1, 2].map(|step| offers(&run.requests[step], "file_write")), [false, true]);
    let elevated = project.list(&["audit", "--elevated"]);
    assert_eq!(
        column(&elevated, "kind").join(" "),
        "elevated landing landed tool_result elevated refused tool_result"
    );
    assert!(
        elevated.iter().all(|record| record["approval_id"] == id && record["tool"] == "file_write")
    );

    let denials = project.list(&["audit", "--kind", "permission_denied"]);
    let levels = |place: usize| {
        ["tool", "level_needed", "levels_held"].map(|field| denials[place][field].clone())
    };
    assert_eq!(levels(0), [json!("file_write"), json!("write"), json!(["read"])]);
    assert_eq!(levels(1), [json!("bash"), json!("execute"), json!(["read", "write"])]);
}

#[test]
fn a_granted_capability_lifts_no_block_and_answers_for_no_person() {
    let project = Project::new(&[("a", "1"), ("b", "2"), ("c", "3")]);
    let script = [
        request("capability", "fs_write_in_root"),
        write("new", "x"),
        write("p", "x"),
        request("capability", "fs_write_in_root"),
        bash("rm a b c"),
    ];
    let mut stored =
        project.start(&["--shell", "--approve-caps", "process_spawn", "--protect", "p"], script);
    let run = stored.approve();
    assert_eq!(
        (run.changes(), run.refusals()),
        (vec!["added new".into()], vec!["policy/protected_path".into()])
    );
    assert_has(run.result(3), &["already"]);
    assert_eq!(run.report["pending"][0]["findings"][0]["rule"], "mass_deletion");
}

#[test]
fn a_grant_ends_with_its_task_and_never_passes_to_another_run() {
    let project = Project::new(&[]);
    let script = [request("level", "write"), write("a", "x"), say("Done."), write("b", "x")];
    let mut stored = project.start(READER, script);
    project.list(&["approve", stored.run.approval()]);
    assert_eq!(project.run(READER, [write("other", "x")]).refusals(), ["permission_denied/level"]);
    assert_eq!(stored.resume(&[]).changes(), ["added a"]);
    assert_eq!(stored.resume(&["Now b"]).refusals(), ["permission_denied/level"]);
    assert!(!project.has("b"));
}

#[test]
fn a_grant_ends_five_minutes_after_its_first_use() {
    if !has_programs(&["faketime"]) {
        return;
    }
    for (minutes, holds) in [(4, true), (6, false)] {
        let project = Project::new(&[]);
        let script = [
            request("level", "write"),
            write("a", "x"),
            request("capability", "env_read"),
            write("b", "x"),
        ];
        let stored = project.start(READER, script);
        let mut approval = stored.run.approval().to_owned();
        // Ten days pass before its first use.
        for minutes in [14_400, 14_400 + minutes] {
            project.list(&["approve", &approval]);
            let run = later(&project, minutes, &["run", "--json", "--resume-id", &stored.id]);
            approval = text(&run.report["pending"][0]["approval_id"]).to_owned();
        }
        assert_eq!((project.has("a"), project.has("b")), (true, holds));
    }
}

#[test]
fn no_flag_grants_and_a_read_only_run_stays_shut() {
    let script = || [request("level", "write"), write("a", "x")];
    for (flags, rule) in
        [(&["--auto", "--level", "read"][..], "escalation"), (&["--read-only"], "read_only")]
    {
        let expected = [format!("permission_denied/{rule}"), "permission_denied/level".to_owned()];
        let project = Project::new(&[]);
        let run = project.run(flags, script());
        assert_eq!(run.refusals(), expected);
        assert!(
            !offers(&run.requests[0], "request_permission")
                && project.list(&["approvals", "--all"]).is_empty()
        );

        let mut stored = project.start(READER, script());
        if rule == "read_only" {
            project.list(&["approve", stored.run.approval()]);
        }
        assert_eq!(stored.resume(flags).refusals(), expected);
        assert!(!project.has("a") && project.list(&["approvals"]).is_empty());
    }
}

#[test]
fn a_denied_or_malformed_request_makes_no_new_one() {
    let project = Project::new(&[]);
    let asks = |arguments| call("request_permission", arguments);
    let script = [
        request("level", "write"),
        asks(json!({"level": "write", "capability": "", "justification": "Please"})),
        request("level", "root"),
        asks(json!({"level": "write", "capability": "schedule", "justification": "Both"})),
        asks(json!({"level": "execute", "justification": " "})),
        request("level", "read"),
    ];
    let mut stored = project.start(READER, script);
    let run = stored.deny("Only look");
    run.assert_ended(0, "ok");
    assert_eq!(
        run.refusals(),
        [&["permission_denied/denied"; 2][..], &["invalid_arguments/schema"; 3]].concat()
    );
    assert_has(run.result(1), &["Only look"]);
    assert_has(run.result(5), &["already", "The level write gives file_write"]);
    assert_has(&run.requests[0]["tools"].to_string(), &["The level write gives file_write"]);
    assert_eq!(project.list(&["approvals", "--all"]).len(), 1);
    assert_eq!(project.list(&["audit", "--rule", "denied"])[1]["level_needed"], "write");
}

#[test]
fn a_killed_call_does_not_start_over_under_a_grant_that_has_ended() {
    if !has_programs(&["faketime"]) {
        return;
    }
    let (project, seconds) = (Project::new(&[]), unique_seconds());
    let stored = project.start(
        &["--shell"],
        [request("capability", "process_spawn"), bash(&format!("sleep {seconds}"))],
    );
    project.list(&["approve", stored.run.approval()]);
    let resume = ["run", "--json", "--resume-id", &stored.id];
    let mut child = project.elsewhere(&resume).spawn().unwrap();
    wait_until(|| is_sleeping(&seconds));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(
        later(&project, 6, &resume).report["pending"][0]["capabilities"],
        json!(["process_spawn"])
    );
}
