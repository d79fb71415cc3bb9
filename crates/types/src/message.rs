//! The conversation with a model, in no provider's format.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Digest, Image, excerpt, quote};

/// Who wrote a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The standing instructions.
    System,
    /// The user, or toprope on the user's behalf.
    User,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// What it says.
    pub text: String,
    /// The tools that the model called in it.
    pub calls: Vec<ToolCall>,
    /// The id of the call whose result this is.
    pub answers: Option<String>,
    /// The pictures that go with a user's message, or with a result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// What the model's server wants back with this reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

/// Parts of a reply in its provider's own format, such as signed reasoning. They go back unchanged,
/// and only to where they came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Native {
    /// Names the server, format and model that wrote them.
    pub origin: String,
    /// The parts, in order.
    pub parts: Vec<Value>,
}

impl Native {
    /// Parts that came from `origin`.
    pub fn new(origin: impl Into<String>, parts: Vec<Value>) -> Self {
        Self { origin: origin.into(), parts }
    }
}

impl Message {
    /// A message of text alone.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        let (calls, answers, images, native) = Default::default();
        Self { role, text: text.into(), calls, answers, images, native }
    }

    /// A reply of the model.
    pub fn assistant(text: impl Into<String>, calls: Vec<ToolCall>) -> Self {
        Self { calls, ..Self::new(Role::Assistant, text) }
    }

    /// The result of `call`.
    pub fn result(call: &ToolCall, text: impl Into<String>) -> Self {
        Self { answers: Some(call.id.clone()), ..Self::new(Role::Tool, text) }
    }
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them, which need not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// A call.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl ToString) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.to_string() }
    }

    /// The tool's name with the argument that says most, as one short line.
    pub fn headline(&self) -> String {
        const TELLING: &str =
            "command code pattern query url path glob level capability name agent";
        let arguments: Value = self.arguments.parse().unwrap_or_default();
        let subject = TELLING.split(' ').find_map(|name| arguments[name].as_str());
        let argv =
            || quote(arguments["argv"].as_array().into_iter().flatten().filter_map(Value::as_str));
        let line = format!("{} {}", self.name, subject.map_or_else(argv, str::to_owned));
        excerpt(&line.trim_end().replace('\n', " ⏎ "), 160).into_owned()
    }

    /// A hash of its tool and its arguments, however their JSON is laid out.
    pub fn digest(&self) -> Digest {
        let arguments = self.arguments.parse().unwrap_or_else(|_| json!(self.arguments));
        Digest::of_json(json!([self.name, arguments]))
    }
}

/// A tool as a model is told of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

impl ToolSpec {
    /// A description of a tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self { name: name.into(), description: description.into(), schema }
    }
}
