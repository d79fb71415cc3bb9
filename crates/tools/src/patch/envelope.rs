//! The format between `*** Begin Patch` and `*** End Patch`.

use super::hunk::Hunk;
use super::{Section, malformed};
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
        let path_after =
            |marker| line.trim().strip_prefix(marker).map(|path: &str| path.trim().to_owned());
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
            match path_after("*** Move to:") {
                Some(path) if section.from.is_some() && section.to.is_some() => {
                    section.to = Some(path)
                }
                _ if section.push(line) => {}
                _ => {
                    return Err(malformed(
                        (number, line),
                        "a line that starts with a space, `-`, `+` or `@@`",
                    ));
                }
            }
        } else if !line.trim().is_empty() {
            return Err(malformed(
                (number, line),
                "`*** Add File:`, `*** Update File:` or `*** Delete File:`",
            ));
        }
    }
    sections.iter_mut().for_each(|section| section.hunks.retain(|hunk| !hunk.is_empty()));
    Ok(sections)
}

impl Section {
    fn push(&mut self, line: &str) -> bool {
        let anchor = line.strip_prefix("@@");
        if self.hunks.last().is_none_or(|last| anchor.is_some() && !last.is_empty()) {
            self.hunks.push(Hunk::default());
        }
        let Some(hunk) = self.hunks.last_mut() else { return false };
        match anchor {
            Some(header) => match super::unified::position(header) {
                Some(position) => hunk.position = Some(position),
                None if header.trim_matches([' ', '@']).is_empty() => {}
                None => hunk.anchors.push(header.trim().to_owned()),
            },
            None if line.trim() == "*** End of File" => hunk.is_at_end = true,
            None => return hunk.push(line),
        }
        true
    }
}
