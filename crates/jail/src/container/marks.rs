//! The marks by which the container's shell says that a command is over.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

pub(super) fn new_mark() -> String {
    format!("\u{1}{}", uuid::Uuid::now_v7().simple())
}

/// Prints the mark and the last exit code, in three digits, on both streams.
pub(super) fn print_mark(mark: &str) -> String {
    format!("printf '\\001{0}%03d' $?; printf '\\001{0}000' >&4", &mark[1..])
}

/// A stream that is read up to a mark.
#[derive(Debug)]
pub(super) struct Marked<R> {
    reader: R,
    pending: Vec<u8>,
}

pub(super) enum Piece {
    Output(Vec<u8>),
    Mark(i32),
}

impl<R: AsyncRead + Unpin> Marked<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, pending: Vec::new() }
    }

    /// Nothing is lost if this is given up.
    pub(super) async fn next(&mut self, mark: &str) -> io::Result<Piece> {
        let mark = mark.as_bytes();
        loop {
            let may_be_mark =
                |at: &usize| self.pending[*at..].iter().zip(mark).all(|(a, b)| a == b);
            let first = |at: &usize| self.pending[*at] == mark[0];
            let is_plain = !self.pending.contains(&mark[0]);
            let start =
                (0..self.pending.len()).take_while(|_| !is_plain).filter(first).find(may_be_mark);
            match (
                start.unwrap_or(self.pending.len()),
                self.pending.get(mark.len()..mark.len() + 3),
            ) {
                (0, Some(code)) => {
                    let code = String::from_utf8_lossy(code).parse().unwrap_or(255);
                    self.pending.clear();
                    return Ok(Piece::Mark(code));
                }
                (0, None) => {}
                (length, _) => {
                    let rest = self.pending.split_off(length);
                    return Ok(Piece::Output(std::mem::replace(&mut self.pending, rest)));
                }
            }
            self.pending.reserve(64 << 10);
            if self.reader.read_buf(&mut self.pending).await? == 0 {
                return Err(io::Error::other("the container ended"));
            }
        }
    }
}
