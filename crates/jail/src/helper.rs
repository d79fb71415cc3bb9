//! The helper: the host program, started again, building the sandbox in place of its `main`.
//!
//! Namespaces can be entered only by a single-threaded process, and a constructor is the one place
//! where any program that links this crate is sure to be one. End of file from toprope, on purpose or
//! by its death, tells the helper to kill the command.

mod confine;
mod fence;
mod in_place;
mod listener;
mod namespace;
mod renames;
mod root;
mod sockets;
mod supervisor;
mod sys;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::setsid;

use crate::plan::{HELPER_VARIABLE, Isolation, Order, Outcome, Plan};

/// The devices that a command may use.
const DEVICES: &[&str] =
    &["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

const MAX_PLAN_BYTES: u64 = 64 << 20;

/// How the helper ends early: with a step of the set-up that failed, or a program that is missing.
struct Failure(Outcome);

/// Names the step of the set-up that an error came from.
trait Step<T> {
    fn step(self, what: impl Display) -> Result<T, Failure>;
}

impl<T, E: Display> Step<T> for Result<T, E> {
    fn step(self, what: impl Display) -> Result<T, Failure> {
        self.map_err(|cause| Failure(Outcome::Failed(format!("cannot {what} ({cause})"))))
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
        && let Some(outcome) = serve(&socket).unwrap_or_else(|Failure(outcome)| Some(outcome))
    {
        _ = (&socket).write_all(&serde_json::to_vec(&outcome).unwrap_or_default());
    }
    sys::exit_now();
}

/// `None` if another process reports the outcome.
#[expect(clippy::disallowed_methods, reason = "processes: checks what the kernel tells of them")]
fn serve(socket: &File) -> Result<Option<Outcome>, Failure> {
    // A signal that is meant for toprope must not take away what ends the command.
    _ = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGPIPE])
        .thread_block();
    let left = setsid();
    let mut line = Vec::new();
    BufReader::new(socket.take(MAX_PLAN_BYTES))
        .read_until(b'\n', &mut line)
        .step("read the plan")?;
    let plan = match serde_json::from_slice(&line).step("read the plan")? {
        Order::Run(plan) => plan,
        Order::Open { doors, process } => {
            return namespace::open_beside(process, &doors, socket)
                .map(|()| Some(Outcome::Exited(0)));
        }
    };
    left.step("leave the terminal")?;
    std::fs::metadata("/proc/thread-self/children")
        .step("list processes, which the limits need")?;
    match &plan.isolation {
        Isolation::Namespace(root) => namespace::run(&plan, root, socket),
        Isolation::InPlace { pulse, fence } => {
            in_place::run(&plan, pulse.as_ref(), fence.as_ref(), socket).map(Some)
        }
    }
}

/// The command, ready to start. Its input is read from now on, so this comes last in the set-up.
#[expect(clippy::disallowed_methods, reason = "processes: starts the command")]
fn command(plan: &Plan) -> Result<Command, Failure> {
    let (program, args) = plan.argv.split_first().ok_or("it is empty").step("start the command")?;
    let mut command = Command::new(program);
    command
        .args(args)
        .env_clear()
        .envs(plan.variables.iter().cloned())
        .current_dir(&plan.workspace);
    command.stdin(Stdio::null());
    if let Some(path) = &plan.input {
        // Opening `/dev/stdin` would wait for a new writer on the FIFO, but not on a pipe.
        let (mut fifo, (reader, mut writer)) = File::open(path)
            .and_then(|fifo| Ok((fifo, io::pipe()?)))
            .step("open the command's input")?;
        in_background("pass the input on", move || _ = io::copy(&mut fifo, &mut writer))?;
        command.stdin(reader);
    }
    Ok(command)
}

/// Gives its process id. A program that cannot start ends as it would in a shell.
#[expect(clippy::disallowed_methods, reason = "processes: the command's own error stream")]
fn spawn(mut command: Command) -> Result<u32, Failure> {
    // The command would inherit the signals that the helper blocks.
    SigSet::empty().thread_set_mask().step("start the command")?;
    command.spawn().map(|child| child.id()).map_err(|error| {
        let is_missing = error.kind() == ErrorKind::NotFound;
        let cause = if is_missing { "command not found".to_owned() } else { error.to_string() };
        _ = writeln!(io::stderr(), "{}: {cause}", command.get_program().display());
        Failure(Outcome::Exited(if is_missing { 127 } else { 126 }))
    })
}

/// Orphans are handed to this process, so all children are collected until the command is.
fn wait_for(command: u32) -> Outcome {
    loop {
        match wait() {
            Ok(WaitStatus::Exited(pid, code)) if pid.as_raw() as u32 == command => {
                return Outcome::Exited(code);
            }
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid.as_raw() as u32 == command => {
                return Outcome::Signalled(signal as i32);
            }
            Err(Errno::ECHILD) => return Outcome::Signalled(0),
            _ => {}
        }
    }
}

fn in_background(what: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Failure> {
    std::thread::Builder::new().spawn(work).map(drop).step(what)
}

fn when_toprope_hangs_up(socket: &File, then: fn()) -> Result<(), Failure> {
    let mut socket = socket.try_clone().step("watch toprope")?;
    in_background("watch toprope", move || {
        _ = io::copy(&mut socket, &mut io::sink());
        then();
    })
}

/// Runs `work` on a thread of its own. What it confines itself with passes to the processes that it
/// starts, and not to the helper's other threads.
fn apart<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().spawn_scoped(scope, work).step("start a thread")?;
        thread.join().map_err(|_| "it panicked").step("start the command")?
    })
}
