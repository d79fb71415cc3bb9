//! Checks every source file under some folders, and counts the outcomes by language.
//!
//! `cargo run --release -p toprope-syntax --example survey -- DIR...`
//!
//! Each file that is refused, doubted or unchecked gets a line, so that the language's own tool
//! can be asked about it. Files with the same content count once.
#![allow(clippy::disallowed_methods, clippy::print_stdout, reason = "a program")]

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use toprope_syntax::Language;

#[derive(Default)]
struct Counts {
    files: usize,
    refused: usize,
    unchecked: usize,
    /// Files that are not refused, and in which tree-sitter sees an error.
    doubted: usize,
}

fn main() -> Result<(), ignore::Error> {
    let mut counts: BTreeMap<&str, Counts> = BTreeMap::new();
    let (hasher, mut seen) = (RandomState::new(), HashSet::new());
    for folder in std::env::args_os().skip(1) {
        let mut walk = ignore::WalkBuilder::new(folder);
        for entry in walk.standard_filters(false).sort_by_file_name(Ord::cmp).build() {
            let path = entry?.into_path();
            let by_name = Language::of(&path);
            if !path.is_file() || by_name.is_none() && path.extension().is_some() {
                continue;
            }
            let Ok(text) = std::fs::read_to_string(&path) else { continue };
            let Some(language) = by_name.or_else(|| Language::of_script(&text)) else { continue };
            if !seen.insert(hasher.hash_one(&text)) {
                continue;
            }
            let count = counts.entry(language.name()).or_default();
            count.files += 1;
            let (outcome, tally, detail) = match language.check(&text) {
                Ok(Some(error)) if language.is_exact() => {
                    ("refused", &mut count.refused, error.to_string())
                }
                Ok(Some(error)) => ("doubted", &mut count.doubted, error.to_string()),
                Err(cause) => ("unchecked", &mut count.unchecked, cause.to_string()),
                Ok(None) => {
                    let is_doubted = language.is_exact()
                        && language.parse(&text).is_ok_and(|tree| tree.has_errors());
                    count.doubted += usize::from(is_doubted);
                    continue;
                }
            };
            *tally += 1;
            println!("{outcome}\t{language}\t{}\t{detail}", path.display());
        }
    }
    println!(
        "\n| language | files | refused | unchecked | doubted by tree-sitter |\n|---|--:|--:|--:|--:|"
    );
    for (name, Counts { files, refused, unchecked, doubted }) in counts {
        println!("| {name} | {files} | {refused} | {unchecked} | {doubted} |");
    }
    Ok(())
}
