//! Putting an agent together.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use toprope_config::{Config, Definition};
use toprope_gate::{Approver, Plugin};
use toprope_models::{Choice, Model};
use toprope_tools::Tool;
use toprope_types::{Capability, Environment, Events};

use super::{Agent, Error};
use crate::profile::Profile;
use crate::{Options, Project, choice};

/// An [`Agent`] that has not been checked yet.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder(pub(super) Agent);

fn coding() -> Definition {
    Definition::new(Definition::CODING, "works on code.")
}

/// The coding agent, with the built-in sub-agents.
impl From<Project> for Builder {
    fn from(project: Project) -> Self {
        let mut profile = Profile::from(coding());
        profile.team.extend(Definition::built_in().into_iter().map(|one| Arc::new(one.into())));
        Self(Agent { project, profile: profile.into(), choice: Choice::default(), gated: None })
    }
}

impl Builder {
    fn profile(mut self, change: impl FnOnce(&mut Profile)) -> Self {
        change(Arc::make_mut(&mut self.0.profile));
        self
    }

    fn project(self, change: impl FnOnce(Project) -> Project) -> Self {
        Self(Agent { project: change(self.0.project), ..self.0 })
    }

    /// Sets its model. With none, each run connects to the one that its definition or its config
    /// names, or that the environment offers. As a sub-agent it then shares its caller's.
    pub fn model(self, model: impl Model + 'static) -> Self {
        self.profile(|profile| profile.model = Some(Arc::new(model)))
    }

    /// Sets what it is. The definition's limits go over those of the options that it has now.
    pub fn definition(mut self, definition: Definition) -> Self {
        let limits = &mut self.0.project.options.limits;
        *limits = definition.limits.over(limits.clone());
        self.profile(|profile| profile.definition = definition)
    }

    /// Changes what its runs may do.
    pub fn options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.0.project.options);
        self
    }

    /// Applies flags and config files as the command line does, with their hooks and their agents.
    /// See [`Options::under`] for what becomes of the options that it has. A definition of its own stays.
    pub fn config(mut self, config: &Config) -> Self {
        let (agent, agents) = (&mut self.0, config.agents.clone());
        agent.project.options = std::mem::take(&mut agent.project.options).under(config);
        agent.choice = choice(config);
        self.profile(|profile| {
            if let Some(chosen) = agents.chosen.filter(|_| profile.definition == coding()) {
                profile.definition = chosen;
            }
            profile.team.retain(|one| one.bounds.is_some());
            profile.team.extend(agents.all.into_iter().map(|one| Arc::new(one.into())));
        })
    }

    /// Adds a tool. Unless the options name a level, a run holds the one that this needs.
    pub fn tool(self, tool: impl Tool) -> Self {
        self.profile(|profile| profile.extras = profile.extras.clone().with(tool))
    }

    /// Adds a plugin, which is asked after those that it has.
    pub fn plugin(self, plugin: impl Plugin) -> Self {
        self.profile(|profile| profile.plugins.push(Arc::new(plugin)))
    }

    /// Lets it hand tasks to `agent`, by the name in that agent's definition.
    ///
    /// A sub-agent works in its caller's run: its workspace, approvals, hooks and listeners are the
    /// caller's. It keeps its definition, model, tools and plugins, and those options that narrow.
    pub fn sub_agent(self, agent: Agent) -> Self {
        let mut member = Arc::unwrap_or_clone(agent.profile);
        member.bounds = Some(agent.project.options);
        self.profile(|profile| profile.team.insert(0, member.into()))
    }

    /// Narrows the gate to these capabilities, as for an approver that can only show diffs. Nothing
    /// passes unasked for it: [`Self::build`] fails if any tool could need another.
    pub fn gate_only(self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        Self(Agent { gated: Some(capabilities.into_iter().collect()), ..self.0 })
    }

    /// See [`Project::environment`].
    pub fn environment(self, environment: Environment) -> Self {
        self.project(|project| project.environment(environment))
    }

    /// See [`Project::events`].
    pub fn events(self, events: Events) -> Self {
        self.project(|project| project.events(events))
    }

    /// See [`Project::approver`].
    pub fn approver(self, approver: impl Approver + 'static) -> Self {
        self.project(|project| project.approver(approver))
    }

    /// See [`Project::cancel_on`].
    pub fn cancel_on(self, cancel: CancellationToken) -> Self {
        self.project(|project| project.cancel_on(cancel))
    }

    /// Moves it into the program `name`, whose `host` has the root, the environment and the signal to
    /// stop. The host hears of events too, and is asked if the agent has no approver of its own. Only
    /// that program can resume its runs.
    pub fn hosted(self, name: &str, host: Project) -> Self {
        let moved = self.project(|own| {
            let listeners = [own.events, host.events.clone()];
            let events = Events::new(move |event| listeners.iter().for_each(|it| it.emit(event)));
            Project {
                options: own.options,
                events,
                approver: own.approver.or(host.approver),
                hidden: [own.hidden, host.hidden].concat(),
                ..host
            }
        });
        moved.profile(|profile| profile.program = Some(name.to_owned()))
    }

    /// The agent, unless any of its tools or its sub-agents' could act with no approval or isolation.
    pub fn build(self) -> Result<Agent, Error> {
        self.0.check().map(|()| self.0)
    }
}
