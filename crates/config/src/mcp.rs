//! The files that name MCP servers: `.mcp.json`, the user's `mcp.json`, and `[mcp_servers]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;
use toprope_types::{Environment, McpServer, excerpt};

use crate::problem::{self, Problem};
use crate::{conceal, file};

pub(crate) const WORKSPACE_SERVERS: &str = ".mcp.json";

/// The keys of [`McpServer`].
const KEYS: &[&str] = &[
    "command",
    "args",
    "env",
    "url",
    "headers",
    "tools",
    "start_timeout",
    "call_timeout",
    "disabled",
];

/// These are the workspace's root, whatever the environment says.
const ROOT_VARIABLES: &[&str] = &["CLAUDE_PROJECT_DIR", "TOPROPE_PROJECT_DIR", "PWD"];

type ByName = BTreeMap<String, McpServer>;

/// The servers of the user or of the workspace.
#[derive(Default)]
pub(crate) struct Listed {
    /// With their variables put in.
    pub(crate) servers: ByName,
    /// What each that is on starts or calls, as it was written.
    pub(crate) written: BTreeMap<String, String>,
    pub(crate) warnings: Vec<String>,
}

impl Listed {
    /// Those of the JSON file at `path`, and over them those of a `table`. What is wrong in the
    /// file is a warning, as a server that fails is.
    pub(crate) fn read(
        path: Option<&Path>,
        table: &ByName,
        environment: &Environment,
        root: &Path,
    ) -> Self {
        let mut listed = Self::default();
        let mut servers = path.map(|path| listed.read_file(path, root)).unwrap_or_default();
        servers.extend(table.clone());
        for (name, mut server) in servers {
            if !server.disabled {
                listed.written.insert(name.clone(), describe(server.clone()));
                let unset = expand_all(&mut server, environment, root);
                listed.warnings.extend(unset.into_iter().map(|variable| {
                    format!(
                        "The MCP server {name} uses ${{{variable}}}, which is not set, and gets that \
                         text as it is. Set it, or write ${{{variable}:-DEFAULT}}."
                    )
                }));
            }
            listed.servers.insert(name, server);
        }
        listed
    }

    /// Puts `higher` over these. A server replaces one of the same name, whole.
    pub(crate) fn apply(&mut self, higher: Self) {
        self.servers.extend(higher.servers);
        self.written.extend(higher.written);
        self.warnings.extend(higher.warnings);
    }

    fn read_file(&mut self, path: &Path, root: &Path) -> ByName {
        let file = path.strip_prefix(root).unwrap_or(path).display();
        let entries = entries(path).unwrap_or_else(|problem| {
            self.warnings.push(format!("{file}: its MCP servers are left out: {problem}"));
            Map::new()
        });
        let mut servers = ByName::new();
        for (name, entry) in entries {
            let mut warn = |problem: String| {
                let warning = format!("{file}: the MCP server {name} {problem}");
                self.warnings.push(excerpt(&warning, 500).into_owned());
            };
            match of_json(entry) {
                Ok((server, ignored)) => {
                    if !ignored.is_empty() {
                        warn(format!("has `{}`, which toprope ignores.", ignored.join("`, `")));
                    }
                    servers.insert(name, server);
                }
                Err(problem) => warn(format!("is left out: {problem}")),
            }
        }
        servers
    }
}

fn entries(path: &Path) -> Result<Map<String, Value>, String> {
    let text = file::read_if_present(path).map_err(|error| error.to_string())?;
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(Map::new()) };
    let parsed =
        jsonc_parser::parse_to_serde_value(&file::with_line_feeds(&text), &Default::default());
    let mut top: Map<_, _> = parsed.map_err(|error| format!("{error}. Correct the JSON."))?;
    match top.remove("mcpServers") {
        Some(Value::Object(entries)) => Ok(entries),
        None if top.is_empty() => Ok(top),
        _ => Err(r#"write them as {"mcpServers": {"NAME": {"command": …}}}."#.to_owned()),
    }
}

/// The server of one entry, and the keys that mean nothing here.
fn of_json(entry: Value) -> Result<(McpServer, Vec<String>), String> {
    let Value::Object(mut entry) = entry else {
        return Err(r#"write it as {"command": …} or {"type": "http", "url": …}."#.to_owned());
    };
    entry.retain(|key, value| key != "description" && !value.is_null());
    let is_remote = match entry.remove("type").as_ref().map(|kind| kind.as_str().unwrap_or("")) {
        None | Some("stdio") => false,
        Some("http" | "streamable-http") => true,
        Some(other) => {
            return Err(format!(
                r#"toprope has no transport "{other}". Use "stdio", or the server's address for "http"."#
            ));
        }
    };
    match (is_remote, entry.contains_key("url")) {
        (false, true) => return Err(r#"it has a `url`. Give it "type": "http"."#.to_owned()),
        (true, false) => return Err("it is remote. Give it a `url`.".to_owned()),
        _ => {}
    }
    let (mut known, ignored): (Map<_, _>, Map<_, _>) =
        entry.into_iter().partition(|(key, _)| KEYS.contains(&key.as_str()));
    for (key, value) in &mut known {
        numbers_as_text(value);
        let alone = Map::from_iter([(key.clone(), value.clone())]);
        // serde's message would quote the value, which may be a key.
        McpServer::deserialize(Value::Object(alone))
            .map_err(|_| format!("its `{key}` must be {}.", form_of(key)))?;
    }
    let server = McpServer::deserialize(Value::Object(known)).map_err(|error| error.to_string())?;
    check(&server).map(|()| (server, ignored.into_iter().map(|(key, _)| key).collect()))
}

fn form_of(key: &str) -> &'static str {
    match key {
        "command" | "url" => "a string",
        "args" | "tools" => "a list of strings",
        "env" | "headers" => "an object of strings",
        "disabled" => "true or false",
        _ => r#"a time, such as 90 or "10m""#,
    }
}

/// People write `"PORT": 3000`.
fn numbers_as_text(value: &mut Value) {
    let convert = |item: &mut Value| {
        if item.is_number() || item.is_boolean() {
            *item = item.to_string().into();
        }
    };
    match value {
        Value::Array(items) => items.iter_mut().for_each(convert),
        Value::Object(fields) => fields.values_mut().for_each(convert),
        _ => {}
    }
}

fn check(server: &McpServer) -> Result<(), String> {
    let problem = match (&server.command, &server.url) {
        _ if server.disabled => return Ok(()),
        (None, None) => "it needs a `command` or a `url`.",
        (Some(_), Some(_)) => "it has a `command` and a `url`. Keep one of them.",
        (Some(_), None) if !server.headers.is_empty() => "`headers` go with a `url`. Use `env`.",
        (None, Some(_)) if !server.args.is_empty() => "`args` go with a `command`. Remove them.",
        _ => return Ok(()),
    };
    Err(problem.to_owned())
}

/// Reads `[mcp_servers]` from the text of a config file.
pub(crate) fn parse(text: &str) -> Result<ByName, Problem> {
    #[derive(Deserialize)]
    struct WithServers {
        mcp_servers: BTreeMap<Spanned<String>, McpServer>,
    }
    let WithServers { mcp_servers } = toml::from_str(text).map_err(problem::of_toml)?;
    let checked = |(name, server): (Spanned<String>, McpServer)| match check(&server) {
        Ok(()) => Ok((name.into_inner(), server)),
        Err(problem) => Err((name.span(), format!("the MCP server {name} is amiss: {problem}"))),
    };
    mcp_servers.into_iter().map(checked).collect()
}

/// Whoever trusts a server has to see all of its command, and which variables it is given. So only
/// a key that is spelled out in `env` or `headers` is hidden, and only there.
fn describe(mut server: McpServer) -> String {
    let values = server.env.iter_mut().chain(&mut server.headers);
    for (name, value) in values.filter(|(_, value)| !value.contains("${")) {
        *value = conceal::text(name, value);
    }
    let headers = server.headers.iter().map(|(name, value)| format!("\n{name}: {value}"));
    server.command_line().unwrap_or_else(|| server.url.iter().cloned().chain(headers).collect())
}

/// Puts the variables in, and names those that are not set.
fn expand_all(server: &mut McpServer, environment: &Environment, root: &Path) -> BTreeSet<String> {
    let (root, mut unset) = (root.to_string_lossy(), BTreeSet::new());
    let value = |name: &str| match ROOT_VARIABLES.contains(&name) {
        true => Some(&*root),
        false => environment.raw(name),
    };
    let McpServer { command, args, env, url, headers, .. } = server;
    let words = command.iter_mut().chain(args).chain(url);
    for text in words.chain(env.values_mut()).chain(headers.values_mut()) {
        *text = expand(text, &value, &mut unset);
    }
    unset
}

/// `${VAR}` and `${VAR:-default}`, as a shell reads them. What is put in is not read again.
fn expand<'v>(
    mut text: &str,
    value: &impl Fn(&str) -> Option<&'v str>,
    unset: &mut BTreeSet<String>,
) -> String {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inner, after)) = rest.split_once('}')
    {
        expanded += before;
        match (inner.split_once(":-"), value(inner)) {
            (Some((name, default)), _) => {
                expanded += value(name).filter(|value| !value.is_empty()).unwrap_or(default);
            }
            (None, Some(value)) => expanded += value,
            (None, None) => {
                unset.insert(inner.to_owned());
                expanded += &format!("${{{inner}}}");
            }
        }
        text = after;
    }
    expanded + text
}
