//! Where a project's commands run: making the jail, and settling its back end.

use tokio_util::sync::CancellationToken;
use toprope_jail::Jail;
use toprope_net::proxy::Proxy;
use toprope_sandbox::Workspace;
use toprope_tools::{Commands, Egress, Registry};
use toprope_types::{Backend, Event, Level};

use super::Project;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// A jail that works, and the workspace that it was tried in.
pub(crate) struct Settled {
    pub(crate) jail: Jail,
    pub(super) commands: Commands,
    pub(super) workspace: Workspace,
}

impl Project {
    /// A jail, of which `ledger` hears.
    pub(crate) fn commands(&self, ledger: &mut Ledger) -> Result<(Jail, Commands), Stop> {
        self.jail().inspect(|(jail, _)| ledger.jail = Some(jail.clone()))
    }

    /// The built-in tools that can be told without opening the workspace. The others only read.
    pub(crate) fn tools_unopened(&self) -> Result<Registry, Stop> {
        let web = self.options.web(&self.environment)?;
        Ok(self.options.tools(Level::System, &self.jail()?.1, None, web))
    }

    pub(super) fn jail(&self) -> Result<(Jail, Commands), Stop> {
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

    /// Settles whether commands are on, for work that has not begun; `None` if they are off. A shell
    /// that is only preferred stays off if no back end works.
    pub(crate) async fn try_commands(&mut self) -> Result<Option<Settled>, Stop> {
        let may_run = self.options.level([Level::Execute]) >= Level::Execute;
        let is_needed = self.options.has_commands();
        if !(is_needed || self.options.prefers_shell && may_run) {
            return Ok(None);
        }
        let workspace = self.open()?;
        let tried = async {
            let (jail, commands) = self.jail()?;
            self.settle(&jail, &workspace, &self.cancel).await.map(|()| (jail, commands))
        };
        let tried = tried.await;
        let warn = |message| self.events.emit(&Event::Warning { message });
        workspace.take_notices().into_iter().for_each(warn);
        match tried {
            Ok((jail, commands)) => {
                self.options.shell |= !is_needed;
                Ok(Some(Settled { jail, commands, workspace }))
            }
            Err(stop) if is_needed => Err(stop),
            Err(stop) => {
                warn(format!("Commands are off: {}", stop.reason));
                Ok(None)
            }
        }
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

    pub(super) fn check_isolation(&self, jail: &Jail) -> Result<(), Stop> {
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
}
