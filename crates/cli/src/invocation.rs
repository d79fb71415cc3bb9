//! What every command starts from: the workspace, its settings, and where output goes.

use std::path::{Path, PathBuf};

use toprope_agent_core::store::{Run, Store};
use toprope_agent_core::{
    Agent, CancellationToken, Options, Project, Report, Status, remembered_flags,
};
use toprope_config::Config;
use toprope_types::Environment;
use toprope_ui::Prompt;

use crate::output::Output;
use crate::process;

/// How a command ends before it has a result of its own.
pub(crate) type Failure = Box<Report>;

pub(crate) fn usage(reason: impl ToString) -> Failure {
    Report::new(Status::Usage, reason).into()
}

pub(crate) fn options(config: &Config) -> Result<Options, Failure> {
    let mut options = Options::from(config);
    options.flags = Some(config.to_remember().map_err(usage)?);
    Ok(options)
}

#[derive(Clone)]
pub(crate) struct Invocation {
    /// `None` if none was named, which for most commands means `.`.
    pub(crate) root: Option<PathBuf>,
    pub(crate) config: Config,
    pub(crate) environment: Environment,
    pub(crate) output: Output,
    pub(crate) cancel: CancellationToken,
    pub(crate) own: Option<Own>,
}

/// The agent of another program, which `run` starts.
#[derive(Clone)]
pub(crate) struct Own {
    pub(crate) agent: Agent,
    pub(crate) program: String,
}

impl Invocation {
    pub(crate) fn root(&self) -> PathBuf {
        let own = self.own.as_ref().map(|own| own.agent.project().root().to_owned());
        self.root.clone().or(own).unwrap_or_else(|| ".".into())
    }

    pub(crate) fn project(&self) -> Result<Project, Failure> {
        let project = self.unattended(options(&self.config)?)?;
        Ok(match process::keyboard() {
            Some(keyboard) => project.approver(Prompt::new(self.output.screen.clone(), keyboard)),
            None => project,
        })
    }

    /// The same with other `options`, and with nobody to ask.
    pub(crate) fn unattended(&self, options: Options) -> Result<Project, Failure> {
        let project = Project::new(self.root()).map_err(usage)?.options(options);
        Ok(project
            .environment(self.environment.clone())
            .events(self.output.events())
            .cancel_on(self.cancel.clone()))
    }

    /// This one as if it had been made in `root`.
    pub(crate) fn at(&self, root: &Path) -> Result<Self, Failure> {
        let config = Config::load(&self.environment, root, &self.config.flags).map_err(usage)?;
        Ok(Self { root: Some(root.to_owned()), ..self.under(config) })
    }

    /// This one with another config, whose providers' variables then count as keys.
    pub(crate) fn under(&self, config: Config) -> Self {
        let environment = self.environment.clone().with_keys(config.catalog.key_variables());
        Self { config, environment, ..self.clone() }
    }

    /// Whether `bash` is on where a person can be asked. A list of programs means only those.
    pub(crate) fn prefers_shell(&self) -> bool {
        self.own.is_none()
            && !self.config.declines_shell
            && self.config.command_rules.allowed.is_empty()
    }

    /// The database of runs. If there is no such file, none is made.
    pub(crate) fn store(&self) -> Result<Store, Failure> {
        let store = Store::open_or_empty(&self.state_db()?)?;
        store.notice().into_iter().for_each(|notice| self.output.warn(notice.to_owned()));
        Ok(store)
    }

    pub(crate) fn state_db(&self) -> Result<PathBuf, Failure> {
        let given = self.config.settings.store.state_db.as_deref();
        toprope_config::state_db(&self.environment, given).map_err(usage)
    }

    /// This one as if it had been made in the workspace of `run`, with that run's flags below its own.
    pub(crate) fn resuming(&self, store: &Store, run: &Run) -> Result<Self, Failure> {
        let remembered = remembered_flags(store, &run.run_id)?.ok_or_else(|| {
            usage(format!(
                "run {} has the options of the program that started it. Resume it there.",
                run.run_id
            ))
        })?;
        let root = self.root.clone().unwrap_or_else(|| run.root.clone());
        let mut config = Config::resume(&self.environment, &root, &self.config.flags, remembered)
            .map_err(usage)?;
        config.settings.store = self.config.settings.store.clone();
        self.output.warn_all(&config.warnings);
        Ok(Self { root: Some(root), ..self.under(config) })
    }
}
