//! Tokens and their cost, for display.

use toprope_types::{Dollars, Usage};

/// Its cost, where that is known.
pub(crate) fn cost(usage: &Usage) -> Option<Dollars> {
    Dollars::try_from(usage.cost_usd?).ok()
}

/// Its tokens, and its cost where that is known.
pub(crate) fn spent(usage: &Usage) -> String {
    let about = if usage.estimated { "about " } else { "" };
    let cost = cost(usage).map(|dollars| format!(", cost: {about}{dollars}")).unwrap_or_default();
    format!("tokens: {about}{} in, {} out{cost}", usage.input_tokens, usage.output_tokens)
}
