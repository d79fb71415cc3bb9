//! The tool `fetch_url`.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_net::fetch::{self, Content, Document, Fetcher};
use toprope_net::{Hosts, Url};
use toprope_sandbox::View;
use toprope_types::{Capability, Level, Observation, Reason, excerpt};

use super::pages::pages;
use super::{Web, unless_cancelled};
use crate::{Context, Error, Intent, Output, Tool};

/// How many documents are kept for their later pages.
const KEPT: usize = 8;

/// The most that is shown of a page that reports an error.
const ERROR_BYTES: usize = 1500;

pub(super) struct FetchUrl {
    fetcher: Fetcher,
    /// By the URL that was asked for, the last one read first.
    kept: Mutex<VecDeque<(Url, Arc<Document>)>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    url: String,
    page: Option<usize>,
}

impl Tool for FetchUrl {
    type Args = Args;

    fn name(&self) -> &str {
        Web::FETCH
    }

    fn description(&self) -> &str {
        "Read a web page as Markdown, in pages."
    }

    fn level(&self) -> Level {
        Level::Read
    }

    fn capabilities(&self) -> &[Capability] {
        &[Capability::NetEgress]
    }

    fn intent(&self, args: &Args, _: &View) -> Result<Intent, Error> {
        Ok(Intent::request(self.fetcher.check(&args.url)?.as_str()))
    }

    async fn run(&self, args: Args, context: Context<'_>) -> Result<Output, Error> {
        let (url, page) = (self.fetcher.check(&args.url)?, args.page.unwrap_or(1).max(1));
        let old = self.kept().iter().find(|(kept, _)| page > 1 && *kept == url).cloned();
        let is_fresh = old.is_none();
        let document = match old {
            Some((_, document)) => document,
            None => Arc::new(self.download(&url, context).await?),
        };
        check_status(&document)?;
        let text = match &document.content {
            Content::Text(text) => pages(text),
            Content::Binary { media_type, bytes, .. } => {
                let more = if document.is_cut { "more than " } else { "" };
                let note = format!(
                    "This is a binary file ({media_type}) of {more}{bytes} bytes, and is not shown."
                );
                return Ok(Output::new(Observation::new(note)));
            }
            _ => return Err(Error::failed("this kind of content cannot be shown.")),
        };
        if text.len() > 1 {
            self.keep(&url, &document);
        }
        let mut observation = show(&text, page, document.is_cut)?;
        if document.url != url && page == 1 {
            // The server chose this URL, so it is data.
            observation.data.insert_str(0, &format!("(Redirected to {})\n\n", document.url));
        } else if is_fresh && page > 1 {
            observation.add_note("It was fetched anew, so its pages may have shifted.");
        }
        Ok(Output::new(observation))
    }
}

impl FetchUrl {
    pub(super) fn new(hosts: Hosts) -> Self {
        Self { fetcher: Fetcher::new(hosts), kept: Mutex::default() }
    }

    async fn download(&self, url: &Url, context: Context<'_>) -> Result<Document, Error> {
        let secrets = context.stage.view().known_secrets();
        let mut document = unless_cancelled(context, self.fetcher.fetch(url.clone())).await??;
        // The gate would not know a secret that the end of a page has cut in two.
        if let Content::Text(text) = &mut document.content {
            *text = secrets.redact(text).into_owned();
        }
        Ok(document)
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<(Url, Arc<Document>)>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, url: &Url, document: &Arc<Document>) {
        let mut kept = self.kept();
        kept.retain(|(other, _)| other != url);
        kept.push_front((url.clone(), Arc::clone(document)));
        kept.truncate(KEPT);
    }
}

fn show(pages: &[&str], page: usize, is_cut: bool) -> Result<Observation, Error> {
    let total = pages.len();
    let Some(text) = pages.get(page - 1) else {
        return Err(Error::failed(format!("its last page is {total}. Give a smaller `page`.")));
    };
    let remark = match (page < total, is_cut) {
        (true, _) => format!(" (continue with page {})", page + 1),
        (false, true) => " (the rest is past a limit, and was not read)".to_owned(),
        (false, false) if text.trim().is_empty() => " (no text; it may need JavaScript)".to_owned(),
        (false, false) => String::new(),
    };
    Ok(Observation::new(format!("Page {page} of {total}{remark}:")).with_data(*text))
}

fn check_status(document: &Document) -> Result<(), Error> {
    let advice = match document.status {
        200..300 => return Ok(()),
        401 | 403 => "No credentials are sent, so try a public source.",
        404 | 410 => "Check the URL.",
        407 => "The user can put a name and a password into the proxy's URL.",
        429 | 500.. => "Try again later, or another source.",
        _ => "Try another source.",
    };
    let error =
        Error::failed(format!("the server answered with status {}. {advice}", document.status));
    Err(match &document.content {
        Content::Text(text) => error.with_data(excerpt(text, ERROR_BYTES)),
        _ => error,
    })
}

impl From<fetch::Error> for Error {
    fn from(error: fetch::Error) -> Self {
        let message = format!("{error}.");
        match (error.rule(), error) {
            (Some(rule), _) => Self::refused(Reason::Policy, rule, message),
            (_, fetch::Error::Url(_) | fetch::Error::TooLong) => {
                Self::refused(Reason::InvalidArguments, "schema", message)
            }
            _ => Self::failed(message),
        }
    }
}
