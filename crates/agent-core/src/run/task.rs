//! Giving the model a task: the first of a run, or one that it is resumed with.

use toprope_types::{Message, Role};

use super::Run;
use super::progress::Tries;
use crate::alarm::Alarm;
use crate::prompt;
use crate::stop::Stop;

impl Run<'_> {
    pub(super) async fn begin(&mut self, task: &str) -> Result<(), Stop> {
        self.gate.begin_task(task);
        self.budget.renew();
        (self.progress.tries, self.ledger.alarm) = (Tries::default(), Alarm::default());
        let added = match self.submit(task).await? {
            Ok(added) => added,
            Err(objection) => {
                self.progress.tasks.pop_front();
                return self.save().and(Err(objection));
            }
        };
        if self.gate.conceal(task) != task {
            let warning =
                "The task holds what looks like a key, and is sent to the model as it is.";
            self.ledger.warn(warning.to_owned());
        }
        if self.progress.history.is_empty() {
            let check = self.verify().await?;
            let files = self.first_files(task, check.as_ref());
            let parts = [files, std::mem::take(&mut self.progress.notes), added].concat();
            let schema = self.schema.as_ref().map(|schema| &schema.source);
            let (gate, ledger) = (&mut self.gate, &mut *self.ledger);
            self.progress.history =
                prompt::opening(task, parts, check, (self.options, schema), gate, ledger);
        } else {
            let parts = [std::mem::take(&mut self.progress.notes), added].concat();
            self.progress
                .history
                .push(Message::new(Role::User, prompt::with_task(parts, task).join("\n\n")));
        }
        self.progress.tasks.pop_front();
        self.save()
    }
}
