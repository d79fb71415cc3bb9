//! The table `[rules]`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toprope_types::{OwnRule, Rules, Verdict};
use toprope_validate::{CompiledRule, FIXED_RULES, RULES, usual_verdict};

use crate::problem::{self, Problem};

#[derive(Deserialize)]
struct WithRules {
    rules: BTreeMap<Spanned<String>, Entry>,
}

/// A verdict for a built-in rule, or a rule of your own.
#[derive(JsonSchema)]
#[serde(untagged, rename = "Rule")]
pub(crate) enum Entry {
    Verdict(Verdict),
    Own(OwnRule),
}

/// Reads the table from the text of a file that has one.
pub(crate) fn parse(text: &str) -> Result<Rules, Problem> {
    let mut rules = Rules::default();
    for (key, entry) in toml::from_str::<WithRules>(text).map_err(problem::of_toml)?.rules {
        add(&mut rules, key.as_ref(), entry).map_err(|problem| (key.span(), problem))?;
    }
    Ok(rules)
}

fn add(rules: &mut Rules, name: &str, entry: Entry) -> Result<(), String> {
    if let Some((_, decider)) = FIXED_RULES.iter().find(|(fixed, _)| *fixed == name) {
        return Err(format!("`{name}` has no verdict to set. It is up to {decider}."));
    }
    match (entry, usual_verdict(name)) {
        (Entry::Verdict(verdict), Some(_)) => _ = rules.verdicts.insert(name.to_owned(), verdict),
        (Entry::Verdict(_), None) => {
            return Err(problem::unknown("rule", name, RULES.iter().map(|(name, _)| *name)));
        }
        (Entry::Own(rule), Some(_)) => match rule.verdict {
            Some(verdict) if is_bare(&rule) => _ = rules.verdicts.insert(name.to_owned(), verdict),
            _ => return Err(format!("`{name}` is a built-in rule. Give yours another name.")),
        },
        (Entry::Own(rule), None) => {
            CompiledRule::new(name, &rule).map_err(|error| error.to_string())?;
            rules.own.insert(name.to_owned(), rule);
        }
    }
    Ok(())
}

/// Whether the table says nothing but a verdict.
fn is_bare(rule: &OwnRule) -> bool {
    rule.command.is_none() && rule.content.is_none() && rule.paths.is_empty()
}

/// Takes out of `rules` what is milder than `base` or would replace one of its own, and names that.
pub(crate) fn keep_what_tightens(rules: &mut Rules, base: &Rules) -> Vec<String> {
    // A rule may be stricter than usual in a grave case, which naming the usual verdict would undo.
    rules.verdicts.retain(|name, verdict| {
        *verdict == Verdict::Block
            || base.verdicts.contains_key(name)
            || usual_verdict(name) != Some(*verdict)
    });
    let verdicts = rules.verdicts.extract_if(.., |name, verdict| {
        Some(*verdict) < base.verdicts.get(name).copied().or_else(|| usual_verdict(name))
    });
    let own = rules.own.extract_if(.., |name, rule| base.own.get(name).is_some_and(|r| r != rule));
    let names = verdicts.map(|(name, _)| name).chain(own.map(|(name, _)| name));
    names.map(|name| format!("rules.{name}")).collect()
}

/// Unlike an untagged enum, this keeps the cause and the place of a mistake.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#""allow", "warn", "ask", "block" or a table"#)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Entry, E> {
        Verdict::deserialize(StrDeserializer::new(text)).map(Entry::Verdict)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Entry, A::Error> {
        OwnRule::deserialize(MapAccessDeserializer::new(table)).map(Entry::Own)
    }
}
