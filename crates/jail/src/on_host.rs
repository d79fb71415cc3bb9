//! A program of the user's own, such as a hook: on the host and unconfined, but within bounds.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio_util::sync::CancellationToken;
use toprope_types::{Environment, Limit};

use crate::{End, processes};

/// Each of these makes a shell read a start-up file.
const PROFILE_VARIABLES: &[&str] = &["BASH_ENV", "ENV", "SSH_CLIENT", "SSH2_CLIENT"];

/// How much of each output is kept. The rest is read and dropped.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

/// How long output is still read after the program's exit, if a process that it left holds a pipe.
const LINGER: Duration = Duration::from_millis(200);

/// A program to start outside any sandbox, in a process group of its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OnHost {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// Where it starts.
    pub folder: PathBuf,
    /// Its variables. Those that make a shell read a profile are left out.
    pub environment: Environment,
    /// How long it may take.
    pub time: Duration,
}

/// What came of an [`OnHost`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Captured {
    /// How it ended.
    pub end: End,
    /// Its standard output, up to 1 MiB.
    pub out: String,
    /// Its standard error, likewise.
    pub err: String,
    /// Whether there was more standard output than that.
    pub is_cut: bool,
}

impl OnHost {
    /// `argv` in `folder`.
    pub fn new(
        argv: Vec<String>,
        folder: PathBuf,
        environment: Environment,
        time: Duration,
    ) -> Self {
        Self { argv, folder, environment, time }
    }

    /// Runs it on `input`, which it need not read.
    ///
    /// It is killed with all its descendants when its time is up, on `cancel`, and when the future is
    /// dropped. What it leaves running when it exits by itself goes on.
    pub async fn run(&self, input: &[u8], cancel: &CancellationToken) -> io::Result<Captured> {
        let mut tree = Tree(self.spawn()?);
        let (stdin, stdout, stderr) =
            (tree.0.stdin.take(), tree.0.stdout.take(), tree.0.stderr.take());
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let end = {
            let feed = async {
                if let Some(mut stdin) = stdin {
                    _ = stdin.write_all(input).await;
                }
                std::future::pending::<()>().await;
            };
            let drain = async { tokio::join!(keep(stdout, &mut out), keep(stderr, &mut err)) };
            let (mut feed, mut drain, mut is_drained) = (Box::pin(feed), Box::pin(drain), false);
            let mut overdue = Box::pin(tokio::time::sleep(self.time));
            let end = loop {
                tokio::select! {
                    biased;
                    () = cancel.cancelled() => break End::Cancelled,
                    status = tree.0.wait() => break end_of(status?),
                    () = &mut overdue => break End::Stopped(Limit::Time),
                    _ = &mut drain, if !is_drained => is_drained = true,
                    () = &mut feed => {}
                }
            };
            drop((feed, tree));
            if !is_drained {
                _ = tokio::time::timeout(LINGER, drain).await;
            }
            end
        };
        let text = |bytes: &[u8]| {
            String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_OUTPUT_BYTES)]).into_owned()
        };
        let is_cut = out.len() > MAX_OUTPUT_BYTES;
        Ok(Captured { end, out: text(&out), err: text(&err), is_cut })
    }

    #[expect(clippy::disallowed_methods, reason = "processes: starts the user's own program")]
    fn spawn(&self) -> io::Result<Child> {
        let (program, args) = self.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(args)
            .current_dir(&self.folder)
            .env_clear()
            .envs(self.environment.iter().filter(|(name, _)| !PROFILE_VARIABLES.contains(name)))
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // The program adopts its orphans, so that even a daemon stays in its tree.
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code, reason = "the standard library has no option for this")]
        // SAFETY: the closure runs between fork and exec. It makes one system call, and neither
        // allocates nor takes a lock.
        unsafe {
            command.pre_exec(|| {
                _ = nix::sys::prctl::set_child_subreaper(true);
                Ok(())
            });
        }
        command.spawn()
    }
}

/// A child whose whole tree is killed on drop, unless it has exited.
struct Tree(Child);

impl Drop for Tree {
    fn drop(&mut self) {
        let Some(root) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) else { return };
        // Each is stopped before any dies, so that none forks again or is orphaned out of sight.
        _ = kill_process_group(root, Signal::STOP);
        let mut stopped = Vec::new();
        for _ in 0..2 {
            let tree = processes::tree(root.as_raw_nonzero().get());
            for process in tree.filter_map(|process| Pid::from_raw(process.id)) {
                _ = kill_process(process, Signal::STOP);
                stopped.push(process);
            }
        }
        stopped.into_iter().rev().for_each(|process| _ = kill_process(process, Signal::KILL));
        _ = kill_process_group(root, Signal::KILL);
    }
}

fn end_of(status: std::process::ExitStatus) -> End {
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    status.code().map_or(End::Signalled(signal.unwrap_or(0)), End::Exited)
}

/// Reads to the end, and keeps a little more than the limit.
async fn keep(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) {
    let (Some(mut pipe), mut buffer) = (pipe, vec![0; 64 << 10]) else { return };
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        if kept.len() <= MAX_OUTPUT_BYTES {
            kept.extend(&buffer[..length]);
        }
    }
}
