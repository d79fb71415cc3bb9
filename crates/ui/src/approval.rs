//! The words for an approval: what is asked, and what was decided.

use toprope_types::{Decision, Finding, Pending};

use crate::screen::{Style, diff_style, inert, plain, quoted};

/// All that one decision is about, for another program to show.
pub fn question(pending: &Pending) -> String {
    inert(&plain(describe(pending)))
}

/// What a decision would give.
pub(crate) fn needs(pending: &Pending) -> String {
    let capabilities: Vec<_> = pending.capabilities.iter().map(ToString::to_string).collect();
    match pending.permission {
        Some(permission) => format!("a grant of {permission}"),
        None if capabilities.is_empty() => "a person's approval".to_owned(),
        None => capabilities.join(", "),
    }
}

/// All that a decision is about, uncut.
pub(crate) fn describe(pending: &Pending) -> Vec<(Style, String)> {
    [asked(pending), quoted(&pending.diff, usize::MAX, diff_style), found(pending)].concat()
}

/// The part of that before its diff.
pub(crate) fn asked(pending: &Pending) -> Vec<(Style, String)> {
    let Pending { tool, command, variables, justification, .. } = pending;
    let of =
        pending.agent.as_ref().map(|agent| format!(" of the agent {agent}")).unwrap_or_default();
    let mut lines = vec![(Style::Bold, format!("{tool}{of} needs {}:", needs(pending)))];
    if !justification.is_empty() {
        let said = format!("the model says: {}", justification.replace('\n', " ⏎ "));
        lines.push((Style::Dim, format!("  {said}")));
    }
    lines.extend(
        command
            .iter()
            .flat_map(|command| quoted(&format!("$ {command}"), usize::MAX, |_| Style::Bold)),
    );
    if !variables.is_empty() {
        lines.push((Style::Plain, format!("  with your variables {}", variables.join(", "))));
    }
    lines.extend(
        pending.hosts.iter().map(|hosts| (Style::Plain, format!("  with the network, to {hosts}"))),
    );
    lines.extend(pending.request.iter().flat_map(|it| quoted(it, usize::MAX, |_| Style::Bold)));
    lines.extend(pending.caveat.iter().map(|caveat| (Style::Yellow, format!("  {caveat}"))));
    lines
}

/// And the part after.
pub(crate) fn found(pending: &Pending) -> Vec<(Style, String)> {
    let finding =
        |it: &Finding| (Style::Yellow, format!("  {} ({}): {}", it.verdict, it.rule, it.message));
    pending.findings.iter().map(finding).collect()
}

/// What a yes would do.
pub(crate) fn verb(pending: &Pending) -> &'static str {
    match pending.permission {
        Some(_) => "Grant",
        None if pending.diff.is_empty() => "Run",
        None => "Apply",
    }
}

/// What was decided, and by whom.
pub(crate) fn answer(decision: &Decision) -> String {
    let answer = match (decision.approved, decision.always) {
        (true, true) => "approved for the whole run",
        (true, false) => "approved",
        (false, _) => "denied",
    };
    format!("{answer} by {}", decision.person.by)
}

/// The same, with the person's reason.
pub(crate) fn answer_with_reason(decision: &Decision) -> String {
    let reason = decision.reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
    answer(decision) + &reason
}
