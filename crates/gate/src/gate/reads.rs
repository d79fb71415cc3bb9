//! Reads that run at once. Only their third step is early: each call still takes its turn through
//! all five, and finds its tool's work done or under way.

use std::collections::VecDeque;

use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;
use toprope_sandbox::Stage;
use toprope_tools::{Admitted, CancellationToken, Context, Error, Output, Seen};
use toprope_types::{Capability, Event, ToolCall, Verdict};

use super::Gate;
use crate::contain::intent_of;
use crate::outcome::cancelled;

/// The most that run at once.
const MAX_READS: usize = 8;

/// Those that have begun and have not had their turn, in order. Dropping one cancels it.
#[derive(Default)]
pub(super) struct Reads(VecDeque<Read>);

pub(super) struct Read {
    call: ToolCall,
    work: JoinHandle<(Result<Output, Error>, Stage, Seen)>,
    _cancel: DropGuard,
}

impl Reads {
    /// The work of `call`, whose turn it is. Those before it have been refused after all.
    pub(super) fn take(&mut self, call: &ToolCall) -> Option<Read> {
        let place = self.0.iter().position(|read| read.call == *call);
        self.0.drain(..place.unwrap_or(self.0.len()));
        self.0.pop_front()
    }
}

impl Read {
    pub(super) async fn finish(self, seen: &mut Seen) -> Result<(Output, Stage), Error> {
        let (output, stage, shown) =
            self.work.await.map_err(|error| Error::failed(format!("the tool failed: {error}")))?;
        seen.merge(shown);
        Ok((output?, stage))
    }
}

impl Gate {
    /// Starts the first of these `calls` together, up to one that does more than read or that anyone
    /// has to be asked about. They have to be the next that come to the gate.
    pub fn start_reads(&mut self, calls: &[ToolCall], cancel: &CancellationToken) {
        let is_under_way = self.reads.0.iter().any(|read| Some(&read.call) == calls.first());
        if calls.len() < 2 || is_under_way || self.mark.is_some() {
            return;
        }
        let ready = calls.iter().take(MAX_READS).map_while(|call| self.plain_read(call));
        let ready = Vec::from_iter(ready);
        if ready.len() < 2 {
            return;
        }
        self.events.emit(&Event::ReadsStarted { calls: calls[..ready.len()].to_vec() });
        if self.check_saved().is_ok() {
            let reads = calls.iter().zip(ready).map(|(call, tool)| self.start(call, tool, cancel));
            self.reads = Reads(reads.collect());
        }
    }

    /// The call, if its first two steps will pass it with no question.
    fn plain_read(&self, call: &ToolCall) -> Option<Admitted> {
        let admitted = self.registry.admit(call).ok().filter(Admitted::is_concurrent)?;
        let intent = intent_of(&admitted, self.view()).ok()?;
        // Brings the known secrets up to date, as the second step does.
        self.view().secrets();
        let judgement = self.judge_intent(call, &intent);
        let is_free = |one: Capability| {
            matches!(one, Capability::FsRead | Capability::NetEgress) && self.approval.covers(one)
        };
        let is_plain = intent.writes.is_empty()
            && intent.permission.is_none()
            && intent.caveat.is_none()
            && !self.is_guarded(call)
            && intent.capabilities.iter().copied().chain(judgement.capabilities()).all(is_free)
            && judgement.findings().iter().all(|finding| finding.verdict < Verdict::Ask)
            && self.check_not_denied(&call.digest().to_string()).is_ok()
            && !self.replayed.reads.contains(&call.id);
        is_plain.then_some(admitted)
    }

    /// On a thread of its own, since file work blocks.
    fn start(&self, call: &ToolCall, admitted: Admitted, cancel: &CancellationToken) -> Read {
        let (mut stage, mut seen) = (self.workspace.stage(), Seen::default());
        let (cancel, runtime) = (cancel.child_token(), tokio::runtime::Handle::current());
        let _cancel = cancel.clone().drop_guard();
        let work = tokio::task::spawn_blocking(move || {
            let run = admitted.run(Context::new(&mut stage, &mut seen, &cancel));
            let output = runtime.block_on(cancel.run_until_cancelled(run));
            (output.unwrap_or_else(|| Err(cancelled())), stage, seen)
        });
        Read { call: call.clone(), work, _cancel }
    }
}
