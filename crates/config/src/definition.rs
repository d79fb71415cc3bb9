//! An agent as Markdown: front matter, then its instructions.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toprope_syntax::FrontMatter;
use toprope_types::{Globs, Level};

use crate::layer::{Keys, keys_of, typed};
use crate::{Error, RunLimitSettings, file, problem};

/// The keys of the front matter, besides those of the limits.
const KEYS: &[&str] = &[
    "name",
    "description",
    "model",
    "tools",
    "disallowed_tools",
    "level",
    "limits",
    "output_schema",
    "diff",
];

/// Another agent's names for its own models, which mean nothing to a provider.
const ALIASES: &[&str] = &["inherit", "haiku", "sonnet", "opus"];

/// With no front matter, so many lines are searched for fields that were meant as that.
const HEAD_LINES: usize = 20;

/// What an agent is for, and how it is narrowed. It never gives a run more than its options do.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Definition {
    /// What `--agent` and `delegate` call it.
    pub name: String,
    /// When to hand it a task.
    pub description: String,
    /// What takes the place of the coding agent's instructions.
    pub instructions: Option<String>,
    /// Its model, as `PROVIDER/NAME`; if `None`, the run's.
    pub model: Option<String>,
    /// Globs of the only tools that it may hold.
    pub tools: Option<Vec<String>>,
    /// Globs of tools that it may not hold.
    pub disallowed_tools: Vec<String>,
    /// The highest level that it may hold.
    pub level: Option<Level>,
    /// Those of its run or, as a sub-agent, of its share of one.
    pub limits: RunLimitSettings,
    /// A JSON Schema that its answer must fit.
    pub output_schema: Option<Value>,
    /// Whether, as a sub-agent, it is shown the diff of the run so far.
    pub diff: bool,
    /// The files that it was read from.
    pub(crate) files: Vec<PathBuf>,
}

impl Definition {
    /// The name of the default agent.
    pub const CODING: &str = "coding";

    /// One that narrows nothing.
    pub fn new(name: &str, description: &str) -> Self {
        Self { name: name.to_owned(), description: description.to_owned(), ..Self::default() }
    }

    /// The explorer and the reviewer.
    pub fn built_in() -> Vec<Self> {
        let texts = [include_str!("agents/explorer.md"), include_str!("agents/reviewer.md")];
        texts.into_iter().filter_map(|text| Self::parse(text, Path::new("")).ok()).collect()
    }

    /// Reads a file of at most 1 MiB, in any common encoding. With no `name` field, it has the file's.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = file::with_line_feeds(&file::read_text(path, file::MAX_BYTES)?);
        Self::parse(&text, path).map_err(|problem| Error::File { path: path.to_owned(), problem })
    }

    fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let FrontMatter { fields, body, .. } = FrontMatter::of(text);
        if fields.is_empty() && body.starts_with("---") && body.len() == text.trim_start().len() {
            return Err("its front matter never ends. Close it with a line of `---`.".to_owned());
        }
        check_head(&text[..text.len() - body.len()], body, &fields)?;
        let (mut definition, mut limits) = (Self::default(), Keys::new());
        definition.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        definition.files.push(path.to_owned());
        definition.instructions = Some(body.trim().to_owned()).filter(|text| !text.is_empty());
        for (key, value) in fields {
            definition
                .set(&key, value, path, &mut limits)
                .map_err(|problem| format!("`{key}` {problem}"))?;
        }
        if definition.description.is_empty() {
            let first =
                body.lines().map(|it| it.trim_matches(['#', ' '])).find(|it| !it.is_empty());
            first
                .ok_or("it says nothing. Write the agent's instructions in it.")?
                .clone_into(&mut definition.description);
        }
        if definition.name.len() > 64 || definition.name.contains(char::is_control) {
            return Err(
                "its name is over 64 bytes, or is not plain. Give it a short `name`.".to_owned()
            );
        }
        Ok(Self { limits: typed(&limits), ..definition })
    }

    /// A key that is not known is an error, since it may have been meant to narrow.
    fn set(
        &mut self,
        key: &str,
        value: Value,
        path: &Path,
        limits: &mut Keys,
    ) -> Result<(), String> {
        match (&*spelled(key), value) {
            ("name", value) => self.name = words(&value)?,
            ("description", value) => self.description = words(&value)?,
            ("model", value) => {
                self.model = Some(words(&value)?).filter(|name| !ALIASES.contains(&&**name))
            }
            ("tools", value) => self.tools = Some(tools(&value)?),
            ("disallowed_tools", value) => self.disallowed_tools = tools(&value)?,
            ("level", value) => {
                self.level = Some(words(&value)?.to_lowercase().parse().map_err(unusable)?)
            }
            ("diff", value) => self.diff = value.as_bool().ok_or("must be true or false.")?,
            ("output_schema", schema @ Value::Object(_)) => self.output_schema = Some(schema),
            ("output_schema", value) => {
                let file = path.with_file_name(
                    value.as_str().ok_or("must be a table or a file's name.")?.trim(),
                );
                let text = file::read_if_present(&file).map_err(unusable)?;
                let text =
                    text.ok_or_else(|| format!("names {}, which is no file.", file.display()))?;
                self.output_schema = Some(text.parse().map_err(unusable)?);
                self.files.push(file);
            }
            ("limits", Value::Object(table)) => {
                for (key, value) in table {
                    add_limit(&spelled(&key), value, limits)
                        .map_err(|problem| format!("`{key}` {problem}"))?;
                }
            }
            ("limits", _) => return Err("must be a table, such as {max_steps: 20}.".to_owned()),
            ("color", _) => {}
            (key, value) => add_limit(key, value, limits)?,
        }
        Ok(())
    }
}

/// Refuses a line that narrows and has not become a field: one that is indented, doubled, or outside
/// the front matter at the top.
fn check_head(head: &str, body: &str, fields: &Keys) -> Result<(), String> {
    let lines =
        head.lines().chain(body.lines().take(if head.trim().is_empty() { HEAD_LINES } else { 0 }));
    let written =
        Vec::from_iter(lines.filter_map(|line| Some(spelled(line.split_once([':', '='])?.0))));
    let schema = fields.get("output_schema").filter(|it| it.is_object()).map(Value::to_string);
    for key in ["tools", "disallowed_tools", "level"] {
        let in_schema =
            schema.as_ref().map_or(0, |schema| schema.matches(&format!("{key:?}:")).count());
        let read = usize::from(fields.keys().any(|field| spelled(field) == key)) + in_schema;
        if written.iter().filter(|written| *written == key).count() > read {
            return Err(format!(
                "a line `{key}` would have no effect. Write it once, with no indent, between two lines \
                 of `---` at the very top."
            ));
        }
    }
    Ok(())
}

/// `max_steps` for `max-steps`, `Max_Steps` and `maxTurns`.
fn spelled(key: &str) -> String {
    match &*key.trim().to_lowercase().replace('-', "_") {
        "max_turns" | "maxturns" => "max_steps".to_owned(),
        "disallowedtools" => "disallowed_tools".to_owned(),
        key => key.to_owned(),
    }
}

fn unusable(cause: impl std::fmt::Display) -> String {
    format!("cannot be used: {cause}.")
}

/// A field's text, on one line.
fn words(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => {
            Ok(Vec::from_iter(text.split_whitespace()).join(" "))
        }
        Value::Number(number) => Ok(number.to_string()),
        _ => Err("must be a text.".to_owned()),
    }
}

/// A list, or names between commas or spaces. Other agents' names stand for ours.
fn tools(value: &Value) -> Result<Vec<String>, String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
    let texts = texts.ok_or("must be a list of names. For no tool at all, write [].")?;
    if texts.iter().any(|text| text.contains('(')) {
        return Err(
            "takes only names. To limit commands, use [shell.rules] in the config.".to_owned()
        );
    }
    let mut names = Vec::new();
    for name in texts.iter().flat_map(|text| text.split(',')).flat_map(str::split_whitespace) {
        let own = Vec::from_iter(toprope_hooks::own_names(name).map(str::to_owned));
        names.extend(if own.is_empty() { vec![name.to_owned()] } else { own });
    }
    Globs::anywhere(&names).map_err(unusable)?;
    Ok(names)
}

fn add_limit(key: &str, value: Value, limits: &mut Keys) -> Result<(), String> {
    let known = keys_of(&RunLimitSettings::default()).unwrap_or_default();
    if !known.contains_key(key) {
        let known = known.keys().map(String::as_str).chain(KEYS.iter().copied());
        return Err(format!("cannot be used: {}", problem::unknown("key", key, known)));
    }
    let value =
        value.as_str().and_then(|text| text.parse().ok()).filter(Value::is_number).unwrap_or(value);
    let alone = Keys::from_iter([(key.to_owned(), value)]);
    serde_json::from_value::<RunLimitSettings>(alone.clone().into()).map_err(unusable)?;
    limits.extend(alone);
    Ok(())
}
