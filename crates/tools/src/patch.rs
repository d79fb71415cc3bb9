//! The tool `apply_patch`. A patch applies whole or not at all.

mod envelope;
mod hunk;
mod unified;

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_sandbox::View;
use toprope_types::{Level, RelPath, excerpt};

use self::hunk::Hunk;
use crate::files::document::{Document, read_for_change};
use crate::{Context, Error, Intent, Output, Tool};

pub(crate) struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    patch: String,
    #[serde(default)]
    allow_broken_syntax: bool,
}

/// What a patch does to one file.
#[derive(Debug, Default)]
struct Section {
    /// `None` for a file that is added.
    from: Option<String>,
    /// `None` for a file that is deleted.
    to: Option<String>,
    hunks: Vec<Hunk>,
    executable: Option<bool>,
}

impl Tool for ApplyPatch {
    type Args = Args;

    fn name(&self) -> &str {
        "apply_patch"
    }

    fn description(&self) -> &str {
        "Add, change, move or delete several files with a unified diff or a *** Begin Patch block."
    }

    fn level(&self) -> Level {
        Level::Write
    }

    fn intent(&self, args: &Args, view: &View) -> Result<Intent, Error> {
        let mut writes = Vec::new();
        for section in parse(&args.patch)? {
            writes.extend(section.paths(view)?.into_iter().flatten());
        }
        Ok(Intent::write(writes).allow_broken_syntax(args.allow_broken_syntax))
    }

    async fn run(&self, args: Args, mut context: Context<'_>) -> Result<Output, Error> {
        for section in parse(&args.patch)? {
            section
                .apply(&mut context)
                .map_err(|error| error.with_note("No part of the patch was applied."))?;
        }
        Ok(Output::diff())
    }
}

fn parse(patch: &str) -> Result<Vec<Section>, Error> {
    let lines: Vec<_> = (1..).zip(patch.trim_start_matches('\u{feff}').lines()).collect();
    let is_diff = |line: &str| line.starts_with("--- ") || line.starts_with("diff --git ");
    let start = lines.iter().position(|(_, line)| is_diff(line) || line.trim() == envelope::BEGIN);
    let sections = match start.map(|start| &lines[start..]) {
        Some(lines) if is_diff(lines[0].1) => unified::parse(lines)?,
        Some(lines) => envelope::parse(&lines[1..])?,
        None => Vec::new(),
    };
    match sections.is_empty() {
        true => Err(Error::failed(
            "the patch names no file. Start it with `--- a/PATH`, `+++ b/PATH` and `@@`.",
        )),
        false => Ok(sections),
    }
}

fn malformed((number, line): (usize, &str), expected: &str) -> Error {
    Error::failed(format!(
        "line {number} of the patch, {:?}, should be {expected}.",
        excerpt(line, 80)
    ))
}

impl Section {
    /// A change goes through a symlink, but a deletion or a move is about the link itself.
    fn paths(&self, view: &View) -> Result<[Option<RelPath>; 2], Error> {
        let resolve = |path: &String| {
            if self.from == self.to { view.resolve(path) } else { view.resolve_link(path) }
        };
        Ok([
            self.from.as_ref().map(resolve).transpose()?,
            self.to.as_ref().map(resolve).transpose()?,
        ])
    }

    fn apply(&self, context: &mut Context<'_>) -> Result<(), Error> {
        let [from, to] = self.paths(context.stage.view())?;
        let Some(to) = to else { return from.map_or(Ok(()), |from| delete(context, &from)) };
        match from {
            None if context.stage.read(&to)?.is_some() => {
                return Err(Error::failed(format!(
                    "{to} already exists. Change it, or delete it first."
                )));
            }
            None if !self.hunks.iter().all(Hunk::only_adds) => {
                return Err(Error::failed(format!(
                    "{to} is new, so each of its lines must start with `+`."
                )));
            }
            None => context.stage.write(
                &to,
                self.hunks.iter().map(Hunk::as_file).collect::<String>().into_bytes(),
            )?,
            Some(from) => {
                read_for_change(context, &from)?;
                if from != to {
                    context.stage.rename(&from, &to)?;
                } else if self.hunks.is_empty() && self.executable.is_none() {
                    return Err(Error::failed(format!(
                        "the patch has no change for {to}. Add one after `@@`."
                    )));
                }
                if !self.hunks.is_empty() {
                    let document = Document::open(context, &to)?;
                    let text = hunk::apply(&from, &document.text, &self.hunks)?;
                    document.save(context, &text)?;
                }
            }
        }
        Ok(self
            .executable
            .map_or(Ok(()), |executable| context.stage.set_executable(&to, executable))?)
    }
}

fn delete(context: &mut Context<'_>, path: &RelPath) -> Result<(), Error> {
    // A symlink has no content that the model could have missed.
    if context.stage.view().size(path).is_ok() {
        read_for_change(context, path)?;
    }
    Ok(context.stage.remove(path)?)
}
