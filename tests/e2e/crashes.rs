//! Kills toprope at, or fails with a full disk, each system call that changes a file, in turn.

use crate::support::*;

const CALLS: &[&str] = &[
    "renameat",
    "linkat",
    "symlinkat",
    "unlinkat",
    "mkdirat",
    "fchmodat",
    "fsync",
    "write",
    "copy_file_range",
];

const SCRIPT: &str = "echo new | tee edited > added; rm -r was-folder was-file; mkdir was-file; echo new > was-file/a; echo new > was-folder
                      ln -sfn added link; chmod 700 mode";

fn fresh(project: &Project) {
    project.sh("rm -rf ./* ../home/.local; mkdir was-folder; echo old | tee edited was-file mode > was-folder/a; ln -s edited link; touch k{1..5}");
}

/// `words` is a toprope command, and `before` one that sets it up.
fn survives(sandbox: Sandbox, fault: &str, before: Option<&[&str]>, words: &[&str]) {
    if !has_programs(&["strace"]) {
        return;
    }
    let project = Project::in_sandbox(sandbox).unwrap();
    let start = || {
        fresh(&project);
        before.map(|words| Run::alone(&mut project.toprope(words[0], &words[1..])));
        project.snapshot()
    };
    let (old, command) = (start(), project.toprope(words[0], &words[1..]));
    assert_eq!(Run::alone(&mut project.toprope(words[0], &words[1..])).code, 0);
    let (new, mut outcomes) = (project.snapshot(), [0, 0]);
    // A write that fails may be one of the runtime's, to no file. `edits.rs` fills a real disk.
    for call in CALLS.iter().filter(|call| fault == KILL || **call != "write") {
        for number in 1.. {
            start();
            let mut strace = project.program("strace");
            strace.env("TMPDIR", project.top.path()).args([
                "-o",
                "../trace",
                "-e",
                &format!("trace={call}"),
                "-e",
                &format!("inject={call}:{fault}:when={number}"),
            ]);
            let run = Run::alone(strace.arg(command.get_program()).args(command.get_args()));
            if project.read("../trace").matches(&format!("{call}(")).count() < number {
                break;
            }
            project.undo(&["--list"]);
            let now = project.snapshot();
            assert!(
                now == new || now == old && run.code != 0,
                "{call} {number}: {}\n{now:#?}",
                run.stderr
            );
            outcomes[usize::from(now == new)] += 1;
        }
    }
    assert!(outcomes[0] > 20 && outcomes[1] > 0, "{outcomes:?}");
}

const EXEC: &[&str] = &["exec", "--auto", SCRIPT];
const KILL: &str = "signal=KILL";
const FULL: &str = "error=ENOSPC";

#[test]
fn a_landing_that_is_killed() {
    survives(Sandbox::Namespace, KILL, None, EXEC);
}

#[test]
fn a_landing_on_a_full_disk() {
    survives(Sandbox::Namespace, FULL, None, EXEC);
}

#[test]
fn a_roll_back_that_is_killed() {
    survives(Sandbox::Landlock, KILL, None, EXEC);
}

#[test]
fn a_roll_back_on_a_full_disk() {
    survives(Sandbox::Landlock, FULL, None, EXEC);
}

#[test]
fn an_undo_that_is_killed() {
    survives(Sandbox::Namespace, KILL, Some(EXEC), &["undo"]);
}
