//! One server over a whole run: its time limits, and a new connection when the last has died.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio::time::timeout;
use toprope_tools::CancellationToken;
use toprope_types::{Environment, McpServer, Secrets, excerpt};

use crate::error::{Error, Failure};
use crate::session::Session;

const START_TIMEOUT: Duration = Duration::from_secs(30);
const CALL_TIMEOUT: Duration = Duration::from_secs(300);

/// How much is quoted of a server's error, and of the end of its standard error.
const ERROR_BYTES: usize = 2000;
const STDERR_BYTES: usize = 600;

/// What all the servers of a run share.
pub(crate) struct Site {
    pub(crate) root: PathBuf,
    pub(crate) environment: Environment,
    pub(crate) secrets: Arc<Secrets>,
}

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) settings: McpServer,
    site: Arc<Site>,
    session: Mutex<Session>,
}

/// A call's result.
pub(crate) struct Reply {
    pub(crate) result: Value,
    /// Whether a new connection gave it.
    pub(crate) is_reconnected: bool,
}

impl Server {
    pub(crate) fn new(name: &str, settings: &McpServer, site: &Arc<Site>) -> Self {
        let (name, settings) = (name.to_owned(), settings.clone());
        Self { name, settings, site: Arc::clone(site), session: Mutex::default() }
    }

    /// Connects, and gives what [`Session::list`] does.
    pub(crate) async fn start(
        &self,
        cancel: &CancellationToken,
    ) -> Result<(Vec<Value>, bool), Failure> {
        let session = &mut *self.session.lock().await;
        let start = async {
            session.open(&self.settings, &self.site, self.longest()).await?;
            session.list(self.longest()).await
        };
        match self.in_time(start, cancel).await {
            Ok(listed) => Ok(listed),
            Err(error) => Err(self.give_up(session, error).await),
        }
    }

    /// Calls a tool, and never twice: it is sent again only if the server turned it away unread.
    pub(crate) async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        cancel: &CancellationToken,
    ) -> Result<Reply, Failure> {
        let session = &mut *self.session.lock().await;
        let params = json!({"name": tool, "arguments": arguments});
        let mut is_reconnected = !session.is_sound(cancel).await;
        loop {
            if is_reconnected {
                session.close().await;
                let open = session.open(&self.settings, &self.site, self.longest());
                if let Err(error) = self.in_time(open, cancel).await {
                    return Err(self.give_up(session, error).await);
                }
            }
            match session.ask("tools/call", params.clone(), self.call_timeout(), cancel).await {
                Ok(result) => return Ok(Reply { result, is_reconnected }),
                Err(Error::Expired) if !is_reconnected => is_reconnected = true,
                Err(error) if error.spares_the_session() => return Err(self.failure(error, "")),
                Err(error) => return Err(self.give_up(session, error).await),
            }
        }
    }

    pub(crate) async fn close(&self) {
        if let Some((_, stderr)) = self.session.lock().await.close().await {
            let stderr = self.site.secrets.redact(&stderr);
            tracing::debug!(server = self.name, ?stderr, "closed an MCP server");
        }
    }

    fn start_timeout(&self) -> Duration {
        self.settings.start_timeout.map_or(START_TIMEOUT, |time| time.0)
    }

    fn call_timeout(&self) -> Duration {
        self.settings.call_timeout.map_or(CALL_TIMEOUT, |time| time.0)
    }

    /// A limit for the layers below, so long that the start or the call always times out first.
    fn longest(&self) -> Duration {
        self.start_timeout().max(self.call_timeout()).saturating_mul(2)
    }

    async fn in_time<T>(
        &self,
        start: impl Future<Output = Result<T, Error>>,
        cancel: &CancellationToken,
    ) -> Result<T, Error> {
        let limit = self.start_timeout();
        let started = cancel.run_until_cancelled(timeout(limit, start)).await;
        started.ok_or(Error::Cancelled)?.unwrap_or(Err(Error::SlowStart(limit)))
    }

    async fn give_up(&self, session: &mut Session, error: Error) -> Failure {
        match (session.close().await, error) {
            (Some((cause, stderr)), Error::Stopped(_)) | (Some((_, stderr)), cause) => {
                self.failure(cause, &stderr)
            }
            (None, error) => self.failure(error, ""),
        }
    }

    /// Secrets go before the text is cut, so that no half of one stays.
    fn failure(&self, error: Error, stderr: &str) -> Failure {
        let [words, stderr] = [error.words(), stderr].map(|text| self.site.secrets.redact(text));
        let end = &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(STDERR_BYTES))..];
        let words = format!("{}\n{}", excerpt(words.trim(), ERROR_BYTES), end.trim());
        Failure { error, words: words.trim().to_owned() }
    }
}
