//! A conversation's events as updates of a session, and its approvals as requests for permission.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentChunk, Cost, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate, UsageUpdate,
};
use serde_json::json;
use toprope_agent_core::{Approver, CancellationToken, Meter, async_trait};
use toprope_types::{Consent, Event, Events, Pending, ToolCall};

use crate::calls::{Call, fenced};

/// How often a running command's output is sent.
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Reporter(Arc<Mutex<State>>);

struct State {
    editor: ConnectionTo<Client>,
    root: PathBuf,
    id: SessionId,
    window: Option<u64>,
    meter: Meter,
    /// Stops the latest turn; `None` before the first.
    stop: Option<CancellationToken>,
    /// Remarks from before the first turn, which are sent when it begins.
    held: Vec<String>,
    /// The open calls. The last is in the gate, and each other waits for a sub-agent.
    calls: Vec<Call>,
    /// How many calls the session has had.
    count: u64,
    /// Whether the reply that is under way has been sent as it came.
    has_streamed: bool,
    /// Whether a timer will send a command's latest output.
    is_timed: bool,
}

impl Reporter {
    pub(crate) fn new(editor: ConnectionTo<Client>, root: PathBuf) -> Self {
        let (window, meter, stop, held, calls, count, has_streamed, is_timed) = Default::default();
        let id = SessionId::new("");
        let state = State {
            editor,
            root,
            id,
            window,
            meter,
            stop,
            held,
            calls,
            count,
            has_streamed,
            is_timed,
        };
        Self(Arc::new(state.into()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn attach(&self, id: SessionId, window: Option<u64>) {
        let mut state = self.state();
        (state.id, state.window) = (id, window);
    }

    pub(crate) fn id(&self) -> SessionId {
        self.state().id.clone()
    }

    pub(crate) fn send(&self, update: SessionUpdate) {
        self.state().send(update);
    }

    /// Words of toprope's own.
    pub(crate) fn remark(&self, text: &str) {
        self.state().remark(text);
    }

    pub(crate) fn begin_turn(&self, stop: CancellationToken) {
        let mut state = self.state();
        state.stop = Some(stop);
        std::mem::take(&mut state.held).iter().for_each(|text| state.remark(text));
    }

    pub(crate) fn events(&self) -> Events {
        let reporter = self.clone();
        Events::new(move |event| {
            let mut state = reporter.state();
            state.show(event);
            if matches!(event, Event::CommandOutput { .. })
                && !std::mem::replace(&mut state.is_timed, true)
            {
                tokio::spawn(reporter.clone().send_output_soon());
            }
        })
    }

    async fn send_output_soon(self) {
        tokio::time::sleep(INTERVAL).await;
        let mut state = self.state();
        state.is_timed = false;
        if let Some(update) = state.calls.last_mut().and_then(Call::progress) {
            state.send(SessionUpdate::ToolCallUpdate(update));
        }
    }

    /// Tells a stored event again.
    pub(crate) fn replay(&self, event: &Event) {
        let mut state = self.state();
        match event {
            Event::Task { text } => {
                state.send(SessionUpdate::UserMessageChunk(ContentChunk::new(text.into())))
            }
            Event::Warning { .. } | Event::Alert(_) | Event::Retry { .. } => {}
            _ => state.show(event),
        }
    }
}

impl State {
    /// An editor that has gone ends the connection, and that stops the turn.
    fn send(&self, update: SessionUpdate) {
        _ = self.editor.send_notification(SessionNotification::new(self.id.clone(), update));
    }

    fn say(&self, text: &str) {
        if !text.is_empty() {
            self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
        }
    }

    fn remark(&mut self, text: &str) {
        match self.stop {
            Some(_) => self.say(&format!("\n\n{}\n\n", fenced("", text))),
            None => self.held.push(text.to_owned()),
        }
    }

    fn begin(&mut self, call: &ToolCall) {
        self.count += 1;
        let (call, announcement) = Call::begin(self.count, call, &self.root);
        self.calls.push(call);
        self.send(SessionUpdate::ToolCall(announcement));
    }

    fn end(&mut self, ok: bool, text: &str) {
        if let Some(call) = self.calls.pop() {
            self.send(SessionUpdate::ToolCallUpdate(call.end(ok, text)));
        }
    }

    fn show(&mut self, event: &Event) {
        let is_own = !self.meter.is_delegated();
        self.meter.note(event);
        match (event, self.calls.last_mut()) {
            (Event::TextDelta { text }, _) if is_own => {
                self.has_streamed = true;
                self.say(text);
            }
            (Event::Request { .. }, _) => self.has_streamed = false,
            (Event::Reply { text, .. }, _) if is_own && !self.has_streamed => self.say(text),
            (Event::ToolCall(call), _) => self.begin(call),
            (Event::CommandOutput { text }, Some(call)) => call.print(text),
            (Event::Staged { files, is_whole }, Some(call)) => {
                call.stage(files, *is_whole, &self.root)
            }
            (Event::Landed { diff, .. }, Some(call)) => call.land(diff),
            (Event::Landed { diff, .. }, None) => self.say(&format!("{}\n", fenced("diff", diff))),
            (Event::ToolResult { ok, text, .. }, _) => self.end(*ok, text),
            (Event::VerifyStarted { command }, _) => {
                self.begin(&ToolCall::new("", "verify", json!({"command": command})))
            }
            (Event::VerifyFinished { passed, output }, _) => self.end(*passed, output),
            (Event::RunEnded { .. } | Event::RunResumed { .. }, _) => {
                (0..self.calls.len()).for_each(|_| self.end(false, "The run was stopped here."))
            }
            (Event::Warning { message }, _) => self.remark(&format!("warning: {message}")),
            (Event::Alert(alert), _) => {
                self.remark(&format!("alert ({}): {}", alert.rule, alert.message))
            }
            (Event::Retry { cause, .. }, _) => self.remark(&format!("retry: {cause}")),
            _ => {}
        }
        if let (Event::Reply { .. } | Event::Compacted { .. }, Some(window)) = (event, self.window)
        {
            let cost = self.meter.usage.cost_usd.map(|dollars| Cost::new(dollars, "USD"));
            self.send(SessionUpdate::UsageUpdate(
                UsageUpdate::new(self.meter.context, window).cost(cost),
            ));
        }
    }
}

#[async_trait]
impl Approver for Reporter {
    async fn decide(&self, pending: &Pending) -> Option<Consent> {
        let always =
            pending.lasting().map(|what| format!("Always allow {what} in this conversation"));
        let options = [
            Some(PermissionOption::new("once", "Allow", PermissionOptionKind::AllowOnce)),
            always.map(|name| {
                PermissionOption::new("always", name, PermissionOptionKind::AllowAlways)
            }),
            Some(PermissionOption::new("reject", "Reject", PermissionOptionKind::RejectOnce)),
        ];
        let asked = {
            let mut state = self.state();
            let call = state.calls.last_mut()?.question(pending);
            let options = options.into_iter().flatten().collect();
            state.editor.send_request(RequestPermissionRequest::new(
                state.id.clone(),
                call,
                options,
            ))
        };
        let answer = asked.block_task().await.ok()?;
        let state = self.state();
        let RequestPermissionOutcome::Selected(selected) = answer.outcome else {
            state.stop.as_ref()?.cancel();
            return None;
        };
        state.send(SessionUpdate::ToolCallUpdate(state.calls.last()?.go_on()));
        Some(match &*selected.option_id.to_string() {
            "once" => Consent::Once,
            "always" if pending.lasting().is_some() => Consent::Always,
            _ => Consent::Denied(None),
        })
    }
}
