//! Splits a connection's bytes into lines, holding no more than one line and one read.

/// How much is asked of each read while a line is short.
const READ_SIZE: usize = 16 << 10;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The line being received is longer than the limit.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TooLong;

#[derive(Default)]
pub(crate) struct Framer {
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// How far the search for its end has come.
    scanned: usize,
}

impl Framer {
    /// The next whole line that is not blank, without its line ending or a byte order mark.
    pub fn next_line(&mut self, limit: usize) -> Result<Option<&[u8]>, TooLong> {
        loop {
            let line_feed = memchr::memchr(b'\n', &self.buffer[self.scanned..]);
            let end = line_feed.map_or(self.buffer.len(), |offset| self.scanned + offset);
            let line = &self.buffer[self.start..end];
            if line.strip_suffix(b"\r").unwrap_or(line).len() > limit {
                return Err(TooLong);
            }
            if line_feed.is_none() {
                self.scanned = end;
                return Ok(None);
            }
            (self.start, self.scanned) = (end + 1, end + 1);
            let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
            if !line.is_empty() {
                return Ok(Some(line));
            }
        }
    }

    /// The input has ended, so what is left of it counts as a line.
    pub fn finish(&mut self) {
        self.buffer.push(b'\n');
    }

    /// How many bytes have arrived and are not yet returned.
    pub fn pending(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// Forgets the lines already returned, and gives back the memory that a long one took.
    pub fn compact(&mut self) {
        if self.start > 0 {
            self.buffer.drain(..self.start);
            self.scanned -= self.start;
            self.start = 0;
            self.buffer.shrink_to(READ_SIZE);
        }
    }

    /// The buffer to read into. It has room, but for at most `most` pending bytes in all.
    pub fn room(&mut self, most: usize) -> &mut Vec<u8> {
        self.compact();
        let length = self.buffer.len();
        if length == self.buffer.capacity() {
            let capacity = (length * 4).max(READ_SIZE).min(most);
            self.buffer.reserve_exact(capacity.saturating_sub(length).max(1));
        }
        &mut self.buffer
    }
}
