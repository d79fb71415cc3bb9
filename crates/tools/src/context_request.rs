//! The tool `context_request`.

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_context::{Delivery, Finder};
use toprope_sandbox::View;
use toprope_types::{Capability, Level, Observation, Reason, RelPath};

use crate::tool::READS;
use crate::{Context, Error, Intent, Output, Tool};

/// Brings a file, or the answer to a query, into the working set of a [`Finder`].
#[derive(Debug)]
pub struct ContextRequest(Finder);

impl ContextRequest {
    /// One that asks `finder`.
    pub fn new(finder: Finder) -> Self {
        Self(finder)
    }
}

/// The arguments of [`ContextRequest`].
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Args {
    path: Option<String>,
    /// Words, names or an error message
    query: Option<String>,
}

enum Wish<'a> {
    File(&'a str),
    Query(&'a str),
}

impl Args {
    /// Some models send every argument, and leave empty the one that they do not mean.
    fn wish(&self) -> Result<Wish<'_>, Error> {
        match [&self.path, &self.query]
            .map(|text| text.as_deref().filter(|text| !text.trim().is_empty()))
        {
            [Some(path), None] => Ok(Wish::File(path)),
            [None, Some(query)] => Ok(Wish::Query(query)),
            _ => Err(Error::refused(
                Reason::InvalidArguments,
                "schema",
                r#"Call again with just one argument: {"query": "…"} to search, or {"path": "…"} for a file."#,
            )),
        }
    }
}

impl Tool for ContextRequest {
    type Args = Args;

    fn name(&self) -> &str {
        "context_request"
    }

    fn description(&self) -> &str {
        "Show the code most relevant to a query, or the file at a path. Give only one of the two."
    }

    fn level(&self) -> Level {
        Level::Read
    }

    fn capabilities(&self) -> &[Capability] {
        READS
    }

    /// It leaves out what was shown earlier.
    fn is_concurrent(&self) -> bool {
        false
    }

    fn intent(&self, args: &Args, _: &View) -> Result<Intent, Error> {
        args.wish().map(|_| Intent::read())
    }

    async fn run(&self, args: Args, context: Context<'_>) -> Result<Output, Error> {
        let delivery = match args.wish()? {
            Wish::File(path) => self.0.file(&context.stage.view().resolve(path)?),
            Wish::Query(query) => self.0.query(query),
        };
        let delivery = match delivery {
            Ok(delivery) => delivery,
            Err(toprope_context::Error::Workspace(error)) => return Err(error.into()),
            Err(binary @ toprope_context::Error::Binary(_)) => {
                return Ok(Output::new(Observation::new(binary.to_string())));
            }
            Err(error) => return Err(Error::failed(error.to_string())),
        };
        delivery.pieces.iter().for_each(|piece| context.seen.record_piece(piece));
        Ok(Output::new(observation(delivery)))
    }
}

/// One file's text stands alone. Several share a block, each below its own note.
fn observation(
    Delivery { pieces, known, evicted, notice, is_partial, .. }: Delivery,
) -> Observation {
    let mut shown = match &pieces[..] {
        [] if known.is_empty() && notice.is_none() => {
            Observation::new("No file matches. Try other words, or file_search.")
        }
        [] => Observation::default(),
        [only] => only.observation.clone(),
        several => {
            let texts = several.iter().map(|piece| {
                format!(
                    "==> {}\n{}",
                    piece.observation.note,
                    piece.observation.data.trim_end_matches('\n')
                )
            });
            Observation::new("The most relevant files, each after a line that starts with ==>:")
                .with_data(texts.collect::<Vec<_>>().join("\n\n"))
        }
    };
    let list = |paths: &[RelPath]| {
        paths.iter().map(|path| format!("{:?}", path.to_string())).collect::<Vec<_>>().join(", ")
    };
    let remarks = [
        (!known.is_empty()).then(|| format!("Shown earlier, and unchanged: {}.", list(&known))),
        (!evicted.is_empty()).then(|| format!("Evicted to make room: {}.", list(&evicted))),
        is_partial.then(|| "Not all files are indexed yet.".to_owned()),
        notice.map(|notice| {
            notice.data.lines().fold(notice.note.clone(), |text, name| format!("{text} {name:?}"))
        }),
    ];
    let lines: Vec<_> =
        remarks.into_iter().flatten().chain([shown.note]).filter(|line| !line.is_empty()).collect();
    shown.note = lines.join("\n");
    shown
}
