//! The paths, modules and traceback frames that a task quotes.

use crate::words::is_word_char;

const MAX_MENTIONS: usize = 500;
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
    Title,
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

fn is_path_char(c: char) -> bool {
    is_word_char(c) || "./\\-+@~$".contains(c)
}

/// The number in `:12`, `(12`, `#L12`, `", line 12` or ` on line 12` at the start of `rest`.
fn line_number(rest: &str) -> Option<usize> {
    let starts =
        [":line ", ":", "(", "#L", "\", line ", ", line ", " on line ", " line ", "` line "];
    let digits = starts.iter().find_map(|start| rest.strip_prefix(start))?;
    digits.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Adds the mentions in one line of a task, and says whether it is a frame.
pub(super) fn collect(line: &str, is_title: bool, mentions: &mut Vec<Mention>) -> bool {
    let line = line.trim().replace("::", ".");
    let first_word = line.split(' ').next().unwrap_or_default();
    let mut found = Vec::new();
    let mut add = |written: &str, rest: &str| {
        let text = written.trim_end_matches(['.', '-']).trim_start_matches('@');
        let may_name_file = text.contains(['.', '/', '\\'])
            || text.ends_with("file")
            || text.bytes().all(|byte| byte.is_ascii_uppercase());
        if may_name_file && (3..MAX_BYTES).contains(&text.len()) {
            found.push((text.to_owned(), line_number(rest)));
        }
    };
    let mut rest = &*line;
    while let Some(start) = rest.find(is_path_char) {
        let written;
        (written, rest) = rest[start..]
            .split_at(rest[start..].find(|c| !is_path_char(c)).unwrap_or(rest.len() - start));
        add(written, rest);
    }
    // Paths with spaces or brackets in them.
    for quoted in ['`', '"', '\'', ' '].into_iter().flat_map(|quote| line.split(quote)) {
        let quoted = quoted.trim_end_matches([',', '.', ':', ';']);
        let ends_like_path = quoted
            .rsplit_once('.')
            .is_some_and(|(_, suffix)| suffix.len() < 7 && suffix.chars().all(is_word_char));
        if ends_like_path
            && !quoted.chars().all(is_path_char)
            && quoted.len() < line.len()
            && !quoted.starts_with(['`', '"', '\''])
        {
            add(quoted, "");
        }
    }

    // A log may put anything before a frame.
    let is_python = line.contains("File \"") || line.contains(": in ");
    let starts_frame = is_python
        || line.contains("  at ")
        || line.contains("\tat ")
        || matches!(first_word, "at" | "from" | "-->")
        || first_word.starts_with('#') && first_word.len() > 1;
    let is_frame = !is_title
        && found
            .iter()
            .any(|(text, number)| number.is_some() && (starts_frame || line.starts_with(text)));
    let place = match first_word {
        _ if is_title => Place::Title,
        _ if is_frame && is_python => Place::FrameGoingIn,
        _ if is_frame => Place::FrameGoingOut,
        "import" | "from" | "use" | "using" | "#include" => Place::Import,
        _ => Place::Text,
    };
    found.retain(|(_, number)| !is_frame || number.is_some());
    let room = MAX_MENTIONS.saturating_sub(mentions.len());
    let is_new = |mention: &Mention| is_frame || !mentions.contains(mention);
    let new: Vec<_> = found
        .into_iter()
        .map(|(text, line)| Mention { text, line, place })
        .filter(is_new)
        .take(room)
        .collect();
    mentions.extend(new);
    is_frame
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
            ("\tat com.shop.Cart.total(Cart.java:12)", "Cart.java", 12, FrameGoingOut),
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
            let mut mentions = Vec::new();
            collect(written, false, &mut mentions);
            assert_eq!(
                mentions,
                [Mention { text: text.to_owned(), line: Some(line), place }],
                "{written}"
            );
        }
    }
}
