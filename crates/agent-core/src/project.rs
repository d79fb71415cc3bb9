//! A workspace with its options: all that a run needs but the model.

mod commands;
mod context;
mod doctor;
mod exec;
mod incident;
mod mcp;
mod policy_test;
mod preview;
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
use toprope_sandbox::{Reach, Workspace};
use toprope_store::Store;
use toprope_tools::Registry;
use toprope_types::{Backend, Environment, Events, McpServer};

pub use self::doctor::{Check, Diagnosis, SearchCheck};
pub use self::exec::Exec;
pub use self::policy_test::{Cell, HookTrial, Mark, Proof, Row};
pub use self::preview::{Preview, PreviewedFile};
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
    /// As it was given, perhaps through a symlink. A path in a call may start with either spelling.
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

    /// The gate for `workspace`, with the policy, the hooks and the approvals of the options.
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
