//! Writes to and reads from the user's terminal.

use std::{
    fmt::Display,
    io::{self, BufRead, BufWriter, IsTerminal, StdoutLock, Write},
};

use chatpipe_broker::text;
use tokio::sync::mpsc;

/// Says something on standard error. Nothing in it can act on the terminal.
pub fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", text::clean(&message.to_string()));
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(
    write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Milliseconds since 1970 in the user's time zone.
pub fn local_time(time: i64, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(time).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// Whether a person can answer on standard input.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && !is_background_job()
}

/// The lines of standard input. A background job has none, since reading would suspend it.
pub fn lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(16);
    if !is_background_job() {
        std::thread::spawn(move || {
            let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
            lines
                .map(|line| String::from_utf8_lossy(&line).trim_matches(['\r', '\u{FEFF}']).into())
                .try_for_each(|line| sender.blocking_send(line))
        });
    }
    lines
}

#[cfg(unix)]
fn is_background_job() -> bool {
    // SAFETY: both calls take plain values.
    let (foreground, own) = unsafe { (libc::tcgetpgrp(libc::STDIN_FILENO), libc::getpgrp()) };
    foreground != -1 && foreground != own
}

#[cfg(not(unix))]
fn is_background_job() -> bool {
    false
}
