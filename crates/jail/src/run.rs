//! Starts the helper, and watches it until the command ends or has to.

use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio_util::sync::CancellationToken;
use toprope_sandbox::Stage;
use toprope_types::Environment;

use crate::host;
use crate::output::Capture;
use crate::plan::{HELPER_VARIABLE, Outcome};

/// How long the kernel gets to end a command's processes.
const KILL_WAIT: Duration = Duration::from_secs(10);

const MAX_OUTCOME_BYTES: u64 = 64 << 10;

/// Runs commands in fresh namespaces.
#[derive(Clone, Debug)]
pub struct Jail {
    host: Environment,
}

/// A command with its time limit.
#[derive(Clone, Debug)]
pub struct Command {
    argv: Vec<String>,
    timeout: Duration,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// It exited with this code.
    Exited(i32),
    /// This signal ended it.
    Signalled(i32),
    /// It was killed when its time ran out.
    TimedOut,
    /// It was killed on request.
    Cancelled,
}

/// A command that has ended, with every process that it started.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// How.
    pub end: End,
    /// Standard output and error as plain text: at most the first 4 KiB and the last 12 KiB.
    pub output: String,
    /// How long it ran.
    pub elapsed: Duration,
}

/// Why a command did not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The stage could not be set up.
    #[error(transparent)]
    Stage(#[from] toprope_sandbox::Error),
    /// The sandbox could not be built. Commands never run without it.
    #[error(
        "the command sandbox cannot start: {0}. It needs Linux 5.12 or later with user namespaces \
         allowed, a workspace with no mount inside it, and a state folder on a local file system"
    )]
    Unavailable(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl Command {
    /// A script for Bash, which reads no profile.
    pub fn shell(script: &str, timeout: Duration) -> Self {
        Self {
            argv: ["bash", "--noprofile", "--norc", "-c", "--", script].map(str::to_owned).into(),
            timeout,
        }
    }
}

impl Jail {
    /// A jail that shows commands the toolchains which `host` names, and none of its other variables.
    pub fn new(host: &Environment) -> Self {
        Self { host: host.clone() }
    }

    /// The name of the back end.
    pub fn backend(&self) -> &'static str {
        "namespace"
    }

    /// Runs `command` in the workspace root, with its writes going to `stage`.
    ///
    /// Dropping the future kills the command too, as does the death of this process.
    pub async fn run(
        &self,
        stage: &mut Stage,
        command: &Command,
        cancel: &CancellationToken,
    ) -> Result<Finished, Error> {
        if !cfg!(target_os = "linux") {
            return Err(Error::Unavailable("this is not Linux".into()));
        }
        let plan = host::plan(&self.host, stage.overlay()?, &command.argv);
        let mut plan = serde_json::to_vec(&plan).map_err(io::Error::from)?;
        plan.push(b'\n');

        let started = Instant::now();
        let (mut helper, mut socket, mut output) = self.start_helper()?;
        let mut capture = Capture::default();
        let run = async {
            socket.write_all(&plan).await?;
            drain(&mut output, &mut capture).await
        };
        let killed = tokio::select! {
            drained = run => drained.map(|()| None)?,
            () = tokio::time::sleep(command.timeout) => Some(End::TimedOut),
            () = cancel.cancelled() => Some(End::Cancelled),
        };

        // End of file tells the helper to kill everything. It exits once no process is left, and
        // only then is the stage safe to read.
        let mut outcome = Vec::new();
        let finish = async {
            _ = socket.shutdown().await;
            drain(&mut output, &mut capture).await?;
            _ = (&mut socket).take(MAX_OUTCOME_BYTES).read_to_end(&mut outcome).await;
            helper.wait().await
        };
        let status = tokio::time::timeout(KILL_WAIT, finish).await.map_err(io::Error::from)??;
        let output = capture.into_text();
        let end = match (killed, serde_json::from_slice(&outcome)) {
            (Some(end), _) => end,
            (None, Ok(Outcome::Exited(code))) => End::Exited(code),
            (None, Ok(Outcome::Signalled(signal))) => End::Signalled(signal),
            (None, Ok(Outcome::Failed(cause))) => return Err(Error::Unavailable(cause)),
            (None, Err(_)) => {
                return Err(Error::Unavailable(format!("its helper ended with {status}")));
            }
        };
        Ok(Finished { end, output, elapsed: started.elapsed() })
    }

    /// Starts this very program again. Its constructor sees the variable and becomes the helper.
    #[expect(clippy::disallowed_methods, reason = "processes: starts the sandbox's helper")]
    fn start_helper(&self) -> io::Result<(Child, UnixStream, pipe::Receiver)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let (reader, writer) = io::pipe()?;
        let helper = tokio::process::Command::new("/proc/self/exe")
            .arg0("toprope-jail")
            .env_clear()
            .env(HELPER_VARIABLE, "1")
            .envs(self.host.get("LD_LIBRARY_PATH").map(|folders| ("LD_LIBRARY_PATH", folders)))
            .stdin(OwnedFd::from(theirs))
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(0)
            .spawn()?;
        ours.set_nonblocking(true)?;
        Ok((helper, UnixStream::from_std(ours)?, pipe::Receiver::from_owned_fd(reader.into())?))
    }
}

async fn drain(output: &mut pipe::Receiver, capture: &mut Capture) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match output.read(&mut buffer).await? {
            0 => return Ok(()),
            length => capture.push(&buffer[..length]),
        }
    }
}
