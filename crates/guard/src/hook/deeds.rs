//! From other agents' tools and arguments to what they do.

use std::path::Path;

use serde_json::Value;
use toprope_agent_core::{Deed, Replacement};
use toprope_types::{excerpt, quote};

use super::{Unreadable, unreadable};

/// Tools that keep notes, talk to the user, or start an agent whose own calls come as events.
const HARMLESS: &str = "TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskOutput TaskStop \
    BashOutput KillShell KillBash LSP SlashCommand SendMessage StructuredOutput ListMcpResourcesTool \
    TeamCreate TeamDelete CronList EnterPlanMode ExitPlanMode AskUserQuestion Skill ToolSearch update_plan \
    request_user_input spawn_agent wait_agent close_agent write_todos ask_user activate_skill \
    enter_plan_mode exit_plan_mode ask_followup_question attempt_completion update_todo_list switch_mode";

const PATHS: &[&str] =
    &["file_path", "path", "absolute_path", "notebook_path", "dir_path", "target_file"];
const PATTERNS: &[&str] = &["glob", "include", "include_pattern", "file_pattern", "paths"];
const OLD: &[&str] = &["old_string", "old_str", "search"];
const NEW: &[&str] = &["new_string", "new_str", "replace", "content", "new_source", "insert_text"];

const PATCH_START: &str = "*** Begin Patch";
const PATCH_END: &str = "*** End Patch";

/// A call's arguments, with the folder that its relative paths start in.
struct Arguments<'a> {
    tool: &'a str,
    input: &'a Value,
    folder: &'a Path,
}

/// What a call of `tool` would do, if its relative paths start in `folder`.
pub(super) fn of(tool: &str, input: &Value, folder: &Path) -> Result<Vec<Deed>, Unreadable> {
    let call = Arguments { tool, input, folder };
    let family = match tool {
        "read_many_files" | "list_code_definition_names" => "file_search",
        "NotebookRead" | "view_image" => "file_read",
        "local_shell" | "shell_command" | "shell_exec" | "Monitor" => "bash",
        _ => toprope_hooks::own_names(tool).next().unwrap_or(tool),
    };
    if HARMLESS.split_whitespace().any(|name| name == tool) || family == "delegate" {
        return Ok(Vec::new());
    } else if !(input.is_object() || input.is_string() && family == "apply_patch") {
        return Err(call.lacks("arguments"));
    }
    let each = |deed: &dyn Fn(String) -> Deed| match call.paths(PATHS)? {
        paths if paths.is_empty() => Err(call.lacks("path")),
        paths => Ok(paths.into_iter().map(deed).collect()),
    };
    match family {
        "bash" => call.command(),
        "file_read" => each(&Deed::Read),
        "file_edit" if input["command"] == "view" => each(&Deed::Read),
        "file_list" | "file_search" => call.searched(),
        "file_edit" if tool == "delete_file" => each(&|path| {
            Deed::Patch(format!("{PATCH_START}\n*** Delete File: {path}\n{PATCH_END}"))
        }),
        "file_edit" if input["file_text"].is_null() => {
            let steps = call.replacements()?;
            each(&|path| Deed::Edit(path, steps.clone()))
        }
        "file_write" | "file_edit" => {
            let content = call.text(&["content", "file_text"], "content")?;
            each(&|path| Deed::Write(path, content.to_owned()))
        }
        "apply_patch" => {
            let patch = input
                .as_str()
                .map_or_else(|| call.text(&["command", "patch", "input"], "patch"), Ok)?;
            Ok(vec![patch_in(folder, patch)])
        }
        "fetch_url" => {
            let asked = call.text(&["url", "prompt"], "URL")?;
            let urls = asked
                .split_whitespace()
                .filter(|word| input["url"].is_string() || word.contains("://"));
            Ok(urls
                .map(|url| Deed::Fetch(url.to_owned()))
                .chain([Deed::Send(asked.to_owned())])
                .collect())
        }
        "web_search" => Ok(vec![Deed::Send(call.text(&["query"], "query")?.to_owned())]),
        _ => Ok(vec![Deed::Named(excerpt(tool, 200).into_owned())]),
    }
}

impl<'a> Arguments<'a> {
    fn lacks(&self, what: &str) -> Unreadable {
        unreadable(format!("its call of {} has no {what}", excerpt(self.tool, 80)))
    }

    fn text(&self, keys: &[&str], what: &str) -> Result<&'a str, Unreadable> {
        keys.iter().find_map(|key| self.input[key].as_str()).ok_or_else(|| self.lacks(what))
    }

    /// All that any of `keys` holds, made absolute.
    fn paths(&self, keys: &[&str]) -> Result<Vec<String>, Unreadable> {
        let values = keys.iter().map(|key| &self.input[key]).filter(|value| !value.is_null());
        let values = values
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |all| all));
        values
            .map(|path| {
                path.as_str()
                    .map(|path| within(self.folder, path))
                    .ok_or_else(|| self.lacks("path that is text"))
            })
            .collect()
    }

    /// A pattern counts as the path that it spells without its stars.
    fn searched(&self) -> Result<Vec<Deed>, Unreadable> {
        let patterns =
            self.paths(PATTERNS)?.into_iter().map(|it| it.replace("**/", "").replace('*', ""));
        let mut paths = self.paths(PATHS)?;
        paths.extend(paths.is_empty().then(|| within(self.folder, ".")));
        Ok(paths.into_iter().chain(patterns).map(Deed::Read).collect())
    }

    fn command(&self) -> Result<Vec<Deed>, Unreadable> {
        let given = ["command", "cmd", "argv"]
            .map(|key| &self.input[key])
            .into_iter()
            .filter(|it| !it.is_null());
        let folder = self
            .text(&["workdir", "cwd", "dir_path", "directory"], "")
            .map_or(self.folder.into(), |it| self.folder.join(it));
        let mut deeds = Vec::new();
        for command in given {
            let words = command
                .as_array()
                .and_then(|all| all.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
            let line = command.as_str().map(str::to_owned).or(words.as_ref().map(quote));
            let line = line.ok_or_else(|| self.lacks("command that is text"))?;
            // A patch may come as a command, which the agent then applies itself.
            let raw = words.map_or(line.clone(), |words| words.join("\n"));
            let patch = raw.find(PATCH_START).filter(|start| raw[..*start].contains("apply_patch"));
            deeds.extend(patch.map(|start| {
                let end = raw
                    .rfind(PATCH_END)
                    .filter(|end| *end > start)
                    .map_or(raw.len(), |end| end + PATCH_END.len());
                let entered =
                    raw[..start].rsplit_once("cd ").and_then(|(_, rest)| rest.split_once("&&"));
                let below = entered.map_or("", |(name, _)| name.trim().trim_matches(['"', '\'']));
                patch_in(&folder.join(below), &raw[start..end])
            }));
            deeds.push(Deed::Command(line, folder.clone()));
        }
        if deeds.is_empty() { Err(self.lacks("command")) } else { Ok(deeds) }
    }

    fn replacements(&self) -> Result<Vec<Replacement>, Unreadable> {
        if let Some(diff) = self.input["diff"].as_str() {
            return Ok(blocks(diff));
        }
        let edits = self.input["edits"].as_array().or(self.input["operations"].as_array());
        let step = |input: &Value| {
            let (edit, mut step) = (Arguments { input, ..*self }, Replacement::default());
            let is_deletion = input["edit_mode"] == "delete";
            step.new = edit
                .text(NEW, "new text")
                .or_else(|error| is_deletion.then_some("").ok_or(error))?
                .to_owned();
            step.old = edit
                .text(OLD, "")
                .ok()
                .filter(|_| input["use_regex"] != true)
                .unwrap_or_default()
                .to_owned();
            step.all = input["replace_all"] == true
                || input["allow_multiple"] == true
                || input["search"].is_string()
                || input["expected_replacements"].as_u64() > Some(1);
            Ok(step)
        };
        edits.map_or(std::slice::from_ref(self.input), |edits| edits).iter().map(step).collect()
    }
}

fn within(folder: &Path, path: &str) -> String {
    if path.starts_with('~') {
        path.to_owned()
    } else {
        folder.join(path).to_string_lossy().into_owned()
    }
}

/// `patch`, with each of its paths made absolute.
fn patch_in(folder: &Path, patch: &str) -> Deed {
    let line = |line: &str| {
        let header = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "]
            .into_iter()
            .find_map(|header| Some((header, line.trim().strip_prefix(header)?)));
        header.map_or(line.to_owned(), |(header, path)| {
            format!("{header}{}", within(folder, path.trim()))
        })
    };
    Deed::Patch(Vec::from_iter(patch.lines().map(line)).join("\n"))
}

/// The steps of a diff of SEARCH and REPLACE blocks. Any other diff is all new text.
fn blocks(diff: &str) -> Vec<Replacement> {
    let step = |block: &str| {
        let (old, new) = block.split_once("\n=======")?;
        let old = old
            .split_once("\n-------")
            .filter(|(head, _)| head.contains(":start_line:"))
            .map_or(old, |(_, old)| old);
        let text = |part: &str| {
            part.trim_start_matches('\r')
                .strip_prefix('\n')
                .unwrap_or(part)
                .trim_end_matches('\r')
                .to_owned()
        };
        let mut step = Replacement::default();
        (step.old, step.new) = (text(old), text(new.split_once("\n>>>>>>> REPLACE")?.0));
        Some(step)
    };
    let steps = diff.split("<<<<<<< SEARCH").skip(1).map(step).collect::<Option<Vec<_>>>();
    steps.filter(|steps| !steps.is_empty()).unwrap_or_else(|| {
        let mut all = Replacement::default();
        all.new = diff.to_owned();
        vec![all]
    })
}
