//! What `toprope doctor` prints.

use toprope_agent_core::{Diagnosis, Survey, Surveyed};
use toprope_types::Price;

/// The model that a run would use, and the others within reach.
pub fn survey(Survey { model, model_problem, providers, engines, .. }: &Survey) -> String {
    let mut rows = match (model, model_problem) {
        (Some(model), _) => surveyed(model),
        (_, Some(problem)) => vec![("model", problem.replace('\n', "\n         "))],
        _ => vec![("model", "local; no server is running, so a run starts an engine".to_owned())],
    };
    let engines = Vec::from_iter(engines.iter().map(|path| path.display().to_string()));
    for (label, names) in [("keys", providers), ("engines", &engines)] {
        rows.push((label, if names.is_empty() { "none".to_owned() } else { names.join(", ") }));
    }
    rows.iter().map(|(label, text)| format!("{label:10} {text}\n")).collect()
}

fn surveyed(model: &Surveyed) -> Vec<(&'static str, String)> {
    let Surveyed { name, api, url, .. } = model;
    let key = model.key_variable.as_deref().unwrap_or("no key");
    let price = match model.price {
        _ if model.reports_cost => "as each reply says".to_owned(),
        Some(price) if price == Price::default() => "free".to_owned(),
        Some(Price { input, output, .. }) => format!("{input} in, {output} out, a million tokens"),
        None => format!("not known; for --max-cost, set `price` in [models.{name:?}]"),
    };
    let window = match (model.context_window, model.is_local) {
        (Some(tokens), false) => format!("{tokens} tokens"),
        (Some(tokens), true) => format!("{tokens} tokens, unless the server gives a run fewer"),
        (None, true) => "asked of the server when a run starts".to_owned(),
        (None, false) => format!("not known; set `context_window` in [models.{name:?}]"),
    };
    vec![
        ("model", format!("{name}, by {api} at {url}, with {key}")),
        ("why", model.reason.clone()),
        ("window", window),
        ("price", price),
    ]
}

/// A line for each back end, and which of them commands would use.
pub fn diagnosis(diagnosis: &Diagnosis) -> String {
    let mut text = String::new();
    for check in &diagnosis.backends {
        let name = check.name.to_string();
        text += &match check.cause.as_ref().zip(check.remedy.as_ref()) {
            Some((cause, remedy)) => format!("{name:10} fails: {cause}\n{:10} {remedy}\n", ""),
            None => format!("{name:10} works\n"),
        };
    }
    text += &match (diagnosis.search.engine, &diagnosis.search.remedy) {
        (Some(engine), _) => format!("\nweb_search asks {engine}."),
        (None, remedy) => format!("\nweb_search is off. {}", remedy.as_deref().unwrap_or_default()),
    };
    let servers = diagnosis.mcp_servers.iter().map(|(name, what)| format!("{name} ({what})"));
    text += &match Vec::from_iter(servers).join(", ") {
        none if none.is_empty() => "\nNo MCP server is on. Name one in .mcp.json.".to_owned(),
        servers => format!("\nMCP servers: {servers}."),
    };
    match diagnosis.sandbox {
        Some(backend) => format!("{text}\nCommands run in the sandbox {backend}."),
        None => format!(
            "{text}\nCommands cannot run. Mend one of these, or accept no isolation with \
             --allow-unsandboxed-shell."
        ),
    }
}
