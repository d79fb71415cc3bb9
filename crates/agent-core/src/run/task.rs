//! Giving the model a task: the first of a run, or one that it is resumed with.

use std::mem::take;

use toprope_types::{Level, Message, Role};

use super::Run;
use super::progress::Tries;
use crate::prompt;
use crate::stop::Stop;
use crate::verify::Verified;

impl Run<'_> {
    pub(super) async fn begin(&mut self, task: &str) -> Result<(), Stop> {
        self.gate.begin_task(task);
        self.budget.renew();
        self.progress.tries = Tries::default();
        let added = match self.submit(task).await? {
            Ok(added) => added,
            Err(objection) => {
                self.progress.tasks.pop_front();
                return self.save().and(Err(objection));
            }
        };
        if self.gate.conceal(task) != self.ledger.plugins.redact(task) {
            let warning =
                "The task holds what looks like a key, and is sent to the model as it is.";
            self.ledger.warn(warning.to_owned());
        }
        self.progress.brief.add_task(task);
        let text = match self.progress.history.is_empty() {
            true => self.open(task, added).await?,
            false => {
                let after =
                    Vec::from_iter(self.progress.is_planning.then(|| prompt::PLAN.to_owned()));
                let files = self.mentioned_files(task);
                prompt::with_task(
                    [files, take(&mut self.progress.notes), added].concat(),
                    task,
                    after,
                )
            }
        };
        let mut message = Message::new(Role::User, text);
        message.images = take(&mut self.progress.images);
        self.progress.history.push(message);
        self.progress.tasks.pop_front();
        self.save()
    }

    /// Starts the history with the instructions.
    pub(super) fn instruct(&mut self) {
        let guide = self.progress.brief.guides.of_root(&mut self.gate, self.ledger);
        let skills = self
            .seat
            .tools
            .level_of("skill")
            .and(self.skills.listing(self.seat.gauge.usable() / 8));
        let skills = skills.map(|listing| self.gate.conceal(&listing));
        let own =
            self.seat.profile.definition.instructions.as_ref().map(|it| self.gate.conceal(it));
        let opening = prompt::opening(own.as_deref(), self);
        let parts = Vec::from_iter([opening].into_iter().chain(skills).chain(guide));
        self.progress.history.push(Message::new(Role::System, parts.join("\n\n")));
        // To read a guide is not to work where its imports are.
        self.gate.take_shown();
    }

    /// Starts the history, and gives the text of the first message.
    async fn open(&mut self, task: &str, from_hooks: Vec<String>) -> Result<String, Stop> {
        let check = self.verify().await?;
        self.instruct();
        let files = [self.mentioned_files(task), self.first_files(task, check.as_ref())].concat();
        self.enter_folders(Vec::new());
        let mut before = [files, take(&mut self.progress.notes), from_hooks].concat();
        let mut after = prompt::terms(self);
        if let Some(Verified { passed, observation }) = check {
            before.push(self.fitted(format!("{observation}\n{}", prompt::CHECKED_AGAIN)));
            let may_write = self.options.level([]).min(self.seat.ceiling) >= Level::Write;
            after.extend((!passed && may_write).then(|| prompt::CALL_A_TOOL.to_owned()));
        }
        Ok(prompt::with_task(before, task, after))
    }
}
