//! The policy's word on what another agent is about to do by itself. Nothing is changed or stored.

mod command;

use std::path::PathBuf;

use serde_json::json;
use toprope_gate::{Approval, Gate};
use toprope_net::fetch::Fetcher;
use toprope_tools::{Error, Registry, View};
use toprope_types::{
    Capability, Digest, Finding, Globs, Level, Reason, Report, Text, ToolCall, Verdict,
};

use super::Project;
use crate::Checked;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// Advice that holds only for toprope's own tools, and what takes its place.
const OTHER_ADVICE: [(&str, &str); 2] = [
    ("`toprope undo` brings them back", "Nothing can bring them back"),
    (", or pass allow_broken_syntax if it is meant to be broken", ""),
];

/// What another agent is about to do. A path is absolute, or starts at the root.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Deed {
    /// It runs a line for Bash, which starts in this folder.
    Command(String, PathBuf),
    /// It reads, lists or searches this path.
    Read(String),
    /// It gives this path this content.
    Write(String, String),
    /// It edits this path.
    Edit(String, Vec<Replacement>),
    /// It applies this patch.
    Patch(String),
    /// It fetches this URL.
    Fetch(String),
    /// It sends this text to a service on the web.
    Send(String),
    /// It calls the tool of this name, of which nothing else is known.
    Named(String),
}

/// One step of a [`Deed::Edit`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replacement {
    /// The text that goes; empty if that is not known.
    pub old: String,
    /// The text that comes.
    pub new: String,
    /// Whether each occurrence is replaced, and not just the first.
    pub all: bool,
}

fn refusal(rule: &str, message: &str) -> Finding {
    Finding::new(rule, Verdict::Block, Reason::PermissionDenied, message)
}

/// What cannot be judged does not pass.
fn objection(error: impl Into<Error>) -> Finding {
    let error = error.into();
    let unjudged = || {
        let message = format!("This cannot be checked: {}", error.cause());
        Finding::new("schema", Verdict::Block, Reason::InvalidArguments, message)
    };
    error.refusal().cloned().unwrap_or_else(unjudged)
}

impl Project {
    /// Judges `deeds` together. A change to files is staged and judged like any other, and then dropped.
    /// A command is not run, so only its text and the paths in it are. No hook is asked.
    pub async fn review(&self, deeds: &[Deed]) -> Result<Checked, Box<Report>> {
        let mut project = self.clone();
        project.options.hooks.active.clear();
        (project.options.approval, project.approver) = (Approval::default(), None);
        let tools = Registry::new(Level::Write).with_file_tools();
        let gate = project.gate(self.open()?, tools.clone(), &mut Ledger::new(self.events.clone()));
        let (mut gate, mut findings) = (gate?.dry_run(true), Vec::new());
        for deed in deeds {
            findings.extend(self.lacking(deed));
            findings.extend(self.judge(deed, &tools, &mut gate).await?);
        }
        for Finding { message, .. } in &mut findings {
            let concealed = gate.conceal(message);
            *message = OTHER_ADVICE
                .iter()
                .fold(concealed, |text, (ours, theirs)| text.replace(ours, theirs));
        }
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        findings.dedup();
        let verdict = findings.first().map_or(Verdict::Allow, |finding| finding.verdict);
        Ok(Checked { verdict, findings, capabilities: Vec::new(), input: None })
    }

    /// The refusal of a deed that the options rule out, whatever it holds.
    fn lacking(&self, deed: &Deed) -> Option<Finding> {
        let (options, is_read_only) = (&self.options, self.options.approval == Approval::ReadOnly);
        let needed = match deed {
            Deed::Read(_) => return None,
            Deed::Fetch(_) | Deed::Send(_) if options.no_net => return Some(no_network()),
            Deed::Fetch(_) | Deed::Send(_) => Level::Read,
            Deed::Command(..) => Level::Execute,
            _ => Level::Write,
        };
        if is_read_only {
            return Some(refusal(
                "read_only",
                "This workspace is read-only. Describe the change instead.",
            ));
        }
        let held = options.level.filter(|held| *held < needed)?;
        Some(refusal("level", &format!("This needs the level {needed}, and {held} is set.")))
    }

    async fn judge(
        &self,
        deed: &Deed,
        tools: &Registry,
        gate: &mut Gate,
    ) -> Result<Vec<Finding>, Stop> {
        let view = gate.view().clone();
        let sent = |text: &str| {
            gate.policy().inspect_web_request(&[text], &view.secrets()).findings().to_vec()
        };
        let (tool, arguments) = match deed {
            Deed::Command(text, folder) => {
                let (judgement, refusals) = command::judge(text, folder, gate, self);
                let needs_network = judgement.capabilities().any(|it| it == Capability::NetEgress);
                let offline = (needs_network && self.options.no_net).then(no_network);
                let mut findings = [judgement.findings(), &refusals, offline.as_slice()].concat();
                // What it would write is never known.
                findings.retain(|finding| finding.rule != "syntax_unchecked");
                return Ok(findings);
            }
            Deed::Read(path) => {
                let error = view.resolve(path).err().map(Error::from);
                return Ok(error.iter().filter_map(Error::refusal).cloned().collect());
            }
            Deed::Fetch(url) => {
                let error = Fetcher::new(self.options.hosts()?).check(url).err();
                return Ok(error.map(objection).into_iter().chain(sent(url)).collect());
            }
            Deed::Send(text) => return Ok(sent(text)),
            Deed::Named(tool) => return self.by_name(tool).map(Vec::from_iter),
            Deed::Write(path, content) => ("file_write", json!({"path": path, "content": content})),
            Deed::Edit(path, steps) => {
                let (content, is_exact) = edited(&view, path, steps);
                (
                    "file_write",
                    json!({"path": path, "content": content, "allow_broken_syntax": !is_exact}),
                )
            }
            Deed::Patch(patch) => ("apply_patch", json!({"patch": patch})),
        };
        let call = ToolCall::new("", tool, arguments);
        // What the other agent has read is its own affair.
        let intent = tools.admit(&call).and_then(|call| call.intent(&view));
        for path in intent.into_iter().flat_map(|intent| intent.writes) {
            _ = view.read(&path).map(|bytes| gate.mark_read(path, Digest::of(&bytes)));
        }
        let outcome = gate.call(&call, &self.cancel).await;
        let refused =
            outcome.refusal.map(|it| Finding::new(&it.rule, Verdict::Block, it.reason, it.message));
        let failed = outcome.failure.map(|cause| objection(Error::failed(cause)));
        let asked = outcome.pending.into_iter().flat_map(|pending| pending.findings);
        Ok(refused.into_iter().chain(failed).chain(asked).chain(outcome.warnings).collect())
    }

    fn by_name(&self, tool: &str) -> Result<Option<Finding>, Stop> {
        let named = Globs::anywhere(&self.options.approve_tools).map_err(Stop::usage)?;
        let is_mcp = tool.starts_with("mcp_");
        let message = format!(
            "toprope cannot tell what {tool} does. The user can let it pass with `approve_tools`."
        );
        let verdict = if is_mcp { Verdict::Ask } else { Verdict::Block };
        let passes = named.names(tool) || is_mcp && self.options.approval == Approval::Auto;
        Ok((!passes).then(|| Finding::new("tool_name", verdict, Reason::ToolNotFound, message)))
    }
}

fn no_network() -> Finding {
    refusal("network", "The user has turned the network off. Work without it.")
}

/// The file after these `steps`, and whether that is exact. Another agent may match more loosely, so
/// text that has no place here is put at the end, where the rules on additions still see it.
fn edited(view: &View, path: &str, steps: &[Replacement]) -> (String, bool) {
    let bytes = view.resolve(path).and_then(|path| view.read(&path)).unwrap_or_default();
    let plain = |text: &str| text.replace("\r\n", "\n");
    let mut text = Text::decode(&bytes).map(|text| plain(text.as_str())).unwrap_or_default();
    let mut is_exact = true;
    for step in steps {
        let (old, new) = (plain(&step.old), plain(&step.new));
        let count = if old.is_empty() { 0 } else { text.matches(&old).count() };
        let count = if step.all { count } else { count.min(1) };
        let fits = (text.len() + count.saturating_mul(new.len())) as u64 <= View::MAX_READ_BYTES;
        if count > 0 && fits {
            text = text.replacen(&old, &new, count);
        } else if text.is_empty() {
            text = new;
        } else {
            (text, is_exact) = (format!("{text}\n{new}"), false);
        }
    }
    (text, is_exact)
}
