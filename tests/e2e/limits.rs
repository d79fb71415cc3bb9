//! Every run ends.

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn each_limit_ends_the_run_with_its_code() {
    let project = Project::new(&[]);
    let busy = || (0..5).map(|n| read(&n.to_string()));
    for (flag, tight, enough, code, status, requests) in [
        ("--max-steps", "2", "6", 7, "max_steps", 2),
        ("--max-turns", "5", "6", 7, "max_steps", 5),
        ("--max-tool-calls", "2", "5", 4, "budget_exceeded", 3),
        ("--max-requests", "2", "6", 4, "budget_exceeded", 2),
        ("--budget-tokens", "200", "660", 4, "budget_exceeded", 2),
    ] {
        let run = project.run(&[flag, tight], busy());
        run.assert_ended(code, status);
        assert_eq!(run.requests.len(), requests, "{flag}");
        project.run(&[flag, enough], busy()).assert_ended(0, "ok");
    }
}

#[test]
fn the_time_limit_interrupts_any_wait() {
    let project = Project::new(&[]);
    for turn in [
        stall(""),
        stall(SSE),
        status(429, "retry-after: 100\r\n", json!({})),
        bash("touch half; sleep 600"),
    ] {
        project.run(&["--auto", "--shell", "--timeout", "1"], [turn]).assert_ended(5, "timeout");
    }
    project.run(&["--verify", "sleep 600", "--timeout", "500ms"], []).assert_ended(5, "timeout");
    assert!(project.program("mkfifo").arg("../pipe").status().unwrap().success());
    project
        .run(&["--output-schema", "../pipe", "--timeout", "500ms"], [])
        .assert_ended(5, "timeout");
    assert!(!project.has("half"));
}

#[test]
fn a_model_that_repeats_itself_is_told_and_then_stopped() {
    let project = Project::new(&[("a", "x")]);
    let run = project.run(&[], (0..20).map(|_| read("a")));
    run.assert_ended(7, "max_steps");
    assert_eq!(
        run.messages("tool").iter().map(|result| result.contains("repeating")).collect::<Vec<_>>(),
        [false, false, true, true]
    );

    let to_and_fro = (0..20).flat_map(|_| [edit("a", "x", "y"), edit("a", "y", "x")]);
    project.run(AUTO, [read("a")].into_iter().chain(to_and_fro)).assert_ended(7, "max_steps");

    let run = project.run(AUTO, (0..8).flat_map(|n| [read("a"), write("a", &n.to_string())]));
    run.assert_ended(0, "ok");
    assert!(!run.sent().contains("repeating"));
}

#[test]
fn a_signal_ends_the_wait_for_the_model() {
    let (project, server) = (Project::new(&[]), Server::start([stall(SSE)]));
    let child = project.command(&server, &[]).spawn().unwrap();
    wait_until(|| !server.requests().is_empty());
    signal(&child, Signal::SIGINT);
    Run::ended(child.wait_with_output().unwrap(), &server).assert_ended(6, "cancelled");
}
