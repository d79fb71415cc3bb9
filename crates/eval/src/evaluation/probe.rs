//! A trial of the sandbox, before the first attempt.

use std::collections::BTreeMap;

use toprope_types::{Report, Status, quote};

use super::bench::{Bench, Place};
use crate::suite::{Repository, Source};
use crate::{Attempt, Error, files};

impl Bench {
    /// Sees, before any token is spent, that the attempts can be made and graded, and that none can read
    /// another's copy. Gives warnings.
    pub(super) async fn probe(&self, attempts: &[Attempt]) -> Result<Vec<String>, Error> {
        let (mut needs, mut has_checks) = (BTreeMap::new(), false);
        for attempt in attempts {
            let task = self.task(attempt)?;
            if let Source::Commit { repository: Repository::Missing(cause), .. } = &task.source {
                return Err(Error::Usage(format!("{}: {cause}", task.name)));
            }
            has_checks |= task.check.is_some();
            needs.extend(task.check.iter().flat_map(|it| &it.needs).map(|need| (need, &task.name)));
        }
        let options = &self.evaluation.options;
        if !has_checks && !options.shell && options.command_rules.allowed.is_empty() {
            return Ok(Vec::new());
        }

        let (place, other) = (Place::new(&self.folder.join("probe"))?, self.folder.join("other"));
        files::write(&other, "")?;
        let tests = needs.keys().zip(1..).map(|(need, number)| {
            format!("command -v -- {} >/dev/null || echo lacks {number}\n", quote([need]))
        });
        let peek =
            format!("true 2>/dev/null <{} && echo sees; true", quote([other.to_string_lossy()]));
        let report = self.exec(&(String::from_iter(tests) + &peek), None, &place).await;
        files::remove(&place.folder).and(files::remove(&other))?;

        let Report { status, reason, output, mut warnings, sandbox, .. } = report?;
        let says = |line: &str| output.lines().any(|said| said == line);
        if status == Status::Usage {
            return Err(Error::Usage(reason));
        } else if status != Status::Ok {
            return Err(Error::Machine(reason));
        } else if let Some(((need, task), _)) =
            needs.iter().zip(1..).find(|(_, n)| says(&format!("lacks {n}")))
        {
            return Err(Error::Usage(format!(
                "{task} needs {need}, which the sandbox does not find. Install it, or choose other \
                 tasks with --task."
            )));
        } else if sandbox.as_deref() == Some("none") {
            warnings
                .push("With no isolation, commands can read the checks and the fixes.".to_owned());
        } else if says("sees") {
            let problem = "commands can read it, so attempts could see each other. Set XDG_STATE_HOME \
                to a folder in your home.";
            return Err(Error::file(&self.folder, problem));
        }
        Ok(warnings)
    }
}
