//! Where a run's context comes from: the workspace's index, and the skills.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use toprope_context::{Effort, Finder, Index};
use toprope_sandbox::View;
use toprope_tools::Skills;

use super::Project;
use crate::ledger::Ledger;

/// The most that the end of a run waits for the index.
const UPDATE_TIME: Duration = Duration::from_secs(1);

impl Project {
    /// The finder for a run whose model has this context window.
    pub(crate) fn finder(
        &self,
        view: &View,
        window: Option<u64>,
        ledger: &Ledger,
        cancel: &CancellationToken,
    ) -> Finder {
        let (cache_dir, cancel) = (toprope_config::cache_dir(&self.environment), cancel.clone());
        Finder::new(view, cache_dir.as_deref(), self.options.limits.context_budget(window))
            .attend(ledger.events.clone(), move || cancel.is_cancelled())
    }

    /// The skills of the workspace, and then those of the user.
    pub(crate) fn skills(&self, view: &View, ledger: &mut Ledger) -> Skills {
        let own = toprope_config::config_dir(&self.environment);
        let (skills, warnings) =
            Skills::find(view, own.as_deref(), self.environment.home().as_deref());
        ledger.warn_all(warnings);
        skills
    }

    /// Takes what has landed into the index, if the workspace has one.
    pub(crate) fn update_index(&self, view: &View, ledger: &Ledger) {
        let is_due = |cache_dir: &_| {
            ledger.changed_paths().next().is_some() && Index::exists(view, cache_dir)
        };
        if let Some(cache_dir) = toprope_config::cache_dir(&self.environment)
            .filter(|cache_dir| is_due(cache_dir.as_path()))
            && let Ok(mut index) = Index::open(view, Some(&cache_dir))
        {
            let cancel = self.cancel.clone();
            index.refresh(
                &Effort::default().within(UPDATE_TIME).until(move || cancel.is_cancelled()),
            );
        }
    }
}
