//! `toprope context`, the files of the first prompt, and `context_request`.

use serde_json::Value;
use std::io::Write;
use std::process::Stdio;

use crate::support::*;

fn long_module(word: &str) -> String {
    let function = |n| {
        format!(
            "def part_{n}(value):\n    inner = value * {n}\n    inner += 1\n    return inner\n\n"
        )
    };
    (0..200).map(function).collect::<String>() + &format!("def {word}_size():\n    return 41\n")
}

fn context(project: &Project, words: &[&str]) -> Run {
    Run::alone(&mut project.toprope("context", words))
}

fn request(arguments: Value) -> Turn {
    call("context_request", arguments)
}

fn events(run: &Run, kind: &str) -> Vec<Value> {
    let all = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|event| event["type"] == kind).collect()
}

#[test]
fn context_lists_the_best_files_with_their_reasons() {
    let project =
        Project::new(&[("shop/widget.py", &long_module("widget")), ("docs/a.md", "A widget.")]);
    (0..30).for_each(|n| project.write(&format!("other{n}.py"), "x = 1"));
    let run = context(&project, &["widget_size is wrong", "--context-tokens", "400", "--json"]);
    let files = run.report["files"].as_array().unwrap();
    assert_eq!((run.code, files.len()), (0, 20));
    assert_eq!(
        [&files[0]["path"], &files[0]["form"], &files[0]["included"]],
        [&json!("shop/widget.py"), &json!("excerpts"), &json!(true)]
    );
    assert_eq!([&files[19]["score"], &files[19]["included"]], [&json!(0.0), &json!(false)]);
    let sum: u64 = files.iter().map(|file| file["tokens"].as_u64().unwrap()).sum();
    assert!(run.report["tokens"] == sum && (1..=400).contains(&sum));
    assert_has(&run.warnings(), &["shop/widget.py", "--context-tokens"]);

    let run = context(&project, &["widget_size is wrong"]);
    assert_has(
        &run.stdout,
        &[
            "whole",
            "shop/widget.py",
            "defines widget_size (+0.",
            "is documentation (-0.",
            "of 16000 tokens",
        ],
    );
    assert_has(&context(&project, &["zebra"]).stdout, &["None of 32 files matches"]);
    assert!(
        project.top.path().join("home/.cache/toprope/index").is_dir() && !project.has(".cache")
    );
}

#[test]
fn the_task_comes_from_a_file_or_a_pipe() {
    let project =
        Project::new(&[("widget.py", "x = 1"), ("../empty.txt", " \n"), ("../binary", "\0")]);
    project.write(
        "../task.txt",
        "\u{feff}The widget\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_has(&context(&project, &["--task-file", "../task.txt"]).stdout, &["widget.py"]);
    let mut child =
        project.toprope("context", &["--task-file", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"widget").unwrap();
    assert_has(
        &String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(),
        &["widget.py"],
    );
    for (file, cause) in
        [("../absent", "cannot read"), ("../empty.txt", "is empty"), ("../binary", "not text")]
    {
        let run = context(&project, &["--task-file", file, "--json"]);
        run.assert_ended(2, "usage");
        assert_has(text(&run.report["reason"]), &[cause]);
    }
}

#[test]
fn the_default_budget_suits_the_models_window() {
    let project = Project::new(&[("widget.py", &long_module("widget"))]);
    for (flags, budget) in [
        (&["--model", "anthropic/claude-sonnet-4-5"][..], 16_000),
        (&["--model", "ollama/small"], 4000),
        (&["--model", "ollama/small", "--context-window", "8192"], 2048),
        (&["--context-window", "8192", "--context-tokens", "99"], 99),
    ] {
        assert_eq!(
            context(&project, &[flags, &["widget", "--json"]].concat()).report["budget"],
            budget
        );
    }
    for (window, is_whole) in [("8192", false), ("64000", true)] {
        let server = Server::start([]);
        let words = [
            "widget",
            "--base-url",
            &server.url,
            "--model",
            "openai/x",
            "--context-window",
            window,
        ];
        assert_eq!(
            Run::of(&mut project.bare(&words), &server).sent().contains("value * 99"),
            is_whole
        );
    }
}

#[test]
fn truncation_reaches_the_model_the_user_and_the_events() {
    let project = Project::new(&[("widget.py", &long_module("widget"))]);
    let flags = ["--auto", "--context-tokens", "400", "--format", "stream-json"];
    let run = project
        .run(&flags, [write("widget.py", "x = 1"), edit("widget.py", "return 41", "return 42")]);
    assert_eq!(run.refusals(), ["policy/unread_file"]);
    assert_has(
        run.messages("user")[0],
        &["1001\tdef widget_size():", "0 whole, 1 summarized, 0 left out", "context_request"],
    );
    assert_has(&run.stderr, &["warning: Highly relevant files did not fit", "widget.py"]);
    assert_eq!(events(&run, "context_truncated")[0]["summarized"], json!(["widget.py"]));
    assert_eq!(run.changes(), ["modified widget.py"]);

    let run = project.run(&["--context-tokens", "9000", "--format", "stream-json"], []);
    assert!(events(&run, "context_truncated").is_empty() && run.warnings().is_empty());
    assert!(!run.messages("user")[0].contains("left out"));
}

#[test]
fn a_request_evicts_and_rewrites_no_message() {
    let filler = "# more words\n".repeat(80);
    let [widget, gadget] = ["widget", "gadget"].map(|name| format!("{name} = 1\n{filler}"));
    let project = Project::new(&[
        ("widget.py", &widget),
        ("gadget.py", &gadget),
        ("big.py", &long_module("sprocket")),
    ]);
    let run = project.run(
        &["--auto", "--context-tokens", "500", "--format", "stream-json"],
        [
            request(json!({"path": "gadget.py", "query": ""})),
            request(json!({"path": "./gadget.py"})),
            edit("gadget.py", "= 1", "= 2"),
            request(json!({"path": "big.py"})),
            edit("big.py", "return 41", "return 42"),
            request(json!({"query": "sprocket size"})),
            edit("big.py", "return 41", "return 43"),
            request(json!({"query": "zebra"})),
        ],
    );
    assert_has(run.result(0), &["Evicted to make room: \"widget.py\"", "gadget = 1"]);
    assert_eq!(run.result(1), "Shown earlier, and unchanged: \"gadget.py\".");
    assert_has(run.result(3), &["can never fit", "file_read", "\n6\tdef part_1(value):\n"]);
    assert_has(run.result(5), &["1002\t    return 41"]);
    assert_has(run.result(7), &["No file matches"]);
    assert_eq!((run.refusals(), run.changes().len()), (vec!["policy/unread_file".to_owned()], 2));
    assert_eq!(events(&run, "context_truncated")[0]["evicted"], json!(["widget.py"]));
    for [earlier, later] in run.requests.array_windows() {
        assert!(
            later["messages"]
                .as_array()
                .unwrap()
                .starts_with(earlier["messages"].as_array().unwrap())
        );
    }
}

#[test]
fn a_request_is_guarded_like_a_read() {
    let project = Project::new(&[
        (".env", "TOKEN=canary-value-1"),
        ("../outside.py", "canary"),
        ("a.py", "token = 'canary-value-1'"),
    ]);
    let script = [
        request(json!({"path": ".env"})),
        request(json!({"path": "../outside.py"})),
        request(json!({})),
        request(json!({"query": "token in .env"})),
    ];
    let run = project.run(&["--read-only", "--context-tokens", "500"], script);
    assert_eq!(
        run.refusals(),
        [
            "path_violation/hidden_path",
            "path_violation/outside_workspace",
            "invalid_arguments/schema"
        ]
    );
    assert_has(run.result(3), &["a.py", "token = "]);
    assert!(!run.sent().contains("canary"));
}

#[test]
fn excerpts_below_a_private_key_keep_their_numbers() {
    let body = "MIIEowIBAAKCAQEAx7Zk3mQp9vLr2Ty8UwHs5NcJd4FgB6aXe1Ko0Vi3Yt7Wq2Pl\n".repeat(3);
    let key = ["BEGIN", "END"].map(|end| format!("-----{end} RSA PRIVATE KEY-----\n")).join(&body);
    let project =
        Project::new(&[("a.py", &format!("widget_key = '''{key}'''\n{}", long_module("widget")))]);
    let run = project.run(&["--context-tokens", "500"], []);
    assert_has(run.messages("user")[0], &["1\twidget_key", "1007\tdef widget_size"]);
    assert!(!run.sent().contains("MIIE"));
}

#[test]
fn hooks_for_reads_and_searches_hear_of_a_request() {
    let hook = |matcher, field| json!({"matcher": matcher, "hooks": [{"type": "command", "command": format!("! grep -q '\"{field}\":\"[^\"]*private' || exit 2")}]});
    let settings =
        json!({"hooks": {"PreToolUse": [hook("Read", "file_path"), hook("Grep", "pattern")]}});
    let project = Project::new(&[
        (".toprope/settings.json", &settings.to_string()),
        ("private.py", "x"),
        ("open.py", "y"),
    ]);
    let script =
        [json!({"path": "private.py"}), json!({"query": "private"}), json!({"path": "open.py"})]
            .map(request);
    let run = project.run(&["--trust", "--context-tokens", "500"], script);
    assert_eq!(run.refusals().iter().filter(|refusal| refusal.starts_with("hook/")).count(), 2);
    assert_has(run.result(2), &["The file open.py"]);
}

#[test]
fn what_lands_is_indexed_at_once() {
    let project = Project::new(&[("widget.py", "x = 1\n")]);
    let script = [
        write("new.py", "sprocket = 1\n"),
        request(json!({"query": "sprocket"})),
        write("last.py", "gizmo = 1\n"),
    ];
    assert_has(
        project.run(&["--auto", "--context-tokens", "500"], script).result(1),
        &["sprocket = 1"],
    );
    let best = |task| {
        let report = context(&project, &[task, "--json"]).report;
        assert_eq!(report["index"]["read"], 0, "{task}");
        (report["files"][0]["included"] == true)
            .then(|| text(&report["files"][0]["path"]).to_owned())
    };
    assert_eq!(best("gizmo").unwrap(), "last.py");
    project.exec(AUTO, "echo 'doohickey = 1' > last.py").assert_ended(0, "ok");
    assert_eq!((best("doohickey").unwrap(), best("gizmo")), ("last.py".to_owned(), None));
    project.undo(&[]).assert_ended(0, "ok");
    assert_eq!(best("gizmo").unwrap(), "last.py");
}

#[test]
fn the_providers_count_corrects_the_budget() {
    let project = Project::new(&[("gadget.txt", &"some words\n".repeat(200))]);
    for (counted, fits) in [(1000, true), (9000, false)] {
        let delta = calls_delta(&[("context_request", json!({"path": "gadget.txt"}))]);
        let usage =
            json!({"choices": [], "usage": {"prompt_tokens": counted, "completion_tokens": 1}});
        let turn = raw(format!(
            "{SSE}{}data: {usage}\n\ndata: [DONE]\n\n",
            chunk(delta, Some("tool_calls"))
        ));
        let run = project.run(&["--context-tokens", "1100"], [turn]);
        assert_eq!(!run.result(0).contains("can never fit"), fits, "{}", run.result(0));
    }
}
