//! Takes secrets out of all that is stored.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

/// Fields that hold ids and fixed words. A password such as `write` must not make them unreadable.
const STRUCTURAL: &[&str] = &[
    "answers",
    "approval_id",
    "approve_caps",
    "capabilities",
    "capability",
    "digest",
    "ending",
    "id",
    "kind",
    "level",
    "level_needed",
    "levels_held",
    "name",
    "role",
    "rule",
    "run_id",
    "status",
    "tool",
    "type",
    "verdict",
];

/// A function that takes secrets out of a text.
#[derive(Clone)]
pub struct Concealer(Arc<dyn Fn(&str) -> String + Send + Sync>);

impl Concealer {
    /// One that calls `conceal` on each text, and on each string of a text that is a JSON object.
    pub fn new(conceal: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self(Arc::new(conceal))
    }

    /// `text` as it is stored.
    pub fn text(&self, text: &str) -> String {
        // A call's arguments are JSON, whose escapes would hide a secret from the search.
        let inner = text.trim_start().starts_with('{').then(|| text.parse::<Value>().ok());
        let altered = inner.flatten().and_then(|plain| {
            let mut concealed = plain.clone();
            self.walk(&mut concealed, false);
            (concealed != plain).then(|| concealed.to_string())
        });
        self.0(altered.as_deref().unwrap_or(text))
    }

    pub(crate) fn json(&self, value: &impl Serialize) -> serde_json::Result<Value> {
        let mut value = serde_json::to_value(value)?;
        self.walk(&mut value, true);
        Ok(value)
    }

    fn walk(&self, value: &mut Value, is_ours: bool) {
        match value {
            Value::String(text) if is_ours => *text = self.text(text),
            Value::String(text) => *text = self.0(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item, is_ours)),
            Value::Object(fields) => {
                // Beside a rule, `reason` is a fixed word too.
                let has_rule = fields.contains_key("rule");
                for (name, field) in fields {
                    let is_fixed = STRUCTURAL.contains(&&**name) || has_rule && name == "reason";
                    if !(is_ours && is_fixed) {
                        self.walk(field, is_ours && name != "extra_body");
                    }
                }
            }
            _ => {}
        }
    }
}

impl fmt::Debug for Concealer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Concealer")
    }
}
