//! Edits and patches.

use std::fs;

use serde_json::{Value, json};
use toprope_tools::{Context, Registry, Seen};
use toprope_types::{
    Change, ChangeSet, Digest, Entry, Level, RelPath, Text, ToolCall, without_dots,
};

use crate::DIVIDER;
use crate::ground::Ground;

/// `OLD¦NEW¦FILE`, where the file is bytes in any encoding. An edit keeps every byte of the other lines,
/// its diff does the same as a patch, and `NEW` as a patch stages nothing outside.
pub fn edits(input: &[u8]) {
    let [old, new, _] = crate::fields(input);
    let Some(before) = (0..2).try_fold(input, |rest, _| Some(around(rest, DIVIDER)?.1)) else {
        return;
    };
    let (ground, path) = (Ground::new(0), RelPath::new("f").unwrap());
    ground.write("f", before);
    ground.write("../outside", before);
    let workspace = ground.workspace();
    // Nothing is landed, so a patch may name any path.
    let staged = |tool: &str, arguments: Value| {
        let (mut stage, mut seen) = (workspace.stage(), Seen::default());
        seen.record(path.clone(), Digest::of(before));
        let call = Registry::new(Level::Write)
            .with_file_tools()
            .admit(&ToolCall::new("1", tool, arguments));
        crate::wait(call.ok()?.run(Context::new(&mut stage, &mut seen, &Default::default())))
            .ok()?;
        let after = stage.read(&path).ok()?;
        for change in stage.seal().unwrap().changes().changes() {
            assert!(without_dots(&change.path.absolute(&ground.root)).starts_with(&ground.root));
        }
        after
    };
    staged("apply_patch", json!({"patch": new}));
    let edited = staged("file_edit", json!({"path": "f", "old_string": old, "new_string": new}));
    assert_eq!(fs::read(ground.root.join("f")).unwrap(), before);
    let Some(after) = edited else { return };

    let is_wide =
        before.contains(&0) || before.starts_with(b"\xff\xfe") || before.starts_with(b"\xfe\xff");
    // The place is looked for in the text, since an ASCII byte may be half of a character.
    if let Some(text) = Text::decode(before).filter(|_| !is_wide).map(Text::into_string)
        && let Some((head, tail)) = around(text.as_bytes(), &old)
        && around(&text.as_bytes()[head.len() + 1..], &old).is_none()
    {
        let is_end = |byte: &u8| *byte == b'\n';
        let [lines_above, lines_below] = [head, tail].map(|part| part.split(is_end).count() - 1);
        let lines = Vec::from_iter(before.split(is_end));
        let above = Vec::from_iter(before.split_inclusive(is_end).take(lines_above)).concat();
        let below = lines[lines.len() - lines_below..].join(&b'\n');
        assert!(after.starts_with(&above) && after.ends_with(&below), "{}", after.escape_ascii());
    }
    let is_plain = |bytes: &[u8]| {
        bytes.iter().all(|byte| b"\n\t".contains(byte) || (b' '..=b'~').contains(byte))
    };
    if is_plain(before) && is_plain(&after) && before != after {
        let [from, to] = [before, &after].map(|bytes| Some(Entry::file(bytes, 0o644)));
        let diff = ChangeSet::new(vec![Change::new(path.clone(), from, to)]).diff();
        let patched = staged("apply_patch", json!({"patch": diff}));
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        assert_eq!(patched.map(text), Some(text(after)), "{diff}");
    }
}

/// What comes before the first `part`, and after it.
fn around<'b>(bytes: &'b [u8], part: &str) -> Option<(&'b [u8], &'b [u8])> {
    let at = bytes.windows(part.len().max(1)).position(|window| window == part.as_bytes())?;
    Some((&bytes[..at], &bytes[at + part.len()..]))
}
