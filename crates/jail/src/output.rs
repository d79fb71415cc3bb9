//! A command's output: its head and tail, as plain text.

use std::sync::LazyLock;

use regex::Regex;

const HEAD_BYTES: usize = 4 << 10;
const TAIL_BYTES: usize = 12 << 10;

/// Holds a bounded part of an unbounded stream.
#[derive(Default)]
pub(crate) struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
}

impl Capture {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.total += bytes.len() as u64;
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    pub(crate) fn into_text(self) -> String {
        let (head, tail) = (&self.head[..], &self.tail[..]);
        if self.total == (head.len() + tail.len()) as u64 {
            return plain(&[head, tail].concat());
        }
        let split_end = head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let split_start = tail.iter().take(3).take_while(|byte| **byte & 0xc0 == 0x80).count();
        let (head, tail) = (&head[..head.len() - split_end], &tail[split_start..]);
        let omitted = self.total - (head.len() + tail.len()) as u64;
        format!("{}\n[{omitted} bytes omitted]\n{}", plain(head), plain(tail))
    }
}

static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
        .ok()
});

/// What a terminal would leave on the screen: no escapes, and the last drawing of each line.
fn plain(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    if text.contains('\x1b')
        && let Some(escape) = &*ESCAPE
    {
        text = escape.replace_all(&text, "").into_owned();
    }
    let lines = text
        .split('\n')
        .map(|line| line.rsplit('\r').find(|drawing| !drawing.is_empty()).unwrap_or(""));
    lines
        .collect::<Vec<_>>()
        .join("\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(bytes: &[u8]) -> String {
        let mut capture = Capture::default();
        bytes.chunks(1000).for_each(|chunk| capture.push(chunk));
        capture.into_text()
    }

    #[test]
    fn escapes_and_redraws_are_gone() {
        let noisy = b"\x1b[1;31mred\x1b[0m \x1b]0;title\x07ok\r\n1%\r50%\r100%\n\xff\0end";
        assert_eq!(captured(noisy), "red ok\n100%\n\u{fffd}end");
    }

    #[test]
    fn a_cut_splits_no_character() {
        for shift in 0..4 {
            let padding = "x".repeat(shift);
            let text = captured(format!("{padding}{}{padding}END", "🦀".repeat(20_000)).as_bytes());
            assert!(text.len() < HEAD_BYTES + TAIL_BYTES + 40 && text.ends_with("END"));
            assert!(text.contains(" bytes omitted]") && !text.contains('\u{fffd}'));
        }
    }
}
