//! What makes an agent the one that it is, whichever run it works in.

mod model;

use std::sync::Arc;

use toprope_config::Definition;
use toprope_gate::{Approval, Plugin};
use toprope_models::Model;
use toprope_tools::{Delegate, Registry, RequestPermission, Web};
use toprope_types::{Globs, Level};

pub use self::model::choice;
use crate::Options;

#[derive(Clone)]
pub(crate) struct Profile {
    pub(crate) definition: Definition,
    pub(crate) model: Option<Arc<dyn Model>>,
    /// The tools that a program has added.
    pub(crate) extras: Registry,
    pub(crate) plugins: Vec<Arc<dyn Plugin>>,
    /// Its sub-agents. Of two with one name the first counts.
    pub(crate) team: Vec<Arc<Profile>>,
    /// The options that a sub-agent was built with.
    pub(crate) bounds: Option<Options>,
    /// The program that has handed it to the command line.
    pub(crate) program: Option<String>,
}

impl From<Definition> for Profile {
    fn from(definition: Definition) -> Self {
        let (model, plugins, team, bounds, program) = Default::default();
        Self {
            definition,
            model,
            extras: Registry::new(Level::System),
            plugins,
            team,
            bounds,
            program,
        }
    }
}

impl Profile {
    /// Whether it may hold the tool `name`, if the run has that.
    pub(crate) fn holds(&self, name: &str) -> bool {
        let Definition { tools, disallowed_tools, .. } = &self.definition;
        let is_in = |globs: &Vec<String>| Globs::anywhere(globs).map(|it| it.names(name)).ok();
        let is_listed = match name {
            // It only reads on in their results.
            "mcp_output" => self.may_hold_mcp_tools(),
            _ => tools.iter().all(|globs| is_in(globs) == Some(true)),
        };
        let is_on = |options: &Options| match name {
            "bash" | "run_code" => options.shell,
            "shell_exec" => !options.command_rules.allowed.is_empty(),
            Web::FETCH | Web::SEARCH => !options.no_net && options.approval != Approval::ReadOnly,
            Delegate::NAME => !options.disable_subagents,
            _ => name.strip_prefix("mcp__").is_none_or(|rest| {
                let mut on = options
                    .mcp_servers
                    .iter()
                    .filter(|(_, it)| !options.no_net || it.command.is_some());
                on.any(|(server, _)| rest.starts_with(&format!("{server}__")))
            }),
        };
        let may_rise = name != RequestPermission::NAME || self.ceiling() > Level::Read;
        self.extras.level_of(name).is_some()
            || may_rise
                && is_listed
                && is_in(disallowed_tools) == Some(false)
                && self.bounds.iter().all(is_on)
    }

    /// False if it could hold no MCP tool, whatever the name, so that no server need start.
    pub(crate) fn may_hold_mcp_tools(&self) -> bool {
        let may_match =
            |glob: &String| glob.starts_with("mcp") || glob.starts_with(['*', '?', '[', '{']);
        self.ceiling() > Level::Read
            && self.definition.tools.as_ref().is_none_or(|globs| globs.iter().any(may_match))
    }

    /// The highest level that it may hold.
    pub(crate) fn ceiling(&self) -> Level {
        let bound = self.bounds.as_ref().and_then(|options| {
            let only_reads = options.approval == Approval::ReadOnly || options.plan;
            only_reads.then_some(Level::Read).or(options.level)
        });
        self.definition.level.into_iter().chain(bound).min().unwrap_or(Level::System)
    }

    /// In words, what none of its runs may go on without.
    pub(crate) fn parts(&self) -> Vec<String> {
        let program = self.program.iter().map(|name| format!("the program {name}"));
        let plugins = self.everyone().into_iter().flat_map(|one| &one.plugins);
        program.chain(plugins.map(|it| format!("the plugin {}", it.name()))).collect()
    }

    /// Itself, its sub-agents and theirs.
    pub(crate) fn everyone(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.team.iter().flat_map(|member| member.everyone())).collect()
    }
}
