//! Reduces a log of any length to one message, in constant memory.
//!
//! Only the two ends are cleaned. The middle goes to the saved file as it came.

use std::{path::PathBuf, str::FromStr};

use chatpipe_broker::text::clean;
use chatpipe_schema::Limits;

use super::saved::{Folder, SavedLog};

/// How much raw text gathers before the part that no message can show is let go.
const WINDOW_BYTES: usize = 2 << 20;

/// How far a cut moves to fall between lines.
const SNAP_BYTES: usize = 1 << 10;

/// How much of a long log a message keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// This many bytes: an eighth from the start and the rest from the end.
    Bytes(usize),
    /// This many lines from the end.
    Lines(usize),
}

impl Tail {
    /// About 8,000 tokens: a failure's whole story, and a small part of the model's context.
    pub const DEFAULT: Self = Self::Bytes(32 << 10);

    /// As much as a channel takes by default.
    pub fn most() -> Self {
        Self::Bytes(Limits::default().max_text_bytes)
    }

    fn bytes(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Lines(_) => Limits::default().max_text_bytes,
        }
    }

    /// Whether clean `text` has more than a message can show, even after its first line goes.
    fn is_filled_by(self, text: &str) -> bool {
        text.len() > self.bytes() + 2 * SNAP_BYTES
            || matches!(self, Self::Lines(lines) if newlines(trim(text)) > lines + 1)
    }
}

impl FromStr for Tail {
    type Err = &'static str;

    fn from_str(value: &str) -> Result<Self, Self::Err> {
        let unit = value.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = value[..value.len() - unit.len()].parse::<u32>().map(|number| number as usize);
        match (number, unit.trim().to_ascii_lowercase().as_str()) {
            (Ok(lines @ 1..), "") => Ok(Self::Lines(lines)),
            (Ok(size @ 1..=4096), "k" | "kb" | "kib") => Ok(Self::Bytes(size << 10)),
            _ => Err("expected a number of lines, such as 50, or a size from 1KiB to 4096KiB"),
        }
    }
}

/// A log that is being read.
pub struct Log {
    tail: Tail,
    /// The clean start of the log, set once `recent` no longer reaches back to it.
    head: Option<String>,
    /// The end of the log, partly cleaned.
    recent: String,
    newlines: usize,
    folder: Folder,
    /// Absent as long as `recent` is the whole log as it came.
    saved: Option<SavedLog>,
}

impl Log {
    /// An empty log, which is saved in `folder` if need be.
    pub fn new(tail: Tail, folder: Folder) -> Self {
        Self { tail, head: None, recent: String::new(), newlines: 0, folder, saved: None }
    }

    /// Takes what was read so far, and starts afresh.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.tail, self.folder.clone()))
    }

    /// Adds the next piece of text.
    pub fn push(&mut self, text: &str) {
        self.newlines += newlines(text);
        self.recent.push_str(text);
        if let Some(saved) = &mut self.saved {
            saved.write(text);
        }
        if self.recent.len() > WINDOW_BYTES.max(8 * self.tail.bytes()) {
            self.saved();
            self.shrink();
        }
    }

    /// Whether a terminal would have shown nothing.
    pub fn is_blank(&self) -> bool {
        self.head.is_none() && self.recent.lines().all(|line| clean(line).trim().is_empty())
    }

    /// Whether it is one line that was redrawn, which is also what lines ended by CR alone look like.
    pub fn is_one_redrawn_line(&self) -> bool {
        let line = self.recent.trim_matches(['\r', '\n']);
        self.newlines <= 1 && line.contains('\r') && !line.contains('\n')
    }

    /// Keeps the whole log in a file, and says where or why not.
    pub fn save(&mut self) -> Result<PathBuf, String> {
        self.saved().keep()
    }

    /// The clean text for a message of at most `room` bytes. If that takes a cut, the whole is saved.
    pub fn excerpt(&mut self, room: usize) -> String {
        let room = room.min(self.tail.bytes());
        let cleaned = clean(&self.recent).into_owned();
        let text = trim(&cleaned);
        let lines = self.newlines - (cleaned.len() - text.len()) + 1;
        let too_many = matches!(self.tail, Tail::Lines(most) if lines > most);
        if self.head.is_none() && text.len() <= room && !too_many {
            return text.to_owned();
        }
        let whole = match self.save() {
            Ok(path) => format!("The whole log is in {}", path.display()),
            Err(reason) => format!("The whole log could not be saved: {reason}"),
        };
        // The rest of either note is shorter than this.
        let room = room.saturating_sub(whole.len() + 64);
        if let Tail::Lines(most) = self.tail {
            let start = text.rmatch_indices('\n').nth(most - 1).map_or(0, |(index, _)| index + 1);
            let tail = end_of(&text[start..], room);
            return format!("[The last {} of {lines} lines. {whole}]\n{tail}", newlines(tail) + 1);
        }
        let head = start_of(self.head.as_deref().unwrap_or(text), room / 8);
        let tail = end_of(text, room - head.len());
        let cut = match (lines - 1).saturating_sub(newlines(head) + newlines(tail)) {
            0 => "part of a line".to_owned(),
            1 => "1 line".to_owned(),
            lines => format!("{lines} lines"),
        };
        format!("{}\n[chatpipe cut {cut} here. {whole}]\n{tail}", trim(head))
    }

    fn saved(&mut self) -> &mut SavedLog {
        self.saved.get_or_insert_with(|| {
            let mut saved = self.folder.create();
            saved.write(&self.recent);
            saved
        })
    }

    /// Cleans as little of the end as fills a message, and lets go of what comes before.
    fn shrink(&mut self) {
        let most = self.tail.bytes() + 4 * SNAP_BYTES;
        // The last line or redraw may stop in mid-escape, so it stays raw unless it is huge.
        let open = memchr::memrchr2(b'\n', b'\r', self.recent.as_bytes()).unwrap_or(0);
        let open = open.max(boundary(&self.recent, self.recent.len().saturating_sub(most)));
        let (closed, open) = self.recent.split_at(open);
        let mut reach = if self.head.is_none() { closed.len() } else { 4 * SNAP_BYTES };
        let cleaned = loop {
            let start = boundary(closed, closed.len().saturating_sub(reach));
            let cleaned = clean(&closed[start..]);
            if start == 0 || self.tail.is_filled_by(&cleaned) {
                break cleaned;
            }
            reach *= 4;
        };
        let start = boundary(&cleaned, cleaned.len().saturating_sub(most));
        if start > 0 && self.head.is_none() {
            self.head = Some(cleaned[..boundary(&cleaned, most)].to_owned());
        }
        let kept = [&cleaned[start..], open].concat();
        self.recent.clear();
        self.recent.push_str(&kept);
    }
}

fn newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

fn trim(text: &str) -> &str {
    text.trim_end_matches('\n')
}

/// The last place at or before `index` that lies between characters.
fn boundary(text: &str, index: usize) -> usize {
    (0..=index.min(text.len())).rfind(|&index| text.is_char_boundary(index)).unwrap_or(0)
}

/// At most `bytes` from the start of `text`, in whole lines unless the last is long.
fn start_of(text: &str, bytes: usize) -> &str {
    let start = &text[..boundary(text, bytes)];
    match start.rfind('\n') {
        Some(index) if start.len() - index <= SNAP_BYTES => &start[..=index],
        _ => start,
    }
}

/// At most `bytes` from the end of `text`, in whole lines unless the first is long.
fn end_of(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    // A character has up to three more bytes before the place that falls inside it.
    let end = &text[boundary(text, text.len() - bytes + 3)..];
    match end.find('\n') {
        Some(index) if index < SNAP_BYTES => &end[index + 1..],
        _ => end,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The excerpt with `FILE` in place of the saved log's path, and that file's text.
    fn excerpt(tail: Tail, text: &str) -> (String, Option<String>) {
        let state = tempfile::tempdir().unwrap();
        let mut log = Log::new(tail, Folder::new(Some(state.path().to_owned())));
        let mut rest = text;
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(boundary(rest, 60_001));
            log.push(piece);
            assert!(log.recent.capacity() <= 2 * WINDOW_BYTES);
            rest = later;
        }
        let excerpt = log.excerpt(usize::MAX);
        assert!(excerpt.len() <= tail.bytes());
        drop(log);
        let files = fs::read_dir(state.path().join("logs")).into_iter().flatten();
        match files.map(|file| file.unwrap().path()).next() {
            None => (excerpt, None),
            Some(file) => {
                (excerpt.replace(file.to_str().unwrap(), "FILE"), fs::read_to_string(file).ok())
            }
        }
    }

    fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
        (1..=count).map(line).collect()
    }

    #[test]
    fn a_long_log_keeps_whole_lines_from_both_ends_and_counts_the_rest() {
        for count in [4_000, 400_000] {
            let log = lines(count, |n| format!("第 {n} 行\n"));
            let (text, saved) = excerpt(Tail::DEFAULT, &log);
            let (head, rest) = text.split_once("[chatpipe cut ").unwrap();
            let (cut, tail) = rest.split_once(" lines here. The whole log is in FILE]\n").unwrap();
            assert!(log.starts_with(head) && log.ends_with(&format!("\n{tail}\n")));
            assert!(head.len() > 3_000 && tail.len() > 27_000);
            let shown = head.lines().count() + tail.lines().count();
            assert_eq!(shown + cut.parse::<usize>().unwrap(), count);
            assert!(saved == Some(log));
        }
    }

    #[test]
    fn no_amount_of_noise_changes_the_message() {
        for tail in [Tail::DEFAULT, Tail::Lines(7)] {
            for (count, redraws) in [(3, 100_000), (6_000, 40)] {
                let bar = "\x1b[2K\x1b[32m####  42%\x1b[0m\r".repeat(redraws);
                let noisy = lines(count, |n| format!("{bar}\x1b[1mstep\x1b[0m {n}\r\n"));
                let (text, saved) = excerpt(tail, &lines(count, |n| format!("step {n}\n")));
                let (noisy_text, noisy_saved) = excerpt(tail, &noisy);
                assert_eq!(noisy_text, text);
                assert_eq!(noisy_saved.is_some(), saved.is_some());
            }
        }
    }

    #[test]
    fn one_endless_line_is_cut_between_characters() {
        let (text, _) = excerpt(Tail::DEFAULT, &format!("start{}end", "长".repeat(2_000_000)));
        assert!(text.starts_with("start长") && text.ends_with("长end") && text.len() > 32_000);
        assert!(text.contains("长\n[chatpipe cut part of a line here. "));
    }

    #[test]
    fn a_number_keeps_the_last_lines() {
        assert_eq!(excerpt(Tail::Lines(3), "a\nb\nc\n\n"), ("a\nb\nc".to_owned(), None));
        let (text, _) = excerpt(Tail::Lines(2), &lines(900_000, |n| format!("{n}\n")));
        assert_eq!(text, "[The last 2 of 900000 lines. The whole log is in FILE]\n899999\n900000");
    }

    #[test]
    fn tail_takes_lines_or_a_size() {
        assert_eq!("50".parse(), Ok(Tail::Lines(50)));
        assert_eq!("64KiB".parse(), Ok(Tail::Bytes(64 << 10)));
        for bad in ["0", "-1", "1.5k", "3G", "", "99999k"] {
            assert!(bad.parse::<Tail>().is_err(), "{bad}");
        }
    }
}
