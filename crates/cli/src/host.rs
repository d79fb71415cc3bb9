//! The agents of conversations, from this process's flags and each workspace's config.

use std::path::Path;
use std::time::Duration;

use toprope_agent_core::store::Store;
use toprope_agent_core::{Agent, Host, Wanted, async_trait};
use toprope_config::Config;

use crate::invocation::{Failure, Invocation, usage};
use crate::parts::Parts;

/// Unless `--timeout` is set. A person can stop a turn, and may leave a question open for long.
const TURN_TIME: Duration = Duration::from_hours(24);

#[async_trait]
impl Host for Invocation {
    async fn agent(&self, wanted: &Wanted) -> Result<Agent, Failure> {
        let mut here = self.clone();
        here.output = self.output.redirected(wanted.events.clone());
        wanted.model.iter().for_each(|name| here.config.flags.model.choose(name));
        here = here.at(&wanted.root)?;
        match &wanted.run_id {
            Some(id) => {
                let store = here.store()?;
                here = here.resuming(&store, &store.run(id)?)?;
            }
            None => here.output.warn_all(&here.config.warnings),
        }
        let Config { settings, limits, mcp_servers, .. } = &mut here.config;
        limits.time = settings.run_limits.timeout.map_or(TURN_TIME, |time| time.0);
        mcp_servers.extend(wanted.mcp_servers.iter().cloned());
        settings.result.output_schema = None;

        let parts = Parts::gather(&here).await?;
        let agent =
            parts.agent(here.project()?.approver(wanted.approver.clone()), &parts.config)?;
        let prefers_shell = here.prefers_shell();
        agent
            .rebuild()
            .options(|options| options.prefers_shell |= prefers_shell)
            .build()
            .map_err(usage)
    }

    fn store(&self, root: Option<&Path>) -> Result<Store, Failure> {
        self.at(root.unwrap_or(&self.root()))?.store()
    }
}
