//! The agents of an evaluation: one model for all, and the settings of a run in an untrusted folder.

use serde_json::{Map, Value};
use toprope_agent_core::{Agent, Project, async_trait};
use toprope_config::{ApprovalSettings, Config, Settings};
use toprope_eval::{Factory, FactoryError};
use toprope_types::Digest;

use crate::invocation::{Failure, Invocation, usage};
use crate::parts::Parts;

/// Keys that may differ between shards and machines.
const INCIDENTAL: &[&str] = &[
    "alert_after",
    "alert_command",
    "base_url",
    "container_engine",
    "copy_workspace",
    "model",
    "model_timeout",
    "search_url",
    "undo_max_age",
    "undo_max_size",
];

/// `invocation` with the user's config, no workspace's, and the defaults of an evaluation.
pub(super) fn configure(invocation: &Invocation, web: bool) -> Result<Invocation, Failure> {
    let (mut flags, environment) = (invocation.config.flags.clone(), &invocation.environment);
    if flags.approval == ApprovalSettings::default() {
        flags.approval.auto = true;
    }
    let nowhere = toprope_config::state_dir(environment).map_err(usage)?;
    let load = |flags: &Settings| match Config::load_untrusted(environment, &nowhere, flags) {
        Err(toprope_config::Error::Agent(problem)) => Err(usage(format!(
            "{problem} eval reads no agent of the current folder: give its file's path."
        ))),
        loaded => loaded.map_err(usage),
    };
    flags.reach.no_net |= !web && load(&flags)?.settings.reach.allow_host.is_empty();
    let config = load(&flags)?;
    let misfits = [
        (invocation.root.is_some(), "--root", "each task has its own workspace"),
        (flags.reach.trust, "--trust", "no task's settings are trusted"),
        (!config.settings.reach.add_dir.is_empty(), "--add-dir", "only copies may change"),
        (config.settings.model.plan, "--plan", "a plan passes no check"),
    ];
    if let Some((_, flag, why)) = misfits.into_iter().find(|(is_given, ..)| *is_given) {
        return Err(usage(format!("{flag} does not go with eval: {why}. Leave it out.")));
    }
    invocation.output.warn_all(&config.warnings);
    Ok(invocation.under(config))
}

pub(super) struct Agents {
    invocation: Invocation,
    parts: Parts,
    settings: Map<String, Value>,
}

impl Agents {
    pub(super) async fn connect(invocation: &Invocation) -> Result<Self, Failure> {
        let mut all = invocation.config.clone();
        all.flags = all.settings.clone();
        let remembered = all.to_remember().map_err(usage)?;
        let mut settings = remembered["keys"].as_object().cloned().unwrap_or_default();
        settings.retain(|key, _| !INCIDENTAL.contains(&key.as_str()));
        settings.insert("toprope".to_owned(), env!("CARGO_PKG_VERSION").into());
        // What only files can say is too long to show.
        let Config { rules, command_rules, agents, .. } = &all;
        let digest = Digest::of(format!("{rules:?} {command_rules:?} {agents:?}").as_bytes());
        settings.insert("rules_and_agents".to_owned(), format!("{digest:.12}").into());
        let parts = Parts::gather(invocation).await?;
        Ok(Self { invocation: invocation.clone(), parts, settings })
    }
}

#[async_trait(?Send)]
impl Factory for Agents {
    fn model(&self) -> &str {
        self.parts.model_name()
    }

    fn settings(&self) -> Map<String, Value> {
        self.settings.clone()
    }

    async fn agent(
        &self,
        project: Project,
        warnings: &mut Vec<String>,
    ) -> Result<Agent, FactoryError> {
        let Invocation { config, environment, .. } = &self.invocation;
        let own = Config::load_untrusted(environment, project.root(), &config.flags)?;
        warnings.extend(own.warnings.iter().filter(|it| !config.warnings.contains(it)).cloned());
        Ok(self.parts.agent(project, &own).map_err(|failure| failure.reason)?)
    }
}
