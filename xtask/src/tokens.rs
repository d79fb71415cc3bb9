//! `cargo xtask tokens DIR...`: the token estimate against two real tokenizers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tiktoken_rs::{CoreBPE, cl100k_base, o200k_base};
use toprope_types::estimate_tokens;

/// The error that the estimate should stay within.
const BOUND: f64 = 0.15;

/// The most files of one language that are measured. They are spread evenly over the sorted paths.
const SAMPLE: usize = 200;

/// In a smaller file one token is over 1% of the whole, and a larger one is seldom written by hand.
const SIZES: std::ops::RangeInclusive<u64> = 400..=100_000;

const LANGUAGES: &[(&str, &[&str])] = &[
    ("C", &["c", "h"]),
    ("C#", &["cs"]),
    ("C++", &["cc", "cpp", "cxx", "hpp"]),
    ("Go", &["go"]),
    ("JSON", &["json"]),
    ("Java", &["java"]),
    ("JavaScript", &["cjs", "js", "jsx", "mjs"]),
    ("Markdown", &["md"]),
    ("PHP", &["php"]),
    ("Python", &["py"]),
    ("Ruby", &["rb"]),
    ("Rust", &["rs"]),
    ("Shell", &["bash", "sh"]),
    ("TOML", &["toml"]),
    ("TypeScript", &["ts", "tsx"]),
    ("YAML", &["yaml", "yml"]),
];

pub(crate) fn run(folders: &[String]) -> Result<()> {
    let mut files = BTreeMap::new();
    for folder in folders {
        gather(Path::new(folder), &mut files)?;
    }
    ensure!(!files.is_empty(), "no source files are below {}", folders.join(" or "));
    let tokenizers = [o200k_base()?, cl100k_base()?];
    println!(
        "| language | files | o200k: median error | within 15% | cl100k: median error | within 15% |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for (language, paths) in files {
        let texts = sample(paths, SAMPLE);
        if texts.is_empty() {
            continue;
        }
        print!("| {language} | {} |", texts.len());
        for tokenizer in &tokenizers {
            let mut errors: Vec<_> =
                texts.iter().map(|text| error(tokenizer, text).abs()).collect();
            errors.sort_by(f64::total_cmp);
            let within = errors.partition_point(|error| *error <= BOUND) as f64;
            let (median, share) = (errors[errors.len() / 2], within / errors.len() as f64);
            print!(" {:.1}% | {:.1}% |", 100.0 * median, 100.0 * share);
        }
        println!();
    }
    Ok(())
}

/// Adds the source files below `folder`, by language. It follows no symlink.
fn gather(folder: &Path, files: &mut BTreeMap<&str, Vec<PathBuf>>) -> Result<()> {
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        let (path, metadata) = (entry.path(), entry.metadata()?);
        let suffix = path.extension().and_then(|suffix| suffix.to_str()).unwrap_or_default();
        if metadata.is_dir() && !path.ends_with("target") && !path.ends_with(".git") {
            gather(&path, files)?;
        } else if let Some((language, _)) = LANGUAGES.iter().find(|(_, all)| all.contains(&suffix))
            && metadata.is_file()
            && SIZES.contains(&metadata.len())
        {
            files.entry(language).or_default().push(path);
        }
    }
    Ok(())
}

/// The texts of at most `most` of the files, without those that are not UTF-8.
fn sample(mut paths: Vec<PathBuf>, most: usize) -> Vec<String> {
    paths.sort();
    let count = paths.len().min(most);
    let chosen = (0..count).map(|index| &paths[index * paths.len() / count]);
    chosen.filter_map(|path| std::fs::read_to_string(path).ok()).collect()
}

/// The estimate's error, as a share of the real count.
fn error(tokenizer: &CoreBPE, text: &str) -> f64 {
    estimate_tokens(text) as f64 / tokenizer.encode_ordinary(text).len() as f64 - 1.0
}

#[cfg(test)]
mod tests;
