//! This process: its arguments, its input and its signals.
#![expect(clippy::disallowed_methods, reason = "terminal: the process's own arguments and streams")]

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::signal::unix::{SignalKind, signal};
use toprope_agent_core::{CancellationToken, Live, Status, Stream};
use toprope_types::{Environment, Text};

const MAX_TASK_BYTES: u64 = 1 << 20;

pub(crate) fn arguments() -> Vec<OsString> {
    std::env::args_os().collect()
}

/// What the user typed to start it.
pub(crate) fn name() -> String {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Runs `work`, firing `cancel` on SIGINT and SIGTERM. Those are watched on another thread, so that
/// they are seen while a file tool keeps this one busy.
pub(crate) fn block_on<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> io::Result<T> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let done = runtime.block_on(async {
        // With a handler, a write past the file size limit is an error and not the end of the process.
        let _size_limit = signal(SignalKind::from_raw(Signal::SIGXFSZ as i32))?;
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            tokio::spawn(cancel_on(signal(kind)?, cancel.clone()));
        }
        Ok(work.await)
    });
    runtime.shutdown_background();
    done
}

/// The first signal cancels the run. A second, once that has had a moment to work, ends the process.
#[expect(clippy::exit, reason = "a landing that this cuts short is rolled back by the next run")]
async fn cancel_on(mut signal: tokio::signal::unix::Signal, cancel: CancellationToken) {
    if signal.recv().await.is_some() {
        cancel.cancel();
        tokio::time::sleep(Duration::from_secs(1)).await;
        if signal.recv().await.is_some() {
            toprope_ui::restore_terminal();
            std::process::exit(Status::Cancelled.exit_code().into());
        }
    }
}

/// Lets a hang-up and SIGQUIT fire `cancel` too, for a command that has something to put back.
pub(crate) fn end_with_terminal(cancel: &CancellationToken) {
    for signal in [SignalKind::hangup(), SignalKind::quit()].into_iter().flat_map(signal) {
        tokio::spawn(cancel_on(signal, cancel.clone()));
    }
}

/// Whether standard input and output are a terminal that can be drawn on.
pub(crate) fn is_at_terminal(environment: &Environment) -> bool {
    io::stdin().is_terminal() && prints_to_terminal() && environment.get("TERM") != Some("dumb")
}

pub(crate) fn prints_to_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Standard input, if a person is at it and can see the question.
pub(crate) fn keyboard() -> Option<io::Stdin> {
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then(io::stdin)
}

/// Whether a line on standard error can be drawn over.
pub(crate) fn can_redraw_stderr(environment: &Environment) -> bool {
    io::stderr().is_terminal() && environment.get("TERM") != Some("dumb")
}

/// The task in a file, which may be a pipe that never ends.
pub(crate) async fn task_in(path: PathBuf) -> Result<String, String> {
    let read =
        tokio::task::spawn_blocking(move || toprope_config::read_text(&path, MAX_TASK_BYTES));
    read.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}

/// The task that was `given`, or for `-` and none that on a piped stdin, or why there is none.
pub(crate) async fn task(given: Option<&str>) -> Result<String, String> {
    if let Some(task) = given.filter(|task| *task != "-") {
        return Ok(task.to_owned());
    } else if io::stdin().is_terminal() {
        return Err("there is no task. Give it as an argument, or pipe it in.".to_owned());
    }
    let read = tokio::task::spawn_blocking(|| read_input("the task", MAX_TASK_BYTES));
    read.await.map_err(|error| error.to_string())?
}

/// All of standard input, which holds `what`.
pub(crate) fn read_input(what: &str, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    match io::stdin().take(limit + 1).read_to_end(&mut bytes) {
        Err(error) => Err(format!("cannot read {what} from stdin: {error}")),
        Ok(length) if length as u64 > limit => {
            Err(format!("{what} is over {} MiB. Put the bulk in a file.", limit >> 20))
        }
        Ok(_) => Text::decode(&bytes)
            .map(Text::into_string)
            .ok_or_else(|| format!("{what} on stdin is not text.")),
    }
}

/// Writes a line to each stream for which there is one. Only a failure of standard output counts.
pub(crate) fn tell(out: &str, err: &str) -> io::Result<()> {
    if !err.is_empty() {
        _ = writeln!(io::stderr(), "{err}");
    }
    if out.is_empty() { Ok(()) } else { writeln!(io::stdout(), "{out}") }
}

/// Standard input, if it is a pipe or a file.
pub(crate) fn piped_input() -> Option<Arc<File>> {
    let input = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    (!input.metadata().ok()?.file_type().is_char_device()).then(|| input.into())
}

/// Passes a command's output on. If its reader goes away, the command is cancelled.
pub(crate) fn live_output(cancel: CancellationToken) -> Option<Live> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<(Stream, Vec<u8>)>(4);
    let pass_on = move || {
        while let Some((stream, bytes)) = receiver.blocking_recv() {
            let written = match stream {
                Stream::Out => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()),
                Stream::Err => io::stderr().write_all(&bytes),
            };
            written.unwrap_or_else(|_| cancel.cancel());
        }
    };
    std::thread::Builder::new().spawn(pass_on).ok()?;
    Some(Live::new(sender, |stream| {
        if stream == Stream::Out { io::stdout().is_terminal() } else { io::stderr().is_terminal() }
    }))
}
