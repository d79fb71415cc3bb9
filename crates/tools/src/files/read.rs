//! The tool `file_read`.

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_sandbox::View;
use toprope_types::{Capability, Digest, Image, Level, Observation, RelPath, Text, UnfitImage};

use super::listing::{self, PAGE_BYTES};
use crate::tool::READS;
use crate::{Context, Error, Intent, Output, Tool};

const DEFAULT_LINES: usize = 1000;

pub(crate) struct FileRead;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Line count
    limit: Option<usize>,
    /// Continue a cut line from here
    column: Option<usize>,
    /// Only imports and signatures
    #[serde(default)]
    outline: bool,
}

impl Tool for FileRead {
    type Args = Args;

    fn name(&self) -> &str {
        "file_read"
    }

    fn description(&self) -> &str {
        "Read a file or picture. Each line starts with its number and a tab, which are not in the file."
    }

    fn level(&self) -> Level {
        Level::Read
    }

    fn capabilities(&self) -> &[Capability] {
        READS
    }

    fn intent(&self, _: &Args, _: &View) -> Result<Intent, Error> {
        Ok(Intent::read())
    }

    async fn run(&self, args: Args, context: Context<'_>) -> Result<Output, Error> {
        let path = context.stage.view().resolve(&args.path)?;
        let bytes = context.stage.view().read(&path)?;
        let output = match Text::decode(&bytes) {
            None => binary(&path, &bytes),
            Some(text) if args.outline => {
                return outline(&path, text.as_str(), &args).map(Output::new);
            }
            Some(text) => Output::new(lines(&path, text.as_str(), &args)?),
        };
        context.seen.record(path, Digest::of(&bytes));
        Ok(output)
    }
}

fn binary(path: &RelPath, bytes: &[u8]) -> Output {
    let mut output = Output::new(Observation::new(listing::describe_binary(path, bytes)));
    match Image::of_file(bytes) {
        Ok(image) => output.images.push(image),
        Err(UnfitImage::Format) => {}
        Err(unfit) => output.observation.add_note(&format!("It is not shown: {unfit}.")),
    }
    output
}

fn lines(path: &RelPath, text: &str, args: &Args) -> Result<Observation, Error> {
    let (total, first) = (text.lines().count(), args.offset.unwrap_or(1).max(1));
    let mut lines = (1..).zip(text.lines()).skip(first - 1).peekable();
    let Some((_, line)) = lines.peek() else {
        return match total {
            0 => Ok(Observation::new(format!("{path} is empty."))),
            _ => Err(Error::failed(format!("{path} has {total} lines. Give a smaller offset."))),
        };
    };
    if let Some(column) = args.column.filter(|column| *column > 1) {
        let part = listing::part_of_line(line, column - 1, PAGE_BYTES);
        return Ok(Observation::new(format!("{path}, line {first} of {total}:"))
            .with_data(format!("{first}\t{part}")));
    }
    let (page, last) =
        listing::page(lines.take(args.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES)));
    let next =
        if last < total { format!(" (continue with offset {})", last + 1) } else { String::new() };
    Ok(Observation::new(format!("{path}, lines {first}-{last} of {total}{next}:")).with_data(page))
}

fn outline(path: &RelPath, text: &str, args: &Args) -> Result<Observation, Error> {
    let outline = toprope_context::outline(path, text).filter(|outline| !outline.is_empty());
    let outline = outline.ok_or_else(|| {
        Error::failed(format!("{path} has no outline. Read it without `outline`."))
    })?;
    let lines = outline.iter().map(|(line, text)| (*line, text.as_str()));
    let (page, last) = listing::page(lines.filter(|(line, _)| Some(*line) >= args.offset));
    let is_cut = last > 0 && outline.last().is_some_and(|(line, _)| *line > last);
    let next = if is_cut { format!(" (continue with offset {})", last + 1) } else { String::new() };
    Ok(Observation::new(format!("Outline of {path}{next}:")).with_data(page))
}
