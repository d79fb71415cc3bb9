//! The back end `container`: one container for a run, with a copy of the workspace mounted in it.
//!
//! Its first process is a shell that reads from toprope. It runs each command, kills every other
//! process, and prints a mark. When toprope is gone its input ends, and so does the container.

mod engine;
mod marks;

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;
use toprope_types::{Backend, excerpt, quote};

use self::engine::Engine;
use self::marks::{Marked, Piece, new_mark, print_mark};
use crate::command::Program;
use crate::host::{Host, SPARE_HOME};
use crate::jail::{Job, Trouble};
use crate::lasting::{self, Lasting};
use crate::output::Output;
use crate::processes::Process;
use crate::variables::{self, Variables};
use crate::watchdog::{self, Family};
use crate::{End, Network, Settings, Stream, input, network};

const DEFAULT_IMAGE: &str = "debian:stable-slim";

const START_WAIT: Duration = Duration::from_secs(120);
const KILL_WAIT: Duration = Duration::from_secs(10);

/// Keeps the input as descriptor 3 and the errors as 4, and silences the shell's own remarks.
const PREAMBLE: &str = "exec 3<&0 4>&2 2>/dev/null";

/// What a command can leave outside its mounts, since the root is read-only.
const LEFTOVERS: &[&str] = &["/dev/shm", "/run"];

#[derive(Debug)]
pub(crate) struct Containers {
    settings: Settings,
    /// Taken out while a command runs, so that it ends if that is given up.
    idle: Mutex<Option<Container>>,
}

#[derive(Debug)]
struct Container {
    name: String,
    /// What it was started with. A command that needs other mounts or limits gets a new one.
    arguments: Vec<String>,
    /// Its first process, where this machine can see it.
    process: Option<i32>,
    input: ChildStdin,
    out: Marked<ChildStdout>,
    err: Marked<ChildStderr>,
}

impl Containers {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, idle: Mutex::default() }
    }

    pub(crate) fn engine<'h>(&self, host: &'h Host) -> Result<Engine<'h>, String> {
        Engine::find(host, self.settings.engine.as_deref())
    }

    pub(crate) async fn run(&self, job: &Job<'_>, output: &mut Output<'_>) -> Result<End, Trouble> {
        let engine = self.engine(job.host).map_err(Trouble::SetUp)?;
        let image = self.settings.image.as_deref().unwrap_or(DEFAULT_IMAGE);
        let set_up = |error: io::Error| Trouble::SetUp(error.to_string());
        let lasting = Lasting::new(job, Backend::Container).map_err(set_up)?;
        let arguments = engine.arguments(job, &lasting, image).map_err(set_up)?;
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).take();
        let mut container = match idle.filter(|container| container.arguments == arguments) {
            Some(container) => container,
            None => match job
                .cancel
                .run_until_cancelled(timeout(START_WAIT, Container::start(&engine, arguments)))
                .await
            {
                None => return Ok(End::Cancelled),
                Some(started) => started.map_err(io::Error::from).flatten().map_err(set_up)?,
            },
        };
        let variables = all_variables(job, &lasting, container.open(job).await);
        let (end, is_clean) = container.run(job, &variables, output).await?;
        match is_clean {
            true => *self.idle.lock().unwrap_or_else(PoisonError::into_inner) = Some(container),
            false => engine.remove(&container.name).await?,
        }
        Ok(end)
    }
}

fn all_variables(job: &Job<'_>, lasting: &Lasting, proxy: Option<SocketAddr>) -> Variables {
    let home = Path::new(SPARE_HOME);
    let mut variables = [
        if proxy.is_none() { network::offline_variables() } else { Vec::new() },
        lasting::java_variables(home),
        variables::common(job, home, "/tmp".as_ref()),
        lasting.moved(home),
    ]
    .concat();
    if let Some(proxy) = proxy {
        network::add_variables(job, proxy, home, &mut variables);
    }
    variables
}

impl Container {
    async fn start(engine: &Engine<'_>, arguments: Vec<String>) -> io::Result<Self> {
        let name = format!("toprope-{}", uuid::Uuid::now_v7());
        let mut client = engine.start(&name, &arguments).await?;
        let pipes = client.stdin.take().zip(client.stdout.take()).zip(client.stderr.take());
        let ((mut input, out), err) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let (mut out, mut err, mark) = (Marked::new(out), Marked::new(err), new_mark());
        _ = input.write_all(format!("{PREAMBLE}; {}\n", print_mark(&mark)).as_bytes()).await;
        let mut said = Vec::new();
        while let Ok(Piece::Output(bytes)) = err.next(&mark).await {
            said = excerpt(&String::from_utf8_lossy(&[said, bytes].concat()), 2000)
                .as_bytes()
                .to_vec();
        }
        loop {
            match out.next(&mark).await {
                Ok(Piece::Output(_)) => {}
                Ok(Piece::Mark(_)) => break,
                Err(_) => {
                    let said = String::from_utf8_lossy(&said);
                    return Err(io::Error::other(
                        said.trim()
                            .lines()
                            .last()
                            .unwrap_or("the container ended at once")
                            .to_owned(),
                    ));
                }
            }
        }
        Ok(Self { process: engine.process_of(&name).await, name, arguments, input, out, err })
    }

    /// Opens the command's doors, if it has a network and that can be done. Gives the proxy's address.
    async fn open(&self, job: &Job<'_>) -> Option<SocketAddr> {
        let network: &Network = job.command.network.as_ref()?;
        let opened: io::Result<()> = match self.process {
            #[cfg(target_os = "linux")]
            Some(process) => crate::local::open_beside(job, network, process).await,
            _ => Err(io::Error::other("the container is on another machine, or in a virtual one")),
        };
        opened
            .map_err(|cause| job.cut_off.set(cause.to_string()))
            .ok()
            .map(|()| network.own_proxy())
    }

    /// How the command ended, and whether the container is fit for another.
    async fn run(
        &mut self,
        job: &Job<'_>,
        variables: &Variables,
        output: &mut Output<'_>,
    ) -> io::Result<(End, bool)> {
        let mark = new_mark();
        let script = self.script(job, variables, output.is_split(), &mark)?;
        let family = self.process.and_then(Process::read).map(|first| Family {
            root: first.id,
            own: 1,
            ticks_before: first.reaped_ticks,
        });
        let mut codes = [None, None];
        let work = async {
            self.input.write_all(script.as_bytes()).await?;
            self.drain(&mark, &mut codes, output).await
        };
        match watchdog::watch(job, family, work).await {
            // The engine's own limit on memory kills with signal 9.
            Ok(Ok(137)) => Ok((End::Signalled(9), true)),
            Ok(code) => Ok((End::Exited(code?), true)),
            Err(end) => {
                output.may_wait = false;
                let stop = async {
                    self.input.write_all(b"\n").await?;
                    self.drain(&mark, &mut codes, output).await
                };
                Ok((end, matches!(timeout(KILL_WAIT, stop).await, Ok(Ok(_)))))
            }
        }
    }

    /// What the container's shell is sent to run the command. While that runs, any further input kills it.
    fn script(
        &self,
        job: &Job<'_>,
        variables: &Variables,
        is_split: bool,
        mark: &str,
    ) -> io::Result<String> {
        let Job { site, command, .. } = job;
        let is_name = |name: &str| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !name.starts_with(char::is_numeric)
        };
        let exports = variables
            .iter()
            .filter(|(name, _)| is_name(name))
            .map(|(name, value)| format!("{name}={}", quote([value])));
        let exports = exports.collect::<Vec<_>>().join(" ");
        let start = match &command.program {
            Program::Script(script) => {
                format!("exec \"$(command -v bash || echo sh)\" -c -- {}", quote([script]))
            }
            Program::Direct(argv) => format!("exec {}", quote(argv)),
        };
        let cpu = if self.process.is_none() {
            format!("ulimit -t {};", command.limits.cpu_time.as_secs().saturating_add(1))
        } else {
            String::new()
        };
        let root = quote(site.folders.first().map(|folder| folder.path.to_string_lossy()));
        let input = input::start(job)?
            .map_or_else(|| "/dev/null".to_owned(), |name| format!("/tmp/{name}"));
        let errors = if is_split { 4 } else { 1 };
        let is_free = |place: &&&str| {
            !site.folders.iter().any(|folder| folder.path.starts_with(Path::new(place)))
        };
        let leftovers: String = LEFTOVERS
            .iter()
            .filter(is_free)
            .map(|place| format!(" {place}/* {place}/.[!.]*"))
            .collect();
        Ok(format!(
            "{{ read -r line <&3; kill -9 -1; }} & \
             ( {cpu} cd {root} && export {exports} && {start} ) <{input} 2>&{errors} 3<&- 4>&-; code=$?; \
             while kill -9 -1; do (:); done; rm -rf --{leftovers}; (exit $code); {}\n",
            print_mark(mark)
        ))
    }

    async fn drain(
        &mut self,
        mark: &str,
        codes: &mut [Option<i32>; 2],
        output: &mut Output<'_>,
    ) -> io::Result<i32> {
        loop {
            let (stream, piece) = tokio::select! {
                piece = self.out.next(mark), if codes[0].is_none() => (Stream::Out, piece?),
                piece = self.err.next(mark), if codes[1].is_none() => (Stream::Err, piece?),
                else => return Ok(codes[0].unwrap_or_default()),
            };
            match piece {
                Piece::Output(bytes) => output.push(stream, &bytes).await,
                Piece::Mark(code) => codes[stream as usize] = Some(code),
            }
        }
    }
}
