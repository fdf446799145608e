//! Copies a command's output to ours, byte for byte, and shows it to the report on the way.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStdout, Command},
    sync::watch,
    time::{Instant, timeout_at},
};

use crate::send::{Decoder, READ_BYTES};

/// How long output may trickle in after the command has ended, before we take it to come from
/// something that the command left running.
const GRACE: Duration = Duration::from_millis(200);

/// The most that a pipe or terminal can still hold of an ended command's output.
const MOST_BUFFERED: usize = 1 << 20;

/// One of a command's outputs, and where it would have gone without us.
pub struct Output {
    from: ChildStdout,
    to: File,
}

impl Output {
    /// Copies until the output ends, or has run dry since `ended` turned true.
    pub async fn copy(
        mut self,
        decoder: &mut Decoder,
        mut ended: watch::Receiver<bool>,
        mut show: impl FnMut(&str),
    ) {
        let is_console = cfg!(windows) && self.to.is_terminal();
        let mut buffer = vec![0; READ_BYTES];
        let (mut grace, mut allowance) = (GRACE, MOST_BUFFERED);
        let still_open = loop {
            let reading = self.from.read(&mut buffer);
            let read = if *ended.borrow() {
                // Only waiting for the command counts, never waiting for whoever reads our output.
                let start = Instant::now();
                let Ok(read) = timeout_at(start + grace, reading).await else { break true };
                grace = grace.saturating_sub(start.elapsed());
                allowance = allowance.saturating_sub(*read.as_ref().unwrap_or(&0));
                read
            } else {
                tokio::select! {
                    read = reading => read,
                    _ = ended.changed() => continue,
                }
            };
            // A terminal reports its end as an error.
            let Ok(length @ 1..) = read else { break false };
            let text = decoder.decode(&buffer[..length]);
            show(text);
            let written = match is_console {
                // A console would read raw bytes in its own code page.
                true if io::stderr().is_terminal() => io::stderr().write_all(text.as_bytes()),
                true => io::stdout().write_all(text.as_bytes()).and(io::stdout().flush()),
                false => write_all(&mut self.to, &buffer[..length]),
            };
            // Closing our end passes a broken pipe on to the command.
            if written.is_err() || allowance == 0 {
                break written.is_ok();
            }
        };
        show(decoder.decode(&[]));
        if still_open {
            self.hand_on();
        }
    }

    /// Lets what the command left running go on writing after we have gone.
    fn hand_on(self) {
        #[cfg(unix)]
        if let Ok(from) = self.from.into_owned_fd() {
            let mut cat = std::process::Command::new("cat");
            cat.env_remove(chatpipe_schema::TOKEN_ENV).stderr(std::process::Stdio::null());
            // Without `cat` its next write fails, as it would behind any pipe.
            let _ = cat.stdin(from).stdout(self.to).spawn();
        }
    }
}

/// Like [`Write::write_all`], but waits if another program made the file non-blocking.
pub fn write_all(file: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub use os::{Taps, unbuffered};

#[cfg(unix)]
mod os {
    use std::{
        os::{
            fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
            unix::fs::MetadataExt,
        },
        ptr::null_mut,
    };

    use tokio::signal::unix::{SignalKind, signal};

    use super::*;

    /// Our ends of a command's outputs.
    pub struct Taps(Vec<Output>);

    impl Taps {
        /// Gives `command` outputs like ours: a terminal for a terminal, so that it keeps its
        /// colours and line buffering, and one for both if ours are one, so that order is kept.
        pub fn attach(command: &mut Command) -> io::Result<Self> {
            let (stdout, stderr) = (unbuffered(io::stdout())?, unbuffered(io::stderr())?);
            let identity = |file: &File| file.metadata().map(|data| (data.dev(), data.ino()));
            let are_one = identity(&stdout)? == identity(&stderr)?;
            if stdout.is_terminal() {
                // A pager would wait for keys on a terminal that gets none.
                command.env("PAGER", "cat").env("GIT_PAGER", "cat");
            }
            let (output, end) = tap(stdout)?;
            command.stdout(end.try_clone()?);
            if are_one {
                command.stderr(end);
                return Ok(Self(vec![output]));
            }
            let (errors, end) = tap(stderr)?;
            command.stderr(end);
            Ok(Self(vec![output, errors]))
        }

        /// The outputs of the started command.
        pub fn outputs(self, _: &mut Child) -> io::Result<Vec<Output>> {
            Ok(self.0)
        }
    }

    /// A standard stream without its buffer and lock.
    pub fn unbuffered(stream: impl AsFd) -> io::Result<File> {
        stream.as_fd().try_clone_to_owned().map(File::from)
    }

    /// An output that leads to `to`, and the end that the command writes.
    fn tap(to: File) -> io::Result<(Output, OwnedFd)> {
        let (ours, theirs) = match to.is_terminal().then(|| terminal_like(&to)) {
            Some(Ok(ends)) => ends,
            _ => io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into()))?,
        };
        Ok((Output { from: ChildStdout::from_std(ours.into())?, to }, theirs))
    }

    /// Both ends of a terminal that changes no byte and follows the size of `real`. The command
    /// keeps `real` as its input and controlling terminal, so prompts and job control work.
    fn terminal_like(real: &File) -> io::Result<(OwnedFd, OwnedFd)> {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the pointers are valid or null, and on success both descriptors are new.
        let (ours, theirs) = unsafe {
            if libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()) != 0 {
                return Err(io::Error::last_os_error());
            }
            let mut settings = std::mem::zeroed();
            libc::tcgetattr(theirs, &mut settings);
            settings.c_oflag &= !libc::OPOST;
            libc::tcsetattr(theirs, libc::TCSANOW, &settings);
            (OwnedFd::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
        };
        // Unlike the originals, copies are closed when a program starts.
        let ends = (ours.try_clone()?, theirs.try_clone()?);
        let (real, ours) = (real.try_clone()?, ours.try_clone()?);
        let mut resizes = signal(SignalKind::window_change())?;
        // SAFETY: both descriptors are open, and both requests take a `winsize`.
        let resize = move || unsafe {
            let mut size: libc::winsize = std::mem::zeroed();
            libc::ioctl(real.as_raw_fd(), libc::TIOCGWINSZ, &mut size);
            libc::ioctl(ours.as_raw_fd(), libc::TIOCSWINSZ, &size);
        };
        resize();
        tokio::spawn(async move {
            while resizes.recv().await.is_some() {
                resize();
            }
        });
        Ok(ends)
    }
}

#[cfg(windows)]
mod os {
    use std::{os::windows::io::AsHandle, process::Stdio};

    use super::*;

    /// Where a command's outputs lead.
    pub struct Taps(File, File);

    impl Taps {
        /// Gives `command` a pipe for each output.
        pub fn attach(command: &mut Command) -> io::Result<Self> {
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
            Ok(Self(unbuffered(io::stdout())?, unbuffered(io::stderr())?))
        }

        /// The outputs of the started command.
        pub fn outputs(self, child: &mut Child) -> io::Result<Vec<Output>> {
            let stdout = child.stdout.take().expect("it is piped");
            let stderr = child.stderr.take().expect("it is piped").into_owned_handle()?;
            let stderr = ChildStdout::from_std(stderr.into())?;
            Ok(vec![Output { from: stdout, to: self.0 }, Output { from: stderr, to: self.1 }])
        }
    }

    /// A standard stream without its buffer and lock.
    pub fn unbuffered(stream: impl AsHandle) -> io::Result<File> {
        stream.as_handle().try_clone_to_owned().map(File::from)
    }
}
