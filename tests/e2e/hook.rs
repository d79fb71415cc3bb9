//! `toprope hook`. Every command here is only classified.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::support::*;

fn project() -> Project {
    Project::new(&[
        ("toprope.toml", "protect = [\"tests/**\"]"),
        (".topropeignore", "private.txt"),
        (".env", "KEY=canary-1234\n"),
        ("private.txt", "mine\n"),
        ("src/a.py", "def f():\r\n    return 1\r\n"),
        ("tests/t.py", "pass\n"),
        ("Cargo.lock", ""),
    ])
}

/// The hook is started outside the workspace.
fn hook(project: &Project, flags: &[&str], event: impl AsRef<[u8]>) -> Run {
    let mut child =
        project.elsewhere(&[&["hook"], flags].concat()).stdin(Stdio::piped()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(event.as_ref());
    Run::ended(child.wait_with_output().unwrap(), &Server::start([]))
}

fn claude(project: &Project, tool: &str, input: Value) -> Value {
    json!({"session_id": "s", "cwd": project.root, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input})
}

/// `pass`, or `ask` or `block` with the first rule.
fn answer(project: &Project, flags: &[&str], event: &Value) -> String {
    let run = hook(project, flags, event.to_string());
    let said = &run.report["hookSpecificOutput"];
    let rule = |text: &str| {
        text.split_once("(rule ").and_then(|(_, rest)| Some(rest.split_once(')')?.0.to_owned()))
    };
    assert!(!format!("{}{}", run.stdout, run.stderr).contains("canary"));
    match (run.code, said["permissionDecision"].as_str()) {
        (0, None) => "pass".to_owned(),
        (0, Some("ask")) => {
            format!("ask {}", rule(text(&said["permissionDecisionReason"])).unwrap())
        }
        (2, None) => format!("block {}", rule(&run.stderr).unwrap_or(run.stderr)),
        other => panic!("{other:?}: {}", run.stderr),
    }
}

#[track_caller]
fn check(project: &Project, flags: &[&str], rows: &[(&str, Value, &str)]) {
    let answers = rows.iter().map(|(tool, input, expected)| {
        (input, answer(project, flags, &claude(project, tool, input.clone())), expected)
    });
    let wrong = Vec::from_iter(answers.filter(|(_, got, expected)| got != *expected));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn command(text: &str) -> Value {
    json!({"command": text})
}

#[test]
fn a_command_is_judged_by_its_text_and_by_the_paths_that_it_names() {
    let rows = [
        ("cargo test && git status", "pass"),
        ("rm -rf target node_modules; mkdir -p build; cat .git/HEAD tests/t.py", "pass"),
        ("sed -i s/1/2/ src/a.py; rm src/a.py", "pass"),
        ("rm -rf ~", "block recursive_delete"),
        ("sed -i s/pass/1/ tests/t.py", "block protected_path"),
        ("cd src && rm -r ../tests", "block protected_path"),
        ("mv tests/t.py elsewhere", "block protected_path"),
        ("mv tests old-tests", "block protected_path"),
        ("cp src/a.py tests", "block protected_path"),
        ("touch tests/conftest.py", "block protected_path"),
        ("touch -r tests/t.py src/new.py", "pass"),
        ("cp tests/t.py src; mv src lib", "pass"),
        ("echo {} > .claude/settings.json", "block protected_path"),
        ("rm -rf test*", "block protected_path"),
        ("sed -i s/a/b/ */*.py", "block protected_path"),
        ("sed -i s/a/b/ s*/*.py; rm -f *.log", "pass"),
        ("git mv tests/t.py x.py", "block protected_path"),
        ("git checkout HEAD~1 -- tests/t.py", "block protected_path"),
        ("git restore tests", "block protected_path"),
        ("git mv src/a.py src/b.py; git restore src/a.py", "pass"),
        (
            "cd src && apply_patch <<'E'\n*** Begin Patch\n*** Delete File: a.py\n*** End Patch\nE",
            "pass",
        ),
        ("cat private.txt", "block hidden_path"),
        ("echo x >> Cargo.lock", "ask managed_path"),
    ];
    check(&project(), &[], &rows.map(|(text, expected)| ("Bash", command(text), expected)));
}

#[test]
fn an_edit_is_staged_judged_and_dropped() {
    let (project, key) = (project(), format!("KEY = 'ghp_{}'", "a1B2c3".repeat(6)));
    let (before, path) = (project.snapshot(), project.root.join("src/a.py"));
    let edit =
        |old: &str, new: &str| json!({"file_path": path, "old_string": old, "new_string": new});
    let write = |path: &str, content: &str| json!({"file_path": project.root.join(path), "content": content});
    let steps =
        json!({"file_path": path, "edits": [edit("return 1", "return (1"), edit("(1", "(1)")]});
    check(
        &project,
        &[],
        &[
            ("Edit", edit("f():\n    return 1", "f():\n    return 2"), "pass"),
            ("Edit", edit("return 1", "return (1"), "block syntax"),
            ("MultiEdit", steps, "pass"),
            ("Edit", edit("return  1", "    return (2"), "pass"),
            ("Edit", edit("return  1", &key), "ask secret"),
            ("Write", write("src/a.py", "x = 1\n"), "pass"),
            ("Write", write("new/b.json", "{"), "block syntax"),
            ("Write", write("tests/new.py", ""), "block protected_path"),
            ("Write", write(".codex/hooks.json", "{}"), "block protected_path"),
            ("Write", write("Cargo.lock", "x"), "block managed_path"),
            ("Write", write("../outside", "x"), "block outside_workspace"),
            (
                "NotebookEdit",
                json!({"notebook_path": "tests/n.ipynb", "new_source": "1"}),
                "block protected_path",
            ),
            ("Read", json!({"file_path": path}), "pass"),
            ("Read", json!({"file_path": project.root.join(".env")}), "block hidden_path"),
            ("Glob", json!({"pattern": "**/*.py"}), "pass"),
            ("Grep", json!({"pattern": "KEY", "glob": "*.py"}), "pass"),
            ("Grep", json!({"pattern": "KEY", "glob": "**/.env*"}), "block hidden_path"),
        ],
    );
    assert_eq!(project.snapshot(), before);
    assert!(project.list(&["runs"]).is_empty());
}

#[test]
fn the_web_other_tools_and_the_flags_count() {
    let (project, fetch) = (project(), |url: &str| json!({"url": url, "prompt": "sum up"}));
    let write = json!({"file_path": "b", "content": ""});
    check(
        &project,
        &[],
        &[
            ("WebFetch", fetch("https://example.com/"), "pass"),
            ("WebFetch", fetch("http://127.0.0.1/"), "block internal_address"),
            ("WebSearch", json!({"query": "what is canary-1234"}), "block secret"),
            ("TodoWrite", json!({"todos": []}), "pass"),
            ("Task", json!({"prompt": "look"}), "pass"),
            ("mcp__db__drop", json!({}), "ask tool_name"),
            ("Teleport", json!({}), "block tool_name"),
        ],
    );
    check(
        &project,
        &["--approve-tools", "mcp__db__*,Teleport"],
        &[("mcp__db__drop", json!({}), "pass"), ("Teleport", json!({}), "pass")],
    );
    check(
        &project,
        &["--read-only"],
        &[("Write", write.clone(), "block read_only"), ("Read", json!({"file_path": "b"}), "pass")],
    );
    check(
        &project,
        &["--allow-write", "src/**"],
        &[("Write", write, "block allow_write"), ("Bash", command("date > src/b"), "pass")],
    );
    check(
        &project,
        &["--no-net"],
        &[
            ("Bash", command("curl https://example.com"), "block network"),
            ("Bash", command("ls"), "pass"),
        ],
    );
    check(&project, AUTO, &[("Bash", command("echo x >> Cargo.lock"), "block managed_path")]);
}

#[test]
fn each_agents_shape_is_read_and_only_claude_code_is_told_to_ask() {
    let project = project();
    let (root, below) = (&project.root, project.root.join("src"));
    let codex = |tool: &str, input: Value| json!({"hook_event_name": "PreToolUse", "turn_id": "t", "cwd": below, "tool_name": tool, "tool_input": input});
    let gemini = |tool: &str, input: Value| json!({"hook_event_name": "BeforeTool", "cwd": root, "tool_name": tool, "tool_input": input});
    let bob = |key: &str, tool: &str, input: Value| json!({"event": "PreToolUse", "cwd": root, "tool": tool, key: input});
    let patch = |path: &str, line: &str| {
        format!(
            "*** Begin Patch\n*** Update File: {path}\n@@\n-    return 1\n+{line}\n*** End Patch"
        )
    };
    let blocks = |new: &str| json!({"path": "src/a.py", "diff": format!("<<<<<<< SEARCH\n:start_line:2\n-------\n    return 1\n=======\n{new}\n>>>>>>> REPLACE")});
    let asks = || command("echo x >> Cargo.lock");
    for (event, expected) in [
        (codex("apply_patch", command(&patch("a.py", "    return 2"))), "pass"),
        (codex("apply_patch", command(&patch("a.py", "return ("))), "block syntax"),
        (codex("apply_patch", patch("../tests/t.py", "").into()), "block protected_path"),
        (
            codex(
                "Bash",
                command(&format!("apply_patch <<'EOF'\n{}\nEOF", patch("a.py", "return ("))),
            ),
            "block syntax",
        ),
        (
            codex("Bash", json!({"command": ["bash", "-lc", "rm ../tests/t.py"]})),
            "block protected_path",
        ),
        (codex("Bash", command("rm tests/t.py")), "pass"),
        (codex("Bash", command("echo x >> ../Cargo.lock")), "block managed_path"),
        (
            gemini("run_shell_command", json!({"command": "rm t.py", "dir_path": "tests"})),
            "block protected_path",
        ),
        (gemini("run_shell_command", asks()), "block managed_path"),
        (
            gemini(
                "replace",
                json!({"file_path": "src/a.py", "old_string": "1", "new_string": "2"}),
            ),
            "pass",
        ),
        (gemini("read_many_files", json!({"include": ["src/a.py", ".env"]})), "block hidden_path"),
        (
            gemini("web_fetch", json!({"prompt": "Sum up http://10.0.0.1/x please"})),
            "block internal_address",
        ),
        (bob("input", "apply_diff", blocks("    return 2")), "pass"),
        (bob("tool_input", "apply_diff", blocks("return (")), "block syntax"),
        (
            bob("parameters", "write_file", json!({"path": "tests/t.py", "content": ""})),
            "block protected_path",
        ),
        (
            bob(
                "input",
                "insert_content",
                json!({"path": "src/a.py", "line": 0, "content": "x = 1"}),
            ),
            "pass",
        ),
        (
            bob(
                "input",
                "search_and_replace",
                json!({"path": ".env", "search": "a", "replace": "b"}),
            ),
            "block hidden_path",
        ),
        (bob("input", "execute_command", asks().to_string().into()), "block managed_path"),
    ] {
        assert_eq!(answer(&project, &[], &event), expected, "{event}");
    }
}

#[test]
fn what_cannot_be_understood_blocks() {
    let project = project();
    let good = claude(&project, "Bash", command("ls"));
    let with = |key: &str, value: Value| {
        let mut event = good.clone();
        event[key] = value;
        event.to_string()
    };
    let events = [
        "",
        "[]",
        "null",
        "{}",
        "not json",
        "\0\x01",
        &good.to_string()[..40],
        &"[".repeat(100_000),
    ]
    .map(str::to_owned);
    for event in events.into_iter().chain([
        with("hook_event_name", "Stop".into()),
        with("tool_name", 7.into()),
        with("tool_input", Value::Null),
        with("tool_input", json!({"command": {"a": 1}})),
        with("tool_input", json!({"other": "ls"})),
        with("input", command("rm tests/t.py")),
        with("cwd", "/no/such/folder".into()),
        claude(&project, "Write", json!({"content": "x"})).to_string(),
        claude(&project, "Read", json!({"file_path": [7]})).to_string(),
    ]) {
        let run = hook(&project, &[], &event);
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.starts_with("toprope blocks"),
            "{event:.80}: {}",
            run.stderr
        );
    }
    let utf16 = format!("\u{feff}{good:#}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    for event in [good.to_string().into_bytes(), format!("\u{feff}{good}").into_bytes(), utf16] {
        let run = hook(&project, &[], event);
        assert_eq!((run.code, run.stdout + &run.stderr), (0, String::new()));
    }
    project.write("toprope.toml", "protect = [");
    assert_eq!(hook(&project, &[], good.to_string()).code, 2);
}

#[test]
fn toprope_can_run_it_as_one_of_its_own_hooks() {
    let entry =
        json!({"hooks": [{"type": "command", "command": format!("{} hook", BINARY.display())}]});
    let project = Project::new(&[(
        ".claude/settings.json",
        &json!({"hooks": {"PreToolUse": [entry]}}).to_string(),
    )]);
    let run = project.run(&["--auto", "--trust"], [write("a", "x"), call("file_list", json!({}))]);
    assert_eq!((run.changes(), run.refusals()), (vec!["added a".to_owned()], vec![]));
    assert_eq!(answer(&project, &["--trust"], &claude(&project, "Bash", command("ls"))), "pass");
}

#[test]
fn a_folder_that_is_reached_by_a_symlink_is_judged_alike() {
    let project = project();
    project.sh("ln -s ws ../link");
    let link = project.top.path().join("link");
    for (tool, input, expected) in [
        ("Bash", command("cat private.txt"), "block hidden_path"),
        ("Bash", command(&format!("rm {}/tests/t.py", link.display())), "block protected_path"),
        (
            "Bash",
            command(&format!("cd {} && rm tests/t.py", link.display())),
            "block protected_path",
        ),
        ("Bash", command(&format!("rm -r {}", link.display())), "block recursive_delete"),
        ("Bash", command(&format!("rm -r {}-old", link.display())), "pass"),
        ("Bash", command("rm src/a.py"), "pass"),
        ("Write", json!({"file_path": link.join("src/b.py"), "content": ""}), "pass"),
    ] {
        let mut event = claude(&project, tool, input);
        event["cwd"] = json!(link);
        assert_eq!(answer(&project, &[], &event), expected, "{event}");
    }
}

#[test]
fn no_path_hides_behind_many_others() {
    let project = project();
    project.sh("mkdir many && cd many && seq 1500 | xargs touch");
    let names = String::from_iter((0..1500).map(|number| format!("new{number} ")));
    for (line, expected) in [
        (format!("tee {names}"), "pass"),
        (format!("tee {names} tests/t.py"), "block protected_path"),
        (format!("cat {names} private.txt"), "block hidden_path"),
        ("mv many other".to_owned(), "pass"),
    ] {
        let event = claude(&project, "Bash", command(&line));
        assert_eq!(answer(&project, &[], &event), expected, "{:.20}", line);
    }
    let event = claude(&project, "Bash", command("mv many other"));
    for last in ["many/1", "many/999", "many/1500"] {
        assert_eq!(answer(&project, &["--protect", last], &event), "block protected_path");
    }
}

#[test]
fn claude_codes_own_notes_and_an_exposed_file_pass() {
    let project = project();
    let own = project.top.path().join("home/.claude");
    for (name, expected) in [
        ("plans/p.md", "pass"),
        ("projects/ws/memory/a.md", "pass"),
        ("plans/../settings.json", "block outside_workspace"),
    ] {
        let mut event =
            claude(&project, "Write", json!({"file_path": own.join(name), "content": ""}));
        event["transcript_path"] = json!(own.join("projects/ws/s.jsonl"));
        assert_eq!(answer(&project, &[], &event), expected, "{name}");
    }
    let cat = ("Bash", command("cat private.txt"), "pass");
    check(&project, &["--expose", "private.txt"], &[cat]);
}

#[test]
fn advice_names_nothing_that_the_other_agent_lacks() {
    let project = project();
    let told = |tool, input| {
        let run = hook(&project, &[], claude(&project, tool, input).to_string());
        run.stdout + &run.stderr
    };
    assert_eq!(told("Bash", command("echo x >> src/a.py")), "");
    assert_has(&told("Bash", command("git restore src/a.py")), &["Nothing can bring them back"]);
    let broken = told("Write", json!({"file_path": "src/a.py", "content": "("}));
    assert!(broken.trim_end().ends_with("Correct the change."), "{broken}");
}
