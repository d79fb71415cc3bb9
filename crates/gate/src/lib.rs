//! The one way that a tool call reaches the user's files. It knows no model.
//!
//! 1. **Admit**: the tool is known and held, and its arguments fit.
//! 2. **Inspect**: its command and its paths pass the policy, and its capabilities are approved.
//! 3. **Stage**: it works on a staged view.
//! 4. **Judge**: what it really changed passes the policy, and is approved on its diff.
//! 5. **Land**: whole, with an undo record.
//!
//! Any step can refuse, and then nothing has changed. Each [`Plugin`], and so the user's hooks, has
//! its say in the second and the fourth, after the policy, and hears of what has landed. With a
//! journal, no step is taken before it is on record, and another process can take a call up where
//! this one left it.
//!
//! ```
//! use toprope_gate::{Approval, Gate};
//! use toprope_sandbox::Workspace;
//! use toprope_tools::{CancellationToken, Registry};
//! use toprope_types::{Level, ToolCall};
//! use toprope_validate::Policy;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (root, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let workspace = Workspace::open(root.path(), state.path())?;
//! let policy = Policy::new(workspace.view().root(), None);
//! let tools = Registry::new(Level::Write).with_file_tools();
//! let mut gate = Gate::new("my-run", workspace, tools, policy).approval(Approval::Auto);
//!
//! let call = ToolCall::new("1", "file_write", r#"{"path": "a.py", "content": "def f(:"}"#);
//! let outcome = gate.call(&call, &CancellationToken::new()).await;
//! assert_eq!(outcome.refusal.unwrap().rule, "syntax");
//! assert!(!root.path().join("a.py").exists());
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]

mod approval;
mod contain;
mod decisions;
mod gate;
mod outcome;
mod plugin;
mod plugins;
mod user_hooks;

pub use approval::{Approval, Approver};
pub use async_trait::async_trait;
pub use gate::{Delegation, Gate};
pub use outcome::Outcome;
pub use plugin::{Call, Done, Moment, Plugin, Ruling, Scene};
pub use plugins::Plugins;
