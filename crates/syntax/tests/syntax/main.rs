//! The syntax gate's parsers, through the public surface.
#![allow(clippy::unwrap_used, reason = "tests")]

mod checks;
mod edits;
mod fences;
mod names;
mod outlines;

use toprope_syntax::Language;

fn language(name: &str) -> Language {
    Language::of(name.as_ref()).unwrap()
}
