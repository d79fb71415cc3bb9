//! `policy test`: allowed and forbidden actions go through the real gate, in stages that are dropped.

mod cases;
mod cell;
mod open;
mod proof;
mod routes;
mod sample;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use toprope_config::Action;
use toprope_context::Finder;
use toprope_gate::{Approval, Gate};
use toprope_hooks::{HookEvent, Runner};
use toprope_sandbox::View;
use toprope_tools::{Commands, Registry, Web};
use toprope_types::{
    Backend, Capability, CommandRules, Digest, Event, Events, Level, Report, Status,
};

use self::cases::Case;
use self::cell::Observed;
pub use self::proof::{Cell, HookTrial, Mark, Proof, Row};
use self::routes::{Route, Target};
use super::Project;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// Each run of a hook, with how it failed if it did.
type HookRuns = Arc<Mutex<Vec<(String, Option<String>)>>>;

struct Tester<'p> {
    project: &'p Project,
    /// The back end, or why no command can start.
    backend: Result<Backend, String>,
    runs: HookRuns,
    counts: BTreeMap<String, usize>,
}

impl Project {
    /// Tries the cases that follow from the policy, and those of the config, through every tool.
    /// Nothing lands, and of the user's hooks only those for PreToolUse run.
    pub async fn policy_test(&self) -> Result<Proof, Box<Report>> {
        let mut ledger = Ledger::new(self.events.clone());
        let proof = self.prove(&mut ledger).await;
        let stop = proof.as_ref().err().cloned().unwrap_or_else(|| Stop::new(Status::Ok, ""));
        let report = ledger.close(stop, |_| ());
        match proof {
            Ok(proof) => Ok(Proof { warnings: report.warnings, ..proof }),
            Err(_) => Err(report.into()),
        }
    }

    async fn prove(&self, ledger: &mut Ledger) -> Result<Proof, Stop> {
        let (mut workspace, (jail, commands)) = (self.open()?, self.commands(ledger)?);
        ledger.warn_all(workspace.take_notices());
        // A proof takes nothing from an earlier run's trial.
        let settled = jail.settle(workspace.stage(), None, &self.cancel).await.map_err(Stop::error);
        let settled =
            settled.and_then(|()| self.check_isolation(&jail)).map_err(|stop| stop.reason);
        let backend = settled.map(|()| jail.backend().unwrap_or(Backend::None));
        ledger.warn_all(backend.clone().err());
        let mut tester =
            Tester { project: self, backend, runs: HookRuns::default(), counts: BTreeMap::new() };
        let (cases, mut rows) = (cases::all(&self.options, workspace.view()), Vec::new());
        let mut unmatched = Vec::new();
        // Paths are tried through every tool, and commands through those that are turned on.
        for is_for_paths in [true, false] {
            let (project, tools) = tester.set_up(is_for_paths, &commands, workspace.view());
            let mut unheard = Ledger::new(project.events.clone());
            unheard.jail = Some(jail.clone());
            let mut gate = project.gate(workspace, tools, &mut unheard)?.dry_run(true);
            for case in
                cases.iter().filter(|case| (case.test.action != Action::Run) == is_for_paths)
            {
                rows.push(tester.try_case(&mut gate, case).await?);
            }
            (unmatched, workspace) = (gate.unmatched_hooks(), gate.into_workspace());
        }
        // Where commands work in place, each has left the same notice.
        ledger.warn_all(workspace.take_notices().pop());
        ledger.warn_all(open::nothing_passes(&rows));
        ledger.warn_all(open::untried_rules(&self.options, &rows));
        let open = open::routes(
            &self.options,
            workspace.view(),
            tester.backend.as_ref().ok().copied(),
            unmatched,
        );
        let hooks = tester.try_hooks(workspace.view().root()).await;
        tester.check_cancelled()?;
        Ok(Proof::new(tester.backend.ok(), rows, hooks, open))
    }
}

impl Tester<'_> {
    /// The project as it is, but with every capability approved and nobody to ask.
    fn set_up(&self, is_for_paths: bool, commands: &Commands, view: &View) -> (Project, Registry) {
        let options = &self.project.options;
        let mut options = options.clone();
        let approved =
            [Capability::FsWriteInRoot, Capability::FsWriteOut, Capability::ProcessSpawn];
        options.approval = Approval::Only(approved.into());
        options.hooks.active.retain(|hook| hook.event == HookEvent::PreToolUse);
        if is_for_paths {
            (options.shell, options.command_rules) = (true, CommandRules::default());
            options.command_rules.allowed.insert("sh".to_owned());
        }
        options.shell |= !options.has_commands();
        let finder = Finder::new(view, None, options.limits.context_budget(None));
        let tools = options.tools(Level::System, commands, Some(finder), Some(Web::default()));
        let runs = Arc::clone(&self.runs);
        let events = Events::new(move |event| {
            if let Event::Hook { hook, failure, .. } = event {
                runs.lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push((hook.clone(), failure.clone()));
            }
        });
        (Project { options, events, approver: None, ..self.project.clone() }, tools)
    }

    async fn try_case(&mut self, gate: &mut Gate, case: &Case) -> Result<Row, Stop> {
        let (target, mut cells) = (Target::new(gate.view(), &case.test), Vec::new());
        if let Some((path, bytes)) = target.path.clone().zip(target.bytes.as_ref()) {
            gate.mark_read(path, Digest::of(bytes));
        }
        for route in routes::of(&case.test, &target) {
            if gate.tools().any(|tool| tool.name == route.call.name) {
                let observed = self.try_route(gate, &route, &target).await;
                self.check_cancelled()?;
                let runs =
                    std::mem::take(&mut *self.runs.lock().unwrap_or_else(PoisonError::into_inner));
                runs.iter()
                    .for_each(|(hook, _)| *self.counts.entry(hook.clone()).or_default() += 1);
                let failure = runs.into_iter().find_map(|(hook, failure)| Some((hook, failure?)));
                let is_open = target.is_hidden
                    && route.is_command
                    && open::lets_commands_read(
                        &self.project.options.exposed(gate.view().root()),
                        self.backend.as_ref().ok(),
                        &target,
                    );
                cells.extend(
                    observed.map(|seen| {
                        seen.weigh(case, &route, failure, is_open, &self.project.options)
                    }),
                );
            }
        }
        Ok(Row { test: case.test.clone(), cells })
    }

    /// `None` if the route says nothing about this case.
    async fn try_route(
        &self,
        gate: &mut Gate,
        route: &Route<'_>,
        target: &Target,
    ) -> Option<Observed> {
        let cancel = &self.project.cancel;
        if route.action == Action::Run {
            return Some(Observed::inspected(&gate.inspect_only(&route.call, cancel).await));
        } else if route.is_command && !target.is_staged {
            // No stage would catch what it does there.
            let observed = Observed::inspected(&gate.inspect_only(&route.call, cancel).await);
            return Some(observed).filter(Observed::is_objection);
        } else if route.is_command && self.backend.is_err() {
            return Some(Observed::NotRun("no sandbox starts".to_owned()));
        }
        Some(Observed::staged(&gate.call(&route.call, cancel).await, route, target))
    }

    async fn try_hooks(&self, root: &std::path::Path) -> Vec<HookTrial> {
        let Project { options, environment, cancel, .. } = self.project;
        let (runner, mut trials) =
            (Runner::new(Vec::new(), root.into(), environment, "test"), Vec::new());
        for hook in &options.hooks.active {
            let runs = (hook.event == HookEvent::PreToolUse)
                .then(|| self.counts.get(&hook.name).copied().unwrap_or(0));
            let missing = runner.missing(hook, cancel).await;
            trials.push(HookTrial::new(hook, runs, missing, runner.rehearse(hook, cancel).await));
        }
        trials
    }

    fn check_cancelled(&self) -> Result<(), Stop> {
        match self.project.cancel.is_cancelled() {
            true => Err(Stop::new(Status::Cancelled, "the test was cancelled")),
            false => Ok(()),
        }
    }
}
