//! Flags, output formats, and how the model is chosen.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::support::*;

#[test]
fn the_answer_goes_to_stdout_and_progress_to_stderr() {
    let run = Project::new(&[])
        .run(&["--auto", "--format", "text"], [write("a", "x\n"), say("All \x1b[31mdone.")]);
    assert_eq!((run.code, &*run.stdout), (0, "All \\u001b[31mdone.\n"));
    assert_has(&run.stderr, &["file_write a", "+x", "steps: 2, files changed: 1"]);
}

#[test]
fn stream_json_has_an_event_a_line_and_ends_with_the_result() {
    let run = Project::new(&[])
        .run(&["--auto", "--format", "stream-json"], [write("a", "x"), write("Cargo.lock", "x")]);
    let events: Vec<Value> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    let expected = "run_started authorized task request reply tool_call landing landed tool_result request reply \
                    tool_call refused tool_result request text_delta reply run_ended result";
    assert_eq!(
        events.iter().map(|event| text(&event["type"])).collect::<Vec<_>>().join(" "),
        expected
    );
    run.assert_ended(0, "ok");
    for field in [
        "reason",
        "output",
        "paused",
        "resume_id",
        "run_id",
        "usage",
        "changes",
        "refused",
        "pending",
        "warnings",
        "sandbox",
    ] {
        assert!(run.report.get(field).is_some(), "{field}");
    }
}

#[test]
fn a_reader_that_goes_away_cancels_the_run() {
    let (project, server) = (Project::new(&[]), Server::start([write("a", "x")]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(
        project.command(&server, &["--auto", "--format", "stream-json"]).stdout(writer),
        &server,
    );
    assert_eq!((run.code, project.has("a")), (6, false), "{}", run.stderr);
}

#[test]
fn the_task_can_be_piped_in_and_an_open_stdin_is_otherwise_ignored() {
    let project = Project::new(&[]);
    for (task, expected) in [(&["-"][..], "piped é\n"), (&[], "piped é\n"), (&["given"], "given")]
    {
        let server = Server::start([]);
        let mut child = project
            .bare(task)
            .args(["--base-url", &server.url])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        _ = stdin.write_all("\u{feff}piped é\n".as_bytes());
        let _kept_open = (expected == "given").then_some(stdin);
        assert_eq!(
            Run::ended(child.wait_with_output().unwrap(), &server).messages("user"),
            [expected]
        );
    }
}

#[test]
fn a_usage_error_is_one_clear_message_and_one_object() {
    let (project, server) =
        (Project::new(&[("bad.json", "{"), ("odd.json", "{\"type\": 7}")]), Server::start([]));
    for (flags, expected) in [
        (&["--yes"][..], "unexpected argument '--yes'"),
        (&["--auto", "--read-only"], "cannot be used with"),
        (&["--auto", "--approve-caps", "fs_read"], "cannot be used with"),
        (&["--approve-caps", "all"], "fs_write_in_root"),
        (&["--level", "root"], "read, write, execute, system"),
        (&["--timeout", "soon"], "such as 90"),
        (&["--protect", "src/["], "not a usable glob"),
        (&["--verify", " "], "could never fail"),
        (&["--root", "missing"], "missing is not a folder"),
        (&["--output-schema", "missing.json"], "missing.json: cannot read it"),
        (&["--output-schema", "bad.json"], "line 1 column 1"),
        (&["--output-schema", "odd.json"], "schema cannot be used"),
    ] {
        let run = Run::of(&mut project.command(&server, flags), &server);
        run.assert_ended(2, "usage");
        assert_has(text(&run.report["reason"]), &[expected]);
        assert_eq!(
            (run.stdout.lines().count(), run.stderr.matches(expected).count()),
            (1, 1),
            "{}",
            run.stderr
        );
    }
    for (words, expected) in [
        (&["task"][..], "no model is set up"),
        (&["task", "--model", "openai/m"], "OPENAI_API_KEY is not set"),
        (&["task", "--model", "m"], "not PROVIDER/NAME"),
        (&["task", "--base-url", "no url"], "not a server's URL"),
        (&["--base-url", &server.url], "the task is empty"),
    ] {
        let run = Run::of(&mut project.bare(words), &server);
        assert_eq!((run.code, &*run.stdout), (2, ""));
        assert_has(&run.stderr, &[expected]);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_dead_server_is_one_clear_message() {
    // The local end of a connection is a port of ours on which nothing listens.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}", holder.local_addr().unwrap());
    let run = Run::of(
        &mut Project::new(&[]).bare(&["task", "--json", "--model", "openai/m", "--base-url", &url]),
        &Server::start([]),
    );
    run.assert_ended(9, "provider_error");
    assert_has(text(&run.report["reason"]), &[&url, "Start the server"]);
    assert_eq!(run.stderr.matches("cannot connect").count(), 1);
}

#[test]
fn the_model_comes_from_the_first_source_that_names_one() {
    let (project, server) = (Project::new(&[]), Server::start([]));
    let (mut variables, mut words) =
        (vec![("TOPROPE_LOCAL_SERVERS", server.url.clone())], vec!["task", "--json"]);
    let chosen = |variables: &[(&str, String)], words: &[&str]| {
        let run = Run::of(project.bare(words).envs(variables.iter().cloned()), &server);
        run.assert_ended(0, "ok");
        (
            text(&run.requests.last().unwrap()["model"]).to_owned(),
            run.report["warnings"].to_string(),
        )
    };
    assert_eq!(chosen(&variables, &words).0, "listed");

    variables.extend([
        ("OPENAI_API_KEY", "key".into()),
        ("OPENAI_BASE_URL", server.url.clone()),
        ("OLLAMA_HOST", server.url.clone()),
    ]);
    assert!(chosen(&variables, &words).0.starts_with("gpt-"));

    project.write("../home/.config/toprope/config.toml", "\u{feff}model = \"ollama/user\"\r\n");
    project.write("toprope.toml", "model = \"openai/workspace\"\n");
    let (model, warnings) = chosen(&variables, &words);
    assert_eq!(model, "user");
    assert_has(&warnings, &["Skipped: `model`", "--trust"]);

    words.push("--trust");
    assert_eq!(chosen(&variables, &words), ("workspace".into(), "[]".into()));
    variables.push(("TOPROPE_MODEL", "openai/variable".into()));
    assert_eq!(chosen(&variables, &words).0, "variable");
    words.extend(["--model", "openai/org/flag"]);
    assert_eq!(chosen(&variables, &words).0, "org/flag");
}

#[test]
fn a_broken_config_names_its_line() {
    let run = Project::new(&[("toprope.toml", "# models\nmodel = unquoted\n")]).run(&[], []);
    run.assert_ended(2, "usage");
    assert_has(text(&run.report["reason"]), &["toprope.toml: line 2"]);
}
