//! toprope for people. A [`Chat`] takes over the terminal; all else gives text, or writes to the writer
//! that it is given.
//!
//! All that is written goes through [`inert`], so no text from models, files and commands can move the
//! cursor, hide a line of a diff or turn text around. So do [`question`] and [`page()`]. Any other text
//! that is returned may hold such characters: pass it through [`inert`] before you print it.
//!
//! ```
//! assert_eq!(toprope_ui::inert("ok\u{1b}[2K\u{202e}\n"), "ok\\u001b[2K\\u202e\n");
//! ```

#![forbid(unsafe_code)]

mod approval;
mod audit;
mod chat;
mod columns;
mod diff;
mod doctor;
mod eval;
mod findings;
mod hints;
mod page;
mod preview;
mod progress;
mod prompt;
mod proof;
mod runs;
mod screen;
mod trust;
mod usage;

pub use approval::question;
pub use audit::{record, verification};
pub use chat::{Chat, restore_terminal};
pub use doctor::{diagnosis, survey};
pub use eval::{EvalProgress, eval_table};
pub use findings::findings;
pub use hints::Hints;
pub use page::page;
pub use preview::preview;
pub use progress::Progress;
pub use prompt::Prompt;
pub use proof::proof;
pub use runs::{decided, history, requests, runs, story, with_waiting};
pub use screen::{Screen, inert};
pub use trust::trust;
