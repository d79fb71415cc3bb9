//! Parses source: its errors and its outline, per language. Does no I/O.
//!
//! A language's exact parser decides whether a file is valid. tree-sitter, which carries on past
//! errors, gives outlines, a second opinion on files that are already broken, and the only one for
//! a language that is not [exact](Language::is_exact).
//!
//! In Markdown, [`fenced_blocks`] finds the code of a reply, and [`FrontMatter`] the fields of a file.
//!
//! ```
//! use toprope_syntax::{Edit, Language};
//!
//! let python = Language::of("calc.py".as_ref()).unwrap();
//! assert!(python.check("def add(a, b):\n    return a + b\n")?.is_none());
//!
//! let Edit::Breaks(error) = python.judge_edit("x = 1\n", "x = (1\n")? else { unreachable!() };
//! assert_eq!(error.text, "x = (1");
//! # Ok::<(), toprope_syntax::TooComplex>(())
//! ```

#![forbid(unsafe_code)]

mod edit;
mod error;
mod exact;
mod fence;
mod front_matter;
mod language;
mod outline;
mod table;
mod tree;

pub use edit::Edit;
pub use error::{SyntaxError, TooComplex};
pub use fence::{Block, fenced_blocks};
pub use front_matter::FrontMatter;
pub use language::Language;
pub use tree::{Node, Tree};
