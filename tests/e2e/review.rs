//! `--verify` and `--output-schema`.

use crate::support::*;

const CHECK: &str = "cat value; grep -q right value";

#[test]
fn the_model_sees_the_failure_first_and_again_if_it_stops_early() {
    let project = Project::new(&[("value", "wrong\n")]);
    let run = project.run(
        &["--auto", "--verify", CHECK],
        [say("Fixed!"), read("value"), edit("value", "wrong", "right"), say("Really.")],
    );
    run.assert_ended(0, "ok");
    assert_has(run.messages("user")[0], &["fails", "wrong"]);
    assert_has(run.messages("user")[1], &["fails", "No file has changed"]);
    assert_eq!(
        (&run.report["output"], &run.report["sandbox"]),
        (&json!("Really."), &json!("namespace"))
    );
    assert!(!run.sent().contains("\"name\":\"bash\""));
}

#[test]
fn a_failure_goes_back_three_times() {
    let run = Project::new(&[("value", "wrong\n")]).run(&["--verify", CHECK], []);
    run.assert_ended(8, "output_invalid");
    assert_eq!(run.requests.len(), 4);
}

#[test]
fn an_answer_that_was_sent_back_is_not_the_output() {
    let run = Project::new(&[])
        .run(&["--verify", "false", "--max-steps", "2"], [say("Fixed!"), read("a")]);
    run.assert_ended(7, "max_steps");
    assert_eq!(run.report["output"], "");
}

#[test]
fn only_the_checks_scratch_lands() {
    let project = Project::new(&[("kept", "1")]);
    let run =
        project.run(&["--verify", "mkdir -p __pycache__; touch stray __pycache__/a; rm kept"], []);
    run.assert_ended(0, "ok");
    assert_eq!(
        ["kept", "stray", "__pycache__/a"].map(|name| project.has(name)),
        [true, false, true]
    );
}

#[test]
fn changing_tests_or_build_files_is_a_warning() {
    for (name, warns) in [
        ("tests/a.txt", true),
        ("pkg/test_a.py", true),
        ("Makefile", true),
        ("check.sh", true),
        ("src/latest.py", false),
    ] {
        let run = Project::new(&[])
            .run(&["--auto", "--verify", "true ./check.sh"], [write(name, "x = 1\n")]);
        run.assert_ended(0, "ok");
        assert_eq!(run.report["warnings"].to_string().contains(name), warns, "{name}");
    }
}

#[test]
fn an_answer_that_misses_the_schema_is_retried() {
    let project = Project::new(&[(
        "schema.json",
        "\u{feff}{\"type\": \"object\",\r\n\"required\": [\"count\"]}",
    )]);
    let flags = ["--output-schema", "schema.json"];
    let run = project
        .run(&flags, [say("Two."), say("{\"n\": 2}"), say("Here:\n```json\n{\"count\": 2}\n```")]);
    run.assert_ended(0, "ok");
    assert_eq!(run.report["output"], "{\"count\": 2}");
    assert_has(
        &run.messages("user").join("\n"),
        &["\"required\":[\"count\"]", "not JSON", "\"count\" is a required"],
    );

    let run = project.run(&flags, []);
    run.assert_ended(8, "output_invalid");
    assert_eq!(run.requests.len(), 4);
}
