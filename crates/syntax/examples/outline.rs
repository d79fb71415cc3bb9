//! Prints the outline of each file, and how long it took beside a parse of the whole file.
//!
//! `cargo run --release -p toprope-syntax --example outline -- FILE...`
#![allow(clippy::disallowed_methods, clippy::print_stdout, reason = "a program")]

use std::path::PathBuf;
use std::time::Instant;

use toprope_syntax::Language;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let language = Language::of(&path).ok_or(format!("{path:?} is in no known language"))?;
        let text = std::fs::read_to_string(&path)?;
        let started = Instant::now();
        language.parse(&text)?;
        let parsing = started.elapsed();
        let outline = language.outline(&text)?;
        let whole = started.elapsed() - parsing;
        println!("== {}: {whole:.1?}, a full parse {parsing:.1?}", path.display());
        outline.iter().for_each(|(line, text)| println!("{line}\t{text}"));
    }
    Ok(())
}
