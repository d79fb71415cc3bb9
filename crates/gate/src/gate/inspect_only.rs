//! The first two steps alone, for a command that must never start.

use toprope_tools::CancellationToken;
use toprope_types::ToolCall;

use super::{Gate, Passage};
use crate::Outcome;
use crate::contain::intent_of;
use crate::outcome::Halt;

impl Gate {
    /// Admits and inspects a call, hooks included, and goes no further. Nothing counts as approved, so
    /// a command that is not refused comes back as pending, with its findings.
    pub async fn inspect_only(&mut self, call: &ToolCall, cancel: &CancellationToken) -> Outcome {
        let (approval, approver) = (std::mem::take(&mut self.approval), self.approver.take());
        let (named, mut passage) = (std::mem::take(&mut self.named), Passage::new(call, None));
        let inspected = loop {
            let inspected = async {
                let intent = intent_of(&self.admit(&passage.call)?, self.view())?;
                self.inspect(&intent, &mut passage, cancel).await
            };
            match inspected.await {
                Err(Halt::Rewritten(arguments)) => passage.call.arguments = arguments,
                inspected => break inspected,
            }
        };
        (self.approval, self.approver, self.named) = (approval, approver, named);
        self.close_request("it was only inspected");
        let Passage { call, heard, .. } = passage;
        let outcome = inspected.map_or_else(
            |halt| Outcome::halted(&call.name, halt),
            |()| Outcome { ok: true, ..Outcome::default() },
        );
        heard.add_to(outcome, &call).concealed(|text| self.conceal(text))
    }
}
