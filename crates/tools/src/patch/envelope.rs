//! The format between `*** Begin Patch` and `*** End Patch`.

use super::{Section, hunk, malformed};
use crate::Error;

pub(super) const BEGIN: &str = "*** Begin Patch";

/// Parses the numbered lines after [`BEGIN`].
pub(super) fn parse(lines: &[(usize, &str)]) -> Result<Vec<Section>, Error> {
    let end = lines.iter().rposition(|(_, line)| line.trim() == "*** End Patch");
    let end = end.ok_or_else(|| {
        Error::failed("the patch has no `*** End Patch`, so it may be cut short. Send it whole.")
    })?;
    let mut sections: Vec<Section> = Vec::new();
    for &(number, line) in &lines[..end] {
        // Within an update, a marker behind a space is a line of the file.
        let is_updating =
            sections.last().is_some_and(|last| last.from.is_some() && last.to.is_some());
        let unpadded = if is_updating { line } else { line.trim_start() };
        let path_after =
            |marker| unpadded.strip_prefix(marker).map(|path: &str| path.trim().to_owned());
        if let Some(path) = path_after("*** Add File:") {
            sections.push(Section { to: Some(path), ..Section::default() });
        } else if let Some(path) = path_after("*** Delete File:") {
            sections.push(Section { from: Some(path), ..Section::default() });
        } else if let Some(path) = path_after("*** Update File:") {
            sections.push(Section {
                from: Some(path.clone()),
                to: Some(path),
                ..Section::default()
            });
        } else if let Some(section) = sections.last_mut() {
            if let Some(path) = path_after("*** Move to:").filter(|_| is_updating) {
                section.to = Some(path);
            } else if let Some(last) =
                section.hunks.last_mut().filter(|_| line.trim_end() == "*** End of File")
            {
                last.is_at_end = true;
            } else if !hunk::push(&mut section.hunks, line) {
                return Err(malformed(
                    (number, line),
                    "a line that starts with a space, `-`, `+` or `@@`",
                ));
            }
        } else if !line.trim().is_empty() {
            return Err(malformed(
                (number, line),
                "`*** Add File:`, `*** Update File:` or `*** Delete File:`",
            ));
        }
    }
    Ok(sections)
}
