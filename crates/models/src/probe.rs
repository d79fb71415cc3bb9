//! Asks a server which models it has, and the window that it serves one with.

use std::time::Duration;

use serde_json::{Value, json};
use toprope_net::{Client, Url};

use crate::address::Address;
use crate::choice::{Headers, Target};
use crate::json::{items, non_empty};

/// For a question that a server can answer at once.
const PROBE_TIME: Duration = Duration::from_secs(3);

const MAX_BYTES: usize = 8 << 20;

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

/// A model's name, and its window if that is given.
pub(crate) type Listed = (String, Option<u64>);

/// The status of a GET, or of a POST with `body`, and the answer if it is JSON.
async fn exchange(
    url: &Url,
    headers: &Headers,
    body: Option<Value>,
    time: Duration,
) -> Result<(u16, Value), String> {
    let headers = Vec::from_iter(headers.iter().map(|(name, value)| (&**name, &**value)));
    let ask = async {
        let client = Client::new(url, time)?;
        let response = match body {
            Some(body) => client.post(url, &headers, body.to_string()).await?,
            None => client.get(url, &headers).await?,
        };
        Ok::<_, toprope_net::Error>((response.status(), response.body(MAX_BYTES).await?))
    };
    let answer = tokio::time::timeout(time, ask).await.map_err(|_| "no answer in time")?;
    let (status, body) = answer.map_err(|error| error.to_string())?;
    Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
}

/// The status that `url` answers with, if it does.
pub(crate) async fn status(url: &Url) -> Option<u16> {
    Some(exchange(url, &Vec::new(), None, PROBE_TIME).await.ok()?.0)
}

/// The models at `/models`.
pub(crate) async fn listing(address: &Address, headers: &Headers) -> Result<Vec<Listed>, String> {
    match exchange(&address.endpoint("models"), headers, None, PROBE_TIME).await? {
        (200, body) => Ok(entries(&body)),
        (status, _) => Err(format!("HTTP {status}")),
    }
}

fn entries(listing: &Value) -> Vec<Listed> {
    let entry = |entry: &Value| {
        let window = LISTED.iter().find_map(|field| tokens(entry.pointer(field)?));
        Some((non_empty(&entry["id"])?.to_owned(), window))
    };
    items(&listing["data"]).iter().filter_map(entry).collect()
}

fn tokens(value: &Value) -> Option<u64> {
    value.as_u64().filter(|tokens| *tokens > 0)
}

/// The `wanted` model, or else the first that is neither for embeddings nor [relayed](is_relayed).
pub(crate) fn pick(listed: Vec<Listed>, wanted: Option<&str>) -> Option<Listed> {
    listed.into_iter().find(|(name, _)| match wanted {
        Some(wanted) => is_same(name, wanted),
        None => !name.to_ascii_lowercase().contains("embed") && !is_relayed(name),
    })
}

/// ollama adds `:latest` to a name, and llama-server may list a file without its folder.
fn is_same(listed: &str, wanted: &str) -> bool {
    let file = wanted.rsplit('/').next().filter(|file| file.ends_with(".gguf"));
    let mut names = [Some(listed), listed.strip_suffix(":latest")].into_iter().flatten();
    names.any(|name| name.eq_ignore_ascii_case(wanted) || Some(name) == file)
}

/// Whether ollama passes this model's requests on to its hosted service.
pub(crate) fn is_relayed(model: &str) -> bool {
    model.split_once(':').is_some_and(|(_, tag)| tag.rsplit('-').next() == Some("cloud"))
}

/// The window that a local server serves the model with. ollama knows that only once it has loaded
/// the model, which may take `patience`.
pub(crate) async fn window(target: &Target, headers: &Headers, patience: Duration) -> Option<u64> {
    let (address, name) = (&target.server.address, target.name.as_str());
    let ask = async |url: Url, body, time| Some(exchange(&url, headers, body, time).await.ok()?.1);
    let get = |path| ask(address.native(path), None, PROBE_TIME);
    let in_listing = |listing: Value| pick(entries(&listing), Some(name))?.1;

    if get("api/ps").await?["models"].is_array() {
        // Another client may have loaded it with another window.
        let model = Some(json!({"model": name, "stream": false}));
        ask(address.native("api/generate"), model.clone(), patience).await?;
        let loaded = get("api/ps").await?;
        let is_ours = |it: &&Value| it["name"].as_str().is_some_and(|it| is_same(it, name));
        let ours = items(&loaded["models"]).iter().find(is_ours);
        if let Some(window) = ours.and_then(|model| tokens(&model["context_length"])) {
            return Some(window);
        }
        let shown = ask(address.native("api/show"), model, PROBE_TIME).await?;
        let mut parameters = shown["parameters"].as_str()?.lines();
        return parameters.find_map(|line| tokens(&line.strip_prefix("num_ctx")?.parse().ok()?));
    }
    // llama-server gives the share of one request here, and LM Studio has a listing of its own.
    match tokens(&get("props").await?["default_generation_settings"]["n_ctx"]).or(target.served) {
        Some(window) => Some(window),
        None => match in_listing(ask(address.endpoint("models"), None, PROBE_TIME).await?) {
            Some(window) => Some(window),
            None => in_listing(get("api/v0/models").await?),
        },
    }
}
