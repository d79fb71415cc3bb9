//! The helper: the host program, started again, building the sandbox in place of its `main`.
//!
//! Namespaces can be entered only by a single-threaded process, and a constructor is the one place
//! where any program that links this crate is sure to be one. The processes are:
//!
//! ```text
//! toprope ─ helper ─ init (process 1 of the sandbox) ─ the command ─ …
//! ```
//!
//! When init exits the kernel kills all below it. It exits when the command does, or on end of file
//! from toprope.

mod confine;
mod root;
mod sys;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::process::Stdio;

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::{WaitStatus, wait, waitpid};
use nix::unistd::{ForkResult, getegid, geteuid, setsid};

use crate::plan::{HELPER_VARIABLE, Outcome, Plan};

const MAX_PLAN_BYTES: u64 = 64 << 20;

/// A step of the set-up that failed, with the system's reason.
struct Failure(String);

trait Step<T> {
    fn step(self, what: impl Display) -> Result<T, Failure>;
}

impl<T, E: Display> Step<T> for Result<T, E> {
    fn step(self, what: impl Display) -> Result<T, Failure> {
        self.map_err(|cause| Failure(format!("cannot {what} ({cause})")))
    }
}

/// Runs before `main` in every program that links this crate.
#[expect(clippy::disallowed_methods, reason = "processes: the helper's own variable and socket")]
extern "C" fn enter() {
    if std::env::var_os(HELPER_VARIABLE).is_none() {
        return;
    }
    sys::close_inherited_on_exec();
    if let Ok(socket) = io::stdin().as_fd().try_clone_to_owned().map(File::from)
        && let Some(outcome) =
            serve(&socket).unwrap_or_else(|Failure(cause)| Some(Outcome::Failed(cause)))
    {
        _ = (&socket).write_all(&serde_json::to_vec(&outcome).unwrap_or_default());
    }
    sys::exit_now();
}

/// Returns twice: in init with the command's outcome, then in the helper with none.
fn serve(socket: &File) -> Result<Option<Outcome>, Failure> {
    let mut line = Vec::new();
    BufReader::new(socket.take(MAX_PLAN_BYTES))
        .read_until(b'\n', &mut line)
        .step("read the plan")?;
    let plan: Plan = serde_json::from_slice(&line).step("read the plan")?;
    enter_namespaces()?;
    match sys::fork().step("start the sandbox's first process")? {
        ForkResult::Child => init(&plan, socket).map(Some),
        ForkResult::Parent { child } => {
            waitpid(child, None).map(|_| None).step("wait for the command")
        }
    }
}

#[expect(clippy::disallowed_methods, reason = "processes: maps the user into the namespace")]
fn enter_namespaces() -> Result<(), Failure> {
    let (uid, gid) = (geteuid(), getegid());
    let namespaces = CloneFlags::CLONE_NEWUSER
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWPID
        | CloneFlags::CLONE_NEWIPC
        | CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWUTS;
    unshare(namespaces).step("create user namespaces")?;
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{uid} {uid} 1")),
        ("gid_map", format!("{gid} {gid} 1")),
    ];
    maps.iter().try_for_each(|(file, line)| {
        std::fs::write(format!("/proc/self/{file}"), line).step("map the user")
    })
}

#[expect(clippy::disallowed_methods, reason = "processes: starts the command")]
fn init(plan: &Plan, socket: &File) -> Result<Outcome, Failure> {
    setsid().step("leave the terminal")?;
    root::build(plan)?;
    sys::raise_loopback().step("bring up the loopback interface")?;
    confine::apply(plan)?;

    let mut socket = socket.try_clone().step("watch toprope")?;
    let watch = move || {
        _ = io::copy(&mut socket, &mut io::sink());
        sys::exit_now()
    };
    std::thread::Builder::new().spawn(watch).step("watch toprope")?;

    let (program, args) = plan.argv.split_first().ok_or("it is empty").step("start the command")?;
    let command = std::process::Command::new(program)
        .args(args)
        .env_clear()
        .envs(plan.variables.iter().cloned())
        .env("PWD", &plan.workspace)
        .current_dir(&plan.workspace)
        .stdin(Stdio::null())
        .spawn()
        .step(format_args!("start `{program}`"))?;
    // Orphans are handed to process 1, so all children are collected until the command is.
    loop {
        match wait() {
            Ok(WaitStatus::Exited(pid, code)) if pid.as_raw() as u32 == command.id() => {
                return Ok(Outcome::Exited(code));
            }
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid.as_raw() as u32 == command.id() => {
                return Ok(Outcome::Signalled(signal as i32));
            }
            Err(Errno::ECHILD) => return Ok(Outcome::Signalled(0)),
            _ => {}
        }
    }
}
