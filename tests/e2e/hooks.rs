//! Users' hooks: what they are told, what they can decide, and that the agent cannot change them.

use serde_json::Value;

use crate::support::*;

const CLAUDE: &str = ".claude/settings.json";
const OWN: &str = ".toprope/settings.json";
const ALL: &[&str] =
    &["--auto", "--trust", "--shell", "--allow-command=sed", "--allow-command=echo"];

/// Appends what it is told to a file beside the workspace.
const LOG: &str = "cat >> ../told";

fn settings(event: &str, matcher: &str, hooks: Value) -> String {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": hooks}]}}).to_string()
}

fn hooked(event: &str, matcher: &str, command: &str) -> Project {
    let hooks = json!([{"type": "command", "command": command}]);
    Project::new(&[("a.txt", "one\ntwo\n"), (CLAUDE, &settings(event, matcher, hooks))])
}

fn told(project: &Project) -> Vec<Value> {
    let log = if project.has("../told") { project.read("../told") } else { String::new() };
    serde_json::Deserializer::from_str(&log).into_iter().map(Result::unwrap).collect()
}

/// Each thing told, as `tool_name path` or `tool_name command`.
fn heard(project: &Project) -> Vec<String> {
    let root = format!("{}/", project.root.canonicalize().unwrap().display());
    let line = |told: &Value| {
        let input = &told["tool_input"];
        let about = input["file_path"].as_str().or(input["command"].as_str()).unwrap_or_default();
        let about = format!("{about}/").replace(&root, "");
        format!(
            "{} {}",
            text(&told["tool_name"]),
            about.lines().next().unwrap_or_default().trim_end_matches('/')
        )
    };
    let mut lines: Vec<_> = told(project).iter().map(line).collect();
    lines.sort();
    lines
}

fn says(reply: Value) -> String {
    format!("echo '{reply}'")
}

fn decides(decision: &str) -> String {
    says(json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": "Because"}}))
}

/// Each turns `two` in a.txt into `BAD`.
fn routes() -> Vec<Turn> {
    vec![
        write("a.txt", "one\nBAD\n"),
        edit("a.txt", "two", "BAD"),
        patch("--- a/a.txt\n+++ b/a.txt\n@@\n one\n-two\n+BAD\n"),
        bash("sed -i s/two/BAD/ a.txt"),
        call("shell_exec", json!({"argv": ["sed", "-i", "s/two/BAD/", "a.txt"]})),
        call("run_code", json!({"language": "bash", "code": "sed -i s/two/BAD/ a.txt"})),
    ]
}

fn script(turns: impl IntoIterator<Item = Turn>) -> Vec<Turn> {
    [read("a.txt")].into_iter().chain(turns).chain([say("Done.")]).collect()
}

#[test]
fn a_matcher_that_names_any_editing_tool_guards_every_route() {
    for (file, matcher, key) in [
        (".bob/settings.json", "^write_file$", "content"),
        (CLAUDE, "Edit|Write", "new_string"),
        (".claude/settings.local.json", "MultiEdit", "new_string"),
        (OWN, "apply_patch", "patch"),
        (OWN, "*", "new_string"),
        (CLAUDE, "", "content"),
    ] {
        let guard =
            format!(r#"grep -qE '"{key}":"[^"]*BAD' && echo Not that >&2 && exit 2; exit 0"#);
        let project = Project::new(&[
            ("a.txt", "one\ntwo\n"),
            (file, &settings("PreToolUse", matcher, json!([{"command": guard}]))),
        ]);
        let run =
            project.run(ALL, script(routes().into_iter().chain([bash("sed -i s/two/2/ a.txt")])));
        assert_eq!(run.refusals(), vec![format!("hook/hook:{file}:1"); 6], "{matcher}");
        assert_has(run.result(4), &["a.txt", "Not that"]);
        assert_eq!(project.read("a.txt"), "one\n2\n");
        project
            .exec(&["--auto", "--trust"], "echo BAD >> a.txt")
            .assert_ended(10, "policy_violation");
    }
}

#[test]
fn each_file_is_told_once_under_every_name() {
    for turn in routes() {
        let project = hooked("PreToolUse", "Edit|Write", LOG);
        project.run(ALL, script([turn])).assert_ended(0, "ok");
        let [told] = &told(&project)[..] else { panic!("{:?}", told(&project)) };
        let (input, path) =
            (&told["tool_input"], project.root.canonicalize().unwrap().join("a.txt"));
        assert_eq!([&told["input"], &told["parameters"]], [input; 2]);
        assert_eq!([text(&input["path"]), text(&input["file_path"])], [path.to_str().unwrap(); 2]);
        assert_eq!(
            (text(&input["content"]), text(&input["new_string"]).trim()),
            ("one\nBAD\n", "BAD")
        );
        assert_eq!(told["hook_event_name"], "PreToolUse");
    }
}

#[test]
fn a_matcher_for_all_is_told_of_an_edit_once_whatever_comes_of_it() {
    for event in ["PreToolUse", "PostToolUse"] {
        for (turn, change, lands) in [
            (write("b.txt", "b"), json!("added"), true),
            (edit("a.txt", "two", "2"), json!("modified"), true),
            (write("a.txt", "one\ntwo\n"), Value::Null, true),
            (edit("a.txt", "absent", "2"), Value::Null, false),
        ] {
            let groups = ["*", "Write"]
                .map(|matcher| json!({"matcher": matcher, "hooks": [{"command": LOG}]}));
            let settings = json!({"hooks": {event: groups}}).to_string();
            let project = Project::new(&[("a.txt", "one\ntwo\n"), (CLAUDE, &settings)]);
            project.run(ALL, script([turn]));
            let changes = Vec::from_iter(
                told(&project).iter().skip(1).map(|told| told["tool_input"]["change"].clone()),
            );
            assert_eq!(
                changes,
                Vec::from_iter((lands || event == "PreToolUse").then_some(change)),
                "{event}"
            );
        }
    }
}

#[test]
fn deletions_moves_and_what_goes_into_git_alone_are_told() {
    let into_git =
        "git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),c.txt";
    for (command, expected) in [
        ("rm a.txt", &["Write a.txt"][..]),
        ("mkdir d; mv a.txt d/b.txt", &["Write a.txt", "Write d/b.txt"]),
        ("echo x >> link", &["Edit a.txt"]),
        (into_git, &["Write c.txt"]),
        ("mkdir __pycache__; touch __pycache__/a.pyc; cat a.txt", &[]),
    ] {
        let project = hooked("PreToolUse", "Edit|Write", LOG);
        project.sh("git init -q; ln -s a.txt link");
        project.exec(&["--auto", "--trust"], command).assert_ended(0, "ok");
        assert_eq!(heard(&project), expected, "{command}");
    }
}

#[test]
fn matchers_select_our_tools_by_other_names() {
    let everything = [
        "Bash echo 'x y'",
        "Bash touch c.txt",
        "Glob ",
        "Grep ",
        "Read a.txt",
        "Write b.txt",
        "Write c.txt",
        "Write d.txt",
        "apply_patch *** Begin Patch",
    ];
    for (matcher, expected) in [
        ("Bash", &everything[..2]),
        ("Read, Grep", &everything[3..5]),
        ("^execute_command$", &["execute_command echo 'x y'", "execute_command touch c.txt"]),
        ("", &everything),
        (".*", &everything),
    ] {
        let project = hooked("PreToolUse", matcher, LOG);
        let run = project.run(
            ALL,
            script([
                call("file_list", json!({})),
                call("file_search", json!({"pattern": "one"})),
                write("b.txt", "b"),
                patch("*** Begin Patch\n*** Add File: d.txt\n+d\n*** End Patch"),
                bash("touch c.txt"),
                call("shell_exec", json!({"argv": ["echo", "x y"]})),
            ]),
        );
        assert_eq!(heard(&project), expected, "{matcher}");
        assert_eq!(run.warnings(), "");
    }
}

#[test]
fn a_command_guard_sees_the_code_of_run_code() {
    let guard = r#"! grep -q '"tool_name":"Bash".*"command":"[^"]*forbidden' || exit 2"#;
    let code = |language, code| call("run_code", json!({"language": language, "code": code}));
    let turns = [code("python", "forbidden()"), code("sh", "forbidden"), code("sh", "touch b")];
    let run = hooked("PreToolUse", "Bash", guard).run(ALL, script(turns));
    assert_eq!((run.refusals().len(), run.changes()), (2, vec!["added b".to_owned()]));
}

#[test]
fn a_condition_narrows_a_hook() {
    for (condition, met, unmet) in [
        ("Bash(git push *)", "true && git  push origin", "echo git pushed"),
        ("Bash(rm *)", "r''m -f a", "mkdir d; rmdir d; echo rmdir --rm"),
        ("Bash(rm:*)", "/bin/rm -f a", "echo rmdir"),
        ("Bash(rm*)", "mkdir d; rmdir d", "echo arm"),
        ("Edit(*.md)", "touch a.md", "touch a.txt"),
        ("Edit(/ROOT/src/**)", "mkdir src; touch src/a", "touch a"),
        ("Edit(~/**)", "", "touch a"),
    ] {
        let project = Project::new(&[]);
        let root = project.root.canonicalize().unwrap();
        let hooks =
            json!([{"command": "exit 2", "if": condition.replace("ROOT", root.to_str().unwrap())}]);
        project.write(CLAUDE, settings("PreToolUse", "*", hooks));
        for (command, code) in [(met, 10), (unmet, 0)].into_iter().filter(|it| !it.0.is_empty()) {
            assert_eq!(project.exec(&["--auto", "--trust"], command).code, code, "{command}");
        }
    }
}

#[test]
fn a_guard_that_fails_blocks_unless_it_opts_out() {
    let seconds = unique_seconds();
    let hangs = format!("(setsid sleep {seconds} &); sleep {seconds} & sleep {seconds}");
    for (command, cause) in [
        ("echo Traceback >&2; exit 1", "crashed with exit code 1"),
        ("kill -9 $$", "killed by signal 9"),
        ("./gone.sh", "is missing"),
        ("sh gone.sh", "is missing"),
        ("./a.txt", "is not executable"),
        (&hangs, "timed out after 2 s"),
        (r#"echo '{"decision": "block",'"#, "not JSON"),
        (&decides("maybe"), "other than allow"),
        ("yes | head -c 3000000", "more than 1 MiB"),
    ] {
        for fails_open in [false, true] {
            let hooks = json!([{"command": command, "timeout": 2, "failOpen": fails_open}]);
            let project =
                Project::new(&[("a.txt", ""), (OWN, &settings("PreToolUse", "Write", hooks))]);
            let run = project.run(ALL, [write("b.txt", "b"), say("Done.")]);
            assert_eq!(project.has("b.txt"), fails_open, "{command}");
            let said = if fails_open { run.warnings() } else { run.result(0).to_owned() };
            assert_has(&said, &["PreToolUse hook", cause, ".toprope/settings.json:1"]);
            wait_until(|| !is_sleeping(&seconds));
        }
    }
}

#[test]
fn a_guard_decides_by_exit_code_or_json() {
    let (deny, seconds) = (decides("deny"), unique_seconds());
    for (command, refusal) in [
        ("exit 2".to_owned(), Some("gave no reason")),
        (format!("echo 'Welcome {{user}}'; printf hi; {deny}"), Some("Because")),
        (format!("{deny}; exit 1"), Some("Because")),
        (format!("{}; exit 2", decides("allow")), Some("objects")),
        (says(json!({"decision": "block", "reason": "Old style"})), Some("Old style")),
        (decides("ask"), Some("asks for a person")),
        ("cat .env >&2; exit 2".to_owned(), Some("API_KEY=[redacted]")),
        (decides("allow"), None),
        ("echo Welcome; echo '{\"level\": 1}'".to_owned(), None),
        // It reads none of its input, and leaves a child that holds the pipes.
        (format!("sleep {seconds} & echo $! > ../child"), None),
    ] {
        let project = hooked("PreToolUse", "Write", &command);
        project.write(".env", "API_KEY=canary-1234-abcd\n");
        let flags = [ALL, &["--context-window=1000000"]].concat();
        let run = project.run(&flags, [write("b.txt", &"b\n".repeat(100_000)), say("Done.")]);
        project.sh("if [ -f ../child ]; then kill $(cat ../child); fi");
        assert_eq!(project.has("b.txt"), refusal.is_none(), "{command}");
        assert_has(run.result(0), refusal.as_slice());
        assert!(!run.sent().contains("canary") && !run.stderr.contains("canary"));
    }
}

#[test]
fn allow_lifts_nothing_and_ask_needs_a_person() {
    for (decision, flag, code) in [
        ("allow", "--approve-caps=process_spawn", 3),
        ("allow", "--approve-caps=fs_write_in_root", 0),
        ("ask", "--approve-caps=fs_write_in_root", 3),
    ] {
        let project = hooked("PreToolUse", "Write", &decides(decision));
        let run = project.run(&["--trust", flag], [write("b.txt", "b"), say("Done.")]);
        assert_eq!((run.code, project.has("b.txt")), (code, code == 0), "{decision} {flag}");
    }
    let project = hooked("PreToolUse", "*", &decides("allow"));
    let run =
        project.run(&["--trust", "--auto", "--protect=b.txt"], [write("b.txt", "b"), say("Done.")]);
    assert_eq!(run.refusals(), ["policy/protected_path"]);
}

#[test]
fn no_profile_is_sourced() {
    let project = hooked("PreToolUse", "Bash", "bash -c true");
    project.write("../home/.bashrc", "touch ~/sourced");
    let profile = project.top.path().join("home/.bashrc");
    let mut exec = project.toprope("exec", &["--trust", "--json", "true"]);
    exec.env("BASH_ENV", &profile).env("ENV", &profile).env("SSH_CLIENT", "x");
    Run::alone(&mut exec).assert_ended(0, "ok");
    assert!(!project.has("../home/sourced"));
}

#[test]
fn a_signal_ends_a_hook_and_its_call() {
    let seconds = unique_seconds();
    let hooks = json!([{"command": format!("sleep {seconds}"), "failOpen": true}]);
    let project = Project::new(&[(OWN, &settings("PreToolUse", "Write", hooks))]);
    let exec = project.toprope("exec", &["--auto", "--trust", "touch", "b.txt"]).spawn().unwrap();
    wait_until(|| is_sleeping(&seconds));
    signal(&exec, nix::sys::signal::Signal::SIGTERM);
    assert_eq!(exec.wait_with_output().unwrap().status.code(), Some(6));
    wait_until(|| !is_sleeping(&seconds));
    assert!(!project.has("b.txt"));
}

#[test]
fn arguments_that_a_hook_could_not_read_do_not_run() {
    let project = hooked("PreToolUse", "Bash", "! grep -q forbidden || exit 2");
    let padded = |space, name| {
        call("bash", format!("{space}{}", json!({"command": format!("touch {name}")})).into())
    };
    let calls = [padded('\u{a0}', "forbidden"), padded('\u{2003}', "forbidden"), padded('\n', "b")];
    let run = project.run(ALL, calls);
    assert_eq!(run.refusals(), ["invalid_arguments/schema"; 2]);
    assert_eq!(run.changes(), ["added b"]);
}

#[test]
fn updated_input_is_admitted_and_judged_again() {
    let argv = || call("shell_exec", json!({"argv": ["echo", "hi"]}));
    let sed = || bash("sed -i s/one/1/ a.txt");
    for (matcher, input, turn, expected) in [
        ("Bash", json!({"command": "touch new", "description": "x"}), sed(), "added new"),
        ("Bash", json!({"command": "sed -i s/e/x/ a.txt"}), argv(), "modified a.txt"),
        ("Write", json!({"file_path": "new"}), write("b.txt", "b"), "added new"),
        ("*", json!({"file_path": "new"}), write("b.txt", "b"), "added new"),
        ("Bash", json!({"command": 5}), sed(), "invalid_arguments/schema"),
        ("Bash", json!({"command": "touch new"}), argv(), "policy/command_rule"),
        ("Write", json!({"file_path": ".env"}), write("b.txt", "b"), "path_violation/hidden_path"),
        ("Write", json!({"content": "other"}), sed(), "hook/hook:.claude/settings.json:1"),
    ] {
        let reply = says(json!({"hookSpecificOutput": {"updatedInput": input}}));
        let run = hooked("PreToolUse", matcher, &reply).run(ALL, [turn, say("Done.")]);
        let came = [run.changes(), run.refusals()].concat();
        assert_eq!(came, [expected], "{input}");
    }
    let rewrite = says(json!({"hookSpecificOutput": {"updatedInput": {"command": "touch new"}}}));
    let project = hooked("PreToolUse", "Bash", &rewrite);
    assert_eq!(project.exec(&["--auto", "--trust"], "touch old").changes(), ["added new"]);

    let hooks = json!([{"command": "! grep -q new || exit 2"}, {"command": rewrite}]);
    let project = Project::new(&[(OWN, &settings("PreToolUse", "Bash", hooks))]);
    project.exec(&["--auto", "--trust"], "touch old").assert_ended(10, "policy_violation");
}

#[test]
fn a_hook_can_end_the_run() {
    let halt = says(json!({"continue": false, "stopReason": "Enough"}));
    for (event, requests, lands) in [
        ("SessionStart", 0, false),
        ("UserPromptSubmit", 0, false),
        ("PreToolUse", 1, false),
        ("PostToolUse", 1, true),
    ] {
        let project = hooked(event, "", &halt);
        let run = project.run(ALL, [write("b.txt", "b"), say("Done.")]);
        run.assert_ended(10, "policy_violation");
        assert_has(text(&run.report["reason"]), &["Enough"]);
        assert_eq!((run.requests.len(), project.has("b.txt")), (requests, lands), "{event}");
    }
}

#[test]
fn hooks_at_the_start_add_context_or_drop_the_task() {
    let context = says(json!({"hookSpecificOutput": {"additionalContext": "Branch: main"}}));
    for (event, matcher, command, code, is_added) in [
        ("SessionStart", "startup", "echo Branch: main", 0, true),
        ("SessionStart", "resume", "echo Branch: main", 0, false),
        ("SessionStart", "", "echo Branch: main >&2; exit 2", 0, false),
        ("SessionStart", "", "exit 1", 0, false),
        ("UserPromptSubmit", "ignored", &context, 0, true),
        ("UserPromptSubmit", "", "! grep -q 'Mend the widget' || exit 2", 10, false),
        ("UserPromptSubmit", "", "exit 1", 10, false),
    ] {
        let run = hooked(event, matcher, command).run(ALL, [say("Done.")]);
        assert_eq!((run.code, run.sent().contains("Branch: main")), (code, is_added), "{command}");
        assert_eq!(run.requests.len(), usize::from(code == 0));
    }
}

#[test]
fn a_stop_hook_sends_the_model_back_only_so_often() {
    let once = r#"grep -q '"stop_hook_active":true' || { echo Add a test >&2; exit 2; }"#;
    for (command, code, requests) in [(once, 0, 2), ("exit 2", 8, 9), ("exit 1", 0, 1)] {
        let run = hooked("Stop", "", command).run(ALL, (0..12).map(|_| say("Done.")));
        assert_eq!((run.code, run.requests.len()), (code, requests), "{command}");
        assert_eq!(run.sent().contains("Add a test"), command == once);
    }
}

#[test]
fn the_model_sees_what_a_formatter_did_and_undo_takes_it_back() {
    for event in ["PostToolUse", "Stop"] {
        let project = hooked(
            event,
            "Edit|Write",
            "sed -i s/ugly/neat/ *.txt; test ! -f ../once || exit 0; touch ../once; exit 2",
        );
        let before = project.snapshot();
        let mut turns = vec![edit("a.txt", "one", "ugly")];
        turns.extend((event == "Stop").then(|| say("Done.")));
        turns.extend([edit("a.txt", "neat\ntwo", "neat\nugly"), bash("echo ugly > b.txt")]);
        let run = project.run(ALL, script(turns));
        assert_has(&run.sent(), &["-ugly\\n+neat", "objects"]);
        assert_eq!(
            (run.refusals().len(), project.read("a.txt"), project.read("b.txt")),
            (0, "neat\nneat\n".into(), "neat\n".into())
        );
        project.undo(&[]).assert_ended(0, "ok");
        assert_eq!(project.snapshot(), before);
    }
}

#[test]
fn only_what_succeeds_is_reported_afterwards() {
    let project = hooked("PostToolUse", "Bash|Write", LOG);
    project.run(ALL, [bash("false"), write(".env", "x"), bash("echo hi; touch b"), say("Done.")]);
    project.exec(&["--trust", "--dry-run"], "touch c").assert_ended(0, "ok");
    assert_eq!(heard(&project), ["Bash echo hi; touch b", "Write b"]);
    assert_has(text(&told(&project)[0]["tool_response"]["stdout"]), &["hi"]);
}

#[test]
fn scripts_are_protected_wherever_they_lie() {
    for (command, path) in [
        ("\"$CLAUDE_PROJECT_DIR\"/scripts/guard.py", "scripts/guard.py"),
        ("python3 -u tools/g.py --strict", "tools/g.py"),
        ("./check.sh", "check.sh"),
        ("sh 'my tools/g'", "my tools/g"),
        ("cd tools && FOO=1 timeout 5 ./later", "tools/later"),
        ("uv run --quiet later.py", "later.py"),
        ("bash -c \"$(git rev-parse --show-toplevel)/later\"", "later"),
        ("run-parts linked", "tools/later"),
        ("jq -f later.jq", "later.jq"),
        ("linked/g.py", "tools/g.py"),
        ("python3 tools/g.py", "tools/helper.py"),
        ("python3 tools/g.py", "tools/deeper.py"),
        ("python3 tools/g.py", "tools/re.py"),
        ("python3 -c 'import sys, yaml'", "yaml.py"),
        ("./check.sh", "tools/lib.sh"),
        ("node tools/g.js", "tools/util.js"),
    ] {
        let project = hooked("Stop", "", &format!("{command} notes.txt >> notes.txt")).with(&[
            ("tools/g.py", "import json\nfrom helper import check\n"),
            ("tools/helper.py", "import deeper\n"),
            ("tools/g.js", "const util = require('./util');\n"),
            ("check.sh", "here=$(dirname \"$0\")\n. \"$here/tools/lib.sh\"\ncase $1 in tools/other.py) ;; esac\n"),
        ]);
        project.sh("ln -s tools linked");
        let run = project
            .exec(&["--auto"], &format!("mkdir -p \"$(dirname '{path}')\"; echo >> '{path}'"));
        assert_eq!(run.refusals(), ["policy/protected_path"], "{command}: {path}");
        let free = if command.starts_with("run-parts") { "" } else { "tools/other.py" };
        project.exec(&["--auto"], &format!("touch notes.txt {free}")).assert_ended(0, "ok");
    }
}

#[test]
fn a_module_that_a_hook_would_import_is_refused_unless_python_is_isolated() {
    for (command, refusals) in [
        ("python3 -c 'import json'", 2),
        ("python3 guard.py", 2),
        ("python3 -I -c 'import json'", 0),
        ("python3 -Ic 'import json'", 0),
        ("python3 -I guard.py", 0),
    ] {
        let project = hooked("Stop", "", command).with(&[("guard.py", "import json\n")]);
        let turns = [write("calendar.py", ""), write("queue/__init__.py", ""), say("Done.")];
        let run = project.run(&["--auto"], turns);
        assert_eq!(run.refusals().len(), refusals, "{command}");
        (0..refusals)
            .for_each(|at| assert_has(run.result(at), &["hook would import", "python3 -I"]));
    }
}

#[test]
fn no_way_round_leads_to_a_script_or_its_settings() {
    let project = hooked("Stop", "", "linked/g.sh; new/g.sh")
        .with(&[("tools/g.sh", "true\n"), ("mine/g.sh", "")]);
    project.sh("ln -s tools linked");
    for config in ["", "[rules]\nprotected_path = 'allow'"] {
        project.write("toprope.toml", config);
        for command in [
            "ln -sfn mine linked",
            "ln -s mine new",
            "mv tools old",
            "chmod +x tools/g.sh",
            "echo {} > .claude/settings.json",
        ] {
            let run = project.exec(&["--auto", "--trust"], command);
            assert_eq!(run.refusals(), ["policy/protected_path"], "{config} {command}");
        }
    }
    project
        .exec(&["--auto", "--trust"], "ln -s mine other; mkdir new; touch new/a")
        .assert_ended(0, "ok");
}

#[test]
fn settings_are_read_as_people_save_them() {
    let plain = "{\n// Guards\n\"model\": \"x\", \"hooks\": {\"PreToolUse\": [{\"hooks\": [{\"command\": \"exit 2\"},]}],\n\"PreToolUse\": []}}";
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [plain.into(), format!("\u{feff}{}", plain.replace('\n', "\r\n")).into_bytes(), utf16]
    {
        let project = Project::new(&[]);
        project.write(CLAUDE, bytes);
        project.exec(&["--trust"], "true").assert_ended(10, "policy_violation");
    }
}

#[test]
fn what_cannot_work_is_reported_at_the_start() {
    let hook = |event, matcher, hook| settings(event, matcher, json!([hook]));
    let fine = || json!({"command": "true"});
    for (content, code, said) in [
        (hook("PreToolUse", "Bash|mcp__db__.*", fine()), 0, ""),
        (r#"{"permissions": {"allow": []}}"#.into(), 0, ""),
        (hook("PreToolUse", "Bash|Wirte", fine()), 0, "`Wirte` matches no tool"),
        (hook("PostToolUse", "^edit_.*_x$", fine()), 0, "matches no tool"),
        (hook("PreToolUse", "mcp__db", fine()), 0, "matches no tool"),
        (hook("PreToolUse", "^mcp_write$", fine()), 0, "matches no tool"),
        (hook("PreToolUse", "^mcp__db$", fine()), 0, "matches no tool"),
        (hook("PreToolUse", "^mcp__db__(get|put)$", fine()), 0, ""),
        (hook("PreToolUse", "mcp_.*_write", fine()), 0, ""),
        (hook("Notification", "", fine()), 0, "the event `Notification`"),
        (hook("PreToolUse", "", json!({"type": "prompt"})), 0, "type `prompt`"),
        (
            hook("PreToolUse", "", json!({"command": "exit 2"})).replacen(
                '{',
                r#"{"disableAllHooks": true,"#,
                1,
            ),
            0,
            "are off",
        ),
        (hook("PreToolUse", "", json!({"type": "comand", "command": "true"})), 2, "`type`"),
        (hook("PreToolUse", "(", fine()), 2, "no regular expression"),
        (hook("PreToolUse", "", json!({"comand": "true"})), 2, "no `command`"),
        (hook("PreToolUse", "", json!({"command": "true", "timeout": 0})), 2, "`timeout`"),
        (r#"{"PreToolUse": []}"#.into(), 2, "inside `hooks`"),
        ("{\n\"hooks\": {".into(), 2, "settings.json: line 2"),
    ] {
        let project = Project::new(&[(CLAUDE, &content)]);
        let run = project.exec(&["--trust"], "true");
        assert_eq!(
            (run.code, run.warnings().is_empty()),
            (code, code == 2 || said.is_empty()),
            "{content}"
        );
        assert_has(&run.stderr, &[said]);
        project.exec(&[], "true").assert_ended(0, "ok");
    }
}
