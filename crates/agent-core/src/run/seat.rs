//! The agent that is at work in a run, with all that it is allowed there.

use std::sync::Arc;
use std::time::{Duration, Instant};

use toprope_gate::Plugin;
use toprope_models::Model;
use toprope_tools::{Delegate, Registry, RequestPermission};
use toprope_types::{Globs, Level, Limits};

use super::Run;
use super::bounds::Bounds;
use crate::history::Gauge;
use crate::ledger::Ledger;
use crate::profile::Profile;
use crate::schema::OutputSchema;
use crate::stop::Stop;

/// How many agents may wait for a sub-agent at once.
const MAX_DEPTH: usize = 3;

pub(crate) struct Seat {
    pub(crate) profile: Arc<Profile>,
    pub(crate) model: Arc<dyn Model>,
    pub(crate) schema: Option<OutputSchema>,
    pub(super) gauge: Gauge,
    /// The tools that it and each of its callers may hold.
    pub(super) tools: Registry,
    /// The highest level that it may hold.
    pub(super) ceiling: Level,
    /// A sub-agent's share of the run, and when this process gave it that.
    pub(super) share: Option<(Limits, Instant)>,
    /// The run's, its callers' and its own.
    plugins: Vec<Arc<dyn Plugin>>,
}

impl Seat {
    /// That of a run's own agent, which is offered `tools`.
    pub(crate) fn first(
        profile: Arc<Profile>,
        model: Arc<dyn Model>,
        schema: Option<OutputSchema>,
        tools: &Registry,
        ledger: &mut Ledger,
    ) -> Self {
        ledger.warn_all(lacking(&profile, tools));
        Self {
            schema,
            gauge: Gauge::new(&*model),
            tools: tools.clone().only(|name| profile.holds(name)),
            ceiling: profile.ceiling(),
            share: None,
            plugins: ledger.plugins.list().to_vec(),
            profile,
            model,
        }
    }

    pub(crate) fn has_commands(&self) -> bool {
        let is_held = |name| self.tools.level_of(name).is_some_and(|level| level <= self.ceiling);
        is_held("bash") || is_held("shell_exec")
    }
}

impl Run<'_> {
    /// From the run's own agent to the one at work.
    pub(super) fn seats(&self) -> impl DoubleEndedIterator<Item = &Seat> {
        self.waiting.iter().chain([&self.seat])
    }

    /// Those that the agent at work can hand a task to: its own, then its callers'.
    fn team(&self) -> Vec<&Arc<Profile>> {
        let may_delegate = !self.options.disable_subagents
            && self.waiting.len() < MAX_DEPTH
            && self.seats().all(|seat| seat.profile.holds(Delegate::NAME));
        let mut team: Vec<&Arc<Profile>> = Vec::new();
        for member in self.seats().rev().flat_map(|seat| &seat.profile.team) {
            if may_delegate && team.iter().all(|it| it.definition.name != member.definition.name) {
                team.push(member);
            }
        }
        team
    }

    pub(super) fn sub_agent(&self, name: &str) -> Option<Arc<Profile>> {
        self.team().into_iter().find(|member| member.definition.name == name).cloned()
    }

    /// Puts the sub-agent `name` to work, with no more than the agent at work has.
    pub(super) async fn seat_sub_agent(&mut self, name: &str) -> Result<(), Stop> {
        let profile = self.sub_agent(name).ok_or_else(|| Stop::error("there is no such agent."))?;
        let (caller, Profile { definition, bounds, .. }) = (&self.seat, &*profile);
        let model = profile
            .connect(Some(&caller.model), &self.choice, self.environment, self.ledger, self.budget)
            .await?;
        let schema = bounds.as_ref().and_then(|options| options.output_schema.as_ref());
        let schema =
            schema.or(definition.output_schema.as_ref()).map(OutputSchema::new).transpose()?;
        let is_held =
            |name: &str| profile.holds(name) && self.seats().all(|it| it.profile.holds(name));
        let mut plugins = [&caller.plugins[..], &profile.plugins].concat();
        if let Some(options) = bounds {
            plugins.push(Arc::new(Bounds::new(name, options, self)?));
        }
        let limits = bounds.as_ref().map_or_else(unlimited, |options| options.limits.clone());
        let limits = definition.limits.over(limits);
        self.budget.check_price(&*model, Some(&limits))?;
        let seat = Seat {
            schema,
            gauge: match Arc::ptr_eq(&model, &caller.model) {
                true => caller.gauge.clone(),
                false => Gauge::new(&*model),
            },
            tools: caller.tools.clone().and(&profile.extras).only(is_held),
            ceiling: caller.ceiling.min(profile.ceiling()),
            share: Some((limits, Instant::now())),
            plugins,
            profile,
            model,
        };
        self.waiting.push(std::mem::replace(&mut self.seat, seat));
        self.take_seat();
        Ok(())
    }

    /// Gives the work back to the agent whose conversation it is.
    pub(super) fn unseat_sub_agent(&mut self) {
        if let Some(caller) = self.waiting.drain(self.progress.callers().count()..).next() {
            self.seat = caller;
        }
        self.take_seat();
    }

    /// A description reaches the model outside any `<data-…>` tags, so one that reads like an order is
    /// left out.
    fn description(&self, member: &Profile) -> String {
        let description = self.gate.conceal(&member.definition.description);
        if toprope_safety::find_instruction(&description).is_some() {
            String::new()
        } else {
            description
        }
    }

    /// Fits the gate, the plugins and the context to the agent at work.
    pub(super) fn take_seat(&mut self) {
        let (team, mut tools) = (self.team(), self.seat.tools.clone());
        if tools.level_of(RequestPermission::NAME).is_some() {
            let request = RequestPermission::new(&tools);
            tools = tools.with(request);
        }
        if !team.is_empty() {
            let described =
                Vec::from_iter(team.iter().map(|it| (&*it.definition.name, self.description(it))));
            tools =
                tools.with(Delegate::new(described.iter().map(|(name, what)| (*name, &**what))));
        }
        let name = (!self.waiting.is_empty()).then_some(&*self.seat.profile.definition.name);
        self.gate.confine(tools, self.seat.ceiling, name);
        self.ledger.plugins.set(self.seat.plugins.iter().cloned());
        self.finder.forget();
        self.seat.gauge.start_over();
        self.offer_tools();
    }
}

/// With no share of its own, only the run's limits hold.
fn unlimited() -> Limits {
    let mut limits = Limits::default();
    [limits.steps, limits.tool_calls, limits.requests, limits.tokens] = [u64::MAX; 4];
    limits.time = Duration::MAX;
    limits
}

/// A warning if a definition lists tools that the run does not have.
fn lacking(profile: &Profile, tools: &Registry) -> Option<String> {
    let is_met = |glob: &&String| {
        let mut names = tools.declarations().map(|(name, ..)| name).chain([Delegate::NAME]);
        Globs::anywhere(&[glob]).is_ok_and(|glob| names.any(|name| glob.names(name)))
    };
    let mut lacking =
        Vec::from_iter(profile.definition.tools.iter().flatten().filter(|it| !is_met(it)));
    // Another agent's `Bash` stands for all three.
    lacking.retain(|name| *name != "shell_exec" || tools.level_of("bash").is_none());
    (!lacking.is_empty()).then(|| {
        format!(
            "The agent {} lists tools that this run does not have: {}. A definition turns nothing on: \
             bash needs --shell, for one.",
            profile.definition.name,
            Vec::from_iter(lacking.into_iter().map(String::as_str)).join(", ")
        )
    })
}
