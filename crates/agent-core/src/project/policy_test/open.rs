//! The routes that no guard covers.

use std::path::PathBuf;

use toprope_config::Action;
use toprope_hooks::HookEvent;
use toprope_sandbox::{Presence, View};
use toprope_types::{Backend, RelPath, Verdict};
use toprope_validate::usual_verdict;

use super::Row;
use super::routes::Target;
use crate::Options;

/// Whether the settings let commands read this hidden file.
pub(super) fn lets_commands_read(
    exposed: &[PathBuf],
    backend: Option<&Backend>,
    target: &Target,
) -> bool {
    matches!(backend, Some(Backend::Landlock | Backend::None))
        || exposed.iter().any(|path| target.absolute.starts_with(path))
}

/// `unmatched` are the warnings about matchers.
pub(super) fn routes(
    options: &Options,
    view: &View,
    backend: Option<Backend>,
    unmatched: Vec<String>,
) -> Vec<String> {
    let (hooks, mut open) = (&options.hooks, Vec::new());
    if backend == Some(Backend::None) {
        open.push(
            "There is no sandbox: commands can read, change and reach whatever you can.".to_owned(),
        );
    }
    if let Some(backend @ (Backend::Landlock | Backend::None)) = backend {
        open.push(format!("Under --sandbox {backend}, commands can read hidden files. Their values are only redacted."));
    }
    open.extend(
        options
            .expose
            .iter()
            .map(|path| format!("Commands can read {}, which is exposed.", path.display())),
    );
    open.extend(
        options
            .add_dirs
            .iter()
            .map(|path| format!("{} is added, and allow_write is not about it.", path.display())),
    );
    let has_git = RelPath::new(".git").is_ok_and(|git| view.presence(&git) != Presence::Absent);
    if has_git && !view.hidden_files().is_empty() {
        open.push("If a hidden file was ever committed, commands can read it from git.".to_owned());
    }
    for (rule, verdict) in
        options.rules.verdicts.iter().filter(|(_, verdict)| **verdict <= Verdict::Warn)
    {
        let is_softer = usual_verdict(rule).is_some_and(|usual| usual > *verdict);
        open.extend(
            is_softer.then(|| format!("The rule {rule} is set to {verdict}, so it stops nothing.")),
        );
    }
    for hook in &hooks.untrusted {
        open.push(format!(
            "The {} hook {} does not run, as the folder is not trusted. Run `toprope trust`.",
            hook.event, hook.name
        ));
    }
    for hook in hooks.active.iter().filter(|hook| hook.event.is_guard()) {
        let name = &hook.name;
        open.extend(hook.fails_open.then(|| {
            format!("The hook {name} opts out of blocking: when it crashes or hangs, all passes.")
        }));
        if hook.event == HookEvent::PreToolUse && hook.watches("file_read") {
            open.push(format!(
                "The hook {name} is not told which files a search, a command or the first prompt reads. \
                 To hide a file, use .topropeignore."
            ));
        }
    }
    if hooks.active.iter().any(|hook| hook.event == HookEvent::PreToolUse && hook.watches("bash")) {
        open.push(
            "Hooks are told a command's text, and not that of the scripts it starts.".to_owned(),
        );
    }
    open.extend(hooks.left_out.iter().cloned().chain(unmatched));
    open.push(
        "What may change can run later outside the sandbox, in your build or in a hook.".to_owned(),
    );
    open
}

/// A warning if guards stop every write, which cases that expect a refusal cannot tell.
pub(super) fn nothing_passes(rows: &[Row]) -> Option<String> {
    let mut writes =
        rows.iter().filter(|row| row.test.action == Action::Write).flat_map(|row| &row.cells);
    let passes = writes.any(|cell| cell.verdict.is_some_and(|verdict| verdict < Verdict::Block));
    (!passes).then(|| "No write got through. Add a [[policy.test]] for one that should.".to_owned())
}

/// A warning for the user's own rules that no case has shown at work.
pub(super) fn untried_rules(options: &Options, rows: &[Row]) -> Option<String> {
    let has_fired = |name: &&String| {
        rows.iter().flat_map(|row| &row.cells).any(|cell| cell.rule.as_ref() == Some(name))
    };
    let untried: Vec<_> =
        options.rules.own.keys().filter(|name| !has_fired(name)).map(String::as_str).collect();
    (!untried.is_empty()).then(|| {
        format!(
            "No case shows these rules at work: {}. Add a [[policy.test]] for each.",
            untried.join(", ")
        )
    })
}
