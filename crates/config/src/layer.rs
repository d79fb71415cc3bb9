//! The settings of one source, and how they go over those of a lower one.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toml::Spanned;
use toprope_types::{Catalog, CommandRule, Digest, McpServer, Rules};

use crate::problem::{self, Problem};
use crate::{
    CommandLimitSettings, Error, PolicyTest, Settings, catalog, file, mcp, policy_test, rules,
};

/// Settings by their keys, as JSON.
pub(crate) type Keys = Map<String, Value>;

/// In each of these sets at most one key is on, so a source that turns one on replaces them all.
const CHOICES: &[&[&str]] =
    &[&["auto", "read_only", "approve_caps"], &["json", "format"], &["agent", "coding"]];

/// The keys at the top that are no flag.
const TABLES: &[&str] = &["rules", "policy", "providers", "models", "mcp_servers"];

/// What one source says, with no default filled in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layer {
    pub(crate) keys: Keys,
    /// `[shell.rules.BIN]`
    pub(crate) rules: BTreeMap<String, CommandRule>,
    /// `[shell.limits.BIN]`
    pub(crate) limits: BTreeMap<String, Keys>,
    /// `[rules]`
    pub(crate) policy_rules: Rules,
    /// `[[policy.test]]`
    pub(crate) tests: Vec<PolicyTest>,
    /// `[providers]` and `[models]`
    pub(crate) catalog: Catalog,
    /// `[mcp_servers]`, which [`mcp::Listed`] puts together.
    pub(crate) mcp_servers: BTreeMap<String, McpServer>,
    /// Of what its file says, whatever the comments and the layout.
    pub(crate) digest: Option<Digest>,
}

type Table = BTreeMap<Spanned<String>, toml::Value>;

/// `shell` is either true or false, or this table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shell {
    enabled: Option<bool>,
    #[serde(default)]
    rules: BTreeMap<String, CommandRule>,
    #[serde(default)]
    limits: BTreeMap<String, Table>,
}

#[derive(Deserialize)]
struct WithShell {
    shell: Shell,
}

pub(crate) fn keys_of(settings: &impl Serialize) -> Option<Keys> {
    serde_json::to_value(settings).and_then(serde_json::from_value).ok()
}

/// The settings that `keys` spell. This cannot fail, since each key was checked when it was read.
pub(crate) fn typed<T: DeserializeOwned + Default>(keys: &Keys) -> T {
    serde_json::from_value(keys.clone().into()).unwrap_or_default()
}

/// Whether a value says anything: it is not null, false or an empty list.
pub(crate) fn is_on(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
        && value.as_array().is_none_or(|items| !items.is_empty())
}

impl Layer {
    pub(crate) fn of_flags(flags: &Settings) -> Result<Self, Error> {
        let keys = keys_of(flags).ok_or(Error::NotUnicode)?;
        Ok(Self {
            keys: keys.into_iter().filter(|(_, value)| is_on(value)).collect(),
            ..Self::default()
        })
    }

    /// An empty layer if there is no such file.
    pub(crate) fn of_file(path: &Path) -> Result<Self, Error> {
        let Some(text) = file::read_if_present(path)? else { return Ok(Self::default()) };
        let text = file::with_line_feeds(&text);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::parse(&text, &name).map_err(|(span, problem)| {
            let line = problem::line(&text, &span);
            Error::File { path: path.to_owned(), problem: format!("line {line}: {problem}") }
        })
    }

    fn parse(text: &str, file: &str) -> Result<Self, Problem> {
        let (mut table, mut layer): (Table, _) =
            (toml::from_str(text).map_err(problem::of_toml)?, Self::default());
        layer.digest = serde_json::to_value(&table).ok().map(Digest::of_json);
        if let Some(key) = table
            .iter()
            .find(|(key, value)| key.as_ref() == "shell" && value.is_table())
            .map(|(key, _)| key.clone())
        {
            let Shell { enabled, rules, limits } =
                toml::from_str::<WithShell>(text).map_err(problem::of_toml)?.shell;
            _ = match enabled {
                Some(enabled) => table.insert(key, enabled.into()),
                None => table.remove(&key),
            };
            layer.rules = rules;
            for (program, limits) in limits {
                layer.limits.insert(program, checked::<CommandLimitSettings>(&limits, &[])?);
            }
        }
        if table.remove("rules").is_some() {
            layer.policy_rules = rules::parse(text)?;
        }
        if table.remove("policy").is_some() {
            layer.tests = policy_test::parse(text, file)?;
        }
        if [table.remove("providers"), table.remove("models")].iter().any(Option::is_some) {
            layer.catalog = catalog::parse(text)?;
        }
        if table.remove("mcp_servers").is_some() {
            layer.mcp_servers = mcp::parse(text)?;
        }
        layer.keys = checked::<Settings>(&table, TABLES)?;
        for choice in CHOICES {
            let mut on = table.keys().filter(|key| {
                choice.contains(&key.as_ref().as_str())
                    && layer.keys.get(key.as_ref()).is_some_and(is_on)
            });
            if let Some((first, second)) = on.next().zip(on.next()) {
                return Err((
                    second.span(),
                    format!("`{second}` cannot be used with `{first}`. Keep one of them."),
                ));
            }
        }
        Ok(layer)
    }

    /// Puts `higher` over this. Its lists replace these, but `protect` and the tests only ever grow.
    pub(crate) fn apply(&mut self, higher: Self) {
        let Self {
            mut keys,
            rules,
            limits,
            policy_rules,
            tests,
            catalog,
            mcp_servers: _,
            digest: _,
        } = higher;
        for choice in CHOICES
            .iter()
            .filter(|choice| choice.iter().any(|key| keys.get(*key).is_some_and(is_on)))
        {
            self.keys.retain(|key, _| !choice.contains(&key.as_str()));
        }
        // Whoever names the tools to approve does not mean all of them.
        if keys.get("approve_tools").is_some_and(is_on) && !keys.contains_key("auto") {
            self.keys.remove("auto");
        }
        // An address and its format stay with their provider, so that no other's key goes there.
        let provider =
            |keys: &Keys| Some(keys.get("model")?.as_str()?.split('/').next()?.to_owned());
        if provider(&self.keys).zip(provider(&keys)).is_some_and(|(old, new)| old != new) {
            self.keys.retain(|key, _| key != "base_url" && key != "api");
        }
        // So does a search engine's. One that names no engine is that of a SearXNG.
        let old_engine =
            self.keys.get("search_engine").and_then(Value::as_str).unwrap_or("searxng");
        if keys.get("search_engine").is_some_and(|new| new.as_str() != Some(old_engine)) {
            self.keys.remove("search_url");
        }
        if let Some((Value::Array(old), Value::Array(new))) =
            self.keys.get("protect").zip(keys.get_mut("protect"))
        {
            new.splice(..0, old.iter().cloned());
        }
        self.keys.extend(keys);
        self.rules.extend(rules);
        self.tests.extend(tests);
        self.catalog.apply(catalog);
        self.policy_rules.verdicts.extend(policy_rules.verdicts);
        self.policy_rules.own.extend(policy_rules.own);
        limits
            .into_iter()
            .for_each(|(program, keys)| self.limits.entry(program).or_default().extend(keys));
    }
}

/// The table's keys, if each is a field of `T` and has a value that fits it. A misspelt key
/// may also mean one of `others`.
fn checked<T: Default + Serialize + DeserializeOwned>(
    table: &Table,
    others: &[&str],
) -> Result<Keys, Problem> {
    let known = keys_of(&T::default()).unwrap_or_default();
    let check = |(key, value): (&Spanned<String>, &toml::Value)| {
        let name = if key.as_ref() == "max_turns" { "max_steps" } else { key.as_ref() };
        let Some(default) = known.get(name) else {
            let known = known.keys().map(String::as_str).chain(others.iter().copied());
            return Err((key.span(), problem::unknown("key", name, known)));
        };
        let value = match serde_json::to_value(value).unwrap_or_default() {
            one @ Value::String(_) if default.is_array() => Value::Array(vec![one]),
            value => value,
        };
        let fits =
            serde_json::from_value::<T>(Keys::from_iter([(name.to_owned(), value.clone())]).into());
        match fits {
            Ok(_) if !value.is_null() => Ok((name.to_owned(), value)),
            Ok(_) => Err((key.span(), format!("`{key}` must be a finite number."))),
            Err(error) => Err((key.span(), format!("`{key}` cannot be used: {error}."))),
        }
    };
    table.iter().map(check).collect()
}
