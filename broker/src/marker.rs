//! The random mark that identifies one of our turns in a chat's history.

use std::fmt;

/// Opens the second line of every turn. It stands early because hosts trim restored text.
pub(crate) const MARKER_PREFIX: &str = "chatpipe turn ";
const MARKER_DIGITS: usize = 16;

/// A random mark, drawn after a turn's content is fixed so that no content can contain it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Marker(String);

impl Marker {
    /// A marker that has never been used.
    pub fn random() -> Self {
        Self(random_hex::<{ MARKER_DIGITS / 2 }>())
    }

    /// The marker that `digits` spell, if they have a marker's form.
    pub fn parse(digits: &str) -> Option<Self> {
        let well_formed =
            digits.len() == MARKER_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        well_formed.then(|| Self(digits.to_owned()))
    }

    /// The marker of a turn with this text, or `None` if the turn is not ours. The first two lines
    /// are enough.
    pub fn of_turn(text: &str) -> Option<Self> {
        let second_line = text.trim_start().strip_prefix('[')?.lines().nth(1)?;
        Self::parse(second_line.strip_prefix(MARKER_PREFIX)?.get(..MARKER_DIGITS)?)
    }

    /// The marker's hex digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// `BYTES` bytes from the operating system's generator, as hex.
pub(crate) fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the operating system provides random bytes");
    hex::encode(bytes)
}
