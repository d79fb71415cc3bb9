//! The agent loop: a task and a model go in, a [`Report`] comes out. A [`Builder`] gives an [`Agent`]
//! a [`Definition`], tools, [`Plugin`]s and sub-agents.
//!
//! ```
//! use toprope_agent_core::{Approval, Status, coding_agent};
//! # use toprope_models::{Error, Model, Reply, Request, async_trait};
//! # use toprope_types::{Environment, Events, ToolCall};
//! # struct Scripted;
//! # #[async_trait]
//! # impl Model for Scripted {
//! #     fn name(&self) -> &str { "scripted" }
//! #     async fn complete(&self, request: Request<'_>, _: &Events) -> Result<Reply, Error> {
//! #         let call = ToolCall::new("1", "file_write", r#"{"path": "hello.txt", "content": "hi"}"#);
//! #         Ok(Reply::new("Done.", Vec::from_iter((request.messages.len() == 2).then_some(call))))
//! #     }
//! # }
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (root, home, model) = (tempfile::tempdir()?, tempfile::tempdir()?, Scripted);
//! let agent = coding_agent(root.path(), model)?.rebuild();
//! # let agent = agent.environment(Environment::from_iter([("HOME", home.path().to_str().unwrap())]));
//! let agent = agent.options(|options| options.approval = Approval::Auto).build()?;
//! let report = tokio::spawn(async move { agent.run("Write a greeting").await }).await?;
//!
//! assert_eq!(report.status, Status::Ok);
//! assert_eq!(report.changes[0].path.to_string(), "hello.txt");
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]

mod agent;
mod alarm;
mod budget;
mod check;
mod guides;
mod history;
mod ledger;
mod listing;
mod options;
mod profile;
mod project;
mod prompt;
mod repeats;
mod run;
mod schema;
mod stop;
mod verify;

pub use agent::{Agent, Builder, Conversation, Error, Host, Meter, Wanted, coding_agent};
pub use check::{Checked, Checker};
pub use options::Options;
pub use profile::choice;
pub use project::{
    Cell, Check, Deed, Diagnosis, Exec, HookTrial, Mark, Preview, PreviewedFile, Project, Proof,
    Replacement, Row, SearchCheck, Toolbox, Undo, decide, remembered_flags,
};
pub use tokio_util::sync::CancellationToken;
pub use toprope_config::{
    Action, Config, Definition, Hooks, OnIncident, PolicyTest, Settings, Standing, Trust,
};
pub use toprope_context::{Coverage, Form, RankedFile, Reason as RankReason, Signal};
pub use toprope_gate::{
    Approval, Approver, Call, Done, Moment, Outcome, Plugin, Ruling, Scene, async_trait,
};
pub use toprope_jail::{Command, Live, Settings as SandboxOptions, Stream};
pub use toprope_models as models;
pub use toprope_models::{Choice, ChoiceError, Connected, Model, Pin, Survey, Surveyed, Window};
pub use toprope_sandbox::PastRun;
pub use toprope_store as store;
pub use toprope_tools as tools;
pub use toprope_tools::{FnTool, Stage, Tool};
pub use toprope_types as types;
pub use toprope_types::{
    Capability, Consent, Decision, Event, Events, Image, Level, Limits, McpServer, Pending, Report,
    Status,
};
