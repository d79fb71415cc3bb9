//! A project's runs in the state database: adding one, taking one up again, and deciding for one.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toprope_gate::{Gate, Plugins};
use toprope_sandbox::{View, Workspace};
use toprope_store::{Concealer, Journal, Kind, NewRun, Request, Run, Slot, State, Store};
use toprope_tools::Seen;
use toprope_types::{Decision, Environment, Event, Report, Secrets, Status};

use super::Project;
use super::exec::StoredExec;
use crate::Options;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// How long the search for hidden files may keep a run from being stored.
const SECRETS_WAIT: Duration = Duration::from_secs(2);

/// What a run keeps of how it was started.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Remembered {
    pub(crate) flags: Option<Value>,
    pub(crate) output_schema: Option<Value>,
    pub(crate) exec: Option<StoredExec>,
    /// Whether its task is only to be planned.
    pub(crate) plan: bool,
    /// In words, what it may not go on without.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<String>,
}

impl Remembered {
    /// Refuses to let the run go on with only these `parts`.
    pub(crate) fn check_parts(&self, parts: &[String]) -> Result<(), Stop> {
        let missing = self.parts.iter().find(|part| !parts.contains(part));
        missing.map_or(Ok(()), |part| {
            Err(Stop::usage(format!(
                "the run had {part}, and cannot go on without it. Resume it where it began."
            )))
        })
    }
}

/// A run that this process owns.
pub(crate) struct Opened {
    pub(crate) workspace: Workspace,
    pub(crate) journal: Journal,
    pub(crate) remembered: Remembered,
}

/// The flags that the run `id` keeps; `None` if a program started it with options of its own.
pub fn remembered_flags(store: &Store, id: &str) -> Result<Option<Value>, toprope_store::Error> {
    Ok(store.slot::<Remembered>(id, Slot::Settings)?.and_then(|remembered| remembered.flags))
}

/// Records a person's decision, with no secret of its workspace or of `environment` in the reason.
/// A change that is denied is dropped at once.
pub fn decide(
    store: &Store,
    decision: Decision,
    environment: &Environment,
) -> Result<Request, toprope_store::Error> {
    let run = store.run(&store.request(&decision.approval_id)?.run_id)?;
    let project =
        Project::new(&run.root).ok().filter(|_| decision.reason.is_some() || !decision.approved);
    let workspace = project
        .and_then(|project| project.environment(environment.clone()).open_for(Some(&run)).ok());
    let concealer = workspace
        .as_ref()
        .map(|workspace| concealer(workspace.view(), &Plugins::default()))
        .unwrap_or_else(|| {
            let mut keys = Secrets::default();
            keys.add_environment(environment);
            Concealer::new(move |text| conceal(text, &keys))
        });
    // With the claim, the run cannot have gone on to hold something else. An owner drops it itself.
    let may_drop = !decision.approved && run.state != State::Running;
    let claim = may_drop.then(|| store.claim(&run.run_id).ok()).flatten();
    let request = store.decide(decision, &concealer)?;
    if let Some((workspace, _claim)) = workspace.zip(claim) {
        _ = workspace.release(&run.run_id);
    }
    Ok(request)
}

/// Unlike the gate, it masks keys whatever the verdict of the rule `secret`.
fn conceal(text: &str, secrets: &Secrets) -> String {
    toprope_safety::mask_keys(&secrets.redact(text)).into_owned()
}

pub(crate) fn concealer(view: &View, plugins: &Plugins) -> Concealer {
    view.secrets_by(Instant::now() + SECRETS_WAIT);
    let (view, plugins) = (view.clone(), plugins.snapshot());
    Concealer::new(move |text| plugins.redact(&conceal(text, &view.known_secrets())).into_owned())
}

impl Project {
    pub(super) fn state_db(&self) -> Result<PathBuf, Stop> {
        let given = self.options.state_db.as_deref();
        toprope_config::state_db(&self.environment, given).map_err(Stop::usage)
    }

    /// The database that its runs are in, to look back and to decide.
    pub fn store(&self) -> Result<Store, Box<Report>> {
        Ok(Store::open_or_empty(&self.state_db()?)?)
    }

    /// Stores a new run in `workspace`, and attaches it to `ledger`.
    pub(crate) fn store_run(
        &self,
        workspace: &Workspace,
        (kind, task): (Kind, &str),
        exec: Option<StoredExec>,
        ledger: &mut Ledger,
    ) -> Result<(), Stop> {
        let store = Store::open(&self.state_db()?)?;
        let (flags, output_schema) =
            (self.options.flags.clone(), self.options.output_schema.clone());
        let mut run = NewRun::new(&ledger.run_id, kind, workspace.view().root(), task);
        run.state_dir = Some(workspace.state_dir());
        run.settings = serde_json::to_value(Remembered {
            flags,
            output_schema,
            exec,
            plan: self.options.plan,
            parts: ledger.parts.clone(),
        })
        .map_err(Stop::error)?;
        let journal = store.start(&run, concealer(workspace.view(), &ledger.plugins))?;
        ledger.attach(journal);
        ledger.has_begun = true;
        ledger.warn_all(store.notice().map(str::to_owned));
        Ok(())
    }

    /// The workspace with the state folder that `run` had, which alone knows what it has landed and
    /// what it holds. If that is gone, with the usual one.
    pub(super) fn open_for(&self, run: Option<&Run>) -> Result<Workspace, Stop> {
        let own = run.and_then(|run| Workspace::find_root(run.state_dir.as_ref()?));
        self.open_in(&own.map_or_else(|| self.state_dir(), Ok)?)
    }

    /// Takes over the stored run `id`, and leaves it as it is.
    pub(crate) fn claim(&self, id: &str, kind: Kind, ledger: &mut Ledger) -> Result<Opened, Stop> {
        let store = Store::open_or_empty(&self.state_db()?)?;
        ledger.warn_all(store.notice().map(str::to_owned));
        let claim = store.claim(id)?;
        let run = claim.run();
        ledger.run_id.clone_from(&run.run_id);
        if run.kind != kind {
            return Err(Stop::usage(format!(
                "{} is from `toprope {}`, and cannot be resumed like this.",
                run.run_id, run.kind
            )));
        } else if self.root() != run.root {
            let root = run.root.display();
            return Err(Stop::usage(format!(
                "run {} works in {root}. Resume it there.",
                run.run_id
            )));
        }
        let workspace = self.open_for(Some(run))?;
        let journal = claim.journal(concealer(workspace.view(), &ledger.plugins));
        let remembered = journal.get(Slot::Settings)?.unwrap_or_default();
        Ok(Opened { workspace, journal, remembered })
    }
}

impl Opened {
    /// Whether it has ended with a plan.
    pub(crate) fn has_plan(&self) -> bool {
        self.remembered.plan && self.journal.run().state == State::Ended(Status::Ok)
    }

    /// The report of its last stop, if `is_over` says that it cannot go on from there.
    pub(crate) fn last_report(
        &self,
        is_over: impl Fn(&Report) -> bool,
    ) -> Result<Option<Report>, Stop> {
        let has_stopped = matches!(self.journal.run().state, State::Ended(_));
        Ok(self.journal.get(Slot::Report)?.filter(|report| has_stopped && is_over(report)))
    }

    /// Hands its events to `ledger` and to `reader`, and attaches it to `ledger`.
    pub(crate) fn replay(
        &self,
        ledger: &mut Ledger,
        mut reader: impl FnMut(&Event),
    ) -> Result<(), Stop> {
        self.journal.replay(|event, _| {
            ledger.replay(event);
            reader(event);
        })?;
        ledger.attach(self.journal.clone());
        Ok(())
    }
}

impl Ledger {
    /// Once `options` have proved usable, makes them the run's, puts its resumption on record, and
    /// gives `gate` what the last process knew. True if the run had landed more than its journal says.
    pub(crate) fn resume(
        &mut self,
        (mut remembered, options): (Remembered, &Options),
        model: Option<&str>,
        gate: &mut Gate,
        seen: Seen,
    ) -> Result<bool, Stop> {
        let journal = self.journal.clone().ok_or_else(|| Stop::error("the run is not stored."))?;
        remembered.flags.clone_from(&options.flags);
        remembered.parts.clone_from(&self.parts);
        remembered.output_schema = options.output_schema.clone().or(remembered.output_schema);
        journal.set(Slot::Settings, &remembered)?;
        let (run_id, model) = (self.run_id.clone(), model.map(str::to_owned));
        self.events.emit(&Event::RunResumed { run_id, model });
        self.has_begun = true;
        journal.replay(|event, time| gate.replay(event, time))?;
        let found = gate.restore(seen).map_err(|error| Stop::error(error.cause()))?;
        found.iter().for_each(|event| self.take_in(event));
        if !found.is_empty() {
            self.warn(format!(
                "The database had lost the end of this run. Change sets that had landed since: {}. \
                 They are on record again, and no call that was open is repeated.",
                found.len()
            ));
        }
        Ok(!found.is_empty())
    }
}
