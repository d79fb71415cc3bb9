//! The y/N prompt.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::oneshot::Receiver;
use tokio::sync::oneshot::error::TryRecvError;
use toprope_agent_core::{Approver, async_trait};
use toprope_types::{Consent, Pending};

use crate::Screen;
use crate::approval::{describe, verb};
use crate::screen::Style;

const MAX_ANSWER_BYTES: u64 = 4096;

/// Shows the command or the whole diff, and asks. Anything but yes is no.
pub struct Prompt {
    screen: Screen,
    input: Arc<Mutex<dyn BufRead + Send>>,
    /// The read of a question that was answered elsewhere. It takes the next line in any case.
    reading: tokio::sync::Mutex<Option<Receiver<Vec<u8>>>>,
}

impl Prompt {
    /// A prompt that shows on `screen` and reads its answers from `input`.
    pub fn new(screen: Screen, input: impl Read + Send + 'static) -> Self {
        Self { screen, input: Arc::new(Mutex::new(BufReader::new(input))), reading: None.into() }
    }

    /// A read cannot be cancelled, so it gets a thread that nothing waits for at exit.
    fn read_line(&self) -> Option<Receiver<Vec<u8>>> {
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
        std::thread::Builder::new().spawn(read).ok().map(|_| receiver)
    }
}

#[async_trait]
impl Approver for Prompt {
    async fn decide(&self, pending: &Pending) -> Option<Consent> {
        self.screen.lines(describe(pending));
        let verb = verb(pending);
        let mut reading = self.reading.lock().await;
        // A line that was typed before this question is no answer to it.
        if reading.as_mut().is_none_or(|old| old.try_recv() != Err(TryRecvError::Empty)) {
            *reading = self.read_line();
        }
        self.screen.write(Style::Bold, &format!("{verb} it? [y/N] "));
        let answer = reading.as_mut()?.await.ok()?;
        Some(matches!(&answer.trim_ascii().to_ascii_lowercase()[..], b"y" | b"yes").into())
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Prompt")
    }
}
