//! The first two steps alone, for a command that must never start.

use toprope_tools::CancellationToken;
use toprope_types::ToolCall;

use super::Gate;
use super::hooks::Heard;
use super::watch::Trail;
use crate::Outcome;
use crate::outcome::Halt;

impl Gate {
    /// Admits and inspects a call, hooks included, and goes no further. Nothing counts as approved, so
    /// a command that is not refused comes back as pending, with its findings.
    pub async fn inspect_only(&mut self, call: &ToolCall, cancel: &CancellationToken) -> Outcome {
        let (approvals, mut call, mut heard) =
            (std::mem::take(&mut self.approvals), call.clone(), Heard::default());
        let inspected = loop {
            let inspected = async {
                let intent = self.registry.admit(&call)?.intent(self.view())?;
                self.inspect(&call, &intent, &mut Trail::default(), &mut heard, cancel).await
            };
            match inspected.await {
                Err(Halt::Rewritten(arguments)) => call.arguments = arguments,
                inspected => break inspected,
            }
        };
        self.approvals = approvals;
        let outcome = inspected.map_or_else(
            |halt| Outcome::halted(&call.name, halt),
            |()| Outcome { ok: true, ..Outcome::default() },
        );
        heard.add_to(outcome, &call).concealed(|text| self.conceal(text))
    }
}
