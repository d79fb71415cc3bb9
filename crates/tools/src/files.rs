//! The file tools, and what they share.

pub(crate) mod document;
mod edit;
mod list;
pub(crate) mod listing;
pub(crate) mod nearest;
mod read;
mod search;
mod write;

use std::ops::ControlFlow;

use toprope_types::{Globs, RelPath};

pub(crate) use self::edit::FileEdit;
pub(crate) use self::list::FileList;
pub(crate) use self::read::FileRead;
pub(crate) use self::search::FileSearch;
pub(crate) use self::write::FileWrite;
use crate::{Context, Error};

/// Visits the file `start`, or the visible files below it that match `glob`, until `visit` breaks.
/// The glob may be written from the root or from `start`. A cancelled call fails, since what it has
/// found would pass for all that there is.
fn for_each_file(
    context: &Context<'_>,
    start: &RelPath,
    glob: Option<&str>,
    mut visit: impl FnMut(&RelPath) -> ControlFlow<()>,
) -> Result<(), Error> {
    let view = context.stage.view();
    if !view.is_folder(start) {
        view.size(start)?;
        _ = visit(start);
        return Ok(());
    }
    let globs = Globs::anywhere(glob.filter(|glob| !glob.is_empty()).as_slice())
        .map_err(|error| Error::failed(error.to_string()))?;
    let is_wanted = |path: &RelPath| {
        let below = || RelPath::new(path.as_path().strip_prefix(start.as_path()).ok()?).ok();
        globs.is_empty() || globs.covers(path) || below().is_some_and(|below| globs.covers(&below))
    };
    view.walk(start, |path| match context.cancel.is_cancelled() {
        true => ControlFlow::Break(()),
        false if is_wanted(path) => visit(path),
        false => ControlFlow::Continue(()),
    })?;
    match context.cancel.is_cancelled() {
        true => Err(Error::failed("the run was stopped before all files were looked at.")),
        false => Ok(()),
    }
}
