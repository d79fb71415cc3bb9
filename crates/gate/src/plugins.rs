//! The plugins of one run, called so that none can fail open.

use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use toprope_hooks::Answer;
use toprope_store::Journal;
use toprope_types::{Event, Events, Secrets};

use crate::contain::{Lapse, contained};
use crate::{Moment, Plugin, Ruling, Scene};

type List = Arc<[Arc<dyn Plugin>]>;

/// The plugins of a run, in the order in which they are asked. Clones share the list.
#[derive(Clone, Default)]
pub struct Plugins {
    list: Arc<RwLock<List>>,
    /// Set once one has panicked anywhere but in [`Plugin::rule`], whose ruling stops the run itself.
    failure: Arc<OnceLock<String>>,
}

impl Plugins {
    /// Those that it has now.
    pub fn list(&self) -> List {
        self.list.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Replaces them.
    pub fn set(&self, plugins: impl IntoIterator<Item = Arc<dyn Plugin>>) {
        let plugins = plugins.into_iter().collect();
        *self.list.write().unwrap_or_else(PoisonError::into_inner) = plugins;
    }

    /// Those that it has now, in a list that stays as it is.
    pub fn snapshot(&self) -> Self {
        Self { list: Arc::new(self.list().into()), failure: Arc::clone(&self.failure) }
    }

    /// Events that each of them observes, and that then go on to `next`.
    pub fn events(&self, next: Events) -> Events {
        let plugins = self.clone();
        Events::new(move |event| {
            plugins.list().iter().for_each(|one| _ = plugins.call(&**one, || one.observe(event)));
            next.emit(event);
        })
    }

    /// See [`Plugin::recall`].
    pub fn recall(&self, event: &Event) {
        self.list().iter().for_each(|one| _ = self.call(&**one, || one.recall(event)));
    }

    /// `text` as all of them leave it. Nothing is left of it if one of them panics.
    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.list().iter().fold(text.into(), |text, one| {
            match self.call(&**one, || one.redact(&text)) {
                Some(redacted) => redacted.map_or(text, Cow::Owned),
                None => Secrets::MARK.into(),
            }
        })
    }

    /// Why the run has to end, if one of them says so or has panicked.
    pub fn halt(&self) -> Option<String> {
        let said = self.list().iter().find_map(|one| self.call(&**one, || one.halt())?);
        said.or_else(|| self.failure.get().cloned())
    }

    pub(crate) fn hears(&self, plugin: &dyn Plugin, moment: Moment<'_>) -> bool {
        self.call(plugin, || plugin.hears(moment)).unwrap_or(true)
    }

    pub(crate) async fn ask(
        &self,
        plugin: &dyn Plugin,
        moment: Moment<'_>,
        scene: Scene<'_>,
    ) -> Answer {
        let ruling = match contained(async { plugin.rule(moment, scene).await }, scene.cancel).await
        {
            Ok(ruling) => ruling,
            Err(Lapse::Overdue) => Ruling::refuse("it had not answered when the run was stopped."),
            Err(Lapse::Panicked) => Ruling::stop("it panicked, and no run goes on without it."),
        };
        ruling.signed(plugin.name())
    }

    /// `None` if `work` panics.
    fn call<T>(&self, plugin: &dyn Plugin, work: impl FnOnce() -> T) -> Option<T> {
        let failure =
            || format!("the plugin {} panicked, and no run goes on without it.", plugin.name());
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| self.failure.get_or_init(failure)).ok()
    }
}

impl fmt::Debug for Plugins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.list().iter().map(|plugin| plugin.name())).finish()
    }
}

/// The audit log, and the metrics that are counted with it.
impl Plugin for Journal {
    fn name(&self) -> &str {
        "journal"
    }

    fn hears(&self, _: Moment<'_>) -> bool {
        false
    }

    /// The end of a run is saved with its report.
    fn observe(&self, event: &Event) {
        if !matches!(event, Event::RunEnded { .. }) {
            self.record(event);
        }
    }
}
