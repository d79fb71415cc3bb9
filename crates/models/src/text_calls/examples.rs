//! The places in a reply where a call is only shown: code blocks, quotations, lists and examples.

use super::TOOLS;

/// What the line before an example says.
const CUES: &[&str] = &[
    "example",
    "e.g.",
    "for instance",
    "such as",
    "looks like",
    "look like",
    "would emit",
    "would be",
];

/// Whether what follows this `prose` and this start of a `line` is announced as an example, or is an
/// item of a list.
pub(super) fn is_example(prose: &str, line: &str) -> bool {
    let prose = prose.trim_end().trim_end_matches(TOOLS[0]).trim_end();
    let said = [prose.rsplit('\n').next().unwrap_or_default(), line].concat().to_lowercase();
    without_bullet(line).len() < line.trim_start().len()
        || said.trim_end().ends_with([':', ',']) && CUES.iter().any(|cue| said.contains(cue))
}

fn without_bullet(line: &str) -> &str {
    let (start, number) =
        (line.trim_start(), line.trim_start().trim_start_matches(char::is_numeric));
    let numbered = number.strip_prefix(". ").filter(|_| number.len() < start.len());
    numbered.or(start.strip_prefix("- ")).or(start.strip_prefix("* ")).unwrap_or(start).trim_start()
}

/// Whether what follows this start of a line stands in quotes or backticks.
pub(super) fn is_inline_quote(before: &str) -> bool {
    before.ends_with(['"', '\''])
        || before.split('`').skip(1).filter(|after| !after.is_empty()).count() % 2
            == usize::from(!before.ends_with('`'))
}

/// Follows Markdown's code blocks and quotations, line by line.
#[derive(Default)]
pub(super) struct Blocks<'t> {
    fence: Option<&'t str>,
}

impl<'t> Blocks<'t> {
    pub(super) fn is_quoted(&mut self, line: &'t str) -> bool {
        let start = if self.fence.is_some() { line.trim_start() } else { without_bullet(line) };
        let marks = &start[..start.len() - start.trim_start_matches(['`', '~']).len()];
        let was_fenced = self.fence.is_some();
        match self.fence {
            Some(opening) if marks.starts_with(opening) && marks == start.trim_end() => {
                self.fence = None
            }
            None if marks.len() >= 3 => self.fence = Some(marks),
            _ => {}
        }
        was_fenced
            || self.fence.is_some()
            || start.starts_with('>')
            || line.starts_with("    ")
            || line.starts_with('\t')
    }
}
