//! The words that toprope's crates share. Nothing here touches a file, a process or the network.
//!
//! ```
//! use toprope_types::{Change, ChangeSet, Entry, PathClass, RelPath};
//!
//! let path = RelPath::new("src/calc.py")?;
//! assert_eq!(PathClass::by_name(&path), PathClass::Ordinary);
//!
//! let (before, after) = (Entry::file(b"n = 1\n", 0o644), Entry::file(b"n = 2\n", 0o644));
//! let changes = ChangeSet::new(vec![Change::new(path, Some(before), Some(after))]);
//! assert!(changes.diff().contains("-n = 1\n+n = 2\n"));
//! # Ok::<(), toprope_types::InvalidPath>(())
//! ```

#![forbid(unsafe_code)]

mod access;
mod approval;
mod catalog;
mod change;
mod class;
mod command_rules;
mod diff;
mod digest;
mod environment;
mod event;
mod excerpt;
mod finding;
mod globs;
mod image;
mod limits;
mod mcp;
mod message;
mod names;
mod observation;
mod path;
mod price;
mod report;
mod rules;
mod secrets;
mod services;
mod shell;
mod text;
mod tokens;
mod units;

pub use access::{Backend, Capability, Level, Permission};
pub use approval::{Consent, Decision, Pending, Person};
pub use catalog::{Catalog, ModelFacts, Provider, ServerKind, Variables};
pub use change::{Change, ChangeKind, ChangeSet, ChangedPath, Entry, EntryKind, GitFacts};
pub use class::PathClass;
pub use command_rules::{CommandRule, CommandRules};
pub use digest::Digest;
pub use environment::Environment;
pub use event::{Event, Events, FileTexts};
pub use excerpt::excerpt;
pub use finding::{Finding, Reason, Refusal, Verdict};
pub use globs::{Globs, InvalidGlob};
pub use image::{Image, UnfitImage};
pub use limits::{CommandLimits, Limit, Limits};
pub use mcp::McpServer;
pub use message::{Message, Native, Role, ToolCall, ToolSpec};
pub use names::UnknownName;
pub use observation::Observation;
pub use path::{Base, InvalidPath, RelPath, spelled, without_dots};
pub use price::{Dollars, LongContext, Price};
pub use report::{Report, Status, Usage};
pub use rules::{OwnRule, Rules};
pub use secrets::Secrets;
pub use services::{Api, Effort, SearchEngine};
pub use shell::quote;
pub use text::{Text, Unencodable};
pub use tokens::estimate_tokens;
pub use units::{InvalidAmount, Size, Time};
