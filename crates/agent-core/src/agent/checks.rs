//! What keeps an agent from being built.

use std::path::PathBuf;

use toprope_gate::Approval;
use toprope_tools::Registry;
use toprope_types::{Backend, Capability, Globs, Level};

use super::Agent;
use crate::profile::Profile;

/// The built-in tools' names, which no extra tool may have, even in a run that has them off.
const BUILT_IN: &[&str] = &[
    "apply_patch",
    "bash",
    "context_request",
    "delegate",
    "exec",
    "fetch_url",
    "file_edit",
    "file_list",
    "file_read",
    "file_search",
    "file_write",
    "mcp_output",
    "request_permission",
    "run_code",
    "shell_exec",
    "skill",
    "web_search",
];

/// Why an agent cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The workspace's root is not a folder.
    #[error("{} is not a folder. Give the workspace's folder as the root.", .0.display())]
    Root(PathBuf),
    /// The gate was narrowed past what a tool needs.
    #[error(
        "the tool {tool} could use {capability} with no approval. Gate that too, or turn the tool off."
    )]
    #[non_exhaustive]
    Ungated {
        /// Its name.
        tool: String,
        /// The first that the gate lacks.
        capability: Capability,
    },
    /// Commands are on with no isolation, and nobody has allowed that.
    #[error("{tool} is on, but {}", toprope_jail::Error::NotAllowed)]
    #[non_exhaustive]
    Unisolated {
        /// What would run them.
        tool: String,
    },
    /// An extra tool is not declared as it has to be.
    #[error("the tool {tool} {problem}")]
    #[non_exhaustive]
    Tool {
        /// Its name.
        tool: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// An option or a definition cannot be used.
    #[error("{0}")]
    Invalid(String),
}

impl Agent {
    pub(super) fn check(&self) -> Result<(), Error> {
        let options = &self.project.options;
        let commands = [
            ("bash", options.shell),
            ("shell_exec", !options.command_rules.allowed.is_empty()),
            ("the verify command", options.verify.is_some()),
        ];
        if options.sandbox.backend == Backend::None
            && !options.sandbox.allow_unsandboxed
            && let Some((tool, _)) = commands.into_iter().find(|(_, is_on)| *is_on)
        {
            return Err(Error::Unisolated { tool: tool.to_owned() });
        }
        if self.gated.is_some() {
            let built_in = self.project.tools_unopened();
            let built_in = built_in.map_err(|stop| Error::Invalid(stop.reason))?;
            self.check_gated(&built_in.only(|name| self.profile.holds(name)))?;
        }
        self.check_profile(&self.profile)
    }

    fn check_profile(&self, profile: &Profile) -> Result<(), Error> {
        let (name, tools) = (&profile.definition.name, profile.definition.tools.as_deref());
        if name.trim().is_empty() {
            return Err(Error::Invalid(
                "an agent has no name. Give its definition one.".to_owned(),
            ));
        }
        Globs::anywhere(tools.unwrap_or_default())
            .map_err(|error| Error::Invalid(format!("the tools of the agent {name}: {error}")))?;
        for (tool, level, capabilities) in profile.extras.declarations() {
            if let Some(problem) = misdeclared(&profile.extras, tool, level, capabilities) {
                return Err(Error::Tool { tool: tool.to_owned(), problem });
            }
        }
        self.check_gated(&profile.extras)?;
        profile.team.iter().try_for_each(|member| self.check_profile(member))
    }

    /// A grant can raise the level, so every tool counts. One that declares nothing is gated by name.
    fn check_gated(&self, tools: &Registry) -> Result<(), Error> {
        let may_act = self.project.options.approval != Approval::ReadOnly;
        let Some(gated) = self.gated.as_ref().filter(|_| may_act) else { return Ok(()) };
        let has_added = !self.project.options.add_dirs.is_empty();
        let is_open = |one: &&Capability| match one {
            Capability::FsRead => false,
            Capability::FsWriteOut => has_added && !gated.contains(one),
            _ => !gated.contains(one),
        };
        let open = tools.declarations().find_map(|(tool, _, capabilities)| {
            Some(Error::Ungated {
                tool: tool.to_owned(),
                capability: *capabilities.iter().find(is_open)?,
            })
        });
        open.map_or(Ok(()), Err)
    }
}

fn misdeclared(all: &Registry, name: &str, level: Level, needs: &[Capability]) -> Option<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let level_for = |one: &Capability| match one {
        Capability::FsWriteInRoot | Capability::FsWriteOut => Level::Write,
        // Whatever it starts is outside the sandbox.
        Capability::ProcessSpawn | Capability::Schedule => Level::System,
        _ => Level::Read,
    };
    if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
        Some("needs a name of up to 64 letters, digits, `_` and `-`.".to_owned())
    } else if BUILT_IN.contains(&name) || name.starts_with("mcp__") {
        Some("has a name that is taken. Choose another.".to_owned())
    } else if all.specs().any(|spec| spec.name == name && spec.schema["type"] != "object") {
        Some("needs a struct with named fields as its arguments, even if it has none.".to_owned())
    } else {
        let beyond = needs.iter().find(|one| level_for(one) > level)?;
        Some(format!("declares {beyond}, so its level has to be {}.", level_for(beyond)))
    }
}
