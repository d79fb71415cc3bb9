//! What a run may do, and how far it may go.

mod config;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toprope_config::{Hooks, OnIncident, PolicyTest};
use toprope_context::Finder;
use toprope_gate::Approval;
use toprope_net::Hosts;
use toprope_net::search::Search;
use toprope_tools::{
    Bash, Commands, ContextRequest, Registry, RequestPermission, RunCode, ShellExec, Web,
};
use toprope_types::{
    Backend, CommandRules, Environment, Image, Level, Limits, McpServer, Rules, SearchEngine,
    without_dots,
};
use toprope_validate::Policy;

use crate::stop::Stop;

/// The settings of a run. By default it may read, and asks before it changes anything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What is approved in advance.
    pub approval: Approval,
    /// Globs of the tools that are gated by name, and approved in advance.
    pub approve_tools: Vec<String>,
    /// The tools that the run holds; if `None`, `write`, or what its commands and extra tools need.
    pub level: Option<Level>,
    /// Whether the model has the tools `bash` and `run_code`.
    pub shell: bool,
    /// Whether a [`Conversation`](crate::Conversation) or a [`Toolbox`](crate::Toolbox) turns `shell`
    /// on, if a sandbox works.
    pub prefers_shell: bool,
    /// The programs that the model may start. If there are any, it has the tool `shell_exec`.
    pub command_rules: CommandRules,
    /// How commands are isolated.
    pub sandbox: toprope_jail::Settings,
    /// If not empty, only paths that match one of these globs may change.
    pub allow_write: Vec<String>,
    /// More such lists: a path has to pass each.
    pub narrow_write: Vec<Vec<String>>,
    /// Paths that match one of these globs may not change.
    pub protect: Vec<String>,
    /// Other verdicts for built-in rules, and the user's own rules.
    pub rules: Rules,
    /// The user's hooks, which run on the host.
    pub hooks: Hooks,
    /// MCP servers by name. Their tools are gated by name, and act outside the transaction.
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// The user's own cases for [`Project::policy_test`](crate::Project::policy_test).
    pub policy_tests: Vec<PolicyTest>,
    /// What follows the third violation.
    pub on_incident: OnIncident,
    /// Folders that are staged with the workspace. Changing them needs `fs_write_out`.
    pub add_dirs: Vec<PathBuf>,
    /// Hidden paths, and paths outside the workspace, that commands may read.
    pub expose: Vec<PathBuf>,
    /// Whether the web tools, and the network for commands, are off.
    pub no_net: bool,
    /// The hosts that commands may reach, and the internal ones for `fetch_url`, as `--allow-host` names them.
    pub allow_hosts: Vec<String>,
    /// What answers `web_search`; if `None`, the engine whose key or URL is set.
    pub search_engine: Option<SearchEngine>,
    /// Replaces that engine's address.
    pub search_url: Option<String>,
    /// Whether the model has no tool `delegate`.
    pub disable_subagents: bool,
    /// Whether a task is only planned: nothing changes, and the answer is the plan.
    pub plan: bool,
    /// Pictures that go with the task.
    pub images: Vec<Image>,
    /// A shell command that must succeed before the task counts as done.
    pub verify: Option<String>,
    /// A JSON Schema that the answer must fit.
    pub output_schema: Option<Value>,
    /// When the run and its commands are stopped.
    pub limits: Limits,
    /// The database of runs; if `None`, `state.db` in toprope's state folder.
    pub state_db: Option<PathBuf>,
    /// The flags that these came from. Only a run that has them can be resumed from the command line.
    pub flags: Option<Value>,
    /// Whether a person is there, who watches the work and answers the model.
    pub(crate) is_conversation: bool,
}

impl Options {
    /// The policy that these come to for the workspace at `root`, an absolute path.
    pub(crate) fn policy(&self, root: &Path, environment: &Environment) -> Result<Policy, Stop> {
        let policy = Policy::new(root, environment.home()).commands(self.command_rules.clone());
        let policy =
            policy.exposed(self.exposed(root)).unisolated(self.sandbox.backend == Backend::None);
        let policy = self.write_lists().try_fold(policy, |policy, list| policy.allow_write(list));
        let policy = policy.and_then(|policy| policy.protect(&self.protect));
        policy.map_err(Stop::usage)?.rules(&self.rules).map_err(Stop::usage)
    }

    /// The lists of globs that a changed path has to pass.
    pub(crate) fn write_lists(&self) -> impl Iterator<Item = &Vec<String>> {
        [&self.allow_write].into_iter().chain(&self.narrow_write).filter(|list| !list.is_empty())
    }

    /// The hosts that `allow_hosts` names.
    pub(crate) fn hosts(&self) -> Result<Hosts, Stop> {
        Hosts::parse(&self.allow_hosts).map_err(Stop::usage)
    }

    /// What answers `web_search`, if anything does.
    pub(crate) fn search(&self, environment: &Environment) -> Result<Option<Search>, Stop> {
        Search::choose(self.search_engine, self.search_url.as_deref(), environment)
            .map_err(Stop::usage)
    }

    /// What the web tools reach; `None` if they are off.
    pub(crate) fn web(&self, environment: &Environment) -> Result<Option<Web>, Stop> {
        (!self.no_net).then(|| Ok(Web::new(self.hosts()?, self.search(environment)?))).transpose()
    }

    /// The exposed paths as absolute ones. A relative one starts at `root`.
    pub(crate) fn exposed(&self, root: &Path) -> Vec<PathBuf> {
        self.expose.iter().map(|path| without_dots(&root.join(path))).collect()
    }

    /// The built-in tools that these turn on.
    pub(crate) fn tools(
        &self,
        level: Level,
        commands: &Commands,
        finder: Option<Finder>,
        web: Option<Web>,
    ) -> Registry {
        let mut tools = Registry::new(level).with_file_tools();
        if let Some(finder) = finder {
            tools = tools.with(ContextRequest::new(finder));
        }
        if let Some(web) = web {
            tools = tools.with_web_tools(web);
        }
        if !self.command_rules.allowed.is_empty() {
            tools = tools.with(ShellExec::new(commands.clone(), &self.command_rules));
        }
        if self.shell {
            tools = tools.with(Bash::new(commands.clone())).with(RunCode::new(commands.clone()));
        }
        let request = RequestPermission::new(&tools);
        tools.with(request)
    }

    pub(crate) fn has_commands(&self) -> bool {
        self.shell || !self.command_rules.allowed.is_empty()
    }

    /// That of a run whose commands and extra tools have these `needs`.
    pub(crate) fn level(&self, needs: impl IntoIterator<Item = Level>) -> Level {
        match self.approval {
            Approval::ReadOnly => Level::Read,
            _ => self.level.unwrap_or_else(|| needs.into_iter().fold(Level::Write, Level::max)),
        }
    }
}
