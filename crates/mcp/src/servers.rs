//! The servers of a run: started together, their tools gathered, and closed together.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::Value;
use toprope_sandbox::View;
use toprope_tools::{CancellationToken, Registry, Tool};
use toprope_types::{Environment, Level, McpServer, Secrets, excerpt};

use crate::error::Failure;
use crate::kept::Kept;
use crate::names;
use crate::server::{Server, Site};
use crate::tool::McpTool;

/// With the built-in tools, this stays below the 128 that providers take in a request.
const MAX_TOOLS: usize = 100;

/// How many of one server's tools get a warning of their own.
const MAX_REMARKS: usize = 10;

/// Running servers, with their tools. A local one ends when this and its tools are dropped, and
/// when this process dies; [`Self::close`] is the polite way.
pub struct Servers {
    servers: Vec<Arc<Server>>,
    tools: Registry,
    warnings: Vec<String>,
}

impl Servers {
    /// Starts all that are `wanted` at once, in the workspace of `view`. One that fails gives a
    /// [warning](Self::warnings), and the others work.
    pub async fn start(
        wanted: &BTreeMap<String, McpServer>,
        view: &View,
        environment: &Environment,
        cancel: &CancellationToken,
    ) -> Self {
        let tools = Registry::new(Level::Write);
        let mut all = Self { servers: Vec::new(), tools, warnings: Vec::new() };
        if wanted.values().all(|server| server.disabled) {
            return all;
        }
        let mut secrets = Secrets::clone(&view.secrets());
        let settings = wanted.values().flat_map(McpServer::named_values);
        secrets.add_environment(&environment.clone().with_settings(settings));
        let (root, environment) = (view.root().to_owned(), environment.clone());
        let site = Arc::new(Site { root, environment, secrets: Arc::new(secrets) });

        let servers = all.named_apart(wanted, &site);
        let started = join_all(servers.iter().map(|server| server.start(cancel))).await;
        let kept = Kept::default();
        for (server, started) in servers.iter().zip(started) {
            match started {
                Ok((listed, is_cut)) => {
                    all.add(server, listed, &kept, &site.secrets);
                    if is_cut {
                        all.warn(
                            &server.name,
                            "lists too many tools, and only the first were read.",
                        );
                    }
                }
                Err(Failure { error, words }) => {
                    let words = Vec::from_iter(words.split_whitespace()).join(" ");
                    let said = if words.is_empty() { "" } else { " It said: " };
                    let words = excerpt(&words, 800);
                    all.warn(
                        &server.name,
                        &format!("{error} Its tools are left out.{said}{words}"),
                    );
                }
            }
        }
        if all.tools.specs().next().is_some() {
            all.tools = all.tools.with(kept);
        }
        Self { servers, ..all }
    }

    /// Their tools, and `mcp_output` for the rest of a long result.
    pub fn tools(&self) -> &Registry {
        &self.tools
    }

    /// Which servers and tools are left out, and why.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Ends each session, and waits until each local server is gone.
    pub async fn close(self) {
        join_all(self.servers.iter().map(|server| server.close())).await;
    }

    /// Those of `wanted` that are on, unless the tools of two would have the same names.
    fn named_apart(
        &mut self,
        wanted: &BTreeMap<String, McpServer>,
        site: &Arc<Site>,
    ) -> Vec<Arc<Server>> {
        let mut servers: Vec<Arc<Server>> = Vec::new();
        for (name, settings) in wanted.iter().filter(|(_, server)| !server.disabled) {
            match servers.iter().find(|other| names::label(&other.name) == names::label(name)) {
                Some(other) => {
                    let other = &other.name;
                    self.warn(
                        name,
                        &format!("is left out: its name is too like {other}. Rename it."),
                    );
                }
                None => servers.push(Arc::new(Server::new(name, settings, site))),
            }
        }
        servers
    }

    /// Adds a server's tools in the order of their names, so that the prompt is the same each time.
    fn add(&mut self, server: &Arc<Server>, listed: Vec<Value>, kept: &Kept, secrets: &Secrets) {
        let named = listed.into_iter().map(|tool| Some((tool["name"].as_str()?.to_owned(), tool)));
        let mut listed: BTreeMap<_, _> = named.flatten().collect();
        let mut remarks = Vec::new();
        if let Some(wanted) = &server.settings.tools {
            let missing = wanted.iter().filter(|name| !listed.contains_key(*name));
            remarks.extend(missing.map(|name| format!("has no tool {name:?}. Check its `tools`.")));
            listed.retain(|name, _| wanted.contains(name));
        }
        let (mut count, total) = (self.tools.specs().count(), listed.len());
        for (place, (name, listed)) in listed.iter().enumerate() {
            if count == MAX_TOOLS {
                let remark = format!(
                    "has {} tools that are left out, as a run takes {MAX_TOOLS} from all servers. \
                     Name those that you need in its `tools`.",
                    total - place
                );
                remarks.insert(0, remark);
                break;
            }
            let shown = format!("has a tool, {:?},", excerpt(name, 100));
            match McpTool::new(server, name, listed, kept, secrets) {
                Ok(tool) if self.tools.level_of(tool.name()).is_some() => {
                    remarks.push(format!("{shown} that is left out: another has its name."));
                }
                Ok(tool) => {
                    remarks.extend(tool.is_suspect.then(|| {
                        format!("{shown} whose text reads like a planted instruction. That text is left out.")
                    }));
                    (self.tools, count) = (self.tools.clone().with(tool), count + 1);
                }
                Err(unfit) => remarks.push(format!("{shown} that is left out: {unfit}.")),
            }
        }
        let more = remarks.len().saturating_sub(MAX_REMARKS);
        remarks.truncate(MAX_REMARKS);
        remarks.extend((more > 0).then(|| format!("has {more} more tools with such faults.")));
        remarks.iter().for_each(|remark| self.warn(&server.name, remark));
    }

    fn warn(&mut self, server: &str, what: &str) {
        self.warnings.push(format!("The MCP server {server} {what}"));
    }
}

impl fmt::Debug for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.servers.iter().map(|server| &server.name)).finish()
    }
}
