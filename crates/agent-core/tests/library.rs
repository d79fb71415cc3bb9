//! What a program can do with an agent: tools, plugins, approvers and sub-agents of its own.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::disallowed_methods,
    reason = "tests set up real files"
)]

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;
use toprope_agent_core::Capability::*;
use toprope_agent_core::models::{self, Reply, Request};
use toprope_agent_core::types::{Backend, Environment, ToolCall, Verdict};
use toprope_agent_core::*;

type Log = Arc<Mutex<Vec<String>>>;

/// Makes each call in turn, or says the text that stands for one. Then it is done. Arguments that are a
/// string are sent as they are.
struct Scripted(Mutex<VecDeque<(&'static str, Value)>>, Log);

#[async_trait]
impl Model for Scripted {
    fn name(&self) -> &str {
        "scripted"
    }

    async fn complete(&self, request: Request<'_>, _: &Events) -> Result<Reply, models::Error> {
        *self.1.lock().unwrap() = request.messages.iter().map(|it| it.text.clone()).collect();
        Ok(match self.0.lock().unwrap().pop_front().unwrap_or(("Done.", Value::Null)) {
            (text, Value::Null) => Reply::new(text, Vec::new()),
            (tool, arguments) => {
                let written = arguments.as_str().map_or_else(|| arguments.to_string(), Into::into);
                Reply::new(
                    "",
                    vec![ToolCall::new(request.messages.len().to_string(), tool, written)],
                )
            }
        })
    }
}

struct Place {
    root: TempDir,
    home: TempDir,
    /// The texts of the last request.
    sent: Log,
}

impl Place {
    fn new() -> Self {
        Self { root: TempDir::new().unwrap(), home: TempDir::new().unwrap(), sent: Log::default() }
    }

    fn agent(&self, script: impl Into<VecDeque<(&'static str, Value)>>) -> Builder {
        let environment = [("HOME", self.home.path().to_str().unwrap()), ("PATH", "/usr/bin:/bin")];
        let model = Scripted(script.into().into(), self.sent.clone());
        coding_agent(self.root.path(), model)
            .unwrap()
            .rebuild()
            .environment(Environment::from_iter(environment))
    }

    fn has(&self, name: &str) -> bool {
        self.root.path().join(name).exists()
    }

    fn sent(&self) -> String {
        self.sent.lock().unwrap().join("\n")
    }
}

fn auto(options: &mut Options) {
    options.approval = Approval::Auto;
}

fn write(path: &str) -> (&'static str, Value) {
    ("file_write", json!({"path": path, "content": "text\n"}))
}

fn rules(report: &Report) -> Vec<&str> {
    report.refused.iter().map(|refusal| &*refusal.rule).collect()
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
struct Named {
    path: String,
}

fn touch(name: &str, level: Level) -> FnTool<Named> {
    FnTool::new(name, "Makes a file.", level, |args: Named, stage| {
        assert_ne!(args.path, "panic");
        stage.write(&stage.view().resolve(&args.path)?, b"x\n".to_vec())?;
        Ok("Made it.".to_owned())
    })
}

struct Says(bool);

#[async_trait]
impl Approver for Says {
    async fn decide(&self, _: &Pending) -> Option<toprope_agent_core::Consent> {
        Some(self.0.into())
    }
}

/// Rules by a function, and logs the kind of each moment.
struct Judge(fn(Moment<'_>) -> Ruling, Log);

#[async_trait]
impl Plugin for Judge {
    fn name(&self) -> &str {
        "judge"
    }

    async fn rule(&self, moment: Moment<'_>, _: Scene<'_>) -> Ruling {
        let kind = format!("{moment:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        self.1.lock().unwrap().push(kind);
        self.0(moment)
    }
}

fn judge(rule: fn(Moment<'_>) -> Ruling) -> Judge {
    Judge(rule, Log::default())
}

#[tokio::test]
async fn a_run_is_streamed_paused_decided_and_resumed_to_a_typed_answer() {
    let (place, events) = (Place::new(), Log::default());
    let script = [write("a"), ("no JSON", Value::Null), (r#"{"path": "a"}"#, Value::Null)];
    let log = events.clone();
    let listener =
        Events::new(move |event| log.lock().unwrap().push(json!(event)["type"].to_string()));
    let agent = place.agent(script).events(listener).build().unwrap();

    let paused = agent.run_as::<Named>("Write").await.unwrap_err();
    assert_eq!((paused.status, place.has("a")), (Status::Paused, false));
    agent.decide(&paused.pending[0].approval_id, true).unwrap();
    let (answer, report) =
        agent.resume_as::<Named>(&paused.resume_id.unwrap(), None).await.unwrap();
    assert_eq!((&*answer.path, report.changes.len()), ("a", 1));
    let events = events.lock().unwrap().concat();
    assert!(
        events.contains("approval_needed")
            && events.contains("landed")
            && events.ends_with("run_ended\"")
    );
    assert_eq!(agent.project().undo(&Undo::default()).status, Status::Ok);
    assert!(!place.has("a"));
}

#[tokio::test]
async fn an_approver_decides_and_a_token_cancels() {
    for is_approved in [false, true] {
        let place = Place::new();
        let script = [("bash", json!({"command": "touch a"}))];
        let agent = place.agent(script).options(|it| it.shell = true).approver(Says(is_approved));
        assert_eq!(agent.build().unwrap().run("Touch").await.status, Status::Ok);
        assert_eq!(place.has("a"), is_approved);
    }
    let (place, cancel) = (Place::new(), CancellationToken::new());
    let at_landing = cancel.clone();
    let listener = Events::new(move |event| {
        _ = matches!(event, Event::Landed { .. }).then(|| at_landing.cancel())
    });
    let agent =
        place.agent([write("a"), write("b")]).options(auto).events(listener).cancel_on(cancel);
    let report = agent.clone().build().unwrap().run("Write").await;
    assert_eq!((report.status, place.has("b")), (Status::Cancelled, false));
    let again = agent.cancel_on(CancellationToken::new()).build().unwrap();
    assert_eq!(again.resume(&report.resume_id.unwrap(), None).await.changes.len(), 2);
}

#[tokio::test]
async fn an_extra_tool_meets_the_same_policy_and_its_own_declaration() {
    let place = Place::new();
    let calls =
        [("touch", "a"), ("touch", "kept"), ("touch", ".env"), ("look", "b"), ("touch", "panic")];
    let agent = place
        .agent(calls.map(|(tool, path)| (tool, json!({"path": path}))))
        .tool(touch("touch", Level::Write).needs([FsWriteInRoot]))
        .tool(touch("look", Level::Read).needs([FsRead]))
        .options(auto)
        .options(|options| options.protect.push("kept".into()));
    let report = agent.build().unwrap().run("Touch").await;
    assert_eq!((report.status, report.changes.len()), (Status::Ok, 1));
    assert_eq!(rules(&report), ["protected_path", "hidden_path", "undeclared"]);
    assert!(place.sent().contains("Made it.") && place.sent().contains("the tool panicked"));
}

#[tokio::test]
async fn a_panic_while_arguments_are_read_fails_only_that_call() {
    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    struct Brittle {
        #[serde(deserialize_with = "not_zero")]
        count: u8,
    }
    fn not_zero<'de, D: serde::Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
        serde::Deserialize::deserialize(from).inspect(|count| assert_ne!(*count, 0))
    }
    let place = Place::new();
    let count = FnTool::new("count", "Counts.", Level::Read, |args: Brittle, _| {
        Ok(format!("Counted {}.", args.count))
    });
    let calls = [0, 2].map(|count| ("count", json!({"count": count})));
    let agent = place.agent(calls).tool(count.needs([FsRead])).options(auto);
    assert_eq!(agent.build().unwrap().run("Count").await.status, Status::Ok);
    assert!(place.sent().contains("the tool panicked") && place.sent().contains("Counted 2."));
}

#[tokio::test]
async fn a_tool_that_declares_nothing_is_gated_by_name() {
    for (named, status) in [("other", Status::Paused), ("to*", Status::Ok)] {
        let place = Place::new();
        let agent =
            place.agent([("touch", json!({"path": "a"}))]).tool(touch("touch", Level::Write));
        let agent = agent.options(|options| {
            options.approval =
                Approval::Only(vec![FsWriteInRoot, ProcessSpawn, NetEgress, EnvRead, Schedule]);
            options.approve_tools.push(named.into());
        });
        let report = agent.build().unwrap().run("Touch").await;
        assert_eq!((report.status, place.has("a")), (status, status == Status::Ok));
        assert!(report.pending.iter().all(|it| it.caveat.is_some() && it.request.is_some()));
    }
}

#[test]
fn construction_fails_closed_and_names_the_tool() {
    let place = Place::new();
    let offline = || place.agent([]).options(|options| options.no_net = true);
    let narrow = || offline().gate_only([FsWriteInRoot]);
    let needing = |capability| touch("extra", Level::System).needs([capability]);
    let unisolated = |is_allowed| {
        place.agent([]).options(|options| {
            (options.shell, options.sandbox.backend) = (true, Backend::None);
            options.sandbox.allow_unsandboxed = is_allowed;
        })
    };
    let member = place.agent([]).tool(needing(NetEgress)).build().unwrap();
    for (builder, named) in [
        (narrow(), None),
        (narrow().tool(touch("silent", Level::Write)), None),
        (narrow().tool(needing(FsRead)), None),
        (place.agent([]).gate_only([]).options(|it| it.approval = Approval::ReadOnly), None),
        (offline().gate_only([]), Some("file_write could use fs_write_in_root")),
        (offline().gate_only([]).options(auto), Some("file_write")),
        (place.agent([]).gate_only([FsWriteInRoot]), Some("fetch_url could use net_egress")),
        (narrow().options(|it| it.shell = true), Some("bash could use process_spawn")),
        (narrow().options(|it| it.add_dirs.push("/x".into())), Some("fs_write_out")),
        (narrow().tool(needing(ProcessSpawn)), Some("extra could use process_spawn")),
        (narrow().tool(needing(EnvRead)), Some("extra could use env_read")),
        (narrow().tool(needing(Schedule)), Some("extra could use schedule")),
        (narrow().sub_agent(member), Some("extra could use net_egress")),
        (unisolated(false), Some("bash is on")),
        (unisolated(true), None),
        (
            offline().tool(touch("extra", Level::Write).needs([ProcessSpawn])),
            Some("extra declares"),
        ),
        (offline().tool(touch("bash", Level::Write)), Some("bash has a name that is taken")),
        (offline().tool(touch("a b", Level::Write)), Some("a b needs a name")),
        (
            offline().tool(FnTool::new("bare", "", Level::Read, |it: String, _| Ok(it))),
            Some("bare needs a struct"),
        ),
    ] {
        let error = builder.build().err().map(|error| error.to_string());
        assert_eq!(error.is_some(), named.is_some(), "{error:?} {named:?}");
        assert!(
            error.as_ref().zip(named).is_none_or(|(error, named)| error.contains(named)),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn a_plugin_sees_each_moment_and_lifts_nothing() {
    let (place, heard) = (Place::new(), Log::default());
    let agent = place
        .agent([write("kept"), write("a")])
        .plugin(Judge(|_| Ruling::default(), heard.clone()));
    let agent = agent.options(|options| options.protect.push("kept".into()));
    let paused = agent.clone().build().unwrap().run("Write").await;
    assert_eq!((paused.status, rules(&paused)), (Status::Paused, vec!["protected_path"]));
    assert_eq!(heard.lock().unwrap().join(" "), "Start Task Request Request Call Changes");

    let id = paused.resume_id.unwrap();
    let without = place.agent([]).options(auto).build().unwrap().resume(&id, None).await;
    assert!(without.status == Status::Usage && without.reason.contains("the plugin judge"));
    assert_eq!(agent.options(auto).build().unwrap().resume(&id, None).await.status, Status::Ok);
    assert!(heard.lock().unwrap().join(" ").ends_with("Start Changes Done Request Answer"));
}

#[tokio::test]
async fn a_plugin_refuses_asks_or_stops_and_a_panic_is_no_yes() {
    macro_rules! at {
        ($moment:pat => $ruling:expr) => {
            judge(|moment| if let $moment = moment { $ruling } else { Ruling::default() })
        };
    }
    let stopped = Status::PolicyViolation;
    for (plugin, status, has_landed) in [
        (at!(Moment::Start(_) => Ruling::refuse("no")), stopped, false),
        (at!(Moment::Task(_) => Ruling::refuse("no")), stopped, false),
        (at!(Moment::Request { .. } => Ruling::refuse("no")), stopped, false),
        (at!(Moment::Call(_) => Ruling::refuse("no")), Status::Ok, false),
        (at!(Moment::Call(_) => Ruling::stop("no")), stopped, false),
        (at!(Moment::Changes(..) => Ruling::refuse("no")), Status::Ok, false),
        (at!(Moment::Changes(..) => Ruling::ask("no")), Status::Paused, false),
        (at!(Moment::Changes(..) => panic!("broken")), stopped, false),
        (at!(Moment::Changes(..) => Ruling::default().warn("mind")), Status::Ok, true),
        (at!(Moment::Done(..) => Ruling::stop("no")), stopped, true),
        (at!(Moment::Answer { .. } => Ruling::refuse("no")), Status::OutputInvalid, true),
    ] {
        let place = Place::new();
        let agent = place.agent([write("a")]).plugin(plugin).plugin(judge(|_| Ruling::default()));
        let agent = agent.options(|options| options.approval = Approval::Only(vec![FsWriteInRoot]));
        let report = agent.build().unwrap().run("Write").await;
        assert_eq!((report.status, place.has("a")), (status, has_landed), "{}", report.reason);
        assert!(status != stopped || report.reason.contains("plugin judge"), "{}", report.reason);
    }
}

#[tokio::test]
async fn nothing_is_sent_once_a_redactor_has_panicked() {
    struct Broken;
    impl Plugin for Broken {
        fn name(&self) -> &str {
            "broken"
        }

        fn redact(&self, text: &str) -> Option<String> {
            assert!(!text.contains("Secret"));
            None
        }
    }
    for (task, status) in [("Secret", Status::PolicyViolation), ("Open", Status::Ok)] {
        let place = Place::new();
        assert_eq!(place.agent([]).plugin(Broken).build().unwrap().run(task).await.status, status);
        assert_eq!(place.sent().is_empty(), status != Status::Ok);
    }
}

#[tokio::test]
async fn any_agent_is_a_sub_agent_with_its_own_model_tools_plugins_and_bounds() {
    let (place, heard) = (Place::new(), Log::default());
    let script =
        [("touch", json!({"path": "a"})), write("b"), ("bash", json!({"command": "touch c"}))];
    let member = place
        .agent(script)
        .definition(Definition::new("maker", "makes files."))
        .tool(touch("touch", Level::Write).needs([FsWriteInRoot]))
        .plugin(Judge(|_| Ruling::default(), heard.clone()))
        .options(auto)
        .options(|options| options.allow_write.push("a".into()));
    let script = [
        ("delegate", json!({"agent": "maker", "task": "Make"})),
        write("d"),
        ("touch", json!({"path": "e"})),
    ];
    let lead = place.agent(script).sub_agent(member.build().unwrap()).options(|it| it.shell = true);

    let paused = lead.clone().build().unwrap().run("Lead").await;
    assert_eq!(paused.status, Status::Paused, "its own approval counts for nothing");
    let report = lead.options(auto).build().unwrap().resume(&paused.resume_id.unwrap(), None).await;
    assert_eq!(rules(&report), ["plugin:maker", "tool_name", "tool_name"]);
    assert_eq!(
        ["a", "b", "c", "d", "e"].map(|name| place.has(name)),
        [true, false, false, true, false]
    );
    assert_eq!(heard.lock().unwrap().last().unwrap(), "Answer");
}

#[tokio::test]
async fn a_sub_agent_keeps_its_own_programs_and_its_plugins_can_refuse_its_task() {
    let run = |program| ("shell_exec", json!({"argv": [program, "a"]}));
    let picky = |moment: Moment<'_>| match moment {
        Moment::Task("Bad") => Ruling::refuse("no"),
        Moment::Task("Worse") => Ruling::stop("no"),
        _ => Ruling::default(),
    };
    let allow = |programs: &'static [&str]| {
        move |options: &mut Options| {
            options.command_rules.allowed.extend(programs.iter().map(|it| it.to_string()))
        }
    };
    let place = Place::new();
    let member = place.agent([run("mkdir"), run("touch")]).definition(Definition::new("maker", ""));
    let member = member.plugin(judge(picky)).options(allow(&["touch"])).build().unwrap();
    let script =
        ["Bad", "Good", "Worse"].map(|task| ("delegate", json!({"agent": "maker", "task": task})));
    let lead =
        place.agent(script).sub_agent(member).options(auto).options(allow(&["touch", "mkdir"]));
    let report = lead.build().unwrap().run("Lead").await;
    assert_eq!((report.status, rules(&report)), (Status::PolicyViolation, vec!["plugin:maker"]));
    assert!(place.root.path().join("a").is_file() && place.sent().contains("maker cannot start"));
}

#[tokio::test]
async fn a_sub_agents_rules_hold_for_a_command_however_it_is_given() {
    let discarding = |verdict| {
        move |options: &mut Options| {
            options.shell = true;
            options.rules.verdicts.insert("git_discard".into(), verdict);
        }
    };
    let snippet = |code| ("run_code", json!({"language": "bash", "code": code}));
    let (place, command) = (Place::new(), json!({"command": "git reset --hard"}));
    let script = [
        snippet("touch a"),
        snippet("git reset --hard"),
        ("bash", command.clone()),
        ("bash", format!("\u{a0}{command}").into()),
    ];
    let member = place.agent(script).definition(Definition::new("maker", ""));
    let member = member.options(discarding(Verdict::Block)).build().unwrap();
    let lead = place.agent([("delegate", json!({"agent": "maker", "task": "Make"}))]);
    let lead = lead.sub_agent(member).options(auto).options(discarding(Verdict::Allow));
    let report = lead.build().unwrap().run("Lead").await;
    assert!(place.has("a"));
    assert!(matches!(rules(&report)[..], ["plugin:maker", "plugin:maker", _]), "{report:?}");
}

#[tokio::test]
async fn a_window_of_any_size_holds_a_long_result() {
    struct Vast(Scripted);
    #[async_trait]
    impl Model for Vast {
        fn name(&self) -> &str {
            "vast"
        }

        fn window(&self) -> Option<u64> {
            Some(u64::MAX)
        }

        async fn complete(
            &self,
            request: Request<'_>,
            events: &Events,
        ) -> Result<Reply, models::Error> {
            self.0.complete(request, events).await
        }
    }
    let place = Place::new();
    std::fs::write(place.root.path().join("long"), "many words\n".repeat(200)).unwrap();
    let script = VecDeque::from([("file_read", json!({"path": "long"}))]);
    let agent = place.agent([]).model(Vast(Scripted(script.into(), place.sent.clone())));
    assert_eq!(agent.build().unwrap().run("Read").await.status, Status::Ok);
    assert!(!place.sent().contains("left out here"));
}

#[test]
fn files_only_tighten_a_programs_options_and_flags_replace_them() {
    let (place, mut own) = (Place::new(), Options::default());
    std::fs::write(
        place.root.path().join("toprope.toml"),
        "max_steps = 50\nmax_requests = 5\nprotect = ['b']",
    )
    .unwrap();
    (own.limits.steps, own.limits.requests, own.limits.tool_calls, own.protect) =
        (10, 10, 10, vec!["a".into()]);
    let mut flags = Settings::default();
    flags.run_limits.max_tool_calls = Some(99);
    let config = Config::load(&Environment::default(), place.root.path(), &flags).unwrap();
    let Options { limits, protect, .. } = own.under(&config);
    assert_eq!([limits.steps, limits.requests, limits.tool_calls], [10, 5, 99]);
    assert_eq!(protect, ["a", "b"]);
}
