//! The outline of JSON, YAML or TOML: the keys near the top, with the values that are short.

use std::collections::HashMap;

use super::{Outline, add, is_short};
use crate::{Node, Tree};

/// The most levels of keys. Fewer are shown if they would take over [`MAX_LINES`].
const MAX_LEVELS: usize = 3;

const MAX_LINES: usize = 100;

/// The most keys of one mapping.
const MAX_KEYS: usize = 50;

/// The longest key or value that is shown, in bytes.
const MAX_VALUE: usize = 60;

pub(super) fn keys(tree: &Tree<'_>) -> Outline {
    let root = tree.root();
    let with_levels = |levels| {
        let mut outline = Outline::new();
        match tree.has_errors() {
            true => by_indentation(root.source, levels, &mut outline),
            false => top(root, levels, &mut outline),
        }
        outline
    };
    let fitting = (2..=MAX_LEVELS).rev().map(with_levels).find(|lines| lines.len() <= MAX_LINES);
    let mut outline = fitting.unwrap_or_else(|| with_levels(1));
    if let Some((_, text)) = outline.get_mut(MAX_LINES) {
        *text = "…".into();
    }
    outline.truncate(MAX_LINES + 1);
    outline
}

fn top(root: Node<'_>, levels: usize, outline: &mut Outline) {
    let parts = parts(root);
    match parts.first().map(|first| first.kind()) {
        Some("pair" | "table" | "table_array_element") => mapping(root, 0, levels, outline),
        Some("document") => parts.iter().for_each(|one| whole(inner(*one), levels, outline)),
        // Of one value a line, the first stands for all.
        _ => {
            parts.first().into_iter().for_each(|first| whole(*first, levels, outline));
            if let Some(second) = parts.get(1) {
                add(outline, second.line(), 0, &format!("… {} more", parts.len() - 1));
            }
        }
    }
}

fn whole(value: Node<'_>, levels: usize, outline: &mut Outline) {
    if !is_mapping(value) || is_on_one_line(value) {
        add(outline, value.line(), 0, &summary(value));
    }
    below(value, 0, levels, outline);
}

/// The keys within a value. In a list, the first item stands for all.
fn below(value: Node<'_>, depth: usize, levels: usize, outline: &mut Outline) {
    let first = || parts(value).first().copied().map(inner);
    let value = if is_list(value) { first() } else { Some(value) };
    if let Some(value) = value.filter(|value| is_mapping(*value) && !is_on_one_line(*value)) {
        mapping(value, depth, levels, outline);
    }
}

fn mapping(node: Node<'_>, depth: usize, levels: usize, outline: &mut Outline) {
    if depth >= levels {
        return;
    }
    // Of TOML's `[[tables]]` with one name, the first stands for all.
    let (mut entries, mut counts) = (entries(node), HashMap::new());
    entries.retain(|entry| {
        entry.kind() != "table_array_element"
            || *counts.entry(key(*entry)).and_modify(|count| *count += 1).or_insert(1) == 1
    });
    for entry in entries.iter().take(MAX_KEYS) {
        let (key, line) = (key(*entry), entry.line());
        match entry.kind() {
            "table" => add(outline, line, depth, &format!("[{key}]")),
            "table_array_element" => {
                let count = counts.get(key).copied().unwrap_or(1);
                add(outline, line, depth, &format!("[[{key}]] {}", items(count)));
            }
            _ => {
                // TOML's grammar names no fields.
                let is_toml = entry.kind() == "pair" && entry.field("key").is_none();
                let value = if is_toml { parts(*entry).pop() } else { entry.field("value") };
                let (value, sign) = (value.map(inner), if is_toml { " =" } else { ":" });
                let summary = value.map(summary).unwrap_or_default();
                add(outline, line, depth, &format!("{key}{sign} {summary}"));
                value.into_iter().for_each(|value| below(value, depth + 1, levels, outline));
                continue;
            }
        }
        mapping(*entry, depth + 1, levels, outline);
    }
    if let Some(next) = entries.get(MAX_KEYS) {
        add(outline, next.line(), depth, &format!("… {} more", entries.len() - MAX_KEYS));
    }
}

/// What stands for a value on its key's line.
fn summary(value: Node<'_>) -> String {
    if value.kind() == "block_mapping" || is_mapping(value) && !is_on_one_line(value) {
        String::new()
    } else if is_short(value, MAX_VALUE) && value.kind() != "block_sequence" {
        value.text().split_whitespace().collect::<Vec<_>>().join(" ")
    } else if is_list(value) {
        items(parts(value).len())
    } else if is_mapping(value) {
        let keys: Vec<_> = entries(value).into_iter().map(key).collect();
        format!("{{{}}}", keys.join(", "))
    } else {
        "…".into()
    }
}

fn items(count: usize) -> String {
    format!("[{count} item{}]", if count == 1 { "" } else { "s" })
}

/// For a text that the grammar cannot read, such as JSON5 or a template: what looks like a key, at
/// the shallowest indentations.
fn by_indentation(source: &str, levels: usize, outline: &mut Outline) {
    let mut open = Vec::new();
    for (index, line) in source.lines().enumerate() {
        let text = line.trim_start();
        let is_name = |c: char| c.is_alphanumeric() || "\"'_-.$@/ ".contains(c);
        let key = match text.trim_start_matches(is_name) {
            _ if text.starts_with("//") => continue,
            rest if rest.starts_with([':', '=']) => &text[..=text.len() - rest.len()],
            _ if line.starts_with('[') && line.trim_end().ends_with(']') => text,
            _ => continue,
        };
        let indent = line.len() - text.len();
        open.truncate(open.partition_point(|above| *above < indent));
        if open.len() < levels && key.len() <= MAX_VALUE {
            add(outline, index + 1, open.len(), key);
        }
        open.push(indent);
    }
}

/// A node's children, without comments.
fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    let mut parts = node.children();
    parts.retain(|part| part.kind() != "comment");
    parts
}

fn entries(mapping: Node<'_>) -> Vec<Node<'_>> {
    let mut entries = parts(mapping);
    entries.retain(|entry| entry.kind().ends_with("pair") || entry.kind().starts_with("table"));
    entries
}

fn key(entry: Node<'_>) -> &str {
    let key = entry.field("key").or_else(|| parts(entry).first().copied()).map_or("", Node::text);
    &key[..key.floor_char_boundary(MAX_VALUE)]
}

/// The value within YAML's wrappers, past any anchor or tag.
fn inner(mut node: Node<'_>) -> Node<'_> {
    while matches!(node.kind(), "document" | "block_node" | "flow_node" | "block_sequence_item")
        && let Some(last) = parts(node).pop()
    {
        node = last;
    }
    node
}

fn is_mapping(node: Node<'_>) -> bool {
    matches!(node.kind(), "object" | "block_mapping" | "flow_mapping" | "inline_table")
}

fn is_list(node: Node<'_>) -> bool {
    matches!(node.kind(), "array" | "block_sequence" | "flow_sequence")
}

/// Whether it is in brackets that close on the line that they open on.
fn is_on_one_line(node: Node<'_>) -> bool {
    node.kind() != "block_mapping" && node.node.end_position().row + 1 == node.line()
}
