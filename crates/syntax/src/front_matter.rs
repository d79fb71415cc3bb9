//! The YAML between two lines of `---` at the top of a Markdown file.

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;

/// A Markdown file's fields, and the rest of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct FrontMatter<'t> {
    /// Where they are not YAML, as with a colon in a value that has no quotes, each is read alone, and
    /// taken as written if that fails too. A line that is no field at all has the value null.
    pub fields: Map<String, Value>,
    /// What follows them; the whole text if it has none.
    pub body: &'t str,
}

impl<'t> FrontMatter<'t> {
    /// Takes `text` apart. Lines end in `\n` or `\r\n`.
    pub fn of(text: &'t str) -> Self {
        let (yaml, body) = split(text);
        Self { fields: parse(yaml).unwrap_or_else(|| one_by_one(yaml)), body }
    }

    /// The field `name` as trimmed text, unless it is blank, a list or a table.
    pub fn text(&self, name: &str) -> Option<String> {
        match self.fields.get(name)? {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            plain @ (Value::Bool(_) | Value::Number(_)) => Some(plain.to_string()),
            _ => None,
        }
    }
}

/// The front matter, which is empty if there is none, and the rest.
fn split(text: &str) -> (&str, &str) {
    let (text, mut start) = (text.trim_start(), None);
    let mut place = 0;
    for line in text.split_inclusive('\n') {
        let end = place + line.len();
        match (line.trim_end() == "---", start) {
            (true, None) => start = Some(end),
            (true, Some(start)) => return (&text[start..place], &text[end..]),
            (false, None) => break,
            (false, Some(_)) => {}
        }
        place = end;
    }
    ("", text)
}

fn one_by_one(yaml: &str) -> Map<String, Value> {
    let mut entries: Vec<String> = Vec::new();
    for line in yaml.split_inclusive('\n') {
        let goes_on = line.starts_with(|c: char| c.is_whitespace() || c == '-' || c == '#');
        match entries.last_mut().filter(|_| goes_on) {
            Some(entry) => entry.push_str(line),
            None => entries.push(line.to_owned()),
        }
    }
    let as_written = |entry: &str| {
        let field = entry.split_once(':').map(|(key, value)| (key.trim().into(), value.into()));
        Map::from_iter([field.unwrap_or((entry.trim().into(), Value::Null))])
    };
    entries.iter().flat_map(|entry| parse(entry).unwrap_or_else(|| as_written(entry))).collect()
}

/// `None` unless it is a table, or blank. No alias is followed, so a small text cannot stand for a huge one.
fn parse(yaml: &str) -> Option<Map<String, Value>> {
    let mut open = vec![Vec::new()];
    for event in Parser::new_from_str(yaml) {
        let value = match event.ok()?.0 {
            Event::Scalar(text, ScalarStyle::Plain, ..) => plain(&text),
            Event::Scalar(text, ..) => text.into_owned().into(),
            Event::Alias(_) => return None,
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                open.push((open.len() <= MAX_DEPTH).then(Vec::new)?);
                continue;
            }
            Event::SequenceEnd => open.pop()?.into(),
            Event::MappingEnd => {
                let field = |[key, value]: &[Value; 2]| Some((name(key)?, value.clone()));
                Value::Object(open.pop()?.as_chunks().0.iter().map(field).collect::<Option<_>>()?)
            }
            _ => continue,
        };
        open.last_mut()?.push(value);
    }
    match open.pop()?.pop() {
        Some(Value::Object(fields)) => Some(fields),
        None | Some(Value::Null) => Some(Map::new()),
        Some(_) => None,
    }
}

/// A list or a table is no name. As JSON, keys within keys would double their escapes at each level.
fn name(key: &Value) -> Option<String> {
    match key {
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Object(_) => None,
        plain => Some(plain.to_string()),
    }
}

fn plain(text: &str) -> Value {
    match text {
        "" | "~" => Value::Null,
        "True" | "TRUE" => true.into(),
        "False" | "FALSE" => false.into(),
        _ => text.parse().unwrap_or_else(|_| text.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_found_however_it_is_written() {
        for (yaml, expected) in [
            ("description: Use it # now", "Use it"),
            ("description: 'It''s: here'", "It's: here"),
            ("description: >-\n  One\n  two", "One two"),
            ("metadata:\n  description: inner\ntools: [a, b]\ndescription: outer", "outer"),
            ("description: Use when: the user asks", "Use when: the user asks"),
            ("description: `code` first\n  and more", "`code` first\n  and more"),
            ("hint: [a] [b]\ndescription: \"Quoted\"", "Quoted"),
            ("description:\tTabbed\nmetadata:\n\tkey: value", "Tabbed"),
        ] {
            let text = format!("\n--- \nname: one\n{yaml}\n---\nBody\n---\n");
            let matter = FrontMatter::of(&text);
            assert_eq!(
                ["description", "name"].map(|it| matter.text(it).unwrap()),
                [expected, "one"]
            );
            assert_eq!(matter.body, "Body\n---\n");
        }
        assert_eq!(split("Title\n---\na: b\n---\n").0, "");
        assert_eq!(split("---\nnever closed").0, "");
    }

    #[test]
    fn lists_and_tables_are_kept_beside_a_field_that_is_not_yaml() {
        let text =
            "---\nuse: when: asked\ntools:\n- a\n- '1'\nlimits: {steps: 2, on: true}\nstray\n---\n";
        let expected = serde_json::json!({
            "use": " when: asked\n", "tools": ["a", "1"], "limits": {"steps": 2, "on": true}, "stray": null,
        });
        assert_eq!(Value::from(FrontMatter::of(text).fields), expected);
        let deep = format!("---\na:\n {}b\n---\n", "- ".repeat(20_000));
        assert!(FrontMatter::of(&deep).fields["a"].is_string());
    }

    #[test]
    fn keys_within_keys_are_taken_as_written() {
        let nested = format!("{}b{}", "{".repeat(20), ": 1}".repeat(20));
        let text = format!("---\na: {nested}\nplain: {{1: b, true: c}}\n---\n");
        let matter = FrontMatter::of(&text);
        assert!(matter.text("a") == Some(nested));
        assert_eq!(matter.fields["plain"], serde_json::json!({"1": "b", "true": "c"}));
    }
}
