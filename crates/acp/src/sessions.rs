//! The sessions of one connection. Each has a thread, since file work blocks the one that it is on.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    self, ListSessionsResponse, PromptRequest, PromptResponse, SessionId, SessionInfo,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error, Result};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;
use toprope_agent_core::store::{Filter, Run, RunFilter, Store};
use toprope_agent_core::{CancellationToken, Host, Report, Wanted};
use toprope_types::{Event, McpServer, excerpt};

use crate::reporter::Reporter;
use crate::session::{Session, Turn, failure};

const MAX_OPEN: usize = 64;
const MAX_LISTED: usize = 100;

/// How many prompts may wait behind the one that is being answered.
const MAX_QUEUED: usize = 8;

/// How long the sessions get to stop when the connection ends.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// What the editor says of a session that it opens.
pub(crate) struct Opening {
    pub(crate) root: PathBuf,
    pub(crate) servers: Vec<schema::McpServer>,
    pub(crate) run_id: Option<String>,
}

/// The way to a session's thread, which ends when this is dropped.
struct Door {
    turns: mpsc::Sender<Turn>,
    /// Stops the prompts that have been sent so far.
    stop: CancellationToken,
}

impl Drop for Door {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

#[derive(Clone)]
pub(crate) struct Sessions {
    host: Arc<dyn Host>,
    doors: Arc<Mutex<HashMap<SessionId, Door>>>,
    threads: TaskTracker,
    end: CancellationToken,
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(i32::from(Error::invalid_params().code), message)
}

impl Sessions {
    pub(crate) fn new(host: Arc<dyn Host>, end: CancellationToken) -> Self {
        Self { host, doors: Arc::default(), threads: TaskTracker::new(), end }
    }

    fn doors(&self) -> MutexGuard<'_, HashMap<SessionId, Door>> {
        self.doors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `respond` gets the session's id, once any earlier turns have been told again.
    pub(crate) fn open(
        &self,
        Opening { root, servers, run_id }: Opening,
        editor: ConnectionTo<Client>,
        respond: impl FnOnce(Result<SessionId>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        if !root.is_absolute() {
            return respond(Err(invalid("cwd has to be an absolute path.")));
        } else if self.threads.len() >= MAX_OPEN {
            return respond(Err(invalid(format!("{MAX_OPEN} sessions are open. Close one."))));
        }
        let (sessions, reporter) = (self.clone(), Reporter::new(editor, root.clone()));
        let mut wanted = Wanted::new(root, reporter.events(), reporter.clone());
        wanted.run_id = run_id;
        for server in servers {
            match mcp_server(server) {
                Some(server) => wanted.mcp_servers.push(server),
                None => reporter.remark("warning: An MCP server of the editor's is left out: only stdio and HTTP are spoken."),
            }
        }
        let live = async move {
            let opened =
                sessions.end.run_until_cancelled(Session::open(&*sessions.host, &wanted, reporter));
            let mut session = match opened.await.unwrap_or_else(|| Err(Error::request_cancelled()))
            {
                Ok(session) => session,
                Err(error) => return respond(Err(error)),
            };
            let ((turns, mut queue), id) = (mpsc::channel(MAX_QUEUED), session.id());
            sessions.doors().insert(id.clone(), Door { turns, stop: sessions.end.child_token() });
            respond(Ok(id))?;
            session.offer_commands();
            while let Some(turn) = sessions.end.run_until_cancelled(queue.recv()).await.flatten() {
                session.take(turn).await;
            }
            session.close().await;
            Ok(())
        };
        let runtime = Handle::current();
        self.threads.spawn_blocking(move || runtime.block_on(live));
        Ok(())
    }

    pub(crate) fn prompt(
        &self,
        request: PromptRequest,
        responder: Responder<PromptResponse>,
    ) -> Result<()> {
        let doors = self.doors();
        let Some(door) = doors.get(&request.session_id) else {
            let id = excerpt(&request.session_id.0, 80);
            let cause = format!("the session {id} is not open. Load it, or start a new one.");
            return responder.respond_with_error(invalid(cause));
        };
        let turn = Turn { prompt: request.prompt, stop: door.stop.child_token(), responder };
        door.turns.try_send(turn).or_else(|unsent| {
            unsent
                .into_inner()
                .responder
                .respond_with_error(invalid("too many prompts wait. Cancel them, or wait."))
        })
    }

    pub(crate) fn cancel(&self, id: &SessionId) {
        if let Some(door) = self.doors().get_mut(id) {
            std::mem::replace(&mut door.stop, self.end.child_token()).cancel();
        }
    }

    pub(crate) fn close(&self, id: &SessionId) {
        self.doors().remove(id);
    }

    /// The latest conversations, of the workspace at `root` or of all.
    pub(crate) fn list(&self, root: Option<&Path>) -> Result<ListSessionsResponse> {
        let runs = || -> Result<_, Box<Report>> {
            let project = root.and_then(|root| toprope_agent_core::Project::new(root).ok());
            let real_root = project.as_ref().map(|it| it.root()).or(root);
            let filter = RunFilter::conversations(real_root, MAX_LISTED);
            let store = self.host.store(root)?;
            Ok((store.runs(&filter)?, store))
        };
        let (runs, store) = runs().map_err(|report| failure(&report))?;
        let sessions = runs.into_iter().map(|run| {
            let title = title(&store, &run);
            let root = root.map_or(run.root, Into::into);
            SessionInfo::new(run.run_id, root).title(title).updated_at(run.updated_at.to_string())
        });
        Ok(ListSessionsResponse::new(sessions.collect()))
    }

    /// Stops every turn, and waits until each is on record.
    pub(crate) async fn end(&self) {
        self.end.cancel();
        self.threads.close();
        _ = tokio::time::timeout(LAST_WAIT, self.threads.wait()).await;
    }
}

/// The start of a conversation's first prompt; of its latest, if the log cannot be read.
fn title(store: &Store, run: &Run) -> String {
    let (mut tasks, mut first) = (Filter::default(), None);
    (tasks.run, tasks.kind) = (Some(run.run_id.clone()), Some("task".to_owned()));
    _ = store.records(&tasks, |record| {
        first = record.event();
        ControlFlow::Break(())
    });
    let prompt = if let Some(Event::Task { text }) = &first { text } else { &run.task };
    toprope_ui::inert(&excerpt(prompt.lines().next().unwrap_or_default(), 100))
}

fn mcp_server(server: schema::McpServer) -> Option<(String, McpServer)> {
    let mut ours = McpServer::default();
    let name = match server {
        schema::McpServer::Stdio(local) => {
            (ours.command, ours.args) = (Some(local.command.to_string_lossy().into()), local.args);
            ours.env.extend(local.env.into_iter().map(|it| (it.name, it.value)));
            local.name
        }
        schema::McpServer::Http(remote) => {
            ours.url = Some(remote.url);
            ours.headers.extend(remote.headers.into_iter().map(|it| (it.name, it.value)));
            remote.name
        }
        _ => return None,
    };
    Some((name, ours))
}

#[cfg(test)]
mod tests {
    use toprope_agent_core::store::{Concealer, Kind, NewRun};

    use super::*;

    #[test]
    fn the_first_prompt_stays_the_title() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("state.db")).unwrap();
        let run = NewRun::new("run", Kind::Run, folder.path(), "");
        let journal = store.start(&run, Concealer::new(str::to_owned)).unwrap();
        for text in ["About apples\nand pears", "More"] {
            journal.record(&Event::Task { text: text.to_owned() });
        }
        journal.flush().unwrap();
        assert_eq!(title(&store, &store.run("run").unwrap()), "About apples");
    }
}
