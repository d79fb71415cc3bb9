//! Each limit on a command, really reached.

use nix::sys::signal::Signal;

use crate::support::*;

in_each_sandbox!(
    each_limit_stops_its_command,
    endless_output_is_cut_and_not_held,
    a_signal_ends_the_command_and_keeps_what_landed
);

const IN_A_FILE: &str = "python3 -c 'import os, time; f = os.memfd_create(\"a\"); [os.write(f, bytes(4096)) for _ in range(20000)]; time.sleep(60)'";

fn each_limit_stops_its_command(project: Project) {
    let (project, seconds) = (project.with(&[("large", &"x".repeat(3 << 20))]), unique_seconds());
    let (hog, crowd) = (
        |size| format!("head -c {size} /dev/zero | tail -c {size} | (sleep 1; wc -c)"),
        |count| format!("for n in $(seq {count}); do sleep {seconds} & done; sleep 1"),
    );
    let files =
        |count| format!("mkdir -p __pycache__; touch __pycache__/{{1..50}} f{{1..{count}}}");
    for (flag, value, over, under, said) in [
        (
            "--max-cpu-time",
            "1",
            "for n in $(seq 999); do timeout 0.2 sh -c 'while :; do :; done'; done".into(),
            "sleep 1.2".into(),
            "1 s of CPU time",
        ),
        ("--max-memory", "64M", hog("256M") + "; sleep 60", hog("16M"), "over 64M of memory"),
        ("--max-memory", "40M", IN_A_FILE.into(), "true".into(), "over 40M of memory"),
        ("--max-processes", "20", crowd(40) + "; wait", crowd(10), "over 20 processes"),
        (
            "--max-staged-bytes",
            "2M",
            "while :; do head -c 99999 /dev/zero; sleep 0.01; done > $TMPDIR/a".into(),
            "head -c 1M /dev/zero > small".into(),
            "over 2M to disk",
        ),
        (
            "--max-staged-bytes",
            "2M",
            "exec > a; rm a; head -c 9M /dev/zero; sleep 60".into(),
            "wc -c large".into(),
            "over 2M to disk",
        ),
        (
            "--max-staged-bytes",
            "2M",
            "echo >> large".into(),
            "ln -s large link".into(),
            "counts whole",
        ),
        ("--max-changed-files", "5", files(6), files(4), "the limit is 5"),
    ] {
        if over == IN_A_FILE && !has_programs(&["python3"]) {
            continue;
        }
        let run = project.run(
            &["--auto", "--shell", flag, value],
            [bash(&format!("touch half; {over}")), bash(&under)],
        );
        assert_eq!(
            run.refusals(),
            [format!("resource_limit/{}", flag[2..].replace('-', "_"))],
            "{over}\n{}",
            run.stderr
        );
        assert_has(run.result(0), &[said, flag, "dropped"]);
        assert_has(run.result(1), &["Exit code 0."]);
        assert!(!project.has("half") && !is_sleeping(&seconds));
    }
}

fn endless_output_is_cut_and_not_held(project: Project) {
    let peak = |script: &str| {
        let (sender, receiver) = std::sync::mpsc::channel::<u32>();
        let (report, reported) = std::sync::mpsc::channel();
        let look: Turn = Box::new(move |stream| {
            report
                .send(
                    std::fs::read_to_string(format!("/proc/{}/status", receiver.recv().unwrap()))
                        .unwrap(),
                )
                .unwrap();
            say("Done.")(stream);
        });
        let server = Server::start([bash(script), look]);
        let child = project.command(&server, SHELL).spawn().unwrap();
        sender.send(child.id()).unwrap();
        let (run, status) =
            (Run::ended(child.wait_with_output().unwrap(), &server), reported.recv().unwrap());
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        (run, peak.trim_end_matches("kB").trim().parse::<u64>().unwrap())
    };
    let ((_, quiet), (run, loud)) = (
        peak("echo first"),
        peak("echo first; yes | head -c 300M; echo FAILED; yes > /dev/null & exit 3"),
    );
    assert_has(run.result(0), &["Exit code 3.", ">\nfirst\n", "bytes omitted]", "FAILED\n</"]);
    assert!(
        run.result(0).len() < 17_000 && loud < quiet + (20 << 10),
        "{quiet} kB, then {loud} kB"
    );
}

fn a_signal_ends_the_command_and_keeps_what_landed(project: Project) {
    for sent in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let (seconds, name) = (unique_seconds(), sent.as_str());
        let stubborn = format!(
            "touch half; rm {name}; echo partial; trap '' TERM INT; setsid sleep {seconds} & wait"
        );
        let server = Server::start([write(name, "x"), bash(&stubborn)]);
        let child = project
            .command(&server, &["--auto", "--shell", "--format", "stream-json"])
            .spawn()
            .unwrap();
        wait_until(|| is_sleeping(&seconds));
        signal(&child, sent);
        let run = Run::ended(child.wait_with_output().unwrap(), &server);
        if sent == Signal::SIGKILL {
            wait_until(|| !is_sleeping(&seconds));
            project.undo(&["--list"]);
        } else {
            run.assert_ended(6, "cancelled");
            assert_has(&run.stdout, &["Cancelled.", ">\\npartial\\n<"]);
        }
        assert!(project.has(name) && !project.has("half") && !is_sleeping(&seconds));
        assert!(project.state("stages").is_empty());
    }
}

#[test]
fn a_file_too_large_to_compare_is_dropped() {
    let project = Project::new(&[]);
    assert_eq!(
        project.exec(AUTO, "truncate -s 1T sparse").refusals(),
        ["resource_limit/max_staged_bytes"]
    );
    assert!(!project.has("sparse"));
}

#[test]
fn config_sets_limits_by_program() {
    let project =
        Project::new(&[("toprope.toml", "[shell.limits.tail]\ncommand_timeout = '200ms'\n")]);
    let run = project.run(SHELL, [bash("cd . && /usr/bin/tail -f /dev/null"), bash("sleep 0.4")]);
    assert_has(run.result(0), &["Timed out after 0.2 s"]);
    assert_has(run.result(1), &["Exit code 0."]);
}
