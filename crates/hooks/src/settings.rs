//! The `hooks` of a settings file. Its other keys are another program's business.

use std::time::Duration;

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::json;
use toprope_types::{Digest, excerpt};

use crate::matcher::{Condition, Matcher};
use crate::{Dialect, Hook, HookEvent, scripts};

const MAX_HOOKS: usize = 200;
const MAX_SECONDS: f64 = 86_400.0;

/// What one file says about hooks.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Its hooks, in order.
    pub hooks: Vec<Hook>,
    /// Whether it says `disableAllHooks`.
    pub disables: bool,
    /// What it asks for and toprope does not run, each with its line.
    pub unsupported: Vec<String>,
}

/// A settings file whose hooks cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Invalid {
    line: usize,
    problem: String,
}

struct Reader<'t> {
    /// The place of each line feed in the text.
    line_ends: Vec<usize>,
    file: &'t str,
    dialect: Dialect,
    settings: Settings,
}

impl Settings {
    /// Reads JSON, with or without comments and trailing commas. `file` is its name in messages.
    /// Where an event is given twice, both count.
    pub fn parse(text: &str, file: &str, dialect: Dialect) -> Result<Self, Invalid> {
        let text = &text.replace("\r\n", "\n").replace('\r', "\n");
        let parsed = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
        let parsed = parsed.map_err(|error| Invalid {
            line: error.line_display(),
            problem: format!("{}. Correct the JSON.", error.kind()),
        })?;
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        let mut reader = Reader { line_ends, file, dialect, settings: Self::default() };
        parsed.value.iter().try_for_each(|top| reader.top(top))?;
        Ok(reader.settings)
    }

    /// A hash of all that decides what runs, and not of the layout or of other keys. `None` if the
    /// file says nothing about it.
    pub fn digest(&self) -> Option<Digest> {
        let used = |hook: &Hook| {
            let condition = hook.condition.as_ref().map(|it| (&it.tool, &it.pattern));
            let Hook { event, command, args, timeout, fails_open, .. } = hook;
            json!([event, hook.matcher(), condition, command, args, timeout, fails_open])
        };
        let used = json!([self.disables, Vec::from_iter(self.hooks.iter().map(used))]);
        (self.disables || !self.hooks.is_empty()).then(|| Digest::of(used.to_string().as_bytes()))
    }
}

/// In another agent's file, `Alert` would mean something else.
fn event_named(name: &str, dialect: Dialect) -> Option<HookEvent> {
    let is_known = |event: &HookEvent| *event != HookEvent::Alert || dialect == Dialect::Own;
    let mut known = HookEvent::ALL.into_iter().filter(is_known);
    known.find(|event| event.to_string().eq_ignore_ascii_case(name.trim()))
}

/// The last value of `key`, unless that is null.
fn get<'o, 't>(object: &'o Object<'t>, key: &str) -> Option<&'o Value<'t>> {
    let found = object.properties.iter().rfind(|property| property.name.as_str() == key);
    found.map(|property| &property.value).filter(|value| value.as_null_keyword().is_none())
}

/// One value stands for a list of one.
fn list<'v, 't>(value: &'v Value<'t>) -> &'v [Value<'t>] {
    match value {
        Value::Array(array) => &array.elements,
        Value::NullKeyword(_) => &[],
        one => std::slice::from_ref(one),
    }
}

impl Reader<'_> {
    fn line(&self, at: &impl Ranged) -> usize {
        self.line_ends.partition_point(|end| *end < at.start()) + 1
    }

    fn invalid(&self, at: &impl Ranged, problem: impl Into<String>) -> Invalid {
        Invalid { line: self.line(at), problem: problem.into() }
    }

    fn object<'v, 't>(&self, value: &'v Value<'t>, shape: &str) -> Result<&'v Object<'t>, Invalid> {
        value.as_object().ok_or_else(|| self.invalid(value, format!("this must be {shape}.")))
    }

    fn string<'v>(&self, value: &'v Value<'_>, key: &str) -> Result<&'v str, Invalid> {
        let string = value.as_string_lit().map(|string| &*string.value);
        string.ok_or_else(|| self.invalid(value, format!("`{key}` must be text in quotes.")))
    }

    fn text_of<'o>(&self, object: &'o Object<'_>, key: &str) -> Result<Option<&'o str>, Invalid> {
        get(object, key).map(|value| self.string(value, key)).transpose()
    }

    fn flag(&self, object: &Object<'_>, key: &str) -> Result<bool, Invalid> {
        get(object, key).map_or(Ok(false), |value| {
            let flag = value.as_boolean_lit().map(|flag| flag.value);
            flag.ok_or_else(|| self.invalid(value, format!("`{key}` must be true or false.")))
        })
    }

    fn skip(&mut self, at: &impl Ranged, what: &str, name: &str) {
        let line = self.line(at);
        self.settings.unsupported.push(format!("the {what} `{}` (line {line})", excerpt(name, 40)));
    }

    fn top(&mut self, top: &Value<'_>) -> Result<(), Invalid> {
        let top = self.object(top, r#"an object, such as {"hooks": {…}}"#)?;
        self.settings.disables = self.flag(top, "disableAllHooks")?;
        for property in &top.properties {
            let key = property.name.as_str();
            if event_named(key, self.dialect).is_some() {
                return Err(self.invalid(property, format!("`{key}` belongs inside `hooks`.")));
            } else if !key.trim().eq_ignore_ascii_case("hooks") {
                continue;
            }
            for events in list(&property.value) {
                for event in &self.object(events, r#"{"PreToolUse": […]}"#)?.properties {
                    let groups = list(&event.value);
                    match event_named(event.name.as_str(), self.dialect) {
                        Some(known) => groups.iter().try_for_each(|one| self.group(known, one))?,
                        None if groups.is_empty() => {}
                        None => self.skip(event, "event", event.name.as_str()),
                    }
                }
            }
        }
        Ok(())
    }

    fn group(&mut self, event: HookEvent, value: &Value<'_>) -> Result<(), Invalid> {
        let shape = r#"{"matcher": …, "hooks": [{"type": "command", "command": …}]}"#;
        let group = self.object(value, shape)?;
        let is_used = !matches!(event, HookEvent::UserPromptSubmit | HookEvent::Stop);
        let text = self.text_of(group, "matcher")?.filter(|_| is_used).unwrap_or_default();
        let matcher = Matcher::new(text, self.dialect).map_err(|cause| {
            let problem =
                format!("the matcher `{text}` is no regular expression: {cause}. Correct it.");
            self.invalid(get(group, "matcher").unwrap_or(value), problem)
        })?;
        let lists: Vec<_> =
            group.properties.iter().filter(|property| property.name.as_str() == "hooks").collect();
        if lists.is_empty() {
            return Err(self.invalid(value, format!("`hooks` is missing. Write {shape}.")));
        }
        let mut hooks = lists.iter().flat_map(|property| list(&property.value));
        hooks.try_for_each(|hook| self.hook(event, &matcher, hook))
    }

    fn hook(
        &mut self,
        event: HookEvent,
        matcher: &Matcher,
        value: &Value<'_>,
    ) -> Result<(), Invalid> {
        let hook = self.object(value, r#"{"type": "command", "command": …}"#)?;
        let kind = self.text_of(hook, "type")?.unwrap_or("command");
        let is_command = kind.trim().eq_ignore_ascii_case("command");
        if !is_command && get(hook, "command").is_some() {
            return Err(self.invalid(
                value,
                r#"a hook with a `command` has the `type` "command". Correct it."#,
            ));
        } else if !is_command {
            self.skip(value, "hook of type", kind);
            return Ok(());
        } else if self.settings.hooks.len() == MAX_HOOKS {
            return Err(
                self.invalid(value, format!("a file may hold {MAX_HOOKS} hooks. Join some."))
            );
        }
        let command = self.text_of(hook, "command")?.filter(|command| !command.trim().is_empty());
        let command = command
            .ok_or_else(|| self.invalid(value, "this hook has no `command`. Give it one."))?;
        let args = get(hook, "args").map(|args| {
            list(args).iter().map(|word| self.string(word, "args").map(str::to_owned)).collect()
        });
        let condition = self.text_of(hook, "if")?.map(|text| {
            Condition::new(text)
                .ok_or_else(|| self.invalid(value, "`if` must look like `Bash(git push *)`."))
        });
        let source = format!("{}:{}", self.file, self.line(value));
        let mut hook = Hook {
            event,
            name: source.clone(),
            source,
            timeout: self.timeout(event, hook)?,
            // An `async` hook was written where it could not block.
            fails_open: self.flag(hook, "failOpen")? || self.flag(hook, "async")?,
            command: command.to_owned(),
            args: args.transpose()?,
            matcher: matcher.clone(),
            condition: condition.transpose()?,
            dialect: self.dialect,
        };
        hook.name = scripts::name(&hook).unwrap_or(hook.name);
        self.settings.hooks.push(hook);
        Ok(())
    }

    fn timeout(&self, event: HookEvent, hook: &Object<'_>) -> Result<Duration, Invalid> {
        let Some(value) = get(hook, "timeout") else { return Ok(event.timeout(self.dialect)) };
        let written = value.as_number_lit().map(|number| number.value);
        let written = written.or_else(|| value.as_string_lit().map(|string| string.value.trim()));
        match written.and_then(|written| written.parse::<f64>().ok()) {
            Some(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(MAX_SECONDS))),
            _ => Err(self.invalid(value, "`timeout` must be a number of seconds above 0.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_many_unknown_events_has_its_line() {
        let text = format!("{{\"hooks\": {{\r\n{}}}}}", "\"A\": 1,\n".repeat(100_000));
        let Settings { unsupported, .. } = Settings::parse(&text, "a.json", Dialect::Own).unwrap();
        assert_eq!(unsupported[0], "the event `A` (line 2)");
        assert_eq!(unsupported[99_999], "the event `A` (line 100001)");
    }
}
