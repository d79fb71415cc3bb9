//! The tools that reach the web.

mod fetch;
mod pages;
mod search;

use toprope_net::Hosts;
use toprope_net::search::Search;

use self::fetch::FetchUrl;
use self::search::WebSearch;
use crate::{Context, Error, Registry};

/// What the web tools may reach.
#[derive(Clone, Debug, Default)]
pub struct Web {
    hosts: Hosts,
    search: Option<Search>,
}

impl Web {
    /// The name of the tool that fetches.
    pub const FETCH: &str = "fetch_url";
    /// The name of the tool that searches.
    pub const SEARCH: &str = "web_search";

    /// The public web, the internal hosts that `hosts` names exactly, and this search engine.
    pub fn new(hosts: Hosts, search: Option<Search>) -> Self {
        Self { hosts, search }
    }
}

impl Registry {
    /// Adds `fetch_url`, and `web_search` if there is an engine.
    pub fn with_web_tools(self, web: Web) -> Self {
        let tools = self.with(FetchUrl::new(web.hosts));
        web.search.into_iter().map(WebSearch).fold(tools, Self::with)
    }
}

async fn unless_cancelled<T>(
    context: Context<'_>,
    work: impl Future<Output = T>,
) -> Result<T, Error> {
    let done = context.cancel.run_until_cancelled(work).await;
    done.ok_or_else(|| Error::failed("the run was stopped before an answer came."))
}
