//! Runs the hooks that match.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::Value;
use toprope_jail::{CancellationToken, OnHost};
use toprope_types::{Environment, Event, Events, Secrets, Verdict};

use crate::reply::{CRASHED, Reply, TIMED_OUT};
use crate::scripts::ROOT_VARIABLES;
use crate::{Answer, Hook, HookEvent, Subject};

/// How many guards run at once. Other hooks run one by one, since they may rewrite the same file.
const MAX_AT_ONCE: usize = 8;

const REHEARSED_TIMEOUT: Duration = Duration::from_millis(100);

/// For a look at whether a file is there.
const TEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The hooks of one run. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Runner {
    hooks: Vec<Hook>,
    root: PathBuf,
    environment: Environment,
    run_id: String,
    events: Events,
}

impl Runner {
    /// Hooks start in `root`, with `environment` and with variables that name `root`.
    pub fn new(
        mut hooks: Vec<Hook>,
        root: PathBuf,
        environment: &Environment,
        run_id: &str,
    ) -> Self {
        for condition in hooks.iter_mut().filter_map(|hook| hook.condition.as_mut()) {
            condition.place(&root, environment.home().as_deref());
        }
        let folder = root.to_string_lossy();
        let own = ROOT_VARIABLES.iter().map(|name| (*name, &*folder));
        // Python would otherwise write its caches into the workspace.
        let environment = environment.iter().chain(own).chain([("PYTHONDONTWRITEBYTECODE", "1")]);
        let environment = environment.collect();
        Self { hooks, root, environment, run_id: run_id.to_owned(), events: Events::default() }
    }

    /// Sets where each [`Event::Hook`] goes.
    pub fn events(self, events: Events) -> Self {
        Self { events, ..self }
    }

    /// Its hooks.
    pub fn hooks(&self) -> &[Hook] {
        &self.hooks
    }

    /// Whether any hook is for `event`.
    pub fn has(&self, event: HookEvent) -> bool {
        self.hooks.iter().any(|hook| hook.event == event)
    }

    /// Whether any hook is for `event` and `subject`.
    pub fn is_for(&self, event: HookEvent, subject: &Subject<'_>) -> bool {
        self.hooks.iter().any(|hook| hook.event == event && subject.name_for(hook).is_some())
    }

    /// A warning for each matcher that names what no tool is called, given the run's own `tools`.
    pub fn unmatched(&self, tools: &[&str]) -> Vec<String> {
        let warning = |hook: &Hook| {
            let mut dead = hook.matcher.unmatched(tools);
            dead.extend(hook.condition.iter().map(|condition| &*condition.tool).filter(|tool| {
                !tool.starts_with("mcp__") && !crate::names::all().any(|name| name == *tool)
            }));
            (!dead.is_empty()).then(|| {
                format!(
                    "{}: `{}` matches no tool, so the hook never runs for it. Names are \
                     case-sensitive, such as Bash, Read, Write and Edit.",
                    hook.source,
                    dead.join("|")
                )
            })
        };
        self.hooks.iter().filter(|hook| hook.event.is_about_tools()).filter_map(warning).collect()
    }

    /// Tells each hook for `event` of each subject that it matches, once. After a guard has blocked,
    /// no further subject is begun.
    pub async fn run<'s>(
        &self,
        event: HookEvent,
        subjects: impl IntoIterator<Item = Subject<'s>>,
        secrets: &Secrets,
        cancel: &CancellationToken,
    ) -> Answer {
        let (subjects, is_over): (Vec<_>, _) =
            (subjects.into_iter().collect(), AtomicBool::new(false));
        let mut runs = Vec::new();
        for subject in &subjects {
            runs.push(self.tell(event, subject, &is_over, cancel));
        }
        let at_once = if event.is_guard() { MAX_AT_ONCE } else { 1 };
        let (mut runs, mut answer) = (stream::iter(runs).buffered(at_once), Answer::default());
        while let Some((subject, replies)) = runs.next().await {
            for (hook, reply) in replies {
                self.events.emit(&Event::Hook {
                    event: event.to_string(),
                    hook: hook.name.clone(),
                    subject: subject.title(),
                    verdict: reply
                        .objection
                        .as_ref()
                        .map_or(Verdict::Allow, |(verdict, _)| *verdict),
                    failure: reply.failure.clone(),
                });
                answer.add(hook, subject, reply, &self.root, secrets);
            }
            is_over.store(answer.stop.is_some() || event.is_guard() && answer.blocks(), Relaxed);
        }
        answer
    }

    /// What comes of a crash and of a hang of `hook`: a stand-in for each runs with its settings, but
    /// the one that hangs is not waited for as long. `None` if one did not fail as it was meant to.
    pub async fn rehearse(&self, hook: &Hook, cancel: &CancellationToken) -> [Option<Verdict>; 2] {
        let rehearse = async |command: &str, timeout, cause| {
            let hooks =
                vec![Hook { command: command.to_owned(), args: None, timeout, ..hook.clone() }];
            let (runner, secrets) = (Self { hooks, ..self.clone() }, Secrets::default());
            let answer = runner.run(hook.event, [Subject::prompt("")], &secrets, cancel).await;
            let objections = answer.objections.into_iter().map(|one| (one.verdict, one.message));
            let mut said =
                objections.chain(answer.for_user.into_iter().map(|text| (Verdict::Warn, text)));
            said.find(|(_, text)| text.contains(cause)).map(|(verdict, _)| verdict)
        };
        [
            rehearse("exit 1", hook.timeout, CRASHED).await,
            rehearse("kill -STOP $$", hook.timeout.min(REHEARSED_TIMEOUT), TIMED_OUT).await,
        ]
    }

    /// Why `hook` could not start, if its program or a script of its command is not there. The hook
    /// itself does not run.
    pub async fn missing(&self, hook: &Hook, cancel: &CancellationToken) -> Option<String> {
        for (command, problem) in crate::scripts::needs(hook, &self.root, &self.environment) {
            let test = Hook { command, args: None, timeout: TEST_TIMEOUT, ..hook.clone() };
            if Reply::of(&test, self.program(&test).run(b"", cancel).await).failure.is_some() {
                return Some(problem);
            }
        }
        None
    }

    /// Runs the hooks for `subject` one by one, unless the event `is_over`.
    async fn tell<'r, 's>(
        &'r self,
        event: HookEvent,
        subject: &'r Subject<'s>,
        is_over: &AtomicBool,
        cancel: &CancellationToken,
    ) -> (&'r Subject<'s>, Vec<(&'r Hook, Reply)>) {
        let (mut replies, mut told) = (Vec::new(), Vec::new());
        if is_over.load(Relaxed) {
            return (subject, replies);
        }
        for hook in &self.hooks {
            let Some(name) = subject.name_for(hook).filter(|_| hook.event == event) else {
                continue;
            };
            // The same command in two places runs once, unless that would soften one of them.
            let same = (&hook.command, &hook.args, hook.fails_open);
            if !told.contains(&same) && !cancel.is_cancelled() {
                told.push(same);
                let input = self.payload(event, subject, name);
                let ran = self.program(hook).run(input.as_bytes(), cancel).await;
                replies.push((hook, Reply::of(hook, ran)));
            }
        }
        (subject, replies)
    }

    fn payload(&self, event: HookEvent, subject: &Subject<'_>, name: &str) -> String {
        let (event, root) = (event.to_string(), self.root.to_string_lossy());
        let common = [
            ("session_id", &*self.run_id),
            ("run_id", &self.run_id),
            ("transcript_path", "/dev/null"),
            ("cwd", &root),
            ("permission_mode", "default"),
            ("hook_event_name", &event),
            ("event", &event),
        ];
        let common = common.into_iter().map(|(key, value)| (key.to_owned(), value.into()));
        format!("{}\n", Value::Object(common.chain(subject.payload(name, &self.root)).collect()))
    }

    fn program(&self, hook: &Hook) -> OnHost {
        let argv = crate::scripts::direct(hook, &self.root)
            .unwrap_or_else(|| ["/bin/sh", "-c", &hook.command].map(str::to_owned).into());
        OnHost::new(argv, self.root.clone(), self.environment.clone(), hook.timeout)
    }
}
