//! A server of the user's own, on the host, that lives no longer than this process.
#![expect(clippy::disallowed_methods, reason = "processes: starts the user's own server")]

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::net::unix::pipe;
use toprope_types::Environment;

use crate::search_path::{find_program, search_path};

/// Leads the process group, and ends it when its input closes, as it does however this process dies.
const KEEPER: &str = "trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// How long the last output is waited for, if a process that the server left holds the pipe.
const LINGER: Duration = Duration::from_millis(200);

const KEPT_BYTES: usize = 4096;

/// A running program, outside any sandbox. Its whole process group is stopped when this is dropped.
#[derive(Debug)]
pub struct Service {
    keeper: Child,
    server: Mutex<Child>,
    output: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Service {
    /// The program of this name in the absolute entries of `PATH`.
    pub fn find(name: &str, environment: &Environment) -> Option<PathBuf> {
        find_program(name, environment)
    }

    /// Starts `program` in `/`, with no input.
    pub fn start(
        program: &Path,
        arguments: &[&str],
        environment: &Environment,
    ) -> io::Result<Self> {
        let (mut server, (pipe, writer)) = (Command::new(program), io::pipe()?);
        server.args(arguments).current_dir("/");
        server.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        Self::keep(server, pipe, environment)
    }

    /// Starts `program` in `folder`, and gives its standard input and output. What counts as printed
    /// is then its standard error alone. This needs a Tokio runtime with I/O.
    pub fn with_pipes(
        program: &Path,
        arguments: &[String],
        folder: &Path,
        environment: &Environment,
    ) -> io::Result<(Self, pipe::Sender, pipe::Receiver)> {
        let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
        let input = pipe::Sender::from_owned_fd(input.into())?;
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        let (mut server, (pipe, stderr)) = (Command::new(program), io::pipe()?);
        server.args(arguments).current_dir(folder).stdin(stdin).stdout(stdout).stderr(stderr);
        Ok((Self::keep(server, pipe, environment)?, input, output))
    }

    /// Starts `server` under a keeper, and drains `pipe`.
    fn keep(mut server: Command, pipe: PipeReader, environment: &Environment) -> io::Result<Self> {
        let output = Arc::default();
        let kept = Arc::clone(&output);
        let reader = std::thread::Builder::new().spawn(move || keep_the_end(pipe, &kept))?;
        server.env_clear().envs(environment.iter());
        server.env("PATH", Vec::from_iter(search_path(environment)).join(":"));

        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER]).current_dir("/").env_clear().env("PATH", "/usr/bin:/bin");
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut keeper = keeper.process_group(0).spawn()?;
        match server.process_group(keeper.id().cast_signed()).spawn() {
            Ok(server) => Ok(Self { keeper, server: server.into(), output, reader }),
            Err(error) => {
                _ = keeper.kill().and_then(|()| keeper.wait());
                Err(error)
            }
        }
    }

    /// How it ended, if it has.
    pub fn ended(&self) -> Option<ExitStatus> {
        self.server.lock().unwrap_or_else(PoisonError::into_inner).try_wait().ok()?
    }

    /// The same, once it has ended or `limit` has passed.
    pub fn wait(&self, limit: Duration) -> Option<ExitStatus> {
        wait_until(limit, || self.ended().is_some());
        self.ended()
    }

    /// The last 4 KiB of what it has printed.
    pub fn last_output(&self) -> String {
        wait_until(LINGER, || self.ended().is_none() || self.reader.is_finished());
        String::from_utf8_lossy(&self.output.lock().unwrap_or_else(PoisonError::into_inner)).into()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // Until the keeper is collected, no other group can have its number.
        let group = Pid::from_child(&self.keeper);
        _ = kill_process_group(group, Signal::TERM);
        self.wait(GRACE);
        _ = kill_process_group(group, Signal::KILL);
        // It may have left the group.
        _ = self.server.get_mut().unwrap_or_else(PoisonError::into_inner).kill();
        self.wait(GRACE);
        _ = self.keeper.wait();
    }
}

fn wait_until(limit: Duration, is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() && started.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn keep_the_end(mut pipe: PipeReader, kept: &Mutex<Vec<u8>>) {
    let mut buffer = [0; KEPT_BYTES];
    loop {
        let length = match pipe.read(&mut buffer) {
            Ok(length @ 1..) => length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            _ => return,
        };
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        let excess = (kept.len() + length).saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
        kept.extend(&buffer[..length]);
    }
}
