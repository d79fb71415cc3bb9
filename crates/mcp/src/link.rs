//! The two transports, and how text from a server becomes a message.

mod http;
mod stdio;

use rmcp::model::{
    CustomResult, ErrorData, RequestId, ServerJsonRpcMessage as Incoming, ServerResult,
};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::http::Http;
pub(crate) use self::stdio::{Process, Stdio};

/// The longest line, or the longest body of a response.
pub(crate) const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// How many messages may wait, each way.
const QUEUE: usize = 64;

/// What a piece of a server's output is.
enum Heard {
    Message(Box<Incoming>),
    /// Passed over, since a run keeps the tools that it started with.
    Notification,
    /// No message at all, such as a banner.
    Noise,
}

/// Enough of a message to tell whom it is for. It can be read where the rest cannot.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "jsonrpc")]
    _version: String,
    id: Option<RequestId>,
    method: Option<String>,
}

fn hear(text: &str) -> Heard {
    // A banner need not end its line.
    let mut starts = [Some(0), text.find("{\"")].into_iter().flatten().map(|at| &text[at..]);
    let found = starts.find_map(|json| Some((json, serde_json::from_str::<Envelope>(json).ok()?)));
    let message = match found {
        None => return Heard::Noise,
        Some((_, Envelope { id: None, method: Some(_), .. })) => return Heard::Notification,
        Some((json, Envelope { id: Some(id), method: None, .. })) => answer(json, id.clone())
            .unwrap_or_else(|error| {
                let message = format!("The answer cannot be read: {error}");
                Incoming::error(ErrorData::internal_error(message, None), Some(id))
            }),
        Some((json, _)) => match serde_json::from_str(json) {
            Ok(message) => message,
            Err(_) => return Heard::Noise,
        },
    };
    Heard::Message(Box::new(message))
}

/// Any result but the handshake's stays plain JSON, so that one odd tool, or one block of a new
/// kind, does not lose those beside it.
fn answer(json: &str, id: RequestId) -> serde_json::Result<Incoming> {
    let mut message: Value = serde_json::from_str(json)?;
    match message.get_mut("result").map(Value::take) {
        Some(result) if result.get("protocolVersion").is_some() => {
            Ok(Incoming::response(serde_json::from_value(result)?, id))
        }
        Some(result) if message["error"].is_null() => {
            Ok(Incoming::response(ServerResult::CustomResult(CustomResult::new(result)), id))
        }
        _ => Ok(Incoming::error(ErrorData::deserialize(&message["error"])?, Some(id))),
    }
}
