//! How each run of an agent is put together.

use std::sync::Arc;

use toprope_context::Finder;
use toprope_models::Model;
use toprope_sandbox::Workspace;
use toprope_store::Kind;
use toprope_tools::{Commands, Registry, RequestPermission, Skills, Web};
use toprope_types::{Event, Level};

use super::{Agent, Sitting};
use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::project::{Opened, Remembered};
use crate::run::{Progress, Run, Seat};
use crate::schema::OutputSchema;
use crate::stop::Stop;
use crate::verify::Verifier;

impl Agent {
    pub(super) async fn start<'a>(
        &'a self,
        stored: Option<Opened>,
        task: Option<&str>,
        ledger: &'a mut Ledger,
        budget: &'a mut Budget,
        sitting: &mut Sitting,
    ) -> Result<Run<'a>, Stop> {
        let (project, options, profile) = (&self.project, &self.project.options, &self.profile);
        if task.is_some_and(|task| task.trim().is_empty()) {
            return Err(Stop::usage("the task is empty. Say what is to be done."));
        }
        ledger.parts = profile.parts();
        let remembered = stored.as_ref().map(|run| &run.remembered);
        remembered.map_or(Ok(()), |run| run.check_parts(&ledger.parts))?;
        let model =
            profile.connect(None, &self.choice, &project.environment, ledger, budget).await?;
        budget.check_price(&*model, None)?;
        let mut choice = self.choice.clone();
        choice.model.get_or_insert_with(|| model.name().to_owned());
        let (jail, commands) = project.commands(ledger)?;
        let schema = [
            options.output_schema.as_ref(),
            remembered.and_then(|run| run.output_schema.as_ref()),
            profile.definition.output_schema.as_ref(),
        ];
        let schema = schema.into_iter().flatten().next().map(OutputSchema::new).transpose()?;
        let verifier = options
            .verify
            .as_deref()
            .map(|command| Verifier::new(command, commands.clone()))
            .transpose()?;
        let web = options.web(&project.environment)?;
        let is_resumed = stored.is_some();
        let (workspace, mut progress, remembered) =
            self.open(stored, task, &*model, ledger, budget)?;
        let is_planning = progress.outermost().is_planning;
        if !is_planning && (options.has_commands() || verifier.is_some()) {
            // A sandbox that cannot start is better found now than by the model.
            project.settle(&jail, &workspace, budget.cancel()).await?;
        }
        ledger.warn_all(workspace.take_notices());

        let finder = project.finder(workspace.view(), model.window(), ledger, budget.cancel());
        let skills = project.skills(workspace.view(), ledger);
        let mut tools = self.tools(&commands, &finder, &skills, web);
        let stays_reading = options.level([]) == Level::Read && !options.approval.asks();
        if !is_planning && !stays_reading && profile.may_hold_mcp_tools() {
            let servers = match sitting.servers.take() {
                Some(servers) => servers,
                None => project.start_servers(workspace.view(), ledger, budget.cancel()).await,
            };
            tools = tools.and(servers.tools());
            // A start that was cancelled may have left some out, so those are not kept.
            match budget.cancel().is_cancelled() {
                true => servers.close().await,
                false => sitting.servers = Some(servers),
            }
        }
        if is_planning {
            tools = tools.without(RequestPermission::NAME);
            tools.set_level(Level::Read);
        }
        let seat = Seat::first(Arc::clone(profile), Arc::clone(&model), schema, &tools, ledger);
        let mut gate = project.gate(workspace, tools, ledger)?;
        finder.conceal_with(gate.concealer());
        if let Some(remembered) = remembered {
            progress.resume((remembered, options), model.name(), &mut gate, ledger)?;
        }
        let is_first = !std::mem::replace(&mut sitting.has_begun, true);
        Ok(Run {
            seat,
            waiting: Vec::new(),
            options,
            environment: &project.environment,
            choice,
            gate,
            finder,
            skills,
            tools: Vec::new(),
            verifier,
            ledger,
            budget,
            progress,
            start: is_first.then_some(if is_resumed { "resume" } else { "startup" }),
        })
    }

    /// All that the options turn on, with the agent's own.
    fn tools(
        &self,
        commands: &Commands,
        finder: &Finder,
        skills: &Skills,
        web: Option<Web>,
    ) -> Registry {
        let (options, extras) = (&self.project.options, &self.profile.extras);
        let needed = extras.declarations().map(|(_, level, _)| level);
        let needed = needed.chain(options.has_commands().then(|| commands.level()));
        let mut tools = options.tools(options.level(needed), commands, Some(finder.clone()), web);
        if !skills.is_empty() {
            tools = tools.with(skills.clone());
        }
        tools.and(extras)
    }

    /// Puts the start of a new run on record, or reads a `stored` one.
    fn open(
        &self,
        stored: Option<Opened>,
        task: Option<&str>,
        model: &dyn Model,
        ledger: &mut Ledger,
        budget: &mut Budget,
    ) -> Result<(Workspace, Progress, Option<Remembered>), Stop> {
        let (project, model) = (&self.project, model.name());
        let Some(stored) = stored else {
            let (workspace, task) = (project.open()?, task.unwrap_or_default());
            project.store_run(&workspace, (Kind::Run, task), None, ledger)?;
            let (run_id, model) = (ledger.run_id.clone(), model.to_owned());
            ledger.events.emit(&Event::RunStarted { run_id, model });
            return Ok((workspace, Progress::new(task, &project.options), None));
        };
        let progress = Progress::load(&stored, task, &project.options)?;
        stored.replay(ledger, |event| budget.replay(event))?;
        Ok((stored.workspace, progress, Some(stored.remembered)))
    }
}
