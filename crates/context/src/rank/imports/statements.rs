//! Finds the statements that import, in any language.

/// The most lines of one statement that are read.
const MAX_LINES: usize = 40;

const STARTS: &[&str] = &[
    "import ",
    "from ",
    "use ",
    "using ",
    "mod ",
    "include",
    "require",
    "autoload ",
    "source ",
    ". ",
    "export {",
    "export *",
    "export type {",
];

/// Each one on one line, without its keyword and its comments. With `has_calls`, a call anywhere in
/// a line imports too.
pub(super) fn statements<'l>(
    lines: &'l [&str],
    has_calls: bool,
) -> impl Iterator<Item = String> + 'l {
    lines.iter().enumerate().filter_map(move |(at, line)| {
        let line = line.trim_start();
        let leads = ["pub ", "pub(crate) ", "pub(super) ", "#"];
        let bare =
            leads.iter().find_map(|lead| line.strip_prefix(lead)).map_or(line, str::trim_start);
        let call = || {
            line.split_once("require(").or_else(|| line.split_once("import(")).map(|(_, rest)| rest)
        };
        let is_comment =
            line.starts_with('#') && !bare.starts_with("include") && !line.starts_with("#import");
        let start = STARTS.iter().filter(|_| !is_comment).find_map(|start| {
            // The starts with no space, `include` and `require`, may go on as in `require_once`. So
            // they count only before a quoted path.
            bare.strip_prefix(start)
                .filter(|rest| !start.ends_with('e') || rest.contains(['"', '\'', '<']))
        });
        let mut statement = without_comment(start.or_else(|| has_calls.then(call)?)?).to_owned();
        let is_open = without_comment(bare).contains(['(', '{'])
            && !statement.contains([')', '}'])
            && !bare.starts_with("mod ");
        for more in
            lines[at + 1..].iter().take(MAX_LINES).map(|more| without_comment(more).trim_start())
        {
            if statement.ends_with('\\') {
                statement.pop();
            } else if !is_open {
                break;
            }
            statement.extend([" ", more]);
            if more.starts_with([')', '}']) || more.ends_with([')', ';']) {
                break;
            }
        }
        Some(statement)
    })
}

fn without_comment(text: &str) -> &str {
    let end = [" #", " //", "\t//"].iter().filter_map(|mark| text.find(mark)).min();
    text[..end.unwrap_or(text.len())].trim_end()
}
