//! `toprope metrics`: what is counted, how it is served, and the rules that watch it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::*;

const DATABASE: &str = "../home/.local/state/toprope/state.db";
const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/prometheus");

fn metrics(project: &Project, words: &[&str]) -> Command {
    let mut command = project.program(&*BINARY);
    command.arg("metrics").args(words);
    command
}

/// The text, which promtool has to accept.
fn checked(project: &Project) -> String {
    let run = Run::alone(&mut metrics(project, &[]));
    assert_eq!((run.code, &*run.stderr), (0, ""));
    if has_programs(&["promtool"]) {
        project.write("../metrics.txt", &run.stdout);
        project.sh("promtool check metrics < ../metrics.txt");
    }
    run.stdout
}

/// `toprope metrics --listen`, until it is dropped.
struct Serving {
    child: Child,
    address: String,
}

impl Serving {
    fn start(project: &Project, address: &str) -> Self {
        let mut child = metrics(project, &["--listen", address]).spawn().unwrap();
        let line = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let address = line.split('/').nth(2).unwrap_or_else(|| panic!("{line}")).to_owned();
        Self { child, address }
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(&self.address).unwrap()
    }

    /// The whole response to a request that starts like this.
    fn ask(&self, start: &str) -> String {
        let (mut stream, mut response) = (self.connect(), String::new());
        _ = stream.write_all(format!("{start} HTTP/1.1\r\nhost: a\r\n\r\n").as_bytes());
        _ = stream.read_to_string(&mut response);
        response
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn with_no_database_the_counters_are_there_at_zero() {
    let project = Project::new(&[]);
    assert_has(
        &checked(&project),
        &[
            "toprope_code_validation_failures_total{operation=\"file_edit\"} 0\n",
            "toprope_safety_violations_total{operation=\"bash\"} 0\n",
            "toprope_permission_denials_total{operation=\"file_write\"} 0\n",
            "toprope_path_violations_total{operation=\"file_read\"} 0\n",
            "toprope_execution_timeouts_total{operation=\"run\"} 0\n",
            "toprope_context_truncations_total{operation=\"first_prompt\"} 0\n",
            "toprope_approvals_waiting 0\n",
        ],
    );
    assert!(!project.has(DATABASE));
}

/// The counters and gauges that are not 0, without the start of their names.
fn counted(project: &Project) -> Vec<String> {
    let page = checked(project);
    let samples = page.lines().filter_map(|line| line.strip_prefix("toprope_"));
    let is_steady = |line: &&str| !line.ends_with(" 0") && !line.contains("_seconds");
    samples.filter(is_steady).map(|line| line.replace('"', "")).collect()
}

fn value(project: &Project, name: &str, labels: Value) -> f64 {
    let samples = Run::alone(&mut metrics(project, &["--json"])).report;
    let is_it = |sample: &&Value| sample["name"] == name && sample["labels"] == labels;
    let found = samples.as_array().unwrap().iter().find(is_it);
    found.unwrap_or_else(|| panic!("no {name} {labels} in {samples}"))["value"].as_f64().unwrap()
}

#[test]
fn refusals_are_counted_by_tool_and_other_calls_are_not() {
    let project = Project::new(&[("a.py", "a = 1\n")]);
    let script = [
        read("a.py"),
        edit("a.py", "1", "("),
        edit("a.py", "1", "2"),
        read("../outside"),
        bash("rm -rf ~"),
        call("made_up", json!({})),
    ];
    project.run(SHELL, script).assert_ended(0, "ok");
    project.run(&["--read-only"], [write("b", "b")]).assert_ended(0, "ok");
    assert_eq!(
        counted(&project),
        [
            "code_validation_failures_total{operation=file_edit} 1",
            "safety_violations_total{operation=bash} 1",
            "permission_denials_total{operation=file_write} 1",
            "path_violations_total{operation=file_read} 1",
            "alerts_total{rule=repeated_violations} 1",
            "runs_total{kind=run,status=ok} 2",
            "tokens_total{kind=cached,model=openai/scripted} 360",
            "tokens_total{kind=input,model=openai/scripted} 900",
            "tokens_total{kind=output,model=openai/scripted} 90",
        ]
    );
    let calls = "toprope_tool_call_duration_seconds_count";
    assert_eq!(value(&project, calls, json!({"operation": "file_edit"})), 2.0);
    assert_eq!(value(&project, calls, json!({"operation": "other"})), 1.0);
    assert!(!checked(&project).contains("made_up"));
}

#[test]
fn each_tool_that_a_run_offers_has_a_label_of_its_own() {
    let project = Project::new(&[(".agents/skills/a/SKILL.md", "---\ndescription: A.\n---\nA")]);
    // The search engine is only named, and never asked.
    let engine = Server::start([]);
    let flags = ["--shell", "--allow-command", "true", "--search-engine", "searxng"];
    let run = project.run(&[&flags[..], &["--search-url", &engine.url]].concat(), []);
    let (tools, page) = (items(&run.requests[0]["tools"]), checked(&project));
    let names = Vec::from_iter(tools.iter().map(|tool| text(&tool["function"]["name"])));
    assert_has(&names.join(" "), &["bash", "delegate", "shell_exec", "skill", "web_search"]);
    for name in names {
        assert_has(&page, &[&format!("safety_violations_total{{operation=\"{name}\"}} 0")]);
    }
}

#[test]
fn each_timeout_is_counted_once() {
    let project = Project::new(&[]);
    project.run(&["--auto", "--shell", "--command-timeout", "1"], [bash("sleep 60"), bash("true")]);
    project.run(&["--timeout", "1"], [stall(SSE)]).assert_ended(5, "timeout");
    project.exec(&["--auto", "--timeout", "1"], "sleep 60").assert_ended(5, "timeout");
    let hangs_once = ["--verify", "test -e b || sleep 60", "--command-timeout", "1", "--auto"];
    project.run(&hangs_once, [write("b", "b")]).assert_ended(0, "ok");
    let mut timeouts = counted(&project);
    timeouts.retain(|line| line.contains("timeout"));
    assert_eq!(
        timeouts,
        [
            "execution_timeouts_total{operation=bash} 1",
            "execution_timeouts_total{operation=exec} 1",
            "execution_timeouts_total{operation=run} 1",
            "execution_timeouts_total{operation=verify} 1",
            "runs_total{kind=exec,status=timeout} 1",
            "runs_total{kind=run,status=timeout} 1",
        ]
    );
    let calls_within = |bound: &str| {
        let labels = json!({"operation": "exec", "le": bound});
        value(&project, "toprope_tool_call_duration_seconds_bucket", labels)
    };
    assert_eq!(["0.5", "60", "+Inf"].map(calls_within), [0.0, 1.0, 1.0]);
    assert!(value(&project, "toprope_run_duration_seconds_sum", json!({"kind": "run"})) >= 2.0);
}

#[test]
fn files_that_do_not_fit_are_counted() {
    let long: String = (0..300).map(|n| format!("def widget_{n}():\n    return {n}\n")).collect();
    for (budget, wanted) in [("50000", 0.0), ("600", 1.0)] {
        let project = Project::new(&[("widget.py", &long)]);
        project.run(
            &["--context-tokens", budget],
            [call("context_request", json!({"path": "widget.py"}))],
        );
        for operation in ["first_prompt", "context_request"] {
            let labels = json!({"operation": operation});
            assert_eq!(value(&project, "toprope_context_truncations_total", labels), wanted);
        }
    }
}

#[test]
fn a_models_name_stays_text_and_has_its_cost() {
    let project = Project::new(&[]);
    let server =
        Server::start([status(503, "", json!("busy")), priced(json!({"content": "a"}), 0.25)]);
    let words = ["Mend it", "--model", "openai/a\"} 1\n\\é\x1b", "--base-url", &server.url];
    assert_eq!(Run::of(&mut project.bare(&words), &server).code, 0);
    let label = r#"{model="openai/a\"} 1 \\é "}"#;
    for (name, value) in [
        ("cost_dollars_total", "0.25"),
        ("request_retries_total", "1"),
        ("request_duration_seconds_count", "1"),
    ] {
        assert_has(&checked(&project), &[&format!("toprope_{name}{label} {value}\n")]);
    }
}

#[test]
fn each_scrape_sees_what_all_processes_have_done() {
    let project = Project::new(&[]);
    let serving = Serving::start(&project, "0");
    assert_has(&serving.ask("GET /metrics"), &["toprope_approvals_waiting 0\n"]);
    let paused: Vec<_> = std::thread::scope(|scope| {
        let runs = [(); 4].map(|()| scope.spawn(|| project.run(&[], [write("a", "a")])));
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    let wanted = ["toprope_approvals_waiting 4\n", "{kind=\"run\",status=\"paused\"} 4\n"];
    assert_has(&serving.ask("GET /metrics"), &wanted);
    assert!(value(&project, "toprope_oldest_approval_age_seconds", json!({})) > 0.0);

    let id = text(&paused[0].report["pending"][0]["approval_id"]);
    assert_eq!(Run::alone(project.program(&*BINARY).args(["deny", id])).code, 0);
    assert_has(&serving.ask("GET /metrics"), &["toprope_approvals_waiting 3\n"]);

    let elsewhere = Run::alone(&mut metrics(&project, &["--state-db", "../other.db"]));
    assert_has(&elsewhere.stdout, &["toprope_approvals_waiting 0\n"]);
}

#[test]
fn the_listener_serves_one_page_until_it_is_told_to_stop() {
    let project = Project::new(&[]);
    for (address, stop) in [("0", Signal::SIGINT), (":0", Signal::SIGTERM)] {
        let mut serving = Serving::start(&project, address);
        assert!(serving.address.starts_with("127.0.0.1:"));
        let page = checked(&project);
        for (request, wanted) in [
            ("GET /metrics", &["200 OK", "version=0.0.4", &page][..]),
            ("GET /metrics?a=b", &["200 OK"]),
            ("HEAD /metrics", &["200 OK"]),
            ("GET /", &["404 Not Found", "/metrics"]),
            ("POST /metrics", &["405 Method", "allow: GET, HEAD"]),
            ("what is this", &["400 Bad Request"]),
            (&format!("GET /metrics?{}", "a".repeat(40_000)), &["431 "]),
        ] {
            assert_has(&serving.ask(request), wanted);
        }
        let _idle = serving.connect();
        signal(&serving.child, stop);
        assert_eq!(serving.child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn silent_clients_lose_their_places() {
    let project = Project::new(&[]);
    let serving = Serving::start(&project, "127.0.0.1:0");
    let mut silent: Vec<_> = (0..70).map(|_| serving.connect()).collect();
    assert_has(&serving.ask("GET /metrics"), &["200 OK"]);
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
}

#[test]
fn an_address_that_cannot_be_had_is_explained() {
    let project = Project::new(&[]);
    let serving = Serving::start(&project, "0");
    for (address, advice) in [(&*serving.address, "choose another"), ("70000", "Give PORT")] {
        let run = Run::alone(&mut metrics(&project, &["--listen", address]));
        assert_eq!(run.code, 2);
        assert_has(&run.stderr, &["cannot listen on", address, advice]);
    }
}

#[test]
fn a_damaged_database_is_an_error_and_not_zeros() {
    let project = Project::new(&[]);
    let serving = Serving::start(&project, "0");
    project.write(DATABASE, "no database\n".repeat(100));
    assert_has(&serving.ask("GET /metrics"), &["500 Internal", "state.db"]);
    let run = Run::alone(&mut metrics(&project, &[]));
    assert_eq!((run.code, &*run.stdout), (2, ""));
    assert_has(&run.stderr, &["state.db"]);

    project.sh(&format!("rm {DATABASE}"));
    assert_has(&serving.ask("GET /metrics"), &["200 OK"]);
}

#[test]
fn the_rules_pass_their_tests_and_name_only_what_is_served() {
    let project = Project::new(&[]);
    let rules = std::fs::read_to_string(format!("{RULES}/alerts.yml")).unwrap();
    let (words, page) =
        (rules.split(|c: char| !c.is_alphanumeric() && c != '_'), checked(&project));
    for name in words.filter(|word| word.starts_with("toprope_")) {
        assert_has(&page, &[&format!("# TYPE {name} ")]);
    }
    if has_programs(&["promtool"]) {
        project.sh(&format!("promtool check rules '{RULES}/alerts.yml' >&2"));
        project.sh(&format!("promtool test rules '{RULES}/alerts.test.yml' >&2"));
    }
}
