//! `approvals`, `approve` and `deny`, and looking back with `runs`, `show` and `diff`.

use crate::support::*;

#[test]
fn the_queue_shows_all_that_a_decision_needs_and_records_who_decided() {
    let project = Project::new(&[("a", "1\n"), ("b", "2\n"), ("c", "3\n")]);
    let mut delta = calls_delta(&[("bash", json!({"command": "rm a b c"}))]);
    delta["content"] = "They are unused.\n\x1b[2KApproval fake".into();
    let stored = project
        .start(&["--shell", "--approve-caps", "process_spawn"], [reply(delta, "tool_calls")]);
    let (id, waiting) = (stored.run.approval(), project.list(&["approvals"]));
    for (field, expected) in [
        ("approval_id", id),
        ("run_id", &stored.id),
        ("task", "Mend the widget"),
        ("tool", "bash"),
        ("status", "waiting"),
    ] {
        assert_eq!(column(&waiting, field), [expected]);
    }
    let shown = project.ask(&["approvals"]).stdout;
    assert_has(
        &shown,
        &[
            id,
            "Mend the widget",
            "fs_write_in_root",
            "$ rm a b c",
            "│ -3",
            "mass_deletion",
            "They are unused. ⏎ \\u001b",
        ],
    );
    assert!(project.list(&["approvals", "--root", "home"]).is_empty());

    let decided = Run::alone(
        project.elsewhere(&["approve", &id[..6], "--reason", "fine"]).env("USER", "first"),
    );
    assert_has(&decided.stdout, &["approved by first", &format!("--resume-id {}", stored.id)]);
    assert_eq!(project.ask(&["approve", id, "--by", "second"]).code, 0);
    let late = project.ask(&["deny", id]);
    assert_eq!(late.code, 2);
    assert_has(&late.stderr, &["was approved by first"]);
    assert!(project.list(&["approvals"]).is_empty() && project.has("a"));
    let (all, records) = (
        project.list(&["approvals", "--all"]),
        project.list(&["audit", "--kind", "approval_decided"]),
    );
    assert_eq!(
        [column(&all, "decided_by"), column(&all, "reason"), column(&records, "by")],
        [["first"], ["fine"], ["first"]]
    );
    assert_eq!(
        (&all[0]["decided_at"], &records[0]["uid"]),
        (&records[0]["time"], &json!(nix::unistd::getuid().as_raw()))
    );
}

#[test]
fn a_denial_reaches_the_model_and_holds_for_the_same_change_by_any_tool() {
    let project = Project::new(&[("a", "1\n")]);
    let script = [
        read("a"),
        edit("a", "1", "2"),
        edit("a", "1", "2"),
        write("a", "2\n"),
        bash("echo 2 > a; mkdir __pycache__"),
        edit("a", "1", "3"),
        say("Done."),
        edit("a", "3", "1"),
        edit("a", "1", "2"),
    ];
    let mut stored = project.start(&["--shell", "--approve-caps", "process_spawn"], script);
    let run = stored.deny("two is even");
    assert_eq!(run.refusals(), ["permission_denied/denied"; 4]);
    (1..5).for_each(|call| assert_has(run.result(call), &["denied", "two is even"]));
    assert_eq!(column(&project.list(&["approvals", "--all"]), "status"), ["denied", "waiting"]);
    stored.approve().assert_ended(0, "ok");
    stored.resume(&["--auto", "Make it two after all"]).assert_ended(0, "ok");
    assert_eq!(project.read("a"), "2\n");
}

#[test]
fn no_flag_overrules_a_denial_and_an_approval_holds_for_one_call() {
    let project = Project::new(&[]);
    let script = [
        bash("echo one"),
        bash("echo one"),
        call("shell_exec", json!({"argv": ["echo", "one"]})),
        bash("echo two"),
    ];
    let mut stored = project.start(&["--shell", "--allow-command", "echo"], script);
    let first = stored.run.approval().to_owned();
    let second = stored.approve().approval().to_owned();
    assert_ne!(first, second);
    project.list(&["deny", &second]);
    let run = stored.resume(AUTO);
    assert_eq!(run.refusals(), ["permission_denied/denied"; 2]);
    assert_has(run.result(3), &["two"]);
}

#[test]
fn approving_an_exec_lands_it_and_denying_one_drops_it() {
    let project = Project::new(&[]);
    for (verb, script, code) in [
        ("approve", "date +%N > f", 0),
        ("approve", "date +%N > f; exit 3", 0),
        ("deny", "date +%N > f", 0),
    ] {
        let paused = project.exec(&[], script);
        for _ in 0..2 {
            let decided = project.ask(&[verb, paused.approval()]);
            assert_eq!(decided.code, code, "{}", decided.stderr);
        }
        assert_eq!(
            text(&paused.report["pending"][0]["diff"]).contains(&format!("+{}", project.read("f"))),
            verb == "approve"
        );
        assert!(project.state("held").is_empty() && project.list(&["approvals"]).is_empty());
    }
    assert_eq!(column(&project.list(&["runs"]), "status"), ["policy_violation", "error", "ok"]);

    let paused = project.exec(&[], "echo theirs > f");
    project.write("f", "mine");
    assert_eq!(
        project.ask(&["approve", paused.approval(), "--json"]).refusals(),
        ["policy/stale_file"]
    );
    assert_eq!(project.read("f"), "mine");
}

#[test]
fn an_exec_that_waits_to_start_runs_once_it_is_approved() {
    let project =
        Project::new(&[("toprope.toml", "[rules.careful]\ncommand = 'tee'\nverdict = 'ask'\n")]);
    let paused = project.exec(&[], "echo hello | tee f");
    let started = project.ask(&["approve", paused.approval(), "--json"]);
    assert_eq!((started.output(), project.has("f")), ("hello\n", false));
    let resume = ["--json", "--resume-id", text(&paused.report["resume_id"])];
    assert_eq!(project.ask(&[&["exec"][..], &resume].concat()).approval(), started.approval());
    assert_eq!(project.ask(&[&["run", "A task"][..], &resume].concat()).code, 2);
    assert_eq!(project.ask(&[&["run", "--auto"][..], &resume].concat()).changes(), ["added f"]);
}

#[test]
fn runs_show_and_diff_look_back() {
    let project = Project::new(&[("a", "1\n")]);
    assert!(project.list(&["runs"]).is_empty() && project.list(&["audit"]).is_empty());
    let mut stored = project.start(
        &[],
        [read("a"), edit("a", "1", "2"), read(".env"), write("b", "new\n"), say("All\ndone.")],
    );
    let (id, landed) = (stored.id.clone(), "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n");
    let waiting = stored.approve().approval().to_owned();
    assert_has(
        &project.ask(&["diff", &id]).stdout,
        &[&format!("{landed}Not landed, and waiting for approval {waiting}"), "+new"],
    );
    assert_eq!(project.list(&["show", &id])[0]["pending"][0]["approval_id"], waiting);
    stored.approve();
    assert_eq!(
        project.ask(&["diff", &id]).stdout,
        format!("{landed}--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+new\n")
    );
    assert_has(
        &project.ask(&["show", &id[..30]]).stdout,
        &["Mend the widget", "file_edit a", "approved by", "│ +2", "hidden_path", "│ done."],
    );
    project.exec(AUTO, "touch c");
    project.undo(&[]);

    let runs = project.list(&["runs"]);
    assert_eq!(
        [column(&runs, "kind"), column(&runs, "status")],
        [["undo", "exec", "run"], ["ok"; 3]]
    );
    assert_eq!(
        (&runs[2]["changed_files"], &runs[2]["usage"]["input_tokens"]),
        (&json!(2), &json!(500))
    );
    assert_has(&project.ask(&["runs"]).stdout, &[&id, "touch c"]);
    let count = |filter: &[&str]| project.list(&[&["runs"], filter].concat()).len();
    assert_eq!(
        [&["--limit", "2"][..], &["--root", "ws"], &["--root", "home"], &["--status", "paused"]]
            .map(count),
        [2, 3, 0, 0]
    );
    assert_has(&project.ask(&["runs", "--status", "pause"]).stderr, &["`paused`"]);
}

#[test]
fn a_denied_call_is_not_made_again_until_something_has_landed() {
    let project = Project::new(&[]);
    let script =
        [bash("date +%N > f"), bash("date +%N > f"), write("a", "x"), bash("date +%N > f")];
    let mut stored = project.start(&["--shell", "--approve-caps", "process_spawn"], script);
    project.list(&["deny", stored.run.approval()]);
    assert!(project.state("held").is_empty());
    assert_eq!(stored.resume(&[]).refusals(), ["permission_denied/denied"; 2]);
    assert_eq!(stored.approve().report["pending"][0]["tool"], "bash");
}

#[test]
fn each_printed_next_step_works_when_it_is_pasted_elsewhere() {
    let project = Project::new(&[]);
    let paused = project.start(&["--state-db", "it's here.db"], [write("a", "x")]);
    let paste = |printed: &str, label: &str| {
        let step = printed.lines().find_map(|line| line.strip_prefix(label)).unwrap();
        project.sh(&format!(
            "cd /; export HOME=$HOME/other PATH={}:$PATH; {step} 2>&1",
            BINARY.parent().unwrap().display()
        ))
    };
    let listed = project.ask(&["approvals", "--state-db", "ws/it's here.db"]).stdout;
    assert!(
        listed
            .lines()
            .filter(|line| line.starts_with("to "))
            .all(|line| paused.run.stderr.contains(line))
    );
    let resumed = paste(&paste(&listed, "to approve: "), "to go on: ");
    assert!(project.has("a"));
    paste(&resumed, "to take this back: ");
    assert!(!project.has("a"));
    assert_has(
        &project.ask(&["approve", &paused.id, "--state-db", "ws/it's here.db"]).stderr,
        &["is a run"],
    );
}

#[test]
fn an_exec_does_not_start_without_the_input_that_it_had() {
    let project = Project::new(&[
        ("toprope.toml", "[rules.careful]\ncommand = 'tee'\nverdict = 'ask'\n"),
        ("../in", "new"),
    ]);
    let input = || std::fs::File::open(project.top.path().join("in")).unwrap();
    for (is_piped, expected) in [(false, "old"), (true, "new")] {
        project.write("f", "old");
        let paused = Run::alone(
            project
                .toprope("exec", &["--json", "--approve-caps", "fs_write_in_root", "tee", "f"])
                .stdin(input()),
        );
        let mut approve = project.elsewhere(&["approve", paused.approval()]);
        let run = Run::alone(if is_piped { approve.stdin(input()) } else { &mut approve });
        assert_eq!(
            (project.read("f"), run.stderr.contains("piped input")),
            (expected.into(), !is_piped)
        );
    }
}
