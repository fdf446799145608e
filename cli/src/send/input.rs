//! Reads an input to its end, and hands on its text piece by piece.

use std::{
    io::{self, Read},
    time::Duration,
};

use anyhow::Context;

use super::{Decoder, warn};

/// A pipe holds this much, so larger reads gain nothing.
pub const READ_BYTES: usize = 64 << 10;

/// A function that gives `push` the text of the bytes it is fed, until it is fed none.
pub fn decoding(mut decoder: Decoder, mut push: impl FnMut(&str)) -> impl FnMut(&[u8]) {
    let mut ended = false;
    move |bytes| {
        if !ended {
            ended = bytes.is_empty();
            push(decoder.decode(bytes));
            decoder.take_warning().into_iter().for_each(warn);
        }
    }
}

/// Feeds all of `input`, and then nothing to mark its end.
pub fn read(mut input: impl Read, mut feed: impl FnMut(&[u8])) -> anyhow::Result<()> {
    let mut buffer = vec![0; READ_BYTES];
    loop {
        let length = match input.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            // Another program has made the pipe non-blocking.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                std::thread::sleep(Duration::from_millis(10));
                continue;
            }
            read => read.context("cannot read standard input")?,
        };
        feed(&buffer[..length]);
        if length == 0 {
            return Ok(());
        }
    }
}
