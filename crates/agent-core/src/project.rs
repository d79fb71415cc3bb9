//! A workspace with its options: all that a run needs but the model.

mod context;
mod doctor;
mod exec;
mod incident;
mod mcp;
mod policy_test;
mod review;
mod stored;
mod toolbox;
mod undo;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use toprope_gate::{Approver, Gate};
use toprope_hooks::Runner;
use toprope_jail::Jail;
use toprope_net::proxy::Proxy;
use toprope_sandbox::{Reach, Workspace};
use toprope_store::Store;
use toprope_tools::{Commands, Egress, Registry};
use toprope_types::{Backend, Environment, Event, Events, Level, McpServer};

pub use self::context::{Preview, PreviewedFile};
pub use self::doctor::{Check, Diagnosis, SearchCheck};
pub use self::exec::Exec;
pub use self::policy_test::{Cell, HookTrial, Mark, Proof, Row};
pub use self::review::{Deed, Replacement};
pub(crate) use self::stored::{Opened, Remembered, concealer};
pub use self::stored::{decide, remembered_flags};
pub use self::toolbox::Toolbox;
pub use self::undo::Undo;
use crate::ledger::Ledger;
use crate::stop::Stop;
use crate::{Error, Options};

/// A workspace with its options. It runs single commands and takes runs back; with a model it
/// becomes an [`Agent`](crate::Agent).
///
/// Its futures need a Tokio runtime with I/O and time. File work blocks the thread that polls them.
#[derive(Clone)]
pub struct Project {
    /// As it was given, which paths may start with too.
    pub(crate) root: PathBuf,
    pub(crate) real_root: PathBuf,
    pub(crate) options: Options,
    pub(crate) environment: Environment,
    pub(crate) events: Events,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) cancel: CancellationToken,
    pub(crate) hidden: Vec<PathBuf>,
}

impl Project {
    /// The workspace at `root`, with the default [`Options`].
    pub fn new(root: impl AsRef<Path>) -> Result<Self, Error> {
        let root = root.as_ref();
        Ok(Self {
            root: Workspace::find_root(root).ok_or_else(|| Error::Root(root.to_owned()))?,
            real_root: toprope_config::real_path(root),
            options: Options::default(),
            environment: toprope_config::environment(),
            events: Events::default(),
            approver: None,
            cancel: CancellationToken::new(),
            hidden: Vec::new(),
        })
    }

    /// Its real path.
    #[expect(
        clippy::misnamed_getters,
        reason = "callers need the one spelling that runs are stored by"
    )]
    pub fn root(&self) -> &Path {
        &self.real_root
    }

    /// Sets what its runs may do.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Replaces the process's environment, from which the state folder and the toolchains are found.
    pub fn environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
    }

    /// Sets where events go.
    pub fn events(self, events: Events) -> Self {
        Self { events, ..self }
    }

    /// Sets who is asked about what is not approved in advance. With nobody, the run pauses.
    pub fn approver(self, approver: impl Approver + 'static) -> Self {
        Self { approver: Some(Arc::new(approver)), ..self }
    }

    /// Stops its runs, cleanly, when `cancel` fires.
    pub fn cancel_on(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// Keeps files and folders outside the workspace from sandboxed commands, even where they lie in a
    /// folder that those may read, such as `/opt`.
    pub fn hide(self, hidden: Vec<PathBuf>) -> Self {
        Self { hidden, ..self }
    }

    fn state_dir(&self) -> Result<PathBuf, Stop> {
        toprope_config::state_dir(&self.environment).map_err(Stop::usage)
    }

    pub(crate) fn open(&self) -> Result<Workspace, Stop> {
        self.open_in(&self.state_dir()?)
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "the workspace: opened here, for the gate and for undo"
    )]
    fn open_in(&self, state_dir: &Path) -> Result<Workspace, Stop> {
        let mut reach = Reach::default();
        reach.added.clone_from(&self.options.add_dirs);
        reach.exposed.clone_from(&self.options.expose);
        reach.private = Store::files(&self.state_db()?);
        reach.private.extend_from_slice(&self.hidden);
        let settings = self.options.mcp_servers.values().flat_map(McpServer::named_values);
        reach.environment = self.environment.clone().with_settings(settings);
        Ok(Workspace::open_with(&self.root, state_dir, &reach)?)
    }

    /// A jail, of which `ledger` hears.
    pub(crate) fn commands(&self, ledger: &mut Ledger) -> Result<(Jail, Commands), Stop> {
        self.jail().inspect(|(jail, _)| ledger.jail = Some(jail.clone()))
    }

    /// The built-in tools that can be told without opening the workspace. The others only read.
    pub(crate) fn tools_unopened(&self) -> Result<Registry, Stop> {
        let web = self.options.web(&self.environment)?;
        Ok(self.options.tools(Level::System, &self.jail()?.1, None, web))
    }

    fn jail(&self) -> Result<(Jail, Commands), Stop> {
        let egress = match self.options.hosts()? {
            _ if self.options.no_net => Egress::Off,
            hosts if hosts.is_empty() => Egress::NoHosts,
            hosts => Egress::Through(Proxy::new(hosts)),
        };
        let sandbox = &self.options.sandbox;
        if sandbox.backend == Backend::None && !sandbox.allow_unsandboxed {
            return Err(Stop::usage(toprope_jail::Error::NotAllowed));
        }
        let jail = Jail::new(&self.environment, sandbox.clone());
        let commands = Commands::new(jail.clone(), self.options.limits.clone());
        Ok((jail, commands.egress(egress).live(self.options.is_conversation)))
    }

    /// Settles whether commands are on, for work that has not begun, and gives their back end. A shell
    /// that is only preferred stays off if none works.
    pub(crate) async fn try_commands(&mut self) -> Result<Option<Backend>, Stop> {
        let may_run = self.options.level([Level::Execute]) >= Level::Execute;
        let is_needed = self.options.has_commands();
        if !(is_needed || self.options.prefers_shell && may_run) {
            return Ok(None);
        }
        let workspace = self.open()?;
        let tried = async {
            let (jail, _) = self.jail()?;
            self.settle(&jail, &workspace, &self.cancel).await.map(|()| jail.backend())
        };
        let tried = tried.await;
        let warn = |message| self.events.emit(&Event::Warning { message });
        workspace.take_notices().into_iter().for_each(warn);
        match tried {
            Err(stop) if !is_needed => warn(format!("Commands are off: {}", stop.reason)),
            tried => {
                self.options.shell |= !is_needed;
                return tried;
            }
        }
        Ok(None)
    }

    /// Settles the back end, and refuses one that the level does not allow.
    pub(crate) async fn settle(
        &self,
        jail: &Jail,
        workspace: &Workspace,
        cancel: &CancellationToken,
    ) -> Result<(), Stop> {
        let cache = toprope_config::cache_dir(&self.environment);
        jail.settle(workspace.stage(), cache.as_deref(), cancel).await.map_err(Stop::error)?;
        self.check_isolation(jail)
    }

    fn check_isolation(&self, jail: &Jail) -> Result<(), Stop> {
        match self
            .options
            .level
            .filter(|level| jail.may_use(Backend::None) && *level < Level::System)
        {
            Some(level) => Err(Stop::usage(format!(
                "commands with no isolation need the level system, and this run holds {level}."
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn gate(
        &self,
        workspace: Workspace,
        tools: Registry,
        ledger: &mut Ledger,
    ) -> Result<Gate, Stop> {
        let (options, run_id) = (&self.options, &ledger.run_id);
        let is_unisolated = ledger.jail.as_ref().is_some_and(|jail| jail.may_use(Backend::None));
        let policy = options.policy(workspace.view().root(), &self.environment)?;
        let policy = policy.also_at(self.root.clone()).unisolated(is_unisolated);
        let tools = tools.guarding(self.environment.home(), &options.rules);
        let root = workspace.view().root().to_owned();
        let hooks = Runner::new(options.hooks.active.clone(), root, &self.environment, run_id);
        let gate = Gate::new(run_id, workspace, tools, policy).hooks(
            hooks.events(ledger.events.clone()),
            &options.hooks.files,
            &options.hooks.shadows,
        );
        ledger.warn_all(gate.unmatched_hooks());
        Ok(gate
            .approval(options.approval.clone())
            .approve_tools(&options.approve_tools)
            .map_err(|error| Stop::usage(format!("--approve-tools: {error}")))?
            .approver(self.approver.clone(), toprope_config::person(&self.environment))
            .live(options.is_conversation)
            .plugins(ledger.plugins.clone())
            .journal(ledger.journal.clone())
            .events(ledger.events.clone()))
    }

    /// Passes on what the workspace has to say. If the run changed it, prunes its records and updates
    /// its index.
    pub(crate) fn close(&self, gate: Gate, ledger: &mut Ledger) {
        ledger.warn_all(gate.release().err().map(|error| error.to_string()));
        let workspace = gate.into_workspace();
        self.update_index(workspace.view(), ledger);
        let (notices, limits) = (workspace.take_notices(), &self.options.limits);
        let pruned = (ledger.has_landed || !notices.is_empty())
            .then(|| workspace.prune(limits.undo_age, limits.undo_bytes));
        ledger.warn_all(
            notices.into_iter().chain(pruned.and_then(Result::err).map(|error| error.to_string())),
        );
    }
}

impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Project").field("root", &self.root).finish_non_exhaustive()
    }
}
