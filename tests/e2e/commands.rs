//! `bash`, through the gate.

use crate::support::*;

#[test]
fn a_command_lands_what_it_changed_even_if_it_fails() {
    let project = Project::new(&[("a", "1\n"), ("b", "")]);
    let run = project.run(
        SHELL,
        [
            bash("echo 2 > a; rm b; echo new > c; touch tmp; echo oops >&2; exit 3"),
            bash("rm tmp; cat a"),
        ],
    );
    assert_has(run.result(0), &["Exit code 3.", "modified a, deleted b, added c", "oops"]);
    assert_has(run.result(1), &[">\n2\n</"]);
    assert_eq!(run.changes(), ["modified a", "deleted b", "added c"]);
    assert_eq!(run.report["sandbox"], "namespace");
}

#[test]
fn a_command_that_times_out_is_dropped() {
    let project = Project::new(&[]);
    let endless = "echo started | tee half; while :; do :; done";
    for (flags, arguments) in [
        (
            &["--auto", "--shell", "--command-timeout", "1"][..],
            json!({"command": endless, "timeout": 9999}),
        ),
        (SHELL, json!({"command": endless, "timeout": 1})),
    ] {
        let run = project.run(flags, [call("bash", arguments)]);
        assert_has(run.result(0), &["Timed out after", "endless loop", "dropped", "started"]);
        assert!(!project.has("half"));
    }
}

#[test]
fn build_output_needs_no_approval_and_stays_fresh() {
    let manifest = "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/main.rs", "fn main() {}\n")]);
    assert_eq!(
        project.run(SHELL, [bash("cargo generate-lockfile")]).changes(),
        ["added Cargo.lock"]
    );

    let flags = ["--shell", "--approve-caps", "process_spawn", "--allow-write", "src/**"];
    let run = project.run(
        &flags,
        [bash("cargo build"), bash("cargo build && target/debug/a"), bash("rm -rf target")],
    );
    run.assert_ended(0, "ok");
    assert!(
        run.result(0).contains("Compiling") && !run.result(1).contains("Compiling"),
        "{}",
        run.result(1)
    );
    assert_has(run.result(1), &["Exit code 0."]);
    assert!(run.changes().is_empty() && !project.has("target"));
}

#[test]
fn another_program_may_start_a_repository() {
    let run = Project::new(&[]).run(SHELL, [bash("cargo init --name a")]);
    assert_eq!(
        run.changes(),
        ["added .git", "added .gitignore", "added Cargo.toml", "added src/main.rs"]
    );
}

#[test]
fn a_cache_in_a_protected_folder_is_left_out_and_stale_bytecode_goes() {
    let project = Project::new(&[("tests/test_a.py", ""), ("a.py", "n = 1\n")]);
    let caches = "mkdir {tests,.}/__pycache__; touch {tests,.}/__pycache__/{a,ab}.cpython-311.pyc";
    let run = project.run(
        &["--auto", "--shell", "--protect", "tests/**"],
        [bash(caches), read("a.py"), edit("a.py", "1", "2")],
    );
    assert_eq!(run.refusals(), NONE);
    let cached =
        ["tests/__pycache__", "__pycache__/a.cpython-311.pyc", "__pycache__/ab.cpython-311.pyc"];
    assert_eq!(cached.map(|name| project.has(name)), [false, false, true]);
}
