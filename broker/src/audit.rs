//! The audit log: one owner-only file of JSON lines per day, shared by every broker of a user.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use chatpipe_schema::{
    control::{AuditEntry, Failure, FailureKind},
    rpc,
};

use crate::message::Millis;

/// The event of a request or connection that was turned away.
pub(crate) const REFUSED: &str = "refused";

/// The event of a question put to the user.
pub const ASKED: &str = "asked";

const DAY: Millis = 24 * 60 * 60 * 1000;
/// Few entries are longer.
const USUAL_ENTRY_BYTES: u64 = 512;

const KEPT_DAYS: i64 = 7;

/// A flood must not fill the disk, so refusals past this many a second are only counted.
const REFUSALS_PER_SECOND: usize = 20;

/// Appends to the log.
pub(crate) struct AuditLog {
    dir: PathBuf,
    /// The open file and its day.
    file: Option<(i64, File)>,
    failure: Option<Failure>,
}

impl AuditLog {
    pub fn new(state_dir: &Path) -> Self {
        Self { dir: log_dir(state_dir), file: None, failure: None }
    }

    /// Writes `entries` in one piece, so that brokers do not interleave.
    pub fn append(&mut self, entries: &[AuditEntry]) {
        let Some(first) = entries.first() else { return };
        let mut lines = Vec::with_capacity(USUAL_ENTRY_BYTES as usize * entries.len());
        if self.failure.is_some() {
            // The write that failed may have left half a line.
            lines.push(b'\n');
        }
        entries.iter().for_each(|entry| rpc::write_line(&mut lines, entry));
        let written = self.file(first.time / DAY).and_then(|file| file.write_all(&lines));
        self.failure = written.err().map(|error| failure("write", &self.dir, &error));
    }

    /// Why the last write failed, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    fn file(&mut self, day: i64) -> io::Result<&mut File> {
        let file = match self.file.take().filter(|(open_day, _)| *open_day == day) {
            Some((_, file)) => file,
            None => {
                crate::system::private_subdir(&self.dir)?;
                let oldest_kept = day_file(&self.dir, day - KEPT_DAYS);
                for old in day_files(&self.dir)?.iter().take_while(|path| **path < oldest_kept) {
                    // Another broker may have been first.
                    _ = fs::remove_file(old);
                }
                crate::system::private_file()
                    .create(true)
                    .append(true)
                    .open(day_file(&self.dir, day))?
            }
        };
        Ok(&mut self.file.insert((day, file)).1)
    }
}

/// Keeps one channel's refusals within [`REFUSALS_PER_SECOND`].
#[derive(Default)]
pub(crate) struct RefusalLimit {
    second: i64,
    seen: usize,
}

impl RefusalLimit {
    /// Whether `entry` should be written.
    pub fn admits(&mut self, entry: &AuditEntry) -> bool {
        if entry.event != REFUSED {
            return true;
        }
        if self.seen <= REFUSALS_PER_SECOND && self.second != entry.time / 1000 {
            *self = Self { second: entry.time / 1000, seen: 0 };
        }
        self.seen += 1;
        self.seen <= REFUSALS_PER_SECOND
    }

    /// When the refusals that were left out should be summed up, if there are any.
    pub fn due(&self) -> Option<Millis> {
        (self.seen > REFUSALS_PER_SECOND).then_some((self.second + 1) * 1000)
    }

    /// The entry that counts the refusals that were left out, if it is due by `time`.
    pub fn summary(&mut self, time: Millis) -> Option<AuditEntry> {
        let due = self.due().filter(|due| *due <= time)?;
        let left_out = std::mem::take(self).seen - REFUSALS_PER_SECOND;
        let detail = Some(format!("{left_out} more in the same second"));
        Some(AuditEntry { time: due - 1, event: REFUSED.into(), detail, ..AuditEntry::default() })
    }
}

/// The newest `limit` entries under `state_dir`, oldest first. With `id`, only that message's.
pub fn read(state_dir: &Path, id: Option<&str>, limit: usize) -> Result<Vec<AuditEntry>, Failure> {
    let dir = log_dir(state_dir);
    let read = || {
        let mut entries = VecDeque::new();
        for path in day_files(&dir)?.iter().rev() {
            if entries.len() >= limit {
                break;
            }
            let mut newest = newest_entries(path, id, limit - entries.len())?;
            newest.append(&mut entries);
            entries = newest;
        }
        io::Result::Ok(entries.into())
    };
    match read() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        result => result.map_err(|error| failure("read", &dir, &error)),
    }
}

fn newest_entries(path: &Path, id: Option<&str>, limit: usize) -> io::Result<VecDeque<AuditEntry>> {
    // Picking lines by their bytes saves parsing the ones that are not wanted.
    let member = id.map(|id| format!("\"id\":{}", serde_json::Value::from(id)));
    let finder = memchr::memmem::Finder::new(member.as_deref().unwrap_or("\"event\":"));
    let mut file = BufReader::new(File::open(path)?);
    let length = file.get_ref().metadata()?.len();
    let mut lines = VecDeque::new();
    // The end of the file usually has enough. One message's entries may be anywhere.
    let tail = length.saturating_sub((limit as u64).saturating_mul(USUAL_ENTRY_BYTES));
    for start in [tail, 0].into_iter().filter(|start| id.is_none() || *start == 0) {
        lines.clear();
        file.seek(SeekFrom::Start(start))?;
        for line in file.by_ref().split(b'\n').skip(usize::from(start > 0)) {
            let line = line?;
            if finder.find(&line).is_some() {
                lines.push_back(line);
                if lines.len() > limit {
                    lines.pop_front();
                }
            }
        }
        if start == 0 || lines.len() == limit {
            break;
        }
    }
    // A line that a full disk cut short is passed over.
    Ok(lines.iter().filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

fn log_dir(state_dir: &Path) -> PathBuf {
    state_dir.join("audit")
}

fn day_file(dir: &Path, day: i64) -> PathBuf {
    let midnight = jiff::Timestamp::from_millisecond(day * DAY).unwrap_or_default();
    dir.join(midnight.strftime("%Y-%m-%d.jsonl").to_string())
}

/// The log's files, oldest first.
fn day_files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(dir)?.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    Ok(paths)
}

fn failure(verb: &str, dir: &Path, error: &io::Error) -> Failure {
    let message = format!("cannot {verb} the audit log in {}: {error}", dir.display());
    Failure::new(FailureKind::Store, message, "Check the disk's space and the folder's owner.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(time: Millis, event: &str, id: &str) -> AuditEntry {
        AuditEntry { time, event: event.into(), id: Some(id.into()), ..AuditEntry::default() }
    }

    #[test]
    fn the_log_keeps_seven_days_and_filters_by_id() {
        let state = tempfile::tempdir().unwrap();
        let mut log = AuditLog::new(state.path());
        for day in 100..110 {
            log.append(&[entry(day * DAY, "accepted", "a\""), entry(day * DAY, "accepted", "b")]);
        }
        let days = |id, limit| -> Vec<_> {
            read(state.path(), id, limit).unwrap().iter().map(|entry| entry.time / DAY).collect()
        };
        assert_eq!(days(Some("a\""), 100), [102, 103, 104, 105, 106, 107, 108, 109]);
        assert_eq!(days(None, 3), [108, 109, 109]);
        assert_eq!(days(Some("c"), 100), [0; 0]);
    }

    #[test]
    fn the_newest_entries_are_found_whatever_their_length() {
        for id_length in [1, 2000] {
            let state = tempfile::tempdir().unwrap();
            let entries: Vec<_> =
                (0..100).map(|it| entry(it, "accepted", &"x".repeat(id_length))).collect();
            AuditLog::new(state.path()).append(&entries);
            assert_eq!(read(state.path(), None, 3).unwrap(), entries[97..]);
        }
    }

    #[test]
    fn a_flood_of_refusals_is_counted() {
        let mut limit = RefusalLimit::default();
        let written = (0..500).filter(|_| limit.admits(&entry(5_100, REFUSED, "x"))).count();
        assert_eq!(written, 20);
        assert!(limit.admits(&entry(5_200, "accepted", "x")));
        assert_eq!(limit.summary(5_999), None);
        assert_eq!(limit.summary(6_000).unwrap().detail.unwrap(), "480 more in the same second");
        assert!(limit.admits(&entry(6_001, REFUSED, "x")));
    }
}
