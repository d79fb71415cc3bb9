//! The tool `apply_patch`. A patch applies whole or not at all.

mod envelope;
mod hunk;
mod unified;

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_sandbox::View;
use toprope_types::{Capability, Level, RelPath, excerpt};

use self::hunk::Hunk;
use crate::files::document::{Document, read_for_change};
use crate::tool::WRITES;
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
    /// Other names that the file may have; the first that exists is meant.
    spellings: Vec<String>,
    hunks: Vec<Hunk>,
    executable: Option<bool>,
}

impl Tool for ApplyPatch {
    type Args = Args;

    fn name(&self) -> &str {
        "apply_patch"
    }

    fn description(&self) -> &str {
        "Add, change, move or delete files with a unified diff or a *** Begin Patch block."
    }

    fn level(&self) -> Level {
        Level::Write
    }

    fn capabilities(&self) -> &[Capability] {
        WRITES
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
    let mut lines: Vec<_> = (1..).zip(patch.trim_start_matches('\u{feff}').split('\n')).collect();
    let is_diff = |line: &str| line.starts_with("--- ") || line.starts_with("diff --git ");
    let start = lines.iter().position(|(_, line)| is_diff(line) || line.trim() == envelope::BEGIN);
    let (before, mut body) = lines.split_at_mut(start.unwrap_or(0));
    // Where the headers end in a carriage return too, that is the patch's line end and no file's.
    if body.first().is_some_and(|(_, header)| header.ends_with('\r')) {
        body.iter_mut().for_each(|(_, line)| *line = line.strip_suffix('\r').unwrap_or(line));
    }
    let is_fence = |(_, line): &(usize, &str)| line.starts_with("```");
    if let Some(end) = body.iter().rposition(is_fence).filter(|_| before.iter().any(is_fence)) {
        body = &mut body[..end];
    }
    let mut sections = match &*body {
        [(_, first), ..] if is_diff(first) => unified::parse(body)?,
        [_, rest @ ..] if start.is_some() => envelope::parse(rest)?,
        _ => Vec::new(),
    };
    sections.iter_mut().for_each(|section| section.hunks.retain(|hunk| !hunk.is_empty()));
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
        let mut spellings = self.spellings.iter().filter_map(|name| view.resolve(name).ok());
        if let Some(path) = spellings.find(|path| view.size(path).is_ok()) {
            return Ok([Some(path.clone()), Some(path)]);
        }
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
        let Some(to) = to else { return from.map_or(Ok(()), |from| self.delete(context, &from)) };
        let exists = context.stage.read(&to)?.is_some();
        match from {
            None if exists => {
                return Err(Error::failed(format!(
                    "{to} already exists. Change it, or delete it first."
                )));
            }
            Some(from) if exists || from != to || !self.hunks.iter().any(Hunk::starts_file) => {
                self.update(context, &from, &to)?
            }
            _ if self.hunks.iter().all(Hunk::only_adds) => {
                context.stage.write(
                    &to,
                    self.hunks.iter().map(Hunk::as_file).collect::<String>().into_bytes(),
                )?;
            }
            _ => {
                return Err(Error::failed(format!(
                    "{to} is new, so each of its lines must start with `+`."
                )));
            }
        }
        Ok(self
            .executable
            .map_or(Ok(()), |executable| context.stage.set_executable(&to, executable))?)
    }

    fn update(&self, context: &mut Context<'_>, from: &RelPath, to: &RelPath) -> Result<(), Error> {
        read_for_change(context, from)?;
        if from != to {
            context.stage.rename(from, to)?;
        } else if self.hunks.is_empty() && self.executable.is_none() {
            return Err(Error::failed(format!(
                "the patch has no change for {to}. Add one after `@@`."
            )));
        }
        if self.hunks.is_empty() {
            return Ok(());
        }
        let document = Document::open(context, to)?;
        match hunk::apply(from, &document.text, &self.hunks)? {
            text if text == document.text && from != to => Ok(()),
            text => document.save_edit(context, &text),
        }
    }

    /// If the patch shows the text that it deletes, that must be all of the file.
    fn delete(&self, context: &mut Context<'_>, path: &RelPath) -> Result<(), Error> {
        // A symlink has no content that the model could have missed.
        if context.stage.view().size(path).is_ok()
            && let Some(bytes) = read_for_change(context, path)?
            && !self.hunks.is_empty()
            && let Some(document) = Document::decode(path, &bytes)
            && !hunk::apply(path, &document.text, &self.hunks)?.trim().is_empty()
        {
            return Err(Error::failed(format!(
                "{path} holds more than the patch deletes. Leave its lines out to delete it whole."
            )));
        }
        Ok(context.stage.remove(path)?)
    }
}
