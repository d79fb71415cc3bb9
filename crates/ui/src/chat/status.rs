//! The status line.

use toprope_agent_core::{Approval, Conversation, Meter};
use toprope_types::Dollars;

/// What the line says besides the figures.
pub(super) struct StatusLine {
    model: String,
    window: Option<u64>,
    is_priced: bool,
    /// The sandbox, and then any mode that is not the usual one.
    modes: Vec<String>,
}

impl StatusLine {
    pub(super) fn of(conversation: &Conversation) -> Self {
        let (model, options) = (conversation.agent().model(), conversation.options());
        let sandbox =
            conversation.sandbox().map_or("no commands".to_owned(), |it| format!("sandbox: {it}"));
        let modes = [
            (options.approval == Approval::Auto, "auto"),
            (options.approval == Approval::ReadOnly, "read-only"),
            (options.plan, "planning"),
        ];
        let modes = modes.into_iter().filter(|(is_on, _)| *is_on).map(|(_, mode)| mode.to_owned());
        Self {
            model: model.map(|model| model.name().to_owned()).unwrap_or_default(),
            window: model.and_then(|model| model.window()),
            is_priced: model.is_some_and(|model| model.is_priced()),
            modes: [sandbox].into_iter().chain(modes).collect(),
        }
    }

    /// Its parts, each of which is best kept on one row.
    pub(super) fn parts(&self, meter: &Meter) -> Vec<String> {
        let context = match self.window {
            Some(window) => format!(
                "{}% of {}",
                meter.context.saturating_mul(100) / window.max(1),
                short(window)
            ),
            None => short(meter.context),
        };
        let cost = meter.usage.cost_usd.or(self.is_priced.then_some(0.0));
        let cost = match cost.and_then(|dollars| Dollars::try_from(dollars).ok()) {
            Some(dollars) => dollars.to_string(),
            None => "cost unknown".to_owned(),
        };
        [vec![self.model.clone()], self.modes.clone(), vec![format!("context: {context}"), cost]]
            .concat()
    }
}

fn short(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        1000..10_000 => format!("{:.1}k", tokens as f64 / 1e3),
        10_000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
