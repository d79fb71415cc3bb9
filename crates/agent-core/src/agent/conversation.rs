//! A conversation: one stored run, to which a person gives task after task.

mod changes;
mod meter;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tokio_util::sync::CancellationToken;
use toprope_gate::{Approver, async_trait};
use toprope_store::{Kind, Slot, Store};
use toprope_types::{Backend, Event, Events, Image, McpServer, RelPath, Report};

pub use self::meter::Meter;
use super::{Agent, Job, Sitting};
use crate::Options;
use crate::listing::files_below;
use crate::project::Remembered;
use crate::prompt::CARRY_OUT;
use crate::stop::Stop;

/// The most paths that [`Conversation::files`] gives.
const MAX_FILES: usize = 200_000;

/// What a front end wants a conversation with.
#[derive(Clone)]
#[non_exhaustive]
pub struct Wanted {
    /// The workspace.
    pub root: PathBuf,
    /// The stored run that it goes on with, or the start of its id.
    pub run_id: Option<String>,
    /// The model, in place of the one that the host would choose.
    pub model: Option<String>,
    /// MCP servers by name, besides the host's.
    pub mcp_servers: Vec<(String, McpServer)>,
    /// Where events go.
    pub events: Events,
    /// Who is asked.
    pub approver: Arc<dyn Approver>,
}

impl Wanted {
    /// A new conversation in `root`.
    pub fn new(root: PathBuf, events: Events, approver: impl Approver + 'static) -> Self {
        let (run_id, model, mcp_servers) = Default::default();
        Self { root, run_id, model, mcp_servers, events, approver: Arc::new(approver) }
    }
}

/// Makes the agents of conversations, as the command line does from flags and config files.
#[async_trait]
pub trait Host: Send + Sync {
    /// The agent that is `wanted`, with its events and its approver.
    async fn agent(&self, wanted: &Wanted) -> Result<Agent, Box<Report>>;

    /// The database that has the runs of the workspace at `root`, or else the usual one.
    fn store(&self, root: Option<&Path>) -> Result<Store, Box<Report>>;
}

/// Each message is a task of the same run, so the limits count for each. Unlike a plain run, it keeps
/// its MCP servers between tasks, tells [what commands print](Event::CommandOutput), shows the files
/// that a message names as `@path`, and verifies only a turn that changed files. A turn that is
/// stopped leaves nothing open, so the next message steers.
pub struct Conversation {
    agent: Agent,
    run_id: String,
    sandbox: Option<Backend>,
    sitting: Sitting,
    /// The warnings that came before a turn's task. Each turn would give them again.
    warned: Arc<Mutex<BTreeSet<String>>>,
    /// The change sets that the last undo could not take back whole.
    contested: Vec<String>,
}

impl Conversation {
    /// Starts one with `agent`, or goes on with the stored run whose id starts with `run_id`.
    pub async fn open(mut agent: Agent, run_id: Option<&str>) -> Result<Self, Box<Report>> {
        let (project, mut id) = (&mut agent.project, uuid::Uuid::now_v7().to_string());
        if let Some(wanted) = run_id {
            let store = project.store()?;
            let run = store.run(wanted)?;
            if run.kind != Kind::Run || run.root != project.root() {
                let (id, root) = (run.run_id, project.root.display());
                return Err(Stop::usage(format!("{id} is no conversation in {root}.")).into());
            }
            let remembered = store.slot::<Remembered>(&run.run_id, Slot::Settings)?;
            project.options.plan |= remembered.is_some_and(|it| it.plan);
            id = run.run_id;
        }
        project.options.is_conversation = true;
        let sandbox = project.try_commands().await?.and_then(|settled| settled.jail.backend());
        let (sitting, warned, contested) = Default::default();
        Ok(Self { agent, run_id: id, sandbox, sitting, warned, contested })
    }

    /// The id of its run, which is stored from the first message on.
    pub fn run_id(&self) -> &str {
        &self.run_id
    }

    /// Whether it is stored.
    pub fn has_begun(&self) -> bool {
        self.agent.project.store().is_ok_and(|store| store.run(&self.run_id).is_ok())
    }

    /// Who it is with.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// What its turns may do.
    pub fn options(&self) -> &Options {
        &self.agent.project.options
    }

    /// Where its commands run; `None` if they are off.
    pub fn sandbox(&self) -> Option<Backend> {
        self.sandbox
    }

    /// Sets whether the turns that follow only plan.
    pub fn set_planning(&mut self, is_planning: bool) {
        self.agent.project.options.plan = is_planning;
    }

    /// Goes on with the model of `other`. All else stays.
    pub fn take_model(&mut self, other: Agent) {
        Arc::make_mut(&mut self.agent.profile).model.clone_from(&other.profile.model);
        self.agent.choice = other.choice;
        self.agent.project.options.flags = other.project.options.flags;
    }

    /// Hands its stored events to `reader`, the oldest first.
    pub fn replay(&self, reader: impl FnMut(Event)) -> Result<(), Box<Report>> {
        match self.has_begun() {
            true => Ok(self.agent.project.store()?.events(&self.run_id, None, reader)?),
            false => Ok(()),
        }
    }

    /// Takes one turn: works on `message` until the model has answered, or `cancel` fires.
    pub async fn say(
        &mut self,
        message: &str,
        images: Vec<Image>,
        cancel: CancellationToken,
    ) -> Report {
        self.agent.project.options.images.extend(images);
        let report = self.take_turn(Job::Work(Some(message)), cancel).await;
        self.agent.project.options.images.clear();
        report
    }

    /// Ends the planning, and takes a turn that carries out the plan.
    pub async fn carry_out(&mut self, cancel: CancellationToken) -> Report {
        self.set_planning(false);
        self.say(CARRY_OUT, Vec::new(), cancel).await
    }

    /// Shortens the history now, as a full window would.
    pub async fn compact(&mut self, cancel: CancellationToken) -> Report {
        match self.has_begun() {
            true => self.take_turn(Job::Compact, cancel).await,
            false => *Box::<Report>::from(Stop::usage("nothing has been said yet.")),
        }
    }

    /// A function that lists the files which the model may see, for a thread that can wait.
    pub fn files(&self) -> impl FnOnce() -> Vec<String> + Send + use<> {
        let project = self.agent.project.clone();
        move || {
            let Ok(workspace) = project.open() else { return Vec::new() };
            let files = files_below(workspace.view(), &RelPath::root(), MAX_FILES, |_| true);
            files.into_iter().map(|path| path.to_string()).collect()
        }
    }

    /// Whether the model may not see the file at `path`.
    pub fn hides(&self, path: &Path) -> bool {
        let resolved =
            self.agent.project.open().map(|it| it.view().resolve(&path.to_string_lossy()));
        matches!(resolved, Err(_) | Ok(Err(toprope_sandbox::Error::Hidden(_))))
    }

    /// Ends its MCP servers gently. To drop it kills them.
    pub async fn close(self) {
        if let Some(servers) = self.sitting.servers {
            servers.close().await;
        }
    }

    async fn take_turn(&mut self, job: Job<'_>, cancel: CancellationToken) -> Report {
        let mut agent = self.agent.clone();
        (agent.project.cancel, agent.project.events) = (cancel, self.events_of_turn());
        let mut ledger = agent.ledger();
        ledger.run_id.clone_from(&self.run_id);
        let stored =
            self.has_begun().then(|| agent.project.claim(&self.run_id, Kind::Run, &mut ledger));
        match stored.transpose() {
            Ok(stored) => agent.work(ledger, stored, job, &mut self.sitting).await,
            Err(stop) => ledger.close(stop, |_| ()),
        }
    }

    /// The agent's, without the warnings that the start of an earlier turn has given.
    fn events_of_turn(&self) -> Events {
        let (next, warned) = (self.agent.project.events.clone(), Arc::clone(&self.warned));
        let at_work = std::sync::OnceLock::new();
        Events::new(move |event| {
            let is_new = match event {
                Event::Warning { message } if at_work.get().is_none() => {
                    warned.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone())
                }
                _ => true,
            };
            if matches!(event, Event::Task { .. }) {
                at_work.get_or_init(|| ());
            }
            if is_new {
                next.emit(event);
            }
        })
    }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation").field("run_id", &self.run_id).finish_non_exhaustive()
    }
}

impl fmt::Debug for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wanted").field("root", &self.root).finish_non_exhaustive()
    }
}
