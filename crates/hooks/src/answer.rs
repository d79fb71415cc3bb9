//! What the hooks of one event said, taken together.

use std::path::Path;

use serde_json::Value;
use toprope_types::{Finding, Reason, Secrets, Verdict, excerpt};

use crate::reply::Reply;
use crate::{Hook, Subject};

/// The most that is kept of one text of a hook.
const MAX_TEXT_BYTES: usize = 10_000;

/// The most texts of each kind that are kept for one event.
const MAX_TEXTS: usize = 10;

/// What hooks said. All text is free of secrets. Their `allow` is no more than silence.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Answer {
    /// Each `ask` and `block`, with those of guards that failed.
    pub objections: Vec<Finding>,
    /// Why the run has to end, if a hook said `continue: false`.
    pub stop: Option<String>,
    /// Context for the model.
    pub for_model: Vec<String>,
    /// Messages for the user, and failures that block nothing.
    pub for_user: Vec<String>,
    /// The changes to the call's arguments that hooks ask for.
    pub rewrites: Vec<Rewrite>,
}

/// A hook's `updatedInput`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rewrite {
    /// The hook's settings file and line, and its command.
    pub hook: (String, String),
    /// The call's new arguments, under our names.
    pub arguments: String,
}

fn push<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_TEXTS && !list.contains(&item) {
        list.push(item);
    }
}

impl Answer {
    /// Whether what the hooks were asked about may not happen.
    pub fn blocks(&self) -> bool {
        self.objections.iter().any(|finding| finding.verdict == Verdict::Block)
    }

    /// Adds what other hooks said.
    pub fn merge(&mut self, other: Self) {
        fn join<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
            more.retain(|item| !list.contains(item));
            list.append(&mut more);
        }
        join(&mut self.objections, other.objections);
        join(&mut self.for_model, other.for_model);
        join(&mut self.for_user, other.for_user);
        self.rewrites.extend(other.rewrites);
        self.stop = self.stop.take().or(other.stop);
    }

    pub(crate) fn add(
        &mut self,
        hook: &Hook,
        subject: &Subject<'_>,
        reply: Reply,
        root: &Path,
        secrets: &Secrets,
    ) {
        let clean = |text: &str| excerpt(&secrets.redact(text), MAX_TEXT_BYTES).into_owned();
        let on = subject.title().map(|title| format!(" on {title}")).unwrap_or_default();
        let who = format!("The {} hook {}{on}", hook.event, hook.name);
        let said = |verb: &str, reason: &str| match reason {
            "" => format!("{who} {verb}, and gave no reason."),
            reason => format!("{who} {verb}: {}", clean(reason)),
        };
        let mut objections = Vec::new();
        if let Some(reason) = &reply.stop {
            let message = said("ended the run", reason);
            objections.extend(hook.event.is_guard().then(|| (Verdict::Block, message.clone())));
            self.stop.get_or_insert(message);
        }
        objections.extend(reply.objection.as_ref().map(|(verdict, reason)| {
            (
                *verdict,
                said(
                    if *verdict == Verdict::Ask { "asks for a person" } else { "objects" },
                    reason,
                ),
            )
        }));
        let is_blocked = objections.iter().any(|(verdict, _)| *verdict == Verdict::Block);
        if let Some(failure) = reply.failure.as_ref().filter(|_| !is_blocked) {
            let printed = match reply.stderr.as_str() {
                "" => String::new(),
                stderr => format!(" It printed: {}", clean(stderr)),
            };
            let message =
                format!("{who} {failure}. The user can mend it: see {}.{printed}", hook.source);
            match hook.event.is_guard() && !hook.fails_open {
                true => objections.push((Verdict::Block, message)),
                false => push(&mut self.for_user, message),
            }
        }
        match reply.updated_input.map(|input| subject.rewritten(hook, &input, root)) {
            Some(Ok(Some(arguments))) if reply.failure.is_none() => self.rewrites.push(Rewrite {
                hook: (hook.source.clone(), hook.command()),
                arguments: Value::Object(arguments).to_string(),
            }),
            Some(Err(key)) if hook.event.is_guard() => {
                let advice = "which this call cannot take. Use bash, file_write or file_edit";
                objections
                    .push((Verdict::Block, format!("{who} changes `{}`, {advice}.", clean(&key))));
            }
            _ => {}
        }
        for (verdict, message) in objections {
            let finding = Finding::new(&hook.rule(), verdict, Reason::Hook, message);
            // A block is never crowded out.
            match verdict == Verdict::Block && !self.blocks() {
                true => self.objections.insert(0, finding),
                false => push(&mut self.objections, finding),
            }
        }
        reply.for_model.iter().for_each(|text| push(&mut self.for_model, said("says", text)));
        reply.for_user.iter().for_each(|text| push(&mut self.for_user, said("says", text)));
    }
}
