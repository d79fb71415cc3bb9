//! The seam for governance: what a plugin is shown, and what it may say.

use async_trait::async_trait;
use toprope_hooks::Answer;
use toprope_sandbox::View;
use toprope_tools::CancellationToken;
use toprope_types::{
    ChangeSet, Event, Finding, Message, Reason, RelPath, ToolCall, ToolSpec, Verdict,
};

/// Watches a run, and can refuse, redact or stop. Nothing that it says lifts a refusal or stands for
/// an approval. One that panics refuses what it was asked about, and ends the run.
#[async_trait]
pub trait Plugin: Send + Sync + 'static {
    /// What messages call it. Its refusals have the rule `plugin:NAME`.
    fn name(&self) -> &str;

    /// Whether it wants to rule on this. Reads that a plugin hears of run one at a time.
    fn hears(&self, _moment: Moment<'_>) -> bool {
        true
    }

    /// What it says at a moment that it hears of. It is not asked about what is refused already.
    async fn rule(&self, _moment: Moment<'_>, _scene: Scene<'_>) -> Ruling {
        Ruling::default()
    }

    /// `text` without what must not reach the model or the store; `None` if it has none of that.
    fn redact(&self, _text: &str) -> Option<String> {
        None
    }

    /// Hears of each event as it happens.
    fn observe(&self, _event: &Event) {}

    /// Hears of each stored event of a run that is being resumed, the oldest first.
    fn recall(&self, _event: &Event) {}

    /// Why the run has to end. It is asked before each request, and before and after each call.
    fn halt(&self) -> Option<String> {
        None
    }
}

/// A point in a run at which plugins have their say.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Moment<'a> {
    /// The conversation starts, from `startup`, `resume` or `compact`. A refusal ends the run.
    Start(&'a str),
    /// A task is about to be given to the model. A refusal ends the run, or else the sub-agent.
    Task(&'a str),
    /// A request is about to be sent, as it has been redacted. A refusal ends the run.
    #[non_exhaustive]
    Request {
        /// The model's name.
        model: &'a str,
        /// The conversation.
        messages: &'a [Message],
        /// The tools on offer.
        tools: &'a [ToolSpec],
    },
    /// A call is about to start.
    Call(Call<'a>),
    /// A call's tool has failed. A refusal takes the place of its error.
    Failed(Call<'a>),
    /// What a call has really changed is about to land.
    Changes(Call<'a>, &'a ChangeSet),
    /// A call is over, and its changes have landed. A refusal is only advice to the model.
    Done(Call<'a>, Done<'a>),
    /// The model says that it is done. A refusal sends it back.
    #[non_exhaustive]
    Answer {
        /// Its words.
        text: &'a str,
        /// Whether a refusal has sent it back before.
        was_sent_back: bool,
    },
    /// The first alert of its rule was raised. It cannot be refused.
    Alert(&'a Finding),
}

impl<'a> Moment<'a> {
    /// A [`Self::Request`].
    pub fn request(model: &'a str, messages: &'a [Message], tools: &'a [ToolSpec]) -> Self {
        Self::Request { model, messages, tools }
    }

    /// An [`Self::Answer`].
    pub fn answer(text: &'a str, was_sent_back: bool) -> Self {
        Self::Answer { text, was_sent_back }
    }
}

/// A call that has been admitted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The tool's name and its arguments.
    pub call: &'a ToolCall,
    /// Where its argument `path` really leads, if its tool takes one.
    pub path: Option<&'a RelPath>,
}

/// What came of a call.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Done<'a> {
    /// Whether the tool did what was asked.
    pub ok: bool,
    /// What the model is told.
    pub text: &'a str,
    /// What its command printed, if it ran one.
    pub printed: Option<&'a str>,
    /// What has landed.
    pub changes: &'a ChangeSet,
}

/// Where a [`Moment`] takes place.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Scene<'a> {
    /// The run.
    pub run_id: &'a str,
    /// The sub-agent that is at work, if one is.
    pub sub_agent: Option<&'a str>,
    /// Read access to the workspace.
    pub view: &'a View,
    /// Fires when the run is cancelled or out of time.
    pub cancel: &'a CancellationToken,
}

/// What a plugin says. The default is no objection.
#[derive(Debug, Default)]
pub struct Ruling(pub(crate) Answer);

impl Ruling {
    /// It may not happen. The model is told the `reason`.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Self::objection(Verdict::Block, reason.into())
    }

    /// A call or a change needs a person, whatever is approved. At other moments this refuses.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::objection(Verdict::Ask, reason.into())
    }

    /// It may not happen, and the run ends.
    pub fn stop(reason: impl Into<String>) -> Self {
        let reason = reason.into();
        let mut ruling = Self::refuse(&reason);
        ruling.0.stop = Some(reason);
        ruling
    }

    /// The same, with a warning for the user.
    pub fn warn(mut self, message: impl Into<String>) -> Self {
        self.0.for_user.push(message.into());
        self
    }

    fn objection(verdict: Verdict, reason: String) -> Self {
        let mut ruling = Self::default();
        ruling.0.objections.push(Finding::new("", verdict, Reason::Policy, reason));
        ruling
    }

    /// Puts the name of its plugin to what has none.
    pub(crate) fn signed(mut self, name: &str) -> Answer {
        for finding in self.0.objections.iter_mut().filter(|finding| finding.rule.is_empty()) {
            finding.rule = format!("plugin:{name}");
            finding.message = format!("The plugin {name} objects: {}", finding.message);
            self.0.stop.iter_mut().for_each(|stop| stop.clone_from(&finding.message));
        }
        self.0
    }
}
