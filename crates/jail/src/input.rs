//! Passes input to a command through a FIFO, so that it never holds a descriptor of the user's.

use std::io;

use crate::jail::Job;

/// The FIFO's name in the command's temporary folder, if the command has input.
#[cfg(target_os = "linux")]
#[expect(clippy::disallowed_methods, reason = "processes: a command's input")]
pub(crate) fn start(job: &Job<'_>) -> io::Result<Option<String>> {
    let Some(input) = job.command.input.clone() else { return Ok(None) };
    let name = format!(".input-{}", uuid::Uuid::now_v7());
    let path = job.site.tmp.join(&name);
    nix::unistd::mkfifo(&path, nix::sys::stat::Mode::S_IRWXU)?;
    // The thread ends when the input does, or at its first write after the command has.
    std::thread::Builder::new().spawn(move || {
        let mut fifo = std::fs::OpenOptions::new().write(true).open(&path)?;
        std::fs::remove_file(path)?;
        io::copy(&mut &*input, &mut fifo)
    })?;
    Ok(Some(name))
}

/// A FIFO does not reach into the virtual machine that containers run in here.
#[cfg(not(target_os = "linux"))]
pub(crate) fn start(_: &Job<'_>) -> io::Result<Option<String>> {
    Ok(None)
}
