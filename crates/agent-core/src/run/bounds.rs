//! Holds a sub-agent to the paths, the rules and the hosts of the options that it was built with.

use toprope_gate::{Moment, Plugin, Ruling, Scene, async_trait};
use toprope_sandbox::View;
use toprope_tools::Registry;
use toprope_types::{Capability, Level, ToolCall, Verdict};
use toprope_validate::{Judgement, Origin, Policy};

use super::Run;
use crate::Options;
use crate::stop::Stop;

pub(super) struct Bounds {
    agent: String,
    policy: Policy,
    /// The caller's. They say what a call would run, so that it is read here as the gate reads it.
    tools: Registry,
    view: View,
    /// The run has one proxy, so its commands get the network only if they may reach all its hosts.
    may_go_online: bool,
}

impl Bounds {
    pub(super) fn new(agent: &str, options: &Options, run: &Run<'_>) -> Result<Self, Stop> {
        let view = run.gate.view();
        let policy = options.policy(view.root(), run.environment)?;
        let policy = policy.in_workspace(|path| view.resolve(path).ok(), Vec::new());
        let policy = policy.added_folders(view.added_folders().map(Into::into).collect());
        let has_hosts =
            run.options.allow_hosts.iter().all(|host| options.allow_hosts.contains(host));
        let (mut tools, may_go_online) = (run.seat.tools.clone(), has_hosts && !options.no_net);
        // The level is the gate's to check, and a grant may raise it.
        tools.set_level(Level::System);
        Ok(Self { agent: agent.to_owned(), policy, tools, view: view.clone(), may_go_online })
    }

    fn of_call(&self, call: &ToolCall) -> Ruling {
        let intent = match self.tools.admit(call).and_then(|call| call.intent(&self.view)) {
            Ok(intent) => intent,
            Err(error) => return Ruling::refuse(error.cause()),
        };
        if !self.may_go_online && intent.capabilities.contains(&Capability::NetEgress) {
            return Ruling::refuse(
                "it may not reach all of the run's hosts. Work without `network`.",
            );
        }
        let of_text = self.policy.inspect(intent.command.as_deref(), []);
        let of_program = intent.argv.iter().map(|argv| self.policy.check_direct(argv));
        ruling(&of_program.fold(of_text, Judgement::and))
    }
}

fn ruling(judgement: &Judgement) -> Ruling {
    let block = judgement.findings().iter().find(|finding| finding.verdict == Verdict::Block);
    block.map(|finding| Ruling::refuse(&finding.message)).unwrap_or_default()
}

#[async_trait]
impl Plugin for Bounds {
    fn name(&self) -> &str {
        &self.agent
    }

    fn hears(&self, moment: Moment<'_>) -> bool {
        match moment {
            Moment::Call(call) => matches!(&*call.call.name, "bash" | "run_code" | "shell_exec"),
            moment => matches!(moment, Moment::Changes(..)),
        }
    }

    async fn rule(&self, moment: Moment<'_>, _: Scene<'_>) -> Ruling {
        match moment {
            Moment::Call(call) => self.of_call(call.call),
            // What depends on the tool that made them is for the run's own policy.
            Moment::Changes(_, changes) => {
                ruling(&self.policy.judge(changes, &Origin::command("").allow_broken_syntax(true)))
            }
            _ => Ruling::default(),
        }
    }
}
