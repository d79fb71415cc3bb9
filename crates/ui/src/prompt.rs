//! The y/N prompt.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, PoisonError};

use toprope_agent_core::{Approver, async_trait};
use toprope_types::Pending;

use crate::Screen;
use crate::screen::Style;

const MAX_ANSWER_BYTES: u64 = 4096;

/// Shows the command or the whole diff, and asks. Anything but yes is no.
pub struct Prompt {
    screen: Screen,
    input: Arc<Mutex<dyn BufRead + Send>>,
}

impl Prompt {
    /// A prompt that shows on `screen` and reads its answers from `input`.
    pub fn new(screen: Screen, input: impl Read + Send + 'static) -> Self {
        Self { screen, input: Arc::new(Mutex::new(BufReader::new(input))) }
    }
}

#[async_trait]
impl Approver for Prompt {
    async fn decide(&self, pending: &Pending) -> Option<bool> {
        self.screen.pending(pending);
        let verb = match pending.permission {
            Some(_) => "Grant",
            None if pending.diff.is_empty() => "Run",
            None => "Apply",
        };
        self.screen.write(Style::Bold, &format!("{verb} it? [y/N] "));
        // A read cannot be cancelled, so it gets a thread that nothing waits for at exit.
        let (input, (sender, receiver)) =
            (Arc::clone(&self.input), tokio::sync::oneshot::channel());
        let read = move || {
            let (mut input, mut line) =
                (input.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
            if (&mut *input)
                .take(MAX_ANSWER_BYTES)
                .read_until(b'\n', &mut line)
                .is_ok_and(|length| length > 0)
            {
                _ = sender.send(line);
            }
        };
        std::thread::Builder::new().spawn(read).ok()?;
        let answer = receiver.await.ok()?;
        Some(matches!(&answer.trim_ascii().to_ascii_lowercase()[..], b"y" | b"yes"))
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Prompt")
    }
}
