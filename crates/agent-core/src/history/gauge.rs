//! How full the window is. Sizes are in tokens of the estimate, which the server's counts correct.

use toprope_models::{Model, Overflow};
use toprope_types::{Message, ToolSpec, estimate_tokens};

use super::{FRAME_TOKENS, tokens};

/// Where nothing tells the window.
const ASSUMED_WINDOW: u64 = 128_000;

/// A window that is said to be larger counts as this, so that no sum of sizes overflows.
const MAX_WINDOW: u64 = 1 << 40;

/// Until a server has counted, a token is taken to be this much more than its estimate.
const FIRST_SCALE: f64 = 1.1;

/// The least that is left for the turns, whatever else is in the window.
const LEAST_SPARE: u64 = 400;

/// The same after a refusal that gave no figure, and so may have had another cause.
const DOUBTFUL_SPARE: u64 = 2000;

/// The least and the most that is kept free for a reply.
const LEAST_REPLY: u64 = 256;
const MOST_REPLY: u64 = 32_000;

#[derive(Clone)]
pub(crate) struct Gauge {
    window: Option<u64>,
    /// What each request sets aside for its reply.
    reserved: Option<u64>,
    /// A size below one that the server has refused.
    ceiling: u64,
    /// The server's tokens for each of the estimate. Never below 1: some servers count only what was
    /// not cached, or what they did not cut off.
    scale: f64,
    /// The scale by the last refusal, which counts everything.
    least_scale: f64,
    tools: u64,
    /// How many messages of the history have been measured, and their size.
    measured: (usize, u64),
}

impl Gauge {
    pub(crate) fn new(model: &dyn Model) -> Self {
        Self {
            window: model.window(),
            reserved: model.reserved_output(),
            ceiling: u64::MAX,
            scale: FIRST_SCALE,
            least_scale: 1.0,
            tools: 0,
            measured: (0, 0),
        }
    }

    pub(crate) fn offer(&mut self, tools: &[ToolSpec]) {
        let texts = tools.iter().map(|it| format!("{} {} {}", it.name, it.description, it.schema));
        self.tools = texts.map(|text| estimate_tokens(&text) + 4 * FRAME_TOKENS).sum();
    }

    /// The size of a request for `history`, which has only grown since [`Self::start_over`].
    pub(crate) fn size(&mut self, history: &[Message]) -> u64 {
        let (count, size) = self.measured;
        self.measured = (history.len(), size + tokens(history.get(count..).unwrap_or_default()));
        self.tools + self.measured.1
    }

    pub(crate) fn start_over(&mut self) {
        self.measured = (0, 0);
    }

    /// The size of a request for any `messages`.
    pub(crate) fn size_of(&self, messages: &[Message]) -> u64 {
        self.tools + tokens(messages)
    }

    /// Learns what the server counted for a request of this `size`.
    pub(crate) fn counted(&mut self, size: u64, counted: u64) {
        self.scale = (counted as f64 / size.max(1) as f64).max(self.least_scale);
    }

    /// A size in the server's tokens.
    pub(crate) fn real(&self, size: u64) -> u64 {
        (size as f64 * self.scale).ceil() as u64
    }

    fn likely_window(&self) -> u64 {
        self.window.unwrap_or(ASSUMED_WINDOW).min(MAX_WINDOW)
    }

    /// Nine tenths of the window, less the room for a reply.
    pub(crate) fn usable(&self) -> u64 {
        let window = self.likely_window();
        let reply = self.reserved.unwrap_or(window / 8).min(window / 4).min(MOST_REPLY);
        (((window - window / 10 - reply) as f64 / self.scale) as u64).min(self.ceiling)
    }

    /// The size above which a history is compacted, when `fixed` of it can never go.
    pub(crate) fn limit(&self, fixed: u64) -> u64 {
        let window = (self.likely_window() as f64 / self.scale) as u64;
        let spare = window.min(self.ceiling).saturating_sub(fixed) / 2;
        self.usable().max(fixed + spare.max(LEAST_SPARE))
    }

    /// The window, if it is known to leave no room for work beside `fixed`.
    pub(crate) fn too_small(&self, fixed: u64) -> Option<u64> {
        self.window.filter(|window| *window < fixed + LEAST_SPARE + LEAST_REPLY)
    }

    /// The most that the reply to a request of this `size` may set aside.
    pub(crate) fn room(&self, size: u64) -> Option<u64> {
        let taken = self.real(size + size / 20);
        let left = self.window.map_or(u64::MAX, |window| window.saturating_sub(taken));
        self.reserved.map(|reserved| reserved.min(left.max(LEAST_REPLY)))
    }

    /// Learns from the refusal of a request of this `size`, and gives the size for the next.
    ///
    /// If the server's figures do not explain it, the larger of the two things that can shrink does:
    /// what is set aside for the reply, or the turns.
    pub(crate) fn refused(&mut self, size: u64, fixed: u64, overflow: Overflow) -> u64 {
        let reserved = self.room(size);
        self.window = overflow.window.into_iter().chain(self.window).filter(|it| *it > 0).min();
        if let Some(counted) = overflow.input_tokens {
            self.least_scale = (counted as f64 / size.max(1) as f64).max(1.0);
            self.scale = self.least_scale;
        }
        let turns = size.saturating_sub(fixed);
        if size > self.limit(fixed) || self.room(size) < reserved {
            self.limit(fixed)
        } else if let Some(reserved) = reserved.filter(|it| *it > turns.max(2 * LEAST_REPLY)) {
            self.reserved = Some((reserved / 4).max(2 * LEAST_REPLY));
            size
        } else {
            self.ceiling = fixed + (turns * 3 / 4).max(DOUBTFUL_SPARE);
            fixed + turns * 3 / 4
        }
    }
}
