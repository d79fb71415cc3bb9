//! How many tokens a model can read: from a server's listing, or by its name.

use serde_json::Value;
use toprope_net::Url;

/// What is known of a model's context window before any server is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// No model, server or key is named. A local server may still be running.
    NoModel,
    /// A model is set up, and nothing here tells its window.
    Unknown,
    /// The window, in tokens.
    Tokens(u64),
}

/// Families that only their makers host, so that the window is the same through any proxy. Each
/// has the lowest figure in its family; where the input has a limit of its own, that one.
const CLOSED: &[(&str, u64)] = &[
    ("chatgpt-4o", 128_000),
    ("claude", 200_000),
    ("gemini", 1_000_000),
    ("gemini-1.0", 30_000),
    ("gpt-3.5-turbo", 16_000),
    ("gpt-4", 8_192),
    ("gpt-4-0125", 128_000),
    ("gpt-4-1106", 128_000),
    ("gpt-4-turbo", 128_000),
    ("gpt-4.1", 1_000_000),
    ("gpt-4.5", 128_000),
    ("gpt-4o", 128_000),
    ("gpt-5", 272_000),
    ("grok-3", 131_072),
    ("grok-4", 256_000),
    ("grok-code", 256_000),
    ("o1", 128_000),
    ("o3", 200_000),
    ("o4", 200_000),
];

/// Words in a name that mark a variant with a smaller window than its family's, and its limit.
const SMALLER: &[(&str, u64)] = &[("chat", 128_000), ("image", 32_000), ("spark", 128_000)];

/// Families that anyone can serve, with any window. The figures hold at [`SERVICES`] alone.
const OPEN: &[(&str, u64)] = &[
    ("deepseek", 64_000),
    ("deepseek-chat", 128_000),
    ("deepseek-r1-distill", 8_192),
    ("deepseek-reasoner", 128_000),
    ("glm-4.5", 128_000),
    ("glm-4.6", 200_000),
    ("glm-4.7", 200_000),
    ("glm-5", 200_000),
    ("gpt-oss", 128_000),
    ("kimi-k2", 128_000),
    ("minimax-m2", 196_000),
    ("qwen3-coder", 128_000),
];

const SERVICES: &[&str] =
    &["api.deepseek.com", "api.minimax.io", "api.moonshot.ai", "api.z.ai", "openrouter.ai"];

/// Where a listing gives the window that is served. llama-server's `n_ctx_train` and LM Studio's
/// `max_context_length` are left out: they are what the model was trained for.
const LISTED: &[&str] = &[
    "/max_model_len",
    "/loaded_context_length",
    "/meta/n_ctx",
    "/max_input_tokens",
    "/top_provider/context_length",
    "/context_length",
    "/context_window",
];

/// The window in one entry of a `/models` listing.
pub(crate) fn listed(entry: &Value) -> Option<u64> {
    LISTED.iter().find_map(|field| entry.pointer(field)?.as_u64().filter(|tokens| *tokens > 0))
}

/// The window of the model `NAME` or `VENDOR/NAME` at a server. The longest prefix decides.
pub(crate) fn by_name(model: &str, server: &Url) -> Option<u64> {
    let name = model.rsplit('/').next()?.to_ascii_lowercase();
    let is_service = server.host_str().is_some_and(|host| SERVICES.contains(&host));
    // `gpt-4` is the start of `gpt-4-0613` and `gpt-4.2`, but not of `gpt-4all`.
    let is_family = |prefix: &str| {
        name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let families = CLOSED.iter().chain(OPEN.iter().filter(|_| is_service));
    let (_, tokens) =
        families.filter(|(prefix, _)| is_family(prefix)).max_by_key(|(prefix, _)| prefix.len())?;
    let limits = SMALLER.iter().filter(|(word, _)| name.split('-').any(|part| part == *word));
    Some(limits.fold(*tokens, |tokens, (_, limit)| tokens.min(*limit)))
}

#[cfg(test)]
mod tests;
