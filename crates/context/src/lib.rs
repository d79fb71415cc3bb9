//! Finds the files that a task is about, and fits them in a budget of tokens.
//!
//! ```
//! use toprope_sandbox::Workspace;
//!
//! # let (root, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! std::fs::write(root.path().join("billing.py"), "def invoice_total(): ...\n")?;
//! std::fs::write(root.path().join("dates.py"), "def weekday(): ...\n")?;
//! let workspace = Workspace::open(root.path(), state.path())?;
//!
//! let selection = toprope_context::select(workspace.view(), "The invoice is wrong", 1000);
//! assert_eq!(selection.files.len(), 1);
//! assert_eq!(selection.files[0].path.to_string(), "billing.py");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod rank;
mod terms;

use toprope_sandbox::View;
use toprope_syntax::Language;
use toprope_types::{Digest, RelPath, Text, estimate_tokens};

/// How many of the best files are considered.
const MAX_FILES: usize = 10;

/// The tokens that the lines around a file take, besides its path.
const FRAME_TOKENS: u64 = 20;

/// The files for a first prompt.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The files that fit whole, most relevant first.
    pub files: Vec<SelectedFile>,
    /// Relevant files that did not fit.
    pub left_out: Vec<RelPath>,
    /// An estimate of the tokens that `files` take, which is within the budget.
    pub tokens: u64,
}

/// A file, as it was when it was selected.
#[derive(Debug)]
#[non_exhaustive]
pub struct SelectedFile {
    /// Where it is.
    pub path: RelPath,
    /// Its text.
    pub text: String,
    /// The hash of its bytes.
    pub digest: Digest,
}

/// The visible files that match `query` best, as far as `budget` tokens reach.
pub fn select(view: &View, query: &str, budget: u64) -> Selection {
    let mut selection = Selection::default();
    if budget == 0 {
        return selection;
    }
    for path in rank::rank(view, query).into_iter().take(MAX_FILES) {
        let may_fit = view.size(&path).is_ok_and(|size| size / 16 <= budget);
        let bytes = may_fit.then(|| view.read(&path).ok()).flatten();
        let file =
            bytes.and_then(|bytes| Some((Text::decode(&bytes)?.into_string(), Digest::of(&bytes))));
        let cost =
            |text: &str| estimate_tokens(text) + estimate_tokens(&path.to_string()) + FRAME_TOKENS;
        match file.filter(|(text, _)| selection.tokens + cost(text) <= budget) {
            Some((text, digest)) => {
                selection.tokens += cost(&text);
                selection.files.push(SelectedFile { path, text, digest });
            }
            None => selection.left_out.push(path),
        }
    }
    selection
}

/// A file's imports, types and signatures, each with its line number; `None` for a language that
/// cannot be parsed.
pub fn outline(path: &RelPath, text: &str) -> Option<Vec<(usize, String)>> {
    Language::of(path.as_path())?.outline(text).ok()
}
