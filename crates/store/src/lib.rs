//! Runs in one SQLite file that many processes share.
//!
//! - A [`Store`] looks back: runs, the log of events, and the queue of approvals.
//! - A [`Journal`] is the right to add to one run. One process holds it at a time.
//!
//! The log is the truth. Each [`Record`] holds the hash of the one before it, and the queue and the
//! counters are kept in step with it.
//!
//! ```
//! use toprope_store::{Concealer, Kind, NewRun, Store};
//! use toprope_types::{Event, Report, Status};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::open(&folder.path().join("state.db"))?;
//! let run = NewRun::new("my-run", Kind::Run, folder.path(), "Say hello");
//! let journal = store.start(&run, Concealer::new(|text| text.replace("hunter2", "…")))?;
//!
//! journal.record(&Event::Warning { message: "the password is hunter2".into() });
//! journal.finish(&Report::new(Status::Ok, "done"))?;
//!
//! assert_eq!(store.run("my")?.state.to_string(), "ok");
//! assert!(store.verify(None)?.faults.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod approvals;
mod audit;
mod chain;
mod claim;
mod conceal;
mod database;
mod error;
mod journal;
mod metrics;
mod owner;
mod runs;
mod slot;
mod time;

pub use approvals::{Request, Standing};
pub use audit::{Filter, Verification};
pub use chain::Record;
pub use claim::Claim;
pub use conceal::Concealer;
pub use database::Store;
pub use error::Error;
pub use journal::Journal;
pub use metrics::Metrics;
pub use runs::{Kind, NewRun, Run, RunFilter, State};
pub use slot::Slot;
pub use time::Timestamp;
