//! Takes a hook's `updatedInput` back into the call's own arguments.

use std::path::Path;

use serde_json::Value;
use toprope_types::quote;

use super::{About, Fields, Subject, arguments};
use crate::Hook;

impl Subject<'_> {
    /// The call's arguments with a hook's changes: `None` if it made none, and an error that names a
    /// key whose change this call cannot take.
    pub(crate) fn rewritten(
        &self,
        hook: &Hook,
        updated: &Fields,
        root: &Path,
    ) -> Result<Option<Fields>, String> {
        let sent = self.input(self.name_for(hook).unwrap_or_default(), root);
        let mut changed = updated.iter().filter(|(key, value)| {
            sent.get(*key) != Some(value)
                && !matches!(key.as_str(), "description" | "run_in_background")
        });
        let call = match self.about {
            About::Call { call, .. } | About::File { call, is_named: true, .. } => call,
            _ => return changed.next().map_or(Ok(None), |(key, _)| Err(key.clone())),
        };
        let (before, mut after) = (arguments(call), arguments(call));
        for (key, value) in changed {
            let (own, value) = match (call.name.as_str(), key.as_str()) {
                (_, "file_path") if sent.contains_key("path") => ("path", value.clone()),
                ("file_write", "new_string") => ("content", value.clone()),
                ("file_list", "pattern") => ("glob", value.clone()),
                ("context_request", "pattern") => ("query", value.clone()),
                ("apply_patch", "command") => ("patch", value.clone()),
                ("shell_exec", "command") => ("argv", words(value).ok_or(key)?),
                ("run_code", "command") if sent.get("code") == sent.get(key) => {
                    ("code", value.clone())
                }
                _ if sent.contains_key(key) && !before.contains_key(key) && key != "path" => {
                    return Err(key.clone());
                }
                _ => (key.as_str(), value.clone()),
            };
            after.insert(own.to_owned(), value);
        }
        Ok((after != before).then_some(after))
    }
}

/// The words of a command that needs no shell.
fn words(command: &Value) -> Option<Value> {
    let (command, is_syntax) = (command.as_str()?, |c| "|&;<>$`\n".contains(c));
    let words = shlex::split(command)?;
    (!command.contains(is_syntax) || quote(&words) == command).then(|| words.into())
}
