//! Keeps whole logs in owner-only files, and removes them after a week.

use std::{
    fs,
    hash::Hasher,
    io::{self, BufWriter, Write},
    path::PathBuf,
    time::Duration,
};

use tempfile::NamedTempFile;
use twox_hash::XxHash3_64;

use crate::args::Places;

/// As long as the audit log, and long enough for a message that is held over a weekend.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The folder of saved logs, which is made when the first is saved.
#[derive(Clone)]
pub struct Folder(Option<PathBuf>);

impl Folder {
    /// `logs` in `state_dir`, or in the usual state folder.
    pub fn new(state_dir: Option<PathBuf>) -> Self {
        let state_dir = Places { state_dir, ..Places::default() }.state_dir().ok();
        Self(state_dir.and_then(|dir| std::path::absolute(dir.join("logs")).ok()))
    }

    /// Starts a file. It is removed again unless [`SavedLog::keep`] is called.
    pub fn create(&self) -> SavedLog {
        let open = || {
            let dir =
                self.0.as_ref().ok_or(io::Error::other("no home folder; pass --state-dir"))?;
            chatpipe_transport::private_dir(dir)?;
            let file = tempfile::Builder::new().prefix(PREFIX).suffix(".part").tempfile_in(dir)?;
            Ok(State::Writing(BufWriter::new(file), Box::default()))
        };
        SavedLog(open().unwrap_or_else(State::failed))
    }

    /// Removes old logs, and what a killed sender left half written.
    pub fn sweep(&self) {
        for entry in self.0.iter().flat_map(fs::read_dir).flatten().flatten() {
            let path = entry.path();
            let ours = path.extension().is_some_and(|end| end == "part" || end == "log")
                && entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
            let age = entry.metadata().ok().and_then(|data| data.modified().ok()?.elapsed().ok());
            if ours && age.is_some_and(|age| age > KEPT_FOR) {
                // Another sender may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Sets our files apart, since `--state-dir` may name a folder that has a `logs` of its own.
const PREFIX: &str = "chatpipe-";

/// One log's file. A failure to write it never stops the log from being read.
pub struct SavedLog(State);

enum State {
    Writing(BufWriter<NamedTempFile>, Box<XxHash3_64>),
    Ended(Result<PathBuf, String>),
}

impl State {
    fn failed(error: io::Error) -> Self {
        Self::Ended(Err(error.to_string()))
    }
}

impl SavedLog {
    /// Appends `text`.
    pub fn write(&mut self, text: &str) {
        if let State::Writing(file, hash) = &mut self.0 {
            hash.write(text.as_bytes());
            if let Err(error) = file.write_all(text.as_bytes()) {
                self.0 = State::failed(error);
            }
        }
    }

    /// Ends the file and returns its path.
    ///
    /// It is named after its content, so that the same log sent twice is the same message, which
    /// `--id` depends on.
    pub fn keep(&mut self) -> Result<PathBuf, String> {
        let kept = match std::mem::replace(&mut self.0, State::Ended(Err(String::new()))) {
            State::Ended(kept) => kept,
            State::Writing(file, hash) => {
                let persist = || {
                    let file = file.into_inner()?;
                    let name = format!("{PREFIX}{:016x}.log", hash.finish());
                    let path = file.path().with_file_name(name);
                    file.persist(&path)?;
                    Ok(path)
                };
                persist().map_err(|error: io::Error| error.to_string())
            }
        };
        self.0 = State::Ended(kept.clone());
        kept
    }
}
