//! The back ends `landlock` and `none`. The command is the helper's child, and orphans become so.
#![expect(clippy::disallowed_methods, reason = "processes: the command's pulse")]

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpid};

use super::listener::Listener;
use super::supervisor::{self, Supervisor};
use super::{Failure, Step, confine, fence, sys};
use crate::plan::{Fence, Outcome, Plan};
use crate::processes;

const PULSE: Duration = Duration::from_millis(100);

pub(super) fn run(
    plan: &Plan,
    pulse: &Path,
    fence: Option<&Fence>,
    socket: &File,
) -> Result<Outcome, Failure> {
    let mut pulse = File::options().write(true).open(pulse).step("find the snapshot")?;
    pulse.try_lock().step("hold the snapshot")?;
    let is_current = pulse.metadata().is_ok_and(|found| found.nlink() > 0);
    is_current.then_some(()).ok_or("it was given up").step("hold the snapshot")?;
    let beating = pulse.try_clone().step("hold the snapshot")?;
    super::in_background("keep the pulse", move || {
        while beating.set_modified(SystemTime::now()).is_ok() {
            std::thread::sleep(PULSE);
        }
    })?;

    let outcome = supervise(plan, fence, socket);
    while kill_all() {}
    _ = pulse.write_all(b".").and_then(|()| pulse.set_modified(SystemTime::now()));

    outcome
}

fn supervise(plan: &Plan, fence: Option<&Fence>, socket: &File) -> Result<Outcome, Failure> {
    prctl::set_child_subreaper(true).step("adopt orphans")?;
    confine::shield()?;
    let supervisor = fence.map(Supervisor::new);
    let (listener, command) = super::apart(|| {
        let listener = fence.map(|fence| {
            confine::drop_privileges()?;
            fence::restrict(fence).step("apply Landlock")?;
            confine::deny_calls()?;
            Listener::install(supervisor::calls()).step("watch system calls")
        });
        let (listener, mut command) = (listener.transpose()?, super::command(plan)?);
        sys::in_own_session(&mut command);
        Ok((listener, super::spawn(command)?))
    })?;
    confine::make_expendable(command);
    // The command is running, so from here on a failure must not pass for one of the set-up.
    let served = listener.zip(supervisor).map_or(Ok(()), |(listener, supervisor)| {
        super::in_background("watch system calls", move || {
            listener.serve(|call| supervisor.answer(call))
        })
    });
    Ok(match served.and_then(|()| super::when_toprope_hangs_up(socket, signal_all)) {
        Ok(()) => super::wait_for(command),
        Err(_) => Outcome::Signalled(Signal::SIGKILL as i32),
    })
}

fn signal_all() {
    for process in processes::tree(getpid().as_raw()).skip(1) {
        // A whole group dies at once, so that it cannot fork ahead of this.
        for target in [-process.group, process.id]
            .into_iter()
            .filter(|target| target.abs() > 1 && target.abs() != getpid().as_raw())
        {
            _ = kill(Pid::from_raw(target), Signal::SIGKILL);
        }
    }
}

/// False once no process is left.
fn kill_all() -> bool {
    signal_all();
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return false,
            Ok(WaitStatus::StillAlive) => break,
            _ => {}
        }
    }
    std::thread::sleep(Duration::from_millis(1));
    true
}
