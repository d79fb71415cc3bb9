//! What a hook is told, in the words that its script expects.

mod rewrite;

use std::path::Path;

use serde_json::{Map, Value, json};
use toprope_types::{Change, ChangeKind, Entry, EntryKind, Finding, RelPath, ToolCall, quote};

use crate::Hook;
use crate::names::{self, Family};

type Fields = Map<String, Value>;

/// One thing that hooks are told of.
#[derive(Clone, Debug)]
pub struct Subject<'a> {
    about: About<'a>,
    /// The event's own fields.
    fields: Fields,
}

#[derive(Clone, Debug)]
enum About<'a> {
    Run { source: Option<&'a str> },
    Alert { rule: &'a str },
    Call { call: &'a ToolCall, path: Option<&'a RelPath> },
    File { call: &'a ToolCall, change: &'a Change, is_named: bool, is_in_git: bool },
}

fn fields(value: Value) -> Fields {
    if let Value::Object(fields) = value { fields } else { Fields::new() }
}

fn arguments(call: &ToolCall) -> Fields {
    let mut arguments: Fields = serde_json::from_str(&call.arguments).unwrap_or_default();
    arguments.retain(|_, value| !value.is_null());
    // The registry accepts a list that a model has put in quotes.
    if let Some(argv) = arguments.get_mut("argv")
        && let Some(words) = argv.as_str().and_then(|text| serde_json::from_str(text).ok())
    {
        *argv = words;
    }
    arguments
}

impl<'a> Subject<'a> {
    /// The start of a run. `source` is what matchers test, such as `startup`.
    pub fn session(source: &'a str) -> Self {
        Self {
            about: About::Run { source: Some(source) },
            fields: fields(json!({"source": source})),
        }
    }

    /// The user's task.
    pub fn prompt(prompt: &str) -> Self {
        Self { about: About::Run { source: None }, fields: fields(json!({"prompt": prompt})) }
    }

    /// The model's last word, and whether a hook has sent it back before.
    pub fn stop(answer: &str, was_sent_back: bool) -> Self {
        let told = json!({"stop_hook_active": was_sent_back, "last_assistant_message": answer});
        Self { about: About::Run { source: None }, fields: fields(told) }
    }

    /// An alert. Matchers test its rule.
    pub fn alert(finding: &'a Finding) -> Self {
        let Finding { rule, verdict, reason, message, .. } = finding;
        let told = json!({
            "type": "alert", "rule": rule, "verdict": verdict, "reason": reason, "message": message,
        });
        Self { about: About::Alert { rule }, fields: fields(told) }
    }

    /// An admitted call. `path` is where its argument of that name leads.
    pub fn call(call: &'a ToolCall, path: Option<&'a RelPath>) -> Self {
        Self { about: About::Call { call, path }, fields: Fields::new() }
    }

    /// A file that `call` changed. `named` is the `path` of its [`Self::call`].
    pub fn file(call: &'a ToolCall, change: &'a Change, named: Option<&RelPath>) -> Self {
        let is_named = named == Some(&change.path);
        Self {
            about: About::File { call, change, is_named, is_in_git: false },
            fields: Fields::new(),
        }
    }

    /// What `call` put into git's index or a commit, and not into the working tree.
    pub fn in_git(call: &'a ToolCall, change: &'a Change) -> Self {
        let about = About::File { call, change, is_named: false, is_in_git: true };
        Self { about, fields: Fields::new() }
    }

    /// Whether it is a call that edits the file it names. That file stands for it, so hooks are told
    /// of such a call only if they are not told of the file.
    pub fn is_an_edit(&self) -> bool {
        matches!(self.about, About::Call { call, path: Some(_) }
            if Family::EDITING.contains(&Family::of(&call.name)))
    }

    /// The same, with what came of the call.
    pub fn with_response(mut self, response: Value) -> Self {
        self.fields.insert("tool_response".into(), response);
        self
    }

    /// What to call it in a message.
    pub(crate) fn title(&self) -> Option<String> {
        match self.about {
            About::Run { .. } => None,
            About::Alert { rule } => Some(rule.to_owned()),
            About::Call { call, path } => {
                Some(path.map_or_else(|| call.name.clone(), |path| format!("{} {path}", call.name)))
            }
            About::File { change, .. } => Some(change.path.to_string()),
        }
    }

    /// `None` unless `hook` is for this; else the tool's name for it, which is empty outside a call.
    ///
    /// A hook that names an editing tool hears of files and not of calls, so it hears of each once.
    pub(crate) fn name_for(&self, hook: &Hook) -> Option<&'a str> {
        let (names, command, path) = match self.about {
            About::Run { source } => {
                return source.is_none_or(|source| hook.matcher.matches(source)).then_some("");
            }
            About::Alert { rule } => return hook.matcher.matches(rule).then_some(""),
            About::Call { call, path } => {
                let family = Family::of(&call.name);
                let is_edit = Family::EDITING.contains(&family);
                if is_edit && !hook.matcher.is_for_all() {
                    return None;
                }
                let families = if is_edit { editing(family) } else { vec![acts_as(call)] };
                let mut names = family.names(&call.name, hook.dialect);
                names.extend(names::names_of(&families, &call.name, hook.dialect));
                (names, hook.condition.as_ref().and_then(|_| command_of(call)), path)
            }
            About::File { call, change, .. } => {
                let is_edit = change.kind() == ChangeKind::Modified && call.name != "file_write";
                let families = editing(if is_edit { Family::Edit } else { Family::Write });
                (names::names_of(&families, "", hook.dialect), None, Some(&change.path))
            }
        };
        let is_met = hook.condition.as_ref().is_none_or(|condition| {
            names.contains(&condition.tool.as_str()) && condition.is_met(command.as_deref(), path)
        });
        hook.matcher.pick(names).filter(|_| is_met)
    }

    /// The event's fields, for a hook that knows the tool as `name`.
    pub(crate) fn payload(&self, name: &str, root: &Path) -> Fields {
        let mut payload = self.fields.clone();
        if let About::Call { call, .. } | About::File { call, .. } = self.about {
            let input = self.input(name, root);
            payload.extend(fields(json!({
                "tool_name": name, "tool": name, "toprope_tool": call.name, "tool_use_id": call.id,
                "tool_input": input, "input": input, "parameters": input,
            })));
        }
        payload
    }

    /// The arguments, under our names and those of other agents.
    fn input(&self, name: &str, root: &Path) -> Fields {
        let (mut input, path) = match self.about {
            About::Run { .. } | About::Alert { .. } => return Fields::new(),
            About::Call { call, path } => {
                let mut input = arguments(call);
                let alias = match acts_as(call) {
                    Family::Search => input.get("query").map(|text| ("pattern", text.clone())),
                    Family::Command => command_of(call).map(|text| ("command", text.into())),
                    Family::Patch => input.get("patch").map(|patch| ("command", patch.clone())),
                    Family::Write => input.get("content").map(|text| ("new_string", text.clone())),
                    Family::List => {
                        Some(("pattern", input.get("glob").cloned().unwrap_or("**/*".into())))
                    }
                    _ => None,
                };
                input.extend(alias.map(|(key, value)| (key.to_owned(), value)));
                (input, path)
            }
            About::File { call, change, is_named, is_in_git } => {
                let mut input = describe(change);
                input.extend(is_in_git.then(|| ("in_git".to_owned(), true.into())));
                input.extend(arguments(call).into_iter().filter(|_| is_named));
                let edit =
                    json!({"old_string": input["old_string"], "new_string": input["new_string"]});
                input.insert("edits".into(), json!([edit]));
                if Family::of(name) == Family::Patch {
                    let patch = patch(change, &input);
                    input.extend(fields(json!({"patch": patch, "command": patch})));
                }
                (input, Some(&change.path))
            }
        };
        if let Some(path) = path.map(|path| path.absolute(root).to_string_lossy().into_owned()) {
            input.extend(fields(json!({"path": path, "file_path": path})));
        }
        input
    }
}

/// The family whose job a call does: `context_request` either reads or searches.
fn acts_as(call: &ToolCall) -> Family {
    let is_given = |name: &str| {
        arguments(call)
            .get(name)
            .and_then(Value::as_str)
            .is_some_and(|text| !text.trim().is_empty())
    };
    match call.name.as_str() {
        "context_request" if is_given("path") => Family::Read,
        "context_request" => Family::Search,
        name => Family::of(name),
    }
}

/// The editing families, `first` first.
fn editing(first: Family) -> Vec<Family> {
    [first].into_iter().chain(Family::EDITING.into_iter().filter(|other| *other != first)).collect()
}

/// What a command tool runs, as a line for the shell.
fn command_of(call: &ToolCall) -> Option<String> {
    let arguments = arguments(call);
    let text = |key| arguments.get(key).and_then(Value::as_str);
    match (Family::of(&call.name), text("language"), arguments.get("argv")) {
        (Family::Command, _, Some(argv)) => {
            Some(quote(argv.as_array()?.iter().filter_map(Value::as_str)))
        }
        (Family::Command, Some("bash" | "sh" | "shell"), _) => text("code").map(str::to_owned),
        (Family::Command, Some(language), _) => Some(quote([language, "-c", text("code")?])),
        (Family::Command, ..) => text("command").map(str::to_owned),
        _ => None,
    }
}

/// The same change for a script that reads patches.
fn patch(change: &Change, input: &Fields) -> String {
    let lines = |sign: char, key: &str| -> String {
        let text = input.get(key).and_then(Value::as_str).unwrap_or_default();
        text.lines().map(|line| format!("{sign}{line}\n")).collect()
    };
    let (path, old, new) = (&change.path, lines('-', "old_string"), lines('+', "new_string"));
    let section = match change.kind() {
        ChangeKind::Added => format!("Add File: {path}\n{new}"),
        ChangeKind::Deleted => format!("Delete File: {path}\n"),
        _ => format!("Update File: {path}\n@@\n{old}{new}"),
    };
    format!("*** Begin Patch\n*** {section}*** End Patch\n")
}

/// A change as both a write and an edit. The edit spans its first changed line to its last.
fn describe(change: &Change) -> Fields {
    fn text(entry: Option<&Entry>) -> &str {
        entry.and_then(|entry| entry.text.as_deref()).unwrap_or_default()
    }
    let (before, after) = (text(change.before.as_ref()), text(change.after.as_ref()));
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[head..], &new[head..]);
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let [old, new] = [old, new].map(|lines| lines[..lines.len() - tail].concat());
    let mut input = fields(json!({
        "change": change.kind(), "content": after, "old_string": old, "new_string": new,
    }));
    input.extend(change.after.as_ref().and_then(|entry| match &entry.kind {
        EntryKind::Symlink(target) => Some(("symlink".into(), target.to_string_lossy().into())),
        EntryKind::File if entry.text.is_none() => Some(("content_omitted".into(), true.into())),
        _ => None,
    }));
    input
}
