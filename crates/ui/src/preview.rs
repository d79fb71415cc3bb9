//! What `toprope context` prints.

use toprope_agent_core::{Preview, PreviewedFile, Signal};

/// So many of a file's reasons are shown.
const REASONS: usize = 4;

/// Two lines for each file that matches: its score and its place in the prompt, and why.
pub fn preview(preview: &Preview) -> String {
    let matches: Vec<_> = preview.files.iter().filter(|file| file.ranked.score > 0.0).collect();
    let searched = preview.index.indexed;
    if matches.is_empty() {
        return format!(
            "None of {searched} files matches. Try other words, or a name from the code."
        );
    }
    let included = matches.iter().filter(|file| file.included).count();
    let rows: String = matches.into_iter().map(row).collect();
    format!(
        "score  shown     tokens  file\n{rows}\n{included} of {searched} files are shown, in {} of {} tokens.",
        preview.tokens, preview.budget
    )
}

fn row(PreviewedFile { ranked, form, tokens, .. }: &PreviewedFile) -> String {
    let (form, tokens) = form
        .map_or(("no".to_owned(), String::new()), |form| (form.to_string(), tokens.to_string()));
    let reasons = ranked.why.iter().enumerate().filter(|(place, reason)| {
        *place < REASONS && reason.score >= 0.005 || reason.signal == Signal::Kind
    });
    let why: Vec<_> =
        reasons.map(|(_, reason)| format!("{reason} ({:+.2})", reason.score)).collect();
    format!(
        "{:5.2}  {form:8}  {tokens:>6}  {}\n{:25}{}\n",
        ranked.score,
        ranked.path,
        "",
        why.join(", ")
    )
}
