//! A bounded list of the files that a model may see.

use std::ops::ControlFlow;

use toprope_sandbox::View;
use toprope_types::RelPath;

/// The first `most` that are wanted below `folder`. A folder that cannot be listed has none.
pub(crate) fn files_below(
    view: &View,
    folder: &RelPath,
    most: usize,
    is_wanted: impl Fn(&RelPath) -> bool,
) -> Vec<RelPath> {
    let mut files = Vec::new();
    _ = view.walk(folder, |file| {
        files.extend(is_wanted(file).then(|| file.clone()));
        if files.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    files
}
