//! Which back end commands run in, and what the user is told about that.

use std::collections::VecDeque;
use std::io;

use toprope_sandbox::{Site, Staging};
use toprope_types::Backend;

use crate::trial::Note;
use crate::{End, Error, Finished, Settings, hints};

#[derive(Debug)]
pub(crate) struct Choice {
    /// The first is in use. Once a command has run there is no other.
    candidates: VecDeque<Backend>,
    /// Why each earlier one was passed over.
    failures: Vec<(Backend, String)>,
    has_run: bool,
    /// What vouches for the first until then.
    note: Option<Note>,
    /// Whether namespaces show a copy of the workspace, and not an overlay.
    copies: bool,
    notices: Vec<String>,
}

impl Choice {
    pub(crate) fn new(settings: &Settings) -> Self {
        let isolating = [Backend::Namespace, Backend::Landlock, Backend::Container];
        let mut candidates: VecDeque<_> = match settings.backend {
            Backend::Auto => isolating.into_iter().chain([Backend::None]).collect(),
            one => [one].into(),
        };
        candidates.retain(|backend| *backend != Backend::None || settings.allow_unsandboxed);
        let (failures, note, notices) = Default::default();
        Self {
            candidates,
            failures,
            has_run: false,
            note,
            copies: settings.copy_workspace,
            notices,
        }
    }

    pub(crate) fn settled(&self) -> Option<Backend> {
        self.candidates.front().copied().filter(|_| self.has_run || self.note.is_some())
    }

    pub(crate) fn has_run(&self) -> bool {
        self.has_run
    }

    /// Whether namespaces come first, and no rule of the run depends on whether they work.
    pub(crate) fn may_trust_note(&self) -> bool {
        self.candidates.front() == Some(&Backend::Namespace) && !self.may_use(Backend::None)
    }

    pub(crate) fn trust(&mut self, note: Note) {
        self.note = Some(note);
    }

    pub(crate) fn may_use(&self, backend: Backend) -> bool {
        self.candidates.contains(&backend)
    }

    pub(crate) fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    pub(crate) fn next(&self) -> Result<(Backend, Staging), Error> {
        match self.candidates.front().copied() {
            None if self.failures.is_empty() => Err(Error::NotAllowed),
            None => Err(Error::Unavailable(self.failures.clone())),
            Some(Backend::Namespace) if !self.copies => Ok((Backend::Namespace, Staging::Overlay)),
            Some(backend @ (Backend::Namespace | Backend::Container)) => {
                Ok((backend, Staging::Copy))
            }
            Some(backend) => Ok((backend, Staging::InPlace)),
        }
    }

    pub(crate) fn pass_over(&mut self, backend: Backend, cause: String) -> Result<(), Error> {
        self.note.take().inspect(Note::remove);
        if self.has_run {
            return Err(Error::Broken(io::Error::other(cause)));
        }
        self.candidates.retain(|other| *other != backend);
        self.failures.push((backend, cause));
        Ok(())
    }

    pub(crate) fn start_copying(&mut self, cause: &str) {
        self.copies = true;
        self.notices
            .push(format!("Commands work on a copy of the workspace, which is slower: {cause}."));
    }

    pub(crate) fn settle(&mut self, backend: Backend, site: &Site, finished: &Finished) {
        if site.staging == Staging::Overlay
            && finished.end != End::Exited(0)
            && finished.output.contains(hints::OVERFLOW)
        {
            self.start_copying("a file has another owner or group, which an overlay cannot change");
        }
        if std::mem::replace(&mut self.has_run, true) {
            return;
        }
        self.candidates.truncate(1);
        if let Some((first, cause)) = self.failures.first() {
            self.notices.push(format!(
                "The sandbox is {backend}, as {first} does not work here: {cause}. See \
                `toprope doctor`."
            ));
        }
        if backend == Backend::None {
            self.notices.push(
                "Commands run with no isolation. What they do outside the workspace is not \
                judged and cannot be undone."
                    .to_owned(),
            );
        }
        if site.staging == Staging::InPlace && !site.masked.is_empty() {
            let names = hints::names(site, site.masked.iter());
            self.notices.push(format!(
                "Commands can read these hidden paths, whose values are only redacted: {names}."
            ));
        }
    }
}
