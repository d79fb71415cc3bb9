//! Runs commands in the first back end that works.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use toprope_sandbox::{Error as StageError, Site, Stage, Staging};
use toprope_types::{Backend, Environment};

use crate::choice::Choice;
use crate::container::Containers;
use crate::host::Host;
use crate::output::Output;
use crate::trial::Note;
use crate::{Command, End, Finished, git, hints};

/// Runs commands. Clones share the choice of back end, and the container.
#[derive(Clone, Debug)]
pub struct Jail(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    host: Host,
    containers: Containers,
    choice: Mutex<Choice>,
}

/// How commands are to be isolated.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The back end.
    pub backend: Backend,
    /// Whether commands may run with no isolation, where that is asked for or nothing else works.
    pub allow_unsandboxed: bool,
    /// Whether namespaces are to show a copy of the workspace even where an overlay can be mounted.
    pub copy_workspace: bool,
    /// The image for containers; by default `debian:stable-slim`. It is never pulled.
    pub image: Option<String>,
    /// The program that runs containers; by default `podman`, else `docker`.
    pub engine: Option<String>,
}

/// Why a command did not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The stage could not be set up.
    #[error(transparent)]
    Stage(#[from] StageError),
    /// No back end that may be used works. Each is given with the cause and the remedy.
    #[error("no sandbox can start, so commands cannot run.{}", list(.0))]
    Unavailable(Vec<(Backend, String)>),
    /// The back end `none` was asked for, and not allowed.
    #[error(
        "--sandbox none runs commands with no isolation. Pass --allow-unsandboxed-shell \
         if you mean that."
    )]
    NotAllowed,
    /// The sandbox failed while the command ran.
    #[error("the sandbox failed: {0}")]
    Broken(io::Error),
}

/// Why a back end gave no result.
#[derive(Debug)]
pub(crate) enum Trouble {
    /// The command never started.
    SetUp(String),
    /// The command never started for want of an overlay, but it could on a copy.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has overlays"))]
    Overlay(String),
    /// The command may have started, so no other back end is tried.
    Broken(io::Error),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

/// All that a back end needs for one command.
pub(crate) struct Job<'a> {
    pub(crate) host: &'a Host,
    pub(crate) site: &'a Site,
    pub(crate) command: &'a Command,
    pub(crate) cancel: &'a CancellationToken,
    /// Why the back end could not give the command its network.
    pub(crate) cut_off: OnceLock<String>,
}

fn list(failures: &[(Backend, String)]) -> String {
    let lines = failures
        .iter()
        .map(|(backend, cause)| format!("\n{backend}: {cause}. {}", Jail::remedy(*backend)));
    lines.collect::<String>()
        + "\nAs a last resort, --sandbox none --allow-unsandboxed-shell runs them with no isolation."
}

impl Jail {
    /// A jail that shows commands the toolchains which `host` names, and none of its other variables.
    pub fn new(host: &Environment, settings: Settings) -> Self {
        let choice = Choice::new(&settings).into();
        Self(Arc::new(Inner {
            host: Host::new(host),
            containers: Containers::new(settings),
            choice,
        }))
    }

    /// The back end that commands run in; `None` until that is [settled](Self::settle).
    pub fn backend(&self) -> Option<Backend> {
        self.choice().settled()
    }

    /// Whether a command could still run in `backend`.
    pub fn may_use(&self, backend: Backend) -> bool {
        self.choice().may_use(backend)
    }

    /// What to do where a back end does not start.
    pub fn remedy(backend: Backend) -> &'static str {
        match backend {
            Backend::Namespace => {
                "It needs Linux 5.12 and user namespaces: on Ubuntu 24.04 an AppArmor profile that grants \
                 toprope `userns`, in Docker a seccomp profile that allows them."
            }
            Backend::Landlock => {
                "It needs Linux 5.19 with `landlock` among the kernel's security modules."
            }
            Backend::Container => {
                "It needs Podman or Docker, and an image that is already pulled: see --image."
            }
            _ => "It needs Linux.",
        }
    }

    /// What the user should know about the back end, and has not been told.
    pub fn take_notices(&self) -> Vec<String> {
        self.choice().take_notices()
    }

    fn choice(&self) -> MutexGuard<'_, Choice> {
        self.0.choice.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Settles the back end, with a command that does nothing. That namespaces work is noted in the
    /// folder `cache`, and holds until the machine restarts or this program's rights change. Should the
    /// first real command find otherwise, it takes the next back end.
    pub async fn settle(
        &self,
        mut stage: Stage,
        cache: Option<&Path>,
        cancel: &CancellationToken,
    ) -> Result<(), Error> {
        let note = cache.filter(|_| self.choice().may_trust_note()).and_then(Note::new);
        match note {
            Some(note) if note.is_there() => self.choice().trust(note),
            note => {
                let nothing = Command::direct(&["true".to_owned()]);
                let end = self.run(&mut stage, &nothing, cancel).await?.end;
                let works = end == End::Exited(0) && self.backend() == Some(Backend::Namespace);
                note.filter(|_| works).inspect(Note::write);
            }
        }
        Ok(())
    }

    /// Runs `command` with its writes going to `stage`. The first command settles the back end.
    ///
    /// Dropping the future kills the command too, as does the death of this process.
    pub async fn run(
        &self,
        stage: &mut Stage,
        command: &Command,
        cancel: &CancellationToken,
    ) -> Result<Finished, Error> {
        loop {
            let (backend, staging) = self.choice().next()?;
            if !cfg!(target_os = "linux") && backend != Backend::Container {
                self.choice().pass_over(backend, "this is not Linux".to_owned())?;
                continue;
            } else if backend == Backend::Container
                && let Err(cause) = self.0.containers.engine(&self.0.host)
            {
                self.choice().pass_over(backend, cause)?;
                continue;
            }
            let site = match site(stage, staging, command, cancel).await {
                Err(error @ StageError::Unusable { .. })
                    if staging == Staging::InPlace && !self.choice().has_run() =>
                {
                    self.choice()
                        .pass_over(backend, error.to_string().trim_end_matches('.').to_owned())?;
                    continue;
                }
                site => site?,
            };
            if let Some(folder) = stage.shared_folder().filter(|_| staging == Staging::Overlay) {
                self.choice().start_copying(&format!(
                    "the folder {folder} has another owner or group, which an overlay cannot change"
                ));
                continue;
            }
            let job =
                Job { host: &self.0.host, site: &site, command, cancel, cut_off: OnceLock::new() };
            match self.attempt(backend, &job).await {
                Ok(finished) => {
                    self.choice().settle(backend, &site, &finished);
                    return Ok(finished);
                }
                Err(Trouble::Overlay(cause)) => self.choice().start_copying(&cause),
                Err(Trouble::SetUp(cause)) => self.choice().pass_over(backend, cause)?,
                Err(Trouble::Broken(error)) => return Err(Error::Broken(error)),
            }
        }
    }

    async fn attempt(&self, backend: Backend, job: &Job<'_>) -> Result<Finished, Trouble> {
        git::furnish(job.host, job.site);
        let (mut output, started) = (Output::new(job), Instant::now());
        let end = match backend {
            #[cfg(target_os = "linux")]
            Backend::Namespace | Backend::Landlock | Backend::None => {
                crate::local::run(backend, job, &mut output).await?
            }
            _ => self.0.containers.run(job, &mut output).await?,
        };
        let (elapsed, (output, is_altered)) =
            (started.elapsed(), output.finish(job.command.limits.time, job.cancel).await);
        let mut hints = hints::explain(backend, job, end, &output);
        hints.extend(is_altered.then(|| {
            "Secrets were redacted, so the output is not exactly what the command wrote.".to_owned()
        }));
        Ok(Finished { end, output, elapsed, hints, git_commands: git::commands(job.site) })
    }
}

/// Commands that work in place take turns, each waiting up to its own time limit.
async fn site(
    stage: &mut Stage,
    staging: Staging,
    command: &Command,
    cancel: &CancellationToken,
) -> Result<Site, StageError> {
    let asked = Instant::now();
    loop {
        match stage.site(staging, command.limits) {
            Err(StageError::Busy)
                if asked.elapsed() < command.limits.time && !cancel.is_cancelled() =>
            {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            site => return site,
        }
    }
}
