//! The paths, modules and traceback frames that a task quotes.

use crate::words::{is_unspaced, is_word_char};

pub(super) const MAX_MENTIONS: usize = 500;
const MAX_BYTES: usize = 1024;

/// Something that may name a file.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Mention {
    pub(crate) text: String,
    /// The line of the file that it points at.
    pub(crate) line: Option<usize>,
    pub(crate) place: Place,
}

/// Where in the task a mention stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// In the title, or after a verb such as "edit".
    Aim,
    Text,
    /// In an import of the reporter's own code.
    Import,
    /// In a traceback that ends with the innermost call, as Python's do.
    FrameGoingIn,
    /// In one that starts with it, or in a compiler's messages.
    FrameGoingOut,
}

impl Place {
    pub(crate) fn is_frame(self) -> bool {
        matches!(self, Self::FrameGoingIn | Self::FrameGoingOut)
    }
}

/// The path after one of these is what the task is aimed at.
const VERBS: &[&str] =
    &["change", "delete", "edit", "fix", "modify", "remove", "rename", "rewrite", "update"];

/// Files that people name without their suffixes, in any case.
pub(crate) const WELL_KNOWN: &[&str] =
    &["readme", "changelog", "license", "contributing", "requirements"];

fn is_path_char(c: char) -> bool {
    is_word_char(c) && !is_unspaced(c) || "./\\-+@~$".contains(c)
}

/// The length of the path that `text` starts with, and of any `::name` after it.
fn path_length(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += text[end..].find(|c| !is_path_char(c)).unwrap_or(text.len() - end);
        if !text[end..].starts_with("::") {
            return end;
        }
        end += 2;
    }
}

fn may_name_file(text: &str) -> bool {
    (3..MAX_BYTES).contains(&text.len())
        && (text.contains(['.', '/', '\\', ':'])
            || text.len() > 4 && text.ends_with("file")
            || text.bytes().all(|byte| byte.is_ascii_uppercase())
            || WELL_KNOWN.iter().any(|name| name.eq_ignore_ascii_case(text)))
}

/// The number in `:12`, `(12`, `#L12`, `", line 12` or ` on line 12` at the start of `rest`.
fn line_number(rest: &str) -> Option<usize> {
    let starts =
        [":line ", ":", "(", "#L", "\", line ", ", line ", " on line ", " line ", "` line "];
    let digits = starts.iter().find_map(|start| rest.strip_prefix(start))?;
    digits.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The mentions in one line of a task, which is a frame if they are in one.
pub(super) fn in_line(line: &str, is_title: bool) -> Vec<Mention> {
    let (line, mut found) = (line.trim(), Vec::new());
    let (mut rest, mut last) = (line, "");
    while let Some(start) = rest.find(is_path_char).filter(|_| found.len() < MAX_MENTIONS) {
        let (gap, written);
        (gap, rest) = rest.split_at(start);
        (written, rest) = rest.split_at(path_length(rest));
        let text = written.trim_end_matches(['.', '-', ':']).trim_start_matches('@');
        if may_name_file(text) {
            let is_aim = VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(last));
            let text =
                package_path(last, text).filter(|_| gap == "(").unwrap_or_else(|| text.to_owned());
            found.push(Mention {
                text,
                line: line_number(rest),
                place: if is_aim { Place::Aim } else { Place::Text },
            });
        }
        last = written;
    }
    let odd = odd_paths(line).take(MAX_MENTIONS);
    found.extend(odd.map(|text| Mention { text: text.to_owned(), line: None, place: Place::Text }));

    let place = place_of(line, &found, is_title);
    found.retain(|mention| !place.is_frame() || mention.line.is_some());
    found.iter_mut().filter(|_| place != Place::Text).for_each(|mention| mention.place = place);
    found
}

/// Paths with spaces, brackets or letters of an unspaced script in them.
fn odd_paths(line: &str) -> impl Iterator<Item = &str> {
    let pieces = ['`', '"', '\'', ' '].into_iter().flat_map(|quote| line.split(quote));
    pieces.map(|piece| piece.trim_end_matches([',', '.', ':', ';'])).filter(|piece| {
        let has_suffix = piece
            .rsplit_once('.')
            .is_some_and(|(_, suffix)| suffix.len() < 7 && suffix.chars().all(is_word_char));
        has_suffix
            && may_name_file(piece)
            && path_length(piece) < piece.len()
            && !piece.starts_with(['`', '"', '\''])
    })
}

/// `com/shop/Cart.java`, for the frame `com.shop.Cart.total(Cart.java:12)`.
fn package_path(method: &str, file: &str) -> Option<String> {
    let package = method.rsplit('/').next()?.rsplitn(3, '.').nth(2)?;
    let is_jvm = [".java", ".kt", ".scala", ".groovy"].iter().any(|suffix| file.ends_with(suffix));
    is_jvm.then(|| format!("{}/{file}", package.replace('.', "/")))
}

fn place_of(line: &str, found: &[Mention], is_title: bool) -> Place {
    let first_word = line.split(' ').next().unwrap_or_default();
    // A log may put anything before a frame.
    let is_python = line.contains("File \"") || line.contains(": in ");
    let is_marked = is_python
        || line.contains("  at ")
        || line.contains("\tat ")
        || matches!(first_word, "at" | "from" | "-->")
        || first_word.strip_prefix('#').is_some_and(|number| number.parse::<u32>().is_ok());
    let is_frame = |mention: &Mention| {
        mention.line.is_some() && (is_marked || !is_title && line.starts_with(&mention.text))
    };
    match first_word {
        _ if found.iter().any(is_frame) => {
            if is_python {
                Place::FrameGoingIn
            } else {
                Place::FrameGoingOut
            }
        }
        _ if is_title => Place::Aim,
        "import" | "from" | "use" | "using" | "#include" => Place::Import,
        _ => Place::Text,
    }
}

#[cfg(test)]
mod tests {
    use super::Place::*;
    use super::*;

    #[test]
    fn frames_are_read_in_each_usual_form() {
        for (written, text, line, place) in [
            (
                r#"  File "/app/shop/cart.py", line 12, in total"#,
                "/app/shop/cart.py",
                12,
                FrameGoingIn,
            ),
            ("shop/cart.py:12: in total", "shop/cart.py", 12, FrameGoingIn),
            ("\tat com.shop.Cart.total(Cart.java:12)", "com/shop/Cart.java", 12, FrameGoingOut),
            ("    at total (file:///app/cart.js:12:5)", "///app/cart.js", 12, FrameGoingOut),
            ("\t/app/cart.go:12 +0x1d", "/app/cart.go", 12, FrameGoingOut),
            ("  --> src/cart.rs:12:5", "src/cart.rs", 12, FrameGoingOut),
            ("\tfrom lib/cart.rb:12:in `total'", "lib/cart.rb", 12, FrameGoingOut),
            ("#0 /app/Cart.php(12): total()", "/app/Cart.php", 12, FrameGoingOut),
            (
                r"   at Shop.Cart.Total() in C:\app\Cart.cs:line 12",
                r"\app\Cart.cs",
                12,
                FrameGoingOut,
            ),
            (
                "see https://example.org/blob/main/cart.c#L12",
                "//example.org/blob/main/cart.c",
                12,
                Text,
            ),
        ] {
            let mentions = in_line(written, false);
            assert_eq!(
                mentions,
                [Mention { text: text.to_owned(), line: Some(line), place }],
                "{written}"
            );
        }
    }
}
