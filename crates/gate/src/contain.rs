//! Running code that is not ours, which may panic or never end.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use toprope_tools::{Admitted, CancellationToken, Error, Intent, View};

/// How long it gets to stop by itself once it is cancelled.
const GRACE: Duration = Duration::from_secs(5);

/// Why such code gave no result.
pub(crate) enum Lapse {
    Panicked,
    Overdue,
}

/// The result of `work`, unless it panics or outlasts `cancel` by more than [`GRACE`].
pub(crate) async fn contained<T>(
    work: impl Future<Output = T>,
    cancel: &CancellationToken,
) -> Result<T, Lapse> {
    let mut work = pin!(work);
    let caught = poll_fn(|context| {
        let polled = catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        polled.map_or(Poll::Ready(Err(Lapse::Panicked)), |poll| poll.map(Ok))
    });
    let overdue = async {
        cancel.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        done = caught => done,
        () = overdue => Err(Lapse::Overdue),
    }
}

/// What a call is about to do. If its tool panics over that, the call fails.
pub(crate) fn intent_of(admitted: &Admitted, view: &View) -> Result<Intent, Error> {
    catch_unwind(AssertUnwindSafe(|| admitted.intent(view))).unwrap_or_else(|_| Err(panicked()))
}

pub(crate) fn panicked() -> Error {
    Error::failed("the tool panicked.")
}
