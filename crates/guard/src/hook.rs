//! Another agent's PreToolUse event, and the answer in the form that it obeys.

mod deeds;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toprope_agent_core::{Checked, Deed};
use toprope_types::{Verdict, excerpt, without_dots};
use toprope_ui::inert;

/// The most findings that an answer tells.
const TOLD: usize = 5;

/// Why an event cannot be judged. Its call has to be blocked.
#[derive(Debug, thiserror::Error)]
#[error("the event cannot be understood: {0}.")]
pub struct Unreadable(String);

fn unreadable(cause: impl Into<String>) -> Unreadable {
    Unreadable(cause.into())
}

/// Who has sent an event, as far as that changes the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sender {
    /// Claude Code, the only one that is known to ask a person when a hook says so.
    Claude,
    /// Codex, which would take `ask` for a failure and run the call.
    Codex,
    Gemini,
    /// toprope, whose gate has judged the call.
    Own,
    Other,
}

/// A call that Claude Code, Codex, Gemini CLI or Bob Shell is about to make.
#[derive(Debug)]
pub struct HookEvent {
    sender: Sender,
    folder: Option<PathBuf>,
    /// Where the agent keeps its plans, its memory and long results.
    own_folders: Vec<PathBuf>,
    /// An event may have the name and the arguments under several keys. Each counts.
    tools: Vec<String>,
    inputs: Vec<Value>,
}

/// What the hook prints, and how it exits.
#[derive(Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// Whether it exits with 2, which stops the call in every agent.
    pub blocks: bool,
    /// For standard output: JSON, or nothing.
    pub json: String,
    /// For standard error.
    pub words: String,
}

impl Reply {
    /// Blocks the call for this `cause`.
    pub fn block(cause: impl ToString) -> Self {
        let words = format!("toprope blocks this call: {}", inert(&cause.to_string()));
        Self { blocks: true, words, ..Self::default() }
    }
}

impl HookEvent {
    /// Reads the JSON that a hook gets on standard input.
    pub fn read(text: &str) -> Result<Self, Unreadable> {
        let event: Value =
            text.parse().map_err(|error| unreadable(format!("it is not JSON ({error})")))?;
        let all = |keys: &[&str]| {
            let mut values = Vec::from_iter(
                keys.iter().map(|key| &event[key]).filter(|it| !it.is_null()).cloned(),
            );
            values.dedup();
            values
        };
        let names = all(&["hook_event_name", "event"]);
        if let Some(other) =
            names.iter().find(|name| *name != "PreToolUse" && *name != "BeforeTool")
        {
            return Err(unreadable(format!(
                "it is {}, not PreToolUse or BeforeTool",
                excerpt(&other.to_string(), 80)
            )));
        }
        let tools =
            all(&["tool_name", "tool"]).into_iter().map(|name| Some(name.as_str()?.to_owned()));
        let tools = tools.collect::<Option<Vec<_>>>().filter(|tools| !tools.is_empty());
        let tools = tools.ok_or_else(|| unreadable("it names no tool"))?;
        // Some agents pass the arguments on as the model wrote them.
        let decoded =
            |input: Value| input.as_str().and_then(|text| text.parse().ok()).unwrap_or(input);
        let inputs =
            Vec::from_iter(all(&["tool_input", "input", "parameters"]).into_iter().map(decoded));
        let has = |key: &str| !event[key].is_null();
        let sender = match event["hook_event_name"].as_str() {
            _ if has("toprope_tool") => Sender::Own,
            _ if has("turn_id") => Sender::Codex,
            Some("BeforeTool") => Sender::Gemini,
            Some(_) if has("tool_input") && !has("tool") => Sender::Claude,
            _ => Sender::Other,
        };
        let folder = event["cwd"].as_str().map(PathBuf::from).filter(|folder| folder.is_absolute());
        // Claude Code's is HOME/.claude/projects/PROJECT/SESSION.jsonl.
        let project = event["transcript_path"].as_str().and_then(|path| Path::new(path).parent());
        let own_folders = project.and_then(|project| {
            let projects = project
                .parent()
                .filter(|it| it.ends_with("projects") && sender == Sender::Claude)?;
            Some(vec![project.to_owned(), projects.with_file_name("plans")])
        });
        Ok(Self { sender, folder, own_folders: own_folders.unwrap_or_default(), tools, inputs })
    }

    /// The folder that the agent is in, if it says.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// What the call would do in the workspace at `root`; nothing if its tool has no effect there.
    pub fn deeds(&self, root: &Path) -> Result<Vec<Deed>, Unreadable> {
        let (mut all, none) = (Vec::new(), [Value::Null]);
        let inputs = if self.inputs.is_empty() { &none[..] } else { &self.inputs };
        for tool in self.tools.iter().filter(|_| self.sender != Sender::Own) {
            for input in inputs {
                all.extend(deeds::of(tool, input, self.folder().unwrap_or(root))?);
            }
        }
        all.retain(|deed| match deed {
            Deed::Read(path) | Deed::Write(path, _) | Deed::Edit(path, _) => {
                let path = without_dots(path.as_ref());
                !self.own_folders.iter().any(|own| path.starts_with(own) && !path.starts_with(root))
            }
            _ => true,
        });
        Ok(all)
    }

    /// The answer for what the policy has said. It never approves: the agent's own rules still hold.
    /// Unless `may_ask`, what needs a person is blocked.
    pub fn reply(&self, checked: &Checked, may_ask: bool) -> Reply {
        let findings = checked.findings.iter().filter(|finding| finding.verdict == checked.verdict);
        let told = findings.take(TOLD).map(|it| format!("(rule {}) {}", it.rule, it.message));
        let told = inert(&Vec::from_iter(told).join("\n"));
        let words = format!("toprope: {told}");
        let specific = |mut fields: Value| {
            fields["hookEventName"] = "PreToolUse".into();
            json!({"hookSpecificOutput": fields})
        };
        let json = match (checked.verdict, self.sender) {
            (Verdict::Allow, _) => return Reply::default(),
            (Verdict::Warn, Sender::Claude | Sender::Codex) => {
                specific(json!({"additionalContext": words}))
            }
            (Verdict::Warn, Sender::Gemini) => json!({"systemMessage": words}),
            (Verdict::Warn, _) => return Reply { words, ..Reply::default() },
            (Verdict::Ask, Sender::Claude) if may_ask => {
                specific(json!({"permissionDecision": "ask", "permissionDecisionReason": words}))
            }
            (Verdict::Ask, _) => {
                return Reply::block(format!("{told}\nThis needs a person. Leave it to the user."));
            }
            _ => return Reply::block(told),
        };
        Reply { json: json.to_string(), ..Reply::default() }
    }
}
